// SPDX-License-Identifier: MIT
/* SigMF output. The metadata is made anew, from the account and the input's, each time it is saved.
 */
#include "core/format.h"
#include "core/util.h"
#include "io/sigmf.h"
#include "io/sink.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SIGMF_VERSION "1.2.6"
#define EXTENSION_VERSION "1.0.0"
/* Blanks after unfinished metadata, so that the finished one fits its blocks on a full disk. */
#define SPARE_BYTES 1024

struct sigmf {
	json_t *global; /* all that does not change */
	const json_t *captures, *annotations; /* the input's, by stream index */
	json_t *input;
	uint64_t decimation;
	double input_rate_hz;
	double tune_hz;
	bool own_frequencies; /* each of the input's captures keeps its own */
};

static void set_count(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key, json_integer((json_int_t)value));
}

static uint64_t get_count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static uint32_t sigmf_nearest_format(uint32_t format)
{
	return format_word_bytes(format) == 3 ? format + 1 : format;
}

/* The input's fields that are still true of the output. */
static json_t *carried_global(json_t *from)
{
	static const char *const of_the_old_files[] = {
		"core:sha512",	 "core:dataset",       "core:trailing_bytes",
		"core:offset",	 "core:collection",    "core:data_doi",
		"core:meta_doi", "core:metadata_only", "core:sample_rate",
	};
	json_t *global = json_object(), *extensions = json_array(), *value;
	const char *key;
	size_t i;

	json_object_foreach(from, key, value) {
		if (strncmp(key, "dmaring:", 8) != 0 && !json_is_null(value))
			json_object_set(global, key, value);
	}
	for (i = 0; i < ARRAY_SIZE(of_the_old_files); i++)
		json_object_del(global, of_the_old_files[i]);
	json_array_foreach(json_object_get(from, "core:extensions"), i, value) {
		key = json_string_value(json_object_get(value, "name"));
		if (key && strcmp(key, "dmaring") != 0)
			json_array_append(extensions, value);
	}
	json_array_append_new(extensions, json_pack("{ss ss sb}", "name", "dmaring", "version",
						    EXTENSION_VERSION, "optional", 1));
	json_object_set_new(global, "core:extensions", extensions);
	return global;
}

static void describe_filters(json_t *global, const json_t *from,
			     const struct dmaring_filter_config *filter)
{
	json_t *earlier = json_object_get(from, "dmaring:filters");
	json_t *filters = json_is_array(earlier) ? json_copy(earlier) : json_array();
	double delay = json_number_value(json_object_get(from, "dmaring:delay"));

	if (filter) {
		bool zero_phase = filter->flags & DMARING_FILTER_ZERO_PHASE;
		size_t taps = max_u64(filter->taps.count, 1),
		       decimation = max_u64(filter->decimation, 1);
		json_t *entry = json_pack(
			"{sI sI sf sb ss}", "taps", (json_int_t)taps, "decimation",
			(json_int_t)decimation, "tune", filter->tune_hz, "zero_phase", zero_phase,
			"pad", filter->flags & DMARING_FILTER_PAD_REFLECT ? "reflect" : "zero");

		if (filter->select)
			json_object_set_new(entry, "select", json_array());
		for (size_t i = 0; filter->select && i < filter->select_count; i++)
			json_array_append_new(json_object_get(entry, "select"),
					      json_integer(filter->select[i]));
		json_array_append_new(filters, entry);
		delay = (delay + (zero_phase ? 0 : (double)(taps - 1) / 2)) / (double)decimation;
	}
	if (json_array_size(filters)) {
		json_object_set(global, "dmaring:filters", filters);
		json_object_set_new(global, "dmaring:delay", json_real(delay));
	}
	json_decref(filters);
}

static int sigmf_prepare(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	const struct sigmf_metadata *input =
		config->source ? dmaring_file_metadata(dmaring_source_backend(config->source)) :
				 NULL;
	const struct dmaring_stream *stream = &sink->info.stream;
	struct sigmf *sigmf = sink->state = calloc(1, sizeof(*sigmf));
	json_t *global, *from;

	if (!sigmf)
		return dmaring_fail_memory();
	sigmf->input = input ? json_incref(input->root) : NULL;
	sigmf->captures = json_object_get(sigmf->input, "captures");
	sigmf->annotations = json_object_get(sigmf->input, "annotations");
	sigmf->decimation = config->filter ? max_u64(config->filter->decimation, 1) : 1;
	sigmf->tune_hz = config->filter ? config->filter->tune_hz : 0;
	sigmf->input_rate_hz = stream->rate_hz * (double)sigmf->decimation;
	sigmf->own_frequencies =
		input && dmaring_source_info(config->source)->stream.frequency_hz ==
				 json_number_value(json_object_get(
					 json_array_get(sigmf->captures, 0), "core:frequency"));

	from = json_object_get(sigmf->input, "global");
	global = sigmf->global = carried_global(from);
	json_object_set_new(global, "core:datatype",
			    json_string(dmaring_format_name(stream->format)));
	json_object_set_new(global, "core:version", json_string(SIGMF_VERSION));
	json_object_set_new(global, "core:recorder", json_sprintf("dmaring %s", dmaring_version()));
	set_count(global, "core:num_channels", stream->channels);
	if (stream->rate_hz != 0)
		json_object_set_new(global, "core:sample_rate", json_real(stream->rate_hz));
	if (stream->bits) {
		set_count(global, "dmaring:bits", stream->bits);
		set_count(global, "dmaring:shift", stream->shift);
	}
	describe_filters(global, from, config->filter);
	return global ? 0 : dmaring_fail_memory();
}

/* @uncertain_index: the end of the last inexact gap, across which no time can be reckoned. */
static json_t *time_at(const struct dmaring_sink *sink, const json_t *from, uint64_t index,
		       uint64_t uncertain_index)
{
	const struct sigmf *sigmf = sink->state;
	json_t *given = json_object_get(from, "core:datetime");
	uint64_t known_index = get_count(from, "core:sample_start");
	int64_t time_ns;

	if (given && known_index == index * sigmf->decimation)
		return json_incref(given);
	if (!dmaring_sigmf_time_parse(json_string_value(given), &time_ns)) {
		time_ns = sink->wall_ns;
		known_index = sink->wall_index * sigmf->decimation;
	}
	if (!time_ns || sigmf->input_rate_hz == 0 ||
	    div_up(known_index, sigmf->decimation) < uncertain_index)
		return NULL;
	return dmaring_sigmf_time(
		time_ns + (int64_t)fmin(0x1p61, rint((double)(int64_t)(index * sigmf->decimation -
								       known_index) *
						     1e9 / sigmf->input_rate_hz)));
}

static json_t *make_capture(const struct dmaring_sink *sink, const json_t *from, uint64_t position,
			    uint64_t index, uint64_t uncertain_index)
{
	const struct sigmf *sigmf = sink->state;
	const json_t *own = sigmf->own_frequencies ? json_object_get(from, "core:frequency") : NULL;
	double frequency_hz = json_is_number(own) ? json_number_value(own) + sigmf->tune_hz :
						    sink->info.stream.frequency_hz;
	json_t *capture = from ? json_deep_copy(from) : json_object();

	json_object_del(capture, "core:header_bytes");
	json_object_del(capture, "core:datetime");
	json_object_del(capture, "core:frequency");
	set_count(capture, "core:sample_start", position);
	set_count(capture, "core:global_index", index);
	json_object_set_new(capture, "core:datetime", time_at(sink, from, index, uncertain_index));
	if (json_is_number(own) || frequency_hz != 0)
		json_object_set_new(capture, "core:frequency", json_real(frequency_hz));
	return capture;
}

/* The first output at or after the input's capture number @i. */
static uint64_t capture_index(const struct sigmf *sigmf, size_t i)
{
	const json_t *capture = json_array_get(sigmf->captures, i);

	return capture ? div_up(get_count(capture, "core:sample_start"), sigmf->decimation) :
			 UINT64_MAX;
}

/* One at the start, one after each gap, and one wherever the input has one, up to @end. */
static json_t *make_captures(const struct dmaring_sink *sink, uint64_t end)
{
	const struct dmaring_account *account = &sink->ledger.account;
	uint64_t index = account->first_index, left_out = 0, uncertain_index = 0;
	const struct sigmf *sigmf = sink->state;
	json_t *captures = json_array();
	size_t gap = 0, input = 0;

	do {
		for (; gap < account->gap_count && account->gaps[gap].index <= index; gap++) {
			/* Zeros at the start of a filled file are in its first capture. */
			if (!sink->fills) {
				index += account->gaps[gap].length;
				left_out += account->gaps[gap].length;
			}
			if (account->gaps[gap].inexact)
				uncertain_index = max_u64(index, 1);
		}
		while (capture_index(sigmf, input) <= index)
			input++;
		if (index < end || !json_array_size(captures))
			json_array_append_new(
				captures,
				make_capture(sink,
					     input ? json_array_get(sigmf->captures, input - 1) :
						     NULL,
					     index - account->first_index - left_out, index,
					     uncertain_index));
		index = min_u64(capture_index(sigmf, input),
				gap < account->gap_count ? account->gaps[gap].index : UINT64_MAX);
	} while (index < end);
	return captures;
}

/* The position in the file of @index, or of the next frame that is there. */
static uint64_t position_of(const struct dmaring_sink *sink, const uint64_t *lost_before,
			    uint64_t index)
{
	const struct dmaring_account *account = &sink->ledger.account;
	size_t low = 0, high = sink->fills ? 0 : account->gap_count;
	uint64_t position = index - min_u64(index, account->first_index);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (account->gaps[middle].index < index)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low--)
		return position;
	return position - lost_before[low] -
	       min_u64(account->gaps[low].length, index - account->gaps[low].index);
}

/* Those of the input that start in the first @frames of the file. */
static json_t *make_annotations(const struct dmaring_sink *sink, uint64_t frames)
{
	const struct dmaring_account *account = &sink->ledger.account;
	uint64_t *lost_before = calloc(account->gap_count + 1, sizeof(*lost_before));
	const struct sigmf *sigmf = sink->state;
	json_t *annotations = lost_before ? json_array() : NULL, *from;
	size_t i;

	for (i = 0; lost_before && i < account->gap_count; i++)
		lost_before[i + 1] = lost_before[i] + account->gaps[i].length;
	json_array_foreach(lost_before ? sigmf->annotations : NULL, i, from) {
		uint64_t index = get_count(from, "core:sample_start"),
			 count = get_count(from, "core:sample_count");
		uint64_t start = position_of(sink, lost_before, index / sigmf->decimation);
		uint64_t end =
			position_of(sink, lost_before, div_up(index + count, sigmf->decimation));
		json_t *annotation;

		if (start >= frames || (count && start == end))
			continue;
		annotation = json_deep_copy(from);
		set_count(annotation, "core:sample_start", start);
		if (count)
			set_count(annotation, "core:sample_count", min_u64(end, frames) - start);
		json_array_append_new(annotations, annotation);
	}
	free(lost_before);
	return annotations;
}

static json_t *make_gaps(const struct dmaring_sink *sink)
{
	const struct dmaring_account *account = &sink->ledger.account;
	json_t *gaps = json_array();

	for (const struct dmaring_gap *gap = account->gaps;
	     gap && gap < account->gaps + account->gap_count; gap++) {
		if (json_array_append_new(gaps,
					  json_pack("{sI sI sb ss}", "index",
						    (json_int_t)gap->index, "length",
						    (json_int_t)gap->length, "exact", !gap->inexact,
						    "cause", dmaring_cause_name(gap->cause)))) {
			json_decref(gaps);
			return NULL;
		}
	}
	return gaps;
}

/* Until it is finished, the metadata holds all that the input's says of what is still to come. */
static int save(struct dmaring_sink *sink)
{
	const struct sigmf *sigmf = sink->state;
	bool finished = sink->finished;
	json_t *global = json_copy(sigmf->global), *root = NULL;
	char *text, *padded;
	int ret;

	if (sink->fills)
		json_object_set_new(global, "dmaring:filled", json_true());
	if (finished)
		set_count(global, "dmaring:sample_count", sink->stored_frames);
	else
		json_object_set_new(global, "dmaring:unfinished", json_true());
	if (!json_object_set_new(global, "dmaring:gaps", make_gaps(sink)))
		root = json_pack(
			"{sO so so}", "global", global, "captures",
			make_captures(sink,
				      finished ? account_end(&sink->ledger.account) : UINT64_MAX),
			"annotations",
			make_annotations(sink, finished ? sink->stored_frames : UINT64_MAX));
	text = json_dumps(root, JSON_INDENT(2));
	json_decref(root);
	json_decref(global);
	if (!text || asprintf(&padded, "%s%*s\n", text, finished ? 0 : SPARE_BYTES, "") < 0) {
		free(text);
		return dmaring_fail_memory();
	}
	ret = dmaring_target_rewrite(&sink->meta, padded);
	free(padded);
	free(text);
	return ret;
}

/* Metadata that says it is finished must not reach the disk before the data does. */
static int sigmf_finish(struct dmaring_sink *sink)
{
	int ret = dmaring_target_sync(&sink->data);

	return ret ? ret : save(sink);
}

static void sigmf_close(struct dmaring_sink *sink)
{
	struct sigmf *sigmf = sink->state;

	if (!sigmf)
		return;
	json_decref(sigmf->global);
	json_decref(sigmf->input);
	free(sigmf);
}

const struct sink_kind dmaring_sigmf_sink = {
	.name = "sigmf",
	.nearest_format = sigmf_nearest_format,
	.keeps_bits = true,
	.prepare = sigmf_prepare,
	.open = save,
	.record_gaps = save,
	.finish = sigmf_finish,
	.close = sigmf_close,
};
