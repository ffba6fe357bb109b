/* SPDX-License-Identifier: MIT */
/*
 * The frames before the next span, and the padding at both ends of the stream. Private.
 * They are kept in float64, which holds every format exactly, and reflections that no format does.
 */
#ifndef DMARING_DSP_HISTORY_H
#define DMARING_DSP_HISTORY_H

#include "dsp/job.h"

struct history {
	const struct plan *plan;
	double *values; /* room for plan->head_frames */
	size_t frames;
};

/* Moves up to @count frames from the start of @input to the end of the history. */
void dmaring_history_take(struct history *history, struct view *input, size_t count);

/* Puts up to @count frames of reflection before the history, which starts where the stream does. */
void dmaring_history_reflect_start(struct history *history, size_t count);

/* Puts up to @count after it, mirroring no more than its last @real_frames. */
void dmaring_history_reflect_end(struct history *history, size_t count, uint64_t real_frames);

/* Keeps what later outputs need of the history and @input, in @values. The old values stay. */
void dmaring_history_advance(struct history *history, struct view input, double *values);

#endif /* DMARING_DSP_HISTORY_H */
