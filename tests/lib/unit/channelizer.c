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

TEST(the_most_bands_give_the_formula)
{
	run_drawn_trials(8, 250000, draw_the_most_bands);
}

TEST(means_give_the_formula)
{
	run_drawn_trials(30, 20000, draw_means);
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
	  cmocka_unit_test(the_most_bands_give_the_formula),
	  cmocka_unit_test(means_give_the_formula),
	  cmocka_unit_test(a_long_mean_is_as_exact_as_a_short_one))
