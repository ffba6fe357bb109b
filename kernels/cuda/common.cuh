// SPDX-License-Identifier: MIT
// Complex arithmetic, and the rows of params.h.
#pragma once

#include "params.h"

#define INLINE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// Lets functions take the parameters by reference, with no copy for each thread.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1107 && __CUDA_ARCH__ >= 700
#define PARAMS const __grid_constant__ kernel_params p
#else
#define PARAMS const kernel_params p
#endif

#define KERNEL(blocks_at_once) \
	extern "C" __global__ void __launch_bounds__(KERNEL_THREADS, blocks_at_once)

template <typename T> INLINE T *pointer(uint64_t address)
{
	T *result = reinterpret_cast<T *>(address);

	__builtin_assume(__isGlobal(result));
	return result;
}

INLINE void prefetch([[maybe_unused]] uint64_t address)
{
#ifdef __CUDA_ARCH__
	asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

template <typename Pair> INLINE Pair times(Pair a, Pair b)
{
	return { a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x };
}

INLINE float2 times_plus(float2 a, float2 b, float2 c)
{
	return { fmaf(a.x, b.x, fmaf(-a.y, b.y, c.x)), fmaf(a.x, b.y, fmaf(a.y, b.x, c.y)) };
}

// Lets a loop that is not unrolled pass through an array in registers: takes out the first value,
// and puts @last in at the end.
template <int N> INLINE float2 shift_in(float2 (&v)[N], float2 last)
{
	float2 first = v[0];

	UNROLLED
	for (int i = 0; i + 1 < N; i++)
		v[i] = v[i + 1];
	v[N - 1] = last;
	return first;
}

struct row {
	uint32_t channel;
	int32_t start; // the position of its first segment
};

INLINE row row_of_launch(const kernel_params &p, uint32_t number)
{
	uint32_t r = p.first_row + number, later = p.channels == 1 ? r : r / p.channels;

	return { r - later * p.channels, p.start + int32_t(later * p.lanes * p.step) };
}

INLINE const kernel_output &output_of(const kernel_params &p, uint32_t number)
{
	return p.output_list ? pointer<const kernel_output>(p.output_list)[number] :
			       p.outputs[number];
}

template <typename Points = float4>
INLINE const Points *spectrum_of(const kernel_output &out, uint32_t channel)
{
	return pointer<const Points>(out.spectrum + uint64_t(channel) * out.set_bytes);
}

INLINE double2 gain_of(const kernel_output &out, uint32_t channel)
{
	return out.set_bytes ? spectrum_of<double2>(out, channel + 1)[-1] :
			       double2{ out.gain[0], out.gain[1] };
}

// Of a polyphase row.
INLINE uint32_t phases_of(const kernel_params &p)
{
	return p.size / LINE_POINTS;
}

// For kernels in which several blocks share a row: which row, and which point of it.
struct coords {
	uint32_t row, point;
};

INLINE coords thread_coords(uint32_t points)
{
	uint32_t blocks = (points + KERNEL_THREADS - 1) / KERNEL_THREADS;

	return { blockIdx.x / blocks, blockIdx.x % blocks * KERNEL_THREADS + threadIdx.x };
}
