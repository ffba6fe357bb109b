/* SPDX-License-Identifier: MIT */
/* Windowed sincs: from the edges of an ideal response to taps. Private. */
#ifndef DMARING_DSP_TAPS_SINC_H
#define DMARING_DSP_TAPS_SINC_H

#include "dsp/taps/taps.h"

#define DEFAULT_ATTENUATION_DB 80
/* An anti-alias filter passes this much of the band that a change of rate leaves. */
#define ANTI_ALIAS_PASS 0.8

/* A transition band, where the gain moves between 0 and 1. */
struct edge {
	double from_hz;
	double to_hz;
	double width_hz; /* as asked for: to_hz - from_hz can differ in its last bit */
	bool rises;
};

/* The response to aim at. */
struct ideal {
	double rate_hz;
	const struct edge *edges; /* from low to high, rising and falling in turn */
	size_t edge_count;
	bool is_complex; /* one pass band, with no mirror below 0 Hz */
};

/* MNE-Python's default: a Hamming window for each edge, as long as that edge needs. */
int dmaring_hamming(struct tap_buffer *buffer, const struct ideal *ideal);

/* One Kaiser window, lengthened until the measured error in every band is @attenuation_db down. */
int dmaring_kaiser(struct tap_buffer *buffer, const struct ideal *ideal, double attenuation_db);

/* A low-pass of unit gain and an odd @count, 6 dB down at @cutoff cycles a sample. */
int dmaring_kaiser_lowpass(struct tap_buffer *buffer, size_t count, double cutoff,
			   double attenuation_db);

/* Kaiser's estimate of the taps for a transition of @width cycles a sample. */
double dmaring_kaiser_count(double width, double attenuation_db);

#endif /* DMARING_DSP_TAPS_SINC_H */
