// SPDX-License-Identifier: MIT
#include "io/sink/series.h"

#include "core/error.h"
#include "core/util.h"
#include "io/formats.h"
#include "io/sink/replace.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>

struct path dmaring_series_name(const struct series *series, const struct series_file *file,
				size_t part)
{
	return path_printf("%s-%06" PRIu64 "-%s%s", base_name(series->stem), file->number,
			   file->stamp, series->suffixes[part]);
}

bool dmaring_series_stat(const struct series *series, const struct series_file *file, size_t part,
			 struct stat *status)
{
	return !fstatat(series->folder, dmaring_series_name(series, file, part).text, status,
			AT_SYMLINK_NOFOLLOW);
}

int dmaring_series_fail_busy(const struct series *series)
{
	return dmaring_fail(EBUSY,
			    "another dmaring is recording %s%s. Stop it, or use another name",
			    series->stem, series->extension);
}

/*
 * Locks one byte of the folder, chosen by the FNV-1a hash of the name. That needs no file, which
 * could be moved or left behind. A folder takes only shared locks, so we then look for another's.
 */
static int lock(const struct series *series)
{
	struct path name = path_printf("%s%s", base_name(series->stem), series->suffixes[0]);
	struct flock range = { .l_type = F_RDLCK, .l_len = 1 };
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (const char *c = name.text; *c; c++)
		hash = (hash ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
	range.l_start = (off_t)(hash >> 2);
	fcntl(series->folder, F_OFD_SETLK, &range);
	range.l_type = F_WRLCK;
	if (!fcntl(series->folder, F_OFD_GETLK, &range) && range.l_type != F_UNLCK)
		return dmaring_series_fail_busy(series);
	return 0;
}

/* Is it a new version of metadata or of the list, which a crash left? 0.1.0 added .new-PID. */
static bool is_left_over(const struct series *series, const char *name)
{
	const char *list =
		after(after(after(name, "."), base_name(series->stem)), series->suffixes[0]);
	uint64_t number;
	const char *meta = parse_series_name(series->stem, name, &number), *rest, *pid;

	if (!meta)
		meta = parse_series_name(series->stem, after(name, "."), &number);
	rest = meta ? after(meta, series->suffixes[1]) : after(list, SERIES_LIST_SUFFIX);
	pid = after(rest, ".new-");
	return pid ? *pid && !pid[strspn(pid, "0123456789")] :
		     rest && !strcmp(rest, NEW_VERSION_SUFFIX);
}

/* Finds the highest number, and tidies. */
static int scan_folder(struct series *series)
{
	DIR *folder = opendir(path_beside(series->stem, ".").text);

	if (!folder)
		return dmaring_fail_errno("cannot list the folder of %s%s", series->stem,
					  series->extension);
	for (struct dirent *entry; (entry = readdir(folder));) {
		uint64_t number;
		const char *rest = parse_series_name(series->stem, entry->d_name, &number);

		/* Two outputs that differ only in their extension are numbered separately. */
		if (rest && (has_suffix(rest, series->suffixes[0]) ||
			     (series->suffixes[1] && has_suffix(rest, series->suffixes[1]))))
			series->latest.number = max_u64(series->latest.number, number);
		else if (is_left_over(series, entry->d_name))
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
	closedir(folder);
	return 0;
}

int dmaring_series_open(struct series *series, const char *name, bool exclusive)
{
	const char *extension = name + stem_length(name);
	const struct io_format *format = dmaring_io_format_of_output(extension);
	int ret;

	*series = (struct series){
		.stem = strndup(name, stem_length(name)),
		.extension = extension,
		.suffixes = { format->data_suffix ? format->data_suffix : extension,
			      format->meta_suffix },
	};
	series->folder = open(path_beside(name, ".").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (series->folder < 0)
		return dmaring_fail_errno("cannot list the folder of %s", name);
	if (!series->stem)
		return dmaring_fail_memory();
	ret = exclusive ? lock(series) : 0;
	return ret ? ret : scan_folder(series);
}

/* Gives the stem the folder's present name, if that has changed and can be found. */
static void follow_folder(struct series *series)
{
	struct path known = path_beside(series->stem, "."), found;
	char *stem;

	if (dmaring_place_find(series->folder, known.text, &found) &&
	    strcmp(found.text, known.text) != 0 &&
	    asprintf(&stem, "%s/%s", found.text, base_name(series->stem)) >= 0) {
		free(series->stem);
		series->stem = stem;
	}
}

static bool is_taken(const struct series *series, const struct series_file *file)
{
	struct stat status;

	return dmaring_series_stat(series, file, 0, &status) ||
	       (series->suffixes[1] && dmaring_series_stat(series, file, 1, &status));
}

struct path dmaring_series_next(struct series *series, uint64_t wall_ns)
{
	struct series_file *file = &series->latest;
	time_t seconds = timespec_of(wall_ns).tv_sec;
	struct tm fields;

	strftime(file->stamp, sizeof(file->stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &fields));
	do
		file->number++;
	while (is_taken(series, file));
	follow_folder(series);
	return path_beside(series->stem, dmaring_series_name(series, file, 0).text);
}

struct path dmaring_series_path(struct series *series)
{
	follow_folder(series);
	return path_printf("%s%s", series->stem, series->extension);
}

void dmaring_series_release(struct series *series)
{
	if (series->folder >= 0)
		close(series->folder);
	series->folder = -1;
}

void dmaring_series_close(struct series *series)
{
	dmaring_series_release(series);
	free(series->stem);
}
