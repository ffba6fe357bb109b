// SPDX-License-Identifier: MIT
// The integrator.
#pragma once

#include "pack.cuh"

KERNEL(1) dmaring_integrate(PARAMS)
{
	const kernel_output &out = p.outputs[0];
	const integrate_params &s = p.integrate;
	uint32_t channel = (p.first_row + blockIdx.x) * KERNEL_THREADS + threadIdx.x, frame = 0;
	uint64_t filled = s.filled;

	if (channel >= p.channels)
		return;
	double sum = filled ? pointer<const double>(s.sums)[channel] : 0;

	for (int32_t i = 0; i < p.in.body.to - p.in.body.from; i++) {
		const float *x = pointer<const float>(p.in.body.data) +
				 (size_t(i) * p.channels + channel) * p.in.parts;

		for (uint32_t part = 0; part < p.in.parts; part++)
			sum += double(x[part]) * x[part];
		if (++filled < s.length)
			continue;
		*pointer<float>(frame_address(out, channel, frame++)) = float(sum / double(filled));
		sum = filled = 0;
	}
	pointer<double>(s.next_sums)[channel] = sum;
}
