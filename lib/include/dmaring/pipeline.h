/* SPDX-License-Identifier: MIT */
/*
 * A whole run: source, filter and sink. A thread of its own drains the source into blocks, so
 * that reading, filtering and writing overlap, and a stalled disk does not stall the ring.
 */
#ifndef DMARING_PIPELINE_H
#define DMARING_PIPELINE_H

#include <dmaring/recording.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dmaring_pipeline;

struct dmaring_output_config {
	const char *name; /* as for dmaring_sink_open() */
	const struct dmaring_filter_config *filter; /* NULL copies the stream bit for bit */
	uint32_t format;
	uint32_t flags; /* DMARING_SINK_... */
	/*
	 * How much of a live source may wait for this output, in bytes or in seconds of the stream.
	 * The default is 8 s. It is capped at a quarter of free memory, and allocated as needed.
	 */
	uint64_t buffer_bytes;
	double buffer_s;
	const struct dmaring_network_config *network; /* may be NULL */
	uint64_t reserved[8];
};

struct dmaring_pipeline_config {
	struct dmaring_engine_config engine;
	/* Called on the running thread after each block, and ten times a second while idle. */
	void (*progress)(const struct dmaring_pipeline *pipeline, void *context);
	void *context;
	uint64_t reserved[8];
};

struct dmaring_output_info {
	const struct dmaring_sink_info *sink;
	const struct dmaring_filter_info *filter; /* NULL if there is none */
	uint64_t reserved[8];
};

struct dmaring_pipeline_info {
	const struct dmaring_account *input; /* what has reached the outputs' side */
	const struct dmaring_output_info *outputs;
	size_t output_count;
	bool waiting; /* as in struct dmaring_source_info, which only the pipeline may read now */
	uint64_t reserved[8];
};

/*
 * Checks everything before it creates a file. The pipeline borrows @source, which must outlive
 * it. @config may be NULL.
 */
int dmaring_pipeline_open(struct dmaring_pipeline **pipeline, struct dmaring_source *source,
			  const struct dmaring_output_config *output,
			  const struct dmaring_pipeline_config *config);

/*
 * Runs once, until the source ends, fails, or is told to stop with dmaring_source_stop(), and
 * finishes the output. Loss is no failure: look at the accounts.
 */
int dmaring_pipeline_run(struct dmaring_pipeline *pipeline);

/* To be read in the progress function, or while the pipeline is not running. */
const struct dmaring_pipeline_info *dmaring_pipeline_info(const struct dmaring_pipeline *pipeline);

/* Takes NULL. */
void dmaring_pipeline_close(struct dmaring_pipeline *pipeline);

#ifdef __cplusplus
}
#endif

#endif /* DMARING_PIPELINE_H */
