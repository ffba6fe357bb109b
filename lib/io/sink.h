/* SPDX-License-Identifier: MIT */
/* What a kind of output file has to provide. sink.c does the rest for all of them. Private. */
#ifndef DMARING_IO_SINK_H
#define DMARING_IO_SINK_H

#include "core/error.h"
#include "core/ledger.h"
#include "io/target.h"

/* Only `name` is required. */
struct sink_kind {
	const char *name;
	/* The format nearest to @format that the file can hold, with no loss. */
	uint32_t (*nearest_format)(uint32_t format);
	bool keeps_bits; /* it can say that only some bits of a word count */
	bool is_remote; /* it has no file, so `write` is required */
	/* Before any file is created. */
	int (*prepare)(struct dmaring_sink *sink, const struct dmaring_sink_config *config);
	int (*open)(struct dmaring_sink *sink);
	int (*ready)(struct dmaring_sink *sink);
	/* Tells of a span's place, gap and time, before its frames are written. */
	int (*begin_span)(struct dmaring_sink *sink, const struct dmaring_span *span);
	/* Both default to doing it to the data file as it is. */
	int (*write)(struct dmaring_sink *sink, const void *data, size_t bytes, size_t *done);
	void (*cut)(struct dmaring_sink *sink, uint64_t frames);
	/* Makes the gaps so far durable. No data that follows one is written before this. */
	int (*record_gaps)(struct dmaring_sink *sink);
	/* Before the data file is synced, and before it is synced for the last time. */
	int (*update)(struct dmaring_sink *sink);
	int (*finish)(struct dmaring_sink *sink);
	void (*close)(struct dmaring_sink *sink);
};

struct dmaring_sink {
	const struct sink_kind *kind;
	void *state; /* the kind's */
	struct dmaring_sink_info info;
	struct dmaring_stream given; /* as spans bring it */
	struct dmaring_ledger ledger;
	struct target data, meta;
	bool fills, converts, finished;
	bool whole; /* as dmaring_sink_finish() was told */
	size_t frame_bytes; /* in the file */
	uint64_t stored_frames; /* fill included */

	/* When one frame arrived, by the wall clock; 0 if no span has said. */
	int64_t wall_ns;
	uint64_t wall_index;

	char *staged;
	size_t staged_frames, stage_capacity;
	bool gaps_unrecorded;
	bool unsynced;
	uint64_t synced_ns;
	struct dmaring_failure failure;
	char *name;
	char note[160];
};

extern const struct sink_kind dmaring_sigmf_sink, dmaring_wav_sink, dmaring_network_sink;

#endif /* DMARING_IO_SINK_H */
