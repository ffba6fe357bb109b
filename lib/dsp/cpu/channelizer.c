// SPDX-License-Identifier: MIT
/* The channelizer on the CPU. */
#include "core/error.h"
#include "dsp/cpu/group.h"
#include "dsp/cpu/stage.h"
#include "dsp/cpu/unpack.h"

#include <stdio.h>
#include <stdlib.h>

static int channelizer_open(void **state, const struct plan_output *output,
			    const struct cpu_threads *threads, struct cpu_stage_info *info)
{
	*state = (void *)output;
	snprintf(info->method, sizeof(info->method), "channelizer");
	info->block_frames = dmaring_plan_block_frames(output->plan, threads->count * MIB, 1);
	return 0;
}

static int channelizer_run(void *state, const struct job *job)
{
	const struct plan_output *output = state;
	const struct job_output *job_out = job_output_of(job, output);
	size_t parts = format_parts(output->plan->in.format), count = output->order + 1,
	       bands = output->bands;
	double complex *folded = calloc(bands, sizeof(*folded));
	float *line = calloc(2 * count, sizeof(*line));
	int ret = folded && line ? 0 : dmaring_fail_memory();

	for (size_t n = 0; !ret && n < job_out->view.frames * output->inputs; n++) {
		size_t m = n / output->inputs, channel = n % output->inputs;
		struct range needed = input_needed(output, job_out, m, 1);
		size_t first =
			(job->input.index % bands + (needed.from % (int64_t)bands + bands)) % bands;

		memset(folded, 0, bands * sizeof(*folded));
		for (size_t part = 0; part < parts; part++)
			dmaring_input_unpack(&output->plan->in, &job->input, output->reflects,
					     output->select[channel] * parts + part, needed, 0,
					     line + part * count);
		for (size_t i = 0; i < count; i++)
			folded[(first + i) % bands] += output->taps.values[count - 1 - i] *
						       (line[i] + I * line[count + i]);
		ret = dmaring_fft_once(folded, bands, FFTW_FORWARD);
		for (size_t k = 0; k < output->subband_count; k++) {
			double complex value = folded[(output->centres[k] + bands) % bands];
			float *y = (float *)view_at(&job_out->view, m,
						    channel * output->subband_count + k);
			bool is_finite = isfinite(creal(value) + cimag(value));

			y[0] = is_finite ? (float)creal(value) : NAN;
			y[1] = is_finite ? (float)cimag(value) : NAN;
		}
	}
	free(folded);
	free(line);
	return ret;
}

static void channelizer_close(void *state)
{
	(void)state;
}

const struct cpu_stage_ops dmaring_cpu_channelizer = { channelizer_open, channelizer_run,
						       channelizer_close };
