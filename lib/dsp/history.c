// SPDX-License-Identifier: MIT
/* Tracks the input's index and gaps, and where to keep the frames that the next span overlaps. */
#include "dsp/history.h"

#include "core/ledger.h"
#include "core/util.h"

void dmaring_history_open(struct history *history, const struct plan *plan, char *slots,
			  unsigned int slot_count)
{
	*history = (struct history){
		.plan = plan,
		.head = view_of(&plan->in, slots, 0, 0),
		.slots = slots,
		.slot_count = slot_count,
	};
}

void dmaring_history_restart(struct history *history)
{
	history->started = history->ended = history->had_gap = false;
	history->first_index = history->next_index = history->losses = 0;
	history->shift_hz = 0;
	history->head.frames = 0;
}

static void take_next_slot(struct history *history, struct job_input *input)
{
	const struct plan *plan = history->plan;
	size_t frames = min_u64((uint64_t)input->head.frames + input->body.frames, plan->max_order);

	history->slot = (history->slot + 1) % history->slot_count;
	history->head = input->next_head =
		view_of(&plan->in, history->slots + history->slot * state_slot_bytes(plan), frames,
			input->body.planar ? state_bytes(plan) / plan->in.channels : 0);
}

struct job_input dmaring_history_advance(struct history *history, const struct dmaring_span *in,
					 bool ends)
{
	struct job_input input = { .body = view_of(&history->plan->in, NULL, 0, 0) };

	history->ended = ends;
	if (in && !history->started) {
		history->started = true;
		history->first_index = in->index - in->lost;
	}
	if (in && span_has_gap(in)) {
		history->had_gap = true;
		history->intact_index = in->index;
		history->cause = in->cause;
		history->head.frames = 0;
		if (!span_is_quiet(in)) {
			history->losses++;
			history->loss_cause = in->cause;
		}
	}
	if (in) {
		history->next_index = in->index + in->frames;
		history->shift_hz = in->shift_hz;
		input.body = view_of(&history->plan->in, in->data, in->frames, in->plane_bytes);
	}
	input.head = history->head;
	input.index = history->next_index - input.body.frames - input.head.frames;
	input.starts_stream = !history->had_gap && input.index == history->first_index;
	input.ends_stream = history->ended;
	if (input.body.frames)
		take_next_slot(history, &input);
	if (history->plan->outputs->kind == DMARING_STAGE_INTEGRATE) {
		input.sums = (double *)input.head.data;
		input.next_sums = (double *)input.next_head.data;
	}
	return input;
}
