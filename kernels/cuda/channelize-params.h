/* SPDX-License-Identifier: MIT */
/*
 * The channelizer's parameters, shared with the host's C. channelize.cuh has the method.
 *
 * A row is CHANNELIZE_FRAMES frames of one channel, `bands` input frames apart. So with an
 * oversampling of 2, even and odd frames have rows of their own.
 */
#ifndef DMARING_KERNELS_CUDA_CHANNELIZE_PARAMS_H
#define DMARING_KERNELS_CUDA_CHANNELIZE_PARAMS_H

#include <stdint.h>

#define CHANNELIZE_FRAMES 8
#define CHANNELIZE_THREADS 256
#define CHANNELIZE_PASSES 7
/* Those of a branch that are applied at once. */
#define BRANCH_TAPS 16

/* Of channelize-sliding.cuh. Its shared memory has the taps, and then a row's cells. */
#define SLIDING_BANDS 1024
#define SLIDING_THREADS 512
#define SLIDING_TAP_CELLS (SLIDING_BANDS * BRANCH_TAPS / 2)

/* X(radix), of a pass in shared memory. */
#define CHANNELIZE_RADICES(X) X(32) X(16) X(9) X(8) X(5) X(4) X(3) X(2)
/* The same for a split. One of them divides every count of bands above 360. */
#define CHANNELIZE_SPLITS(X) X(32) X(27) X(25) X(16)

/* Divides by a multiplication. The dividend times `value` must be under 2^31. */
struct divisor {
	uint32_t value;
	uint32_t inverse; /* 2^31 / value, rounded up */
};

/* Offsets are in bytes, within the output's table. */
struct channelize_pass {
	uint32_t radix;
	struct divisor stride; /* between the points of a butterfly */
	uint32_t twiddles_offset, twiddles; /* as params.h lays them out. The first pass has none */
};

struct channelize_params {
	uint32_t bands, oversample;

	/* The table starts with float4 [tap / 4][branch], with each branch's oldest tap first. */
	uint32_t branch_taps, longer_branches; /* that many have one more */
	uint32_t newest_branch; /* it has a frame's newest sample */
	uint32_t is_odd; /* frame 0 is, in the stream, if oversampled */

	uint32_t is_fused; /* the branch sums go to shared memory, not to the scratch */
	uint32_t split; /* a frame takes this many transforms */
	uint32_t split_twiddles_offset; /* `size` of them */
	struct divisor size, lines; /* of a transform */
	struct divisor block_transforms;
	uint32_t line_cells, transform_cells;
	uint32_t pass_count;
	struct channelize_pass passes[CHANNELIZE_PASSES];
	struct divisor last_butterflies; /* of a transform */
	uint32_t last_cells_offset; /* uint32_t: the first cell of each, by its lowest bin */

	/* Bin k is sub-band (k + shift) % bands, unless there is a table of uint32_t for that. */
	uint32_t shift, subbands_offset;
	uint32_t subbands; /* those from this number on are dropped */
};

#endif /* DMARING_KERNELS_CUDA_CHANNELIZE_PARAMS_H */
