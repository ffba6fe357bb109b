/* SPDX-License-Identifier: MIT */
/* Maps gaps and times from a stream to one that is made from it at another rate. Private. */
#ifndef DMARING_IO_RATIO_H
#define DMARING_IO_RATIO_H

#include "core/ratio.h"

#include <dmaring/stream.h>

/* When the frame at `index` arrived. */
struct timestamp {
	uint64_t index;
	uint64_t time_ns; /* monotonic */
	int64_t wall_ns; /* 0 if unknown */
};

/* The outputs that lie in the inputs from @first up to @end, as a span that is only a gap. */
struct dmaring_span dmaring_ratio_gap(struct ratio ratio, uint64_t first, uint64_t end);

/* The wall time of output @index, at the output's @rate_hz. 0 if it cannot be known. */
int64_t dmaring_ratio_wall_ns(struct ratio ratio, const struct timestamp *input, uint64_t index,
			      double rate_hz);

#endif /* DMARING_IO_RATIO_H */
