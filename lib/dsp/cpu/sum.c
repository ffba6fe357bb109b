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

static void add_products(struct task *sets, size_t count, size_t member, size_t filter)
{
	size_t floats = sets->fft->term_floats;

	for (size_t c = 0; c < sets->channels; c++) {
		for (struct task *set = sets; set < sets + count; set++) {
			struct channel_block block = channel_block_of(set, c);
			float *terms =
				is_only_set(set) ? total_of(set, member, filter) : set->totals;

			set->fft->method->add(&block, member, filter, terms, !c);
		}
	}
	for (struct task *set = sets; set < sets + count && !is_only_set(set); set++)
		add_set(set, total_of(set, member, filter), floats, set->totals, floats);
}

/* @sets are the same channels of @count blocks. */
static void add_filtered(struct task *sets, size_t count)
{
	const struct output_group *group = sets->group;

	for (size_t c = 0; c < sets->channels; c++) {
		for (size_t i = 0; i < count; i++)
			analyse_channel(&sets[i], c);
	}
	for (size_t i = sets->first_member; i < sets->first_member + sets->members; i++) {
		const struct member *member = &group->members[i];

		for (size_t filter = 0;
		     member->job_out && filter < filters_of(group->ctx, member->output); filter++)
			add_products(sets, count, i, filter);
	}
}

static struct task set_from(const struct task *task, size_t first)
{
	struct task set = *task;

	set.first_channel = first;
	set.channels = min_u64(task->group->channels_per_task, task->inputs - first);
	set.select += first;
	set.offsets += first * task->parts;
	set.had_nan += first;
	return set;
}

void dmaring_task_sum(struct task *blocks, size_t count, bool repairs)
{
	const struct output_group *group = blocks->group;
	struct task sets[MAX_BATCH];

	for (size_t first = 0; count && first < blocks->inputs; first += group->channels_per_task) {
		for (size_t i = 0; i < count; i++) {
			sets[i] = set_from(&blocks[i], first);
			dmaring_task_read(&sets[i], repairs);
		}
		if (group->summing == SUM_SAMPLES)
			add_samples(sets);
		else
			add_filtered(sets, count);
		for (size_t i = 0; i < count; i++) {
			blocks[i].is_staged = sets[i].is_staged;
			blocks[i].is_split = sets[i].is_split;
			blocks[i].prefetch = sets[i].prefetch;
		}
	}
}
