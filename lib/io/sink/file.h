/* SPDX-License-Identifier: MIT */
/* The kind of sink that writes a data file, and a metadata file if its format has one. Private. */
#ifndef DMARING_IO_SINK_FILE_H
#define DMARING_IO_SINK_FILE_H

#include "io/path.h"
#include "io/sink/buffer.h"
#include "io/sink/output-file.h"
#include "io/sink/whereabouts.h"

/* What a file format adds to writing raw samples. All of it is optional. */
struct file_ops {
	/* Of the format's sink->state, which starts with a struct file_sink and is zeroed. */
	size_t state_bytes;
	/* The most that the data file holds beside the samples. */
	size_t max_header_bytes;
	/* Before any file is created. */
	int (*prepare)(struct dmaring_sink *sink, const struct dmaring_sink_config *config);
	/* Once the metadata file is created, if there is one, and then once the data file is. */
	int (*open_meta)(struct dmaring_sink *sink);
	int (*open)(struct dmaring_sink *sink);
	/* Notes a span's index, gap and time, before its frames are written. */
	int (*begin_span)(struct dmaring_sink *sink, const struct dmaring_span *span);
	/* By default, this acts on the data file directly. */
	int (*write)(struct dmaring_sink *sink, const void *data, size_t bytes, size_t *done);
	/*
	 * If begin_span() set metadata_pending, makes that durable before more data is written. A
	 * format that has this gets each gap once: with the frames after it, or at the end.
	 */
	int (*flush_metadata)(struct dmaring_sink *sink);
	/* After the data file is synced: records its length, in its header or its metadata. */
	int (*update_length)(struct dmaring_sink *sink);
	/*
	 * After the first failure: leaves the files valid, with the frames that were stored. If it
	 * fails, it is tried again with fewer.
	 */
	int (*close_after_error)(struct dmaring_sink *sink);
	/*
	 * After the data file is synced, and before it is synced for the last time. After a failure
	 * the files have been released by then.
	 */
	int (*finish)(struct dmaring_sink *sink);
	/*
	 * Ends a run with a file that was finished as a part of it, and adds @gaps after its end.
	 * Returns 1, or 0 if the file has gone or changed since.
	 */
	int (*extend)(struct dmaring_sink *sink, const struct dmaring_gap *gaps, size_t count);
	void (*close)(struct dmaring_sink *sink);
};

/* The waits for a pipe's reader. The last three come from the network configuration. */
struct fifo_wait {
	const struct dmaring_source *source; /* stopping it ends the wait; may be NULL */
	uint64_t began_ns;
	uint32_t timeout_ms;
	void (*notify)(const char *sentence, void *context);
	void *context;
};

struct file_sink {
	const struct file_ops *ops;
	struct output_file data, meta;
	struct fifo_wait fifo_wait;
	struct write_buffer buffer;
	struct dmaring_span open_gap; /* may still grow, so begin_span() has not seen it */
	bool metadata_pending;
	bool stopped;
	uint64_t synced_frames, synced_ns;
	uint64_t recorded_frames; /* as the header or the metadata counts them */
	uint64_t header_bytes;
	/* The first samples, by which to know the file after someone else has resized it. */
	char start[64];
	size_t start_bytes;
	int folder; /* in which the files are created; AT_FDCWD to go by their paths */
	struct whereabouts whereabouts;
};

/* A flag of a sink's configuration: it is one file of a series, under a name that is free. */
#define SINK_IN_SERIES (UINT32_C(1) << 31)

/* Stores and syncs all that it was given. Only its finish may follow, unless that fails. */
int dmaring_file_sink_drain(struct dmaring_sink *sink);

/* In rotation.c. Makes a new sink a rotation, if the user or the file system needs many files. */
int dmaring_rotation_wrap(struct dmaring_sink *sink, const struct dmaring_sink_config *config);

/* In fifo.c. Polling gives 1, 0 while a named pipe has no reader, or an error. */
struct fifo_wait dmaring_fifo_wait_of(const struct dmaring_sink_config *config);
int dmaring_fifo_poll(struct fifo_wait *wait, struct output_file *file);
int dmaring_fifo_await(struct fifo_wait *wait, struct output_file *file);
/* As dmaring_output_file_write(), for a file that is not regular. A stop ends a stall. */
int dmaring_fifo_write(const struct fifo_wait *wait, struct output_file *file, const void *data,
		       size_t bytes, size_t *done);

#endif /* DMARING_IO_SINK_FILE_H */
