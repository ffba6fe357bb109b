/* SPDX-License-Identifier: MIT */
/*
 * The sizes of overlap-save on a vendor's FFT, which takes any power of two. Private.
 *
 * A segment transforms fft_size input frames of one channel, and its output j is at position
 * lead + j * decimation of the result. A row is one complex transform, of `lanes` segments.
 */
#ifndef DMARING_DSP_SEGMENTS_H
#define DMARING_DSP_SEGMENTS_H

#include "dsp/plan.h"

struct segments {
	size_t fft_size;
	size_t fold; /* aliases summed before the inverse transform, which is that much shorter */
	size_t lead; /* the output's longest reach, rounded up to the fold */
	size_t outputs; /* of one segment */
};

struct segments dmaring_segments_choose(const struct plan *plan, const struct output *output);

#endif /* DMARING_DSP_SEGMENTS_H */
