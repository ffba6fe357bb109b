// SPDX-License-Identifier: MIT
/* Checks a filter's configuration, and lists its stages in order. */
#include "dsp/cascade/cascade.h"

#include "core/error.h"
#include "core/precision.h"
#include "core/util.h"
#include "dsp/cascade/channelizer.h"
#include "dsp/taps/taps.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define KNOWN_FLAGS                                                                        \
	(DMARING_FILTER_ZERO_PHASE | DMARING_FILTER_PAD_REFLECT | DMARING_FILTER_FLOAT64 | \
	 DMARING_FILTER_COMPLEX | DMARING_FILTER_SUM)
#define MAX_GAIN_DB 300

static int check_channels(const struct dmaring_stream *input,
			  const struct dmaring_filter_config *config)
{
	size_t channels = config->select ? config->select_count : input->channels;

	if (config->select_count > DMARING_MAX_STREAM_CHANNELS ||
	    !config->select != !config->select_count)
		return dmaring_fail(EINVAL, "select 1 to %d channels", DMARING_MAX_STREAM_CHANNELS);
	for (size_t i = 0; i < config->select_count; i++) {
		if (config->select[i] >= input->channels)
			return dmaring_fail(EINVAL,
					    "cannot select channel %u: the channels are 0 to %u",
					    config->select[i], input->channels - 1);
	}
	if (config->taps.channels && config->taps.channels != channels)
		return dmaring_fail(EINVAL,
				    "--channel-taps has taps for %" PRIu64
				    " channel%s, and the stream has %zu%s%s",
				    config->taps.channels, config->taps.channels > 1 ? "s" : "",
				    channels, config->select ? " selected" : "",
				    config->taps.count == channels ? ". Is the table transposed?" :
								     "");
	return 0;
}

static int check_config(const struct dmaring_stream *input,
			const struct dmaring_filter_config *config)
{
	if (config->flags & ~KNOWN_FLAGS)
		return dmaring_fail(EINVAL, "unknown filter flags %#x",
				    config->flags & ~KNOWN_FLAGS);
	if (config->decimation > DMARING_MAX_DECIMATION)
		return dmaring_fail(EINVAL, "a decimation of %u is more than the limit of %d",
				    config->decimation, DMARING_MAX_DECIMATION);
	if (config->decimation > 1 && config->resampler)
		return dmaring_fail(
			EINVAL, "--out-rate and --decimate both set the rate. Give one of them");
	if (config->taps.count > DMARING_MAX_TAPS)
		return dmaring_taps_check(&config->taps);
	if (config->max_taps > DMARING_MAX_TAPS)
		return dmaring_fail(EINVAL, "room for %zu taps is more than the limit of %d",
				    config->max_taps, DMARING_MAX_TAPS);
	if (!(fabs(config->gain_db) <= MAX_GAIN_DB))
		return dmaring_fail(EINVAL, "--gain must be from -%d to %d dB, not %g", MAX_GAIN_DB,
				    MAX_GAIN_DB, config->gain_db);
	if (check_channels(input, config))
		return -EINVAL;
	return dmaring_check_reserved(config, "struct dmaring_filter_config");
}

/* Appends @stage, and makes its output the cascade's. The caller may then change that stream. */
static void add_stage(struct cascade *cascade, struct dmaring_stage stage)
{
	struct dmaring_cascade *all = &cascade->public;
	struct ratio ratio = { stage.up, stage.down };

	all->stream.rate_hz = ratio_scale(ratio, all->stream.rate_hz);
	all->stream.format |= stage.taps.is_complex ? DMARING_FORMAT_COMPLEX : 0;
	stage.stream = all->stream;
	cascade->stages[all->stage_count++] = stage;
}

static void set_stream(struct cascade *cascade, uint32_t format, uint32_t channels)
{
	struct dmaring_cascade *all = &cascade->public;

	all->stream.format = format;
	all->stream.channels = channels;
	cascade->stages[all->stage_count - 1].stream = all->stream;
}

static struct dmaring_stage stage_of(uint32_t kind, const struct dmaring_taps *taps, uint64_t down)
{
	return (struct dmaring_stage){
		.kind = kind, .phases = 1, .up = 1, .down = down, .taps = *taps
	};
}

static void add_copy(struct cascade *cascade)
{
	add_stage(cascade, stage_of(DMARING_STAGE_FIR, &(struct dmaring_taps){ 0 }, 1));
}

static int check_odd(const struct dmaring_filter_config *config, const struct dmaring_taps *taps,
		     const char *whose)
{
	if (!(config->flags & DMARING_FILTER_ZERO_PHASE) || !taps->count || taps->count % 2)
		return 0;
	return dmaring_fail(EINVAL, "--zero-phase needs an odd number of taps, and %s has %zu",
			    whose, taps->count);
}

/* Only an FIR stage can tune, so one comes first if the output is tuned or may be. */
static void add_tuner(struct cascade *cascade, const struct dmaring_filter_config *config)
{
	if (!cascade->public.stage_count &&
	    (config->tune_hz != 0 || (config->flags & DMARING_FILTER_COMPLEX)))
		add_copy(cascade);
}

static int add_resampler(struct cascade *cascade, const struct dmaring_filter_config *config,
			 const struct cascade *earlier)
{
	const struct dmaring_resampler *resampler = config->resampler;
	struct dmaring_stage lower = stage_of(DMARING_STAGE_FIR, &resampler->taps, 1);
	struct rate_plan *plan = &cascade->rate_plan;
	int ret = dmaring_check_reserved(resampler, "struct dmaring_resampler");

	if (!ret && resampler->taps.channels)
		return dmaring_fail(EINVAL,
				    "the resampler's taps must be the same for all channels");
	if (!ret)
		ret = dmaring_taps_check(&resampler->taps);
	if (!ret)
		ret = check_odd(config, &resampler->taps, "the filter at the lower rate");
	if (!ret)
		ret = dmaring_rate_plan_make(plan, cascade->public.stream.rate_hz, resampler,
					     earlier ? &earlier->rate_plan : NULL);
	if (ret)
		return ret;
	if (!taps_copy(&lower.taps) && plan->ratio.up >= plan->ratio.down)
		add_stage(cascade, lower);
	for (size_t i = 0; i < plan->count; i++) {
		if (plan->stages[i].kind != DMARING_STAGE_FIR)
			add_tuner(cascade, config);
		add_stage(cascade, plan->stages[i]);
	}
	/* The product of the stages' ratios may differ in its last bit. */
	cascade->public.stream.rate_hz = resampler->rate_hz;
	if (plan->count)
		set_stream(cascade, cascade->public.stream.format, cascade->public.stream.channels);
	if (!taps_copy(&lower.taps) && plan->ratio.up < plan->ratio.down)
		add_stage(cascade, lower);
	return 0;
}

static int add_channelizer(struct cascade *cascade, const struct dmaring_filter_config *config)
{
	const struct dmaring_channelizer *channelizer = config->channelizer;
	const struct dmaring_stream input = cascade->public.stream;
	const struct dmaring_taps *prototype = &channelizer->prototype;
	int kept = dmaring_channelizer_check(&input, channelizer);
	int ret = kept < 0 ? kept : check_odd(config, prototype, "the prototype");
	uint32_t channels = input.channels * kept;

	if (!ret && !prototype->count) {
		prototype = &cascade->prototype;
		ret = dmaring_channelizer_prototype(&cascade->prototype, channelizer);
	}
	if (ret)
		return ret;
	cascade->channel_offsets_hz = calloc(channels, sizeof(double));
	if (!cascade->channel_offsets_hz)
		return dmaring_fail_memory();
	for (size_t i = 0; i < channels; i++)
		cascade->channel_offsets_hz[i] = subband_centre(&input, channelizer, i % kept) *
						 input.rate_hz / channelizer->bands;
	add_tuner(cascade, config);
	add_stage(cascade, stage_of(DMARING_STAGE_CHANNELIZE, prototype,
				    channelizer->bands / max_u64(channelizer->oversample, 1)));
	set_stream(cascade, DMARING_CF32_LE, channels);
	return 0;
}

static int add_integrator(struct cascade *cascade, const struct dmaring_filter_config *config)
{
	double rate_hz = cascade->public.stream.rate_hz;
	double frames = config->integration ? (double)config->integration :
					      rint(config->integration_s * rate_hz);

	if (config->integration && config->integration_s != 0)
		return dmaring_fail(EINVAL, "give integration or integration_s, not both");
	if (!config->integration && rate_hz == 0)
		return dmaring_fail(
			EINVAL,
			"--integrate for a time needs the sample rate. Give --rate, or a number of samples");
	if (!(frames >= 1))
		return dmaring_fail(
			EINVAL,
			"--integrate for %g s is less than one sample, which here lasts %g s",
			config->integration_s, 1 / rate_hz);
	if (frames > (double)DMARING_MAX_INTEGRATION)
		return dmaring_fail(
			EINVAL, "--integrate over %.15g samples is more than the limit of %" PRIu64,
			frames, DMARING_MAX_INTEGRATION);
	/* An integrator reads only what another stage has made. */
	if (!cascade->public.stage_count)
		add_copy(cascade);
	add_stage(cascade,
		  stage_of(DMARING_STAGE_INTEGRATE, &(struct dmaring_taps){ 0 }, (uint64_t)frames));
	set_stream(cascade, DMARING_RF32_LE, cascade->public.stream.channels);
	return 0;
}

static void add_own_taps(struct cascade *cascade, const struct dmaring_filter_config *config)
{
	bool sums = config->flags & DMARING_FILTER_SUM;

	cascade->has_own_taps = filter_is_plain(config) || !taps_copy(&config->taps) ||
				config->taps.is_complex || config->max_taps > 1 ||
				config->decimation > 1 || sums;
	if (sums)
		cascade->public.stream.channels = 1;
	if (cascade->has_own_taps)
		add_stage(cascade, stage_of(DMARING_STAGE_FIR, &config->taps,
					    max_u64(config->decimation, 1)));
}

/* Only an FIR stage can write float64. */
static void finish_stages(struct cascade *cascade, const struct dmaring_filter_config *config)
{
	const struct dmaring_cascade *all = &cascade->public;
	bool is_wide = config->flags & DMARING_FILTER_FLOAT64;

	if (!all->stage_count ||
	    (is_wide && cascade->stages[all->stage_count - 1].kind != DMARING_STAGE_FIR))
		add_copy(cascade);
	if (is_wide)
		set_stream(cascade, DMARING_RF64_LE | (all->stream.format & DMARING_FORMAT_COMPLEX),
			   all->stream.channels);
}

static int sum_up(struct cascade *cascade, bool zero_phase)
{
	struct dmaring_cascade *all = &cascade->public;
	struct ratio total = RATIO_ONE;

	all->stages = cascade->stages;
	all->channel_offsets_hz = cascade->channel_offsets_hz;
	for (const struct dmaring_stage *stage = all->stages;
	     stage < all->stages + all->stage_count; stage++) {
		double reach = (double)(max_u64(stage->taps.count, 1) - 1) / stage->phases;
		struct ratio ratio = { stage->up, stage->down };

		all->reach += ratio_scale(ratio_inverse(total), reach);
		all->delay = ratio_scale(ratio, all->delay + reach / 2 -
							(double)stage_advance(stage, zero_phase));
		total = dmaring_ratio_multiply(total, ratio);
		if (max_u64(total.up, total.down) == UINT64_MAX)
			return dmaring_fail(
				EINVAL,
				"the ratio of the output's rate to the input's has too many digits to be kept exactly. Give --out-rate with fewer, or a shorter --integrate");
	}
	all->up = total.up;
	all->down = total.down;
	return 0;
}

int dmaring_cascade_make(struct cascade *cascade, const struct dmaring_stream *input,
			 const struct dmaring_filter_config *config, const struct cascade *earlier)
{
	bool is_complex = (input->format & DMARING_FORMAT_COMPLEX) || config->tune_hz != 0 ||
			  (config->flags & DMARING_FILTER_COMPLEX);
	int ret = check_config(input, config);

	*cascade = (struct cascade){ 0 };
	if (ret)
		return ret;
	cascade->public.stream = (struct dmaring_stream){
		.format = is_complex ? DMARING_CF32_LE : DMARING_RF32_LE,
		.channels = config->select ? config->select_count : input->channels,
		.rate_hz = input->rate_hz,
		.frequency_hz = input->frequency_hz + config->tune_hz,
		.loss_detection = input->loss_detection,
		.frame_phase = input->frame_phase,
	};
	add_own_taps(cascade, config);
	if (config->resampler)
		ret = add_resampler(cascade, config, earlier);
	if (!ret && config->channelizer)
		ret = add_channelizer(cascade, config);
	if (!ret && (config->integration || config->integration_s != 0))
		ret = add_integrator(cascade, config);
	if (ret)
		return ret;
	finish_stages(cascade, config);
	return sum_up(cascade, config->flags & DMARING_FILTER_ZERO_PHASE);
}

void dmaring_cascade_clear(struct cascade *cascade)
{
	dmaring_rate_plan_free(&cascade->rate_plan);
	dmaring_taps_free(&cascade->prototype);
	free(cascade->channel_offsets_hz);
	cascade->channel_offsets_hz = NULL;
}

int dmaring_cascade_design(const struct dmaring_cascade **result,
			   const struct dmaring_stream *input,
			   const struct dmaring_filter_config *config)
{
	struct cascade *cascade = calloc(1, sizeof(*cascade));
	int ret = cascade ? dmaring_stream_check(input) : dmaring_fail_memory();

	if (!ret)
		ret = dmaring_cascade_make(cascade, input, config, NULL);
	if (!ret)
		*result = &cascade->public;
	else if (cascade)
		dmaring_cascade_free(&cascade->public);
	return ret;
}

void dmaring_cascade_free(const struct dmaring_cascade *public)
{
	struct cascade *cascade = (struct cascade *)public;

	if (cascade)
		dmaring_cascade_clear(cascade);
	free(cascade);
}
