// SPDX-License-Identifier: MIT
#include "core/ratio.h"

#include <stdbool.h>

/* Adds @term to *@sum modulo @modulus, which both are below. Returns the carry. */
static bool add_modulo(uint64_t *sum, uint64_t term, uint64_t modulus)
{
	bool carries = *sum >= modulus - term;

	*sum += carries ? term - modulus : term;
	return carries;
}

/* By long multiplication, since 32-bit ARM has no 128-bit integers. */
uint64_t dmaring_ratio_divide(struct ratio ratio, uint64_t index, uint64_t *remainder)
{
	uint64_t rest = index % ratio.down, quotient = 0, whole;

	*remainder = 0;
	for (int bit = 63 - __builtin_clzll(ratio.up); bit >= 0; bit--) {
		quotient = 2 * quotient + add_modulo(remainder, *remainder, ratio.down);
		if (ratio.up >> bit & 1)
			quotient += add_modulo(remainder, rest, ratio.down);
	}
	if (__builtin_mul_overflow(index / ratio.down, ratio.up, &whole) ||
	    __builtin_add_overflow(whole, quotient, &whole))
		return UINT64_MAX;
	return whole;
}

uint64_t dmaring_ratio_floor(struct ratio ratio, uint64_t index)
{
	return dmaring_ratio_divide(ratio, index, &(uint64_t){ 0 });
}

uint64_t dmaring_ratio_ceil(struct ratio ratio, uint64_t index)
{
	uint64_t remainder, below = dmaring_ratio_divide(ratio, index, &remainder);

	return below + (remainder && below < UINT64_MAX);
}

static uint64_t gcd(uint64_t a, uint64_t b)
{
	return b ? gcd(b, a % b) : a;
}

struct ratio dmaring_ratio_of(uint64_t up, uint64_t down)
{
	uint64_t common = gcd(up, down);

	return (struct ratio){ up / common, down / common };
}

struct ratio dmaring_ratio_multiply(struct ratio a, struct ratio b)
{
	uint64_t first = gcd(a.up, b.down), second = gcd(b.up, a.down);
	struct ratio product;

	if (__builtin_mul_overflow(a.up / first, b.up / second, &product.up))
		product.up = UINT64_MAX;
	if (__builtin_mul_overflow(a.down / second, b.down / first, &product.down))
		product.down = UINT64_MAX;
	return product;
}
