// SPDX-License-Identifier: MIT
/* Resamplers of shapes that random rates seldom give, against their formulas in float64. */
#include "engine.h"
#include "stage-trial.h"

static struct dmaring_resampler *draw_rate(struct trial *trial, struct rng *rng, double rate_hz)
{
	struct trial_filter *filter = trial->filters;

	trial_draw_filter(trial, rng, filter);
	filter->config.resampler = &filter->resampler;
	filter->resampler.rate_hz = rate_hz;
	return &filter->resampler;
}

/* So weak a filter goes down by about 2,000 in one stage, of over 2,000 taps a phase. */
static void draw_long_phases(struct trial *trial, struct rng *rng)
{
	struct dmaring_resampler *resampler =
		draw_rate(trial, rng, random_below(rng, 2) ? 12.8 : 13);

	resampler->transition_hz = 0.45 * resampler->rate_hz;
	resampler->attenuation_db = 20;
	trial->is_constant = !random_below(rng, 3);
}

/* Some frames lie so little after an input that only exact arithmetic finds their newest sample. */
static void draw_long_terms(struct trial *trial, struct rng *rng)
{
	static const double rates_hz[] = { 35999.99999999999, 36000.00000000001, 57599.99999999999,
					   28799.999999999996, 44100.000000000015 };

	draw_rate(trial, rng, rates_hz[random_below(rng, ARRAY_SIZE(rates_hz))]);
	trial->format = PICK(rng, DMARING_CF32_LE, DMARING_RF32_LE);
	trial->first = (int64_t)PICK(rng, 0, 12345);
	trial->nans = trial->frames / 200;
}

static void draw_many_channels(struct trial *trial, struct rng *rng)
{
	trial->channels = PICK(rng, 33, 70);
	draw_rate(trial, rng, (double)PICK(rng, 44100, 32000, 47999, 96000));
	trial->nans *= 20;
}

static void draw_highest_rate(struct trial *trial, struct rng *rng)
{
	trial->channels = 1;
	draw_rate(trial, rng,
		  (double)TRIAL_RATE_HZ * DMARING_MAX_UPSAMPLING - (double)PICK(rng, 0, 1));
	/* Otherwise so short an output would end before the signal came. */
	trial->filters->config.flags |= DMARING_FILTER_ZERO_PHASE;
	trial->frames = 1 + trial->frames % 3;
	trial->gaps = trial->nans = 0;
	trial->gpu_memory_bytes = 1024 * MIB;
}

TEST(long_phases_give_the_formula)
{
	run_drawn_trials(8, 40000, draw_long_phases);
}

TEST(long_terms_put_nan_in_the_right_frames)
{
	run_drawn_trials(12, 3000, draw_long_terms);
}

TEST(many_channels_give_the_formula)
{
	run_drawn_trials(8, 600, draw_many_channels);
}

TEST(the_highest_rate_gives_the_formula)
{
	run_drawn_trials(8, 40, draw_highest_rate);
}

RUN_TESTS(cmocka_unit_test(long_phases_give_the_formula),
	  cmocka_unit_test(long_terms_put_nan_in_the_right_frames),
	  cmocka_unit_test(many_channels_give_the_formula),
	  cmocka_unit_test(the_highest_rate_gives_the_formula))
