// SPDX-License-Identifier: MIT
/* What multi-stage filters refuse, and how times, inexact gaps and changes pass through them. */
#include "engine.h"

#include <complex.h>
#include <dmaring/cascade.h>
#include <math.h>

static const struct dmaring_stream stream = { .format = DMARING_CF32_LE,
					      .channels = 1,
					      .rate_hz = 48000 };

#define assert_refused(input, words, ...)                                                       \
	assert_fails(dmaring_filter_open(&(struct dmaring_filter *){ NULL }, (input),           \
					 &(struct dmaring_filter_config){ __VA_ARGS__ }, NULL), \
		     EINVAL, words)
#define RESAMPLER(...)                           \
	.resampler = &(struct dmaring_resampler) \
	{                                        \
		__VA_ARGS__                      \
	}
#define CHANNELIZER(...)                             \
	.channelizer = &(struct dmaring_channelizer) \
	{                                            \
		__VA_ARGS__                          \
	}

TEST(a_bad_rate_is_refused_with_the_reason)
{
	const struct dmaring_stream unknown = { .format = DMARING_CF32_LE, .channels = 1 };

	assert_refused(&unknown, "needs the input's rate", RESAMPLER(.rate_hz = 1));
	assert_refused(&stream, "above 0 Hz", RESAMPLER(.rate_hz = NAN));
	assert_refused(&stream, "limit of 65536 times", RESAMPLER(.rate_hz = INFINITY));
	assert_refused(&stream, "below the limit", RESAMPLER(.rate_hz = 1e-6));
	assert_refused(&stream, "too many digits", RESAMPLER(.rate_hz = M_PI / 10000));
	assert_refused(&stream, "both set the rate", RESAMPLER(.rate_hz = 1), .decimation = 2);
	assert_refused(&stream, "Nyquist frequency of 4000 Hz",
		       RESAMPLER(.rate_hz = 8000, .transition_hz = 4000));
	assert_refused(&stream, "more taps than the limit",
		       RESAMPLER(.rate_hz = 8000, .transition_hz = 0.01));
	assert_refused(&stream, "20 to 130 dB", RESAMPLER(.rate_hz = 8000, .attenuation_db = 131));
	assert_refused(&stream, "reserved fields", RESAMPLER(.rate_hz = 8000, .reserved = { 1 }));
}

TEST(bad_bands_are_refused_with_the_reason)
{
	const struct dmaring_stream reals = { .format = DMARING_RI16_LE, .channels = 2 };
	const struct dmaring_taps two = { .values = (double[]){ 1, 1 }, .count = 2 };

	assert_refused(&stream, "2 to 65536 bands", CHANNELIZER(.bands = 0));
	assert_refused(&stream, "2 to 65536 bands", CHANNELIZER(.bands = 131072));
	assert_refused(&stream, "Use 1000 or 1024", CHANNELIZER(.bands = 1001));
	assert_refused(&stream, "even number of bands", CHANNELIZER(.bands = 15, .oversample = 2));
	assert_refused(&stream, "1 or 2", CHANNELIZER(.bands = 16, .oversample = 4));
	assert_refused(&stream, "branch_taps to 16",
		       CHANNELIZER(.bands = 65536, .branch_taps = 17));
	assert_refused(&stream, "odd number", CHANNELIZER(.bands = 2, .prototype = two),
		       .flags = DMARING_FILTER_ZERO_PHASE);
	assert_refused(&reals, "they are 0 to 4, as the input is real",
		       CHANNELIZER(.bands = 8, .subbands = (uint32_t[]){ 5 }, .subband_count = 1));
	assert_refused(
		&reals, "3 twice",
		CHANNELIZER(.bands = 8, .subbands = (uint32_t[]){ 3, 3 }, .subband_count = 2));
	assert_refused(&reals, "Keep fewer with subbands", CHANNELIZER(.bands = 65536));
}

TEST(other_bad_values_are_refused_with_the_reason)
{
	assert_refused(&stream, "less than one sample", .integration_s = 1e-6);
	assert_refused(&stream, "less than one sample", .integration_s = -1);
	assert_refused(&stream, "more than the limit", .integration = UINT64_MAX);
	assert_refused(&stream, "not both", .integration = 1, .integration_s = 1);
	assert_refused(&stream, "-300 to 300 dB", .gain_db = NAN);
	assert_refused(&stream, "for 2 channels, and the stream has 1",
		       .taps = { .values = (double[]){ 1, 1 }, .count = 1, .channels = 2 });
}

/* Kaiser's formula for 80 dB, as SciPy's firwin(63, 1 / 4, window=("kaiser", 7.85726)) gives it. */
TEST(the_default_prototype_is_kaisers)
{
	const struct dmaring_cascade *cascade;

	assert_ok(dmaring_cascade_design(
		&cascade, &stream, &(struct dmaring_filter_config){ CHANNELIZER(.bands = 4) }));
	assert_int_equal(cascade->stages->taps.count, 63);
	assert_true(fabs(cascade->stages->taps.values[31] - 0.24999417133551619) < 1e-12);
	assert_true(fabs(cascade->stages->taps.values[0] + 1.940441959756375e-05) < 1e-12);
	assert_true(cascade->delay == 31.0 / 4);
	assert_memory_equal(cascade->channel_offsets_hz, ((double[]){ -24000, -12000, 0, 12000 }),
			    sizeof(double[4]));
	dmaring_cascade_free(cascade);
}

static struct dmaring_span filter_ones(struct dmaring_filter *filter, struct dmaring_span in)
{
	float complex *ones = zeroed(in.frames, sizeof(*ones));
	struct dmaring_span out;

	for (size_t i = 0; i < in.frames; i++)
		ones[i] = 1;
	in.data = ones;
	assert_ok(dmaring_filter_process(filter, &in, &out));
	free(ones);
	return out;
}

TEST(a_mean_that_spans_an_inexact_gap_is_lost)
{
	struct dmaring_filter *filter =
		open_filter(&stream, &(struct dmaring_filter_config){ .integration = 10 }, 1);
	struct dmaring_span out = filter_ones(filter, (struct dmaring_span){ .frames = 25 });

	assert_int_equal(out.frames, 2);
	out = filter_ones(filter, (struct dmaring_span){ .frames = 24,
							 .index = 25,
							 .inexact = true,
							 .cause = DMARING_CAUSE_DMA });
	assert_true(out.inexact && out.lost == 1 && out.index == 3 && out.frames == 1);
	assert_int_equal(out.cause, DMARING_CAUSE_DMA);
	assert_true(*(const float *)out.data == 1);
	assert_ok(dmaring_filter_process(filter, NULL, &out));
	assert_true(!out.frames && !out.lost);
	dmaring_filter_close(filter);
}

TEST(a_time_follows_its_frame_through_the_stages)
{
	const struct dmaring_filter_config config = { RESAMPLER(.rate_hz = 441), .integration = 3 };
	struct dmaring_filter *filter = open_filter(&stream, &config, 1);
	const struct dmaring_span in = {
		.frames = 100, .time_index = 48100, .time_ns = 5 * NS_PER_S, .shift_hz = 7
	};
	struct dmaring_span out = filter_ones(filter, in);

	/* Mean 147 starts at input 48,000, which came 100 frames earlier. */
	assert_int_equal(out.time_index, 147);
	assert_in_range(5 * NS_PER_S - out.time_ns, 2083333 - 4, 2083333 + 4);
	assert_true(out.shift_hz == 7);
	dmaring_filter_close(filter);
}

TEST(a_change_reaches_the_first_stage)
{
	const struct dmaring_filter_config config = { RESAMPLER(.rate_hz = 4410), .max_taps = 3,
						      .gain_db = 20,
						      .flags = DMARING_FILTER_ZERO_PHASE };
	struct dmaring_filter *filter = open_filter(&stream, &config, 1);
	struct dmaring_change change = { .flags = DMARING_CHANGE_TAPS,
					 .taps = { .values = (double[]){ 1, 2, 1 }, .count = 3 },
					 .index = 4800 };
	const float complex *y;
	uint64_t first;

	assert_ok(dmaring_filter_change(filter, &change, &first));
	assert_int_equal(first, 441);
	y = filter_ones(filter, (struct dmaring_span){ .frames = 9600 }).data;
	assert_true(cabsf(y[400] - 10) < 2e-3 && cabsf(y[441] - 25) < 2 &&
		    cabsf(y[482] - 40) < 8e-3);
	dmaring_filter_close(filter);

	filter =
		open_filter(&stream, &(struct dmaring_filter_config){ CHANNELIZER(.bands = 4) }, 1);
	assert_fails(dmaring_filter_change(filter, &change, NULL), EINVAL, "no taps of its own");
	change.flags = DMARING_CHANGE_TUNING;
	assert_fails(dmaring_filter_change(filter, &change, NULL), EINVAL, "no tuning to change");
	dmaring_filter_close(filter);
}

RUN_TESTS(cmocka_unit_test(a_bad_rate_is_refused_with_the_reason),
	  cmocka_unit_test(bad_bands_are_refused_with_the_reason),
	  cmocka_unit_test(other_bad_values_are_refused_with_the_reason),
	  cmocka_unit_test(the_default_prototype_is_kaisers),
	  cmocka_unit_test(a_mean_that_spans_an_inexact_gap_is_lost),
	  cmocka_unit_test(a_time_follows_its_frame_through_the_stages),
	  cmocka_unit_test(a_change_reaches_the_first_stage))
