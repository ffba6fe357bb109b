// SPDX-License-Identifier: MIT
// The channelizer for one channel in 1,024 bands of 15 or 16 taps. The general kernel loads each
// sample three times, and the L2 cache then limits it. Here a block takes many rows in turn, and a
// thread keeps the latest samples of its two branches in registers, so each is loaded once.
//
// That leaves registers for passes of only 16, 8 and 8 points. Two warps transform a frame.
#pragma once

#include "channelize.cuh"

#define THREAD_BRANCHES (SLIDING_BANDS / SLIDING_THREADS)
#define FRAME_THREADS (SLIDING_THREADS / CHANNELIZE_FRAMES)
#define KEPT_SAMPLES (BRANCH_TAPS - 1)
#define ROW_SAMPLES (CHANNELIZE_FRAMES * SLIDING_BANDS)
#define SLIDING_LINE_CELLS (FRAME_THREADS + 1)
#define SLIDING_FRAME_CELLS (16 * SLIDING_LINE_CELLS + 1)

struct sliding_branch {
	// A frame's newest position, less that of its 16th sample. Below 0 if there are 15 taps.
	int32_t lag;
	float2 window[BRANCH_SAMPLES];
};

INLINE void sync_frame_threads()
{
#ifdef __CUDA_ARCH__
	asm volatile("bar.sync %0, %1;"
		     :
		     : "r"(1 + threadIdx.x / FRAME_THREADS), "n"(FRAME_THREADS)
		     : "memory");
#else
	__syncthreads();
#endif
}

// Taps @t to @t + 3 of this thread's branch @b.
INLINE float4 &shared_taps(int b, int t)
{
	return reinterpret_cast<float4 *>(
		shared_points)[t / 4 * SLIDING_BANDS + b * SLIDING_THREADS + threadIdx.x];
}

INLINE float2 *frame_cells(uint32_t frame)
{
	return shared_points + SLIDING_TAP_CELLS + frame * SLIDING_FRAME_CELLS;
}

INLINE int32_t frame_position(const kernel_params &p, uint32_t frame)
{
	return p.outputs[0].newest + frame * p.outputs[0].decimation;
}

INLINE void start_branch(const kernel_params &p, uint32_t frame, int b, sliding_branch &to)
{
	branch own = branch_of(p, { 0, frame }, b * SLIDING_THREADS + threadIdx.x);
	float2 x[KEPT_SAMPLES];

	UNROLLED
	for (int t = 0; t < BRANCH_TAPS; t += 4)
		shared_taps(b, t) =
			__ldg(band_table<float4>(p, 0) + t / 4 * SLIDING_BANDS + own.number);
	read_branch(p.in, 0, own.oldest, SLIDING_BANDS, KEPT_SAMPLES, x);
	to.lag = frame_position(p, frame) - (own.oldest + KEPT_SAMPLES * SLIDING_BANDS);
	UNROLLED
	for (int i = 0; i < KEPT_SAMPLES; i++)
		to.window[i] = x[i];
}

INLINE void read_row(const kernel_params &p, uint32_t frame,
		     sliding_branch (&branches)[THREAD_BRANCHES])
{
	const kernel_view &body = p.in.body;
	int32_t newest = frame_position(p, frame);

	if (p.in.packing == PACKED_FLOAT_PAIR && !p.in.select &&
	    body.frame_stride == sizeof(float2) && newest - SLIDING_BANDS >= body.from &&
	    newest + ROW_SAMPLES < body.to) {
		UNROLLED
		for (sliding_branch &own : branches) {
			const float2 *first =
				pointer<const float2>(body.data) + (newest - own.lag - body.from);

			UNROLLED
			for (int i = 0; i < CHANNELIZE_FRAMES; i++)
				own.window[KEPT_SAMPLES + i] = __ldcs(first + i * SLIDING_BANDS);
		}
	} else {
		UNROLLED
		for (sliding_branch &own : branches) {
			float2 x[CHANNELIZE_FRAMES];

			read_branch(p.in, 0, newest - own.lag, SLIDING_BANDS,
				    min(frames_from(p, frame) - (own.lag < 0), CHANNELIZE_FRAMES),
				    x);
			UNROLLED
			for (int i = 0; i < CHANNELIZE_FRAMES; i++)
				own.window[KEPT_SAMPLES + i] = x[i];
		}
	}
	prefetch_frames<SLIDING_THREADS>(p.in, newest + ROW_SAMPLES - SLIDING_BANDS, ROW_SAMPLES);
}

INLINE void sum_row(sliding_branch (&branches)[THREAD_BRANCHES])
{
	UNROLLED
	for (int b = 0; b < THREAD_BRANCHES; b++) {
		sliding_branch &own = branches[b];
		uint32_t point = b * SLIDING_THREADS + threadIdx.x;
		float h[BRANCH_TAPS];
		float2 sums[CHANNELIZE_FRAMES] = {};

		UNROLLED
		for (int t = 0; t < BRANCH_TAPS; t += 4)
			spread_taps(shared_taps(b, t), h + t);
		apply_taps<BRANCH_TAPS - 1>(h, BRANCH_TAPS - (own.lag < 0), own.window, sums);
		if (!b) // the last row's transforms must be done with the cells
			__syncthreads();
		UNROLLED
		for (int f = 0; f < CHANNELIZE_FRAMES; f++)
			frame_cells(f)[point + point / FRAME_THREADS] = finite_or_nan(sums[f]);
		UNROLLED
		for (int i = 0; i < KEPT_SAMPLES; i++)
			own.window[i] = own.window[i + CHANNELIZE_FRAMES];
	}
	__syncthreads();
}

INLINE void transform_but_last(const kernel_params &p)
{
	float2 *cells = frame_cells(threadIdx.x / FRAME_THREADS), column[16];
	uint32_t own = threadIdx.x % FRAME_THREADS, line = own % 16;

	load_cells(cells + own, SLIDING_LINE_CELLS, column);
	transform<FORWARD>(column);
	store_cells(cells + own, SLIDING_LINE_CELLS, column);
	sync_frame_threads();
	ROLLED
	for (uint32_t place = own / 16; place < 8; place += FRAME_THREADS / 16) {
		float2 *first = cells + line * SLIDING_LINE_CELLS + place, v[8];

		load_cells(first, 8, v);
		transform_twiddled<FORWARD>(
			v, band_table<float4>(p, p.channelize.passes[1].twiddles_offset) + line,
			16);
		store_cells(first, 8, v);
	}
}

// Calls @store for this thread's butterflies of the row's frame @f, from that of bin @bin.
template <typename Store>
INLINE void transform_last(const kernel_params &p, uint32_t f, uint32_t bin, Store store)
{
	ROLLED
	for (; bin < SLIDING_BANDS / 8; bin += FRAME_THREADS) {
		float2 *cells = frame_cells(f) + bin % 16 * SLIDING_LINE_CELLS + bin / 16 * 8, v[8];

		load_cells(cells, 1, v);
		transform_twiddled<FORWARD>(
			v, band_table<float4>(p, p.channelize.passes[2].twiddles_offset) + bin,
			SLIDING_BANDS / 8);
		store(bin, cells, v);
	}
}

INLINE void finish_row(const kernel_params &p, uint32_t row, uint32_t frame)
{
	const channelize_params &c = p.channelize;
	const kernel_output &out = p.outputs[0];
	uint32_t f = threadIdx.x / FRAME_THREADS, bin = threadIdx.x % FRAME_THREADS;

	// The usual output needs no arithmetic for its stores.
	if (c.subbands == SLIDING_BANDS && c.shift == SLIDING_BANDS / 2 && !c.subbands_offset &&
	    out.channel_stride == sizeof(float2) && out.data % sizeof(float2) == 0) {
		float2 *to = pointer<float2>(frame_address(out, 0, frame += f * c.oversample));

		sync_frame_threads();
		if (frame >= out.frames)
			return;
		return transform_last(
			p, f, bin, [&](uint32_t lowest, float2 *, const float2(&v)[8]) {
				UNROLLED
				for (int i = 0; i < 8; i++)
					__stcs(to + lowest + (i ^ 4) * (SLIDING_BANDS / 8), v[i]);
			});
	}
	__syncthreads();
	if (is_planar(out))
		f = threadIdx.x % CHANNELIZE_FRAMES, bin = threadIdx.x / CHANNELIZE_FRAMES;
	transform_last(p, f, bin, [&](uint32_t lowest, float2 *cells, const float2(&v)[8]) {
		store_bins(p, row * CHANNELIZE_FRAMES + f, lowest, cells, v);
	});
}

// With an oversampling of 2, even blocks share the even rows, and odd blocks the odd ones.
extern "C" __global__ void __launch_bounds__(SLIDING_THREADS, 1) dmaring_channelize_sliding(PARAMS)
{
	uint32_t step = p.channelize.oversample, odd = blockIdx.x % step, share = blockIdx.x / step;
	uint32_t rows = (p.rows - odd + step - 1) / step,
		 shares = (gridDim.x - odd + step - 1) / step;
	uint32_t row = odd + rows * share / shares * step, end = rows * (share + 1) / shares * step;
	uint32_t frame = band_row_of(p, row).frame;
	sliding_branch branches[THREAD_BRANCHES];

	UNROLLED
	for (int b = 0; b < THREAD_BRANCHES; b++)
		start_branch(p, frame, b, branches[b]);
	ROLLED
	for (; row < end; row += step, frame += step * CHANNELIZE_FRAMES) {
		read_row(p, frame, branches);
		sum_row(branches);
		transform_but_last(p);
		finish_row(p, row, frame);
	}
}
