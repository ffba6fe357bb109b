// SPDX-License-Identifier: MIT
/*
 * sim:counter and sim:tones make samples when they are asked for. sim:noise fills a real ring once,
 * and hands it out repeatedly, which like a device costs no CPU time. With a rate, the clock
 * determines how far a DMA engine would have written, and so what it would have overwritten.
 */
#include "core/backend.h"
#include "core/error.h"
#include "core/format.h"
#include "core/memory.h"
#include "core/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define DEFAULT_RING_BYTES (4 * MIB)
/* Both tones repeat after this many frames. */
#define TONE_FRAMES 100
#define NOISE_BITS 10

enum pattern {
	COUNTER,
	TONES,
	NOISE
};

static const struct {
	const char *name;
	uint32_t format;
} patterns[] = {
	[COUNTER] = { "sim:counter", DMARING_RU32_LE },
	[TONES] = { "sim:tones", DMARING_RF32_LE },
	[NOISE] = { "sim:noise", DMARING_CI16_LE },
};

struct sim {
	struct dmaring_backend backend;
	enum pattern pattern;
	struct dmaring_stream stream;
	size_t unit_bytes;
	uint64_t period_bytes;
	uint64_t start_ns;
	double bytes_per_ns;
	uint64_t position; /* of the next byte to hand out */
	size_t held_bytes;
	char *table; /* a period of the tones, or the ring of noise */
	size_t table_bytes;
};

static struct sim *sim_of(struct dmaring_backend *backend)
{
	return container_of(backend, struct sim, backend);
}

/* Stores @value as the stream's converter would. */
static void store_value(const struct dmaring_stream *stream, void *to, double value)
{
	struct dmaring_stream one = { .format = DMARING_RF64_LE, .channels = 1 };
	uint32_t word_format =
		stream->format & ~(DMARING_FORMAT_COMPLEX | DMARING_FORMAT_BIG_ENDIAN);
	unsigned int bytes = format_word_bytes(stream->format);
	uint64_t word = 0;

	dmaring_convert(&one, &value, 1, word_format, &word);
	word = word >> (8 * bytes - stream_bits(stream)) << stream->shift;
	store_word(to, word, bytes, stream->format & DMARING_FORMAT_BIG_ENDIAN);
}

static int tabulate_tones(struct sim *sim)
{
	const struct dmaring_stream *stream = &sim->stream;
	unsigned int bytes = format_word_bytes(stream->format),
		     parts = format_parts(stream->format);
	size_t frame_words = (size_t)stream->channels * parts;

	sim->table_bytes = TONE_FRAMES * frame_words * bytes;
	sim->table = malloc(sim->table_bytes);
	if (!sim->table)
		return dmaring_fail_memory();
	for (size_t i = 0; i < TONE_FRAMES * frame_words; i++) {
		size_t frame = i / frame_words;
		double angle = 2 * M_PI * (double)frame / TONE_FRAMES;
		double lag = (double)(i % parts) * M_PI / 2;

		/* Every channel is the same as the first. */
		if (i % frame_words >= parts)
			memcpy(sim->table + i * bytes, sim->table + (i - parts) * bytes, bytes);
		else
			store_value(stream, sim->table + i * bytes,
				    0.4 * sin(angle - lag) + 0.4 * sin(20 * angle - lag));
	}
	return 0;
}

static int fill_with_noise(struct sim *sim)
{
	uint64_t ring_bytes = round_down_to(sim->backend.ring_bytes, sim->unit_bytes), state = 1;
	unsigned int bytes = format_word_bytes(sim->stream.format);
	uint64_t levels[1 << NOISE_BITS] = { 0 };
	char *ring = NULL;

	if (ring_bytes < dmaring_memory_available())
		ring = malloc(ring_bytes + sizeof(*levels));
	if (!ring)
		return dmaring_fail(ENOMEM,
				    "sim:noise: no memory for a ring of %" PRIu64
				    " bytes. Use a smaller --ring",
				    ring_bytes);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		store_value(&sim->stream, &levels[i], ((double)i + 0.5) / (1 << NOISE_BITS) - 0.5);
	/* Knuth's 64-bit congruential generator. Each word overwrites the last one's padding. */
	for (size_t at = 0; at < ring_bytes; at += bytes) {
		state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
		memcpy(ring + at, &levels[state >> (64 - NOISE_BITS)], sizeof(*levels));
	}
	sim->table = ring;
	sim->table_bytes = ring_bytes;
	return 0;
}

static int sim_start(struct dmaring_backend *backend, const struct dmaring_stream *stream,
		     size_t unit_bytes)
{
	struct sim *sim = sim_of(backend);
	int ret = 0;

	sim->stream = *stream;
	sim->unit_bytes = unit_bytes;
	sim->period_bytes = round_up_to(max_u64(sim->period_bytes, 1), unit_bytes);
	if (backend->ring_bytes < 4 * sim->period_bytes)
		return dmaring_fail(
			EINVAL,
			"a ring of %" PRIu64
			" bytes is too small: it must hold 4 periods or frames of %" PRIu64
			" bytes",
			backend->ring_bytes, sim->period_bytes);
	sim->bytes_per_ns = stream->rate_hz * (double)dmaring_stream_frame_bytes(stream) / 1e9;
	if (sim->pattern != COUNTER)
		ret = sim->pattern == TONES ? tabulate_tones(sim) : fill_with_noise(sim);
	sim->start_ns = monotonic_ns();
	return ret;
}

static void make_counter(const struct sim *sim, char *out, size_t bytes)
{
	const struct dmaring_stream *stream = &sim->stream;
	unsigned int word_bytes = format_word_bytes(stream->format);
	bool big_endian = stream->format & DMARING_FORMAT_BIG_ENDIAN;
	uint64_t mask = UINT64_MAX >> (64 - stream_bits(stream));
	uint64_t first = sim->position / word_bytes;

	if (word_bytes == 1 && !stream->bits) {
		for (size_t i = 0; i < bytes; i++)
			out[i] = (char)(first + i);
		return;
	}
	if (word_bytes == 4 && !stream->bits && !big_endian) {
		for (size_t i = 0; i < bytes / 4; i++)
			memcpy(out + 4 * i, &(uint32_t){ first + i }, 4);
		return;
	}
	for (size_t i = 0; i < bytes / word_bytes; i++)
		store_word(out + i * word_bytes, ((first + i) & mask) << stream->shift, word_bytes,
			   big_endian);
}

static void make_tones(const struct sim *sim, char *out, size_t bytes)
{
	size_t phase = sim->position % sim->table_bytes;

	for (size_t done = 0; done < bytes; phase = 0) {
		size_t count = min_u64(bytes - done, sim->table_bytes - phase);

		memcpy(out + done, sim->table + phase, count);
		done += count;
	}
}

static uint64_t head_at(const struct sim *sim, uint64_t time_ns)
{
	double bytes = (double)(time_ns - sim->start_ns) * sim->bytes_per_ns;

	return round_down_to((uint64_t)fmin(bytes, 0x1p61), sim->period_bytes);
}

static uint64_t oldest_intact(const struct sim *sim, uint64_t head)
{
	return round_up_to(head - min_u64(head, sim->backend.ring_bytes), sim->unit_bytes);
}

/* Waits as a device would, skips what was lapped, and returns how many bytes are ready. */
static size_t wait_in_real_time(struct sim *sim, size_t max_bytes, int timeout_ms,
				struct dmaring_extent *extent)
{
	double ready_ns = (double)round_up_to(sim->position + max_bytes, sim->period_bytes) /
			  sim->bytes_per_ns;
	struct timespec until =
		timespec_of(min_u64(sim->start_ns + (uint64_t)fmin(ready_ns, 0x1p61) + 1,
				    monotonic_ns() + timeout_ms * NS_PER_MS));
	uint64_t head;

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	head = head_at(sim, monotonic_ns());
	if (sim->position < oldest_intact(sim, head)) {
		extent->lost_bytes = head - max_bytes - sim->position;
		extent->cause = DMARING_CAUSE_OVERRUN;
		sim->position += extent->lost_bytes;
	}
	extent->time_position = head;
	extent->time_ns = sim->start_ns + (uint64_t)((double)head / sim->bytes_per_ns);
	return min_u64(max_bytes, head - sim->position);
}

static int sim_acquire(struct dmaring_backend *backend, void *buffer, size_t max_bytes,
		       int timeout_ms, struct dmaring_extent *extent)
{
	struct sim *sim = sim_of(backend);
	size_t bytes = min_u64(max_bytes, round_down_to(backend->ring_bytes / 4, sim->unit_bytes));
	int ret = sim->pattern == NOISE ? 0 : backend_buffer(backend, &buffer, bytes);

	if (ret)
		return ret;
	if (backend->live)
		bytes = wait_in_real_time(sim, bytes, timeout_ms, extent);
	if (!bytes)
		return -EAGAIN;
	extent->data = buffer;
	if (sim->pattern == COUNTER) {
		make_counter(sim, buffer, bytes);
	} else if (sim->pattern == TONES) {
		make_tones(sim, buffer, bytes);
	} else {
		extent->data = sim->table + sim->position % sim->table_bytes;
		bytes = min_u64(bytes, sim->table_bytes - sim->position % sim->table_bytes);
	}
	extent->bytes = sim->held_bytes = bytes;
	extent->position = sim->position;
	return 1;
}

static int sim_release(struct dmaring_backend *backend, size_t *overwritten_bytes)
{
	struct sim *sim = sim_of(backend);
	uint64_t oldest = backend->live ? oldest_intact(sim, head_at(sim, monotonic_ns())) : 0;

	*overwritten_bytes = min_u64(oldest - min_u64(oldest, sim->position), sim->held_bytes);
	sim->position += sim->held_bytes;
	return 0;
}

static void sim_close(struct dmaring_backend *backend)
{
	struct sim *sim = sim_of(backend);

	free(sim->table);
	free(sim);
}

static const struct dmaring_backend_ops sim_ops = {
	.start = sim_start,
	.acquire = sim_acquire,
	.release = sim_release,
	.close = sim_close,
};

int dmaring_sim_open(struct dmaring_backend **backend, const char *name,
		     const struct dmaring_source_config *config)
{
	enum pattern pattern = COUNTER;
	struct sim *sim;

	while (strcmp(name, patterns[pattern].name) != 0)
		if (++pattern == ARRAY_SIZE(patterns))
			return dmaring_fail(
				EINVAL, "there is no %s. Use sim:counter, sim:tones or sim:noise",
				name);
	sim = calloc(1, sizeof(*sim));
	if (!sim)
		return dmaring_fail_memory();
	sim->pattern = pattern;
	sim->period_bytes = config->ring.period_bytes;
	sim->backend = (struct dmaring_backend){
		.ops = &sim_ops,
		.kind = "sim",
		.stream.format = patterns[pattern].format,
		.stream.loss_detection = DMARING_DETECTION_EXACT,
		.ring_bytes =
			config->ring.ring_bytes ? config->ring.ring_bytes : DEFAULT_RING_BYTES,
		.live = config->stream.rate_hz > 0,
	};
	*backend = &sim->backend;
	return 0;
}
