// SPDX-License-Identifier: MIT
#include "dsp/choice.h"

#include <math.h>

/* Typical of a server. Measurement corrects the choice on a machine where they are wrong. */
#define BUS_BYTES_PER_S 25e9
#define MEMORY_BYTES_PER_S 50e9
#define THREAD_BYTES_PER_S 10e9

/* A job may lose this share of its time to starting a GPU that turns out slower. */
#define START_SHARE 0.05
/* The CPU may be this many times slower than its model. */
#define MODEL_ERROR 4
/* An engine that the caller is in for less than this share of the time is not the bottleneck. */
#define BUSY_SHARE 0.25
#define ROUND_S 0.025
/* The stream moves if the other engine took less than this share of the time. */
#define FASTER 0.95
/* The other engine gets a trial if it may be within this factor, and again after this long. */
#define NEAR 1.25
#define RETRY_S 2.0

enum choice_start dmaring_choice_open(struct choice *choice, const struct choice_job *job,
				      double gpu_start_s)
{
	double memory_s = (job->in_bytes + job->out_bytes) /
			  fmin(job->threads * THREAD_BYTES_PER_S, MEMORY_BYTES_PER_S);
	double cpu_s = fmax(job->arithmetic_s, memory_s), frames = (double)job->frames;
	/* The caller's memory is not known to be pinned yet, so count a copy on the host too. */
	double gpu_s = fmax(job->in_bytes, job->out_bytes) / BUS_BYTES_PER_S + memory_s;

	*choice = (struct choice){ .cpu_model_s = cpu_s, .frames_left = frames };
	if (!job->frames)
		return START_ON_CPU;
	if (frames * fmax(cpu_s - gpu_s, START_SHARE * cpu_s) > gpu_start_s)
		return START_ON_GPU;
	return frames * cpu_s * MODEL_ERROR > gpu_start_s ? START_ON_CPU : START_ON_CPU_AND_STAY;
}

static void move(struct choice *choice, bool to_gpu)
{
	choice->on_gpu = to_gpu;
	choice->is_faster = false;
	choice->stay_s = choice->last_round_s = 0;
	choice->round.busy_s = choice->round.frames = 0;
}

void dmaring_choice_add_gpu(struct choice *choice)
{
	choice->has_gpu = true;
	move(choice, true);
}

/* The CPU is not tried if it is far slower: a live stream could overflow meanwhile. */
static void compare(struct choice *choice)
{
	const struct engine_cost *other = &choice->costs[!choice->on_gpu];
	double own_s = choice->costs[choice->on_gpu].latest_s;
	bool moves;

	if (other->latest_s == 0)
		moves = choice->cpu_model_s < NEAR * own_s;
	else
		moves = other->latest_s < FASTER * own_s ||
			(choice->stay_s >= RETRY_S && other->best_s < NEAR * own_s);
	if (moves)
		move(choice, !choice->on_gpu);
	else
		choice->is_faster = other->latest_s != 0;
}

/* An engine's cost is the better of its last two rounds, which leaves out a warm-up or a stall. */
static void record(struct choice *choice, double round_s)
{
	struct engine_cost *cost = &choice->costs[choice->on_gpu];

	cost->latest_s = choice->last_round_s != 0 ? fmin(choice->last_round_s, round_s) : round_s;
	cost->best_s = cost->best_s != 0 ? fmin(cost->best_s, round_s) : round_s;
	choice->last_round_s = round_s;
}

/* With no end in sight, the two rounds take as long as opening a GPU, which bounds the waste. */
static bool round_is_over(const struct choice *choice, double gpu_start_s)
{
	double cpu_work_s = choice->round.frames * choice->cpu_model_s;

	if (choice->has_gpu)
		return fmin(choice->round.busy_s, cpu_work_s) >= ROUND_S;
	return cpu_work_s > 0 &&
	       choice->round.busy_s >= (choice->frames_left > 0 ? ROUND_S : gpu_start_s / 2);
}

/* Half of what is left must outlast the opening. */
static bool repays_start(const struct choice *choice, double gpu_start_s)
{
	return choice->frames_left <= 0 ||
	       choice->frames_left / 2 * choice->costs[false].latest_s > gpu_start_s;
}

void dmaring_choice_note(struct choice *choice, double frames, double from_s, double to_s,
			 double gpu_start_s)
{
	bool decides;

	/* A GPU that is opening slows the CPU down. */
	if (choice->wants_gpu && !choice->has_gpu)
		return;
	if (choice->round.busy_s == 0)
		choice->round.since_s = from_s;
	choice->round.busy_s += to_s - from_s;
	choice->round.frames += frames;
	choice->stay_s += to_s - from_s;
	choice->frames_left -= frames;
	if (!round_is_over(choice, gpu_start_s))
		return;
	decides = choice->last_round_s != 0 &&
		  choice->round.busy_s >= BUSY_SHARE * (to_s - choice->round.since_s);
	record(choice, choice->round.busy_s / choice->round.frames);
	choice->round.busy_s = choice->round.frames = 0;
	if (decides && choice->has_gpu)
		compare(choice);
	else if (decides)
		choice->wants_gpu = repays_start(choice, gpu_start_s);
}
