/* SPDX-License-Identifier: MIT */
/* What an engine has to provide. Private. */
#ifndef DMARING_DSP_ENGINE_H
#define DMARING_DSP_ENGINE_H

#include "core/error.h"
#include "dsp/job.h"

#define MAX_QUEUE_DEPTH 3

struct engine;

struct engine_ops {
	const char *name;
	/* @slot is below the queue's depth, and is not used again before finish(). */
	int (*start)(struct engine *engine, struct job *job, unsigned int slot);
	/* NULL if start() does it all. */
	int (*finish)(struct engine *engine, struct job *job, unsigned int slot);
	/* These are NULL if any memory is as good as another. Both are safe from any thread. */
	int (*pin)(struct engine *engine, void *memory, size_t bytes);
	void (*unpin)(struct engine *engine, void *memory);
	void (*close)(struct engine *engine);
};

struct engine {
	const struct engine_ops *ops;
	const struct plan *plan;
	unsigned int queue_depth;
	size_t block_frames;
	char path[384];
	char reason[DMARING_ERROR_BYTES];
};

/* Opens the engine that @config asks for, or the better one. */
int dmaring_engine_open(struct engine **engine, const struct plan *plan,
			const struct dmaring_engine_config *config);

int dmaring_cpu_open(struct engine **engine, const struct plan *plan, unsigned int threads);
int dmaring_gpu_open(struct engine **engine, const struct plan *plan);

#endif /* DMARING_DSP_ENGINE_H */
