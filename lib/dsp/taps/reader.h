/* SPDX-License-Identifier: MIT */
/* The readers for each format of taps file, and their shared state. Private. */
#ifndef DMARING_DSP_TAPS_READER_H
#define DMARING_DSP_TAPS_READER_H

#include "dsp/taps/taps.h"

#include <locale.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t\f\v"
#define SPACES BLANKS "\n"
#define SEPARATORS SPACES ",;"
#define NPY_MAGIC "\x93NUMPY"
#define MAX_WORD_BITS 64

/* How taps are written as text. A field that is not known is 0. */
struct word_form {
	unsigned int radix;
	unsigned int bits;
};

struct taps_reader {
	const char *path;
	struct word_form given; /* by the caller, or by a header above plain text */
	const char *text; /* rewritten in place, so that its lines keep their numbers */
	locale_t locale;
	struct tap_buffer buffer;
	size_t capacity;
	bool reads_table; /* with a column of taps for each channel */
	size_t columns; /* of that table; 0 means 1 */
	bool is_by_column; /* the buffer holds it column after column, and not row after row */
	/* What the file says of itself, or 0. Both are checked once it has been read. */
	uint64_t stated_count;
	double stated_rate_hz;
};

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Keeps the ends of lines. */
static inline void blank(char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		text[i] = text[i] == '\n' ? '\n' : ' ';
}

/* reader.c */
int dmaring_taps_add(struct taps_reader *reader, double complex value);

/* Fails with the line number of @at, the text there, and @why. */
int dmaring_taps_refuse(const struct taps_reader *reader, const char *at, const char *why, ...)
	__attribute__((format(printf, 3, 4)));

/* Fails for a file that states another form than the caller did. */
int dmaring_taps_refuse_format(const struct taps_reader *reader);

/* Fails if the caller contradicts @stated. Gives it the caller's width if it has none. */
int dmaring_taps_merge_form(const struct taps_reader *reader, struct word_form *stated);

/* words.c. False unless these are digits, perhaps with underscores, of at most 64 bits. */
bool dmaring_taps_parse_digits(const char *at, size_t length, unsigned int radix, uint64_t *word);

/* False unless the bits above @bits are zero, or repeat the sign up to @extended_bits. */
bool dmaring_taps_to_signed(uint64_t word, unsigned int bits, unsigned int extended_bits,
			    double *value);

/* Reads a word of two's complement, in radix 2, 8 or 16. */
int dmaring_taps_read_word(const struct taps_reader *reader, const char *at, size_t length,
			   struct word_form form, double *value);

/* Blanks the addresses in a file for $readmemh, such as @10. They must leave no holes. */
int dmaring_taps_blank_addresses(const struct taps_reader *reader, char *text);

/* Refuses cleaned text in which words such as 0x10 stand beside words such as 10. */
int dmaring_taps_check_prefixes(const struct taps_reader *reader, const char *text);

/* Refuses cleaned text whose numbers may be binary or hexadecimal words. */
int dmaring_taps_check_decimal(const struct taps_reader *reader, const char *text);

/* The formats. @format is a sample format, whose integers may here be of 8 bytes. */
int dmaring_taps_read_raw(struct taps_reader *reader, uint32_t format, const char *bytes,
			  size_t size);
int dmaring_taps_read_npy(struct taps_reader *reader, const char *bytes, size_t size);

bool dmaring_taps_is_wav(const char *bytes, size_t size);
int dmaring_taps_read_wav(struct taps_reader *reader, const char *bytes, size_t size);

bool dmaring_taps_is_coe(const char *text);
int dmaring_taps_read_coe(struct taps_reader *reader, char *text);

bool dmaring_taps_is_mif(const char *text);
int dmaring_taps_read_mif(struct taps_reader *reader, const char *text);

bool dmaring_taps_is_fcf(const char *text);
int dmaring_taps_read_fcf(struct taps_reader *reader, char *text);

int dmaring_taps_read_text(struct taps_reader *reader, char *text);

#endif /* DMARING_DSP_TAPS_READER_H */
