// SPDX-License-Identifier: MIT
/* The channelizer on the GPU. */
#include "dsp/gpu/stage.h"

#include <stdio.h>
#include <string.h>

static void choose(struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	(void)limits;
	kplan->kernels[kplan->kernel_count++] = dmaring_kernel_named("dmaring_channelize");
	kplan->step = 1;
	kplan->table_bytes =
		(kplan->output->taps.count + kplan->output->subband_count) * sizeof(float);
}

static int make_table(const struct kernel_plan *kplan, void *table)
{
	const struct plan_output *output = kplan->output;
	float *taps = table;

	for (size_t i = 0; i < output->taps.count; i++)
		taps[i] = (float)output->taps.values[i];
	memcpy(taps + output->taps.count, output->centres, output->subband_count * sizeof(int32_t));
	return 0;
}

static void describe_rows(const struct kernel_plan *kplan, const struct stage_launch *launch,
			  struct kernel_params *params)
{
	const struct plan_output *output = kplan->output;

	params->rows =
		div_up((uint64_t)params->outputs->frames * output->stream.channels, KERNEL_THREADS);
	params->channelize = (struct channelize_params){
		(int32_t)output->bands, (int32_t)((int64_t)launch->index % (int64_t)output->bands),
		output->subband_count
	};
}

static void describe(const struct kernel_plan *kplan, char *text, size_t size)
{
	(void)kplan;
	snprintf(text, size, "channelizer");
}

const struct gpu_stage_ops dmaring_gpu_channelizer = { choose, make_table, describe_rows,
						       describe };
