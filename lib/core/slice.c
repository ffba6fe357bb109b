// SPDX-License-Identifier: MIT
#include "core/slice.h"

#include "core/error.h"
#include "core/ledger.h"
#include "core/remark.h"

#include <inttypes.h>
#include <math.h>

static uint64_t clamp(const struct clip *clip, uint64_t index)
{
	return min_u64(max_u64(index, clip->first), clip->end);
}

bool dmaring_clip_span(struct clip *clip, struct dmaring_span *span, size_t frame_bytes)
{
	uint64_t index = clamp(clip, span->index), end = clamp(clip, span->index + span->frames);
	uint64_t lost = index - clamp(clip, span->index - span->lost);
	bool keeps_gap = span->lost ? lost : index == span->index && index < clip->end;

	/* A long gap may come in several spans, of which only the first says that it is inexact. */
	span->inexact |= clip->in_inexact_gap && span->lost && !span_is_quiet(span);
	clip->in_inexact_gap = span->inexact && !keeps_gap && !span->frames;
	if (!keeps_gap) {
		span->cause = DMARING_CAUSE_NONE;
		span->inexact = false;
	}
	if (end > index)
		span->data = (const char *)span->data + (index - span->index) * frame_bytes;
	span->frames = end - index;
	span->index = index;
	span->lost = lost;
	return span->frames || span_has_gap(span);
}

static int ask_start(struct slice *slice, const struct dmaring_source_config *config)
{
	double frames = round(config->start_s * slice->rate_hz);
	int given = !!config->start + (config->start_s != 0) + !!config->start_wall_ns;

	slice->is_asked = given || (config->flags & DMARING_SOURCE_SLICE);
	slice->wall_ns = config->start_wall_ns;
	if (given > 1)
		return dmaring_fail(EINVAL, "give only one of start, start_s and start_wall_ns");
	if (slice->rate_hz == 0 && given && !config->start)
		return dmaring_fail(
			EINVAL,
			"%s does not say its rate, and a time for --start needs it. Give --rate, or a number of samples",
			slice->name);
	if (!(frames >= 0 && frames < (double)MAX_INDEX) || config->start >= MAX_INDEX ||
	    slice->wall_ns > INT64_MAX)
		return dmaring_fail(EINVAL, "--start must lie from 0 to 2^62 samples");
	if (config->start % slice->unit_frames)
		return dmaring_fail(
			EINVAL,
			"half-words are swapped across %zu frames, so --start must be a multiple of that",
			slice->unit_frames);
	slice->start = config->start + (uint64_t)frames;
	return 0;
}

int dmaring_slice_ask(struct slice *slice, const struct dmaring_source_config *config)
{
	/* Both ends are rounded alike, so that slices which meet in time meet in samples. */
	double frames = round((config->start_s + config->duration_s) * slice->rate_hz) -
			round(config->start_s * slice->rate_hz);
	int ret = ask_start(slice, config);

	slice->count = config->count ? config->count : ENDLESS;
	if (ret || config->duration_s == 0)
		return ret;
	if (slice->rate_hz == 0)
		return dmaring_fail(
			EINVAL,
			"%s does not say its rate, and --duration needs it. Give --rate or use --count",
			slice->name);
	if (!(frames >= 1 && frames < (double)MAX_INDEX))
		return dmaring_fail(EINVAL, "a duration of %g s is %g samples at %.10g Hz",
				    config->duration_s, frames, slice->rate_hz);
	slice->count = min_u64(slice->count, (uint64_t)frames);
	return 0;
}

/* A slice that reaches the stream's end has all that is said there, such as a last gap. */
static uint64_t end_or_endless(const struct slice *slice, uint64_t end)
{
	return slice->length && end - slice->stream_first >= slice->length ? ENDLESS : end;
}

/* A time may lie before the stream's first frame. Then @start is negative. */
static int place_at(struct slice *slice, int64_t start)
{
	uint64_t early = start < 0 ? -(uint64_t)start : 0, first = start < 0 ? 0 : start;

	if (slice->count <= early)
		return dmaring_fail(EINVAL,
				    "%s begins %.9g s after --start, when the slice is over",
				    slice->name, (double)early / slice->rate_hz);
	slice->own.first = slice->stream_first + round_down_to(first, slice->unit_frames);
	slice->own.end = slice->count - early >= MAX_INDEX ?
				 ENDLESS :
				 end_or_endless(slice, slice->own.first + slice->count - early);
	slice->is_placed = true;
	return 0;
}

static int fail_no_times(const struct slice *slice)
{
	return dmaring_fail(
		EINVAL,
		"%s does not say when its samples were taken. Give --start as a number of samples, or a time from the first",
		slice->name);
}

int dmaring_slice_fail_unreached(const struct slice *slice, uint64_t index)
{
	uint64_t length = index - min_u64(index, slice->stream_first);

	if (!slice->is_placed)
		return dmaring_fail(ENODATA, "%s ended before any sample came", slice->name);
	return dmaring_fail(EINVAL,
			    "--start is at sample %" PRIu64 ", beyond the end: %s has %" PRIu64
			    " samples, gaps included",
			    slice->own.first - slice->stream_first, slice->name, length);
}

int dmaring_slice_place(struct slice *slice, struct dmaring_backend *backend,
			const struct dmaring_stream *stream)
{
	int64_t start = (int64_t)slice->start;
	int ret = slice->wall_ns ?
			  backend->ops->find_time(backend, stream, slice->wall_ns, &start) :
			  1;

	slice->stream_first = backend->first_index;
	slice->length = backend->length_bytes / dmaring_stream_frame_bytes(stream);
	if (ret <= 0)
		return ret ? ret : fail_no_times(slice);
	ret = place_at(slice, start);
	if (start < 0)
		add_remark(backend->note,
			   "it begins %.9g s after --start, so the slice lacks that much",
			   (double)-start / slice->rate_hz);
	if (!ret && start > 0 && (uint64_t)start >= slice->length)
		return dmaring_slice_fail_unreached(slice, slice->stream_first + slice->length);
	return ret;
}

/* A time is looked for again in each span, since the samples' clock drifts during a long wait. */
int dmaring_slice_follow(struct slice *slice, const struct dmaring_span *span)
{
	uint64_t index = span->index - span->lost;
	int64_t start, earliest;

	if (!slice->is_placed)
		slice->stream_first = index;
	if (!slice->wall_ns)
		return place_at(slice, (int64_t)slice->start);
	if (!span->wall_ns)
		return span->frames && !slice->is_placed ? fail_no_times(slice) : 0;
	start = (int64_t)(span->time_index - slice->stream_first) +
		frames_between(span->wall_ns, slice->wall_ns, slice->rate_hz);
	/* It may not move so far back that it needs what has been skipped. */
	earliest = (int64_t)(index - slice->stream_first + slice->before + 2 * slice->unit_frames);
	return place_at(slice, index > slice->stream_first && start < earliest ? earliest : start);
}

struct clip dmaring_slice_widened(const struct slice *slice)
{
	uint64_t first = slice->own.first - slice->stream_first;

	first = round_down_to(first - min_u64(first, slice->before), slice->unit_frames);
	return (struct clip){
		.first = slice->stream_first + first,
		.end = slice->own.end == ENDLESS || slice->after >= MAX_INDEX ?
			       ENDLESS :
			       end_or_endless(slice, slice->own.end + slice->after),
	};
}
