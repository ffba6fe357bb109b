/* SPDX-License-Identifier: MIT */
/*
 * The parts of a pipeline. Private.
 *
 * The reader's thread fills the source's branch (stage.h). An output with a filter adds a branch to
 * a stage. Each output is a consumer of its branch, and queues the spans for its writer's thread.
 */
#ifndef DMARING_IO_PIPELINE_H
#define DMARING_IO_PIPELINE_H

#include "core/ledger.h"
#include "io/pipeline/reader.h"
#include "io/pipeline/stage.h"
#include "io/pipeline/writer.h"
#include "io/sink/sink.h"

struct output {
	struct consumer consumer;
	struct branch *branch; /* that it writes */
	struct writer *writer;
	uint64_t buffer_bytes; /* of its own stream, as asked for and capped */
	uint64_t queue_bytes; /* the most that its writer holds */
	struct trigger_frames trigger; /* all 0 if it has none */

	struct dmaring_filter_config filter; /* its own, as its stage is given it */
	bool only_copies; /* no filter between the source and it computes anything */
	bool stays_wide; /* it, or one made from it, must get values that float32 would round */
	bool default_is_f32; /* its branch is float64 only because of that */
};

struct dmaring_pipeline {
	struct dmaring_pipeline_config config;
	struct dmaring_pipeline_info info;
	struct dmaring_output_info *output_infos;
	struct reader reader;
	struct branch branch; /* the source's */
	struct output *outputs;
	size_t output_count;
	struct stage *stages; /* each comes after the stage that makes its input */
	size_t stage_count;
	bool drops; /* a full buffer does not hold up the source */

	struct clip slice; /* of the source, without what is read around it */
	bool has_input; /* a span has come, so the slice is placed */
	struct dmaring_ledger ledger; /* of that slice */
	bool has_run;
	struct dmaring_failure failure; /* of the source or a filter */
};

/* sizing.c: sizes the blocks and buffers once the stages are open, and allocates the minimum. */
int dmaring_pipeline_size(struct dmaring_pipeline *pipeline,
			  const struct dmaring_output_config *configs);

/* margins.c: once the stages are open, checks the triggers, and then widens the source's slice. */
int dmaring_pipeline_plan_triggers(struct dmaring_pipeline *pipeline,
				   const struct dmaring_output_config *configs);
int dmaring_pipeline_widen(struct dmaring_pipeline *pipeline);

/* At the first span: tells each writer which of its frames lie in the slice. */
void dmaring_pipeline_place_slice(struct dmaring_pipeline *pipeline);

/* precision.c: sets each output's only_copies and stays_wide. */
void dmaring_pipeline_plan_precision(struct dmaring_pipeline *pipeline,
				     const struct dmaring_output_config *configs);

/* Adds a note to @output's @sink if it rounds wide values. */
void dmaring_pipeline_note_rounding(const struct dmaring_pipeline *pipeline,
				    const struct output *output, struct dmaring_sink *sink);

/* pipeline.c: brings pipeline->info up to date. Returns how many outputs have not failed. */
size_t dmaring_pipeline_describe(struct dmaring_pipeline *pipeline);

#endif /* DMARING_IO_PIPELINE_H */
