// SPDX-License-Identifier: MIT
// The channelizer. A frame's samples are multiplied by their taps, and added up by their index
// modulo the count of bands. The transform of those branch sums is the frame's sub-bands.
//
//	a row fits in shared memory	dmaring_channelize does it all
//	a frame does			dmaring_channelize_branches first, through the scratch
//	not even that			dmaring_channelize_split between them, in the scratch
//
// A block's transforms are done in place, in passes that each turn one digit of time into a digit
// of frequency, as in shared-fft.cuh. The first pass leaves a line for each of its bins. After it,
// neighbouring threads work on neighbouring lines, which are an odd number of cells apart. That
// avoids bank conflicts at any radix, and lets the last pass store neighbouring sub-bands.
#pragma once

#include "channelize-branches.cuh"
#include "channelize-radices.cuh"
#include "pack.cuh"
#include "shared-fft.cuh"

#define CHANNELIZE_BLOCKS 2
#define PREFETCH_AHEAD 2
#define PREFETCH_BYTES 128

// A block's transforms, numbered within the launch: by row, then frame, then part of the split.
struct tile {
	uint32_t first, count;
};

// A butterfly, and for the last pass where its results belong.
struct band_task {
	uint32_t transform, line, place; // `place` counts the butterflies of a line
	float2 *cells;
};

template <typename T> INLINE const T *band_table(const kernel_params &p, uint32_t offset)
{
	return pointer<const T>(p.outputs[0].spectrum + offset);
}

// Asks for the input of the rows that start when those from @number end.
INLINE void prefetch_rows(const kernel_params &p, uint32_t number, uint32_t rows)
{
	const kernel_view &body = p.in.body;
	uint32_t frames = CHANNELIZE_FRAMES * p.outputs[0].decimation;
	int64_t from =
		p.outputs[0].newest - body.from +
		int64_t(p.first_row + number + PREFETCH_AHEAD * p.processors * rows) * frames;
	int64_t to = min(from + rows * frames, int64_t(body.to - body.from));

	if (p.in.select || from < 0 || !PREFETCH_AHEAD)
		return;
	for (int64_t at = from * body.frame_stride + threadIdx.x * PREFETCH_BYTES;
	     at < to * body.frame_stride; at += CHANNELIZE_THREADS * PREFETCH_BYTES)
		prefetch(body.data + at);
}

INLINE void sum_tile(const kernel_params &p, tile tile)
{
	const channelize_params &c = p.channelize;
	uint32_t first = tile.first / CHANNELIZE_FRAMES, rows = tile.count / CHANNELIZE_FRAMES;
	uint32_t line_points = c.passes[0].stride;

	ROLLED
	for (uint32_t i = threadIdx.x; i < rows * c.bands; i += CHANNELIZE_THREADS) {
		uint32_t row = i / c.bands, point = i % c.bands;
		uint32_t cell = row * CHANNELIZE_FRAMES * c.transform_cells +
				point / line_points * c.line_cells + point % line_points;

		sum_branch(p, band_row_of(p, first + row), point, shared_points + cell,
			   c.transform_cells);
	}
	prefetch_rows(p, first, rows);
}

// For chosen sub-bands, or an output that is aligned only to its words.
static __device__ __noinline__ void store_each_bin(const kernel_params &p, const float2 *values,
						   uint32_t bin, uint32_t apart, uint64_t frame)
{
	const channelize_params &c = p.channelize;

	for (; bin < c.bands; bin += apart, values++) {
		uint32_t subband = c.subbands_offset ?
					   __ldg(band_table<uint32_t>(p, c.subbands_offset) + bin) :
					   wrapped(bin + c.shift, c.bands);

		if (subband < c.subbands)
			store_words<float>(p.outputs[0],
					   frame + subband * p.outputs[0].channel_stride, *values);
	}
}

template <int R> INLINE void store_cells(float2 *cells, uint32_t stride, const float2 (&v)[R])
{
	UNROLLED
	for (int i = 0; i < R; i++)
		cells[i * stride] = v[i];
}

template <int R>
INLINE void store_bins(const kernel_params &p, const band_task &task, const float2 (&v)[R])
{
	const channelize_params &c = p.channelize;
	const kernel_output &out = p.outputs[0];
	uint32_t number = c.split == 1 ? task.transform : task.transform / c.split;
	band_row row = band_row_of(p, number / CHANNELIZE_FRAMES);
	uint32_t frame = row.frame + number % CHANNELIZE_FRAMES * c.oversample;
	uint32_t bin = task.line + __ldg(band_table<uint32_t>(p, c.bins_offset) + task.place);
	uint64_t at = frame_address(out, row.channel * c.subbands, frame);

	if (frame >= out.frames)
		return;
	bin = task.transform + (bin - number) * c.split;
	if (c.subbands_offset || (out.data | out.channel_stride) % sizeof(float2)) {
		store_cells(task.cells, 1, v);
		return store_each_bin(p, task.cells, bin, c.bands / R, at);
	}
	UNROLLED
	for (int i = 0; i < R; i++) {
		uint32_t subband = wrapped(bin + c.shift + i * (c.bands / R), c.bands);

		if (subband < c.subbands)
			__stcs(pointer<float2>(at + subband * out.channel_stride), v[i]);
	}
}

template <int R> INLINE void band_pass(const kernel_params &p, tile tile, uint32_t number)
{
	const channelize_params &c = p.channelize;
	const channelize_pass &pass = c.passes[number];
	bool is_last = number + 1 == c.pass_count;
	// Then it is neighbouring transforms whose results are neighbours in memory.
	bool across = is_last && (c.split > 1 || p.outputs[0].frame_stride == sizeof(float2));
	uint32_t lines = c.passes[0].radix, stride = number ? pass.stride : c.line_cells;

	ROLLED
	for (uint32_t i = threadIdx.x; i < tile.count * (c.size / R); i += CHANNELIZE_THREADS) {
		band_task task = {};
		uint32_t own, group = 0, cell;
		float2 v[R];

		if (number) {
			uint32_t line = i % (tile.count * lines);

			own = across ? line % tile.count : line / lines;
			task.line = across ? line / tile.count : line % lines;
			task.place = i / (tile.count * lines);
			group = task.place / stride;
			cell = task.line * c.line_cells + task.place + group * (R - 1) * stride;
		} else {
			own = i / pass.stride;
			cell = i % pass.stride;
		}
		task.transform = tile.first + own;
		task.cells = shared_points + own * c.transform_cells + cell;
		if (number || c.is_fused) {
			UNROLLED
			for (int n = 0; n < R; n++)
				v[n] = task.cells[n * stride];
		} else {
			const float2 *sums = pointer<const float2>(p.scratch) +
					     size_t(task.transform) * c.size + cell;

			UNROLLED
			for (int n = 0; n < R; n++)
				v[n] = __ldcs(sums + n * pass.stride);
		}
		if (number)
			transform_radix_twiddled(v,
						 band_table<float4>(p, pass.twiddles_offset) +
							 group * lines + task.line,
						 pass.twiddles);
		else
			transform_radix(v);
		if (is_last)
			store_bins(p, task, v);
		else
			store_cells(task.cells, stride, v);
	}
}

extern "C" __global__ void __launch_bounds__(CHANNELIZE_THREADS, CHANNELIZE_BLOCKS)
	dmaring_channelize(PARAMS)
{
	const channelize_params &c = p.channelize;
	uint32_t first = blockIdx.x * c.block_transforms;
	uint32_t all = p.rows * CHANNELIZE_FRAMES * c.split;

	if (first >= all)
		return;
	tile tile = { first, min(c.block_transforms, all - first) };

	if (c.is_fused)
		sum_tile(p, tile);
	ROLLED
	for (uint32_t number = 0; number < c.pass_count; number++) {
		__syncthreads();
#define PASS_OF(R)                       \
	if (c.passes[number].radix == R) \
		band_pass<R>(p, tile, number);
		CHANNELIZE_RADICES(PASS_OF)
	}
}

KERNEL(2) dmaring_channelize_branches(PARAMS)
{
	uint32_t bands = p.channelize.bands;
	coords at = thread_coords(bands);

	if (at.point < bands)
		sum_branch(p, band_row_of(p, at.row), at.point,
			   pointer<float2>(p.scratch) + size_t(at.row) * CHANNELIZE_FRAMES * bands +
				   at.point,
			   bands);
}

template <int R> INLINE void split_column(const kernel_params &p, coords at)
{
	const channelize_params &c = p.channelize;
	float2 *column = pointer<float2>(p.scratch) + size_t(at.row) * c.bands + at.point;
	float2 v[R];

	UNROLLED
	for (int n = 0; n < R; n++)
		v[n] = column[n * c.size];
	transform_radix(v);
	apply_twiddle(v, band_table<float4>(p, c.split_twiddles_offset) + at.point, c.size);
	store_cells(column, c.size, v);
}

// Turns each frame into `split` transforms, of which number k has the bins k modulo `split`.
KERNEL(2) dmaring_channelize_split(PARAMS)
{
	coords at = thread_coords(p.channelize.size);

	if (at.point >= p.channelize.size)
		return;
#define SPLIT_BY(R)                  \
	if (p.channelize.split == R) \
		split_column<R>(p, at);
	CHANNELIZE_SPLITS(SPLIT_BY)
}
