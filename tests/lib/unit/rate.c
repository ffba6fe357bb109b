// SPDX-License-Identifier: MIT
/* What --out-rate promises, measured with tones. Only the delay comes from the planner. */
#include "engine.h"

#include <complex.h>
#include <dmaring/cascade.h>
#include <math.h>

#define CHECKED_FRAMES 150

struct request {
	double from_hz, to_hz, transition_hz, attenuation_db;
	uint32_t flags;
};

/* Returns the largest difference from @gain times the tone, away from the ends, in dB. */
static double tone_error_db(const struct request *request, struct dmaring_filter *filter,
			    double delay, double tone_hz, double gain)
{
	const struct dmaring_filter_info *info = dmaring_filter_info(filter);
	double ratio = request->to_hz / request->from_hz, worst = 0;
	size_t skipped = (size_t)(info->reach * ratio) + 2;
	size_t frames = (size_t)(2 * info->reach + (CHECKED_FRAMES + 4) / fmin(ratio, 1));
	double complex phasor = 1, step = cexp(2 * M_PI * I * tone_hz / request->from_hz);
	float complex *x = zeroed(frames, sizeof(*x));
	struct dmaring_span out;

	for (size_t i = 0; i < frames; i++, phasor *= step)
		x[i] = (float complex)phasor;
	assert_ok(dmaring_filter_restart(filter));
	assert_ok(dmaring_filter_process(
		filter, &(struct dmaring_span){ .data = x, .frames = frames }, &out));
	assert_true(out.frames >= skipped + CHECKED_FRAMES);
	for (size_t m = skipped; m < out.frames; m++) {
		double complex expected =
			gain * cexp(2 * M_PI * I * tone_hz * ((double)m - delay) / request->to_hz);

		worst = fmax(worst, cabs(((const float complex *)out.data)[m] - expected));
	}
	free(x);
	return 20 * log10(worst);
}

static void check_response(struct request request)
{
	const struct dmaring_stream stream = { .format = DMARING_CF32_LE,
					       .channels = 1,
					       .rate_hz = request.from_hz };
	const struct dmaring_resampler resampler = { .rate_hz = request.to_hz,
						     .transition_hz = request.transition_hz,
						     .attenuation_db = request.attenuation_db };
	const struct dmaring_filter_config config = { .resampler = &resampler,
						      .flags = request.flags };
	double stop_hz = fmin(request.from_hz, request.to_hz) / 2, passed = -INFINITY,
	       stopped = -INFINITY;
	double pass_hz =
		stop_hz - (request.transition_hz != 0 ? request.transition_hz : stop_hz / 5);
	double db = request.attenuation_db != 0 ? request.attenuation_db : 80;
	struct dmaring_filter *filter = open_filter(&stream, &config, 1);
	const struct dmaring_cascade *cascade;

	assert_ok(dmaring_cascade_design(&cascade, &stream, &config));
	assert_true(cascade->stream.rate_hz == request.to_hz);
	assert_true(!(request.flags & DMARING_FILTER_ZERO_PHASE) == (cascade->delay != 0));
	for (int i = 0; i < 8; i++)
		passed = fmax(passed, tone_error_db(&request, filter, cascade->delay,
						    pass_hz * (1 - pow(i / 7.0, 3)), 1));
	/* The edge, and the edges of the bands that each stage folds onto the output's. */
	for (size_t i = 0; request.to_hz < request.from_hz && i < cascade->stage_count; i++) {
		double edge_hz = fabs(cascade->stages[i].stream.rate_hz - stop_hz);

		for (int n = 0; n < 6 && edge_hz + n * stop_hz / 60 <= request.from_hz / 2; n++)
			stopped = fmax(stopped, tone_error_db(&request, filter, 0,
							      edge_hz + n * stop_hz / 60, 0));
	}
	print_message("%.10g to %.10g Hz: error %.1f dB, stopped %.1f dB, by", request.from_hz,
		      request.to_hz, passed, stopped);
	for (const struct dmaring_stage *stage = cascade->stages;
	     stage < cascade->stages + cascade->stage_count; stage++)
		print_message(" %.0f/%.0f (%zu)", (double)stage->up, (double)stage->down,
			      stage->taps.count);
	print_message("\n");
	assert_true(passed <= 6 - db && stopped <= -db);
	dmaring_cascade_free(cascade);
	dmaring_filter_close(filter);
}

TEST(tones_pass_at_their_time_and_the_rest_is_stopped)
{
	static const double rates_hz[][2] = {
		{ 48000, 44100 },   { 44100, 48000 },
		{ 2048000, 48000 }, { 2048000, 44100 },
		{ 1536000, 96000 }, { 50, 1 },
		{ 1000, 1 },	    { 997, 1 },
		{ 48000, 47999 },   { 48000, 48000.001 },
		{ 8000, 192000 },   { 0.3, 0.2 },
		{ 3, 2000.7 },	    { 1e6 / 3, 48000 },
		{ 12345.678, 1.5 }, { 2, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rates_hz); i++)
		check_response((struct request){ rates_hz[i][0], rates_hz[i][1], 0, 0,
						 i % 2 ? 0 : DMARING_FILTER_ZERO_PHASE });
}

TEST(the_transition_and_the_attenuation_are_met)
{
	static const struct request requests[] = {
		{ 48000, 44100, 100, 0, 0 },
		{ 44100, 48000, 100, 0, DMARING_FILTER_ZERO_PHASE },
		{ 48000, 96000, 50, 100, 0 },
		{ 48000, 44100, 0, 120, 0 },
		{ 48000, 44100.01, 0, 120, 0 },
		{ 2048000, 48000, 500, 110, 0 },
		{ 2048000, 48000, 20000, 20, 0 },
		{ 8000, 44100, 3900, 40, 0 },
		{ 48000, 47952, 480, 100, 0 },
		{ 44100, 5569, 0, 120, 0 },
		{ 1000, 999, 474.525, 30, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		check_response(requests[i]);
}

/* Each engine is quickest at these, and a recording's plan should not change by accident. */
TEST(common_ratios_take_their_best_routes)
{
	static const struct {
		double from_hz, to_hz;
		uint64_t downs[4];
	} routes[] = {
		{ 48000, 44100, { 160 } },
		{ 50, 1, { 25, 2 } },
		{ 1000, 1, { 50, 10, 2 } },
		{ 1536000, 96000, { 8, 2 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		const struct dmaring_stream stream = { .format = DMARING_CF32_LE,
						       .channels = 1,
						       .rate_hz = routes[i].from_hz };
		const struct dmaring_resampler resampler = { .rate_hz = routes[i].to_hz };
		const struct dmaring_cascade *cascade;

		assert_ok(dmaring_cascade_design(
			&cascade, &stream,
			&(struct dmaring_filter_config){ .resampler = &resampler }));
		for (size_t n = 0; n < ARRAY_SIZE(routes->downs); n++)
			assert_int_equal(n < cascade->stage_count ? cascade->stages[n].down : 0,
					 routes[i].downs[n]);
		dmaring_cascade_free(cascade);
	}
}

/* The frames of a stream from index @first, where each stage's rounding up could add one. */
static uint64_t frames_made(struct dmaring_filter *filter, uint64_t first, size_t frames,
			    uint64_t *first_output)
{
	float *x = zeroed(frames, sizeof(*x));
	struct dmaring_span out, end;

	assert_ok(dmaring_filter_restart(filter));
	assert_ok(dmaring_filter_process(
		filter, &(struct dmaring_span){ .data = x, .frames = frames, .index = first },
		&out));
	assert_ok(dmaring_filter_process(filter, NULL, &end));
	*first_output = out.index;
	free(x);
	return out.frames + end.frames;
}

TEST(the_count_is_exact_and_does_not_drift)
{
	const struct dmaring_stream stream = { .format = DMARING_RF32_LE,
					       .channels = 1,
					       .rate_hz = 204.8 };
	const struct dmaring_resampler resampler = { .rate_hz = 4.41 };
	struct dmaring_filter *filter =
		open_filter(&stream, &(struct dmaring_filter_config){ .resampler = &resampler }, 1);
	uint64_t first_output;

	assert_int_equal(dmaring_filter_info(filter)->up, 441);
	assert_int_equal(dmaring_filter_info(filter)->down, 20480);
	for (uint64_t n = 1; n < 600; n += 3) {
		uint64_t first = n % 2 ? 0 : (UINT64_C(1) << 50) + n * n;

		assert_int_equal(frames_made(filter, first, n, &first_output),
				 div_up((first + n) * 441, 20480) - div_up(first * 441, 20480));
		assert_int_equal(first_output, div_up(first * 441, 20480));
	}
	dmaring_filter_close(filter);
}

RUN_TESTS(cmocka_unit_test(tones_pass_at_their_time_and_the_rest_is_stopped),
	  cmocka_unit_test(the_transition_and_the_attenuation_are_met),
	  cmocka_unit_test(common_ratios_take_their_best_routes),
	  cmocka_unit_test(the_count_is_exact_and_does_not_drift))
