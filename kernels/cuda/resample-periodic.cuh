// SPDX-License-Identifier: MIT
// The resampler for small terms, as a product of matrices.
//
// A period is a multiple of `up` frames, so all periods have the same taps. A column is one period
// of one channel, and a tile is as many columns as fill a line of shared memory. A period is cut
// into strips, and those into groups of 8 frames. A block makes one strip of one tile:
//
//	line i		input i of the strip, in each column; afterwards, frame i
//	matrix		float [taps + spread][8]: the tap with which each frame of a group meets
//			each line that the group needs, or RESAMPLE_NO_TAP
//
// The table has the matrix of each group of a period. A thread makes one group for 4 floats of the
// line, so it has 32 products for the 12 floats that it loads.
#pragma once

#include "resample-io.cuh"

#include <string.h>

// Threads that read or write one column together. A warp has 4 columns, so that its accesses fill
// sectors of memory whether channels are planar or interleaved.
#define COLUMN_THREADS 8
#define PERIODIC_BATCH 16

struct strip {
	uint32_t tile, first_frame, first_input; // the last two within the period
};

struct column {
	uint32_t cell, channel;
	int32_t frame, position; // of line 0
};

template <typename Sample>
constexpr uint32_t line_samples = RESAMPLE_LINE_FLOATS * sizeof(float) / sizeof(Sample);

// Calls @visit with each of this thread's columns that has frames in @strip.
template <typename Sample, typename Visit>
INLINE void visit_columns(const kernel_params &p, strip strip, Visit visit)
{
	constexpr uint32_t columns = RESAMPLE_TILE_FLOATS * sizeof(float) / sizeof(Sample);
	const periodic_params &r = p.resample.periodic;

	ROLLED
	for (uint32_t cell = threadIdx.x / COLUMN_THREADS; cell < columns;
	     cell += r.groups * RESAMPLE_GROUP_THREADS / COLUMN_THREADS) {
		uint32_t number = strip.tile * columns + cell, period = number / p.channels;
		int32_t frame = period * r.period_frames + strip.first_frame - r.skipped;
		int32_t position = r.start + period * r.period_inputs + strip.first_input;

		if (frame < int32_t(p.outputs[0].frames) &&
		    frame + int32_t(r.groups * RESAMPLE_GROUP_FRAMES) > 0)
			visit(column{ cell, number % p.channels, frame, position });
	}
}

template <typename Sample> INLINE void read_strip(const kernel_params &p, strip strip)
{
	visit_columns<Sample>(p, strip, [&](column column) {
		Sample *cells = reinterpret_cast<Sample *>(shared_points) + column.cell;
		share share = { column.channel, column.position, threadIdx.x % COLUMN_THREADS,
				p.resample.periodic.lines };

		read_share<COLUMN_THREADS, PERIODIC_BATCH>(p.in, share, cells,
							   line_samples<Sample>);
	});
}

template <typename Sample> INLINE void write_strip(const kernel_params &p, strip strip)
{
	const periodic_params &r = p.resample.periodic;
	const kernel_output &out = p.outputs[0];
	uint32_t frames =
		min(r.groups * RESAMPLE_GROUP_FRAMES, r.period_frames - strip.first_frame);
	uint64_t stride = COLUMN_THREADS * uint64_t(out.frame_stride);

	visit_columns<Sample>(p, strip, [&](column column) {
		const Sample *cells = reinterpret_cast<Sample *>(shared_points) + column.cell;
		uint32_t i = max(-column.frame, 0) + threadIdx.x % COLUMN_THREADS;
		uint32_t end = min(frames, out.frames - column.frame);
		uint64_t at = frame_address(out, column.channel, column.frame + int32_t(i));

#pragma unroll 4
		for (; i < end; i += COLUMN_THREADS, at += stride)
			write_sample(at, cells[i * line_samples<Sample>]);
	});
}

INLINE void copy_matrices(const periodic_params &r, float4 *to, const float4 *from, uint32_t count)
{
	constexpr uint32_t batch = 10;
	uint32_t threads = r.groups * RESAMPLE_GROUP_THREADS;

	ROLLED
	for (uint32_t first = threadIdx.x; first < count; first += batch * threads) {
		float4 taps[batch];

		UNROLLED
		for (uint32_t i = 0; i < batch; i++)
			taps[i] = __ldg(from + min(first + i * threads, count - 1));
		UNROLLED
		for (uint32_t i = 0; i < batch; i++) {
			if (first + i * threads < count)
				to[first + i * threads] = taps[i];
		}
	}
}

INLINE bool is_tap(float entry)
{
	uint32_t bits;

	memcpy(&bits, &entry, sizeof(bits));
	return bits != RESAMPLE_NO_TAP;
}

// Adds the products of lines [@from, @to). A zero in place of a missing tap would let a NaN reach
// frames that do not need it, so at the matrix's two Edges each tap is tested.
template <bool Edge>
INLINE void add_lines(float4 (&sums)[RESAMPLE_GROUP_FRAMES], const float4 *x, const float4 *matrix,
		      uint32_t from, uint32_t to)
{
#pragma unroll 4
	for (int32_t line = from; line < int32_t(to); line++) {
		float4 value = x[line * int32_t(line_samples<float4>)];
		float4 low = matrix[2 * line], high = matrix[2 * line + 1];
		const float taps[] = { low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w };

		UNROLLED
		for (int i = 0; i < RESAMPLE_GROUP_FRAMES; i++) {
			float4 &sum = sums[i];

			if (!Edge || is_tap(taps[i]))
				sum = { fmaf(taps[i], value.x, sum.x),
					fmaf(taps[i], value.y, sum.y),
					fmaf(taps[i], value.z, sum.z),
					fmaf(taps[i], value.w, sum.w) };
		}
	}
}

KERNEL(2) dmaring_resample_periodic(PARAMS)
{
	const periodic_params &r = p.resample.periodic;
	uint32_t row = p.first_row + blockIdx.x, first_group = row % r.strips * r.groups;
	uint32_t group = threadIdx.x / RESAMPLE_GROUP_THREADS, taps = p.outputs[0].order + 1;
	uint32_t matrix_quads = (taps + r.spread) * RESAMPLE_GROUP_FRAMES / 4;
	auto input_of = [&](uint32_t number) {
		return number * RESAMPLE_GROUP_FRAMES * r.down / r.up;
	};
	strip strip = { row / r.strips, first_group * RESAMPLE_GROUP_FRAMES,
			input_of(first_group) };
	float4 *lines = reinterpret_cast<float4 *>(shared_points);
	float4 *matrices = lines + r.lines * line_samples<float4>;
	float4 *mine = lines + threadIdx.x % RESAMPLE_GROUP_THREADS;
	float4 sums[RESAMPLE_GROUP_FRAMES] = {};

	copy_matrices(r, matrices,
		      pointer<const float4>(p.outputs[0].spectrum) + first_group * matrix_quads,
		      r.matrices * matrix_quads);
	if (p.in.parts == 2)
		read_strip<float2>(p, strip);
	else
		read_strip<float>(p, strip);
	__syncthreads();

	const float4 *matrix = matrices + group % r.matrices * matrix_quads;
	const float4 *x =
		mine + (input_of(first_group + group) - strip.first_input) * line_samples<float4>;

	add_lines<true>(sums, x, matrix, 0, r.spread);
	add_lines<false>(sums, x, matrix, r.spread, taps);
	add_lines<true>(sums, x, matrix, taps, taps + r.spread);
	__syncthreads();

	UNROLLED
	for (uint32_t i = 0; i < RESAMPLE_GROUP_FRAMES; i++)
		mine[(group * RESAMPLE_GROUP_FRAMES + i) * line_samples<float4>] = sums[i];
	__syncthreads();
	if (p.in.parts == 2)
		write_strip<float2>(p, strip);
	else
		write_strip<float>(p, strip);
}
