// SPDX-License-Identifier: MIT
/* Prepares a group for a job: chooses the FFT plan, prepares the taps, and sizes the tasks. */
#include "dsp/cpu/group.h"

#include "core/error.h"
#include "dsp/cpu/lines.h"

#include <stdlib.h>

#define MAX_TASK_OUTPUTS 64
/* A task's first block is not prefetched, so tasks are long unless that idles a thread. */
#define TASK_CYCLES 4e6
#define TASKS_PER_THREAD 3

/* Members may start at different frames. Returns the length of the range that covers all. */
static size_t align_members(struct output_group *group, const struct plan *plan,
			    const struct job *job)
{
	int64_t first = INT64_MAX;
	size_t frames = 0;

	group->needs = (struct range){ 0, 0 };
	for (struct member *member = group->members; member < group->members + group->member_count;
	     member++) {
		const struct job_output *job_out = &job->outputs[member->output - plan->outputs];

		member->job_out = job_out->response && job_out->view.frames ? job_out : NULL;
		if (!member->job_out)
			continue;
		member->advance = job_out->response->advance;
		member->back = job_out->response->order - member->advance;
		first = first_position(job_out) < first ? first_position(job_out) : first;
		group->needs = range_union(group->needs, input_needed(member->output, job_out, 0,
								      job_out->view.frames));
	}
	for (struct member *member = group->members; member < group->members + group->member_count;
	     member++) {
		if (!member->job_out)
			continue;
		member->first =
			(first_position(member->job_out) - first) / group->workload.decimation;
		frames = max_u64(frames, member->first + member->job_out->view.frames);
	}
	group->origin = first;
	return frames;
}

static void free_cached_plan(const struct output_group *group, struct cached_plan *cached)
{
	for (size_t i = 0; cached->prepared && i < group->member_count; i++) {
		free(cached->prepared[i].filters);
		free(cached->prepared[i].offset_gains);
		free(cached->prepared[i].phasors);
	}
	free(cached->prepared);
	*cached = (struct cached_plan){ 0 };
}

static bool can_reuse_taps(const struct fft_plan *a, const struct fft_plan *b)
{
	return a->method == b->method && a->size == b->size && a->filter_floats == b->filter_floats;
}

/* Moves @fft to the front of the cache. If it is not cached, it replaces the oldest entry. */
static int use_plan(struct output_group *group, const struct fft_plan *fft)
{
	struct cached_plan cached;
	size_t at = 0;

	while (at < CACHED_PLANS - 1 && !can_reuse_taps(&group->cache[at].fft, fft))
		at++;
	if (!can_reuse_taps(&group->cache[at].fft, fft))
		free_cached_plan(group, &group->cache[at]);
	cached = (struct cached_plan){ *fft, group->cache[at].prepared };
	if (!cached.prepared)
		cached.prepared = calloc(group->member_count + 1, sizeof(*cached.prepared));
	if (!cached.prepared)
		return dmaring_fail_memory();
	memmove(group->cache + 1, group->cache, at * sizeof(cached));
	group->cache[0] = cached;
	return 0;
}

static int make_phasors(struct prepared_taps *prepared, const struct response *response)
{
	double complex phasor = 1, step = phase_rotation(response->output_phase_step);

	if (!prepared->phasors)
		prepared->phasors = dmaring_floats_alloc(2 * PHASOR_FRAMES);
	if (!prepared->phasors)
		return dmaring_fail_memory();
	for (size_t i = 0; i < PHASOR_FRAMES; i++, phasor *= step) {
		prepared->phasors[i] = (float)creal(phasor);
		prepared->phasors[PHASOR_FRAMES + i] = (float)cimag(phasor);
	}
	return 0;
}

static void sum_taps(struct prepared_taps *prepared, const struct response *response)
{
	const double complex *tap = response->tuned;

	for (size_t set = 0; set < response->sets; set++) {
		double complex sum = 0;

		for (size_t k = 0; k <= response->order; k++)
			sum += *tap++;
		prepared->offset_gains[set] = sum;
	}
}

static int prepare_member(const struct output_group *group, const struct member *member,
			  struct prepared_taps *prepared)
{
	const struct fft_plan *fft = &group->cache->fft;
	const struct response *response = member->job_out->response;
	size_t filters = filters_of(group->ctx, member->output),
	       lead = group->back + member->advance;
	int ret;

	if (prepared->serial == response->serial && prepared->lead == lead &&
	    prepared->order == group->workload.order)
		return 0;
	if (!prepared->filters)
		prepared->filters = dmaring_floats_alloc((uint64_t)response->sets * filters *
							 fft->filter_floats);
	if (!prepared->offset_gains)
		prepared->offset_gains = calloc(response->sets, sizeof(*prepared->offset_gains));
	if (!prepared->filters || !prepared->offset_gains)
		return dmaring_fail(ENOMEM,
				    "no memory for the spectrum of %zu taps. Use fewer taps",
				    response->order + 1);
	prepared->lead = lead;
	prepared->order = group->workload.order;
	if (format_is_f64(group->ctx->in->format))
		sum_taps(prepared, response);
	ret = fft->method->prepare(group, response, filters, prepared);
	if (!ret && response->rotates)
		ret = make_phasors(prepared, response);
	prepared->serial = ret ? 0 : response->serial;
	return ret;
}

/* Interleaved channels share cache lines, so they are read and written together. */
static size_t choose_channels_per_task(const struct output_group *group)
{
	size_t channels = group->members->output->inputs;
	size_t words = MAX_TASK_CHANNELS / format_parts(group->ctx->in->format);
	const struct fft_plan *fft = &group->cache->fft;
	uint64_t bytes = 2 * sizeof(float) *
			 ((uint64_t)group->in_pitch + group->out_pitch + fft->kept_floats +
			  min_u64(group->member_count, MAX_TASK_OUTPUTS) * fft->sum_floats);
	bool is_planar = group->input->body.planar && !group->summing;

	for (size_t i = 0; i < group->member_count; i++)
		is_planar &= !group->members[i].job_out || group->members[i].job_out->view.planar;
	bytes *= best_batch(fft, &group->workload);
	while (words > 1 && words * bytes > group->ctx->budget_bytes / 2)
		words /= 2;
	return is_planar ? 1 : min_u64(words, channels);
}

static void split_into_tasks(struct output_group *group, unsigned int threads)
{
	const struct fft_plan *fft = &group->cache->fft;
	size_t channels = group->members->output->stream.channels;
	size_t blocks = div_up(group->workload.frames, fft->block_frames), sets;
	double runs;

	group->in_pitch = line_pitch(fft->in_frames);
	group->out_pitch = line_pitch(fft->block_frames);
	group->channels_per_task = choose_channels_per_task(group);
	while (!group->summing && group->channels_per_task > 1 &&
	       blocks * div_up(channels, group->channels_per_task) < threads)
		group->channels_per_task = div_up(group->channels_per_task, 2);
	sets = div_up(channels, group->channels_per_task);
	/* Each task repeats the forward transform, so split members only to occupy threads. */
	group->outputs_per_task = min_u64(
		MAX_TASK_OUTPUTS, div_up(group->member_count, div_up(threads, blocks * sets)));
	sets *= max_u64(div_up(group->member_count, max_u64(group->outputs_per_task, 1)), 1);
	runs = ceil((double)blocks * (double)inputs_per_task(group) * fft->cycles / TASK_CYCLES);
	if (threads > 1)
		runs = fmax(runs, (double)div_up(threads * TASKS_PER_THREAD, sets));
	group->batch = min_u64(best_batch(fft, &group->workload), div_up(blocks * sets, threads));
	group->runs = (size_t)fmin(runs, (double)div_up(blocks, group->batch));
	group->tasks = group->runs * sets;
}

int dmaring_group_prepare(struct output_group *group, const struct plan *plan,
			  const struct job *job, unsigned int threads)
{
	size_t frames = align_members(group, plan, job), advance = 0;
	int ret = 0;

	group->input = &job->input;
	group->tasks = group->back = 0;
	if (!frames)
		return 0;
	/* Include members with no frames, or the others' taps would be prepared for each job. */
	for (size_t i = 0; i < group->member_count; i++) {
		group->back = max_u64(group->back, group->members[i].back);
		advance = max_u64(advance, group->members[i].advance);
	}
	group->origin -= (int64_t)group->back;
	if (!group->cache->prepared || group->workload.frames != frames ||
	    group->workload.order != group->back + advance) {
		struct fft_plan fft;

		group->workload.frames = frames;
		group->workload.order = group->back + advance;
		fft = dmaring_fft_plan_choose(&group->workload);
		ret = use_plan(group, &fft);
	}
	for (size_t i = 0; !ret && i < group->member_count; i++) {
		if (group->members[i].job_out)
			ret = prepare_member(group, &group->members[i], &group->cache->prepared[i]);
	}
	if (!ret)
		split_into_tasks(group, threads);
	return ret;
}

void dmaring_group_close(struct output_group *group)
{
	for (size_t i = 0; i < CACHED_PLANS; i++)
		free_cached_plan(group, &group->cache[i]);
	free(group->members);
}
