// SPDX-License-Identifier: MIT
#include "dsp/cpu/channelizer-input.h"

#include "core/format.h"
#include "dsp/cpu/unpack.h"

#define TILE_FRAMES 512

static enum word_type word_type_of(uint32_t format)
{
	if (format & DMARING_FORMAT_FLOAT)
		return format_is_f64(format) ? WORD_F64 : WORD_F32;
	return (enum word_type)(format_word_bytes(format) - 1);
}

bool dmaring_channel_is_foldable(const struct dmaring_stream *stream, const struct view *body,
				 enum word_type *type)
{
	*type = word_type_of(stream->format);
	if (body->frame_stride != dmaring_format_sample_bytes(stream->format) ||
	    (stream->format & (DMARING_FORMAT_BIG_ENDIAN | DMARING_FORMAT_UNSIGNED)))
		return false;
	return *type == WORD_F32 || (*type == WORD_16 && stream_bits(stream) == 16);
}

/* Both parts of a sample are decoded alike, so @frames adjacent samples are one line of words. */
static void decode_adjacent(const struct channel_input *from, const char *samples, size_t frames,
			    float *to)
{
	const struct dmaring_stream *stream = &from->output->plan->in;
	size_t bytes = format_word_bytes(stream->format), done;
	struct field field = stream_field(stream);
	const struct words words = {
		.data = (char *)samples,
		.frames = frames * format_parts(stream->format),
		.frame_bytes = bytes,
		.count = 1,
		.type = word_type_of(stream->format),
		.big_endian = stream->format & DMARING_FORMAT_BIG_ENDIAN,
		.left = field.left,
		.mask = field.mask,
		.flip = field.flip,
	};

	done = from->kernels->unpack(&words, samples + words.frames * bytes, to, 0);
	dmaring_decode_f32(stream, samples + done * bytes, bytes, words.frames - done, 0,
			   to + done);
}

static always_inline void gather_as(char *to, const char *from, size_t stride, size_t count,
				    size_t bytes)
{
	for (size_t i = 0; i < count; i++)
		memcpy(to + i * bytes, from + i * stride, bytes);
}

static void gather(char *to, const char *from, size_t stride, size_t count, size_t bytes)
{
	switch (bytes) {
#define GATHER_AS(size)                                   \
	case size:                                        \
		gather_as(to, from, stride, count, size); \
		break
		GATHER_AS(1);
		GATHER_AS(2);
		GATHER_AS(3);
		GATHER_AS(4);
		GATHER_AS(6);
		GATHER_AS(8);
	default:
		gather_as(to, from, stride, count, 2 * sizeof(double));
	}
}

static void load_view(const struct channel_input *from, const struct view *view, size_t first,
		      size_t frames, float *to)
{
	uint32_t format = from->output->plan->in.format;
	size_t bytes = dmaring_format_sample_bytes(format);
	_Alignas(CACHE_LINE_BYTES) char tile[2 * sizeof(double) * TILE_FRAMES];

	if (view->frame_stride == bytes) {
		decode_adjacent(from, view_at(view, first, from->channel), frames, to);
		return;
	}
	for (size_t done = 0; done < frames; done += TILE_FRAMES) {
		size_t count = min_u64(TILE_FRAMES, frames - done);

		gather(tile, view_at(view, first + done, from->channel), view->frame_stride, count,
		       bytes);
		decode_adjacent(from, tile, count, to + done * format_parts(format));
	}
}

/* Stores the part of @range that is in @side. @to is for range.from. */
static void load_padding(const struct channel_input *from, struct range side, struct range range,
			 float *to)
{
	const struct dmaring_stream *stream = &from->output->plan->in;
	struct range some = range_intersect(range, side);
	size_t parts = format_parts(stream->format);

	if (!from->output->reflects) {
		memset(to + (some.from - range.from) * parts, 0,
		       range_length(some) * parts * sizeof(*to));
		return;
	}
	for (int64_t at = some.from; at < some.to; at += TILE_FRAMES) {
		struct range tile = range_intersect((struct range){ at, at + TILE_FRAMES }, some);
		float line[TILE_FRAMES];

		for (size_t part = 0; part < parts; part++) {
			dmaring_input_unpack(stream, from->input, true,
					     from->channel * parts + part, tile, 0, line);
			for (size_t i = 0; i < range_length(tile); i++)
				to[(at - range.from + i) * parts + part] = line[i];
		}
	}
}

void dmaring_channel_load(const struct channel_input *from, struct range range, float *to)
{
	const struct view *views[] = { &from->input->head, &from->input->body };
	const struct range places[] = { input_head(from->input), input_body(from->input) };
	size_t parts = format_parts(from->output->plan->in.format);

	load_padding(from, (struct range){ INT64_MIN, 0 }, range, to);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range some = range_intersect(range, places[i]);

		if (range_length(some))
			load_view(from, views[i], some.from - places[i].from, range_length(some),
				  to + (some.from - range.from) * parts);
	}
	load_padding(from, (struct range){ places[1].to, INT64_MAX }, range, to);
}
