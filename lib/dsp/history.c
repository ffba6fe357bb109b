// SPDX-License-Identifier: MIT
#include "dsp/history.h"

#include "core/format.h"
#include "core/util.h"

/* Few enough frames that they stay in the cache while each channel is picked out of them. */
#define TILE_FRAMES 64

static double *frame_at(const struct history *history, size_t frame)
{
	return history->values + frame * history->plan->head_words;
}

static void skip(struct view *input, size_t count)
{
	if (count)
		input->data = view_at(input, count, 0);
	input->frames -= count;
}

void dmaring_history_take(struct history *history, struct view *input, size_t count)
{
	const struct plan *plan = history->plan;
	unsigned int parts = format_parts(plan->in.format),
		     bytes = format_word_bytes(plan->in.format);

	for (count = min_u64(count, input->frames); count;) {
		size_t tile = min_u64(count, TILE_FRAMES);

		for (size_t word = 0; word < plan->head_words; word++)
			dmaring_decode_f64(&plan->in,
					   view_at(input, 0, plan->select[word / parts]) +
						   word % parts * bytes,
					   input->frame_stride, tile,
					   frame_at(history, history->frames) + word,
					   plan->head_words);
		skip(input, tile);
		history->frames += tile;
		count -= tile;
	}
}

/* Turns the @count frames on one side of @pivot about it, onto the side that @direction names. */
static void reflect(const struct history *history, size_t pivot, size_t count, ptrdiff_t direction)
{
	ptrdiff_t words = (ptrdiff_t)history->plan->head_words;
	double *centre = frame_at(history, pivot);

	for (ptrdiff_t k = 1; k <= (ptrdiff_t)count; k++) {
		for (ptrdiff_t word = 0; word < words; word++)
			centre[direction * k * words + word] =
				2 * centre[word] - centre[-direction * k * words + word];
	}
}

void dmaring_history_reflect_start(struct history *history, size_t count)
{
	if (!history->frames)
		return;
	count = min_u64(count, history->frames - 1);
	memmove(frame_at(history, count), history->values,
		history->frames * history->plan->head_words * sizeof(double));
	reflect(history, count, count, -1);
	history->frames += count;
}

void dmaring_history_reflect_end(struct history *history, size_t count, uint64_t real_frames)
{
	real_frames = min_u64(real_frames, history->frames);
	if (!real_frames)
		return;
	count = min_u64(count, real_frames - 1);
	reflect(history, history->frames - 1, count, 1);
	history->frames += count;
}

void dmaring_history_advance(struct history *history, struct view input, double *values)
{
	size_t fresh = min_u64(input.frames, history->plan->reach);
	size_t kept = min_u64(history->frames, history->plan->reach - fresh);

	memcpy(values, frame_at(history, history->frames - kept),
	       kept * history->plan->head_words * sizeof(double));
	history->values = values;
	history->frames = kept;
	skip(&input, input.frames - fresh);
	dmaring_history_take(history, &input, fresh);
}
