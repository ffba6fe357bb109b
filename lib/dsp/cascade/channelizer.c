// SPDX-License-Identifier: MIT
#include "dsp/cascade/channelizer.h"

#include "core/error.h"
#include "dsp/taps/sinc.h"

#include <stdlib.h>

#define DEFAULT_BRANCH_TAPS 16

static bool is_product_of_2_3_5(uint32_t number)
{
	for (uint32_t factor = 2; factor <= 5; factor++) {
		while (number % factor == 0)
			number /= factor;
	}
	return number == 1;
}

static int check_bands(uint32_t bands)
{
	uint32_t below = bands, above = bands;

	if (bands < 2 || bands > DMARING_MAX_BANDS)
		return dmaring_fail(EINVAL, "--channelize makes 2 to %d bands, not %u",
				    DMARING_MAX_BANDS, bands);
	while (!is_product_of_2_3_5(below))
		below--;
	while (!is_product_of_2_3_5(above))
		above++;
	if (below == above)
		return 0;
	return dmaring_fail(
		EINVAL,
		"--channelize needs a product of 2, 3 and 5, and %u is not one. Use %u or %u",
		bands, below, above);
}

static uint64_t most_taps(const struct dmaring_channelizer *config)
{
	return (uint64_t)config->bands *
	       (config->branch_taps ? config->branch_taps : DEFAULT_BRANCH_TAPS);
}

static int check_prototype(const struct dmaring_channelizer *config)
{
	const struct dmaring_taps *prototype = &config->prototype;

	if (prototype->count && config->branch_taps)
		return dmaring_fail(
			EINVAL,
			"--branch-taps is for the default prototype: leave it out beside --prototype");
	if (prototype->is_complex || prototype->channels)
		return dmaring_fail(EINVAL, "--prototype must be one set of real taps");
	if (most_taps(config) > DMARING_MAX_TAPS)
		return dmaring_fail(
			EINVAL,
			"%u bands of %u taps are more than the limit of %d taps. Lower --branch-taps to %u",
			config->bands, config->branch_taps, DMARING_MAX_TAPS,
			DMARING_MAX_TAPS / config->bands);
	return dmaring_taps_check(prototype);
}

static int check_subbands(const struct dmaring_channelizer *config, size_t count)
{
	bool *is_kept;
	int ret = 0;

	if (!config->subbands != !config->subband_count)
		return dmaring_fail(EINVAL, "--subbands must name at least one sub-band");
	is_kept = calloc(count, sizeof(*is_kept));
	if (!is_kept)
		return dmaring_fail_memory();
	for (size_t i = 0; !ret && i < config->subband_count; i++) {
		uint32_t subband = config->subbands[i];

		if (subband >= count)
			ret = dmaring_fail(EINVAL, "--subbands names %u, and they are 0 to %zu%s",
					   subband, count - 1,
					   count < config->bands ? ", as the input is real" : "");
		else if (is_kept[subband])
			ret = dmaring_fail(EINVAL, "--subbands names %u twice", subband);
		else
			is_kept[subband] = true;
	}
	free(is_kept);
	return ret;
}

int dmaring_channelizer_check(const struct dmaring_stream *input,
			      const struct dmaring_channelizer *config)
{
	size_t all = subbands_of(input, config->bands);
	size_t kept = config->subbands ? config->subband_count : all;
	int ret = check_bands(config->bands);

	if (ret)
		return ret;
	if (config->oversample > 2)
		return dmaring_fail(EINVAL, "--oversample is 1 or 2, not %u", config->oversample);
	if (config->oversample == 2 && config->bands % 2)
		return dmaring_fail(EINVAL, "--oversample 2 needs an even number of bands, not %u",
				    config->bands);
	ret = check_prototype(config);
	if (!ret)
		ret = check_subbands(config, all);
	if (!ret)
		ret = dmaring_check_reserved(config, "struct dmaring_channelizer");
	if (!ret && (uint64_t)kept * input->channels > DMARING_MAX_STREAM_CHANNELS)
		return dmaring_fail(
			EINVAL,
			"%zu sub-bands of each of %u channels are more than the limit of %d channels. Keep fewer with --subbands",
			kept, input->channels, DMARING_MAX_STREAM_CHANNELS);
	return ret ? ret : (int)kept;
}

int dmaring_channelizer_prototype(struct dmaring_taps *taps,
				  const struct dmaring_channelizer *config)
{
	struct tap_buffer buffer = { 0 };
	int ret = dmaring_kaiser_lowpass(&buffer, (most_taps(config) - 1) | 1, 0.5 / config->bands,
					 DEFAULT_ATTENUATION_DB);

	if (!ret)
		dmaring_tap_buffer_finish(&buffer, taps);
	free(buffer.values);
	return ret;
}
