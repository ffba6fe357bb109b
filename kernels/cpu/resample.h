/* SPDX-License-Identifier: MIT */
/*
 * The resampler. A lane is a tap, so an output is a vector of products. Several are made at once,
 * and transposed as their lanes are summed.
 */
#ifndef DMARING_CPU_RESAMPLE_H
#define DMARING_CPU_RESAMPLE_H

#include "direct.h"
#include "transform.h"

/* Unrolled, a resampler's loop has its pointers moved out of it, and too many for the registers. */
#define NOT_UNROLLED _Pragma("GCC unroll 1")

/* Four outputs from number @m, in each of @lines, as sum_in_quads() leaves them. */
INLINE void resample_four(const struct resampling *resampling, size_t m, size_t k, size_t end,
			  vec *quads, unsigned int lines, bool interpolates)
{
	const float *in[4], *taps[4];
	vec sums[2][4], shares[4];

	UNROLLED
	for (unsigned int i = 0; i < 4; i++) {
		in[i] = resampling->in + resampling->starts[m + i];
		taps[i] = resampling->taps + resampling->rows[m + i];
		shares[i] = v_all(interpolates ? resampling->shares[m + i] : 0);
		sums[0][i] = sums[1][i] = v_all(0);
	}
	do {
		UNROLLED
		for (unsigned int i = 0; i < 4; i++) {
			vec tap = v_load(taps[i] + k);

			if (interpolates)
				tap = v_add_product(
					tap, shares[i],
					v_sub(v_load(taps[i] + resampling->tap_floats + k), tap));
			UNROLLED
			for (unsigned int line = 0; line < lines; line++)
				sums[line][i] = v_add_product(
					sums[line][i],
					v_load(in[i] + line * resampling->in_pitch + k), tap);
		}
		k += LANES;
	} while (k < end);
	UNROLLED
	for (unsigned int line = 0; line < lines; line++)
		quads[line * LANES / 4] =
			sum_in_quads(sums[line][0], sums[line][1], sums[line][2], sums[line][3]);
}

INLINE bool resample_as(const struct resampling *given, unsigned int lines, bool interpolates,
			struct prefetch *given_prefetch)
{
	const struct resampling resampling = *given;
	struct prefetch prefetch = *given_prefetch;
	vec non_finite = v_all(0);

	for (size_t m = 0; m < resampling.count; m += LANES) {
		vec totals[2] = { v_all(0), v_all(0) }, carries[2] = { v_all(0), v_all(0) };

		prefetch_step(&prefetch, 1);
		prefetch_step(&prefetch, 1);
		for (size_t k = 0, end; k < resampling.tap_floats; k = end) {
			vec quads[2 * LANES / 4];

			end = serial_end(k, resampling.tap_floats);
			NOT_UNROLLED
			for (unsigned int i = 0; i < LANES; i += 4)
				resample_four(&resampling, m + i, k, end, quads + i / 4, lines,
					      interpolates);
			UNROLLED
			for (unsigned int line = 0; line < lines; line++)
				kahan_add(&totals[line], &carries[line],
					  sum_quads(quads + line * LANES / 4));
		}
		UNROLLED
		for (unsigned int line = 0; line < lines; line++)
			store_sum(resampling.out + line * resampling.out_pitch + m, totals[line], 0,
				  &non_finite);
	}
	*given_prefetch = prefetch;
	return is_zero(non_finite);
}

static bool resample(const struct resampling *resampling, struct prefetch *prefetch)
{
	if (resampling->lines == 1)
		return resampling->shares ? resample_as(resampling, 1, true, prefetch) :
					    resample_as(resampling, 1, false, prefetch);
	return resampling->shares ? resample_as(resampling, 2, true, prefetch) :
				    resample_as(resampling, 2, false, prefetch);
}

#endif /* DMARING_CPU_RESAMPLE_H */
