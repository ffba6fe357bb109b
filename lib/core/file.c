// SPDX-License-Identifier: MIT
/* Files and pipes as sources: reads each region in turn, and detects truncation at the end. */
#include "core/file.h"

#include "core/container.h"
#include "core/error.h"
#include "core/ledger.h"
#include "core/pool.h"
#include "core/util.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The length of a region that runs until the file ends. */
#define TO_THE_END UINT64_MAX
#define SLICE_BYTES (256 * KIB)
/* More than a disk is asked to read ahead. */
#define SERIAL_BYTES (64 * MIB)
#define TRUNCATED_MEANWHILE "%s was truncated while it was being read"

struct file {
	struct dmaring_backend backend;
	int fd;
	bool regular;
	struct dmaring_region *regions; /* consumed as they are read */
	size_t region_count, region;
	char *truncated;
	void (*free_metadata)(void *metadata);
	ssize_t (*read)(void *metadata, int fd, void *buffer, size_t bytes);
	bool is_raw_pipe;
	struct file_start start; /* of raw samples, which may turn out to have a header */
	struct file_checksum *checksum; /* NULL if there is none, or it has been checked */
	struct dmaring_failure mismatch;

	size_t unit_bytes;
	uint64_t position;
	bool has_delivered;
	bool at_end;
	struct dmaring_failure failure; /* of a read, which the system may report only once */
	char *partial; /* the start of a unit whose rest has not come yet */
	size_t partial_bytes;
	long disk_reads;
	uint64_t serial_until; /* the position up to which one thread reads */
	char name[];
};

static struct file *file_of(const struct dmaring_backend *backend)
{
	return container_of(backend, struct file, backend);
}

/* The number of blocks that this thread has read from a disk, not from the page cache. */
static long disk_reads(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_inblock;
}

static int file_start(struct dmaring_backend *backend, const struct dmaring_stream *stream,
		      size_t unit_bytes)
{
	struct file *file = file_of(backend);
	bool aligned =
		backend->first_index % (unit_bytes / dmaring_stream_frame_bytes(stream)) == 0;

	for (size_t i = 0; i < file->region_count; i++) {
		aligned &= file->regions[i].lost_bytes % unit_bytes == 0;
		aligned &= i + 1 == file->region_count || file->regions[i].bytes % unit_bytes == 0;
	}
	if (!aligned)
		return dmaring_fail(
			EINVAL,
			"%s has a gap inside a 32-bit word, so its half-words cannot be swapped",
			file->name);
	file->unit_bytes = unit_bytes;
	file->disk_reads = disk_reads();
	file->partial = malloc(unit_bytes);
	return file->partial ? 0 : dmaring_fail_memory();
}

struct shared_read {
	int fd;
	char *buffer;
	uint64_t file_offset;
	size_t bytes;
	atomic_size_t whole_bytes; /* up to the first slice that came short */
};

static void read_slice(void *context, size_t slice, unsigned int worker)
{
	struct shared_read *job = context;
	size_t at = slice * SLICE_BYTES, bytes = min_u64(SLICE_BYTES, job->bytes - at);
	size_t whole = job->whole_bytes;
	off_t offset = (off_t)(job->file_offset + at);

	(void)worker;
	if (at >= whole || pread(job->fd, job->buffer + at, bytes, offset) == (ssize_t)bytes)
		return;
	while (at < whole && !atomic_compare_exchange_weak(&job->whole_bytes, &whole, at))
		continue;
}

/*
 * As pread(). One thread cannot copy from the page cache as fast as the engines filter, so several
 * share the read. That would defeat the kernel's read-ahead, so only one reads while data comes
 * from a disk. A slice that fails or meets the file's end is left for a plain read, which reports
 * the cause.
 */
static ssize_t read_regular(struct file *file, char *buffer, size_t bytes, uint64_t file_offset)
{
	struct shared_read job = { file->fd, buffer, file_offset, bytes, bytes };
	struct pool *pool = dmaring_backend_pool(&file->backend, bytes);

	if (pool && disk_reads() != file->disk_reads) {
		file->disk_reads = disk_reads();
		file->serial_until = file->position + SERIAL_BYTES;
	}
	if (pool && file->position >= file->serial_until) {
		dmaring_pool_run(pool, read_slice, &job, div_up(bytes, SLICE_BYTES));
		if (job.whole_bytes)
			return (ssize_t)job.whole_bytes;
	}
	return pread(file->fd, buffer, bytes, (off_t)file_offset);
}

static void look_for_header(struct file *file, const char *bytes, ssize_t count)
{
	if (count > 0 && !file->backend.container)
		file->backend.container = dmaring_container_find(&file->start, bytes, count);
}

/* Reads until there are @want bytes at @buffer, the file ends, or a pipe's time is up. */
static int fill(struct file *file, struct dmaring_region *region, char *buffer, size_t *have,
		size_t want, int timeout_ms)
{
	uint64_t deadline_ns = monotonic_ns() + timeout_ms * NS_PER_MS;
	struct pollfd readable = { .fd = file->fd, .events = POLLIN };

	while (*have < want && region->bytes) {
		size_t ask = min_u64(want - *have, region->bytes);
		ssize_t got;

		if (file->read)
			got = file->read(file->backend.metadata, file->fd, buffer + *have, ask);
		else if (file->regular)
			got = read_regular(file, buffer + *have, ask, region->file_offset);
		else if (poll(&readable, 1, ms_until(deadline_ns)) > 0)
			got = read(file->fd, buffer + *have, ask);
		else
			break;
		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			break;
		if (got < 0)
			return dmaring_fail_errno("cannot read %s", file->name);
		if (!got) {
			file->at_end = true;
			break;
		}
		if (file->checksum) {
			int ret = file->checksum->add(file->checksum, region->file_offset,
						      buffer + *have, got);

			if (ret)
				return ret;
		}
		if (file->is_raw_pipe)
			look_for_header(file, buffer + *have, got);
		*have += got;
		region->file_offset += got;
		if (region->bytes != TO_THE_END)
			region->bytes -= got;
	}
	return 0;
}

static int check_whole(const struct file *file, size_t partial_bytes, size_t frame_bytes)
{
	if (file->truncated)
		return dmaring_fail(EBADMSG, "%s", file->truncated);
	if (partial_bytes)
		return dmaring_fail(
			EBADMSG,
			"%s is truncated: it ends %zu bytes into a frame of %zu. If it is whole, check --format and --channels",
			file->name, partial_bytes, frame_bytes);
	return 0;
}

/* Does nothing unless every sample has been read. */
static int file_check_read(struct dmaring_backend *backend)
{
	struct file *file = file_of(backend);

	if (!file->checksum)
		return dmaring_failure_repeat(&file->mismatch);
	for (size_t i = file->region; i < file->region_count; i++) {
		if (file->regions[i].bytes)
			return 0;
	}
	dmaring_failure_note(&file->mismatch, file->checksum->check(file->checksum));
	free(file->checksum);
	file->checksum = NULL;
	return file->mismatch.ret;
}

static int end_status(struct file *file)
{
	int ret;

	if (file->failure.ret)
		return dmaring_failure_repeat(&file->failure);
	if (file->at_end && (file->regions[file->region].bytes != TO_THE_END ||
			     file->position + file->partial_bytes < file->backend.length_bytes))
		return dmaring_fail(EBADMSG, TRUNCATED_MEANWHILE, file->name);
	if (!file->has_delivered && !file->partial_bytes && !file->truncated)
		return dmaring_fail(ENODATA, "%s is empty", file->name);
	ret = check_whole(file, file->partial_bytes, file->unit_bytes);
	return ret ? ret : file_check_read(&file->backend);
}

static bool is_used_up(const struct dmaring_region *region)
{
	return !region->bytes && !region->lost_bytes && !region->inexact;
}

static int file_acquire(struct dmaring_backend *backend, void *buffer, size_t max_bytes,
			int timeout_ms, struct dmaring_extent *extent)
{
	struct file *file = file_of(backend);
	struct dmaring_region *region;
	size_t have = file->partial_bytes;
	int ret;

	while (file->region < file->region_count && is_used_up(&file->regions[file->region]))
		file->region++;
	if (file->failure.ret || file->at_end || file->region == file->region_count)
		return end_status(file);
	region = &file->regions[file->region];

	if (!buffer)
		max_bytes = min_u64(max_bytes, round_up_to(MIB, file->unit_bytes));
	ret = backend_buffer(backend, &buffer, max_bytes);
	if (ret)
		return ret;
	memcpy(buffer, file->partial, have);
	ret = fill(file, region, buffer, &have, max_bytes, timeout_ms);
	dmaring_failure_note(&file->failure, ret);

	*extent = (struct dmaring_extent){
		.data = buffer,
		.bytes = round_down_to(have, file->unit_bytes),
		.position = file->position + region->lost_bytes,
		.lost_bytes = region->lost_bytes,
		.cause = region->cause,
		.inexact = region->inexact,
		.time_position = region->time_position,
		.wall_ns = region->wall_ns,
		.shift_hz = region->shift_hz,
	};
	file->partial_bytes = have - extent->bytes;
	memcpy(file->partial, (char *)buffer + extent->bytes, file->partial_bytes);
	/* What came before an error is delivered, and the error follows at the next read. */
	if (!extent->bytes && !extent->lost_bytes && !extent->inexact)
		return ret || file->at_end || !region->bytes ? end_status(file) : -EAGAIN;
	region->lost_bytes = 0;
	region->cause = DMARING_CAUSE_NONE;
	region->inexact = false;
	file->position = extent->position + extent->bytes;
	file->has_delivered = true;
	return 1;
}

static int file_survey(struct dmaring_backend *backend, const struct dmaring_stream *stream,
		       uint64_t shift, struct dmaring_ledger *ledger)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(stream);
	struct dmaring_span span = { .data = "", .index = backend->first_index + shift };
	struct file *file = file_of(backend);
	uint64_t bytes = 0;
	int ret = 0;

	for (const struct dmaring_region *region = file->regions;
	     !ret && region < file->regions + file->region_count; region++) {
		span.lost = region->lost_bytes / frame_bytes;
		span.index += span.lost;
		span.cause = region->cause;
		span.inexact = region->inexact;
		bytes = region->bytes == TO_THE_END ? backend->length_bytes : region->bytes;
		/* A span's length is only a size_t. */
		for (uint64_t left = bytes / frame_bytes; !ret && (left || span_has_gap(&span));) {
			span.frames = min_u64(left, SIZE_MAX);
			ret = dmaring_ledger_add(ledger, &span);
			left -= span.frames;
			span = (struct dmaring_span){ .data = "",
						      .index = span.index + span.frames };
		}
	}
	return ret ? ret : check_whole(file, bytes % frame_bytes, frame_bytes);
}

/* The region with the latest time up to @wall_ns, or else with the first time. NULL with none. */
static const struct dmaring_region *region_at(const struct file *file, uint64_t wall_ns)
{
	const struct dmaring_region *first = NULL, *latest = NULL;

	for (const struct dmaring_region *region = file->regions;
	     region < file->regions + file->region_count; region++) {
		if (region->wall_ns && !first)
			first = region;
		if (region->wall_ns <= wall_ns && region->wall_ns > (latest ? latest->wall_ns : 0))
			latest = region;
	}
	return latest ? latest : first;
}

/* A time is carried forward only as far as the next one, or an inexact gap. */
static int file_find_time(struct dmaring_backend *backend, const struct dmaring_stream *stream,
			  uint64_t wall_ns, int64_t *frames)
{
	const struct file *file = file_of(backend);
	const struct dmaring_region *timed = region_at(file, wall_ns);
	uint64_t frame_bytes = dmaring_stream_frame_bytes(stream), position = 0;

	if (!timed)
		return 0;
	*frames = (int64_t)(timed->time_position / frame_bytes) +
		  frames_between(timed->wall_ns, wall_ns, stream->rate_hz);
	for (const struct dmaring_region *region = file->regions;
	     *frames > 0 && region < file->regions + file->region_count; region++) {
		position += region->lost_bytes;
		if (region > timed && region->bytes &&
		    (region->inexact || (region->wall_ns && region->wall_ns != timed->wall_ns)))
			*frames = (int64_t)min_u64(*frames, position / frame_bytes);
		position += region->bytes;
	}
	return 1;
}

/* A slice does not list the gaps before it, and an inexact one may have moved the channels. */
static int file_select(struct dmaring_backend *backend, const struct dmaring_stream *stream,
		       uint64_t first, uint64_t end)
{
	uint64_t left = (first - backend->first_index) * dmaring_stream_frame_bytes(stream);
	const struct file *file = file_of(backend);

	(void)end;
	for (size_t i = 0; left && i < file->region_count; i++) {
		if (file->regions[i].inexact && backend->stream.frame_phase)
			backend->stream.frame_phase = DMARING_PHASE_UNKNOWN;
		left -= min_u64(left, file->regions[i].lost_bytes + file->regions[i].bytes);
	}
	return 0;
}

static int skip_bytes(struct file *file, struct dmaring_region *region, uint64_t bytes)
{
	for (uint64_t left = bytes; file->read && left;) {
		ssize_t got = file->read(file->backend.metadata, file->fd, NULL,
					 min_u64(left, SSIZE_MAX));

		if (got <= 0)
			return got ? dmaring_fail_errno("cannot read %s", file->name) :
				     dmaring_fail(EBADMSG, TRUNCATED_MEANWHILE, file->name);
		left -= got;
	}
	file->position += bytes;
	region->file_offset += bytes;
	if (region->bytes != TO_THE_END)
		region->bytes -= bytes;
	return 0;
}

static int file_seek(struct dmaring_backend *backend, uint64_t position)
{
	struct file *file = file_of(backend);
	int ret = 0;

	if (!position)
		return 0;
	/* A checksum covers all of the file. */
	free(file->checksum);
	file->checksum = NULL;
	file->has_delivered = true;
	for (size_t i = 0; !ret && i < file->region_count && file->position < position; i++) {
		struct dmaring_region *region = &file->regions[i];
		uint64_t lost = min_u64(region->lost_bytes, position - file->position);

		file->position += lost;
		region->lost_bytes -= lost;
		if (region->lost_bytes)
			break;
		region->cause = DMARING_CAUSE_NONE;
		region->inexact = false;
		ret = skip_bytes(file, region, min_u64(region->bytes, position - file->position));
	}
	return ret;
}

/* A terminal or a socket may well be both input and output. */
static bool file_reads(const struct dmaring_backend *backend, const struct stat *other)
{
	struct stat own;

	return !fstat(file_of(backend)->fd, &own) && own.st_dev == other->st_dev &&
	       own.st_ino == other->st_ino && !S_ISCHR(own.st_mode) && !S_ISSOCK(own.st_mode);
}

static void file_close(struct dmaring_backend *backend)
{
	struct file *file = file_of(backend);

	if (file->fd >= 0)
		close(file->fd);
	if (file->free_metadata)
		file->free_metadata(backend->metadata);
	free(file->checksum);
	free(file->regions);
	free(file->truncated);
	free(file->partial);
	free(file);
}

static const struct dmaring_backend_ops file_ops = {
	.start = file_start,
	.acquire = file_acquire,
	.check_read = file_check_read,
	.reads = file_reads,
	.close = file_close,
	.survey = file_survey,
	.find_time = file_find_time,
	.select = file_select,
	.seek = file_seek,
};

static int take_layout(struct file *file, const struct dmaring_layout *layout)
{
	file->regions = calloc(layout->region_count + 1, sizeof(*file->regions));
	file->truncated = layout->truncated ? strdup(layout->truncated) : NULL;
	if (!file->regions || (layout->truncated && !file->truncated))
		return dmaring_fail_memory();
	file->region_count = layout->region_count;
	file->backend.first_index = layout->first_index;
	for (size_t i = 0; i < layout->region_count; i++) {
		file->regions[i] = layout->regions[i];
		if (layout->regions[i].bytes != TO_THE_END)
			file->backend.length_bytes +=
				layout->regions[i].lost_bytes + layout->regions[i].bytes;
	}
	file->backend.metadata = layout->metadata;
	file->free_metadata = layout->free_metadata;
	file->read = layout->read;
	return 0;
}

static int open_path(struct file *file, const char *path, const struct dmaring_layout *layout)
{
	struct dmaring_region all = { .bytes = TO_THE_END };
	struct stat status;

	file->fd = open_input(path);
	if (file->fd < 0 || fstat(file->fd, &status))
		return dmaring_fail_errno("cannot open %s", file->name);
	if (S_ISDIR(status.st_mode))
		return dmaring_fail(EISDIR, "%s is a directory", file->name);

	file->backend.is_seekable = file->regular = S_ISREG(status.st_mode);
	file->backend.kind = file->regular ? "raw" : "pipe";
	if (layout)
		return take_layout(file, layout);
	file->is_raw_pipe = !file->regular;
	if (file->regular) {
		char start[sizeof(file->start.bytes)];

		all.file_offset = lseek(file->fd, 0, SEEK_CUR);
		look_for_header(file, start,
				pread(file->fd, start, sizeof(start), (off_t)all.file_offset));
		if ((uint64_t)status.st_size <= all.file_offset)
			return dmaring_fail(ENODATA, "%s is empty", file->name);
		file->backend.length_bytes = status.st_size - all.file_offset;
	}
	return take_layout(file, &(struct dmaring_layout){ .regions = &all, .region_count = 1 });
}

int dmaring_file_open(struct dmaring_backend **backend, const char *path,
		      const struct dmaring_layout *layout)
{
	const char *name = strcmp(path, "-") != 0 ? path : "standard input";
	struct file *file = calloc(1, sizeof(*file) + strlen(name) + 1);
	int ret;

	if (!file)
		return dmaring_fail_memory();
	memcpy(file->name, name, strlen(name) + 1);
	file->backend.ops = &file_ops;
	file->backend.silence_advice = "Check the program that writes to it";
	ret = open_path(file, path, layout);
	if (ret) {
		file_close(&file->backend);
		return ret;
	}
	*backend = &file->backend;
	return 0;
}

void dmaring_file_set_checksum(struct dmaring_backend *backend, struct file_checksum *checksum)
{
	file_of(backend)->checksum = checksum;
}

int dmaring_file_descriptor(const struct dmaring_backend *backend)
{
	return backend->ops == &file_ops ? file_of(backend)->fd : -1;
}
