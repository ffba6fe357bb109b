// SPDX-License-Identifier: MIT
/* Stages in a row, drawn at random, against their formulas in float64. */
#include "core/precision.h"
#include "engine.h"
#include "stage-trial.h"

static void draw_resampler(struct rng *rng, struct trial_filter *filter)
{
	static const double rates_hz[] = { 44100, 47999.123, 48000, 96000, 50000.5, 16000,
					   960,	  1234.5678, 8000,  11025, 192000,  37 };
	struct dmaring_resampler *resampler = &filter->resampler;

	filter->config.resampler = resampler;
	resampler->rate_hz = rates_hz[random_below(rng, ARRAY_SIZE(rates_hz))];
	resampler->attenuation_db = (double)PICK(rng, 0, 0, 40);
	if (!random_below(rng, 6))
		resampler->transition_hz = fmin(resampler->rate_hz, TRIAL_RATE_HZ) / 50;
	if (!random_below(rng, 3))
		resampler->taps = random_taps(rng, PICK(rng, 3, 41), 0, !random_below(rng, 4));
}

static void draw_channelizer(struct rng *rng, struct trial_filter *filter)
{
	struct dmaring_channelizer *channelizer = &filter->channelizer;

	filter->config.channelizer = channelizer;
	channelizer->bands = PICK(rng, 2, 3, 8, 15, 16, 30, 64);
	channelizer->oversample = channelizer->bands % 2 ? 1 : PICK(rng, 0, 2);
	channelizer->branch_taps = PICK(rng, 0, 1, 4);
}

static void draw_stages(struct trial *trial, struct rng *rng, struct trial_filter *filter)
{
	struct dmaring_filter_config *config = &filter->config;
	size_t inputs = trial_draw_filter(trial, rng, filter);

	config->flags |= PICK(rng, 0, 0, 0, 0, DMARING_FILTER_FLOAT64, DMARING_FILTER_COMPLEX);
	config->tune_hz = random_below(rng, 4) ? 0 : rint(20000 * random_real(rng));
	if (!random_below(rng, 3)) {
		size_t count = PICK(rng, 1, 5, 101), channels = PICK(rng, 0, 0, inputs);

		config->taps = random_taps(rng, count, channels, !random_below(rng, 4));
	}
	config->flags |= PICK(rng, 0, 0, 0, DMARING_FILTER_SUM);
	if (random_below(rng, 2))
		draw_resampler(rng, filter);
	else
		config->decimation = PICK(rng, 0, 0, 3);
	if (!random_below(rng, 3))
		draw_channelizer(rng, filter);
	if (!random_below(rng, 3))
		config->integration = PICK(rng, 1, 2, 7, 100);
	/* A plain copy would pass an infinity unchanged. */
	if (filter_copies(config) || filter->resampler.rate_hz == TRIAL_RATE_HZ)
		config->gain_db = 1;
}

static void draw_bank(struct trial *trial, struct rng *rng)
{
	trial->count = PICK(rng, 1, 1, 3);
	for (size_t i = 0; i < trial->count; i++)
		draw_stages(trial, rng, &trial->filters[i]);
}

TEST(any_stages_in_any_spans_give_their_formulas)
{
	run_drawn_trials(100, 2500, draw_bank);
}

/* Wide frames make jobs short, and so does little memory on a GPU. */
static void draw_long_span(struct trial *trial, struct rng *rng)
{
	trial->format = DMARING_CF64_LE;
	trial->channels = 64;
	trial->longest_span = 0;
	trial->threads = 1;
	trial->gpu_memory_bytes = 32 * MIB;
	trial->count = 2;
	for (struct trial_filter *filter = trial->filters; filter < trial->filters + 2; filter++) {
		draw_stages(trial, rng, filter);
		filter->config.select = filter->select;
		filter->config.select_count = 1;
		filter->config.taps.channels = 0;
		if (filter == trial->filters)
			filter->config.integration = PICK(rng, 1, 3, 1500);
	}
}

TEST(a_span_of_many_jobs_gives_the_same)
{
	run_drawn_trials(12, 12000, draw_long_span);
}

RUN_TESTS(cmocka_unit_test(any_stages_in_any_spans_give_their_formulas),
	  cmocka_unit_test(a_span_of_many_jobs_gives_the_same))
