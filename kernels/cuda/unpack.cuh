// SPDX-License-Identifier: MIT
// From raw words of any format to floats.
#pragma once

#include "params.h"

// The host aligns device buffers, so every word but a 24-bit one is aligned to its size.
__device__ inline float unpack_word(const batch_params &p, const unsigned char *at, double offset)
{
	uint32_t word;

	switch (p.body.word_bytes) {
	case 8: {
		uint2 wide = *reinterpret_cast<const uint2 *>(at);

		if (p.big_endian)
			wide = make_uint2(__byte_perm(wide.y, 0, 0x0123),
					  __byte_perm(wide.x, 0, 0x0123));
		return float(__hiloint2double(wide.y, wide.x) - offset);
	}
	case 4:
		word = *reinterpret_cast<const uint32_t *>(at);
		break;
	case 3:
		word = at[0] | at[1] << 8 | at[2] << 16;
		break;
	case 2:
		word = *reinterpret_cast<const uint16_t *>(at);
		break;
	default:
		word = *at;
	}
	if (p.big_endian)
		word = __byte_perm(word, 0, 0x0123) >> (32 - 8 * p.body.word_bytes);
	if (p.is_float)
		return __uint_as_float(word);
	return float(int32_t((word << p.left & p.mask) ^ p.flip)) * 0x1p-31f;
}

// One part of the sample at @position: from the head, the body, or the zeros around them.
__device__ inline float unpack_part(const batch_params &p, int64_t position, uint32_t channel,
				    uint32_t part)
{
	uint32_t word = channel * p.body.parts + part;
	double offset = p.offsets ? reinterpret_cast<const double *>(p.offsets)[word] : 0;
	float value;

	if (position >= p.body_from && position < p.body_to) {
		uint64_t at = p.body.data + (position - p.body_from) * p.body.frame_stride +
			      reinterpret_cast<const uint32_t *>(p.select)[channel] *
				      p.body.channel_stride +
			      part * p.body.word_bytes;

		value = unpack_word(p, reinterpret_cast<const unsigned char *>(at), offset);
	} else if (position >= p.head_from && position < p.head_to) {
		int64_t at = (position - p.head_from) * p.channels * p.body.parts + word;

		value = float(reinterpret_cast<const double *>(p.head)[at] - offset);
	} else {
		value = float(0 - offset);
	}
	if (isfinite(value))
		return value;
	*reinterpret_cast<uint32_t *>(p.non_finite) = 1;
	return 0;
}
