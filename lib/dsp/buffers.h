/* SPDX-License-Identifier: MIT */
/* Host memory for an engine: our own pages, pinned if that helps it. Private. */
#ifndef DMARING_DSP_BUFFERS_H
#define DMARING_DSP_BUFFERS_H

#include "dsp/engine.h"

#include <pthread.h>

struct buffers {
	struct engine *engine;
	pthread_mutex_t lock;
	struct buffer *list;
};

void *dmaring_buffers_alloc(struct buffers *buffers, size_t bytes);
void dmaring_buffers_free(struct buffers *buffers, void *memory);
void dmaring_buffers_free_all(struct buffers *buffers);

#endif /* DMARING_DSP_BUFFERS_H */
