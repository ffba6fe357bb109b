// SPDX-License-Identifier: MIT
/*
 * The direct form for the planner's decimators, which have so few taps for each input frame that
 * reading it is most of their work. Complex samples stay interleaved, and each tap is stored twice.
 */
#include "dsp/cpu/group.h"

#include <stdio.h>

/* A block that several filters read stays in the first cache. A longer one prefetches better. */
#define SHARED_BLOCK_FLOATS 4096
#define BLOCK_VECTORS 1024
/* Cycles for a vector. */
#define PRODUCT_CYCLES 0.55
#define SUM_CYCLES 4.0
#define READ_CYCLES 2.0

/* All but the taps. */
static struct decimator decimator_for(const struct workload *workload)
{
	size_t lanes = workload->ctx->kernels->lanes,
	       parts = format_parts(workload->ctx->in->format);
	size_t step = workload->decimation * parts, aligned = step | lanes;

	return (struct decimator){
		.tap_floats = round_up_to(workload->order * parts + step, lanes) + lanes,
		.parts = parts,
		.step = step,
		.spacing = max_u64(lanes >> log2_of(aligned & -aligned), 2),
	};
}

/* The zeros before the taps. */
static size_t lead_floats(const struct workload *workload)
{
	return workload->ctx->kernels->lanes + decimator_for(workload).step;
}

static bool fit(struct fft_plan *fft, const struct workload *workload)
{
	const struct decimator decimator = decimator_for(workload);
	size_t lanes = workload->ctx->kernels->lanes, parts = decimator.parts;
	/* Pairs of batches take the two regions to prefetch in turn. */
	size_t unit = DECIMATOR_BATCH * max_u64(decimator.spacing, 4);
	size_t floats = workload->filters > 1 ? SHARED_BLOCK_FLOATS : BLOCK_VECTORS * lanes;
	size_t frames = round_down_to(floats / decimator.step, unit);
	size_t vectors = decimator.tap_floats / lanes;
	double bytes = sizeof(float) *
		       ((double)unit * (double)decimator.step + 2.0 * (double)decimator.tap_floats);

	frames = min_u64(max_u64(frames, unit), round_up_to(workload->frames, unit));
	fft->segment = fft->block_frames = frames;
	fft->in_frames = (frames - 1) * workload->decimation + decimator.tap_floats / parts;
	fft->filter_floats = parts * (lead_floats(workload) + decimator.tap_floats);
	fft->kept_floats = parts == 2 ? round_up_to(2 * fft->in_frames, 2 * MAX_LANES) : 0;
	fft->prefetches = workload->filters * frames / DECIMATOR_BATCH * vectors;
	fft->cycles = (double)(workload->filters * frames) *
			      (SUM_CYCLES +
			       PRODUCT_CYCLES * (double)vectors * pow(cache_penalty(bytes), 4)) +
		      READ_CYCLES * (double)(parts * fft->in_frames) / (double)lanes;
	return true;
}

static void describe(const struct fft_plan *fft, char *text, size_t size)
{
	(void)fft;
	snprintf(text, size, "direct decimator");
}

/* The imaginary parts follow the real ones. On real input, they are the second filter. */
static int prepare(const struct output_group *group, const struct response *response,
		   size_t filters, struct prepared_taps *prepared)
{
	size_t parts = format_parts(group->ctx->in->format);
	size_t floats = group->cache->fft.filter_floats / parts;
	float *oldest = prepared->filters + lead_floats(&group->workload) +
			(prepared->lead - response->order) * parts;

	memset(prepared->filters, 0, filters * parts * floats * sizeof(float));
	prepared->is_real = true;
	for (size_t i = 0; i < (response->order + 1) * parts; i++) {
		double complex tap = response->tuned[response->order - i / parts];

		oldest[i] = (float)creal(tap);
		if (filters * parts == 2)
			oldest[floats + i] = (float)cimag(tap);
		prepared->is_real &= cimag(tap) == 0;
	}
	return 0;
}

/* Interleaves complex samples that were staged in lines. */
static void analyse(const struct channel_block *block)
{
	const struct output_group *group = block->group;
	const struct words pairs = { .data = (char *)block->kept,
				     .frames = group->cache->fft.kept_floats / 2,
				     .frame_bytes = 2 * sizeof(float),
				     .count = 2,
				     .type = WORD_F32 };

	if (block->in.im)
		group->ctx->kernels->pack(&pairs, block->in.re, group->in_pitch);
}

static bool finish(const struct channel_block *block, size_t member, size_t filter,
		   struct samples out)
{
	const struct output_group *group = block->group;
	struct decimator decimator = decimator_for(&group->workload);

	decimator.real = filter_of(block, member, filter) + lead_floats(&group->workload);
	if (decimator.parts == 2 && !group->cache->prepared[member].is_real)
		decimator.imaginary = decimator.real + group->cache->fft.filter_floats / 2;
	return group->ctx->kernels->decimate(&decimator, block->in.im ? block->kept : block->in.re,
					     out.re, out.im, block->count, block->prefetch);
}

const struct method dmaring_method_decimator = {
	.fit = fit,
	.describe = describe,
	.prepare = prepare,
	.analyse = analyse,
	.finish = finish,
};
