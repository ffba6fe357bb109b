/* SPDX-License-Identifier: MIT */
/* Reads a text file, however it was saved. Private. */
#ifndef DMARING_CORE_TEXT_H
#define DMARING_CORE_TEXT_H

#include <stddef.h>

/*
 * Gives the file as UTF-8 with \n line ends and no byte-order mark, whether it was that, UTF-16 or
 * Windows-1252. The caller frees *@text.
 */
int dmaring_text_load(const char *path, size_t max_bytes, char **text);

#endif /* DMARING_CORE_TEXT_H */
