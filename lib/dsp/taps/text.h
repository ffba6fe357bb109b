/* SPDX-License-Identifier: MIT */
/* The steps that reduce a text file of taps to numbers and separators. Private. */
#ifndef DMARING_DSP_TAPS_TEXT_H
#define DMARING_DSP_TAPS_TEXT_H

#include "dsp/taps/reader.h"

/* What was learnt from the parts that are blanked. */
struct text_layout {
	bool is_list; /* the lines are one list and not a table */
	bool names_two_columns; /* the title is such as I,Q */
	size_t brackets; /* counts [ and { */
};

/* text-comments.c */
void dmaring_taps_blank_comments(char *text);
void dmaring_taps_blank_types(char *text);

/* text-headers.c. The first needs the comments, and the second needs them blanked. */
void dmaring_taps_blank_rew_header(struct taps_reader *reader, char *text);
int dmaring_taps_blank_headers(const struct taps_reader *reader, char *text,
			       struct text_layout *layout);

/* text-punctuation.c */
bool dmaring_taps_has_decimal_commas(const char *text);

/* Blanks brackets and quotes, and turns decimal commas into points. */
int dmaring_taps_blank_punctuation(const struct taps_reader *reader, char *text,
				   struct text_layout *layout);

/* The same around binary or hexadecimal words, with the declaration of their array. */
int dmaring_taps_blank_word_punctuation(const struct taps_reader *reader, char *text,
					struct text_layout *layout);

/* text-table.c */
#define ROW_END "\f" /* takes the place of the bracket that closes a row */

struct table {
	size_t brackets;
	const char *row; /* where the current one starts; NULL between rows */
	size_t cells; /* in it so far */
	size_t blanks; /* the empty cells before the first row's first */
	char separator; /* between the cells of a row */
};

/* Records the number from @at to @end, which @gap separators follow. */
int dmaring_taps_add_cell(struct taps_reader *reader, struct table *table, const char *at,
			  const char *end, size_t gap);

/* Refuses a table that may have numbers for its headings. @first is its first cell. */
int dmaring_taps_check_headings(const struct taps_reader *reader, const char *first);

#endif /* DMARING_DSP_TAPS_TEXT_H */
