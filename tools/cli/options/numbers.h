/* SPDX-License-Identifier: MIT */
/* Numbers with prefixes and units. Each function parses all of @text, or returns false. */
#ifndef DMARING_CLI_OPTIONS_NUMBERS_H
#define DMARING_CLI_OPTIONS_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool parse_hertz(const char *text, double *hz); /* -600.615, 48k, 2.4e6, 90kHz, 10MS/s */
bool parse_decibels(const char *text, double *db); /* 80, 80dB */
bool parse_level(const char *text, double *dbfs); /* -50, -50dB, -50dBFS */
bool parse_seconds(const char *text, double *seconds); /* 10, 10s, 500ms, 5min, 2h */
bool parse_count(const char *text, uint64_t *count); /* 4096, 1M, 1e9, 0x1000 */
bool parse_size(const char *text, uint64_t *bytes); /* 245760, 64KiB, 64K, 1MB */

#define TOKEN_BYTES 96

/* Copies *@text up to @separator, and advances past that, or to NULL after the last token. */
const char *next_token(const char **text, const char *separator, char token[TOKEN_BYTES]);

/*
 * Counts the channels in a list such as 0,2-5, and stores them unless @items is NULL. Returns 0 if
 * it is no list, or goes beyond what a stream can have.
 */
size_t parse_list(const char *text, uint32_t *items);

#endif /* DMARING_CLI_OPTIONS_NUMBERS_H */
