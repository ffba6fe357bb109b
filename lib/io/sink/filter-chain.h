/* SPDX-License-Identifier: MIT */
/* A deep copy of the filters that a stream went through, first to last. Private. */
#ifndef DMARING_IO_SINK_FILTER_CHAIN_H
#define DMARING_IO_SINK_FILTER_CHAIN_H

#include "io/ratio.h"

#include <dmaring/cascade.h>

struct applied_filter {
	struct dmaring_filter_config config; /* with its latest taps and tuning */
	struct dmaring_resampler resampler;
	struct dmaring_channelizer channelizer;
	const struct dmaring_cascade *cascade; /* as it was opened; NULL if all are one FIR stage */
	struct dmaring_stage *stages; /* with its latest taps */
	size_t stage_count;
	struct ratio ratio;
	size_t subband_count; /* that it makes of each channel; 0 if it has no channelizer */
	double later_delay; /* in its output's frames: of all but config.taps */
};

struct filter_chain {
	struct applied_filter *filters;
	size_t count;
	struct ratio ratio; /* of them all */
};

/* Any filter of several stages needs the first one's @input. Free @chain even if it fails. */
int dmaring_filter_chain_copy(struct filter_chain *chain, const struct dmaring_stream *input,
			      const struct dmaring_filter_config *filters, size_t count);
void dmaring_filter_chain_free(struct filter_chain *chain);

int dmaring_filter_chain_change(struct filter_chain *chain, size_t filter,
				const struct dmaring_change *change);

/* The frequency that they move to 0 Hz together. */
double dmaring_filter_chain_tune_hz(const struct filter_chain *chain);

/* The delay of their output, in its frames, if their input has a @delay in its own. */
double dmaring_filter_chain_delay(const struct filter_chain *chain, double delay);

/* The most frames that they make of @frames. */
uint64_t dmaring_filter_chain_frames(const struct filter_chain *chain, uint64_t frames);

/* The caller frees to->values. */
int dmaring_filter_chain_copy_taps(struct dmaring_taps *to, const struct dmaring_taps *from);

/* How many of its input's @channels are left before any channelizer. */
static inline size_t kept_channels(const struct dmaring_filter_config *config, size_t channels)
{
	return config->flags & DMARING_FILTER_SUM ? 1 :
	       config->select			  ? config->select_count :
						    channels;
}

#endif /* DMARING_IO_SINK_FILTER_CHAIN_H */
