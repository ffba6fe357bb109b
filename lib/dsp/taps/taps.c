// SPDX-License-Identifier: MIT
/* Checks taps, and convolves buffers of them. */
#include "dsp/taps/taps.h"

#include "core/error.h"
#include "core/util.h"
#include "dsp/fftw.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int dmaring_taps_check(const struct dmaring_taps *taps)
{
	if (taps->count > DMARING_MAX_TAPS)
		return dmaring_fail(EINVAL, "%zu taps are more than the limit of %d", taps->count,
				    DMARING_MAX_TAPS);
	if (taps->count && !taps->values)
		return dmaring_fail(EINVAL, "the taps have a count and no values");
	if (taps->channels > DMARING_MAX_STREAM_CHANNELS || (taps->channels && !taps->count))
		return dmaring_fail(EINVAL,
				    "--channel-taps needs taps for each of 1 to %d channels",
				    DMARING_MAX_STREAM_CHANNELS);
	for (size_t k = 0; k < taps->count * max_u64(taps->channels, 1); k++) {
		if (cabs(tap_at(taps, k)) <= FLT_MAX)
			continue;
		if (taps->channels)
			return dmaring_fail(EINVAL,
					    "tap %zu of channel %zu is not a finite 32-bit number",
					    k % taps->count, k / taps->count);
		return dmaring_fail(EINVAL, "tap %zu is not a finite 32-bit number", k);
	}
	return dmaring_check_reserved(taps, "struct dmaring_taps");
}

void dmaring_taps_free(struct dmaring_taps *taps)
{
	free((void *)taps->values);
	*taps = (struct dmaring_taps){ 0 };
}

int dmaring_tap_buffer_reset(struct tap_buffer *buffer, size_t count)
{
	free(buffer->values);
	*buffer = (struct tap_buffer){ .values = calloc(count, sizeof(*buffer->values)),
				       .count = count };
	return buffer->values ? 0 : dmaring_fail_memory();
}

static int transform(struct tap_buffer *buffer, size_t size)
{
	double complex *values = realloc(buffer->values, size * sizeof(*values));

	if (!values)
		return dmaring_fail_memory();
	buffer->values = values;
	memset(values + buffer->count, 0, (size - buffer->count) * sizeof(*values));
	return dmaring_fft_once(values, size, FFTW_FORWARD);
}

static int convolve(struct tap_buffer *buffer, struct tap_buffer *factor)
{
	size_t count = buffer->count + factor->count - 1, size = power_of_two_from(count);
	int ret;

	if (count > DMARING_MAX_TAPS)
		return dmaring_fail(
			EINVAL, "together these filters have %zu taps, more than the limit of %d",
			count, DMARING_MAX_TAPS);
	ret = transform(buffer, size);
	if (!ret)
		ret = transform(factor, size);
	if (ret)
		return ret;
	for (size_t i = 0; i < size; i++)
		buffer->values[i] *= factor->values[i] / (double)size;
	buffer->count = count;
	buffer->is_complex |= factor->is_complex;
	return dmaring_fft_once(buffer->values, size, FFTW_BACKWARD);
}

int dmaring_tap_buffer_convolve(struct tap_buffer *buffer, struct tap_buffer *factor)
{
	int ret = 0;

	if (buffer->values) {
		ret = convolve(buffer, factor);
		free(factor->values);
	} else {
		*buffer = *factor;
	}
	*factor = (struct tap_buffer){ 0 };
	return ret;
}

void dmaring_tap_buffer_finish(struct tap_buffer *buffer, struct dmaring_taps *taps)
{
	double *values = (double *)buffer->values;

	for (size_t k = 0; !buffer->is_complex && k < buffer->count; k++)
		values[k] = values[2 * k];
	*taps = (struct dmaring_taps){
		.values = values,
		.count = buffer->count,
		.is_complex = buffer->is_complex,
	};
	*buffer = (struct tap_buffer){ 0 };
}
