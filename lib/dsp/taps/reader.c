// SPDX-License-Identifier: MIT
/* Appends a tap, or reports a parse error, for every format of taps file. */
#include "dsp/taps/reader.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/util.h"
#include "core/wording.h"

#include <stdarg.h>
#include <stdio.h>

int dmaring_taps_refuse(const struct taps_reader *reader, const char *at, const char *why, ...)
{
	char cause[DMARING_ERROR_BYTES];
	size_t line = 1, length = min_u64(strcspn(at, "\n"), 40);
	va_list args;

	va_start(args, why);
	vsnprintf(cause, sizeof(cause), worded(why), args);
	va_end(args);
	while (length && at[length - 1] == ' ')
		length--;
	for (const char *c = reader->text; c < at; c++)
		line += *c == '\n';
	return dmaring_fail(EBADMSG, "%s, line %zu: '%.*s' %s", reader->path, line, (int)length, at,
			    cause);
}

int dmaring_taps_refuse_format(const struct taps_reader *reader)
{
	return dmaring_fail(EBADMSG,
			    "%s states its own form, which differs. Leave out --taps-format",
			    reader->path);
}

int dmaring_taps_merge_form(const struct taps_reader *reader, struct word_form *stated)
{
	const struct word_form *given = &reader->given;

	if (!stated->bits)
		stated->bits = given->bits;
	if ((given->radix && given->radix != stated->radix) ||
	    (given->bits && given->bits != stated->bits))
		return dmaring_taps_refuse_format(reader);
	return 0;
}

int dmaring_taps_add(struct taps_reader *reader, double complex value)
{
	struct tap_buffer *buffer = &reader->buffer;
	int limit = reader->reads_table ? MAX_TABLE_TAPS : DMARING_MAX_TAPS, ret;

	if (buffer->count == (size_t)limit)
		return dmaring_fail(EINVAL, "%s has more taps than the limit of %d", reader->path,
				    limit);
	ret = dmaring_reserve(&buffer->values, &reader->capacity, buffer->count + 1, sizeof(value));
	if (!ret)
		buffer->values[buffer->count++] = value;
	return ret;
}
