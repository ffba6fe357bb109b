// SPDX-License-Identifier: MIT
/* Chooses and shapes the matrix method, and lists its outputs. */
#include "dsp/gpu/matrix.h"

#include "core/format.h"

#define MAX_SPLIT 16 /* R in matrix.h */
#define MAX_LINES 16384
#define MAX_LEAD_POINTS (LINE_POINTS - LINE_POINTS / 4)
#define LINE_BYTES sizeof(float[LINE_POINTS][2])
/* A warp multiplies this many outputs at once. */
#define WARP_OUTPUTS 16

/* Times as in `row_cost`: of a point of a transform, of one product, and of a term of a sum. */
#define TRANSFORM_COST 1.0
#define PRODUCT_COST 0.045
#define TERM_COST 2.0
/* More phases take more memory, so they must cut the cost to this share. */
#define WORTH_MORE_PHASES 0.9

static size_t lines_of(const struct kernel_plan *kplan)
{
	return round_up_to(kplan_phases(kplan) * summed_channels(kplan->output), LINE_THREADS);
}

/* Is there a matrix of @phases for outputs like @output, with taps of up to @order? */
static bool fits(const struct plan_output *output, size_t order, uint64_t phases)
{
	return phases * summed_channels(output) <= MAX_LINES &&
	       order + phases - output->decimation <= phases * MAX_LEAD_POINTS;
}

/* With the longest delay that kplan_delay() may add. */
static size_t delayed_order(const struct plan_output *output)
{
	return output->max_order + (output->zero_phase ? output->decimation - 1 : 0);
}

static bool can_be_member(const struct kernel_plan *alone)
{
	const struct plan_output *output = alone->output;
	size_t split = MAX_LINES / summed_channels(output) / max_u64(output->decimation, 1);

	if (summed_channels(output) == 1)
		return alone->method == METHOD_POLYPHASE && output->tap_sets == 1 &&
		       fits(output, delayed_order(output), output->decimation);
	/* Offsets are put back channel by channel, and a plain sum is exact without a transform. */
	if (format_is_f64(output->plan->in.format) || (!output->max_order && output->tap_sets == 1))
		return false;
	return split &&
	       fits(output, delayed_order(output), min_u64(split, MAX_SPLIT) * output->decimation);
}

static bool can_join(const struct plan_output *first, const struct kernel_plan *alone)
{
	const struct plan_output *output = alone->output;

	return alone->member_count && output->decimation == first->decimation &&
	       output->is_real == first->is_real &&
	       summed_channels(output) == summed_channels(first) && can_be_member(alone) &&
	       dmaring_outputs_share_input(first, output);
}

static void shape(struct kernel_plan *matrix, size_t order, size_t phases)
{
	size_t shifts = phases - matrix->fold, lines, outputs;

	matrix->size = phases * LINE_POINTS;
	matrix->lead = round_up_to(order + shifts, phases);
	matrix->step = matrix->size - matrix->lead;
	lines = lines_of(matrix);
	outputs = matrix_outputs(matrix);
	matrix->table_bytes = (lines + shifts * summed_channels(matrix->output)) * LINE_BYTES;
	matrix->row_scratch_bytes = min_u64(
		(lines + (uint64_t)outputs * div_up(lines, CHUNK_LINES)) * LINE_BYTES, SIZE_MAX);
	matrix->row_cost = LINE_POINTS * (TRANSFORM_COST * (double)(lines + outputs) +
					  PRODUCT_COST * (double)lines *
						  (double)round_up_to(outputs, WARP_OUTPUTS));
}

/* What a choice minimises: the time for an input frame, or else the memory for tables and a row. */
static double cost_of(const struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	const struct plan_output *output = kplan->output;
	double row_cost = kplan->row_cost;

	if (limits->saves_memory)
		return (double)kplan->member_count * (double)kplan_member_bytes(kplan, output) +
		       (double)kplan_scratch_bytes(kplan) +
		       (double)kplan_row_frames(kplan) * output->plan->frame_bytes;
	if (kplan_has_terms(kplan))
		row_cost = (double)output->inputs * (row_cost + TERM_COST * (double)kplan->step /
									(double)output->decimation);
	return row_cost / (double)min_u64(kplan_row_frames(kplan), limits->block_frames);
}

/* Gives @matrix its cheapest shape, and returns the cost. */
static double choose_shape(struct kernel_plan *matrix, const struct kplan_limits *limits,
			   size_t order)
{
	size_t most = summed_channels(matrix->output) > 1 ? MAX_SPLIT : 1, best = 0;
	double least = INFINITY;

	for (size_t phases = matrix->fold; phases <= most * matrix->fold; phases += matrix->fold) {
		if (!fits(matrix->output, order, phases))
			continue;
		shape(matrix, order, phases);
		if (cost_of(matrix, limits) < least * WORTH_MORE_PHASES) {
			least = cost_of(matrix, limits);
			best = phases;
		}
	}
	if (best)
		shape(matrix, order, best);
	return least;
}

static void add_kernel(struct kernel_plan *matrix, const char *name, size_t blocks, size_t rows)
{
	struct kernel *kernel = &matrix->kernels[matrix->kernel_count++];

	*kernel = dmaring_kernel_named(name);
	kernel->blocks_per_row = blocks;
	kernel->rows_per_block = rows;
	kernel->shared_bytes = transform_shared_bytes(LINE_THREADS * LINE_POINTS);
}

static void name_kernels(struct kernel_plan *matrix)
{
	size_t lines = lines_of(matrix), outputs = matrix_outputs(matrix);

	add_kernel(matrix, "dmaring_matrix_spread", lines / LINE_THREADS, 1);
	add_kernel(matrix, "dmaring_matrix_multiply",
		   LINE_POINTS / GROUP_POINTS * div_up(lines, CHUNK_LINES) *
			   div_up(outputs, MATRIX_TILE),
		   MATRIX_TILE);
	add_kernel(matrix, "dmaring_matrix_finish", outputs, LINE_THREADS);
}

bool dmaring_matrix_choose(struct kernel_plan *kplan, const struct kplan_limits *limits,
			   struct kernel_plan *others, size_t count)
{
	struct kernel_plan matrix = *kplan;
	size_t order = delayed_order(kplan->output);
	double apart = cost_of(kplan, limits), together;

	if (!can_be_member(kplan) || !can_transform(limits->card, LINE_THREADS * LINE_POINTS))
		return false;
	matrix.method = METHOD_MATRIX;
	matrix.fold = kplan->output->decimation;
	for (size_t i = 0; i < count; i++) {
		if (!can_join(kplan->output, &others[i]))
			continue;
		matrix.members[matrix.member_count++] = others[i].output;
		order = max_u64(order, delayed_order(others[i].output));
		apart += cost_of(&others[i], limits);
	}
	together = choose_shape(&matrix, limits, order);
	/* With no sum, it is faster once the polyphase method would repeat its transforms. */
	if (kplan_has_terms(kplan) ? together >= apart : matrix.member_count <= KERNEL_OUTPUTS)
		return false;
	for (size_t i = 0, member = 1; member < matrix.member_count; i++) {
		if (others[i].output == matrix.members[member]) {
			others[i].member_count = 0;
			member++;
		}
	}
	name_kernels(&matrix);
	*kplan = matrix;
	return true;
}

/*
 * All frames are delayed onto one grid of the phases. The first output gets the longest delay, so
 * that a batch of whole rows needs no row more.
 */
size_t dmaring_matrix_list(const struct kernel_plan *kplan, const struct kernel_output *whole,
			   struct kernel_output *list, size_t count)
{
	int64_t phases = (int64_t)kplan_phases(kplan), split = phases / whole->decimation;
	int64_t grid = count ? (int64_t)list->newest + list->delay :
			       (int64_t)whole->newest + whole->delay + phases - whole->decimation;
	size_t phase_bytes = summed_channels(kplan->output) * sizeof(float[GROUP_POINTS][2]);

	for (int64_t frame = 0; frame < split && frame < whole->frames; frame++) {
		int64_t newest = whole->newest + frame * whole->decimation;
		int64_t shift = ((grid - newest - whole->delay) % phases + phases) % phases;
		struct kernel_output *out = &list[count++];

		*out = *whole;
		out->data += frame * whole->frame_stride;
		out->frame_stride *= split;
		out->frames = div_up(whole->frames - frame, split);
		out->spectrum += shift * phase_bytes;
		out->newest = (int32_t)newest;
		out->delay += shift;
		out->decimation = phases;
		out->phase += frame * whole->phase_step;
		out->phase_step *= split;
		/* NaN is propagated from each of the summed channels to the one that they make. */
		if (kplan->output->sums)
			out->channel_stride = 0;
	}
	return count;
}
