/* SPDX-License-Identifier: MIT */
/* The parts of dmaring spectrum: an analyser, and the two views that it feeds. */
#ifndef DMARING_CLI_SPECTRUM_H
#define DMARING_CLI_SPECTRUM_H

#include "plot/plot.h"

#define LEVEL_LABEL "level (dBFS)"

/* Cuts one channel into windows that overlap by half and never cross a gap. */
struct analyser {
	struct dmaring_stream stream;
	uint32_t channel;
	size_t size; /* of a window, in frames */
	uint64_t integration; /* each spectrum is the mean of so many windows */
	size_t bins;
	struct axis frequency; /* from the first bin to the last */
	struct axis levels; /* those asked for, if it has a label */

	float *power; /* of the latest spectrum, for each bin; a full-scale tone has 1 */
	uint64_t first_index; /* of that spectrum's first window */
	double *sum; /* of all spectra */
	float *peak;
	uint64_t spectra, nonfinite_spectra; /* the latter held a NaN or an infinity */

	/* One of these two makes the spectra. */
	struct dmaring_filter *filter;
	struct plain_fft *fft;
	float *samples;
	char *gathered;
	bool is_in_run; /* the next frame follows the last; clear it where frames are missing */
	uint64_t next_index; /* of the next spectrum's first window */
	uint64_t filter_index; /* of the filter's next input */
};

/* From one spectrum's first frame to the next one's. */
static inline uint64_t spectrum_step(const struct analyser *analyser)
{
	return analyser->integration * (analyser->size / 2);
}

/* The index in the middle of the latest spectrum. */
static inline uint64_t spectrum_index(const struct analyser *analyser)
{
	return analyser->first_index + (spectrum_step(analyser) + analyser->size / 2) / 2;
}

static inline bool integrates(const struct settings *settings)
{
	return settings->groups_given & OPTIONS_INTEGRATE;
}

static inline double bin_frequency(const struct analyser *analyser, size_t bin)
{
	const struct axis *axis = &analyser->frequency;

	return axis->first +
	       (axis->last - axis->first) * (double)bin / (double)(analyser->bins - 1);
}

/* A real tone has half its amplitude in its mirror image. This gives that power back to @bin. */
static inline float mirror_gain(const struct analyser *analyser, size_t bin)
{
	return analyser->bins <= analyser->size && bin && bin + 1 < analyser->bins ? 4 : 1;
}

struct view;

/* It prints any error. Close it either way. */
enum status analyser_open(struct analyser *analyser, const struct dmaring_source *source,
			  const struct settings *settings, size_t size);
void analyser_close(struct analyser *analyser);

/* Shows @view each spectrum that @span completes. Returns 0 or the library's error. */
int analyser_feed(struct analyser *analyser, const struct dmaring_span *span, struct view *view);

/* The mean power of all spectra. It overwrites `power`. */
const float *analyser_mean(struct analyser *analyser);

/* plain-fft.c: the same spectra as the channelizer's, for the sizes that it does not have. */
struct plain_fft *plain_fft_open(const double *window, size_t size, bool is_complex,
				 uint64_t integration);
void plain_fft_close(struct plain_fft *fft); /* accepts NULL */
void plain_fft_restart(struct plain_fft *fft);

/* Consumes frames from the front of @span. Returns the next spectrum, or NULL if it needs more. */
const float *plain_fft_next(struct plain_fft *fft, struct dmaring_span *span);

/* table.c: --csv, as picture_check() and picture_save(). */
enum status table_check(const struct settings *settings, const struct dmaring_source *source);
enum status table_save(const struct settings *settings, const struct analyser *analyser,
		       enum status status);

/* levels.c */
float decibels(float power);

/* Each of @columns takes the strongest of the values that fall in it, so that no tone is missed. */
void max_per_column(const float *values, size_t count, float *columns, size_t column_count);

/* The levels asked for, or else round ones from below the noise to above the peak of @power. */
struct axis level_axis(const struct analyser *analyser, const float *power);

/* From dark at the first of @levels to bright at the last. */
uint32_t heat_colour(const struct axis *levels, float power);

/* The picture and the terminal each embed this as their first member. */
struct view {
	/* These three are NULL if there is nothing to show but a table. */
	void (*spectrum)(struct view *view);
	void (*gap)(struct view *view, const struct dmaring_span *span);
	/* Shows what it has, and frees the view. Returns @status, unless that fails. */
	enum status (*close)(struct view *view, enum status status);
	/* After each read. False if it has enough windows for now. May be NULL. */
	bool (*tick)(struct view *view);

	struct analyser *analyser;
	const struct dmaring_source *source;
	const struct settings *settings;
	const char *about; /* the stream, in words */
};

/* These copy the data fields of @base. On failure they print the error and return NULL. */
struct view *open_picture_view(const struct view *base);
struct view *open_terminal_view(const struct view *base);

#endif /* DMARING_CLI_SPECTRUM_H */
