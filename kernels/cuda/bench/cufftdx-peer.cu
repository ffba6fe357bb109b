// SPDX-License-Identifier: MIT
/*
 * Overlap-save in one launch, on NVIDIA's block FFTs, for the benchmark's peer. A thread block
 * keeps one segment in registers from its load to its store. ARCH is the GPU's, such as 900.
 */
#define CUFFTDX_DISABLE_CUTLASS_DEPENDENCY
#include <cufftdx.hpp>

using namespace cufftdx;

template <unsigned int size, unsigned int elements, fft_direction direction>
using Transform = decltype(Block() + Size<size>() + Type<fft_type::c2c>() + Direction<direction>() +
			   Precision<float>() + ElementsPerThread<elements>() + FFTsPerBlock<1>() +
			   SM<ARCH>());

/* @in begins with @overlap zeros. Both it and @out have room for the whole of the last segment. */
template <unsigned int size, unsigned int elements>
__device__ __forceinline__ void convolve(float2 *out, const float2 *in, const float2 *spectrum,
					 unsigned int overlap)
{
	using Forward = Transform<size, elements, fft_direction::forward>;
	using Inverse = Transform<size, elements, fft_direction::inverse>;
	using Complex = typename Forward::value_type;
	extern __shared__ __align__(16) unsigned char shared[];
	const size_t first = (size_t)blockIdx.x * (size - overlap) + threadIdx.x;
	Complex x[Forward::storage_size];

	/* The samples bypass the first-level cache, which leaves it to the spectrum. */
#pragma unroll
	for (unsigned int i = 0; i < elements; i++) {
		float2 sample = __ldcg(in + first + i * Forward::stride);

		x[i] = Complex(sample.x, sample.y);
	}
	Forward().execute(x, shared);
#pragma unroll
	for (unsigned int i = 0; i < elements; i++) {
		float2 h = __ldg(spectrum + threadIdx.x + i * Forward::stride);

		x[i] = Complex(x[i].x * h.x - x[i].y * h.y, x[i].x * h.y + x[i].y * h.x);
	}
	Inverse().execute(x, shared);
#pragma unroll
	for (unsigned int i = 0; i < elements; i++) {
		if (threadIdx.x + i * Forward::stride >= overlap)
			__stcg(out + first - overlap + i * Forward::stride,
			       make_float2(x[i].x, x[i].y));
	}
}

/*
 * The size, the elements for each thread, and the blocks that should share a multiprocessor. On an
 * H200, these are the fastest for each size. Sizes above them are slower.
 */
#define FOR_EACH_SHAPE(DO) DO(4096, 16, 4) DO(8192, 32, 2) DO(16384, 16, 1) DO(16384, 32, 1)

#define KERNEL(size, elements, blocks)                                                     \
	extern "C" __global__ void __launch_bounds__(size / elements, blocks)              \
		convolve_##size##_##elements(float2 *out, const float2 *in,                \
					     const float2 *spectrum, unsigned int overlap) \
	{                                                                                  \
		convolve<size, elements>(out, in, spectrum, overlap);                      \
	}
#define ROW(size, elements, blocks) \
	{ size, elements, Transform<size, elements, fft_direction::forward>::shared_memory_size },

FOR_EACH_SHAPE(KERNEL)

/* For the host: each kernel's size, elements and bytes of shared memory. */
__device__ unsigned int shapes[][3] = { FOR_EACH_SHAPE(ROW) };
