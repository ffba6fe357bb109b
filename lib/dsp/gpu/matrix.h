/* SPDX-License-Identifier: MIT */
/*
 * The matrix method of kernels/cuda/matrix.cuh, for sums of channels and for large banks. Private.
 *
 * Its transforms have 256 points. Taps that are too long for that at a decimation D are split into
 * P = R D phases, and the kernels then see a member as R outputs, each with every Rth frame. Those
 * differ only by a delay of a multiple of D, which shifts the phases. So they share one spectrum,
 * of 2 P - D phases.
 */
#ifndef DMARING_DSP_GPU_MATRIX_H
#define DMARING_DSP_GPU_MATRIX_H

#include "dsp/gpu/kernel-plan.h"

/*
 * If it is best, makes a matrix of @kplan and of those like it among the @count plans at @others.
 * Each has a single member, or none if it is taken, as those in the matrix then are.
 */
bool dmaring_matrix_choose(struct kernel_plan *kplan, const struct kplan_limits *limits,
			   struct kernel_plan *others, size_t count);

/* The most outputs that the kernels see. */
static inline size_t matrix_outputs(const struct kernel_plan *kplan)
{
	return kplan->member_count * (kplan_phases(kplan) / kplan->fold);
}

static inline size_t matrix_spectrum_lines(const struct kernel_plan *kplan)
{
	return kplan->table_bytes / sizeof(float[LINE_POINTS][2]);
}

/*
 * Appends the outputs that the kernels see for the member @whole to the @count in @list, and
 * returns how many there are then.
 */
size_t dmaring_matrix_list(const struct kernel_plan *kplan, const struct kernel_output *whole,
			   struct kernel_output *list, size_t count);

#endif /* DMARING_DSP_GPU_MATRIX_H */
