// SPDX-License-Identifier: MIT
#include "dsp/taps/recent.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define SLOTS 4
#define MIN_KEPT_TAPS 1024
#define MAX_KEPT_TAPS (1 << 18)

static struct recent {
	double rate_hz, attenuation_db;
	struct edge edge;
	struct tap_buffer taps;
} slots[SLOTS];
static size_t next_slot;
/* It is only ever tried, so that a child that was forked while it was held cannot hang. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_one_real_edge(const struct ideal *ideal)
{
	return ideal->edge_count == 1 && !ideal->is_complex;
}

static bool matches(const struct recent *slot, const struct ideal *ideal, double attenuation_db)
{
	const struct edge *a = &slot->edge, *b = ideal->edges;

	return slot->taps.count && slot->rate_hz == ideal->rate_hz &&
	       slot->attenuation_db == attenuation_db && a->from_hz == b->from_hz &&
	       a->to_hz == b->to_hz && a->width_hz == b->width_hz && a->rises == b->rises;
}

static bool copy(struct tap_buffer *to, const struct tap_buffer *from)
{
	double complex *values = malloc(from->count * sizeof(*values));

	if (!values)
		return false;
	free(to->values);
	*to = *from;
	to->values = memcpy(values, from->values, from->count * sizeof(*values));
	return true;
}

bool dmaring_recent_design_find(struct tap_buffer *buffer, const struct ideal *ideal,
				double attenuation_db)
{
	bool found = false;

	if (!is_one_real_edge(ideal) || pthread_mutex_trylock(&lock))
		return false;
	for (size_t i = 0; !found && i < SLOTS; i++)
		found = matches(&slots[i], ideal, attenuation_db) && copy(buffer, &slots[i].taps);
	pthread_mutex_unlock(&lock);
	return found;
}

void dmaring_recent_design_keep(const struct tap_buffer *buffer, const struct ideal *ideal,
				double attenuation_db)
{
	struct recent *slot;

	if (!is_one_real_edge(ideal) || buffer->count < MIN_KEPT_TAPS ||
	    buffer->count > MAX_KEPT_TAPS || pthread_mutex_trylock(&lock))
		return;
	slot = &slots[next_slot++ % SLOTS];
	if (copy(&slot->taps, buffer))
		*slot = (struct recent){ ideal->rate_hz, attenuation_db, *ideal->edges,
					 slot->taps };
	pthread_mutex_unlock(&lock);
}

/* The library may be unloaded long before the process ends. */
__attribute__((destructor)) static void forget_all(void)
{
	if (pthread_mutex_trylock(&lock))
		return;
	for (size_t i = 0; i < SLOTS; i++) {
		free(slots[i].taps.values);
		slots[i].taps = (struct tap_buffer){ 0 };
	}
	pthread_mutex_unlock(&lock);
}
