// SPDX-License-Identifier: MIT
/*
 * Copies a recording's annotations to an output.
 *
 * Each file of a split output must find its own without looking at all. So they are sorted by
 * their starts, and read as a binary tree, in which the middle of any range is that range's root.
 */
#include "io/sigmf/edges.h"
#include "io/sigmf/json.h"
#include "io/sigmf/sigmf.h"
#include "io/sink/sink.h"

struct copier {
	const struct dmaring_sink *sink;
	struct edge_fitter *edges;
	uint64_t *lost_before; /* each of the sink's gaps */
	json_t *copies;
};

static int compare_starts(const void *first, const void *second)
{
	const struct sigmf_annotation *a = first, *b = second;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static uint64_t set_reach(struct sigmf_annotation *range, size_t count)
{
	struct sigmf_annotation *root = range + count / 2;

	if (!count)
		return 0;
	root->reach = max_u64(root->end, max_u64(set_reach(range, count / 2),
						 set_reach(root + 1, (count - 1) / 2)));
	return root->reach;
}

void dmaring_sigmf_sort_annotations(struct sigmf_metadata *metadata)
{
	if (!metadata->annotation_count)
		return;
	qsort(metadata->annotations, metadata->annotation_count, sizeof(*metadata->annotations),
	      compare_starts);
	set_reach(metadata->annotations, metadata->annotation_count);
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

/* These two return false without memory. */
static bool copy_one(const struct copier *copier, const struct sigmf_annotation *from)
{
	const struct dmaring_sink *sink = copier->sink;
	uint64_t first = dmaring_ratio_floor(sink->chain->ratio, from->start);
	uint64_t start = position_of(sink, copier->lost_before, first);
	uint64_t end = position_of(sink, copier->lost_before,
				   dmaring_ratio_ceil(sink->chain->ratio, from->end));
	bool has_length = from->end > from->start;
	json_auto_t *copy = NULL;

	if (start >= sink->stored_frames ||
	    (has_length ? start == end : first < sink->ledger.account.first_index))
		return true;
	copy = parse_others(from->others);
	if (!dmaring_sigmf_fit_edges(copier->edges, from, start, copy))
		return true;
	set_count(copy, "core:sample_start", start);
	if (has_length)
		set_count(copy, "core:sample_count", min_u64(end, sink->stored_frames) - start);
	return !json_array_append_new(copier->copies, dmaring_json_flatten(copy));
}

static bool copy_range(const struct copier *copier, const struct sigmf_annotation *range,
		       size_t count)
{
	const struct dmaring_account *account = &copier->sink->ledger.account;
	const struct sigmf_annotation *root = range + count / 2;
	struct ratio ratio = copier->sink->chain->ratio;

	if (!count || dmaring_ratio_ceil(ratio, root->reach) < account->first_index ||
	    dmaring_ratio_floor(ratio, range->start) >= account_end(account))
		return true;
	return copy_range(copier, range, count / 2) && copy_one(copier, root) &&
	       copy_range(copier, root + 1, (count - 1) / 2);
}

json_t *dmaring_sigmf_annotations(const struct sigmf_metadata *input,
				  const struct dmaring_sink *sink, struct edge_fitter *edges)
{
	const struct dmaring_account *account = &sink->ledger.account;
	struct copier copier = { sink, edges, NULL, json_array() };

	if (!input || !input->annotation_count)
		return copier.copies;
	copier.lost_before = calloc(account->gap_count + 1, sizeof(*copier.lost_before));
	for (size_t i = 0; copier.lost_before && i < account->gap_count; i++)
		copier.lost_before[i + 1] = copier.lost_before[i] + account->gaps[i].length;
	if (!copier.lost_before ||
	    !copy_range(&copier, input->annotations, input->annotation_count)) {
		json_decref(copier.copies);
		copier.copies = NULL;
	}
	free(copier.lost_before);
	return copier.copies;
}
