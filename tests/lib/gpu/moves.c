// SPDX-License-Identifier: MIT
/*
 * A stream that moves between the engines again and again gives the CPU's output. This program
 * links its own dmaring_choice functions in place of the library's, which go by the clock.
 */
#include "dsp/choice.h"

#include "fixture.h"

static struct choice *current;
static double frames_noted[2];

enum choice_start dmaring_choice_open(struct choice *choice, const struct choice_job *job,
				      double gpu_start_s)
{
	(void)job;
	(void)gpu_start_s;
	current = choice;
	frames_noted[false] = frames_noted[true] = 0;
	return START_ON_GPU;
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

RUN_TESTS(cmocka_unit_test(every_stage_keeps_its_state_with_spans_in_flight),
	  cmocka_unit_test(each_engine_is_credited_with_the_input_frames_that_it_completed),
	  cmocka_unit_test(a_gpu_that_fails_as_it_is_left_never_gets_the_stream_back))
