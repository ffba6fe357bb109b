// SPDX-License-Identifier: MIT
/* Times the races, and reports them. docs/performance.md has the method. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ROUNDS 15

_Noreturn void die(const char *why)
{
	fprintf(stderr, "dmaring-bench: %s\n", why);
	exit(1);
}

static double seconds_of(const struct runner *runner)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	runner->run(runner->context);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

void race(json_t *results, const char *name, const char *title, size_t samples,
	  const struct runner *ours, const struct runner *ceiling)
{
	const struct runner *runners[] = { ours, ceiling };
	json_t *medians = json_object();
	double rates[2][ROUNDS];

	for (int i = 0; i < 2; i++)
		seconds_of(runners[i]);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < 2; i++)
			rates[i][round] = (double)samples / seconds_of(runners[i]);
	}
	printf("%s: %s\n", name, title);
	for (int i = 0; i < 2; i++) {
		qsort(rates[i], ROUNDS, sizeof(double), compare);
		printf("  %8.1f MS/s (%.1f to %.1f)  %s\n", rates[i][ROUNDS / 2] / 1e6,
		       rates[i][0] / 1e6, rates[i][ROUNDS - 1] / 1e6, runners[i]->title);
		json_object_set_new(medians, runners[i]->key, json_real(rates[i][ROUNDS / 2]));
	}
	printf("  %8.1f %% of the ceiling\n", 100 * rates[0][ROUNDS / 2] / rates[1][ROUNDS / 2]);
	json_object_set_new(results, name, medians);
}

int main(int argc, char **argv)
{
	json_t *results = json_object();

	bench_cpu(results);
	if (dmaring_gpu_count() > 0)
		bench_gpu(results);
	else
		printf("host: skipped: %s\n", dmaring_error());
	if (argc > 1 && json_dump_file(results, argv[1], JSON_INDENT(2)))
		die("cannot write the results");
	json_decref(results);
	return 0;
}
