// SPDX-License-Identifier: MIT
/* Parses and formats SigMF's integer and time fields. */
#include "core/error.h"
#include "core/util.h"
#include "io/sigmf/sigmf.h"

#include <dmaring/recording.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
/* Later seconds do not fit in 63 bits of nanoseconds. */
#define LAST_SECOND (INT64_MAX / (int64_t)NS_PER_S - 1)

int dmaring_sigmf_count(const char *path, const json_t *object, const char *key, uint64_t *value)
{
	const json_t *field = json_object_get(object, key);
	double number = json_number_value(field);

	if (!field || json_is_null(field))
		return 0;
	if (!json_is_number(field) || number < 0 || number > (double)SIGMF_MAX_COUNT ||
	    json_integer_value(field) > (json_int_t)SIGMF_MAX_COUNT || number != floor(number))
		return dmaring_fail(EBADMSG,
				    "%s: %s must be a whole number from 0 to 2^62, without quotes",
				    path, key);
	*value = json_is_integer(field) ? (uint64_t)json_integer_value(field) : (uint64_t)number;
	return 0;
}

static bool take_two_digits(const char **text, int most, int *value)
{
	if (strspn(*text, DIGITS) < 2)
		return false;
	*value = 10 * ((*text)[0] - '0') + (*text)[1] - '0';
	*text += 2;
	return *value <= most;
}

/* Z or +HH:MM, or ISO 8601's +HHMM or +HH. */
static bool parse_zone(const char *text, int *ahead_s)
{
	int sign = *text == '-' ? -1 : 1, hours = 0, minutes = 0;

	if (*text == '+' || *text == '-') {
		text++;
		if (!take_two_digits(&text, 23, &hours))
			return false;
		if (*text) {
			text += *text == ':';
			if (!take_two_digits(&text, 59, &minutes))
				return false;
		}
		*ahead_s = sign * 60 * (60 * hours + minutes);
		/* Some writers append Z to a time that has +00:00 already. */
		if (!*text || *ahead_s)
			return !*text;
	}
	*ahead_s = 0;
	return !strcasecmp(text, "Z");
}

bool dmaring_sigmf_time_parse(const char *text, int64_t *time_ns)
{
	struct tm date = { 0 }, time = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &date);
	int64_t seconds, fraction_ns = 0;
	int day = date.tm_mday, ahead_s;

	if (!rest || !*rest || !strchr("Tt ", *rest))
		return false;
	rest = strptime(rest + 1, "%H:%M:%S", &time);
	if (!rest || time.tm_sec > 60)
		return false;
	if (*rest == '.' || *rest == ',') {
		for (int64_t unit = NS_PER_S / 10; *++rest >= '0' && *rest <= '9'; unit /= 10)
			fraction_ns += (*rest - '0') * unit;
	}
	if (!parse_zone(rest, &ahead_s))
		return false;
	/* A leap second counts as the next minute's first, as in POSIX. */
	seconds = (int64_t)timegm(&date) + 3600 * time.tm_hour + 60 * time.tm_min + time.tm_sec -
		  ahead_s;
	/* timegm() moves a day that does not exist into the next month. */
	if (date.tm_mday != day || seconds < 0 || seconds > LAST_SECOND)
		return false;
	*time_ns = seconds * (int64_t)NS_PER_S + fraction_ns;
	return true;
}

int dmaring_time_parse(const char *text, uint64_t *wall_ns)
{
	int64_t time_ns;

	if (!dmaring_sigmf_time_parse(text, &time_ns))
		return dmaring_fail(
			EINVAL,
			"'%s' is not a time from 1970 to 2261 with its zone, such as 2024-03-04T12:30:00Z",
			text);
	*wall_ns = time_ns;
	return 0;
}

json_t *dmaring_sigmf_time(int64_t time_ns)
{
	struct timespec time = timespec_of(time_ns);
	struct tm fields;
	char text[32];

	if (time_ns < 0 || !gmtime_r(&time.tv_sec, &fields))
		return NULL;
	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &fields);
	return json_sprintf("%s.%09ldZ", text, (long)time.tv_nsec);
}
