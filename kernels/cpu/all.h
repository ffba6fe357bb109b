/* SPDX-License-Identifier: MIT */
/* Every kernel, for the instruction set that the including file has chosen. */
#ifndef DMARING_CPU_ALL_H
#define DMARING_CPU_ALL_H

#include "channelize.h"
#include "decimate.h"
#include "direct.h"
#include "edges.h"
#include "resample.h"
#include "transform.h"
#include "words.h"

#define ALL_KERNELS                                                                               \
	.lanes = LANES, .split = split, .forward = forward, .inverse = inverse, .join = join,     \
	.convolve = convolve, .multiply = multiply, .forward_phases = forward_phases,             \
	.multiply_phases = multiply_phases, .correlate = correlate, .rotate = rotate, .add = add, \
	.decimate = decimate, .resample = resample, .unpack = unpack, .pack = pack,               \
	.channelize = &channelize_kernels

#endif /* DMARING_CPU_ALL_H */
