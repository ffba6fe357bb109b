/* SPDX-License-Identifier: MIT */
/*
 * The streaming FIR filter: each input span gives one output span, with every output that can be
 * computed so far, and the gaps that the input's gaps cause. docs/filter.md has the contract. A
 * resampler, a channelizer and an integrator may follow it, as docs/rates.md says.
 *
 * dmaring_filter_process() is the simple interface. To keep a GPU busy, dmaring_filter_submit() and
 * dmaring_filter_collect() have several spans in flight, in the caller's memory.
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
	/* The GPU for a long job, else the CPU, which also takes over if the GPU fails. */
	DMARING_ENGINE_AUTO = 0,
	DMARING_ENGINE_CPU = 1,
	DMARING_ENGINE_GPU = 2,
};

#define DMARING_MAX_THREADS 1024

enum {
	/*
	 * Spans and outputs are in the GPU's memory, in its primary context. Submitting a span
	 * queues its work on `cuda_stream`, so other GPU code can follow without a wait.
	 */
	DMARING_ENGINE_DEVICE_MEMORY = 1 << 0,
};

/* docs/gpu.md has the details of the fields for a GPU. */
struct dmaring_engine_config {
	uint32_t engine; /* enum dmaring_engine */
	uint32_t threads; /* on the CPU; 0: one for each core, up to 16 */
	uint64_t expected_frames; /* how long the input is, if that is known */
	double latency_s; /* limits blocks to what is filtered in this time; 0: the fastest */
	uint32_t flags;
	uint32_t gpu_timeout_ms; /* a GPU that does not respond for this long is hung; 0: 2 s */
	uint32_t gpu_launch_us; /* the longest that a launch may take; 0: 10 ms */
	uint64_t gpu_memory_bytes; /* the most to allocate beside the context; 0: 256 MiB */
	const char *gpu; /* an index, a UUID or a prefix of one; NULL for the best card */
	void *cuda_stream; /* a CUstream or cudaStream_t, for DMARING_ENGINE_DEVICE_MEMORY */
	uint64_t reserved[8];
};

enum {
	DMARING_FILTER_ZERO_PHASE = 1 << 0, /* needs an odd number of taps */
	DMARING_FILTER_PAD_REFLECT = 1 << 1,
	DMARING_FILTER_FLOAT64 = 1 << 2, /* the output is rf64_le or cf64_le */
	DMARING_FILTER_COMPLEX = 1 << 3, /* the output is complex, so that a change may tune it */
	DMARING_FILTER_SUM = 1 << 4, /* adds the filtered channels into one */
};

#define DMARING_MAX_UPSAMPLING 65536
#define DMARING_MAX_DOWNSAMPLING (UINT64_C(1) << 32)
#define DMARING_MAX_RATE_ATTENUATION_DB 130
#define DMARING_MAX_BANDS 65536
#define DMARING_MAX_INTEGRATION (UINT64_C(1) << 48)

/* Changes the rate by any ratio. Each rate is read as the shortest decimal that rounds to it. */
struct dmaring_resampler {
	double rate_hz;
	double transition_hz; /* it ends at the lower Nyquist frequency; 0: a fifth of that */
	double attenuation_db; /* 0: 80 */
	struct dmaring_taps taps; /* a filter to run at the lower of the two rates; may be empty */
	uint64_t reserved[8];
};

/* A polyphase filter bank, which splits each channel into equal sub-bands. */
struct dmaring_channelizer {
	uint32_t bands; /* a product of 2, 3 and 5. A real input gives bands / 2 + 1 of them */
	uint32_t oversample; /* 1, or 2 for an even number of bands; 0 means 1 */
	uint32_t branch_taps; /* of the default prototype; 0: 16 */
	struct dmaring_taps prototype; /* real; empty for Kaiser's, of 80 dB */
	const uint32_t *subbands; /* those to keep, in the order wanted; NULL for all */
	size_t subband_count;
	uint64_t reserved[8];
};

/* The order is: select, tune, taps, sum, resampler, channelizer, integration. */
struct dmaring_filter_config {
	struct dmaring_taps taps; /* empty means a single tap of 1 */
	double tune_hz; /* is shifted to 0 Hz; read as the shortest decimal that rounds to it */
	uint32_t decimation; /* 0 means 1 */
	uint32_t flags;
	const uint32_t *select; /* the channels to keep, in the order wanted; NULL for all */
	size_t select_count;
	size_t max_taps; /* the most taps that a later change may set, if more than in `taps` */
	double gain_db;
	const struct dmaring_resampler *resampler; /* or NULL. It excludes `decimation` */
	uint64_t integration; /* if not 0, each output is the mean power of this many frames */
	const struct dmaring_channelizer *channelizer; /* or NULL */
	double integration_s; /* in place of `integration`; rounded to whole frames */
	uint64_t reserved[3];
};

/* The engine, and so the first four strings, may change in any call that takes the filter. */
struct dmaring_filter_info {
	struct dmaring_stream stream; /* of the output, with the latest tuning */
	const char *engine; /* "cpu" or "gpu" */
	const char *path; /* a description of the algorithm */
	const char *reason; /* why this engine was chosen */
	const char *warning; /* a GPU failure, to show the user once; or NULL */
	size_t tap_count; /* of the latest taps */
	size_t block_frames; /* spans of this length, or a multiple, are filtered fastest */
	uint32_t queue_depth; /* how many spans may be in flight */
	uint64_t gpu_memory_bytes; /* allocated on the GPU */
	double longest_launch_s; /* on the GPU so far */
	/* That the taps, or earlier ones, let aliases through or ended an exact copy; or NULL. */
	const char *taps_warning;
	uint64_t up, down; /* the output's rate over the input's, in lowest terms */
	double reach; /* in input frames: how far the first taps of all stages extend together */
	/* The input frames around a slice that its outputs may need: see dmaring_source_widen(). */
	uint64_t frames_before, frames_after;
	uint64_t reserved[2];
};

/* Copies what it needs of its arguments. @engine may be NULL. */
int dmaring_filter_open(struct dmaring_filter **filter, const struct dmaring_stream *input,
			const struct dmaring_filter_config *config,
			const struct dmaring_engine_config *engine);

/* Waits for spans in flight, then frees the filter and all its buffers. Accepts NULL. */
void dmaring_filter_close(struct dmaring_filter *filter);

const struct dmaring_filter_info *dmaring_filter_info(const struct dmaring_filter *filter);

/*
 * Filters the stream's next span, whose frames must be known to be intact. NULL ends the stream and
 * gives the outputs that were waiting for its end. @out is interleaved, may be empty, and is valid
 * until the next call.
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
 * Resets the filter for a new stream, as if it had just been opened with its latest taps and
 * tuning. It keeps its buffers. Fails with -EBUSY while spans are in flight.
 */
int dmaring_filter_restart(struct dmaring_filter *filter);

enum {
	DMARING_CHANGE_TAPS = 1 << 0,
	DMARING_CHANGE_TUNING = 1 << 1,
};

struct dmaring_change {
	uint32_t flags; /* which of the two changes */
	struct dmaring_taps taps;
	double tune_hz;
	uint64_t index; /* of the input; 0, or any that has passed, means as soon as possible */
	uint64_t reserved[8];
};

/*
 * Changes the taps or the tuning for each output m with m * decimation >= change->index, with no
 * gap and no jump in phase. Sets *@first_output, unless that is NULL, to the first such m. Changes
 * happen in the order of that m, and then in the order given. Spans may be in flight. A refused
 * change has no effect.
 *
 * Before a resampler, channelizer or integrator, m counts the frames of the first stage, and
 * *@first_output is the first output at or after that frame. Such a filter must be opened for its
 * changes: with `taps` or `max_taps`, and with `tune_hz` or DMARING_FILTER_COMPLEX.
 */
int dmaring_filter_change(struct dmaring_filter *filter, const struct dmaring_change *change,
			  uint64_t *first_output);

/*
 * Allocates the memory that the engine transfers fastest: pinned, for a GPU. Any other memory works
 * too. It is valid until dmaring_filter_free() or the filter's close. Safe from any thread; NULL on
 * failure. Pinned memory is not mapped in a forked child, and no other thread should write to a
 * page of it that holds an output in flight.
 */
void *dmaring_filter_alloc(struct dmaring_filter *filter, size_t bytes);
void dmaring_filter_free(struct dmaring_filter *filter, void *buffer);

struct dmaring_gpu_info {
	char name[256];
	uint64_t memory_bytes;
	uint32_t capability_major;
	uint32_t capability_minor;
	uint32_t driver_version; /* the newest CUDA version that it supports: 12040 for 12.4 */
	char uuid[41]; /* "GPU-" and 36 more characters, as nvidia-smi gives it */
	bool has_watchdog; /* it drives a display, and long launches are killed */
	bool is_integrated; /* it shares the CPU's memory */
	char obstacle[256]; /* why dmaring cannot use it; empty if it can */
	uint64_t reserved[16];
};

/* Starts CUDA. Returns how many GPUs there are, or an error that says why none can be used. */
int dmaring_gpu_count(void);
int dmaring_gpu_info(unsigned int index, struct dmaring_gpu_info *info);

#ifdef __cplusplus
}
#endif

#endif /* DMARING_FILTER_H */
