// SPDX-License-Identifier: MIT
/* Channelizers and integrators, drawn at random, against their formulas in float64. */
#include "engine.h"
#include "stage-trial.h"

static void draw_bands(struct trial *trial, struct rng *rng, uint32_t bands)
{
	struct trial_filter *filter = trial->filters;
	struct dmaring_channelizer *channelizer = &filter->channelizer;
	size_t all = trial->format & DMARING_FORMAT_COMPLEX ? bands : bands / 2 + 1;

	trial_draw_filter(trial, rng, filter);
	filter->config.channelizer = channelizer;
	channelizer->bands = bands;
	channelizer->oversample = bands % 2 ? 1 : PICK(rng, 1, 1, 2);
	if (random_below(rng, 4))
		channelizer->branch_taps = PICK(rng, 0, 0, 0, 1, 5, 8);
	else
		channelizer->prototype = random_taps(
			rng, random_below(rng, bands < 100 ? 70 * bands : 3 * bands) | 1, 0, false);
	if (random_below(rng, 4) && all * 5 <= DMARING_MAX_STREAM_CHANNELS)
		return;
	channelizer->subbands = filter->subbands;
	channelizer->subband_count = min_u64(all, 3);
	filter->subbands[0] = random_below(rng, all);
	for (size_t i = 1; i < channelizer->subband_count; i++)
		filter->subbands[i] = (filter->subbands[i - 1] + all - max_u64(all / 3, 1)) % all;
}

static void draw_few_bands(struct trial *trial, struct rng *rng)
{
	draw_bands(trial, rng, PICK(rng, 2, 3, 4, 5, 6, 8, 9, 10, 16, 25, 27, 30, 32, 48, 64, 75));
	trial->is_constant = !random_below(rng, 8);
}

static void draw_many_bands(struct trial *trial, struct rng *rng)
{
	draw_bands(trial, rng,
		   PICK(rng, 100, 128, 243, 256, 360, 512, 625, 1000, 1024, 1024, 2048));
}

/* A GPU has a kernel for one channel in 1,024 bands, with 15 or 16 taps in each branch. */
static void draw_sliding_bands(struct trial *trial, struct rng *rng)
{
	struct dmaring_channelizer *channelizer = &trial->filters->channelizer;

	trial->channels = PICK(rng, 1, 1, 2);
	trial->frames += 20000;
	draw_bands(trial, rng, 1024);
	trial->filters->config.select = trial->filters->select;
	trial->filters->config.select_count = 1;
	free((void *)channelizer->prototype.values);
	channelizer->branch_taps = 0;
	channelizer->prototype = random_taps(rng, 15 * 1024 + PICK(rng, 1, 511, 1023), 0, false);
}

static void draw_the_most_bands(struct trial *trial, struct rng *rng)
{
	static const uint32_t bands[] = { 4096, 8192, 65536, 60000, 16384, 6561, 32768, 15625 };

	trial->channels = 1;
	trial->gpu_memory_bytes = 0;
	trial->longest_span = trial->frames / 2;
	draw_bands(trial, rng, bands[trial->seed % ARRAY_SIZE(bands)]);
	trial->filters->config.select_count = !!trial->filters->config.select;
	if (trial->filters->channelizer.bands > 8192 &&
	    !trial->filters->channelizer.prototype.count)
		trial->filters->channelizer.branch_taps = 2;
}

/* The seed counts the products of 2, 3 and 5. There are 283 up to the limit. */
static void draw_each_size(struct trial *trial, struct rng *rng)
{
	uint32_t bands = 1;

	for (uint64_t left = trial->seed % 283 + 1; left;)
		left -= UINT64_C(65536) * 59049 * 15625 % ++bands == 0;
	trial->channels = 1;
	trial->gpu_memory_bytes = 0;
	trial->frames += 3 * (int64_t)bands;
	trial->longest_span = 0;
	draw_bands(trial, rng, bands);
	trial->filters->config.select_count = !!trial->filters->config.select;
	if (!trial->filters->channelizer.prototype.count)
		trial->filters->channelizer.branch_taps = 2;
}

static void draw_each_format(struct trial *trial, struct rng *rng)
{
	static const uint32_t words[] = {
		DMARING_FORMAT_SIGNED | 1,   DMARING_FORMAT_UNSIGNED | 2, DMARING_FORMAT_SIGNED | 2,
		DMARING_FORMAT_UNSIGNED | 3, DMARING_FORMAT_SIGNED | 4,	  DMARING_FORMAT_FLOAT | 4,
		DMARING_FORMAT_FLOAT | 8,
	};
	size_t kind = trial->seed / 4 % ARRAY_SIZE(words);

	trial->format = words[kind] | (trial->seed & 1 ? DMARING_FORMAT_COMPLEX : 0) |
			(trial->seed & 2 && kind ? DMARING_FORMAT_BIG_ENDIAN : 0);
	trial->channels = trial->seed / 4 / ARRAY_SIZE(words) % 2 ? 3 : 1;
	trial->frames += 2000;
	trial->longest_span = trial->gaps = trial->nans = 0;
	draw_bands(trial, rng, PICK(rng, 3, 4));
}

/* Many blocks in a span: they are read where they are, and shared among threads. */
static void draw_long_spans(struct trial *trial, struct rng *rng)
{
	trial->format = PICK(rng, DMARING_CF32_LE, DMARING_CF32_LE, DMARING_RF32_LE,
			     DMARING_CI16_LE, DMARING_RI16_LE);
	trial->nans = trial->format & DMARING_FORMAT_FLOAT ? 3 : 0;
	trial->channels = PICK(rng, 1, 1, 2);
	trial->frames += 30000;
	trial->longest_span = PICK(rng, 0, 30000);
	trial->threads = PICK(rng, 1, 2, 7);
	draw_bands(trial, rng, PICK(rng, 2, 6, 64, 250, 256, 512));
}

/* Equal taps on a constant make equal terms, whose rounding errors do not cancel. */
static void draw_long_sums(struct trial *trial, struct rng *rng)
{
	struct dmaring_channelizer *channelizer = &trial->filters->channelizer;

	trial->format = trial->seed % 2 ? DMARING_RF32_LE : DMARING_RI16_LE;
	trial->is_constant = true;
	trial->channels = 1;
	trial->frames = 8000;
	trial->longest_span = trial->gaps = trial->nans = 0;
	trial->filters->config.channelizer = channelizer;
	channelizer->bands = 2 + trial->seed % 2;
	channelizer->prototype = random_taps(rng, 4001, 0, false);
	for (size_t i = 0; i < channelizer->prototype.count; i++)
		((double *)channelizer->prototype.values)[i] = 0.1;
}

static void draw_means(struct trial *trial, struct rng *rng)
{
	if (random_below(rng, 2))
		draw_bands(trial, rng, PICK(rng, 4, 64, 300));
	trial->filters->config.integration = PICK(rng, 1, 2, 3, 16, 100, 1001, 7000);
}

TEST(few_bands_give_the_formula)
{
	run_drawn_trials(50, 2000, draw_few_bands);
}

TEST(many_bands_give_the_formula)
{
	run_drawn_trials(20, 50000, draw_many_bands);
}

TEST(sliding_bands_give_the_formula)
{
	run_drawn_trials(16, 60000, draw_sliding_bands);
}

TEST(the_most_bands_give_the_formula)
{
	run_drawn_trials(8, 250000, draw_the_most_bands);
}

TEST(each_size_gives_the_formula)
{
	run_drawn_trials(90, 300, draw_each_size);
}

TEST(each_format_gives_the_formula)
{
	run_drawn_trials(56, 100, draw_each_format);
}

TEST(long_spans_give_the_formula)
{
	run_drawn_trials(10, 20000, draw_long_spans);
}

TEST(long_sums_stay_within_the_bound)
{
	run_drawn_trials(2, 1, draw_long_sums);
}

/* Gives @filter one span, and closes it. Returns the frames that it made, to be freed. */
static float *filter_once(struct dmaring_filter *filter, const void *data, size_t frames,
			  size_t expected)
{
	size_t bytes = dmaring_stream_frame_bytes(&dmaring_filter_info(filter)->stream);
	struct dmaring_span in = { .data = data, .frames = frames }, out;
	float *values = zeroed(expected, bytes);

	assert_ok(dmaring_filter_process(filter, &in, &out));
	assert_int_equal(out.frames, expected);
	memcpy(values, out.data, expected * bytes);
	dmaring_filter_close(filter);
	return values;
}

static void check_nan_at(const struct dmaring_channelizer *channelizer, size_t parts,
			 size_t position)
{
	const struct dmaring_stream stream = { .format = parts == 2 ? DMARING_CF32_LE :
								      DMARING_RF32_LE,
					       .channels = 1 };
	const struct dmaring_filter_config config = { .channelizer = channelizer };
	size_t step = channelizer->bands / channelizer->oversample, frames = 24;
	size_t words = 2 * (parts == 2 ? channelizer->bands : channelizer->bands / 2 + 1);
	float *in = zeroed(frames * step * parts, sizeof(*in)), *out;

	in[position * parts + position % parts] = position % 3 ? INFINITY : NAN;
	out = filter_once(open_filter(&stream, &config, 1), in, frames * step, frames);
	for (size_t i = 0; i < frames * words; i++) {
		size_t newest = i / words * step;
		bool touches =
			position <= newest && newest < position + channelizer->prototype.count;

		require(touches ? isnan(out[i]) : out[i] == 0,
			"%u bands, with sample %zu not finite: frame %zu has %g",
			channelizer->bands, position, i / words, out[i]);
	}
	free(in);
	free(out);
}

/* Each sample is under a frame's oldest or newest tap, or just beside it. */
TEST(a_nan_reaches_exactly_the_frames_whose_taps_touch_it)
{
	struct rng rng = rng_seed(1);

	for (size_t i = 0; i < 8; i++) {
		uint32_t bands = i & 1 ? 256 : 6;
		const struct dmaring_channelizer channelizer = {
			.bands = bands,
			.oversample = i & 2 ? 2 : 1,
			.prototype = random_taps(&rng, i % 3 ? 2 * bands + 2 : 3, 0, false),
		};
		size_t newest = 10 * bands, oldest = newest + 1 - channelizer.prototype.count;
		const size_t positions[] = { oldest - 1, oldest, newest, newest + 1 };

		for (size_t n = 0; n < ARRAY_SIZE(positions); n++)
			check_nan_at(&channelizer, i & 4 ? 2 : 1, positions[n]);
		free((void *)channelizer.prototype.values);
	}
}

TEST(the_spare_bits_of_a_word_are_ignored)
{
	const struct dmaring_stream stream = { .format = DMARING_CI16_LE,
					       .channels = 1,
					       .bits = 12 };
	const struct dmaring_channelizer channelizer = { .bands = 16 };
	const struct dmaring_filter_config config = { .channelizer = &channelizer };
	size_t frames = 500, words = frames * 2 * channelizer.bands;
	uint16_t *in = zeroed(words, sizeof(*in));
	float *out;

	for (size_t i = 0; i < words; i++)
		in[i] = 0x5400;
	out = filter_once(open_filter(&stream, &config, 1), in, words / 2, frames);
	for (size_t m = 16; m < frames; m++)
		assert_float_equal(out[(2 * m + 1) * channelizer.bands], 0.5, 1e-5);
	free(in);
	free(out);
}

TEST(means_give_the_formula)
{
	run_drawn_trials(30, 20000, draw_means);
}

/* Checks each mean of @in on its own, and not as a share of the loudest. */
static void check_means(const float *in, size_t frames, uint32_t channels, size_t parts,
			size_t length, unsigned int threads)
{
	const struct dmaring_stream stream = { .format = parts == 2 ? DMARING_CF32_LE :
								      DMARING_RF32_LE,
					       .channels = channels };
	const struct dmaring_filter_config config = { .integration = length };
	float *out =
		filter_once(open_filter(&stream, &config, threads), in, frames, frames / length);

	for (size_t i = 0; i < frames / length * channels; i++) {
		const float *x = in + (i / channels * length * channels + i % channels) * parts;
		double sum = 0;

		for (size_t n = 0; n < length * parts; n++) {
			double word = x[n / parts * channels * parts + n % parts];

			sum += word * word;
		}
		require(fabs(out[i] * (double)length - sum) <= 1e-5 * sum,
			"%u channels, means of %zu: number %zu is %g, not %g", channels, length, i,
			out[i], sum / (double)length);
	}
	free(out);
}

TEST(means_of_any_shape_are_exact)
{
	static const uint32_t channels[] = { 1, 3, 16, 63, 70, 2500 };
	size_t words = 1000000, turn = 0;
	float *in = zeroed(words, sizeof(*in));
	struct rng rng = rng_seed(2);

	for (size_t i = 0; i < words; i++)
		in[i] = (float)(1.5 + random_real(&rng));
	for (size_t i = 0; i < ARRAY_SIZE(channels); i++) {
		size_t frames = words / 2 / channels[i];
		const size_t lengths[] = { 1, 2, 7, 67, frames / 3 };

		for (size_t n = 0; n < ARRAY_SIZE(lengths); n++, turn++)
			check_means(in, frames, channels[i], 1 + turn % 2, lengths[n],
				    turn % 3 ? 7 : 1);
	}
	free(in);
}

/* The squares are beyond the normal range of float32, at either end, and the means are within. */
TEST(a_mean_neither_overflows_nor_is_flushed)
{
	size_t length = 16;

	for (size_t channels = 3; channels < 100; channels += 64) {
		float *in = zeroed(2 * length * channels, sizeof(*in));

		for (size_t i = 0; i < 2 * length * channels; i++)
			in[i] = i / 2 % channels % 2 ? 9e-20f : i / 2 < channels ? 3e19f : 1;
		check_means(in, length, channels, 2, length, 1);
		free(in);
	}
}

/* In float32, such a sum would stop growing long before its end. */
TEST(a_long_mean_is_as_exact_as_a_short_one)
{
	const struct dmaring_stream stream = { .format = DMARING_RF32_LE, .channels = 1 };
	const struct dmaring_filter_config config = { .integration = 20 * MIB + 1 };
	struct dmaring_filter *filter = open_filter(&stream, &config, 1);
	struct dmaring_span in = { .frames = MIB }, out = { 0 };
	float *values = zeroed(in.frames, sizeof(*values));

	for (size_t i = 0; i < in.frames; i++)
		values[i] = 0.7301f;
	for (in.data = values; !out.frames; in.index += in.frames)
		assert_ok(dmaring_filter_process(filter, &in, &out));
	assert_int_equal(in.index, 21 * MIB);
	assert_true(fabs(*(const float *)out.data / pow(values[0], 2) - 1) < 1e-5);
	dmaring_filter_close(filter);
	free(values);
}

RUN_TESTS(cmocka_unit_test(few_bands_give_the_formula),
	  cmocka_unit_test(many_bands_give_the_formula),
	  cmocka_unit_test(sliding_bands_give_the_formula),
	  cmocka_unit_test(the_most_bands_give_the_formula),
	  cmocka_unit_test(each_size_gives_the_formula),
	  cmocka_unit_test(each_format_gives_the_formula),
	  cmocka_unit_test(long_spans_give_the_formula),
	  cmocka_unit_test(long_sums_stay_within_the_bound),
	  cmocka_unit_test(a_nan_reaches_exactly_the_frames_whose_taps_touch_it),
	  cmocka_unit_test(the_spare_bits_of_a_word_are_ignored),
	  cmocka_unit_test(means_give_the_formula), cmocka_unit_test(means_of_any_shape_are_exact),
	  cmocka_unit_test(a_mean_neither_overflows_nor_is_flushed),
	  cmocka_unit_test(a_long_mean_is_as_exact_as_a_short_one))
