// SPDX-License-Identifier: MIT
/* On the fake libcuda: each call in turn fails, kills the context or hangs, in a child process. */
#include "fixture.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A hang is mostly waiting, so several children run at once. */
#define AT_ONCE 8
#define NOT_REACHED 42

struct scenario {
	enum fake_cuda_fault fault;
	enum dmaring_engine engine;
	struct work work;
};

/* Two outputs of different folds go through the three streams; one goes through mapped memory. */
#define COPIED                                            \
	{                                                 \
		.outputs = 2, .spans = 5, .has_nan = true \
	}
#define STAGED                                                     \
	{                                                          \
		.spans = 5, .span_frames = 600, .has_stages = true \
	}
#define MAPPED                                        \
	{                                             \
		.format = DMARING_CI16_LE, .spans = 5 \
	}

/* Runs the GPU's leftover work, which must change nothing that the caller can see. */
static void wake_the_gpu(struct fixture *fixture)
{
	char *before = zeroed(FIXTURE_SLOTS, fixture->slot_bytes);

	for (size_t i = 0; i < FIXTURE_SLOTS; i++)
		memcpy(before + i * fixture->slot_bytes,
		       memset(fixture->slots[i], (int)i, fixture->slot_bytes), fixture->slot_bytes);
	fake_cuda(wake)();
	for (size_t i = 0; i < FIXTURE_SLOTS; i++)
		require(!memcmp(before + i * fixture->slot_bytes, fixture->slots[i],
				fixture->slot_bytes),
			"a late write reached slot %zu", i);
	free(before);
}

static void verify(struct fixture *fixture, const struct scenario *scenario, int ret)
{
	const char *warning = fixture_info(fixture)->warning;
	char first[1024];

	if (scenario->engine == DMARING_ENGINE_AUTO) {
		assert_ok(ret);
		require(!warning || strstr(warning, "The CPU took over"), "%s", warning);
		require(!warning || !strcmp(fixture_info(fixture)->engine, "cpu"),
			"it stayed on the GPU");
	} else if (ret) {
		unsigned long long index;

		snprintf(first, sizeof(first), "%s", dmaring_error());
		assert_contains(first, "unfinished from input index ");
		index = strtoull(strstr(first, "index ") + strlen("index "), NULL, 10);
		/* What was finished before the fault can still be had, and nothing after it. */
		fixture_collect_all(fixture);
		assert_int_equal(fixture->next[0], index);
		assert_int_equal(dmaring_bank_restart(fixture->bank), ret);
		assert_string_equal(dmaring_error(), first);
	}
	wake_the_gpu(fixture);
}

static int run_scenario(struct fixture *fixture, const struct scenario *scenario,
			unsigned long call)
{
	struct dmaring_engine_config engine = fixture_engine(scenario->engine);
	int ret;

	engine.gpu_memory_bytes = MIB;
	if (scenario->fault == FAKE_CUDA_HANG)
		engine.gpu_timeout_ms = 20;
	fake_cuda(inject)(scenario->fault, call, NULL);
	ret = fixture_open(fixture, engine);
	if (ret) {
		assert_int_equal(scenario->engine, DMARING_ENGINE_GPU);
		assert_contains(dmaring_error(), "GPU");
	} else {
		verify(fixture, scenario, fixture_finish(fixture));
	}
	fixture_free(fixture);
	/* Only a failed call to free something may leak, and then only that object. */
	if (scenario->fault == FAKE_CUDA_FAIL)
		assert_in_range(fake_cuda(count)().objects, 0, fake_cuda(count)().triggered);
	fake_cuda(wake)();
	return fake_cuda(count)().triggered ? 0 : NOT_REACHED;
}

/* Returns false if the child never made that many calls. */
static bool await_child(const pid_t *children, unsigned long call)
{
	int status;

	assert_int_equal(waitpid(children[call % AT_ONCE], &status, 0), children[call % AT_ONCE]);
	require(WIFEXITED(status) && WEXITSTATUS(status) % NOT_REACHED == 0,
		"the fault at call %lu gave status %#x", call, status);
	return WEXITSTATUS(status) != NOT_REACHED;
}

/* On a busy machine a time-out can come first, so stop only when no child reached its fault. */
static void fault_each_call(struct scenario scenario)
{
	struct fixture *fixture = fixture_make(scenario.work);
	unsigned long call = 1, reached = 0;
	pid_t children[AT_ONCE];

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	for (bool any = true; any;) {
		fflush(NULL);
		for (size_t i = 0; i < AT_ONCE; i++, call++) {
			children[call % AT_ONCE] = fork();
			if (!children[call % AT_ONCE])
				exit(run_scenario(fixture, &scenario, call));
		}
		any = false;
		for (unsigned long i = call - AT_ONCE; i < call; i++) {
			bool triggered = await_child(children, i);

			any |= triggered;
			reached += triggered;
		}
	}
	print_message("struck each of %lu calls\n", reached);
	assert_true(reached > 100);
	fixture_free(fixture);
}

TEST(the_cpu_goes_on_after_a_call_fails)
{
	fault_each_call((struct scenario){ FAKE_CUDA_FAIL, DMARING_ENGINE_AUTO, COPIED });
}

TEST(the_cpu_goes_on_after_the_context_dies)
{
	fault_each_call((struct scenario){ FAKE_CUDA_DIE, DMARING_ENGINE_AUTO, MAPPED });
}

TEST(the_cpu_goes_on_after_a_hang)
{
	fault_each_call((struct scenario){ FAKE_CUDA_HANG, DMARING_ENGINE_AUTO, COPIED });
}

/* The CPU needs each stage's history, and the integrator's sums, as the GPU last left them. */
TEST(the_cpu_goes_on_in_every_stage_after_the_context_dies)
{
	fault_each_call((struct scenario){ FAKE_CUDA_DIE, DMARING_ENGINE_AUTO, STAGED });
}

TEST(a_gpu_that_was_asked_for_stops_with_valid_output)
{
	fault_each_call((struct scenario){ FAKE_CUDA_DIE, DMARING_ENGINE_GPU, COPIED });
}

/* Returns how many copies landed late. */
static unsigned long hang_in_mid_stream(struct work work)
{
	struct dmaring_engine_config engine = fixture_engine(DMARING_ENGINE_AUTO);
	struct fixture *fixture = fixture_make(work);

	engine.gpu_memory_bytes = MIB;
	engine.gpu_timeout_ms = 0;
	assert_ok(fixture_open(fixture, engine));
	assert_ok(fixture_submit(fixture, 3));
	fake_cuda(inject)(FAKE_CUDA_HANG, 1, NULL);
	assert_ok(fixture_finish(fixture));
	assert_contains(fixture_info(fixture)->warning, "gave no answer in 2 s");
	wake_the_gpu(fixture);
	fixture_free(fixture);
	return fake_cuda(count)().late_copies;
}

TEST(late_downloads_land_in_pages_that_nobody_sees)
{
	assert_true(hang_in_mid_stream((struct work)COPIED) > 0);
}

TEST(late_state_never_reaches_the_cpus_stages)
{
	assert_true(hang_in_mid_stream((struct work)STAGED) > 0);
}

TEST(late_kernels_write_to_pages_that_nobody_sees)
{
	hang_in_mid_stream((struct work)MAPPED);
}

TEST(a_card_that_follows_our_page_tables_never_writes_to_the_caller)
{
	setenv("FAKE_CUDA_CARDS", "tables=1", 1);
	assert_true(hang_in_mid_stream((struct work)COPIED) > 0);
}

TEST(pageable_memory_is_never_given_to_the_gpu)
{
	assert_true(hang_in_mid_stream((struct work){ .outputs = 2, .pageable = true }) > 0);
}

/* The thread that drains a ring allocates its blocks as it goes. */
TEST(an_allocation_in_mid_stream_never_waits_for_the_gpu)
{
	struct fixture *fixture = fixture_make((struct work)COPIED);
	struct fake_cuda_count before;

	assert_ok(fixture_open(fixture, fixture_engine(DMARING_ENGINE_AUTO)));
	assert_ok(fixture_submit(fixture, 1));
	before = fake_cuda(count)();
	assert_non_null(dmaring_bank_alloc(fixture->bank, MIB));
	assert_int_equal(fake_cuda(count)().calls, before.calls);
	assert_ok(fixture_finish(fixture));
	assert_int_equal(fake_cuda(count)().objects, before.objects + 1);
	fixture_free(fixture);
}

/* The fake's pinned pages are backed by a file, and the copies that replace them are not. */
static bool is_replaced(char *page)
{
	return madvise(page, 4096, MADV_REMOVE) != 0;
}

TEST(pages_between_the_planes_of_an_output_are_left_alone)
{
	struct fixture *fixture = fixture_make((struct work){ .channels = 2 });
	struct dmaring_span in = { .data = fixture->input, .frames = 3000 }, out;
	struct dmaring_room room = { .frames = in.frames, .plane_bytes = MIB };

	assert_ok(fixture_open(fixture, fixture_engine(DMARING_ENGINE_AUTO)));
	room.data = dmaring_bank_alloc(fixture->bank, 2 * MIB);
	assert_ok(dmaring_bank_submit(fixture->bank, &in, &room));
	fake_cuda(inject)(FAKE_CUDA_DIE, 1, NULL);
	assert_int_equal(dmaring_bank_collect(fixture->bank, &out), 1);
	assert_true(is_replaced(room.data) && is_replaced((char *)room.data + MIB));
	assert_false(is_replaced((char *)room.data + MIB / 2));
	fixture_free(fixture);
}

/* The stream goes on until the GPU has it, and a little further. Every mean must be the same. */
TEST(a_gpu_that_takes_over_gets_the_state_of_every_stage)
{
	static const struct dmaring_resampler resampler = { .rate_hz = 441 };
	const struct dmaring_stream stream = { .format = DMARING_RF32_LE,
					       .channels = 1,
					       .rate_hz = 1000 };
	const struct dmaring_filter_config config = {
		.gain_db = 20, .max_taps = 9, .resampler = &resampler, .integration = 77
	};
	struct dmaring_engine_config engine = fixture_engine(DMARING_ENGINE_AUTO);
	struct dmaring_span in = { .frames = 3001 }, out;
	float *ones = zeroed(in.frames, sizeof(*ones));
	struct dmaring_filter *filter;

	/* Once the process has a context, the CPU need not work for long. */
	fixture_run((struct work){ .spans = 1 }, engine, "gpu", "");
	for (size_t i = 0; i < in.frames; i++)
		ones[i] = 1;
	in.data = ones;
	engine.expected_frames = 0;
	assert_ok(dmaring_filter_open(&filter, &stream, &config, &engine));
	for (int on_gpu = 0; on_gpu < 2; in.index += in.frames) {
		assert_ok(dmaring_filter_process(filter, &in, &out));
		on_gpu += !strcmp(dmaring_filter_info(filter)->engine, "gpu");
		for (size_t i = !out.index; i < out.frames; i++)
			assert_float_equal(((const float *)out.data)[i], 100, 0.03);
	}
	dmaring_filter_close(filter);
	free(ones);
}

/* With the usual time-out for starting CUDA, this would take five hours. */
TEST(close_does_not_wait_out_a_gpu_that_never_started)
{
	struct dmaring_engine_config engine = fixture_engine(DMARING_ENGINE_AUTO);
	struct fixture *fixture = fixture_make((struct work){ .taps = 2001 });
	struct dmaring_span in = { .frames = 500000 }, out;

	engine.expected_frames = 0;
	fake_cuda(inject)(FAKE_CUDA_HANG, 1, "cuInit");
	assert_ok(fixture_open(fixture, engine));
	in.data = zeroed(in.frames, 2 * sizeof(float));
	for (; !fake_cuda(count)().triggered; in.index += in.frames)
		assert_ok(dmaring_bank_process(fixture->bank, &in, &out));
	assert_string_equal(fixture_info(fixture)->engine, "cpu");
	fixture_free(fixture);
	free((void *)in.data);
	fake_cuda(wake)();
}

TEST(a_failure_in_device_memory_names_the_first_unfinished_index)
{
	struct dmaring_engine_config engine = fixture_engine(DMARING_ENGINE_AUTO);
	struct fixture *fixture = fixture_make((struct work){ 0 });

	engine.flags = DMARING_ENGINE_DEVICE_MEMORY;
	enter_context();
	assert_ok(fixture_open(fixture, engine));
	assert_ok(fixture_submit(fixture, 4));
	fake_cuda(inject)(FAKE_CUDA_DIE, 1, "cuEventSynchronize");
	assert_fails(fixture_finish(fixture), EIO, "unfinished from input index 3000 on");
	fixture_free(fixture);
}

RUN_TESTS(cmocka_unit_test(the_cpu_goes_on_after_a_call_fails),
	  cmocka_unit_test(the_cpu_goes_on_after_the_context_dies),
	  cmocka_unit_test(the_cpu_goes_on_after_a_hang),
	  cmocka_unit_test(the_cpu_goes_on_in_every_stage_after_the_context_dies),
	  cmocka_unit_test(late_state_never_reaches_the_cpus_stages),
	  cmocka_unit_test(a_gpu_that_takes_over_gets_the_state_of_every_stage),
	  cmocka_unit_test(a_gpu_that_was_asked_for_stops_with_valid_output),
	  cmocka_unit_test(late_downloads_land_in_pages_that_nobody_sees),
	  cmocka_unit_test(late_kernels_write_to_pages_that_nobody_sees),
	  cmocka_unit_test(a_card_that_follows_our_page_tables_never_writes_to_the_caller),
	  cmocka_unit_test(pageable_memory_is_never_given_to_the_gpu),
	  cmocka_unit_test(an_allocation_in_mid_stream_never_waits_for_the_gpu),
	  cmocka_unit_test(pages_between_the_planes_of_an_output_are_left_alone),
	  cmocka_unit_test(close_does_not_wait_out_a_gpu_that_never_started),
	  cmocka_unit_test(a_failure_in_device_memory_names_the_first_unfinished_index))
