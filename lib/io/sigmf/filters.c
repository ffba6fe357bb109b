// SPDX-License-Identifier: MIT
/* Describes the filters that a SigMF output went through, and the stages that they ran as. */
#include "core/precision.h"
#include "dsp/taps/taps.h"
#include "io/sigmf/json.h"
#include "io/sigmf/sigmf.h"
#include "io/sink/sink.h"

#define MAX_LISTED_TAPS 65536

static json_t *list_taps(const struct dmaring_taps *taps)
{
	json_t *list = json_array();

	for (const double *value = taps->values; json_array_size(list) < taps->count;
	     value += 1 + taps->is_complex) {
		if (json_array_append_new(list, taps->is_complex ?
							json_pack("[ff]", value[0], value[1]) :
							json_real(*value))) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

/* There may be millions, so they are held as text. */
static json_t *flat_taps(const struct dmaring_taps *taps, size_t channel)
{
	const struct dmaring_taps own = taps_of_channel(taps, channel);
	json_auto_t *list = own.count ? list_taps(&own) : json_pack("[f]", 1.0);

	return list ? dmaring_json_flatten(list) : NULL;
}

static json_t *list_numbers(const uint32_t *numbers, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_integer(numbers[i]));
	return list;
}

static json_t *describe_stage(const struct dmaring_stage *stage, size_t most_taps)
{
	static const char *const kinds[] = {
		[DMARING_STAGE_FIR] = "fir",
		[DMARING_STAGE_RESAMPLE] = "resample",
		[DMARING_STAGE_CHANNELIZE] = "channelize",
		[DMARING_STAGE_INTEGRATE] = "integrate",
	};
	json_t *entry = json_pack("{ss sI sI}", "kind", kinds[stage->kind], "up",
				  (json_int_t)stage->up, "down", (json_int_t)stage->down);
	json_t *sets;

	if (stage->kind == DMARING_STAGE_INTEGRATE)
		return entry;
	if (stage->kind == DMARING_STAGE_RESAMPLE)
		set_count(entry, "phases", stage->phases);
	set_count(entry, "taps", max_u64(stage->taps.count, 1));
	if ((uint64_t)stage->taps.count * max_u64(stage->taps.channels, 1) > most_taps)
		return entry;
	if (!stage->taps.channels) {
		json_object_set_new(entry, "coefficients", flat_taps(&stage->taps, 0));
		return entry;
	}
	sets = json_array();
	for (size_t i = 0; i < stage->taps.channels; i++)
		json_array_append_new(sets, flat_taps(&stage->taps, i));
	json_object_set_new(entry, "channel_coefficients", sets);
	return entry;
}

static void set_unless_zero(json_t *entry, const char *key, double value)
{
	if (value != 0)
		json_object_set_new(entry, key, json_real(value));
}

static void describe_stages(json_t *entry, const struct applied_filter *filter, size_t most_taps)
{
	const struct dmaring_channelizer *channelizer = filter->config.channelizer;
	json_t *stages = json_array();

	set_unless_zero(entry, "out_rate", filter->resampler.rate_hz);
	set_unless_zero(entry, "rate_transition", filter->resampler.transition_hz);
	set_unless_zero(entry, "rate_attenuation", filter->resampler.attenuation_db);
	if (channelizer) {
		set_count(entry, "channelize", channelizer->bands);
		set_count(entry, "oversample", max_u64(channelizer->oversample, 1));
	}
	if (channelizer && channelizer->subbands)
		json_object_set_new(
			entry, "subbands",
			list_numbers(channelizer->subbands, channelizer->subband_count));
	for (size_t i = 0; i < filter->stage_count; i++) {
		if (filter->stages[i].kind == DMARING_STAGE_INTEGRATE)
			set_count(entry, "integrate", filter->stages[i].down);
		json_array_append_new(stages, describe_stage(&filter->stages[i], most_taps));
	}
	json_object_set_new(entry, "stages", stages);
}

static json_t *describe_filter(const struct applied_filter *filter, size_t most_taps)
{
	const struct dmaring_filter_config *config = &filter->config;
	const struct dmaring_taps *taps = &config->taps;
	json_t *entry =
		json_pack("{sI sI sf sb ss}", "taps", (json_int_t)max_u64(taps->count, 1),
			  "decimation", (json_int_t)config->decimation, "tune", config->tune_hz,
			  "zero_phase", config->flags & DMARING_FILTER_ZERO_PHASE, "pad",
			  config->flags & DMARING_FILTER_PAD_REFLECT ? "reflect" : "zero");

	if (config->select)
		json_object_set_new(entry, "select",
				    list_numbers(config->select, config->select_count));
	if (taps->count && taps->count <= MAX_LISTED_TAPS && !taps->channels)
		json_object_set_new(entry, "coefficients", list_taps(taps));
	set_unless_zero(entry, "gain", config->gain_db);
	if (config->flags & DMARING_FILTER_SUM)
		json_object_set_new(entry, "sum", json_true());
	if (!filter_is_plain(config) || taps->channels)
		describe_stages(entry, filter, most_taps);
	return entry;
}

void dmaring_sigmf_describe_filters(json_t *object, const json_t *earlier,
				    const struct dmaring_sink *sink)
{
	json_t *listed = json_object_get(earlier, "dmaring:filters");
	json_auto_t *filters = json_is_array(listed) ? json_copy(listed) : json_array();
	/* Each file of a series repeats them, and a million would take longer than its samples. */
	size_t most_taps = sink->run ? MAX_LISTED_TAPS : SIZE_MAX;
	double delay = json_number_value(json_object_get(earlier, "dmaring:delay"));

	for (size_t i = 0; i < sink->chain->count; i++)
		json_array_append_new(filters,
				      describe_filter(&sink->chain->filters[i], most_taps));
	if (json_array_size(filters)) {
		json_object_set(object, "dmaring:filters", filters);
		json_object_set_new(object, "dmaring:delay",
				    json_real(dmaring_filter_chain_delay(sink->chain, delay)));
	}
}
