/* SPDX-License-Identifier: MIT */
/*
 * One output's position in the stream: which frames the input so far can produce, which are lost to
 * gaps, and which response applies to each. Private. plan.h says what a frame needs.
 */
#ifndef DMARING_DSP_CURSOR_H
#define DMARING_DSP_CURSOR_H

#include "core/schedule.h"
#include "dsp/history.h"

struct cursor {
	const struct plan_output *output;
	const struct history *source; /* of the bank's input */
	struct response *response,
		*last; /* the current one, and the last that the input has reached */
	struct schedule changes; /* that it has not reached, by their first output */
	uint64_t next; /* frames before this are made, or reported lost */
	uint64_t reported_losses; /* of its history's */
};

int dmaring_cursor_open(struct cursor *cursor, const struct plan_output *output,
			const struct history *source, double tune_hz);
void dmaring_cursor_close(struct cursor *cursor);

/* Applies every change. No job may still refer to its responses. */
int dmaring_cursor_restart(struct cursor *cursor);

/* Schedules a change that dmaring_plan_change_check() accepts, and sets *@first_output. */
int dmaring_cursor_change(struct cursor *cursor, const struct dmaring_change *change,
			  uint64_t *first_output);

/* Adds to @out, the output for @in, its time and the frames known to be lost so far. */
int dmaring_cursor_begin(struct cursor *cursor, const struct history *history,
			 const struct dmaring_span *in, struct dmaring_span *out);

/*
 * Fills @job_out with the next frames that one response can make from @input, and appends them to
 * @out, whose memory is @room. @job_out holds a reference to its response. Unless the stream has
 * ended, it stops at frames that need input index @limit. Returns true if the next response may add
 * more frames.
 */
bool dmaring_cursor_take(struct cursor *cursor, const struct history *history,
			 const struct job_input *input, uint64_t limit, const struct view *room,
			 struct dmaring_span *out, struct job_output *job_out);

#endif /* DMARING_DSP_CURSOR_H */
