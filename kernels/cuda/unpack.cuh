// SPDX-License-Identifier: MIT
// From raw words of any format to floats.
#pragma once

#include "butterflies.cuh"

INLINE float scale_integer(const kernel_input &in, uint32_t word)
{
	return float(int32_t((word << in.left & in.mask) ^ in.flip)) * 0x1p-31f;
}

INLINE uint64_t address_in(const kernel_input &in, const kernel_view &view, int32_t position,
			   uint32_t channel)
{
	if (in.select)
		channel = __ldg(pointer<const uint32_t>(in.select) + channel);
	return view.data + int64_t(position - view.from) * view.frame_stride +
	       channel * view.channel_stride;
}

// Where a part of a sample is, or 0 if the head and the body lack it. Every word but a 24-bit one
// is aligned to its size.
INLINE uint64_t word_address(const kernel_input &in, int32_t position, uint32_t channel,
			     uint32_t part)
{
	const kernel_view &view = position < in.head.to ? in.head : in.body;

	if (position < view.from || position >= view.to)
		return 0;
	return address_in(in, view, position, channel) + part * in.word_bytes;
}

INLINE double read_double(const kernel_input &in, uint64_t at)
{
	uint2 wide = *pointer<const uint2>(at);

	if (in.big_endian)
		wide = { __byte_perm(wide.y, 0, 0x0123), __byte_perm(wide.x, 0, 0x0123) };
	return __hiloint2double(wide.y, wide.x);
}

INLINE float read_word(const kernel_input &in, int32_t position, uint32_t channel, uint32_t part)
{
	uint64_t at = word_address(in, position, channel, part);
	const uint8_t *bytes = pointer<const uint8_t>(at);
	uint32_t word;

	if (in.word_bytes == sizeof(double))
		return float(
			(at ? read_double(in, at) : 0) -
			(in.offsets ? pointer<const double>(in.offsets)[2 * channel + part] : 0));
	if (!at)
		return 0;
	if (in.word_bytes == 4)
		word = *pointer<const uint32_t>(at);
	else if (in.word_bytes == 2)
		word = *pointer<const uint16_t>(at);
	else
		word = in.word_bytes == 1 ? *bytes : bytes[0] | bytes[1] << 8 | bytes[2] << 16;
	if (in.big_endian)
		word = __byte_perm(word, 0, 0x0123) >> (32 - 8 * in.word_bytes);
	return in.is_float ? __uint_as_float(word) : scale_integer(in, word);
}

// One part of the padded input, whatever its format.
static __device__ __noinline__ float read_part(const kernel_input &in, int32_t position,
					       uint32_t channel, uint32_t part)
{
	int32_t pivot = position < in.first ? in.first : in.last;
	bool mirrored =
		position < in.first ? in.mirrors_start : position > in.last && in.mirrors_end;
	int32_t source = mirrored ? 2 * pivot - position : position;
	float value = read_word(in, source, channel, part);

	if (mirrored && source >= in.first && source <= in.last)
		return 2 * read_word(in, pivot, channel, part) - value;
	return value;
}

INLINE uint64_t &tile_flag(const kernel_input &in, uint32_t channel, int32_t tile)
{
	return pointer<uint64_t>(in.non_finite)[1 + channel * in.tiles + tile];
}

// Inlined, it slows the fused kernel of 8,192 by 2%, even where there is no NaN.
static __device__ __noinline__ void note_non_finite(const kernel_input &in, int32_t position,
						    uint32_t channel)
{
	uint64_t &flag = tile_flag(in, channel, position / TILE_FRAMES);

	// Stores to one address are serialised, so avoid one for each sample of a NaN run.
	if (flag != in.launch_id)
		*pointer<uint64_t>(in.non_finite) = flag = in.launch_id;
}

// A NaN or an infinity would spread over its whole transform, so it is read as 0, and noted.
INLINE float read_finite(const kernel_input &in, int32_t position, uint32_t channel, uint32_t part)
{
	float value = position >= in.from && position < in.to ?
			      read_part(in, position, channel, part) :
			      0;

	if (isfinite(value))
		return value;
	note_non_finite(in, position, channel);
	return 0;
}

INLINE float2 read_point(const kernel_params &p, row row, uint32_t point)
{
	int32_t position = row.start + int32_t(point);
	float2 value = { read_finite(p.in, position, row.channel, 0), 0 };

	if (p.lanes == 2 || p.in.parts == 2)
		value.y = read_finite(p.in, position + int32_t((p.lanes - 1) * p.step), row.channel,
				      p.in.parts - 1);
	return value;
}

// Keep is for where other loads will soon want the rest of the cache line.
template <bool Keep, typename Raw> INLINE Raw load(const Raw *at)
{
	return Keep ? __ldg(at) : __ldcs(at);
}

// Calls @consume with the N samples @stride apart from @position, as far as the body has them.
template <bool Keep, typename Raw, int N, typename Consume>
INLINE void read_packed(const kernel_input &in, int32_t position, uint32_t stride, uint32_t channel,
			Consume consume)
{
	uint64_t at = address_in(in, in.body, position, channel);
	uint32_t from = position - in.body.from, frames = in.body.to - in.body.from;
	Raw raw[N];

	UNROLLED
	for (uint32_t i = 0; i < N; i++, at += uint64_t(stride) * in.body.frame_stride) {
		raw[i] = {};
		if (from + i * stride < frames)
			raw[i] = load<Keep>(pointer<const Raw>(at));
	}
	UNROLLED
	for (uint32_t i = 0; i < N; i++)
		consume(i, raw[i], from + i * stride < frames);
}

template <bool Keep, typename Raw, int N>
INLINE void read_integer_pairs(const kernel_params &p, row row, uint32_t point, uint32_t stride,
			       float2 (&v)[N])
{
	read_packed<Keep, Raw, N>(
		p.in, row.start + point, stride, row.channel,
		[&](int i, uint32_t word, bool present) {
			v[i].x = present ? scale_integer(p.in, word) : 0;
			v[i].y = present ? scale_integer(p.in, word >> 4 * sizeof(Raw)) : 0;
		});
}

template <bool Keep, typename Raw, int N>
INLINE void read_reals(const kernel_params &p, row row, uint32_t point, uint32_t stride,
		       float2 (&v)[N])
{
	auto value = [&](uint32_t word, bool present) {
		if (sizeof(Raw) == 4 && p.in.is_float)
			return __uint_as_float(word);
		return present ? scale_integer(p.in, word) : 0;
	};

	read_packed<Keep, Raw, N>(p.in, row.start + point, stride, row.channel,
				  [&](int i, uint32_t word, bool present) {
					  v[i] = { value(word, present), 0 };
				  });
	if (p.lanes == 2)
		read_packed<Keep, Raw, N>(
			p.in, row.start + p.step + point, stride, row.channel,
			[&](int i, uint32_t word, bool present) { v[i].y = value(word, present); });
}

// Is all of the row either in the body or zero?
INLINE bool is_plain(const kernel_params &p, row row)
{
	int32_t end = row.start + int32_t((p.lanes - 1) * p.step + p.size);

	return p.in.packing != PACKED_NOT &&
	       (p.in.head.from == p.in.head.to || row.start >= p.in.head.to) &&
	       !(p.in.mirrors_start && row.start < p.in.first) &&
	       !(p.in.mirrors_end && end > p.in.last + 1);
}

// The first result is the sum of all, so one test finds any NaN among them.
template <int N> INLINE bool transform_if_finite(float2 (&v)[N])
{
	transform<FORWARD>(v);
	return isfinite(v[0].x + v[0].y);
}

// Is it a run of cf32 inside the body? That is the usual case where the bus is not the limit.
INLINE bool is_contiguous(const kernel_params &p, row row)
{
	return p.in.packing == PACKED_FLOAT_PAIR && p.in.body.frame_stride == sizeof(float2) &&
	       row.start >= p.in.body.from && row.start + int32_t(p.size) <= p.in.body.to;
}

// Reads N points of @row, @stride apart from @point, and transforms them.
template <bool Keep = false, int N>
INLINE void read_and_transform(const kernel_params &p, row row, uint32_t point, uint32_t stride,
			       float2 (&v)[N])
{
	if (is_contiguous(p, row)) {
		const float2 *first = pointer<const float2>(
			address_in(p.in, p.in.body, row.start + point, row.channel));

		UNROLLED
		for (int i = 0; i < N; i++)
			v[i] = load<Keep>(first + i * stride);
		if (transform_if_finite(v))
			return;
	} else if (is_plain(p, row)) {
		if (p.in.packing == PACKED_FLOAT_PAIR)
			read_packed<Keep, float2, N>(
				p.in, row.start + point, stride, row.channel,
				[&](int i, float2 pair, bool) { v[i] = pair; });
		else if (p.in.packing == PACKED_16_PAIR)
			read_integer_pairs<Keep, uint32_t>(p, row, point, stride, v);
		else if (p.in.packing == PACKED_8_PAIR)
			read_integer_pairs<Keep, uint16_t>(p, row, point, stride, v);
		else if (p.in.packing == PACKED_32)
			read_reals<Keep, uint32_t>(p, row, point, stride, v);
		else
			read_reals<Keep, uint16_t>(p, row, point, stride, v);
		if (transform_if_finite(v))
			return;
	}
	UNROLLED
	for (int i = 0; i < N; i++)
		v[i] = {};
	ROLLED
	for (int i = 0; i < N; i++)
		shift_in(v, read_point(p, row, point + i * stride));
	transform<FORWARD>(v);
}
