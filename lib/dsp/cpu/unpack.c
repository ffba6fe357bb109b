// SPDX-License-Identifier: MIT
/* The scalar path from a job's input to floats, and the propagation of NaN to the output. */
#include "dsp/cpu/unpack.h"

#include "core/format.h"
#include "core/util.h"

#include <float.h>

#define OFFSET_PROBES 31
#define TILE_FRAMES 512

static const char *word_at(const struct dmaring_stream *stream, const struct view *view,
			   size_t frame, size_t word)
{
	unsigned int parts = format_parts(stream->format);

	return view_at(view, frame, word / parts) +
	       word % parts * format_word_bytes(stream->format);
}

/* The median of a few samples, which one outlier cannot shift. */
double dmaring_input_offset(const struct dmaring_stream *stream, const struct job_input *input,
			    size_t word)
{
	size_t head = input->head.frames, frames = head + input->body.frames, count = 0;
	size_t probes = format_is_f64(stream->format) ? min_u64(frames, OFFSET_PROBES) : 0;
	double values[OFFSET_PROBES], sorted[OFFSET_PROBES] = { 0 };

	/* Read all before using any, so that the cache misses overlap. */
	for (size_t i = 0; i < probes; i++) {
		/* Golden-ratio steps cannot lock to the period of a tone. */
		size_t frame = (size_t)((uint32_t)(i * 0x9e3779b9) * 0x1p-32 * (double)frames);

		dmaring_decode_f64(stream,
				   frame < head ? word_at(stream, &input->head, frame, word) :
						  word_at(stream, &input->body, frame - head, word),
				   0, 1, &values[i]);
	}
	for (size_t i = 0; i < probes; i++) {
		size_t at = count;

		if (!(fabs(values[i]) <= FLT_MAX))
			continue;
		for (count++; at && sorted[at - 1] > values[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = values[i];
	}
	return sorted[count / 2];
}

struct reader {
	const struct dmaring_stream *stream;
	const struct job_input *input;
	size_t word;
	double offset;
};

/* Decodes the part of @range that is in the head or the body. @to is for range.from. */
static void decode(const struct reader *reader, struct range range, float *to)
{
	const struct view *views[] = { &reader->input->head, &reader->input->body };
	const struct range places[] = { input_head(reader->input), input_body(reader->input) };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range some = range_intersect(range, places[i]);

		if (range_length(some))
			dmaring_decode_f32(reader->stream,
					   word_at(reader->stream, views[i],
						   some.from - places[i].from, reader->word),
					   views[i]->frame_stride, range_length(some),
					   reader->offset, to + (some.from - range.from));
	}
}

/* Stores the part of @range that is in @side: an odd reflection about the sample at @pivot. */
static void mirror(const struct reader *reader, int64_t pivot, struct range side,
		   struct range range, float *to)
{
	struct range some = range_intersect(range, side);
	size_t count = range_length(some);
	float centre = 0;

	if (!count)
		return;
	to += some.from - range.from;
	decode(reader, (struct range){ pivot, pivot + 1 }, &centre);
	decode(reader, (struct range){ 2 * pivot + 1 - some.to, 2 * pivot + 1 - some.from }, to);
	for (size_t i = 0; 2 * i < count; i++) {
		float *low = to + i, *high = to + (count - 1 - i), first = *low;

		*low = 2 * centre - *high;
		*high = 2 * centre - first;
	}
}

void dmaring_input_unpack(const struct dmaring_stream *stream, const struct job_input *input,
			  bool reflects, size_t word, struct range range, double offset, float *to)
{
	const struct reader reader = { stream, input, word, offset };
	int64_t last = input_body(input).to - 1;

	for (int64_t i = range.from; i < range.to && i < 0; i++)
		to[i - range.from] = (float)(0 - offset);
	for (int64_t i = range.to - 1; i >= range.from && i > last; i--)
		to[i - range.from] = (float)(0 - offset);
	decode(&reader, range, to);
	if (reflects && input->starts_stream)
		mirror(&reader, 0, (struct range){ -last, 0 }, range, to);
	if (reflects && input->ends_stream)
		mirror(&reader, last, (struct range){ last + 1, 2 * last + 1 }, range, to);
}

static void store_nan(uint32_t format, char *sample)
{
	for (size_t i = 0; i < format_parts(format); i++) {
		if (format_is_f64(format))
			((double *)sample)[i] = NAN;
		else
			((float *)sample)[i] = NAN;
	}
}

/* Sets to NaN the frames of @channel whose newest sample is in @newest. */
static void store_nans(const struct plan_output *output, const struct job_output *job_out,
		       size_t channel, struct range newest)
{
	uint64_t end =
		min_u64(frames_before_position(output, job_out, newest.to), job_out->view.frames);

	for (uint64_t frame = frames_before_position(output, job_out, newest.from); frame < end;
	     frame++)
		store_nan(output->stream.format,
			  view_at(&job_out->view, frame, output->sums ? 0 : channel));
}

/* Tests the floats that the engine saw, so float64 beyond the range of float32 counts too. */
static void propagate_from_word(const struct dmaring_stream *stream, const struct job_input *input,
				const struct plan_output *output, const struct job_output *job_out,
				size_t channel, size_t word)
{
	struct range needed = input_needed(output, job_out, 0, job_out->view.frames);
	struct range touched = { needed.from, needed.from };
	double offset = output->kind == DMARING_STAGE_RESAMPLE ?
				0 :
				dmaring_input_offset(stream, input, word);

	for (int64_t from = needed.from; from < needed.to; from += TILE_FRAMES) {
		struct range tile =
			range_intersect((struct range){ from, from + TILE_FRAMES }, needed);
		float values[TILE_FRAMES] = { 0 };

		dmaring_input_unpack(stream, input, output->reflects, word, tile, offset, values);
		for (int64_t at = tile.from; at < tile.to; at++) {
			if (isfinite(values[at - from]))
				continue;
			if (at > touched.to) {
				store_nans(output, job_out, channel, touched);
				touched.from = at;
			}
			touched.to = at + (int64_t)job_out->response->order + 1;
		}
	}
	store_nans(output, job_out, channel, touched);
}

void dmaring_propagate_nan(const struct dmaring_stream *stream, const struct job_input *input,
			   const struct plan_output *output, const struct job_output *job_out,
			   size_t channel)
{
	size_t parts = format_parts(stream->format);

	for (size_t i = 0; i < parts; i++)
		propagate_from_word(stream, input, output, job_out, channel,
				    output->select[channel] * parts + i);
}
