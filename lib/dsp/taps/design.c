// SPDX-License-Identifier: MIT
/* Designs a filter from bands: checks each, gives it default transitions, and combines them. */
#include "core/error.h"
#include "core/precision.h"
#include "dsp/taps/sinc.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ATTENUATION_DB 200
#define NOTCH_TRANSITION_HZ 0.5

static const char *const band_names[] = {
	[DMARING_LOWPASS] = "low-pass",	  [DMARING_HIGHPASS] = "high-pass",
	[DMARING_BANDPASS] = "band-pass", [DMARING_BANDSTOP] = "band-stop",
	[DMARING_PASSBAND] = "pass-band", [DMARING_NOTCH] = "notch",
};

static int check_frequency(const struct dmaring_design *design, uint32_t kind, double hz)
{
	double nyquist_hz = design->rate_hz / 2;
	bool is_signed = kind == DMARING_PASSBAND;

	if (!(hz > 0) && !is_signed)
		return dmaring_fail(EINVAL, "the %s frequency must be above 0 Hz, not %.10g",
				    band_names[kind], hz);
	if (!(fabs(hz) < nyquist_hz) && !(is_signed && fabs(hz) == nyquist_hz))
		return dmaring_fail(
			EINVAL,
			"the %s frequency of %.10g Hz is %s Nyquist: a rate of %.10g Hz holds only what is below %.10g Hz",
			band_names[kind], hz, fabs(hz) == nyquist_hz ? "at" : "beyond",
			design->rate_hz, nyquist_hz);
	return 0;
}

/* The edge whose transition runs from @hz towards @limit_hz, and may go no further. */
static int place_edge(struct edge *edge, const struct dmaring_design *design, uint32_t kind,
		      double hz, double limit_hz, bool rises)
{
	double room_hz = fabs(limit_hz - hz), width_hz = design->transition_hz;
	int ret = check_frequency(design, kind, hz);

	if (ret)
		return ret;
	if (width_hz == 0)
		width_hz = fmin(fmax(fabs(hz) / 4, 2), room_hz);
	if (width_hz > room_hz * (1 + 1e-12))
		return dmaring_fail(
			EINVAL,
			"a transition of %.10g Hz from the %s edge at %.10g Hz reaches beyond %s: there is room for %.10g Hz",
			width_hz, band_names[kind], hz, limit_hz == 0 ? "0 Hz" : "Nyquist",
			room_hz);
	*edge = (struct edge){
		.from_hz = limit_hz < hz ? hz - width_hz : hz,
		.to_hz = limit_hz < hz ? hz : hz + width_hz,
		.width_hz = width_hz,
		.rises = rises,
	};
	return 0;
}

static int add_filter(struct tap_buffer *buffer, const struct dmaring_design *design,
		      const struct ideal *ideal, bool always_kaiser)
{
	struct tap_buffer factor = { 0 };
	int ret;

	if (always_kaiser || design->transition_hz != 0 || design->attenuation_db != 0)
		ret = dmaring_kaiser(&factor, ideal,
				     design->attenuation_db != 0 ? design->attenuation_db :
								   DEFAULT_ATTENUATION_DB);
	else
		ret = dmaring_hamming(&factor, ideal);
	if (!ret)
		return dmaring_tap_buffer_convolve(buffer, &factor);
	free(factor.values);
	return ret;
}

static int add_band(struct tap_buffer *buffer, const struct dmaring_design *design,
		    const struct dmaring_band *band)
{
	uint32_t kind = band->kind;
	bool stops = kind == DMARING_BANDSTOP, is_signed = kind == DMARING_PASSBAND;
	double top_hz = design->rate_hz / 2, bottom_hz = is_signed ? -top_hz : 0;
	double outside_hz = design->rate_hz - (band->high_hz - band->low_hz);
	struct edge edges[2];
	struct ideal ideal = { design->rate_hz, edges, 0, is_signed };
	int ret = 0;

	if (kind != DMARING_LOWPASS && kind != DMARING_HIGHPASS && !(band->low_hz < band->high_hz))
		return dmaring_fail(EINVAL,
				    "the %s runs from %.10g to %.10g Hz: put the lower edge first",
				    band_names[kind], band->low_hz, band->high_hz);
	if (is_signed && outside_hz == 0)
		return dmaring_fail(EINVAL,
				    "the pass-band is the whole spectrum, so it removes nothing");
	/* A complex spectrum is a circle: from Nyquist, a transition goes on round it. */
	if (is_signed && band->low_hz == bottom_hz) {
		bottom_hz -= outside_hz / 2;
		top_hz -= outside_hz / 2;
	} else if (is_signed && band->high_hz == top_hz) {
		bottom_hz += outside_hz / 2;
		top_hz += outside_hz / 2;
	}
	if (kind != DMARING_LOWPASS)
		ret = place_edge(&edges[ideal.edge_count++], design, kind, band->low_hz, bottom_hz,
				 !stops);
	if (!ret && kind != DMARING_HIGHPASS)
		ret = place_edge(&edges[ideal.edge_count++], design, kind, band->high_hz, top_hz,
				 stops);
	return ret ? ret : add_filter(buffer, design, &ideal, stops || is_signed);
}

static int place_notch(struct edge *edges, const struct dmaring_design *design, double centre_hz)
{
	double width_hz = design->transition_hz != 0 ? design->transition_hz : NOTCH_TRANSITION_HZ;
	double half_hz =
		(design->notch_width_hz != 0 ? design->notch_width_hz : centre_hz / 200) / 2;
	double low_hz = centre_hz - half_hz - width_hz, high_hz = centre_hz + half_hz + width_hz;
	int ret = check_frequency(design, DMARING_NOTCH, centre_hz);

	if (ret)
		return ret;
	if (low_hz < 0 || high_hz > design->rate_hz / 2)
		return dmaring_fail(
			EINVAL,
			"the notch at %.10g Hz spans %.10g to %.10g Hz, which is beyond %s. Use --%s instead",
			centre_hz, low_hz, high_hz, low_hz < 0 ? "0 Hz" : "Nyquist",
			low_hz < 0 ? "highpass" : "lowpass");
	edges[0] = (struct edge){ low_hz, low_hz + width_hz, width_hz, false };
	edges[1] = (struct edge){ high_hz - width_hz, high_hz, width_hz, true };
	return 0;
}

static int compare_edges(const void *a, const void *b)
{
	double first = ((const struct edge *)a)->from_hz,
	       second = ((const struct edge *)b)->from_hz;

	return (first > second) - (first < second);
}

static int add_notches(struct tap_buffer *buffer, const struct dmaring_design *design)
{
	struct edge *edges = calloc(2 * design->band_count + 1, sizeof(*edges));
	struct ideal ideal = { .rate_hz = design->rate_hz, .edges = edges };
	int ret = edges ? 0 : dmaring_fail_memory();

	for (size_t i = 0; !ret && i < design->band_count; i++) {
		if (design->bands[i].kind != DMARING_NOTCH)
			continue;
		ret = place_notch(edges + ideal.edge_count, design, design->bands[i].centre_hz);
		ideal.edge_count += 2;
	}
	if (!ret)
		qsort(edges, ideal.edge_count / 2, 2 * sizeof(*edges), compare_edges);
	for (size_t i = 2; !ret && i < ideal.edge_count; i += 2) {
		if (edges[i].from_hz < edges[i - 1].to_hz)
			ret = dmaring_fail(
				EINVAL,
				"two notches overlap at %.10g Hz. Use one wider notch, or --bandstop",
				edges[i].from_hz);
	}
	if (!ret && ideal.edge_count)
		ret = add_filter(buffer, design, &ideal, false);
	else if (!ret && design->notch_width_hz != 0)
		ret = dmaring_fail(EINVAL, "--notch-width needs --notch");
	free(edges);
	return ret;
}

static int add_anti_alias(struct tap_buffer *buffer, const struct dmaring_design *design)
{
	double rate_hz = design->rate_hz != 0 ? design->rate_hz : 1;
	double stop_hz = rate_hz / design->decimation / 2;
	double width_hz = design->transition_hz != 0 ? design->transition_hz :
						       stop_hz * (1 - ANTI_ALIAS_PASS);
	struct edge edge = { stop_hz - width_hz, stop_hz, width_hz, false };
	int ret;

	if (width_hz >= stop_hz)
		return dmaring_fail(
			EINVAL,
			"a transition of %.10g Hz leaves nothing below the new Nyquist of %.10g Hz",
			width_hz, stop_hz);
	ret = add_filter(buffer, design, &(struct ideal){ rate_hz, &edge, 1, false }, true);
	if (ret == -EINVAL && design->transition_hz == 0)
		return dmaring_fail(
			EINVAL,
			"the anti-alias filter for --decimate %u needs more taps than the limit of %d. Decimate in two runs, widen --transition, or give --taps",
			design->decimation, DMARING_MAX_TAPS);
	return ret;
}

static int check_design(const struct dmaring_design *design)
{
	if (!(design->rate_hz > 0 && isfinite(design->rate_hz)) &&
	    (design->band_count || design->transition_hz != 0 || design->rate_hz != 0))
		return dmaring_fail(EINVAL,
				    "designing a filter needs the sample rate. Give --rate");
	if (!(design->transition_hz >= 0 && design->notch_width_hz >= 0))
		return dmaring_fail(EINVAL,
				    "the widths of a transition and a notch must be positive");
	if (!(design->attenuation_db >= 0 && design->attenuation_db <= MAX_ATTENUATION_DB))
		return dmaring_fail(EINVAL, "the attenuation must be between 0 and %d dB, not %g",
				    MAX_ATTENUATION_DB, design->attenuation_db);
	if (design->decimation > DMARING_MAX_DECIMATION)
		return dmaring_fail(EINVAL, "a decimation of %u is more than the limit of %d",
				    design->decimation, DMARING_MAX_DECIMATION);
	for (size_t i = 0; i < design->band_count; i++) {
		const struct dmaring_band *band = &design->bands[i];

		if (band->kind < DMARING_LOWPASS || band->kind > DMARING_NOTCH)
			return dmaring_fail(EINVAL, "%u is not a kind of band", band->kind);
		if (dmaring_check_reserved(band, "struct dmaring_band"))
			return -EINVAL;
	}
	if (design->base && dmaring_taps_check(design->base))
		return -EINVAL;
	return dmaring_check_reserved(design, "struct dmaring_design");
}

static int add_base(struct tap_buffer *buffer, const struct dmaring_taps *base)
{
	int ret = dmaring_tap_buffer_reset(buffer, base->count);

	for (size_t k = 0; !ret && k < base->count; k++)
		buffer->values[k] = tap_at(base, k);
	buffer->is_complex = base->is_complex;
	return ret;
}

static int add_all(struct tap_buffer *buffer, const struct dmaring_design *design)
{
	const struct dmaring_taps unit = { .values = &(const double){ 1 }, .count = 1 };
	bool has_base = design->base && design->base->count;
	int ret = has_base ? add_base(buffer, design->base) : 0;

	for (size_t i = 0; !ret && i < design->band_count; i++) {
		if (design->bands[i].kind != DMARING_NOTCH)
			ret = add_band(buffer, design, &design->bands[i]);
	}
	if (!ret)
		ret = add_notches(buffer, design);
	if (ret || design->band_count)
		return ret;
	if (!has_base && design->decimation > 1)
		return add_anti_alias(buffer, design);
	if (design->transition_hz != 0 || design->attenuation_db != 0)
		return dmaring_fail(
			EINVAL,
			"--transition and --attenuation need a filter to design, such as --lowpass");
	return has_base ? 0 : add_base(buffer, &unit);
}

static int design_one(struct dmaring_taps *taps, const struct dmaring_design *design)
{
	struct tap_buffer buffer = { 0 };
	int ret = add_all(&buffer, design);

	if (!ret)
		dmaring_tap_buffer_finish(&buffer, taps);
	free(buffer.values);
	return ret;
}

static int convolve_into(double complex *values, const struct dmaring_taps *own,
			 const struct dmaring_taps *shared)
{
	struct tap_buffer buffer = { 0 }, factor = { 0 };
	int ret = add_base(&buffer, own);

	/* A transform would round taps that nothing is to change. */
	if (!ret && !taps_copy(shared)) {
		ret = add_base(&factor, shared);
		if (!ret)
			ret = dmaring_tap_buffer_convolve(&buffer, &factor);
	}
	if (!ret)
		memcpy(values, buffer.values, buffer.count * sizeof(*values));
	free(buffer.values);
	return ret;
}

static int convolve_channels(struct dmaring_taps *taps, const struct dmaring_taps *base,
			     const struct dmaring_taps *shared)
{
	size_t count = base->count + shared->count - 1;
	struct tap_buffer all = { 0 };
	int ret;

	if (count * base->channels > MAX_TABLE_TAPS)
		return dmaring_fail(EINVAL,
				    "together these filters have %zu taps for each of %" PRIu64
				    " channels, more than the limit of %d in all",
				    count, base->channels, MAX_TABLE_TAPS);
	ret = dmaring_tap_buffer_reset(&all, count * base->channels);
	for (size_t i = 0; !ret && i < base->channels; i++) {
		const struct dmaring_taps own = taps_of_channel(base, i);

		ret = convolve_into(all.values + i * count, &own, shared);
	}
	if (!ret) {
		all.is_complex = base->is_complex || shared->is_complex;
		dmaring_tap_buffer_finish(&all, taps);
		taps->count = count;
		taps->channels = base->channels;
	}
	free(all.values);
	return ret;
}

static int design_channels(struct dmaring_taps *taps, const struct dmaring_design *design)
{
	struct dmaring_design without_base = *design;
	struct dmaring_taps shared = { 0 };
	int ret;

	without_base.base = NULL;
	without_base.decimation = 0;
	ret = design_one(&shared, &without_base);
	if (!ret)
		ret = convolve_channels(taps, design->base, &shared);
	dmaring_taps_free(&shared);
	return ret;
}

int dmaring_taps_design(struct dmaring_taps *taps, const struct dmaring_design *design)
{
	int ret = check_design(design);

	if (ret)
		return ret;
	return design->base && design->base->channels ? design_channels(taps, design) :
							design_one(taps, design);
}
