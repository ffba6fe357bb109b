// SPDX-License-Identifier: MIT
// The channelizer's filters. A thread sums one branch for all the frames of a row, so that each
// sample and each tap that it loads serves several frames.
#pragma once

#include "unpack.cuh"

// What BRANCH_TAPS need.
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

// Repeating the last sample costs less than skipping the loads after it.
template <typename Raw, typename Wide, int N>
INLINE void load_branch(uint64_t at, uint32_t frame_stride, uint32_t apart, uint32_t last,
			Wide (&raw)[N])
{
	UNROLLED
	for (int i = 0; i < N; i++)
		raw[i] = __ldg(
			pointer<const Raw>(at + uint64_t(min(i * apart, last)) * frame_stride));
}

// Any format, with its padding.
template <int N>
INLINE void read_each_part(const kernel_input &in, uint32_t channel, int32_t position,
			   int32_t apart, int count, float2 (&x)[N])
{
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
}

// From the head, the body and the zeros around them, as at the start of any job in device memory.
template <int N>
INLINE void read_floats(const kernel_input &in, uint32_t channel, int32_t position, int32_t apart,
			float2 (&x)[N])
{
	uint64_t head = address_in(in, in.head, in.head.from, channel);
	uint64_t body = address_in(in, in.body, in.body.from, channel);

	UNROLLED
	for (int i = 0; i < N; i++, position += apart) {
		uint32_t in_head = uint32_t(position) - in.head.from,
			 in_body = position - in.body.from;
		bool is_head = in_head < uint32_t(in.head.to - in.head.from);
		bool present = is_head || in_body < uint32_t(in.body.to - in.body.from);
		const float *at = pointer<const float>(
			is_head ? head + uint64_t(in_head) * in.head.frame_stride :
				  body + uint64_t(in_body) * in.body.frame_stride);

		x[i] = { present ? __ldg(at) : 0, present && in.parts == 2 ? __ldg(at + 1) : 0 };
	}
}

// Reads @count samples, @apart from each other. The rest of @x has no meaning.
template <int N>
INLINE void read_branch(const kernel_input &in, uint32_t channel, int32_t position, int32_t apart,
			int count, float2 (&x)[N])
{
	int32_t last = max(count - 1, 0) * apart;

	if (in.packing == PACKED_NOT || position < in.body.from || position + last >= in.body.to) {
		if (in.is_float && in.word_bytes == sizeof(float) && !in.big_endian &&
		    !in.mirrors_start && !in.mirrors_end)
			return read_floats(in, channel, position, apart, x);
		return read_each_part(in, channel, position, apart, count, x);
	}
	uint64_t at = address_in(in, in.body, position, channel);
	uint32_t raw[N];

	if (in.packing == PACKED_FLOAT_PAIR)
		return load_branch<float2>(at, in.body.frame_stride, apart, last, x);
	if (in.packing == PACKED_16_PAIR || in.packing == PACKED_32)
		load_branch<uint32_t>(at, in.body.frame_stride, apart, last, raw);
	else
		load_branch<uint16_t>(at, in.body.frame_stride, apart, last, raw);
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

// Asks for @frames from @position, if no other channels lie between them.
template <int Threads>
INLINE void prefetch_frames(const kernel_input &in, int32_t position, int32_t frames)
{
	uint64_t first = in.body.data + int64_t(position - in.body.from) * in.body.frame_stride;

	if (in.select || position < in.body.from || position + frames > in.body.to)
		return;
	ROLLED
	for (uint32_t at = threadIdx.x * CACHE_LINE_BYTES; at < frames * in.body.frame_stride;
	     at += Threads * CACHE_LINE_BYTES)
		prefetch(first + at);
}

INLINE void spread_taps(float4 four, float *h)
{
	h[0] = four.x, h[1] = four.y, h[2] = four.z, h[3] = four.w;
}

INLINE void apply_tap(float tap, const float2 *x, float2 (&sums)[CHANNELIZE_FRAMES])
{
	UNROLLED
	for (int f = 0; f < CHANNELIZE_FRAMES; f++)
		sums[f] = { fmaf(tap, x[f].x, sums[f].x), fmaf(tap, x[f].y, sums[f].y) };
}

// Absent taps are skipped, not taken as 0, which would spread a NaN to frames that do not need it.
// At least Least of them are there.
template <int Least>
INLINE void apply_taps(const float (&h)[BRANCH_TAPS], int count, const float2 (&x)[BRANCH_SAMPLES],
		       float2 (&sums)[CHANNELIZE_FRAMES])
{
	UNROLLED
	for (int t = 0; t < BRANCH_TAPS; t++) {
		if (t < Least || t < count)
			apply_tap(h[t], x + t, sums);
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

// What one point of the transform gets in a row.
struct branch {
	uint32_t number;
	int32_t taps;
	int32_t oldest; // the position of the first frame's oldest sample
};

INLINE branch branch_of(const kernel_params &p, band_row row, uint32_t point)
{
	const channelize_params &c = p.channelize;
	const kernel_output &out = p.outputs[0];
	uint32_t is_odd = (row.frame ^ c.is_odd) & (c.oversample - 1);
	uint32_t number = wrapped(point + is_odd * out.decimation, c.bands);
	uint32_t age = wrapped(c.newest_branch + c.bands - number, c.bands);
	int32_t taps = c.branch_taps + (age < c.longer_branches);

	return { number, taps,
		 int32_t(out.newest + row.frame * out.decimation - age - (taps - 1) * c.bands) };
}

// How many of @frame and every `oversample`th after it the output has.
INLINE int32_t frames_from(const kernel_params &p, uint32_t frame)
{
	uint32_t shift = p.channelize.oversample - 1;

	return int32_t(p.outputs[0].frames + shift - frame) >> shift;
}

// Sums what @point of the transform gets in each frame of a row, and stores those @stride apart.
INLINE void sum_branch(const kernel_params &p, band_row row, uint32_t point, float2 *to,
		       uint32_t stride)
{
	uint32_t bands = p.channelize.bands;
	branch own = branch_of(p, row, point);
	int frames = min(frames_from(p, row.frame), CHANNELIZE_FRAMES);
	const float4 *table = pointer<const float4>(p.outputs[0].spectrum) + own.number;
	float2 sums[CHANNELIZE_FRAMES] = {};

	ROLLED
	for (int32_t done = 0; !done || done < own.taps; done += BRANCH_TAPS) {
		int count = min(own.taps - done, BRANCH_TAPS);
		float h[BRANCH_TAPS];
		float2 x[BRANCH_SAMPLES];

		UNROLLED
		for (int t = 0; t < BRANCH_TAPS; t += 4)
			spread_taps(t < count ? __ldg(table + (done + t) / 4 * bands) : float4{},
				    h + t);
		read_branch(p.in, row.channel, own.oldest + done * bands, bands, frames + count - 1,
			    x);
		if (count >= BRANCH_TAPS - 1)
			apply_taps<BRANCH_TAPS - 1>(h, count, x, sums);
		else
			apply_taps<0>(h, count, x, sums);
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
