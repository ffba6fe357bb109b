/* SPDX-License-Identifier: MIT */
/* A file that a command writes whole at its end: a picture or a table. */
#ifndef DMARING_CLI_RESULT_FILE_H
#define DMARING_CLI_RESULT_FILE_H

#include "cli.h"

struct result_kind {
	const char *option, *noun;
	const char *signature; /* near the start of those that we wrote */
	size_t signature_bytes;
	int (*write)(FILE *file, const void *contents); /* returns 0 or an errno value */
};

/*
 * Checks before the run that @path may be written, and prints any error. An earlier result of ours
 * may be replaced, and anything else only with --force. @path and @source may be NULL.
 */
enum status result_check(const struct result_kind *kind, const char *path,
			 const struct settings *settings, const struct dmaring_source *source);

/* Returns @status, unless it fails. */
enum status result_save(const struct result_kind *kind, const char *path, const void *contents,
			enum status status);

/* Do both name one file, or standard output? @other may be NULL. */
bool is_same_output(const char *path, const char *other);

#endif /* DMARING_CLI_RESULT_FILE_H */
