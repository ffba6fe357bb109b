// SPDX-License-Identifier: MIT
#include "dsp/gpu/spectra.h"

#include "core/error.h"
#include "dsp/fftw.h"
#include "dsp/gpu/matrix.h"

#include <stdlib.h>
#include <string.h>

/* kernels/cuda/shared-fft.cuh and split.cuh give the order. */
static size_t place_of_frequency(const struct kernel_plan *kplan, size_t frequency)
{
	size_t size = kplan_shared_size(kplan), rows = kplan->size / size,
	       lines = size / LINE_POINTS;
	size_t k = frequency / rows, k1 = k % lines, k2 = k / lines % 16, k3 = k / lines / 16;

	return frequency % rows * size + k3 / 2 * 32 * lines + 2 * (16 * k1 + k2) + k3 % 2;
}

/* The same for point @k of a line, among those of the threads that transform it. */
static size_t place_in_line(size_t k)
{
	return k % 16 * 16 + k / 16;
}

static void store_pair(float *pair, double complex value)
{
	pair[0] = (float)creal(value);
	pair[1] = (float)cimag(value);
}

/* Transforms @count lines of one tap set. With P phases, point j of line q meets tap j P - q. */
static int transform_lines(const struct kernel_plan *kplan, const struct response *response,
			   size_t set, double complex *lines, size_t count)
{
	const double complex *taps = response->tuned + set * (response->order + 1);
	size_t phases = kplan_phases(kplan), delay = kplan_delay(kplan, response);

	memset(lines, 0, count * LINE_POINTS * sizeof(*lines));
	for (size_t k = 0; k <= response->order; k++) {
		size_t j = div_up(delay + k, phases);

		for (size_t q = j * phases - (delay + k); q < count; q += phases, j++)
			lines[q * LINE_POINTS + j] = taps[k] / LINE_POINTS;
	}
	return dmaring_fft_rows(lines, LINE_POINTS, count, FFTW_FORWARD);
}

/* kernels/cuda/polyphase.cuh gives the order. */
static int polyphase_spectrum(const struct kernel_plan *kplan, const struct response *response,
			      size_t set, float *spectrum)
{
	double complex *lines = calloc(kplan_spectrum_points(kplan), sizeof(*lines));
	int ret;

	if (!lines)
		return dmaring_fail_memory();
	ret = transform_lines(kplan, response, set, lines, kplan_phases(kplan));
	for (size_t i = 0; i < kplan_spectrum_points(kplan); i++) {
		size_t phase = i / LINE_POINTS, place = place_in_line(i % LINE_POINTS);

		store_pair(spectrum + 4 * (phase / 2 * LINE_POINTS + place) + phase % 2 * 2,
			   lines[i]);
	}
	free(lines);
	return ret;
}

/* kernels/cuda/matrix.cuh gives the order. */
static int matrix_spectrum(const struct kernel_plan *kplan, const struct response *response,
			   float *spectrum)
{
	size_t count = 2 * kplan_phases(kplan) - kplan->fold;
	size_t summed = summed_channels(kplan->output), all = matrix_spectrum_lines(kplan);
	double complex *lines = calloc(count * LINE_POINTS, sizeof(*lines));
	int ret = 0;

	if (!lines)
		return dmaring_fail_memory();
	memset(spectrum, 0, kplan->table_bytes);
	for (size_t channel = 0; !ret && channel < summed; channel++) {
		if (channel < response->sets)
			ret = transform_lines(kplan, response, channel, lines, count);
		for (size_t i = 0; i < count * LINE_POINTS; i++) {
			size_t line = i / LINE_POINTS * summed + channel;
			size_t place = place_in_line(i % LINE_POINTS), group = place / GROUP_POINTS;

			store_pair(spectrum + 2 * ((group * all + line) * GROUP_POINTS +
						   place % GROUP_POINTS),
				   lines[i]);
		}
	}
	free(lines);
	return ret;
}

static int natural_spectrum(const struct kernel_plan *kplan, const struct response *response,
			    size_t set, float *spectrum)
{
	struct response own = *response;

	own.tuned += set * (response->order + 1);
	return dmaring_response_spectrum(&own, kplan->size, kplan_delay(kplan, response), spectrum);
}

int dmaring_kplan_spectrum(const struct kernel_plan *kplan, const struct response *response,
			   size_t set, float *spectrum)
{
	float *natural;
	int ret;

	if (kplan->method == METHOD_ONE_TAP)
		return 0;
	if (kplan->method == METHOD_GENERAL)
		return natural_spectrum(kplan, response, set, spectrum);
	if (kplan->method == METHOD_POLYPHASE)
		return polyphase_spectrum(kplan, response, set, spectrum);
	if (kplan->method == METHOD_MATRIX)
		return matrix_spectrum(kplan, response, spectrum);
	natural = calloc(kplan->size, 2 * sizeof(float));
	if (!natural)
		return dmaring_fail_memory();
	ret = natural_spectrum(kplan, response, set, natural);
	for (size_t k = 0; k < kplan->size; k++)
		memcpy(spectrum + 2 * place_of_frequency(kplan, k), natural + 2 * k,
		       2 * sizeof(float));
	free(natural);
	return ret;
}

void dmaring_kplan_store_twiddle(float *entry, size_t entries, size_t size, size_t power)
{
	for (size_t level = 0; level < 2 * TWIDDLE_PAIRS; level++) {
		double complex twiddle = phase_rotation((power << level) * (UINT64_MAX / size + 1));

		store_pair(entry + level / 2 * 4 * entries + level % 2 * 2, twiddle);
	}
}

void dmaring_kplan_shared_twiddles(const struct kernel_plan *kplan, float *twiddles)
{
	size_t size = kplan_shared_size(kplan), lines = size / LINE_POINTS;

	for (size_t i = 0; i < SHARED_TWIDDLES; i++) {
		const size_t powers[TWIDDLED_PASSES] = {
			[FORWARD_MIDDLE] = 16 * i,
			[FORWARD_LAST] = i / 16 + lines * (i % 16),
			[INVERSE_MIDDLE] = lines * i,
			[INVERSE_LAST] = i,
		};

		for (size_t pass = 0; pass < TWIDDLED_PASSES; pass++)
			dmaring_kplan_store_twiddle(
				twiddles + 4 * (pass * TWIDDLE_PAIRS * SHARED_TWIDDLES + i),
				SHARED_TWIDDLES, size, powers[pass]);
	}
}

void dmaring_kplan_column_twiddles(const struct kernel_plan *kplan, float *twiddles)
{
	for (size_t i = 0; i < COLUMN_TWIDDLES; i++)
		dmaring_kplan_store_twiddle(twiddles + 4 * i, COLUMN_TWIDDLES, kplan->size, i);
}
