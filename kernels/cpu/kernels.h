/* SPDX-License-Identifier: MIT */
/*
 * The CPU's kernels: one source, compiled for each instruction set. transform.h has the method.
 *
 * A row is one vector of real parts followed by one of imaginary parts, aligned to its size. Time
 * samples need only a float's alignment, and come as two pointers: to real and imaginary parts,
 * or to interleaved parts and NULL.
 */
#ifndef DMARING_CPU_KERNELS_H
#define DMARING_CPU_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_LANES 16
#define ROW_ALIGNMENT (2 * sizeof(float) * MAX_LANES)
#define MAX_LEVELS 12
#define PHASES_ROOT_RADIX 4
/* The most terms to add serially. Equal terms round the same way, so errors accumulate. */
#define MAX_SERIAL_TERMS 32

/* The passes down a column of rows. Level 0 spans the column, and the last one adjacent rows. */
struct tree {
	size_t rows;
	unsigned int levels;
	unsigned int radix[MAX_LEVELS];
	size_t stride[MAX_LEVELS]; /* rows between the legs of a butterfly */
	const float *twiddles[MAX_LEVELS]; /* radix - 1 for each node: rows, or pairs for phases */
	float *memory;
};

/* Two regions of memory that will be needed soon. Passes prefetch them a little at a time. */
struct prefetch {
	uintptr_t at[2];
	size_t step[2];
};

enum word_type {
	WORD_8,
	WORD_16,
	WORD_24,
	WORD_32,
	WORD_F32,
	WORD_F64
};

/* Adjacent words in each of some frames. Each word of a frame has a line of floats to itself. */
struct words {
	char *data;
	size_t frames;
	size_t frame_bytes;
	size_t count;
	enum word_type type;
	bool big_endian;
	unsigned int left; /* an integer is (word << left & mask ^ flip) / 2^31 */
	uint32_t mask, flip;
	const double *offsets; /* for each word: unpack subtracts it and pack adds it; or NULL */
};

/* The outputs that a decimator makes at once. It prefetches for each vector of their taps. */
#define DECIMATOR_BATCH 8

/*
 * Taps are oldest sample first, and each stored twice for complex samples, which are interleaved.
 * The samples of two neighbouring outputs are read together, from the aligned vector that has the
 * first. So a vector and a step of zeros come before the taps, and `tap_floats` includes enough
 * zeros after them for both outputs at any alignment.
 */
struct decimator {
	const float *real, *imaginary; /* the second is NULL for real taps */
	size_t tap_floats;
	size_t parts; /* of a sample */
	size_t step; /* floats from one output's samples to the next's */
	size_t spacing; /* outputs in a batch are this far apart: an even number, of whole vectors
			 */
};

/* A resampler prefetches this often for each vector of outputs. */
#define RESAMPLER_PREFETCHES 2

/* One or two lines to resample. The lists have `count` entries, rounded up to the lanes. */
struct resampling {
	const float *in;
	float *out;
	size_t in_pitch, out_pitch, lines, count;
	const float *taps;
	size_t tap_floats; /* in a row, which is padded to the lanes */
	const uint32_t *starts, *rows; /* of the samples, and of the taps, in floats */
	const float *shares; /* of the next row in the taps; or NULL */
};

struct kernels {
	const char *name;
	bool (*usable)(void);
	unsigned int lanes;
	bool is_scalar; /* the compiler emulates its vectors with scalar code */

	const struct channelize_kernels *channelize;

	/* A whole transform, of rows * lanes samples. */
	void (*split)(const struct tree *tree, const float *re, const float *im, float *rows);
	void (*forward)(const struct tree *tree, float *rows, struct prefetch *prefetch);
	/* Of @rows or, unless they are NULL, of the product of @bins and @response. */
	void (*inverse)(const struct tree *tree, float *rows, const float *bins,
			const float *response, struct prefetch *prefetch);
	/* Stores the first @count samples, rounded up to the lanes. */
	void (*join)(const struct tree *tree, const float *rows, float *re, float *im,
		     size_t count);
	/* Forward, multiply and inverse in one. */
	void (*convolve)(const struct tree *tree, float *rows, const float *response,
			 struct prefetch *prefetch);
	/* Gives @count rows, each the sum of @fold products, and of itself if it @adds. */
	void (*multiply)(const float *rows, const float *response, size_t count, size_t fold,
			 float *product, bool adds);
	/* By Kahan's method, unless @carry is NULL. @count is a multiple of the lanes. */
	void (*add)(float *sum, float *carry, const float *terms, size_t count);

	/* A transform in each lane: row i is the samples from i * @decimation on. */
	void (*forward_phases)(const struct tree *tree, const float *re, const float *im,
			       size_t decimation, float *rows, struct prefetch *prefetch);
	/*
	 * Sums the products over all lanes of @columns columns, each of @count rows. That gives
	 * count / lanes rows for inverse(). With @carry, of that size too, they are added to @sum.
	 */
	void (*multiply_phases)(const float *rows, const float *response, size_t count,
				size_t columns, float *sum, float *carry);

	/*
	 * out[m] = sum of taps[k] * in[m * step + k], plus @keep times out[m] unless that is 0.
	 * Reads and writes as if both counts were rounded up to the lanes, but for @count where
	 * @step is above 1. Returns false if an output is not finite.
	 */
	bool (*correlate)(const float *in, size_t step, const float *taps, size_t tap_count,
			  float keep, float *out, size_t count);

	/* Both return false likewise, and round counts up: to `spacing` batches, or to lanes. */
	bool (*decimate)(const struct decimator *decimator, const float *in, float *re, float *im,
			 size_t count, struct prefetch *prefetch);
	bool (*resample)(const struct resampling *resampling, struct prefetch *prefetch);

	/* Multiplies by phasors[i] * start. @count is rounded up to the lanes. */
	void (*rotate)(float *re, float *im, const float *phasors_re, const float *phasors_im,
		       const float start[2], size_t count);
	/* Never reads from @end on, so may skip the last frames. Returns how many it did. */
	size_t (*unpack)(const struct words *words, const char *end, float *lines, size_t pitch);
	/* To WORD_F32 or WORD_F64, in the CPU's byte order. */
	void (*pack)(const struct words *words, const float *lines, size_t pitch);
};

/* A set for another architecture has only its name. */
extern const struct kernels dmaring_kernels_avx512, dmaring_kernels_avx2, dmaring_kernels_neon,
	dmaring_kernels_baseline;

/* @rows is a power of two, at least the lanes, or their square for phases. False if no memory. */
bool dmaring_tree_make(struct tree *tree, const struct kernels *kernels, size_t rows, bool phases);
void dmaring_tree_free(struct tree *tree);

/* A pass prefetches a cache line of each region for every PREFETCH_BYTES of rows. */
#define PREFETCH_BYTES 256
#define CACHE_LINE_BYTES 64

/* Rows from one column of phases to the next. A power of two would crowd a few cache sets. */
static inline size_t column_pitch(size_t rows)
{
	return rows + 1;
}

/* The successor of @value when counting in bit-reversed order below @limit. */
static inline size_t next_reversed(size_t value, size_t limit)
{
	size_t bit = limit / 2;

	for (; value & bit; bit /= 2)
		value ^= bit;
	return value | bit;
}

#endif /* DMARING_CPU_KERNELS_H */
