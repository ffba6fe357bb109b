// SPDX-License-Identifier: MIT
/* Joins the captures and annotations of several parts, for the recordings that are made of them. */
#include "core/memory.h"
#include "core/remark.h"
#include "io/series/parts.h"

#define FILTERS "dmaring:filters"
#define DELAY "dmaring:delay"

struct joiner {
	struct sigmf_metadata *joined;
	size_t capture_capacity, annotation_capacity;
	json_t *filters; /* those in force after the last capture, or NULL */
	size_t *cut; /* the annotations that reach the end of the last part */
	size_t cut_count, cut_capacity;
};

static int begin(struct joiner *joiner, const struct sigmf_metadata *part,
		 const struct dmaring_backend *series)
{
	struct sigmf_metadata *joined = joiner->joined = calloc(1, sizeof(*joined));
	size_t offset_bytes = part->stream.channels * sizeof(double);

	if (!joined)
		return dmaring_fail_memory();
	joined->users = 1;
	joined->global = json_incref(part->global);
	joined->foreign_keys = json_object();
	joined->stream = series->stream;
	joined->read_frame_bytes = part->read_frame_bytes;
	joined->first_index = series->first_index;
	joined->has_gaps = true;
	joiner->filters = json_incref(json_object_get(part->global, FILTERS));
	if (!part->channel_offsets_hz)
		return 0;
	joined->channel_offsets_hz = malloc(offset_bytes);
	if (!joined->channel_offsets_hz)
		return dmaring_fail_memory();
	memcpy(joined->channel_offsets_hz, part->channel_offsets_hz, offset_bytes);
	return 0;
}

/* A file states in its global fields the filters that a capture of the whole stream would. */
static int restate_filters(struct joiner *joiner, const struct sigmf_metadata *part,
			   struct sigmf_capture *capture)
{
	json_t *filters = json_object_get(part->global, FILTERS);
	json_auto_t *others = NULL;

	if (filters == joiner->filters || json_equal(filters, joiner->filters))
		return 0;
	others = parse_others(capture->others);
	json_object_set_new(others, FILTERS, filters ? json_incref(filters) : json_array());
	json_object_set(others, DELAY, json_object_get(part->global, DELAY));
	free(capture->others);
	capture->others = json_dumps(others, JSON_COMPACT);
	capture->filters_from = capture - joiner->joined->captures;
	json_decref(joiner->filters);
	joiner->filters = json_incref(filters);
	return capture->others ? 0 : dmaring_fail_memory();
}

/* Takes capture @number from @part. */
static int add_capture(struct joiner *joiner, struct sigmf_metadata *part, size_t number,
		       uint64_t shift, bool is_first)
{
	struct sigmf_metadata *joined = joiner->joined;
	size_t own = joined->capture_count;
	struct sigmf_capture *capture;
	json_auto_t *others = NULL;
	int ret = dmaring_reserve(&joined->captures, &joiner->capture_capacity, own + 1,
				  sizeof(*capture));

	if (ret)
		return ret;
	capture = &joined->captures[joined->capture_count++];
	*capture = part->captures[number];
	part->captures[number].others = NULL;
	capture->index += shift;
	if (centre_of(part, number) != joined->stream.frequency_hz)
		capture->frequency_hz = centre_of(part, number);
	if (!own)
		return 0;
	capture->centre_from = centre_of(joined, own) == centre_of(joined, own - 1) ?
				       capture[-1].centre_from :
				       own;
	if (!number || capture->filters_from != number) {
		capture->filters_from = capture[-1].filters_from;
		return is_first ? restate_filters(joiner, part, capture) : 0;
	}
	capture->filters_from = own;
	others = parse_others(capture->others);
	json_decref(joiner->filters);
	joiner->filters = json_incref(json_object_get(others, FILTERS));
	return 0;
}

static int add_captures(struct joiner *joiner, struct sigmf_metadata *part, uint64_t shift)
{
	/* Capture 0 stands for any samples before the first that is listed. */
	size_t first = joiner->joined->capture_count && part->capture_count > 1 &&
		       !part->captures[1].position;
	int ret = 0;

	for (size_t i = first; !ret && i < part->capture_count; i++)
		ret = add_capture(joiner, part, i, shift, i == first);
	return ret;
}

/* The earlier half of @rest, if a split has cut it in two. */
static struct sigmf_annotation *find_half(const struct joiner *joiner,
					  const struct sigmf_annotation *rest, size_t cut_count)
{
	for (size_t i = 0; i < cut_count && rest->end > rest->start; i++) {
		struct sigmf_annotation *half = &joiner->joined->annotations[joiner->cut[i]];

		if (half->end == rest->start &&
		    !strcmp(half->others ? half->others : "", rest->others ? rest->others : ""))
			return half;
	}
	return NULL;
}

/* Takes @from's fields. @end is the part's, and the first @cut_count cuts are the last part's. */
static int add_annotation(struct joiner *joiner, struct sigmf_annotation *from, uint64_t end,
			  size_t cut_count)
{
	struct sigmf_metadata *joined = joiner->joined;
	struct sigmf_annotation *annotation;

	if (dmaring_reserve(&joined->annotations, &joiner->annotation_capacity,
			    joined->annotation_count + 1, sizeof(*from)) ||
	    dmaring_reserve(&joiner->cut, &joiner->cut_capacity, joiner->cut_count + 1,
			    sizeof(*joiner->cut)))
		return -ENOMEM;
	annotation = find_half(joiner, from, cut_count);
	if (annotation) {
		annotation->end = from->end;
	} else {
		annotation = &joined->annotations[joined->annotation_count];
		*annotation = *from;
		annotation->number = joined->annotation_count++;
		from->others = NULL;
	}
	if (annotation->end == end && annotation->start < end)
		joiner->cut[joiner->cut_count++] = annotation->number;
	return 0;
}

static int add_annotations(struct joiner *joiner, struct sigmf_metadata *part, uint64_t shift,
			   uint64_t end)
{
	size_t earlier = joiner->cut_count;
	int ret = 0;

	for (size_t i = 0; !ret && i < part->annotation_count; i++) {
		part->annotations[i].start += shift;
		part->annotations[i].end += shift;
		ret = add_annotation(joiner, &part->annotations[i], end, earlier);
	}
	joiner->cut_count -= earlier;
	if (earlier)
		memmove(joiner->cut, joiner->cut + earlier,
			joiner->cut_count * sizeof(*joiner->cut));
	return ret;
}

static int add_part(struct joiner *joiner, const struct dmaring_backend *part, uint64_t shift,
		    uint64_t end, struct dmaring_backend *series)
{
	struct sigmf_metadata *metadata = part->metadata;
	int ret = joiner->joined ? 0 : begin(joiner, metadata, series);

	/* The whole can be no surer of its channels, or of its losses, than any part. */
	series->stream.frame_phase = max_u64(series->stream.frame_phase, part->stream.frame_phase);
	series->stream.loss_detection =
		min_u64(series->stream.loss_detection, part->stream.loss_detection);
	add_remark(series->note, "%s", part->note);
	add_remark(series->metadata_warning, "%s", part->metadata_warning);
	if (!ret && json_object_update(joiner->joined->foreign_keys, metadata->foreign_keys))
		ret = dmaring_fail_memory();
	if (!ret)
		ret = add_captures(joiner, metadata, shift);
	return ret ? ret : add_annotations(joiner, metadata, shift, end);
}

int dmaring_parts_join_metadata(struct parts *parts, uint64_t first, uint64_t end,
				struct dmaring_backend *series)
{
	struct joiner joiner = { 0 };
	uint64_t reached = 0;
	size_t number;
	int ret = dmaring_parts_find_index(parts, first, &number);

	for (; !ret && reached < end; number++) {
		struct dmaring_backend *part;
		struct outline outline;
		uint64_t shift;

		ret = dmaring_part_open_next(parts, &number, &part, &outline);
		if (!part)
			break;
		shift = dmaring_stretch_of(parts, number)->shift;
		ret = outline.first + shift < reached ?
			      dmaring_parts_fail_overlap(parts, number, outline.first) :
			      add_part(&joiner, part, shift, outline.end + shift, series);
		reached = outline.end + shift;
		part->ops->close(part);
	}
	series->metadata = joiner.joined;
	json_decref(joiner.filters);
	free(joiner.cut);
	if (ret || !joiner.joined)
		return ret ? ret :
			     dmaring_fail(ENOENT, "the files of %s have just gone", parts->name);
	dmaring_sigmf_sort_annotations(joiner.joined);
	return 0;
}
