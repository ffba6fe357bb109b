/* SPDX-License-Identifier: MIT */
/* A filter's cascade of stages, with the memory that it owns. Private. */
#ifndef DMARING_DSP_CASCADE_CASCADE_H
#define DMARING_DSP_CASCADE_CASCADE_H

#include "dsp/cascade/rate.h"

/* Beside the planner's: the taps, those at the lower rate, channelizer, integrator, and float64. */
#define MAX_STAGES (MAX_RATE_STAGES + 5)

struct cascade {
	struct dmaring_cascade public;
	struct dmaring_stage stages[MAX_STAGES];
	bool has_own_taps; /* the first stage runs the configuration's `taps` */
	struct rate_plan rate_plan;
	struct dmaring_taps prototype; /* if it is the default one */
	double *channel_offsets_hz;
};

/*
 * It does not read the values of the configuration's `taps`, which can take seconds. @earlier,
 * which may be NULL, saves designing the same taps again. Clear @cascade even if this fails.
 */
int dmaring_cascade_make(struct cascade *cascade, const struct dmaring_stream *input,
			 const struct dmaring_filter_config *config, const struct cascade *earlier);

/* Takes a zeroed one too. */
void dmaring_cascade_clear(struct cascade *cascade);

/* How many input frames before its newest a frame of @stage needs. Not for an integrator. */
static inline size_t stage_order(const struct dmaring_stage *stage)
{
	size_t order = stage->taps.count ? stage->taps.count - 1 : 0;

	/* A resampler's last tap is 0. */
	return stage->kind == DMARING_STAGE_RESAMPLE ? order / stage->phases - 1 : order;
}

/*
 * How many input frames after its own time a frame of @stage has its newest sample. A resampler
 * always waits for one. It then never makes a frame that lies beyond the end of the source, which
 * may come before the end of a decimator's last frame.
 */
static inline size_t stage_advance(const struct dmaring_stage *stage, bool zero_phase)
{
	return zero_phase ? (stage_order(stage) + 1) / 2 : stage->kind == DMARING_STAGE_RESAMPLE;
}

#endif /* DMARING_DSP_CASCADE_CASCADE_H */
