// SPDX-License-Identifier: MIT
/* Makes and destroys what the engine has of the driver's: kernels, streams, events and plans. */
#include "dsp/gpu/state.h"

#include <string.h>

/* The limit belongs to the function, so it must suit every kernel plan that has that. */
static size_t most_shared_bytes(const struct gpu *gpu, const struct kernel *kernel)
{
	size_t most = kernel->shared_bytes;

	for_each_kplan(kplan, gpu) {
		for (size_t i = 0; i < kplan->kernel_count; i++) {
			if (kplan->kernels[i].shared_bytes > most &&
			    !strcmp(kplan->kernels[i].name, kernel->name))
				most = kplan->kernels[i].shared_bytes;
		}
	}
	return most;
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
				(int)most_shared_bytes(gpu, kernel));
	return ret;
}

static int load_kernels(void *argument)
{
	struct gpu *gpu = argument;
	struct kernel *helpers[] = { &gpu->find_offsets, &gpu->scale_offsets, &gpu->propagate_nan,
				     &gpu->sum_channels };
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
	for (size_t i = 0; !ret && i < ARRAY_SIZE(helpers); i++)
		ret = load_kernel(gpu, helpers[i]);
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

int dmaring_gpu_objects_open(struct gpu *gpu)
{
	static worker_task *const steps[] = { load_kernels, make_queues, make_cufft_plans };
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(steps); i++)
		ret = dmaring_worker_run(gpu->worker, steps[i], gpu, gpu->long_timeout_ms);
	return ret;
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

void dmaring_gpu_objects_close(struct gpu *gpu)
{
	gpu_run(gpu, release, gpu);
}
