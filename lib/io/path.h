/* SPDX-License-Identifier: MIT */
/* File names. Private. */
#ifndef DMARING_IO_PATH_H
#define DMARING_IO_PATH_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SIGMF_DATA ".sigmf-data"
#define SIGMF_META ".sigmf-meta"
#define SIGMF_ARCHIVE ".sigmf"

static inline bool has_suffix(const char *path, const char *suffix)
{
	return strlen(path) >= strlen(suffix) &&
	       !strcasecmp(path + strlen(path) - strlen(suffix), suffix);
}

static inline bool is_sigmf_name(const char *path)
{
	return has_suffix(path, SIGMF_DATA) || has_suffix(path, SIGMF_META);
}

/* The length of @path's directory, with its last slash. */
static inline size_t directory_length(const char *path)
{
	return strrchr(path, '/') ? (size_t)(strrchr(path, '/') + 1 - path) : 0;
}

/* The length of @path without its extension. The dot that hides a file starts none. */
static inline size_t stem_length(const char *path)
{
	const char *base = path + directory_length(path), *dot = strrchr(base, '.');

	return dot && dot > base ? (size_t)(dot - path) : strlen(path);
}

/* The first @length bytes of @start, then @end. The caller frees it. NULL without memory. */
static inline char *join(const char *start, size_t length, const char *end)
{
	char *path;

	return asprintf(&path, "%.*s%s", (int)length, start, end) < 0 ? NULL : path;
}

/* The file with @suffix of the recording that @name is a file of, or the base name of. */
static inline char *sigmf_path(const char *name, const char *suffix)
{
	if (has_suffix(name, suffix))
		return strdup(name);
	return join(name, strlen(name) - (is_sigmf_name(name) ? strlen(suffix) : 0), suffix);
}

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif /* DMARING_IO_PATH_H */
