/* SPDX-License-Identifier: MIT */
/* A benchmark is a race between the filter and its ceiling, taking turns in one run. */
#ifndef DMARING_BENCH_H
#define DMARING_BENCH_H

#include <dmaring/filter.h>
#include <jansson.h>

#define BENCH_TAPS 1025

struct runner {
	const char *key; /* in the JSON */
	const char *title;
	void (*run)(void *context); /* once through the race's samples */
	void *context;
};

/* Prints the medians and their ratio, and adds them to @results under @name. */
void race(json_t *results, const char *name, const char *title, size_t samples,
	  const struct runner *ours, const struct runner *ceiling);

/* One channel of noise that goes through the filter again and again, as one stream. */
struct job {
	struct dmaring_filter *filter;
	uint32_t format;
	double taps[BENCH_TAPS];
	size_t frames;
	char *in;
	float *out;
	uint64_t next_index;
};

/* Also runs it once, and exits unless its output is within the bound. */
void job_open(struct job *job, uint32_t format, size_t frames, enum dmaring_engine engine);
void job_run(void *job);

void bench_cpu(json_t *results);
void bench_gpu(json_t *results);

_Noreturn void die(const char *why);

#endif /* DMARING_BENCH_H */
