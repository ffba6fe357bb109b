// SPDX-License-Identifier: MIT
/*
 * Overlap-save on our own transforms, of a whole segment or of each of its phases.
 * kernels/cpu/transform.h has the mathematics.
 *
 * The taps are wrapped round the end of the transform, so that the valid outputs come first. They
 * go through the same kernels as the input, which leaves their bins in the same order.
 */
#include "core/error.h"
#include "cpu/rows.h"
#include "dsp/cpu/group.h"

#include <stdio.h>
#include <stdlib.h>

/* Cycles for one row. */
#define STAGE_CYCLES 1.7
#define EDGE_CYCLES 9.5 /* split() or join() */
#define PRODUCT_CYCLES 2.5
#define LANE_SUM_CYCLES 4.0
#define ROOT_CYCLES 2.0
/* And for one frame. */
#define PICK_CYCLES 2.0

#define MAX_FOLD 16
/* Columns of phases are transformed a few at a time, which stay in the cache for all members. */
#define MAX_COLUMNS 16
#define COLUMNS_BYTES (128 * KIB)

static size_t lanes_of(const struct output_group *group)
{
	return group->ctx->kernels->lanes;
}

static const struct tree *tree_of(const struct output_group *group, size_t size)
{
	return &group->ctx->trees[log2_of(size)];
}

static int ensure_tree(struct cpu_context *ctx, size_t size, bool phases)
{
	struct tree *tree = &(phases ? ctx->phase_trees : ctx->trees)[log2_of(size)];

	if (tree->memory || dmaring_tree_make(tree, ctx->kernels,
					      phases ? size : size / ctx->kernels->lanes, phases))
		return 0;
	return dmaring_fail_memory();
}

static double transform_cycles(size_t size, size_t lanes)
{
	size_t rows = size / lanes;

	return (double)rows * (EDGE_CYCLES + STAGE_CYCLES * log2_of(rows)) *
	       cache_penalty(8.0 * (double)size);
}

/* Each filter is read through once, with little arithmetic to hide the wait. */
static double product_cycles(const struct fft_plan *fft, const struct workload *workload)
{
	double floats = (double)fft->filter_floats * (double)workload->filters;

	return PRODUCT_CYCLES * floats / 2 / workload->ctx->kernels->lanes *
	       pow(cache_penalty(sizeof(float) * floats *
				 (double)min_u64(workload->tap_sets, MAX_TASK_CHANNELS)),
		   2);
}

static size_t prefetches_in(size_t rows, size_t lanes)
{
	return div_up(log2_of(rows), 3) * rows * 2 * lanes * sizeof(float) / PREFETCH_BYTES;
}

static bool fit_spectrum(struct fft_plan *fft, const struct workload *workload)
{
	size_t lanes = workload->ctx->kernels->lanes, size = fft->size, step = workload->decimation;
	size_t segment, short_size;

	if (size < lanes * lanes || size <= workload->order)
		return false;
	fft->fold = min_u64(min_u64(step & -step, MAX_FOLD), size / lanes / lanes);
	short_size = size / fft->fold;
	segment = (size - 1 - workload->order) / step + 1;
	if (step == fft->fold)
		segment = round_down_to(segment, lanes);
	set_block_size(fft, workload, segment, size);
	fft->filter_floats = 2 * size;
	fft->work_floats = (step > fft->fold ? 4 : 2) * short_size;
	fft->kept_floats = workload->filters * workload->summed == 1 && step == 1 ? 0 : 2 * size;
	fft->term_floats = 2 * short_size;
	fft->prefetches =
		prefetches_in(size / lanes, lanes) +
		workload->filters * prefetches_in(short_size / lanes, lanes) / workload->summed;
	fft->cycles =
		transform_cycles(size, lanes) + product_cycles(fft, workload) +
		inverses_of(workload) * (transform_cycles(short_size, lanes) +
					 (step > fft->fold ? PICK_CYCLES * (double)segment : 0));
	return segment;
}

static void describe_spectrum(const struct fft_plan *fft, char *text, size_t size)
{
	int length = snprintf(text, size, "fused overlap-save in transforms of %zu", fft->size);

	if (fft->fold > 1)
		snprintf(text + length, size - length, ", folded by %zu", fft->fold);
}

static int prepare_spectrum(const struct output_group *group, const struct response *response,
			    size_t filters, struct prepared_taps *prepared)
{
	const struct fft_plan *fft = &group->cache->fft;
	size_t size = fft->size;
	int ret = ensure_tree(group->ctx, size, false);
	float *taps;

	if (!ret)
		ret = ensure_tree(group->ctx, size / fft->fold, false);
	if (ret)
		return ret;
	taps = calloc(size, 2 * sizeof(float));
	if (!taps)
		return dmaring_fail_memory();
	for (size_t filter = 0; filter < response->sets * filters; filter++) {
		float *rows = prepared->filters + filter * fft->filter_floats;

		for (size_t at = prepared->lead - response->order; at <= prepared->lead; at++)
			store_tap(group, response, prepared->lead - at, filter, filters,
				  taps + 2 * (-at & (size - 1)));
		group->ctx->kernels->split(tree_of(group, size), taps, NULL, rows);
		group->ctx->kernels->forward(tree_of(group, size), rows, &(struct prefetch){ 0 });
	}
	free(taps);
	return 0;
}

static void analyse_spectrum(const struct channel_block *block)
{
	const struct kernels *kernels = block->group->ctx->kernels;
	const struct fft_plan *fft = &block->group->cache->fft;
	const struct tree *tree = tree_of(block->group, fft->size);

	/* With one filter and no decimation, finish() does everything in one pass. */
	if (!fft->kept_floats)
		return;
	kernels->split(tree, block->in.re, block->in.im, block->kept);
	kernels->forward(tree, block->kept, block->prefetch);
}

static const struct tree *inverse_tree(const struct output_group *group)
{
	return tree_of(group, group->cache->fft.size / group->cache->fft.fold);
}

/* Stores the frames from @rows, which have been through the inverse. */
static bool join_frames(const struct channel_block *block, const float *rows, struct samples out)
{
	const struct output_group *group = block->group;
	const struct kernels *kernels = group->ctx->kernels;
	size_t step = group->workload.decimation / group->cache->fft.fold;
	float *all = block->work + group->cache->fft.term_floats;

	if (step == 1) {
		kernels->join(inverse_tree(group), rows, out.re, out.im, block->count);
	} else {
		kernels->join(inverse_tree(group), rows, all, NULL, (block->count - 1) * step + 1);
		dmaring_row_pick(all, step, out.re, out.im, block->count);
	}
	return starts_finite(out);
}

static void add_spectrum(const struct channel_block *block, size_t member, size_t filter,
			 float *sum, bool is_first)
{
	const struct output_group *group = block->group;

	group->ctx->kernels->multiply(block->kept, filter_of(block, member, filter),
				      inverse_tree(group)->rows, group->cache->fft.fold, sum,
				      !is_first);
}

static bool finish_spectrum_sum(const struct channel_block *block, float *sum, struct samples out)
{
	block->group->ctx->kernels->inverse(inverse_tree(block->group), sum, NULL, NULL,
					    block->prefetch);
	return join_frames(block, sum, out);
}

static bool finish_spectrum(const struct channel_block *block, size_t member, size_t filter,
			    struct samples out)
{
	const struct kernels *kernels = block->group->ctx->kernels;
	const struct fft_plan *fft = &block->group->cache->fft;
	const float *response = filter_of(block, member, filter);
	const struct tree *tree = tree_of(block->group, fft->size);
	float *rows = block->work;

	if (fft->fold > 1) {
		add_spectrum(block, member, filter, rows, true);
		return finish_spectrum_sum(block, rows, out);
	}
	if (fft->kept_floats) {
		kernels->inverse(tree, rows, block->kept, response, block->prefetch);
	} else {
		kernels->split(tree, block->in.re, block->in.im, rows);
		kernels->convolve(tree, rows, response, block->prefetch);
	}
	return join_frames(block, rows, out);
}

const struct method dmaring_method_spectrum = {
	.fit = fit_spectrum,
	.describe = describe_spectrum,
	.prepare = prepare_spectrum,
	.analyse = analyse_spectrum,
	.finish = finish_spectrum,
	.add = add_spectrum,
	.finish_sum = finish_spectrum_sum,
};

static size_t columns_at_once(size_t size, size_t lanes)
{
	return max_u64(1, min_u64(MAX_COLUMNS, COLUMNS_BYTES / (2 * sizeof(float) * lanes * size)));
}

static bool fit_phases(struct fft_plan *fft, const struct workload *workload)
{
	size_t lanes = workload->ctx->kernels->lanes, size = fft->size, step = workload->decimation;
	size_t columns = div_up(step, lanes), most = min_u64(columns, columns_at_once(size, lanes));
	double rows = (double)columns * (double)size;

	if (size < lanes * lanes || size < workload->order / step + lanes)
		return false;
	set_block_size(fft, workload, round_down_to(size - workload->order / step, lanes),
		       size * step + columns * lanes - step);
	fft->filter_floats = 2 * size * columns * lanes;
	fft->work_floats = 2 * lanes * column_pitch(size) * most;
	fft->sum_floats = (most < columns ? 4 : 2) * size;
	fft->term_floats = 2 * size;
	fft->prefetches = columns * prefetches_in(size, lanes);
	fft->cycles =
		rows * (ROOT_CYCLES + STAGE_CYCLES * log2_of(size)) *
			cache_penalty(8.0 * rows * (double)lanes) +
		product_cycles(fft, workload) +
		(double)workload->filters *
			(LANE_SUM_CYCLES * (double)size * ceil((double)columns / (double)most) +
			 transform_cycles(size, lanes) / (double)workload->summed);
	return true;
}

static void describe_phases(const struct fft_plan *fft, char *text, size_t size)
{
	snprintf(text, size, "fused polyphase overlap-save in transforms of %zu", fft->size);
}

/* Puts the rows of one of @columns in the order in which multiply_phases() reads them. */
static void interleave_rows(const float *rows, size_t size, size_t lanes, float *to, size_t column,
			    size_t columns)
{
	size_t lane_rows = size / lanes, quad_floats = 2 * lanes * 4;

	to += column * quad_floats;
	for (size_t at = 0; at < lane_rows; at += lanes) {
		for (size_t lane = 0, place = 0; lane < lanes; lane++) {
			for (size_t row = 0; row < lanes; row += 4, to += columns * quad_floats)
				memcpy(to, rows + 2 * lanes * (place * lane_rows + at + row),
				       quad_floats * sizeof(float));
			place = next_reversed(place, lanes);
		}
	}
}

/* Lays out the taps of the phases in @column as forward_phases() reads samples. */
static void place_column_taps(const struct output_group *group, const struct response *response,
			      size_t lead, size_t filter, size_t filters, size_t column,
			      float *taps)
{
	size_t lanes = lanes_of(group), size = group->cache->fft.size;
	size_t step = group->workload.decimation;

	memset(taps, 0, 2 * lanes * size * sizeof(float));
	for (size_t row = 0; row * step <= lead; row++) {
		for (size_t i = 0; i < lanes && column * lanes + i < step; i++) {
			size_t at = row * step + column * lanes + i;

			if (at <= lead && at >= lead - response->order)
				store_tap(group, response, lead - at, filter, filters,
					  taps + 2 * ((-row & (size - 1)) * lanes + i));
		}
	}
}

static int prepare_phases(const struct output_group *group, const struct response *response,
			  size_t filters, struct prepared_taps *prepared)
{
	const struct fft_plan *fft = &group->cache->fft;
	size_t lanes = lanes_of(group), size = fft->size, column_floats = 2 * lanes * size;
	size_t columns = div_up(group->workload.decimation, lanes),
	       most = columns_at_once(size, lanes);
	int ret = ensure_tree(group->ctx, size, true);
	float *taps;

	if (!ret)
		ret = ensure_tree(group->ctx, size, false);
	if (ret)
		return ret;
	taps = dmaring_floats_alloc(2 * column_floats);
	if (!taps)
		return dmaring_fail_memory();
	for (size_t filter = 0; filter < response->sets * filters; filter++) {
		for (size_t column = 0; column < columns; column++) {
			size_t first = round_down_to(column, most);

			place_column_taps(group, response, prepared->lead, filter, filters, column,
					  taps);
			group->ctx->kernels->forward_phases(&group->ctx->phase_trees[log2_of(size)],
							    taps, NULL, lanes, taps + column_floats,
							    &(struct prefetch){ 0 });
			interleave_rows(taps + column_floats, size, lanes,
					prepared->filters + filter * fft->filter_floats +
						first * column_floats,
					column - first, min_u64(most, columns - first));
		}
	}
	free(taps);
	return 0;
}

static float *sum_of(const struct channel_block *block, size_t member, size_t filter)
{
	return block->kept +
	       (2 * (member - block->first_member) + filter) * block->group->cache->fft.sum_floats;
}

/* Adds @count columns from number @first, which are transformed, to each filter's sum. */
static void add_columns(const struct channel_block *block, size_t first, size_t count)
{
	const struct output_group *group = block->group;
	const struct fft_plan *fft = &group->cache->fft;
	bool carries = fft->sum_floats > 2 * fft->size;

	for (size_t i = block->first_member; i < block->first_member + block->members; i++) {
		const struct member *member = &group->members[i];

		for (size_t filter = 0;
		     member->job_out && filter < filters_of(group->ctx, member->output); filter++) {
			float *sum = sum_of(block, i, filter);

			if (carries && !first)
				memset(sum, 0, fft->sum_floats * sizeof(float));
			group->ctx->kernels->multiply_phases(
				block->work,
				filter_of(block, i, filter) +
					first * 2 * lanes_of(group) * fft->size,
				fft->size, count, sum, carries ? sum + 2 * fft->size : NULL);
		}
	}
}

static void analyse_phases(const struct channel_block *block)
{
	const struct output_group *group = block->group;
	size_t lanes = lanes_of(group), size = group->cache->fft.size;
	size_t columns = div_up(group->workload.decimation, lanes),
	       most = columns_at_once(size, lanes);
	struct samples in = block->in;

	for (size_t first = 0; first < columns; first += most) {
		size_t count = min_u64(most, columns - first);

		for (size_t i = 0; i < count; i++) {
			size_t phase = (first + i) * lanes;

			group->ctx->kernels->forward_phases(
				&group->ctx->phase_trees[log2_of(size)],
				in.re + (in.im ? phase : 2 * phase), in.im ? in.im + phase : NULL,
				group->workload.decimation,
				block->work + i * 2 * lanes * column_pitch(size), block->prefetch);
		}
		add_columns(block, first, count);
	}
}

static void add_phases(const struct channel_block *block, size_t member, size_t filter, float *sum,
		       bool is_first)
{
	add_terms(block, sum, sum_of(block, member, filter), is_first);
}

static bool finish_phases_sum(const struct channel_block *block, float *sum, struct samples out)
{
	const struct kernels *kernels = block->group->ctx->kernels;
	const struct tree *tree = tree_of(block->group, block->group->cache->fft.size);

	kernels->inverse(tree, sum, NULL, NULL, &(struct prefetch){ 0 });
	kernels->join(tree, sum, out.re, out.im, block->count);
	return starts_finite(out);
}

static bool finish_phases(const struct channel_block *block, size_t member, size_t filter,
			  struct samples out)
{
	return finish_phases_sum(block, sum_of(block, member, filter), out);
}

const struct method dmaring_method_phases = {
	.fit = fit_phases,
	.describe = describe_phases,
	.prepare = prepare_phases,
	.analyse = analyse_phases,
	.finish = finish_phases,
	.add = add_phases,
	.finish_sum = finish_phases_sum,
};
