// SPDX-License-Identifier: MIT
#include "dsp/stages.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

int dmaring_job_open(struct job *job, const struct plan *plan)
{
	job->outputs = calloc(all_outputs(plan), sizeof(*job->outputs));
	job->later = calloc(plan->stage_count, sizeof(*job->later));
	if (!job->outputs || !job->later)
		return dmaring_fail_memory();
	for_each_stage(stage, plan->later)
		job->later[stage->number - 1].outputs = &job->outputs[stage->outputs->number];
	return 0;
}

void dmaring_job_clear(struct job *job, const struct plan *plan)
{
	for (size_t i = 0; job->outputs && i < all_outputs(plan); i++) {
		dmaring_response_put(job->outputs[i].response);
		job->outputs[i].response = NULL;
	}
}

void dmaring_job_close(struct job *job, const struct plan *plan)
{
	dmaring_job_clear(job, plan);
	free(job->outputs);
	free(job->later);
}

static struct dmaring_span *span_of(const struct stages *stages, const struct plan_output *output)
{
	return output->next ? &stages->links[output->next->number] : &stages->outs[output->filter];
}

static struct view room_of(const struct stages *stages, const struct plan_output *output)
{
	const struct dmaring_room *room = &stages->rooms[output->filter];

	if (output->next)
		return view_of(&output->stream, link_of(output->next), 0, 0);
	return view_of(&output->stream, room->data, room->frames, room->plane_bytes);
}

static int begin_outputs(struct stages *stages, const struct plan *stage,
			 const struct dmaring_span *in)
{
	for_each_stage_output(output, stage) {
		int ret = dmaring_cursor_begin(&stages->cursors[output->number],
					       &stages->histories[stage->number], in,
					       span_of(stages, output));

		if (ret)
			return ret;
	}
	return 0;
}

/* Returns true if a change leaves more frames before @limit. */
static bool take_frames(struct stages *stages, const struct plan *stage, uint64_t limit,
			struct job *job)
{
	bool more = false;

	for_each_stage_output(output, stage) {
		struct view room = room_of(stages, output);

		more |= dmaring_cursor_take(&stages->cursors[output->number],
					    &stages->histories[stage->number], &job->input, limit,
					    &room, span_of(stages, output),
					    &job->outputs[output - stage->outputs]);
	}
	return more;
}

int dmaring_stages_begin(struct stages *stages, const struct dmaring_span *in,
			 const struct dmaring_room *rooms, struct dmaring_span *outs)
{
	stages->input = dmaring_history_advance(stages->histories, in, !in);
	stages->rooms = rooms;
	stages->outs = outs;
	stages->limit = stages->histories->next_index - stages->input.body.frames;
	stages->within_limit = false;
	for (size_t i = 0; i < stages->plan->output_count; i++)
		outs[i] = (struct dmaring_span){ .data = rooms[i].data,
						 .plane_bytes = rooms[i].plane_bytes };
	return begin_outputs(stages, stages->plan, in);
}

/* Makes @job of all that is in the stage's link, and empties that. */
static int read_link(struct stages *stages, const struct plan *stage, bool ends, struct job *job)
{
	struct dmaring_span *link = &stages->links[stage->number];
	int ret;

	link->data = link_of(stage);
	job->input = dmaring_history_advance(&stages->histories[stage->number], link, ends);
	ret = begin_outputs(stages, stage, link);
	if (!ret)
		take_frames(stages, stage, UINT64_MAX, job);
	*link = (struct dmaring_span){ .index = link->index + link->frames,
				       .shift_hz = link->shift_hz };
	return ret;
}

int dmaring_stages_next_job(struct stages *stages, size_t job_frames, struct job *job)
{
	const struct history *history = stages->histories;
	bool more;

	if (!stages->within_limit)
		stages->limit += min_u64(job_frames, history->next_index - stages->limit);
	job->input = stages->input;
	job->ticket = 0;
	stages->within_limit = take_frames(stages, stages->plan, stages->limit, job);
	more = stages->within_limit || stages->limit < history->next_index;
	for_each_stage(stage, stages->plan->later) {
		int ret = read_link(stages, stage, history->ended && !more,
				    &job->later[stage->number - 1]);

		if (ret)
			return ret;
	}
	return more;
}

int dmaring_stages_restart(struct stages *stages)
{
	int ret = 0;

	for (size_t i = 0; i < stages->plan->stage_count; i++)
		dmaring_history_restart(&stages->histories[i]);
	for (size_t i = 0; !ret && i < all_outputs(stages->plan); i++)
		ret = dmaring_cursor_restart(&stages->cursors[i]);
	return ret;
}

int dmaring_stages_allocate(struct stages *stages, struct plan *plan, size_t job_frames,
			    char *slots, unsigned int slot_count)
{
	dmaring_history_open(stages->histories, plan, slots, slot_count);
	for (struct plan *stage = plan->later; stage; stage = stage->later) {
		uint64_t bytes = stage_memory_bytes(plan, stage, job_frames);
		void *memory;

		if (bytes > SIZE_MAX || posix_memalign(&memory, STATE_ALIGNMENT, bytes))
			return dmaring_fail(ENOMEM, "no memory for %.0f MiB between two stages",
					    (double)bytes / MIB);
		stage->memory = memset(memory, 0, STATE_SLOTS * state_slot_bytes(stage));
		dmaring_history_open(&stages->histories[stage->number], stage, memory, STATE_SLOTS);
	}
	return 0;
}

int dmaring_stages_open(struct stages *stages, const struct plan *plan,
			const struct dmaring_filter_config *configs)
{
	stages->plan = plan;
	stages->histories = calloc(plan->stage_count, sizeof(*stages->histories));
	stages->links = calloc(plan->stage_count, sizeof(*stages->links));
	stages->cursors = calloc(all_outputs(plan), sizeof(*stages->cursors));
	if (!stages->histories || !stages->links || !stages->cursors)
		return dmaring_fail_memory();
	for_each_stage(stage, plan) {
		for_each_stage_output(output, stage) {
			int ret = dmaring_cursor_open(
				&stages->cursors[output->number], output, stages->histories,
				stage == plan ? configs[output->filter].tune_hz : 0);

			if (ret)
				return ret;
		}
	}
	return 0;
}

void dmaring_stages_close(struct stages *stages)
{
	for (size_t i = 0; stages->cursors && i < all_outputs(stages->plan); i++)
		dmaring_cursor_close(&stages->cursors[i]);
	free(stages->cursors);
	free(stages->links);
	free(stages->histories);
}
