// SPDX-License-Identifier: MIT
/* Taps for each channel, and sums of channels, drawn at random, against float64. */
#include "engine.h"
#include "stage-trial.h"

static void draw_beam(struct trial *trial, struct rng *rng, struct trial_filter *filter,
		      size_t taps)
{
	struct dmaring_filter_config *config = &filter->config;
	size_t inputs = trial_draw_filter(trial, rng, filter);
	bool sums = random_below(rng, 3);

	config->flags |= sums ? DMARING_FILTER_SUM : 0;
	config->flags |= random_below(rng, 8) ? 0 : DMARING_FILTER_FLOAT64;
	config->tune_hz = random_below(rng, 4) ? 0 : rint(20000 * random_real(rng));
	config->decimation = PICK(rng, 1, 1, 1, 2, 3, 16, 50);
	config->taps = random_taps(rng, taps, !sums || random_below(rng, 4) ? inputs : 0,
				   !random_below(rng, 5));
}

static void draw_short_taps(struct trial *trial, struct rng *rng)
{
	trial->count = PICK(rng, 1, 1, 3);
	for (size_t i = 0; i < trial->count; i++)
		draw_beam(trial, rng, &trial->filters[i], PICK(rng, 1, 1, 3, 31, 257, 601));
}

static void draw_long_taps(struct trial *trial, struct rng *rng)
{
	trial->channels = 2;
	trial->gpu_memory_bytes = 0;
	draw_beam(trial, rng, trial->filters, PICK(rng, 2049, 4097, 9001));
	if (trial->filters->config.decimation == 1)
		trial->frames = trial->frames / 3 + 1;
}

/* An array: many channels, and beams that are alike but for their taps. */
static void draw_array(struct trial *trial, struct rng *rng)
{
	size_t taps = PICK(rng, 1, 9, 65);

	trial->channels = PICK(rng, 8, 17, 64);
	trial->count = PICK(rng, 1, 5, TRIAL_FILTERS);
	trial->frames = trial->frames / (int64_t)trial->count + 1;
	trial->is_constant = !random_below(rng, 8);
	for (size_t i = 0; i < trial->count; i++)
		trial->filters[i].config = (struct dmaring_filter_config){
			.taps = random_taps(rng, taps, trial->channels, false),
			.flags = DMARING_FILTER_SUM,
		};
}

/* Their prepared taps fit in no cache, so the CPU filters several blocks together. */
static void draw_large_array(struct trial *trial, struct rng *rng)
{
	trial->format = trial->seed % 2 ? DMARING_CF32_LE : DMARING_RI16_LE;
	trial->nans = trial->seed % 2;
	trial->channels = 35;
	trial->count = TRIAL_FILTERS;
	trial->frames = 2700;
	trial->longest_span = trial->gaps = 0;
	trial->gpu_memory_bytes = 0;
	for (size_t i = 0; i < trial->count; i++)
		trial->filters[i].config = (struct dmaring_filter_config){
			.taps = random_taps(rng, 41, trial->channels, false),
			.flags = DMARING_FILTER_SUM,
		};
}

/* Equal terms all round the same way. */
static void draw_equal_channels(struct trial *trial, struct rng *rng)
{
	struct dmaring_taps taps =
		random_taps(rng, PICK(rng, 1, 41), trial->seed % 2 * 4096, false);

	for (size_t i = 0; i < taps.count * max_u64(taps.channels, 1); i++)
		((double *)taps.values)[i] = 0.1;
	trial->format = DMARING_RF32_LE;
	trial->channels = 4096;
	trial->is_constant = true;
	trial->gpu_memory_bytes = trial->nans = trial->gaps = 0;
	trial->filters->config =
		(struct dmaring_filter_config){ .taps = taps, .flags = DMARING_FILTER_SUM };
}

TEST(short_taps_give_the_formula)
{
	run_drawn_trials(40, 5000, draw_short_taps);
}

TEST(long_taps_give_the_formula)
{
	run_drawn_trials(8, 15000, draw_long_taps);
}

TEST(an_array_gives_the_formula)
{
	run_drawn_trials(10, 10000, draw_array);
}

TEST(a_large_array_gives_the_formula)
{
	run_drawn_trials(2, 1, draw_large_array);
}

TEST(many_equal_channels_keep_the_bound)
{
	run_drawn_trials(4, 150, draw_equal_channels);
}

#define CHANGED_CHANNELS 19
#define CHANGED_FRAMES 3000
#define LATER_TAPS 201

/* Frame @n at the input's rate, of one @channel or, if it @sums, of all. */
static double changed_frame(const double *x, const struct dmaring_taps *taps, size_t n,
			    size_t channel, bool sums)
{
	double y = 0;

	for (size_t c = channel; c < (sums ? CHANGED_CHANNELS : channel + 1); c++) {
		const double *h = taps->values + (taps->channels ? c * taps->count : 0);

		for (size_t k = 0; k < taps->count; k++)
			y += h[k] * x[(n - k) * CHANGED_CHANNELS + c];
	}
	return y;
}

static void try_change(struct rng *rng, const double *x, uint32_t decimation, bool sums,
		       size_t sets)
{
	const struct dmaring_stream stream = { .format = DMARING_RF64_LE,
					       .channels = CHANGED_CHANNELS };
	const struct dmaring_filter_config config = {
		.taps = random_taps(rng, 5, sets, false),
		.max_taps = LATER_TAPS,
		.decimation = decimation,
		.flags = DMARING_FILTER_FLOAT64 | DMARING_FILTER_PAD_REFLECT |
			 (sums ? DMARING_FILTER_SUM : 0),
	};
	const struct dmaring_change change = { .flags = DMARING_CHANGE_TAPS,
					       .taps = random_taps(rng, LATER_TAPS, sets, false),
					       .index = CHANGED_FRAMES / 3 };
	struct dmaring_filter *filter = open_filter(&stream, &config, 2);
	size_t channels = sums ? 1 : CHANGED_CHANNELS;
	struct dmaring_span out;

	assert_ok(dmaring_filter_change(filter, &change, NULL));
	assert_ok(dmaring_filter_process(
		filter, &(struct dmaring_span){ .data = x, .frames = CHANGED_FRAMES }, &out));
	assert_int_equal(out.frames, CHANGED_FRAMES / decimation);
	for (size_t i = config.taps.count * channels; i < out.frames * channels; i++) {
		size_t n = i / channels * decimation;
		double expected = changed_frame(x, n < change.index ? &config.taps : &change.taps,
						n, i % channels, sums);

		/* The noise and the taps are below 1, and the offsets must not count. */
		require(fabs(((const double *)out.data)[i] - expected) < 1e-4,
			"frame %zu of channel %zu is %.12g, not %.12g (%s)", i / channels,
			i % channels, ((const double *)out.data)[i], expected,
			dmaring_filter_info(filter)->path);
	}
	dmaring_filter_close(filter);
	free((void *)config.taps.values);
	free((void *)change.taps.values);
}

/* The CPU also removes each channel's float64 offset, which float32 could not hold. */
TEST(the_taps_of_each_channel_can_change)
{
	double *x = zeroed(CHANGED_FRAMES * CHANGED_CHANNELS, sizeof(*x));
	double offset = test_engine() == DMARING_ENGINE_CPU ? 1e5 : 0;
	struct rng rng = rng_seed(1);

	for (size_t i = 0; i < CHANGED_FRAMES * CHANGED_CHANNELS; i++)
		x[i] = offset * (double)(i % CHANGED_CHANNELS) + random_real(&rng);
	for (uint32_t decimation = 1; decimation <= 12; decimation += 11) {
		try_change(&rng, x, decimation, false, CHANGED_CHANNELS);
		try_change(&rng, x, decimation, true, CHANGED_CHANNELS);
		try_change(&rng, x, decimation, true, 0);
	}
	free(x);
}

RUN_TESTS(cmocka_unit_test(short_taps_give_the_formula),
	  cmocka_unit_test(long_taps_give_the_formula),
	  cmocka_unit_test(an_array_gives_the_formula),
	  cmocka_unit_test(a_large_array_gives_the_formula),
	  cmocka_unit_test(many_equal_channels_keep_the_bound),
	  cmocka_unit_test(the_taps_of_each_channel_can_change))
