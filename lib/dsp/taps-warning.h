/* SPDX-License-Identifier: MIT */
/* The text of dmaring_filter_info's taps_warning. Private. */
#ifndef DMARING_DSP_TAPS_WARNING_H
#define DMARING_DSP_TAPS_WARNING_H

#include "dsp/plan.h"

/* Zeroed, it has nothing to say. */
struct taps_warning {
	char text[320];
	bool is_exact; /* the output was opened to copy values that float32 does not hold */
};

int dmaring_taps_warning_open(struct taps_warning *warning, const struct plan *plan,
			      const struct plan_output *output,
			      const struct dmaring_filter_config *config);

/* A text stays until another replaces it, since it is still true of the earlier frames. */
int dmaring_taps_warning_change(struct taps_warning *warning, const struct plan_output *output,
				const struct dmaring_change *change);

#endif /* DMARING_DSP_TAPS_WARNING_H */
