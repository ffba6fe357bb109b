// SPDX-License-Identifier: MIT
#include "io/sink/filter-chain.h"

#include "core/error.h"
#include "core/precision.h"
#include "core/util.h"

#include <stdlib.h>
#include <string.h>

static void *copy_of(const void *items, size_t bytes)
{
	void *copy = bytes ? malloc(bytes) : NULL;

	return copy ? memcpy(copy, items, bytes) : NULL;
}

int dmaring_filter_chain_copy_taps(struct dmaring_taps *to, const struct dmaring_taps *from)
{
	size_t count = from->count * max_u64(from->channels, 1) * (1 + from->is_complex);
	double *values = copy_of(from->values, count * sizeof(double));

	if (count && !values)
		return dmaring_fail_memory();
	*to = *from;
	to->values = values;
	return 0;
}

static int copy_resampler(struct applied_filter *to, const struct dmaring_resampler *from)
{
	to->config.resampler = &to->resampler;
	to->resampler = *from;
	to->resampler.taps.values = NULL;
	return dmaring_filter_chain_copy_taps(&to->resampler.taps, &from->taps);
}

static int copy_channelizer(struct applied_filter *to, const struct dmaring_channelizer *from)
{
	to->config.channelizer = &to->channelizer;
	to->channelizer = *from;
	to->channelizer.prototype.values = NULL;
	to->channelizer.subbands =
		copy_of(from->subbands, from->subband_count * sizeof(*from->subbands));
	if (from->subband_count && !to->channelizer.subbands)
		return dmaring_fail_memory();
	return dmaring_filter_chain_copy_taps(&to->channelizer.prototype, &from->prototype);
}

static int copy_config(struct applied_filter *to, const struct dmaring_filter_config *from)
{
	struct dmaring_filter_config *config = &to->config;

	if (dmaring_check_reserved(&from->taps, "struct dmaring_taps") ||
	    dmaring_check_reserved(from, "struct dmaring_filter_config"))
		return -EINVAL;
	*config = *from;
	config->taps.values = NULL;
	config->select = copy_of(from->select, from->select_count * sizeof(*from->select));
	config->decimation = max_u64(from->decimation, 1);
	if ((from->select_count && !config->select) ||
	    dmaring_filter_chain_copy_taps(&config->taps, &from->taps) ||
	    (from->resampler && copy_resampler(to, from->resampler)) ||
	    (from->channelizer && copy_channelizer(to, from->channelizer)))
		return dmaring_fail_memory();
	return 0;
}

/* In frames of the filter's input. */
static double own_delay(const struct dmaring_filter_config *config)
{
	if (!config->taps.count || (config->flags & DMARING_FILTER_ZERO_PHASE))
		return 0;
	return (double)(config->taps.count - 1) / 2;
}

static int set_one_stage(struct applied_filter *filter)
{
	const struct dmaring_stage stage = { .kind = DMARING_STAGE_FIR,
					     .phases = 1,
					     .up = 1,
					     .down = filter->config.decimation,
					     .taps = filter->config.taps };

	filter->ratio = (struct ratio){ stage.up, stage.down };
	filter->stages = copy_of(&stage, sizeof(stage));
	filter->stage_count = 1;
	return filter->stages ? 0 : dmaring_fail_memory();
}

/* Replaces *@stream, which is the filter's input, with its output. */
static int design_stages(struct applied_filter *filter, struct dmaring_stream *stream)
{
	const struct dmaring_filter_config *config = &filter->config;
	const struct dmaring_cascade *cascade;
	int ret = dmaring_cascade_design(&filter->cascade, stream, config);

	if (ret)
		return ret;
	cascade = filter->cascade;
	if (config->channelizer)
		filter->subband_count =
			cascade->stream.channels / kept_channels(config, stream->channels);
	*stream = cascade->stream;
	filter->ratio = (struct ratio){ cascade->up, cascade->down };
	if (!filter_is_plain(config))
		filter->later_delay =
			cascade->delay - ratio_scale(filter->ratio, own_delay(config));
	filter->stages = copy_of(cascade->stages, cascade->stage_count * sizeof(*cascade->stages));
	filter->stage_count = cascade->stage_count;
	return filter->stages ? 0 : dmaring_fail_memory();
}

int dmaring_filter_chain_copy(struct filter_chain *chain, const struct dmaring_stream *input,
			      const struct dmaring_filter_config *filters, size_t count)
{
	struct dmaring_stream stream = input ? *input : (struct dmaring_stream){ 0 };
	bool are_plain = true;

	*chain = (struct filter_chain){ .filters = calloc(count + 1, sizeof(*chain->filters)),
					.ratio = RATIO_ONE };
	if (!chain->filters)
		return dmaring_fail_memory();
	for (size_t i = 0; i < count; i++)
		are_plain &= filter_is_plain(&filters[i]);
	if (!are_plain && !input)
		return dmaring_fail(
			EINVAL,
			"a sink that is told of a resampler, a channelizer or an integration needs their source too");
	while (chain->count < count) {
		struct applied_filter *filter = &chain->filters[chain->count];
		int ret = copy_config(filter, &filters[chain->count++]);

		if (!ret)
			ret = are_plain ? set_one_stage(filter) : design_stages(filter, &stream);
		if (ret)
			return ret;
		chain->ratio = dmaring_ratio_multiply(chain->ratio, filter->ratio);
	}
	return 0;
}

void dmaring_filter_chain_free(struct filter_chain *chain)
{
	for (size_t i = 0; i < chain->count; i++) {
		struct applied_filter *filter = &chain->filters[i];

		dmaring_cascade_free(filter->cascade);
		free(filter->stages);
		free((void *)filter->config.taps.values);
		free((void *)filter->config.select);
		free((void *)filter->resampler.taps.values);
		free((void *)filter->channelizer.prototype.values);
		free((void *)filter->channelizer.subbands);
	}
	free(chain->filters);
}

int dmaring_filter_chain_change(struct filter_chain *chain, size_t number,
				const struct dmaring_change *change)
{
	struct dmaring_filter_config *filter;
	struct dmaring_stage *first;

	if (number >= chain->count)
		return dmaring_fail(EINVAL,
				    "the sink was told of %zu filters, so there is no number %zu",
				    chain->count, number);
	if (change->flags & ~(DMARING_CHANGE_TAPS | DMARING_CHANGE_TUNING))
		return dmaring_fail(EINVAL, "unknown change flags in %#x", change->flags);
	if (dmaring_check_reserved(change, "struct dmaring_change") ||
	    dmaring_check_reserved(&change->taps, "struct dmaring_taps"))
		return -EINVAL;
	filter = &chain->filters[number].config;
	first = chain->filters[number].stages;
	if (change->flags & DMARING_CHANGE_TAPS) {
		void *old = (void *)filter->taps.values;

		if (first->kind != DMARING_STAGE_FIR || first->is_planned)
			return dmaring_fail(EINVAL, "filter %zu has no taps of its own to change",
					    number);
		if (dmaring_filter_chain_copy_taps(&filter->taps, &change->taps))
			return -ENOMEM;
		first->taps = filter->taps;
		free(old);
	}
	if (change->flags & DMARING_CHANGE_TUNING)
		filter->tune_hz = change->tune_hz;
	return 0;
}

double dmaring_filter_chain_tune_hz(const struct filter_chain *chain)
{
	double tune_hz = 0;

	for (size_t i = 0; i < chain->count; i++)
		tune_hz += chain->filters[i].config.tune_hz;
	return tune_hz;
}

double dmaring_filter_chain_delay(const struct filter_chain *chain, double delay)
{
	for (size_t i = 0; i < chain->count; i++) {
		const struct applied_filter *filter = &chain->filters[i];

		delay = ratio_scale(filter->ratio, delay + own_delay(&filter->config)) +
			filter->later_delay;
	}
	return delay;
}

uint64_t dmaring_filter_chain_frames(const struct filter_chain *chain, uint64_t frames)
{
	for (size_t i = 0; i < chain->count; i++)
		frames = dmaring_ratio_ceil(chain->filters[i].ratio, frames);
	return frames;
}
