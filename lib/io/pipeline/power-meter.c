// SPDX-License-Identifier: MIT
#include "io/pipeline/power-meter.h"

#include "core/error.h"
#include "core/format.h"
#include "core/util.h"

#include <stdlib.h>
#include <string.h>

#define MAX_STEPS 8
#define MIN_ROW_WORDS 32
/* Few enough rows for float32 to add. */
#define CHUNK_ROWS 64
#define MAX_CHUNK_WORDS 4096

static size_t frame_words(const struct power_meter *meter)
{
	return meter->stream.channels * (size_t)format_parts(meter->stream.format);
}

static size_t chunk_words(const struct power_meter *meter)
{
	return meter->row_words * min_u64(div_up(MAX_CHUNK_WORDS, meter->row_words), CHUNK_ROWS);
}

int dmaring_power_meter_open(struct power_meter *meter)
{
	meter->steps = min_u64(meter->window, MAX_STEPS);
	meter->row_words = round_up_to(MIN_ROW_WORDS, frame_words(meter));
	meter->sums = calloc(meter->steps * meter->stream.channels, sizeof(*meter->sums));
	meter->row = calloc(meter->row_words, sizeof(*meter->row));
	meter->words = calloc(chunk_words(meter), sizeof(*meter->words));
	return meter->sums && meter->row && meter->words ? 0 : dmaring_fail_memory();
}

void dmaring_power_meter_close(struct power_meter *meter)
{
	free(meter->sums);
	free(meter->row);
	free(meter->words);
}

/* Any `steps` steps in a row make exactly a window. */
uint64_t dmaring_power_meter_due(const struct power_meter *meter)
{
	uint64_t next = meter->step + 1;

	return next / meter->steps * meter->window +
	       next % meter->steps * meter->window / meter->steps;
}

static double *sums_of_step(const struct power_meter *meter)
{
	return meter->sums + meter->step % meter->steps * meter->stream.channels;
}

static void add_row(float *restrict row, const float *restrict words, size_t count, bool is_power)
{
	for (size_t i = 0; i < count; i++)
		row[i] += is_power ? words[i] : words[i] * words[i];
}

/* A radio's usual stream, which needs neither rows nor floats. */
static bool is_one_channel_of_16_bits(const struct power_meter *meter)
{
	return meter->stream.channels == 1 && format_word_bytes(meter->stream.format) == 2 &&
	       !(meter->stream.format & DMARING_FORMAT_BIG_ENDIAN) && !meter->is_power;
}

/* Exact, for up to 2^33 words. The field is narrowed to 16 bits, so that the loop vectorises. */
static double sum_of_squares_16(const struct dmaring_stream *stream, const char *data, size_t count)
{
	struct field field = stream_field(stream);
	uint16_t factor = 1U << (field.left - 16), mask = field.mask >> 16, flip = field.flip >> 16;
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		uint16_t word;
		int16_t value;

		memcpy(&word, data + i * sizeof(word), sizeof(word));
		value = (int16_t)(((uint16_t)(word * factor) & mask) ^ flip);
		sum += (uint32_t)(value * value);
	}
	return (double)sum * 0x1p-30;
}

static void add_frames(struct power_meter *meter, const char *data, size_t frames)
{
	size_t word_bytes = format_word_bytes(meter->stream.format), each = frame_words(meter);
	unsigned int part_bits = format_parts(meter->stream.format) - 1;
	double *sums = sums_of_step(meter);

	meter->empty_steps = 0;
	if (is_one_channel_of_16_bits(meter)) {
		*sums += sum_of_squares_16(&meter->stream, data, frames * each);
		return;
	}
	for (size_t left = frames * each, count; left; left -= count, data += count * word_bytes) {
		size_t used;

		count = min_u64(left, chunk_words(meter));
		used = min_u64(count, meter->row_words);
		dmaring_decode_f32(&meter->stream, data, word_bytes, count, 0, meter->words);
		for (size_t at = 0; at < count; at += used)
			add_row(meter->row, meter->words + at, min_u64(count - at, used),
				meter->is_power);
		for (size_t at = 0; at < used; at += each) {
			for (size_t i = 0; i < each; i++)
				sums[i >> part_bits] += meter->row[at + i];
		}
		memset(meter->row, 0, used * sizeof(*meter->row));
	}
}

/* A NaN counts as loud, so that it is never left out unseen. */
static bool is_loud(const struct power_meter *meter)
{
	size_t channels = meter->stream.channels;

	for (size_t channel = 0; channel < channels; channel++) {
		double sum = 0;

		for (size_t i = 0; i < meter->steps; i++)
			sum += meter->sums[i * channels + channel];
		if (!(sum <= meter->level * (double)meter->window))
			return true;
	}
	return false;
}

/* All sums must be 0. */
static void move_to(struct power_meter *meter, uint64_t index)
{
	meter->started = true;
	meter->next_index = index;
	meter->step = index / meter->window * meter->steps;
	while (dmaring_power_meter_due(meter) <= index)
		meter->step++;
}

uint64_t dmaring_power_meter_next(struct power_meter *meter, const struct dmaring_span *span)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(&meter->stream);

	if (!span)
		return meter->started && is_loud(meter) ? dmaring_power_meter_due(meter) : 0;
	while (!meter->started || meter->next_index < span->index + span->frames) {
		uint64_t due, from, to;
		bool was_loud;

		if (!meter->started ||
		    (meter->empty_steps > meter->steps && meter->next_index < span->index))
			move_to(meter, span->index);
		due = dmaring_power_meter_due(meter);
		from = max_u64(meter->next_index, span->index);
		to = meter->next_index = min_u64(due, span->index + span->frames);
		if (from < to)
			add_frames(meter,
				   (const char *)span->data + (from - span->index) * frame_bytes,
				   to - from);
		if (to < due)
			break;
		was_loud = is_loud(meter);
		meter->step++;
		meter->empty_steps += meter->empty_steps <= meter->steps;
		memset(sums_of_step(meter), 0, meter->stream.channels * sizeof(*meter->sums));
		if (was_loud)
			return due;
	}
	return 0;
}
