/* SPDX-License-Identifier: MIT */
/*
 * The memory that a bank hands out. Private, and safe from any thread.
 *
 * Host memory is our own pages, pinned while there is a GPU: what CUDA allocates may die with its
 * context, and the CPU could then not redo the work.
 */
#ifndef DMARING_DSP_BUFFERS_H
#define DMARING_DSP_BUFFERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gpu;

/* Both are 0 for memory that is not pinned. */
struct pin {
	const char *start;
	uint64_t mapped; /* where kernels find that, if they can */
};

struct buffers {
	pthread_mutex_t lock;
	struct buffer *list;
	struct gpu *gpu; /* or NULL */
	bool on_device;
};

void *dmaring_buffers_alloc(struct buffers *buffers, size_t bytes);

/* Ignores what is not one of them. */
void dmaring_buffers_free(struct buffers *buffers, void *memory);
void dmaring_buffers_free_all(struct buffers *buffers);

/* Pins all buffers for @gpu, later ones too. It must stay until the last is freed. */
void dmaring_buffers_attach(struct buffers *buffers, struct gpu *gpu);

/* Of the buffer that holds all these bytes. */
struct pin dmaring_buffers_pin(struct buffers *buffers, const void *memory, size_t bytes);

#endif /* DMARING_DSP_BUFFERS_H */
