// SPDX-License-Identifier: MIT
/* The command's numbers, the options that hold lists of them, and the names of formats. */
#include "options/numbers.h"

#include "fuzz.h"
#include "options/options.h"

#include <inttypes.h>
#include <math.h>

/*
 * What is accepted is finite, means what the C library says if it has no unit, and survives print.
 */
static void check_real(bool (*parse)(const char *text, double *value), const char *text)
{
	double value, plain, again;
	char printed[32], *end;

	if (!parse(text, &value))
		return;
	require(isfinite(value) && strpbrk(text, "0123456789"));
	plain = strtod(text, &end);
	require(*end || plain == value);
	snprintf(printed, sizeof(printed), "%.17g", value);
	require(parse(printed, &again) && again == value);
}

static void check_whole(bool (*parse)(const char *text, uint64_t *value), const char *text)
{
	uint64_t value, again;
	char printed[32], *end;
	long double plain;

	if (!parse(text, &value))
		return;
	require(value <= INT64_MAX && strpbrk(text, "0123456789"));
	plain = strtold(text, &end);
	require(*end || fabsl(plain - (long double)value) <= 0x1p-52 * fmaxl(plain, 1));
	snprintf(printed, sizeof(printed), "%" PRIu64, value);
	require(parse(printed, &again) && again == value);
}

static void check_options(const char *text)
{
	struct settings *settings = calloc(1, sizeof(*settings));

	require(settings);
	for (const struct option *option = options; option->name; option++)
		option->set(settings, option, text);
	require(settings->design.band_count <= MAX_BANDS);
	free(settings);
}

static void check_list(const char *text)
{
	size_t count = parse_list(text, NULL);
	uint32_t *items = count ? malloc(count * sizeof(*items)) : NULL;

	require(count <= DMARING_MAX_STREAM_CHANNELS && parse_list(text, items) == count);
	for (size_t i = 0; items && i < count; i++)
		require(items[i] < DMARING_MAX_STREAM_CHANNELS);
	free(items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = copy_of(data, size, true);
	uint32_t format;

	check_real(parse_hertz, text);
	check_real(parse_seconds, text);
	check_real(parse_decibels, text);
	check_whole(parse_count, text);
	check_whole(parse_size, text);
	check_options(text);
	check_list(text);
	if (!dmaring_format_parse(text, &format))
		require(!strncasecmp(text, dmaring_format_name(format),
				     strlen(dmaring_format_name(format))));
	free(text);
	return 0;
}
