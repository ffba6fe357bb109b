/* SPDX-License-Identifier: MIT */
/*
 * The last few long Kaiser designs of one edge. Private, and safe from any thread.
 *
 * A resampler's can take a fifth of a second to measure, and a run asks for the same one in its
 * filter and in the sink of every output.
 */
#ifndef DMARING_DSP_TAPS_RECENT_H
#define DMARING_DSP_TAPS_RECENT_H

#include "dsp/taps/sinc.h"

/* True if @buffer now has the taps. */
bool dmaring_recent_design_find(struct tap_buffer *buffer, const struct ideal *ideal,
				double attenuation_db);

/* Keeps a copy, if it is worth keeping and there is memory. */
void dmaring_recent_design_keep(const struct tap_buffer *buffer, const struct ideal *ideal,
				double attenuation_db);

#endif /* DMARING_DSP_TAPS_RECENT_H */
