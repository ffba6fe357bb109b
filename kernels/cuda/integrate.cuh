// SPDX-License-Identifier: MIT
// The integrator. Only a few powers are added in float32, and all else in float64. The order of the
// additions does not depend on how rows are cut into launches, so neither does the result.
#pragma once

#include "pack.cuh"

#define POWERS_AT_ONCE 8

// What a thread works on. The `lanes` threads of a block that share a mean take frames in turn.
struct mean_task {
	uint32_t window, channel;
	uint32_t column; // the mean's number within its row
	uint32_t lane, lanes;
	uint32_t from, to; // the window's frames in the body; none, past the last window
};

INLINE mean_task mean_task_of(const kernel_params &p, uint32_t row)
{
	const integrate_params &s = p.integrate;
	uint32_t column = threadIdx.x & ((1 << s.width_shift) - 1);
	uint32_t mean = ((p.first_row + row) << s.width_shift) + column, window = mean / p.channels;
	int64_t from = window * s.length - s.filled, frames = p.in.body.to - p.in.body.from;

	return { window,
		 mean % p.channels,
		 column,
		 threadIdx.x >> s.width_shift,
		 uint32_t(KERNEL_THREADS) >> s.width_shift,
		 uint32_t(min(max(from, int64_t(0)), frames)),
		 uint32_t(min(from + int64_t(s.length), frames)) };
}

template <typename Sum> INLINE Sum power_of(float x)
{
	return Sum(x) * x;
}

template <typename Sum> INLINE Sum power_of(float2 x)
{
	return power_of<Sum>(x.x) + power_of<Sum>(x.y);
}

// Of the frames from @frame to @end, @step apart.
template <typename Sample>
INLINE double sum_powers(const kernel_params &p, uint32_t channel, uint32_t frame, uint32_t end,
			 uint32_t step)
{
	const Sample *at =
		pointer<const Sample>(p.in.body.data) + size_t(frame) * p.channels + channel;
	uint32_t stride = step * p.channels;
	double sum = 0;

	if (p.integrate.length <= 2) {
		for (; frame < end; frame++, at += stride)
			sum += power_of<double>(__ldg(at));
	}
	for (; frame < end; frame += POWERS_AT_ONCE * step, at += POWERS_AT_ONCE * stride) {
		Sample x[POWERS_AT_ONCE];
		float some = 0;

		UNROLLED
		for (uint32_t i = 0; i < POWERS_AT_ONCE; i++)
			x[i] = frame + i * step < end ? __ldg(at + i * stride) : Sample{};
		UNROLLED
		for (uint32_t i = 0; i < POWERS_AT_ONCE; i++)
			some += power_of<float>(x[i]);
		if (isfinite(some)) {
			sum += some;
			continue;
		}
		// A power may be too great for float32 though the mean is not.
		ROLLED
		for (uint32_t i = 0; i < POWERS_AT_ONCE && frame + i * step < end; i++)
			sum += power_of<double>(at[i * stride]);
	}
	return sum;
}

// Lane 0 gets the total.
INLINE double add_lanes(const kernel_params &p, const mean_task &task, double sum)
{
	static __shared__ double sums[KERNEL_THREADS];

	for (uint32_t half = task.lanes / 2; half; half /= 2) {
		if (task.lane >= half && task.lane < 2 * half)
			sums[threadIdx.x] = sum;
		__syncthreads();
		if (task.lane < half)
			sum += sums[threadIdx.x + (half << p.integrate.width_shift)];
	}
	return sum;
}

INLINE void finish_mean(const kernel_params &p, const mean_task &task, double sum)
{
	const integrate_params &s = p.integrate;

	if (task.lane || task.from == task.to)
		return;
	if (!task.window && s.filled)
		sum += pointer<const double>(s.sums)[task.channel];
	if (task.window < p.outputs[0].frames)
		*pointer<float>(frame_address(p.outputs[0], task.channel, task.window)) =
			float(sum * s.scale);
	else
		pointer<double>(s.next_sums)[task.channel] = sum;
}

// The scratch is double [row][piece][column].
INLINE double &piece_sum(const kernel_params &p, uint32_t block, const mean_task &task)
{
	return pointer<double>(p.scratch)[(size_t(block) << p.integrate.width_shift) + task.column];
}

INLINE double sum_frames(const kernel_params &p, const mean_task &task, uint32_t from, uint32_t to)
{
	from += task.lane;
	return add_lanes(p, task,
			 p.in.parts == 2 ?
				 sum_powers<float2>(p, task.channel, from, to, task.lanes) :
				 sum_powers<float>(p, task.channel, from, to, task.lanes));
}

KERNEL(4) dmaring_integrate(PARAMS)
{
	uint32_t first = blockIdx.x * p.integrate.block_rows;

	ROLLED
	for (uint32_t row = first; row < min(first + p.integrate.block_rows, p.rows); row++) {
		mean_task task = mean_task_of(p, row);

		finish_mean(p, task, sum_frames(p, task, task.from, task.to));
	}
}

KERNEL(4) dmaring_integrate_pieces(PARAMS)
{
	uint32_t pieces = p.integrate.pieces;
	mean_task task = mean_task_of(p, blockIdx.x / pieces);
	uint32_t each = ((task.to - task.from) / (pieces * task.lanes) + 1) * task.lanes;
	uint32_t from = task.from + blockIdx.x % pieces * each;
	double sum = sum_frames(p, task, from, min(task.to, from + each));

	if (!task.lane)
		piece_sum(p, blockIdx.x, task) = sum;
}

KERNEL(4) dmaring_integrate_finish(PARAMS)
{
	uint32_t pieces = p.integrate.pieces;
	mean_task task = mean_task_of(p, blockIdx.x);
	double sum = 0;

	for (uint32_t piece = task.lane; piece < pieces; piece += task.lanes)
		sum += piece_sum(p, blockIdx.x * pieces + piece, task);
	finish_mean(p, task, add_lanes(p, task, sum));
}
