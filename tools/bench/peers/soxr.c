// SPDX-License-Identifier: MIT
/* libsoxr on one thread, from interleaved float32 to the same, for soxr.py. */
#include <soxr.h>
#include <sys/types.h>

/* Pieces of this length keep its buffers in the cache. Much longer ones are a third slower. */
#define PIECE_FRAMES 4096

struct peer_settings {
	double precision_bits;
	double passband_end; /* this and the next as shares of the lower Nyquist frequency */
	double stopband_begin;
};

/* Returns NULL if the settings are refused. */
soxr_t peer_open(unsigned int up, unsigned int down, unsigned int channels,
		 const struct peer_settings *settings);

/* NULL for @in ends the stream. Returns how many frames it gave, or -1. */
ssize_t peer_resample(soxr_t resampler, size_t channels, const float *in, size_t frames, float *out,
		      size_t room_frames);

soxr_t peer_open(unsigned int up, unsigned int down, unsigned int channels,
		 const struct peer_settings *settings)
{
	soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, SOXR_ROLLOFF_NONE);

	quality.precision = settings->precision_bits;
	quality.passband_end = settings->passband_end;
	quality.stopband_begin = settings->stopband_begin;
	return soxr_create(down, up, channels, NULL, NULL, &quality, NULL);
}

ssize_t peer_resample(soxr_t resampler, size_t channels, const float *in, size_t frames, float *out,
		      size_t room_frames)
{
	size_t at = 0, filled = 0, made;

	do {
		size_t piece = frames - at < PIECE_FRAMES ? frames - at : PIECE_FRAMES;

		if (soxr_process(resampler, in ? in + at * channels : NULL, piece, NULL,
				 out + filled * channels, room_frames - filled, &made))
			return -1;
		at += piece;
		filled += made;
	} while (at < frames);
	return (ssize_t)filled;
}
