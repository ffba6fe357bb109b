// SPDX-License-Identifier: MIT
/* The filter's interface. property.c checks what it computes. */
#include "engine.h"

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct dmaring_stream floats = { .format = DMARING_RF32_LE,
					      .channels = 1,
					      .rate_hz = 1000 };
static const struct dmaring_filter_config three_taps = {
	.taps = { .values = (const double[]){ 1, 10, 100 }, .count = 3 }
};

TEST(process_gives_each_output_as_soon_as_it_can)
{
	struct dmaring_filter_config config = three_taps;
	const float x[] = { 1, 2, 3 }, expected[] = { 12, 123, 230 };
	struct dmaring_filter *filter;
	struct dmaring_span out;

	config.flags = DMARING_FILTER_ZERO_PHASE;
	filter = open_filter(&floats, &config, 1);
	for (size_t i = 0; i <= ARRAY_SIZE(x); i++) {
		struct dmaring_span in = { .data = x + i, .frames = 1, .index = i };

		assert_ok(dmaring_filter_process(filter, i < ARRAY_SIZE(x) ? &in : NULL, &out));
		assert_int_equal(out.frames, i > 0);
		if (i)
			assert_float_equal(*(const float *)out.data, expected[i - 1], 1e-3);
	}
	assert_fails(dmaring_filter_process(filter, NULL, &out), EINVAL, "has ended");
	dmaring_filter_close(filter);
}

TEST(one_tap_is_exact)
{
	const struct dmaring_stream stream = { .format = DMARING_RI16_LE, .channels = 2 };
	const struct dmaring_filter_config config = { .select = (const uint32_t[]){ 1 },
						      .select_count = 1 };
	const int16_t x[] = { 9, -32768, 9, 1, 9, 32767 };
	const float expected[] = { -1, 0x1p-15f, 1 - 0x1p-15f };
	struct dmaring_filter *filter = open_filter(&stream, &config, 1);
	struct dmaring_span out;

	assert_ok(dmaring_filter_process(filter, &(struct dmaring_span){ .data = x, .frames = 3 },
					 &out));
	assert_int_equal(out.frames, 3);
	assert_memory_equal(out.data, expected, sizeof(expected));
	dmaring_filter_close(filter);
}

TEST(a_wrong_span_is_refused_and_changes_nothing)
{
	struct dmaring_filter *filter = open_filter(&floats, &three_taps, 1);
	struct dmaring_span in = { .data = (const float[]){ 1, 2 }, .frames = 2, .index = 7 }, out;
	float y[2];

	assert_ok(dmaring_filter_process(filter, &in, &out));
	in.index = 10;
	assert_fails(dmaring_filter_process(filter, &in, &out), EINVAL, "ended at 9");
	in.index = 9;
	assert_fails(dmaring_filter_submit(filter, &in, y, 1, 0), EINVAL, "may need 2");
	assert_ok(dmaring_filter_process(filter, &in, &out));
	assert_float_equal(*(const float *)out.data, 121, 1e-3);
	dmaring_filter_close(filter);
}

TEST(a_full_queue_is_busy_and_closes_cleanly)
{
	struct dmaring_filter *filter = open_filter(&floats, &three_taps, 1);
	uint32_t depth = dmaring_filter_info(filter)->queue_depth;
	float *y = dmaring_filter_alloc(filter, (depth + 1) * sizeof(*y));
	struct dmaring_span in = { .data = (const float[]){ 1 }, .frames = 1 }, out;

	assert_int_equal(dmaring_filter_collect(filter, &out), 0);
	for (; in.index < depth; in.index++)
		assert_ok(dmaring_filter_submit(filter, &in, y + in.index, 1, 0));
	assert_fails(dmaring_filter_submit(filter, &in, y + depth, 1, 0), EBUSY, "collect");
	dmaring_filter_close(filter);
}

TEST(a_forked_child_still_sees_what_the_cpu_made)
{
	const struct dmaring_engine_config engine = { .engine = DMARING_ENGINE_CPU, .threads = 1 };
	struct dmaring_span span = { .data = (const float[]){ 5 }, .frames = 1 };
	struct dmaring_filter *filter;
	int status;

	assert_ok(dmaring_filter_open(&filter, &floats, &three_taps, &engine));
	assert_ok(dmaring_filter_process(filter, &span, &span));
	if (!fork())
		_exit((int)lroundf(*(const float *)span.data));
	assert_true(wait(&status) > 0 && WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 5);
	dmaring_filter_close(filter);
}

TEST(time_and_cause_survive_decimation)
{
	const struct dmaring_filter_config config = { .decimation = 4 };
	struct dmaring_filter *filter = open_filter(&floats, &config, 1);
	const float x[8] = { 0 };
	struct dmaring_span in = { .data = x,
				   .frames = 8,
				   .index = 8,
				   .lost = 8,
				   .cause = DMARING_CAUSE_FPGA,
				   .time_ns = 5 * NS_PER_S,
				   .time_index = 15 },
			    out;

	assert_ok(dmaring_filter_process(filter, &in, &out));
	assert_int_equal(out.lost, 2);
	assert_int_equal(out.cause, DMARING_CAUSE_FPGA);
	assert_int_equal(out.time_index, 3);
	assert_int_equal(out.time_ns, 5 * NS_PER_S - 3 * NS_PER_MS);
	dmaring_filter_close(filter);
}

TEST(a_senders_retuning_reaches_the_output)
{
	struct dmaring_span in = { .data = (const float[]){ 1 }, .frames = 1, .shift_hz = 250 },
			    out;
	struct dmaring_filter *filter = open_filter(&floats, &three_taps, 1);

	assert_ok(dmaring_filter_process(filter, &in, &out));
	assert_float_equal(out.shift_hz, 250, 0);
	assert_ok(dmaring_filter_process(filter, NULL, &out));
	assert_float_equal(out.shift_hz, 250, 0);
	dmaring_filter_close(filter);
}

TEST(impossible_filters_are_refused_at_once)
{
	struct dmaring_stream stream = floats;
	struct dmaring_filter_config config = three_taps;
	double *taps = zeroed(DMARING_MAX_TAPS, sizeof(*taps));
	struct dmaring_filter *filter;

	config.reserved[2] = 1;
	assert_fails(dmaring_filter_open(&filter, &stream, &config, NULL), EINVAL, "reserved");
	config = (struct dmaring_filter_config){ .taps = { .values = (const double[]){ NAN },
							   .count = 1 } };
	assert_fails(dmaring_filter_open(&filter, &stream, &config, NULL), EINVAL, "tap 0");
	config.taps = (struct dmaring_taps){ .values = taps, .count = DMARING_MAX_TAPS + 1 };
	assert_fails(dmaring_filter_open(&filter, &stream, &config, NULL), EINVAL, "limit");

	config.taps.count = DMARING_MAX_TAPS;
	config.flags = DMARING_FILTER_PAD_REFLECT | DMARING_FILTER_FLOAT64;
	stream.format = DMARING_CF64_LE;
	stream.channels = DMARING_MAX_CHANNELS;
	assert_fails(dmaring_filter_open(&filter, &stream, &config, NULL), ENOMEM, "MiB of memory");
	free(taps);
}

RUN_TESTS(cmocka_unit_test(process_gives_each_output_as_soon_as_it_can),
	  cmocka_unit_test(one_tap_is_exact),
	  cmocka_unit_test(a_wrong_span_is_refused_and_changes_nothing),
	  cmocka_unit_test(a_full_queue_is_busy_and_closes_cleanly),
	  cmocka_unit_test(a_forked_child_still_sees_what_the_cpu_made),
	  cmocka_unit_test(time_and_cause_survive_decimation),
	  cmocka_unit_test(a_senders_retuning_reaches_the_output),
	  cmocka_unit_test(impossible_filters_are_refused_at_once))
