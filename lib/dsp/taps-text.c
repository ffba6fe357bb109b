// SPDX-License-Identifier: MIT
/* Taps as numbers and separators, in whichever way a program or a person wrote them. */
#include "core/util.h"
#include "dsp/taps-file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS BLANKS ",;\n"
/* NumPy prints only so many of a long array's values, with dots in the middle. */
#define SUMMARY_TAPS 6

struct number {
	double complex value;
	bool has_both_parts;
	bool is_padded; /* as in 1 -2j, which is one number to NumPy and two to MATLAB */
};

/* With no point anywhere and one comma at most inside each number, commas are decimal. */
static int settle_commas(const struct taps_reader *reader, char *text)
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
		return dmaring_taps_refuse(
			reader, text + strspn(text, SEPARATORS),
			"may be one tap or two. Use a decimal point, or put each on its own line");
	if (counts_up)
		return dmaring_taps_refuse(
			reader, text + strspn(text, SEPARATORS),
			"may be an index and a tap. Keep the taps alone, with decimal points");
	for (; comma; comma = strchr(comma, ','))
		*comma = '.';
	return 0;
}

/* Reads 1.5, 2j, 1.5-2j or MATLAB's 1.5 - 2i. Returns where it ends, or NULL. */
static const char *read_number(const struct taps_reader *reader, const char *at,
			       struct number *number)
{
	char *end, *imaginary_end;
	double real = strtod_l(at, &end, reader->locale), imaginary;
	const char *sign = end + strspn(end, BLANKS);

	if (end == at || memchr(at, 'x', end - at) || memchr(at, 'X', end - at))
		return NULL;
	*number = (struct number){ .value = real };
	if (*end == 'j' || *end == 'i') {
		number->value = I * real;
		return end + 1;
	}
	if ((*sign == '+' || *sign == '-') && sign[1 + strspn(sign + 1, BLANKS)] != '\n') {
		imaginary = strtod_l(sign + 1, &imaginary_end, reader->locale);
		if (imaginary_end != sign + 1 && (*imaginary_end == 'j' || *imaginary_end == 'i')) {
			number->value += I * (*sign == '-' ? -imaginary : imaginary);
			number->has_both_parts = true;
			number->is_padded = sign != end && sign[1] != ' ';
			return imaginary_end + 1;
		}
	}
	return end + (*end == 'f');
}

static bool has_empty_cell(const char *separators)
{
	const char *first = separators + strspn(separators, BLANKS);

	return (*first == ',' || *first == ';') && first[1 + strspn(first + 1, BLANKS)] == *first;
}

/* One pair of brackets holds a list, however it is wrapped. Several hold rows. */
static int read_taps(struct taps_reader *reader, const char *text, size_t brackets, bool is_list)
{
	const char *first = text + strspn(text, SEPARATORS), *padded = NULL;
	bool all_have_both_parts = true, all_are_padded = true;
	size_t rows = 0, columns = 0, widest = 0;

	is_list |= brackets == 1;
	for (const char *at = first; *at;) {
		struct number number;
		const char *end = read_number(reader, at, &number);
		size_t gap;
		int ret;

		if (!end || (*end && !strchr(SEPARATORS, *end)))
			return dmaring_taps_refuse(reader, at, "is not a number");
		if (!isfinite(cabs(number.value)))
			return dmaring_taps_refuse(reader, at, "is not a finite number");
		ret = dmaring_taps_add(reader, number.value);
		if (ret)
			return ret;
		reader->draft.is_complex |= end[-1] == 'j' || end[-1] == 'i';
		all_have_both_parts &= number.has_both_parts;
		all_are_padded &= number.is_padded;
		if (number.is_padded && !padded)
			padded = at;
		gap = strspn(end, SEPARATORS);
		at = end + gap;
		if (*at && !memchr(end, '\n', gap) && has_empty_cell(end))
			return dmaring_taps_refuse(reader, end, "has an empty cell among the taps");
		widest = max_u64(widest, ++columns);
		if (!*at || memchr(end, '\n', gap)) {
			/* A comma at a line's end carries a list on to the next. */
			is_list |= !rows++ && !brackets && end[strspn(end, BLANKS)] == ',';
			columns = 0;
		}
	}
	/* NumPy writes both parts of every number, and pads all but the longest. */
	if (padded && (!all_have_both_parts || all_are_padded))
		return dmaring_taps_refuse(reader, padded,
					   "may be one tap or two. Write 1-2j, or 1, -2j");
	if (rows > 1 && widest > 1 && !is_list)
		return dmaring_taps_refuse(
			reader, first,
			"starts a table, whose columns could mean several things. Keep one tap a line, and write a complex one as 0.5-0.25j");
	return 0;
}

/* NumPy puts complex numbers in parentheses. A spreadsheet puts negative ones there. */
static int check_parentheses(const struct taps_reader *reader, const char *text)
{
	for (const char *c = text; (c = strchr(c, '(')); c++) {
		size_t length = strspn(c + 1, DIGITS ".,eE+-");

		if (length && c[1 + length] == ')')
			return dmaring_taps_refuse(reader, c,
						   "may be negative. Write its sign instead");
	}
	return 0;
}

int dmaring_taps_read_text(struct taps_reader *reader, char *text)
{
	bool may_be_summary = strstr(text, "...\n") && !strchr(text, '='), is_list;
	size_t brackets = 0;
	int ret;

	ret = dmaring_taps_strip(reader, text, &is_list);
	if (!ret)
		ret = check_parentheses(reader, text);
	if (ret)
		return ret;
	for (char *c = text; (c = strpbrk(c, "[](){}\"'")); *c = ' ')
		brackets += *c == '[' || *c == '{';
	ret = settle_commas(reader, text);
	if (!ret)
		ret = read_taps(reader, text, brackets, is_list);
	if (!ret && may_be_summary && reader->draft.count == SUMMARY_TAPS)
		return dmaring_taps_refuse(
			reader, text + strspn(text, SEPARATORS),
			"starts an array whose middle may have been left out. Save it with numpy.savetxt");
	return ret;
}
