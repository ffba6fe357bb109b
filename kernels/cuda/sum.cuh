// SPDX-License-Identifier: MIT
// Adds channels that were filtered one by one.
#pragma once

#include "pack.cuh"

template <typename Word> INLINE double sum_words(uint64_t at, uint64_t stride, uint32_t count)
{
	double sum = 0;

#pragma unroll 8
	for (uint32_t i = 0; i < count; i++)
		sum += __ldcs(pointer<const Word>(at + i * stride));
	return sum;
}

// From the channels of the first output to the second output. A thread has one word.
KERNEL(1) dmaring_sum_channels(PARAMS)
{
	const kernel_output &terms = p.outputs[0], &out = p.outputs[1];
	uint32_t word = (p.first_row + blockIdx.x) * KERNEL_THREADS + threadIdx.x;
	uint32_t frame = word / out.parts, part = word % out.parts;
	uint64_t from = frame_address(terms, 0, frame) + part * terms.word_bytes;
	uint64_t to = frame_address(out, 0, frame) + part * out.word_bytes;
	double sum;

	if (frame >= out.frames)
		return;
	sum = terms.word_bytes == sizeof(float) ?
		      sum_words<float>(from, terms.channel_stride, p.channels) :
		      sum_words<double>(from, terms.channel_stride, p.channels);
	if (out.word_bytes == sizeof(float))
		*pointer<float>(to) = float(sum);
	else
		*pointer<double>(to) = sum;
}
