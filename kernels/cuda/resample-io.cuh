// SPDX-License-Identifier: MIT
// Moves the resampler's samples into and out of shared memory. A Sample is a float or a float2.
#pragma once

#include "pack.cuh"
#include "shared-fft.cuh"
#include "unpack.cuh"

// A thread's part of the `count` samples of a channel from `start`: every Apart-th from `first`.
struct share {
	uint32_t channel;
	int32_t start;
	uint32_t first, count;
};

// Has up to Batch loads in flight. What it stores for samples outside the body is arbitrary.
template <uint32_t Apart, uint32_t Batch, typename Raw, typename Sample, typename Convert>
INLINE void copy_packed(const kernel_input &in, share share, Sample *to, uint32_t pitch,
			Convert convert)
{
	uint64_t at = address_in(in, in.body, share.start + int32_t(share.first), share.channel);
	int32_t from = max(in.body.from - share.start, 0);
	uint32_t present = max(min(in.body.to - share.start, int32_t(share.count)) - from, 0);

	ROLLED
	for (uint32_t first = share.first; first < share.count; first += Batch * Apart) {
		Raw raw[Batch] = {};

		UNROLLED
		for (uint32_t i = 0; i < Batch; i++, at += uint64_t(Apart) * in.body.frame_stride) {
			if (first + i * Apart - from < present)
				raw[i] = __ldg(pointer<const Raw>(at));
		}
		UNROLLED
		for (uint32_t i = 0; i < Batch; i++) {
			if (first + i * Apart < share.count)
				to[(first + i * Apart) * pitch] = convert(raw[i]);
		}
	}
}

template <uint32_t Apart, uint32_t Batch>
INLINE void copy_body(const kernel_input &in, share share, float2 *to, uint32_t pitch)
{
	auto split = [&](auto word) {
		return float2{ scale_integer(in, word),
			       scale_integer(in, word >> 4 * sizeof(word)) };
	};

	if (in.packing == PACKED_FLOAT_PAIR)
		copy_packed<Apart, Batch, float2>(in, share, to, pitch, [](float2 x) { return x; });
	else if (in.packing == PACKED_16_PAIR)
		copy_packed<Apart, Batch, uint32_t>(in, share, to, pitch, split);
	else if (in.packing == PACKED_8_PAIR)
		copy_packed<Apart, Batch, uint16_t>(in, share, to, pitch, split);
}

template <uint32_t Apart, uint32_t Batch>
INLINE void copy_body(const kernel_input &in, share share, float *to, uint32_t pitch)
{
	auto scale = [&](uint32_t word) {
		return in.is_float ? __uint_as_float(word) : scale_integer(in, word);
	};

	if (in.packing == PACKED_32)
		copy_packed<Apart, Batch, uint32_t>(in, share, to, pitch, scale);
	else if (in.packing == PACKED_16)
		copy_packed<Apart, Batch, uint16_t>(in, share, to, pitch, scale);
}

INLINE void read_sample(const kernel_input &in, int32_t position, uint32_t channel, float &to)
{
	to = read_part(in, position, channel, 0);
}

INLINE void read_sample(const kernel_input &in, int32_t position, uint32_t channel, float2 &to)
{
	to = { read_part(in, position, channel, 0), read_part(in, position, channel, 1) };
}

// Puts sample i of the padded input at @to[i * @pitch], as far as any frame needs it.
template <uint32_t Apart, uint32_t Batch, typename Sample>
INLINE void read_share(const kernel_input &in, share share, Sample *to, uint32_t pitch)
{
	auto is_copied = [&](int32_t position) {
		return in.packing != PACKED_NOT && position >= in.body.from &&
		       position < in.body.to;
	};

	copy_body<Apart, Batch>(in, share, to, pitch);
	if (is_copied(share.start) && is_copied(share.start + int32_t(share.count) - 1))
		return;
	ROLLED
	for (uint32_t i = share.first; i < share.count; i += Apart) {
		int32_t position = share.start + int32_t(i);

		if (!is_copied(position) && position >= in.from && position < in.to)
			read_sample(in, position, share.channel, to[i * pitch]);
	}
}

INLINE void write_sample(uint64_t at, float value)
{
	*pointer<float>(at) = isfinite(value) ? value : NAN;
}

INLINE void write_sample(uint64_t at, float2 value)
{
	if (!isfinite(value.x + value.y))
		value = { NAN, NAN };
	if (at % sizeof(float2)) {
		pointer<float>(at)[0] = value.x;
		pointer<float>(at)[1] = value.y;
	} else {
		*pointer<float2>(at) = value;
	}
}
