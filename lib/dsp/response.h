/* SPDX-License-Identifier: MIT */
/*
 * An output's taps and tuning, from one change to the next. Private, and constant during a stream.
 *
 * Tuning the input is the same as tuning the taps the other way and then the outputs, which are
 * fewer: y[m] = exp(-jwp) * sum of (h[k] exp(jwk)) x[p - k], at p = mD + c.
 */
#ifndef DMARING_DSP_RESPONSE_H
#define DMARING_DSP_RESPONSE_H

#include "dsp/phase.h"
#include "dsp/plan.h"

struct response {
	uint64_t serial; /* from 1 in each output; engines prepare new taps when it changes */
	uint64_t first_output;
	size_t order; /* taps - 1. A stage that is no FIR has the plan's, and no taps here */
	size_t advance; /* c: order / 2 for zero phase, else 0 */
	bool rotates; /* the outputs have a phase other than 0 */
	double tune_hz;
	struct phase_step phase_step;
	uint64_t phase_origin; /* at index 0 */
	uint64_t output_phase_step;
	double complex offset_gain; /* of the first set: to a constant, before the rotation */
	size_t sets; /* of taps, one after another: the output's tap_sets */
	double complex *tuned; /* h[k] exp(jwk) */

	struct response *next; /* the change that follows it */
	unsigned int refcount;
	double complex taps[]; /* with the gain */
};

/*
 * Makes the response that follows @before, or an output's first. @taps is NULL to keep the old. The
 * caller gets one reference. NULL if there is no memory.
 */
struct response *dmaring_response_make(const struct plan *plan, const struct plan_output *output,
				       const struct response *before,
				       const struct dmaring_taps *taps, double tune_hz,
				       uint64_t first_output);

/* Drops a reference, and frees it with the last. Takes NULL. */
void dmaring_response_put(struct response *response);

/* The oscillator at input @index, in units of 2^-64 cycles. */
uint64_t dmaring_response_phase(const struct response *response, uint64_t index);

/*
 * Stores the transform of the tuned taps, delayed by @delay, as @size pairs of floats. It is
 * divided by @size, so that an unscaled forward and inverse transform give the convolution.
 */
int dmaring_response_spectrum(const struct response *response, size_t size, size_t delay,
			      float *spectrum);

#endif /* DMARING_DSP_RESPONSE_H */
