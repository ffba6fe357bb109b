/* SPDX-License-Identifier: MIT */
/* Turns an output's settings into the configuration of its filter. */
#ifndef DMARING_CLI_RUN_OUTPUT_FILTER_H
#define DMARING_CLI_RUN_OUTPUT_FILTER_H

#include "run/taps-cache.h"

/* Its config points into it, so it must stay where it is. Zeroed, it is empty. */
struct output_filter {
	struct dmaring_filter_config config;
	struct dmaring_resampler resampler;
	struct dmaring_channelizer channelizer;
	/* What those three point to, or NULL. */
	struct shared_taps *taps, *lower_taps, *prototype;
	const char *taps_path, *prototype_path;
	const char *error; /* why output_filter_make() failed */
};

/* Why these options cannot be given together, or NULL. */
const char *filter_options_conflict(const struct settings *settings);

/* For an input of @rate_hz. Returns 0 or a negative errno value. Free @filter either way. */
int output_filter_make(struct output_filter *filter, const struct settings *settings,
		       double rate_hz, struct taps_cache *cache);

/* The same for a command with one filter. It prints any error. */
enum status output_filter_make_one(struct output_filter *filter, const struct settings *settings,
				   double rate_hz);

void output_filter_free(struct output_filter *filter);

#endif /* DMARING_CLI_RUN_OUTPUT_FILTER_H */
