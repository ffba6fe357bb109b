/* SPDX-License-Identifier: MIT */
/*
 * A recording's metadata as it was read, which is kept for the recordings made from it. Private.
 *
 * The lists may be long, so an entry holds the fields that we use, and the rest as JSON text.
 */
#ifndef DMARING_IO_SIGMF_METADATA_H
#define DMARING_IO_SIGMF_METADATA_H

#include <dmaring/stream.h>
#include <jansson.h>
#include <stdatomic.h>
#include <sys/stat.h>

#define SIGMF_NO_INDEX UINT64_MAX

struct sigmf_capture {
	uint64_t position; /* in the file, in the metadata's frames */
	uint64_t index; /* core:global_index, if any. Once mapped, the index in the stream */
	uint64_t header_bytes; /* once mapped, with those of all earlier captures */
	int64_t wall_ns; /* 0 if unknown */
	double frequency_hz; /* NaN if absent, and infinite if it is no number */
	char *others; /* may be NULL */
	size_t filters_from; /* the latest capture with dmaring:filters, or 0 */
	size_t centre_from; /* once mapped, the latest capture that changes the frequency, or 0 */
	bool has_bad_time;
	bool restarts; /* the writer's counter started again */
	bool is_uncertain; /* it has an inexact gap, or no samples */
};

struct sigmf_annotation {
	/* Positions in the file, and once mapped, indices. They are equal if it has no length. */
	uint64_t start, end;
	uint64_t reach; /* the latest end in its part of the search tree (annotations.c) */
	size_t number; /* in the file's list */
	char *others; /* may be NULL */
};

struct sigmf_metadata {
	atomic_uint users;
	struct stat file;
	json_t *global; /* without dmaring:gaps */
	json_t *foreign_keys; /* an object with the first few keys that we do not know */
	/* The first is not in the file's list: it stands for any samples before that begins. */
	struct sigmf_capture *captures;
	struct sigmf_annotation *annotations;
	struct dmaring_gap *gaps; /* freed once they are mapped */
	size_t capture_count, annotation_count, gap_count;

	struct dmaring_stream stream; /* before the overrides */
	uint64_t read_frame_bytes; /* after them */
	double *channel_offsets_hz; /* after them too; may be NULL */
	uint64_t first_index; /* of the stream */
	bool has_gaps;
};

/* Reads @bytes at @offset of the file @path. Release *@metadata even if it fails. */
int dmaring_sigmf_metadata_load(struct sigmf_metadata **metadata, const char *path, uint64_t offset,
				uint64_t bytes);

/* Frees it, if this was its last user. Accepts NULL. */
void dmaring_sigmf_metadata_release(void *metadata);

/* An entry's other fields as a new object, or NULL without memory. */
static inline json_t *parse_others(const char *others)
{
	return others ? json_loads(others, 0, NULL) : json_object();
}

#endif /* DMARING_IO_SIGMF_METADATA_H */
