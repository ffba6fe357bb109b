// SPDX-License-Identifier: MIT
/*
 * Power spectra of one channel, from the library's channelizer and integrator. With the window as
 * its prototype and twofold oversampling, each frame of the channelizer is one window's transform.
 */
#include "spectrum/spectrum.h"
#include "status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_FRAMES 65536
/* Each run of frames is placed so that its first window starts this spectrum of the filter's. */
#define FIRST_SPECTRUM 2

static bool is_complex(const struct analyser *analyser)
{
	return analyser->stream.format & DMARING_FORMAT_COMPLEX;
}

static uint32_t float_format(const struct analyser *analyser)
{
	return is_complex(analyser) ? DMARING_CF32_LE : DMARING_RF32_LE;
}

/* The four-term Blackman-Harris window, whose side lobes are 92 dB down. Last sample first. */
static double *make_window(size_t size)
{
	static const double terms[] = { 0.35875, -0.48829, 0.14128, -0.01168 };
	double *window = check_alloc(calloc(size, sizeof(*window)));

	for (size_t i = 0; window && i < size; i++) {
		for (size_t k = 0; k < ARRAY_SIZE(terms); k++)
			window[i] +=
				terms[k] * cos(2 * M_PI * (double)(k * (i + 1)) / (double)size);
		window[i] /= terms[0] * (double)size;
	}
	return window;
}

static bool suits_channelizer(size_t size)
{
	size_t rest = size;

	for (size_t factor = 2; factor <= 5; factor++) {
		while (rest % factor == 0)
			rest /= factor;
	}
	return rest == 1 && size <= DMARING_MAX_BANDS;
}

static enum status open_filter(struct analyser *analyser, const double *window,
			       struct dmaring_engine_config engine, uint64_t frames)
{
	const struct dmaring_stream input = { .format = float_format(analyser),
					      .channels = 1,
					      .rate_hz = analyser->stream.rate_hz };
	const struct dmaring_channelizer channelizer = {
		.bands = (uint32_t)analyser->size,
		.oversample = 2,
		.prototype = { .values = window, .count = analyser->size },
	};
	const struct dmaring_filter_config config = { .channelizer = &channelizer,
						      .integration = analyser->integration };
	int ret;

	engine.expected_frames = frames;
	ret = dmaring_filter_open(&analyser->filter, &input, &config, &engine);
	return ret ? fail(ret) : STATUS_OK;
}

static enum status open_transform(struct analyser *analyser, const struct settings *settings,
				  uint64_t frames)
{
	double *window = make_window(analyser->size);
	enum status status;

	if (!window)
		return STATUS_FAILED;
	if (suits_channelizer(analyser->size)) {
		status = open_filter(analyser, window, settings->engine, frames);
	} else if (settings->engine.engine == DMARING_ENGINE_GPU) {
		status = usage_error("on the GPU, --fft must be a product of 2, 3 and 5, up to %d",
				     DMARING_MAX_BANDS);
	} else {
		analyser->fft = check_alloc(plain_fft_open(
			window, analyser->size, is_complex(analyser), analyser->integration));
		status = analyser->fft ? STATUS_OK : STATUS_FAILED;
	}
	free(window);
	return status;
}

static enum status set_integration(struct analyser *analyser, const struct settings *settings)
{
	double seconds = settings->filter.integration_s, step = (double)analyser->size / 2;
	double windows = seconds != 0 ? rint(seconds * analyser->stream.rate_hz / step) :
					fmax((double)settings->filter.integration, 1);

	if (seconds != 0 && analyser->stream.rate_hz == 0)
		return usage_error(
			"--integrate for a time needs the sample rate. Give --rate, or a number of windows");
	if (windows < 1)
		return usage_error(
			"--integrate for %g s is less than the %g s from one window to the next. Lower --fft",
			seconds, step / analyser->stream.rate_hz);
	if (windows * step > (double)DMARING_MAX_INTEGRATION)
		return usage_error("--integrate over %.15g samples is more than the limit of 2^48",
				   windows * step);
	analyser->integration = (uint64_t)windows;
	return STATUS_OK;
}

enum status analyser_open(struct analyser *analyser, const struct dmaring_source *source,
			  const struct settings *settings, size_t size)
{
	const struct dmaring_source_info *info = dmaring_source_info(source);
	const double *offsets_hz = dmaring_source_channel_offsets(source);
	double centre_hz =
		info->stream.frequency_hz + (offsets_hz ? offsets_hz[settings->channel] : 0);
	bool has_two_sides = info->stream.format & DMARING_FORMAT_COMPLEX;
	size_t bins = (has_two_sides ? size : size / 2) + 1;
	enum status status;

	*analyser = (struct analyser){
		.stream = info->stream,
		.channel = settings->channel,
		.size = size,
		.bins = bins,
		.frequency = frequency_axis(info->stream.rate_hz, centre_hz, has_two_sides),
		.levels = { .first = settings->low_db,
			    .last = settings->high_db,
			    .label = settings->low_db < settings->high_db ? LEVEL_LABEL : NULL },
		.power = calloc(bins, sizeof(float)),
		.sum = calloc(bins, sizeof(double)),
		.peak = calloc(bins, sizeof(float)),
		.samples = calloc(CHUNK_FRAMES, 2 * sizeof(float)),
		.gathered = calloc(CHUNK_FRAMES, dmaring_format_sample_bytes(info->stream.format)),
	};
	if (!analyser->power || !analyser->sum || !analyser->peak || !analyser->samples ||
	    !analyser->gathered)
		return failure("out of memory");
	status = set_integration(analyser, settings);
	return status ? status : open_transform(analyser, settings, info->frames);
}

void analyser_close(struct analyser *analyser)
{
	dmaring_filter_close(analyser->filter);
	plain_fft_close(analyser->fft);
	free(analyser->power);
	free(analyser->sum);
	free(analyser->peak);
	free(analyser->samples);
	free(analyser->gathered);
}

/* A filter would keep a window of every channel, so the one is picked here. */
static void pick_channel(struct analyser *analyser, const char *from, size_t frames)
{
	size_t sample_bytes = dmaring_format_sample_bytes(analyser->stream.format);
	size_t frame_bytes = sample_bytes * analyser->stream.channels;
	struct dmaring_stream one = analyser->stream;

	if (one.channels > 1) {
		for (size_t i = 0; i < frames; i++)
			memcpy(analyser->gathered + i * sample_bytes,
			       from + i * frame_bytes + analyser->channel * sample_bytes,
			       sample_bytes);
		from = analyser->gathered;
		one.channels = 1;
	}
	dmaring_convert(&one, from, frames, float_format(analyser), analyser->samples);
}

/* The last bin of a complex spectrum is its first again, and is not among the @bands. */
static void add_spectrum(struct analyser *analyser, const float *bands, struct view *view)
{
	float total = 0;

	analyser->first_index = analyser->next_index;
	analyser->next_index += spectrum_step(analyser);
	for (size_t i = 0; i < analyser->bins; i++) {
		analyser->power[i] = mirror_gain(analyser, i) * bands[i < analyser->size ? i : 0];
		total += analyser->power[i];
	}
	if (!isfinite(total)) {
		analyser->nonfinite_spectra++;
		return;
	}
	analyser->spectra++;
	for (size_t i = 0; i < analyser->bins; i++) {
		analyser->sum[i] += analyser->power[i];
		if (analyser->power[i] > analyser->peak[i])
			analyser->peak[i] = analyser->power[i];
	}
	if (view->spectrum)
		view->spectrum(view);
}

static int start_run(struct analyser *analyser, uint64_t index)
{
	analyser->is_in_run = true;
	analyser->next_index = index;
	if (analyser->fft) {
		plain_fft_restart(analyser->fft);
		return 0;
	}
	/* A frame of the channelizer has the index of its window's last sample. */
	analyser->filter_index = FIRST_SPECTRUM * spectrum_step(analyser) + 1 - analyser->size;
	return dmaring_filter_restart(analyser->filter);
}

static int transform(struct analyser *analyser, size_t frames, struct view *view)
{
	struct dmaring_span in = { .data = analyser->samples,
				   .frames = frames,
				   .index = analyser->filter_index },
			    out;
	size_t bands = analyser->bins - is_complex(analyser);
	int ret;

	if (analyser->fft) {
		for (const float *spectrum; (spectrum = plain_fft_next(analyser->fft, &in));)
			add_spectrum(analyser, spectrum, view);
		return 0;
	}
	analyser->filter_index += frames;
	ret = dmaring_filter_process(analyser->filter, &in, &out);
	for (size_t i = 0; !ret && i < out.frames; i++) {
		if (out.index + i >= FIRST_SPECTRUM)
			add_spectrum(analyser, (const float *)out.data + i * bands, view);
	}
	return ret;
}

int analyser_feed(struct analyser *analyser, const struct dmaring_span *span, struct view *view)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(&analyser->stream);
	int ret = analyser->is_in_run ? 0 : start_run(analyser, span->index);

	for (size_t done = 0; !ret && done < span->frames; done += CHUNK_FRAMES) {
		size_t frames =
			span->frames - done < CHUNK_FRAMES ? span->frames - done : CHUNK_FRAMES;

		pick_channel(analyser, (const char *)span->data + done * frame_bytes, frames);
		ret = transform(analyser, frames, view);
	}
	return ret;
}

const float *analyser_mean(struct analyser *analyser)
{
	for (size_t i = 0; i < analyser->bins; i++)
		analyser->power[i] = (float)(analyser->sum[i] / (double)analyser->spectra);
	return analyser->power;
}
