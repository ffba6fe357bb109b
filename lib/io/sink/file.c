// SPDX-License-Identifier: MIT
#include "io/sink/file.h"

#include "core/backend.h"
#include "io/sink/replace.h"

#include <fcntl.h>
#include <unistd.h>

/* Short enough that a sync at the next idle call still comes within a second. */
#define SYNC_INTERVAL_NS (850 * NS_PER_MS)

const struct file_ops dmaring_raw_file = { 0 };

static void truncate_data(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;
	uint64_t bytes = file->header_bytes + sink->stored_frames * sink->frame_bytes;

	if (file->data.created && !dmaring_output_file_truncate(&file->data, bytes))
		dmaring_set_error("%s, and it may end in samples that are not whole",
				  dmaring_error());
}

/* If write-back failed with @ret, anything since the last sync may be missing from the disk. */
static int discard_unsynced(struct dmaring_sink *sink, int ret)
{
	const struct file_sink *file = sink->state;

	if (ret && sink->stored_frames > file->synced_frames) {
		sink->stored_frames = file->synced_frames;
		truncate_data(sink);
	}
	return ret;
}

static int sync_data(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;
	int ret = discard_unsynced(sink, dmaring_output_file_sync(&file->data));

	if (!ret)
		file->synced_frames = sink->stored_frames;
	return ret;
}

static int store(struct dmaring_sink *sink, const void *data, size_t frames)
{
	struct file_sink *file = sink->state;
	size_t bytes = frames * sink->frame_bytes, done;
	int ret = file->metadata_pending ? file->ops->flush_metadata(sink) : 0;

	file->metadata_pending = false;
	if (!ret && frames)
		ret = dmaring_fifo_await(&file->fifo_wait, &file->data);
	if (ret || !frames)
		return ret;
	if (!sink->stored_frames) {
		file->start_bytes = min_u64(bytes, sizeof(file->start));
		memcpy(file->start, data, file->start_bytes);
	}
	if (file->ops->write)
		ret = file->ops->write(sink, data, bytes, &done);
	else if (file->data.regular)
		ret = dmaring_output_file_write(&file->data, data, bytes, &done);
	else
		ret = dmaring_fifo_write(&file->fifo_wait, &file->data, data, bytes, &done);
	sink->stored_frames += done / sink->frame_bytes;
	if (!ret)
		return discard_unsynced(sink, dmaring_output_file_write_back(&file->data, bytes));
	truncate_data(sink);
	return ret;
}

static int write_span(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	struct file_sink *file = sink->state;
	int ret = file->ops->begin_span ? file->ops->begin_span(sink, span) : 0;

	/* Data after a gap waits for its metadata, so that one sync can serve many gaps. */
	file->buffer.defers = file->metadata_pending && sink->stored_frames;
	return ret ? ret : dmaring_write_buffer_add(&file->buffer, span);
}

/* Holds a gap back until it can grow no more, so that its metadata never has to change. */
static int write_with_whole_gap(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	struct file_sink *file = sink->state;
	struct dmaring_span whole = *span;

	if (span_has_gap(&file->open_gap) && span_has_gap(span) &&
	    span_is_quiet(&file->open_gap) != span_is_quiet(span)) {
		int ret = write_span(sink, &file->open_gap);

		if (ret)
			return ret;
		file->open_gap = (struct dmaring_span){ 0 };
	}
	if (span_has_gap(&file->open_gap))
		whole.cause = file->open_gap.cause;
	whole.lost += file->open_gap.lost;
	whole.inexact |= file->open_gap.inexact;
	file->open_gap = span->frames ? (struct dmaring_span){ 0 } : whole;
	return span->frames ? write_span(sink, &whole) : 0;
}

static int follow_files(struct file_sink *file)
{
	int ret = dmaring_output_file_follow(&file->data);

	return ret ? ret : dmaring_output_file_follow(&file->meta);
}

static int sync_if_due(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;
	uint64_t now_ns = monotonic_ns();
	int ret;

	if (now_ns - file->synced_ns < SYNC_INTERVAL_NS)
		return 0;
	file->synced_ns = now_ns;
	ret = follow_files(file);
	if (!ret)
		ret = dmaring_write_buffer_flush(&file->buffer);
	if (ret || file->synced_frames == sink->stored_frames)
		return ret;
	/* The data goes first: a recorded length must count only frames that are durable. */
	ret = sync_data(sink);
	if (ret || !file->ops->update_length)
		return ret;
	ret = file->ops->update_length(sink);
	if (!ret)
		file->recorded_frames = sink->stored_frames;
	/* A format with a metadata file keeps the length there, and syncs that itself. */
	return ret || file->meta.path ? ret : sync_data(sink);
}

static int file_write(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	const struct file_sink *file = sink->state;
	int ret = 0;

	if (span && !sink->failure.ret)
		ret = file->ops->flush_metadata ? write_with_whole_gap(sink, span) :
						  write_span(sink, span);
	return ret || sink->failure.ret ? ret : sync_if_due(sink);
}

static void release_files(struct file_sink *file)
{
	dmaring_output_file_release(&file->data);
	dmaring_output_file_release(&file->meta);
}

static void remove_files(struct file_sink *file)
{
	dmaring_output_file_remove(&file->data);
	dmaring_output_file_remove(&file->meta);
}

/* What is left of a lost data file. That is nothing, unless it was only cut short. */
static uint64_t frames_left(const struct dmaring_sink *sink)
{
	const struct file_sink *file = sink->state;
	char start[sizeof(file->start)];
	struct stat status;
	ssize_t count;

	if (file->data.lost != OUTPUT_CHANGED || fstat(file->data.fd, &status) ||
	    (uint64_t)status.st_size >= file->data.bytes)
		return 0;
	count = pread(file->data.fd, start, file->start_bytes, (off_t)file->header_bytes);
	if (count <= 0 || memcmp(start, file->start, count) != 0)
		return 0;
	return min_u64((status.st_size - file->header_bytes) / sink->frame_bytes,
		       sink->stored_frames);
}

static void keep_only(struct dmaring_sink *sink, uint64_t frames)
{
	sink->stored_frames = frames;
	truncate_data(sink);
	dmaring_sink_count_unstored(sink);
}

/* The account must be what can be read, even if the files can no longer be corrected. */
static void close_after_error(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;

	if (file->ops->close_after_error(sink) && !file->meta.lost &&
	    file->recorded_frames < sink->stored_frames) {
		keep_only(sink, file->recorded_frames);
		file->ops->close_after_error(sink);
	}
}

/*
 * The run may go on for weeks, or end in a crash, so the files are closed at the failure. If the
 * samples are gone, their metadata is left as it is: it may be about to follow them.
 */
static void file_stop(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;
	uint64_t frames;

	file->stopped = true;
	file->buffer.frames = 0;
	sync_data(sink);
	follow_files(file);
	frames = file->data.lost ? frames_left(sink) : sink->stored_frames;
	if (frames)
		file->data.lost = OUTPUT_INTACT;
	keep_only(sink, frames);
	if (file->ops->close_after_error && !file->data.lost)
		close_after_error(sink);
	sync_data(sink);
	release_files(file);
}

int dmaring_file_sink_drain(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;

	if (!sink->failure.ret && span_has_gap(&file->open_gap))
		dmaring_sink_fail(sink, write_span(sink, &file->open_gap));
	file->open_gap = (struct dmaring_span){ 0 };
	if (!sink->failure.ret)
		dmaring_sink_fail(sink, dmaring_write_buffer_flush(&file->buffer));
	return dmaring_sink_fail(sink, sync_data(sink));
}

static int finish_files(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;
	int ret = follow_files(file);

	if (ret || !file->ops->finish)
		return ret;
	ret = file->ops->finish(sink);
	if (ret)
		return ret;
	file->recorded_frames = sink->stored_frames;
	ret = sync_data(sink);
	return ret ? ret : follow_files(file);
}

/* A recording of nothing but a gap is kept, but not in place of another. */
static bool may_commit(const struct dmaring_sink *sink)
{
	const struct file_sink *file = sink->state;

	return sink->ledger.account.delivered || !sink->ledger.account.gap_count ||
	       !file->data.final_path;
}

static void remove_empty_files(struct file_sink *file)
{
	if (file->data.final_path)
		add_remark(file->whereabouts.remarks,
			   "%s is unchanged, since no sample came for it", file->data.final_path);
	else if (file->data.created)
		add_remark(file->whereabouts.remarks, "%s is not made, since no sample came for it",
			   file->data.path);
	remove_files(file);
}

static int file_finish(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;
	bool is_drained;

	dmaring_file_sink_drain(sink);
	is_drained = !sink->failure.ret;
	if (is_drained)
		dmaring_sink_fail(sink, finish_files(sink));
	if (sink->failure.ret && !file->stopped)
		file_stop(sink);
	if (!is_drained && file->ops->finish && !file->data.lost)
		file->ops->finish(sink);
	if (sink->whole && !sink->failure.ret && may_commit(sink))
		dmaring_sink_fail(sink, dmaring_replace_commit(&file->data, &file->meta));
	else if (!sink->stored_frames && !file->data.lost)
		remove_empty_files(file);
	release_files(file);
	dmaring_whereabouts_find(&file->whereabouts, sink, &file->data, &file->meta);
	dmaring_whereabouts_publish(&file->whereabouts, sink);
	return 0;
}

static int check_file(struct dmaring_sink *sink, struct output_file *file, const char *suffix,
		      struct dmaring_sink_config config)
{
	char *path = with_suffix(sink->name, suffix);
	int ret;

	if (!path)
		return dmaring_fail_memory();
	/* A split sink never writes its own name, so a file of that name is not in its way. */
	if (is_split(&config))
		config.flags |= DMARING_SINK_FORCE;
	ret = config.flags & SINK_IN_SERIES ? dmaring_output_file_init(file, path) :
					      dmaring_output_file_check(file, path, &config);
	free(path);
	return ret;
}

static void warn_of_suffix(struct dmaring_sink *sink)
{
	const struct output_file *data = &((struct file_sink *)sink->state)->data;
	const char *suffix = dmaring_output_file_foreign_suffix(sink->name);
	struct path target;

	/* Standard output is raw, whatever it is redirected to. */
	if (data->has_name && dmaring_place_find(data->fd, "", &target))
		suffix = has_suffix(target.text, ".wav") ?
				 ".wav" :
				 dmaring_output_file_foreign_suffix(target.text);
	if (suffix)
		add_remark(
			sink->warning,
			"it holds raw %s samples with no header, and is no %s file. Name it .raw, or give an output that ends in .wav or .sigmf-data",
			dmaring_format_name(sink->info.stream.format), suffix);
}

static int file_init(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	const struct io_format *format = sink->io_format;
	struct file_sink *file = calloc(1, max_u64(format->file->state_bytes, sizeof(*file)));
	int ret;

	if (!file)
		return dmaring_fail_memory();
	sink->state = file;
	file->ops = format->file;
	file->fifo_wait = dmaring_fifo_wait_of(config);
	file->synced_ns = monotonic_ns();
	file->folder = AT_FDCWD;
	ret = check_file(sink, &file->data, format->data_suffix, *config);
	warn_of_suffix(sink);
	file->data.appends = true;
	if (ret || !format->meta_suffix)
		return ret;
	ret = check_file(sink, &file->meta, format->meta_suffix, *config);
	if (!ret && !file->meta.regular)
		return dmaring_fail(EIO, "%s is not a regular file, which metadata must be",
				    file->meta.path);
	return ret;
}

static int file_prepare(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	const struct file_ops *ops = sink->io_format->file;

	return ops->prepare ? ops->prepare(sink, config) : 0;
}

static void sync_names(const struct file_sink *file)
{
	int folder = file->data.created ? dmaring_place_open_folder(file->data.path) : -1;

	if (folder >= 0) {
		dmaring_place_sync_folder(folder);
		close(folder);
	}
}

static int begin_replacing(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;

	if (sink->source && dmaring_source_backend(sink->source)->joined_late)
		return dmaring_fail(
			EEXIST,
			"%s is not replaced by the rest of a transfer that has already begun. Restart the sender, or name another output",
			sink->name);
	return dmaring_replace_begin(&file->data, &file->meta);
}

/* Nothing waits for the disk until both files are valid, so a kill leaves no invalid file. */
static int file_open(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;
	int ret = dmaring_write_buffer_open(&file->buffer, sink, store);

	if (!ret && (file->data.exists || file->meta.exists))
		ret = begin_replacing(sink);
	if (!ret && file->meta.path)
		ret = dmaring_output_file_open(&file->meta, file->folder);
	if (!ret && file->meta.path)
		ret = file->ops->open_meta(sink);
	if (!ret)
		ret = dmaring_output_file_open(&file->data, file->folder);
	if (!ret && file->ops->open)
		ret = file->ops->open(sink);
	file->header_bytes = file->data.bytes;
	if (!ret && file->meta.path)
		ret = dmaring_output_file_sync(&file->meta);
	if (ret)
		remove_files(file);
	else
		sync_names(file);
	return ret;
}

static int file_ready(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;

	return dmaring_fifo_poll(&file->fifo_wait, &file->data);
}

static void file_close(struct dmaring_sink *sink)
{
	struct file_sink *file = sink->state;

	if (file->ops->close)
		file->ops->close(sink);
	dmaring_output_file_close(&file->data);
	dmaring_output_file_close(&file->meta);
	free(file->buffer.data);
}

const struct sink_kind dmaring_file_sink = {
	.init = file_init,
	.prepare = file_prepare,
	.open = file_open,
	.ready = file_ready,
	.write = file_write,
	.stop = file_stop,
	.finish = file_finish,
	.close = file_close,
};
