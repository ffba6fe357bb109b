// SPDX-License-Identifier: MIT
// What floating-point input needs before and after the filter: its offset, and its NaN.
#pragma once

#include "pack.cuh"
#include "unpack.cuh"

#include <float.h>

#define OFFSET_PROBES 63

// A block for each part of each channel. The offset is the median of a few samples, which one
// wild value cannot drag away.
KERNEL(1) dmaring_find_offsets(PARAMS)
{
	static __shared__ double probes[OFFSET_PROBES];
	uint32_t word = p.first_row + blockIdx.x, mine = threadIdx.x, count = 0, below = 0;
	int32_t from = p.in.head.from < p.in.head.to ? p.in.head.from : p.in.body.from;
	double *offset = pointer<double>(p.in.offsets) + word;

	if (mine < OFFSET_PROBES) {
		// Steps of the golden ratio fall in step with no tone.
		uint64_t share = uint32_t(mine * 0x9e3779b9u);
		int32_t position = from + int32_t(share * uint32_t(p.in.body.to - from) >> 32);
		uint64_t at = word % 2 < p.in.parts ?
				      word_address(p.in, position, word / 2, word % 2) :
				      0;

		probes[mine] = at ? read_double(p.in, at) : 0;
	}
	__syncthreads();
	if (mine >= OFFSET_PROBES)
		return;
	for (uint32_t i = 0; i < OFFSET_PROBES; i++) {
		if (fabs(probes[i]) <= FLT_MAX) {
			count++;
			below +=
				probes[i] < probes[mine] || (probes[i] == probes[mine] && i < mine);
		}
	}
	if (count ? fabs(probes[mine]) <= FLT_MAX && below == count / 2 : mine == 0)
		*offset = count ? probes[mine] : 0;
}

INLINE bool is_spoilt(const kernel_input &in, int32_t position, uint32_t channel)
{
	return !isfinite(read_part(in, position, channel, 0)) ||
	       (in.parts == 2 && !isfinite(read_part(in, position, channel, 1)));
}

// Makes NaN of each frame whose taps touch a NaN or an infinity, if any was read. A block has the
// frames of one output in `step` positions of one channel. Its threads share those positions, and
// what the taps reach before them.
KERNEL(1) dmaring_spoil(PARAMS)
{
	static __shared__ int32_t latest[KERNEL_THREADS];
	const kernel_output &out = p.outputs[blockIdx.x % p.output_count];

	if (*pointer<const uint32_t>(p.in.non_finite) != p.in.ticket)
		return;
	row row = row_of_launch(p, blockIdx.x / p.output_count);
	int32_t each = int32_t((p.step + out.reach) / KERNEL_THREADS + 1);
	int32_t from = row.start - int32_t(out.reach) + int32_t(threadIdx.x) * each;
	int32_t to = min(from + each, row.start + int32_t(p.step)), spoilt = INT32_MIN;

	for (int32_t position = from; position < to; position++) {
		if (is_spoilt(p.in, position, row.channel))
			spoilt = position;
	}
	latest[threadIdx.x] = spoilt;
	__syncthreads();
	bool has_own = spoilt != INT32_MIN;

	spoilt = INT32_MIN;
	for (uint32_t i = 0; i < threadIdx.x; i++)
		spoilt = max(spoilt, latest[i]);
	for (int32_t position = from; position < to; position++) {
		uint32_t distance = position - out.newest, frame = distance / out.decimation;

		if (has_own && is_spoilt(p.in, position, row.channel))
			spoilt = position;
		if (position >= max(row.start, out.newest) && frame * out.decimation == distance &&
		    frame < out.frames && spoilt >= position - int32_t(out.reach))
			write_frame(p.in, out, row.channel, frame, { NAN, NAN });
	}
}
