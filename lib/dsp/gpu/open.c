// SPDX-License-Identifier: MIT
/* Opens and closes the GPU engine, in the primary context of its card. */
#include "dsp/gpu/state.h"

#include "dsp/gpu/stage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_BUDGET_BYTES (256 * MIB)
#define DEFAULT_LAUNCH_US 10000
/* Large enough to hide the cost of a dozen calls, small enough for the pipeline to fill soon. */
#define BATCH_BYTES (16 * MIB)
#define MIN_BATCH_BYTES MIB
/* In device memory. The second keeps every position of a batch within 31 bits. */
#define DEVICE_BLOCK_SAMPLES (1 << 26)
#define DEVICE_BATCH_SAMPLES (1 << 29)
/* Of all the links, which bound a batch in device memory. */
#define DEVICE_LINK_BYTES (128 * MIB)
/* Waking a thread takes tens of microseconds, so with enough cores short waits spin. */
#define SPINNING_CORES 4
#define SPIN_S 0.001
#define MAX_SPIN_S 0.01
/* As many as a multiprocessor runs at once. More only add overhead when there is no NaN. */
#define NAN_BLOCKS 8

static atomic_bool is_warm;

bool dmaring_gpu_is_warm(void)
{
	return atomic_load(&is_warm);
}

/* The context is never released: the next filter would have to create it again. */
static int enter_context(void *argument)
{
	struct gpu *gpu = argument;
	cuda_context context = NULL;
	int ret = cuda_call(cuDevicePrimaryCtxRetain, &context, gpu->card.device);

	if (!ret)
		ret = cuda_call(cuCtxSetCurrent, context);
	if (!ret)
		gpu->context = context;
	return ret;
}

static int open_context(struct gpu *gpu)
{
	int ret = dmaring_worker_run(gpu->worker, enter_context, gpu, gpu->long_timeout_ms);
	uint64_t free_bytes;

	if (!ret)
		atomic_store(&is_warm, true);
	if (ret != -ENOMEM)
		return ret;
	if (dmaring_card_free_bytes(gpu->worker, gpu->long_timeout_ms, &gpu->card, &free_bytes))
		return dmaring_fail(
			ENOMEM,
			"GPU %d is out of memory: a CUDA context needs several hundred MiB, and %.1f MiB are free",
			gpu->card.index, (double)free_bytes / MIB);
	return dmaring_fail(ENOMEM,
			    "GPU %d is out of memory: a CUDA context needs several hundred MiB",
			    gpu->card.index);
}

static int load_kernel(const struct gpu *gpu, struct kernel *kernel)
{
	int threads = 0;
	int ret = cuda_call(cuModuleGetFunction, &kernel->function, gpu->module, kernel->name);

	if (!ret)
		ret = cuda_call(cuFuncGetAttribute, &threads, CUDA_KERNEL_THREADS,
				kernel->function);
	if (!ret && (threads < kernel->threads || gpu->card.max_block < kernel->threads))
		return dmaring_fail(
			ENODEV,
			"GPU %d cannot be used: %s needs blocks of %d threads, and may have %d",
			gpu->card.index, kernel->name, kernel->threads,
			(int)min_u64(threads, gpu->card.max_block));
	if (!ret && kernel->shared_bytes)
		ret = cuda_call(cuFuncSetAttribute, kernel->function, CUDA_KERNEL_SHARED,
				(int)kernel->shared_bytes);
	return ret;
}

static int load_kernels(void *argument)
{
	struct gpu *gpu = argument;
	cuda_module module = NULL;
	unsigned int result = cuda_try(cuModuleLoadData, &module, dmaring_fatbin);
	int ret = dmaring_cuda_check(result, "cuModuleLoadData");

	if (result == CUDA_INVALID_IMAGE || result == CUDA_NO_BINARY || result == CUDA_PTX_TOO_NEW)
		return dmaring_fail(
			ENODEV,
			"%s. This dmaring was built with CUDA %d.%d, and the driver is for %d.%d: update the driver, or build dmaring with its CUDA",
			dmaring_error(), CUDA_RELEASE(dmaring_fatbin_toolkit),
			CUDA_RELEASE(dmaring_cuda.driver_version));
	if (ret)
		return ret;
	gpu->module = module;
	ret = load_kernel(gpu, &gpu->find_offsets);
	if (!ret)
		ret = load_kernel(gpu, &gpu->propagate_nan);
	for_each_kplan(kplan, gpu) {
		for (size_t i = 0; !ret && i < kplan->kernel_count; i++)
			ret = load_kernel(gpu, &kplan->kernels[i]);
		if (!ret && *kplan->interleaved.name)
			ret = load_kernel(gpu, &kplan->interleaved);
	}
	return ret;
}

#define SLOT_EVENTS 3
#define EVENT_COUNT (2 * GPU_TIMERS + SLOT_EVENTS * GPU_SLOTS + 1)

/* All events by number, the timers' first. */
static cuda_event *event_at(struct gpu *gpu, size_t i)
{
	size_t later = i - min_u64(i, 2 * GPU_TIMERS);
	struct slot *slot = &gpu->slots[later / SLOT_EVENTS % GPU_SLOTS];
	cuda_event *events[SLOT_EVENTS] = { &slot->uploaded, &slot->computed, &slot->done };

	if (i < 2 * GPU_TIMERS)
		return i % 2 ? &gpu->timers[i / 2].end : &gpu->timers[i / 2].start;
	return i + 1 < EVENT_COUNT ? events[later % SLOT_EVENTS] : &gpu->table_sent;
}

static int make_queues(void *argument)
{
	struct gpu *gpu = argument;
	cuda_stream *streams[] = { &gpu->upload, &gpu->compute, &gpu->download };
	int ret = 0;

	for (size_t i = 0; !ret && !gpu->on_device && i < ARRAY_SIZE(streams); i++)
		ret = cuda_call(cuStreamCreate, streams[i], CUDA_NON_BLOCKING);
	for (size_t i = 0; !ret && i < EVENT_COUNT; i++)
		ret = cuda_call(cuEventCreate, event_at(gpu, i),
				i < 2 * GPU_TIMERS ? 0 : CUDA_NO_TIMING);
	return ret;
}

/* Each runs once now, since cuFFT loads its kernels then, and the stream must not wait for that. */
static int make_cufft_plans(void *argument)
{
	struct gpu *gpu = argument;
	int ret = 0;

	for_each_kplan(kplan, gpu) {
		for (size_t i = 0; !ret && kplan->method == METHOD_GENERAL && i < 2; i++) {
			ret = cufft_call(cufftPlan1d, &kplan->cufft_plans[i],
					 (int)(i ? kplan->size / kplan->fold : kplan->size),
					 FFT_COMPLEX, 1);
			kplan->cufft_plan_count += !ret;
			if (!ret)
				ret = cufft_call(cufftSetStream, kplan->cufft_plans[i],
						 gpu->compute);
			if (!ret)
				ret = dmaring_gpu_queue_transform(kplan->cufft_plans[i],
								  gpu->scratch, i);
		}
	}
	return ret;
}

static int send_twiddles(struct gpu *gpu, const struct kernel_plan *kplan, cuda_address to,
			 size_t bytes,
			 void (*make)(const struct kernel_plan *kplan, float *twiddles))
{
	int ret = to ? dmaring_gpu_table_wait(gpu) : 0;

	if (ret || !to)
		return ret;
	make(kplan, gpu->table);
	return dmaring_gpu_table_send(gpu, to, bytes);
}

static int send_words(struct gpu *gpu, cuda_address to, const uint32_t *words, size_t count)
{
	int ret = dmaring_gpu_table_wait(gpu);

	if (ret)
		return ret;
	memcpy(gpu->table, words, count * sizeof(*words));
	return dmaring_gpu_table_send(gpu, to, count * sizeof(*words));
}

static int send_stage_table(struct gpu *gpu, const struct kernel_plan *kplan)
{
	int ret;

	if (!kplan->ops || !kplan->table_bytes)
		return 0;
	ret = dmaring_gpu_table_wait(gpu);
	if (!ret)
		ret = kplan->ops->make_table(kplan, gpu->table);
	return ret ? ret :
		     dmaring_gpu_table_send(gpu, gpu->outputs[kplan->output->number].spectrum,
					    kplan->table_bytes);
}

static int clear_flags(void *argument)
{
	const struct gpu *gpu = argument;

	return cuda_call(cuMemsetD8Async, gpu->non_finite, 0, gpu->non_finite_bytes, gpu->compute);
}

static int send_tables(struct gpu *gpu)
{
	int ret = gpu_run(gpu, clear_flags, gpu);

	for (const struct kernel_plan *kplan = gpu->kplans;
	     !ret && kplan < gpu->kplans + gpu->kplan_count; kplan++) {
		ret = send_words(gpu, kplan->select, kplan->output->select, kplan->output->inputs);
		if (!ret)
			ret = send_stage_table(gpu, kplan);
		if (!ret)
			ret = send_twiddles(gpu, kplan, kplan->shared_twiddles,
					    SHARED_TWIDDLE_BYTES, dmaring_kplan_shared_twiddles);
		if (!ret)
			ret = send_twiddles(gpu, kplan, kplan->column_twiddles,
					    COLUMN_TWIDDLE_BYTES, dmaring_kplan_column_twiddles);
	}
	return ret;
}

static void choose_lengths(struct gpu *gpu, bool has_latency)
{
	const struct plan *plan = gpu->plan;
	size_t row_frames = gpu->row_frames;
	uint64_t channels = plan->in.channels; /* the most samples for an input frame */

	for_each_stage_output(output, plan)
		channels = max_u64(max_u64(channels, output->inputs),
				   dmaring_ratio_ceil(output->ratio, output->stream.channels));
	gpu->block_frames = dmaring_plan_block_frames(plan, BATCH_BYTES, row_frames);
	gpu->batch_frames = gpu->block_frames;
	if (has_latency)
		gpu->batch_frames =
			max_u64(gpu->batch_frames, (uint64_t)(MIN_BATCH_BYTES / plan->frame_bytes));
	gpu->batch_frames = max_u64(gpu->batch_frames, plan->least_job_frames);
	if (gpu->on_device && plan->later) {
		gpu->batch_frames = round_up_to(
			(uint64_t)ceil(DEVICE_LINK_BYTES / plan->frame_bytes), row_frames);
		if (!has_latency)
			gpu->block_frames = gpu->batch_frames;
	} else if (gpu->on_device) {
		gpu->batch_frames = round_up_to(div_up(DEVICE_BATCH_SAMPLES, channels), row_frames);
		if (!has_latency)
			gpu->block_frames =
				round_up_to(div_up(DEVICE_BLOCK_SAMPLES, channels), row_frames);
	}
}

static void free_lists(struct gpu *gpu)
{
	for_each_slot(slot, gpu) {
		free(slot->uploads);
		free(slot->saves);
		free(slot->launches);
		free(slot->downloads);
		free(slot->host_copies);
	}
	memset(gpu->slots, 0, sizeof(gpu->slots));
	free(gpu->kplans);
	free(gpu->outputs);
	free(gpu->stages);
	free(gpu->table);
	gpu->kplans = NULL;
	gpu->outputs = NULL;
	gpu->stages = NULL;
	gpu->table = NULL;
	gpu->needs_cufft = false;
	gpu->kplan_count = 0;
}

static void make_kplans(struct gpu *gpu, bool has_latency, bool saves_memory)
{
	for_each_stage(stage, gpu->plan) {
		const struct kplan_limits limits = {
			.card = &gpu->card,
			.block_frames = gpu->on_device && !has_latency && !gpu->plan->later ?
						SIZE_MAX :
						stage->max_block_frames,
			.saves_memory = saves_memory,
		};

		gpu->kplan_count +=
			dmaring_kplans_make(stage, &limits, gpu->kplans + gpu->kplan_count);
	}
}

/* Chooses the kernel plans and the batch lengths, and allocates the host's lists for them. */
static int plan_work(struct gpu *gpu, bool has_latency, bool saves_memory)
{
	size_t count = all_outputs(gpu->plan), stages = gpu->plan->stage_count;
	size_t table_bytes =
		max_u64(COLUMN_TWIDDLE_BYTES, DMARING_MAX_STREAM_CHANNELS * sizeof(uint32_t));
	bool complete = true;

	gpu->kplans = calloc(count, sizeof(*gpu->kplans));
	gpu->outputs = calloc(count, sizeof(*gpu->outputs));
	gpu->stages = calloc(stages, sizeof(*gpu->stages));
	if (!gpu->kplans || !gpu->outputs || !gpu->stages)
		return dmaring_fail_memory();
	make_kplans(gpu, has_latency, saves_memory);
	gpu->row_frames = 1;
	for_each_kplan(kplan, gpu) {
		if (!kplan->output->plan->producer)
			gpu->row_frames = max_u64(gpu->row_frames, kplan_row_frames(kplan));
		table_bytes = max_u64(table_bytes, kplan_table_bytes(kplan));
		kplan->launch_rows = div_up(gpu->card.processors * kplan->kernels->rows_per_block,
					    kplan->kernels->blocks_per_row);
		gpu->needs_cufft |= kplan->method == METHOD_GENERAL;
	}
	gpu->propagate_nan.max_blocks =
		min_u64((uint64_t)NAN_BLOCKS * gpu->card.processors, gpu->card.max_grid);
	choose_lengths(gpu, has_latency);
	for_each_slot(slot, gpu) {
		slot->uploads = calloc(stages + 1, sizeof(*slot->uploads));
		slot->saves = calloc(2 * stages, sizeof(*slot->saves));
		slot->launches = calloc(gpu->kplan_count + 1, sizeof(*slot->launches));
		slot->downloads = calloc(count + stages, sizeof(*slot->downloads));
		slot->host_copies = calloc(count + stages, sizeof(*slot->host_copies));
		complete &= slot->uploads && slot->saves && slot->launches && slot->downloads &&
			    slot->host_copies;
	}
	gpu->table = calloc(table_bytes, 1);
	return complete && gpu->table ? 0 : dmaring_fail_memory();
}

/* The path follows the bank's first output. */
static void write_path(struct gpu *gpu)
{
	char methods[384] = "", method[128];
	bool has_more = false;

	for_each_kplan(kplan, gpu) {
		size_t used = strlen(methods);

		has_more |= kplan->output->filter;
		if (kplan->output->filter)
			continue;
		dmaring_kplan_describe(kplan, method, sizeof(method));
		snprintf(methods + used, sizeof(methods) - used, "%s%s", used ? ", then " : "",
			 method);
	}
	snprintf(gpu->path, sizeof(gpu->path), "%s%s, on GPU %d (%s)%s%s", methods,
		 has_more ? ", and more" : "", gpu->card.index, gpu->card.info.name,
		 gpu->is_shrunk ? ", in smaller batches for want of memory" : "",
		 gpu->on_device || gpu->slots[GPU_SLOTS - 1].pin.start ?
			 "" :
			 ", through host memory that could not be pinned");
}

static int plan_and_allocate(struct gpu *gpu, const struct dmaring_engine_config *config,
			     bool saves_memory)
{
	uint64_t budget_bytes =
		config->gpu_memory_bytes ? config->gpu_memory_bytes : DEFAULT_BUDGET_BYTES;
	int ret = plan_work(gpu, config->latency_s != 0, saves_memory);

	if (!ret && gpu->needs_cufft)
		ret = dmaring_cufft_load(gpu->worker, gpu->long_timeout_ms);
	if (!ret && !gpu->context)
		ret = open_context(gpu);
	return ret ? ret : dmaring_gpu_memory_open(gpu, budget_bytes);
}

/*
 * Only the attempt to make a context shows that another process holds a card in exclusive mode. So
 * unless one was named, each is tried in order of merit, and the error is that of the best.
 */
static int open_card(struct gpu *gpu, const struct dmaring_engine_config *config)
{
	const char *name = config->gpu || !gpu->on_device ? config->gpu : "0";
	struct dmaring_failure first = { 0 };
	uint64_t failed = 0;
	int ret;

	while (!(ret = dmaring_card_choose(gpu->worker, gpu->long_timeout_ms, name, failed,
					   &gpu->card, &gpu->claim))) {
		ret = plan_and_allocate(gpu, config, false);
		if (name || dmaring_worker_is_stuck(gpu->worker) || gpu->context)
			return ret;
		dmaring_failure_note(&first, ret);
		failed |= UINT64_C(1) << gpu->card.index;
		free_lists(gpu);
		if (gpu->claim >= 0)
			close(gpu->claim);
		gpu->claim = -1;
	}
	dmaring_failure_note(&first, ret);
	return dmaring_failure_repeat(&first);
}

static bool has_polyphase(const struct gpu *gpu)
{
	for (size_t i = 0; i < gpu->kplan_count; i++) {
		if (gpu->kplans[i].method == METHOD_POLYPHASE)
			return true;
	}
	return false;
}

static int prepare(struct gpu *gpu, const struct dmaring_engine_config *config)
{
	static worker_task *const steps[] = { load_kernels, make_queues, make_cufft_plans };
	int ret = open_card(gpu, config);

	if (ret == -ENOMEM && gpu->context && has_polyphase(gpu)) {
		dmaring_gpu_memory_close(gpu);
		free_lists(gpu);
		ret = plan_and_allocate(gpu, config, true);
	}
	for (size_t i = 0; !ret && i < ARRAY_SIZE(steps); i++) {
		ret = dmaring_worker_run(gpu->worker, steps[i], gpu, gpu->long_timeout_ms);
		if (ret == -ENOMEM)
			ret = dmaring_gpu_memory_refuse(gpu, UINT64_MAX);
	}
	if (!ret)
		ret = send_tables(gpu);
	if (!ret)
		write_path(gpu);
	return ret;
}

static uint64_t spin_ns(double latency_s)
{
	if (dmaring_pool_cores() < SPINNING_CORES)
		return 0;
	return (uint64_t)(1e9 * (latency_s < MAX_SPIN_S ? fmax(SPIN_S, latency_s) : SPIN_S));
}

int dmaring_gpu_open(struct gpu **result, const struct plan *plan,
		     const struct dmaring_engine_config *config, struct buffers *buffers,
		     struct pool *pool, const atomic_bool *cancelled)
{
	uint64_t timeout_ms = config->gpu_timeout_ms ? config->gpu_timeout_ms : WORKER_TIMEOUT_MS;
	bool on_device = config->flags & DMARING_ENGINE_DEVICE_MEMORY;
	struct dmaring_failure failure = { 0 };
	struct gpu *gpu;
	int ret = dmaring_cuda_probe();

	if (ret)
		return ret;
	gpu = malloc(sizeof(*gpu));
	if (!gpu)
		return dmaring_fail_memory();
	*gpu = (struct gpu){
		.plan = plan,
		.buffers = buffers,
		.pool = pool,
		.claim = -1,
		.on_device = on_device,
		/* The caller's stream may have long work queued, and there is no CPU fallback. */
		.timeout_ms = on_device ? LONG_TIMEOUT_FACTOR * timeout_ms : timeout_ms,
		.long_timeout_ms = LONG_TIMEOUT_FACTOR * timeout_ms,
		.compute = on_device ? config->cuda_stream : NULL,
		.find_offsets = dmaring_kernel_named("dmaring_find_offsets"),
		.propagate_nan = dmaring_kernel_named("dmaring_propagate_nan"),
		.launch_limit_s =
			(config->gpu_launch_us ? config->gpu_launch_us : DEFAULT_LAUNCH_US) / 1e6,
	};
	ret = dmaring_worker_open(&gpu->worker, spin_ns(config->latency_s), cancelled);
	dmaring_failure_note(&failure, ret ? ret : prepare(gpu, config));
	if (failure.ret)
		dmaring_gpu_close(gpu);
	else
		*result = gpu;
	return dmaring_failure_repeat(&failure);
}

void dmaring_gpu_describe(const struct gpu *gpu, struct dmaring_filter_info *info)
{
	info->path = gpu->path;
	info->block_frames = gpu->block_frames;
	info->gpu_memory_bytes = gpu->memory_bytes + gpu->uncounted_bytes;
	info->longest_launch_s = gpu->longest_launch_s;
}

/* Errors are ignored: after a fault, or at the process's exit, every one of these calls fails. */
static int release(void *argument)
{
	struct gpu *gpu = argument;
	const cuda_stream streams[] = { gpu->upload, gpu->compute, gpu->download };

	for_each_kplan(kplan, gpu) {
		for (size_t i = 0; i < kplan->cufft_plan_count; i++)
			cuda_try(cufftDestroy, kplan->cufft_plans[i]);
	}
	for (size_t i = 0; i < EVENT_COUNT && *event_at(gpu, i); i++)
		cuda_try(cuEventDestroy, *event_at(gpu, i));
	for (size_t i = 0; !gpu->on_device && i < ARRAY_SIZE(streams) && streams[i]; i++)
		cuda_try(cuStreamDestroy, streams[i]);
	if (gpu->module)
		cuda_try(cuModuleUnload, gpu->module);
	return 0;
}

/* A hung call still has pointers into @gpu, so it is never freed. The list keeps it reachable. */
static void keep_stuck(struct gpu *gpu)
{
	static _Atomic(struct gpu *) list;

	gpu->next_stuck = atomic_exchange(&list, gpu);
}

void dmaring_gpu_close(struct gpu *gpu)
{
	bool is_stuck;

	if (!gpu)
		return;
	if (gpu->context) {
		if (gpu->table_sent)
			dmaring_gpu_table_wait(gpu);
		dmaring_gpu_memory_close(gpu);
		gpu_run(gpu, release, gpu);
	}
	is_stuck = gpu->worker && dmaring_worker_is_stuck(gpu->worker);
	dmaring_worker_close(gpu->worker);
	if (gpu->claim >= 0)
		close(gpu->claim);
	if (is_stuck) {
		keep_stuck(gpu);
		return;
	}
	free_lists(gpu);
	free(gpu);
}
