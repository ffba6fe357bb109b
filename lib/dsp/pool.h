/* SPDX-License-Identifier: MIT */
/* Threads that share numbered tasks. Private. */
#ifndef DMARING_DSP_POOL_H
#define DMARING_DSP_POOL_H

#include <stddef.h>

struct pool;

/* @worker is below the number of threads, and no two tasks run with the same one at once. */
typedef void pool_task(void *context, size_t task, unsigned int worker);

/* The caller's thread is one of the @threads. */
int dmaring_pool_open(struct pool **pool, unsigned int threads);
void dmaring_pool_close(struct pool *pool);

/* Returns when tasks 0 to @count - 1 are done. */
void dmaring_pool_run(struct pool *pool, pool_task *task, void *context, size_t count);

#endif /* DMARING_DSP_POOL_H */
