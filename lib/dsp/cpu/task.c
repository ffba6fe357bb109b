// SPDX-License-Identifier: MIT
/*
 * Runs one task: passes blocks of the job's input through the group's method to the outputs.
 *
 * Contiguous float32 samples are read and written in place. All others are staged in lines of
 * floats, one for each word of a frame.
 */
#include "dsp/cpu/task.h"
#include "dsp/cpu/unpack.h"

static uint64_t totals_floats(const struct output_group *group)
{
	if (group->summing == SUM_PRODUCTS)
		return (1 + 4 * (uint64_t)group->outputs_per_task) * group->cache->fft.term_floats;
	return group->summing ? 4 * (uint64_t)group->in_pitch : 0;
}

static uint64_t block_floats(const struct output_group *group)
{
	uint64_t each = (uint64_t)format_parts(group->ctx->in->format) * group->in_pitch +
			2 * group->out_pitch + kept_pitch(group);

	return group->channels_per_task * each + group->cache->fft.work_floats +
	       totals_floats(group);
}

/* The blocks of a batch come first, and then what they share. */
uint64_t dmaring_group_scratch_floats(const struct output_group *group)
{
	return group->batch * block_floats(group) +
	       div_up(inputs_per_task(group) * (2 * sizeof(double) + sizeof(bool)), sizeof(float));
}

static void divide_scratch(struct task *task, float *scratch, size_t block)
{
	const struct output_group *group = task->group;

	task->in_lines = scratch + block * block_floats(group);
	task->out_lines = task->in_lines + group->channels_per_task * task->parts * group->in_pitch;
	task->kept = task->out_lines + group->channels_per_task * 2 * group->out_pitch;
	task->work = task->kept + group->channels_per_task * kept_pitch(group);
	task->totals = task->work + task->fft->work_floats;
	task->offsets = (void *)(scratch + group->batch * block_floats(group));
	task->had_nan = (bool *)(task->offsets + 2 * task->inputs);
}

/* The frames of @member that fall in the current block. */
static struct job_output clip_to_block(const struct task *task, const struct member *member)
{
	struct job_output job_out = *member->job_out;
	size_t from = max_u64(task->first, member->first) - member->first;
	size_t to = max_u64(task->first + task->count, member->first) - member->first;

	to = min_u64(to, job_out.view.frames);
	job_out.view = view_slice(&job_out.view, from, to > from ? to - from : 0);
	job_out.newest += (int64_t)from * (int64_t)member->output->decimation;
	job_out.phase += from * job_out.response->output_phase_step;
	return job_out;
}

static bool writes_in_place(const struct task *task, const struct plan_output *output,
			    const struct job_output *job_out)
{
	return job_out->view.frames == task->fft->block_frames && !job_out->response->rotates &&
	       task->fft->segment % task->group->ctx->kernels->lanes == 0 &&
	       !format_is_f64(task->group->ctx->in->format) &&
	       is_native(task, output->stream.format, &job_out->view);
}

static bool finish_member(struct task *task, size_t number)
{
	const struct output_group *group = task->group;
	const struct method *method = task->fft->method;
	const struct member *member = &group->members[number];
	const struct job_output job_out = clip_to_block(task, member);
	size_t parts = format_parts(member->output->stream.format);
	float *lines = task->out_lines + (max_u64(task->first, member->first) - task->first);
	bool in_place = writes_in_place(task, member->output, &job_out), is_finite = true;

	if (!job_out.view.frames)
		return true;
	for (size_t c = 0; c < task->channels; c++) {
		struct channel_block block = channel_block_of(task, c);

		for (size_t filter = 0; filter < filters_of(group->ctx, member->output); filter++) {
			struct samples out = {
				task->out_lines + (c * parts + filter) * group->out_pitch, NULL
			};

			if (in_place)
				out.re =
					(float *)view_at(&job_out.view, 0, task->first_channel + c);
			if (task->parts == 1)
				out.im = out.re + task->fft->segment;
			else if (!in_place)
				out.im = out.re + group->out_pitch;
			is_finite &= group->summing == SUM_PRODUCTS ?
					     method->finish_sum(
						     &block, total_of(task, number, filter), out) :
					     method->finish(&block, number, filter, out);
		}
	}
	if (job_out.response->rotates)
		dmaring_task_rotate(task, &job_out, group->cache->prepared[number].phasors, lines);
	if (!in_place)
		dmaring_task_store(task, number, &job_out, lines);
	return is_finite;
}

static void read_blocks(struct task *blocks, size_t count, bool repairs)
{
	if (blocks->group->summing)
		dmaring_task_sum(blocks, count, repairs);
	else
		dmaring_task_read(blocks, repairs);
}

static bool filter_block(struct task *task)
{
	bool is_finite = true;

	for (size_t c = 0; task->group->summing != SUM_PRODUCTS && c < task->channels; c++)
		analyse_channel(task, c);
	for (size_t i = task->first_member; i < task->first_member + task->members; i++) {
		if (task->group->members[i].job_out)
			is_finite &= finish_member(task, i);
	}
	return is_finite;
}

/* Filters again with non-finite samples zeroed, then sets the frames that use them to NaN. */
static void repair_block(struct task *task)
{
	const struct output_group *group = task->group;

	task->prefetch = (struct prefetch){ 0 };
	read_blocks(task, 1, true);
	filter_block(task);
	for (size_t i = task->first_member; i < task->first_member + task->members; i++) {
		const struct member *member = &group->members[i];
		struct job_output job_out =
			member->job_out ? clip_to_block(task, member) : (struct job_output){ 0 };

		for (size_t c = 0; job_out.view.frames && c < task->inputs; c++) {
			if (task->had_nan[c])
				dmaring_propagate_nan(group->ctx->in, group->input, member->output,
						      &job_out, task->first_channel + c);
		}
	}
}

/* The bytes of @view, if @channels are at least half of them. Otherwise 0. */
static size_t prefetch_bytes(const struct view *view, size_t channels)
{
	bool is_dense = view->planar ? channels == 1 :
				       2 * channels * view->channel_stride >= view->frame_stride;

	return is_dense ? view->frames * view->frame_stride : 0;
}

/* The new input of the next block. After a plane's last block, that is the next plane's start. */
static struct view next_input(const struct task *task)
{
	const struct output_group *group = task->group;
	const struct view *body = &group->input->body;
	int64_t from =
		task->start + (int64_t)task->fft->in_frames - (int64_t)group->input->head.frames;
	size_t channel = task->select[0];
	struct view next = *body;

	if (from >= (int64_t)body->frames && body->planar &&
	    task->first_channel + 1 < group->members->output->stream.channels) {
		channel = task->select[1];
		from = 0;
	}
	if (from < 0 || from >= (int64_t)body->frames)
		return view_slice(body, 0, 0);
	next.data = view_at(body, from, channel);
	next.frames = min_u64(body->frames - from,
			      (uint64_t)task->fft->block_frames * group->workload.decimation);
	return next;
}

/*
 * Memory costs about as much as the transforms, whose accesses are too scattered for the hardware
 * prefetcher. So the passes prefetch the next block's input and this block's output.
 */
static void set_prefetch(struct task *task)
{
	const struct member *member = &task->group->members[task->first_member];
	struct view in = next_input(task);
	struct job_output job_out =
		member->job_out ? clip_to_block(task, member) : (struct job_output){ 0 };
	size_t bytes[2] = { prefetch_bytes(&in, task->inputs),
			    prefetch_bytes(&job_out.view, task->channels) };
	size_t prefetches =
		max_u64(task->fft->prefetches * task->channels * task->group->workload.summed, 1);
	uintptr_t at[2] = { (uintptr_t)in.data,
			    (uintptr_t)job_out.view.data +
				    task->first_channel * job_out.view.channel_stride };

	/* If the output is small, prefetch it now, and use both regions for the input. */
	if (bytes[0] > 4 * bytes[1]) {
		for (size_t done = 0; done < bytes[1]; done += CACHE_LINE_BYTES)
			__builtin_prefetch(view_at(&job_out.view, 0, task->first_channel) + done, 0,
					   2);
		bytes[1] = bytes[0] /= 2;
		at[1] = at[0] + bytes[0];
	}
	for (size_t i = 0; i < 2; i++) {
		task->prefetch.at[i] = bytes[i] ? at[i] : (uintptr_t)task->work;
		task->prefetch.step[i] = min_u64(div_up(bytes[i], prefetches), CACHE_LINE_BYTES);
	}
}

/* Later runs are shorter, down to one batch, so that threads finish together. */
static size_t first_batch(const struct output_group *group, size_t run)
{
	size_t spare =
		div_up(group->workload.frames, group->cache->fft.block_frames * group->batch) -
		group->runs;
	double rest = (double)(group->runs - run) / (double)group->runs;

	return run + spare - (size_t)((double)spare * rest * rest);
}

static void run_batch(struct task *blocks, size_t number)
{
	const struct output_group *group = blocks->group;
	size_t frames = blocks->fft->block_frames, first = number * group->batch * frames,
	       count = 0;

	for (; count < group->batch && first < group->workload.frames; count++, first += frames) {
		struct task *task = &blocks[count];

		task->first = first;
		task->count = min_u64(frames, group->workload.frames - first);
		task->start = group->origin + (int64_t)first * (int64_t)group->workload.decimation;
		if (task->fft->prefetches)
			set_prefetch(task);
	}
	read_blocks(blocks, count, false);
	for (size_t i = 0; i < count; i++) {
		if (!filter_block(&blocks[i]))
			repair_block(&blocks[i]);
	}
}

void dmaring_group_run(const struct output_group *group, size_t number, float *scratch)
{
	const struct plan_output *output = group->members->output;
	size_t channel_sets = div_up(output->stream.channels, group->channels_per_task);
	size_t output_sets = div_up(group->member_count, group->outputs_per_task),
	       runs = group->runs;
	/* Tasks traverse the input in memory order. */
	bool is_planar = group->input->body.planar;
	size_t place = number / output_sets, run = is_planar ? place % runs : place / channel_sets;
	struct task task = {
		.group = group,
		.fft = &group->cache->fft,
		.first_channel = (is_planar ? place / runs : place % channel_sets) *
				 group->channels_per_task,
		.first_member = number % output_sets * group->outputs_per_task,
		.parts = format_parts(group->ctx->in->format),
	};
	struct task blocks[MAX_BATCH];

	task.select = output->select + task.first_channel;
	task.channels =
		min_u64(group->channels_per_task, output->stream.channels - task.first_channel);
	task.members = min_u64(group->outputs_per_task, group->member_count - task.first_member);
	task.inputs = group->summing ? output->inputs : task.channels;
	divide_scratch(&task, scratch, 0);
	for (size_t line = 0; line < task.inputs * task.parts; line++)
		task.offsets[line] = dmaring_input_offset(
			group->ctx->in, group->input,
			task.select[line / task.parts] * task.parts + line % task.parts);
	blocks[0] = task;
	for (size_t i = 1; i < group->batch; i++) {
		blocks[i] = task;
		divide_scratch(&blocks[i], scratch, i);
	}
	for (size_t i = first_batch(group, run), end = first_batch(group, run + 1); i < end; i++)
		run_batch(blocks, i);
}
