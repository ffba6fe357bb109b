// SPDX-License-Identifier: MIT
#include "core/pool.h"

#include "core/thread.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t work, idle;
	pool_task *task;
	void *context;
	size_t next, done, count;
	bool closing;
	unsigned int workers; /* numbers given out */
	unsigned int thread_count;
	pthread_t threads[];
};

/* Called with the lock held. */
static void take_tasks(struct pool *pool, unsigned int worker)
{
	while (pool->next < pool->count) {
		size_t task = pool->next++;

		pthread_mutex_unlock(&pool->lock);
		pool->task(pool->context, task, worker);
		pthread_mutex_lock(&pool->lock);
		if (++pool->done == pool->count)
			pthread_cond_signal(&pool->idle);
	}
}

static void *work(void *argument)
{
	struct pool *pool = argument;
	unsigned int worker;

	pthread_mutex_lock(&pool->lock);
	worker = ++pool->workers;
	while (!pool->closing) {
		if (pool->next < pool->count)
			take_tasks(pool, worker);
		else
			pthread_cond_wait(&pool->work, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

void dmaring_pool_run(struct pool *pool, pool_task *task, void *context, size_t count)
{
	pthread_mutex_lock(&pool->lock);
	pool->task = task;
	pool->context = context;
	pool->next = pool->done = 0;
	pool->count = count;
	if (count > 1)
		pthread_cond_broadcast(&pool->work);
	take_tasks(pool, 0);
	while (pool->done < count)
		pthread_cond_wait(&pool->idle, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

unsigned int dmaring_pool_cores(void)
{
	cpu_set_t allowed;
	long count = sched_getaffinity(0, sizeof(allowed), &allowed) ?
			     sysconf(_SC_NPROCESSORS_ONLN) :
			     CPU_COUNT(&allowed);

	return count < 1 ? 1 : count;
}

int dmaring_pool_open(struct pool **result, unsigned int threads)
{
	struct pool *pool = calloc(1, sizeof(*pool) + threads * sizeof(pthread_t));

	if (!pool)
		return dmaring_fail_memory();
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work, NULL);
	pthread_cond_init(&pool->idle, NULL);
	for (; pool->thread_count + 1 < threads; pool->thread_count++) {
		int ret = start_thread(&pool->threads[pool->thread_count], work, pool);

		if (ret) {
			dmaring_pool_close(pool);
			return ret;
		}
	}
	*result = pool;
	return 0;
}

void dmaring_pool_close(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->work);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
	pthread_cond_destroy(&pool->work);
	pthread_cond_destroy(&pool->idle);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}
