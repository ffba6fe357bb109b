// SPDX-License-Identifier: MIT
/* The resampler on the GPU. */
#include "dsp/gpu/stage.h"

#include <stdio.h>
#include <string.h>

static void choose(struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	(void)limits;
	kplan->kernels[kplan->kernel_count++] = dmaring_kernel_named("dmaring_resample");
	kplan->step = 1;
	kplan->table_bytes = kplan->output->taps.count * sizeof(float);
}

static int make_table(const struct kernel_plan *kplan, void *table)
{
	const struct plan_output *output = kplan->output;
	float *taps = table;

	for (size_t i = 0; i < output->taps.count; i++)
		taps[i] = (float)output->taps.values[i];
	return 0;
}

static void describe_rows(const struct kernel_plan *kplan, const struct stage_launch *launch,
			  struct kernel_params *params)
{
	const struct plan_output *output = kplan->output;

	params->rows =
		div_up((uint64_t)params->outputs->frames * output->stream.channels, KERNEL_THREADS);
	params->resample =
		(struct resample_params){ output->ratio.up, output->ratio.down, 0, output->phases };
	newest_of(output, launch->job_out, launch->first_frame, &params->resample.remainder);
}

static void describe(const struct kernel_plan *kplan, char *text, size_t size)
{
	(void)kplan;
	snprintf(text, size, "resampler");
}

const struct gpu_stage_ops dmaring_gpu_resampler = { choose, make_table, describe_rows, describe };
