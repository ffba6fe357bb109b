// SPDX-License-Identifier: MIT
#include "result-file.h"

#include "status.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_ours(const struct result_kind *kind, const char *path)
{
	FILE *file = fopen(path, "re");
	char start[128];
	size_t bytes = file ? fread(start, 1, sizeof(start), file) : 0;

	if (file)
		fclose(file);
	return memmem(start, bytes, kind->signature, kind->signature_bytes);
}

bool is_same_output(const char *path, const char *other)
{
	return other && (!strcmp(path, other) || is_same_file(path, other) ||
			 (is_standard_output(path) && is_standard_output(other)));
}

static bool is_taken(const char *path, const struct settings *settings,
		     const struct dmaring_source *source)
{
	return is_same_output(path, settings->report_path) ||
	       is_same_file(path, settings->taps_path) ||
	       is_same_file(path, settings->prototype_path) || is_part_of_recording(path) ||
	       (source && dmaring_source_reads(source, path));
}

static enum status cannot_write(const struct result_kind *kind, const char *path, int error)
{
	return failure("cannot write the %s %s: %s", kind->noun, path, strerror(error));
}

enum status result_check(const struct result_kind *kind, const char *path,
			 const struct settings *settings, const struct dmaring_source *source)
{
	char copy[PATH_MAX];
	struct stat status;

	if (!path)
		return STATUS_OK;
	if (is_taken(path, settings, source))
		return usage_error(
			"%s %s names an input, the report or a recording. Give it a name of its own",
			kind->option, path);
	if (is_standard_output(path))
		return STATUS_OK;
	if (stat(path, &status)) {
		snprintf(copy, sizeof(copy), "%s", path);
		return errno != ENOENT || access(dirname(copy), W_OK) ?
			       cannot_write(kind, path, errno) :
			       STATUS_OK;
	}
	if (S_ISDIR(status.st_mode) || access(path, W_OK))
		return cannot_write(kind, path, S_ISDIR(status.st_mode) ? EISDIR : errno);
	if (S_ISREG(status.st_mode) && status.st_size && !is_ours(kind, path) &&
	    !(settings->output.sink.flags & DMARING_SINK_FORCE))
		return failure("%s exists, and is not a %s from dmaring. Use --force to replace it",
			       path, kind->noun);
	return STATUS_OK;
}

/* Closes @file, which may be NULL. Returns 0 or an errno value. */
static int write_stream(const struct result_kind *kind, FILE *file, const void *contents)
{
	int error;

	if (!file)
		return errno;
	error = kind->write(file, contents);
	if (!error && fflush(file))
		error = errno;
	return file != stdout && fclose(file) && !error ? errno : error;
}

/* Writes a temporary file and renames it. A link, a pipe or a device is written directly. */
static int write_file(const struct result_kind *kind, const char *path, const void *contents)
{
	char partial[PATH_MAX + 32];
	struct stat status;
	int error;

	if (!lstat(path, &status) && !S_ISREG(status.st_mode))
		return write_stream(kind, fopen(path, "we"), contents);
	snprintf(partial, sizeof(partial), "%s.partial-%d", path, (int)getpid());
	/* A run that was killed may have had the same process number. */
	unlink(partial);
	error = write_stream(kind, fopen(partial, "wxe"), contents);
	if (!error && rename(partial, path))
		error = errno;
	if (error && error != EEXIST)
		unlink(partial);
	return error;
}

enum status result_save(const struct result_kind *kind, const char *path, const void *contents,
			enum status status)
{
	int error = is_standard_output(path) ? write_stream(kind, stdout, contents) :
					       write_file(kind, path, contents);

	return error ? cannot_write(kind, path, error) : status;
}
