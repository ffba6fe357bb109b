/* SPDX-License-Identifier: MIT */
/* The CPU engine. Private. */
#ifndef DMARING_DSP_CPU_ENGINE_H
#define DMARING_DSP_CPU_ENGINE_H

#include "core/pool.h"
#include "dsp/job.h"

struct cpu;

/* Borrows @pool, which has @threads threads. */
int dmaring_cpu_open(struct cpu **cpu, const struct plan *plan, struct pool *pool,
		     unsigned int threads);

/* Takes NULL. */
void dmaring_cpu_close(struct cpu *cpu);

/* Computes all of @job, and propagates any NaN in its input. */
int dmaring_cpu_run(struct cpu *cpu, const struct job *job);

/* A description of the method, for reports. */
const char *dmaring_cpu_path(const struct cpu *cpu);

size_t dmaring_cpu_block_frames(const struct cpu *cpu);

/* The best length for a job that has several stages. */
size_t dmaring_cpu_job_frames(const struct cpu *cpu);

/* Roughly how long @frames of input would take, on a core of today's PC or ARM board. */
double dmaring_cpu_estimate_s(const struct plan *plan, unsigned int threads, uint64_t frames);

#endif /* DMARING_DSP_CPU_ENGINE_H */
