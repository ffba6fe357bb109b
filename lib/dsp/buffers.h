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
	pthread_mutex_t lock; /* never held while the GPU is asked */
	pthread_mutex_t pinning; /* held while it is, so that the buffer stays */
	bool is_streaming, has_new;
	struct buffer *list;
	struct gpu *gpu; /* or NULL */
	bool on_device;
};

/*
 * Once the stream runs, this never waits for the GPU: the thread that asks may be draining a ring,
 * and the GPU may hang. The buffer is then pinned by the next dmaring_buffers_pin_new().
 */
void *dmaring_buffers_alloc(struct buffers *buffers, size_t bytes);

/* Ignores what is not one of them. */
void dmaring_buffers_free(struct buffers *buffers, void *memory);
void dmaring_buffers_free_all(struct buffers *buffers);

/* Buffers are to be pinned for @gpu, which must stay until the last is freed. */
void dmaring_buffers_attach(struct buffers *buffers, struct gpu *gpu);

/* For the filter's thread, before each job. */
void dmaring_buffers_pin_new(struct buffers *buffers);

/* Of the buffer that holds all these bytes. */
struct pin dmaring_buffers_pin(struct buffers *buffers, const void *memory, size_t bytes);

#endif /* DMARING_DSP_BUFFERS_H */
