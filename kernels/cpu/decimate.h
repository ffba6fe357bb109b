/* SPDX-License-Identifier: MIT */
/*
 * The direct form for decimators with few taps for each input frame. A lane is a tap, so an output
 * is a vector of products. A batch of them is made at once, and transposed as its lanes are summed.
 */
#ifndef DMARING_CPU_DECIMATE_H
#define DMARING_CPU_DECIMATE_H

#include "direct.h"
#include "transform.h"

#define LOW_PAIRS(i) ((i) / 4 * 4 + (i) % 2 + (i) / 2 % 2 * LANES)
#define HIGH_PAIRS(i) (LOW_PAIRS(i) + 2)
#define TIMES_J(i) ((i) % 2 ? 1.0f : -1.0f)

/* Hides where a pointer came from. GCC would keep an address for each row, and spill them. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

/* The rows of a batch that are multiplied at once. Each takes two registers. */
#define ROWS_AT_ONCE (LANES == 16 ? DECIMATOR_BATCH : DECIMATOR_BATCH / 2)
/* The planner's taps are small at both ends, so their sums can be longer than others. */
#define SERIAL_FLOATS (2 * MAX_SERIAL_TERMS * LANES)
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

/*
 * A region of a struct prefetch, cut into parts that are fetched side by side. The hardware runs
 * only so far ahead in each, so one core needs several to reach its memory's speed.
 */
struct parted_region {
	uintptr_t at;
	size_t step, part_bytes;
};

INLINE unsigned int parts_of_region(bool is_complex)
{
	return is_complex ? ROWS_AT_ONCE / 4 : ROWS_AT_ONCE / 2;
}

/* Multiplies rows of samples, @stride floats apart, by @count floats of two sets of taps. */
INLINE void multiply_rows(const float *in, size_t stride, const float *first, const float *second,
			  size_t count, vec *firsts, vec *seconds, struct parted_region *region,
			  unsigned int parts)
{
	const float *fours[] = { in, in + 4 * stride }, *end = first + count;

	UNROLLED
	for (unsigned int i = 0; i < ROWS_AT_ONCE; i++)
		firsts[i] = seconds[i] = v_all(0);
	do {
		vec first_taps = v_load(first), second_taps = v_load(second);

		UNROLLED
		for (unsigned int i = 0; i < parts; i++) {
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): it may point at nothing */
			__builtin_prefetch((const void *)(region->at + i * region->part_bytes), 0,
					   2);
		}
		region->at += region->step;
		OPAQUE(region->at);
		UNROLLED
		for (unsigned int i = 0; i < ROWS_AT_ONCE; i++) {
			vec samples = v_load(fours[i / 4] + i % 4 * stride);

			firsts[i] = v_add_product(firsts[i], samples, first_taps);
			seconds[i] = v_add_product(seconds[i], samples, second_taps);
		}
		UNROLLED
		for (unsigned int i = 0; i < ROWS_AT_ONCE / 4; i++) {
			fours[i] += LANES;
			OPAQUE(fours[i]);
		}
		first += LANES;
		second += LANES;
	} while (first < end);
}

/*
 * A load across two cache lines costs twice as much. So the outputs of a batch are those whose
 * samples are aligned alike, and the taps are shifted to suit them. Each gets a pair of @totals.
 *
 * Each load serves two products: with both parts of complex taps, or with real taps for its own
 * output and the next. The totals of those next outputs follow the others.
 */
INLINE void decimate_batch(const struct decimator *decimator, const float *in,
			   vec totals[2 * BATCH_VECTORS], bool is_complex,
			   struct parted_region regions[2])
{
	size_t shift = (uintptr_t)in / sizeof(float) & (LANES - decimator->parts);
	size_t stride = decimator->spacing * decimator->step;
	unsigned int neighbours = is_complex ? 1 : 2;
	const float *first = decimator->real - shift;
	const float *second = is_complex ? decimator->imaginary - shift : first - decimator->step;
	vec carries[2 * BATCH_VECTORS], sums[2 * DECIMATOR_BATCH],
		*seconds = sums + DECIMATOR_BATCH;

	UNROLLED
	for (unsigned int i = 0; i < 2 * BATCH_VECTORS; i++)
		totals[i] = carries[i] = v_all(0);
	for (size_t k = 0; k < decimator->tap_floats; k += SERIAL_FLOATS) {
		size_t left = decimator->tap_floats - k;

		UNROLLED
		for (unsigned int i = 0; i < DECIMATOR_BATCH; i += ROWS_AT_ONCE) {
			struct parted_region region = regions[0];

			multiply_rows(in - shift + k + i * stride, stride, first + k, second + k,
				      left < SERIAL_FLOATS ? left : SERIAL_FLOATS, sums + i,
				      seconds + i, &region, parts_of_region(is_complex));
			regions[0] = regions[1];
			regions[1] = region;
		}
		UNROLLED
		for (unsigned int i = 0; i < DECIMATOR_BATCH; i++) {
			if (is_complex)
				sums[i] = v_add_product(sums[i],
							SHUFFLE(seconds[i], seconds[i], PARTNER),
							((vec){ EACH_LANE(TIMES_J) }));
		}
		UNROLLED
		for (unsigned int i = 0; i < neighbours * BATCH_VECTORS; i++)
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

/* Inlined in their caller, these would have a sum spilled. */
OUTLINE void real_batch(const struct decimator *decimator, const float *in, vec *restrict totals,
			struct parted_region *restrict regions)
{
	decimate_batch(decimator, in, totals, false, regions);
}

OUTLINE void complex_batch(const struct decimator *decimator, const float *in, vec *restrict totals,
			   struct parted_region *restrict regions)
{
	decimate_batch(decimator, in, totals, true, regions);
}

INLINE bool decimate_as(const struct decimator *given, const float *in, float *re, float *im,
			size_t count, bool is_complex, struct prefetch *prefetch)
{
	const struct decimator decimator = *given;
	unsigned int neighbours = is_complex ? 1 : 2;
	size_t steps = count / DECIMATOR_BATCH * (decimator.tap_floats / LANES);
	struct parted_region regions[2];
	vec non_finite = v_all(0);

	for (size_t i = 0; i < 2; i++) {
		size_t bytes = steps * prefetch->step[i];

		regions[i] = (struct parted_region){ prefetch->at[i], prefetch->step[i],
						     bytes / parts_of_region(is_complex) };
		prefetch->at[i] += bytes;
	}
	for (size_t first = 0; first < count; first += DECIMATOR_BATCH * decimator.spacing) {
		for (size_t m = first; m < first + decimator.spacing; m += neighbours) {
			float pairs[2][2 * DECIMATOR_BATCH];
			vec totals[2 * BATCH_VECTORS];

			(is_complex ? complex_batch : real_batch)(
				&decimator, in + m * decimator.step, totals, regions);
			UNROLLED
			for (unsigned int i = 0; i < neighbours * BATCH_VECTORS; i++)
				store_sum(pairs[i / BATCH_VECTORS] + i % BATCH_VECTORS * LANES,
					  totals[i], 0, &non_finite);
			UNROLLED
			for (unsigned int i = 0; i < neighbours; i++)
				scatter_pairs(&decimator, pairs[i], re, im, m + i);
		}
	}
	return is_zero(non_finite);
}

static bool decimate(const struct decimator *decimator, const float *in, float *re, float *im,
		     size_t count, struct prefetch *prefetch)
{
	return decimator->imaginary ? decimate_as(decimator, in, re, im, count, true, prefetch) :
				      decimate_as(decimator, in, re, im, count, false, prefetch);
}

#endif /* DMARING_CPU_DECIMATE_H */
