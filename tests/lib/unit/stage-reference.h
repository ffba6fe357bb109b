/* SPDX-License-Identifier: MIT */
/* Each stage's formula in float64, on a whole stream. It shares no code with the library. */
#ifndef DMARING_TESTS_STAGE_REFERENCE_H
#define DMARING_TESTS_STAGE_REFERENCE_H

#include "contract.h"

#include <dmaring/cascade.h>

struct signal {
	int64_t first, frames;
	size_t channels;
	double complex *values; /* channel after channel */
	bool *is_lost; /* for each frame */
	double scale; /* no channel's RMS is expected to be larger */
};

static inline struct signal signal_make(int64_t first, int64_t end, size_t channels)
{
	int64_t frames = end > first ? end - first : 0;

	return (struct signal){ .first = first,
				.frames = frames,
				.channels = channels,
				.values = zeroed(frames * channels, sizeof(double complex)),
				.is_lost = zeroed(frames, sizeof(bool)) };
}

static inline void signal_free(struct signal *signal)
{
	free(signal->values);
	free(signal->is_lost);
}

/* @index * @up / @down, rounded down. The result and *@rest are exact for terms below 2^62. */
static inline int64_t scaled_down(uint64_t index, uint64_t up, uint64_t down, uint64_t *rest)
{
	uint64_t whole = 0;

	*rest = 0;
	for (int bit = 63 - __builtin_clzll(index | 1); bit >= 0; bit--) {
		*rest = 2 * *rest + (index >> bit & 1 ? up : 0);
		whole = 2 * whole + *rest / down;
		*rest %= down;
	}
	return (int64_t)whole;
}

static inline int64_t scaled_up(int64_t index, uint64_t up, uint64_t down)
{
	uint64_t rest;
	int64_t whole = scaled_down(index, up, down, &rest);

	return whole + (rest > 0);
}

/* One stage, and what the configuration adds to it. */
struct formula {
	const struct dmaring_stage *stage;
	const struct dmaring_filter_config *config;
	bool is_first, is_real;
	int64_t tune_numerator, tune_denominator;
	int64_t first, end; /* of its output */
};

static inline double complex formula_tap(const struct formula *formula, size_t channel, size_t k)
{
	const struct dmaring_taps *taps = &formula->stage->taps;
	size_t at = (taps->channels ? channel * taps->count : 0) + k;

	if (!taps->count)
		return 1;
	return taps->is_complex ? taps->values[2 * at] + I * taps->values[2 * at + 1] :
				  taps->values[at];
}

/* The order, the advance and the padding. A resampler has only the length of its phases here. */
static inline struct contract formula_contract(const struct formula *formula,
					       const struct signal *in)
{
	const struct dmaring_stage *stage = formula->stage;
	bool resamples = stage->kind == DMARING_STAGE_RESAMPLE;
	int64_t count = (int64_t)max_u64(stage->taps.count / stage->phases, 1);

	return (struct contract){
		.tap_count = count,
		.advance =
			formula->config->flags & DMARING_FILTER_ZERO_PHASE ? count / 2 : resamples,
		.reflects = formula->config->flags & DMARING_FILTER_PAD_REFLECT,
		.tune_numerator = formula->is_first ? formula->tune_numerator : 0,
		.tune_denominator = formula->tune_denominator,
		.first_index = in->first,
		.frames = in->frames,
	};
}

static inline bool formula_withholds(const struct contract *contract, const struct signal *in,
				     int64_t newest)
{
	int64_t order = contract->tap_count - 1;
	bool is_lopsided = contract->reflects && 2 * contract->advance != order;
	int64_t from = newest - order - (is_lopsided && 2 * contract->advance > order);

	/* Such a start is made only once all that it may mirror has come. */
	if (is_lopsided && newest < order)
		newest = order;
	for (int64_t i = from > 0 ? from : 0; i <= newest && i < in->frames; i++) {
		if (in->is_lost[i])
			return true;
	}
	return false;
}

/* A frame of the padded input, by way of its @newest sample, with the taps from @phase on. */
static inline double complex formula_sum(const struct formula *formula,
					 const struct contract *contract, size_t channel,
					 const double complex *newest, double phase)
{
	size_t whole = min_u64((size_t)phase, formula->stage->phases - 1);
	double share = phase - (double)whole, re = 0, im = 0;

	for (int64_t j = 0; j < contract->tap_count; j++) {
		size_t k = whole + j * formula->stage->phases;
		double complex h = formula_tap(formula, channel, k), x = newest[-j];

		if (share != 0)
			h += share * (formula_tap(formula, channel, k + 1) - h);
		re += creal(h) * creal(x) - cimag(h) * cimag(x);
		im += creal(h) * cimag(x) + cimag(h) * creal(x);
	}
	return isfinite(re) && isfinite(im) ? re + I * im : NAN;
}

/* Adds input @channel, filtered, to output channel @to. */
static inline void formula_filter(const struct formula *formula, const struct contract *contract,
				  const struct signal *in, size_t channel, struct signal *out,
				  size_t to)
{
	const struct dmaring_stage *stage = formula->stage;
	const struct dmaring_filter_config *config = formula->config;
	size_t from = formula->is_first && config->select ? config->select[channel] : channel;
	double gain = formula->is_first ? pow(10, config->gain_db / 20) : 1;
	double complex *tuned = contract_tuned(contract, in->values + from * in->frames);

	for (int64_t m = 0; m < out->frames; m++) {
		uint64_t rest;
		int64_t newest = scaled_down(out->first + m, stage->down, stage->up, &rest) +
				 contract->advance - in->first;

		if (!channel)
			out->is_lost[m] = formula_withholds(contract, in, newest);
		out->values[to * out->frames + m] +=
			gain * formula_sum(formula, contract, channel,
					   tuned + newest + contract->tap_count - 1,
					   (double)rest / (double)stage->up * stage->phases);
	}
	free(tuned);
}

/* At most the peak gain of any channel's taps. A resampler's is 1. */
static inline double formula_gain(const struct formula *formula)
{
	const struct dmaring_taps *taps = &formula->stage->taps;
	size_t count = max_u64(taps->count, 1);
	double complex *values = zeroed(count, sizeof(*values));
	double gain = 0;

	for (size_t channel = 0; channel < max_u64(taps->channels, 1); channel++) {
		for (size_t k = 0; k < count; k++)
			values[k] = formula_tap(formula, channel, k);
		gain = fmax(gain, contract_peak_gain(&(struct contract){
					  .taps = values, .tap_count = (int64_t)count }));
	}
	free(values);
	return gain / formula->stage->phases *
	       (formula->is_first ? pow(10, formula->config->gain_db / 20) : 1);
}

/* With many sub-bands, it computes every @stride-th and leaves the others 0. */
static inline void formula_channelize(const struct formula *formula, const struct signal *in,
				      size_t inputs, size_t stride, struct signal *out)
{
	const struct dmaring_channelizer *config = formula->config->channelizer;
	struct contract contract = formula_contract(formula, in);
	size_t kept = out->channels / inputs;

	contract.tune_denominator = config->bands;
	for (size_t to = 0; to < out->channels; to += stride) {
		int64_t subband = config->subbands ? config->subbands[to % kept] : to % kept;

		contract.tune_numerator = subband - (formula->is_real ? 0 : config->bands / 2);
		formula_filter(formula, &contract, in, to / kept, out, to);
	}
}

static inline void formula_integrate(const struct formula *formula, const struct signal *in,
				     struct signal *out)
{
	int64_t length = (int64_t)formula->stage->down;

	for (int64_t n = 0; n < out->frames * length; n++) {
		int64_t i = out->first * length + n - in->first;

		out->is_lost[n / length] |= in->is_lost[i];
		for (size_t channel = 0; channel < in->channels; channel++)
			out->values[channel * out->frames + n / length] +=
				pow(cabs(in->values[channel * in->frames + i]), 2) / (double)length;
	}
	out->scale = 2 * in->scale * in->scale;
}

static inline struct signal formula_apply(const struct formula *formula, const struct signal *in,
					  size_t stride)
{
	const struct dmaring_filter_config *config = formula->config;
	struct signal out =
		signal_make(formula->first, formula->end, formula->stage->stream.channels);
	size_t inputs = formula->is_first && config->select ? config->select_count : in->channels;
	bool sums = formula->is_first && (config->flags & DMARING_FILTER_SUM);
	struct contract contract = formula_contract(formula, in);

	out.scale = in->scale * formula_gain(formula) * (sums ? (double)inputs : 1);
	if (formula->stage->kind == DMARING_STAGE_INTEGRATE) {
		formula_integrate(formula, in, &out);
	} else if (formula->stage->kind == DMARING_STAGE_CHANNELIZE) {
		formula_channelize(formula, in, inputs, stride, &out);
	} else {
		for (size_t channel = 0; channel < inputs; channel++)
			formula_filter(formula, &contract, in, channel, &out, sums ? 0 : channel);
	}
	return out;
}

/*
 * Runs @source through every stage. @formula has the configuration and the tuning, and says if the
 * source is real. Only every @stride-th channel of a channelizer is computed.
 */
static inline struct signal cascade_apply(const struct dmaring_cascade *cascade,
					  struct formula formula, const struct signal *source,
					  size_t stride)
{
	struct signal in = *source;
	uint64_t up = 1, down = 1;

	for (size_t i = 0; i < cascade->stage_count; i++) {
		const struct dmaring_stage *stage = formula.stage = &cascade->stages[i];
		struct signal out;

		formula.is_first = !i;
		formula.first = scaled_up(in.first, stage->up, stage->down);
		formula.end = scaled_up(in.first + in.frames, stage->up, stage->down);
		/* A resampler counts from the source. The terms before it are small. */
		if (stage->kind == DMARING_STAGE_RESAMPLE) {
			formula.first =
				scaled_up(source->first * (int64_t)up, stage->up, stage->down);
			formula.first = (int64_t)div_up(formula.first, down);
			formula.end = scaled_up((source->first + source->frames) * (int64_t)up,
						stage->up, stage->down);
			formula.end = (int64_t)div_up(formula.end, down);
		}
		if (stage->kind == DMARING_STAGE_INTEGRATE)
			formula.end = (in.first + in.frames) / (int64_t)stage->down;
		out = formula_apply(&formula, &in, stride);
		if (i)
			signal_free(&in);
		in = out;
		up *= stage->up;
		down *= stage->down;
		formula.is_real = !(stage->stream.format & DMARING_FORMAT_COMPLEX);
	}
	return in;
}

#endif /* DMARING_TESTS_STAGE_REFERENCE_H */
