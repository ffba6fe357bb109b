/* SPDX-License-Identifier: MIT */
/*
 * The stages that a filter's configuration turns into. They depend on nothing but the input stream
 * and the configuration, so both engines run the same. docs/rates.md has each stage's formula.
 */
#ifndef DMARING_CASCADE_H
#define DMARING_CASCADE_H

#include <dmaring/filter.h>

#ifdef __cplusplus
extern "C" {
#endif

enum dmaring_stage_kind {
	DMARING_STAGE_FIR = 1,
	DMARING_STAGE_RESAMPLE = 2,
	DMARING_STAGE_CHANNELIZE = 3,
	DMARING_STAGE_INTEGRATE = 4,
};

struct dmaring_stage {
	uint32_t kind; /* enum dmaring_stage_kind */
	uint32_t phases; /* a resampler's taps for each input frame; otherwise 1 */
	uint64_t up, down; /* its output's rate over its input's, in lowest terms */
	struct dmaring_taps taps; /* may be empty, which means a single tap of 1 */
	struct dmaring_stream stream; /* of its output */
	bool is_planned; /* its taps are the rate planner's, not the configuration's */
	uint64_t reserved[4];
};

/* The first stage also selects, tunes, scales by the gain, and sums. */
struct dmaring_cascade {
	const struct dmaring_stage *stages;
	size_t stage_count;
	struct dmaring_stream stream; /* of the last stage's output */
	uint64_t up, down; /* the output's rate over the input's, in lowest terms */
	double delay; /* in output frames, if the taps are symmetric */
	double reach; /* in input frames: how far the taps of all stages extend together */
	/* After a channelizer, each channel's distance from stream.frequency_hz; otherwise NULL. */
	const double *channel_offsets_hz;
	uint64_t reserved[8];
};

/* Checks @config and designs its stages. The result borrows the taps that @config points to. */
int dmaring_cascade_design(const struct dmaring_cascade **cascade,
			   const struct dmaring_stream *input,
			   const struct dmaring_filter_config *config);

/* Accepts NULL. */
void dmaring_cascade_free(const struct dmaring_cascade *cascade);

#ifdef __cplusplus
}
#endif

#endif /* DMARING_CASCADE_H */
