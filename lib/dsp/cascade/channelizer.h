/* SPDX-License-Identifier: MIT */
/* A channelizer's limits, its prototype, and the frequencies of its sub-bands. Private. */
#ifndef DMARING_DSP_CASCADE_CHANNELIZER_H
#define DMARING_DSP_CASCADE_CHANNELIZER_H

#include <dmaring/cascade.h>

/* How many sub-bands each channel of @input has, before some are chosen. */
static inline size_t subbands_of(const struct dmaring_stream *input, size_t bands)
{
	return input->format & DMARING_FORMAT_COMPLEX ? bands : bands / 2 + 1;
}

/* The centre of kept sub-band number @kept, in steps of the rate over `bands`. */
static inline int32_t subband_centre(const struct dmaring_stream *input,
				     const struct dmaring_channelizer *config, size_t kept)
{
	int32_t subband = (int32_t)(config->subbands ? config->subbands[kept] : kept);

	return subband - (input->format & DMARING_FORMAT_COMPLEX ? (int32_t)config->bands / 2 : 0);
}

/* Returns how many sub-bands of each channel are kept. */
int dmaring_channelizer_check(const struct dmaring_stream *input,
			      const struct dmaring_channelizer *config);

/* The default one, for a @config that passes the check. */
int dmaring_channelizer_prototype(struct dmaring_taps *taps,
				  const struct dmaring_channelizer *config);

#endif /* DMARING_DSP_CASCADE_CHANNELIZER_H */
