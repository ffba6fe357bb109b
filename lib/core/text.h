/* SPDX-License-Identifier: MIT */
/* The two halves of dmaring_text_load(), for what is not a whole file of text. Private. */
#ifndef DMARING_CORE_TEXT_H
#define DMARING_CORE_TEXT_H

#include <stddef.h>

/* Reads a file or a pipe to its end. The caller frees *@bytes, even after a failure. */
int dmaring_bytes_load(const char *path, size_t max_bytes, char **bytes, size_t *size);

/* The caller frees *@text. @name is for the message. */
int dmaring_text_decode(const char *name, char *bytes, size_t size, char **text);

#endif /* DMARING_CORE_TEXT_H */
