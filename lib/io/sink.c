// SPDX-License-Identifier: MIT
/* Writing spans to a file of any kind: converting, filling, syncing, and the account. */
#include "io/sink.h"

#include "core/format.h"
#include "core/util.h"
#include "io/net-link.h"
#include "io/path.h"

#include <math.h>
#include <unistd.h>

#define STAGE_BYTES MIB
/* So that one that is asked for at the next idle call still comes within a second. */
#define SYNC_INTERVAL_NS (850 * NS_PER_MS)

static const struct sink_kind raw_sink = { .name = "raw", .keeps_bits = true };

/* How many of the first @stored frames of a filled file were delivered. */
static uint64_t without_fill(const struct dmaring_account *account, uint64_t stored)
{
	uint64_t end = account->first_index + stored;

	for (size_t i = 0; i < account->gap_count && account->gaps[i].index < end; i++)
		stored -= min_u64(account->gaps[i].length, end - account->gaps[i].index);
	return stored;
}

/* A sink that gave up waiting because the run was stopped has lost frames, but has not failed. */
static int outcome(const struct dmaring_sink *sink)
{
	return sink->failure.ret == -ECANCELED ? 0 : dmaring_failure_repeat(&sink->failure);
}

static int sync_data(struct dmaring_sink *sink)
{
	return sink->kind->is_remote ? 0 : dmaring_target_sync(&sink->data);
}

/* After the first failure, what is not in the file is lost. */
static int check(struct dmaring_sink *sink, int ret)
{
	dmaring_failure_note(&sink->failure, ret);
	if (!sink->failure.ret)
		return 0;
	sink->staged_frames = 0;
	dmaring_ledger_cut(&sink->ledger,
			   sink->fills ? without_fill(&sink->ledger.account, sink->stored_frames) :
					 sink->stored_frames,
			   DMARING_CAUSE_SINK);
	return outcome(sink);
}

static int store(struct dmaring_sink *sink, const void *data, size_t frames)
{
	size_t bytes = frames * sink->frame_bytes, done;
	int ret = sink->kind->write ? sink->kind->write(sink, data, bytes, &done) :
				      dmaring_target_write(&sink->data, data, bytes, &done);

	sink->stored_frames += done / sink->frame_bytes;
	sink->unsynced = true;
	if (ret && sink->kind->cut)
		sink->kind->cut(sink, sink->stored_frames);
	else if (ret && sink->data.created &&
		 ftruncate(sink->data.fd, (off_t)(sink->stored_frames * sink->frame_bytes)))
		dmaring_set_error("%s, and it ends in mid-frame", dmaring_error());
	return ret;
}

static int flush(struct dmaring_sink *sink)
{
	size_t frames = sink->staged_frames;
	int ret = sink->gaps_unrecorded && sink->kind->record_gaps ? sink->kind->record_gaps(sink) :
								     0;

	sink->gaps_unrecorded = false;
	sink->staged_frames = 0;
	return ret || !frames ? ret : store(sink, sink->staged, frames);
}

/*
 * Zero is mid-scale in an unsigned format. Plain 32-bit words that are only copied are no
 * converter's codes but a counter's, or packed fields, and get zero bits.
 */
static void write_zeros(const struct dmaring_sink *sink, char *to, size_t frames)
{
	const struct dmaring_stream *stream = &sink->info.stream;
	unsigned int bytes = format_word_bytes(stream->format);

	memset(to, 0, frames * sink->frame_bytes);
	if (!(stream->format & DMARING_FORMAT_UNSIGNED) ||
	    (stream_bits(stream) == 32 && !sink->converts))
		return;
	for (size_t i = 0; i < frames * sink->frame_bytes; i += bytes)
		store_word(to + i, UINT64_C(1) << (stream_bits(stream) + stream->shift - 1), bytes,
			   stream->format & DMARING_FORMAT_BIG_ENDIAN);
}

/* Appends @frames from @data, or of zeros if it is NULL. */
static int append(struct dmaring_sink *sink, const char *data, uint64_t frames)
{
	int ret = 0;

	if (data && !sink->converts && !sink->gaps_unrecorded && !sink->staged_frames)
		return store(sink, data, frames);
	while (!ret && frames) {
		size_t count = min_u64(frames, sink->stage_capacity - sink->staged_frames);
		char *to = sink->staged + sink->staged_frames * sink->frame_bytes;

		if (!data)
			write_zeros(sink, to, count);
		else if (sink->converts)
			sink->info.clipped += dmaring_convert(&sink->given, data, count,
							      sink->info.stream.format, to);
		else
			memcpy(to, data, count * sink->frame_bytes);
		if (data)
			data += count * dmaring_stream_frame_bytes(&sink->given);
		frames -= count;
		sink->staged_frames += count;
		if (sink->staged_frames == sink->stage_capacity)
			ret = flush(sink);
	}
	return ret;
}

static void note_time(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	if (sink->wall_ns || !(span->time_ns || span->wall_ns))
		return;
	sink->wall_ns = (int64_t)(span->wall_ns ? span->wall_ns :
						  clock_ns(CLOCK_REALTIME) - monotonic_ns() +
							  span->time_ns);
	sink->wall_index = span->time_index;
}

static int write_span(struct dmaring_sink *sink, const struct dmaring_span *span, bool is_first)
{
	int ret = sink->kind->begin_span ? sink->kind->begin_span(sink, span) : 0;

	note_time(sink, span);
	/* Data waits in the stage for the record of its gap, so one record can serve many gaps. */
	if (sink->kind->record_gaps && (is_first || span_has_gap(span)))
		sink->gaps_unrecorded = true;
	if (!ret && sink->fills)
		ret = append(sink, NULL, span->lost);
	if (!ret && span->frames)
		ret = append(sink, span->data, span->frames);
	return ret || (sink->gaps_unrecorded && !is_first) ? ret : flush(sink);
}

static int sync_if_due(struct dmaring_sink *sink)
{
	uint64_t now_ns = monotonic_ns();
	int ret;

	if (now_ns - sink->synced_ns < SYNC_INTERVAL_NS)
		return 0;
	ret = flush(sink);
	if (!ret && sink->unsynced && sink->kind->update)
		ret = sink->kind->update(sink);
	if (!ret && sink->unsynced)
		ret = sync_data(sink);
	sink->unsynced = false;
	sink->synced_ns = now_ns;
	return ret;
}

int dmaring_sink_ready(struct dmaring_sink *sink)
{
	return sink->kind->ready ? sink->kind->ready(sink) : 1;
}

int dmaring_sink_write(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	bool is_first = !sink->ledger.started;
	int ret = 0;

	if (sink->finished)
		return dmaring_fail(EINVAL, "%s is finished", sink->name);
	if (span && span->plane_bytes)
		return dmaring_fail(EINVAL, "a sink takes interleaved spans only");
	if (span) {
		ret = dmaring_ledger_add(&sink->ledger, span);
		if (ret)
			return ret;
	}
	if (span && !sink->failure.ret)
		ret = write_span(sink, span, is_first);
	if (!ret && !sink->failure.ret)
		ret = sync_if_due(sink);
	return check(sink, ret);
}

int dmaring_sink_finish(struct dmaring_sink *sink, bool whole)
{
	if (sink->finished)
		return outcome(sink);
	sink->finished = true;
	sink->whole = whole;
	if (!sink->failure.ret)
		check(sink, flush(sink));
	if (sink->kind->finish)
		check(sink, sink->kind->finish(sink));
	check(sink, sync_data(sink));

	if (whole && !sink->failure.ret) {
		if (!check(sink, dmaring_target_commit(&sink->data)))
			check(sink, dmaring_target_commit(&sink->meta));
	} else if (!sink->stored_frames) {
		dmaring_target_remove(&sink->data);
		dmaring_target_remove(&sink->meta);
	}
	if (sink->data.final_path && sink->data.created)
		sink->info.name = sink->data.path;
	return outcome(sink);
}

static int choose_format(struct dmaring_sink *sink, uint32_t asked)
{
	struct dmaring_stream *stream = &sink->info.stream;
	uint32_t wanted = asked ? asked : sink->given.format;
	int ret = dmaring_convert_check(&sink->given, wanted);

	if (ret)
		return ret;
	*stream = sink->given;
	stream->format = sink->kind->nearest_format ? sink->kind->nearest_format(wanted) : wanted;
	if (asked && stream->format != asked)
		return dmaring_fail(EINVAL, "a %s file cannot hold %s. Use %s", sink->kind->name,
				    dmaring_format_name(asked),
				    dmaring_format_name(stream->format));
	if (stream->format != wanted)
		snprintf(sink->note, sizeof(sink->note),
			 "a %s file cannot hold %s, so the same values are stored as %s",
			 sink->kind->name, dmaring_format_name(wanted),
			 dmaring_format_name(stream->format));
	sink->converts = stream->format != sink->given.format ||
			 (stream->bits && (asked || !sink->kind->keeps_bits));
	if (sink->converts)
		stream->bits = stream->shift = 0;
	sink->frame_bytes = dmaring_stream_frame_bytes(stream);
	return 0;
}

static int check_targets(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	char *data, *meta;
	int ret;

	if (sink->kind != &dmaring_sigmf_sink)
		return dmaring_target_check(&sink->data, sink->name, config);
	data = sigmf_path(sink->name, SIGMF_DATA);
	meta = sigmf_path(sink->name, SIGMF_META);
	ret = data && meta ? dmaring_target_check(&sink->data, data, config) :
			     dmaring_fail_memory();
	if (!ret)
		ret = dmaring_target_check(&sink->meta, meta, config);
	free(data);
	free(meta);
	return ret;
}

static int prepare(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	int ret;

	if (config->flags & ~(DMARING_SINK_FORCE | DMARING_SINK_FILL))
		return dmaring_fail(EINVAL, "unknown sink flags in %#x", config->flags);
	if (has_suffix(sink->name, ".sigmf"))
		return dmaring_fail(
			EINVAL,
			"%s would be a SigMF archive, which this version does not write. Name it %s-data",
			sink->name, sink->name);
	ret = dmaring_check_reserved(config, "struct dmaring_sink_config");
	if (!ret)
		ret = dmaring_stream_check(&sink->given);
	if (!ret)
		ret = choose_format(sink, config->format);
	if (!ret && sink->kind->prepare)
		ret = sink->kind->prepare(sink, config);
	if (!ret && !sink->kind->is_remote)
		ret = check_targets(sink, config);
	if (ret)
		return ret;
	sink->stage_capacity = STAGE_BYTES / sink->frame_bytes;
	sink->staged = malloc(STAGE_BYTES);
	if (!sink->staged)
		return dmaring_fail_memory();
	/* Touched now, so that a long run takes no more memory than a short one. */
	explicit_bzero(sink->staged, STAGE_BYTES);
	return 0;
}

static int create(struct dmaring_sink *sink)
{
	bool aside = sink->data.exists || sink->meta.exists;
	int ret = sink->kind->is_remote ? 0 : dmaring_target_open(&sink->data, aside);

	if (!ret && sink->meta.path)
		ret = dmaring_target_open(&sink->meta, aside);
	if (!ret && sink->kind->open)
		ret = sink->kind->open(sink);
	return ret;
}

int dmaring_sink_open(struct dmaring_sink **result, const char *name,
		      const struct dmaring_stream *stream, const struct dmaring_sink_config *config)
{
	static const struct dmaring_sink_config defaults;
	struct dmaring_sink *sink = calloc(1, sizeof(*sink));
	int ret;

	if (!sink)
		return dmaring_fail_memory();
	config = config ? config : &defaults;
	sink->kind = is_network_name(name)    ? &dmaring_network_sink :
		     is_sigmf_name(name)      ? &dmaring_sigmf_sink :
		     has_suffix(name, ".wav") ? &dmaring_wav_sink :
						&raw_sink;
	sink->name = strdup(name);
	sink->given = *stream;
	sink->fills = config->flags & DMARING_SINK_FILL;
	sink->synced_ns = monotonic_ns();
	ret = sink->name ? prepare(sink, config) : dmaring_fail_memory();
	if (!ret)
		ret = create(sink);
	if (ret) {
		dmaring_target_remove(&sink->data);
		dmaring_target_remove(&sink->meta);
		sink->finished = true;
		dmaring_sink_close(sink);
		return ret;
	}
	sink->info.name = sink->name;
	sink->info.kind = sink->kind->name;
	sink->info.note = sink->note[0] ? sink->note : NULL;
	sink->info.account = &sink->ledger.account;
	*result = sink;
	return 0;
}

const struct dmaring_sink_info *dmaring_sink_info(const struct dmaring_sink *sink)
{
	return &sink->info;
}

void dmaring_sink_close(struct dmaring_sink *sink)
{
	struct dmaring_failure callers = { 0 };

	if (!sink)
		return;
	dmaring_failure_note(&callers, -1);
	dmaring_sink_finish(sink, false);
	if (sink->kind->close)
		sink->kind->close(sink);
	dmaring_target_close(&sink->data);
	dmaring_target_close(&sink->meta);
	dmaring_ledger_free(&sink->ledger);
	free(sink->staged);
	free(sink->name);
	free(sink);
	/* Closing is often part of failing, and must not change what went wrong. */
	dmaring_failure_repeat(&callers);
}
