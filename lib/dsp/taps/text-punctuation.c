// SPDX-License-Identifier: MIT
/* Blanks the brackets and quotes in a text file of taps. Refuses punctuation that is ambiguous. */
#include "dsp/taps/text.h"

#include <ctype.h>
#include <stdlib.h>

#define OPENERS "[({"
#define CLOSERS "])}"
/* A word ends at any separator but a comma, which may be part of a number. */
#define WORD_ENDS BLANKS ";\n"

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

static char closer_of(char opener)
{
	return CLOSERS[strcspn(OPENERS, (const char[]){ opener, '\0' })];
}

/* Brackets around a list must hold every tap. If not, they hold a row of a table, or an index. */
static int check_brackets(const struct taps_reader *reader, const char *text, size_t brackets)
{
	const char *first_digit = strpbrk(text, DIGITS);

	for (const char *c = text; first_digit && (c = strpbrk(c, OPENERS)); c++) {
		const char *end = c + 1 + strcspn(c + 1, OPENERS CLOSERS);
		const char *comma = memchr(c, ',', end - c);
		bool is_list = (brackets == 1 && *c != '(') ||
			       (comma && comma + strcspn(comma, DIGITS OPENERS CLOSERS) < end);

		if (is_list && *end == closer_of(*c) && (first_digit < c || strpbrk(end, DIGITS)))
			return dmaring_taps_refuse(
				reader, c,
				"has only some of the numbers in its brackets, as a table or an index would. Keep one list of taps, and write a complex one as 0.5-0.25j");
	}
	return 0;
}

/* Replaces each comma that is outside quotes with @outside. Returns whether any is inside. */
static bool replace_unquoted_commas(char *text, char outside)
{
	bool quoted = false, any = false;

	for (char *c = text; *c; c++) {
		quoted = *c == '"' ? !quoted : quoted && *c != '\n';
		any |= quoted && *c == ',';
		if (!quoted && *c == ',')
			*c = outside;
	}
	return any;
}

static bool is_between_digits(const char *word, const char *comma)
{
	return comma > word && isdigit((unsigned char)comma[-1]) &&
	       isdigit((unsigned char)comma[1]);
}

/* Such as 1,024 or -12,000. No grouped number starts with a zero. */
static bool may_be_thousands(const char *word, const char *comma, const char *end)
{
	word += strspn(word, "+-");
	return *word != '0' && comma - word <= 3 && end - comma == 4 &&
	       strspn(comma + 1, DIGITS) == 3;
}

/* How the text uses commas. */
struct commas {
	size_t words;
	const char *first_inner; /* the first word with a comma between two digits */
	const char *first_fraction; /* the first such as 0,25 */
	bool has_list; /* a word such as 1,2,3 or 1,-2 or 01,02, which can be no one number */
	bool has_loose; /* a comma starts or ends a word */
	bool has_row; /* a line has several words */
	bool all_thousands;
	bool counts_up; /* as an index before each comma would */
};

static struct commas scan_commas(const char *text)
{
	struct commas commas = { .all_thousands = true, .counts_up = true };
	unsigned long long first_number = strtoull(text, NULL, 10);

	for (const char *word = text, *end; *(word += strspn(word, WORD_ENDS)); word = end) {
		const char *start = word + strspn(word, ","), *stop, *comma;

		stop = end = word + strcspn(word, WORD_ENDS);
		while (stop > start && stop[-1] == ',')
			stop--;
		comma = memchr(start, ',', stop - start);
		commas.has_loose |= start != word || stop != end;
		commas.has_row |= !strchr("\n", end[strspn(end, BLANKS ";")]);
		commas.counts_up &=
			comma && strtoull(word, NULL, 10) == first_number + commas.words;
		commas.words++;
		if (!comma)
			continue;
		commas.has_list |= !is_between_digits(start, comma) ||
				   memchr(comma + 1, ',', stop - comma - 1) ||
				   (*start == '0' && isdigit((unsigned char)start[1]));
		commas.all_thousands &= may_be_thousands(start, comma, stop);
		if (!commas.first_inner)
			commas.first_inner = start;
		if (!commas.first_fraction && !strncmp(start + (*start == '-'), "0,", 2) &&
		    !memchr(start, '.', stop - start))
			commas.first_fraction = start;
	}
	return commas;
}

static int use_decimal_commas(const struct taps_reader *reader, char *text,
			      const struct commas *commas)
{
	if (commas->all_thousands)
		return dmaring_taps_refuse(
			reader, commas->first_inner,
			"may be thousands or a fraction. Leave the comma out, or use a decimal point");
	for (char *comma = text; (comma = strchr(comma, ','));)
		*comma = '.';
	return 0;
}

/* With no point anywhere and one comma at most inside each number, commas are decimal. */
static int resolve_commas(const struct taps_reader *reader, char *text, bool has_two_titles)
{
	const struct commas commas = scan_commas(text);
	bool separate = commas.has_loose || strchr(text, '.');
	const char *ambiguous = separate ? commas.first_fraction : commas.first_inner;

	if (commas.has_list || !ambiguous)
		return 0;
	if (separate || commas.words == 1)
		return dmaring_taps_refuse(
			reader, ambiguous,
			"may be one tap or two. Use a decimal point, or put each on its own line");
	if (has_two_titles && !commas.counts_up)
		return dmaring_taps_refuse(
			reader, ambiguous,
			"may be two columns, as the title says. Keep one column, or use decimal points");
	if (commas.counts_up)
		return dmaring_taps_refuse(
			reader, ambiguous,
			"may be an index and a tap. Keep the taps alone, with decimal points");
	return use_decimal_commas(reader, text, &commas);
}

/* The same in a table, where rows of unequal length show up a comma that was misread. */
static int resolve_table_commas(const struct taps_reader *reader, char *text,
				const struct text_layout *layout, bool are_quoted)
{
	const struct commas commas = scan_commas(text);
	const char *word = commas.first_inner;

	if (!word || commas.has_list || commas.has_loose || layout->brackets || strchr(text, '.'))
		return are_quoted && word ? resolve_commas(reader, text, false) : 0;
	if (!are_quoted && !commas.has_row) {
		if (layout->names_two_columns)
			return 0;
		return dmaring_taps_refuse(
			reader, word,
			"may be one tap or two. Use decimal points, or blanks between the columns");
	}
	return use_decimal_commas(reader, text, &commas);
}

bool dmaring_taps_has_decimal_commas(const char *text)
{
	const struct commas commas = scan_commas(text);

	return commas.first_inner && !commas.has_list && !commas.has_loose;
}

/*
 * CSV writes an empty cell as "" if it is alone in its row, and then it may be the first or last
 * tap. A row of separators counts only between taps: a sheet often has such rows around its data.
 */
static int check_empty_cells(const struct taps_reader *reader, const char *line)
{
	const char *empty = NULL;
	bool follows_tap = false;

	for (size_t length; *(line += strspn(line, SPACES)); line += length) {
		bool has_tap, is_quotes;

		length = strcspn(line, "\n");
		has_tap = strcspn(line, HEX_DIGITS "\n") < length;
		is_quotes = starts_with(line, "\"\"") && strspn(line, BLANKS "\"") == length;
		if (is_quotes || (follows_tap && strspn(line, BLANKS "\"',;") == length))
			empty = line;
		if (is_quotes || (empty && has_tap))
			return dmaring_taps_refuse(
				reader, empty,
				"is an empty cell among the taps. Write 0, or delete it");
		follows_tap |= has_tap;
	}
	return 0;
}

int dmaring_taps_blank_punctuation(const struct taps_reader *reader, char *text,
				   struct text_layout *layout)
{
	bool has_quoted_commas;
	int ret;

	for (const char *c = text; (c = strpbrk(c, "[{")); c++)
		layout->brackets++;
	ret = check_parentheses(reader, text);
	if (!ret && !reader->reads_table)
		ret = check_brackets(reader, text, layout->brackets);
	if (!ret)
		ret = check_empty_cells(reader, text);
	if (ret)
		return ret;
	/* CSV quotes the cells that hold a comma, so only the others separate. */
	has_quoted_commas = replace_unquoted_commas(text, ',');
	if (has_quoted_commas)
		replace_unquoted_commas(text, ';');
	for (char *c = text; (c = strpbrk(c, OPENERS CLOSERS "\"'"));)
		*c = reader->reads_table && strchr("]}", *c) ? *ROW_END : ' ';
	if (reader->reads_table)
		return resolve_table_commas(reader, text, layout, has_quoted_commas);
	return resolve_commas(reader, text, layout->names_two_columns && !has_quoted_commas);
}

int dmaring_taps_blank_word_punctuation(const struct taps_reader *reader, char *text,
					struct text_layout *layout)
{
	char *first = text + strspn(text, SPACES);
	char *equals = memchr(first, '=', strcspn(first, "\n"));
	char *opener = equals ? equals + 1 + strspn(equals + 1, SPACES) : first;
	char *closer = *opener == '[' || *opener == '{' ? strchr(opener, closer_of(*opener)) : NULL;
	int ret;

	if (closer && !closer[1 + strspn(closer + 1, SEPARATORS)]) {
		blank(text, opener + 1 - text);
		*closer = ' ';
		layout->brackets = 1;
	}
	ret = check_empty_cells(reader, text);
	for (char *c = text; (c = strpbrk(c, "\"'"));)
		*c = ' ';
	return ret;
}
