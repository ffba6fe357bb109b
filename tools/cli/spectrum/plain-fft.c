// SPDX-License-Identifier: MIT
/* Spectra through FFTW, for windows that are too long for the channelizer or have other factors. */
#include "spectrum/spectrum.h"

#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

struct plain_fft {
	size_t size, words; /* frames in a window, and words in a frame */
	size_t held; /* frames of the partial window */
	uint64_t integration, windows; /* in a mean, and in `sum` so far */
	float *taper, *samples, *mean;
	double *sum;
	fftwf_complex *work;
	fftwf_plan plan;
};

static size_t band_count(const struct plain_fft *fft)
{
	return fft->words == 2 ? fft->size : fft->size / 2 + 1;
}

struct plain_fft *plain_fft_open(const double *window, size_t size, bool is_complex,
				 uint64_t integration)
{
	struct plain_fft *fft = malloc(sizeof(*fft));

	if (!fft)
		return NULL;
	*fft = (struct plain_fft){
		.size = size,
		.words = is_complex ? 2 : 1,
		.integration = integration,
		.taper = calloc(size, sizeof(float)),
		.samples = calloc(2 * size, sizeof(float)),
		.mean = calloc(size, sizeof(float)),
		.sum = calloc(size, sizeof(double)),
		.work = fftwf_alloc_complex(size),
	};
	if (fft->taper && fft->samples && fft->mean && fft->sum && fft->work)
		fft->plan = is_complex ? fftwf_plan_dft_1d((int)size, fft->work, fft->work,
							   FFTW_FORWARD, FFTW_ESTIMATE) :
					 fftwf_plan_dft_r2c_1d((int)size, (float *)fft->work,
							       fft->work, FFTW_ESTIMATE);
	if (!fft->plan) {
		plain_fft_close(fft);
		return NULL;
	}
	for (size_t i = 0; i < size; i++)
		fft->taper[i] = (float)window[size - 1 - i];
	return fft;
}

void plain_fft_close(struct plain_fft *fft)
{
	if (!fft)
		return;
	if (fft->plan)
		fftwf_destroy_plan(fft->plan);
	fftwf_free(fft->work);
	free(fft->taper);
	free(fft->samples);
	free(fft->mean);
	free(fft->sum);
	free(fft);
}

void plain_fft_restart(struct plain_fft *fft)
{
	fft->held = fft->windows = 0;
}

static void add_window(struct plain_fft *fft)
{
	size_t size = fft->size, words = fft->words, first = words == 2 ? size / 2 : 0;
	float *in = (float *)fft->work;

	for (size_t i = 0; i < size * words; i++)
		in[i] = fft->samples[i] * fft->taper[i >> (words - 1)];
	fftwf_execute(fft->plan);
	for (size_t i = 0; i < band_count(fft); i++) {
		const float *bin = fft->work[first + i - (first + i < size ? 0 : size)];

		fft->sum[i] = (fft->windows ? fft->sum[i] : 0) + bin[0] * bin[0] + bin[1] * bin[1];
	}
	fft->windows++;
	fft->held = size / 2;
	memcpy(fft->samples, fft->samples + fft->held * words, fft->held * words * sizeof(float));
}

const float *plain_fft_next(struct plain_fft *fft, struct dmaring_span *span)
{
	while (span->frames && fft->windows < fft->integration) {
		size_t room = fft->size - fft->held,
		       frames = span->frames < room ? span->frames : room;

		memcpy(fft->samples + fft->held * fft->words, span->data,
		       frames * fft->words * sizeof(float));
		span->data = (const float *)span->data + frames * fft->words;
		span->frames -= frames;
		fft->held += frames;
		if (fft->held == fft->size)
			add_window(fft);
	}
	if (fft->windows < fft->integration)
		return NULL;
	for (size_t i = 0; i < band_count(fft); i++)
		fft->mean[i] = (float)(fft->sum[i] / (double)fft->windows);
	fft->windows = 0;
	return fft->mean;
}
