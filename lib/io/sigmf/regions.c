// SPDX-License-Identifier: MIT
/*
 * Maps a recording's captures and gaps to the regions of its data file.
 *
 * Captures say which index each part of the file has, so a jump between them is a gap whoever
 * wrote it. dmaring:gaps adds what they cannot say: causes, exactness, the gaps at both ends,
 * and those that were filled with zeros.
 *
 * All is counted in the metadata's frames. Only at the end is it converted to the frames that are
 * read, which an override may have given another size.
 */
#include "core/ledger.h"
#include "core/memory.h"
#include "core/remark.h"
#include "core/util.h"
#include "io/sigmf/sigmf.h"

#include <inttypes.h>
#include <math.h>

struct mapper {
	const struct sigmf_map *map;
	struct sigmf_metadata *metadata;
	uint64_t data_bytes; /* in the file, without headers */
	uint64_t whole_bytes; /* of those, in whole frames as they are read */
	uint64_t frames; /* that those lie in */
	uint64_t declared_frames; /* that the metadata speaks of */
	bool unfinished;
	bool is_retuned; /* the captures' frequencies differ */
	bool captures_are_ambiguous, annotations_are_ambiguous; /* about core:offset */

	size_t gap_number; /* of the next listed one */
	struct dmaring_region pending; /* the loss before the next samples */
	uint64_t first_index, next_index;

	struct dmaring_layout layout;
	struct dmaring_region *regions;
	size_t region_capacity;
	char truncated[DMARING_ERROR_BYTES];
};

static int fail_index(const struct mapper *mapper)
{
	return dmaring_fail(
		EBADMSG,
		"%s has an index that is too large: one may be up to 2^62, and up to 2^63 bytes after the first",
		mapper->map->meta_path);
}

/*
 * The specification has captures count from core:offset, but some writers start from 0. Others
 * count from core:offset, but put their first capture at 0.
 */
static bool captures_count_from(struct mapper *mapper, uint64_t offset)
{
	const struct sigmf_capture *captures = mapper->metadata->captures;
	size_t count = mapper->metadata->capture_count;
	uint64_t bytes = mapper->data_bytes, frames;

	if (count == 1 || captures[1].position >= offset)
		return true;
	if (count == 2 || captures[2].position < offset)
		return false;
	for (size_t i = 1; i < count; i++)
		bytes -= min_u64(bytes, captures[i].header_bytes);
	frames = bytes / mapper->map->frame_bytes;
	mapper->captures_are_ambiguous = captures[count - 1].position <= frames;
	return !mapper->captures_are_ambiguous && captures[count - 1].position <= offset + frames;
}

/* If the indices run on through the samples before @offset, those were cut off and not lost. */
static void skip_to_offset(struct sigmf_metadata *metadata, uint64_t offset)
{
	struct sigmf_capture *first = metadata->captures + 1, *second = first + 1;

	if (first->position < offset && first->index != SIGMF_NO_INDEX &&
	    second->index != SIGMF_NO_INDEX &&
	    second->index + first->position == first->index + second->position)
		first->index += offset - first->position;
}

/* Gives each capture its index. Its position counts from @offset. */
static int index_captures(struct mapper *mapper, uint64_t offset)
{
	struct sigmf_metadata *metadata = mapper->metadata;
	uint64_t rewound = 0;

	if (metadata->capture_count > 2)
		skip_to_offset(metadata, offset);
	for (size_t i = 1; i < metadata->capture_count; i++) {
		struct sigmf_capture *capture = &metadata->captures[i], *before = capture - 1;
		uint64_t given = capture->index, follows;

		capture->position -= min_u64(capture->position, offset);
		if (capture->position < before->position)
			return dmaring_fail(
				EBADMSG, "%s: the captures are not in order of core:sample_start",
				mapper->map->meta_path);
		if (i == 1 && given != SIGMF_NO_INDEX)
			before->index = given - min_u64(given, capture->position);
		follows = before->index + capture->position - before->position;
		capture->index = given == SIGMF_NO_INDEX ? follows : given + rewound;
		if (capture->index < follows) {
			/* The writer's counter started again, so the loss is unknown. */
			rewound += follows - capture->index;
			capture->index = follows;
			capture->restarts = true;
		}
		if (capture->index > SIGMF_MAX_COUNT)
			return fail_index(mapper);
		capture->centre_from = centre_of(metadata, i) == centre_of(metadata, i - 1) ?
					       before->centre_from :
					       i;
		capture->header_bytes =
			min_u64(before->header_bytes + capture->header_bytes, mapper->data_bytes);
	}
	return 0;
}

static uint64_t index_at(const struct sigmf_metadata *metadata, uint64_t position)
{
	const struct sigmf_capture *captures = metadata->captures;
	size_t low = 0, high = metadata->capture_count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(captures[middle].position <= position ? &low : &high) = middle;
	}
	return captures[low].index + position - captures[low].position;
}

/* The specification has annotations count from core:offset, but some writers start from 0. */
static bool annotations_count_from(struct mapper *mapper, uint64_t offset, bool captures_do)
{
	const struct sigmf_metadata *metadata = mapper->metadata;
	uint64_t first_start = UINT64_MAX, last_start = 0, last_end = 0;

	for (size_t i = 0; i < metadata->annotation_count; i++) {
		first_start = min_u64(first_start, metadata->annotations[i].start);
		last_start = max_u64(last_start, metadata->annotations[i].start);
		last_end = max_u64(last_end, metadata->annotations[i].end);
	}
	mapper->annotations_are_ambiguous = !captures_do && metadata->annotation_count &&
					    first_start >= offset && last_end <= mapper->frames;
	return first_start >= offset ||
	       (last_end > offset && (captures_do || last_start > mapper->frames));
}

/* Their positions count from @offset. Those that end before it are dropped. */
static void index_annotations(struct mapper *mapper, uint64_t offset)
{
	struct sigmf_metadata *metadata = mapper->metadata;
	size_t kept = 0;

	for (size_t i = 0; i < metadata->annotation_count; i++) {
		struct sigmf_annotation annotation = metadata->annotations[i];
		uint64_t start = annotation.start - min_u64(annotation.start, offset);
		uint64_t end = annotation.end - min_u64(annotation.end, offset);

		if (annotation.start < offset && annotation.end > annotation.start && !end) {
			free(annotation.others);
			continue;
		}
		mapper->declared_frames = max_u64(mapper->declared_frames, start);
		annotation.start = index_at(metadata, start);
		annotation.end = end > start ? index_at(metadata, end - 1) + 1 : annotation.start;
		metadata->annotations[kept++] = annotation;
	}
	metadata->annotation_count = kept;
}

/* UINT64_MAX after the last listed gap. */
static uint64_t next_gap_index(const struct mapper *mapper)
{
	return mapper->gap_number < mapper->metadata->gap_count ?
		       mapper->metadata->gaps[mapper->gap_number].index :
		       UINT64_MAX;
}

/* The pending loss, and the next @frames of @capture. */
static int add_region(struct mapper *mapper, struct sigmf_capture *capture, uint64_t frames)
{
	struct dmaring_region *region = &mapper->pending;
	const struct sigmf_map *map = mapper->map;
	int ret = dmaring_reserve(&mapper->regions, &mapper->region_capacity,
				  mapper->layout.region_count + 1, sizeof(*mapper->regions));

	if (ret)
		return ret;
	if (frames) {
		uint64_t start_bytes = (capture->position + mapper->next_index - capture->index) *
				       map->frame_bytes;

		region->file_offset = map->first_byte + capture->header_bytes + start_bytes;
		region->bytes =
			min_u64(frames * map->frame_bytes, mapper->whole_bytes - start_bytes);
		region->wall_ns = capture->wall_ns;
		if (capture->wall_ns)
			region->time_position =
				(capture->index - mapper->first_index) * map->frame_bytes;
		if (map->keeps_frequencies && isfinite(capture->frequency_hz))
			region->shift_hz =
				capture->frequency_hz - mapper->metadata->stream.frequency_hz;
		mapper->is_retuned |= region->shift_hz != 0;
		capture->is_uncertain |= region->inexact;
	}
	mapper->metadata->has_gaps |= region->lost_bytes || region->inexact;
	mapper->regions[mapper->layout.region_count++] = *region;
	mapper->layout.regions = mapper->regions;
	*region = (struct dmaring_region){ 0 };
	mapper->next_index += frames;
	return 0;
}

static int lose_until(struct mapper *mapper, uint64_t index, uint32_t cause, bool inexact)
{
	struct dmaring_region *pending = &mapper->pending;
	int ret = 0;

	if (index <= mapper->next_index && !inexact)
		return 0;
	if ((pending->lost_bytes || pending->inexact) &&
	    is_quiet(pending->cause, pending->inexact) != is_quiet(cause, inexact))
		ret = add_region(mapper, NULL, 0);
	index = max_u64(index, mapper->next_index);
	pending->lost_bytes += (index - mapper->next_index) * mapper->map->frame_bytes;
	pending->inexact |= inexact;
	if (!pending->cause || pending->cause == DMARING_CAUSE_RECORDED)
		pending->cause = cause;
	mapper->next_index = index;
	return ret;
}

static int lose_listed_gap(struct mapper *mapper)
{
	const struct dmaring_gap *gap = &mapper->metadata->gaps[mapper->gap_number++];
	int ret = lose_until(mapper, gap->index, DMARING_CAUSE_RECORDED, false);

	return ret ? ret : lose_until(mapper, gap->index + gap->length, gap->cause, gap->inexact);
}

static int add_capture(struct mapper *mapper, struct sigmf_capture *capture, uint64_t frames)
{
	uint64_t end = capture->index + frames;
	int ret = 0;

	capture->is_uncertain = !frames;
	while (!ret && next_gap_index(mapper) < capture->index)
		ret = lose_listed_gap(mapper);
	if (!ret)
		ret = lose_until(mapper, capture->index, DMARING_CAUSE_RECORDED, capture->restarts);
	while (!ret && mapper->next_index < end) {
		if (next_gap_index(mapper) <= mapper->next_index)
			ret = lose_listed_gap(mapper);
		else
			ret = add_region(mapper, capture,
					 min_u64(end, next_gap_index(mapper)) - mapper->next_index);
	}
	return ret;
}

static int add_regions(struct mapper *mapper)
{
	struct sigmf_metadata *metadata = mapper->metadata;
	struct sigmf_capture *captures = metadata->captures;
	int ret = 0;

	/* A crash or a truncation leaves captures beyond the end. */
	while (captures[metadata->capture_count - 1].position > mapper->frames)
		free(captures[--metadata->capture_count].others);
	mapper->first_index = mapper->next_index = min_u64(captures->index, next_gap_index(mapper));
	for (size_t i = 0; !ret && i < metadata->capture_count; i++) {
		uint64_t end =
			i + 1 < metadata->capture_count ? captures[i + 1].position : mapper->frames;

		ret = add_capture(mapper, &captures[i], end - captures[i].position);
	}
	while (!ret && next_gap_index(mapper) <= mapper->next_index)
		ret = lose_listed_gap(mapper);
	if (!ret && mapper->unfinished)
		ret = lose_until(mapper, 0, DMARING_CAUSE_UNFINISHED, true);
	return ret ? ret : add_region(mapper, NULL, 0);
}

static void check_length(struct mapper *mapper, uint64_t stated_frames)
{
	const struct sigmf_map *map = mapper->map;
	uint64_t partial_bytes = mapper->data_bytes % map->read_frame_bytes;
	uint64_t frames = mapper->data_bytes / map->frame_bytes;
	/* An override may repair a wrong core:datatype, and then positions prove nothing. */
	uint64_t declared = map->frame_bytes == map->read_frame_bytes ?
				    max_u64(mapper->declared_frames, stated_frames) :
				    stated_frames;

	if (mapper->unfinished)
		return;
	if (declared > frames)
		snprintf(mapper->truncated, sizeof(mapper->truncated),
			 "%s is truncated: it holds %" PRIu64
			 " samples, and its metadata speaks of at least %" PRIu64,
			 map->data_path, frames, declared);
	else if (partial_bytes)
		snprintf(mapper->truncated, sizeof(mapper->truncated),
			 "%s is truncated: it ends %" PRIu64 " bytes into a frame of %" PRIu64,
			 map->data_path, partial_bytes, map->read_frame_bytes);
	mapper->layout.truncated = mapper->truncated[0] ? mapper->truncated : NULL;
}

static int map_all(struct mapper *mapper)
{
	struct sigmf_metadata *metadata = mapper->metadata;
	const struct sigmf_map *map = mapper->map;
	const struct sigmf_capture *last = &metadata->captures[metadata->capture_count - 1];
	uint64_t offset = 0, trailing_bytes = 0, stated_frames = 0, synced_bytes = UINT64_MAX;
	const json_t *global = metadata->global;
	const char *path = map->meta_path;
	bool captures_count_from_offset;
	int ret;

	if (dmaring_sigmf_count(path, global, "core:offset", &offset) ||
	    dmaring_sigmf_count(path, global, "core:trailing_bytes", &trailing_bytes) ||
	    dmaring_sigmf_count(path, global, "dmaring:sample_count", &stated_frames) ||
	    dmaring_sigmf_count(path, global, "dmaring:synced_bytes", &synced_bytes))
		return -EBADMSG;
	mapper->unfinished = json_is_true(json_object_get(global, "dmaring:unfinished"));
	mapper->data_bytes = map->file_bytes - min_u64(map->file_bytes, trailing_bytes);
	if (mapper->unfinished)
		mapper->data_bytes = min_u64(mapper->data_bytes, synced_bytes);
	captures_count_from_offset = captures_count_from(mapper, offset);
	ret = index_captures(mapper, captures_count_from_offset ? offset : 0);
	if (ret)
		return ret;
	mapper->data_bytes -= last->header_bytes;
	mapper->whole_bytes = round_down_to(mapper->data_bytes, map->read_frame_bytes);
	mapper->frames = div_up(mapper->whole_bytes, map->frame_bytes);
	mapper->declared_frames = last->position;
	index_annotations(
		mapper,
		annotations_count_from(mapper, offset, captures_count_from_offset) ? offset : 0);
	check_length(mapper, stated_frames);
	if (!mapper->frames && !mapper->unfinished &&
	    (mapper->layout.truncated || !metadata->gap_count))
		return mapper->data_bytes ? dmaring_fail(EBADMSG, "%s", mapper->truncated) :
					    dmaring_fail(ENODATA, "%s is empty", map->data_path);
	ret = add_regions(mapper);
	if (!ret &&
	    (mapper->next_index > SIGMF_MAX_COUNT ||
	     mapper->next_index - mapper->first_index > SIGMF_MAX_STREAM_BYTES / map->frame_bytes))
		return fail_index(mapper);
	return ret;
}

static void remark(const struct mapper *mapper, struct dmaring_backend *backend)
{
	if (mapper->is_retuned)
		add_remark(backend->note,
			   "its captures have several frequencies, and the one given is the first");
	if (mapper->captures_are_ambiguous)
		add_remark(
			backend->note,
			"its captures are taken to count from the start of the file, not from core:offset");
	if (mapper->annotations_are_ambiguous)
		add_remark(
			backend->note,
			"its annotations are taken to count from core:offset, though its captures do not");
	if (mapper->declared_frames > mapper->frames && !mapper->layout.truncated &&
	    !mapper->unfinished)
		add_remark(
			backend->metadata_warning,
			"its captures or annotations go beyond its end, so it is truncated, or they do not count frames of its core:datatype");
}

int dmaring_sigmf_open_regions(struct dmaring_backend **backend, const struct sigmf_map *map,
			       struct sigmf_metadata *metadata)
{
	struct mapper mapper = {
		.map = map,
		.metadata = metadata,
		.layout = { .metadata = metadata, .free_metadata = dmaring_sigmf_metadata_release },
	};
	int ret = map_all(&mapper);

	free(metadata->gaps);
	metadata->gaps = NULL;
	metadata->gap_count = 0;
	metadata->first_index = mapper.first_index;
	if (!ret)
		ret = dmaring_sigmf_reframe(map, metadata, mapper.regions,
					    mapper.layout.region_count);
	mapper.layout.first_index = metadata->first_index;
	dmaring_sigmf_sort_annotations(metadata);
	if (!ret)
		ret = dmaring_file_open(backend, map->data_path, &mapper.layout);
	if (!ret)
		remark(&mapper, *backend);
	free(mapper.regions);
	return ret;
}
