// SPDX-License-Identifier: MIT
/*
 * The resampler on the GPU: picks one of its two kernels, sizes its blocks and lays out its table.
 * kernels/cuda/resample-periodic.cuh and resample-direct.cuh have the terms. A kernel plan's `size`
 * is the groups in a strip, or 0 for the direct kernel.
 */
#include "core/format.h"
#include "dsp/fftw.h"
#include "dsp/gpu/stage.h"

#include <stdio.h>

#define MAX_GROUPS (KERNEL_THREADS / RESAMPLE_GROUP_THREADS)
#define MIN_GROUPS 4
/* One float32 sum of this many products stays well within the error bound. */
#define MAX_PERIODIC_TAPS 256
#define MAX_PERIODIC_TERM 16384
#define MAX_PERIODIC_TABLE_BYTES (2 * MIB)
/* A period is lengthened until no more than one frame in this many of its strips is unused. */
#define UNUSED_FRAME_IN 32

/* Fewer lanes scatter the loads from the table, and more repeat the work for each frame. */
#define LANE_TAPS 16
#define MAX_LANES 32
/* With a pass's taps, these two keep a run within 48 KiB of shared memory. */
#define RUN_SUMS 2048
#define RUN_SPREAD 2048

/* The tap for the sample @age before the newest, at @phase, which need not be whole. */
static float tap_at(const struct plan_output *output, double phase, size_t age)
{
	size_t whole = min_u64((uint64_t)phase, output->phases - 1);
	const double *h = output->taps.values + whole + age * output->phases;
	float tap = (float)(h[0] + (phase - (double)whole) * (h[1] - h[0]));

	return tap == 0 ? 0.0F : tap; /* never RESAMPLE_NO_TAP */
}

static struct periodic_params periodic_shape(const struct plan_output *output, uint32_t groups)
{
	uint32_t up = output->ratio.up, down = output->ratio.down, cycles = 1;
	uint32_t strip_frames = groups * RESAMPLE_GROUP_FRAMES;
	uint32_t spread = div_up((RESAMPLE_GROUP_FRAMES - 1) * down, up);

	while (round_up_to(cycles * up, strip_frames) - cycles * up > cycles * up / UNUSED_FRAME_IN)
		cycles++;
	return (struct periodic_params){
		.up = up,
		.down = down,
		.period_frames = cycles * up,
		.period_inputs = cycles * down,
		.strips = div_up(cycles * up, strip_frames),
		.groups = groups,
		.matrices = min_u64(dmaring_ratio_of(up, RESAMPLE_GROUP_FRAMES).up, groups),
		.spread = spread,
		.lines = div_up((strip_frames - RESAMPLE_GROUP_FRAMES) * down, up) + spread +
			 output->order + 1,
	};
}

static size_t matrix_floats(const struct plan_output *output, const struct periodic_params *shape)
{
	return (output->order + 1 + shape->spread) * RESAMPLE_GROUP_FRAMES;
}

/* Takes the periodic kernel with @groups, if a block of it fits in @most_bytes. */
static bool try_periodic(struct kernel_plan *kplan, uint32_t groups, size_t most_bytes)
{
	const struct plan_output *output = kplan->output;
	struct periodic_params shape = periodic_shape(output, groups);
	size_t matrix_bytes = matrix_floats(output, &shape) * sizeof(float);
	size_t table_bytes = (size_t)shape.strips * groups * matrix_bytes;
	size_t line_bytes = RESAMPLE_LINE_FLOATS * sizeof(float);
	size_t frames = (size_t)groups * RESAMPLE_GROUP_FRAMES;
	size_t bytes = max_u64(shape.lines * line_bytes + shape.matrices * matrix_bytes,
			       frames * line_bytes);

	if (shape.spread > output->order || bytes > most_bytes ||
	    table_bytes > MAX_PERIODIC_TABLE_BYTES)
		return false;
	kplan->kernels[0] = dmaring_kernel_named("dmaring_resample_periodic");
	kplan->kernels[0].threads = (int)groups * RESAMPLE_GROUP_THREADS;
	kplan->kernels[0].shared_bytes = bytes;
	kplan->size = groups;
	kplan->table_bytes = table_bytes;
	return true;
}

static bool choose_periodic(struct kernel_plan *kplan, const struct card *card)
{
	const struct plan_output *output = kplan->output;

	if (output->order >= MAX_PERIODIC_TAPS ||
	    max_u64(output->ratio.up, output->ratio.down) > MAX_PERIODIC_TERM)
		return false;
	for (uint32_t groups = MAX_GROUPS; groups >= MIN_GROUPS; groups /= 2) {
		if (try_periodic(kplan, groups, card->max_shared_bytes))
			return true;
	}
	return false;
}

static void make_matrices(const struct plan_output *output, uint32_t groups, float *table)
{
	struct periodic_params shape = periodic_shape(output, groups);
	size_t floats = matrix_floats(output, &shape);

	for (size_t i = 0; i < floats * shape.strips * groups; i++)
		table[i] = -0.0F; /* RESAMPLE_NO_TAP */
	for (size_t frame = 0; frame < shape.period_frames; frame++) {
		size_t group = frame / RESAMPLE_GROUP_FRAMES,
		       member = frame % RESAMPLE_GROUP_FRAMES;
		size_t newest = frame * shape.down / shape.up -
				(frame - member) * shape.down / shape.up + output->order;
		double phase =
			(double)(frame * shape.down % shape.up) * (double)output->phases / shape.up;

		for (size_t age = 0; age <= output->order; age++)
			table[group * floats + (newest - age) * RESAMPLE_GROUP_FRAMES + member] =
				tap_at(output, phase, age);
	}
}

/* The first period begins at the last frame, up to frame 0, whose number is a multiple of `up`. */
static void describe_strips(const struct kernel_plan *kplan, uint64_t index, uint64_t remainder,
			    struct kernel_params *params)
{
	const struct plan_output *output = kplan->output;
	const struct kernel_output *out = params->outputs;
	struct periodic_params shape = periodic_shape(output, kplan->size);
	uint32_t inputs = (index + out->newest - output->advance) % shape.down;
	uint64_t periods;

	shape.skipped = ((uint64_t)inputs * shape.up + remainder) / shape.down;
	shape.start = out->newest - (int32_t)(inputs + output->order);
	periods = div_up((uint64_t)shape.skipped + out->frames, shape.period_frames);
	params->rows = div_up(periods * params->channels * out->parts, RESAMPLE_TILE_FLOATS) *
		       shape.strips;
	params->resample.periodic = shape;
}

/* The next 32 bits of *@rest / @up, which is below 1. Leaves what they do not hold in *@rest. */
static uint32_t take_fraction(uint64_t *rest, uint64_t up)
{
	return dmaring_ratio_divide((struct ratio){ UINT64_C(1) << 32, up }, *rest, rest);
}

static struct direct_params direct_shape(const struct plan_output *output)
{
	size_t taps = output->order + 1;
	size_t frames = dmaring_ratio_ceil(output->ratio, RUN_SPREAD);
	size_t wanted = max_u64(div_up(taps, LANE_TAPS), div_up(KERNEL_THREADS, frames));
	size_t lanes = min_u64(power_of_two_from(wanted), MAX_LANES);
	uint64_t up = output->ratio.up, part = output->ratio.down % up, rest = part;
	uint64_t high = take_fraction(&rest, up), low = take_fraction(&rest, up);

	return (struct direct_params){
		.up = up,
		.part = part,
		.fraction = high << 32 | low,
		.whole = output->ratio.down / up,
		.phases = output->phases,
		.phase_taps = round_up_to(taps, 4 * lanes),
		.lane_shift = __builtin_ctzl(lanes),
		.run_frames = min_u64(RUN_SUMS / lanes, frames),
	};
}

static void choose_direct(struct kernel_plan *kplan)
{
	const struct plan_output *output = kplan->output;
	struct direct_params shape = direct_shape(output);
	size_t sums = (size_t)shape.run_frames * (1 << shape.lane_shift | 1);
	size_t window = dmaring_ratio_ceil(ratio_inverse(output->ratio), shape.run_frames - 1) +
			min_u64(output->order + 1, RESAMPLE_PASS_TAPS);

	kplan->kernels[0] = dmaring_kernel_named("dmaring_resample_direct");
	kplan->kernels[0].shared_bytes =
		(sums + window) * format_parts(output->stream.format) * sizeof(float);
	kplan->table_bytes = (output->phases + 1) * shape.phase_taps * sizeof(float);
}

static void make_phases(const struct plan_output *output, float *table)
{
	struct direct_params shape = direct_shape(output);
	size_t lanes = (size_t)1 << shape.lane_shift;

	for (size_t phase = 0; phase <= output->phases; phase++) {
		for (size_t i = 0; i < shape.phase_taps; i++) {
			size_t tap = round_down_to(i, 4 * lanes) + i % 4 * lanes + i / 4 % lanes;

			*table++ = tap > output->order ?
					   0 :
					   tap_at(output, (double)phase, output->order - tap);
		}
	}
}

static void describe_runs(const struct plan_output *output, uint64_t remainder,
			  struct kernel_params *params)
{
	struct direct_params shape = direct_shape(output);

	shape.remainder = remainder;
	shape.first_fraction = take_fraction(&remainder, shape.up);
	params->rows = div_up(params->outputs->frames, shape.run_frames) * params->channels;
	params->resample.direct = shape;
}

static void choose(struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	kplan->kernel_count = 1;
	kplan->step = 1; /* a batch of any length suits the rows */
	if (!choose_periodic(kplan, limits->card))
		choose_direct(kplan);
}

static int make_table(const struct kernel_plan *kplan, void *table)
{
	if (kplan->size)
		make_matrices(kplan->output, kplan->size, table);
	else
		make_phases(kplan->output, table);
	return 0;
}

static void describe_rows(const struct kernel_plan *kplan, const struct stage_launch *launch,
			  struct kernel_params *params)
{
	uint64_t remainder;

	newest_of(kplan->output, launch->job_out, launch->first_frame, &remainder);
	if (kplan->size)
		describe_strips(kplan, launch->index, remainder, params);
	else
		describe_runs(kplan->output, remainder, params);
}

static void describe(const struct kernel_plan *kplan, char *text, size_t size)
{
	snprintf(text, size, "%s resampler of %zu taps a phase",
		 kplan->size ? "periodic" : "direct", kplan->output->order + 1);
}

const struct gpu_stage_ops dmaring_gpu_resampler = { choose, make_table, describe_rows, describe };
