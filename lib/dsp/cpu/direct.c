// SPDX-License-Identifier: MIT
/* The direct form: for few taps, few taps to each output frame, or very few frames. */
#include "dsp/cpu/group.h"

#include <stdio.h>

#define BLOCK_INPUT_FRAMES 2048

static bool fit(struct fft_plan *fft, const struct workload *workload)
{
	const struct kernels *kernels = workload->ctx->kernels;
	size_t lanes = kernels->lanes, step = workload->decimation, taps = workload->order + 1;
	size_t padded = round_up_to(taps, lanes), frames = max_u64(BLOCK_INPUT_FRAMES, taps) / step;
	double parts = format_parts(workload->ctx->in->format), each;

	/* Where most of the input is skipped, it is not even read. */
	frames = step > taps + BLOCK_INPUT_FRAMES ? 1 : round_up_to(max_u64(frames, 1), lanes);
	fft->segment = fft->block_frames = min_u64(frames, round_up_to(workload->frames, lanes));
	fft->in_frames = (fft->block_frames - 1) * step + padded + lanes;
	fft->filter_floats = 2 * padded;
	fft->term_floats = 2 * round_up_to(fft->block_frames, MAX_LANES);

	if (step == 1 && taps <= MAX_SERIAL_TERMS)
		each = (0.9 * (double)taps + 2) / (double)lanes;
	else
		each = 0.9 * (double)padded / (double)lanes * cache_penalty(8.0 * padded) + 4;
	fft->cycles = parts * (each * (double)workload->filters * (double)fft->block_frames +
			       3.0 * (double)(fft->in_frames + fft->block_frames) / (double)lanes);
	return true;
}

static void describe(const struct fft_plan *fft, char *text, size_t size)
{
	(void)fft;
	snprintf(text, size, "direct form");
}

/* Stores the taps reversed: all real parts, then all imaginary parts. */
static int prepare(const struct output_group *group, const struct response *response,
		   size_t filters, struct prepared_taps *prepared)
{
	size_t floats = group->cache->fft.filter_floats;

	prepared->is_real = true;
	for (size_t set = 0; set < response->sets; set++) {
		const double complex *taps = response->tuned + set * (response->order + 1);
		float *filter = prepared->filters + set * filters * floats;

		memset(filter, 0, floats * sizeof(float));
		for (size_t k = 0; k <= response->order; k++) {
			double complex tap = taps[response->order - k];

			filter[k] = (float)creal(tap);
			filter[floats / 2 + k] = (float)cimag(tap);
			prepared->is_real &= cimag(tap) == 0;
		}
	}
	return 0;
}

/* Adds @keep times what is in @out, which is 0 or 1. */
static bool correlate_block(const struct channel_block *block, size_t member, size_t filter,
			    float keep, struct samples out)
{
	const struct output_group *group = block->group;
	const struct prepared_taps *prepared = &group->cache->prepared[member];
	size_t order = group->members[member].job_out->response->order,
	       start = prepared->lead - order;
	const float *real = filter_of(block, member, 0);
	const float *imaginary = real + group->cache->fft.filter_floats / 2;
	bool is_finite = true;

#define CORRELATE(from, taps, keep, to)                                                         \
	is_finite &= group->ctx->kernels->correlate((from) + start, group->workload.decimation, \
						    taps, order + 1, keep, to, block->count)

	if (input_is_real(group->ctx)) {
		CORRELATE(block->in.re, filter ? imaginary : real, keep, out.re);
		return is_finite;
	}
	if (!prepared->is_real) {
		CORRELATE(block->in.im, imaginary, -keep, out.re);
		CORRELATE(block->in.re, imaginary, keep, out.im);
	}
	CORRELATE(block->in.re, real, prepared->is_real ? keep : -1, out.re);
	CORRELATE(block->in.im, real, prepared->is_real ? keep : 1, out.im);
	return is_finite;
}

static bool finish(const struct channel_block *block, size_t member, size_t filter,
		   struct samples out)
{
	return correlate_block(block, member, filter, 0, out);
}

static struct samples lines_of(const struct channel_block *block, float *sum)
{
	return (struct samples){ sum, sum + block->group->cache->fft.term_floats / 2 };
}

static void add(const struct channel_block *block, size_t member, size_t filter, float *sum,
		bool is_first)
{
	correlate_block(block, member, filter, !is_first, lines_of(block, sum));
}

/* One tap of 1 copies the sum, and tests it. */
static bool finish_sum(const struct channel_block *block, float *sum, struct samples out)
{
	const struct kernels *kernels = block->group->ctx->kernels;
	struct samples in = lines_of(block, sum);
	const float one = 1;
	bool is_finite = kernels->correlate(in.re, 1, &one, 1, 0, out.re, block->count);

	if (!input_is_real(block->group->ctx))
		is_finite &= kernels->correlate(in.im, 1, &one, 1, 0, out.im, block->count);
	return is_finite;
}

const struct method dmaring_method_direct = {
	.fit = fit,
	.describe = describe,
	.prepare = prepare,
	.finish = finish,
	.add = add,
	.finish_sum = finish_sum,
};
