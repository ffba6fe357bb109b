// SPDX-License-Identifier: MIT
/*
 * The stream's side of the filter: which outputs a span allows, which its gap spoils, and the
 * job that makes them. Output m has its newest sample at input index m * decimation + advance.
 */
#include "core/format.h"
#include "core/ledger.h"
#include "core/util.h"
#include "dsp/buffers.h"
#include "dsp/history.h"

#include <stdlib.h>

struct flight {
	struct job job;
	struct dmaring_span span;
};

struct dmaring_filter {
	struct plan plan;
	struct engine *engine;
	struct buffers buffers;
	struct dmaring_filter_info info;

	bool started, ended;
	bool priming; /* the frames to reflect before the start have not all come */
	uint64_t next_index;
	uint64_t intact_index; /* the input has no gap from here on */
	uint64_t next_output;
	uint64_t intact_output; /* the first that needs nothing lost */
	uint32_t cause; /* of the last gap */
	struct history history;

	/* One head for each job in flight, and one for the history. Used in turn. */
	double *heads[MAX_QUEUE_DEPTH + 1];
	unsigned int head;
	struct flight flights[MAX_QUEUE_DEPTH];
	unsigned int oldest, in_flight;
	bool failed;

	void *output; /* for dmaring_filter_process() */
	size_t output_frames;
};

/* How many outputs have their newest sample before @index. */
static uint64_t outputs_before(const struct plan *plan, uint64_t index)
{
	return div_up(index - min_u64(index, plan->advance), plan->decimation);
}

static void note_start(struct dmaring_filter *filter, uint64_t index)
{
	filter->started = true;
	filter->priming = filter->plan.reflects && filter->plan.reach;
	filter->intact_index = index;
	filter->next_output = div_up(index, filter->plan.decimation);
}

static void note_gap(struct dmaring_filter *filter, const struct dmaring_span *in)
{
	filter->priming = false;
	filter->history.frames = 0;
	filter->intact_index = in->index;
	filter->intact_output = outputs_before(&filter->plan, in->index + filter->plan.reach);
	filter->cause = in->cause;
}

/* Gathers the stream's first frames, and reflects them once there are enough or no more. */
static void prime(struct dmaring_filter *filter, struct view *body)
{
	struct history *history = &filter->history;
	size_t before = filter->plan.reach - filter->plan.advance;

	dmaring_history_take(history, body, before + 1 - history->frames);
	if (history->frames > before || filter->ended) {
		dmaring_history_reflect_start(history, before);
		filter->priming = false;
	}
}

/* Accounts for every output that is settled by now, as lost or as the job's to make. */
static void settle_outputs(struct dmaring_filter *filter, struct dmaring_span *out)
{
	const struct plan *plan = &filter->plan;
	uint64_t existing = div_up(filter->next_index, plan->decimation);
	uint64_t ready = filter->ended ? existing : outputs_before(plan, filter->next_index);

	out->index = max_u64(filter->next_output, min_u64(filter->intact_output, existing));
	out->lost = out->index - filter->next_output;
	out->frames = filter->priming ? 0 : max_u64(ready, out->index) - out->index;
	if (span_has_gap(out))
		out->cause = filter->cause;
	filter->next_output = out->index + out->frames;
}

/* Names the time of the last output whose place in the stream is not after the input's. */
static void carry_time(const struct plan *plan, const struct dmaring_span *in,
		       struct dmaring_span *out)
{
	uint64_t early = in->time_index % plan->decimation;

	if (!in->time_ns || (early && plan->in.rate_hz == 0))
		return;
	out->time_index = in->time_index / plan->decimation;
	out->time_ns =
		in->time_ns - (early ? (uint64_t)((double)early * 1e9 / plan->in.rate_hz) : 0);
}

static void make_job(struct dmaring_filter *filter, const struct dmaring_span *in,
		     struct flight *flight)
{
	const struct plan *plan = &filter->plan;
	struct history *history = &filter->history;
	struct job *job = &flight->job;
	uint64_t window_index, newest_index;

	job->body = view_of(&plan->in, NULL, 0, 0);
	if (in) {
		if (!filter->started)
			note_start(filter, in->index - in->lost);
		if (span_has_gap(in))
			note_gap(filter, in);
		filter->next_index = in->index + in->frames;
		job->body = view_of(&plan->in, in->data, in->frames, in->plane_bytes);
		flight->span.inexact = in->inexact;
		carry_time(plan, in, &flight->span);
	}
	filter->ended = !in;
	if (filter->priming)
		prime(filter, &job->body);
	window_index = filter->next_index - job->body.frames - history->frames;
	if (filter->ended && plan->reflects)
		dmaring_history_reflect_end(history, plan->advance,
					    filter->next_index - filter->intact_index);

	settle_outputs(filter, &flight->span);
	newest_index = flight->span.index * plan->decimation + plan->advance;
	job->head = history->values;
	job->head_frames = history->frames;
	job->out.frames = flight->span.frames;
	job->newest = (int64_t)(newest_index - window_index);
	job->phase = dmaring_phase_at(&plan->phase_step, newest_index);
	job->saw_non_finite = false;

	if (!filter->priming) {
		filter->head = (filter->head + 1) % (filter->engine->queue_depth + 1);
		dmaring_history_advance(history, job->body, filter->heads[filter->head]);
	}
}

size_t dmaring_filter_max_output(const struct dmaring_filter *filter, size_t frames)
{
	const struct plan *plan = &filter->plan;

	return div_up((uint64_t)frames + (plan->reflects ? plan->reach : plan->advance),
		      plan->decimation);
}

static int check_submission(const struct dmaring_filter *filter, const struct dmaring_span *in,
			    const struct view *out)
{
	size_t needed = dmaring_filter_max_output(filter, in ? in->frames : 0);

	if (filter->failed)
		return dmaring_fail(EIO, "the filter has failed, and can only be closed");
	if (filter->ended)
		return dmaring_fail(EINVAL, "the filter's stream has ended");
	if (filter->in_flight == filter->engine->queue_depth)
		return dmaring_fail(EBUSY, "the filter's queue is full: collect a span first");
	if (out->frames < needed || (needed && !out->data))
		return dmaring_fail(EINVAL, "the output has room for %zu frames, and may need %zu",
				    out->data ? out->frames : 0, needed);
	if (((uintptr_t)out->data | out->channel_stride) %
	    format_word_bytes(filter->plan.out.format))
		return dmaring_fail(EINVAL, "the output is not aligned for %s",
				    dmaring_format_name(filter->plan.out.format));
	return in ? dmaring_span_check(in, filter->started, filter->next_index) : 0;
}

int dmaring_filter_submit(struct dmaring_filter *filter, const struct dmaring_span *in, void *out,
			  size_t out_frames, size_t out_plane_bytes)
{
	struct engine *engine = filter->engine;
	unsigned int slot = (filter->oldest + filter->in_flight) % engine->queue_depth;
	struct flight *flight = &filter->flights[slot];
	struct view view = view_of(&filter->plan.out, out, out_frames, out_plane_bytes);
	int ret;

	ret = check_submission(filter, in, &view);
	if (ret)
		return ret;
	flight->span = (struct dmaring_span){ .data = out, .plane_bytes = out_plane_bytes };
	flight->job.out = view;
	make_job(filter, in, flight);
	if (flight->span.frames) {
		if (flight->job.offsets)
			dmaring_job_find_offsets(&filter->plan, &flight->job);
		ret = engine->ops->start(engine, &flight->job, slot);
	}
	filter->failed = ret;
	filter->in_flight += !ret;
	return ret;
}

int dmaring_filter_collect(struct dmaring_filter *filter, struct dmaring_span *out)
{
	struct engine *engine = filter->engine;
	unsigned int slot = filter->oldest;
	struct flight *flight = &filter->flights[slot];

	if (!filter->in_flight)
		return 0;
	if (flight->span.frames && engine->ops->finish) {
		int ret = engine->ops->finish(engine, &flight->job, slot);

		if (ret) {
			filter->failed = true;
			return ret;
		}
	}
	if (flight->job.saw_non_finite)
		dmaring_job_spoil(&filter->plan, &flight->job);
	filter->oldest = (slot + 1) % engine->queue_depth;
	filter->in_flight--;
	*out = flight->span;
	return 1;
}

int dmaring_filter_process(struct dmaring_filter *filter, const struct dmaring_span *in,
			   struct dmaring_span *out)
{
	size_t frames = dmaring_filter_max_output(filter, in ? in->frames : 0);
	size_t frame_bytes = dmaring_stream_frame_bytes(&filter->plan.out);
	int ret;

	if (filter->in_flight && !filter->failed)
		return dmaring_fail(EBUSY, "the filter has spans in flight: collect them first");
	if (frames > filter->output_frames) {
		dmaring_filter_free(filter, filter->output);
		filter->output = dmaring_filter_alloc(
			filter, min_u64((uint64_t)frames * frame_bytes, SIZE_MAX));
		filter->output_frames = filter->output ? frames : 0;
		if (!filter->output)
			return -ENOMEM;
	}
	ret = dmaring_filter_submit(filter, in, filter->output, frames, 0);
	if (!ret)
		ret = dmaring_filter_collect(filter, out);
	return ret < 0 ? ret : 0;
}

void *dmaring_filter_alloc(struct dmaring_filter *filter, size_t bytes)
{
	return dmaring_buffers_alloc(&filter->buffers, bytes);
}

void dmaring_filter_free(struct dmaring_filter *filter, void *buffer)
{
	dmaring_buffers_free(&filter->buffers, buffer);
}

static int allocate_heads(struct dmaring_filter *filter)
{
	const struct plan *plan = &filter->plan;
	unsigned int depth = filter->engine->queue_depth;
	size_t head_words = plan->head_frames * plan->head_words;
	double *memory = dmaring_filter_alloc(
		filter, ((depth + 1) * head_words + depth * plan->head_words) * sizeof(double));

	if (!memory)
		return -ENOMEM;
	for (unsigned int i = 0; i <= depth; i++, memory += head_words)
		filter->heads[i] = memory;
	for (unsigned int i = 0; i < depth && format_is_f64(plan->in.format); i++)
		filter->flights[i].job.offsets = memory + i * plan->head_words;
	filter->history = (struct history){ .plan = plan, .values = filter->heads[0] };
	return 0;
}

int dmaring_filter_open(struct dmaring_filter **result, const struct dmaring_stream *input,
			const struct dmaring_filter_config *config,
			const struct dmaring_engine_config *engine)
{
	static const struct dmaring_engine_config defaults;
	struct dmaring_filter *filter = calloc(1, sizeof(*filter));
	int ret;

	if (!filter)
		return dmaring_fail_memory();
	pthread_mutex_init(&filter->buffers.lock, NULL);
	ret = dmaring_plan_make(&filter->plan, input, config);
	if (!ret)
		ret = dmaring_engine_open(&filter->engine, &filter->plan,
					  engine ? engine : &defaults);
	filter->buffers.engine = filter->engine;
	if (!ret)
		ret = allocate_heads(filter);
	if (ret) {
		dmaring_filter_close(filter);
		return ret;
	}
	filter->info = (struct dmaring_filter_info){
		.stream = filter->plan.out,
		.engine = filter->engine->ops->name,
		.path = filter->engine->path,
		.reason = filter->engine->reason,
		.tap_count = filter->plan.reach + 1,
		.block_frames = filter->engine->block_frames,
		.queue_depth = filter->engine->queue_depth,
	};
	*result = filter;
	return 0;
}

void dmaring_filter_close(struct dmaring_filter *filter)
{
	struct dmaring_span span;

	if (!filter)
		return;
	while (filter->in_flight && dmaring_filter_collect(filter, &span) > 0)
		continue;
	dmaring_buffers_free_all(&filter->buffers);
	if (filter->engine)
		filter->engine->ops->close(filter->engine);
	dmaring_plan_free(&filter->plan);
	pthread_mutex_destroy(&filter->buffers.lock);
	free(filter);
}

const struct dmaring_filter_info *dmaring_filter_info(const struct dmaring_filter *filter)
{
	return &filter->info;
}
