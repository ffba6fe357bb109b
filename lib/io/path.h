/* SPDX-License-Identifier: MIT */
/* File names. Private. */
#ifndef DMARING_IO_PATH_H
#define DMARING_IO_PATH_H

#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static inline bool has_suffix(const char *path, const char *suffix)
{
	return strlen(path) >= strlen(suffix) &&
	       !strcasecmp(path + strlen(path) - strlen(suffix), suffix);
}

static inline bool names_stdout(const char *name)
{
	return !strcmp(name, "-") || !strcmp(name, "/dev/stdout");
}

/* The length of @path's directory, with its last slash. */
static inline size_t directory_length(const char *path)
{
	return strrchr(path, '/') ? (size_t)(strrchr(path, '/') + 1 - path) : 0;
}

static inline const char *base_name(const char *path)
{
	return path + directory_length(path);
}

/* The length of @path without its extension. A leading dot does not start an extension. */
static inline size_t stem_length(const char *path)
{
	const char *base = path + directory_length(path), *dot = strrchr(base, '.');

	return dot && dot > base ? (size_t)(dot - path) : strlen(path);
}

/* One byte more than the kernel accepts, so that a path that was cut short names no file. */
struct path {
	char text[PATH_MAX + 1];
};

__attribute__((format(printf, 1, 2))) static inline struct path path_printf(const char *format, ...)
{
	struct path path;
	va_list args;

	va_start(args, format);
	vsnprintf(path.text, sizeof(path.text), format, args);
	va_end(args);
	return path;
}

/* The file called @name in the directory of @path. */
static inline struct path path_beside(const char *path, const char *name)
{
	return path_printf("%.*s%s", (int)directory_length(path), path, name);
}

/* A copy of @path with @suffix, if not NULL, in place of all from its last dot. May give NULL. */
static inline char *with_suffix(const char *path, const char *suffix)
{
	const char *dot = strrchr(path, '.');
	char *copy;

	if (!suffix || has_suffix(path, suffix))
		return strdup(path);
	return asprintf(&copy, "%.*s%s", (int)(dot - path), path, suffix) < 0 ? NULL : copy;
}

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool same_size_and_time(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
	       a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

#endif /* DMARING_IO_PATH_H */
