// SPDX-License-Identifier: MIT
/*
 * Taps as text. A misread tap makes a wrong filter in silence, so whatever could be read in two
 * ways is refused. The text is first reduced to numbers and separators, then read.
 */
#include "core/error.h"
#include "core/memory.h"
#include "core/util.h"
#include "dsp/taps.h"

#include <ctype.h>
#include <dmaring/text.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES (128 * MIB)
#define DIGITS "0123456789"
#define BLANKS " \t\f\v"
#define SEPARATORS BLANKS ",;\n"

struct reader {
	const char *path;
	locale_t locale;
	struct draft draft;
	size_t capacity;
};

static int refuse(const struct reader *reader, const char *text, const char *at, const char *why)
{
	size_t line = 1;

	for (const char *c = text; c < at; c++)
		line += *c == '\n';
	return dmaring_fail(EBADMSG, "%s, line %zu: '%.*s' %s", reader->path, line,
			    (int)min_u64(strcspn(at, "\n"), 40), at, why);
}

/* Such as #N/A and #DIV/0!, which stand where a tap should. */
static bool is_cell_error(const char *at)
{
	size_t length = strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");

	return !strncmp(at, "#N/A", 4) ||
	       (length && at[1 + length] && strchr("!?", at[1 + length]));
}

static void replace_typographic_minus(char *text)
{
	for (const char *in = text; *in; text++) {
		bool is_minus = !strncmp(in, "\xe2\x88\x92", 3);

		*text = is_minus ? '-' : *in;
		in += is_minus ? 3 : 1;
	}
	*text = '\0';
}

/* Where the C comment at @at ends; at @at if it does not, and then no later one can. */
static const char *comment_end(const char *at, bool *may_end)
{
	const char *end = *may_end ? strstr(at + 2, "*/") : NULL;

	*may_end = end;
	return end ? end + 2 : at;
}

static void blank_comments(char *text)
{
	bool may_end = true;

	for (char *c = text; *c; c++) {
		size_t length = 0;

		if ((*c == '#' && !is_cell_error(c)) || *c == '%' || !strncmp(c, "//", 2) ||
		    !strncmp(c, "...\n", 4))
			length = strcspn(c, "\n");
		else if (!strncmp(c, "/*", 2))
			length = comment_end(c, &may_end) - c;
		else if (!strncmp(c, "\xc2\xa0", 2))
			length = 2;
		for (size_t i = 0; i < length; i++)
			c[i] = c[i] == '\n' ? '\n' : ' ';
	}
}

static bool starts_with_word(const char *line)
{
	static const char *const values[] = { "nan", "inf", "infinity", "n/a", "na", "null" };

	line += strspn(line, BLANKS ",;\"'");
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		size_t length = strlen(values[i]);

		if (!strncasecmp(line, values[i], length) && !isalpha((unsigned char)line[length]))
			return false;
	}
	/* Any letter beyond ASCII will do, but not the full-width digits and signs. */
	return isalpha((unsigned char)*line) ||
	       ((unsigned char)*line >= 0x80 && strncmp(line, "\xef\xbc", 2) != 0);
}

/* A fraction, or a number after a separator, may be a tap with a label. */
static bool may_hold_taps(const char *line, size_t length)
{
	for (size_t i = 1; i + 1 < length; i++) {
		if ((strchr("=,;", line[i]) && strchr(DIGITS "+-.", line[i + 1])) ||
		    (line[i] == '.' && isdigit((unsigned char)line[i + 1])))
			return true;
	}
	return false;
}

/* Blanks titles above the taps, and a leading "name =" or "array" before a bracket. */
static int blank_titles(const struct reader *reader, char *text)
{
	for (char *line = text; *line;) {
		size_t length = strcspn(line, "\n"), title = length;
		char *equals = memchr(line, '=', length);
		char *list = equals ? equals + 1 : line;

		list += strspn(list, BLANKS "abcdefghijklmnopqrstuvwxyz.");
		if (strspn(line, BLANKS ",;\"") < length && !starts_with_word(line))
			break;
		if (list < line + length && strchr("[({", *list) && (equals || list[1] == '['))
			title = list - line;
		if (title == length && may_hold_taps(line, length))
			return refuse(
				reader, text, line,
				"may hold taps. Leave only the numbers, or start a title with #");
		memset(line, ' ', title);
		if (title < length)
			break;
		line += length + (line[length] == '\n');
	}
	return 0;
}

/* With no point anywhere and one comma at most inside each number, commas are decimal. */
static int settle_commas(const struct reader *reader, char *text)
{
	char *comma = strchr(text, ',');
	unsigned long long first_number = strtoull(text, NULL, 10);
	bool counts_up = true;
	size_t words = 0;

	if (!comma || strchr(text, '.'))
		return 0;
	for (char *c = text + strspn(text, BLANKS ";\n"); *c; c += strspn(c, BLANKS ";\n")) {
		char *end = c + strcspn(c, BLANKS ";\n"), *first = memchr(c, ',', end - c);

		if (first &&
		    (first == c || !isdigit((unsigned char)first[-1]) ||
		     !isdigit((unsigned char)first[1]) || memchr(first + 1, ',', end - first - 1)))
			return 0;
		counts_up &= first && strtoull(c, NULL, 10) == first_number + words;
		words++;
		c = end;
	}
	if (words == 1)
		return refuse(
			reader, text, text + strspn(text, SEPARATORS),
			"may be one tap or two. Use a decimal point, or put each on its own line");
	if (counts_up)
		return refuse(
			reader, text, text + strspn(text, SEPARATORS),
			"may be an index and a tap. Keep the taps alone, with decimal points");
	for (; comma; comma = strchr(comma, ','))
		*comma = '.';
	return 0;
}

/* Reads 1.5, 2j, 1.5-2j or MATLAB's 1.5 - 2i. Returns where it ends, or NULL. */
static const char *read_number(const struct reader *reader, const char *at, double complex *value)
{
	char *end, *imaginary_end;
	double real = strtod_l(at, &end, reader->locale), imaginary;
	const char *sign = end + strspn(end, BLANKS);

	if (end == at || memchr(at, 'x', end - at) || memchr(at, 'X', end - at))
		return NULL;
	*value = real;
	if (*end == 'j' || *end == 'i') {
		*value = I * real;
		return end + 1;
	}
	/* In 1 -2j the sign belongs to a second tap. */
	if ((*sign == '+' || *sign == '-') && (sign == end || sign[1] == ' ') &&
	    sign[1 + strspn(sign + 1, BLANKS)] != '\n') {
		imaginary = strtod_l(sign + 1, &imaginary_end, reader->locale);
		if (imaginary_end != sign + 1 && (*imaginary_end == 'j' || *imaginary_end == 'i')) {
			*value += I * (*sign == '-' ? -imaginary : imaginary);
			return imaginary_end + 1;
		}
	}
	return end + (*end == 'f');
}

static int add_tap(struct reader *reader, double complex value)
{
	struct draft *draft = &reader->draft;
	int ret;

	if (draft->count == DMARING_MAX_TAPS)
		return dmaring_fail(EINVAL, "%s has more taps than the limit of %d", reader->path,
				    DMARING_MAX_TAPS);
	ret = dmaring_reserve(&draft->values, &reader->capacity, draft->count + 1, sizeof(value));
	if (!ret)
		draft->values[draft->count++] = value;
	return ret;
}

static bool has_empty_cell(const char *separators)
{
	const char *first = separators + strspn(separators, BLANKS);

	return (*first == ',' || *first == ';') && first[1 + strspn(first + 1, BLANKS)] == *first;
}

/* One pair of brackets holds a list, however it is wrapped. Several hold rows. */
static int read_taps(struct reader *reader, const char *text, size_t brackets)
{
	bool is_list = brackets == 1;
	const char *first = text + strspn(text, SEPARATORS);
	size_t rows = 0, columns = 0, widest = 0;

	for (const char *at = first; *at;) {
		double complex value;
		const char *end = read_number(reader, at, &value);
		size_t gap;
		int ret;

		if (!end || (*end && !strchr(SEPARATORS, *end)))
			return refuse(reader, text, at, "is not a number");
		if (!isfinite(cabs(value)))
			return refuse(reader, text, at, "is not a finite number");
		ret = add_tap(reader, value);
		if (ret)
			return ret;
		reader->draft.is_complex |= end[-1] == 'j' || end[-1] == 'i';
		gap = strspn(end, SEPARATORS);
		at = end + gap;
		if (*at && !memchr(end, '\n', gap) && has_empty_cell(end))
			return refuse(reader, text, end, "has an empty cell among the taps");
		widest = max_u64(widest, ++columns);
		if (!*at || memchr(end, '\n', gap)) {
			/* A comma at a line's end carries a list on to the next. */
			is_list |= !rows++ && !brackets && end[strspn(end, BLANKS)] == ',';
			columns = 0;
		}
	}
	if (!reader->draft.count)
		return dmaring_fail(EBADMSG, "%s holds no taps", reader->path);
	if (rows > 1 && widest > 1 && !is_list)
		return refuse(
			reader, text, first,
			"starts a table, whose columns could mean several things. Keep one tap a line, and write a complex one as 0.5-0.25j");
	return 0;
}

/* NumPy puts complex numbers in parentheses. A spreadsheet puts negative ones there. */
static int check_parentheses(const struct reader *reader, const char *text)
{
	for (const char *c = text; (c = strchr(c, '(')); c++) {
		size_t length = strspn(c + 1, DIGITS ".,eE+-");

		if (length && c[1 + length] == ')')
			return refuse(reader, text, c, "may be negative. Write its sign instead");
	}
	return 0;
}

static int parse(struct reader *reader, char *text)
{
	size_t brackets = 0;
	int ret;

	replace_typographic_minus(text);
	blank_comments(text);
	ret = blank_titles(reader, text);
	if (!ret)
		ret = check_parentheses(reader, text);
	if (ret)
		return ret;
	for (char *c = text; (c = strpbrk(c, "[](){}\"'")); *c = ' ')
		brackets += *c == '[' || *c == '{';
	ret = settle_commas(reader, text);
	return ret ? ret : read_taps(reader, text, brackets);
}

int dmaring_taps_load(struct dmaring_taps *taps, const char *path)
{
	struct reader reader = { .path = path };
	char *text;
	int ret;

	ret = dmaring_text_load(path, MAX_FILE_BYTES, &text);
	if (ret)
		return ret;
	reader.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	if (reader.locale) {
		ret = parse(&reader, text);
		freelocale(reader.locale);
	} else {
		ret = dmaring_fail_memory();
	}
	if (!ret)
		dmaring_draft_finish(&reader.draft, taps);
	free(reader.draft.values);
	free(text);
	return ret;
}
