// SPDX-License-Identifier: MIT
/* Opens the engines, and moves the work between them when the choice changes or the GPU fails. */
#include "dsp/engines.h"

#include "core/thread.h"
#include "core/util.h"
#include "dsp/choice.h"
#include "dsp/cpu/engine.h"
#include "dsp/engine-config.h"
#include "dsp/gpu/cuda.h"
#include "dsp/gpu/gpu.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEFAULT_THREADS 16
/* The time to start CUDA, and to open a filter once CUDA runs. */
#define GPU_START_S 1.0
#define GPU_OPEN_S 0.05

/* Opens the GPU in the background, while the CPU filters. */
struct gpu_startup {
	bool is_possible, is_started;
	pthread_t thread;
	atomic_bool is_ready, cancelled;
	struct gpu *gpu;
	struct dmaring_failure failure;
};

struct engines {
	const struct plan *plan;
	struct dmaring_engine_config config;
	pid_t pid;
	struct pool *pool;
	struct buffers buffers;
	struct cpu *cpu; /* NULL until it is needed */
	struct gpu *gpu;
	bool on_gpu, gpu_failed;
	bool is_choosing; /* either engine may still get the stream */
	struct choice choice;
	struct gpu_startup startup;
	struct dmaring_failure failure; /* of a GPU that the CPU did not take over from */

	struct job *unfinished[MAX_QUEUE_DEPTH]; /* that the GPU was given, oldest first */
	size_t unfinished_count;

	size_t block_frames, max_job_frames;
	unsigned int queue_depth;
	char reason[DMARING_ERROR_BYTES];
	char warning[DMARING_ERROR_BYTES + 128];
};

static void set_reason(struct engines *engines, const char *reason)
{
	snprintf(engines->reason, sizeof(engines->reason), "%s", reason);
}

static int open_cpu(struct engines *engines)
{
	return engines->cpu ? 0 :
			      dmaring_cpu_open(&engines->cpu, engines->plan, engines->pool,
					       engines->config.threads);
}

static int open_gpu(struct engines *engines, struct gpu **gpu)
{
	return dmaring_gpu_open(gpu, engines->plan, &engines->config, &engines->buffers,
				engines->pool, &engines->startup.cancelled);
}

static void move_to_gpu(struct engines *engines, struct gpu *gpu)
{
	engines->gpu = gpu;
	engines->on_gpu = true;
	dmaring_choice_add_gpu(&engines->choice);
	dmaring_buffers_attach(&engines->buffers, gpu);
}

static void *startup_thread(void *argument)
{
	struct engines *engines = argument;

	dmaring_failure_note(&engines->startup.failure, open_gpu(engines, &engines->startup.gpu));
	atomic_store(&engines->startup.is_ready, true);
	return NULL;
}

static double gpu_start_s(void)
{
	return dmaring_gpu_is_warm() ? GPU_OPEN_S : GPU_START_S;
}

/* The input frames that @job's outputs stand for. Its `input` is the whole span. */
static double frames_of(const struct plan *plan, const struct job *job)
{
	double frames = 0;

	for (size_t i = 0; i < plan->output_count; i++)
		frames = fmax(frames, ratio_scale(ratio_inverse(plan->outputs[i].ratio),
						  (double)job->outputs[i].view.frames));
	return frames;
}

/* The caller has been in the engine in use since @from_ns. @completed is a job, or NULL. */
static void note_time(struct engines *engines, uint64_t from_ns, const struct job *completed)
{
	if (engines->is_choosing && engines->on_gpu == engines->choice.on_gpu)
		dmaring_choice_note(
			&engines->choice, completed ? frames_of(engines->plan, completed) : 0,
			(double)from_ns / 1e9, (double)monotonic_ns() / 1e9, gpu_start_s());
}

static void finish_startup(struct engines *engines)
{
	struct gpu_startup *startup = &engines->startup;

	pthread_join(startup->thread, NULL);
	startup->is_started = false;
	set_reason(engines, startup->gpu ? "the stream kept the CPU busy, so the GPU took over" :
					   startup->failure.text);
	if (startup->gpu)
		move_to_gpu(engines, startup->gpu);
	else
		engines->is_choosing = false;
}

/* Jobs that the GPU has are finished there, before the CPU starts its first. */
static void follow_choice(struct engines *engines)
{
	struct gpu_startup *startup = &engines->startup;
	const struct choice *choice = &engines->choice;

	if (startup->is_possible && choice->wants_gpu) {
		startup->is_possible = false;
		startup->is_started = !start_thread(&startup->thread, startup_thread, engines);
	}
	if (startup->is_started && atomic_load(&startup->is_ready))
		finish_startup(engines);
	if (engines->on_gpu == choice->on_gpu)
		return;
	engines->is_choosing = open_cpu(engines) == 0;
	if (engines->is_choosing) {
		engines->on_gpu = choice->on_gpu;
		set_reason(engines, "its speed is being compared with the other engine's");
	}
}

/* Returns 0 if the CPU took over. @job is the one that was being submitted, or NULL. */
static int fall_back_to_cpu(struct engines *engines, int ret, const struct job *job)
{
	uint64_t index = dmaring_gpu_first_unfinished(engines->gpu);
	struct dmaring_failure cause = { 0 };

	if (job)
		index = min_u64(index, job_first_index(engines->plan, job));
	dmaring_failure_note(&cause, ret);
	engines->on_gpu = engines->is_choosing = false;
	engines->gpu_failed = true;
	if (dmaring_gpu_stop(engines->gpu) == 0 && engines->config.engine == DMARING_ENGINE_AUTO &&
	    open_cpu(engines) == 0) {
		snprintf(engines->warning, sizeof(engines->warning),
			 "%s. The CPU took over, and nothing was lost", cause.text);
		set_reason(engines, "the GPU failed");
		return 0;
	}
	if (index == UINT64_MAX)
		dmaring_set_error("%s", cause.text);
	else
		dmaring_set_error("%s. Outputs are unfinished from input index %" PRIu64 " on",
				  cause.text, index);
	dmaring_failure_note(&engines->failure, ret);
	return ret;
}

size_t dmaring_engines_max_job_frames(const struct engines *engines)
{
	return engines->plan->later ? engines->max_job_frames : SIZE_MAX;
}

void dmaring_engines_choose(struct engines *engines)
{
	if (engines->is_choosing)
		follow_choice(engines);
}

size_t dmaring_engines_job_frames(const struct engines *engines)
{
	size_t frames = dmaring_engines_max_job_frames(engines);

	if (!engines->plan->later)
		return frames;
	return min_u64(frames, engines->on_gpu ? dmaring_gpu_job_frames(engines->gpu) :
						 dmaring_cpu_job_frames(engines->cpu));
}

int dmaring_engines_start(struct engines *engines, struct job *job)
{
	uint64_t start_ns;
	int ret = 0;

	dmaring_buffers_pin_new(&engines->buffers);
	if (engines->on_gpu) {
		start_ns = monotonic_ns();
		ret = dmaring_gpu_start(engines->gpu, job);
		note_time(engines, start_ns, NULL);
		if (!ret && job->ticket)
			engines->unfinished[engines->unfinished_count++] = job;
		if (!ret)
			return 0;
		ret = fall_back_to_cpu(engines, ret, job);
	}
	while (!ret && engines->unfinished_count)
		ret = dmaring_engines_finish(engines, engines->unfinished[0]);
	if (ret)
		return ret;
	start_ns = monotonic_ns();
	ret = dmaring_cpu_run(engines->cpu, job);
	note_time(engines, start_ns, job);
	if (engines->gpu)
		dmaring_gpu_forget_state(engines->gpu);
	return ret;
}

int dmaring_engines_finish(struct engines *engines, struct job *job)
{
	int ret = 0;

	if (!job->ticket)
		return 0;
	if (!engines->gpu_failed) {
		uint64_t start_ns = monotonic_ns();

		ret = dmaring_gpu_finish(engines->gpu, job);
		if (ret)
			ret = fall_back_to_cpu(engines, ret, NULL);
		else if (engines->on_gpu)
			note_time(engines, start_ns, job);
	}
	if (!ret && !dmaring_gpu_has_finished(engines->gpu, job)) {
		ret = dmaring_failure_repeat(&engines->failure);
		if (!ret)
			ret = dmaring_cpu_run(engines->cpu, job);
	}
	if (ret)
		return ret;
	job->ticket = 0;
	memmove(engines->unfinished, engines->unfinished + 1,
		--engines->unfinished_count * sizeof(struct job *));
	return 0;
}

int dmaring_engines_save_head(struct engines *engines, const struct job *job)
{
	int ret = 0;

	for (int part = 0; !ret && job->input.next_head.frames && part < 2; part++) {
		struct view_copy copy = next_head_copy(&job->input, part);

		if (engines->buffers.on_device)
			ret = dmaring_gpu_copy(engines->gpu, &copy.to, &copy.from);
		else
			dmaring_view_copy(engines->pool, &engines->plan->in, &copy.to, &copy.from);
	}
	return ret ? fall_back_to_cpu(engines, ret, job) : 0;
}

static bool in_forked_child(const struct engines *engines)
{
	return engines->pid != getpid();
}

static int check_process(const struct engines *engines)
{
	if (!in_forked_child(engines))
		return 0;
	return dmaring_fail(
		EINVAL,
		"this filter was opened before fork(), and its threads and memory stayed with the parent. Open another");
}

int dmaring_engines_check(const struct engines *engines, const struct dmaring_span *in,
			  const struct dmaring_room *rooms)
{
	int ret = check_process(engines);

	return !ret && rooms && engines->buffers.on_device ?
		       dmaring_gpu_check(engines->gpu, in, rooms) :
		       ret;
}

void *dmaring_engines_alloc(struct engines *engines, size_t bytes)
{
	return check_process(engines) ? NULL : dmaring_buffers_alloc(&engines->buffers, bytes);
}

void dmaring_engines_free(struct engines *engines, void *memory)
{
	if (!in_forked_child(engines))
		dmaring_buffers_free(&engines->buffers, memory);
}

void dmaring_engines_describe(const struct engines *engines, struct dmaring_filter_info *info)
{
	bool is_gpu = engines->on_gpu || !engines->cpu;

	if (engines->gpu)
		dmaring_gpu_describe(engines->gpu, info);
	if (!is_gpu)
		info->path = dmaring_cpu_path(engines->cpu);
	info->engine = is_gpu ? "gpu" : "cpu";
	info->reason = engines->is_choosing && engines->choice.is_faster ?
			       "it was measured to be no slower than the other engine" :
			       engines->reason;
	info->warning = engines->warning[0] ? engines->warning : NULL;
	info->block_frames = engines->block_frames;
	info->queue_depth = engines->queue_depth;
}

/* Sets *@gpu if the stream starts there. */
static int start_auto(struct engines *engines, struct gpu **gpu)
{
	struct choice_job job = dmaring_engine_config_job(&engines->config, engines->plan);
	int ret;

	switch (dmaring_choice_open(&engines->choice, &job, gpu_start_s())) {
	case START_ON_GPU:
		ret = open_gpu(engines, gpu);
		engines->is_choosing = !ret;
		set_reason(engines,
			   ret ? dmaring_error() : "the job is long enough to repay its start");
		return ret == -EINVAL ? ret : 0;
	case START_ON_CPU:
		engines->is_choosing = engines->startup.is_possible = dmaring_cuda_probe() == 0;
		set_reason(engines, engines->is_choosing ?
					    "the CPU has kept up so far, with no GPU to wait for" :
					    dmaring_error());
		return 0;
	default:
		set_reason(engines, "the job is too small to repay starting a GPU");
		return 0;
	}
}

static int choose(struct engines *engines)
{
	struct gpu *gpu = NULL;
	int ret = 0;

	set_reason(engines, "it was asked for");
	if (engines->config.engine == DMARING_ENGINE_AUTO)
		ret = start_auto(engines, &gpu);
	else if (engines->config.engine == DMARING_ENGINE_GPU)
		ret = open_gpu(engines, &gpu);
	if (gpu)
		move_to_gpu(engines, gpu);
	return ret || gpu ? ret : open_cpu(engines);
}

int dmaring_engines_open(struct engines **result, const struct plan *plan,
			 const struct dmaring_engine_config *config)
{
	struct dmaring_filter_info info = { 0 };
	struct engines *engines;
	int ret = dmaring_engine_config_check(config);

	if (ret)
		return ret;
	engines = *result = calloc(1, sizeof(*engines));
	if (!engines)
		return dmaring_fail_memory();
	engines->plan = plan;
	engines->pid = getpid();
	engines->config = *config;
	engines->config.gpu = config->gpu ? strdup(config->gpu) : NULL;
	if (!config->threads)
		engines->config.threads = dmaring_pool_default_threads(MAX_DEFAULT_THREADS);
	engines->buffers.on_device = config->flags & DMARING_ENGINE_DEVICE_MEMORY;
	if (engines->buffers.on_device)
		engines->config.engine = DMARING_ENGINE_GPU;
	pthread_mutex_init(&engines->buffers.lock, NULL);
	pthread_mutex_init(&engines->buffers.pinning, NULL);
	if (config->gpu && !engines->config.gpu)
		return dmaring_fail_memory();
	ret = dmaring_pool_open(&engines->pool, engines->config.threads);
	if (!ret)
		ret = choose(engines);
	if (ret)
		return ret;
	if (engines->gpu)
		dmaring_gpu_describe(engines->gpu, &info);
	engines->block_frames =
		engines->gpu ? info.block_frames : dmaring_cpu_block_frames(engines->cpu);
	engines->max_job_frames = engines->gpu ?
					  max_u64(info.block_frames, plan->least_job_frames) :
					  dmaring_cpu_job_frames(engines->cpu);
	engines->queue_depth = engines->gpu || engines->startup.is_possible ? MAX_QUEUE_DEPTH : 1;
	return 0;
}

void dmaring_engines_close(struct engines *engines)
{
	/* In a forked child, the parent's threads may hold locks. Exit frees everything. */
	if (!engines || in_forked_child(engines))
		return;
	if (engines->startup.is_started) {
		atomic_store(&engines->startup.cancelled, true);
		pthread_join(engines->startup.thread, NULL);
		engines->gpu = engines->startup.gpu;
	}
	if (engines->gpu)
		dmaring_gpu_stop(engines->gpu);
	dmaring_buffers_free_all(&engines->buffers);
	dmaring_gpu_close(engines->gpu);
	dmaring_cpu_close(engines->cpu);
	dmaring_pool_close(engines->pool);
	pthread_mutex_destroy(&engines->buffers.lock);
	pthread_mutex_destroy(&engines->buffers.pinning);
	free((char *)engines->config.gpu);
	free(engines);
}
