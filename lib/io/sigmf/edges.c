// SPDX-License-Identifier: MIT
#include "io/sigmf/edges.h"

#include "io/sigmf/sigmf.h"
#include "io/sink/file.h"

#include <math.h>

#define LOWER_EDGE "core:freq_lower_edge"
#define UPPER_EDGE "core:freq_upper_edge"
#define DROPPED "annotations whose band the filter stops are dropped"

struct band {
	double low_hz, high_hz;
};

static bool lies_within(struct band band, double centre_hz, double half_hz)
{
	return band.low_hz >= centre_hz - half_hz && band.high_hz <= centre_hz + half_hz;
}

static bool overlaps(struct band band, double centre_hz, double half_hz)
{
	return band.high_hz >= centre_hz - half_hz && band.low_hz <= centre_hz + half_hz;
}

/* What the writer of @band took for the input's centre, or NaN if nothing fits. */
static double reference_of(struct band band, double stated_hz, double read_hz, double half_hz)
{
	if (!lies_within(band, stated_hz, half_hz) && lies_within(band, read_hz, half_hz))
		return read_hz;
	if (overlaps(band, stated_hz, half_hz))
		return stated_hz;
	if (overlaps(band, read_hz, half_hz))
		return read_hz;
	/* Some writers give edges relative to the centre, though they know the centre. */
	return lies_within(band, 0, half_hz) ? 0 : NAN;
}

static bool has_subbands(const struct filter_chain *chain)
{
	for (size_t i = 0; i < chain->count; i++) {
		if (chain->filters[i].subband_count)
			return true;
	}
	return false;
}

/* @band is relative to the input's centre. */
static bool is_left(struct edge_fitter *fitter, struct band band)
{
	const struct filter_chain *chain = fitter->sink->chain;
	double half_hz = fitter->half_hz;
	double low_hz = fmax(band.low_hz, -half_hz), high_hz = fmin(band.high_hz, half_hz);

	/* The taps do not tell which band they stop in channels of different frequencies. */
	if (fitter->input->channel_offsets_hz)
		return true;
	if (!has_subbands(chain) &&
	    overlaps(band, dmaring_filter_chain_tune_hz(chain), ratio_scale(chain->ratio, half_hz)))
		return true;
	/* A real signal is also at the negative frequencies. */
	return dmaring_passbands_overlap(&fitter->passbands, low_hz, high_hz) ||
	       (!(fitter->read.format & DMARING_FORMAT_COMPLEX) &&
		dmaring_passbands_overlap(&fitter->passbands, -high_hz, -low_hz));
}

static bool is_overridden(const struct edge_fitter *fitter)
{
	return fitter->read.frequency_hz != fitter->input->stream.frequency_hz;
}

static bool has_new_band(const struct edge_fitter *fitter)
{
	const struct filter_chain *chain = fitter->sink->chain;

	return is_overridden(fitter) || fitter->settled_position || has_subbands(chain) ||
	       chain->ratio.down != chain->ratio.up || dmaring_filter_chain_tune_hz(chain) != 0;
}

void dmaring_sigmf_edges_open(struct edge_fitter *fitter, const struct sigmf_metadata *input,
			      const struct dmaring_stream *read, const struct dmaring_sink *sink)
{
	double farthest_hz = 0;

	for (size_t i = 0; input->channel_offsets_hz && i < read->channels; i++)
		farthest_hz = fmax(farthest_hz, fabs(input->channel_offsets_hz[i]));
	*fitter = (struct edge_fitter){
		.input = input,
		.sink = sink,
		.read = *read,
		.half_hz = farthest_hz + read->rate_hz / 2,
		.passbands = { .chain = sink->chain, .rate_hz = read->rate_hz },
	};
}

bool dmaring_sigmf_fit_edges(struct edge_fitter *fitter, const struct sigmf_annotation *from,
			     uint64_t position, json_t *copy)
{
	const json_t *lower = json_object_get(copy, LOWER_EDGE);
	const json_t *upper = json_object_get(copy, UPPER_EDGE);
	struct band band = { fmin(json_number_value(lower), json_number_value(upper)),
			     fmax(json_number_value(lower), json_number_value(upper)) };
	const struct sigmf_metadata *input = fitter->input;
	double stated_hz, read_hz, reference_hz = NAN;
	size_t first, last;

	if (!json_is_number(lower) || !json_is_number(upper) || !has_new_band(fitter))
		return true;
	first = capture_at(input, RATIO_ONE, from->start);
	last = from->end > from->start ? capture_at(input, RATIO_ONE, from->end - 1) : first;
	stated_hz = centre_of(input, first);
	read_hz = is_overridden(fitter) ? fitter->read.frequency_hz : stated_hz;
	/* The band is not known without a rate, or across a change of frequency. */
	if (fitter->read.rate_hz != 0 && input->captures[last].centre_from <= first)
		reference_hz = reference_of(band, stated_hz, read_hz, fitter->half_hz);
	if (isnan(reference_hz)) {
		fitter->has_unplaced |= is_overridden(fitter);
		return true;
	}
	band.low_hz -= reference_hz;
	band.high_hz -= reference_hz;
	if (reference_hz != read_hz) {
		json_object_set_new(copy, LOWER_EDGE, json_real(read_hz + band.low_hz));
		json_object_set_new(copy, UPPER_EDGE, json_real(read_hz + band.high_hz));
	}
	if (position < fitter->settled_position || is_left(fitter, band))
		return true;
	fitter->dropped++;
	return false;
}

void dmaring_sigmf_note_split_edges(struct edge_fitter *fitter, struct dmaring_sink *sink)
{
	const struct sigmf_metadata *input = fitter->input;

	for (size_t i = 0; has_new_band(fitter) && i < input->annotation_count; i++) {
		json_auto_t *copy = parse_others(input->annotations[i].others);

		dmaring_sigmf_fit_edges(fitter, &input->annotations[i], 0, copy);
	}
	if (fitter->dropped)
		add_remark(sink->note, DROPPED ": %zu of %zu", fitter->dropped,
			   input->annotation_count);
}

void dmaring_sigmf_note_edges(const struct edge_fitter *fitter, struct dmaring_sink *sink)
{
	/* Other threads may be reading the sink's own note by now. */
	struct whereabouts *late = &((struct file_sink *)sink->state)->whereabouts;

	/* A split's note has these words with the total already, so they are not repeated. */
	if (fitter->dropped && sink->is_part)
		add_remark(late->remarks, DROPPED);
	else if (fitter->dropped)
		add_remark(late->remarks, DROPPED ": %zu of %zu", fitter->dropped,
			   fitter->input->annotation_count);
	if (fitter->has_unplaced)
		add_remark(
			late->remarks,
			"some annotations' edges could not be moved to the new frequency, and are copied unchanged");
}
