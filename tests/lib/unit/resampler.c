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

TEST(small_terms_give_the_formula)
{
	run_drawn_trials(40, 6000, draw_whole_terms);
}

TEST(any_decimal_gives_the_formula)
{
	run_drawn_trials(30, 4000, draw_any_decimal);
}

TEST(rates_far_apart_give_the_formula)
{
	run_drawn_trials(30, 30000, draw_far_apart);
}

RUN_TESTS(cmocka_unit_test(small_terms_give_the_formula),
	  cmocka_unit_test(any_decimal_gives_the_formula),
	  cmocka_unit_test(rates_far_apart_give_the_formula))
