// SPDX-License-Identifier: MIT
// The three steps around cuFFT's transforms. Each has a thread for a point and blockIdx.y for a
// row.
#include "unpack.cuh"

template <typename T> __device__ inline T times(T a, T b)
{
	return T{ a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x };
}

__device__ inline uint32_t this_point()
{
	return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline uint32_t this_channel(const batch_params &p)
{
	return (p.first_row + blockIdx.y) % p.channels;
}

__device__ inline uint32_t first_output(const batch_params &p, uint32_t lane)
{
	return ((p.first_row + blockIdx.y) / p.channels * p.lanes + lane) * p.segment_outputs;
}

// What no output of the segment needs is left zero, so that it adds no rounding error.
__device__ inline float segment_part(const batch_params &p, uint32_t lane, uint32_t part)
{
	uint32_t first = first_output(p, lane);
	int64_t from_first_needed = int64_t(this_point()) - (p.lead - p.reach);

	if (first >= p.outputs || from_first_needed < 0 ||
	    this_point() >
		    p.lead + uint64_t(min(p.outputs - first, p.segment_outputs) - 1) * p.decimation)
		return 0;
	return unpack_part(p, int64_t(first) * p.decimation + from_first_needed, this_channel(p),
			   part);
}

extern "C" __global__ void dmaring_unpack(const batch_params p)
{
	float2 value = { 0, 0 };

	if (this_point() >= p.fft_size)
		return;
	value.x = segment_part(p, 0, 0);
	if (p.lanes == 2)
		value.y = segment_part(p, 1, 0);
	else if (p.body.parts == 2)
		value.y = segment_part(p, 0, 1);
	reinterpret_cast<float2 *>(p.rows)[size_t(blockIdx.y) * p.fft_size + this_point()] = value;
}

extern "C" __global__ void dmaring_multiply(const batch_params p)
{
	const float2 *row =
		reinterpret_cast<const float2 *>(p.rows) + size_t(blockIdx.y) * p.fft_size;
	const float2 *spectrum = reinterpret_cast<const float2 *>(p.spectrum);
	uint32_t size = p.fft_size / p.fold;
	float2 sum = { 0, 0 }, lost = { 0, 0 };

	if (this_point() >= size)
		return;
	// Kahan's sum: a fold can have 65,536 terms.
	for (uint32_t i = this_point(); i < p.fft_size; i += size) {
		float2 term = times(row[i], spectrum[i]), before = sum;

		term = { term.x - lost.x, term.y - lost.y };
		sum = { sum.x + term.x, sum.y + term.y };
		lost = { sum.x - before.x - term.x, sum.y - before.y - term.y };
	}
	reinterpret_cast<float2 *>(p.folded)[size_t(blockIdx.y) * size + this_point()] = sum;
}

// The output in float64, with the response to the channel's offset added back.
__device__ inline double2 widen(const batch_params &p, float2 narrow, uint64_t phase)
{
	const double *offset =
		reinterpret_cast<const double *>(p.offsets) + this_channel(p) * p.body.parts;
	double2 value = { narrow.x, narrow.y }, turn;

	if (p.offsets) {
		double2 response = times(double2{ offset[0], p.body.parts == 2 ? offset[1] : 0 },
					 double2{ p.offset_gain[0], p.offset_gain[1] });

		value = { value.x + response.x, value.y + response.y };
	}
	if (!p.tunes)
		return value;
	sincospi(double(int64_t(phase)) * -0x1p-63, &turn.y, &turn.x);
	return times(value, turn);
}

template <typename T, typename Pair>
__device__ inline void store(const batch_params &p, uint64_t at, Pair value)
{
	T *sample = reinterpret_cast<T *>(at);

	sample[0] = T(value.x);
	if (p.out.parts == 2)
		sample[1] = T(value.y);
}

extern "C" __global__ void dmaring_pack(const batch_params p)
{
	uint32_t lane = this_point() / p.segment_outputs, j = this_point() % p.segment_outputs;
	uint32_t output = first_output(p, lane) + j;
	uint64_t at =
		p.out.data + output * p.out.frame_stride + this_channel(p) * p.out.channel_stride;
	uint64_t phase = p.phase + output * p.phase_step;
	float2 value, turn;

	if (lane >= p.lanes || output >= p.outputs)
		return;
	value = reinterpret_cast<const float2 *>(
		p.folded)[(size_t(blockIdx.y) * p.fft_size + p.lead + j * p.decimation) / p.fold];
	if (lane)
		value.x = value.y;

	if (p.out.word_bytes == sizeof(double)) {
		store<double>(p, at, widen(p, value, phase));
	} else if (p.offsets) {
		store<float>(p, at, widen(p, value, phase));
	} else {
		if (p.tunes) {
			sincospif(float(int32_t(phase >> 32)) * -0x1p-31f, &turn.y, &turn.x);
			value = times(value, turn);
		}
		store<float>(p, at, value);
	}
}
