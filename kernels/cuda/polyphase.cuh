// SPDX-License-Identifier: MIT
// Decimation by any D, with every transform at the output's rate, in two launches:
//
//	sum	transforms each phase in a chunk of the D phases, multiplies, and adds the products
//	finish	adds the chunks, transforms back, and writes the output
//
// Phase q of a row is its 256 frames q, q + D, q + 2 D and so on. For 16 phases side by side, the
// passes are those of shared-fft.cuh with a fold of 16, except that n3 is never transformed.
//
// The spectrum is float4 [q / 2][16 k1 + k2], each with an even q and the next, for the frequency
// k1 + 16 k2. Zeros follow up to a multiple of 16 phases.
#pragma once

#include "pack.cuh"
#include "shared-fft.cuh"
#include "unpack.cuh"

#define POLYPHASE_FOLD_SHIFT 4

INLINE uint32_t chunks_of(const kernel_params &p)
{
	return (phases_of(p) + CHUNK_PHASES - 1) / CHUNK_PHASES;
}

// This thread's frequency in the scratch, for row @number of the launch.
INLINE float2 &chunk_sum(const kernel_params &p, uint32_t number, uint32_t output, uint32_t chunk)
{
	uint32_t line = (number * p.output_count + output) * chunks_of(p) + chunk;

	return pointer<float2>(p.scratch)[line * LINE_POINTS + threadIdx.x];
}

// Gives this thread its frequency of the 16 phases from @first.
INLINE void transform_phases(const kernel_params &p, row row, uint32_t first, float2 (&x)[16])
{
	uint32_t phases = phases_of(p), phase = first + threadIdx.x % 16;
	float2 column[16] = {};

	if (phase < phases)
		read_and_transform<true>(p, row, threadIdx.x / 16 * phases + phase, 16 * phases,
					 column);
	__syncthreads();
	forward_middle(p, column);
	UNROLLED
	for (int i = 0; i < 16; i++)
		x[i] = cell(threadIdx.x / 16, threadIdx.x % 16, i);
}

INLINE float2 add_products(float2 sum, const float2 (&x)[16], const kernel_output &out,
			   uint32_t channel, uint32_t first)
{
	const float4 *spectrum = spectrum_of(out, channel) + first / 2 * LINE_POINTS + threadIdx.x;
	float2 even = {}, odd = {};

	UNROLLED
	for (int i = 0; i < 8; i++) {
		float4 pair = __ldg(spectrum + i * LINE_POINTS);

		even = times_plus(x[2 * i], { pair.x, pair.y }, even);
		odd = times_plus(x[2 * i + 1], { pair.z, pair.w }, odd);
	}
	return { sum.x + (even.x + odd.x), sum.y + (even.y + odd.y) };
}

// Calls @consume with each 16 transformed phases of this block's chunk, their channel, and the
// first.
template <typename Consume> INLINE void transform_chunk(const kernel_params &p, Consume consume)
{
	row row = row_of_launch(p, blockIdx.x / chunks_of(p));
	uint32_t from = blockIdx.x % chunks_of(p) * CHUNK_PHASES;

	ROLLED
	for (uint32_t first = from; first < min(from + CHUNK_PHASES, phases_of(p)); first += 16) {
		float2 x[16];

		transform_phases(p, row, first, x);
		consume(x, row.channel, first);
	}
}

KERNEL(4) dmaring_polyphase_sum(PARAMS)
{
	float2 sum = {};

	transform_chunk(p, [&](const float2(&x)[16], uint32_t, uint32_t first) {
		sum = add_products(sum, x, p.outputs[0], 0, first);
	});
	chunk_sum(p, blockIdx.x / chunks_of(p), 0, blockIdx.x % chunks_of(p)) = sum;
}

// The same for several outputs, or for taps for each channel. Each row starts at a different
// output, so that one block brings a spectrum into the cache for the rest. In lockstep, all would
// wait for every spectrum.
KERNEL(3) dmaring_polyphase_bank(PARAMS)
{
	uint32_t number = blockIdx.x / chunks_of(p), chunk = blockIdx.x % chunks_of(p);
	uint32_t output = number % p.output_count;

	transform_chunk(p, [&](const float2(&x)[16], uint32_t channel, uint32_t first) {
		ROLLED
		for (uint32_t i = 0; i < p.output_count; i++) {
			float2 &sum = chunk_sum(p, number, output, chunk);

			sum = add_products(first % CHUNK_PHASES ? sum : float2{}, x,
					   p.outputs[output], channel, first);
			output = output + 1 < p.output_count ? output + 1 : 0;
		}
	});
}

// A block takes one output of several rows, and adds their many chunks in float64.
KERNEL(4) dmaring_polyphase_finish(PARAMS)
{
	uint32_t first = blockIdx.x / p.output_count * FINISH_ROWS;
	uint32_t output = blockIdx.x % p.output_count, mine = last_member(POLYPHASE_FOLD_SHIFT);
	uint32_t rows = min(p.rows - first, uint32_t(FINISH_ROWS));
	double2 sums[FINISH_ROWS] = {};
	float2 results[16];

	// The grid covers all outputs, and some may have no frames in this batch.
	if (first >= p.rows)
		return;
#pragma unroll 4
	for (uint32_t chunk = 0; chunk < chunks_of(p); chunk++) {
		UNROLLED
		for (uint32_t i = 0; i < FINISH_ROWS; i++) {
			float2 value =
				__ldcs(&chunk_sum(p, first + min(i, rows - 1), output, chunk));

			sums[i] = { sums[i].x + value.x, sums[i].y + value.y };
		}
	}
	UNROLLED
	for (int i = 0; i < FINISH_ROWS; i++)
		cell(threadIdx.x / 16, threadIdx.x % 16, i) = { float(sums[i].x),
								float(sums[i].y) };
	inverse_middle<16>(p, POLYPHASE_FOLD_SHIFT, rows);
	if (mine >= rows)
		return;
	inverse_last(p, POLYPHASE_FOLD_SHIFT, results);
	write_results<LINE_POINTS, true>(p, POLYPHASE_FOLD_SHIFT, p.outputs[output],
					 row_of_launch(p, first + mine),
					 last_result(POLYPHASE_FOLD_SHIFT), results);
}
