/* SPDX-License-Identifier: MIT */
/* The part of a stream that a reader asked for, and what is read around it. Private. */
#ifndef DMARING_CORE_SLICE_H
#define DMARING_CORE_SLICE_H

#include "core/backend.h"

/* No end, as a count or an index. */
#define ENDLESS UINT64_MAX

/* A range of indices. A gap of no length belongs to the range that has the frame after it. */
struct clip {
	uint64_t first, end;
	bool in_inexact_gap; /* that began before `first` */
};

/* Cuts the stream's next @span to @clip. False if nothing is left of it. */
bool dmaring_clip_span(struct clip *clip, struct dmaring_span *span, size_t frame_bytes);

struct slice {
	const char *name; /* of the source */
	double rate_hz;
	size_t unit_frames; /* a start is a multiple of this */

	bool is_asked; /* a start was given. Otherwise it has only a count */
	uint64_t start, wall_ns; /* frames after the stream's first, unless it is a time */
	uint64_t count;
	uint64_t before, after; /* frames to read around it */

	/* Once it is placed. `length` is the stream's, if that is known. */
	bool is_placed;
	uint64_t stream_first, length;
	struct clip own;
};

/* @slice has its first three fields. */
int dmaring_slice_ask(struct slice *slice, const struct dmaring_source_config *config);

/* For a backend that can seek. Refuses a slice that the stream does not reach. */
int dmaring_slice_place(struct slice *slice, struct dmaring_backend *backend,
			const struct dmaring_stream *stream);

/* For any other, with each @span until the slice is reached. It may stay unplaced. */
int dmaring_slice_follow(struct slice *slice, const struct dmaring_span *span);

/* For a stream that ended at @index. */
int dmaring_slice_fail_unreached(const struct slice *slice, uint64_t index);

/* What to read of a slice that is placed. */
struct clip dmaring_slice_widened(const struct slice *slice);

#endif /* DMARING_CORE_SLICE_H */
