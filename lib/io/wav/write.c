// SPDX-License-Identifier: MIT
/*
 * WAV output. I and Q are two channels.
 *
 * The header is our own, because libsndfile leaves out the size field that the format of floats
 * requires, and sox warns of that.
 */
#include "core/format.h"
#include "core/util.h"
#include "io/sink/file.h"
#include "io/wav/wav.h"

#include <limits.h>
#include <math.h>

#define MAX_WAV_CHANNELS 1024
#define MAX_PLAIN_BYTES 4e9
#define MAX_HEADER_BYTES 192
#define DS64_BYTES 28
#define TAG_PCM 1
#define TAG_FLOAT 3
#define SOFTWARE_BYTES round_up_to(sizeof(WAV_SOFTWARE WAV_UNFINISHED), 2)

struct wav {
	struct file_sink base;
	uint32_t rate_hz, channels;
	bool may_be_rf64;
};

struct header {
	char data[MAX_HEADER_BYTES];
	size_t bytes;
};

static size_t nearest_entry(uint32_t format)
{
	size_t i = 0;

	while (format_word_bytes(wav_formats[i].format) != format_word_bytes(format) ||
	       (wav_formats[i].format ^ format) & DMARING_FORMAT_FLOAT)
		i++;
	return i;
}

uint32_t dmaring_wav_nearest_format(uint32_t format)
{
	return wav_formats[nearest_entry(format)].format | (format & DMARING_FORMAT_COMPLEX);
}

/* Every program reads the plain header, so it is used wherever the length is known to fit it. */
static bool fits_plain_header(const struct dmaring_sink *sink)
{
	return (double)sink->max_frames * (double)sink->frame_bytes < MAX_PLAIN_BYTES;
}

static int wav_prepare(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	const struct dmaring_stream *stream = &sink->info.stream;
	unsigned int channels = stream->channels * format_parts(stream->format);
	double rate_hz = round(stream->rate_hz);
	size_t length = strlen(sink->note);
	struct wav *wav = sink->state;

	(void)config;
	if (wav->base.data.awaits_reader)
		return dmaring_fail(
			EINVAL,
			"%s is a pipe, where a WAV header could not be completed. Give it a name without .wav, for raw samples",
			sink->name);
	if (channels > MAX_WAV_CHANNELS)
		return refuse_channels(sink, "a WAV file holds", MAX_WAV_CHANNELS, channels);
	if (stream->rate_hz == 0)
		return dmaring_fail(EINVAL, "a WAV file needs the sample rate. Give --rate");
	if (rate_hz < 1 || rate_hz > INT_MAX)
		return dmaring_fail(EINVAL, "a WAV file cannot hold a rate of %.10g Hz. Use SigMF",
				    stream->rate_hz);
	if (rate_hz != stream->rate_hz)
		snprintf(sink->note + length, sizeof(sink->note) - length,
			 "%sa WAV file's rate is whole, so it says %.0f Hz for %.10g",
			 length ? "; " : "", rate_hz, stream->rate_hz);
	wav->rate_hz = (uint32_t)rate_hz;
	wav->channels = channels;
	wav->may_be_rf64 = !fits_plain_header(sink);
	return 0;
}

/* Pads it with zeros. */
static void put_text(struct header *header, const char *text, size_t bytes)
{
	memcpy(header->data + header->bytes, text, strnlen(text, bytes));
	header->bytes += bytes;
}

static void put_number(struct header *header, uint64_t value, size_t bytes)
{
	for (; bytes; bytes--, value >>= 8)
		header->data[header->bytes++] = (char)value;
}

static void put_chunk(struct header *header, const char *name, uint64_t bytes)
{
	put_text(header, name, 4);
	put_number(header, bytes, 4);
}

static void put_format(struct header *header, const struct dmaring_sink *sink, uint64_t frames)
{
	bool is_float = sink->info.stream.format & DMARING_FORMAT_FLOAT;
	const struct wav *wav = sink->state;

	put_chunk(header, "fmt ", is_float ? 18 : 16);
	put_number(header, is_float ? TAG_FLOAT : TAG_PCM, 2);
	put_number(header, wav->channels, 2);
	put_number(header, wav->rate_hz, 4);
	put_number(header, (uint64_t)wav->rate_hz * sink->frame_bytes, 4);
	put_number(header, sink->frame_bytes, 2);
	put_number(header, 8 * sink->frame_bytes / wav->channels, 2);
	if (!is_float)
		return;
	put_number(header, 0, 2);
	put_chunk(header, "fact", 4);
	put_number(header, frames, 4);
}

/* WAV lists no gaps, but it can say that it is not the whole stream. */
static bool lacks_its_end(const struct dmaring_sink *sink)
{
	const struct dmaring_account *account = &sink->ledger.account;
	const struct dmaring_gap *last =
		account->gap_count ? &account->gaps[account->gap_count - 1] : NULL;

	return sink->failure.ret || (last && last->index + last->length == account_end(account) &&
				     (last->inexact || !sink->stored_frames));
}

/*
 * Its size never changes: where the file may outgrow a plain header, a JUNK chunk keeps the place
 * of RF64's lengths. After a crash, WAV_UNFINISHED makes our reader stop at @frames, with a gap.
 */
static struct header make_header(const struct dmaring_sink *sink, uint64_t frames, bool finished)
{
	bool is_marked = !finished || lacks_its_end(sink);
	const struct wav *wav = sink->state;
	uint64_t data_bytes = frames * sink->frame_bytes;
	uint64_t end = finished ? wav->base.data.bytes : wav->base.header_bytes + data_bytes;
	uint64_t riff_bytes = end - min_u64(end, 8);
	bool is_rf64 = wav->may_be_rf64 && (double)data_bytes >= MAX_PLAIN_BYTES;
	struct header header = { 0 };

	put_chunk(&header, is_rf64 ? "RF64" : "RIFF", is_rf64 ? UINT32_MAX : riff_bytes);
	put_text(&header, "WAVE", 4);
	if (is_rf64) {
		put_chunk(&header, "ds64", DS64_BYTES);
		put_number(&header, riff_bytes, 8);
		put_number(&header, data_bytes, 8);
		put_number(&header, frames, 8);
		put_number(&header, 0, 4);
	} else if (wav->may_be_rf64) {
		put_chunk(&header, "JUNK", DS64_BYTES);
		header.bytes += DS64_BYTES;
	}
	put_format(&header, sink, is_rf64 ? UINT32_MAX : frames);
	put_chunk(&header, "LIST", 12 + SOFTWARE_BYTES);
	put_text(&header, "INFO", 4);
	put_chunk(&header, "ISFT", SOFTWARE_BYTES);
	put_text(&header, is_marked ? WAV_SOFTWARE WAV_UNFINISHED : WAV_SOFTWARE, SOFTWARE_BYTES);
	put_chunk(&header, "data", is_rf64 ? UINT32_MAX : data_bytes);
	return header;
}

static int replace_header(struct dmaring_sink *sink, uint64_t frames, bool finished)
{
	struct header header = make_header(sink, frames, finished);
	struct wav *wav = sink->state;

	return dmaring_output_file_write_at(&wav->base.data, 0, header.data, header.bytes);
}

static int wav_open(struct dmaring_sink *sink)
{
	struct wav *wav = sink->state;
	struct header header;
	size_t done;

	wav->base.header_bytes = make_header(sink, 0, false).bytes;
	header = make_header(sink, 0, false);
	return dmaring_output_file_write(&wav->base.data, header.data, header.bytes, &done);
}

static int wav_update_length(struct dmaring_sink *sink)
{
	return replace_header(sink, sink->stored_frames, false);
}

static int wav_write(struct dmaring_sink *sink, const void *data, size_t bytes, size_t *done)
{
	struct wav *wav = sink->state;
	size_t rest = 0;
	int ret = 0;

	*done = 0;
	if (!wav->may_be_rf64 &&
	    (double)(sink->stored_frames * sink->frame_bytes + bytes) > MAX_PLAIN_BYTES + 1e8)
		return dmaring_fail(
			EFBIG,
			"cannot write %s: the input has grown beyond what its header can count",
			sink->name);
	/*
	 * Readers take a length of 0 for the whole file, which after a power cut may end in junk.
	 * The first frame shares the header's block, so it can be counted before it is synced.
	 */
	if (!sink->stored_frames)
		ret = dmaring_output_file_write(&wav->base.data, data, sink->frame_bytes, done);
	if (!ret && !sink->stored_frames)
		ret = replace_header(sink, 1, false);
	if (!ret)
		ret = dmaring_output_file_write(&wav->base.data, (const char *)data + *done,
						bytes - *done, &rest);
	*done += rest;
	return ret;
}

static int wav_finish(struct dmaring_sink *sink)
{
	struct wav *wav = sink->state;
	struct output_file *file = &wav->base.data;

	if (file->released)
		return 0;
	/* Chunks have even sizes. On a full disk we do without, as many programs always do. */
	if (file->bytes % 2)
		dmaring_output_file_write_at(file, file->bytes, "", 1);
	return replace_header(sink, sink->stored_frames, true);
}

const struct file_ops dmaring_wav_file = {
	.state_bytes = sizeof(struct wav),
	.max_header_bytes = MAX_HEADER_BYTES,
	.prepare = wav_prepare,
	.open = wav_open,
	.write = wav_write,
	.update_length = wav_update_length,
	.close_after_error = wav_finish,
	.finish = wav_finish,
};
