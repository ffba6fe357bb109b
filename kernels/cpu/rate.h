/* SPDX-License-Identifier: MIT */
/*
 * The stages that change the rate, which have few taps for each input frame. A lane is a tap, so an
 * output is a vector of products. Several are made at once, and transposed as their lanes are
 * summed.
 */
#ifndef DMARING_CPU_RATE_H
#define DMARING_CPU_RATE_H

#include "direct.h"
#include "transform.h"

#define LOW_PAIRS(i) ((i) / 4 * 4 + (i) % 2 + (i) / 2 % 2 * LANES)
#define HIGH_PAIRS(i) (LOW_PAIRS(i) + 2)
#define TIMES_J(i) ((i) % 2 ? 1.0f : -1.0f)

/* Unrolled, a resampler's loop has its pointers moved out of it, and too many for the registers. */
#define NOT_UNROLLED _Pragma("GCC unroll 1")

#define BATCH_VECTORS (2 * DECIMATOR_BATCH / LANES)

/* Pair i is the sum of the pairs of lanes of v[i]. */
INLINE vec sum_pairs(const vec v[LANES / 2])
{
	vec quads[LANES / 4];

	UNROLLED
	for (unsigned int i = 0; i < LANES / 2; i += 2)
		quads[i / 2] = v_add(SHUFFLE(v[i], v[i + 1], LOW_PAIRS),
				     SHUFFLE(v[i], v[i + 1], HIGH_PAIRS));
	return sum_quads(quads);
}

/* The products of @width outputs, @stride floats apart, with @count floats of taps. */
INLINE void multiply_taps(const float *in, size_t stride, const float *real, const float *imaginary,
			  size_t count, vec *sums, unsigned int width, bool is_complex,
			  struct prefetch *prefetch)
{
	vec crossed[DECIMATOR_BATCH];
	const float *end = in + count;

	UNROLLED
	for (unsigned int i = 0; i < width; i++)
		sums[i] = crossed[i] = v_all(0);
	do {
		struct row tap = { v_load(real), is_complex ? v_load(imaginary) : v_all(0) };

		prefetch_step(prefetch, 1);
		UNROLLED
		for (unsigned int i = 0; i < width; i++) {
			vec samples = v_load(in + i * stride);

			sums[i] = v_add_product(sums[i], samples, tap.re);
			crossed[i] = v_add_product(crossed[i], samples, tap.im);
		}
		in += LANES;
		real += LANES;
		imaginary += LANES;
	} while (in < end);
	UNROLLED
	for (unsigned int i = 0; i < width; i++) {
		if (is_complex)
			sums[i] = v_add_product(sums[i], SHUFFLE(crossed[i], crossed[i], PARTNER),
						((vec){ EACH_LANE(TIMES_J) }));
	}
}

/*
 * A load across two cache lines costs twice as much. So the outputs of a batch are those whose
 * samples are aligned alike, and the taps are shifted to suit them. Each gets a pair of @totals.
 */
INLINE void decimate_batch(const struct decimator *decimator, const float *in,
			   vec totals[BATCH_VECTORS], bool is_complex, struct prefetch *prefetch)
{
	size_t shift = (uintptr_t)in / sizeof(float) & (LANES - decimator->parts);
	size_t stride = decimator->spacing * decimator->step;
	unsigned int width = is_complex && LANES < 16 ? DECIMATOR_BATCH / 2 : DECIMATOR_BATCH;
	const float *imaginary = is_complex ? decimator->imaginary : decimator->real;
	vec carries[BATCH_VECTORS], sums[DECIMATOR_BATCH];

	UNROLLED
	for (unsigned int i = 0; i < BATCH_VECTORS; i++)
		totals[i] = carries[i] = v_all(0);
	for (size_t k = 0, end; k < decimator->tap_floats; k = end) {
		end = serial_end(k, decimator->tap_floats);
		UNROLLED
		for (unsigned int i = 0; i < DECIMATOR_BATCH; i += width)
			multiply_taps(in - shift + k + i * stride, stride,
				      decimator->real - shift + k, imaginary - shift + k, end - k,
				      sums + i, width, is_complex, prefetch);
		UNROLLED
		for (unsigned int i = 0; i < BATCH_VECTORS; i++)
			kahan_add(&totals[i], &carries[i], sum_pairs(sums + i * LANES / 2));
	}
}

INLINE void scatter_pairs(const struct decimator *decimator, const float *pairs, float *re,
			  float *im, size_t m)
{
	size_t spacing = decimator->spacing;

	if (decimator->parts == 1) {
		for (size_t i = 0; i < DECIMATOR_BATCH; i++)
			re[m + i * spacing] = pairs[2 * i] + pairs[2 * i + 1];
	} else if (!im) {
		for (size_t i = 0; i < DECIMATOR_BATCH; i++)
			memcpy(re + 2 * (m + i * spacing), pairs + 2 * i, 2 * sizeof(float));
	} else {
		for (size_t i = 0; i < DECIMATOR_BATCH; i++) {
			re[m + i * spacing] = pairs[2 * i];
			im[m + i * spacing] = pairs[2 * i + 1];
		}
	}
}

INLINE bool decimate_as(const struct decimator *given, const float *in, float *re, float *im,
			size_t count, bool is_complex, struct prefetch *given_prefetch)
{
	const struct decimator decimator = *given;
	struct prefetch prefetch = *given_prefetch;
	vec non_finite = v_all(0);

	for (size_t first = 0; first < count; first += DECIMATOR_BATCH * decimator.spacing) {
		for (size_t m = first; m < first + decimator.spacing; m++) {
			float pairs[2 * DECIMATOR_BATCH];
			vec totals[BATCH_VECTORS];

			decimate_batch(&decimator, in + m * decimator.step, totals, is_complex,
				       &prefetch);
			UNROLLED
			for (unsigned int i = 0; i < BATCH_VECTORS; i++)
				store_sum(pairs + i * LANES, totals[i], 0, &non_finite);
			scatter_pairs(&decimator, pairs, re, im, m);
		}
	}
	*given_prefetch = prefetch;
	return is_zero(non_finite);
}

static bool decimate(const struct decimator *decimator, const float *in, float *re, float *im,
		     size_t count, struct prefetch *prefetch)
{
	return decimator->imaginary ? decimate_as(decimator, in, re, im, count, true, prefetch) :
				      decimate_as(decimator, in, re, im, count, false, prefetch);
}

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

#endif /* DMARING_CPU_RATE_H */
