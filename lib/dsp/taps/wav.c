// SPDX-License-Identifier: MIT
/* Taps from an impulse response in a WAV file, through libsndfile. Integers are scaled to +-1. */
#include "core/error.h"
#include "core/format.h"
#include "core/util.h"
#include "dsp/memory-file.h"
#include "dsp/taps/reader.h"

#include <math.h>

/* In the chunk "fmt ". */
#define FRAME_BYTES_AT 12
#define BITS_AT 14
/* A program that writes to a pipe cannot know the length, and gives at least this. */
#define UNKNOWN_LENGTH 0x7fff0000
/* libsndfile opens no file with more. */
#define MAX_WAV_CHANNELS 1024

/* In Wave64, the file and each chunk start with a GUID and a length that includes both. */
#define W64_MAGIC "riff\x2e\x91\xcf\x11"
#define W64_GUID_BYTES 16
#define W64_HEADER_BYTES 24

/* What the header says, where libsndfile does not tell. */
struct header {
	char fmt[BITS_AT + 2];
	uint64_t data_bytes; /* 0 unless there is just one chunk of data */
};

/* Copies the first @bytes of a chunk, and returns its stated length. 0 unless there is just one. */
static uint32_t read_chunk(SNDFILE *wav, const char *id, void *start, unsigned int bytes)
{
	SF_CHUNK_INFO chunk = { .id_size = 4 };
	SF_CHUNK_ITERATOR *iterator;

	memcpy(chunk.id, id, 4);
	iterator = sf_get_chunk_iterator(wav, &chunk);
	if (!iterator || sf_get_chunk_size(iterator, &chunk))
		return 0;
	if (bytes)
		sf_get_chunk_data(iterator, &(SF_CHUNK_INFO){ .data = start, .datalen = bytes });
	return sf_next_chunk_iterator(iterator) ? 0 : chunk.datalen;
}

static struct header read_riff_header(SNDFILE *wav)
{
	struct header header = { .data_bytes = read_chunk(wav, "data", NULL, 0) };
	uint64_t rf64_bytes[2] = { 0 };

	if (read_chunk(wav, "ds64", rf64_bytes, sizeof(rf64_bytes)))
		header.data_bytes = rf64_bytes[1];
	read_chunk(wav, "fmt ", header.fmt, sizeof(header.fmt));
	return header;
}

/* libsndfile lists no chunks of Wave64, and takes all that follows the data for samples. */
static struct header read_w64_header(struct memory_file *file)
{
	uint64_t size = file->size, at = W64_HEADER_BYTES + W64_GUID_BYTES;
	struct header header = { 0 };
	bool has_data = false;

	while (at + W64_HEADER_BYTES <= size) {
		const char *chunk = file->bytes + at;
		uint64_t stated = load_word(chunk + W64_GUID_BYTES, 8, false);
		uint64_t held = min_u64(stated, size - at);

		if (stated < W64_HEADER_BYTES)
			break;
		if (!memcmp(chunk, "fmt ", 4) && held >= W64_HEADER_BYTES + sizeof(header.fmt))
			memcpy(header.fmt, chunk + W64_HEADER_BYTES, sizeof(header.fmt));
		if (!memcmp(chunk, "data", 4)) {
			header.data_bytes = has_data ? 0 : stated - W64_HEADER_BYTES;
			file->size = (sf_count_t)(at + held);
			has_data = true;
		}
		at += round_up_to(held, 8);
	}
	return header;
}

/* libsndfile reads what there is of a truncated file, and guesses where padded samples lie. */
static int check_header(struct taps_reader *reader, const struct header *header,
			const SF_INFO *info, bool big_endian)
{
	uint64_t data_bytes = header->data_bytes, word_bytes;
	const char *fmt = header->fmt;

	if (info->channels != 1 && !reader->reads_table)
		return dmaring_fail(
			EBADMSG,
			"%s has %d channels, and a filter has one set of taps. Keep one, as with: sox IN.wav OUT.wav remix 1",
			reader->path, info->channels);
	word_bytes = (load_word(fmt + BITS_AT, 2, big_endian) + 7) / 8;
	if (!word_bytes ||
	    word_bytes * info->channels != load_word(fmt + FRAME_BYTES_AT, 2, big_endian) ||
	    (info->frames && !data_bytes))
		return dmaring_fail(
			EBADMSG,
			"%s is compressed, padded or in several parts. Save it as plain PCM or floating-point WAV",
			reader->path);
	reader->stated_count = data_bytes < UNKNOWN_LENGTH ? data_bytes / word_bytes : 0;
	reader->columns = info->channels;
	reader->stated_rate_hz = info->samplerate;
	return 0;
}

static int read_samples(struct taps_reader *reader, SNDFILE *wav)
{
	double samples[MAX_WAV_CHANNELS];
	sf_count_t room = round_down_to(ARRAY_SIZE(samples), reader->columns), count;
	int ret = 0;

	while (!ret && (count = sf_read_double(wav, samples, room)) > 0) {
		for (sf_count_t i = 0; !ret && i < count; i++)
			ret = isfinite(samples[i]) ?
				      dmaring_taps_add(reader, samples[i]) :
				      dmaring_fail(EBADMSG, "%s: tap %zu is not a finite number",
						   reader->path, reader->buffer.count);
	}
	return ret;
}

static bool is_w64(const char *bytes, size_t size)
{
	return size >= strlen(W64_MAGIC) && !memcmp(bytes, W64_MAGIC, strlen(W64_MAGIC));
}

bool dmaring_taps_is_wav(const char *bytes, size_t size)
{
	return is_w64(bytes, size) || (size >= 12 && !memcmp(bytes + 8, "WAVE", 4) &&
				       (!memcmp(bytes, "RIFF", 4) || !memcmp(bytes, "RIFX", 4) ||
					!memcmp(bytes, "RF64", 4)));
}

int dmaring_taps_read_wav(struct taps_reader *reader, const char *bytes, size_t size)
{
	struct memory_file file = { .bytes = bytes, .size = (sf_count_t)size };
	struct header header = is_w64(bytes, size) ? read_w64_header(&file) : (struct header){ 0 };
	SF_INFO info = { 0 };
	SNDFILE *wav = memory_file_open(&file, &info);
	int ret;

	if (!wav)
		return dmaring_fail(
			EBADMSG,
			"%s has a damaged WAV header, or is in several parts. Save it again as plain WAV (%s)",
			reader->path, sf_strerror(NULL));
	if (!is_w64(bytes, size))
		header = read_riff_header(wav);
	ret = check_header(reader, &header, &info, !memcmp(bytes, "RIFX", 4));
	if (!ret)
		ret = read_samples(reader, wav);
	sf_close(wav);
	return ret;
}
