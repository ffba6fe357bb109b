// SPDX-License-Identifier: MIT
#include "dsp/segments.h"

#include "core/util.h"
#include "dsp/fftw.h"

#define MIN_FFT_SIZE 1024
#define MIN_INVERSE_SIZE 16
/* Longer transforms fall out of one cache after another, and repay their smaller overlap less. */
#define SMALL_FFT_SIZE 4096
#define MEDIUM_FFT_SIZE 16384
#define LARGE_FFT_SIZE (1 << 18)

struct segments dmaring_segments_choose(const struct plan *plan, const struct output *output)
{
	size_t reach = output->max_reach;
	size_t least = max_u64(power_of_two_from(2 * reach), MIN_FFT_SIZE);
	size_t size = max_u64(power_of_two_from(8 * reach), MIN_FFT_SIZE);
	struct segments segments = { .fold = 1 };

	if (least <= SMALL_FFT_SIZE)
		size = min_u64(size, SMALL_FFT_SIZE);
	if (size > MEDIUM_FFT_SIZE)
		size /= 2;
	if (size > LARGE_FFT_SIZE)
		size /= 2;
	while (size > least && (size - reach) * output->lanes > plan->max_block_frames)
		size /= 2;
	segments.fft_size = size;
	if (reach)
		segments.fold =
			min_u64(output->decimation & -output->decimation, size / MIN_INVERSE_SIZE);
	segments.lead = round_up_to(reach, segments.fold);
	segments.outputs = (size - 1 - segments.lead) / output->decimation + 1;
	return segments;
}
