/* SPDX-License-Identifier: MIT */
/* Which streams and filters keep values that float32 would round. Private. */
#ifndef DMARING_CORE_PRECISION_H
#define DMARING_CORE_PRECISION_H

#include "core/format.h"

#include <dmaring/filter.h>
#include <float.h>

/* The significant bits of a value. */
static inline unsigned int stream_precision(const struct dmaring_stream *stream)
{
	if (!(stream->format & DMARING_FORMAT_FLOAT))
		return stream_bits(stream);
	return format_is_f64(stream->format) ? DBL_MANT_DIG : FLT_MANT_DIG;
}

/* Would float32 round its values? */
static inline bool stream_is_wide(const struct dmaring_stream *stream)
{
	return stream_precision(stream) > FLT_MANT_DIG;
}

/* Are they a single tap of 1? */
static inline bool taps_copy(const struct dmaring_taps *taps)
{
	return !taps->count ||
	       (taps->count == 1 && !taps->channels && taps->values && taps->values[0] == 1 &&
		(!taps->is_complex || taps->values[1] == 0));
}

/* Is it one FIR stage? */
static inline bool filter_is_plain(const struct dmaring_filter_config *filter)
{
	return !filter->resampler && !filter->channelizer && !filter->integration &&
	       filter->integration_s == 0;
}

/* Does it only pick channels or frames? */
static inline bool filter_copies(const struct dmaring_filter_config *filter)
{
	return taps_copy(&filter->taps) && filter->tune_hz == 0 && filter->gain_db == 0 &&
	       !(filter->flags & DMARING_FILTER_SUM) && filter_is_plain(filter);
}

#endif /* DMARING_CORE_PRECISION_H */
