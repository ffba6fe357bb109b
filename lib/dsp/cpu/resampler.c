// SPDX-License-Identifier: MIT
/* The resampler on the CPU. */
#include "core/error.h"
#include "dsp/cpu/group.h"
#include "dsp/cpu/stage.h"
#include "dsp/cpu/unpack.h"

#include <stdio.h>
#include <stdlib.h>

static int resampler_open(void **state, const struct plan_output *output,
			  const struct cpu_threads *threads, struct cpu_stage_info *info)
{
	*state = (void *)output;
	snprintf(info->method, sizeof(info->method), "resampler");
	info->block_frames = dmaring_plan_block_frames(output->plan, threads->count * MIB, 1);
	return 0;
}

static int resampler_run(void *state, const struct job *job)
{
	const struct plan_output *output = state;
	const struct job_output *job_out = job_output_of(job, output);
	size_t parts = format_parts(output->stream.format);
	struct range needed;
	float *line;

	if (!job_out->response)
		return 0;
	needed = input_needed(output, job_out, 0, job_out->view.frames);
	line = calloc(range_length(needed), sizeof(*line));
	if (!line)
		return dmaring_fail_memory();
	for (size_t word = 0; word < output->inputs * parts; word++) {
		dmaring_input_unpack(&output->plan->in, &job->input, output->reflects,
				     output->select[word / parts] * parts + word % parts, needed, 0,
				     line);
		for (size_t m = 0; m < job_out->view.frames; m++) {
			uint64_t rest;
			const float *x =
				line + (newest_of(output, job_out, m, &rest) - needed.from);
			double t = (double)rest * (double)output->phases / (double)output->ratio.up,
			       sum = 0;
			size_t phase = min_u64((size_t)t, output->phases - 1);
			const double *h = output->taps.values + phase;
			float *y = (float *)view_at(&job_out->view, m, word / parts);

			for (size_t j = 0; j <= output->order; j++, h += output->phases)
				sum += *(x - j) * (h[0] + (t - (double)phase) * (h[1] - h[0]));
			y[word % parts] = (float)sum;
			if (word % parts == parts - 1 && !isfinite(y[0] + y[parts - 1]))
				y[0] = y[parts - 1] = NAN;
		}
	}
	free(line);
	return 0;
}

static void resampler_close(void *state)
{
	(void)state;
}

const struct cpu_stage_ops dmaring_cpu_resampler = { resampler_open, resampler_run,
						     resampler_close };
