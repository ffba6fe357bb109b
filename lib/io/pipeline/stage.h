/* SPDX-License-Identifier: MIT */
/*
 * The graph that spans flow through. Private, and used from one thread.
 *
 * A branch is one stream. It gives each span to its consumers, and then to its stages. A stage
 * makes one or more branches from it. Samples are not copied: each holds a reference to the block.
 *
 *   branch -+-> consumer
 *           +-> stage -+-> branch --> consumer
 *                      +-> branch --> stage --> branch --> consumer
 */
#ifndef DMARING_IO_PIPELINE_STAGE_H
#define DMARING_IO_PIPELINE_STAGE_H

#include "core/error.h"
#include "io/pipeline/queue.h"
#include "io/ratio.h"

/* A kind of stage. It needs all but `alloc`, with the contracts of <dmaring/bank.h>. */
struct stage_ops {
	int (*open)(void **state, const struct dmaring_stream *input,
		    const struct dmaring_filter_config *configs, size_t count,
		    const struct dmaring_engine_config *engine);
	const struct dmaring_filter_info *(*info)(void *state, size_t output);
	size_t (*max_output)(void *state, size_t output, size_t frames);
	int (*submit)(void *state, const struct dmaring_span *in, const struct dmaring_room *rooms);
	int (*collect)(void *state, struct dmaring_span *outs);
	int (*change)(void *state, size_t output, const struct dmaring_change *change,
		      uint64_t *first_output);
	void *(*alloc)(void *state, size_t bytes); /* NULL if any memory will do */
	void (*close)(void *state);
};

extern const struct stage_ops dmaring_fir_stage;

struct consumer {
	struct consumer *next;
	/* Gets no empty span. To use the samples after it returns, it must hold their block. */
	void (*take)(struct consumer *consumer, const struct queued_span *queued);
};

struct branch {
	struct dmaring_stream stream;
	struct consumer *consumers;
	struct stage *stages;
	size_t max_frames; /* in a span */
	struct ratio total_ratio; /* from the source to here */
	size_t stage_count; /* from the source to here */
	bool started;
	uint64_t first_index, next_index;

	/* The rest is zero in the source's branch. */
	struct stage *producer;
	size_t slot; /* among the producer's outputs */
	const struct dmaring_filter_config *config; /* borrowed, until the pipeline is open */
	const struct dmaring_filter_info *info; /* once the producer is open */
	struct ratio ratio; /* from the producer's input to here, once the producer is open */
	uint64_t integration; /* if not 0, each frame is a mean of so many. Set by the owner */
	struct blocks blocks;
};

/* Its owner sets the first three, adds the outputs, and then opens it. */
struct stage {
	const struct stage_ops *ops;
	struct branch *input;
	struct stage *next; /* with the same input */
	void *state;
	struct branch **outputs;
	size_t count;
	struct dmaring_room *rooms;
	struct dmaring_span *spans;
	struct pending_block *pending; /* a circular queue of `depth` */
	struct block **pending_outs; /* `count` for each of those */
	size_t depth, oldest, pending_count;
	struct dmaring_failure failure;
};

void dmaring_branch_give(struct branch *branch, const struct queued_span *queued);

/* The stage owns the new *@branch. */
int dmaring_stage_add_output(struct stage *stage, const struct dmaring_filter_config *config,
			     struct branch **branch);

/* Close it even if this fails, and after any stage that reads its outputs. */
int dmaring_stage_open(struct stage *stage, const struct dmaring_engine_config *engine);
void dmaring_stage_close(struct stage *stage);

/* Waits for the oldest pending block, and gives the results to the output branches. */
void dmaring_stage_collect(struct stage *stage);

/* Ends the stream. If the stage has failed, the outputs that it never made become a gap. */
void dmaring_stage_end(struct stage *stage);

#endif /* DMARING_IO_PIPELINE_STAGE_H */
