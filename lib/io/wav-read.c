// SPDX-License-Identifier: MIT
/* libsndfile reads the header. The samples are then read as they are, like those of a raw file. */
#include "core/error.h"
#include "core/format.h"
#include "core/util.h"
#include "io/readers.h"
#include "io/wav.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define CHUNK_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_ "

/* Programs that write to a pipe cannot know the length, and give one near a limit instead. */
static bool is_placeholder(uint64_t bytes)
{
	return (bytes >= 0x7fff0000 && bytes <= 0x80000000) ||
	       (bytes >= 0xffff0000 && bytes <= UINT32_MAX);
}

static bool find_chunk(SNDFILE *wav, const char *id, SF_CHUNK_INFO *chunk, void *start,
		       size_t bytes)
{
	SF_CHUNK_ITERATOR *iterator;

	*chunk = (SF_CHUNK_INFO){ .id_size = 4 };
	memcpy(chunk->id, id, 4);
	iterator = sf_get_chunk_iterator(wav, chunk);
	if (!iterator || sf_get_chunk_size(iterator, chunk))
		return false;
	return !start ||
	       !sf_get_chunk_data(iterator, &(SF_CHUNK_INFO){ .data = start, .datalen = bytes });
}

/* What the header promises, which libsndfile cuts down to the file's size. 0 if nothing. */
static uint64_t promised_bytes(SNDFILE *wav)
{
	uint64_t sizes[2] = { 0 };
	SF_CHUNK_INFO chunk;

	if (find_chunk(wav, "ds64", &chunk, sizes, sizeof(sizes)))
		return sizes[1];
	if (!find_chunk(wav, "data", &chunk, NULL, 0) || is_placeholder(chunk.datalen))
		return 0;
	return chunk.datalen;
}

static int read_stream(SNDFILE *wav, const SF_INFO *info, const char *path,
		       struct dmaring_stream *stream)
{
	int container = info->format & SF_FORMAT_TYPEMASK;

	*stream =
		(struct dmaring_stream){ .channels = info->channels, .rate_hz = info->samplerate };
	for (size_t i = 0; i < ARRAY_SIZE(wav_formats); i++) {
		if (wav_formats[i].subtype == (info->format & SF_FORMAT_SUBMASK))
			stream->format = wav_formats[i].format;
	}
	if (!stream->format || (container != SF_FORMAT_WAV && container != SF_FORMAT_WAVEX &&
				container != SF_FORMAT_RF64 && container != SF_FORMAT_W64))
		return dmaring_fail(
			EBADMSG,
			"%s is compressed, or is no WAV file. Convert it to PCM or floating-point WAV",
			path);
	if (format_word_bytes(stream->format) > 1 &&
	    sf_command(wav, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0))
		stream->format |= DMARING_FORMAT_BIG_ENDIAN;
	return 0;
}

/* A header that was never completed says 0. A complete one with no samples sizes the whole file. */
static bool is_complete(int fd, uint64_t file_bytes)
{
	uint32_t riff_bytes;

	return pread(fd, &riff_bytes, sizeof(riff_bytes), 4) == sizeof(riff_bytes) &&
	       (uint64_t)riff_bytes + 8 == file_bytes;
}

/* Some programs write on past 4 GiB, and let the length wrap. Other chunks may follow. */
static uint64_t unwrap(uint64_t promised, uint64_t present)
{
	uint64_t wraps = (present - promised) >> 32;

	return promised <= UINT32_MAX ? promised + (wraps << 32) : promised;
}

/* A chunk of odd length is padded with a zero, even if its header has no length. */
static bool ends_in_pad(int fd, const struct dmaring_region *region, size_t frame_bytes)
{
	char last;

	return region->bytes % 2 == 0 && region->bytes % frame_bytes == 1 &&
	       pread(fd, &last, 1, (off_t)(region->file_offset + region->bytes - 1)) == 1 && !last;
}

/* After a crash, the header has the length of its last update, and samples go on beyond that. */
static void note_tail(struct dmaring_backend *backend, int fd, uint64_t end, uint64_t file_bytes)
{
	char id[5] = "";

	if (file_bytes <= end + end % 2 || is_complete(fd, file_bytes))
		return;
	if (pread(fd, id, 4, (off_t)(end + end % 2)) == 4 && strspn(id, CHUNK_LETTERS) == 4)
		return;
	snprintf(
		backend->note, sizeof(backend->note),
		"the last %" PRIu64
		" bytes are beyond the header's length, as after a crash, and are not read. sox --ignore-length recovers them",
		file_bytes - end);
}

static int open_samples(struct dmaring_backend **backend, const char *path, int fd, SNDFILE *wav,
			const SF_INFO *info, uint64_t file_bytes)
{
	struct dmaring_region region = { .file_offset = lseek(fd, 0, SEEK_CUR) };
	struct dmaring_layout layout = { .regions = &region, .region_count = 1 };
	uint64_t promised = promised_bytes(wav);
	char truncated[DMARING_ERROR_BYTES];
	struct dmaring_stream stream;
	int ret;

	ret = read_stream(wav, info, path, &stream);
	if (ret)
		return ret;
	region.bytes = file_bytes - min_u64(file_bytes, region.file_offset);
	if (promised > region.bytes) {
		snprintf(truncated, sizeof(truncated),
			 "%s is truncated: its header promises %" PRIu64
			 " bytes of samples, and %" PRIu64 " are there",
			 path, promised, region.bytes);
		layout.truncated = truncated;
	} else if (promised || is_complete(fd, file_bytes)) {
		region.bytes = promised ?
				       unwrap(promised, region.bytes) :
				       (uint64_t)info->frames * dmaring_stream_frame_bytes(&stream);
	} else if (ends_in_pad(fd, &region, dmaring_stream_frame_bytes(&stream))) {
		region.bytes--;
	}
	if (!region.bytes)
		return layout.truncated ?
			       dmaring_fail(EBADMSG, "%s", truncated) :
			       dmaring_fail(ENODATA, "%s is empty: it has a header and no samples",
					    path);
	ret = dmaring_file_open(backend, path, &layout);
	if (ret)
		return ret;
	(*backend)->kind = "wav";
	(*backend)->stream = stream;
	note_tail(*backend, fd, region.file_offset + region.bytes, file_bytes);
	return 0;
}

int dmaring_wav_open(struct dmaring_backend **backend, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), ret;
	SF_INFO info = { 0 };
	struct stat status;
	SNDFILE *wav;

	if (fd < 0)
		return dmaring_fail_errno("cannot open %s", path);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		ret = dmaring_fail(
			EINVAL,
			"%s is not a regular file. From a pipe, send raw samples and give --format",
			path);
	else if (!status.st_size)
		ret = dmaring_fail(ENODATA, "%s is empty", path);
	else
		ret = 0;
	if (ret)
		goto close_file;

	/* It closes what it is given if it fails, whatever it is told. */
	wav = sf_open_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), SFM_READ, &info, SF_TRUE);
	if (!wav) {
		ret = dmaring_fail(
			EBADMSG, "%s is not a WAV file, or its header is truncated or damaged: %s",
			path, sf_strerror(NULL));
		goto close_file;
	}
	sf_seek(wav, 0, SEEK_SET);
	ret = open_samples(backend, path, fd, wav, &info, status.st_size);
	sf_close(wav);
close_file:
	close(fd);
	return ret;
}
