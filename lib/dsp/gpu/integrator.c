// SPDX-License-Identifier: MIT
/* The integrator on the GPU: how threads share its means. kernels/cuda/integrate.cuh adds them. */
#include "dsp/gpu/stage.h"

#include "dsp/fftw.h"

#include <stdio.h>

/* Neighbouring threads read up to this many neighbouring channels. */
#define ADJACENT_CHANNELS 32
/* A window is shared out only as far as each thread keeps about this many frames. */
#define THREAD_FRAMES 32
/* Enough for one window of all the channels to fill a large card. */
#define WINDOW_BLOCKS 512

static struct integrate_params shape_of(const struct plan_output *output)
{
	uint64_t length = output->ratio.down, threads = div_up(length, THREAD_FRAMES);
	uint64_t width = power_of_two_from(min_u64(output->inputs, ADJACENT_CHANNELS));

	while (KERNEL_THREADS / width > threads)
		width *= 2;
	return (struct integrate_params){
		.length = length,
		.scale = 1 / (double)length,
		.width_shift = __builtin_ctzll(width),
		.block_rows = div_up(THREAD_FRAMES / 2, length),
		.pieces = min_u64(threads / (KERNEL_THREADS / width),
				  div_up(WINDOW_BLOCKS, div_up(output->inputs, width))),
	};
}

static void choose(struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	struct integrate_params shape = shape_of(kplan->output);

	(void)limits;
	/* The scratch is sized for a row of each channel in each step. */
	kplan->step = min_u64(shape.length << shape.width_shift, INT32_MAX);
	if (shape.pieces == 1) {
		kplan->kernels[kplan->kernel_count++] = dmaring_kernel_named("dmaring_integrate");
		kplan->kernels->rows_per_block = shape.block_rows;
		return;
	}
	kplan->kernels[kplan->kernel_count++] = dmaring_kernel_named("dmaring_integrate_pieces");
	kplan->kernels[kplan->kernel_count++] = dmaring_kernel_named("dmaring_integrate_finish");
	kplan->kernels->blocks_per_row = shape.pieces;
	kplan->row_scratch_bytes = (shape.pieces * sizeof(double)) << shape.width_shift;
}

static void describe_rows(const struct kernel_plan *kplan, const struct stage_launch *launch,
			  struct kernel_params *params)
{
	struct integrate_params *own = &params->integrate;
	uint64_t frames = params->in.body.to - params->in.body.from;

	*own = shape_of(kplan->output);
	own->filled = launch->job_out->remainder;
	own->sums = launch->sums;
	own->next_sums = launch->next_sums;
	params->rows = div_up(div_up(own->filled + frames, own->length) * params->channels,
			      UINT64_C(1) << own->width_shift);
}

static void describe(const struct kernel_plan *kplan, char *text, size_t size)
{
	(void)kplan;
	snprintf(text, size, "integrator");
}

const struct gpu_stage_ops dmaring_gpu_integrator = { choose, NULL, describe_rows, describe };
