// SPDX-License-Identifier: MIT
/*
 * Runs a pipeline. After a failure it stops the source and carries on to the end, so that the
 * accounts cover all that was read.
 */
#include "io/pipeline/pipeline.h"

#include "core/backend.h"
#include "core/util.h"

#include <string.h>

#define IDLE_MS 100
#define READY_POLL_NS (5 * NS_PER_MS)

static int check(struct dmaring_pipeline *pipeline, int ret)
{
	dmaring_failure_note(&pipeline->failure, ret);
	if (ret < 0)
		dmaring_source_stop(pipeline->reader.source);
	return ret;
}

size_t dmaring_pipeline_describe(struct dmaring_pipeline *pipeline)
{
	struct dmaring_pipeline_info *info = &pipeline->info;
	struct reader *reader = &pipeline->reader;
	size_t working = 0;

	info->waiting = reader->waiting;
	info->ring_fill = (double)reader->unread_bytes / (double)max_u64(reader->ring_bytes, 1);
	info->buffer_bytes = reader->max_bytes;
	info->buffered_bytes = dmaring_queue_bytes(&reader->queue);
	info->block_bytes = blocks_bytes(&reader->blocks);
	for (size_t i = 0; i < pipeline->stage_count; i++) {
		for (size_t k = 0; k < pipeline->stages[i].count; k++)
			info->block_bytes += blocks_bytes(&pipeline->stages[i].outputs[k]->blocks);
	}
	for (size_t i = 0; i < pipeline->output_count; i++)
		working += !dmaring_writer_describe(pipeline->outputs[i].writer,
						    &pipeline->output_infos[i]);
	return working;
}

static void poll_status(struct dmaring_pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline->stage_count; i++)
		check(pipeline, dmaring_failure_repeat(&pipeline->stages[i].failure));
	if (!dmaring_pipeline_describe(pipeline))
		dmaring_source_stop(pipeline->reader.source);
	if (pipeline->config.progress)
		pipeline->config.progress(pipeline, pipeline->config.context);
}

static struct stage *first_busy_stage(const struct dmaring_pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline->stage_count; i++) {
		if (pipeline->stages[i].pending_count)
			return &pipeline->stages[i];
	}
	return NULL;
}

static void count_input(struct dmaring_pipeline *pipeline, struct dmaring_span span)
{
	if (!pipeline->has_input)
		dmaring_pipeline_place_slice(pipeline);
	pipeline->has_input = true;
	if (dmaring_clip_span(&pipeline->slice, &span, 0))
		check(pipeline, dmaring_ledger_add(&pipeline->ledger, &span));
}

/* Takes a span from the source if one is ready, or else from a stage. False at the end. */
static bool step(struct dmaring_pipeline *pipeline)
{
	struct stage *busy = first_busy_stage(pipeline);
	struct queue *queue = &pipeline->reader.queue;
	struct queued_span *queued;
	int ret;

	for (size_t i = 0; i < pipeline->output_count; i++) {
		if (!dmaring_writer_wait_for_room(pipeline->outputs[i].writer, IDLE_MS))
			return true;
	}
	ret = dmaring_queue_take(queue, busy ? 0 : IDLE_MS, &queued);
	if (ret > 0) {
		count_input(pipeline, queued->span);
		dmaring_branch_give(&pipeline->branch, queued);
		dmaring_queue_done(queue, queued);
	} else if (ret && busy) {
		dmaring_stage_collect(busy);
	}
	return ret;
}

static void run_to_the_end(struct dmaring_pipeline *pipeline)
{
	const struct dmaring_source *source = pipeline->reader.source;

	while (step(pipeline))
		poll_status(pipeline);
	check(pipeline, dmaring_reader_join(&pipeline->reader));
	if (!pipeline->ledger.started && !dmaring_source_stopping(source))
		check(pipeline, dmaring_fail(ENODATA, "%s ended before any sample came",
					     dmaring_source_info(source)->name));
	for (size_t i = 0; i < pipeline->stage_count; i++)
		dmaring_stage_end(&pipeline->stages[i]);
}

/* A run that failed, was empty or was cut short replaces nothing. */
static bool is_whole(const struct dmaring_pipeline *pipeline)
{
	return !pipeline->failure.ret && pipeline->ledger.started &&
	       !dmaring_source_backend(pipeline->reader.source)->cut_short;
}

static bool is_callback(const struct dmaring_pipeline *pipeline, size_t output)
{
	return !strcmp(pipeline->output_infos[output].sink->kind, "callback");
}

static void finish_group(struct dmaring_pipeline *pipeline, bool callbacks)
{
	for (size_t i = 0; i < pipeline->output_count; i++) {
		if (is_callback(pipeline, i) == callbacks)
			dmaring_writer_end(pipeline->outputs[i].writer, is_whole(pipeline));
	}
	for (size_t i = 0; i < pipeline->output_count; i++) {
		struct writer *writer = pipeline->outputs[i].writer;

		if (is_callback(pipeline, i) != callbacks)
			continue;
		while (!dmaring_writer_wait_for_end(writer, IDLE_MS))
			poll_status(pipeline);
		check(pipeline, dmaring_writer_describe(writer, &pipeline->output_infos[i]));
	}
}

/* Callbacks end first, so that no file is replaced if one fails, even on its last span. */
static void finish_outputs(struct dmaring_pipeline *pipeline)
{
	pipeline->info.closing = true;
	poll_status(pipeline);
	finish_group(pipeline, true);
	finish_group(pipeline, false);
}

/* A pipe with no reader yet is only a slow output, unless it is the only one. */
static bool are_sinks_ready(struct dmaring_pipeline *pipeline)
{
	bool ready = true;

	for (size_t i = 0; i < pipeline->output_count; i++)
		ready &= dmaring_writer_ready(pipeline->outputs[i].writer) ||
			 (pipeline->output_count > 1 && !pipeline->output_infos[i].sink->link);
	return ready;
}

int dmaring_pipeline_run(struct dmaring_pipeline *pipeline)
{
	if (pipeline->has_run)
		return dmaring_fail(EINVAL, "a pipeline runs once");
	pipeline->has_run = true;
	while (!are_sinks_ready(pipeline) && !dmaring_source_stopping(pipeline->reader.source)) {
		poll_status(pipeline);
		nanosleep(&(struct timespec){ .tv_nsec = READY_POLL_NS }, NULL);
	}
	for (size_t i = 0; i < pipeline->output_count && !pipeline->failure.ret; i++)
		check(pipeline, dmaring_writer_start(pipeline->outputs[i].writer));
	if (!pipeline->failure.ret && dmaring_pipeline_describe(pipeline) &&
	    !check(pipeline, dmaring_reader_start(&pipeline->reader)))
		run_to_the_end(pipeline);
	finish_outputs(pipeline);
	return dmaring_failure_repeat(&pipeline->failure);
}

/* Tells the sinks of @branch, and of all that is made from it, of a change at its @index. */
static int tell_sinks(const struct branch *branch, uint64_t index, size_t filter,
		      const struct dmaring_change *change)
{
	int ret = 0;

	for (struct consumer *consumer = branch->consumers; !ret && consumer;
	     consumer = consumer->next)
		ret = dmaring_writer_change(container_of(consumer, struct output, consumer)->writer,
					    index, filter, change);
	for (const struct stage *stage = branch->stages; stage; stage = stage->next) {
		for (size_t i = 0; !ret && i < stage->count; i++)
			ret = tell_sinks(stage->outputs[i],
					 dmaring_ratio_ceil(stage->outputs[i]->ratio, index),
					 filter, change);
	}
	return ret;
}

int dmaring_pipeline_change(struct dmaring_pipeline *pipeline, size_t number,
			    const struct dmaring_change *change, uint64_t *first_output)
{
	struct dmaring_change placed = *change;
	const struct branch *branch;
	uint64_t first;
	int ret;

	if (number >= pipeline->output_count || !pipeline->output_infos[number].filter)
		return dmaring_fail(EINVAL, "the output has no filter of its own to change");
	if (pipeline->info.closing)
		return dmaring_fail(EINVAL, "the stream has ended");
	branch = pipeline->outputs[number].branch;
	ret = branch->producer->ops->change(branch->producer->state, branch->slot, change, &first);
	if (ret)
		return ret;
	if (first_output)
		*first_output = first;
	placed.index = first;
	ret = tell_sinks(branch, first, branch->stage_count - 1, &placed);
	/* A sink that missed the change would describe its samples wrongly. */
	return check(pipeline, ret);
}

const struct dmaring_pipeline_info *dmaring_pipeline_info(const struct dmaring_pipeline *pipeline)
{
	return &pipeline->info;
}
