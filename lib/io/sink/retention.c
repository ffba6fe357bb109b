// SPDX-License-Identifier: MIT
#include "io/sink/retention.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/util.h"
#include "io/sink/replace.h"
#include "io/sink/write-mark.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define LIST_TITLE \
	"# Files that dmaring made, and may delete for --keep: number, date, bytes, time, ns\n"
/* In place of a time. Not every file system keeps a write mark, and 0.1.0 made none. */
#define STILL_OPEN (-1)
#define OPEN_AND_MARKED (-2)
/* FAT keeps times in steps of the first, and exFAT of the second. */
#define TIME_STEP_S 2
#define COARSE_STEP_NS 10000000
#define DISK_BLOCK_BYTES 4096
#define SPARE_LINES 64

static struct path path_of(const struct series *series, const struct series_file *file, size_t part)
{
	return path_beside(series->stem, dmaring_series_name(series, file, part).text);
}

/* Sets the size and time of @entry to what they are now. False if a part is gone. */
static bool measure(const struct series *series, struct retention_entry *entry, bool *is_marked)
{
	*entry = (struct retention_entry){ .file = entry->file };
	*is_marked = true;
	for (size_t i = 0; series->suffixes[i]; i++) {
		struct stat status;

		if (!dmaring_series_stat(series, &entry->file, i, &status) ||
		    !S_ISREG(status.st_mode))
			return false;
		entry->bytes += status.st_size;
		entry->fractions_ns += status.st_mtim.tv_nsec;
		if (status.st_mtime > entry->changed_s)
			entry->changed_s = status.st_mtime;
		*is_marked &= has_write_mark(&status);
	}
	return true;
}

/* A coarse file system, or a copy through one, rounds the time. */
static bool same_time(const struct retention_entry *a, const struct retention_entry *b)
{
	if (a->fractions_ns % COARSE_STEP_NS && b->fractions_ns % COARSE_STEP_NS)
		return a->changed_s == b->changed_s && a->fractions_ns == b->fractions_ns;
	return a->changed_s - TIME_STEP_S <= b->changed_s &&
	       b->changed_s - TIME_STEP_S <= a->changed_s;
}

/* An entry that a crash left open takes the file's present size and time. */
static bool is_unchanged(const struct retention *retention, struct retention_entry *entry)
{
	struct retention_entry now = *entry;
	bool is_marked;

	if (!measure(retention->series, &now, &is_marked))
		return false;
	if (entry->changed_s == STILL_OPEN || (entry->changed_s == OPEN_AND_MARKED && is_marked))
		*entry = now;
	return entry->changed_s >= 0 && now.bytes == entry->bytes && same_time(&now, entry);
}

static uint64_t disk_bytes(const struct retention_entry *entry)
{
	return round_up_to(entry->bytes, DISK_BLOCK_BYTES);
}

static int add_entry(struct retention *retention, const struct retention_entry *entry)
{
	int ret;

	if (retention->oldest > retention->count / 2) {
		retention->count -= retention->oldest;
		memmove(retention->entries, retention->entries + retention->oldest,
			retention->count * sizeof(*entry));
		retention->oldest = 0;
	}
	ret = dmaring_reserve(&retention->entries, &retention->capacity, retention->count + 1,
			      sizeof(*entry));
	if (!ret)
		retention->entries[retention->count++] = *entry;
	return ret;
}

static int print_entry(FILE *out, void *context)
{
	const struct retention_entry *entry = context;

	fprintf(out, "%" PRIu64 " %s %" PRIu64 " %" PRId64 " %" PRId64 "\n", entry->file.number,
		entry->file.stamp, entry->bytes, entry->changed_s, entry->fractions_ns);
	return 0;
}

/* Each new copy is locked before it takes the list's name, so that name is never free. */
static int print_list(FILE *out, void *context)
{
	struct retention *retention = context;

	flock(fileno(out), LOCK_EX | LOCK_NB);
	fputs(LIST_TITLE, out);
	for (size_t i = retention->oldest; i < retention->count; i++)
		print_entry(out, &retention->entries[i]);
	retention->list_lines = retention->count - retention->oldest;
	return 0;
}

/*
 * Unlike the series' lock, this keeps out 0.1.0 and other machines. A copy that was replaced while
 * we opened it is unlocked, but its owner is still running.
 */
static int lock_list(const struct retention *retention)
{
	struct stat opened, named;

	if ((!flock(retention->list.fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) &&
	    !fstat(retention->list.fd, &opened) && !lstat(retention->list.path, &named) &&
	    same_file(&opened, &named))
		return 0;
	return dmaring_series_fail_busy(retention->series);
}

static int rewrite_list(struct retention *retention)
{
	return dmaring_replace_contents(&retention->list, print_list, retention);
}

/* The next run looks for the list in the folder, so one that has gone from there is made anew. */
static int restore_list(struct retention *retention)
{
	struct output_file *list = &retention->list;
	int fd = dmaring_output_file_create(list, retention->series->folder, base_name(list->path));

	if (fd < 0)
		return 0;
	close(list->fd);
	list->fd = fd;
	list->bytes = 0;
	list->lost = OUTPUT_INTACT;
	return dmaring_output_file_print(list, 0, print_list, retention);
}

static int append_to_list(struct retention *retention, struct retention_entry *entry)
{
	int ret = restore_list(retention);

	if (ret)
		return ret;
	retention->list_lines++;
	return dmaring_output_file_print(&retention->list, lseek(retention->list.fd, 0, SEEK_END),
					 print_entry, entry);
}

/* The stamp becomes part of a path, so it may hold nothing but a date. */
static bool parse_entry(const char *line, struct retention_entry *entry)
{
	const size_t length = SERIES_STAMP_BYTES - 1;
	char *rest;

	*entry = (struct retention_entry){ .file.number = strtoull(line, &rest, 10) };
	if (*rest++ != ' ' || strspn(rest, "0123456789TZ") != length)
		return false;
	memcpy(entry->file.stamp, rest, length);
	entry->bytes = strtoull(rest + length, &rest, 10);
	entry->changed_s = strtoll(rest, &rest, 10);
	entry->fractions_ns = strtoll(rest, &rest, 10);
	return *rest == '\n' && entry->changed_s >= OPEN_AND_MARKED &&
	       entry->file.number < INT64_MAX;
}

/* A file's second line, from when it was closed, replaces its first. */
static int read_list(struct retention *retention, const struct dmaring_source *source)
{
	FILE *in = dmaring_output_file_stream(&retention->list, 0);
	struct series *series = retention->series;
	struct retention_entry entry;
	size_t kept = 0;
	char line[128];
	int ret = 0;

	if (!in)
		return dmaring_output_file_fail(&retention->list);
	while (!ret && fgets(line, sizeof(line), in)) {
		if (!parse_entry(line, &entry))
			continue;
		if (retention->count &&
		    retention->entries[retention->count - 1].file.number == entry.file.number)
			retention->count--;
		series->latest.number = max_u64(series->latest.number, entry.file.number);
		ret = add_entry(retention, &entry);
	}
	fclose(in);
	for (size_t i = 0; i < retention->count; i++) {
		entry = retention->entries[i];
		if (!is_unchanged(retention, &entry) ||
		    (source && dmaring_source_reads(source, path_of(series, &entry.file, 0).text)))
			continue;
		retention->closed_bytes += disk_bytes(&entry);
		retention->entries[kept++] = entry;
	}
	retention->count = kept;
	return ret;
}

static int open_list(struct retention *retention, const struct dmaring_source *source)
{
	const struct series *series = retention->series;
	struct output_file *list = &retention->list;
	struct path name = path_printf(".%s%s" SERIES_LIST_SUFFIX, base_name(series->stem),
				       series->suffixes[0]);
	int ret = dmaring_output_file_init(list, path_beside(series->stem, name.text).text);

	if (ret)
		return ret;
	list->fd =
		openat(series->folder, name.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	if (list->fd < 0)
		return dmaring_output_file_fail(list);
	list->bytes = lseek(list->fd, 0, SEEK_END);
	ret = lock_list(retention);
	if (!ret)
		ret = read_list(retention, source);
	/* Before the list is written, since a lower cap may be what frees a full disk. */
	if (!ret)
		ret = dmaring_retention_make_room(retention, 0);
	return ret ? ret : rewrite_list(retention);
}

int dmaring_retention_check(const char *data_path)
{
	struct path list = path_beside(
		data_path, path_printf(".%s" SERIES_LIST_SUFFIX, base_name(data_path)).text);
	int fd = open(list.text, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? 0 : dmaring_fail_errno("cannot write %s", list.text);
	close(fd);
	return 0;
}

int dmaring_retention_open(struct retention *retention, struct series *series, uint64_t keep_bytes,
			   const struct dmaring_source *source)
{
	*retention = (struct retention){ .series = series, .keep_bytes = keep_bytes };
	return keep_bytes ? open_list(retention, source) : 0;
}

void dmaring_retention_close(struct retention *retention)
{
	dmaring_output_file_close(&retention->list);
	free(retention->entries);
}

int dmaring_retention_created(struct retention *retention)
{
	struct retention_entry entry = { .file = retention->series->latest };
	bool is_marked;
	int ret;

	if (!retention->keep_bytes)
		return 0;
	measure(retention->series, &entry, &is_marked);
	entry = (struct retention_entry){ .file = entry.file,
					  .changed_s = is_marked ? OPEN_AND_MARKED : STILL_OPEN };
	ret = append_to_list(retention, &entry);
	return ret ? ret : dmaring_output_file_sync(&retention->list);
}

/* Do the latest file's names still belong to the @parts that we wrote? */
static bool has_stayed(const struct series *series, const struct stat *parts)
{
	for (size_t i = 0; series->suffixes[i]; i++) {
		struct stat named;

		if (!dmaring_series_stat(series, &series->latest, i, &named) ||
		    !same_file(&named, &parts[i]))
			return false;
	}
	return true;
}

int dmaring_retention_closed(struct retention *retention, const struct stat *parts)
{
	const struct series *series = retention->series;
	struct retention_entry entry = { .file = series->latest };
	bool is_marked;
	int ret;

	if (!retention->keep_bytes || retention->list.released)
		return 0;
	/* A moved file is the user's. Its line gets a time that no other file will have. */
	if (!measure(series, &entry, &is_marked) || !has_stayed(series, parts))
		return append_to_list(retention, &(struct retention_entry){ .file = entry.file });
	ret = append_to_list(retention, &entry);
	if (!ret)
		ret = add_entry(retention, &entry);
	if (ret)
		return ret;
	retention->closed_bytes += disk_bytes(&entry);
	for (size_t i = 0; series->suffixes[i]; i++)
		write_mark_clear(series->folder, dmaring_series_name(series, &entry.file, i).text);
	return retention->list_lines > 3 * (retention->count - retention->oldest) + SPARE_LINES ?
		       rewrite_list(retention) :
		       0;
}

bool dmaring_retention_reopen(struct retention *retention)
{
	struct retention_entry *last;

	if (retention->oldest == retention->count)
		return false;
	last = &retention->entries[retention->count - 1];
	if (last->file.number != retention->series->latest.number || !is_unchanged(retention, last))
		return false;
	retention->closed_bytes -= disk_bytes(last);
	retention->count--;
	return true;
}

static int delete_files(struct retention *retention, const struct series_file *file)
{
	const struct series *series = retention->series;

	for (size_t i = 0; series->suffixes[i]; i++) {
		if (unlinkat(series->folder, dmaring_series_name(series, file, i).text, 0) &&
		    errno != ENOENT)
			return dmaring_fail_errno("cannot delete %s to stay within --keep",
						  path_of(series, file, i).text);
	}
	retention->deleted++;
	return 0;
}

int dmaring_retention_make_room(struct retention *retention, uint64_t open_bytes)
{
	int ret = 0;

	while (!ret && retention->oldest < retention->count &&
	       retention->closed_bytes + open_bytes > retention->keep_bytes) {
		struct retention_entry *entry = &retention->entries[retention->oldest++];

		retention->closed_bytes -= disk_bytes(entry);
		if (is_unchanged(retention, entry))
			ret = delete_files(retention, &entry->file);
	}
	return ret;
}
