// SPDX-License-Identifier: MIT
/* The CPU engine beside FFTW's forward and inverse transforms, with nothing between them. */
#include "bench.h"

#include <fftw3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAMES (1 << 23)

/* Overlap-save gets size - taps + 1 outputs from a pair. Here its data never leaves the cache. */
struct pair {
	int size;
	fftwf_complex *signal, *spectrum, *result;
	fftwf_plan forward, inverse;
};

static void run_pairs(void *context)
{
	const struct pair *pair = context;

	for (size_t done = 0; done < FRAMES; done += pair->size - BENCH_TAPS + 1) {
		fftwf_execute(pair->forward);
		fftwf_execute(pair->inverse);
	}
}

/* Measured plans, which are FFTW's best, of the size that the filter uses. */
static void open_pair(struct pair *pair, const struct job *job)
{
	const char *path = dmaring_filter_info(job->filter)->path;

	pair->size = (int)strtol(path + strcspn(path, "123456789"), NULL, 10);
	pair->signal = fftwf_alloc_complex(3 * (size_t)pair->size);
	if (pair->size <= BENCH_TAPS || !pair->signal)
		die("cannot set up FFTW");
	pair->spectrum = pair->signal + pair->size;
	pair->result = pair->spectrum + pair->size;
	pair->forward = fftwf_plan_dft_1d(pair->size, pair->signal, pair->spectrum, FFTW_FORWARD,
					  FFTW_MEASURE);
	pair->inverse = fftwf_plan_dft_1d(pair->size, pair->spectrum, pair->result, FFTW_BACKWARD,
					  FFTW_MEASURE);
	memcpy(pair->signal, job->in, pair->size * sizeof(fftwf_complex));
}

void bench_cpu(json_t *results)
{
	struct pair pair;
	struct job job;

	job_open(&job, DMARING_CF32_LE, FRAMES, DMARING_ENGINE_CPU);
	open_pair(&pair, &job);
	race(results, "cpu", "cf32_le, 1,025 taps, one core", FRAMES,
	     &(struct runner){ "dmaring", dmaring_filter_info(job.filter)->path, job_run, &job },
	     &(struct runner){ "fftw", "a bare FFTW pair of that size, measured plans, in cache",
			       run_pairs, &pair });
	fftwf_destroy_plan(pair.forward);
	fftwf_destroy_plan(pair.inverse);
	fftwf_free(pair.signal);
	dmaring_filter_close(job.filter);
}
