/* SPDX-License-Identifier: MIT */
/*
 * A SigMF metadata file that is being written. Private.
 *
 * Its gaps and captures grow for as long as the run lasts, so the file is the only place that
 * holds them. Each list has one entry a line, then blank lines. A new entry overwrites blanks,
 * brings its own comma, and lies within one sector: whichever sectors reach the disk in a crash,
 * the file is valid JSON. When the blanks run out, a copy with more replaces the file.
 */
#ifndef DMARING_IO_SIGMF_META_FILE_H
#define DMARING_IO_SIGMF_META_FILE_H

#include "io/sigmf/long-captures.h"
#include "io/sink/output-file.h"

#include <jansson.h>

enum sigmf_list_name {
	SIGMF_GAPS,
	SIGMF_CAPTURES,
	SIGMF_LISTS,
};

struct sigmf_list {
	uint64_t start, end, limit; /* offsets of its entries, its blanks, and their end */
	char *pending; /* entries that are not in the file yet, each ending in a NUL */
	size_t pending_bytes, pending_capacity;
	uint64_t count; /* of its entries, pending ones included */
};

/* Its owner sets the first two. */
struct meta_file {
	struct output_file *output;
	json_t *global; /* the fields that never change */
	struct sigmf_list lists[SIGMF_LISTS];
	uint64_t synced_bytes;
	struct long_captures long_captures;
	bool finished;
};

/* Writes it as unfinished, into the empty output file. */
int dmaring_meta_file_begin(struct meta_file *file);

/* Owns @entry, which is NULL if memory ran out. It is durable after the next flush. */
int dmaring_meta_file_add(struct meta_file *file, enum sigmf_list_name list, json_t *entry);
int dmaring_meta_file_flush(struct meta_file *file);

/* Forgets all that is pending, and the entries from the first whose @key is @limit or more. */
int dmaring_meta_file_truncate(struct meta_file *file, enum sigmf_list_name list, const char *key,
			       uint64_t limit);

/*
 * Records in place how much data is durable. The data file's size cannot: after a power cut, ext4
 * can leave a file that ends in zeros, and FAT one that ends in what the clusters held before.
 */
int dmaring_meta_file_set_synced_bytes(struct meta_file *file, uint64_t synced_bytes);

/* Marks it finished without a copy. Each list may have a short entry pending. */
int dmaring_meta_file_finalize_in_place(struct meta_file *file, uint64_t frames);

/* Rewrites it as finished, with no blanks. Call it again after adding more gaps. */
int dmaring_meta_file_finish(struct meta_file *file, uint64_t frames, const json_t *annotations);

void dmaring_meta_file_free(struct meta_file *file);

#endif /* DMARING_IO_SIGMF_META_FILE_H */
