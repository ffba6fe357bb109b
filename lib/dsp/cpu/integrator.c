// SPDX-License-Identifier: MIT
/* The integrator on the CPU. */
#include "dsp/cpu/group.h"
#include "dsp/cpu/stage.h"

#include <stdio.h>

static int integrator_open(void **state, const struct plan_output *output,
			   const struct cpu_threads *threads, struct cpu_stage_info *info)
{
	(void)threads;
	*state = (void *)output;
	snprintf(info->method, sizeof(info->method), "mean power");
	return 0;
}

static int integrator_run(void *state, const struct job *job)
{
	const struct plan_output *output = state;
	const struct job_output *job_out = job->outputs;
	size_t parts = format_parts(output->plan->in.format);

	for (size_t channel = 0; job_out->response && channel < output->inputs; channel++) {
		uint64_t filled = job_out->remainder;
		double sum = filled ? job->input.sums[channel] : 0;
		size_t frame = 0;

		for (size_t i = job_out->newest; i < job->input.body.frames; i++) {
			const float *x = (const float *)view_at(&job->input.body, i, channel);

			for (size_t part = 0; part < parts; part++)
				sum += (double)x[part] * x[part];
			if (++filled < output->ratio.down)
				continue;
			*(float *)view_at(&job_out->view, frame++, channel) =
				(float)(sum / (double)filled);
			sum = filled = 0;
		}
		job->input.next_sums[channel] = sum;
	}
	return 0;
}

static void integrator_close(void *state)
{
	(void)state;
}

const struct cpu_stage_ops dmaring_cpu_integrator = { integrator_open, integrator_run,
						      integrator_close };
