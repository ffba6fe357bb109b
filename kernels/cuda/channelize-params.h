/* SPDX-License-Identifier: MIT */
/* The parameters of channelize.cuh, shared with the host's C. */
#ifndef DMARING_KERNELS_CUDA_CHANNELIZE_PARAMS_H
#define DMARING_KERNELS_CUDA_CHANNELIZE_PARAMS_H

#include <stdint.h>

struct channelize_params {
	int32_t bands, first_branch;
	uint32_t subbands;
};

#endif /* DMARING_KERNELS_CUDA_CHANNELIZE_PARAMS_H */
