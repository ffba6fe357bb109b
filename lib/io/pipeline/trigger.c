// SPDX-License-Identifier: MIT
#include "io/pipeline/trigger.h"

#include "core/memory.h"
#include "io/pipeline/power-meter.h"
#include "io/sink/sink.h"

#include <math.h>
#include <stdlib.h>

#define DEFAULT_WINDOW_S 1e-3
#define MAX_LEVEL_DB 300
#define MAX_FRAMES 0x1p56

struct trigger {
	struct trigger_frames frames;
	struct power_meter meter;
	size_t frame_bytes;
	uint64_t keep_until; /* the end of the latest burst */

	/* What is undecided, oldest first. Frame i is in `given`, or at i % ring_frames. */
	struct dmaring_span *held;
	size_t oldest, count, capacity;
	char *ring;
	size_t ring_frames;

	/* During a call. */
	const struct dmaring_span *given;
	trigger_output *output;
	void *context;
};

int dmaring_trigger_frames(const struct dmaring_trigger *config, const char *name, double rate_hz,
			   struct trigger_frames *frames)
{
	double window = (config->window_s != 0 ? config->window_s : DEFAULT_WINDOW_S) * rate_hz;
	double pre = config->pre_s * rate_hz, post = config->post_s * rate_hz;

	if (rate_hz == 0)
		return dmaring_fail(EINVAL, "%s: --trigger needs the sample rate. Give --rate",
				    name);
	if (!(fabs(config->level_dbfs) <= MAX_LEVEL_DB))
		return dmaring_fail(EINVAL, "%s: --trigger takes a level from -%d to %d dBFS", name,
				    MAX_LEVEL_DB, MAX_LEVEL_DB);
	if (!(window >= 0 && pre >= 0 && post >= 0 && window + pre + post < MAX_FRAMES))
		return dmaring_fail(
			EINVAL,
			"%s: --pre, --post and --trigger-window must be from 0 to 2^56 samples",
			name);
	*frames = (struct trigger_frames){ .window = (uint64_t)fmax(round(window), 1),
					   .pre = (uint64_t)round(pre),
					   .post = (uint64_t)round(post) };
	return dmaring_check_reserved(config, "struct dmaring_trigger");
}

int dmaring_trigger_open(struct trigger **result, const struct dmaring_stream *stream,
			 bool is_power, double level_dbfs, const struct trigger_frames *frames)
{
	struct trigger *trigger = calloc(1, sizeof(*trigger));
	int ret;

	if (!trigger)
		return dmaring_fail_memory();
	trigger->frames = *frames;
	trigger->frame_bytes = dmaring_stream_frame_bytes(stream);
	trigger->ring_frames = trigger_held_frames(frames);
	trigger->ring = calloc(trigger->ring_frames, trigger->frame_bytes);
	trigger->meter = (struct power_meter){ .stream = *stream,
					       .is_power = is_power,
					       .window = frames->window,
					       .level = pow(10, level_dbfs / 10) };
	ret = trigger->ring ? dmaring_power_meter_open(&trigger->meter) : dmaring_fail_memory();
	if (ret)
		dmaring_trigger_close(trigger);
	else
		*result = trigger;
	return ret;
}

void dmaring_trigger_close(struct trigger *trigger)
{
	if (!trigger)
		return;
	dmaring_power_meter_close(&trigger->meter);
	free(trigger->held);
	free(trigger->ring);
	free(trigger);
}

static void give_frames(const struct trigger *trigger, struct dmaring_span *span)
{
	const struct dmaring_span *given = trigger->given;

	while (span->frames || span_has_gap(span)) {
		size_t at = span->index % trigger->ring_frames, frames = span->frames;
		struct dmaring_span part;

		if (given && span->index >= given->index && frames) {
			span->data = (const char *)given->data +
				     (span->index - given->index) * trigger->frame_bytes;
		} else {
			span->data = trigger->ring + at * trigger->frame_bytes;
			frames = min_u64(frames, trigger->ring_frames - at);
		}
		part = span_split(span, span->index + frames, trigger->frame_bytes);
		trigger->output(trigger->context, &part);
	}
}

static void give_quiet(const struct trigger *trigger, struct dmaring_span *span)
{
	struct dmaring_span gap = span_split(span, span->index, 0);

	if (span_has_gap(&gap))
		trigger->output(trigger->context, &gap);
	span->index += span->frames;
	span->lost = span->frames;
	span->frames = 0;
	span->cause = DMARING_CAUSE_QUIET;
	if (span->lost)
		trigger->output(trigger->context, span);
}

/* Passes on what is held before index @end. */
static void release(struct trigger *trigger, uint64_t end, bool keeps)
{
	while (trigger->oldest < trigger->count) {
		struct dmaring_span *held = &trigger->held[trigger->oldest], part;

		if (held->index - held->lost >= end)
			return;
		part = span_split(held, min_u64(end, held->index + held->frames), 0);
		trigger->oldest += !held->frames && !held->lost;
		(keeps ? give_frames : give_quiet)(trigger, &part);
	}
}

/* The first index that a window which ends at @end would keep. */
static uint64_t reach_of(const struct trigger *trigger, uint64_t end)
{
	return end - min_u64(end, trigger_held_frames(&trigger->frames));
}

/* No burst after the latest begins before index @start. */
static void release_before(struct trigger *trigger, uint64_t start)
{
	release(trigger, trigger->keep_until, true);
	release(trigger, start, false);
}

static void add_loud_window(struct trigger *trigger, uint64_t end)
{
	if (reach_of(trigger, end) > trigger->keep_until)
		release_before(trigger, reach_of(trigger, end));
	trigger->keep_until = max_u64(trigger->keep_until, end + trigger->frames.post);
}

static int hold(struct trigger *trigger, const struct dmaring_span *span)
{
	int ret;

	if (trigger->oldest > trigger->count / 2) {
		trigger->count -= trigger->oldest;
		memmove(trigger->held, trigger->held + trigger->oldest,
			trigger->count * sizeof(*span));
		trigger->oldest = 0;
	}
	ret = dmaring_reserve(&trigger->held, &trigger->capacity, trigger->count + 1,
			      sizeof(*span));
	if (!ret)
		trigger->held[trigger->count++] = *span;
	return ret;
}

/* Copies what is still held of the given span, which is the newest. */
static void copy_to_ring(const struct trigger *trigger)
{
	const struct dmaring_span *given = trigger->given;
	const struct dmaring_span *rest = &trigger->held[trigger->count - 1];

	for (uint64_t index = rest->index, frames; index < rest->index + rest->frames;
	     index += frames) {
		size_t at = index % trigger->ring_frames;

		frames = min_u64(rest->index + rest->frames - index, trigger->ring_frames - at);
		memcpy(trigger->ring + at * trigger->frame_bytes,
		       (const char *)given->data + (index - given->index) * trigger->frame_bytes,
		       frames * trigger->frame_bytes);
	}
}

int dmaring_trigger_feed(struct trigger *trigger, const struct dmaring_span *span,
			 trigger_output *output, void *context)
{
	int ret = span ? hold(trigger, span) : 0;
	uint64_t end;

	trigger->given = span;
	trigger->output = output;
	trigger->context = context;
	if (ret) {
		release_before(trigger, trigger->keep_until = UINT64_MAX);
		output(context, span);
		return ret;
	}
	do {
		end = dmaring_power_meter_next(&trigger->meter, span);
		if (end)
			add_loud_window(trigger, end);
	} while (end && span);
	release_before(trigger, span ? reach_of(trigger, dmaring_power_meter_due(&trigger->meter)) :
				       UINT64_MAX);
	if (span)
		copy_to_ring(trigger);
	return 0;
}
