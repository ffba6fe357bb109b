// SPDX-License-Identifier: MIT
/*
 * A stream that moves between the engines again and again gives the CPU's output. This program
 * links its own dmaring_choice functions in place of the library's, which go by the clock.
 */
#include "dsp/choice.h"

#include "fixture.h"

#include <unistd.h>

static struct choice *current;
static double frames_noted[2];
static enum choice_start start = START_ON_GPU;
static bool moves_after_a_job;

enum choice_start dmaring_choice_open(struct choice *choice, const struct choice_job *job,
				      double gpu_start_s)
{
	(void)job;
	(void)gpu_start_s;
	current = choice;
	frames_noted[false] = frames_noted[true] = 0;
	return start;
}

void dmaring_choice_add_gpu(struct choice *choice)
{
	choice->on_gpu = true;
}

void dmaring_choice_note(struct choice *choice, double frames, double from_s, double to_s,
			 double gpu_start_s)
{
	(void)gpu_start_s;
	assert_true(to_s >= from_s);
	frames_noted[choice->on_gpu] += frames;
	choice->on_gpu |= moves_after_a_job;
}

static void submit_on(struct fixture *fixture, const char *engine, size_t spans)
{
	current->on_gpu = !strcmp(engine, "gpu");
	assert_ok(fixture_submit(fixture, fixture->submitted + spans));
	assert_string_equal(fixture_info(fixture)->engine, engine);
}

static struct fixture *open_fixture(struct work work)
{
	struct fixture *fixture = fixture_make(work);

	assert_ok(fixture_open(fixture, fixture_engine(DMARING_ENGINE_AUTO)));
	return fixture;
}

TEST(every_stage_keeps_its_state_with_spans_in_flight)
{
	for (int pageable = 0; pageable < 2; pageable++) {
		struct fixture *fixture = open_fixture((struct work){ .outputs = 2,
								      .spans = 12,
								      .span_frames = 1000,
								      .pageable = pageable,
								      .has_stages = true });

		for (size_t spans = 1; spans <= 3; spans++) {
			submit_on(fixture, "gpu", 4 - spans);
			submit_on(fixture, "cpu", spans);
			assert_contains(fixture_info(fixture)->path, "for the first output, ");
		}
		current->on_gpu = true;
		assert_ok(fixture_finish(fixture));
		assert_null(fixture_info(fixture)->warning);
		fixture_free(fixture);
	}
}

TEST(each_engine_is_credited_with_the_input_frames_that_it_completed)
{
	struct fixture *fixture = open_fixture((struct work){ .decimation = 4 });

	submit_on(fixture, "gpu", 2);
	assert_ok(fixture_collect_all(fixture));
	submit_on(fixture, "gpu", 1);
	submit_on(fixture, "cpu", 3);
	assert_ok(fixture_finish(fixture));
	/* The span that was in flight at the move was finished in no engine's time. */
	assert_true(frames_noted[true] == 2 * 3000 && frames_noted[false] == 3 * 3000);
	fixture_free(fixture);
}

TEST(a_gpu_that_fails_as_it_is_left_never_gets_the_stream_back)
{
	struct fixture *fixture = open_fixture((struct work){ .has_stages = true });

	submit_on(fixture, "gpu", 2);
	fake_cuda(inject)(FAKE_CUDA_DIE, 1, NULL);
	submit_on(fixture, "cpu", 1);
	current->on_gpu = true;
	assert_ok(fixture_finish(fixture));
	assert_string_equal(fixture_info(fixture)->engine, "cpu");
	assert_contains(fixture_info(fixture)->warning, "The CPU took over");
	fixture_free(fixture);
}

/* Empty spans let the filter see that the GPU has opened in the background. */
static void open_gpu_beside_cpu(struct dmaring_filter *filter, const void *data)
{
	struct dmaring_span none = { .data = data }, out;

	for (current->wants_gpu = true; !current->on_gpu; usleep(1000)) {
		assert_ok(dmaring_filter_process(filter, &none, &out));
		assert_contains(dmaring_filter_info(filter)->reason, "the CPU");
	}
	current->on_gpu = false;
}

/* The CPU's jobs are longer than the batches of a GPU with so little memory. */
TEST(a_move_within_a_retuned_span_keeps_the_new_tuning)
{
	const struct dmaring_stream stream = { .format = DMARING_CF32_LE,
					       .channels = 1,
					       .rate_hz = 1e6 };
	const struct dmaring_resampler resampler = { .rate_hz = 8000 };
	const struct dmaring_filter_config config = { .tune_hz = 1000, .resampler = &resampler };
	const struct dmaring_change change = { .flags = DMARING_CHANGE_TUNING,
					       .index = 100,
					       .tune_hz = 2000 };
	struct dmaring_span in = { .frames = 600000 }, outs[2];
	float *x = zeroed(2 * in.frames, sizeof(*x));
	struct dmaring_filter *filters[2];

	for (size_t i = 0; i < in.frames; i++)
		x[2 * i] = 1;
	in.data = x;
	start = START_ON_CPU;
	for (int moves = 0; moves < 2; moves++) {
		struct dmaring_engine_config engine =
			fixture_engine(moves ? DMARING_ENGINE_AUTO : DMARING_ENGINE_CPU);

		engine.gpu_memory_bytes = 2 * MIB;
		assert_ok(dmaring_filter_open(&filters[moves], &stream, &config, &engine));
		if (moves) {
			open_gpu_beside_cpu(filters[moves], x);
			moves_after_a_job = true;
		}
		assert_ok(dmaring_filter_change(filters[moves], &change, NULL));
		assert_ok(dmaring_filter_process(filters[moves], &in, &outs[moves]));
	}
	start = START_ON_GPU;
	moves_after_a_job = false;
	assert_int_equal(outs[0].frames, outs[1].frames);
	for (size_t i = 0; i < 2 * outs[0].frames; i++)
		assert_float_equal(((const float *)outs[0].data)[i],
				   ((const float *)outs[1].data)[i], 2e-5);
	assert_ok(dmaring_filter_process(filters[1], NULL, &outs[1]));
	assert_string_equal(dmaring_filter_info(filters[1])->engine, "gpu");
	dmaring_filter_close(filters[0]);
	dmaring_filter_close(filters[1]);
	free(x);
}

RUN_TESTS(cmocka_unit_test(a_move_within_a_retuned_span_keeps_the_new_tuning),
	  cmocka_unit_test(every_stage_keeps_its_state_with_spans_in_flight),
	  cmocka_unit_test(each_engine_is_credited_with_the_input_frames_that_it_completed),
	  cmocka_unit_test(a_gpu_that_fails_as_it_is_left_never_gets_the_stream_back))
