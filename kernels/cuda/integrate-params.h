/* SPDX-License-Identifier: MIT */
/*
 * The integrator's parameters, shared with the host's C.
 *
 * Means are numbered by window, and then by channel. A row is 2^width_shift of them in turn. It has
 * `pieces` blocks, which share out each window's frames.
 */
#ifndef DMARING_KERNELS_CUDA_INTEGRATE_PARAMS_H
#define DMARING_KERNELS_CUDA_INTEGRATE_PARAMS_H

#include <stdint.h>

struct integrate_params {
	uint64_t length, filled; /* of a window; of the first, before this input */
	uint64_t sums, next_sums; /* double, for each channel */
	double scale; /* 1 / length */
	uint32_t width_shift, pieces;
	uint32_t block_rows; /* more than 1 only if a window is too short to share */
};

#endif /* DMARING_KERNELS_CUDA_INTEGRATE_PARAMS_H */
