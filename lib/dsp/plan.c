// SPDX-License-Identifier: MIT
#include "dsp/plan.h"

#include "core/error.h"
#include "core/format.h"
#include "core/memory.h"
#include "core/util.h"
#include "dsp/fftw.h"
#include "dsp/taps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define KNOWN_FLAGS \
	(DMARING_FILTER_ZERO_PHASE | DMARING_FILTER_PAD_REFLECT | DMARING_FILTER_FLOAT64)
#define MIN_FFT_SIZE 1024
#define MIN_INVERSE_SIZE 16
/* Longer transforms fall out of one cache after another, and repay their smaller overlap less. */
#define SMALL_FFT_SIZE 4096
#define MEDIUM_FFT_SIZE 16384
#define LARGE_FFT_SIZE (1 << 18)
#define MAX_BLOCK_BYTES (32 * MIB)
/* Heads, and blocks in and out, that a filter and its caller keep at once. */
#define COPIES_IN_FLIGHT 4

static int check_config(const struct dmaring_stream *input,
			const struct dmaring_filter_config *config)
{
	int ret = dmaring_stream_check(input);

	if (!ret)
		ret = dmaring_taps_check(&config->taps);
	if (!ret)
		ret = dmaring_check_reserved(config, "struct dmaring_filter_config");
	if (ret)
		return ret;
	if (config->flags & ~KNOWN_FLAGS)
		return dmaring_fail(EINVAL, "unknown filter flags %#x",
				    config->flags & ~KNOWN_FLAGS);
	if (config->decimation > DMARING_MAX_DECIMATION)
		return dmaring_fail(EINVAL, "a decimation of %u is more than the limit of %d",
				    config->decimation, DMARING_MAX_DECIMATION);
	if ((config->flags & DMARING_FILTER_ZERO_PHASE) && config->taps.count &&
	    config->taps.count % 2 == 0)
		return dmaring_fail(EINVAL,
				    "--zero-phase needs an odd number of taps, and there are %zu",
				    config->taps.count);
	if (config->tune_hz != 0 && input->rate_hz == 0)
		return dmaring_fail(EINVAL, "--tune needs the sample rate. Give --rate");
	if (!(fabs(config->tune_hz) <= input->rate_hz / 2))
		return dmaring_fail(
			EINVAL,
			"tuning by %.10g Hz is beyond Nyquist: the stream holds %.10g Hz on each side of its centre, and --tune counts from there",
			config->tune_hz, input->rate_hz / 2);
	if (config->select_count > DMARING_MAX_CHANNELS || !config->select != !config->select_count)
		return dmaring_fail(EINVAL, "select 1 to %d channels", DMARING_MAX_CHANNELS);
	for (size_t i = 0; i < config->select_count; i++) {
		if (config->select[i] >= input->channels)
			return dmaring_fail(EINVAL,
					    "cannot select channel %u: the channels are 0 to %u",
					    config->select[i], input->channels - 1);
	}
	return 0;
}

static size_t widest_frame_bytes(const struct plan *plan)
{
	return max_u64(dmaring_stream_frame_bytes(&plan->in),
		       dmaring_stream_frame_bytes(&plan->out) / plan->decimation);
}

static void choose_sizes(struct plan *plan)
{
	size_t least = max_u64(power_of_two_from(2 * plan->reach), MIN_FFT_SIZE);
	size_t size = max_u64(power_of_two_from(8 * plan->reach), MIN_FFT_SIZE);

	if (least <= SMALL_FFT_SIZE)
		size = min_u64(size, SMALL_FFT_SIZE);
	if (size > MEDIUM_FFT_SIZE)
		size /= 2;
	if (size > LARGE_FFT_SIZE)
		size /= 2;
	while (size > least &&
	       (uint64_t)size * plan->lanes * widest_frame_bytes(plan) > MAX_BLOCK_BYTES)
		size /= 2;
	plan->fft_size = size;
	plan->fold = 1;
	if (plan_transforms(plan))
		plan->fold = min_u64(plan->decimation & -plan->decimation, size / MIN_INVERSE_SIZE);
	plan->lead = round_up_to(plan->reach, plan->fold);
	plan->segment_outputs = (size - 1 - plan->lead) / plan->decimation + 1;
}

static int check_memory(const struct plan *plan)
{
	uint64_t frame_bytes = dmaring_stream_frame_bytes(&plan->in);
	uint64_t out_frames = (plan->fft_size * plan->lanes + plan->reach) / plan->decimation;
	uint64_t needed = (uint64_t)plan->head_frames * plan->head_words * sizeof(double) +
			  frame_bytes * dmaring_plan_block_frames(plan, 0, 1) +
			  out_frames * dmaring_stream_frame_bytes(&plan->out);
	uint64_t available = dmaring_memory_available();

	needed = needed * COPIES_IN_FLIGHT + (uint64_t)plan->fft_size * 4 * sizeof(double complex);
	if (needed > available)
		return dmaring_fail(
			ENOMEM,
			"%zu taps on %u channels would need %" PRIu64 " MiB of memory, and %" PRIu64
			" MiB is available. Use fewer taps, or --select fewer channels",
			plan->reach + 1, plan->out.channels, needed / MIB, available / MIB);
	return 0;
}

/*
 * Tuning the input is the same as tuning the taps the other way and then the outputs, which are
 * fewer: y[m] = exp(-jwp) * sum of (h[k] exp(jwk)) x[p - k], at p = mD + c.
 */
static int make_spectrum(struct plan *plan, const struct dmaring_taps *taps)
{
	size_t size = plan->fft_size;
	double complex *spectrum = calloc(size, sizeof(*spectrum));
	double scale = plan_transforms(plan) ? 1.0 / (double)size : 1;
	int ret;

	plan->spectrum = fftwf_alloc_real(2 * size);
	if (!spectrum || !plan->spectrum) {
		free(spectrum);
		return dmaring_fail_memory();
	}
	for (size_t k = 0; k <= plan->reach; k++) {
		spectrum[k] = taps->count ? tap_at(taps, k) : 1;
		if (plan->tunes)
			spectrum[k] *= conj(phase_rotation(dmaring_phase_at(&plan->phase_step, k)));
	}
	ret = dmaring_fft_once(spectrum, size, FFTW_FORWARD);
	plan->offset_gain = spectrum[0];
	for (size_t i = 0; i < size; i++) {
		plan->spectrum[2 * i] = (float)(creal(spectrum[i]) * scale);
		plan->spectrum[2 * i + 1] = (float)(cimag(spectrum[i]) * scale);
	}
	free(spectrum);
	return ret;
}

int dmaring_plan_make(struct plan *plan, const struct dmaring_stream *input,
		      const struct dmaring_filter_config *config)
{
	bool is_complex = (input->format & DMARING_FORMAT_COMPLEX) || config->taps.is_complex ||
			  config->tune_hz != 0;
	int ret = check_config(input, config);

	if (ret)
		return ret;
	*plan = (struct plan){
		.in = *input,
		.reach = config->taps.count ? config->taps.count - 1 : 0,
		.decimation = config->decimation ? config->decimation : 1,
		.reflects = config->flags & DMARING_FILTER_PAD_REFLECT,
		.tunes = config->tune_hz != 0,
		.lanes = is_complex ? 1 : 2,
	};
	plan->advance = config->flags & DMARING_FILTER_ZERO_PHASE ? plan->reach / 2 : 0;
	plan->out = (struct dmaring_stream){
		.format = (config->flags & DMARING_FILTER_FLOAT64 ? DMARING_RF64_LE :
								    DMARING_RF32_LE) |
			  (is_complex ? DMARING_FORMAT_COMPLEX : 0),
		.channels = config->select ? config->select_count : input->channels,
		.rate_hz = input->rate_hz / (double)plan->decimation,
		.frequency_hz = input->frequency_hz + config->tune_hz,
	};
	plan->head_frames = plan->reflects ? 2 * plan->reach + 1 : plan->reach;
	plan->head_words = (size_t)plan->out.channels * format_parts(input->format);
	if (plan->tunes) {
		plan->phase_step = dmaring_phase_step(config->tune_hz, input->rate_hz);
		plan->output_phase_step = dmaring_phase_at(&plan->phase_step, plan->decimation);
	}
	choose_sizes(plan);
	ret = check_memory(plan);
	if (ret)
		return ret;

	plan->select = calloc(plan->out.channels, sizeof(*plan->select));
	if (!plan->select)
		return dmaring_fail_memory();
	for (uint32_t i = 0; i < plan->out.channels; i++)
		plan->select[i] = config->select ? config->select[i] : i;
	return make_spectrum(plan, &config->taps);
}

void dmaring_plan_free(struct plan *plan)
{
	free(plan->select);
	fftwf_free(plan->spectrum);
}

size_t dmaring_plan_block_frames(const struct plan *plan, size_t bytes, size_t rows)
{
	uint64_t row_frames = (uint64_t)plan_row_outputs(plan) * plan->decimation;
	uint64_t most = MAX_BLOCK_BYTES / widest_frame_bytes(plan);
	uint64_t count = max_u64(div_up(bytes / widest_frame_bytes(plan), row_frames),
				 div_up(rows, plan->out.channels));

	/* Where decimation skips most of the input, even one row may be too long for a block. */
	if (row_frames > max_u64(most, plan->fft_size * plan->lanes))
		return max_u64(most, plan->fft_size * plan->lanes);
	return row_frames * max_u64(1, min_u64(count, most / row_frames));
}

void dmaring_plan_describe(const struct plan *plan, const char *library, char *text, size_t size)
{
	if (plan_transforms(plan))
		snprintf(text, size, "%s overlap-save in transforms of %zu", library,
			 plan->fft_size);
	else
		snprintf(text, size, "one tap, so no transform");
}
