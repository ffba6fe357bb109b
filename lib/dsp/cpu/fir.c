// SPDX-License-Identifier: MIT
/* The FIR stage: groups the outputs, and spreads their tasks over threads. See group.h. */
#include "core/error.h"
#include "dsp/cpu/group.h"
#include "dsp/cpu/stage.h"

#include <stdio.h>
#include <stdlib.h>

#define BLOCK_BYTES_PER_THREAD MIB
/* A short filter does not share a much longer one's transforms. */
#define GROUP_ORDER_RATIO 8
#define SHORT_ORDER 128
#define ADD_CYCLES 12 /* to read a vector of words, and add it to a sum */
/* 2^64 over the golden ratio. */
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

struct fir {
	const struct plan *plan;
	struct cpu_context ctx;
	struct cpu_threads threads;
	float *scratch;
	size_t scratch_floats; /* for each thread */
	struct output_group *groups;
	size_t group_count;
};

#define for_each_group(g, fir)                                                                    \
	for (struct output_group * (g) = (fir)->groups; (g) < (fir)->groups + (fir)->group_count; \
	     (g)++)

static enum summing summing_of(const struct plan_output *output)
{
	if (!output->sums || output->inputs == 1)
		return SUM_NONE;
	return output->tap_sets > 1 ? SUM_PRODUCTS : SUM_SAMPLES;
}

static bool can_share(const struct plan_output *a, const struct plan_output *b)
{
	uint64_t order_a = max_u64(a->max_order, SHORT_ORDER);
	uint64_t order_b = max_u64(b->max_order, SHORT_ORDER);

	/* A one-tap filter never goes through a transform, so it stays exact. */
	return a->decimation == b->decimation && !a->max_order == !b->max_order &&
	       max_u64(order_a, order_b) <= GROUP_ORDER_RATIO * min_u64(order_a, order_b) &&
	       summing_of(a) == summing_of(b) && dmaring_outputs_share_input(a, b);
}

/*
 * The group that @output can join, or else the next free one. @table is a hash table of the groups,
 * with twice as many slots as there are outputs.
 */
static struct output_group *group_for(struct fir *fir, struct output_group **table,
				      const struct plan_output *output)
{
	size_t slots = 2 * fir->plan->output_count, slot;
	uint64_t hash = output->decimation;

	for (size_t i = 0; i < output->inputs; i++)
		hash = (hash * HASH_FACTOR + output->select[i]) * HASH_FACTOR;
	slot = (size_t)(hash >> 32) % slots;
	while (table[slot] && !can_share(table[slot]->members->output, output))
		slot = (slot + 1) % slots;
	if (!table[slot])
		table[slot] = &fir->groups[fir->group_count];
	return table[slot];
}

/* Until the first job, a group's workload is its longest taps on the longest block. */
static int add_to_group(struct fir *fir, struct output_group *group,
			const struct plan_output *output)
{
	struct member *members;

	members = reallocarray(group->members, group->member_count + 1, sizeof(*members));
	if (!members)
		return dmaring_fail_memory();
	fir->group_count += !group->member_count;
	members[group->member_count++] = (struct member){ .output = output };
	group->members = members;
	group->ctx = &fir->ctx;
	group->summing = summing_of(output);
	group->workload = (struct workload){
		.ctx = &fir->ctx,
		.decimation = output->decimation,
		.order = max_u64(group->workload.order, output->max_order),
		.filters = group->workload.filters + filters_of(&fir->ctx, output),
		.tap_sets = max_u64(group->workload.tap_sets, output->tap_sets),
		.summed = group->summing == SUM_PRODUCTS ? output->inputs : 1,
		.is_planned = !output->has_own_taps &&
			      (group->member_count == 1 || group->workload.is_planned),
		.frames = div_up(fir->plan->max_block_frames, output->decimation),
	};
	return 0;
}

static double group_cycles(const struct output_group *group, const struct fft_plan *fft)
{
	const struct workload *workload = &group->workload;
	double cycles = dmaring_fft_plan_cycles(fft, workload);
	double inputs = (double)group->members->output->inputs;

	if (group->summing != SUM_SAMPLES)
		return cycles * inputs;
	return cycles + ADD_CYCLES * inputs * format_parts(group->ctx->in->format) *
				(double)workload->frames * (double)workload->decimation /
				group->ctx->kernels->lanes;
}

static void describe(struct fir *fir, struct cpu_stage_info *info)
{
	size_t longest = 0;
	char method[96] = "";

	/* Size blocks for the group with the longest block, which short ones would slow most. */
	for_each_group(group, fir) {
		struct fft_plan fft = dmaring_fft_plan_choose(&group->workload);
		size_t step = group->workload.decimation;
		size_t frames = best_batch(&fft, &group->workload) * fft.block_frames * step;

		info->cycles +=
			group_cycles(group, &fft) / ((double)group->workload.frames * (double)step);
		/* This one is quicker than the memory that a first stage reads. */
		if (fft.method == &dmaring_method_decimator && !fir->plan->producer)
			info->cycles = fmax(
				info->cycles,
				MEMORY_CYCLES * (double)dmaring_stream_frame_bytes(&fir->plan->in));
		if (frames > longest) {
			longest = frames;
			fft.method->describe(&fft, method, sizeof(method));
		}
	}
	info->block_frames = dmaring_plan_block_frames(
		fir->plan,
		(size_t)fmin(fir->threads.count * fmax(BLOCK_BYTES_PER_THREAD,
						       (double)longest * fir->plan->frame_bytes /
							       fir->plan->in.channels),
			     (double)(SIZE_MAX / 2)),
		longest);
	snprintf(info->method, sizeof(info->method), "%s%s", method,
		 fir->group_count > 1 ? " and others" : "");
}

static int fir_open(void **state, const struct plan_output *first,
		    const struct cpu_threads *threads, struct cpu_stage_info *info)
{
	struct fir *fir = *state = calloc(1, sizeof(*fir));
	const struct plan *plan = first->plan;
	struct output_group **table;
	int ret;

	if (!fir)
		return dmaring_fail_memory();
	fir->plan = plan;
	fir->threads = *threads;
	fir->groups = calloc(plan->output_count, sizeof(*fir->groups));
	table = calloc(2 * plan->output_count, sizeof(struct output_group *));
	ret = fir->groups && table ?
		      dmaring_cpu_context_open(&fir->ctx, &plan->in, threads->count) :
		      dmaring_fail_memory();
	for_each_stage_output(output, plan) {
		if (!ret && output->kind == DMARING_STAGE_FIR)
			ret = add_to_group(fir, group_for(fir, table, output), output);
	}
	free(table);
	if (!ret)
		describe(fir, info);
	return ret;
}

static void fir_close(void *state)
{
	struct fir *fir = state;

	for (size_t i = 0; i < fir->group_count; i++)
		dmaring_group_close(&fir->groups[i]);
	dmaring_cpu_context_close(&fir->ctx);
	free(fir->groups);
	free(fir->scratch);
	free(fir);
}

static int ensure_scratch(struct fir *fir, uint64_t floats)
{
	if (floats <= fir->scratch_floats)
		return 0;
	floats = round_up_to(floats, ROW_ALIGNMENT);
	free(fir->scratch);
	fir->scratch = dmaring_floats_alloc(floats * fir->threads.count);
	fir->scratch_floats = fir->scratch ? floats : 0;
	if (!fir->scratch)
		return dmaring_fail(
			ENOMEM, "no memory for %u threads of %zu MiB. Use fewer --threads",
			fir->threads.count, (size_t)div_up(floats * sizeof(float), MIB));
	return 0;
}

static void run_task(void *argument, size_t number, unsigned int worker)
{
	const struct fir *fir = argument;
	size_t low = 0, high = fir->group_count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(fir->groups[middle].first_task <= number ? &low : &high) = middle;
	}
	dmaring_group_run(&fir->groups[low], number - fir->groups[low].first_task,
			  fir->scratch + worker * fir->scratch_floats);
}

static int fir_run(void *state, const struct job *job)
{
	struct fir *fir = state;
	double cycles = 0;
	size_t tasks = 0;

	for_each_group(group, fir) {
		int ret = dmaring_group_prepare(group, fir->plan, job, fir->threads.count);

		if (!ret && group->tasks) {
			ret = ensure_scratch(fir, dmaring_group_scratch_floats(group));
			cycles += group_cycles(group, &group->cache->fft);
		}
		if (ret)
			return ret;
		group->first_task = tasks;
		tasks += group->tasks;
	}
	run_tasks(&fir->threads, run_task, fir, tasks, cycles);
	return 0;
}

const struct cpu_stage_ops dmaring_cpu_fir = { fir_open, fir_run, fir_close };
