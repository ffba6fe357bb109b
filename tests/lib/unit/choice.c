// SPDX-License-Identifier: MIT
/* The choice between CPU and GPU, on simulated machines with a simulated clock. */
#include "dsp/choice.h"

#include "unit.h"

#include <math.h>

#define COLD_S 1.0
#define WARM_S 0.05
#define NS 1e-9

/* Times are for each frame. Zeros mean a steady machine that does nothing but filter. */
struct machine {
	double cpu_s, gpu_s, start_s;
	double job_frames;
	double idle_s; /* between jobs, as with a live source */
	double noise; /* a job may take this share more or less */
	double slow_from_s, slow_to_s, gpu_slowdown; /* as when another process has the card */
};

struct outcome {
	double seconds, frames_on[2];
	bool opened_gpu;
	struct choice choice;
};

/* float64 in and out on 16 threads, which memory limits. */
static const struct choice_job ARRAY = { 0.2 * NS, 8, 8, 16, 0 };
/* Long taps on 2 threads. */
static const struct choice_job HEAVY = { 20 * NS, 4, 8, 2, 0 };

static struct choice_job of_length(struct choice_job job, double frames)
{
	job.frames = (uint64_t)frames;
	return job;
}

static double frame_s(const struct machine *machine, bool on_gpu, double now_s)
{
	bool is_slow = now_s >= machine->slow_from_s && now_s < machine->slow_to_s;

	return on_gpu ? machine->gpu_s * (is_slow ? machine->gpu_slowdown : 1) : machine->cpu_s;
}

static struct outcome run(struct choice_job job, double frames, struct machine machine)
{
	struct outcome outcome = { 0 };
	struct choice *choice = &outcome.choice;
	enum choice_start start = dmaring_choice_open(choice, &job, machine.start_s);
	double each = machine.job_frames != 0 ? machine.job_frames : 2e6;
	double now_s = start == START_ON_GPU ? machine.start_s : 0;
	double ready_s = start == START_ON_GPU ? now_s : INFINITY;
	struct rng rng = rng_seed(1);

	for (uint64_t left = (uint64_t)(frames / each); left; left--) {
		double took_s;

		if (choice->wants_gpu && isinf(ready_s))
			ready_s = now_s + machine.start_s;
		if (now_s >= ready_s && !choice->has_gpu)
			dmaring_choice_add_gpu(choice);
		took_s = each * frame_s(&machine, choice->on_gpu, now_s) *
			 (1 + machine.noise * random_real(&rng));
		outcome.frames_on[choice->on_gpu] += each;
		if (start != START_ON_CPU_AND_STAY)
			dmaring_choice_note(choice, each, now_s, now_s + took_s, machine.start_s);
		now_s += took_s + each * machine.idle_s;
	}
	outcome.seconds = now_s;
	outcome.opened_gpu = !isinf(ready_s);
	return outcome;
}

static double best_s(double frames, const struct machine *machine)
{
	return fmin(frames * machine->cpu_s, machine->start_s + frames * machine->gpu_s);
}

static void assert_near_best(struct choice_job job, double frames, struct machine machine)
{
	double ratio = run(job, frames, machine).seconds / best_s(frames, &machine);

	require(ratio < 1.1, "%.3g times the best: %g frames, %s, CPU %g ns, GPU %g ns, start %g s",
		ratio, frames, job.frames ? "known" : "unknown", machine.cpu_s / NS,
		machine.gpu_s / NS, machine.start_s);
}

TEST(a_long_job_is_within_a_tenth_of_the_faster_engine_whatever_the_model_says)
{
	static const double cpu_errors[] = { 0.85, 1.4, 4 };
	static const double gpu_ratios[] = { 0.02, 0.5, 0.8, 0.97, 1.03, 1.24, 2, 5 };

	for (size_t i = 0; i < 8 * ARRAY_SIZE(cpu_errors) * ARRAY_SIZE(gpu_ratios); i++) {
		const struct choice_job job = i & 1 ? ARRAY : HEAVY;
		struct machine machine = { .start_s = i & 2 ? COLD_S : WARM_S, .noise = 0.2 };
		double frames;

		machine.cpu_s = fmax(job.arithmetic_s, 0.32 * NS) *
				cpu_errors[i / 8 % ARRAY_SIZE(cpu_errors)];
		machine.gpu_s = machine.cpu_s * gpu_ratios[i / 8 / ARRAY_SIZE(cpu_errors)];
		machine.job_frames = 1e-3 / job.arithmetic_s;
		frames = 20 / fmin(machine.cpu_s, machine.gpu_s);
		assert_near_best(i & 4 ? of_length(job, frames) : job, frames, machine);
	}
}

/* The speeds of an H200 and its 16 cores, in calls as long as Python's. */
TEST(float64_arrays_that_the_cores_filter_faster_end_on_the_cpu)
{
	struct machine machine = { .cpu_s = NS / 2.29, .gpu_s = NS / 1.85, .job_frames = 1 << 24 };

	for (int i = 0; i < 24; i++) {
		double frames = ldexp(1, 28 + i / 2);

		machine.start_s = i % 2 ? COLD_S : WARM_S;
		assert_near_best(of_length(ARRAY, frames), frames, machine);
		assert_near_best(ARRAY, frames, machine);
	}
	assert_true(run(of_length(ARRAY, 1e11), 1e11, machine).choice.is_faster);
}

TEST(a_stream_starts_on_the_gpu_only_if_that_must_pay_or_costs_little)
{
	const struct {
		struct choice_job job;
		double start_s;
		enum choice_start expected;
	} cases[] = {
		{ HEAVY, WARM_S, START_ON_CPU },
		{ of_length(HEAVY, 1e6), COLD_S, START_ON_CPU_AND_STAY },
		{ of_length(HEAVY, 4e7), COLD_S, START_ON_CPU },
		{ of_length(HEAVY, 4e7), WARM_S, START_ON_GPU },
		{ of_length(HEAVY, 1e8), COLD_S, START_ON_GPU },
		{ of_length(ARRAY, 1e10), COLD_S, START_ON_CPU },
		{ of_length(ARRAY, 1e12), COLD_S, START_ON_GPU },
	};
	struct choice choice;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(dmaring_choice_open(&choice, &cases[i].job, cases[i].start_s),
				 cases[i].expected);
}

TEST(no_gpu_is_opened_for_a_stream_that_is_nearly_over_or_mostly_idle)
{
	struct machine machine = { .cpu_s = 0.4 * NS, .gpu_s = 0.1 * NS, .start_s = COLD_S };

	assert_false(run(of_length(ARRAY, 4e9), 4e9, machine).opened_gpu);
	assert_true(run(of_length(ARRAY, 8e9), 8e9, machine).opened_gpu);
	assert_false(run(ARRAY, 2e9, machine).opened_gpu);
	assert_true(run(ARRAY, 4e9, machine).opened_gpu);
	machine.idle_s = 4 * machine.cpu_s;
	assert_false(run(ARRAY, 1e11, machine).opened_gpu);
}

TEST(a_live_stream_is_not_risked_on_a_cpu_that_is_far_slower)
{
	const struct machine machine = {
		.cpu_s = 20 * NS, .gpu_s = 5 * NS, .idle_s = NS, .start_s = COLD_S
	};
	struct outcome unknown = run(HEAVY, 1e11, machine);

	assert_true(run(of_length(HEAVY, 1e11), 1e11, machine).frames_on[false] == 0);
	assert_true(unknown.frames_on[false] * machine.cpu_s < 2.2 * COLD_S);
}

TEST(one_stall_moves_nothing)
{
	const struct machine machine = { .cpu_s = 20 * NS,
					 .gpu_s = 5 * NS,
					 .start_s = COLD_S,
					 .slow_from_s = 10,
					 .slow_to_s = 10.02,
					 .gpu_slowdown = 100 };

	assert_true(run(of_length(HEAVY, 1e10), 1e10, machine).frames_on[false] == 0);
}

TEST(the_stream_leaves_a_card_while_others_slow_it_and_then_returns)
{
	const struct machine machine = { .cpu_s = 20 * NS,
					 .gpu_s = 5 * NS,
					 .start_s = COLD_S,
					 .slow_from_s = 10,
					 .slow_to_s = 60,
					 .gpu_slowdown = 8 };
	struct outcome outcome = run(of_length(HEAVY, 1e10), 1e10, machine);
	double on_cpu_s = outcome.frames_on[false] * machine.cpu_s;

	require(on_cpu_s > 45 && on_cpu_s < 53, "%g s on the CPU", on_cpu_s);
	assert_true(outcome.choice.on_gpu);
}

RUN_TESTS(
	cmocka_unit_test(a_long_job_is_within_a_tenth_of_the_faster_engine_whatever_the_model_says),
	cmocka_unit_test(float64_arrays_that_the_cores_filter_faster_end_on_the_cpu),
	cmocka_unit_test(a_stream_starts_on_the_gpu_only_if_that_must_pay_or_costs_little),
	cmocka_unit_test(no_gpu_is_opened_for_a_stream_that_is_nearly_over_or_mostly_idle),
	cmocka_unit_test(a_live_stream_is_not_risked_on_a_cpu_that_is_far_slower),
	cmocka_unit_test(one_stall_moves_nothing),
	cmocka_unit_test(the_stream_leaves_a_card_while_others_slow_it_and_then_returns))
