// SPDX-License-Identifier: MIT
/* Works out which frames one output makes or loses, from the input's index, gaps and changes. */
#include "dsp/cursor.h"

#include "core/error.h"
#include "core/ledger.h"
#include "core/util.h"

#include <stdlib.h>
#include <string.h>

/* It becomes a response only when the input reaches it, since an earlier one may yet be given. */
struct waiting_change {
	struct scheduled scheduled; /* first, so that it can be cast to this */
	struct dmaring_change change;
	double values[]; /* of its taps */
};

int dmaring_cursor_open(struct cursor *cursor, const struct plan_output *output,
			const struct history *source, double tune_hz)
{
	cursor->output = output;
	cursor->source = source;
	cursor->response = cursor->last =
		dmaring_response_make(output->plan, output, NULL, &output->taps, tune_hz, 0);
	return cursor->response ? 0 : dmaring_fail_memory();
}

static void drop_first(struct cursor *cursor)
{
	struct response *next = cursor->response->next;

	dmaring_response_put(cursor->response);
	cursor->response = next;
}

void dmaring_cursor_close(struct cursor *cursor)
{
	while (cursor->changes.first)
		free(schedule_take_before(&cursor->changes, UINT64_MAX));
	while (cursor->response)
		drop_first(cursor);
}

/* Makes responses of the changes that start before output frame @end. */
static int apply_changes(struct cursor *cursor, uint64_t end)
{
	struct scheduled *due;

	while ((due = schedule_take_before(&cursor->changes, end))) {
		const struct dmaring_change *change = &((struct waiting_change *)due)->change;
		struct response *last = cursor->last;

		last->next = dmaring_response_make(
			cursor->output->plan, cursor->output, last,
			change->flags & DMARING_CHANGE_TAPS ? &change->taps : NULL,
			change->flags & DMARING_CHANGE_TUNING ? change->tune_hz : last->tune_hz,
			due->index);
		free(due);
		if (!last->next)
			return dmaring_fail_memory();
		cursor->last = last->next;
	}
	return 0;
}

int dmaring_cursor_restart(struct cursor *cursor)
{
	int ret = apply_changes(cursor, UINT64_MAX);

	while (cursor->response != cursor->last)
		drop_first(cursor);
	cursor->next = cursor->last->first_output = 0;
	cursor->last->phase_origin = cursor->reported_losses = 0;
	return ret;
}

int dmaring_cursor_change(struct cursor *cursor, const struct dmaring_change *change,
			  uint64_t *first_output)
{
	const struct dmaring_taps *taps = &change->taps;
	size_t bytes = change->flags & DMARING_CHANGE_TAPS ?
			       taps->count * max_u64(taps->channels, 1) * (1 + taps->is_complex) *
				       sizeof(double) :
			       0;
	struct waiting_change *waiting = malloc(sizeof(*waiting) + bytes);

	if (!waiting)
		return dmaring_fail_memory();
	waiting->change = *change;
	waiting->change.taps.values = bytes ? memcpy(waiting->values, taps->values, bytes) : NULL;
	*first_output = max_u64(div_up(change->index, cursor->output->decimation),
				max_u64(cursor->next, cursor->last->first_output));
	schedule_add(&cursor->changes, &waiting->scheduled, *first_output, 0);
	return 0;
}

static bool integrates(const struct cursor *cursor)
{
	return cursor->output->kind == DMARING_STAGE_INTEGRATE;
}

/* How many frames have their newest sample before @index. */
static uint64_t frames_before(const struct cursor *cursor, const struct response *response,
			      uint64_t index)
{
	if (integrates(cursor))
		return dmaring_ratio_floor(cursor->output->ratio, index);
	return dmaring_ratio_ceil(cursor->output->ratio, index - min_u64(index, response->advance));
}

/* The first frame that needs nothing before @index. */
static uint64_t first_frame_from(const struct cursor *cursor, const struct response *response,
				 uint64_t index)
{
	/* At the stream's end, a frame may mirror as far back as it reaches ahead. */
	size_t mirrored = cursor->output->reflects ? 2 * response->advance : 0;

	if (integrates(cursor))
		return dmaring_ratio_ceil(cursor->output->ratio, index);
	return frames_before(cursor, response, index + max_u64(response->order, mirrored));
}

/*
 * The frames that the stream so far has, made or not. A resampler counts from the bank's input:
 * rounding up in one stage after another could give a frame too many.
 */
static uint64_t existing_frames(const struct cursor *cursor, const struct history *history)
{
	const struct plan_output *output = cursor->output;

	if (output->kind == DMARING_STAGE_RESAMPLE)
		return dmaring_ratio_ceil(output->from_source, cursor->source->next_index);
	if (integrates(cursor))
		return dmaring_ratio_floor(output->ratio, history->next_index);
	return dmaring_ratio_ceil(output->ratio, history->next_index);
}

static uint64_t end_of(const struct response *response)
{
	return response->next ? response->next->first_output : UINT64_MAX;
}

/* Moves the input's timestamp to the last output frame at or before it. */
static void map_time(struct ratio ratio, double rate_hz, const struct dmaring_span *in,
		     struct dmaring_span *out)
{
	uint64_t early, index = dmaring_ratio_divide(ratio, in->time_index, &early), early_ns;

	if ((early && rate_hz == 0) || !(in->time_ns || in->wall_ns))
		return;
	early_ns = early ? (uint64_t)((double)early / (double)ratio.up * 1e9 / rate_hz) : 0;
	out->time_ns = in->time_ns - min_u64(in->time_ns, early_ns);
	out->wall_ns = in->wall_ns - min_u64(in->wall_ns, early_ns);
	if (out->time_ns || out->wall_ns)
		out->time_index = index;
}

/* A loss that has cost no output of its own yet must not pass for the quiet that follows it. */
static void set_cause(struct cursor *cursor, const struct history *history,
		      struct dmaring_span *out)
{
	if (cursor->reported_losses != history->losses)
		out->cause = history->loss_cause;
	else if (!out->cause)
		out->cause = history->cause;
	cursor->reported_losses = history->losses;
}

int dmaring_cursor_begin(struct cursor *cursor, const struct history *history,
			 const struct dmaring_span *in, struct dmaring_span *out)
{
	const struct plan_output *output = cursor->output;
	uint64_t existing = existing_frames(cursor, history), next;
	int ret = apply_changes(cursor, existing);

	if (ret)
		return ret;
	next = cursor->next = max_u64(
		cursor->next, dmaring_ratio_ceil(output->from_source, cursor->source->first_index));
	/* After a change to longer taps, more frames may depend on the gap: extend it to them. */
	for (const struct response *response = cursor->response;
	     history->had_gap && response && response->first_output < existing;
	     response = response->next) {
		uint64_t intact = first_frame_from(cursor, response, history->intact_index);

		intact = min_u64(intact, min_u64(end_of(response), existing));
		if (intact > response->first_output)
			next = max_u64(next, intact);
	}
	/* A later stage begins each job of a span, but finds gaps only before the span's frames. */
	out->index = next - out->frames;
	out->lost += next - cursor->next;
	cursor->next = next;
	out->shift_hz = history->shift_hz;
	if (in) {
		out->inexact |= in->inexact;
		map_time(output->ratio, history->plan->in.rate_hz, in, out);
	}
	if (span_has_gap(out))
		set_cause(cursor, history, out);
	return 0;
}

/* The first frames may need more mirrored samples than they wait for in any case. */
static bool awaits_mirror(const struct cursor *cursor, const struct history *history)
{
	const struct response *response = cursor->response;

	return cursor->output->reflects && !history->had_gap &&
	       2 * response->advance != response->order &&
	       history->next_index - history->first_index <= response->order;
}

static uint64_t frames_ready(const struct cursor *cursor, const struct history *history,
			     uint64_t limit)
{
	if (history->ended)
		return existing_frames(cursor, history);
	if (awaits_mirror(cursor, history))
		return 0;
	return frames_before(cursor, cursor->response, min_u64(history->next_index, limit));
}

/* Sets where an integrator starts to add. False if the body has nothing for a whole window. */
static bool place_window(const struct cursor *cursor, const struct history *history,
			 const struct job_input *input, struct job_output *job_out)
{
	uint64_t length = cursor->output->ratio.down, window = cursor->next, start;

	if (history->had_gap)
		window = max_u64(window, div_up(history->intact_index, length));
	start = max_u64(window * length, input->index);
	job_out->newest = (int64_t)(start - input->index);
	job_out->remainder = start % length;
	return start < history->next_index;
}

static void place_frame(const struct cursor *cursor, const struct job_input *input,
			struct job_output *job_out)
{
	uint64_t newest = cursor->response->advance +
			  dmaring_ratio_divide(ratio_inverse(cursor->output->ratio), cursor->next,
					       &job_out->remainder);

	job_out->newest = (int64_t)(newest - input->index);
	job_out->phase = dmaring_response_phase(cursor->response, newest);
}

bool dmaring_cursor_take(struct cursor *cursor, const struct history *history,
			 const struct job_input *input, uint64_t limit, const struct view *room,
			 struct dmaring_span *out, struct job_output *job_out)
{
	uint64_t end;

	while (end_of(cursor->response) <= cursor->next)
		drop_first(cursor);
	end = min_u64(frames_ready(cursor, history, limit), end_of(cursor->response));
	end = max_u64(end, cursor->next);
	*job_out = (struct job_output){ 0 };
	if (integrates(cursor) ? !place_window(cursor, history, input, job_out) :
				 end == cursor->next)
		return false;
	if (!integrates(cursor))
		place_frame(cursor, input, job_out);
	job_out->response = cursor->response;
	job_out->response->refcount++;
	job_out->view = view_slice(room, out->frames, end - cursor->next);
	out->frames += job_out->view.frames;
	cursor->next = end;
	return end == end_of(cursor->response);
}
