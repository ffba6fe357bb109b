/* SPDX-License-Identifier: MIT */
/* What each kind of stage gives the CPU engine. Private. */
#ifndef DMARING_DSP_CPU_STAGE_H
#define DMARING_DSP_CPU_STAGE_H

#include "core/pool.h"
#include "dsp/job.h"

/* Less work than this is finished before another thread would wake. */
#define MIN_POOL_CYCLES 150e3

struct cpu_threads {
	struct pool *pool; /* NULL if the stage is opened only for its cost */
	unsigned int count;
};

struct cpu_stage_info {
	char method[128]; /* for reports */
	size_t block_frames; /* input frames that make a good block, for all the threads */
	double cycles; /* for an input frame */
};

struct cpu_stage_ops {
	/*
	 * Opens @output, quickly: large tables wait for the first job. The FIR stage takes all the
	 * FIR outputs of the plan together. Close *@state even if this fails, unless it is NULL.
	 */
	int (*open)(void **state, const struct plan_output *output,
		    const struct cpu_threads *threads, struct cpu_stage_info *info);
	/* @job is for the output's own stage, and may hold no work for it. NaN propagates. */
	int (*run)(void *state, const struct job *job);
	void (*close)(void *state);
};

extern const struct cpu_stage_ops dmaring_cpu_fir, dmaring_cpu_resampler, dmaring_cpu_channelizer,
	dmaring_cpu_integrator;

static inline const struct job_output *job_output_of(const struct job *job,
						     const struct plan_output *output)
{
	return &job->outputs[output - output->plan->outputs];
}

/* Runs @count tasks, on the pool if their @cycles together repay that. */
static inline void run_tasks(const struct cpu_threads *threads, pool_task *task, void *context,
			     size_t count, double cycles)
{
	if (cycles > MIN_POOL_CYCLES) {
		dmaring_pool_run(threads->pool, task, context, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		task(context, i, 0);
}

#endif /* DMARING_DSP_CPU_STAGE_H */
