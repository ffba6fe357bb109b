// SPDX-License-Identifier: MIT
/*
 * The GPU engine beside the bus: one copy of the filter's input up and one of its output down, at
 * the same time, from the same pinned memory. The copies call the driver with no dmaring between.
 */
#include "bench.h"

#include <dlfcn.h>

#define FRAMES (1 << 27)
#define NON_BLOCKING 1

struct copies {
	const struct job *job;
	void *driver;
	uint64_t in, out;
	void *up, *down;
};

static void *function(const struct copies *copies, const char *name)
{
	void *address = copies->driver ? dlsym(copies->driver, name) : NULL;

	if (!address)
		die("cannot load libcuda");
	return address;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): @parameters is a list of types */
#define CALL(copies, name, parameters, ...) \
	(((int(*) parameters)function(copies, name))(__VA_ARGS__) ? die(name " failed") : (void)0)
/* NOLINTEND(bugprone-macro-parentheses) */

static void run_copies(void *context)
{
	const struct copies *copies = context;

	CALL(copies, "cuMemcpyHtoDAsync_v2", (uint64_t, void *, size_t, void *), copies->in,
	     copies->job->in, (size_t)FRAMES * 4, copies->up);
	CALL(copies, "cuMemcpyDtoHAsync_v2", (void *, uint64_t, size_t, void *), copies->job->out,
	     copies->out, (size_t)FRAMES * 8, copies->down);
	CALL(copies, "cuStreamSynchronize", (void *), copies->up);
	CALL(copies, "cuStreamSynchronize", (void *), copies->down);
}

static void open_copies(struct copies *copies, const struct job *job)
{
	unsigned int flags;
	void *context;

	*copies = (struct copies){ .job = job, .driver = dlopen("libcuda.so.1", RTLD_NOW) };
	CALL(copies, "cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
	CALL(copies, "cuCtxSetCurrent", (void *), context);
	/* These fail for memory that is not pinned, which would lower the ceiling. */
	CALL(copies, "cuMemHostGetFlags", (unsigned int *, void *), &flags, job->in);
	CALL(copies, "cuMemHostGetFlags", (unsigned int *, void *), &flags, job->out);
	CALL(copies, "cuMemAlloc_v2", (uint64_t *, size_t), &copies->in, (size_t)FRAMES * 4);
	CALL(copies, "cuMemAlloc_v2", (uint64_t *, size_t), &copies->out, (size_t)FRAMES * 8);
	CALL(copies, "cuStreamCreate", (void **, unsigned int), &copies->up, NON_BLOCKING);
	CALL(copies, "cuStreamCreate", (void **, unsigned int), &copies->down, NON_BLOCKING);
	/* Real data, not zeros, comes down. */
	CALL(copies, "cuMemcpyHtoD_v2", (uint64_t, void *, size_t), copies->out, job->out,
	     (size_t)FRAMES * 8);
}

void bench_gpu(json_t *results)
{
	struct copies copies;
	struct job job;

	job_open(&job, DMARING_CI16_LE, FRAMES, DMARING_ENGINE_GPU);
	open_copies(&copies, &job);
	race(results, "host", "pinned ci16_le to pinned cf32_le, 1,025 taps", FRAMES,
	     &(struct runner){ "dmaring", dmaring_filter_info(job.filter)->path, job_run, &job },
	     &(struct runner){ "copies", "bare copies of the same bytes, both ways at once",
			       run_copies, &copies });
	CALL(&copies, "cuMemFree_v2", (uint64_t), copies.in);
	CALL(&copies, "cuMemFree_v2", (uint64_t), copies.out);
	dmaring_filter_close(job.filter);
}
