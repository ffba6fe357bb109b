// SPDX-License-Identifier: MIT
/* dmaring design: prints and draws the taps of a filter, or a channelizer's prototype. */
#include "plot/plot.h"
#include "run/output-filter.h"
#include "status.h"

#include <dmaring/cascade.h>
#include <math.h>
#include <stdlib.h>

/* With a column for each channel, if they have their own. */
static void print_taps(const struct dmaring_taps *taps)
{
	size_t columns = taps->channels ? taps->channels : 1;

	for (size_t i = 0; i < taps->count * columns; i++) {
		size_t k = i % columns * taps->count + i / columns;
		char end = (i + 1) % columns ? ' ' : '\n';

		if (taps->is_complex)
			printf("%.17g%+.17gj%c", taps->values[2 * k], taps->values[2 * k + 1], end);
		else
			printf("%.17g%c", taps->values[k], end);
	}
}

static enum status show(const struct settings *settings, struct dmaring_taps taps)
{
	size_t count = taps.count * (taps.channels ? taps.channels : 1) * (1 + taps.is_complex);
	double gain = pow(10, settings->filter.gain_db / 20);
	double *values = check_alloc(calloc(count, sizeof(*values)));
	enum status status = STATUS_OK;

	if (!values)
		return STATUS_FAILED;
	for (size_t i = 0; i < count; i++)
		values[i] = gain * taps.values[i];
	taps.values = values;
	if (settings->png_path)
		status = picture_save(
			settings, draw_response(&taps, settings->source.stream.rate_hz), status);
	if (!picture_takes_stdout(settings))
		print_taps(&taps);
	free(values);
	return status;
}

/* The library checks the gain and the channelizer, and designs the prototype. */
static enum status show_filter(const struct settings *settings, const struct output_filter *filter)
{
	const struct dmaring_stream any = { .format = DMARING_CF32_LE, .channels = 1 };
	const struct dmaring_filter_config config = { .gain_db = filter->config.gain_db,
						      .channelizer = filter->config.channelizer };
	const struct dmaring_cascade *cascade;
	int ret = dmaring_cascade_design(&cascade, &any, &config);
	enum status status;

	if (ret)
		return fail(ret);
	status =
		show(settings, config.channelizer ? cascade->stages[cascade->stage_count - 1].taps :
						    filter->config.taps);
	dmaring_cascade_free(cascade);
	return status;
}

static enum status check_options(const struct settings *settings)
{
	const struct dmaring_design *design = &settings->design;

	if (!(settings->groups_given & (OPTIONS_DESIGN | OPTIONS_CHANNELIZE)))
		return usage_error(
			"there is no filter to design. Give one, such as --lowpass 40 or --notch 50");
	if (settings->channelizer.bands && (settings->taps_path || settings->channel_taps_path ||
					    design->band_count || design->decimation))
		return usage_error(
			"--channelize has taps of its own, which follow the filter's. Design one at a time");
	if (settings->channel_taps_path && settings->png_path)
		return usage_error("--png draws one set of taps, and --channel-taps has several");
	return picture_check(settings, NULL);
}

enum status run_design(const struct settings *settings)
{
	/* A file's taps alone meet no stream here, so they may be for any rate. */
	bool has_file =
		settings->taps_path || settings->channel_taps_path || settings->prototype_path;
	bool uses_rate = !has_file || settings->design.band_count;
	struct output_filter filter = { 0 };
	enum status status = check_options(settings);

	if (!status)
		status = output_filter_make_one(&filter, settings,
						uses_rate ? settings->source.stream.rate_hz : 0);
	if (!status)
		status = show_filter(settings, &filter);
	output_filter_free(&filter);
	return status;
}
