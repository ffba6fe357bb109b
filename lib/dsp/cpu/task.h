/* SPDX-License-Identifier: MIT */
/* One thread's share of a group's job, and a block of it. A batch has a copy for each. Private. */
#ifndef DMARING_DSP_CPU_TASK_H
#define DMARING_DSP_CPU_TASK_H

#include "dsp/cpu/group.h"

struct task {
	const struct output_group *group;
	const struct fft_plan *fft;
	const uint32_t *select; /* from its first channel */
	size_t first_channel, channels; /* of the output */
	size_t inputs; /* the channels that it reads: as many, unless it sums */
	size_t first_member, members;
	size_t parts; /* of the input */
	double *offsets; /* for each word of those */
	bool *had_nan; /* for each of them, in a block that is repaired */
	float *in_lines, *out_lines, *work, *kept, *totals;
	struct prefetch prefetch;

	size_t first, count; /* the block's frames */
	int64_t start; /* input position of the block */
	bool is_staged; /* its input has been copied to `in_lines` */
	bool is_split; /* and its complex samples are no longer interleaved there */
};

static inline size_t kept_pitch(const struct output_group *group)
{
	return group->cache->fft.kept_floats +
	       2 * group->outputs_per_task * group->cache->fft.sum_floats;
}

/* Can the method read or write @format's samples in place in @view? */
static inline bool is_native(const struct task *task, uint32_t format, const struct view *view)
{
	bool is_complex = format == DMARING_CF32_LE && task->parts == 2 &&
			  task->fft->method != &dmaring_method_direct;

	return (format == DMARING_RF32_LE || is_complex) &&
	       view->frame_stride == dmaring_format_sample_bytes(format) &&
	       ((uintptr_t)view->data | view->channel_stride) % sizeof(float) == 0;
}

static inline struct channel_block channel_block_of(struct task *task, size_t channel)
{
	const struct output_group *group = task->group;
	struct channel_block block = {
		.group = group,
		.channel = task->first_channel + channel,
		.first_member = task->first_member,
		.members = task->members,
		.count = min_u64(task->count, task->fft->segment),
		.work = task->work,
		.kept = task->kept + channel * kept_pitch(group),
		.prefetch = &task->prefetch,
	};

	if (task->is_staged)
		block.in.re = task->in_lines + channel * task->parts * group->in_pitch;
	else
		block.in.re = (float *)view_at(&group->input->body,
					       task->start - input_body(group->input).from,
					       task->select[channel]);
	if (task->parts == 1 && task->fft->size)
		block.in.im = block.in.re + task->fft->segment * group->workload.decimation;
	else if (task->parts == 2 && task->is_split)
		block.in.im = block.in.re + group->in_pitch;
	return block;
}

static inline void analyse_channel(struct task *task, size_t channel)
{
	struct channel_block block = channel_block_of(task, channel);

	if (task->fft->method->analyse)
		task->fft->method->analyse(&block);
}

/* For SUM_PRODUCTS, `totals` has one set's terms, and then a total and a carry for each filter. */
static inline float *total_of(const struct task *task, size_t member, size_t filter)
{
	return task->totals +
	       (1 + 4 * (member - task->first_member) + 2 * filter) * task->fft->term_floats;
}

/*
 * Fills the lines of input for the block, unless it can be read in place. If it @repairs, samples
 * that are not finite become 0, and `had_nan` is set.
 */
void dmaring_task_read(struct task *task, bool repairs);

/*
 * Reads all channels so, for each of @count blocks, and leaves their sum in its first lines of
 * input, or in its totals.
 */
void dmaring_task_sum(struct task *blocks, size_t count, bool repairs);

/* Both work on @job_out's frames in @lines: one line for each word of the task's channels. */
void dmaring_task_rotate(const struct task *task, const struct job_output *job_out,
			 const float *phasors, float *lines);
void dmaring_task_store(const struct task *task, size_t member, const struct job_output *job_out,
			float *lines);

#endif /* DMARING_DSP_CPU_TASK_H */
