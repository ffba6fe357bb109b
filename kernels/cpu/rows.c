// SPDX-License-Identifier: MIT
#include "rows.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define EXPONENT_BITS UINT32_C(0x7f800000)

bool dmaring_row_scrub(float *values, size_t count)
{
	uint32_t found = 0;

	/* In integers, because compilers do not vectorise isfinite(). */
	for (size_t i = 0; i < count; i++) {
		uint32_t bits;

		memcpy(&bits, &values[i], sizeof(bits));
		found |= (bits & EXPONENT_BITS) == EXPONENT_BITS;
	}
	for (size_t i = 0; found && i < count; i++)
		values[i] = isfinite(values[i]) ? values[i] : 0;
	return found;
}

void dmaring_row_multiply(float *restrict row, const float *restrict spectrum, size_t size,
			  size_t fold)
{
	for (size_t i = 0; i < 2 * size; i += 2) {
		float re = row[i], im = row[i + 1];

		row[i] = re * spectrum[i] - im * spectrum[i + 1];
		row[i + 1] = re * spectrum[i + 1] + im * spectrum[i];
	}
	/* Half onto half, so that rounding grows with the fold's logarithm, as a transform's does.
	 */
	for (size_t half = size; fold > 1; fold /= 2, half /= 2) {
		for (size_t i = 0; i < half; i++)
			row[i] += row[half + i];
	}
}

void dmaring_row_pick(float *row, const float *from, size_t stride, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		row[2 * i] = from[2 * i * stride];
		row[2 * i + 1] = from[2 * i * stride + 1];
	}
}

void dmaring_row_rotate(float *restrict row, const float *restrict turns, const float start[2],
			size_t count)
{
	float start_re = start[0], start_im = start[1];

	for (size_t i = 0; i < 2 * count; i += 2) {
		float turn_re = turns[i] * start_re - turns[i + 1] * start_im;
		float turn_im = turns[i] * start_im + turns[i + 1] * start_re;
		float re = row[i], im = row[i + 1];

		row[i] = re * turn_re - im * turn_im;
		row[i + 1] = re * turn_im + im * turn_re;
	}
}
