// SPDX-License-Identifier: MIT
/* Resamplers and the planner's decimators, drawn at random, against their formulas in float64. */
#include "engine.h"
#include "stage-trial.h"

static void draw_rate(struct trial *trial, struct rng *rng, double rate_hz)
{
	struct trial_filter *filter = trial->filters;

	trial_draw_filter(trial, rng, filter);
	filter->config.resampler = &filter->resampler;
	filter->resampler.rate_hz = rate_hz;
	filter->resampler.attenuation_db = (double)PICK(rng, 0, 0, 0, 30, 130);
	trial->is_constant = !random_below(rng, 8);
}

static void draw_whole_terms(struct trial *trial, struct rng *rng)
{
	draw_rate(trial, rng,
		  (double)PICK(rng, 44100, 44100, 32000, 50000, 64000, 96000, 22050, 1125, 47000));
}

static void draw_any_decimal(struct trial *trial, struct rng *rng)
{
	draw_rate(trial, rng, (double)(1000000 + random_below(rng, 99000000)) / 1000);
}

static void draw_far_apart(struct trial *trial, struct rng *rng)
{
	draw_rate(trial, rng, (double)PICK(rng, 960, 48, 3000, 4800, 7, 480000, 1234567));
	if (trial->filters->resampler.rate_hz > TRIAL_RATE_HZ)
		trial->frames = trial->frames / 100 + 1;
}

/* In turn: an exact table, an interpolated one, and a decimator without and with tuning. */
static void draw_each_kernel(struct trial *trial, struct rng *rng)
{
	static const double rates_hz[] = { 32000, 47999.5, 960, 1600 };
	size_t kernel = trial->seed % ARRAY_SIZE(rates_hz);

	draw_rate(trial, rng, rates_hz[kernel]);
	trial->filters->resampler.attenuation_db = 40;
	trial->filters->config.tune_hz = kernel == 3 ? 7001 : 0;
	trial->channels = trial->filters->config.select ? trial->channels : PICK(rng, 1, 1, 2);
	trial->frames = kernel < 2 ? 700 : 9000;
	trial->longest_span = PICK(rng, 0, 8000);
	trial->is_constant = false;
}

/* More channels than a task takes, with so many NaN that their reaches nearly meet. */
static void draw_wide_frames(struct trial *trial, struct rng *rng)
{
	trial->channels = PICK(rng, 8, 17, 35);
	trial->nans = trial->format & DMARING_FORMAT_FLOAT ? trial->frames / 20 : 0;
	draw_rate(trial, rng, (double)PICK(rng, 32000, 64000, 47999, 2400));
	trial->filters->resampler.attenuation_db = 40;
}

/* Tuned decimators that share their input, though their taps differ in length. */
static void draw_receivers(struct trial *trial, struct rng *rng)
{
	trial->count = PICK(rng, 2, 3);
	for (struct trial_filter *filter = trial->filters; filter < trial->filters + trial->count;
	     filter++) {
		filter->config.resampler = &filter->resampler;
		filter->config.flags = PICK(rng, 0, DMARING_FILTER_ZERO_PHASE);
		filter->config.tune_hz = (double)PICK(rng, 0, 1234);
		filter->resampler.rate_hz = 960;
		filter->resampler.attenuation_db = (double)PICK(rng, 60, 80);
	}
}

/* Terms above 2^58, and the most upsampling. */
static void draw_limits(struct trial *trial, struct rng *rng)
{
	static const double rates_hz[] = { 1234.5678901234567, 246.91357802469136,
					   TRIAL_RATE_HZ * (double)DMARING_MAX_UPSAMPLING };
	size_t limit = trial->seed % ARRAY_SIZE(rates_hz);

	trial->channels = 1;
	draw_rate(trial, rng, rates_hz[limit]);
	if (limit == 2) {
		trial->first = min_u64(trial->first, 12345);
		trial->frames = 3;
		trial->gpu_memory_bytes = trial->gaps = 0;
	}
}

TEST(each_kernel_gives_the_formula)
{
	run_drawn_trials(48, 1, draw_each_kernel);
}

TEST(small_terms_give_the_formula)
{
	run_drawn_trials(24, 6000, draw_whole_terms);
}

TEST(any_decimal_gives_the_formula)
{
	run_drawn_trials(16, 4000, draw_any_decimal);
}

TEST(rates_far_apart_give_the_formula)
{
	run_drawn_trials(20, 30000, draw_far_apart);
}

TEST(a_nan_stays_in_its_channel_and_its_reach)
{
	run_drawn_trials(16, 1500, draw_wide_frames);
}

TEST(a_bank_of_decimators_gives_the_formula)
{
	run_drawn_trials(8, 12000, draw_receivers);
}

TEST(rates_at_the_limits_give_the_formula)
{
	run_drawn_trials(6, 30000, draw_limits);
}

RUN_TESTS(cmocka_unit_test(each_kernel_gives_the_formula),
	  cmocka_unit_test(small_terms_give_the_formula),
	  cmocka_unit_test(any_decimal_gives_the_formula),
	  cmocka_unit_test(rates_far_apart_give_the_formula),
	  cmocka_unit_test(a_nan_stays_in_its_channel_and_its_reach),
	  cmocka_unit_test(a_bank_of_decimators_gives_the_formula),
	  cmocka_unit_test(rates_at_the_limits_give_the_formula))
