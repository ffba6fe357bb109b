/* SPDX-License-Identifier: MIT */
/* A buffer of taps that are being designed or read. Private. */
#ifndef DMARING_DSP_TAPS_H
#define DMARING_DSP_TAPS_H

#include <complex.h>
#include <dmaring/taps.h>

/* For all channels together, where each has its own. */
#define MAX_TABLE_TAPS (1 << 24)

struct tap_buffer {
	double complex *values;
	size_t count;
	bool is_complex;
};

static inline double complex tap_at(const struct dmaring_taps *taps, size_t k)
{
	return taps->is_complex ? taps->values[2 * k] + I * taps->values[2 * k + 1] :
				  taps->values[k];
}

/* The taps of one channel, whether or not each has its own. */
static inline struct dmaring_taps taps_of_channel(const struct dmaring_taps *taps, size_t channel)
{
	struct dmaring_taps own = *taps;

	own.channels = 0;
	if (taps->channels && taps->count)
		own.values += channel * taps->count * (1 + taps->is_complex);
	return own;
}

int dmaring_taps_check(const struct dmaring_taps *taps);

/* 30 dB below the peak, as a power. Anything weaker counts as stopped. */
#define STOPPED_POWER 1e-3

/*
 * The power at @bins frequencies from 0 up to the rate, as shares of the peak. NULL on failure.
 * There must be at least as many bins as taps.
 */
double *dmaring_taps_power(const struct dmaring_taps *taps, size_t bins);

/* Replaces @buffer's contents with @count zeros. */
int dmaring_tap_buffer_reset(struct tap_buffer *buffer, size_t count);

/* Convolves @buffer, which may be empty, with @factor. Empties @factor, even if it fails. */
int dmaring_tap_buffer_convolve(struct tap_buffer *buffer, struct tap_buffer *factor);

/* Moves @buffer's memory to @taps. */
void dmaring_tap_buffer_finish(struct tap_buffer *buffer, struct dmaring_taps *taps);

#endif /* DMARING_DSP_TAPS_H */
