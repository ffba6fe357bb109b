/* SPDX-License-Identifier: MIT */
/*
 * An output's buffer, and the thread that empties it into the sink. Private.
 * All of these are for the pipeline's own thread, and none waits for the sink unless it says so.
 */
#ifndef DMARING_IO_PIPELINE_WRITER_H
#define DMARING_IO_PIPELINE_WRITER_H

#include "core/slice.h"
#include "io/pipeline/queue.h"
#include "io/pipeline/trigger.h"

#include <dmaring/pipeline.h>

struct writer;

/*
 * Owns @sink, even if it fails. Once it holds @buffer_bytes, a writer that @drops discards what it
 * is offered. With any other, the caller must wait for room.
 */
int dmaring_writer_open(struct writer **writer, struct dmaring_sink *sink, size_t frame_bytes,
			uint64_t buffer_bytes, bool drops);

/* These come before the first span. The writer owns @trigger, and applies @slice after it. */
void dmaring_writer_set_trigger(struct writer *writer, struct trigger *trigger);
void dmaring_writer_set_slice(struct writer *writer, struct clip slice);

/* Before the start: false while its sink waits for receivers, or for the reader of a pipe. */
bool dmaring_writer_ready(struct writer *writer);
int dmaring_writer_start(struct writer *writer);

/* False if the buffer is still full after @timeout_ms. */
bool dmaring_writer_wait_for_room(struct writer *writer, int timeout_ms);
void dmaring_writer_offer(struct writer *writer, const struct queued_span *queued);

/*
 * Schedules dmaring_sink_change() for just before frame @index, which is not offered yet. Changes
 * that decimation brings to one frame happen in the order of change->index.
 */
int dmaring_writer_change(struct writer *writer, uint64_t index, size_t filter,
			  const struct dmaring_change *change);

/* Tells the thread to finish the sink once the buffer is empty. */
void dmaring_writer_end(struct writer *writer, bool whole);

/* False if it is not finished after @timeout_ms. */
bool dmaring_writer_wait_for_end(struct writer *writer, int timeout_ms);

/* Brings @info up to date, except for its filter. Returns the sink's failure, with its text. */
int dmaring_writer_describe(struct writer *writer, struct dmaring_output_info *info);

/* If it was started, it must have finished. Accepts NULL. */
void dmaring_writer_close(struct writer *writer);

#endif /* DMARING_IO_PIPELINE_WRITER_H */
