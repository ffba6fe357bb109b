// SPDX-License-Identifier: MIT
/* The CPU engine: runs the stages of a job in order, and saves the history of the later ones. */
#include "dsp/cpu/engine.h"

#include "dsp/cpu/group.h"
#include "dsp/cpu/stage.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>

/* The measured rate of the cost model's cycles, memory stalls included. */
#define CYCLES_PER_S (sizeof(void *) == 8 ? 2e9 : 0.2e9)
#define LINK_BYTES_PER_THREAD (384 * KIB)
#define MAX_JOB_BLOCKS 8

static const struct cpu_stage_ops *const ops_of_kind[] = {
	[DMARING_STAGE_FIR] = &dmaring_cpu_fir,
	[DMARING_STAGE_RESAMPLE] = &dmaring_cpu_resampler,
	[DMARING_STAGE_CHANNELIZE] = &dmaring_cpu_channelizer,
	[DMARING_STAGE_INTEGRATE] = &dmaring_cpu_integrator,
};

struct cpu {
	const struct plan *plan;
	struct cpu_threads threads;
	void **states; /* by the output's number; NULL for a stage's FIR outputs after its first */
	size_t block_frames;
	double cycles; /* for a frame of the bank's input */
	char methods[384], path[480];
};

/* The path follows the bank's first output. */
static void note_stage(struct cpu *cpu, const struct plan_output *output,
		       const struct cpu_stage_info *info)
{
	const struct plan_output *producer = output->plan->producer;
	size_t used = strlen(cpu->methods);

	cpu->cycles += ratio_scale(producer ? producer->from_source : RATIO_ONE, info->cycles);
	if (!producer)
		cpu->block_frames = max_u64(cpu->block_frames, info->block_frames);
	if (!output->filter)
		snprintf(cpu->methods + used, sizeof(cpu->methods) - used, "%s%s",
			 used ? ", then " : "", info->method);
}

static int open_stage(struct cpu *cpu, const struct plan *stage)
{
	bool has_fir = false;

	for_each_stage_output(output, stage) {
		struct cpu_stage_info info = { 0 };
		int ret;

		if (has_fir && output->kind == DMARING_STAGE_FIR)
			continue;
		has_fir |= output->kind == DMARING_STAGE_FIR;
		ret = ops_of_kind[output->kind]->open(&cpu->states[output->number], output,
						      &cpu->threads, &info);
		if (ret)
			return ret;
		note_stage(cpu, output, &info);
	}
	return 0;
}

int dmaring_cpu_open(struct cpu **result, const struct plan *plan, struct pool *pool,
		     unsigned int threads)
{
	struct cpu *cpu = calloc(1, sizeof(*cpu));
	const struct kernels *kernels;
	int ret;

	if (!cpu)
		return dmaring_fail_memory();
	cpu->plan = plan;
	cpu->threads = (struct cpu_threads){ pool, threads };
	cpu->states = calloc(all_outputs(plan), sizeof(*cpu->states));
	ret = cpu->states ? dmaring_cpu_kernels(&kernels, &(bool){ false }) : dmaring_fail_memory();
	for (const struct plan *stage = plan; !ret && stage; stage = stage->later)
		ret = open_stage(cpu, stage);
	if (ret) {
		dmaring_cpu_close(cpu);
		return ret;
	}
	snprintf(cpu->path, sizeof(cpu->path), "%s%s, %s, %u thread%s",
		 plan->later && plan->output_count > 1 ? "for the first output, " : "",
		 cpu->methods, kernels->name, threads, threads == 1 ? "" : "s");
	*result = cpu;
	return 0;
}

void dmaring_cpu_close(struct cpu *cpu)
{
	if (!cpu)
		return;
	for_each_stage(stage, cpu->states ? cpu->plan : NULL) {
		for_each_stage_output(output, stage) {
			if (cpu->states[output->number])
				ops_of_kind[output->kind]->close(cpu->states[output->number]);
		}
	}
	free(cpu->states);
	free(cpu);
}

static int run_stage(struct cpu *cpu, const struct plan *stage, const struct job *job)
{
	for_each_stage_output(output, stage) {
		void *state = cpu->states[output->number];
		int ret = state ? ops_of_kind[output->kind]->run(state, job) : 0;

		if (ret)
			return ret;
	}
	for (int part = 0; stage->producer && job->input.next_head.frames && part < 2; part++) {
		struct view_copy copy = next_head_copy(&job->input, part);

		dmaring_view_copy(cpu->threads.pool, &stage->in, &copy.to, &copy.from);
	}
	return 0;
}

int dmaring_cpu_run(struct cpu *cpu, const struct job *job)
{
	int ret = 0;

	for (const struct plan *stage = cpu->plan; !ret && stage; stage = stage->later)
		ret = run_stage(cpu, stage, job_of_stage(job, stage));
	return ret;
}

const char *dmaring_cpu_path(const struct cpu *cpu)
{
	return cpu->path;
}

size_t dmaring_cpu_block_frames(const struct cpu *cpu)
{
	return cpu->block_frames;
}

/* A job starts cold, so it takes several blocks if the data between its stages fits the cache. */
size_t dmaring_cpu_job_frames(const struct cpu *cpu)
{
	size_t frames = max_u64(cpu->block_frames, cpu->plan->least_job_frames);
	uint64_t link_bytes = 1, blocks;

	for_each_stage(stage, cpu->plan->later)
		link_bytes += stage_memory_bytes(cpu->plan, stage, frames);
	blocks = min_u64(cpu->threads.count * LINK_BYTES_PER_THREAD / link_bytes, MAX_JOB_BLOCKS);
	return frames * max_u64(min_u64(blocks, INT32_MAX / frames), 1);
}

double dmaring_cpu_estimate_s(const struct plan *plan, unsigned int threads, uint64_t frames)
{
	struct cpu *cpu;
	double cycles;

	/* Opening plans no transforms and uses no threads. If it fails, so would the work. */
	if (dmaring_cpu_open(&cpu, plan, NULL, threads))
		return INFINITY;
	cycles = cpu->cycles;
	dmaring_cpu_close(cpu);
	return cycles * (double)frames / CYCLES_PER_S / threads;
}
