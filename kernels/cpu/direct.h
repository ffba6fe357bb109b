/* SPDX-License-Identifier: MIT */
/* The direct form, the sum of channels, and the rotation that tunes. */
#ifndef DMARING_CPU_DIRECT_H
#define DMARING_CPU_DIRECT_H

#include "butterfly.h"

/* Independent sums, to cover the latency of an addition. */
#define SUMS 8

/* @non_finite stays zero while every output is finite. */
INLINE void store_sum(float *out, vec sum, float keep, vec *non_finite)
{
	if (keep != 0)
		sum = v_add_product(sum, v_load(out), v_all(keep));
	*non_finite = (vec)((uvec)*non_finite | (uvec)v_sub(sum, sum));
	v_store(out, sum);
}

INLINE bool is_zero(vec value)
{
	uint32_t any = 0;

	for (unsigned int i = 0; i < LANES; i++)
		any |= ((uvec)value)[i];
	return !any;
}

/* Where the terms that are added serially from tap @k end. */
INLINE size_t serial_end(size_t k, size_t tap_count)
{
	return tap_count - k > MAX_SERIAL_TERMS * LANES ? k + MAX_SERIAL_TERMS * LANES : tap_count;
}

/* With no decimation a lane is an output, and each tap serves @width vectors of them. */
INLINE void slide(const float *in, const float *taps, size_t tap_count, float keep, float *out,
		  unsigned int width, vec *non_finite)
{
	vec sums[SUMS];

	UNROLLED
	for (unsigned int i = 0; i < width; i++)
		sums[i] = v_mul(v_load(in + i * LANES), v_all(taps[0]));
	for (size_t k = 1; k < tap_count; k++) {
		UNROLLED
		for (unsigned int i = 0; i < width; i++)
			sums[i] =
				v_add_product(sums[i], v_load(in + k + i * LANES), v_all(taps[k]));
	}
	UNROLLED
	for (unsigned int i = 0; i < width; i++)
		store_sum(out + i * LANES, sums[i], keep, non_finite);
}

/* Otherwise a lane is a tap. Gives @width outputs, which is 1 or LANES. */
INLINE vec dot(const float *in, size_t step, const float *taps, size_t tap_count,
	       unsigned int width)
{
	vec total = v_all(0), carry = v_all(0);

	for (size_t k = 0; k < tap_count;) {
		size_t end = serial_end(k, tap_count);
		vec sums[LANES];

		UNROLLED
		for (unsigned int i = 0; i < LANES; i++)
			sums[i] = v_all(0);
		for (; k < end; k += LANES) {
			UNROLLED
			for (unsigned int i = 0; i < width; i++)
				sums[i] = v_add_product(sums[i], v_load(in + i * step + k),
							v_load(taps + k));
		}
		kahan_add(&total, &carry, sum_lanes(sums));
	}
	return total;
}

static bool correlate(const float *in, size_t step, const float *taps, size_t tap_count, float keep,
		      float *out, size_t count)
{
	vec non_finite = v_all(0);
	size_t m = 0;

	if (step == 1 && tap_count <= MAX_SERIAL_TERMS) {
		for (; m + SUMS * LANES <= count; m += SUMS * LANES)
			slide(in + m, taps, tap_count, keep, out + m, SUMS, &non_finite);
		for (; m < count; m += LANES)
			slide(in + m, taps, tap_count, keep, out + m, 1, &non_finite);
	}
	for (; m + LANES <= count; m += LANES)
		store_sum(out + m, dot(in + m * step, step, taps, tap_count, LANES), keep,
			  &non_finite);
	if (m < count) {
		float last[LANES] = { 0 };

		for (size_t i = 0; m + i < count; i++)
			last[i] = dot(in + (m + i) * step, step, taps, tap_count, 1)[0];
		store_sum(out + m, v_load(last), keep, &non_finite);
	}
	return is_zero(non_finite);
}

static void add(float *sum, float *carry, const float *terms, size_t count)
{
	for (size_t i = 0; !carry && i < count; i += LANES)
		v_store(sum + i, v_add(v_load(sum + i), v_load(terms + i)));
	for (size_t i = 0; carry && i < count; i += LANES) {
		vec total = v_load(sum + i), rest = v_load(carry + i);

		kahan_add(&total, &rest, v_load(terms + i));
		v_store(sum + i, total);
		v_store(carry + i, rest);
	}
}

static void rotate(float *re, float *im, const float *phasors_re, const float *phasors_im,
		   const float start[2], size_t count)
{
	struct row first = row_all(start[0], start[1]);

	for (size_t i = 0; i < count; i += LANES) {
		struct row phasor = row_mul(load_samples(phasors_re, phasors_im, i, false), first);

		store_samples(re, im, i, row_mul(load_samples(re, im, i, false), phasor));
	}
}

#endif /* DMARING_CPU_DIRECT_H */
