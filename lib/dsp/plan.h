/* SPDX-License-Identifier: MIT */
/*
 * What is computed and in which sizes, the same for every engine. Private.
 *
 * Outputs are made in segments. A segment transforms fft_size input frames of one channel, and
 * its output j is at position lead + j * decimation of the result. A row is one complex
 * transform: one segment, or for a real filter two in a row as its real and imaginary parts.
 * Channels never share a row, so a loud one cannot leak its rounding into a quiet one.
 */
#ifndef DMARING_DSP_PLAN_H
#define DMARING_DSP_PLAN_H

#include "dsp/phase.h"

#include <dmaring/filter.h>

struct plan {
	struct dmaring_stream in, out;
	uint32_t *select; /* the input channel of each output channel */
	size_t reach; /* taps - 1 */
	size_t advance; /* reach / 2 for zero phase, else 0 */
	size_t decimation;
	bool reflects;
	bool tunes;
	struct phase_step phase_step;
	uint64_t output_phase_step;
	double complex offset_gain; /* the response to a constant, before the output's rotation */

	size_t fft_size;
	size_t fold; /* aliases summed before the inverse transform, which is that much shorter */
	size_t lead; /* reach, rounded up to the fold */
	size_t segment_outputs;
	size_t lanes; /* segments in a row */
	float *spectrum; /* of the tuned taps, over fft_size. For one tap, that tap throughout */

	size_t head_frames; /* the most that a job's head holds */
	size_t head_words; /* doubles in a frame of the head */
};

int dmaring_plan_make(struct plan *plan, const struct dmaring_stream *input,
		      const struct dmaring_filter_config *config);
void dmaring_plan_free(struct plan *plan);

/* A whole number of rows: about @bytes of input, and at least @rows over all channels. */
size_t dmaring_plan_block_frames(const struct plan *plan, size_t bytes, size_t rows);

/* Describes the sizes, after "FFTW" or "cuFFT". */
void dmaring_plan_describe(const struct plan *plan, const char *library, char *text, size_t size);

static inline size_t plan_row_outputs(const struct plan *plan)
{
	return plan->segment_outputs * plan->lanes;
}

/* One tap needs no transform. */
static inline bool plan_transforms(const struct plan *plan)
{
	return plan->reach > 0;
}

#endif /* DMARING_DSP_PLAN_H */
