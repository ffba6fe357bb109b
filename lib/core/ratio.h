/* SPDX-License-Identifier: MIT */
/*
 * Maps indices from a stream to one that is made from it at another rate. Private.
 *
 * Output frame m lies at input position m * down / up. Indices are exact for any terms, with no
 * intermediate overflow. An index or a term that does not fit in 64 bits becomes UINT64_MAX.
 */
#ifndef DMARING_CORE_RATIO_H
#define DMARING_CORE_RATIO_H

#include <stdint.h>

/* The output's rate over the input's. Neither term is 0. */
struct ratio {
	uint64_t up, down;
};

#define RATIO_ONE ((struct ratio){ 1, 1 })

/* In lowest terms. */
struct ratio dmaring_ratio_of(uint64_t up, uint64_t down);

/* Converts a rate, or a length in frames, from the input's to the output's. */
static inline double ratio_scale(struct ratio ratio, double value)
{
	return value * (double)ratio.up / (double)ratio.down;
}

static inline struct ratio ratio_inverse(struct ratio ratio)
{
	return (struct ratio){ ratio.down, ratio.up };
}

/* @a followed by @b. It is in lowest terms if they are. */
struct ratio dmaring_ratio_multiply(struct ratio a, struct ratio b);

/* The last output at or before input @index, and the first at or after it. */
uint64_t dmaring_ratio_floor(struct ratio ratio, uint64_t index);
uint64_t dmaring_ratio_ceil(struct ratio ratio, uint64_t index);

/* The first of those, and what is left of @index * up, which is below `down`. */
uint64_t dmaring_ratio_divide(struct ratio ratio, uint64_t index, uint64_t *remainder);

#endif /* DMARING_CORE_RATIO_H */
