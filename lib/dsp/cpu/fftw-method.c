// SPDX-License-Identifier: MIT
/* Overlap-save on FFTW: the general path, for CPUs that we have no vector kernels for. */
#include "core/error.h"
#include "cpu/rows.h"
#include "dsp/cpu/group.h"

#include <stdio.h>
#include <stdlib.h>

#define MIN_INVERSE_SIZE 16
/* Cycles for one sample, on the scale of the direct form's. */
#define STAGE_CYCLES 0.6
#define PASS_CYCLES 2.0

static double transform_cycles(size_t size)
{
	return (double)size * (PASS_CYCLES + STAGE_CYCLES * log2_of(size)) *
	       cache_penalty(16.0 * (double)size);
}

/* The first valid output. Aliases can be summed only if it is a multiple of the fold. */
static size_t first_good(const struct fft_plan *fft, const struct workload *workload)
{
	return round_up_to(workload->order, fft->fold);
}

static bool fit(struct fft_plan *fft, const struct workload *workload)
{
	size_t size = fft->size, step = workload->decimation;

	fft->fold = min_u64(step & -step, size / MIN_INVERSE_SIZE);
	if (size <= first_good(fft, workload))
		return false;
	set_block_size(fft, workload, (size - 1 - first_good(fft, workload)) / step + 1, size);
	fft->filter_floats = fft->kept_floats = 2 * size;
	fft->work_floats = 4 * size;
	fft->term_floats = 2 * size / fft->fold;
	fft->cycles = transform_cycles(size) +
		      (double)workload->filters *
			      (PASS_CYCLES * (double)size +
			       transform_cycles(size / fft->fold) / (double)workload->summed);
	return true;
}

static void describe(const struct fft_plan *fft, char *text, size_t size)
{
	snprintf(text, size, "FFTW overlap-save in transforms of %zu", fft->size);
}

static int ensure_plan(fftwf_plan *plans, size_t size, int sign)
{
	float *arrays;

	if (plans[log2_of(size)])
		return 0;
	arrays = dmaring_floats_alloc(4 * (uint64_t)size);
	if (arrays)
		plans[log2_of(size)] = dmaring_fftw_plan(size, arrays, arrays + 2 * size, sign);
	free(arrays);
	return plans[log2_of(size)] ?
		       0 :
		       dmaring_fail(ENOMEM, "FFTW cannot plan a transform of %zu", size);
}

static void transform(const fftwf_plan *plans, size_t size, float *in, float *out)
{
	fftwf_execute_dft(plans[log2_of(size)], (fftwf_complex *)in, (fftwf_complex *)out);
}

static int prepare(const struct output_group *group, const struct response *response,
		   size_t filters, struct prepared_taps *prepared)
{
	const struct fft_plan *fft = &group->cache->fft;
	size_t size = fft->size, delay = first_good(fft, &group->workload) - prepared->lead;
	int ret = ensure_plan(group->ctx->forward_plans, size, FFTW_FORWARD);
	float *taps;

	if (!ret)
		ret = ensure_plan(group->ctx->inverse_plans, size / fft->fold, FFTW_BACKWARD);
	if (ret)
		return ret;
	taps = dmaring_floats_alloc(2 * size);
	if (!taps)
		return dmaring_fail_memory();
	for (size_t filter = 0; filter < response->sets * filters; filter++) {
		memset(taps, 0, 2 * size * sizeof(float));
		for (size_t k = 0; k <= response->order; k++)
			store_tap(group, response, k, filter, filters, taps + 2 * (delay + k));
		transform(group->ctx->forward_plans, size, taps,
			  prepared->filters + 2 * filter * size);
	}
	free(taps);
	return 0;
}

static void analyse(const struct channel_block *block)
{
	size_t size = block->group->cache->fft.size;
	struct samples in = block->in;

	if (!in.im)
		memcpy(block->work, in.re, 2 * size * sizeof(float));
	for (size_t i = 0; in.im && i < size; i++) {
		block->work[2 * i] = in.re[i];
		block->work[2 * i + 1] = in.im[i];
	}
	transform(block->group->ctx->forward_plans, size, block->work, block->kept);
}

static void multiply(const struct channel_block *block, size_t member, size_t filter)
{
	const struct fft_plan *fft = &block->group->cache->fft;

	dmaring_row_multiply(block->work, block->kept, filter_of(block, member, filter), fft->size,
			     fft->fold);
}

static void add(const struct channel_block *block, size_t member, size_t filter, float *sum,
		bool is_first)
{
	multiply(block, member, filter);
	add_terms(block, sum, block->work, is_first);
}

static bool finish_sum(const struct channel_block *block, float *sum, struct samples out)
{
	const struct output_group *group = block->group;
	const struct fft_plan *fft = &group->cache->fft;
	float *all = block->work + 2 * fft->size;

	transform(group->ctx->inverse_plans, fft->size / fft->fold, sum, all);
	dmaring_row_pick(all + 2 * (first_good(fft, &group->workload) / fft->fold),
			 group->workload.decimation / fft->fold, out.re, out.im, block->count);
	return starts_finite(out);
}

static bool finish(const struct channel_block *block, size_t member, size_t filter,
		   struct samples out)
{
	multiply(block, member, filter);
	return finish_sum(block, block->work, out);
}

const struct method dmaring_method_fftw = {
	.fit = fit,
	.describe = describe,
	.prepare = prepare,
	.analyse = analyse,
	.finish = finish,
	.add = add,
	.finish_sum = finish_sum,
};
