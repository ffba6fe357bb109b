// SPDX-License-Identifier: MIT
/* The parts of a report's JSON. report-file.c writes it. */
#include "report.h"

#include "status.h"

#include <stdlib.h>
#include <string.h>

/* A file's name need not be UTF-8, and JSON must be. */
json_t *report_text(const char *bytes)
{
	json_t *text = bytes ? json_string(bytes) : json_null();
	char *ascii = text || !bytes ? NULL : strdup(bytes);

	if (!ascii)
		return text;
	for (char *c = ascii; *c; c++)
		*c = (char)(*c & 0x80 ? '?' : *c);
	text = json_string(ascii);
	free(ascii);
	return text;
}

json_t *report_stream(const char *name, const struct dmaring_stream *stream,
		      const struct dmaring_account *account)
{
	json_t *gaps = json_array();
	uint64_t earlier = count_faults(account);

	for (size_t i = 0; i < account->gap_count; i++) {
		const struct dmaring_gap *gap = &account->gaps[i];

		if (is_quiet(gap))
			continue;
		earlier--;
		json_array_append_new(
			gaps, json_pack("{sI sI sb ss}", "index", (json_int_t)gap->index, "length",
					(json_int_t)gap->length, "exact", !gap->inexact, "cause",
					dmaring_cause_name(gap->cause)));
	}
	return json_pack(
		"{so ss? si so ss? ss? sI sI sI sI so sI}", "name", report_text(name), "format",
		dmaring_format_name(stream->format), "channels", (int)stream->channels, "rate",
		stream->rate_hz != 0 ? json_real(stream->rate_hz) : json_null(), "loss_detection",
		dmaring_loss_detection_name(stream->loss_detection), "frame_phase",
		dmaring_frame_phase_name(stream->frame_phase), "first_index",
		(json_int_t)account->first_index, "delivered", (json_int_t)account->delivered,
		"lost", (json_int_t)(account->lost - account->quiet), "quiet",
		(json_int_t)account->quiet, "gaps", gaps, "earlier_gaps", (json_int_t)earlier);
}

void report_link(json_t *stream, const struct dmaring_link *link)
{
	struct dmaring_link_status status;

	if (!link)
		return;
	dmaring_link_status(link, &status);
	json_object_set_new(
		stream, "network",
		json_pack("{sI sI sI sI sI}", "connections", (json_int_t)status.connections,
			  "messages", (json_int_t)status.messages, "refused",
			  (json_int_t)status.refused, "restarts", (json_int_t)status.restarts,
			  "unheard", (json_int_t)status.unheard));
}

/* All the source's warnings as one string, or null. */
static json_t *report_warnings(const struct dmaring_source *source)
{
	char all[WARNING_KINDS * (DMARING_WARNING_BYTES + 8)] = "", text[DMARING_WARNING_BYTES];

	for (uint32_t kind = 0; kind < WARNING_KINDS; kind++) {
		if (dmaring_source_warning(source, kind, text, sizeof(text)))
			snprintf(all + strlen(all), sizeof(all) - strlen(all), "%s%s",
				 *all ? ". Also, " : "", text);
	}
	return report_text(*all ? all : NULL);
}

json_t *report_source(const struct dmaring_source *source, const struct dmaring_account *account)
{
	const struct dmaring_source_info *info = dmaring_source_info(source);
	json_t *report = report_stream(info->name, &info->stream, account);

	report_link(report, info->link);
	json_object_update_new(report, json_pack("{sI sI so so}", "discarded_bytes",
						 (json_int_t)info->discarded_bytes, "shortfall",
						 (json_int_t)dmaring_source_shortfall(source),
						 "note", report_text(info->note), "warning",
						 report_warnings(source)));
	return report;
}
