/* SPDX-License-Identifier: MIT */
#ifndef DMARING_CPU_CHANNELIZE_H
#define DMARING_CPU_CHANNELIZE_H

#include "channelize-kernels.h"

static const struct channelize_kernels channelize_kernels = { .lanes = LANES };

#endif /* DMARING_CPU_CHANNELIZE_H */
