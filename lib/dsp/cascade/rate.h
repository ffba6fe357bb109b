/* SPDX-License-Identifier: MIT */
/* The rate planner: the cheapest stages that change a rate, and their taps. Private. */
#ifndef DMARING_DSP_CASCADE_RATE_H
#define DMARING_DSP_CASCADE_RATE_H

#include "core/ratio.h"

#include <dmaring/cascade.h>

#define MAX_RATE_STAGES 12

/* A zeroed one has no stages. */
struct rate_plan {
	double from_hz, to_hz, transition_hz, attenuation_db; /* as they were asked for */
	struct ratio ratio;
	struct dmaring_stage stages[MAX_RATE_STAGES]; /* without their streams */
	size_t count;
};

/* Copies @earlier, which may be NULL, if it answers the same request. Free @plan in any case. */
int dmaring_rate_plan_make(struct rate_plan *plan, double from_hz,
			   const struct dmaring_resampler *resampler,
			   const struct rate_plan *earlier);
void dmaring_rate_plan_free(struct rate_plan *plan);

#endif /* DMARING_DSP_CASCADE_RATE_H */
