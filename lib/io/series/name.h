/* SPDX-License-Identifier: MIT */
/* How the files of a series are named, for their writer and their reader. Private. */
#ifndef DMARING_IO_SERIES_NAME_H
#define DMARING_IO_SERIES_NAME_H

#include "io/path.h"

#include <stdint.h>
#include <stdlib.h>

#define SERIES_STAMP_BYTES sizeof("20261225T112822Z")
#define SERIES_INFIX "-000001-20261225T112822Z"
#define MAX_NUMBER_DIGITS 18

/* What follows @prefix in @text. NULL if that is not there, or either is NULL. */
static inline const char *after(const char *text, const char *prefix)
{
	return text && prefix && !strncmp(text, prefix, strlen(prefix)) ? text + strlen(prefix) :
									  NULL;
}

/* What follows the number and the date, if @name starts as a file of the series @stem does. */
static inline const char *parse_series_name(const char *stem, const char *name, uint64_t *number)
{
	const char *digits = after(after(name, base_name(stem)), "-");
	size_t count = digits ? strspn(digits, "0123456789") : 0;

	if (!digits || count > MAX_NUMBER_DIGITS || digits[count] != '-' ||
	    strspn(digits + count + 1, "0123456789TZ") != SERIES_STAMP_BYTES - 1)
		return NULL;
	*number = strtoull(digits, NULL, 10);
	return digits + count + SERIES_STAMP_BYTES;
}

#endif /* DMARING_IO_SERIES_NAME_H */
