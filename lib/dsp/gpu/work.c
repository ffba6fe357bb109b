// SPDX-License-Identifier: MIT
/* Chooses the kernel plans of all stages and the length of batches, and allocates their lists. */
#include "dsp/gpu/state.h"

#include "dsp/gpu/spectra.h"

#include <stdlib.h>
#include <string.h>

/* Large enough to hide the cost of a dozen calls, small enough for the pipeline to fill soon. */
#define BATCH_BYTES (16 * MIB)
#define MIN_BATCH_BYTES MIB
/* In device memory. The second keeps every position of a batch within 31 bits. */
#define DEVICE_BLOCK_SAMPLES (1 << 26)
#define DEVICE_BATCH_SAMPLES (1 << 29)
/* Of all the links and terms, which bound a batch in device memory. */
#define DEVICE_LINK_BYTES (128 * MIB)
/* As many as a multiprocessor runs at once. More only add overhead when there is no NaN. */
#define NAN_BLOCKS 8

static double buffered_frame_bytes(const struct gpu *gpu)
{
	double terms = 0;

	for_each_kplan(kplan, gpu) {
		if (kplan_has_terms(kplan))
			terms = fmax(terms, ratio_scale(kplan->output->ratio,
							(double)terms_frame_bytes(kplan->output)));
	}
	return terms + (gpu->plan->later ? gpu->plan->frame_bytes : 0);
}

/* A matrix multiplies whole tiles of rows in the least time for each. */
static size_t in_whole_tiles(const struct gpu *gpu, size_t frames)
{
	for_each_kplan(kplan, gpu) {
		size_t tile_frames = MATRIX_TILE * kplan_row_frames(kplan);

		if (kplan->method == METHOD_MATRIX && frames > tile_frames)
			return round_down_to(frames, tile_frames);
	}
	return frames;
}

static void choose_lengths(struct gpu *gpu, bool has_latency)
{
	const struct plan *plan = gpu->plan;
	size_t row_frames = gpu->row_frames;
	uint64_t channels = plan->in.channels; /* the most samples for an input frame */

	for_each_stage_output(output, plan)
		channels = max_u64(max_u64(channels, output->inputs),
				   dmaring_ratio_ceil(output->ratio, output->stream.channels));
	gpu->buffered_frame_bytes = buffered_frame_bytes(gpu);
	gpu->block_frames =
		in_whole_tiles(gpu, dmaring_plan_block_frames(plan, BATCH_BYTES, row_frames));
	gpu->batch_frames = gpu->block_frames;
	if (has_latency)
		gpu->batch_frames =
			max_u64(gpu->batch_frames, (uint64_t)(MIN_BATCH_BYTES / plan->frame_bytes));
	gpu->batch_frames = max_u64(gpu->batch_frames, plan->least_job_frames);
	if (gpu->on_device && gpu->buffered_frame_bytes != 0) {
		double frames = fmin(DEVICE_LINK_BYTES / gpu->buffered_frame_bytes,
				     DEVICE_BATCH_SAMPLES / (double)plan->in.channels);

		gpu->batch_frames = round_up_to((uint64_t)ceil(frames), row_frames);
		if (!has_latency)
			gpu->block_frames = gpu->batch_frames;
	} else if (gpu->on_device) {
		gpu->batch_frames = round_up_to(div_up(DEVICE_BATCH_SAMPLES, channels), row_frames);
		if (!has_latency)
			gpu->block_frames =
				round_up_to(div_up(DEVICE_BLOCK_SAMPLES, channels), row_frames);
	}
}

void dmaring_gpu_work_free(struct gpu *gpu)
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
	free(gpu->members);
	free(gpu->outputs);
	free(gpu->stages);
	free(gpu->table);
	gpu->kplans = NULL;
	gpu->members = NULL;
	gpu->outputs = NULL;
	gpu->stages = NULL;
	gpu->table = NULL;
	gpu->needs_cufft = false;
	gpu->kplan_count = 0;
}

static void make_kplans(struct gpu *gpu, bool has_latency)
{
	for_each_stage(stage, gpu->plan) {
		const struct kplan_limits limits = {
			.card = &gpu->card,
			.block_frames = gpu->on_device && !has_latency && !gpu->plan->later ?
						SIZE_MAX :
						stage->max_block_frames,
			.saves_memory = gpu->saves_memory,
		};

		gpu->kplan_count +=
			dmaring_kplans_make(stage, &limits, gpu->kplans + gpu->kplan_count,
					    gpu->members + stage->outputs->number);
	}
}

int dmaring_gpu_work_plan(struct gpu *gpu, bool has_latency)
{
	size_t count = all_outputs(gpu->plan), stages = gpu->plan->stage_count;
	size_t table_bytes =
		max_u64(COLUMN_TWIDDLE_BYTES, DMARING_MAX_STREAM_CHANNELS * sizeof(uint32_t));
	bool complete = true;

	gpu->kplans = calloc(count, sizeof(*gpu->kplans));
	gpu->members = calloc(count, sizeof(const struct plan_output *));
	gpu->outputs = calloc(count, sizeof(*gpu->outputs));
	gpu->stages = calloc(stages, sizeof(*gpu->stages));
	if (!gpu->kplans || !gpu->members || !gpu->outputs || !gpu->stages)
		return dmaring_fail_memory();
	make_kplans(gpu, has_latency);
	gpu->row_frames = 1;
	for_each_kplan(kplan, gpu) {
		if (!kplan->output->plan->producer)
			gpu->row_frames = max_u64(gpu->row_frames, kplan_row_frames(kplan));
		table_bytes = max_u64(table_bytes, kplan_table_bytes(kplan) + CACHE_LINE_BYTES);
		kplan->launch_rows = div_up(gpu->card.processors * kplan->kernels->rows_per_block,
					    kplan->kernels->blocks_per_row);
		gpu->needs_cufft |= kplan->method == METHOD_GENERAL;
	}
	gpu->propagate_nan.max_blocks =
		min_u64((uint64_t)NAN_BLOCKS * gpu->card.processors, gpu->card.max_grid);
	choose_lengths(gpu, has_latency);
	for_each_slot(slot, gpu) {
		slot->uploads = calloc(stages + 1 + gpu->kplan_count, sizeof(*slot->uploads));
		slot->saves = calloc(2 * stages, sizeof(*slot->saves));
		slot->launches = calloc(gpu->kplan_count + 1, sizeof(*slot->launches));
		slot->downloads = calloc(count + stages, sizeof(*slot->downloads));
		slot->host_copies = calloc(count + stages, sizeof(*slot->host_copies));
		complete &= slot->uploads && slot->saves && slot->launches && slot->downloads &&
			    slot->host_copies;
	}
	gpu->table_bytes = table_bytes;
	gpu->table = calloc(table_bytes, 1);
	return complete && gpu->table ? 0 : dmaring_fail_memory();
}
