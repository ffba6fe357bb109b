// SPDX-License-Identifier: MIT
// The three steps around cuFFT's transforms, and the filter of one tap. A thread has one point.
#pragma once

#include "pack.cuh"
#include "unpack.cuh"

KERNEL(1) dmaring_general_unpack(PARAMS)
{
	coords at = thread_coords(p.size);

	pointer<float2>(p.scratch)[size_t(at.row) * p.size + at.point] =
		read_point(p, row_of_launch(p, at.row), at.point);
}

// It folds by 16 at most, where plain sums are as good as a transform's.
KERNEL(1) dmaring_general_multiply(PARAMS)
{
	uint32_t results = p.size >> p.fold_shift;
	coords at = thread_coords(results);
	const float2 *row = pointer<const float2>(p.scratch) + size_t(at.row) * p.size;
	const float2 *spectrum =
		spectrum_of<float2>(p.outputs[0], row_of_launch(p, at.row).channel);
	float2 sum = { 0, 0 };

	for (uint32_t i = at.point; i < p.size; i += results)
		sum = times_plus(row[i], spectrum[i], sum);
	pointer<float2>(p.folded)[size_t(at.row) * results + at.point] = sum;
}

KERNEL(1) dmaring_general_pack(PARAMS)
{
	uint32_t results = p.size >> p.fold_shift;
	coords at = thread_coords(results);

	write_result(p, p.outputs[0], row_of_launch(p, at.row), at.point,
		     pointer<const float2>(p.folded)[size_t(at.row) * results + at.point]);
}

// With no transform, a tap of 1 is exact. A row is `size` frames, and neighbours share a frame.
KERNEL(1) dmaring_one_tap(PARAMS)
{
	const kernel_output &out = p.outputs[0];
	uint64_t sample = (uint64_t(p.first_row) + blockIdx.x) * p.size + threadIdx.x;

	for (uint32_t i = 0; i < p.size; i += KERNEL_THREADS, sample += KERNEL_THREADS) {
		uint32_t channel = sample % p.channels, frame = sample / p.channels;
		int32_t position = out.newest + int32_t(frame * out.decimation);
		double2 gain = gain_of(out, channel);
		float2 value = { 0, 0 };

		if (frame >= out.frames)
			return;
		value.x = read_finite(p.in, position, channel, 0);
		if (p.in.parts == 2)
			value.y = read_finite(p.in, position, channel, 1);
		write_frame(p.in, out, channel, frame,
			    times(value, float2{ float(gain.x), float(gain.y) }));
	}
}
