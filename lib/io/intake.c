// SPDX-License-Identifier: MIT
#include "io/intake.h"

#include "core/ledger.h"
#include "core/thread.h"
#include "core/util.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define READ_WAIT_MS 50
/* The source may need room for this many frames to swap them. */
#define MIN_READ_FRAMES 4

struct intake {
	struct intake_config config;
	size_t frame_bytes;
	size_t block_count;
	pthread_t thread;
	bool started;
	atomic_bool waiting;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct block *empty;
	struct block *full, **full_end;
	bool ended;
	struct dmaring_failure failure;
};

static struct block *new_block(struct intake *intake)
{
	size_t bytes = intake->config.block_frames * intake->frame_bytes;
	struct block *block = calloc(1, sizeof(*block));

	if (!block)
		return NULL;
	block->data = intake->config.filter ? dmaring_filter_alloc(intake->config.filter, bytes) :
					      malloc(bytes);
	if (!block->data) {
		free(block);
		return NULL;
	}
	/* Touched now, as the filter's already are, so that memory stays flat in a long run. */
	if (!intake->config.filter)
		explicit_bzero(block->data, bytes);
	intake->block_count++;
	return block;
}

static struct block *get_empty_block(struct intake *intake)
{
	struct block *block = NULL;

	pthread_mutex_lock(&intake->lock);
	if (!intake->empty && intake->block_count < intake->config.most_blocks) {
		pthread_mutex_unlock(&intake->lock);
		block = new_block(intake);
		pthread_mutex_lock(&intake->lock);
	}
	while (!block) {
		block = intake->empty;
		if (block)
			intake->empty = block->next;
		else
			pthread_cond_wait(&intake->changed, &intake->lock);
	}
	pthread_mutex_unlock(&intake->lock);
	return block;
}

static void add_span(struct block *block, const struct dmaring_span *span)
{
	struct dmaring_span *last;

	if (!block->span_count || span_has_gap(span)) {
		block->spans[block->span_count++] = *span;
		return;
	}
	last = &block->spans[block->span_count - 1];
	last->frames += span->frames;
	last->time_ns = span->time_ns;
	last->wall_ns = span->wall_ns;
	last->time_index = span->time_index;
}

/* While the output is behind, a block may as well fill up: long ones are filtered faster. */
static bool is_awaited(struct intake *intake)
{
	bool awaited;

	pthread_mutex_lock(&intake->lock);
	awaited = !intake->full;
	pthread_mutex_unlock(&intake->lock);
	return awaited;
}

/* Returns 1 if the stream goes on, or how it ended. */
static int fill(struct intake *intake, struct block *block)
{
	struct dmaring_source *source = intake->config.source;
	size_t room = intake->config.block_frames;
	uint64_t due_ns = UINT64_MAX;

	block->span_count = 0;
	while (room >= MIN_READ_FRAMES && block->span_count < BLOCK_SPANS) {
		char *to = block->data + (intake->config.block_frames - room) * intake->frame_bytes;
		uint64_t now_ns = monotonic_ns();
		struct dmaring_span span;
		int ret;

		if (now_ns >= due_ns && is_awaited(intake))
			break;
		ret = dmaring_source_read(source, to, room, READ_WAIT_MS, &span);
		atomic_store(&intake->waiting, dmaring_source_info(source)->waiting);
		if (ret == -EAGAIN)
			continue;
		if (ret <= 0)
			return ret;
		add_span(block, &span);
		room -= span.frames;
		due_ns = min_u64(due_ns, now_ns + intake->config.wait_ms * NS_PER_MS);
	}
	return 1;
}

static void *drain(void *argument)
{
	struct intake *intake = argument;
	int ret;

	do {
		struct block *block = get_empty_block(intake);

		ret = fill(intake, block);
		block->next = NULL;
		pthread_mutex_lock(&intake->lock);
		*intake->full_end = block;
		intake->full_end = &block->next;
		intake->ended = ret <= 0;
		dmaring_failure_note(&intake->failure, ret);
		pthread_cond_broadcast(&intake->changed);
		pthread_mutex_unlock(&intake->lock);
	} while (ret > 0);
	return NULL;
}

int dmaring_intake_take(struct intake *intake, int timeout_ms, struct block **block)
{
	struct timespec deadline = timespec_of(monotonic_ns() + timeout_ms * NS_PER_MS);
	int ret = 0;

	pthread_mutex_lock(&intake->lock);
	while (!intake->full && !intake->ended && !ret)
		ret = pthread_cond_timedwait(&intake->changed, &intake->lock, &deadline);
	*block = intake->full;
	if (*block) {
		intake->full = (*block)->next;
		if (!intake->full)
			intake->full_end = &intake->full;
		ret = 1;
	} else {
		ret = intake->ended ? dmaring_failure_repeat(&intake->failure) : -EAGAIN;
	}
	pthread_mutex_unlock(&intake->lock);
	return ret;
}

void dmaring_intake_give_back(struct intake *intake, struct block *block)
{
	pthread_mutex_lock(&intake->lock);
	block->next = intake->empty;
	intake->empty = block;
	pthread_cond_broadcast(&intake->changed);
	pthread_mutex_unlock(&intake->lock);
}

bool dmaring_intake_waiting(struct intake *intake)
{
	return atomic_load(&intake->waiting);
}

int dmaring_intake_start(struct intake *intake)
{
	int ret = start_thread(&intake->thread, drain, intake);

	intake->started = !ret;
	return ret;
}

int dmaring_intake_open(struct intake **result, const struct intake_config *config)
{
	struct intake *intake = calloc(1, sizeof(*intake));
	pthread_condattr_t attributes;

	if (!intake)
		return dmaring_fail_memory();
	intake->config = *config;
	intake->frame_bytes =
		dmaring_stream_frame_bytes(&dmaring_source_info(config->source)->stream);
	intake->full_end = &intake->full;
	pthread_mutex_init(&intake->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&intake->changed, &attributes);
	pthread_condattr_destroy(&attributes);

	while (intake->block_count < config->first_blocks) {
		struct block *block = new_block(intake);

		if (!block) {
			dmaring_intake_close(intake);
			return dmaring_fail_memory();
		}
		dmaring_intake_give_back(intake, block);
	}
	*result = intake;
	return 0;
}

void dmaring_intake_close(struct intake *intake)
{
	if (!intake)
		return;
	if (intake->started)
		pthread_join(intake->thread, NULL);
	while (intake->empty) {
		struct block *block = intake->empty;

		intake->empty = block->next;
		if (intake->config.filter)
			dmaring_filter_free(intake->config.filter, block->data);
		else
			free(block->data);
		free(block);
	}
	pthread_cond_destroy(&intake->changed);
	pthread_mutex_destroy(&intake->lock);
	free(intake);
}
