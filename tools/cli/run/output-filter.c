// SPDX-License-Identifier: MIT
#include "run/output-filter.h"

#include "options/numbers.h"
#include "status.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static const char *resampler_conflict(const struct settings *settings)
{
	const struct dmaring_design *design = &settings->design;

	if (settings->resampler.rate_hz == 0)
		return settings->resampler.transition_hz != 0 ?
			       "--rate-transition needs --out-rate" :
			       "--rate-attenuation needs --out-rate";
	if (design->decimation)
		return "--out-rate and --decimate both set the rate. Give one of them";
	if (!design->band_count && (design->transition_hz != 0 || design->attenuation_db != 0))
		return "--transition and --attenuation need a filter to design, such as --lowpass. For --out-rate, give --rate-transition and --rate-attenuation";
	return NULL;
}

const char *filter_options_conflict(const struct settings *settings)
{
	const struct dmaring_channelizer *channelizer = &settings->channelizer;

	if (settings->taps_path && settings->channel_taps_path)
		return "--taps and --channel-taps both give the taps. Give one of them";
	if ((settings->groups_given & OPTIONS_CHANNELIZE) && !channelizer->bands)
		return channelizer->oversample ?
			       "--oversample needs --channelize" :
		       channelizer->branch_taps ?
			       "--branch-taps needs --channelize" :
		       settings->subbands ?
			       "--subbands needs --channelize. To keep some of a recording's, give --select" :
			       "--prototype needs --channelize";
	return settings->groups_given & OPTIONS_RESAMPLE ? resampler_conflict(settings) : NULL;
}

static int no_memory(struct output_filter *filter)
{
	filter->error = "out of memory";
	return -ENOMEM;
}

/* Leaves both alone if there is no @text. */
static int expand_list(struct output_filter *filter, const char *text, const uint32_t **items,
		       size_t *count)
{
	uint32_t *list;

	if (!text)
		return 0;
	*items = list = calloc(parse_list(text, NULL), sizeof(*list));
	if (!list)
		return no_memory(filter);
	*count = parse_list(text, list);
	return 0;
}

static int get_taps(struct output_filter *filter, struct taps_cache *cache,
		    const struct taps_request *request, struct shared_taps **shared,
		    struct dmaring_taps *taps)
{
	int ret = taps_cache_get(cache, request, shared);

	if (ret) {
		filter->error = dmaring_error();
		return ret;
	}
	if (!*shared)
		return no_memory(filter);
	*taps = (*shared)->taps;
	return 0;
}

/* --taps-format is for the prototype only where that is the one file. */
static bool formats_prototype(const struct output_filter *filter)
{
	return filter->prototype_path && !filter->taps_path;
}

/* A file's taps are for the input's rate. A design beside a resampler is for its lower rate. */
static int make_taps(struct output_filter *filter, const struct settings *settings, double rate_hz,
		     struct taps_cache *cache)
{
	struct taps_request own = { .design = settings->design,
				    .path = filter->taps_path,
				    .format = formats_prototype(filter) ? NULL :
									  settings->taps_format,
				    .has_channels = settings->channel_taps_path };
	struct taps_request lower = { .design = settings->design };
	int ret = 0;

	if (filter->config.resampler) {
		own.design = (struct dmaring_design){ 0 };
		lower.design.rate_hz = fmin(rate_hz, filter->resampler.rate_hz);
		ret = get_taps(filter, cache, &lower, &filter->lower_taps, &filter->resampler.taps);
	}
	own.design.rate_hz = rate_hz;
	return ret ? ret : get_taps(filter, cache, &own, &filter->taps, &filter->config.taps);
}

static int make_channelizer(struct output_filter *filter, const struct settings *settings,
			    double rate_hz, struct taps_cache *cache)
{
	struct dmaring_channelizer *channelizer = &filter->channelizer;
	struct taps_request file = {
		.design.rate_hz = filter->config.resampler ?
					  filter->resampler.rate_hz :
					  rate_hz / fmax(filter->config.decimation, 1),
		.path = filter->prototype_path,
		.format = formats_prototype(filter) ? settings->taps_format : NULL,
	};
	int ret = expand_list(filter, settings->subbands, &channelizer->subbands,
			      &channelizer->subband_count);

	filter->config.channelizer = channelizer;
	if (ret || !file.path)
		return ret;
	return get_taps(filter, cache, &file, &filter->prototype, &channelizer->prototype);
}

int output_filter_make(struct output_filter *filter, const struct settings *settings,
		       double rate_hz, struct taps_cache *cache)
{
	struct dmaring_filter_config *config = &filter->config;
	int ret;

	*filter = (struct output_filter){
		.config = settings->filter,
		.resampler = settings->resampler,
		.channelizer = settings->channelizer,
		.taps_path =
			settings->taps_path ? settings->taps_path : settings->channel_taps_path,
		.prototype_path = settings->prototype_path,
		.error = filter_options_conflict(settings),
	};
	if (filter->error)
		return -EINVAL;
	config->decimation = settings->design.decimation;
	config->resampler = filter->resampler.rate_hz != 0 ? &filter->resampler : NULL;
	ret = expand_list(filter, settings->select, &config->select, &config->select_count);
	if (!ret)
		ret = make_taps(filter, settings, rate_hz, cache);
	if (!ret && filter->channelizer.bands)
		ret = make_channelizer(filter, settings, rate_hz, cache);
	return ret;
}

enum status output_filter_make_one(struct output_filter *filter, const struct settings *settings,
				   double rate_hz)
{
	struct taps_cache cache = { 0 };
	int ret = output_filter_make(filter, settings, rate_hz, &cache);

	taps_cache_free(&cache);
	if (ret)
		say_error("%s", filter->error);
	return ret ? status_of(ret) : STATUS_OK;
}

void output_filter_free(struct output_filter *filter)
{
	shared_taps_put(filter->taps);
	shared_taps_put(filter->lower_taps);
	shared_taps_put(filter->prototype);
	free((void *)filter->config.select);
	free((void *)filter->channelizer.subbands);
}
