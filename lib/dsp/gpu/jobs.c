// SPDX-License-Identifier: MIT
/* Passes jobs through the stages, and takes them back. */
#include "core/util.h"
#include "dsp/gpu/batch.h"
#include "dsp/pages.h"

#include <unistd.h>

static struct stage *stage_of(struct gpu *gpu, uint64_t batch)
{
	return &gpu->stages[batch % GPU_STAGES];
}

static int retire_oldest(struct gpu *gpu)
{
	const struct stage *stage = stage_of(gpu, gpu->retired);
	int ret = gpu_run(gpu, dmaring_gpu_await_oldest, gpu);

	if (ret)
		return ret;
	for (const struct delivery *delivery = stage->deliveries;
	     delivery < stage->deliveries + stage->delivery_count; delivery++)
		dmaring_view_copy(gpu->pool, &delivery->stream, &delivery->to, &delivery->from);
	gpu->retired++;
	return 0;
}

static int start_piece(struct gpu *gpu, const struct piece *piece, uint64_t first_index)
{
	struct stage *stage = stage_of(gpu, gpu->begun);
	int ret = gpu->begun - gpu->retired == GPU_STAGES ? retire_oldest(gpu) : 0;

	if (!ret)
		ret = dmaring_gpu_batch_write(gpu, stage, piece);
	/* With nothing to launch, a stage still marks when the history has been copied. */
	if (ret || (!stage->launch_count && !gpu->on_device))
		return ret;
	stage->first_index = first_index;
	gpu->begun++;
	return gpu_run(gpu, dmaring_gpu_queue_newest, gpu);
}

int dmaring_gpu_start(struct gpu *gpu, struct job *job)
{
	uint64_t first_index = job_first_index(gpu->plan, job);
	struct piece piece = { .job = job };
	struct range newest = { 0 };
	int ret = 0;

	for (size_t i = 0; i < gpu->plan->output_count; i++) {
		const struct part *part = &job->parts[i];

		if (part->response)
			newest = range_join(
				newest,
				(struct range){ part->newest, part_needs(&gpu->plan->outputs[i],
									 part, 0, part->out.frames)
								      .to });
	}
	piece.newest.to = newest.from;
	do {
		piece.newest.from = piece.newest.to;
		piece.newest.to += (int64_t)gpu->batch_frames;
		for (piece.group = 0; !ret && piece.group < gpu->groups; piece.group++)
			ret = start_piece(gpu, &piece, first_index);
	} while (!ret && piece.newest.to < newest.to);
	job->ticket = ret ? 0 : gpu->begun;
	return ret;
}

bool dmaring_gpu_has_finished(const struct gpu *gpu, const struct job *job)
{
	return gpu->retired >= job->ticket;
}

int dmaring_gpu_finish(struct gpu *gpu, const struct job *job)
{
	int ret = 0;

	while (!ret && !dmaring_gpu_has_finished(gpu, job))
		ret = retire_oldest(gpu);
	return ret;
}

uint64_t dmaring_gpu_first_unfinished(const struct gpu *gpu)
{
	uint64_t index = UINT64_MAX;

	for (uint64_t batch = gpu->retired; batch < gpu->begun; batch++)
		index = min_u64(index, gpu->stages[batch % GPU_STAGES].first_index);
	return index;
}

/* Leaves no message: the one that brought us here is the one to keep. */
static int settle(void *argument)
{
	const struct gpu *gpu = argument;
	const cuda_stream streams[] = { gpu->upload, gpu->compute, gpu->download };
	unsigned int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		if (!gpu->on_device || i == 1)
			result |= cuda_try(cuStreamSynchronize, streams[i]);
	}
	return result ? -EIO : 0;
}

/* Whole pages between its rows are the caller's, and another thread may be writing to them. */
static int take_back(const struct copy *copy)
{
	struct rows rows = copy->rows;
	int ret = 0;

	if (rows.to_stride < rows.bytes + sysconf(_SC_PAGESIZE))
		rows = (struct rows){ .bytes = (rows.count - 1) * rows.to_stride + rows.bytes,
				      .count = 1 };
	for (size_t i = 0; !ret && i < rows.count; i++)
		ret = dmaring_pages_replace(host_pointer(copy->to + i * rows.to_stride),
					    rows.bytes);
	return ret;
}

int dmaring_gpu_stop(struct gpu *gpu)
{
	int ret = 0;

	if (atomic_exchange(&gpu->stopped, true) || gpu->begun == gpu->retired ||
	    !gpu_run(gpu, settle, gpu))
		return 0;
	/* Downloads may still land, at any time. */
	for (uint64_t batch = gpu->retired; batch < gpu->begun; batch++) {
		const struct stage *stage = stage_of(gpu, batch);

		for (const struct copy *copy = stage->downloads;
		     !ret && copy < stage->downloads + stage->download_count; copy++) {
			if (copy->buffer)
				ret = take_back(copy);
		}
	}
	return ret;
}
