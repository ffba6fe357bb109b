// SPDX-License-Identifier: MIT
#include "io/net-parcels.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

static void give_back(void *data, void *owner)
{
	struct parcels *parcels = owner;

	pthread_mutex_lock(&parcels->lock);
	parcels->lent--;
	if (data && parcels->spare_count < SPARE_PARCELS) {
		parcels->spare[parcels->spare_count++] = data;
		data = NULL;
	}
	pthread_mutex_unlock(&parcels->lock);
	free(data);
}

int dmaring_parcel_make(struct parcels *parcels, const void *samples, size_t size,
			zmq_msg_t *message)
{
	void *data;

	pthread_mutex_lock(&parcels->lock);
	parcels->lent++;
	data = parcels->spare_count ? parcels->spare[--parcels->spare_count] : NULL;
	pthread_mutex_unlock(&parcels->lock);
	if (!data)
		data = malloc(parcels->bytes);
	if (data &&
	    !zmq_msg_init_data(message, memcpy(data, samples, size), size, give_back, parcels))
		return 0;
	give_back(data, parcels);
	return dmaring_fail_memory();
}

size_t dmaring_parcels_lent(struct parcels *parcels)
{
	size_t lent;

	pthread_mutex_lock(&parcels->lock);
	lent = parcels->lent;
	pthread_mutex_unlock(&parcels->lock);
	return lent;
}

void dmaring_parcels_free(struct parcels *parcels)
{
	while (parcels->spare_count)
		free(parcels->spare[--parcels->spare_count]);
}
