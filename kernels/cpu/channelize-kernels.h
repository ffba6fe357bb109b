/* SPDX-License-Identifier: MIT */
/* The CPU's kernels for the channelizer and the integrator. channelize.h has the method. */
#ifndef DMARING_CPU_CHANNELIZE_KERNELS_H
#define DMARING_CPU_CHANNELIZE_KERNELS_H

#include "kernels.h"

struct channelize_kernels {
	unsigned int lanes;
};

#endif /* DMARING_CPU_CHANNELIZE_KERNELS_H */
