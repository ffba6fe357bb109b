// SPDX-License-Identifier: MIT
// The resampler for any ratio, in which each frame looks up its own taps.
//
// A block makes a run of frames of one channel. Several threads, its lanes, share a frame, so that
// together they read whole lines of the table, and no sum is long. Long taps take several passes,
// each with its own window of the input in shared memory.
//
// The table is float [phases + 1][phase_taps], with the oldest sample's tap first. Within each 4
// taps for every lane, a lane's own are stored together: those are `lanes` apart.
#pragma once

#include "resample-io.cuh"

#define DIRECT_BATCH 4

// Where a frame lies: whole inputs after frame 0, and a fraction of one, in 2^-32.
struct instant {
	uint32_t inputs, fraction;
};

// The estimate is low by less than 2^-30. The exact remainder shows if that has lost a carry.
INLINE instant instant_of(const direct_params &r, uint32_t frame)
{
	uint64_t estimate = frame * (r.fraction >> 32) + (frame * (r.fraction & UINT32_MAX) >> 32) +
			    r.first_fraction;
	uint32_t carries = estimate >> 32, inputs = frame * r.whole + carries;

	if (frame * r.part + r.remainder - carries * r.up >= r.up)
		return { inputs + 1, 0 };
	return { inputs, uint32_t(estimate) };
}

INLINE float add_scaled(float sum, float tap, float x)
{
	return fmaf(tap, x, sum);
}

INLINE float2 add_scaled(float2 sum, float tap, float2 x)
{
	return { fmaf(tap, x.x, sum.x), fmaf(tap, x.y, sum.y) };
}

// A lane's sum over @count taps from tap @first, whose sample is at @x.
template <bool Interpolates, typename Sample>
INLINE Sample lane_sum(const kernel_params &p, uint32_t fraction, const Sample *x, uint32_t first,
		       uint32_t count)
{
	const direct_params &r = p.resample.direct;
	uint32_t lanes = 1 << r.lane_shift, tap = threadIdx.x & (lanes - 1);
	uint64_t phase = uint64_t(fraction) * r.phases + (Interpolates ? 0 : 1u << 31);
	float weight = float(uint32_t(phase)) * 0x1p-32f;
	const float4 *table = pointer<const float4>(p.outputs[0].spectrum) +
			      (uint32_t(phase >> 32) * r.phase_taps + first) / 4 + tap;
	Sample sum = {};
	auto add_next = [&](bool all) {
		float4 h = __ldg(table);

		if (Interpolates) {
			float4 next = __ldg(table + r.phase_taps / 4);

			h = { fmaf(weight, next.x - h.x, h.x), fmaf(weight, next.y - h.y, h.y),
			      fmaf(weight, next.z - h.z, h.z), fmaf(weight, next.w - h.w, h.w) };
		}

		const float taps[] = { h.x, h.y, h.z, h.w };

		UNROLLED
		for (uint32_t i = 0; i < 4; i++, tap += lanes) {
			if (all || tap < count)
				sum = add_scaled(sum, taps[i], x[tap]);
		}
		table += lanes;
	};

#pragma unroll 2
	for (uint32_t left = count >> r.lane_shift >> 2; left; left--)
		add_next(true);
	// The table's padding must not meet a NaN.
	if (tap < count)
		add_next(false);
	return sum;
}

template <typename Sample> INLINE void resample_run(const kernel_params &p)
{
	const direct_params &r = p.resample.direct;
	const kernel_output &out = p.outputs[0];
	uint32_t row = p.first_row + blockIdx.x, channel = row % p.channels;
	uint32_t first = row / p.channels * r.run_frames;
	uint32_t frames = min(r.run_frames, out.frames - first);
	uint32_t from = instant_of(r, first).inputs;
	uint32_t spread = instant_of(r, first + frames - 1).inputs - from;
	// An odd pitch spreads the frames' sums over the banks.
	uint32_t lanes = 1 << r.lane_shift, pitch = lanes | 1;
	Sample *sums = reinterpret_cast<Sample *>(shared_points);
	Sample *window = sums + r.run_frames * pitch;

	ROLLED
	for (uint32_t tap = 0; tap <= out.order; tap += RESAMPLE_PASS_TAPS) {
		uint32_t count = min(out.order + 1 - tap, uint32_t(RESAMPLE_PASS_TAPS));
		share share = { channel, out.newest + int32_t(from + tap - out.order), threadIdx.x,
				spread + count };

		read_share<KERNEL_THREADS, DIRECT_BATCH>(p.in, share, window, 1);
		__syncthreads();
		ROLLED
		for (uint32_t i = threadIdx.x >> r.lane_shift; i < frames;
		     i += KERNEL_THREADS >> r.lane_shift) {
			instant at = instant_of(r, first + i);
			const Sample *x = window + (at.inputs - from);
			Sample &sum = sums[i * pitch + (threadIdx.x & (lanes - 1))];
			Sample more = r.phases == r.up ?
					      lane_sum<false>(p, at.fraction, x, tap, count) :
					      lane_sum<true>(p, at.fraction, x, tap, count);

			sum = tap ? add_scaled(sum, 1, more) : more;
		}
		__syncthreads();
	}
	ROLLED
	for (uint32_t i = threadIdx.x; i < frames; i += KERNEL_THREADS) {
		Sample sum = {};

		for (uint32_t lane = 0; lane < lanes; lane++)
			sum = add_scaled(sum, 1, sums[i * pitch + lane]);
		write_sample(frame_address(out, channel, first + i), sum);
	}
}

KERNEL(4) dmaring_resample_direct(PARAMS)
{
	if (p.in.parts == 2)
		resample_run<float2>(p);
	else
		resample_run<float>(p);
}
