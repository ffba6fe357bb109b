// SPDX-License-Identifier: MIT
/* The filter's side of every race, through the public interface alone. */
#include "bench.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BOUND 2e-6
#define CHECKED_OUTPUTS 5000

void job_run(void *context)
{
	struct job *job = context;
	const struct dmaring_filter_info *info = dmaring_filter_info(job->filter);
	size_t sample_bytes = dmaring_format_sample_bytes(job->format), submitted = 0;
	struct dmaring_span in, out;
	int ret = 0;

	for (size_t done = 0; ret >= 0 && done < job->frames; done += in.frames) {
		in = (struct dmaring_span){
			.data = job->in + done * sample_bytes,
			.frames = job->frames - done < info->block_frames ? job->frames - done :
									    info->block_frames,
			.index = job->next_index + done,
		};
		if (submitted++ >= info->queue_depth)
			ret = dmaring_filter_collect(job->filter, &out);
		if (ret >= 0)
			ret = dmaring_filter_submit(job->filter, &in, job->out + 2 * done,
						    in.frames, 0);
	}
	while (ret >= 0 && (ret = dmaring_filter_collect(job->filter, &out)) > 0)
		continue;
	if (ret < 0)
		die(dmaring_error());
	job->next_index += job->frames;
}

static double complex input_at(const struct job *job, size_t i)
{
	const int16_t *words = (const int16_t *)job->in;
	const float *floats = (const float *)job->in;

	if (job->format == DMARING_CI16_LE)
		return (words[2 * i] + I * words[2 * i + 1]) / 32768;
	return floats[2 * i] + I * floats[2 * i + 1];
}

/* A spread of outputs against direct sums. The taps' peak gain is at least their sum, which is 1.
 */
static void check(const struct job *job)
{
	double error = 0, power = 0;

	for (size_t m = 0; m < job->frames; m += job->frames / CHECKED_OUTPUTS | 1) {
		double complex sum = 0;

		for (size_t k = 0; k < BENCH_TAPS && k <= m; k++)
			sum += job->taps[k] * input_at(job, m - k);
		error += pow(cabs(job->out[2 * m] + I * job->out[2 * m + 1] - sum), 2);
		power += pow(cabs(input_at(job, m)), 2);
	}
	if (!(sqrt(error / power) <= BOUND))
		die("the filter's output is wrong");
}

static void make_lowpass(double *taps)
{
	double sum = 0;

	for (int k = 0; k < BENCH_TAPS; k++) {
		double x = k - (BENCH_TAPS - 1) / 2.0;

		taps[k] =
			(x == 0 ? 1 : sin(x) / x) * (0.54 + 0.46 * cos(2 * M_PI * x / BENCH_TAPS));
		sum += taps[k];
	}
	for (int k = 0; k < BENCH_TAPS; k++)
		taps[k] /= sum;
}

void job_open(struct job *job, uint32_t format, size_t frames, enum dmaring_engine engine)
{
	const struct dmaring_stream stream = { .format = format, .channels = 1 };
	const struct dmaring_filter_config config = { .taps = { .values = job->taps,
								.count = BENCH_TAPS } };
	uint32_t noise = 1;

	*job = (struct job){ .format = format, .frames = frames };
	make_lowpass(job->taps);
	if (dmaring_filter_open(&job->filter, &stream, &config,
				&(struct dmaring_engine_config){ .engine = engine, .threads = 1 }))
		die(dmaring_error());
	job->in = dmaring_filter_alloc(job->filter, frames * dmaring_format_sample_bytes(format));
	job->out = dmaring_filter_alloc(job->filter, frames * 2 * sizeof(float));
	if (!job->in || !job->out)
		die(dmaring_error());
	for (size_t i = 0; i < 2 * frames; i++) {
		int16_t word = (int16_t)((noise = noise * 1664525 + 1013904223) >> 16);

		if (format == DMARING_CI16_LE)
			((int16_t *)job->in)[i] = word;
		else
			((float *)job->in)[i] = (float)word / 32768;
	}
	job_run(job);
	check(job);
}
