// SPDX-License-Identifier: MIT
/*
 * Sums a block over all the channels that a group reads, a set of channels at a time. The channels
 * of a set are added serially, and the sets by Kahan's method, so the error does not grow with
 * their number.
 */
#include "dsp/cpu/task.h"

/* A total is followed by its carry, @pitch floats on. */
static void add_set(const struct task *set, float *total, size_t pitch, const float *terms,
		    size_t count)
{
	if (set->first_channel) {
		set->group->ctx->kernels->add(total, total + pitch, terms, count);
		return;
	}
	memcpy(total, terms, count * sizeof(float));
	memset(total + pitch, 0, count * sizeof(float));
}

static bool is_only_set(const struct task *set)
{
	return set->channels == set->group->members->output->inputs;
}

/* The last set leaves the sum in the lines of the first channel. */
static void add_samples(const struct task *set)
{
	const struct output_group *group = set->group;
	size_t pitch = group->in_pitch, count = round_up_to(set->fft->in_frames, MAX_LANES);

	for (size_t part = 0; part < set->parts; part++) {
		float *line = set->in_lines + part * pitch, *total = set->totals + 2 * part * pitch;

		for (size_t c = 1; c < set->channels; c++)
			group->ctx->kernels->add(line, NULL, line + c * set->parts * pitch, count);
		if (is_only_set(set))
			continue;
		add_set(set, total, pitch, line, count);
		if (set->first_channel + set->channels == group->members->output->inputs)
			memcpy(line, total, count * sizeof(float));
	}
}

static void add_products(struct task *set, size_t member, size_t filter)
{
	float *total = total_of(set, member, filter);
	float *terms = is_only_set(set) ? total : set->totals;

	for (size_t c = 0; c < set->channels; c++) {
		struct channel_block block = channel_block_of(set, c);

		set->fft->method->add(&block, member, filter, terms, !c);
	}
	if (terms != total)
		add_set(set, total, set->fft->term_floats, terms, set->fft->term_floats);
}

static void add_filtered(struct task *set)
{
	const struct output_group *group = set->group;

	analyse_channels(set);
	for (size_t i = set->first_member; i < set->first_member + set->members; i++) {
		const struct member *member = &group->members[i];

		for (size_t filter = 0;
		     member->job_out && filter < filters_of(group->ctx, member->output); filter++)
			add_products(set, i, filter);
	}
}

void dmaring_task_sum(struct task *task, bool repairs)
{
	const struct output_group *group = task->group;
	struct task set = *task;

	for (size_t first = 0; first < task->inputs; first += set.channels) {
		set.first_channel = first;
		set.channels = min_u64(group->channels_per_task, task->inputs - first);
		set.select = task->select + first;
		set.offsets = task->offsets + first * task->parts;
		set.had_nan = task->had_nan + first;
		dmaring_task_read(&set, repairs);
		if (group->summing == SUM_SAMPLES)
			add_samples(&set);
		else
			add_filtered(&set);
	}
	task->is_staged = set.is_staged;
	task->prefetch = set.prefetch;
}
