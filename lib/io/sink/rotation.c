// SPDX-License-Identifier: MIT
/*
 * The kind of sink that splits a stream into files, each written by a file sink.
 *
 * Every index of the stream belongs to exactly one file. A gap between two files belongs to the
 * earlier, unless it is filled with zeros, which are split as data is.
 *
 * A burst's file is finished as soon as the quiet begins. So the gaps between two bursts wait in
 * the sink's account, and belong to the later. Those after the last are added to it at the end.
 */
#include "core/backend.h"
#include "io/sink/file.h"
#include "io/sink/retention.h"

#include <linux/magic.h>
#include <math.h>
#include <sys/vfs.h>

/* FAT counts a file's bytes in 32 bits. */
#define FAT_FILE_BYTES (UINT64_C(4095) * MIB)
/* For what an open file takes beside its samples: metadata and its copy, and our list. */
#define OVERHEAD_BYTES (16 * KIB)

struct rotation {
	struct dmaring_sink_config config; /* of each file */
	uint64_t size_frames, time_frames; /* the most in a file; UINT64_MAX for no limit */
	bool starts_undated; /* nobody asked for a split, so the first file has the sink's name */
	struct series series;
	struct retention retention;
	struct whereabouts whereabouts;
	char *final_name; /* for the info, if it is not the sink's own */

	struct dmaring_sink *file; /* the current one, or NULL */
	uint64_t end_index; /* where its time is up */
	uint64_t closed_frames, closed_clipped; /* in the files before it */
	uint64_t run; /* the number of the first file, or 0 before that */

	struct dmaring_sink *last_burst; /* finished; NULL while there is a current file */
	uint64_t filed_gaps; /* of the sink's, those that are in a file */
};

/* False for the network, a device, a pipe or standard output. */
static bool is_named_file(const struct dmaring_sink *sink)
{
	const struct file_sink *file = sink->state;

	return sink->io_format->file && file->data.regular && file->data.fd < 0;
}

static bool is_on_fat(const char *name)
{
	struct statfs status;

	return !statfs(path_beside(name, ".").text, &status) && status.f_type == MSDOS_SUPER_MAGIC;
}

static int check_request(const struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	const struct file_sink *file = sink->state;

	if (!is_split(config))
		return config->keep_bytes ?
			       dmaring_fail(
				       EINVAL,
				       "%s: --keep deletes whole files, so it needs --split or --trigger",
				       sink->name) :
			       0;
	if (!is_named_file(sink))
		return dmaring_fail(
			EINVAL,
			"%s is no file, so it cannot be split. Put --split after the output that it is for",
			sink->io_format->file ? file->data.path : sink->name);
	if (!place_has_room(file->data.path, SERIES_INFIX))
		return dmaring_fail(ENAMETOOLONG,
				    "%s is too long a name to take a number and a date. Shorten it",
				    sink->name);
	if (config->split_s != 0 && sink->given.rate_hz == 0)
		return dmaring_fail(
			EINVAL, "a split in seconds needs the sample rate. Give --rate, or a size");
	if (config->keep_bytes && config->keep_bytes < config->split_bytes)
		return dmaring_fail(EINVAL,
				    "%s: --keep is less than one file. Give a smaller --split",
				    sink->name);
	return config->keep_bytes ? dmaring_retention_check(file->data.path) : 0;
}

static uint64_t frames_in(const struct dmaring_sink *sink, uint64_t bytes)
{
	size_t header_bytes = sink->io_format->file->max_header_bytes;

	return (bytes - min_u64(bytes, header_bytes)) / sink->frame_bytes;
}

/* Two files fit under the cap with their overhead, so a complete one is always kept. */
static uint64_t max_file_bytes(const struct dmaring_sink_config *config)
{
	if (config->split_bytes)
		return config->split_bytes;
	if (!config->keep_bytes)
		return UINT64_MAX;
	return config->keep_bytes / 2 - min_u64(config->keep_bytes / 8, 2 * OVERHEAD_BYTES);
}

/* What a later file must know of the stream so far. */
static void inherit(struct dmaring_sink *file, const struct dmaring_sink *sink)
{
	file->is_part = true;
	file->run = ((const struct rotation *)sink->state)->run;
	file->fill_stopped_ns = sink->fill_stopped_ns;
	file->max_frames = sink->max_frames;
	file->timestamp = sink->timestamp;
	file->untuned_hz = sink->untuned_hz;
	file->shift_hz = sink->shift_hz;
	/* A file does not list the gaps of those before it. */
	if (file->given.frame_phase && sink->ledger.account.inexact)
		file->info.stream.frame_phase = DMARING_PHASE_UNKNOWN;
}

static void join_series(struct file_sink *file, const struct rotation *rotation)
{
	file->folder = rotation->series.folder;
	file->data.marks_writes = file->meta.marks_writes = rotation->config.keep_bytes;
}

static int open_file(struct dmaring_sink *sink, const char *name)
{
	struct rotation *rotation = sink->state;
	struct dmaring_sink *file;
	int ret = dmaring_sink_create(&file, dmaring_io_format_of_output(name), name, &sink->given,
				      &rotation->config, sink->chain);

	if (!ret) {
		inherit(file, sink);
		if (rotation->config.flags & SINK_IN_SERIES)
			join_series(file->state, rotation);
		ret = file->kind->prepare(file, &rotation->config);
	}
	if (!ret)
		ret = dmaring_sink_start(file);
	if (ret)
		dmaring_sink_close(file);
	else
		rotation->file = file;
	sink->info.files += !ret;
	return ret;
}

static int rotation_open(struct dmaring_sink *sink)
{
	struct rotation *rotation = sink->state;
	int ret = dmaring_series_open(&rotation->series, sink->name, !rotation->starts_undated);

	if (!ret)
		ret = dmaring_retention_open(&rotation->retention, &rotation->series,
					     rotation->config.keep_bytes, rotation->config.source);
	rotation->end_index = UINT64_MAX;
	if (!ret && rotation->starts_undated)
		ret = open_file(sink, sink->name);
	/* Only a name that the user gave may replace a file. */
	rotation->config.flags = (rotation->config.flags & ~DMARING_SINK_FORCE) | SINK_IN_SERIES;
	return ret;
}

static int update_totals(struct dmaring_sink *sink, int ret)
{
	const struct rotation *rotation = sink->state;
	const struct dmaring_sink *file = rotation->file;

	sink->stored_frames = rotation->closed_frames + (file ? file->stored_frames : 0);
	sink->info.clipped = rotation->closed_clipped + (file ? file->info.clipped : 0);
	sink->info.files_deleted = rotation->retention.deleted;
	return ret;
}

static void set_final_name(struct dmaring_sink *sink, const char *name)
{
	struct rotation *rotation = sink->state;

	if (!rotation->final_name && strcmp(name, sink->name) != 0)
		rotation->final_name = strdup(name);
	if (rotation->final_name)
		sink->info.name = rotation->final_name;
}

static int note_closed(struct rotation *rotation, const struct dmaring_sink *file)
{
	const struct file_sink *state = file->state;
	const struct stat parts[] = { state->data.released_status, state->meta.released_status };

	return dmaring_retention_closed(&rotation->retention, parts);
}

/* A file that failed stays current, so that it records all that is lost afterwards. */
static int finish_file(struct dmaring_sink *sink, bool whole)
{
	struct rotation *rotation = sink->state;
	struct dmaring_sink *file = rotation->file;
	const struct file_sink *state;
	int ret;

	if (!file)
		return 0;
	state = file->state;
	file->is_continued = !sink->finished;
	ret = dmaring_sink_finish(file, whole);
	add_remark(rotation->whereabouts.remarks, "%s", state->whereabouts.remarks);
	if (rotation->starts_undated && sink->info.files == 1)
		set_final_name(sink, file->info.name);
	if (ret)
		return ret;
	rotation->closed_frames += file->stored_frames;
	rotation->closed_clipped += file->info.clipped;
	rotation->file = NULL;
	ret = note_closed(rotation, file);
	if (sink->has_bursts)
		rotation->last_burst = file;
	else
		dmaring_sink_close(file);
	return ret;
}

/* The disk space that the current file takes with @more_frames. */
static uint64_t open_bytes(const struct dmaring_sink *sink, uint64_t more_frames)
{
	const struct rotation *rotation = sink->state;
	const struct file_sink *file = rotation->file ? rotation->file->state : NULL;
	uint64_t frames =
		more_frames + (file ? rotation->file->stored_frames + file->buffer.frames : 0);

	return frames * sink->frame_bytes + OVERHEAD_BYTES + (file ? 2 * file->meta.bytes : 0);
}

/* The index of the first frame of @span that is stored, counting fill. */
static uint64_t first_stored(const struct dmaring_sink *sink, const struct dmaring_span *span)
{
	return span->index - (sink->fills ? span->lost : 0);
}

static int next_file(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	uint64_t index = first_stored(sink, span), first = sink->ledger.account.first_index;
	int64_t wall_ns =
		dmaring_ratio_wall_ns(RATIO_ONE, &sink->timestamp, index, sink->given.rate_hz);
	struct rotation *rotation = sink->state;
	struct path name;
	int ret = rotation->file ? dmaring_file_sink_drain(rotation->file) : 0;

	if (!ret)
		ret = finish_file(sink, true);
	if (!ret)
		ret = dmaring_retention_make_room(&rotation->retention, open_bytes(sink, 0));
	if (ret)
		return ret;
	name = dmaring_series_next(&rotation->series,
				   wall_ns > 0 ? (uint64_t)wall_ns : clock_ns(CLOCK_REALTIME));
	if (!rotation->run)
		rotation->run = rotation->series.latest.number;
	dmaring_sink_close(rotation->last_burst);
	rotation->last_burst = NULL;
	ret = open_file(sink, name.text);
	rotation->end_index =
		first + round_down_to(index - first, rotation->time_frames) + rotation->time_frames;
	return ret ? ret : dmaring_retention_created(&rotation->retention);
}

/* How many frames of @span the current file takes. */
static uint64_t room_for(const struct dmaring_sink *sink, const struct dmaring_span *span)
{
	const struct rotation *rotation = sink->state;
	const struct dmaring_account *account = &rotation->file->ledger.account;
	uint64_t index = first_stored(sink, span);

	return min_u64(
		min_u64(span->index + span->frames, max_u64(rotation->end_index, index)) - index,
		rotation->size_frames - account->delivered - (sink->fills ? account->lost : 0));
}

/*
 * The gaps since the last burst. If there were so many that the account has dropped some,
 * @forgotten stands for those. Otherwise it has no length.
 */
static const struct dmaring_gap *waiting_gaps(const struct dmaring_sink *sink, size_t *count,
					      struct dmaring_gap *forgotten)
{
	const struct dmaring_account *account = &sink->ledger.account;
	const struct rotation *rotation = sink->state;
	size_t filed = rotation->filed_gaps - min_u64(rotation->filed_gaps, account->earlier_gaps);
	uint64_t index = rotation->last_burst ? account_end(&rotation->last_burst->ledger.account) :
						account->first_index;

	*forgotten = (struct dmaring_gap){ .index = index, .cause = DMARING_CAUSE_RECORDED };
	if (rotation->filed_gaps < account->earlier_gaps) {
		forgotten->length = account->gaps->index - index;
		forgotten->inexact = account->inexact;
	}
	*count = account->gap_count - filed;
	return *count ? account->gaps + filed : NULL;
}

static int write_gap(struct dmaring_sink *file, const struct dmaring_gap *gap)
{
	struct dmaring_span span = span_of_gap(gap);

	return span_has_gap(&span) ? dmaring_sink_write(file, &span) : 0;
}

/* Opens a file for @span, whose own gap is the last of those that wait. */
static int begin_burst(struct dmaring_sink *sink, struct dmaring_span *span)
{
	struct rotation *rotation = sink->state;
	struct dmaring_gap forgotten;
	size_t count;
	const struct dmaring_gap *gaps = waiting_gaps(sink, &count, &forgotten);
	int ret = next_file(sink, span);

	span_split(span, span->index, 0);
	if (!ret)
		ret = write_gap(rotation->file, &forgotten);
	for (size_t i = 0; !ret && i < count; i++)
		ret = write_gap(rotation->file, &gaps[i]);
	return ret;
}

/* The account's last gap is the quiet that ends it. */
static int end_burst(struct dmaring_sink *sink)
{
	const struct dmaring_account *account = &sink->ledger.account;
	struct rotation *rotation = sink->state;
	int ret = dmaring_file_sink_drain(rotation->file);

	rotation->filed_gaps = account->earlier_gaps + account->gap_count - 1;
	return ret ? ret : finish_file(sink, true);
}

static int extend_last_burst(struct dmaring_sink *sink)
{
	struct rotation *rotation = sink->state;
	struct dmaring_sink *file = rotation->last_burst;
	bool is_listed = dmaring_retention_reopen(&rotation->retention);
	struct dmaring_gap forgotten;
	size_t count;
	const struct dmaring_gap *gaps = waiting_gaps(sink, &count, &forgotten);
	int ret = forgotten.length ? sink->io_format->file->extend(file, &forgotten, 1) : 0;

	if (ret >= 0)
		ret = sink->io_format->file->extend(file, gaps, count);
	if (ret < 0)
		return ret;
	return is_listed ? note_closed(rotation, file) : 0;
}

/* With no burst there is no file, except for a slice: the others could not be joined without it. */
static int record_last_quiet(struct dmaring_sink *sink)
{
	const struct dmaring_account *account = &sink->ledger.account;
	struct rotation *rotation = sink->state;
	bool has_gaps = sink->io_format->file->extend && account->gap_count;
	uint64_t first, end;

	if (rotation->last_burst)
		return has_gaps ? extend_last_burst(sink) : 0;
	if (has_gaps && sink->source && dmaring_source_slice(sink->source, &first, &end))
		return begin_burst(sink, &(struct dmaring_span){ .index = account_end(account) });
	add_remark(rotation->whereabouts.remarks, "no burst came, so there is no file");
	return 0;
}

static int write_parts(struct dmaring_sink *sink, struct dmaring_span *rest)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(&sink->given);
	struct rotation *rotation = sink->state;
	int ret = 0;

	while (!ret && (rest->frames || span_has_gap(rest))) {
		uint64_t room = rotation->file ? room_for(sink, rest) : 0;
		bool is_bare_gap = span_has_gap(rest) && !(sink->fills && rest->lost);
		struct dmaring_span part;

		if (sink->has_bursts && rotation->file && span_is_quiet(rest)) {
			ret = end_burst(sink);
			continue;
		}
		if (sink->has_bursts && !rotation->file) {
			if (!rest->frames)
				break;
			ret = begin_burst(sink, rest);
			continue;
		}
		if (!rotation->file || (!room && !is_bare_gap)) {
			ret = next_file(sink, rest);
			continue;
		}
		ret = dmaring_retention_make_room(&rotation->retention, open_bytes(sink, room));
		if (ret)
			break;
		part = span_split(rest, first_stored(sink, rest) + room, frame_bytes);
		ret = dmaring_sink_write(rotation->file, &part);
		if (!ret && rest->lost)
			ret = dmaring_sink_check_fill(sink);
	}
	return ret;
}

static int rotation_write(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	struct rotation *rotation = sink->state;
	struct dmaring_span rest = span ? *span : (struct dmaring_span){ 0 };
	int ret = dmaring_failure_repeat(&sink->failure);

	if (!ret && span)
		ret = write_parts(sink, &rest);
	else if (!ret && rotation->file)
		ret = dmaring_sink_write(rotation->file, NULL);
	if (ret && span && rotation->file && !rotation->file->finished) {
		dmaring_sink_fail(rotation->file, ret);
		dmaring_sink_write(rotation->file, &rest);
	}
	if (ret) {
		dmaring_output_file_release(&rotation->retention.list);
		dmaring_series_release(&rotation->series);
	}
	return update_totals(sink, ret);
}

static int rotation_change(struct dmaring_sink *sink, size_t filter,
			   const struct dmaring_change *change)
{
	const struct rotation *rotation = sink->state;

	return rotation->file ? dmaring_sink_change(rotation->file, filter, change) : 0;
}

static int rotation_finish(struct dmaring_sink *sink)
{
	struct rotation *rotation = sink->state;
	bool is_between = sink->has_bursts && !rotation->file && !sink->failure.ret;
	int ret = is_between ? record_last_quiet(sink) : 0;

	ret = update_totals(sink, ret ? ret : finish_file(sink, sink->whole));
	set_final_name(sink, dmaring_series_path(&rotation->series).text);
	dmaring_whereabouts_publish(&rotation->whereabouts, sink);
	return ret;
}

static void rotation_close(struct dmaring_sink *sink)
{
	struct rotation *rotation = sink->state;

	dmaring_sink_close(rotation->file);
	dmaring_sink_close(rotation->last_burst);
	dmaring_retention_close(&rotation->retention);
	dmaring_series_close(&rotation->series);
	free(rotation->final_name);
}

static const struct sink_kind rotation_sink = {
	.open = rotation_open,
	.write = rotation_write,
	.change = rotation_change,
	.finish = rotation_finish,
	.close = rotation_close,
};

int dmaring_rotation_wrap(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	double time_frames =
		config->split_s != 0 ? round(config->split_s * sink->given.rate_hz) : INFINITY;
	uint64_t bytes = max_file_bytes(config);
	struct rotation *rotation;
	int ret = check_request(sink, config);

	if (ret || !is_named_file(sink))
		return ret;
	if (is_on_fat(sink->name))
		bytes = min_u64(bytes, FAT_FILE_BYTES);
	if (!is_split(config) &&
	    (bytes == UINT64_MAX || sink->max_frames <= frames_in(sink, bytes)))
		return 0;
	if (!frames_in(sink, bytes) || !(time_frames >= 1))
		return dmaring_fail(
			EINVAL,
			"%s: a file would not hold one frame. Give a larger --split or --keep",
			sink->name);
	/* The format checks the stream now, since the first file may not be opened for a while. */
	ret = sink->kind->prepare(sink, config);
	if (ret)
		return ret;
	sink->kind->close(sink);
	free(sink->state);
	sink->kind = &rotation_sink;
	sink->state = rotation = malloc(sizeof(*rotation));
	if (!rotation)
		return dmaring_fail_memory();
	*rotation = (struct rotation){
		.config = { .format = config->format,
			    .flags = config->flags & ~SINK_BURSTS,
			    .source = config->source,
			    .keep_bytes = config->keep_bytes },
		.series = { .folder = -1 },
		.size_frames = frames_in(sink, bytes),
		.time_frames = (uint64_t)fmin(time_frames, 0x1p62),
		.starts_undated = !is_split(config),
	};
	sink->max_frames =
		min_u64(sink->max_frames, min_u64(rotation->size_frames, rotation->time_frames));
	return 0;
}
