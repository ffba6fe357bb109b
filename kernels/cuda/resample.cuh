// SPDX-License-Identifier: MIT
// The resampler.
#pragma once

#include "pack.cuh"
#include "unpack.cuh"

KERNEL(1) dmaring_resample(PARAMS)
{
	const kernel_output &out = p.outputs[0];
	const resample_params &r = p.resample;
	uint64_t sample = (uint64_t(p.first_row) + blockIdx.x) * KERNEL_THREADS + threadIdx.x;
	uint32_t channel = sample % p.channels, frame = sample / p.channels;
	unsigned __int128 fine = (unsigned __int128)frame * r.down + r.remainder;
	int32_t newest = out.newest + int32_t(fine / r.up);
	double t = double(uint64_t(fine % r.up)) * r.phases / double(r.up);
	uint32_t phase = min(uint32_t(t), r.phases - 1);
	const float *h = pointer<const float>(out.spectrum) + phase;
	float2 sum = {};

	if (frame >= out.frames)
		return;
	for (uint32_t j = 0; j <= out.order; j++, h += r.phases) {
		float tap = h[0] + float(t - phase) * (h[1] - h[0]);

		sum.x += tap * read_part(p.in, newest - j, channel, 0);
		if (p.in.parts == 2)
			sum.y += tap * read_part(p.in, newest - j, channel, 1);
	}
	store_words<float>(out, frame_address(out, channel, frame),
			   isfinite(sum.x + sum.y) ? sum : float2{ NAN, NAN });
}
