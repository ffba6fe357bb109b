/* Finds the rows of a text table that has a column of taps for each channel. */
#include "dsp/taps/text.h"

#include <math.h>

/* Fewer whole numbers that count up may well be taps. */
#define MIN_NUMBERED_COLUMNS 3
#define MIN_NUMBERED_ROWS 3

/* NumPy has brackets around each row. MATLAB has one pair, and may end a row with a semicolon. */
static bool ends_row(const struct table *table, const char *gap, size_t length)
{
	const char *ends = table->brackets > 1 ? ROW_END : table->brackets ? ";\n" : "\n";

	for (size_t i = 0; i < length; i++) {
		if (strchr(ends, gap[i]))
			return true;
	}
	return !gap[length];
}

static char separator_in(const char *gap, size_t length)
{
	return memchr(gap, ';', length) ? ';' : memchr(gap, ',', length) ? ',' : ' ';
}

static int end_row(struct taps_reader *reader, struct table *table)
{
	if (reader->columns && table->cells != reader->columns)
		return dmaring_taps_refuse(
			reader, table->row,
			"has %zu column%s, and the first row has %zu. Fill short columns with zeros, and start a heading with #",
			table->cells, table->cells > 1 ? "s" : "", reader->columns);
	reader->columns = table->cells;
	table->row = NULL;
	table->cells = 0;
	return 0;
}

/* The empty cells before the row that starts at @row. */
static size_t blanks_before(const struct taps_reader *reader, const char *row)
{
	size_t count = 0;

	for (; row > reader->text && row[-1] != '\n'; row--)
		count += !!strchr(",;\t", row[-1]);
	return count;
}

int dmaring_taps_add_cell(struct taps_reader *reader, struct table *table, const char *at,
			  const char *end, size_t gap)
{
	char separator = separator_in(end, gap);

	if (!table->cells++) {
		size_t blanks = table->brackets ? 0 : blanks_before(reader, at);

		if (reader->columns && blanks != table->blanks)
			return dmaring_taps_refuse(
				reader, at,
				"starts in another column than the first row. Fill empty cells with zeros");
		table->blanks = blanks;
		table->row = at;
	}
	if (ends_row(table, end, gap))
		return end_row(reader, table);
	if (table->separator && separator != table->separator)
		return dmaring_taps_refuse(
			reader, at,
			"separates its columns in another way than before. Use one separator, and decimal points");
	table->separator = separator;
	return 0;
}

/* From 0 or from 1. */
static bool counts_up(const double complex *values, size_t count, size_t stride)
{
	for (size_t i = 1; i < count; i++) {
		if (values[i * stride] != values[0] + (double)i)
			return false;
	}
	return values[0] == 0 || values[0] == 1;
}

static bool has_fractions(const struct tap_buffer *buffer)
{
	for (size_t i = 0; i < buffer->count; i++) {
		if (creal(buffer->values[i]) != floor(creal(buffer->values[i])))
			return true;
	}
	return false;
}

/* pandas numbers its columns and rows, unless it is told not to. */
int dmaring_taps_check_headings(const struct taps_reader *reader, const char *first)
{
	const struct tap_buffer *buffer = &reader->buffer;
	size_t columns = reader->columns, rows = columns ? buffer->count / columns : 0;
	bool is_plain = strspn(first, DIGITS SEPARATORS) >= strcspn(first, "\n");

	if (rows < 2 || columns < 2)
		return 0;
	if (is_plain && counts_up(buffer->values, columns, 1) &&
	    (columns >= MIN_NUMBERED_COLUMNS || has_fractions(buffer)))
		return dmaring_taps_refuse(
			reader, first,
			"may be the channels' numbers. Start a heading with #, or give --taps-format decimal if they are taps");
	if (rows >= MIN_NUMBERED_ROWS && counts_up(buffer->values, rows, columns) &&
	    has_fractions(buffer))
		return dmaring_taps_refuse(
			reader, first,
			"starts a column that may number the rows. Delete it, or give --taps-format decimal if it holds taps");
	return 0;
}
