// SPDX-License-Identifier: MIT
/* The integrator on the GPU. */
#include "dsp/gpu/stage.h"

#include <stdio.h>
#include <string.h>

static void choose(struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	(void)limits;
	kplan->kernels[kplan->kernel_count++] = dmaring_kernel_named("dmaring_integrate");
	kplan->step = 1;
}

static void describe_rows(const struct kernel_plan *kplan, const struct stage_launch *launch,
			  struct kernel_params *params)
{
	const struct plan_output *output = kplan->output;

	params->rows = div_up(output->inputs, KERNEL_THREADS);
	params->integrate =
		(struct integrate_params){ output->ratio.down, launch->job_out->remainder,
					   launch->sums, launch->next_sums };
}

static void describe(const struct kernel_plan *kplan, char *text, size_t size)
{
	(void)kplan;
	snprintf(text, size, "integrator");
}

const struct gpu_stage_ops dmaring_gpu_integrator = { choose, NULL, describe_rows, describe };
