/* SPDX-License-Identifier: MIT */
/* Spectra and twiddles, in the order in which the kernels read them. Private. */
#ifndef DMARING_DSP_GPU_SPECTRA_H
#define DMARING_DSP_GPU_SPECTRA_H

#include "dsp/gpu/kernel-plan.h"

/* Stores kplan_table_bytes() for tap set @set. A matrix has all its sets in one table. */
int dmaring_kplan_spectrum(const struct kernel_plan *kplan, const struct response *response,
			   size_t set, float *spectrum);

#define SHARED_TWIDDLE_BYTES (sizeof(float[4]) * TWIDDLED_PASSES * TWIDDLE_PAIRS * SHARED_TWIDDLES)
#define COLUMN_TWIDDLE_BYTES (sizeof(float[4]) * TWIDDLE_PAIRS * COLUMN_TWIDDLES)

static inline bool kplan_has_twiddles(const struct kernel_plan *kplan)
{
	return !kplan->ops && kplan->method != METHOD_ONE_TAP && kplan->method != METHOD_GENERAL;
}

/* Of the transform in shared memory. */
static inline size_t kplan_shared_size(const struct kernel_plan *kplan)
{
	return kplan->method == METHOD_FUSED ? kplan->size : SPLIT_ROW_POINTS;
}

/* Stores the powers of exp(-2 pi j @power / @size), from @entry on in a table of @entries. */
void dmaring_kplan_store_twiddle(float *entry, size_t entries, size_t size, size_t power);
void dmaring_kplan_shared_twiddles(const struct kernel_plan *kplan, float *twiddles);
void dmaring_kplan_column_twiddles(const struct kernel_plan *kplan, float *twiddles);

#endif /* DMARING_DSP_GPU_SPECTRA_H */
