/* SPDX-License-Identifier: MIT */
/* Sums of power. In float64 no square of a float32 overflows or is flushed, and no sum stalls. */
#ifndef DMARING_CPU_INTEGRATE_H
#define DMARING_CPU_INTEGRATE_H

#include "channelize-kernels.h"
#include "vector.h"

/* Frames that are read side by side: few enough for the CPU to prefetch them all. */
#define POWER_FRAMES 8
#define HALF_LANES (LANES / 2)

typedef double doubles __attribute__((vector_size(sizeof(vec)), aligned(8), may_alias));
typedef float half_vec __attribute__((vector_size(sizeof(vec) / 2), aligned(4), may_alias));

/* gcc would convert a wide vector in two halves. */
INLINE doubles load_doubles(const float *from)
{
#if defined(VECTOR_AVX512)
	return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(VECTOR_AVX2)
	return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
	return __builtin_convertvector(*(const half_vec *)from, doubles);
#endif
}

/* Sums LANES words over @frames, which lie @pitch words apart. */
INLINE void add_squares(doubles *low, doubles *high, const float *in, size_t frames, size_t pitch)
{
	for (; frames; frames--, in += pitch) {
		doubles a = load_doubles(in), b = load_doubles(in + HALF_LANES);

		*low += a * a;
		*high += b * b;
	}
}

/* The sums of adjacent lanes, of @low and then of @high. */
INLINE doubles add_pairs(doubles low, doubles high)
{
#define EVEN_DOUBLE(i) (2 * (i) - (i) % 2)
#define ODD_DOUBLE(i) (EVEN_DOUBLE(i) + 2)
	return (doubles)SHUFFLE((vec)low, (vec)high, EVEN_DOUBLE) +
	       (doubles)SHUFFLE((vec)low, (vec)high, ODD_DOUBLE);
}

INLINE void add_powers_as(double *sums, size_t count, const float *in, bool is_complex,
			  size_t frames, size_t pitch)
{
	size_t parts = 1 + is_complex, at = 0;

	for (; at + LANES / parts <= count; at += LANES / parts) {
		doubles low = { 0 }, high = { 0 }, *to = (doubles *)(sums + at);

		add_squares(&low, &high, in + at * parts, frames, pitch * parts);
		if (is_complex) {
			to[0] += add_pairs(low, high);
		} else {
			to[0] += low;
			to[1] += high;
		}
	}
	for (; at < count; at++) {
		double sum = 0;

		for (size_t frame = 0; frame < frames; frame++)
			sum += power_at(in, frame * pitch + at, is_complex);
		sums[at] += sum;
	}
}

static void add_powers(double *sums, size_t count, const float *in, bool is_complex, size_t frames,
		       size_t pitch)
{
	for (size_t done = 0; done < frames; done += POWER_FRAMES) {
		size_t some = frames - done < POWER_FRAMES ? frames - done : POWER_FRAMES;

		if (is_complex)
			add_powers_as(sums, count, in + 2 * done * pitch, true, some, pitch);
		else
			add_powers_as(sums, count, in + done * pitch, false, some, pitch);
	}
}

static void take_means(double *sums, size_t count, double scale, float *means)
{
	size_t at = 0;

	for (; at + HALF_LANES <= count; at += HALF_LANES) {
		doubles sum = *(doubles *)(sums + at);

		*(half_vec *)(means + at) =
			__builtin_convertvector(sum * scale + sum * 0, half_vec);
		*(doubles *)(sums + at) = (doubles){ 0 };
	}
	for (; at < count; at++) {
		means[at] = mean_of(sums[at], scale);
		sums[at] = 0;
	}
}

#endif /* DMARING_CPU_INTEGRATE_H */
