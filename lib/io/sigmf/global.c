// SPDX-License-Identifier: MIT
/* A SigMF output's global fields, including those copied from its input. */
#include "io/sigmf/sigmf.h"
#include "io/sink/sink.h"

#include <stdlib.h>
#include <string.h>

#define SIGMF_VERSION "1.2.6"
#define EXTENSION_VERSION "1.1.0"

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
		if (!has_prefix(key, "dmaring:") && !json_is_null(value))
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

json_t *dmaring_sigmf_global(const struct sigmf_metadata *input, const struct dmaring_sink *sink)
{
	const struct dmaring_stream *stream = &sink->info.stream;
	json_t *from = input ? input->global : NULL, *global = carried_global(from);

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
	if (stream->loss_detection)
		json_object_set_new(
			global, "dmaring:loss_detection",
			json_string(dmaring_loss_detection_name(stream->loss_detection)));
	if (stream->frame_phase)
		json_object_set_new(global, "dmaring:frame_phase",
				    json_string(dmaring_frame_phase_name(stream->frame_phase)));
	if (sink->run) {
		set_count(global, SIGMF_RUN, sink->run);
		json_object_set_new(global, SIGMF_CONTINUED, json_true());
	}
	if (sink->fills)
		json_object_set_new(global, "dmaring:filled", json_true());
	if (dmaring_sigmf_describe_offsets(global, input, sink)) {
		json_decref(global);
		return NULL;
	}
	dmaring_sigmf_describe_filters(global, from, sink);
	return global;
}
