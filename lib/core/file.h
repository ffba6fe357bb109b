/* SPDX-License-Identifier: MIT */
/* The backend for files and pipes, which also serves the formats that wrap raw samples. Private. */
#ifndef DMARING_CORE_FILE_H
#define DMARING_CORE_FILE_H

#include "core/backend.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/*
 * As open() for reading, where "-" is standard input. A named pipe opens at once, so that waiting
 * for its writer can time out and be stopped.
 */
static inline int open_input(const char *path)
{
	return strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) :
					fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
}

/* A gap, followed by a range of the file. Either may be empty. */
struct dmaring_region {
	uint64_t lost_bytes;
	uint32_t cause;
	bool inexact;
	uint64_t file_offset;
	uint64_t bytes;
	uint64_t wall_ns, time_position; /* as in an extent, if the file gives times */
	double shift_hz;
};

/* Where a stream lies in a regular file. */
struct dmaring_layout {
	const struct dmaring_region *regions;
	size_t region_count;
	uint64_t first_index; /* of the frame at position 0 */
	const char *truncated; /* if set, the error that follows the last region */
	void *metadata; /* the backend owns this once it is open */
	void (*free_metadata)(void *metadata);
	/*
	 * If set, it gives the regions' bytes in order, as read() would, from wherever they lie.
	 * With no @buffer, it skips them.
	 */
	ssize_t (*read)(void *metadata, int fd, void *buffer, size_t bytes);
};

/* With no @layout, all of the file is the stream. "-" is standard input. */
int dmaring_file_open(struct dmaring_backend **backend, const char *path,
		      const struct dmaring_layout *layout);

/* Sees the bytes of the file as they are read, in order. */
struct file_checksum {
	int (*add)(struct file_checksum *checksum, uint64_t file_offset, const void *data,
		   size_t bytes);
	/* Called once, if all of the regions have been read. Its failure ends the stream. */
	int (*check)(struct file_checksum *checksum);
};

/* Before the first read. @checksum is the start of a block from malloc(), which @backend frees. */
void dmaring_file_set_checksum(struct dmaring_backend *backend, struct file_checksum *checksum);

/* The file that is read, or -1 if this is another kind of backend. */
int dmaring_file_descriptor(const struct dmaring_backend *backend);

#endif /* DMARING_CORE_FILE_H */
