/* SPDX-License-Identifier: MIT */
/* A filter's taps: designed from bands, or read from a file. docs/filter.md has the rules. */
#ifndef DMARING_TAPS_H
#define DMARING_TAPS_H

#include <dmaring/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DMARING_MAX_TAPS (1 << 20)
#define DMARING_MAX_DECIMATION 65536

/* Fill this in for your own taps. Those from the functions below need dmaring_taps_free(). */
struct dmaring_taps {
	const double *values; /* real and imaginary parts in turn, if complex */
	size_t count;
	bool is_complex;
	/* If not 0, each channel has `count` taps of its own, and they follow one another. */
	uint64_t channels;
	uint64_t reserved[1];
};

enum dmaring_band_kind {
	DMARING_LOWPASS = 1, /* passes up to high_hz */
	DMARING_HIGHPASS = 2, /* passes from low_hz */
	DMARING_BANDPASS = 3, /* passes low_hz to high_hz */
	DMARING_BANDSTOP = 4, /* removes low_hz to high_hz */
	DMARING_PASSBAND = 5, /* passes signed low_hz to high_hz, but not their mirror image */
	DMARING_NOTCH = 6, /* removes a narrow band about centre_hz */
};

struct dmaring_band {
	uint32_t kind; /* enum dmaring_band_kind */
	double low_hz;
	double high_hz;
	double centre_hz;
	uint64_t reserved[2];
};

struct dmaring_design {
	double rate_hz;
	const struct dmaring_band *bands; /* notches form one filter; the others are convolved */
	size_t band_count;
	const struct dmaring_taps *base; /* to convolve with, channel by channel; or NULL */
	double notch_width_hz; /* 0: 1/200 of each centre */
	double transition_hz; /* this or the next, if not 0, selects Kaiser's design over MNE's */
	double attenuation_db;
	uint32_t decimation; /* with no bands and no base, design its anti-alias filter */
	uint64_t reserved[8];
};

/* With nothing to design, the result is a single tap of 1. */
int dmaring_taps_design(struct dmaring_taps *taps, const struct dmaring_design *design);

/* Reads taps from decimal text, .npy, .coe, .mif, .fcf or WAV. Write complex ones as 0.5-0.25j. */
int dmaring_taps_load(struct dmaring_taps *taps, const char *path);

/*
 * The same, for a file that may not state its form. @format is what --taps-format takes, or NULL:
 * "hex:BITS" or "bin:BITS" for words in two's complement, "decimal", or a format of raw samples
 * such as "rf32_le". A file that states another rate than @rate_hz is refused, unless that is 0.
 */
int dmaring_taps_load_as(struct dmaring_taps *taps, const char *path, const char *format,
			 double rate_hz);

/*
 * The same for taps that differ between channels, which sets taps->channels. Each channel's are a
 * column of a table in text or of a .npy array, or a channel of a WAV file.
 */
int dmaring_taps_load_channels(struct dmaring_taps *taps, const char *path, const char *format,
			       double rate_hz);

/* Frees and zeroes @taps. Accepts zeroed taps, but not taps that you filled in yourself. */
void dmaring_taps_free(struct dmaring_taps *taps);

#ifdef __cplusplus
}
#endif

#endif /* DMARING_TAPS_H */
