// SPDX-License-Identifier: MIT
/* Runs jobs through the slots in batches, and abandons them safely after a failure. */
#include "dsp/gpu/state.h"
#include "dsp/pages.h"

#include <unistd.h>

static struct slot *slot_of(struct gpu *gpu, uint64_t batch)
{
	return &gpu->slots[batch % GPU_SLOTS];
}

static int retire_oldest(struct gpu *gpu)
{
	const struct slot *slot = slot_of(gpu, gpu->retired);
	int ret = gpu_run(gpu, dmaring_gpu_await_oldest, gpu);

	if (ret)
		return ret;
	for (const struct host_copy *copy = slot->host_copies;
	     copy < slot->host_copies + slot->host_copy_count; copy++)
		dmaring_view_copy(gpu->pool, &copy->stream, &copy->to, &copy->from);
	gpu->retired++;
	return 0;
}

static int start_batch(struct gpu *gpu, const struct batch_range *range, uint64_t first_index)
{
	struct slot *slot = slot_of(gpu, gpu->begun);
	int ret = gpu->begun - gpu->retired == GPU_SLOTS ? retire_oldest(gpu) : 0;

	if (!ret)
		ret = dmaring_gpu_batch_write(gpu, slot, range);
	/* In device memory, even an empty batch marks when the history has been copied. */
	if (ret ||
	    !(slot->launch_count || slot->upload_count || slot->save_count || gpu->on_device))
		return ret;
	slot->first_index = first_index;
	gpu->begun++;
	return gpu_run(gpu, dmaring_gpu_queue_newest, gpu);
}

int dmaring_gpu_start(struct gpu *gpu, struct job *job)
{
	uint64_t first_index = job_first_index(gpu->plan, job);
	struct batch_range range = { .job = job };
	struct range newest = { 0 };
	int ret = 0;

	for (size_t i = 0; i < gpu->plan->output_count; i++) {
		const struct job_output *job_out = &job->outputs[i];
		struct range own;

		if (!job_out->response)
			continue;
		own = input_needed(&gpu->plan->outputs[i], job_out, 0, job_out->view.frames);
		newest = range_union(newest, (struct range){ job_out->newest, own.to });
	}
	range.newest.to = newest.from;
	do {
		range.newest.from = range.newest.to;
		range.newest.to += (int64_t)gpu->batch_frames;
		for (range.group = 0; !ret && range.group < gpu->channel_groups; range.group++) {
			range.is_last = range.newest.to >= newest.to &&
					range.group + 1 == gpu->channel_groups;
			ret = start_batch(gpu, &range, first_index);
		}
	} while (!ret && range.newest.to < newest.to);
	job->ticket = ret ? 0 : gpu->begun;
	return ret;
}

size_t dmaring_gpu_job_frames(const struct gpu *gpu)
{
	return gpu->batch_frames;
}

void dmaring_gpu_forget_state(struct gpu *gpu)
{
	gpu->has_state = false;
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
		index = min_u64(index, gpu->slots[batch % GPU_SLOTS].first_index);
	return index;
}

/* Sets no error message, so that the original failure's is kept. */
static int sync_streams(void *argument)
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

/* Leaves whole pages between rows alone: another of the caller's threads may be writing there. */
static int detach_pages(const struct copy *copy)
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
	    !gpu_run(gpu, sync_streams, gpu))
		return 0;
	/* Downloads may still land, at any time. */
	for (uint64_t batch = gpu->retired; batch < gpu->begun; batch++) {
		const struct slot *slot = slot_of(gpu, batch);

		for (const struct copy *copy = slot->downloads;
		     !ret && copy < slot->downloads + slot->download_count; copy++) {
			if (copy->buffer)
				ret = detach_pages(copy);
		}
	}
	return ret;
}
