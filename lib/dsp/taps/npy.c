// SPDX-License-Identifier: MIT
/* Taps from numpy.save(): a header that is a Python dictionary, then the array's memory. */
#include "core/error.h"
#include "core/format.h"
#include "dsp/taps/reader.h"

#include <stdlib.h>

#define VERSION_AT 6
#define LENGTH_AT 8

struct array {
	uint32_t format;
	uint64_t count;
};

static const char *value_of(const char *header, const char *key)
{
	const char *at = strstr(header, key);

	return at ? at + strlen(key) + strspn(at + strlen(key), ": ") : "";
}

/* Such as '<f8'. */
static bool read_type(const char *type, struct array *array)
{
	unsigned long bytes;

	if (type[0] != '\'' || !type[1] || !strchr("<>|", type[1]) || !type[2])
		return false;
	bytes = strtoul(type + 3, NULL, 10) / (type[2] == 'c' ? 2 : 1);
	array->format = (uint32_t)bytes | (type[1] == '>' ? DMARING_FORMAT_BIG_ENDIAN : 0);
	if (type[2] == 'i' || type[2] == 'u') {
		array->format |= type[2] == 'i' ? DMARING_FORMAT_SIGNED : DMARING_FORMAT_UNSIGNED;
		return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
	}
	array->format |= DMARING_FORMAT_FLOAT | (type[2] == 'c' ? DMARING_FORMAT_COMPLEX : 0);
	return (type[2] == 'f' || type[2] == 'c') && (bytes == 4 || bytes == 8);
}

/* Such as (51,) or (1, 51): at most one length is not 1. */
static bool read_shape(const char *shape, struct array *array)
{
	array->count = 1;
	if (*shape++ != '(')
		return false;
	while (*shape != ')') {
		char *end;
		uint64_t length = strtoull(shape, &end, 10);

		if (end == shape || (length != 1 && array->count != 1))
			return false;
		array->count *= length;
		shape = end + strspn(end, "L, ");
	}
	return true;
}

/* Such as (51, 8). */
static bool read_table_shape(const char *shape, struct array *array, size_t *columns)
{
	uint64_t lengths[2];

	if (*shape++ != '(')
		return false;
	for (size_t i = 0; i < 2; i++) {
		char *end;

		lengths[i] = strtoull(shape, &end, 10);
		if (end == shape)
			return false;
		shape = end + strspn(end, "L, ");
	}
	*columns = lengths[1];
	return *shape == ')' && !__builtin_mul_overflow(lengths[0], lengths[1], &array->count);
}

static int read_header(struct taps_reader *reader, const char *header, struct array *array)
{
	const char *path = reader->path, *shape = value_of(header, "'shape'");

	if (!read_type(value_of(header, "'descr'"), array))
		return dmaring_fail(
			EBADMSG,
			"%s is no array of integers, or of 32- or 64-bit floats. Save it with astype(float) or astype(complex)",
			path);
	reader->is_by_column = starts_with(value_of(header, "'fortran_order'"), "True");
	if ((reader->reads_table && read_table_shape(shape, array, &reader->columns)) ||
	    read_shape(shape, array))
		return 0;
	if (reader->reads_table)
		return dmaring_fail(
			EBADMSG,
			"%s has more than two dimensions. Save a row for each tap, with a column for each channel",
			path);
	return dmaring_fail(
		EBADMSG,
		"%s is a table, whose columns could mean several things. Save an array of one dimension",
		path);
}

static int read_values(struct taps_reader *reader, const struct array *array, const char *at,
		       size_t bytes)
{
	size_t tap_bytes = (size_t)format_word_bytes(array->format) * format_parts(array->format);

	if (bytes / tap_bytes < array->count)
		return dmaring_fail(EBADMSG, "%s is truncated: it ends after %zu taps",
				    reader->path, bytes / tap_bytes);
	if (bytes > array->count * tap_bytes)
		return dmaring_fail(EBADMSG, "%s goes on after its array. Save the taps alone",
				    reader->path);
	return dmaring_taps_read_raw(reader, array->format, at, bytes);
}

int dmaring_taps_read_npy(struct taps_reader *reader, const char *bytes, size_t size)
{
	unsigned int length_bytes = size > VERSION_AT && bytes[VERSION_AT] == 1 ? 2 : 4;
	size_t start = LENGTH_AT + length_bytes;
	size_t length = size < start ? 0 : load_word(bytes + LENGTH_AT, length_bytes, false);
	struct array array = { 0 };
	char *header;
	int ret;

	if (size < start || size - start < length)
		return dmaring_fail(EBADMSG, "%s is truncated: it ends inside its header",
				    reader->path);
	header = strndup(bytes + start, length);
	if (!header)
		return dmaring_fail_memory();
	ret = read_header(reader, header, &array);
	free(header);
	return ret ? ret :
		     read_values(reader, &array, bytes + start + length, size - start - length);
}
