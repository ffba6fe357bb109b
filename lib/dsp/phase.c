// SPDX-License-Identifier: MIT
/* Divides two decimals into a fraction of 128 bits, and multiplies that by an index. */
#include "dsp/phase.h"

#include "dsp/decimal.h"

#define LIMBS 4

struct phase_step dmaring_phase_step(double tune_hz, double rate_hz)
{
	int tune_exponent, rate_exponent;
	uint64_t numerator = decimal_of(fabs(tune_hz), &tune_exponent);
	uint64_t denominator = decimal_of(rate_hz, &rate_exponent);
	struct phase_step step = { 0 };
	uint64_t whole, rest;

	if (!denominator)
		return step;
	whole = numerator / denominator;
	rest = numerator % denominator;

	/* Both have 17 digits at most, so ten times a remainder fits. Whole cycles do not count. */
	for (; tune_exponent > rate_exponent; tune_exponent--)
		rest = rest * 10 % denominator;
	for (int bit = 32 * LIMBS - 1; bit >= 0; bit--) {
		rest *= 2;
		step.limbs[bit / 32] |= (uint32_t)(rest >= denominator) << bit % 32;
		rest %= denominator;
	}
	for (; tune_exponent < rate_exponent; tune_exponent++, whole /= 10) {
		rest = whole % 10;
		for (int i = LIMBS - 1; i >= 0; i--) {
			rest = rest << 32 | step.limbs[i];
			step.limbs[i] = rest / 10;
			rest %= 10;
		}
	}
	/* The complement is the negative, to within the last of 128 bits. */
	for (int i = 0; tune_hz < 0 && i < LIMBS; i++)
		step.limbs[i] = ~step.limbs[i];
	return step;
}

uint64_t dmaring_phase_at(const struct phase_step *step, uint64_t index)
{
	uint32_t product[LIMBS] = { 0 };

	for (int j = 0; j < 2; j++, index >>= 32) {
		uint64_t carry = 0;

		for (int i = 0; i + j < LIMBS; i++) {
			carry += (uint64_t)step->limbs[i] * (uint32_t)index + product[i + j];
			product[i + j] = (uint32_t)carry;
			carry >>= 32;
		}
	}
	return (uint64_t)product[3] << 32 | product[2];
}
