/* SPDX-License-Identifier: MIT */
/* Which frequencies of its input a chain of filters lets through, aliases included. Private. */
#ifndef DMARING_IO_SIGMF_PASSBANDS_H
#define DMARING_IO_SIGMF_PASSBANDS_H

#include "io/sink/filter-chain.h"

struct passbands {
	const struct filter_chain *chain;
	double rate_hz; /* of its input; not 0 */
	/* For each stage and bin, how far the next bin is that passes. Made at the first use. */
	uint32_t **distances;
};

/* False only if the taps are known to stop all of this band. 0 Hz is the input's centre. */
bool dmaring_passbands_overlap(struct passbands *passbands, double low_hz, double high_hz);

void dmaring_passbands_free(struct passbands *passbands);

#endif /* DMARING_IO_SIGMF_PASSBANDS_H */
