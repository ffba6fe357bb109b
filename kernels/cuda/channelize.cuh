// SPDX-License-Identifier: MIT
// The channelizer.
#pragma once

#include "pack.cuh"
#include "unpack.cuh"

KERNEL(1) dmaring_channelize(PARAMS)
{
	const kernel_output &out = p.outputs[0];
	const channelize_params &c = p.channelize;
	const float *taps = pointer<const float>(out.spectrum);
	uint64_t sample = (uint64_t(p.first_row) + blockIdx.x) * KERNEL_THREADS + threadIdx.x;
	uint32_t channel = sample % (p.channels * c.subbands),
		 frame = sample / (p.channels * c.subbands);
	int64_t centre = pointer<const int32_t>(out.spectrum)[out.order + 1 + channel % c.subbands];
	double2 sum = {}, phasor;

	if (frame >= out.frames)
		return;
	for (uint32_t j = 0; j <= out.order; j++) {
		int32_t position = out.newest + int32_t(frame * out.decimation - j);
		double2 x = { read_part(p.in, position, channel / c.subbands, 0), 0 };

		if (p.in.parts == 2)
			x.y = read_part(p.in, position, channel / c.subbands, 1);
		sincospi(-2.0 * double(centre * (position + c.first_branch) % c.bands) / c.bands,
			 &phasor.y, &phasor.x);
		x = times(x, phasor);
		sum = { sum.x + taps[j] * x.x, sum.y + taps[j] * x.y };
	}
	store_words<float>(out, frame_address(out, channel, frame),
			   isfinite(sum.x + sum.y) ? sum : double2{ NAN, NAN });
}
