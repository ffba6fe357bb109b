// SPDX-License-Identifier: MIT
// Many outputs from the same transforms, or sums of channels, in three launches:
//
//	spread		transforms each line of a row into the scratch
//	multiply	for each frequency, (outputs x lines) times (lines x rows)
//	finish		adds the chunks of lines, transforms back, and writes the output
//
// A line is a phase, as in polyphase.cuh, of one of the `summed` channels: line q * summed + c.
// Lines of zeros follow, up to a multiple of 16. The outputs are those of `output_list`.
//
// An output's spectrum is float2 [group][`spectrum_lines`][frequency in the group], and frequency
// k1 + 16 k2 is number 16 k1 + k2 among those of all groups. The scratch has the lines of each row
// in the same order, and then the products, as float2 [row][output][chunk][256].
#pragma once

#include "polyphase.cuh"

constexpr uint32_t matrix_groups = LINE_POINTS / GROUP_POINTS;
// What multiply holds in shared memory at a time, and the cells of each, padded against conflicts.
constexpr uint32_t step_lines = 8, step_line_cells = (MATRIX_TILE + 1) * GROUP_POINTS;

INLINE uint32_t parts_of(uint32_t count, uint32_t each)
{
	return (count + each - 1) / each;
}

// Returns the last digit of @number in @base, and removes it.
INLINE uint32_t take_digit(uint32_t &number, uint32_t base)
{
	uint32_t digit = number % base;

	number /= base;
	return digit;
}

INLINE uint32_t lines_of(const kernel_params &p)
{
	return parts_of(phases_of(p) * p.matrix.summed, 16) * 16;
}

// Two frequencies make a float4, so these count two for each line.
INLINE float4 *transformed_lines(const kernel_params &p, uint32_t number, uint32_t group)
{
	return pointer<float4>(p.scratch) +
	       size_t(number * matrix_groups + group) * lines_of(p) * 2;
}

INLINE const float4 *spectrum_lines(const kernel_params &p, uint32_t output, uint32_t group)
{
	return pointer<const float4>(output_of(p, output).spectrum) +
	       group * p.matrix.spectrum_lines * 2;
}

// @pair is the row's number * output_count + the output's.
INLINE float2 *products(const kernel_params &p, uint32_t pair, uint32_t chunk)
{
	uint32_t line = p.rows * lines_of(p) + pair * parts_of(lines_of(p), CHUNK_LINES) + chunk;

	return pointer<float2>(p.scratch) + size_t(line) * LINE_POINTS;
}

// A block takes 16 lines. They are neighbours in memory, unless the channels are planar.
KERNEL(4) dmaring_matrix_spread(PARAMS)
{
	uint32_t number = blockIdx.x, first = take_digit(number, lines_of(p) / 16) * 16;
	uint32_t k1 = threadIdx.x / 16, phase = first + threadIdx.x % 16;
	row row = row_of_launch(p, number);
	float2 column[16] = {};

	row.channel += take_digit(phase, p.matrix.summed);
	if (phase < phases_of(p))
		read_and_transform<true>(p, row, threadIdx.x / 16 * phases_of(p) + phase,
					 16 * phases_of(p), column);
	forward_middle(p, column);
	UNROLLED
	for (uint32_t i = 0; i < 8; i++) {
		uint32_t half = i % 2 * 16 + threadIdx.x % 16, k2 = i / 2 * 4 + half % 2 * 2;
		float2 even = cell(k1, k2, half / 2), odd = cell(k1, k2 + 1, half / 2);

		transformed_lines(p, number, k1 * 4 + i / 2)[2 * first + half] = { even.x, even.y,
										   odd.x, odd.y };
	}
}

// Adds the products of one step's lines, for outputs 4 apart and rows 2 apart. They are summed
// apart from the total first, since one long sum in float32 would exceed the bound.
INLINE void multiply_step(const float2 *outputs, const float2 *rows, float2 (&total)[4][4])
{
	float2 sum[4][4];

	UNROLLED
	for (uint32_t line = 0; line < step_lines; line++) {
		float2 h[4], x[4];

		UNROLLED
		for (uint32_t i = 0; i < 4; i++) {
			h[i] = outputs[line * step_line_cells + 4 * i * GROUP_POINTS];
			x[i] = rows[line * step_line_cells + 2 * i * GROUP_POINTS];
		}
		UNROLLED
		for (uint32_t i = 0; i < 16; i++) {
			float2 &to = sum[i / 4][i % 4];

			to = line ? times_plus(h[i / 4], x[i % 4], to) : times(h[i / 4], x[i % 4]);
		}
	}
	UNROLLED
	for (uint32_t i = 0; i < 16; i++) {
		total[i / 4][i % 4].x += sum[i / 4][i % 4].x;
		total[i / 4][i % 4].y += sum[i / 4][i % 4].y;
	}
}

// A block takes a tile of outputs and rows, for one group and one chunk. A warp has 16 outputs of 8
// rows, and a thread 4 of 4, at one frequency. While it multiplies a step, it fetches the next.
KERNEL(2) dmaring_matrix_multiply(PARAMS)
{
	constexpr uint32_t side_cells = step_lines * step_line_cells;
	uint32_t t = threadIdx.x, group = blockIdx.x;
	uint32_t first_row = take_digit(group, parts_of(p.rows, MATRIX_TILE)) * MATRIX_TILE;
	uint32_t first_output =
		take_digit(group, parts_of(p.output_count, MATRIX_TILE)) * MATRIX_TILE;
	uint32_t chunk = take_digit(group, parts_of(lines_of(p), CHUNK_LINES));
	uint32_t steps = min(lines_of(p) - chunk * CHUNK_LINES, uint32_t(CHUNK_LINES)) / step_lines;
	uint32_t output = t / 128 * 16 + (t & 4) / 2 + t % 2, row = t / 32 % 4 * 8 + (t & 2) / 2;
	uint32_t point = t / 8 % GROUP_POINTS;
	bool has_work = first_output + output < p.output_count && first_row + row < p.rows;
	const float4 *from[4];
	float4 next[4];
	float2 total[4][4] = {};

	// The grid covers all outputs, and some may have no frames in this batch.
	if (group >= matrix_groups)
		return;
	UNROLLED
	for (uint32_t i = 0; i < 4; i++) {
		uint32_t item = i % 2 * 16 + t / 16;

		from[i] = i < 2 ? spectrum_lines(p, min(first_output + item, p.output_count - 1),
						 group) :
				  transformed_lines(p, min(first_row + item, p.rows - 1), group);
		from[i] += 2 * chunk * CHUNK_LINES + t % 16;
		next[i] = __ldg(from[i]);
	}
	ROLLED
	for (uint32_t step = 0; step < steps; step++) {
		float2 *cells = shared_points + step % 2 * 2 * side_cells;

		UNROLLED
		for (uint32_t i = 0; i < 4; i++) {
			*reinterpret_cast<float4 *>(
				cells + i / 2 * side_cells + t % 16 / 2 * step_line_cells +
				(i % 2 * 16 + t / 16) * GROUP_POINTS + t % 2 * 2) = next[i];
			if (step + 1 < steps)
				next[i] = __ldg(from[i] += 2 * step_lines);
		}
		__syncthreads();
		if (has_work)
			multiply_step(cells + output * GROUP_POINTS + point,
				      cells + side_cells + row * GROUP_POINTS + point, total);
	}
	UNROLLED
	for (uint32_t i = 0; i < 16; i++) {
		uint32_t own_output = first_output + output + i / 4 * 4;
		uint32_t own_row = first_row + row + i % 4 * 2;

		if (own_output < p.output_count && own_row < p.rows)
			products(p, own_row * p.output_count + own_output,
				 chunk)[group * GROUP_POINTS + point] = total[i / 4][i % 4];
	}
}

// A block takes 16 pairs of a row and an output, and adds their chunks in float64.
KERNEL(4) dmaring_matrix_finish(PARAMS)
{
	uint32_t first = blockIdx.x * 16, mine = last_member(POLYPHASE_FOLD_SHIFT);
	uint32_t pairs = min(p.rows * p.output_count - first, 16u), number = first + mine;
	float2 results[16];

	if (first >= p.rows * p.output_count)
		return;
	ROLLED
	for (uint32_t half = 0; half < 16; half += 8) {
		double2 sums[8] = {};

		ROLLED
		for (uint32_t chunk = 0; chunk < parts_of(lines_of(p), CHUNK_LINES); chunk++) {
			UNROLLED
			for (uint32_t i = 0; i < 8; i++) {
				float2 value = __ldcs(
					products(p, first + min(half + i, pairs - 1), chunk) +
					threadIdx.x);

				sums[i] = { sums[i].x + value.x, sums[i].y + value.y };
			}
		}
		UNROLLED
		for (uint32_t i = 0; i < 8; i++)
			cell(threadIdx.x / 16, threadIdx.x % 16, half + i) = { float(sums[i].x),
									       float(sums[i].y) };
	}
	inverse_middle<16>(p, POLYPHASE_FOLD_SHIFT, pairs);
	if (mine >= pairs)
		return;
	inverse_last(p, POLYPHASE_FOLD_SHIFT, results);

	const kernel_output &out = output_of(p, take_digit(number, p.output_count));

	write_results<LINE_POINTS, true>(p, POLYPHASE_FOLD_SHIFT, out, row_of_launch(p, number),
					 last_result(POLYPHASE_FOLD_SHIFT), results);
}
