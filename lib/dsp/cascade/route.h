/* SPDX-License-Identifier: MIT */
/* The search for the cheapest way from one rate to another, before any taps exist. Private. */
#ifndef DMARING_DSP_CASCADE_ROUTE_H
#define DMARING_DSP_CASCADE_ROUTE_H

#include "dsp/cascade/rate.h"

/* What the whole route must do. Frequencies are in cycles for each of its input frames. */
struct rate_request {
	struct ratio ratio;
	double pass, stop;
	double attenuation_db;
};

/* One stage. Frequencies are in cycles for each of its own input frames. */
struct route_stage {
	struct ratio ratio; /* it is an FIR decimator if `up` is 1 */
	uint32_t phases;
	double pass, stop;
};

struct route {
	struct route_stage stages[MAX_RATE_STAGES];
	size_t count;
	double cycles; /* for an input frame; infinite if every route has too many taps */
};

/* @request's terms are below 2^62, and differ. */
struct route dmaring_route_choose(const struct rate_request *request);

/* What @stage must reach, so that the errors of all stages together meet @attenuation_db. */
double dmaring_route_attenuation(const struct route *route, const struct route_stage *stage,
				 double attenuation_db);

#endif /* DMARING_DSP_CASCADE_ROUTE_H */
