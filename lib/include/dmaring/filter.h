/* SPDX-License-Identifier: MIT */
/*
 * The streaming FIR filter: a span goes in, and a span comes out that holds every output the
 * input so far allows, with the gaps that its gaps cause. docs/filter.md has the contract.
 *
 * dmaring_filter_process() is the easy way. dmaring_filter_submit() and dmaring_filter_collect()
 * keep several spans in flight, in the caller's memory, which is what a GPU needs to be busy.
 *
 * One thread at a time may use a filter; its allocator is the exception.
 */
#ifndef DMARING_FILTER_H
#define DMARING_FILTER_H

#include <dmaring/stream.h>
#include <dmaring/taps.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dmaring_filter;

enum dmaring_engine {
	DMARING_ENGINE_AUTO, /* a GPU, if there is one and the job is not too small for it */
	DMARING_ENGINE_CPU,
	DMARING_ENGINE_GPU,
};

#define DMARING_MAX_THREADS 1024

struct dmaring_engine_config {
	uint32_t engine; /* enum dmaring_engine */
	uint32_t threads; /* on the CPU; 0: one for each core, up to 16 */
	uint64_t expected_frames; /* how long the input is, if that is known */
	uint64_t reserved[8];
};

enum {
	DMARING_FILTER_ZERO_PHASE = 1 << 0, /* needs an odd number of taps */
	DMARING_FILTER_PAD_REFLECT = 1 << 1,
	DMARING_FILTER_FLOAT64 = 1 << 2, /* the output is rf64_le or cf64_le */
};

struct dmaring_filter_config {
	struct dmaring_taps taps; /* none means the one tap 1 */
	double tune_hz; /* moves to 0 Hz; taken as the shortest decimal that it stands for */
	uint32_t decimation; /* 0 means 1 */
	uint32_t flags;
	const uint32_t *select; /* the channels to keep, in the order wanted; NULL for all */
	size_t select_count;
	uint64_t reserved[8];
};

struct dmaring_filter_info {
	struct dmaring_stream stream; /* of the output */
	const char *engine; /* "cpu" or "gpu" */
	const char *path; /* how it computes, in words */
	const char *reason; /* why this engine */
	size_t tap_count;
	size_t block_frames; /* spans of this length, or a multiple, are filtered fastest */
	uint32_t queue_depth; /* how many spans may be in flight */
	uint64_t reserved[8];
};

/* Copies what it needs of its arguments. @engine may be NULL. */
int dmaring_filter_open(struct dmaring_filter **filter, const struct dmaring_stream *input,
			const struct dmaring_filter_config *config,
			const struct dmaring_engine_config *engine);

/* Waits for spans in flight, then frees the filter and all its buffers. Takes NULL. */
void dmaring_filter_close(struct dmaring_filter *filter);

const struct dmaring_filter_info *dmaring_filter_info(const struct dmaring_filter *filter);

/*
 * Filters the stream's next span, which must have passed the verdict. NULL ends the stream and
 * gives the outputs that were waiting for its end. @out is interleaved, may be empty, and is
 * valid until the next call.
 */
int dmaring_filter_process(struct dmaring_filter *filter, const struct dmaring_span *in,
			   struct dmaring_span *out);

/* The most output frames that a span of @frames can give. For the end of the stream, pass 0. */
size_t dmaring_filter_max_output(const struct dmaring_filter *filter, size_t frames);

/*
 * Starts to filter @in, or the end if it is NULL, into @out, which has room for @out_frames and
 * is aligned for its format. @out_plane_bytes is 0 for interleaved output. The data of @in and
 * @out belong to the filter until they are collected. Fails with -EBUSY if the queue is full.
 */
int dmaring_filter_submit(struct dmaring_filter *filter, const struct dmaring_span *in, void *out,
			  size_t out_frames, size_t out_plane_bytes);

/* Waits for the oldest span in flight. Returns 1 with its output, or 0 if there is none. */
int dmaring_filter_collect(struct dmaring_filter *filter, struct dmaring_span *out);

/*
 * Memory that the engine moves fastest: pinned, for a GPU. Any other memory works too. It lives
 * until dmaring_filter_free() or the filter's close. Safe from any thread; NULL on failure.
 */
void *dmaring_filter_alloc(struct dmaring_filter *filter, size_t bytes);
void dmaring_filter_free(struct dmaring_filter *filter, void *buffer);

struct dmaring_gpu_info {
	char name[256];
	uint64_t memory_bytes;
	uint32_t capability_major;
	uint32_t capability_minor;
	uint32_t driver_version; /* the newest CUDA that it runs: 12040 for 12.4 */
	uint64_t reserved[16];
};

/* Starts CUDA. Returns how many GPUs there are, or an error that says why none can be used. */
int dmaring_gpu_count(void);
int dmaring_gpu_info(unsigned int index, struct dmaring_gpu_info *info);

#ifdef __cplusplus
}
#endif

#endif /* DMARING_FILTER_H */
