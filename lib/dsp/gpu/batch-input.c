// SPDX-License-Identifier: MIT
/* Brings a stage's input to the card, or finds it there, and describes it to the kernels. */
#include "dsp/gpu/batch.h"

/* Up to this size, kernels that access host memory directly are faster than copies. */
#define SMALL_BATCH_BYTES (256 * KIB)

static void upload(struct batch *batch, const struct dmaring_stream *stream, const struct view *to,
		   const struct view *from)
{
	struct slot *slot = batch->slot;
	struct rows rows = views_rows(stream, to, from);

	if (slot->is_small || to->planar != from->planar ||
	    !pin_of(batch, from->data, rows.from_stride, &rows).start) {
		dmaring_view_copy(batch->gpu->pool, stream, to, from);
		from = to;
		rows = views_rows(stream, to, from);
	}
	if (!slot->is_small)
		slot->uploads[slot->upload_count++] = (struct copy){ .to = on_card(slot, to->data),
								     .from = (uintptr_t)from->data,
								     .rows = rows };
}

static struct kernel_view kernel_view_of(const struct batch *batch, const struct view *view,
					 uint64_t data, struct range place)
{
	return (struct kernel_view){ .data = data,
				     .channel_stride = view->channel_stride,
				     .frame_stride = view->frame_stride,
				     .from = position_of(batch, place.from),
				     .to = position_of(batch, place.to) };
}

static uint32_t packing_of(const struct dmaring_stream *stream, const struct kernel_view *body)
{
	size_t word_bytes = format_word_bytes(stream->format);

	if ((stream->format & DMARING_FORMAT_BIG_ENDIAN) ||
	    (body->data | body->channel_stride) % dmaring_format_sample_bytes(stream->format))
		return PACKED_NOT;
	if (!(stream->format & DMARING_FORMAT_COMPLEX))
		return word_bytes == 4 ? PACKED_32 : (word_bytes == 2 ? PACKED_16 : PACKED_NOT);
	if (stream->format == DMARING_CF32_LE)
		return PACKED_FLOAT_PAIR;
	return word_bytes == 2 ? PACKED_16_PAIR : (word_bytes == 1 ? PACKED_8_PAIR : PACKED_NOT);
}

/* Device memory and links are read where they are. */
static void locate_input(struct batch *batch, struct range present)
{
	const struct job_input *input = batch->input;
	const struct view *views[] = { &input->head, &input->body };
	const struct range places[] = { input_head(input), input_body(input) };
	struct kernel_view *in_place[] = { &batch->kernel_in.head, &batch->kernel_in.body };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range some = range_intersect(present, places[i]);
		struct view from =
			view_slice(views[i], some.from - places[i].from, range_length(some));

		*in_place[i] = kernel_view_of(
			batch, &from,
			batch->stage->producer ? mirror_of(batch->gpu, batch->stage, from.data) :
						 (uintptr_t)from.data,
			some);
	}
}

/* Host input is uploaded as one body, with the history joined to the span. */
static void upload_input(struct batch *batch, struct range present)
{
	const struct job_input *input = batch->input;
	const struct view *views[] = { &input->head, &input->body };
	const struct range places[] = { input_head(input), input_body(input) };
	struct range channels = dmaring_gpu_group_inputs(batch->gpu, batch->range->group);
	struct dmaring_stream stream = batch->stage->in;
	struct view all;

	stream.channels = range_length(channels);
	all = slot_view(batch, 0, &stream, range_length(present),
			views[input->body.frames > 0]->planar);
	batch->kernel_in.body = kernel_view_of(
		batch, &all, on_card(batch->slot, all.data) - channels.from * all.channel_stride,
		present);
	batch->kernel_in.head.from = batch->kernel_in.head.to = INT32_MIN;
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range some = range_intersect(present, places[i]);
		struct range frames = { some.from - places[i].from, some.to - places[i].from };
		struct view to, from;

		if (!range_length(some))
			continue;
		to = view_slice(&all, some.from - present.from, range_length(some));
		from = narrowed(views[i], frames, channels);
		upload(batch, &stream, &to, &from);
	}
}

static void describe_input(struct batch *batch)
{
	const struct dmaring_stream *stream = &batch->stage->in;
	struct field field = stream_field(stream);
	struct kernel_input *kernel_in = &batch->kernel_in;

	kernel_in->first = position_of(batch, 0);
	kernel_in->last = position_of(batch, input_body(batch->input).to - 1);
	kernel_in->non_finite = batch->gpu->non_finite;
	kernel_in->tiles = batch->gpu->tiles;
	kernel_in->packing = packing_of(stream, &kernel_in->body);
	kernel_in->word_bytes = format_word_bytes(stream->format);
	kernel_in->parts = format_parts(stream->format);
	kernel_in->is_float = !!(stream->format & DMARING_FORMAT_FLOAT);
	kernel_in->big_endian = !!(stream->format & DMARING_FORMAT_BIG_ENDIAN);
	kernel_in->left = field.left;
	kernel_in->mask = field.mask;
	kernel_in->flip = field.flip;
}

/* Kernels would fetch a frame over the bus again for each channel and each kernel plan. */
static bool is_small(const struct batch *batch, struct range present)
{
	const struct gpu *gpu = batch->gpu;

	return batch->slot->pin.mapped && gpu->kplan_count == 1 && !gpu->kplans->ops &&
	       gpu->kplans->method != METHOD_MATRIX && gpu->plan->in.channels <= 8 &&
	       (double)range_length(present) * gpu->plan->frame_bytes <= SMALL_BATCH_BYTES;
}

/* What is needed and exists, and what padding mirrors though no frame uses it directly. */
static struct range present_input(const struct batch *batch)
{
	struct range present = batch->needed;
	int64_t end = input_body(batch->input).to;

	if (present.from < 0 && batch->input->starts_stream)
		present = range_union(present, (struct range){ 0, 1 - present.from });
	if (batch->needed.to > end && batch->input->ends_stream)
		present =
			range_union(present, (struct range){ 2 * end - 1 - batch->needed.to, end });
	return range_intersect(present, (struct range){ 0, end });
}

void dmaring_batch_place_input(struct batch *batch)
{
	struct range present = present_input(batch);

	if (batch->stage->producer || batch->gpu->on_device) {
		locate_input(batch, present);
	} else if (range_length(batch->needed)) {
		batch->slot->is_small = is_small(batch, present);
		upload_input(batch, present);
	}
	describe_input(batch);
}
