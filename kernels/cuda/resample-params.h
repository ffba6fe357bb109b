/* SPDX-License-Identifier: MIT */
/* The parameters of resample.cuh, shared with the host's C. */
#ifndef DMARING_KERNELS_CUDA_RESAMPLE_PARAMS_H
#define DMARING_KERNELS_CUDA_RESAMPLE_PARAMS_H

#include <stdint.h>

struct resample_params {
	uint64_t up, down, remainder;
	uint32_t phases;
};

#endif /* DMARING_KERNELS_CUDA_RESAMPLE_PARAMS_H */
