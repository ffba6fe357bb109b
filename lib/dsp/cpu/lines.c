// SPDX-License-Identifier: MIT
#include "dsp/cpu/lines.h"

#include "core/format.h"
#include "cpu/rows.h"
#include "dsp/cpu/unpack.h"

/* Interleaved frames are moved in tiles, so that their cache lines stay until fully used. */
#define TILE_FRAMES 256

struct loader {
	const struct lines *lines;
	const struct dmaring_stream *in;
	const struct job_input *input;
	const uint32_t *select; /* from the first channel */
	size_t parts;
	int64_t start; /* input position of the lines */
};

static enum word_type word_type_of(uint32_t format)
{
	if (format & DMARING_FORMAT_FLOAT)
		return format_is_f64(format) ? WORD_F64 : WORD_F32;
	return (enum word_type)(format_word_bytes(format) - 1);
}

/* How @stream's words are decoded. */
static struct words words_of(const struct dmaring_stream *stream)
{
	struct field field = stream_field(stream);

	return (struct words){ .type = word_type_of(stream->format),
			       .big_endian = stream->format & DMARING_FORMAT_BIG_ENDIAN,
			       .left = field.left,
			       .mask = field.mask,
			       .flip = field.flip };
}

static size_t tile_frames(const struct lines *lines, const struct view *view)
{
	return lines->channels > 1 && !view->planar ? TILE_FRAMES : SIZE_MAX / 4;
}

static float *float_at(const struct loader *loader, size_t line, int64_t position)
{
	return loader->lines->floats + line * loader->lines->pitch + (position - loader->start);
}

/* The slow path, which handles padding: unpacks @range of @channels from number @first. */
static void unpack_scalar(const struct loader *loader, size_t first, size_t channels,
			  struct range range)
{
	const struct lines *lines = loader->lines;
	size_t parts = loader->parts;

	for (size_t line = first * parts; range_length(range) && line < (first + channels) * parts;
	     line++)
		dmaring_input_unpack(loader->in, loader->input, lines->output->reflects,
				     loader->select[line / parts] * parts + line % parts, range,
				     lines->offsets ? lines->offsets[line] : 0,
				     float_at(loader, line, range.from));
}

/* The same for adjacent channels of @view, which starts at @place. Returns the frames it did. */
static size_t unpack_vectors(const struct loader *loader, const struct view *view, int64_t place,
			     size_t first, size_t channels, struct range range)
{
	const struct lines *lines = loader->lines;
	size_t channel = loader->select[first], line = first * loader->parts;
	struct words words = words_of(loader->in);

	words.data = view_at(view, range.from - place, channel);
	words.frames = range_length(range);
	words.frame_bytes = view->frame_stride;
	words.count = channels * loader->parts;
	words.offsets = lines->offsets ? lines->offsets + line : NULL;
	return lines->kernels->unpack(&words,
				      view_at(view, view->frames, view->planar ? channel : 0),
				      float_at(loader, line, range.from), lines->pitch);
}

static void unpack_view(const struct loader *loader, const struct view *view, int64_t place,
			struct range range)
{
	size_t channels = loader->lines->channels;
	const struct range last = { range.to - loader->lines->kernels->lanes, range.to };

	for (size_t first = 0, run; first < channels; first += run) {
		struct range rest = range;

		for (run = 1; !view->planar && first + run < channels &&
			      loader->select[first + run] == loader->select[first] + run;)
			run++;
		rest.from += (int64_t)unpack_vectors(loader, view, place, first, run, range);
		/* Less than a vector is left as a rule, and one that overlaps is quickest. */
		if (!range_length(rest) || (last.from >= range.from && last.from <= rest.from &&
					    unpack_vectors(loader, view, place, first, run, last)))
			continue;
		unpack_scalar(loader, first, run, rest);
	}
}

void dmaring_lines_load(const struct lines *lines, const struct job_input *input, struct range all,
			struct range wanted)
{
	const struct dmaring_stream *in = &lines->output->plan->in;
	const struct loader loader = { .lines = lines,
				       .in = in,
				       .input = input,
				       .select = lines->output->select + lines->first_channel,
				       .parts = format_parts(in->format),
				       .start = all.from };
	const struct view *views[] = { &input->head, &input->body };
	const struct range places[] = { input_head(input), input_body(input) };

	for (size_t line = 0; line < lines->channels * loader.parts; line++) {
		memset(float_at(&loader, line, all.from), 0,
		       (size_t)(wanted.from - all.from) * sizeof(float));
		memset(float_at(&loader, line, wanted.to), 0,
		       (size_t)(all.to - wanted.to) * sizeof(float));
	}
	unpack_scalar(&loader, 0, lines->channels,
		      range_intersect(wanted, (struct range){ INT64_MIN, 0 }));
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range rest = range_intersect(wanted, places[i]);

		while (range_length(rest)) {
			int64_t end = rest.from + (int64_t)min_u64(range_length(rest),
								   tile_frames(lines, views[i]));

			unpack_view(&loader, views[i], places[i].from,
				    (struct range){ rest.from, end });
			rest.from = end;
		}
	}
	unpack_scalar(&loader, 0, lines->channels,
		      range_intersect(wanted, (struct range){ places[1].to, INT64_MAX }));
}

bool dmaring_lines_load_pairs(const struct lines *lines, const struct job_input *input,
			      struct range range)
{
	const struct dmaring_stream *in = &lines->output->plan->in;
	const struct view *body = &input->body;
	struct words words = words_of(in);

	words.frames = round_up_to(2 * range_length(range), MAX_LANES);
	words.frame_bytes = format_word_bytes(in->format);
	words.count = 1;
	if (format_parts(in->format) != 2 || format_is_f64(in->format) ||
	    body->frame_stride != 2 * words.frame_bytes || range.from < input_body(input).from ||
	    range.to > input_body(input).to)
		return false;
	for (size_t c = 0; c < lines->channels; c++) {
		size_t channel = lines->output->select[lines->first_channel + c];

		words.data = view_at(body, range.from - input_body(input).from, channel);
		if (lines->kernels->unpack(&words, view_at(body, body->frames, channel),
					   lines->floats + 2 * c * lines->pitch, 0) < words.frames)
			return false;
	}
	return true;
}

void dmaring_lines_zero_non_finite(const struct lines *lines, size_t frames, bool *had_nan)
{
	size_t parts = format_parts(lines->output->plan->in.format);

	memset(had_nan, 0, lines->channels * sizeof(*had_nan));
	for (size_t line = 0; line < lines->channels * parts; line++)
		had_nan[line / parts] |=
			dmaring_row_zero_non_finite(lines->floats + line * lines->pitch, frames);
}

void dmaring_lines_store(const struct lines *lines, const struct view *view)
{
	uint32_t format = lines->output->stream.format;
	size_t parts = format_parts(format), run = view->planar ? 1 : lines->channels;
	/* Frames no wider than a vector are written in one pass, so they need no tiling. */
	size_t tile =
		run * parts <= lines->kernels->lanes ? view->frames : tile_frames(lines, view);

	for (size_t done = 0; done < view->frames; done += tile) {
		for (size_t c = 0; c < lines->channels; c += run) {
			const struct words words = {
				.data = view_at(view, done, lines->first_channel + c),
				.frames = min_u64(tile, view->frames - done),
				.frame_bytes = view->frame_stride,
				.count = run * parts,
				.type = word_type_of(format),
				.offsets = lines->offsets ? lines->offsets + c * parts : NULL,
			};

			lines->kernels->pack(&words,
					     lines->floats + c * parts * lines->pitch + done,
					     lines->pitch);
		}
	}
}
