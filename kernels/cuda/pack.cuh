// SPDX-License-Identifier: MIT
// From the inverse transform to output frames: discard, pick, rotate and store.
#pragma once

#include "common.cuh"

INLINE uint64_t frame_address(const kernel_output &out, uint32_t channel, int32_t frame)
{
	return out.data + channel * out.channel_stride + int64_t(frame) * out.frame_stride;
}

// The hardware's sine is within 4e-7 on this range, a fifth of the filter's bound at worst.
INLINE float2 rotate(float2 value, uint64_t phase)
{
	float2 phasor;

	__sincosf(float(int32_t(phase >> 32)) * float(-6.283185307179586 * 0x1p-32), &phasor.y,
		  &phasor.x);
	return times(value, phasor);
}

template <typename Word, typename Pair>
INLINE void store_words(const kernel_output &out, uint64_t at, Pair value)
{
	pointer<Word>(at)[0] = Word(value.x);
	if (out.parts == 2)
		pointer<Word>(at)[1] = Word(value.y);
}

// One frame of a channel, whatever its format. With float64 on either side, it computes in float64.
static __device__ __noinline__ void write_frame(const kernel_input &in, const kernel_output &out,
						uint32_t channel, uint32_t frame, float2 value)
{
	uint64_t at = frame_address(out, channel, frame),
		 phase = out.phase + frame * out.phase_step;
	double2 wide, phasor;

	if (!in.output_offsets && out.word_bytes == sizeof(float)) {
		store_words<float>(out, at, out.rotates ? rotate(value, phase) : value);
		return;
	}
	wide = { value.x, value.y };
	if (in.output_offsets) {
		double2 constant = times(pointer<const double2>(in.output_offsets)[channel],
					 double2{ out.gain[0], out.gain[1] });

		wide = { wide.x + constant.x, wide.y + constant.y };
	}
	if (out.rotates) {
		sincospi(double(int64_t(phase)) * -0x1p-63, &phasor.y, &phasor.x);
		wide = times(wide, phasor);
	}
	if (out.word_bytes == sizeof(float))
		store_words<float>(out, at, wide);
	else
		store_words<double>(out, at, wide);
}

// Which results of a folded inverse transform are frames. Result u is `base` + u steps of the
// fold after the output's first frame, and every `pick`th step is a frame.
struct selection {
	int32_t base;
	uint32_t from, count, pick;
};

// The polyphase method's fold is the whole decimation.
template <bool Polyphase>
INLINE selection selection_of(const kernel_params &p, const kernel_output &out, int32_t start)
{
	auto folded = [&](int32_t frames) {
		return Polyphase ? frames / int32_t(phases_of(p)) : frames >> p.fold_shift;
	};
	int32_t base = folded(start - out.newest - int32_t(out.delay));
	uint32_t pick = folded(out.decimation);
	int32_t from = max(folded(p.lead), -base);
	int32_t to =
		min(folded(p.lead + p.step), (int32_t(out.frames) - 1) * int32_t(pick) + 1 - base);

	return { base, uint32_t(from), uint32_t(max(to - from, 0)), pick };
}

template <bool Polyphase = false>
INLINE void write_result(const kernel_params &p, const kernel_output &out, row row, uint32_t u,
			 float2 value)
{
	ROLLED
	for (uint32_t lane = 0; lane < p.lanes; lane++, value.x = value.y) {
		selection sel = selection_of<Polyphase>(p, out, row.start + int32_t(lane * p.step));
		uint32_t steps = sel.base + u, frame = steps / sel.pick;

		if (u - sel.from < sel.count && frame * sel.pick == steps)
			write_frame(p.in, out, row.channel, frame, value);
	}
}

template <typename Sample, int N, typename Value>
INLINE void write_packed(const kernel_output &out, uint32_t channel, selection sel, uint32_t u,
			 uint32_t stride, uint32_t frame_stride, Value value)
{
	uint64_t at = frame_address(out, channel, sel.base + int32_t(u));

	UNROLLED
	for (uint32_t i = 0; i < N; i++, at += stride * frame_stride) {
		if (u - sel.from + i * stride < sel.count)
			__stcs(pointer<Sample>(at), value(i));
	}
}

// Writes the frames among N results of @row from result @u, which were Apart before the fold.
template <uint32_t Apart, bool Polyphase = false, int N>
INLINE void write_results(const kernel_params &p, uint32_t fold_shift, const kernel_output &out,
			  row row, uint32_t u, float2 (&v)[N])
{
	selection sel = selection_of<Polyphase>(p, out, row.start);
	uint32_t stride = Apart >> fold_shift;
	auto whole = [&](int i) { return v[i]; };

	if (sel.pick > 1 || p.in.output_offsets || out.word_bytes != sizeof(float) ||
	    (out.parts == 2 && (out.data | out.channel_stride) % sizeof(float2))) {
		// Where the stride is a whole number of frames, all of the N are frames or none is.
		if (p.lanes == 1 && stride % sel.pick == 0 &&
		    (sel.base + int32_t(u)) % int32_t(sel.pick))
			return;
		ROLLED
		for (int i = 0; i < N; i++)
			write_result<Polyphase>(p, out, row, u + i * stride, shift_in(v, {}));
		return;
	}
	if (p.lanes == 2) {
		write_packed<float, N>(out, row.channel, sel, u, stride, out.frame_stride,
				       [&](int i) { return v[i].x; });
		write_packed<float, N>(out, row.channel,
				       selection_of<Polyphase>(p, out, row.start + p.step), u,
				       stride, out.frame_stride, [&](int i) { return v[i].y; });
		return;
	}
	if (out.rotates) {
		uint64_t phase = out.phase + (sel.base + int32_t(u)) * out.phase_step;

		UNROLLED
		for (int i = 0; i < N; i++, phase += stride * out.phase_step)
			v[i] = rotate(v[i], phase);
	}
	// With constant strides, the stores need no arithmetic.
	if (stride == Apart && out.frame_stride == sizeof(float2))
		write_packed<float2, N>(out, row.channel, sel, u, Apart, sizeof(float2), whole);
	else
		write_packed<float2, N>(out, row.channel, sel, u, stride, out.frame_stride, whole);
}
