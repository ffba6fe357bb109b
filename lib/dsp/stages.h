/* SPDX-License-Identifier: MIT */
/*
 * The stream's position in every stage of a bank, and the jobs that advance it. Private.
 *
 * A span makes one job, plus one for each change in it. With later stages it is also cut into jobs
 * that their links can hold, which keeps memory flat and the links in the cache.
 */
#ifndef DMARING_DSP_STAGES_H
#define DMARING_DSP_STAGES_H

#include "dsp/cursor.h"

struct stages {
	const struct plan *plan;
	struct history *histories; /* by the stage's number */
	struct dmaring_span *links; /* likewise: what a later stage reads next */
	struct cursor *cursors; /* by the output's number */

	/* Of the span that is being made into jobs. */
	struct job_input input;
	const struct dmaring_room *rooms;
	struct dmaring_span *outs;
	uint64_t limit; /* the input index that its jobs have reached */
	bool within_limit; /* a change has left frames before that */
};

/* Close @stages even if this fails. */
int dmaring_stages_open(struct stages *stages, const struct plan *plan,
			const struct dmaring_filter_config *configs);
void dmaring_stages_close(struct stages *stages);

/* Allocates @plan's later stages for jobs of up to @job_frames. @slots are the first stage's. */
int dmaring_stages_allocate(struct stages *stages, struct plan *plan, size_t job_frames,
			    char *slots, unsigned int slot_count);

/* No job may be unfinished. */
int dmaring_stages_restart(struct stages *stages);

/* Takes the next span, or the end if @in is NULL. Its jobs complete @outs, in @rooms. */
int dmaring_stages_begin(struct stages *stages, const struct dmaring_span *in,
			 const struct dmaring_room *rooms, struct dmaring_span *outs);

/* Fills @job from up to @job_frames more of the span. Returns 1 if another must follow. */
int dmaring_stages_next_job(struct stages *stages, size_t job_frames, struct job *job);

/* Allocates a job's lists. Close it even if that fails. */
int dmaring_job_open(struct job *job, const struct plan *plan);
void dmaring_job_close(struct job *job, const struct plan *plan);

/* Drops a job's references to its responses. */
void dmaring_job_clear(struct job *job, const struct plan *plan);

#endif /* DMARING_DSP_STAGES_H */
