/* SPDX-License-Identifier: MIT */
/* What the files that write a batch share. Private. */
#ifndef DMARING_DSP_GPU_BATCH_H
#define DMARING_DSP_GPU_BATCH_H

#include "dsp/gpu/state.h"

#define MAX_POSITION (INT64_C(1) << 30)

/* One stage's part of a batch. */
struct batch {
	struct gpu *gpu;
	struct slot *slot;
	const struct plan *stage;
	const struct batch_range *range;
	const struct job_input *input;
	struct range needed; /* by any frame, padding included. Kernels count from its start */
	struct kernel_input kernel_in; /* the fields that all kernel plans share */
};

static inline const struct job_output *job_output(const struct batch *batch,
						  const struct plan_output *output)
{
	return &batch->range->job->outputs[output - batch->stage->outputs];
}

/* The frames of @output that are in the batch. A later stage has all its job's. */
static inline struct range frames_of(const struct batch *batch, const struct plan_output *output)
{
	const struct job_output *job_out = job_output(batch, output);
	struct range all = { 0, (int64_t)job_out->view.frames }, newest = batch->range->newest;

	if (batch->stage->producer || !all.to)
		return all;
	if (!range_length(group_inputs(batch->gpu, output, batch->range->group)))
		return (struct range){ 0 };
	return range_intersect(
		all, (struct range){ (int64_t)frames_before_position(output, job_out, newest.from),
				     (int64_t)frames_before_position(output, job_out, newest.to) });
}

static inline int32_t position_of(const struct batch *batch, int64_t in_input)
{
	int64_t position = in_input - batch->needed.from;

	return (int32_t)(position < -MAX_POSITION ?
				 -MAX_POSITION :
				 (position > MAX_POSITION ? MAX_POSITION : position));
}

static inline struct view narrowed(const struct view *view, struct range frames,
				   struct range channels)
{
	struct view slice = view_slice(view, frames.from, range_length(frames));

	if (slice.frames)
		slice.data += channels.from * view->channel_stride;
	return slice;
}

/* A view of @frames in the slot's host pages. */
static inline struct view slot_view(const struct batch *batch, size_t offset,
				    const struct dmaring_stream *stream, size_t frames, bool planar)
{
	return view_of(stream, batch->slot->host + offset, frames,
		       planar ? frames * dmaring_format_sample_bytes(stream->format) : 0);
}

/* The device address that corresponds to @host in the slot. */
static inline cuda_address on_card(const struct slot *slot, const char *host)
{
	return (slot->is_small ? slot->pin.mapped : slot->device) + (host - slot->host);
}

static inline struct pin pin_of(const struct batch *batch, const char *host, size_t stride,
				const struct rows *rows)
{
	return dmaring_buffers_pin(batch->gpu->buffers, host,
				   (rows->count - 1) * stride + rows->bytes);
}

/* Sets `kernel_in` for the input that is `needed`, and adds its uploads. */
void dmaring_batch_place_input(struct batch *batch);

/* Returns @output as the kernels of @kplan see it, and adds its downloads. */
struct kernel_output dmaring_batch_place_output(struct batch *batch,
						const struct kernel_plan *kplan,
						const struct plan_output *output);

#endif /* DMARING_DSP_GPU_BATCH_H */
