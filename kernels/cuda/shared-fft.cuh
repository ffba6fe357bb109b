// SPDX-License-Identifier: MIT
// A transform of L * 256 points by one block, in three passes each way. L is 16 or 32.
//
// Time is n = 256 n1 + 16 n2 + n3, and frequency k = k1 + L k2 + 16 L k3. A pass turns one digit
// of the one into the same digit of the other, in registers. Between passes, points wait in shared
// memory, in the slot of their three digits. Each thread writes the slots that it read, so one
// barrier a pass is enough, and nothing is assumed of the warp.
//
// A fold of F sums aliases that differ in k3 alone, so a thread has them all. It leaves 16 / F
// values of n3, and the other slots are free for more outputs: F of them share the last two passes.
#pragma once

#include "butterflies.cuh"

extern __shared__ float2 shared_points[];

INLINE float2 &slot(uint32_t first, uint32_t second, uint32_t third)
{
	return shared_points[first * LINE_SLOTS + second * 17 + third];
}

INLINE const float2 *turn(const kernel_params &p, int level, uint32_t i)
{
	return pointer<const float2>(p.shared_turns) + level * SHARED_TURNS + i;
}

// Takes this thread's points 256 apart, after the first pass, through the second.
template <int L> INLINE void forward_middle(const kernel_params &p, const float2 (&column)[L])
{
	UNROLLED
	for (int k1 = 0; k1 < L; k1++)
		slot(k1, threadIdx.x / 16, threadIdx.x % 16) = column[k1];
	__syncthreads();
	ROLLED
	for (uint32_t task = threadIdx.x, i = 0; i < L / 16; i++, task += KERNEL_THREADS) {
		float2 v[16];

		UNROLLED
		for (int n2 = 0; n2 < 16; n2++)
			v[n2] = slot(task % L, n2, task / L);
		transform_turned<FORWARD>(v, turn(p, 4, task % L), SHARED_TURNS);
		UNROLLED
		for (int k2 = 0; k2 < 16; k2++)
			slot(task % L, k2, task / L) = v[k2];
	}
	__syncthreads();
}

// Gives the frequencies @task + 16 L k3.
template <int L> INLINE void forward_last(const kernel_params &p, uint32_t task, float2 (&x)[16])
{
	UNROLLED
	for (int n3 = 0; n3 < 16; n3++)
		x[n3] = slot(task % L, task / L, n3);
	transform_turned<FORWARD>(x, turn(p, 0, task), SHARED_TURNS);
}

template <int L, int Width>
INLINE void fold_to(const float2 (&y)[16], uint32_t task, uint32_t member)
{
	float2 v[Width];

	UNROLLED
	for (int k3 = 0; k3 < 16; k3++) {
		float2 &sum = v[k3 % Width];

		sum = k3 < Width ? y[k3] : float2{ sum.x + y[k3].x, sum.y + y[k3].y };
	}
	transform<INVERSE>(v);
	UNROLLED
	for (int i = 0; i < Width; i++)
		slot(task % L, task / L, member * Width + i) = v[i];
}

// Multiplies, folds, and makes the first inverse pass, for number @member of up to F outputs.
template <int L>
INLINE void inverse_first(const kernel_params &p, const float2 (&x)[16], const float2 *spectrum,
			  uint32_t task, uint32_t member)
{
	float2 y[16];

	UNROLLED
	for (int k3 = 0; k3 < 16; k3++)
		y[k3] = times(x[k3], __ldg(spectrum + task + 16 * L * k3));
	if (p.fold_shift == 0)
		fold_to<L, 16>(y, task, member);
	else if (p.fold_shift == 1)
		fold_to<L, 8>(y, task, member);
	else if (p.fold_shift == 2)
		fold_to<L, 4>(y, task, member);
	else if (p.fold_shift == 3)
		fold_to<L, 2>(y, task, member);
	else
		fold_to<L, 1>(y, task, member);
}

template <int L> INLINE void inverse_middle(const kernel_params &p, uint32_t members)
{
	uint32_t width = 16 >> p.fold_shift;

	__syncthreads();
	ROLLED
	for (uint32_t task = threadIdx.x; task < members * width * L; task += KERNEL_THREADS) {
		uint32_t n3 = (task / L << p.fold_shift) % 16;
		float2 v[16];

		UNROLLED
		for (int k2 = 0; k2 < 16; k2++)
			v[k2] = slot(task % L, k2, task / L);
		transform_turned<INVERSE>(v, turn(p, log2_of(L), n3), SHARED_TURNS);
		UNROLLED
		for (int n2 = 0; n2 < 16; n2++)
			slot(task % L, n2, task / L) = v[n2];
	}
	__syncthreads();
}

// In the last pass, a thread has this member's results from this one on, 256 / F apart.
INLINE uint32_t last_member(const kernel_params &p)
{
	return threadIdx.x << p.fold_shift >> 8;
}

INLINE uint32_t last_result(const kernel_params &p)
{
	return threadIdx.x & ((LINE_POINTS >> p.fold_shift) - 1);
}

template <int L> INLINE void inverse_last(const kernel_params &p, float2 (&column)[L])
{
	uint32_t n = last_result(p) << p.fold_shift;

	UNROLLED
	for (int k1 = 0; k1 < L; k1++)
		column[k1] = slot(k1, n / 16, (16 * last_member(p) + n % 16) >> p.fold_shift);
	transform_turned<INVERSE>(column, turn(p, 0, n), SHARED_TURNS);
}

// From after the first pass to the results of one output, which go to @take in threads that get
// any.
template <int L, typename Take>
INLINE void convolve(const kernel_params &p, const float2 *spectrum, const float2 (&column)[L],
		     Take take)
{
	forward_middle(p, column);
	ROLLED
	for (uint32_t task = threadIdx.x, i = 0; i < L / 16; i++, task += KERNEL_THREADS) {
		float2 x[16];

		forward_last<L>(p, task, x);
		inverse_first<L>(p, x, spectrum, task, 0);
	}
	inverse_middle<L>(p, 1);
	if (!last_member(p)) {
		float2 results[L];

		inverse_last(p, results);
		take(results);
	}
}
