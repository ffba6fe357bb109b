// SPDX-License-Identifier: MIT
// For floating-point input: finds the float64 offset before the filter, and propagates NaN after.
#pragma once

#include "pack.cuh"
#include "unpack.cuh"

#include <float.h>

#define OFFSET_PROBES 63

// A block for each part of each channel. The offset is the median of a few samples, which one
// outlier cannot shift.
KERNEL(1) dmaring_find_offsets(PARAMS)
{
	static __shared__ double probes[OFFSET_PROBES];
	uint32_t word = p.first_row + blockIdx.x, mine = threadIdx.x, count = 0, below = 0;
	int32_t from = p.in.head.from < p.in.head.to ? p.in.head.from : p.in.body.from;
	double *offset = pointer<double>(p.in.offsets) + word;

	if (mine < OFFSET_PROBES) {
		// Golden-ratio steps cannot lock to the period of a tone.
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

// With taps for each channel, each offset has a gain of its own. A thread has one channel.
KERNEL(1) dmaring_scale_offsets(PARAMS)
{
	uint32_t channel = (p.first_row + blockIdx.x) * KERNEL_THREADS + threadIdx.x;

	if (channel < p.channels)
		pointer<double2>(p.in.output_offsets)[channel] =
			times(pointer<const double2>(p.in.offsets)[channel],
			      gain_of(p.outputs[0], channel));
}

INLINE bool is_non_finite(const kernel_input &in, int32_t position, uint32_t channel)
{
	return !isfinite(read_part(in, position, channel, 0)) ||
	       (in.parts == 2 && !isfinite(read_part(in, position, channel, 1)));
}

// The maximum of @value over the threads before number @end.
INLINE int32_t greatest_before(uint32_t end, int32_t value)
{
	static __shared__ int32_t values[KERNEL_THREADS];

	values[threadIdx.x] = value;
	__syncthreads();
	value = INT32_MIN;
	for (uint32_t i = 0; i < end; i++)
		value = max(value, values[i]);
	__syncthreads();
	return value;
}

// Of all before this tile, only the last NaN matters. Half of the threads look for it in the last
// tile that has any, so the time does not grow with the taps. The others take this tile.
INLINE void propagate_in_tile(const kernel_input &in, const kernel_output &out, row row)
{
	constexpr int32_t half = KERNEL_THREADS / 2, each = TILE_FRAMES / half;
	int32_t thread = int32_t(threadIdx.x), own = row.start / TILE_FRAMES, last_nan = INT32_MIN;
	auto is_flagged = [&](int32_t tile) {
		return tile >= 0 && tile_flag(in, row.channel, tile) == in.launch_id;
	};
	int32_t earlier = greatest_before(out.order / TILE_FRAMES + 1,
					  is_flagged(own - 1 - thread) ? own - 1 - thread : -1);
	int32_t tile = thread < half ? earlier : own,
		from = tile * TILE_FRAMES + thread % half * each;

	if (earlier < 0 && !is_flagged(own))
		return;
	for (int32_t position = from; is_flagged(tile) && position < from + each; position++) {
		if (is_non_finite(in, position, row.channel))
			last_nan = position;
	}
	bool has_own = last_nan != INT32_MIN;

	last_nan = greatest_before(threadIdx.x, last_nan);
	for (int32_t position = from; thread >= half && position < from + each; position++) {
		uint32_t distance = position - out.newest, frame = distance / out.decimation;

		if (has_own && is_non_finite(in, position, row.channel))
			last_nan = position;
		if (position >= out.newest && frame * out.decimation == distance &&
		    frame < out.frames && last_nan >= position - int32_t(out.order))
			write_frame(in, out, row.channel, frame, { NAN, NAN });
	}
}

// Sets to NaN each frame that depends on a NaN or an infinity, if any was read. A row is a tile.
KERNEL(1) dmaring_propagate_nan(PARAMS)
{
	if (*pointer<const uint64_t>(p.in.non_finite) != p.in.launch_id)
		return;
	for (uint32_t i = blockIdx.x; i < p.rows * p.output_count; i += gridDim.x)
		propagate_in_tile(p.in, output_of(p, i % p.output_count),
				  row_of_launch(p, i / p.output_count));
}
