// SPDX-License-Identifier: MIT
/* Finds the samples of a WAV file, which are then read as they are, like those of a raw file. */
#include "core/remark.h"
#include "core/util.h"
#include "io/formats.h"
#include "io/wav/header.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct wav_file {
	struct wav_input input;
	int fd;
	uint64_t bytes;
	struct wav_header header;
	uint64_t sample_bytes;
	struct dmaring_failure ending; /* follows the last sample */
	char note[sizeof(((struct dmaring_backend *)NULL)->note)];
};

/* A place among the chunks. It stands in for a list of them, which would grow with the file. */
struct cursor {
	enum wav_container container;
	struct wav_chunk chunk;
	uint64_t end; /* of that chunk in the file */
	uint64_t left; /* its samples that are not yet read */
};

static ssize_t read_file(struct wav_input *input, void *buffer, size_t bytes, uint64_t offset)
{
	const struct wav_file *file = container_of(input, struct wav_file, input);
	ssize_t got = pread(file->fd, buffer, bytes, (off_t)offset);

	return got < 0 ? dmaring_fail_errno("cannot read %s", input->name) : got;
}

static struct cursor first_chunk(const struct wav_header *header, uint64_t bytes)
{
	return (struct cursor){ .container = header->container,
				.chunk = { .kind = WAV_NEXT_DATA, .bytes = bytes },
				.end = header->data_offset + bytes,
				.left = bytes };
}

/* As read(): 1 if it has moved to the next chunk, 0 if what follows is none, or -1. */
static int advance(struct cursor *cursor, int fd)
{
	struct wav_chunk *chunk = &cursor->chunk;
	char next[WAV_LOOKAHEAD_BYTES];
	ssize_t count = pread(fd, next, sizeof(next), (off_t)cursor->end);

	if (count < 0)
		return -1;
	*chunk = dmaring_wav_next_chunk(cursor->container, chunk->bytes, next, count);
	if (chunk->kind != WAV_NEXT_DATA && chunk->kind != WAV_NEXT_CHUNK)
		return 0;
	/* So that no length can make the offsets wrap. */
	chunk->bytes = min_u64(chunk->bytes, INT64_MAX / 2);
	cursor->end += chunk->head_bytes + chunk->bytes;
	cursor->left = chunk->kind == WAV_NEXT_DATA ? chunk->bytes : 0;
	return 1;
}

static ssize_t read_data_chunks(void *metadata, int fd, void *buffer, size_t bytes)
{
	struct cursor *cursor = metadata;
	ssize_t got;

	while (!cursor->left) {
		got = advance(cursor, fd);
		if (got <= 0)
			return got;
	}
	got = (ssize_t)min_u64(bytes, cursor->left);
	if (buffer)
		got = pread(fd, buffer, got, (off_t)(cursor->end - cursor->left));
	cursor->left -= got > 0 ? got : 0;
	return got;
}

/* Moves @cursor over the chunks that follow, and adds up their samples. */
static int survey_chunks(struct wav_file *file, struct cursor *cursor)
{
	struct wav_chunk *chunk = &cursor->chunk;
	int ret = 0;

	file->sample_bytes = chunk->bytes;
	while (!ret && cursor->end <= file->bytes && chunk->kind != WAV_NEXT_BLOCKED) {
		ret = advance(cursor, file->fd);
		if (ret <= 0)
			return ret ? dmaring_fail_errno("cannot read %s", file->input.name) : 0;
		ret = dmaring_wav_header_add(&file->header, &file->input, chunk,
					     cursor->end - chunk->bytes);
		file->sample_bytes += chunk->kind == WAV_NEXT_DATA ? chunk->bytes : 0;
	}
	return ret;
}

static void truncate_samples(struct wav_file *file, uint64_t promised, uint64_t present)
{
	file->sample_bytes = present;
	dmaring_failure_note(&file->ending, dmaring_fail(EBADMSG, WAV_TRUNCATED, file->input.name,
							 promised, present));
}

/* Some programs write on past 4 GiB, and let the length wrap. Other chunks may follow. */
static uint64_t unwrap(uint64_t declared, uint64_t present)
{
	uint64_t wraps = (present - declared) >> 32;

	return declared <= UINT32_MAX ? declared + (wraps << 32) : declared;
}

/* The chunks, of which one holds data, end at @end, and the file does not. */
static void read_on_or_not(struct wav_file *file, uint64_t end)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(&file->header.stream);
	uint64_t declared = file->sample_bytes, beyond = file->bytes - end;

	if (end == file->header.data_offset + declared && beyond >= frame_bytes &&
	    dmaring_wav_may_go_on(&file->header)) {
		file->sample_bytes = round_down_to(declared + beyond, frame_bytes);
		add_remark(
			file->note,
			"the header counts only %" PRIu64
			" samples, as after a crash. Those beyond are read too, and may end in rubbish",
			declared / frame_bytes);
	} else {
		add_remark(
			file->note,
			"the last %" PRIu64
			" bytes are beyond the header's length, and are not read. If they are samples, sox --ignore-length recovers them",
			beyond);
	}
}

static void read_to_the_end(struct wav_file *file)
{
	char last;

	file->header.has_many_chunks = false;
	file->sample_bytes = file->bytes - file->header.data_offset;
	add_remark(
		file->note,
		"the header's length is ignored as a placeholder, so a truncation would not show");
	if (!dmaring_wav_may_end_in_pad(&file->header, file->sample_bytes) ||
	    pread(file->fd, &last, 1, (off_t)file->bytes - 1) != 1 || last)
		return;
	file->sample_bytes--;
	if (dmaring_stream_frame_bytes(&file->header.stream) == 1)
		add_remark(file->note, "its last byte, 0, is taken for padding");
}

/* @cursor is where the chunks end, if the header's length is true. */
static bool has_no_length(const struct wav_file *file, const struct cursor *cursor)
{
	const struct wav_header *header = &file->header;

	if (header->has_placeholder)
		return cursor->chunk.kind == WAV_NEXT_UNKNOWN;
	/* A header that was never completed says 0, like that of a file with only other chunks. */
	return !file->sample_bytes && !header->is_unfinished &&
	       cursor->chunk.kind != WAV_NEXT_FILE && cursor->chunk.kind != WAV_NEXT_BLOCKED &&
	       (header->file_bytes != file->bytes || cursor->end == header->data_offset);
}

static int find_samples(struct wav_file *file)
{
	const struct wav_header *header = &file->header;
	uint64_t present = file->bytes - header->data_offset, declared = header->data_bytes;
	struct cursor cursor = first_chunk(header, declared);
	int ret;

	if (declared > present) {
		if (header->has_placeholder)
			read_to_the_end(file);
		else
			truncate_samples(file, declared, present);
		return 0;
	}
	ret = survey_chunks(file, &cursor);
	if (!ret && declared && !header->has_many_chunks && unwrap(declared, present) != declared) {
		declared = unwrap(declared, present);
		cursor = first_chunk(header, declared);
		ret = survey_chunks(file, &cursor);
	}
	if (ret)
		return ret;

	if (has_no_length(file, &cursor))
		read_to_the_end(file);
	else if (cursor.end > file->bytes && cursor.chunk.kind == WAV_NEXT_DATA)
		truncate_samples(file, file->sample_bytes,
				 file->sample_bytes - (cursor.end - file->bytes));
	else if (cursor.chunk.kind == WAV_NEXT_UNKNOWN && !header->has_many_chunks)
		read_on_or_not(file, cursor.end);
	else
		dmaring_failure_note(&file->ending,
				     dmaring_wav_check_end(header, file->input.name,
							   cursor.chunk.kind,
							   min_u64(cursor.end, file->bytes)));
	return 0;
}

/* If the user's frames are not the file's, the last may lack the part that the gap took. */
static int drop_unfinished_frame(struct wav_file *file, const struct dmaring_source_config *config)
{
	struct dmaring_stream stream = file->header.stream;
	int ret = dmaring_override(&stream, config, file->input.name);

	if (!ret)
		file->sample_bytes -= file->sample_bytes % dmaring_stream_frame_bytes(&stream);
	return ret;
}

static int open_samples(struct dmaring_backend **backend, const char *path, struct wav_file *file)
{
	const struct wav_header *header = &file->header;
	const struct dmaring_region regions[] = {
		{ .file_offset = header->data_offset,
		  .bytes = file->sample_bytes,
		  .wall_ns = header->auxi.wall_ns },
		{ .cause = DMARING_CAUSE_UNFINISHED, .inexact = true },
	};
	struct dmaring_layout layout = { .regions = regions,
					 .region_count = 1 + header->is_unfinished,
					 .truncated = file->ending.ret ? file->ending.text : NULL };
	struct cursor *cursor = NULL;
	int ret;

	if (!file->sample_bytes && (file->ending.ret || !header->is_unfinished))
		return file->ending.ret ? dmaring_failure_repeat(&file->ending) :
					  dmaring_fail(ENODATA, WAV_EMPTY, file->input.name);
	if (header->has_many_chunks) {
		cursor = malloc(sizeof(*cursor));
		if (!cursor)
			return dmaring_fail_memory();
		*cursor = first_chunk(header, header->data_bytes);
		layout.read = read_data_chunks;
		layout.metadata = cursor;
		layout.free_metadata = free;
	}
	ret = dmaring_file_open(backend, path, &layout);
	if (ret) {
		free(cursor);
		return ret;
	}
	(*backend)->kind = "wav";
	memcpy((*backend)->note, file->note, sizeof(file->note));
	return 0;
}

int dmaring_wav_open(struct dmaring_backend **backend, const char *path,
		     const struct dmaring_source_config *config)
{
	const char *name = strcmp(path, "-") != 0 ? path : "standard input";
	struct wav_file file = { .input = { name, read_file }, .fd = open_input(path) };
	struct stat status;
	int ret;

	if (file.fd < 0)
		return dmaring_fail_errno("cannot open %s", name);
	if (fstat(file.fd, &status)) {
		ret = dmaring_fail_errno("cannot open %s", name);
	} else if (!S_ISREG(status.st_mode)) {
		return dmaring_wav_pipe_open(backend, file.fd, name, config);
	} else if (!status.st_size) {
		ret = dmaring_fail(ENODATA, "%s is empty", name);
	} else {
		ret = dmaring_wav_header_read(&file.header, &file.input, &config->stream);
		file.bytes = max_u64(status.st_size, file.header.data_offset);
	}
	if (!ret)
		ret = find_samples(&file);
	if (!ret && file.header.is_unfinished)
		ret = drop_unfinished_frame(&file, config);
	if (!ret)
		ret = open_samples(backend, path, &file);
	if (!ret)
		dmaring_wav_describe(*backend, &file.header, name, &config->stream);
	close(file.fd);
	return ret;
}
