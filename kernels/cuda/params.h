/* SPDX-License-Identifier: MIT */
/*
 * The kernels' parameters, shared with the host's C. All kernels take the same struct.
 *
 * Positions count input frames. Segment s is the `size` frames from start + s * step, and gives the
 * outputs whose newest sample is among its `step` frames from `lead` on. A row is one complex
 * transform: row r holds `lanes` successive segments of channel r % channels.
 */
#ifndef DMARING_KERNELS_CUDA_PARAMS_H
#define DMARING_KERNELS_CUDA_PARAMS_H

#include "channelize-params.h"
#include "integrate-params.h"
#include "resample-params.h"

#include <stdint.h>

#define KERNEL_THREADS 256
#define KERNEL_OUTPUTS 16
#define CACHE_LINE_BYTES 128

/*
 * A transform in shared memory has 16 or 32 lines of 256 points. To avoid bank conflicts, 16 points
 * take 17 cells, and each line starts 4 cells further round the banks than the last.
 */
#define LINE_POINTS 256
#define LINE_CELLS 276
#define MAX_SHARED_FOLD 16
/* A longer one is split into columns, and rows of this size. */
#define SPLIT_ROW_POINTS 4096

/* The polyphase method: the phases that one block sums, and the rows that one transforms back. */
#define CHUNK_PHASES 32
#define FINISH_ROWS 4

/*
 * The matrix method. A block multiplies a tile of this many outputs and as many rows, for a group
 * of frequencies and a chunk of lines.
 */
#define MATRIX_TILE 32
#define GROUP_POINTS 4
#define CHUNK_LINES 256

/* Interleaved channels that share a block. In cf32 they fill a 32-byte sector of memory. */
#define INTERLEAVED_ROWS 4
#define INTERLEAVED_THREADS (INTERLEAVED_ROWS * KERNEL_THREADS)

/* Threads that share a line must share a warp. */
#define LINE_THREADS 16

/*
 * A table of twiddles has w, w^2, w^4 ... w^32 for each of its entries. Two powers make one load,
 * so it is float4 [TWIDDLE_PAIRS][entries]. A transform in shared memory has a table for each pass
 * with twiddles, and shared-fft.cuh says what their entries are.
 */
#define TWIDDLE_PAIRS 3
#define SHARED_TWIDDLES 512
#define COLUMN_TWIDDLES SPLIT_ROW_POINTS

enum kernel_pass {
	FORWARD_MIDDLE,
	FORWARD_LAST,
	INVERSE_MIDDLE,
	INVERSE_LAST,
	TWIDDLED_PASSES,
};

/* NaN is flagged by tiles. The longest taps cover no more tiles than a block has threads. */
#define TILE_FRAMES 4096

/* Formats that one aligned load brings in whole. */
enum kernel_packing {
	PACKED_NOT,
	PACKED_FLOAT_PAIR,
	PACKED_16_PAIR,
	PACKED_8_PAIR,
	PACKED_32,
	PACKED_16,
};

/* Positions [from, to). `data` is where channel 0 of the first would be. */
struct kernel_view {
	uint64_t data;
	uint64_t channel_stride;
	uint32_t frame_stride;
	int32_t from, to;
};

struct kernel_input {
	struct kernel_view head, body; /* all else is zero, or mirrored */
	int32_t from, to; /* what some output needs: the rest may be read as 0 */
	int32_t first, last; /* where the stream's ends are, as far as they are mirrored */
	uint32_t mirrors_start, mirrors_end;
	uint64_t select; /* uint32_t: the input channel of each channel; 0 if there is but one */
	uint64_t offsets; /* double, two for each channel; 0 unless an FIR reads float64 */
	/* What outputs get back, times their `gain`: `offsets`, or those times each set's gain. */
	uint64_t output_offsets;
	/*
	 * uint64_t flags: one for the launch, then `tiles` for each channel. A thread that reads a
	 * NaN or an infinity writes `launch_id` to the first and to its tile's, so none is cleared.
	 */
	uint64_t non_finite, launch_id;
	uint32_t tiles;

	uint32_t packing; /* of the body */
	uint32_t word_bytes, parts;
	uint32_t is_float, big_endian;
	uint32_t left, mask, flip; /* an integer is ((word << left) & mask) ^ flip, over 2^31 */
};

struct kernel_output {
	uint64_t data;
	uint64_t channel_stride;
	uint32_t frame_stride;
	uint32_t word_bytes, parts;
	uint32_t frames;

	uint64_t spectrum; /* float2: `size` */
	int32_t newest; /* the position of the first frame's newest sample */
	uint32_t delay; /* zeros before the taps in the spectrum, which put frames on the fold */
	uint32_t order;
	uint32_t decimation;
	uint32_t rotates;
	/* If not 0, each channel has this many bytes at `spectrum`: its own, and its gain last. */
	uint32_t set_bytes;
	uint64_t phase, phase_step; /* in 2^-64 cycles */
	double gain[2]; /* the sum of the taps; 1 if each channel has its own */
};

struct matrix_params {
	uint32_t summed; /* the channels that each output adds. If more than 1, `channels` is 1 */
	uint32_t spectrum_lines;
};

struct kernel_params {
	struct kernel_input in;

	int32_t start;
	uint32_t step, lead, size;
	uint32_t fold_shift; /* 2^this aliases are summed before the inverse transform */
	uint32_t lanes, channels;
	uint32_t first_row, rows; /* of this launch */
	uint32_t processors; /* of the card */

	uint64_t shared_twiddles, column_twiddles;
	uint64_t scratch; /* float2: `size` for each row of the launch, or as the method says */
	uint64_t folded; /* the same, less the fold */

	union {
		struct matrix_params matrix;
		struct resample_params resample;
		struct channelize_params channelize;
		struct integrate_params integrate;
	};

	uint32_t output_count;
	struct kernel_output outputs[KERNEL_OUTPUTS];
	uint64_t output_list; /* if not 0, the outputs are there instead */
};

#endif /* DMARING_KERNELS_CUDA_PARAMS_H */
