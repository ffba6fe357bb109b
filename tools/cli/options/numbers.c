// SPDX-License-Identifier: MIT
/* Parses numbers with SI prefixes and units. */
#include "options/numbers.h"

#include <dmaring/stream.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

/* Lists end with an empty entry. */
struct unit {
	const char *name;
	int exponent; /* of ten */
	double factor;
};

/*
 * A prefix goes into the text's exponent rather than multiplying its value, so that 1.1k is
 * exactly what 1100 is. The tuning's phase depends on that.
 */
static bool parse_with_unit(const char *text, const struct unit *units, double *value)
{
	const char *start = text + strspn(text, " "),
		   *rest = start + (*start == '-' || *start == '+');
	char decimal[96], *end;
	long exponent = 0;
	int length;

	rest += strspn(rest, DIGITS ".");
	length = (int)(rest - start);
	if ((*rest == 'e' || *rest == 'E') && rest[1] && strchr(DIGITS "+-", rest[1])) {
		exponent = strtol(rest + 1, &end, 10);
		rest = end;
	}
	rest += strspn(rest, " ");
	for (; units->name && strcmp(rest, units->name) != 0; units++)
		continue;
	if (!units->name || length > 64 || exponent < -400 || exponent > 400)
		return false;
	snprintf(decimal, sizeof(decimal), "%.*se%ld", length, start, exponent + units->exponent);
	*value = strtod(decimal, &end) * units->factor;
	return !*end && isfinite(*value);
}

static const struct unit prefixes[] = {
	{ "", 0, 1 },  { "k", 3, 1 },  { "K", 3, 1 }, { "M", 6, 1 },
	{ "G", 9, 1 }, { "T", 12, 1 }, { 0 },
};

bool parse_hertz(const char *text, double *hz)
{
	static const char *const names[] = { "Hz", "S/s", "sps", "" };
	size_t length = strlen(text), i = 0;
	char bare[96];

	while (strlen(names[i]) > length ||
	       strcasecmp(text + length - strlen(names[i]), names[i]) != 0)
		i++;
	snprintf(bare, sizeof(bare), "%.*s", (int)(length - strlen(names[i])), text);
	return length < sizeof(bare) && parse_with_unit(bare, prefixes, hz);
}

bool parse_decibels(const char *text, double *db)
{
	static const struct unit units[] = { { "", 0, 1 }, { "dB", 0, 1 }, { "db", 0, 1 }, { 0 } };

	return parse_with_unit(text, units, db);
}

bool parse_level(const char *text, double *dbfs)
{
	static const struct unit units[] = { { "dBFS", 0, 1 }, { "dbfs", 0, 1 }, { 0 } };

	return parse_decibels(text, dbfs) || parse_with_unit(text, units, dbfs);
}

bool parse_seconds(const char *text, double *seconds)
{
	static const struct unit units[] = {
		{ "", 0, 1 },	  { "s", 0, 1 },    { "ms", -3, 1 },   { "us", -6, 1 },
		{ "min", 0, 60 }, { "h", 0, 3600 }, { "d", 0, 86400 }, { 0 },
	};

	return parse_with_unit(text, units, seconds);
}

static bool parse_whole(const char *text, const struct unit *units, uint64_t *whole)
{
	bool is_hex = !strncasecmp(text, "0x", 2);
	double value;
	char *end;

	/* Plain digits are parsed as an integer, to stay exact beyond 2^53. */
	errno = 0;
	*whole = strtoull(text, &end, is_hex ? 16 : 10);
	if (*text && strchr(DIGITS, *text) && !*end)
		return !errno && *whole <= INT64_MAX;
	if (!parse_with_unit(text, units, &value) || value < 0 || value >= 0x1p63 ||
	    value != floor(value))
		return false;
	*whole = (uint64_t)value;
	return true;
}

bool parse_count(const char *text, uint64_t *count)
{
	return parse_whole(text, prefixes, count);
}

/* A bare letter is binary, as it is for dd and in cma=96M. */
bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 0, 1 },
		{ "B", 0, 1 },
		{ "KiB", 0, 0x1p10 },
		{ "kiB", 0, 0x1p10 },
		{ "K", 0, 0x1p10 },
		{ "k", 0, 0x1p10 },
		{ "MiB", 0, 0x1p20 },
		{ "M", 0, 0x1p20 },
		{ "GiB", 0, 0x1p30 },
		{ "G", 0, 0x1p30 },
		{ "TiB", 0, 0x1p40 },
		{ "kB", 3, 1 },
		{ "KB", 3, 1 },
		{ "MB", 6, 1 },
		{ "GB", 9, 1 },
		{ "TB", 12, 1 },
		{ 0 },
	};

	return parse_whole(text, units, bytes);
}

const char *next_token(const char **text, const char *separator, char token[TOKEN_BYTES])
{
	size_t length = strcspn(*text, separator);

	snprintf(token, TOKEN_BYTES, "%.*s", length < TOKEN_BYTES ? (int)length : 0, *text);
	*text = (*text)[length] ? *text + length + 1 : NULL;
	return token;
}

size_t parse_list(const char *text, uint32_t *items)
{
	char item[TOKEN_BYTES], token[TOKEN_BYTES];
	size_t count = 0;

	while (text) {
		const char *range = next_token(&text, ",", item);
		uint64_t first, last;

		if (!parse_count(next_token(&range, "-", token), &first) ||
		    !parse_count(range ? range : token, &last) || first > last ||
		    last >= DMARING_MAX_STREAM_CHANNELS ||
		    count + (last - first) >= DMARING_MAX_STREAM_CHANNELS)
			return 0;
		for (uint64_t number = first; items && number <= last; number++)
			*items++ = (uint32_t)number;
		count += last - first + 1;
	}
	return count;
}
