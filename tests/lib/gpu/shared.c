// SPDX-License-Identifier: MIT
/* On a real card and on the fake libcuda: device memory, other threads, and every way to end. */
#include "fixture.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4

static struct dmaring_engine_config device_memory_engine(cuda_stream stream)
{
	struct dmaring_engine_config engine = fixture_engine(DMARING_ENGINE_AUTO);

	engine.flags = DMARING_ENGINE_DEVICE_MEMORY;
	engine.cuda_stream = stream;
	return engine;
}

static const struct work workloads[] = {
	{ .has_stages = true, .channels = 2, .outputs = 2, .span_frames = 900, .has_nan = true },
	{ .taps = 1025, .span_frames = 20000, .spans = 3, .outputs = 2, .has_nan = true },
	{ .taps = 1, .format = DMARING_RI16_LE, .channels = 3, .outputs = 2 },
	{ .taps = 4097, .format = DMARING_CI16_LE, .channels = 2, .planar = true },
	{ .taps = 9001, .format = DMARING_RF32_LE, .channels = 2, .outputs = 2, .has_nan = true },
	{ .taps = 20001, .span_frames = 15000, .has_nan = true },
	{ .taps = 301, .format = DMARING_RF64_LE, .channels = 11, .planar = true, .has_nan = true },
};

static void run_workloads(struct dmaring_engine_config engine, bool pageable)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		struct work work = workloads[i];

		work.pageable = pageable;
		fixture_run(work, engine, "gpu", "");
		work.flags = DMARING_FILTER_PAD_REFLECT | (i % 2 ? 0 : DMARING_FILTER_ZERO_PHASE);
		fixture_run(work, engine, "gpu", "");
	}
}

TEST(pageable_memory_gives_the_same)
{
	run_workloads(fixture_engine(DMARING_ENGINE_GPU), true);
}

TEST(device_memory_gives_the_same)
{
	cuda_stream stream;

	enter_context();
	assert_cuda(cuStreamCreate, &stream, CUDA_NON_BLOCKING);
	run_workloads(device_memory_engine(stream), false);
	fixture_run((struct work){ 0 }, device_memory_engine(NULL), "gpu", "");
	assert_cuda(cuStreamDestroy, stream);
}

/* Full and partial groups of phases, one chunk and several, and outputs that share or do not. */
static const struct work decimating[] = {
	{ .taps = 2501, .decimation = 50, .span_frames = 55000, .spans = 2, .has_nan = true },
	{ .taps = 601,
	  .decimation = 12,
	  .format = DMARING_RI16_LE,
	  .channels = 3,
	  .spans = 3,
	  .outputs = 2 },
	{ .taps = 1027,
	  .decimation = 96,
	  .format = DMARING_CI16_LE,
	  .span_frames = 30001,
	  .spans = 2,
	  .outputs = 2,
	  .flags = DMARING_FILTER_ZERO_PHASE | DMARING_FILTER_PAD_REFLECT },
	{ .taps = 999,
	  .decimation = 33,
	  .format = DMARING_RF64_LE,
	  .channels = 2,
	  .planar = true,
	  .span_frames = 9000,
	  .spans = 2,
	  .has_nan = true },
};

TEST(the_polyphase_method_gives_the_same)
{
	enter_context();
	for (size_t i = 0; i < ARRAY_SIZE(decimating); i++) {
		fixture_run(decimating[i], fixture_engine(DMARING_ENGINE_GPU), "gpu", "polyphase");
		fixture_run(decimating[i], device_memory_engine(NULL), "gpu", "polyphase");
	}
}

static __typeof__(dmaring_cuda.cuLaunchKernel) real_launch;
static unsigned int most_threads;

static unsigned int note_threads(cuda_function function, unsigned int x, unsigned int y,
				 unsigned int z, unsigned int threads_x, unsigned int threads_y,
				 unsigned int threads_z, unsigned int shared, cuda_stream stream,
				 void **arguments, void **extra)
{
	most_threads = max_u64(most_threads, threads_x);
	return real_launch(function, x, y, z, threads_x, threads_y, threads_z, shared, stream,
			   arguments, extra);
}

/* Seven channels, so that blocks straddle segments and the last one is not full. */
TEST(interleaved_channels_share_a_block_and_give_the_same)
{
	struct dmaring_engine_config engine = device_memory_engine(NULL);
	/* The frames are for each multiprocessor. */
	struct work works[] = {
		{ .channels = 7, .span_frames = 2600, .outputs = 2, .has_nan = true },
		{ .channels = 7, .span_frames = 5200, .format = DMARING_RI16_LE },
	};
	int processors, shared_bytes;

	setenv("FAKE_CUDA_CARDS", "shared=232448", 1);
	enter_context();
	assert_cuda(cuDeviceGetAttribute, &processors, CUDA_PROCESSORS, 0);
	assert_cuda(cuDeviceGetAttribute, &shared_bytes, CUDA_MAX_SHARED, 0);
	real_launch = dmaring_cuda.cuLaunchKernel;
	dmaring_cuda.cuLaunchKernel = note_threads;
	/* Launches must grow to four rows for each multiprocessor, however slow the machine is. */
	engine.gpu_launch_us = 100000000;
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		works[i].span_frames *= processors;
		most_threads = 0;
		fixture_run(works[i], engine, "gpu", "fused");
		assert_int_equal(most_threads, shared_bytes >= 138 * 1024 ? 1024 : 256);
	}
}

/* Upload, filter and download are queued with no wait between them. */
TEST(device_work_keeps_its_place_on_the_callers_stream)
{
	struct fixture *fixture = fixture_make((struct work){ .spans = 1 });
	struct dmaring_span in = { .frames = fixture->work.span_frames };
	struct dmaring_room room = { .frames = in.frames };
	float *pinned = aligned_alloc(64 * KIB, 64 * KIB);
	cuda_stream stream;

	enter_context();
	assert_cuda(cuMemHostRegister, memset(pinned, 0, 64 * KIB), 64 * KIB, 0);
	memcpy(pinned, fixture->input, fixture->span_bytes);
	assert_cuda(cuStreamCreate, &stream, CUDA_NON_BLOCKING);
	assert_ok(fixture_open(fixture, device_memory_engine(stream)));
	in.data = fixture->input;
	room.data = fixture->slots[1];
	assert_fails(dmaring_bank_submit(fixture->bank, &in, &room), EINVAL,
		     "not in a GPU's memory");
	in.data = fixture->slots[0] + 1;
	assert_fails(dmaring_bank_submit(fixture->bank, &in, &room), EINVAL, "not aligned");

	in.data = fixture->slots[0];
	assert_cuda(cuMemcpyHtoDAsync, (uintptr_t)in.data, pinned, fixture->span_bytes, stream);
	assert_ok(dmaring_bank_submit(fixture->bank, &in, &room));
	assert_cuda(cuMemcpyDtoHAsync, pinned, (uintptr_t)room.data, fixture->span_bytes, stream);
	assert_cuda(cuStreamSynchronize, stream);
	for (size_t i = 0; i < 2 * in.frames; i++)
		assert_float_equal(pinned[i], fixture->expected[0][i], 2e-5);
	assert_cuda(cuMemHostUnregister, pinned);
	fixture_free(fixture);
	free(pinned);
}

TEST(the_callers_thread_gets_no_context)
{
	size_t bytes;

	fixture_run((struct work){ 0 }, fixture_engine(DMARING_ENGINE_GPU), "gpu", "");
	assert_int_equal(dmaring_cuda.cuMemGetInfo(&bytes, &bytes), INVALID_CONTEXT);
}

static void *run_and_leave_open(void *fixture)
{
	assert_ok(fixture_open(fixture, fixture_engine(DMARING_ENGINE_GPU)));
	assert_ok(fixture_finish(fixture));
	return NULL;
}

TEST(threads_share_a_card_and_another_closes_their_filters)
{
	pthread_t threads[THREADS];
	struct fixture *fixtures[THREADS];

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	for (size_t i = 0; i < THREADS; i++) {
		fixtures[i] = fixture_make(workloads[i]);
		assert_int_equal(pthread_create(&threads[i], NULL, run_and_leave_open, fixtures[i]),
				 0);
	}
	for (size_t i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(fixtures[i]->collected, fixtures[i]->work.spans + 1);
		fixture_free(fixtures[i]);
	}
}

TEST(a_stream_that_keeps_the_cpu_busy_moves_to_the_gpu)
{
	struct dmaring_engine_config engine = fixture_engine(DMARING_ENGINE_AUTO);
	struct fixture *fixture = fixture_make((struct work){ .taps = 2001 });
	struct dmaring_span in = { .frames = 500000 }, out;

	/* With a context at hand, it takes a twentieth of a second of work. */
	fixture_run((struct work){ 0 }, engine, "gpu", "");
	engine.expected_frames = 0;
	assert_ok(fixture_open(fixture, engine));
	assert_string_equal(fixture_info(fixture)->engine, "cpu");
	in.data = zeroed(in.frames, 2 * sizeof(float));
	for (; !strcmp(fixture_info(fixture)->engine, "cpu"); in.index += in.frames) {
		assert_contains(fixture_info(fixture)->reason, "has kept up");
		assert_ok(dmaring_bank_process(fixture->bank, &in, &out));
	}
	assert_ok(dmaring_bank_restart(fixture->bank));
	assert_ok(fixture_finish(fixture));
	assert_contains(fixture_info(fixture)->reason, "the GPU took over");
	free((void *)in.data);
	fixture_free(fixture);
}

static struct fixture *left_open[2];

static struct fixture *with_spans_in_flight(void)
{
	struct fixture *fixture = fixture_make((struct work){ .outputs = 2 });

	assert_ok(fixture_open(fixture, fixture_engine(DMARING_ENGINE_AUTO)));
	assert_string_equal(fixture_info(fixture)->engine, "gpu");
	assert_ok(fixture_submit(fixture, 3));
	return fixture;
}

static void close_first(void)
{
	fixture_free(left_open[0]);
	puts("closed at exit");
}

__attribute__((destructor)) static void close_second(void)
{
	if (!left_open[1])
		return;
	fixture_free(left_open[1]);
	puts("closed in a destructor");
}

/* The handler is registered first, so it runs after CUDA's. The exit status is the result. */
TEST(close_is_safe_after_cuda_has_shut_down)
{
	assert_int_equal(atexit(close_first), 0);
	left_open[0] = with_spans_in_flight();
	left_open[1] = with_spans_in_flight();
}

TEST(a_plug_in_may_be_unloaded_with_a_filter_open)
{
	for (int i = 0; i < 2; i++) {
		void *plug_in = dlopen(getenv("DMARING_TEST_PLUG_IN"), RTLD_NOW);
		const char *(*work)(bool closes);

		require(plug_in, "%s", dlerror());
		work = dlsym(plug_in, "plug_in_work");
		assert_string_equal(work(i), "gpu");
		assert_int_equal(dlclose(plug_in), 0);
	}
	fixture_run((struct work){ 0 }, fixture_engine(DMARING_ENGINE_GPU), "gpu", "");
}

TEST(a_forked_child_gets_the_cpu_or_an_error)
{
	struct fixture *fixture = with_spans_in_flight(), *own = fixture_make((struct work){ 0 });
	int status;

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	fflush(NULL);
	if (!fork()) {
		assert_fails(fixture_finish(fixture), EINVAL, "opened before fork()");
		fixture_close(fixture);
		assert_fails(fixture_open(own, fixture_engine(DMARING_ENGINE_GPU)), ENODEV,
			     "was forked");
		fixture_run((struct work){ 0 }, fixture_engine(DMARING_ENGINE_AUTO), "cpu",
			    "was forked");
		_exit(0);
	}
	assert_true(wait(&status) > 0);
	assert_int_equal(status, 0);
	assert_ok(fixture_finish(fixture));
	assert_null(fixture_info(fixture)->warning);
	fixture_free(fixture);
	fixture_free(own);
}

RUN_TESTS(cmocka_unit_test(pageable_memory_gives_the_same),
	  cmocka_unit_test(device_memory_gives_the_same),
	  cmocka_unit_test(the_polyphase_method_gives_the_same),
	  cmocka_unit_test(interleaved_channels_share_a_block_and_give_the_same),
	  cmocka_unit_test(device_work_keeps_its_place_on_the_callers_stream),
	  cmocka_unit_test(the_callers_thread_gets_no_context),
	  cmocka_unit_test(threads_share_a_card_and_another_closes_their_filters),
	  cmocka_unit_test(a_stream_that_keeps_the_cpu_busy_moves_to_the_gpu),
	  cmocka_unit_test(close_is_safe_after_cuda_has_shut_down),
	  cmocka_unit_test(a_plug_in_may_be_unloaded_with_a_filter_open),
	  cmocka_unit_test(a_forked_child_gets_the_cpu_or_an_error))
