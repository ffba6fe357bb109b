/* SPDX-License-Identifier: MIT */
/*
 * Names the files of a split output. Private.
 *
 * NAME.EXT becomes NAME-000001-20261225T112822Z.EXT. The number leads, because a board's clock
 * may step or start at 1970, and it goes on from the highest in the folder. A series stays in the
 * folder where it began, whatever that is called later.
 */
#ifndef DMARING_IO_SINK_SERIES_H
#define DMARING_IO_SINK_SERIES_H

#include "io/series/name.h"

#include <stdint.h>

#define SERIES_LIST_SUFFIX ".dmaring-files"

struct series_file {
	uint64_t number;
	char stamp[SERIES_STAMP_BYTES];
};

struct series {
	int folder; /* -1 once it is released */
	char *stem;
	const char *extension; /* as the user gave it */
	const char *suffixes[3]; /* of a recording's parts: the samples first, and NULL last */
	struct series_file latest;
};

/*
 * @name must outlive it. If @exclusive, it refuses a series that another run is writing. Close it
 * even if it fails.
 */
int dmaring_series_open(struct series *series, const char *name, bool exclusive);

int dmaring_series_fail_busy(const struct series *series);

/* Within the folder. @part is 0 for the samples, and 1 for the metadata. */
struct path dmaring_series_name(const struct series *series, const struct series_file *file,
				size_t part);

/* False if it does not exist. A link is not followed. */
bool dmaring_series_stat(const struct series *series, const struct series_file *file, size_t part,
			 struct stat *status);

/* Moves on to a free name, for a file that starts at @wall_ns, and gives its path. */
struct path dmaring_series_next(struct series *series, uint64_t wall_ns);

/* The name that it was opened with, in the folder as that is called now. */
struct path dmaring_series_path(struct series *series);

/* Lets go of the folder, so that its disk can be unmounted. */
void dmaring_series_release(struct series *series);

/* It may be zeroed, except for its folder. */
void dmaring_series_close(struct series *series);

#endif /* DMARING_IO_SINK_SERIES_H */
