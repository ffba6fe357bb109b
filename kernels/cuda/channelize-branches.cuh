// SPDX-License-Identifier: MIT
// The channelizer's filters. A thread sums one branch for all the frames of a row, so that each
// sample and each tap that it loads serves several frames.
#pragma once

#include "unpack.cuh"

// The taps that are applied at once, and the samples that those need.
#define BRANCH_TAPS 16
#define BRANCH_SAMPLES (CHANNELIZE_FRAMES + BRANCH_TAPS - 1)

struct band_row {
	uint32_t channel, frame; // its first
};

INLINE band_row band_row_of(const kernel_params &p, uint32_t number)
{
	uint32_t r = p.first_row + number, later = p.channels == 1 ? r : r / p.channels;
	uint32_t odd = later & (p.channelize.oversample - 1);

	return { r - later * p.channels, (later - odd) * CHANNELIZE_FRAMES + odd };
}

// @value % @modulus, if that takes at most one subtraction.
INLINE uint32_t wrapped(uint32_t value, uint32_t modulus)
{
	return min(value, value - modulus);
}

template <typename Raw, typename Wide, int N>
INLINE void load_first(uint64_t at, uint64_t stride, int count, Wide (&raw)[N])
{
	UNROLLED
	for (int i = 0; i < N; i++, at += stride) {
		raw[i] = {};
		if (i < count)
			raw[i] = __ldg(pointer<const Raw>(at));
	}
}

// Reads @count samples, @apart from each other. The rest of @x has no meaning.
template <int N>
INLINE void read_branch(const kernel_input &in, uint32_t channel, int32_t position, int32_t apart,
			int count, float2 (&x)[N])
{
	if (in.packing == PACKED_NOT || position < in.body.from ||
	    position + (count - 1) * apart >= in.body.to) {
		UNROLLED
		for (int i = 0; i < N; i++)
			x[i] = {};
		ROLLED
		for (int i = 0; i < N; i++, position += apart) {
			float2 value = {};

			if (i < count)
				value.x = read_part(in, position, channel, 0);
			if (i < count && in.parts == 2)
				value.y = read_part(in, position, channel, 1);
			shift_in(x, value);
		}
		return;
	}
	uint64_t at = address_in(in, in.body, position, channel);
	uint64_t stride = uint64_t(apart) * in.body.frame_stride;
	uint32_t raw[N];

	if (in.packing == PACKED_FLOAT_PAIR)
		return load_first<float2>(at, stride, count, x);
	if (in.packing == PACKED_16_PAIR || in.packing == PACKED_32)
		load_first<uint32_t>(at, stride, count, raw);
	else
		load_first<uint16_t>(at, stride, count, raw);
	if (in.parts == 2) {
		UNROLLED
		for (int i = 0; i < N; i++)
			x[i] = { scale_integer(in, raw[i]),
				 scale_integer(in, raw[i] >> 8 * in.word_bytes) };
		return;
	}
	UNROLLED
	for (int i = 0; i < N; i++)
		x[i] = { in.is_float ? __uint_as_float(raw[i]) : scale_integer(in, raw[i]), 0 };
}

// Absent taps are skipped, not taken as 0, which would spread a NaN to frames that do not need it.
INLINE void apply_taps(const float4 *taps, uint32_t stride, int count,
		       const float2 (&x)[BRANCH_SAMPLES], float2 (&sums)[CHANNELIZE_FRAMES])
{
	float h[BRANCH_TAPS];

	UNROLLED
	for (int t = 0; t < BRANCH_TAPS; t += 4) {
		float4 four = t < count ? __ldg(taps + t / 4 * stride) : float4{};

		h[t] = four.x, h[t + 1] = four.y, h[t + 2] = four.z, h[t + 3] = four.w;
	}
	UNROLLED
	for (int t = 0; t < BRANCH_TAPS; t++) {
		UNROLLED
		for (int f = 0; f < CHANNELIZE_FRAMES; f++) {
			if (t < count)
				sums[f] = { fmaf(h[t], x[f + t].x, sums[f].x),
					    fmaf(h[t], x[f + t].y, sums[f].y) };
		}
	}
}

// NaN in both parts, unless both are finite. The transform then makes NaN of every sub-band.
INLINE float2 finite_or_nan(float2 value)
{
	float both = value.x + value.y;

	return { fmaf(both, 0, value.x), fmaf(both, 0, value.y) };
}

// Kahan's sum: what @total cannot take stays in @part, so the error does not grow with the taps.
INLINE void add_compensated(float2 &total, float2 &part)
{
	float2 before = total, after = finite_or_nan({ before.x + part.x, before.y + part.y });

	total = after;
	part = { part.x - (after.x - before.x), part.y - (after.y - before.y) };
}

// Sums what @point of the transform gets in each frame of a row, and stores those @stride apart.
INLINE void sum_branch(const kernel_params &p, band_row row, uint32_t point, float2 *to,
		       uint32_t stride)
{
	const channelize_params &c = p.channelize;
	const kernel_output &out = p.outputs[0];
	uint32_t halves = c.oversample - 1;
	uint32_t branch =
		wrapped(point + ((row.frame ^ c.is_odd) & halves) * out.decimation, c.bands);
	uint32_t age = wrapped(c.newest_branch + c.bands - branch, c.bands);
	int32_t taps = c.branch_taps + (age < c.longer_branches);
	int32_t position = out.newest + row.frame * out.decimation - age - (taps - 1) * c.bands;
	int frames = min(int32_t(out.frames + halves - row.frame) >> halves, CHANNELIZE_FRAMES);
	const float4 *table = pointer<const float4>(out.spectrum) + branch;
	float2 sums[CHANNELIZE_FRAMES] = {};

	ROLLED
	for (int32_t done = 0; !done || done < taps; done += BRANCH_TAPS) {
		int count = min(taps - done, BRANCH_TAPS);
		float2 x[BRANCH_SAMPLES];

		read_branch(p.in, row.channel, position + done * c.bands, c.bands,
			    frames + count - 1, x);
		apply_taps(table + done / 4 * c.bands, c.bands, count, x, sums);
		if (done) {
			UNROLLED
			for (int f = 0; f < CHANNELIZE_FRAMES; f++)
				add_compensated(to[f * stride], sums[f]);
			continue;
		}
		UNROLLED
		for (int f = 0; f < CHANNELIZE_FRAMES; f++) {
			to[f * stride] = finite_or_nan(sums[f]);
			sums[f] = {};
		}
	}
}
