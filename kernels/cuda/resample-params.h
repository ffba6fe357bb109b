/* SPDX-License-Identifier: MIT */
/* The parameters of the resampler's two kernels, shared with the host's C. */
#ifndef DMARING_KERNELS_CUDA_RESAMPLE_PARAMS_H
#define DMARING_KERNELS_CUDA_RESAMPLE_PARAMS_H

#include <stdint.h>

/* resample-periodic.cuh has the terms. */
#define RESAMPLE_GROUP_FRAMES 8
#define RESAMPLE_GROUP_THREADS 16
#define RESAMPLE_TILE_FLOATS (4 * RESAMPLE_GROUP_THREADS)
/* With this, 8 lines of a column are in different banks. */
#define RESAMPLE_LINE_FLOATS (RESAMPLE_TILE_FLOATS + 4)
/* The bits of -0, which no tap has. */
#define RESAMPLE_NO_TAP 0x80000000u

struct periodic_params {
	uint32_t up, down;
	uint32_t period_frames, period_inputs;
	uint32_t strips; /* in a period */
	uint32_t groups; /* in a strip */
	uint32_t matrices; /* after this many groups, those of a strip repeat */
	uint32_t spread; /* the most inputs between the newest samples of a group's frames */
	uint32_t lines; /* the inputs that a strip needs */

	uint32_t skipped; /* the frames of the first period that come before frame 0 */
	int32_t start; /* the position of that period's oldest sample */
};

/* resample-direct.cuh has the terms. */
#define RESAMPLE_PASS_TAPS 1024

struct direct_params {
	/* down / up is whole + part / up. `fraction` is part / up in 2^-64, rounded down. */
	uint64_t up, part, fraction;
	uint32_t whole;
	uint32_t phases;
	uint32_t phase_taps; /* with the padding */
	uint32_t lane_shift; /* 2^this threads share a frame */
	uint32_t run_frames;

	uint32_t first_fraction; /* remainder / up in 2^-32, rounded down */
	uint64_t remainder; /* of frame 0 */
};

struct resample_params {
	union {
		struct periodic_params periodic;
		struct direct_params direct;
	};
};

#endif /* DMARING_KERNELS_CUDA_RESAMPLE_PARAMS_H */
