// SPDX-License-Identifier: MIT
// Overlap-save in one launch, with a block for each row: a sample is read once and written once.
// The method is that of Adamek, Dimoudi, Giles and Armour, "GPU fast convolution via the
// overlap-and-save method in shared memory" (2020).
#pragma once

#include "pack.cuh"
#include "shared-fft.cuh"
#include "unpack.cuh"

template <int L> INLINE void filter_row(const kernel_params &p, uint32_t fold_shift)
{
	const kernel_output &out = p.outputs[0];
	row row = row_of_launch(p, blockIdx.x);
	float2 column[L];

	read_and_transform(p, row, threadIdx.x, LINE_POINTS, column);
	convolve(p, fold_shift, pointer<const float4>(out.spectrum), column,
		 [&](float2(&results)[L]) {
			 write_results<LINE_POINTS>(p, fold_shift, out, row, threadIdx.x, results);
		 });
}

KERNEL(4) dmaring_fused_4096(PARAMS)
{
	filter_row<16>(p, p.fold_shift);
}

KERNEL(2) dmaring_fused_8192(PARAMS)
{
	filter_row<32>(p, p.fold_shift);
}

// The same with no fold. Knowing that when compiling is worth 3%.
KERNEL(4) dmaring_unfolded_4096(PARAMS)
{
	filter_row<16>(p, 0);
}

KERNEL(2) dmaring_unfolded_8192(PARAMS)
{
	filter_row<32>(p, 0);
}

// Several outputs from one forward transform of 4,096, which stays in registers.
KERNEL(2) dmaring_fused_bank(PARAMS)
{
	row row = row_of_launch(p, blockIdx.x);
	float2 x[16], column[16];

	read_and_transform(p, row, threadIdx.x, LINE_POINTS, column);
	forward_middle(p, column);
	forward_last(p, threadIdx.x, x);
	ROLLED
	for (uint32_t first = 0; first < p.output_count; first += 1 << p.fold_shift) {
		uint32_t members = min(p.output_count - first, 1u << p.fold_shift);

		ROLLED
		for (uint32_t i = 0; i < members; i++)
			inverse_first<16>(p.fold_shift, x,
					  pointer<const float4>(p.outputs[first + i].spectrum),
					  threadIdx.x, i);
		inverse_middle<16>(p, p.fold_shift, members);
		if (last_member(p.fold_shift) < members) {
			float2 results[16];

			inverse_last(p, p.fold_shift, results);
			write_results<LINE_POINTS>(p, p.fold_shift,
						   p.outputs[first + last_member(p.fold_shift)],
						   row, last_result(p.fold_shift), results);
		}
		__syncthreads();
	}
}
