/* SPDX-License-Identifier: MIT */
/* Runs a stream through a bank in random spans, and checks it against stage-reference.h. */
#ifndef DMARING_TESTS_STAGE_TRIAL_H
#define DMARING_TESTS_STAGE_TRIAL_H

#include "engine.h"
#include "stage-reference.h"

#include <inttypes.h>

#define TRIAL_FILTERS 16
#define TRIAL_RATE_HZ 48000
#define TRIAL_SLOTS 4
/* Of a channelizer, about this many channels are checked. */
#define CHECKED_CHANNELS 12

/* A configuration, and what it points to. Tuning is in whole Hz. */
struct trial_filter {
	struct dmaring_filter_config config;
	struct dmaring_resampler resampler;
	struct dmaring_channelizer channelizer;
	uint32_t select[8], subbands[8];
};

struct trial {
	uint64_t seed;
	uint32_t format, channels;
	int64_t first, frames;
	size_t longest_span; /* 0: the whole stream in one */
	unsigned int gaps, nans;
	bool is_constant; /* then rounding errors do not cancel */
	bool planar_in, planar_out;
	unsigned int threads;
	uint64_t gpu_memory_bytes;
	struct trial_filter filters[TRIAL_FILTERS];
	size_t count;
	double worst; /* the error, as a share of its bound */
};

/* The trial frees them. */
static inline struct dmaring_taps random_taps(struct rng *rng, size_t count, size_t channels,
					      bool is_complex)
{
	size_t words = count * max_u64(channels, 1) * (1 + is_complex);
	double *values = zeroed(words, sizeof(*values));

	for (size_t i = 0; i < words; i++)
		values[i] = random_real(rng);
	return (struct dmaring_taps){
		.values = values, .count = count, .is_complex = is_complex, .channels = channels
	};
}

/* Returns the interleaved samples, and sets @signal to what they mean. */
static inline char *trial_input(const struct trial *trial, struct rng *rng, struct signal *signal)
{
	struct dmaring_stream given = { .format = trial->format, .channels = trial->channels };
	struct dmaring_stream wide = { .format = DMARING_RF64_LE |
						 (trial->format & DMARING_FORMAT_COMPLEX),
				       .channels = trial->channels };
	size_t parts = trial->format & DMARING_FORMAT_COMPLEX ? 2 : 1;
	size_t samples = trial->frames * trial->channels;
	double *values = zeroed(samples * parts, sizeof(*values)), power = 0;
	char *raw = zeroed(trial->frames, dmaring_stream_frame_bytes(&given));

	*signal = signal_make(trial->first, trial->first + trial->frames, trial->channels);
	for (size_t i = 0; i < samples * parts; i++) {
		values[i] = trial->is_constant ? 0.7301 : 0.9 * random_real(rng);
		power += values[i] * values[i] / (double)samples;
	}
	signal->scale = sqrt(power);
	for (unsigned int i = 0; i < trial->nans; i++)
		values[random_below(rng, samples * parts)] = i % 2 ? -INFINITY : NAN;
	assert_ok(dmaring_convert(&wide, values, trial->frames, trial->format, raw));
	assert_ok(dmaring_convert(&given, raw, trial->frames, wide.format, values));
	for (size_t i = 0; i < samples; i++)
		memcpy(&signal->values[i % trial->channels * trial->frames + i / trial->channels],
		       values + i * parts, parts * sizeof(*values));
	for (unsigned int i = 0; i < trial->gaps; i++) {
		size_t from = random_below(rng, trial->frames), length = PICK(rng, 1, 2, 30, 700);

		memset(signal->is_lost + from, true, min_u64(length, trial->frames - from));
	}
	free(values);
	return raw;
}

/* What one output must give, and how far it has come. */
struct trial_output {
	struct signal expected;
	size_t stages, stride;
	int64_t next;
	double error, compared;
};

struct trial_run {
	struct trial *trial;
	struct dmaring_bank *bank;
	struct trial_output outputs[TRIAL_FILTERS];
	struct dmaring_room rooms[TRIAL_SLOTS][TRIAL_FILTERS];
	void *inputs[TRIAL_SLOTS];
	size_t submitted, collected;
};

#define require_of(run, number, condition, text, ...)                                              \
	require(condition, "seed %" PRIu64 ", filter %zu (%s): " text, (run)->trial->seed, number, \
		dmaring_bank_info((run)->bank, number)->path, __VA_ARGS__)

static inline void trial_compare(struct trial_run *run, size_t number,
				 const struct dmaring_span *span, size_t frame)
{
	const struct dmaring_stream *stream = &dmaring_bank_info(run->bank, number)->stream;
	struct dmaring_stream one = { .format = stream->format, .channels = 1 };
	struct trial_output *output = &run->outputs[number];
	size_t bytes = dmaring_format_sample_bytes(stream->format);
	int64_t m = (int64_t)(span->index + frame) - output->expected.first;

	for (size_t channel = 0; channel < stream->channels; channel += output->stride) {
		size_t at = span->plane_bytes ? channel * span->plane_bytes + frame * bytes :
						(frame * stream->channels + channel) * bytes;
		double complex
			y = 0,
			expected = output->expected.values[channel * output->expected.frames + m];

		dmaring_convert(&one, (const char *)span->data + at, 1,
				DMARING_RF64_LE | (stream->format & DMARING_FORMAT_COMPLEX), &y);
		require_of(run, number,
			   isnan(creal(expected)) ? isnan(creal(y)) : isfinite(cabs(y)),
			   "frame %" PRId64 " of channel %zu is %g, not %g", m, channel, creal(y),
			   creal(expected));
		output->error += isnan(creal(y)) ? 0 : pow(cabs(y - expected), 2);
		output->compared++;
	}
}

static inline void trial_collect(struct trial_run *run)
{
	struct dmaring_span outs[TRIAL_FILTERS];
	size_t slot = run->collected++ % TRIAL_SLOTS;

	assert_int_equal(dmaring_bank_collect(run->bank, outs), 1);
	for (size_t i = 0; i < run->trial->count; i++) {
		struct trial_output *output = &run->outputs[i];
		const struct signal *expected = &output->expected;
		int64_t index = (int64_t)outs[i].index;

		require_of(run, i, index - (int64_t)outs[i].lost == output->next,
			   "a span starts at %" PRId64 " less %" PRIu64 ", not at %" PRId64, index,
			   outs[i].lost, output->next);
		require_of(run, i,
			   index + (int64_t)outs[i].frames <= expected->first + expected->frames,
			   "there are more frames than %" PRId64, expected->frames);
		if (outs[i].lost)
			assert_int_equal(outs[i].cause, DMARING_CAUSE_FPGA);
		for (; output->next < index + (int64_t)outs[i].frames; output->next++) {
			require_of(run, i,
				   expected->is_lost[output->next - expected->first] ==
					   (output->next < index),
				   "frame %" PRId64 " is wrongly %s",
				   output->next - expected->first,
				   output->next < index ? "lost" : "made");
			if (output->next >= index)
				trial_compare(run, i, &outs[i], output->next - index);
		}
		free(run->rooms[slot][i].data);
	}
	free(run->inputs[slot]);
}

/* Every buffer is an allocation of the exact size, so that the sanitizer sees each overrun. */
static inline void trial_submit(struct trial_run *run, struct dmaring_span *span, const char *raw)
{
	const struct trial *trial = run->trial;
	size_t slot = run->submitted % TRIAL_SLOTS, frames = span ? span->frames : 0;
	size_t bytes = dmaring_format_sample_bytes(trial->format);
	char *data;

	if (run->submitted - run->collected == dmaring_bank_info(run->bank, 0)->queue_depth)
		trial_collect(run);
	data = run->inputs[slot] = zeroed(frames * trial->channels * bytes, 1);
	for (size_t i = 0; i < frames * trial->channels; i++)
		memcpy(data + bytes * (trial->planar_in ?
					       i % trial->channels * frames + i / trial->channels :
					       i),
		       raw + bytes * i, bytes);
	if (span) {
		span->data = data;
		span->plane_bytes = trial->planar_in ? frames * bytes : 0;
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): trial_collect() frees them */
	for (size_t i = 0; i < trial->count; i++) {
		const struct dmaring_stream *stream = &dmaring_bank_info(run->bank, i)->stream;
		size_t room = dmaring_bank_max_output(run->bank, i, frames);

		run->rooms[slot][i] = (struct dmaring_room){
			.data = zeroed(room * dmaring_stream_frame_bytes(stream), 1),
			.frames = room,
			.plane_bytes = trial->planar_out ?
					       room * dmaring_format_sample_bytes(stream->format) :
					       0,
		};
	}
	assert_ok(dmaring_bank_submit(run->bank, span, run->rooms[slot]));
	run->submitted++;
}

static inline void trial_feed(struct trial_run *run, struct rng *rng, const struct signal *source,
			      const char *raw)
{
	const struct trial *trial = run->trial;
	size_t frame_bytes = trial->channels * dmaring_format_sample_bytes(trial->format);

	for (int64_t at = 0; at < trial->frames;) {
		struct dmaring_span span = { 0 };
		size_t longest = trial->longest_span;

		if (longest)
			longest = 1 + random_below(rng, random_below(rng, 4) ? longest : 3);
		for (; at < trial->frames && source->is_lost[at]; at++)
			span.lost++;
		span.cause = span.lost ? DMARING_CAUSE_FPGA : 0;
		span.index = trial->first + at;
		for (; at < trial->frames && !source->is_lost[at] &&
		       (!longest || span.frames < longest);
		     at++)
			span.frames++;
		trial_submit(run, &span, raw + (at - span.frames) * frame_bytes);
	}
	trial_submit(run, NULL, NULL);
	while (run->collected < run->submitted)
		trial_collect(run);
}

static inline struct trial_output trial_expect(const struct dmaring_stream *stream,
					       const struct dmaring_filter_config *config,
					       const struct signal *source)
{
	const struct formula formula = { .config = config,
					 .is_real = !(stream->format & DMARING_FORMAT_COMPLEX),
					 .tune_numerator = (int64_t)config->tune_hz,
					 .tune_denominator = TRIAL_RATE_HZ };
	const struct dmaring_cascade *cascade;
	struct trial_output output = { 0 };

	assert_ok(dmaring_cascade_design(&cascade, stream, config));
	output.stages = cascade->stage_count;
	output.stride = config->channelizer ? (cascade->stream.channels / CHECKED_CHANNELS) | 1 : 1;
	output.expected = cascade_apply(cascade, formula, source, output.stride);
	output.next = output.expected.first;
	dmaring_cascade_free(cascade);
	return output;
}

/* Each stage may add its bound to the error. */
static inline void trial_judge(struct trial_run *run, size_t number)
{
	struct trial_output *output = &run->outputs[number];
	double bound = BOUND * output->expected.scale * (double)output->stages;
	double share = sqrt(output->error / fmax(output->compared, 1)) / bound;

	require_of(run, number, output->next == output->expected.first + output->expected.frames,
		   "it ends after %" PRId64 " frames of %" PRId64,
		   output->next - output->expected.first, output->expected.frames);
	require_of(run, number, share <= 1, "the error is %g times the bound", share);
	run->trial->worst = fmax(run->trial->worst, share);
	signal_free(&output->expected);
}

static inline void trial_run(struct trial *trial)
{
	const struct dmaring_stream stream = { .format = trial->format,
					       .channels = trial->channels,
					       .rate_hz = TRIAL_RATE_HZ };
	const struct dmaring_engine_config engine = { .engine = test_engine(),
						      .threads = trial->threads,
						      .gpu_timeout_ms = 600000,
						      .gpu_memory_bytes = trial->gpu_memory_bytes };
	struct dmaring_filter_config configs[TRIAL_FILTERS];
	struct trial_run run = { .trial = trial };
	struct rng rng = rng_seed(~trial->seed);
	struct signal source;
	char *raw = trial_input(trial, &rng, &source);

	for (size_t i = 0; i < trial->count; i++) {
		configs[i] = trial->filters[i].config;
		run.outputs[i] = trial_expect(&stream, &configs[i], &source);
	}
	require(!dmaring_bank_open(&run.bank, &stream, configs, trial->count, &engine),
		"seed %" PRIu64 ": %s", trial->seed, dmaring_error());
	trial_feed(&run, &rng, &source, raw);
	for (size_t i = 0; i < trial->count; i++) {
		trial_judge(&run, i);
		free((void *)trial->filters[i].config.taps.values);
		free((void *)trial->filters[i].resampler.taps.values);
		free((void *)trial->filters[i].channelizer.prototype.values);
	}
	dmaring_bank_close(run.bank);
	signal_free(&source);
	free(raw);
}

/* A random stream of up to @frames, with no filters yet. */
static inline void trial_draw(struct trial *trial, struct rng *rng, uint64_t seed, size_t frames)
{
	*rng = rng_seed(seed);
	*trial = (struct trial){ .seed = seed, .count = 1, .gpu_memory_bytes = 24 * MIB };
	trial->format = PICK(rng, DMARING_CF32_LE, DMARING_CF32_LE, DMARING_RF32_LE,
			     DMARING_CI16_LE, DMARING_RI16_LE, DMARING_CF64_LE,
			     DMARING_FORMAT_COMPLEX | DMARING_FORMAT_UNSIGNED | 1,
			     DMARING_FORMAT_SIGNED | DMARING_FORMAT_BIG_ENDIAN | 3);
	trial->channels = PICK(rng, 1, 1, 2, 3, 5);
	trial->first = (int64_t)PICK(rng, 0, 0, 1, 12345, (UINT64_C(1) << 41) + 7);
	trial->frames = (int64_t)(1 + random_below(rng, random_below(rng, 8) ? frames : 40));
	trial->longest_span = PICK(rng, 0, frames / 20, frames / 3);
	trial->gaps = PICK(rng, 0, 0, 1, 3);
	trial->nans = trial->format & DMARING_FORMAT_FLOAT ? PICK(rng, 0, 0, 2) : 0;
	trial->planar_in = !random_below(rng, 4);
	trial->planar_out = !random_below(rng, 4);
	trial->threads = PICK(rng, 1, 1, 3);
}

/* Draws what any filter may have. Returns how many channels it reads. */
static inline size_t trial_draw_filter(const struct trial *trial, struct rng *rng,
				       struct trial_filter *filter)
{
	struct dmaring_filter_config *config = &filter->config;

	config->flags = PICK(rng, 0, DMARING_FILTER_ZERO_PHASE);
	config->flags |= PICK(rng, 0, 0, DMARING_FILTER_PAD_REFLECT);
	config->gain_db = random_below(rng, 3) ? 0 : 20 * random_real(rng);
	if (random_below(rng, 3))
		return trial->channels;
	config->select = filter->select;
	config->select_count = 1 + random_below(rng, 3);
	for (size_t i = 0; i < config->select_count; i++)
		filter->select[i] = random_below(rng, trial->channels);
	return config->select_count;
}

/* DMARING_TEST_TRIALS sets how many run, and DMARING_TEST_SEED the first. */
static inline void run_drawn_trials(size_t count, size_t frames,
				    void (*draw)(struct trial *trial, struct rng *rng))
{
	const char *trials = getenv("DMARING_TEST_TRIALS"), *seed = getenv("DMARING_TEST_SEED");
	uint64_t first = seed ? strtoull(seed, NULL, 10) : 0;
	struct trial *trial = zeroed(1, sizeof(*trial));
	double worst = 0;

	count = trials ? strtoull(trials, NULL, 10) : count;
	for (uint64_t i = first; i < first + count; i++) {
		struct rng rng;

		trial_draw(trial, &rng, i, frames);
		draw(trial, &rng);
		trial_run(trial);
		worst = fmax(worst, trial->worst);
	}
	print_message("the worst error of %zu trials is %.2f of the bound\n", count, worst);
	free(trial);
}

#endif /* DMARING_TESTS_STAGE_TRIAL_H */
