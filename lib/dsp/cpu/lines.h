/* SPDX-License-Identifier: MIT */
/* Moves frames between a job and lines of floats, one for each word of a frame. Private. */
#ifndef DMARING_DSP_CPU_LINES_H
#define DMARING_DSP_CPU_LINES_H

#include "core/util.h"
#include "cpu/kernels.h"
#include "dsp/job.h"

/* Some consecutive channels of what an output reads, or of what it makes. */
struct lines {
	const struct kernels *kernels;
	const struct plan_output *output;
	size_t first_channel, channels;
	float *floats;
	size_t pitch; /* floats between lines */
	const double *offsets; /* for each line: subtracted on loading, added on storing; or NULL */
};

/* Lines a power of two apart would all fall in the same cache sets. */
static inline size_t line_pitch(size_t floats)
{
	return round_up_to(floats + MAX_LANES, 4 * MAX_LANES) + 2 * MAX_LANES;
}

/* Fills the lines with the positions in @all: the padded input in @wanted, and zeros elsewhere. */
void dmaring_lines_load(const struct lines *lines, const struct job_input *input, struct range all,
			struct range wanted);

/*
 * Loads @range with each channel's complex samples left interleaved, across its two lines. False
 * unless they are adjacent in the body, and need no offsets. The last may be rounded up to a
 * vector.
 */
bool dmaring_lines_load_pairs(const struct lines *lines, const struct job_input *input,
			      struct range range);

/* Zeroes what is not finite in @frames of the input, and sets @had_nan for each channel. */
void dmaring_lines_zero_non_finite(const struct lines *lines, size_t frames, bool *had_nan);

void dmaring_lines_store(const struct lines *lines, const struct view *view);

#endif /* DMARING_DSP_CPU_LINES_H */
