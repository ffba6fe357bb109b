// SPDX-License-Identifier: MIT
#include "dsp/engines.h"

#include "core/util.h"
#include "dsp/cpu.h"

#include <stdlib.h>
#include <string.h>

struct buffer {
	struct buffer *next;
	void *memory;
};

#include <pthread.h>
struct engines {
	const struct plan *plan;
	struct pool *pool;
	struct cpu *cpu;
	pthread_mutex_t lock;
	struct buffer *list;
};

int dmaring_engines_open(struct engines **result, const struct plan *plan,
			 const struct dmaring_engine_config *config)
{
	unsigned int threads =
		config->threads ? config->threads : min_u64(dmaring_pool_cores(), 16);
	struct engines *engines;
	int ret;

	if (config->engine > DMARING_ENGINE_GPU)
		return dmaring_fail(EINVAL, "%u is not an engine", config->engine);
	if (threads > DMARING_MAX_THREADS)
		return dmaring_fail(EINVAL, "%u threads are more than the limit of %d", threads,
				    DMARING_MAX_THREADS);
	if (config->engine == DMARING_ENGINE_GPU)
		return dmaring_gpu_count() < 0 ? -ENODEV : dmaring_fail(ENODEV, "no GPU engine");
	engines = *result = calloc(1, sizeof(*engines));
	if (!engines)
		return dmaring_fail_memory();
	engines->plan = plan;
	ret = dmaring_pool_open(&engines->pool, threads);
	return ret ? ret : dmaring_cpu_open(&engines->cpu, plan, engines->pool, threads);
}

void dmaring_engines_close(struct engines *engines)
{
	if (!engines)
		return;
	while (engines->list)
		dmaring_engines_free(engines, engines->list->memory);
	dmaring_cpu_close(engines->cpu);
	dmaring_pool_close(engines->pool);
	free(engines);
}

void dmaring_engines_describe(const struct engines *engines, struct dmaring_filter_info *info)
{
	info->engine = "cpu";
	info->path = dmaring_cpu_path(engines->cpu);
	info->reason = "no GPU: the job is too small";
	info->block_frames = dmaring_cpu_block_frames(engines->cpu);
	info->queue_depth = 1;
}

int dmaring_engines_check(const struct engines *engines, const struct dmaring_span *in)
{
	(void)engines, (void)in;
	return 0;
}

int dmaring_engines_start(struct engines *engines, struct job *job)
{
	return dmaring_cpu_run(engines->cpu, job);
}

int dmaring_engines_finish(struct engines *engines, struct job *job)
{
	(void)engines, (void)job;
	return 0;
}

int dmaring_engines_copy(struct engines *engines, struct view to, struct view from)
{
	dmaring_view_copy(engines->pool, &engines->plan->in, &to, &from);
	return 0;
}

void *dmaring_engines_alloc(struct engines *engines, size_t bytes)
{
	struct buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer || posix_memalign(&buffer->memory, 4096, bytes + 1)) {
		free(buffer);
		dmaring_set_error("out of memory");
		return NULL;
	}
	explicit_bzero(buffer->memory, bytes);
	pthread_mutex_lock(&engines->lock);
	buffer->next = engines->list;
	engines->list = buffer;
	pthread_mutex_unlock(&engines->lock);
	return buffer->memory;
}

void dmaring_engines_free(struct engines *engines, void *memory)
{
	struct buffer **link = &engines->list, *buffer;

	pthread_mutex_lock(&engines->lock);
	while (*link && (*link)->memory != memory)
		link = &(*link)->next;
	buffer = *link;
	if (buffer)
		*link = buffer->next;
	pthread_mutex_unlock(&engines->lock);
	if (buffer)
		free(memory);
	free(buffer);
}
