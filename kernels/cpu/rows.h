/* SPDX-License-Identifier: MIT */
/* The loops between the CPU's transforms. Complex numbers are pairs of floats. */
#ifndef DMARING_KERNELS_CPU_ROWS_H
#define DMARING_KERNELS_CPU_ROWS_H

#include <stdbool.h>
#include <stddef.h>

/* Replaces NaN and infinity among @count floats with 0. Returns true if there was any. */
bool dmaring_row_scrub(float *values, size_t count);

/* Multiplies @row by @spectrum, and sums its @fold equal parts into the first. */
void dmaring_row_multiply(float *row, const float *spectrum, size_t size, size_t fold);

/* Moves every @stride'th of @from to @row, which may overlap it from below. */
void dmaring_row_pick(float *row, const float *from, size_t stride, size_t count);

/* Multiplies @row by @turns, and by @start. */
void dmaring_row_rotate(float *row, const float *turns, const float start[2], size_t count);

#endif /* DMARING_KERNELS_CPU_ROWS_H */
