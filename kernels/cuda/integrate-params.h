/* SPDX-License-Identifier: MIT */
/* The parameters of integrate.cuh, shared with the host's C. */
#ifndef DMARING_KERNELS_CUDA_INTEGRATE_PARAMS_H
#define DMARING_KERNELS_CUDA_INTEGRATE_PARAMS_H

#include <stdint.h>

struct integrate_params {
	uint64_t length, filled;
	uint64_t sums, next_sums;
};

#endif /* DMARING_KERNELS_CUDA_INTEGRATE_PARAMS_H */
