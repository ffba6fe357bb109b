/* SPDX-License-Identifier: MIT */
/*
 * The memory of outgoing messages. Private. All receivers share one copy of a message, and ZeroMQ
 * gives it back, on its own thread, when the last of them has it or has gone.
 */
#ifndef DMARING_IO_NET_PARCELS_H
#define DMARING_IO_NET_PARCELS_H

#include <pthread.h>
#include <zmq.h>

#define SPARE_PARCELS 16

struct parcels {
	size_t bytes; /* of each */
	pthread_mutex_t lock;
	void *spare[SPARE_PARCELS];
	size_t spare_count;
	size_t lent;
};

/* Makes @message of a copy of @samples. */
int dmaring_parcel_make(struct parcels *parcels, const void *samples, size_t size,
			zmq_msg_t *message);

/* How many messages are still in our queues. */
size_t dmaring_parcels_lent(struct parcels *parcels);

/* After ZeroMQ's context has ended. */
void dmaring_parcels_free(struct parcels *parcels);

#endif /* DMARING_IO_NET_PARCELS_H */
