// SPDX-License-Identifier: MIT
#include "dsp/taps-warning.h"

#include "core/error.h"
#include "core/precision.h"
#include "core/wording.h"
#include "dsp/aliases.h"
#include "dsp/fftw.h"
#include "dsp/taps/sinc.h"
#include "dsp/taps/taps.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN_EDGE_BINS 4096
#define PASS_SHARE 0.977 /* of the peak's power: 0.1 dB down */
#define EDGE_SLACK 0.25 /* of the resampler's transition, where it is about 0.1 dB down too */

static int warn_of_aliases(struct taps_warning *warning, const struct plan_output *output,
			   const struct dmaring_taps *taps)
{
	const struct plan *plan = output->plan;
	bool is_prototype = output->kind == DMARING_STAGE_CHANNELIZE;
	bool has_rate = plan->in.rate_hz != 0;
	double scale = has_rate ? plan->in.rate_hz : 1;
	const char *unit = has_rate ? "Hz" : "of the rate";
	struct alias alias = { 0 };
	int ret = 0;

	for (size_t i = 0; (output->has_own_taps || is_prototype) && output->decimation > 1 &&
			   !ret && alias.gain == 0 && i < max_u64(taps->channels, 1);
	     i++) {
		struct dmaring_taps own = taps_of_channel(taps, i);

		ret = dmaring_alias_find(&alias, &own, output->decimation);
	}
	if (ret || alias.gain == 0)
		return ret;
	if (output->is_real) {
		alias.frequency = fabs(alias.frequency);
		alias.onto = fabs(alias.onto);
	}
	snprintf(
		warning->text, sizeof(warning->text),
		"the %s lets aliases through: decimating by %zu folds %.7g onto %.7g %s%s, where it is %.0f dB below the pass band. %s that stops from %.7g %s, or decimate less",
		is_prototype ? "prototype" : "filter", output->decimation, alias.frequency * scale,
		alias.onto * scale, unit,
		output->is_real ? "" :
		is_prototype	? " (both from a sub-band's centre)" :
				  " (both from the tuned frequency)",
		fabs(20 * log10(alias.gain)), is_prototype ? "Give one" : "Add a low-pass",
		scale / 2 / (double)output->decimation, unit);
	return 0;
}

/* Taps that pass up to the Nyquist frequency ask for no edge there, and get no warning. */
static int warn_of_transition(struct taps_warning *warning, const struct plan *plan,
			      const struct dmaring_resampler *resampler)
{
	double rate_hz = fmin(plan->in.rate_hz, resampler->rate_hz), edge_hz = 0;
	double pass_hz = resampler->transition_hz != 0 ? rate_hz / 2 - resampler->transition_hz :
							 ANTI_ALIAS_PASS * rate_hz / 2;
	size_t bins = power_of_two_from(max_u64(2 * resampler->taps.count, MIN_EDGE_BINS));
	double *power = dmaring_taps_power(&resampler->taps, bins);

	if (!power)
		return dmaring_fail_memory();
	for (size_t i = 0; power[bins / 2] < 0.25 && i < bins; i++) {
		if (power[i] > PASS_SHARE)
			edge_hz = fmax(edge_hz,
				       (double)min_u64(i, bins - i) * rate_hz / (double)bins);
	}
	free(power);
	if (edge_hz > pass_hz + EDGE_SLACK * (rate_hz / 2 - pass_hz))
		snprintf(
			warning->text, sizeof(warning->text),
			worded("the filter passes up to about %.6g Hz, but --out-rate passes only up to %.7g Hz, and weakens the rest. Give a smaller --rate-transition"),
			edge_hz, pass_hz);
	return 0;
}

int dmaring_taps_warning_open(struct taps_warning *warning, const struct plan *plan,
			      const struct plan_output *output,
			      const struct dmaring_filter_config *config)
{
	const struct dmaring_resampler *resampler = config->resampler;
	int ret = 0;

	warning->is_exact = filter_copies(config) && format_is_f64(output->stream.format) &&
			    stream_is_wide(&plan->in);
	if (resampler && resampler->taps.count > 1 && resampler->rate_hz != plan->in.rate_hz)
		ret = warn_of_transition(warning, plan, resampler);
	for (const struct plan_output *stage = last_output(output); !ret && stage;
	     stage = stage->plan->producer) {
		if (stage->kind == DMARING_STAGE_CHANNELIZE && config->channelizer->prototype.count)
			ret = warn_of_aliases(warning, stage, &config->channelizer->prototype);
	}
	return ret || output->kind != DMARING_STAGE_FIR ?
		       ret :
		       warn_of_aliases(warning, output, &config->taps);
}

int dmaring_taps_warning_change(struct taps_warning *warning, const struct plan_output *output,
				const struct dmaring_change *change)
{
	bool sets_taps = change->flags & DMARING_CHANGE_TAPS;
	bool tunes = (change->flags & DMARING_CHANGE_TUNING) && change->tune_hz != 0;

	if (warning->is_exact && !warning->text[0] &&
	    (tunes || (sets_taps && !taps_copy(&change->taps))))
		snprintf(
			warning->text, sizeof(warning->text),
			"the output is exact only up to its change: a filter computes in float32, which keeps %d bits",
			FLT_MANT_DIG);
	return sets_taps ? warn_of_aliases(warning, output, &change->taps) : 0;
}
