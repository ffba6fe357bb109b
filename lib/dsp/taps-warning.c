// SPDX-License-Identifier: MIT
#include "dsp/taps-warning.h"

#include "core/precision.h"
#include "dsp/aliases.h"
#include "dsp/taps/taps.h"

#include <math.h>
#include <stdio.h>

static int warn_of_aliases(struct taps_warning *warning, const struct plan *plan,
			   const struct plan_output *output, const struct dmaring_taps *taps)
{
	bool has_rate = plan->in.rate_hz != 0;
	double scale = has_rate ? plan->in.rate_hz : 1;
	const char *unit = has_rate ? "Hz" : "of the rate";
	struct alias alias = { 0 };
	int ret = 0;

	for (size_t i = 0; output->has_own_taps && output->decimation > 1 && !ret &&
			   alias.gain == 0 && i < max_u64(taps->channels, 1);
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
		"the filter lets aliases through: decimating by %zu folds %.7g onto %.7g %s%s, where it is %.0f dB below the pass band. Add a low-pass that stops from %.7g %s, or decimate less",
		output->decimation, alias.frequency * scale, alias.onto * scale, unit,
		output->is_real ? "" : " (both from the tuned frequency)",
		fabs(20 * log10(alias.gain)), scale / 2 / (double)output->decimation, unit);
	return 0;
}

int dmaring_taps_warning_open(struct taps_warning *warning, const struct plan *plan,
			      const struct plan_output *output,
			      const struct dmaring_filter_config *config)
{
	warning->is_exact = filter_copies(config) && format_is_f64(output->stream.format) &&
			    stream_is_wide(&plan->in);
	return warn_of_aliases(warning, plan, output, &config->taps);
}

int dmaring_taps_warning_change(struct taps_warning *warning, const struct plan *plan,
				const struct plan_output *output,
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
	return sets_taps ? warn_of_aliases(warning, plan, output, &change->taps) : 0;
}
