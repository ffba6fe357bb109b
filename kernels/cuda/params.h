/* SPDX-License-Identifier: MIT */
/*
 * What the host tells the kernels, in C. One struct serves all three, for one batch of rows.
 *
 * Row r is segment r / channels (or that pair of segments) of channel r % channels. Positions
 * count frames from the batch's first needed one; outputs count from the batch's first.
 */
#ifndef DMARING_KERNELS_CUDA_PARAMS_H
#define DMARING_KERNELS_CUDA_PARAMS_H

#include <stdint.h>

#define BATCH_BLOCK_THREADS 256

/* Samples in device memory. */
struct batch_samples {
	uint64_t data;
	uint64_t frame_stride;
	uint64_t channel_stride;
	uint32_t word_bytes;
	uint32_t parts;
};

struct batch_params {
	struct batch_samples body, out;
	uint64_t head; /* doubles, `channels * body.parts` in a frame */
	int64_t head_from, head_to;
	int64_t body_from, body_to;
	uint64_t select; /* uint32_t for each channel */
	uint64_t offsets; /* a frame like the head's, or 0 */
	uint64_t non_finite; /* a uint32_t, which unpack sets to 1 */

	uint32_t is_float;
	uint32_t big_endian;
	uint32_t left, mask, flip; /* an integer is ((word << left) & mask) ^ flip, over 2^31 */

	uint32_t channels;
	uint32_t lanes;
	uint32_t first_row;
	uint32_t outputs;
	uint32_t segment_outputs;
	uint32_t decimation;
	uint32_t reach;
	uint32_t lead;
	uint32_t fft_size;
	uint32_t fold;
	uint64_t rows; /* float2: fft_size for each row */
	uint64_t folded; /* float2: fft_size / fold for each row */
	uint64_t spectrum; /* float2: fft_size */

	uint64_t phase, phase_step; /* in 2^-64 cycles */
	uint32_t tunes;
	double offset_gain[2];
};

#endif /* DMARING_KERNELS_CUDA_PARAMS_H */
