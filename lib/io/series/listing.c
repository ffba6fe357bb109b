// SPDX-License-Identifier: MIT
/* Finds the files of a series, or the recordings in a folder. */
#include "core/memory.h"
#include "io/formats.h"
#include "io/series/name.h"
#include "io/series/parts.h"

#include <dirent.h>

static bool is_folder(const char *name)
{
	struct stat status;

	return !stat(name, &status) && S_ISDIR(status.st_mode);
}

/* A SigMF recording may be named by either file, or by their base name. */
static struct path stem_of(const char *name)
{
	struct path meta = sigmf_path(base_name(name), SIGMF_META);

	meta.text[stem_length(meta.text)] = '\0';
	return meta;
}

/* True if @file is number *@number of the series @stem, with @suffix. */
static bool is_in_series(const char *file, const char *stem, const char *suffix, uint64_t *number)
{
	const char *rest = parse_series_name(stem, file, number);

	return rest && !strcasecmp(rest, suffix);
}

static bool has_series(const char *name, const char *stem, const char *suffix)
{
	DIR *folder = opendir(path_beside(name, ".").text);
	const struct dirent *entry = NULL;
	uint64_t number;

	if (!folder)
		return false;
	while ((entry = readdir(folder)) && !is_in_series(entry->d_name, stem, suffix, &number))
		continue;
	closedir(folder);
	return entry;
}

bool dmaring_names_parts(const char *name, const struct dmaring_source_config *config)
{
	(void)config;
	if (is_folder(name))
		return true;
	return access(name, F_OK) && access(sigmf_path(name, SIGMF_META).text, F_OK) &&
	       access(sigmf_path(name, SIGMF_DATA).text, F_OK) &&
	       has_series(name, stem_of(name).text, SIGMF_META);
}

int dmaring_refuse_other_series(const char *name)
{
	size_t length = stem_length(name);

	if (is_sigmf_name(name) || !access(name, F_OK) ||
	    !has_series(name, base_name(path_printf("%.*s", (int)length, name).text),
			name + length))
		return 0;
	return dmaring_fail(
		EBADMSG,
		"%s is a series, but only SigMF records where each file belongs in the stream. Name one of its files",
		name);
}

static int add_part(struct parts *parts, const char *name, uint64_t number)
{
	int ret = dmaring_reserve(&parts->parts, &parts->capacity, parts->count + 1,
				  sizeof(*parts->parts));

	if (ret)
		return ret;
	parts->parts[parts->count] = (struct part){ strdup(name), number };
	return parts->parts[parts->count++].name ? 0 : dmaring_fail_memory();
}

static int compare_parts(const void *first, const void *second)
{
	const struct part *a = first, *b = second;

	return a->number != b->number ? (a->number < b->number ? -1 : 1) : strcmp(a->name, b->name);
}

/* Samples with no metadata are listed too, so that the reader finds them damaged. */
static bool is_recording(const struct parts *parts, const char *file)
{
	struct path path = path_beside(parts->folder.text, file);

	/* macOS leaves ._NAME beside a file that it copies. */
	return *file != '.' && (has_suffix(file, SIGMF_META) || has_suffix(file, SIGMF_ARCHIVE) ||
				(has_suffix(file, SIGMF_DATA) &&
				 access(sigmf_path(path.text, SIGMF_META).text, F_OK)));
}

bool dmaring_parts_clash(const struct parts *parts, const char *name)
{
	struct stat own, other;

	return !stat(path_beside(parts->folder.text, ".").text, &own) &&
	       !stat(path_beside(name, ".").text, &other) && same_file(&own, &other) &&
	       (parts->is_folder || !strcmp(stem_of(name).text, stem_of(parts->name).text));
}

int dmaring_parts_list(struct parts *parts)
{
	const struct path stem = stem_of(parts->name);
	DIR *folder;
	int ret = 0;

	parts->is_folder = is_folder(parts->name);
	parts->folder = parts->is_folder ? path_printf("%s%s", parts->name,
						       has_suffix(parts->name, "/") ? "" : "/") :
					   path_beside(parts->name, "");
	folder = opendir(path_beside(parts->folder.text, ".").text);
	if (!folder)
		return dmaring_fail_errno("cannot list the files of %s", parts->name);
	for (const struct dirent *entry; !ret && (entry = readdir(folder));) {
		uint64_t number = 0;

		if (parts->is_folder ? is_recording(parts, entry->d_name) :
				       is_in_series(entry->d_name, stem.text, SIGMF_META, &number))
			ret = add_part(parts, entry->d_name, number);
	}
	closedir(folder);
	if (!ret && !parts->count)
		return dmaring_fail(EISDIR, "%s is a directory, with no SigMF recording in it",
				    parts->name);
	if (!ret)
		qsort(parts->parts, parts->count, sizeof(*parts->parts), compare_parts);
	return ret;
}
