// SPDX-License-Identifier: MIT
/* Chooses between CPU and GPU, and moves the work when one falls behind or fails. */
#include "dsp/engines.h"

#include "core/thread.h"
#include "core/util.h"
#include "dsp/cpu/engine.h"
#include "dsp/gpu/cards.h"
#include "dsp/gpu/cuda.h"
#include "dsp/gpu/gpu.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEFAULT_THREADS 16
/* The time to start CUDA, and to open a filter once CUDA runs. */
#define GPU_START_S 1.0
#define GPU_OPEN_S 0.05
/* If the CPU filters for less than this share of the time, it is not the bottleneck. */
#define BUSY_SHARE 0.25
#define PER_THREAD_STREAM 2

/* Opens the GPU in the background, once a stream of unknown length has kept the CPU busy. */
struct gpu_startup {
	bool is_possible, is_started;
	uint64_t since_ns, busy_ns;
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
	bool on_gpu;
	struct gpu_startup startup;
	struct dmaring_failure failure; /* of a GPU that the CPU did not take over from */

	struct job *unfinished[MAX_QUEUE_DEPTH]; /* that the GPU was given, oldest first */
	size_t unfinished_count;

	size_t block_frames;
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

/* Starts the GPU once the CPU has worked for as long as that takes, which bounds the waste. */
static void consider_startup(struct engines *engines, uint64_t job_start_ns)
{
	struct gpu_startup *startup = &engines->startup;
	uint64_t now_ns = monotonic_ns();

	if (!startup->busy_ns)
		startup->since_ns = job_start_ns;
	startup->busy_ns += now_ns - job_start_ns;
	if ((double)startup->busy_ns < gpu_start_s() * 1e9)
		return;
	if ((double)startup->busy_ns < BUSY_SHARE * (double)(now_ns - startup->since_ns)) {
		startup->busy_ns = 0;
		return;
	}
	startup->is_possible = false;
	startup->is_started = !start_thread(&startup->thread, startup_thread, engines);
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
}

/* Returns 0 if the CPU took over. @job is the one that was being submitted, or NULL. */
static int fall_back_to_cpu(struct engines *engines, int ret, const struct job *job)
{
	uint64_t index = dmaring_gpu_first_unfinished(engines->gpu);
	struct dmaring_failure cause = { 0 };

	if (job)
		index = min_u64(index, job_first_index(engines->plan, job));
	dmaring_failure_note(&cause, ret);
	engines->on_gpu = false;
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
	const struct plan *plan = engines->plan;

	return plan->later ? max_u64(engines->block_frames, plan->least_job_frames) : SIZE_MAX;
}

size_t dmaring_engines_prepare(struct engines *engines)
{
	size_t frames = dmaring_engines_max_job_frames(engines);

	if (engines->startup.is_started && atomic_load(&engines->startup.is_ready))
		finish_startup(engines);
	if (engines->on_gpu && engines->plan->later)
		return min_u64(frames, dmaring_gpu_job_frames(engines->gpu));
	return frames;
}

int dmaring_engines_start(struct engines *engines, struct job *job)
{
	uint64_t start_ns;
	int ret = 0;

	dmaring_buffers_pin_new(&engines->buffers);
	if (engines->on_gpu) {
		ret = dmaring_gpu_start(engines->gpu, job);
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
	if (!ret && engines->startup.is_possible)
		consider_startup(engines, start_ns);
	return ret;
}

int dmaring_engines_finish(struct engines *engines, struct job *job)
{
	int ret = 0;

	if (!job->ticket)
		return 0;
	if (engines->on_gpu) {
		ret = dmaring_gpu_finish(engines->gpu, job);
		if (ret)
			ret = fall_back_to_cpu(engines, ret, NULL);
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
	info->reason = engines->reason;
	info->warning = engines->warning[0] ? engines->warning : NULL;
	info->block_frames = engines->block_frames;
	info->queue_depth = engines->queue_depth;
}

static int check_config(const struct dmaring_engine_config *config)
{
	bool on_device = config->flags & DMARING_ENGINE_DEVICE_MEMORY;

	if (config->engine > DMARING_ENGINE_GPU)
		return dmaring_fail(EINVAL, "%u is not an engine", config->engine);
	if (config->threads > DMARING_MAX_THREADS)
		return dmaring_fail(EINVAL, "%u threads are more than the limit of %d",
				    config->threads, DMARING_MAX_THREADS);
	if (!(config->latency_s >= 0))
		return dmaring_fail(EINVAL, "a latency of %g s is impossible", config->latency_s);
	if (config->flags & ~DMARING_ENGINE_DEVICE_MEMORY)
		return dmaring_fail(EINVAL, "unknown engine flags %#x",
				    config->flags & ~DMARING_ENGINE_DEVICE_MEMORY);
	if (on_device && config->engine == DMARING_ENGINE_CPU)
		return dmaring_fail(EINVAL, "the CPU engine cannot work in device memory");
	if (config->cuda_stream && !on_device)
		return dmaring_fail(EINVAL, "a CUDA stream needs DMARING_ENGINE_DEVICE_MEMORY");
	if ((uintptr_t)config->cuda_stream == PER_THREAD_STREAM)
		return dmaring_fail(
			EINVAL,
			"a thread of the filter's own makes its launches, so the per-thread default stream would be the wrong one. Give a stream that you created");
	if (dmaring_card_check_name(config->gpu))
		return -EINVAL;
	return dmaring_check_reserved(config, "struct dmaring_engine_config");
}

/* Both engines pass the samples through host memory, so the GPU saves only the arithmetic. */
static bool gpu_is_faster(const struct engines *engines)
{
	return dmaring_cpu_estimate_s(engines->plan, engines->config.threads,
				      engines->config.expected_frames) > gpu_start_s();
}

static int choose(struct engines *engines)
{
	uint32_t wanted = engines->config.engine;
	struct gpu *gpu = NULL;
	int ret = 0;

	if (wanted != DMARING_ENGINE_AUTO) {
		set_reason(engines, "it was asked for");
		ret = wanted == DMARING_ENGINE_GPU ? open_gpu(engines, &gpu) : 0;
	} else if (!engines->config.expected_frames) {
		engines->startup.is_possible = dmaring_cuda_probe() == 0;
		set_reason(engines, engines->startup.is_possible ?
					    "the CPU has kept up so far, with no GPU to wait for" :
					    dmaring_error());
	} else if (!gpu_is_faster(engines)) {
		set_reason(engines, "the job is too small to repay starting a GPU");
	} else {
		ret = open_gpu(engines, &gpu);
		set_reason(engines,
			   ret ? dmaring_error() : "the job is long enough to repay its start");
		ret = ret == -EINVAL ? ret : 0;
	}
	if (gpu)
		move_to_gpu(engines, gpu);
	return ret || gpu ? ret : open_cpu(engines);
}

int dmaring_engines_open(struct engines **result, const struct plan *plan,
			 const struct dmaring_engine_config *config)
{
	struct dmaring_filter_info info = { 0 };
	struct engines *engines;
	int ret = check_config(config);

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
		engines->config.threads = min_u64(dmaring_pool_cores(), MAX_DEFAULT_THREADS);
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
