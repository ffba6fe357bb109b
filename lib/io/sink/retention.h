/* SPDX-License-Identifier: MIT */
/*
 * Deletes the oldest files of a series, to stay under a cap. Private.
 *
 * A name does not prove that a file is ours, so under a cap each file that we make is listed in the
 * hidden file .NAME.EXT.dmaring-files, with its size and time once it is closed. Only a file that
 * is listed, and is unchanged, is ever deleted or counted. One that a crash left open is unchanged
 * if it still has its write mark.
 */
#ifndef DMARING_IO_SINK_RETENTION_H
#define DMARING_IO_SINK_RETENTION_H

#include "io/sink/output-file.h"
#include "io/sink/series.h"

struct retention_entry {
	struct series_file file;
	uint64_t bytes; /* of data and metadata together */
	int64_t changed_s; /* negative until it is closed */
	int64_t fractions_ns; /* of its parts' times, added up; 0 in the lists of 0.1.0 */
};

struct retention {
	struct series *series;
	uint64_t keep_bytes; /* 0: there is no cap, and no list */
	uint64_t deleted;

	struct output_file list;
	size_t list_lines;
	struct retention_entry *entries; /* the closed ones from `oldest` on */
	size_t oldest, count, capacity;
	uint64_t closed_bytes;
};

/* Fails if the series that is named after @data_path has a list that cannot be written. */
int dmaring_retention_check(const char *data_path);

/* @series must outlive it. Files that @source reads are spared. Close it even if it fails. */
int dmaring_retention_open(struct retention *retention, struct series *series, uint64_t keep_bytes,
			   const struct dmaring_source *source);

/* @retention may be zeroed. */
void dmaring_retention_close(struct retention *retention);

/* Call these once the series' latest file is created, and then with its closed parts. */
int dmaring_retention_created(struct retention *retention);
int dmaring_retention_closed(struct retention *retention, const struct stat *parts);

/*
 * Before the latest file, which is closed, is changed again. If it returns true, report that file
 * as closed once more afterwards.
 */
bool dmaring_retention_reopen(struct retention *retention);

/* Deletes the oldest files until one of @open_bytes fits under the cap beside the rest. */
int dmaring_retention_make_room(struct retention *retention, uint64_t open_bytes);

#endif /* DMARING_IO_SINK_RETENTION_H */
