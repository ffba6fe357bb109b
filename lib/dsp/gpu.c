// SPDX-License-Identifier: MIT
/*
 * Opens and closes the GPU engine. It works in the device's primary context, which it pushes
 * around every call, so that the caller's own CUDA code is not disturbed.
 */
#include "dsp/gpu.h"

#include "core/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Long enough to hide the cost of a dozen calls, short enough for the pipe to fill soon. */
#define BATCH_BYTES (16 * MIB)
#define MAX_FFT_POINTS (1 << 22)
#define DEVICE_ALIGNMENT 256

static struct gpu *gpu_of(struct engine *engine)
{
	return container_of(engine, struct gpu, engine);
}

static int enter(const struct gpu *gpu)
{
	return cuda_call(gpu->cuda, cuCtxPushCurrent, gpu->context);
}

static int leave(const struct gpu *gpu, int ret)
{
	cuda_context context;

	gpu->cuda->cuCtxPopCurrent(&context);
	return ret;
}

/* After a failure, what was queued before it must not land in memory that the caller has back. */
static void settle(const struct gpu *gpu)
{
	const cuda_stream streams[] = { gpu->upload, gpu->compute, gpu->download };

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		if (streams[i])
			gpu->cuda->cuStreamSynchronize(streams[i]);
	}
}

static int gpu_start(struct engine *engine, struct job *job, unsigned int slot)
{
	struct gpu *gpu = gpu_of(engine);
	int ret = enter(gpu);

	if (ret)
		return ret;
	ret = dmaring_gpu_queue(gpu, job, slot);
	if (ret)
		settle(gpu);
	return leave(gpu, ret);
}

static int gpu_finish(struct engine *engine, struct job *job, unsigned int slot)
{
	struct gpu *gpu = gpu_of(engine);
	int ret = enter(gpu);

	if (ret)
		return ret;
	ret = cuda_call(gpu->cuda, cuEventSynchronize, gpu->slots[slot].done);
	job->saw_non_finite = !ret && gpu->non_finite[slot];
	return leave(gpu, ret);
}

static int gpu_pin(struct engine *engine, void *memory, size_t bytes)
{
	struct gpu *gpu = gpu_of(engine);
	int ret = enter(gpu);

	return ret ? ret :
		     leave(gpu,
			   cuda_call(gpu->cuda, cuMemHostRegister, memory, bytes, CUDA_PORTABLE));
}

static void gpu_unpin(struct engine *engine, void *memory)
{
	struct gpu *gpu = gpu_of(engine);

	if (gpu->cuda->cuCtxPushCurrent(gpu->context))
		return;
	gpu->cuda->cuMemHostUnregister(memory);
	leave(gpu, 0);
}

#define EVENT_COUNT (3 * GPU_STAGES + MAX_QUEUE_DEPTH)

static cuda_event *event_at(struct gpu *gpu, size_t i)
{
	struct stage *stage = &gpu->stages[i / 3 % GPU_STAGES];
	cuda_event *events[] = { &stage->uploaded, &stage->computed, &stage->downloaded };

	return i < 3 * GPU_STAGES ? events[i % 3] : &gpu->slots[i - 3 * GPU_STAGES].done;
}

/* Errors are ignored, and leave no message: the one that brought us here is the one to keep. */
static void release(struct gpu *gpu)
{
	const cuda_stream streams[] = { gpu->upload, gpu->compute, gpu->download };
	const struct cuda *cuda = gpu->cuda;

	settle(gpu);
	for (unsigned int i = 0; i < gpu->plan_count; i++)
		cuda->cufftDestroy(gpu->plans[i]);
	for (size_t i = 0; i < EVENT_COUNT && *event_at(gpu, i); i++)
		cuda->cuEventDestroy(*event_at(gpu, i));
	for (size_t i = 0; i < ARRAY_SIZE(streams) && streams[i]; i++)
		cuda->cuStreamDestroy(streams[i]);
	if (gpu->non_finite_pinned)
		cuda->cuMemHostUnregister(gpu->non_finite);
	if (gpu->memory)
		cuda->cuMemFree(gpu->memory);
	if (gpu->module)
		cuda->cuModuleUnload(gpu->module);
}

static void gpu_close(struct engine *engine)
{
	struct gpu *gpu = gpu_of(engine);

	/* The context stays retained. Its last release would destroy it, for the next filter to
	 * rebuild. */
	if (gpu->context && !gpu->cuda->cuCtxPushCurrent(gpu->context)) {
		release(gpu);
		leave(gpu, 0);
	}
	free(gpu->non_finite);
	free(gpu);
}

static const struct engine_ops gpu_ops = {
	.name = "gpu",
	.start = gpu_start,
	.finish = gpu_finish,
	.pin = gpu_pin,
	.unpin = gpu_unpin,
	.close = gpu_close,
};

static void choose_batch(struct gpu *gpu, int max_grid_rows)
{
	const struct plan *plan = gpu->engine.plan;
	size_t block_frames = dmaring_plan_block_frames(plan, BATCH_BYTES, 1);
	size_t rows = div_up(div_up(block_frames, plan->decimation), plan_row_outputs(plan));
	size_t calls;

	gpu->engine.block_frames = block_frames;
	gpu->batch_outputs = rows * plan_row_outputs(plan);
	gpu->batch_frames = (gpu->batch_outputs - 1) * plan->decimation + plan->reach + 1;
	rows *= plan->out.channels;
	calls = div_up(rows, min_u64(div_up(MAX_FFT_POINTS, plan->fft_size), max_grid_rows));
	gpu->fft_rows = div_up(rows, calls);
}

static cuda_address carve(cuda_address *next, uint64_t bytes)
{
	cuda_address address = *next;

	*next += round_up_to(bytes, DEVICE_ALIGNMENT);
	return address;
}

/* Lays the buffers out from gpu->memory on, and returns the bytes that they take. */
static size_t lay_out(struct gpu *gpu)
{
	const struct plan *plan = gpu->engine.plan;
	uint64_t row_bytes = 2 * sizeof(float) * plan->fft_size;
	uint64_t head_frame_bytes = plan->head_words * sizeof(double);
	cuda_address next = gpu->memory;

	gpu->rows = carve(&next, gpu->fft_rows * row_bytes);
	gpu->folded = carve(&next, gpu->fft_rows * row_bytes / plan->fold);
	gpu->spectrum = carve(&next, row_bytes);
	gpu->select = carve(&next, plan->out.channels * sizeof(*plan->select));
	for (struct stage *stage = gpu->stages; stage < gpu->stages + GPU_STAGES; stage++) {
		stage->head = carve(&next, plan->head_frames * head_frame_bytes);
		stage->in = carve(&next, (uint64_t)gpu->batch_frames *
						 dmaring_stream_frame_bytes(&plan->in));
		stage->out = carve(&next, (uint64_t)gpu->batch_outputs *
						  dmaring_stream_frame_bytes(&plan->out));
	}
	for (struct gpu_slot *slot = gpu->slots; slot < gpu->slots + MAX_QUEUE_DEPTH; slot++) {
		slot->offsets = carve(&next, head_frame_bytes);
		slot->non_finite = carve(&next, sizeof(uint32_t));
	}
	return next - gpu->memory;
}

static int load_kernels(struct gpu *gpu)
{
	const struct cuda *cuda = gpu->cuda;

	if (cuda_call(cuda, cuModuleLoadData, &gpu->module, dmaring_fatbin))
		return dmaring_fail(
			ENODEV,
			"%s. The card or its driver may be older than the nvcc that built dmaring supports",
			dmaring_error());
	if (cuda_call(cuda, cuModuleGetFunction, &gpu->unpack, gpu->module, "dmaring_unpack") ||
	    cuda_call(cuda, cuModuleGetFunction, &gpu->multiply, gpu->module, "dmaring_multiply") ||
	    cuda_call(cuda, cuModuleGetFunction, &gpu->pack, gpu->module, "dmaring_pack"))
		return -EIO;
	return 0;
}

static int make_queues(struct gpu *gpu)
{
	cuda_stream *streams[] = { &gpu->upload, &gpu->compute, &gpu->download };
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(streams); i++)
		ret = cuda_call(gpu->cuda, cuStreamCreate, streams[i], CUDA_NON_BLOCKING);
	for (size_t i = 0; !ret && i < EVENT_COUNT; i++)
		ret = cuda_call(gpu->cuda, cuEventCreate, event_at(gpu, i), CUDA_NO_TIMING);
	return ret;
}

static int make_memory(struct gpu *gpu)
{
	const struct plan *plan = gpu->engine.plan;
	const struct cuda *cuda = gpu->cuda;
	size_t page_bytes = sysconf(_SC_PAGESIZE), bytes = lay_out(gpu);

	gpu->non_finite = aligned_alloc(page_bytes, page_bytes);
	if (!gpu->non_finite)
		return dmaring_fail_memory();
	memset(gpu->non_finite, 0, page_bytes);
	gpu->non_finite_pinned =
		!cuda->cuMemHostRegister(gpu->non_finite, page_bytes, CUDA_PORTABLE);

	if (cuda_call(cuda, cuMemAlloc, &gpu->memory, bytes))
		return dmaring_fail(ENOMEM, "%s. This filter needs %zu MiB on the card",
				    dmaring_error(), bytes / MIB + 1);
	lay_out(gpu);
	if (cuda_call(cuda, cuMemsetD32Async, gpu->memory, 0, bytes / sizeof(uint32_t),
		      gpu->compute) ||
	    cuda_call(cuda, cuMemcpyHtoDAsync, gpu->spectrum, plan->spectrum,
		      2 * sizeof(float) * plan->fft_size, gpu->compute) ||
	    cuda_call(cuda, cuMemcpyHtoDAsync, gpu->select, plan->select,
		      plan->out.channels * sizeof(*plan->select), gpu->compute))
		return -EIO;
	return cuda_call(cuda, cuStreamSynchronize, gpu->compute);
}

static int make_plans(struct gpu *gpu)
{
	const struct plan *plan = gpu->engine.plan;
	const size_t sizes[] = { plan->fft_size, plan->fft_size / plan->fold };
	int ret = dmaring_cufft_load();

	for (size_t i = 0; !ret && i < ARRAY_SIZE(sizes); i++) {
		ret = cufft_call(gpu->cuda, cufftPlan1d, &gpu->plans[i], (int)sizes[i], FFT_COMPLEX,
				 (int)gpu->fft_rows);
		if (ret)
			break;
		gpu->plan_count++;
		ret = cufft_call(gpu->cuda, cufftSetStream, gpu->plans[i], gpu->compute);
	}
	return ret;
}

static int prepare(struct gpu *gpu)
{
	struct engine *engine = &gpu->engine;
	struct dmaring_gpu_info info;
	int ret, max_grid_rows;
	char sizes[96];

	ret = dmaring_gpu_info(0, &info);
	if (ret)
		return ret;
	dmaring_plan_describe(engine->plan, "cuFFT", sizes, sizeof(sizes));
	snprintf(engine->path, sizeof(engine->path), "%s, on %s", sizes, info.name);
	if (cuda_call(gpu->cuda, cuDeviceGet, &gpu->device, 0) ||
	    cuda_call(gpu->cuda, cuDeviceGetAttribute, &max_grid_rows, CUDA_MAX_GRID_Y,
		      gpu->device) ||
	    cuda_call(gpu->cuda, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device) ||
	    enter(gpu))
		return -EIO;

	choose_batch(gpu, max_grid_rows);
	ret = load_kernels(gpu);
	if (!ret)
		ret = make_queues(gpu);
	if (!ret)
		ret = make_memory(gpu);
	if (!ret && plan_transforms(engine->plan))
		ret = make_plans(gpu);
	return leave(gpu, ret);
}

int dmaring_gpu_open(struct engine **engine, const struct plan *plan)
{
	struct gpu *gpu = calloc(1, sizeof(*gpu));
	int ret;

	if (!gpu)
		return dmaring_fail_memory();
	gpu->engine =
		(struct engine){ .ops = &gpu_ops, .plan = plan, .queue_depth = MAX_QUEUE_DEPTH };
	ret = dmaring_cuda_load(&gpu->cuda);
	if (!ret)
		ret = prepare(gpu);
	if (ret) {
		gpu_close(&gpu->engine);
		return ret;
	}
	*engine = &gpu->engine;
	return 0;
}
