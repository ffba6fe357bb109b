// SPDX-License-Identifier: MIT
/* Chooses where the kernels write each output, and how it gets from there to the caller. */
#include "dsp/gpu/batch.h"

/* Equally spaced outputs of equal length, as a bank's often are, merge into one 2D copy. */
static void add_download(struct slot *slot, struct copy copy)
{
	struct copy *last = &slot->downloads[max_u64(slot->download_count, 1) - 1];
	struct rows rows;

	if (slot->download_count && copy.rows.count == 1 && copy.buffer == last->buffer &&
	    copy.rows.bytes == last->rows.bytes && copy.to > last->to && copy.from > last->from) {
		rows = last->rows;
		if (rows.count == 1) {
			rows.to_stride = copy.to - last->to;
			rows.from_stride = copy.from - last->from;
		}
		if (copy.to == last->to + rows.count * rows.to_stride &&
		    copy.from == last->from + rows.count * rows.from_stride) {
			rows.count++;
			last->rows = rows;
			return;
		}
	}
	slot->downloads[slot->download_count++] = copy;
}

/* Returns where the kernel is to write what belongs in @to. */
static struct view place_output(struct batch *batch, const struct plan_output *output,
				const struct dmaring_stream *stream, const struct view *to,
				uint64_t *address)
{
	struct slot *slot = batch->slot;
	struct copy copy = { .to = (uintptr_t)to->data };
	struct pin pin = { 0 };
	struct view from;

	*address = output->next ? mirror_of(batch->gpu, output->next, to->data) : copy.to;
	if (batch->gpu->on_device || output->next || !to->frames)
		return *to;
	from = slot_view(batch, batch->gpu->outputs[output->number].offset, stream, to->frames,
			 to->planar);
	*address = copy.from = on_card(slot, from.data);
	copy.rows = views_rows(stream, to, &from);
	/* A card that shares our page tables could write to a buffer even after it is replaced. */
	if (!batch->gpu->card.shares_page_tables)
		pin = pin_of(batch, to->data, copy.rows.to_stride, &copy.rows);
	if (slot->is_small ? pin.mapped : pin.start != NULL) {
		copy.buffer = pin.start;
	} else {
		slot->host_copies[slot->host_copy_count++] =
			(struct host_copy){ *stream, *to, from };
		copy.to = (uintptr_t)from.data;
		copy.rows = views_rows(stream, &from, &from);
	}
	add_download(slot, copy);
	if (!slot->is_small || !copy.buffer)
		return from;
	*address = pin.mapped + (to->data - pin.start);
	return *to;
}

struct kernel_output dmaring_batch_place_output(struct batch *batch,
						const struct kernel_plan *kplan,
						const struct plan_output *output)
{
	struct range channels = group_channels(batch->gpu, output, batch->range->group);
	const struct job_output *job_out = job_output(batch, output);
	const struct response *response = job_out->response;
	struct range frames = frames_of(batch, output);
	struct view view = narrowed(&job_out->view, frames, channels);
	struct dmaring_stream stream = output->stream;
	size_t set_bytes = kplan_set_bytes(kplan, output);
	double complex gain = set_bytes ? 1 : response->offset_gain;
	uint64_t address, remainder;

	stream.channels = range_length(channels);
	view = place_output(batch, output, &stream, &view, &address);
	return (struct kernel_output){
		.data = address,
		.channel_stride = view.channel_stride,
		.frame_stride = view.frame_stride,
		.word_bytes = format_word_bytes(stream.format),
		.parts = format_parts(stream.format),
		.frames = view.frames,
		.spectrum =
			batch->gpu->outputs[output->number].spectrum + channels.from * set_bytes,
		.set_bytes = set_bytes,
		.newest = position_of(batch, newest_of(output, job_out, frames.from, &remainder)),
		.delay = kplan_delay(kplan, response),
		.order = response->order,
		.decimation = output->decimation,
		.rotates = response->rotates,
		.phase = job_out->phase + frames.from * response->output_phase_step,
		.phase_step = response->output_phase_step,
		.gain = { creal(gain), cimag(gain) },
	};
}
