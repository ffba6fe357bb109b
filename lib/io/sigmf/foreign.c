// SPDX-License-Identifier: MIT
/* Other programs' fields in an output whose samples are not those that the fields describe. */
#include "io/sigmf/sigmf.h"
#include "io/sink/sink.h"

#include <math.h>

/* Leaves room in the note for other remarks. */
#define MAX_LIST_BYTES 500
/* More than that has room for. */
#define MAX_FOREIGN_KEYS 100

/* SDRangel's, for each capture: its rate, and its start in milliseconds since 1970. */
#define CAPTURE_RATE "sdrangel:sample_rate"
#define CAPTURE_TIME "sdrangel:tsms"
/* The samples in a capture, which SigMF had before 1.0. */
#define CAPTURE_LENGTH "core:length"

/* Whole if it can be, since these fields are integers where they come from. */
static void set_number(json_t *object, const char *key, double value)
{
	bool is_whole = value == floor(value) && fabs(value) < 0x1p62;

	json_object_set_new(object, key,
			    is_whole ? json_integer((json_int_t)value) : json_real(value));
}

static void rescale_length(json_t *capture, const struct sigmf_metadata *input,
			   const struct sigmf_capture *from, const struct dmaring_sink *sink,
			   uint64_t index, uint64_t most_frames)
{
	struct ratio reframing = { dmaring_stream_frame_bytes(&input->stream),
				   input->read_frame_bytes };
	uint64_t length = dmaring_ratio_ceil(reframing, get_count(capture, CAPTURE_LENGTH));
	uint64_t end = dmaring_ratio_ceil(sink->chain->ratio,
					  from->index + min_u64(length, SIGMF_MAX_COUNT));

	/* A filter widens gaps, so a capture before one may end sooner than is known here. */
	if (end <= index || (input->has_gaps && sink->chain->count))
		json_object_del(capture, CAPTURE_LENGTH);
	else
		set_count(capture, CAPTURE_LENGTH, min_u64(end - index, most_frames));
}

void dmaring_sigmf_rescale_foreign(json_t *capture, const struct sigmf_metadata *input,
				   const struct sigmf_capture *from,
				   const struct dmaring_sink *sink, uint64_t index,
				   uint64_t most_frames)
{
	double rate_hz = json_number_value(json_object_get(capture, CAPTURE_RATE));
	double time_ms = json_number_value(json_object_get(capture, CAPTURE_TIME));
	uint64_t start = dmaring_ratio_ceil(sink->chain->ratio, from->index);
	double stored_hz = sink->info.stream.rate_hz;

	if (json_is_integer(json_object_get(capture, CAPTURE_LENGTH)))
		rescale_length(capture, input, from, sink, index, most_frames);
	if (rate_hz > 0) {
		rate_hz = input->stream.rate_hz != 0 ? rate_hz * stored_hz / input->stream.rate_hz :
						       ratio_scale(sink->chain->ratio, rate_hz);
		set_number(capture, CAPTURE_RATE, rate_hz);
		stored_hz = rate_hz;
	}
	if (time_ms > 0 && index > start && stored_hz > 0)
		set_number(capture, CAPTURE_TIME,
			   rint(time_ms + 1e3 * (double)(index - start) / stored_hz));
}

/* Those that SigMF or dmaring defines in @section. An output corrects them, or they stay true. */
static bool is_defined(enum sigmf_section section, const char *key)
{
	static const char *const keys[][20] = {
		[SIGMF_IN_GLOBAL] = { "core:author", "core:collection", "core:data_doi",
				      "core:dataset", "core:datatype", "core:description",
				      "core:extensions", "core:geolocation", "core:hw",
				      "core:license", "core:meta_doi", "core:metadata_only",
				      "core:num_channels", "core:offset", "core:recorder",
				      "core:sample_rate", "core:sha512", "core:trailing_bytes",
				      "core:version" },
		[SIGMF_IN_CAPTURE] = { "core:datetime", "core:geolocation", "dmaring:delay",
				       "dmaring:filters", "dmaring:incomplete" },
		[SIGMF_IN_ANNOTATION] = { "core:comment", "core:freq_lower_edge",
					  "core:freq_upper_edge", "core:generator", "core:label",
					  "core:latitude", "core:longitude", "core:sample_count",
					  "core:uuid" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(*keys) && keys[section][i]; i++) {
		if (!strcmp(key, keys[section][i]))
			return true;
	}
	return has_prefix(key, "antenna:") ||
	       (section == SIGMF_IN_GLOBAL && has_prefix(key, "dmaring:"));
}

static bool is_rescaled(const char *key, const json_t *value)
{
	if (!strcmp(key, CAPTURE_LENGTH))
		return json_is_integer(value);
	return json_is_number(value) && (!strcmp(key, CAPTURE_RATE) || !strcmp(key, CAPTURE_TIME));
}

void dmaring_sigmf_list_foreign(struct sigmf_metadata *metadata, enum sigmf_section section,
				json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		if (!json_is_null(value) && !is_defined(section, key) &&
		    !(section == SIGMF_IN_CAPTURE && is_rescaled(key, value)) &&
		    json_object_size(metadata->foreign_keys) < MAX_FOREIGN_KEYS)
			json_object_set_new(metadata->foreign_keys, key, json_null());
	}
}

void dmaring_sigmf_note_foreign(const struct sigmf_metadata *input, struct dmaring_sink *sink)
{
	const struct dmaring_stream *before = &input->stream, *after = &sink->info.stream;
	char list[MAX_LIST_BYTES] = "";
	const char *key, *more = "";
	size_t length = 0;
	json_t *value;

	if (!sink->chain->count && !sink->converts && after->format == before->format &&
	    after->channels == before->channels && after->rate_hz == before->rate_hz &&
	    after->frequency_hz == before->frequency_hz)
		return;
	json_object_foreach(input->foreign_keys, key, value) {
		if (length + strlen(key) + sizeof(", ") > sizeof(list))
			more = " and others";
		else
			length += snprintf(list + length, sizeof(list) - length, "%s%s",
					   length ? ", " : "", key);
	}
	if (length)
		add_remark(sink->note,
			   "copied unchanged, and perhaps untrue of the new samples: %s%s", list,
			   more);
}
