/* SPDX-License-Identifier: MIT */
/* The CPU's kernels for the channelizer and the integrator. channelize.h has the method. */
#ifndef DMARING_CPU_CHANNELIZE_KERNELS_H
#define DMARING_CPU_CHANNELIZE_KERNELS_H

#include "kernels.h"

/*
 * A prototype's taps, oldest first, in periods of `words`: one tap for each word of input, so twice
 * each for complex input. They fill the words from `lead` to `end`, and all others are 0.
 */
struct branches {
	float *taps; /* for each vector of a period, that vector of every period */
	size_t words, periods;
	size_t lead, end;
};

struct channelize_kernels {
	unsigned int fold_frames; /* made at once */

	/*
	 * Makes @frames of sums, @pitch floats apart and aligned: frame m is from the taps and the
	 * periods of @in from number m on. @type is WORD_F32, or WORD_16 for signed words with no
	 * spare bits. @frames is rounded up to `fold_frames`, and a frame's words to the lanes.
	 */
	void (*fold)(const struct branches *branches, const char *in, enum word_type type,
		     size_t frames, float *out, size_t pitch, struct prefetch *prefetch);
	/* Stores forward()'s bins in order, as pairs. If @centres, the upper half comes first. */
	void (*sort_bins)(const struct tree *tree, const float *rows, bool centres, float *pairs);

	/* Adds to each of @count sums the power of its sample in @frames, @pitch samples apart. */
	void (*add_powers)(double *sums, size_t count, const float *in, bool is_complex,
			   size_t frames, size_t pitch);
	/* Stores mean_of() each sum, and sets the sum to 0. */
	void (*take_means)(double *sums, size_t count, double scale, float *means);
};

/* fold() prefetches a cache line of each region for about this many bytes of its output. */
#define FOLD_PREFETCH_BYTES (PREFETCH_BYTES / 4)

static inline double power_at(const float *in, size_t sample, bool is_complex)
{
	const float *x = in + (is_complex ? 2 * sample : sample);

	return is_complex ? (double)x[0] * x[0] + (double)x[1] * x[1] : (double)x[0] * x[0];
}

/* Only infinite input makes an infinite sum, and that must give NaN. */
static inline float mean_of(double sum, double scale)
{
	return (float)(sum * scale + sum * 0);
}

#endif /* DMARING_CPU_CHANNELIZE_KERNELS_H */
