/* SPDX-License-Identifier: MIT */
/*
 * A whole run: one source, and any number of outputs, each with its own filter and sink. One thread
 * reads the source, the caller's thread filters, and each output has a thread that writes. The
 * three steps overlap, so a stalled disk stalls neither the ring nor another output.
 */
#ifndef DMARING_PIPELINE_H
#define DMARING_PIPELINE_H

#include <dmaring/recording.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dmaring_pipeline;

/*
 * Records only the frames near a window in which some channel's mean power is above a level. The
 * rest become gaps of DMARING_CAUSE_QUIET, and a file becomes a series, with a file for each burst.
 */
struct dmaring_trigger {
	double level_dbfs;
	double pre_s, post_s; /* to record before and after each such window */
	double window_s; /* 0: 1 ms */
	uint64_t reserved[8];
};

struct dmaring_output_config {
	const char *name; /* as for dmaring_sink_open(). A callback needs none */
	const struct dmaring_filter_config *filter; /* NULL copies the stream bit for bit */
	/* An earlier output in the same array, to use as this one's input; NULL for the source. */
	const struct dmaring_output_config *from;
	struct dmaring_sink_config sink; /* the pipeline fills in source, filters and buffer */
	/*
	 * How much of a live stream may be queued for this output, in bytes or in seconds. The
	 * default is 8 s. It is capped at a quarter of free memory, and allocated as it is needed.
	 */
	uint64_t buffer_bytes;
	double buffer_s;
	const struct dmaring_trigger *trigger; /* or NULL */
	/*
	 * If not NULL, it takes the place of a file. The output's own thread calls it with each
	 * span, whose frames are intact, interleaved, and valid during the call. A result other
	 * than 0 fails the output, and no other output then replaces a file. To end the run
	 * instead, call dmaring_source_stop().
	 */
	int (*callback)(const struct dmaring_span *span, void *context);
	void *context;
	uint64_t reserved[sizeof(void *) == 8 ? 5 : 6];
};

enum {
	/*
	 * Let a slow output block a live source too, as it does a file. The ring then acts as extra
	 * buffer, and an overrun of the ring is a loss for every output.
	 */
	DMARING_PIPELINE_IN_STEP = 1 << 0,
};

struct dmaring_pipeline_config {
	struct dmaring_engine_config engine; /* its latency_s also bounds how long a block waits */
	/* Called on the run's thread after each block, and ten times a second while it waits. */
	void (*progress)(struct dmaring_pipeline *pipeline, void *context);
	void *context;
	uint32_t flags;
	uint32_t priority; /* 1 to 99: read the source under SCHED_FIFO */
	uint64_t reserved[8];
};

struct dmaring_output_info {
	const struct dmaring_sink_info *sink;
	const struct dmaring_filter_info *filter; /* NULL if it has none of its own */
	const char *error; /* why it has failed, or NULL */
	uint64_t buffer_bytes; /* the capacity of its queue */
	uint64_t buffered_bytes;
	uint64_t dropped; /* frames dropped at a full queue; the sink's account shows them later */
	double latency_s; /* of the last block, from leaving the source to being written */
	uint64_t reserved[8];
};

struct dmaring_pipeline_info {
	const struct dmaring_account *input; /* of the spans that have left the input queue */
	const struct dmaring_output_info *outputs;
	size_t output_count;
	bool waiting; /* as in the source's info, which only the pipeline may read during a run */
	bool closing; /* the source has ended, and the outputs are writing what they hold */
	double ring_fill; /* the share of the ring that was unread at the last read */
	uint64_t buffer_bytes; /* the capacity of the input queue, before the filters */
	uint64_t buffered_bytes;
	uint64_t block_bytes; /* the memory allocated for all samples in transit */
	uint64_t reserved[8];
};

/*
 * Checks everything before it creates a file. The pipeline borrows @source, which must outlive
 * it, and copies the rest. @config may be NULL.
 */
int dmaring_pipeline_open(struct dmaring_pipeline **pipeline, struct dmaring_source *source,
			  const struct dmaring_output_config *outputs, size_t output_count,
			  const struct dmaring_pipeline_config *config);

/* Makes those checks of dmaring_pipeline_open() that need no file to be created. */
int dmaring_pipeline_check(struct dmaring_source *source,
			   const struct dmaring_output_config *outputs, size_t output_count,
			   const struct dmaring_pipeline_config *config);

/*
 * Runs once, until the source ends, fails, or is told to stop with dmaring_source_stop(), or a
 * filter or every output has failed. Then it finishes the outputs. It fails if the source, a filter
 * or any output did. Loss is not a failure: see the accounts.
 */
int dmaring_pipeline_run(struct dmaring_pipeline *pipeline);

/*
 * As dmaring_filter_change(), for the filter of an output, and tells the sinks that it feeds. Call
 * it in the progress function, or before the run.
 */
int dmaring_pipeline_change(struct dmaring_pipeline *pipeline, size_t output,
			    const struct dmaring_change *change, uint64_t *first_output);

/* Read it only in the progress function, or while the pipeline is not running. */
const struct dmaring_pipeline_info *dmaring_pipeline_info(const struct dmaring_pipeline *pipeline);

/* Accepts NULL. */
void dmaring_pipeline_close(struct dmaring_pipeline *pipeline);

#ifdef __cplusplus
}
#endif

#endif /* DMARING_PIPELINE_H */
