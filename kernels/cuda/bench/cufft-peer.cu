// SPDX-License-Identifier: MIT
/*
 * What overlap-save on cuFFT needs beside the transforms, for the benchmark's peer. A thread moves
 * a pair of samples, and lengths count pairs. A row is 2^row_bits of them.
 */

extern "C" __global__ void multiply(float4 *rows, const float4 *spectrum, unsigned int row_bits)
{
	unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;
	float4 x = rows[i], h = spectrum[i & ((1u << row_bits) - 1)];

	rows[i] = make_float4(x.x * h.x - x.y * h.y, x.x * h.y + x.y * h.x, x.z * h.z - x.w * h.w,
			      x.z * h.w + x.w * h.z);
}

extern "C" __global__ void discard(float4 *out, const float4 *rows, unsigned int row_bits,
				   unsigned int overlap)
{
	unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;

	if ((i & ((1u << row_bits) - 1)) >= overlap)
		out[i - ((i >> row_bits) + 1) * overlap] = rows[i];
}
