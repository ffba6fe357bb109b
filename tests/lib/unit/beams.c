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

RUN_TESTS(cmocka_unit_test(short_taps_give_the_formula),
	  cmocka_unit_test(long_taps_give_the_formula),
	  cmocka_unit_test(an_array_gives_the_formula))
