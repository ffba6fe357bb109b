/* SPDX-License-Identifier: MIT */
/* The position of a stage's input and its most recent frames, shared by all outputs. Private. */
#ifndef DMARING_DSP_HISTORY_H
#define DMARING_DSP_HISTORY_H

#include "dsp/job.h"

struct history {
	const struct plan *plan;

	bool started, ended;
	uint64_t first_index, next_index;
	bool had_gap;
	uint64_t intact_index; /* there is no gap from here on */
	uint32_t cause; /* of the last gap */
	uint64_t losses; /* how many gaps were not quiet */
	uint32_t loss_cause; /* of the last of those */

	double shift_hz; /* of the last span */
	struct view head;
	/* A ring of buffers: one for the head of each span in flight, and one for the next. */
	char *slots;
	unsigned int slot, slot_count;
};

/* Borrows @slots, each of state_slot_bytes(). */
void dmaring_history_open(struct history *history, const struct plan *plan, char *slots,
			  unsigned int slot_count);

void dmaring_history_restart(struct history *history);

/*
 * Advances past @in, unless that is NULL, and returns the input for its jobs. Its `next_head` must
 * be filled before a later job runs.
 */
struct job_input dmaring_history_advance(struct history *history, const struct dmaring_span *in,
					 bool ends);

#endif /* DMARING_DSP_HISTORY_H */
