// SPDX-License-Identifier: MIT
// Transforms too long for shared memory, as C lines of 4,096 points, in three launches:
//
//	spread	reads the input, and transforms each column of C points in registers
//	lines	transforms a line, multiplies, and transforms it back, in shared memory
//	gather	transforms the columns back, and writes the output
//
// That is three trips through memory, where a library's transforms with steps between take seven.
// Line c holds the frequencies c + C k, and the spectrum is stored line by line.
#pragma once

#include "pack.cuh"
#include "shared-fft.cuh"
#include "unpack.cuh"

INLINE float2 *column_of(const kernel_params &p, coords at)
{
	return pointer<float2>(p.scratch) + size_t(at.row) * p.size + at.point;
}

template <int C> INLINE void spread(const kernel_params &p)
{
	coords at = thread_coords(SPLIT_ROW_POINTS);
	float2 v[C], powers[log2_of(C)];

	read_and_transform(p, row_of_launch(p, at.row), at.point, SPLIT_ROW_POINTS, v);
	load_powers<FORWARD>(powers, pointer<const float4>(p.column_twiddles) + at.point,
			     COLUMN_TWIDDLES);
	twiddle_each<C>(v, powers, { 1, 0 });
	UNROLLED
	for (int c = 0; c < C; c++)
		column_of(p, at)[c * SPLIT_ROW_POINTS] = v[c];
}

// A folded line's results are stored side by side, at its start.
KERNEL(4) dmaring_split_lines(PARAMS)
{
	float2 *line = pointer<float2>(p.scratch) + size_t(blockIdx.x) * SPLIT_ROW_POINTS;
	uint32_t in_spectrum = blockIdx.x * SPLIT_ROW_POINTS & (p.size - 1);
	uint32_t channel = 0;
	float2 v[16];

	if (p.outputs[0].set_bytes)
		channel = row_of_launch(p, blockIdx.x / (p.size / SPLIT_ROW_POINTS)).channel;
	UNROLLED
	for (int i = 0; i < 16; i++)
		v[i] = __ldcs(line + threadIdx.x + i * LINE_POINTS);
	transform<FORWARD>(v);
	convolve(p, p.fold_shift, spectrum_of(p.outputs[0], channel) + in_spectrum / 2, v,
		 [&](float2(&results)[16]) {
			 UNROLLED
			 for (uint32_t i = 0; i < 16; i++)
				 line[threadIdx.x + i * (LINE_POINTS >> p.fold_shift)] = results[i];
		 });
}

template <int C> INLINE void gather(const kernel_params &p)
{
	coords at = thread_coords(SPLIT_ROW_POINTS >> p.fold_shift);
	float2 v[C];

	UNROLLED
	for (int c = 0; c < C; c++)
		v[c] = __ldcs(column_of(p, at) + c * SPLIT_ROW_POINTS);
	transform_twiddled<INVERSE>(
		v, pointer<const float4>(p.column_twiddles) + (at.point << p.fold_shift),
		COLUMN_TWIDDLES);
	write_results<SPLIT_ROW_POINTS>(p, p.fold_shift, p.outputs[0], row_of_launch(p, at.row),
					at.point, v);
}

#define SPLIT_KERNELS(size, blocks_at_once)                        \
	KERNEL(blocks_at_once) dmaring_split_spread_##size(PARAMS) \
	{                                                          \
		spread<size / SPLIT_ROW_POINTS>(p);                \
	}                                                          \
	KERNEL(blocks_at_once) dmaring_split_gather_##size(PARAMS) \
	{                                                          \
		gather<size / SPLIT_ROW_POINTS>(p);                \
	}

SPLIT_KERNELS(16384, 4)
SPLIT_KERNELS(32768, 4)
SPLIT_KERNELS(65536, 3)
SPLIT_KERNELS(131072, 2)
SPLIT_KERNELS(262144, 1)
