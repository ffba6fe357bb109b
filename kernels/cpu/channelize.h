/* SPDX-License-Identifier: MIT */
/*
 * The polyphase filter bank. All M sub-bands of a frame are one transform of M sums, and sum j has
 * the products of taps and samples whose stream index is j modulo M. Making the sums is the fold.
 *
 * The input is cut into periods of M samples, and a vector's lanes are adjacent words of a period.
 * Frames that are a period apart use the same taps on the same vectors, one period later. So a few
 * frames are folded at once, and each vector of input or taps is loaded once for all of them.
 */
#ifndef DMARING_CPU_CHANNELIZE_H
#define DMARING_CPU_CHANNELIZE_H

#include "channelize-kernels.h"
#include "integrate.h"
#include "transform.h"

/* Each frame takes two registers: for its sum and for its input. */
#if LANES == 16 || defined(__aarch64__)
#define FOLD_FRAMES 8
#else
#define FOLD_FRAMES 6
#endif

/* Integers are left at 2^31 times their value, to be scaled once they are summed. */
INLINE vec load_unscaled(const char *from, enum word_type type)
{
	if (type == WORD_16)
		return v_from_integers(load_narrow(from, 2) << 16);
	return v_load(from);
}

/* Sums @count periods, which lie @step bytes apart. `window` holds the latest, in rotation. */
INLINE void fold_serially(vec sums[FOLD_FRAMES], const vec *taps, size_t count, const char *in,
			  size_t step, enum word_type type)
{
	vec window[FOLD_FRAMES];

	UNROLLED
	for (unsigned int m = 0; m < FOLD_FRAMES; m++)
		sums[m] = v_all(0);
	UNROLLED
	for (unsigned int m = 0; m < FOLD_FRAMES - 1; m++, in += step)
		window[m] = load_unscaled(in, type);
	for (;; taps += FOLD_FRAMES, count -= FOLD_FRAMES) {
		UNROLLED
		for (unsigned int t = 0; t < FOLD_FRAMES; t++) {
			vec tap;

			if (t == count)
				return;
			tap = v_load(taps + t);
			window[(t + FOLD_FRAMES - 1) % FOLD_FRAMES] = load_unscaled(in, type);
			in += step;
			UNROLLED
			for (unsigned int m = 0; m < FOLD_FRAMES; m++)
				sums[m] =
					v_add_product(sums[m], tap, window[(t + m) % FOLD_FRAMES]);
		}
	}
}

/* Folds one vector of each frame. A long sum is made in pieces, which are added with a carry. */
INLINE void fold_vector(const vec *taps, size_t count, const char *in, size_t step,
			enum word_type type, float *out, size_t pitch)
{
	vec carries[FOLD_FRAMES];

	for (size_t done = 0; !done || done < count; done += MAX_SERIAL_TERMS) {
		size_t terms = count - done < MAX_SERIAL_TERMS ? count - done : MAX_SERIAL_TERMS;
		vec sums[FOLD_FRAMES];

		fold_serially(sums, taps + done, terms, in + done * step, step, type);
		UNROLLED
		for (unsigned int m = 0; m < FOLD_FRAMES; m++) {
			if (type == WORD_16)
				sums[m] = v_mul(sums[m], v_all(0x1p-31f));
			if (!done)
				v_store(out + m * pitch, sums[m]);
		}
		if (count <= MAX_SERIAL_TERMS)
			return;
		UNROLLED
		for (unsigned int m = 0; m < FOLD_FRAMES; m++) {
			if (done)
				kahan_add((vec *)(out + m * pitch), &carries[m], sums[m]);
			else
				carries[m] = v_all(0);
		}
	}
}

INLINE void fold_as(const struct branches *branches, const char *in, enum word_type type,
		    size_t frames, float *out, size_t pitch, struct prefetch *given)
{
	size_t bytes = type == WORD_16 ? 2 : sizeof(float), words = branches->words;
	size_t lead = branches->lead, periods = branches->periods, step = words * bytes;
	size_t last_words = branches->end - (periods - 1) * words;
	struct prefetch prefetch = *given;

	for (size_t m = 0; m < frames; m += FOLD_FRAMES) {
		const vec *taps = (const vec *)branches->taps;

		for (size_t at = 0; at < words; at += LANES, taps += periods) {
			/* In the first and the last period, a vector may have no taps. */
			size_t first = at + LANES <= lead, end = periods - (at >= last_words);

			prefetch_step(&prefetch, 2 * FOLD_FRAMES);
			fold_vector(taps + first, end > first ? end - first : 0,
				    in + (m + first) * step + at * bytes, step, type,
				    out + m * pitch + at, pitch);
		}
	}
	*given = prefetch;
}

static void fold_branches(const struct branches *branches, const char *in, enum word_type type,
			  size_t frames, float *out, size_t pitch, struct prefetch *prefetch)
{
	if (type == WORD_16)
		fold_as(branches, in, WORD_16, frames, out, pitch, prefetch);
	else
		fold_as(branches, in, WORD_F32, frames, out, pitch, prefetch);
}

/* A row's lanes are adjacent bins, and the rows are in bit-reversed order. */
static void sort_bins(const struct tree *tree, const float *rows, bool centres, float *pairs)
{
	size_t quarter = tree->rows / 4;

	for (size_t done = 0, at = 0; done < quarter; done++, at = next_reversed(at, quarter)) {
		UNROLLED
		for (unsigned int i = 0; i < 4; i++, pairs += 2 * LANES) {
			size_t row = (at + reversed(i, 4) * quarter) ^ centres;
			struct row bins = zip(row_load((const struct row *)rows + row));

			v_store(pairs, bins.re);
			v_store(pairs + LANES, bins.im);
		}
	}
}

static const struct channelize_kernels channelize_kernels = {
	.fold_frames = FOLD_FRAMES,
	.fold = fold_branches,
	.sort_bins = sort_bins,
	.add_powers = add_powers,
	.take_means = take_means,
};

#endif /* DMARING_CPU_CHANNELIZE_H */
