// SPDX-License-Identifier: MIT
/* Queues a slot's copies and kernels, and waits for them. Runs on the worker thread. */
#include "dsp/gpu/state.h"

#include <inttypes.h>

/* Propagating NaN is this much slower than filtering. It may use the time limit's margin. */
#define NAN_COST 3

static int launch_kernel(const struct gpu *gpu, const struct kernel *kernel,
			 struct kernel_params *params)
{
	uint64_t blocks = kernel->blocks_per_row * div_up(params->rows, kernel->rows_per_block);

	if (kernel->max_blocks)
		blocks = min_u64(blocks * params->output_count, kernel->max_blocks);
	if (blocks > (uint64_t)gpu->card.max_grid)
		return dmaring_fail(EIO, "GPU: %s needs %" PRIu64 " blocks, and the card allows %d",
				    kernel->name, blocks, gpu->card.max_grid);
	return cuda_call(cuLaunchKernel, kernel->function, blocks, 1, 1, kernel->threads, 1, 1,
			 kernel->shared_bytes, gpu->compute, (void *[]){ params }, NULL);
}

int dmaring_gpu_queue_transform(int plan, cuda_address row, bool inverse)
{
	return cufft_call(cufftExecC2C, plan, host_pointer(row), host_pointer(row),
			  inverse ? FFT_INVERSE : FFT_FORWARD);
}

/* With fewer rows, its larger blocks would leave multiprocessors idle. */
static bool takes_interleaved(const struct kernel_plan *kplan, const struct kernel_params *params)
{
	return kplan->interleaved.function && params->channels >= INTERLEAVED_ROWS &&
	       params->rows >= INTERLEAVED_ROWS * params->processors &&
	       params->in.body.channel_stride < params->in.body.frame_stride;
}

static int launch_kplan(const struct gpu *gpu, const struct kernel_plan *kplan,
			struct kernel_params *params)
{
	int ret = 0;

	if (takes_interleaved(kplan, params))
		return launch_kernel(gpu, &kplan->interleaved, params);
	for (size_t i = 0; !ret && i < kplan->kernel_count; i++) {
		ret = launch_kernel(gpu, &kplan->kernels[i], params);
		if (!ret && i < kplan->cufft_plan_count)
			ret = dmaring_gpu_queue_transform(kplan->cufft_plans[i],
							  i ? params->folded : params->scratch, i);
	}
	return ret;
}

static uint64_t max_rows(const struct gpu *gpu, const struct kernel_plan *kplan)
{
	uint64_t rows = kplan->method == METHOD_GENERAL ? 1 : kplan->launch_rows;

	if (kplan_scratch_bytes(kplan))
		rows = min_u64(rows, gpu->scratch_bytes / kplan_scratch_bytes(kplan));
	for (size_t i = 0; i < kplan->kernel_count; i++)
		rows = min_u64(rows, gpu->card.max_grid / kplan->kernels[i].blocks_per_row);
	return max_u64(rows, 1);
}

/* Launches @kplan, or @helper if there is one, over all the rows that @params has. */
static int launch_rows(struct gpu *gpu, const struct slot *slot, struct kernel_plan *kplan,
		       const struct kernel *helper, uint64_t helper_rows,
		       struct kernel_params *params)
{
	uint32_t total = params->rows;
	int ret = 0;

	for (params->first_row = 0; !ret && params->first_row < total;
	     params->first_row += params->rows) {
		uint64_t left = total - params->first_row;
		uint64_t most = helper ? helper_rows : max_rows(gpu, kplan);
		/* Timing would add to the latency of a batch that is too small to need it. */
		bool timed = !slot->is_small || total > most;

		params->rows = div_up(left, div_up(left, most));
		if (timed)
			ret = dmaring_gpu_timer_start(gpu, helper ? NULL : kplan, params->rows);
		if (!ret)
			ret = helper ? launch_kernel(gpu, helper, params) :
				       launch_kplan(gpu, kplan, params);
		if (!ret && timed)
			ret = dmaring_gpu_timer_stop(gpu);
	}
	return ret;
}

static int propagate_nan(struct gpu *gpu, const struct slot *slot, const struct launch *launch)
{
	struct kernel_params params = launch->params;
	struct kernel_plan *kplan = launch->kplan;
	uint64_t rows, row_frames = kplan->step; /* of one output, that take as long as a row */

	if (kplan->method == METHOD_MATRIX) {
		params.channels *= params.matrix.summed;
		row_frames = (uint64_t)kplan->row_cost;
	}
	params.start = (int32_t)round_down_to(launch->newest.from, TILE_FRAMES);
	params.step = TILE_FRAMES;
	params.lanes = 1;
	params.rows = div_up(launch->newest.to - params.start, TILE_FRAMES) * params.channels;
	rows = max_u64(kplan->launch_rows * row_frames / TILE_FRAMES / NAN_COST,
		       gpu->card.processors);
	return launch_rows(gpu, slot, kplan, &gpu->propagate_nan, div_up(rows, params.output_count),
			   &params);
}

/* For a helper that is too quick to need more than one launch. */
static int launch_helper(struct gpu *gpu, const struct slot *slot, const struct launch *launch,
			 const struct kernel *helper, uint64_t blocks)
{
	struct kernel_params params = launch->params;

	params.rows = blocks;
	return launch_rows(gpu, slot, launch->kplan, helper, gpu->card.max_grid, &params);
}

static int compute(struct gpu *gpu, const struct slot *slot, const struct launch *launch)
{
	struct kernel_params params = launch->params;
	uint64_t words = (uint64_t)params.outputs->frames * params.outputs->parts;
	struct kernel_plan *kplan = launch->kplan;
	int ret = 0;

	if (params.in.offsets)
		ret = launch_helper(gpu, slot, launch, &gpu->find_offsets, 2 * params.channels);
	if (!ret && kplan_scales_offsets(kplan))
		ret = launch_helper(gpu, slot, launch, &gpu->scale_offsets,
				    div_up(params.channels, KERNEL_THREADS));
	if (!ret)
		ret = launch_rows(gpu, slot, kplan, NULL, 0, &params);
	if (!ret && params.in.is_float && !kplan->ops)
		ret = propagate_nan(gpu, slot, launch);
	if (!ret && kplan_has_terms(kplan))
		ret = launch_helper(gpu, slot, launch, &gpu->sum_channels,
				    div_up(words, KERNEL_THREADS));
	return ret;
}

static int chain_streams(cuda_event event, cuda_stream from, cuda_stream to)
{
	int ret = cuda_call(cuEventRecord, event, from);

	return ret ? ret : cuda_call(cuStreamWaitEvent, to, event, 0);
}

int dmaring_gpu_queue_newest(void *argument)
{
	struct gpu *gpu = argument;
	struct slot *slot = &gpu->slots[(gpu->begun - 1) % GPU_SLOTS];
	int ret = 0;

	for (size_t i = 0; !ret && i < slot->upload_count; i++)
		ret = dmaring_gpu_queue_copy(gpu, &slot->uploads[i], TO_DEVICE, gpu->upload);
	if (!ret && slot->upload_count)
		ret = chain_streams(slot->uploaded, gpu->upload, gpu->compute);
	for (size_t i = 0; !ret && i < slot->launch_count; i++)
		ret = compute(gpu, slot, &slot->launches[i]);
	for (size_t i = 0; !ret && i < slot->save_count; i++)
		ret = dmaring_gpu_queue_copy(gpu, &slot->saves[i], ON_DEVICE, gpu->compute);
	slot->timers_end = gpu->timers_begun;
	if (ret || slot->is_small)
		return ret;
	if (slot->download_count)
		ret = chain_streams(slot->computed, gpu->compute, gpu->download);
	for (size_t i = 0; !ret && i < slot->download_count; i++)
		ret = dmaring_gpu_queue_copy(gpu, &slot->downloads[i], TO_HOST, gpu->download);
	return ret ? ret :
		     cuda_call(cuEventRecord, slot->done,
			       slot->download_count ? gpu->download : gpu->compute);
}

int dmaring_gpu_await_oldest(void *argument)
{
	struct gpu *gpu = argument;
	const struct slot *slot = &gpu->slots[gpu->retired % GPU_SLOTS];
	/* Wait for each launch first, so that the time-out applies to one at a time. */
	int ret = dmaring_gpu_timers_read(gpu, slot->timers_end);

	if (ret)
		return ret;
	return slot->is_small ? cuda_call(cuStreamSynchronize, gpu->compute) :
				cuda_call(cuEventSynchronize, slot->done);
}
