// SPDX-License-Identifier: MIT
#include "dsp/limits.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define MAX_BLOCK_BYTES (32 * MIB)
#define MIN_BLOCK_FRAMES 64
/* Converts a latency to frames when the stream's rate is unknown. */
#define ASSUMED_BYTES_PER_S 1e9
/* How many histories, and input and output blocks, a bank and its caller hold at once. */
#define COPIES_IN_FLIGHT 4
/* The taps, their spectrum, and the scratch space to compute it. */
#define BYTES_PER_TAP 128
/* A job repays the overlap of a stage's taps if it is this many times as long. */
#define ORDERS_IN_A_JOB 4
#define MIN_JOB_BYTES MIB

/* For each input frame: in its own stage, and in all that follow. */
static double output_bytes(const struct plan_output *output)
{
	double bytes = 0;

	for (; output; output = next_output(output))
		bytes += ratio_scale(output->from_source,
				     (double)dmaring_stream_frame_bytes(&output->stream));
	return bytes;
}

static void measure_frames(struct plan *plan)
{
	double bytes = 0;

	for (size_t i = 0; i < plan->output_count; i++)
		bytes += output_bytes(&plan->outputs[i]);
	if (plan->producer)
		bytes = ratio_scale(ratio_inverse(plan->producer->from_source), bytes);
	plan->frame_bytes = fmax(bytes, (double)dmaring_stream_frame_bytes(&plan->in));
}

/* The longest taps of a later stage, in frames of the bank's input. */
static double longest_later_order(const struct plan *plan)
{
	double order = 0;

	for_each_stage(stage, plan->later)
		order = fmax(order, ratio_scale(ratio_inverse(stage->producer->from_source),
						(double)stage->max_order));
	return order;
}

/* Half of the latency is for filling a block, and half for processing it. */
static void limit_blocks(struct plan *plan, double latency_s)
{
	double frame_bytes = plan->frame_bytes;
	double rate_hz =
		plan->in.rate_hz != 0 ? plan->in.rate_hz : ASSUMED_BYTES_PER_S / frame_bytes;
	/* Blocks much shorter than the taps would be mostly overlap. */
	double frames = fmax(MAX_BLOCK_BYTES / frame_bytes, 3 * (double)plan->max_order);

	if (plan->later)
		plan->least_job_frames = (size_t)fmax(
			fmin(frames, fmax(MIN_JOB_BYTES / frame_bytes,
					  ORDERS_IN_A_JOB * longest_later_order(plan))),
			MIN_BLOCK_FRAMES);
	if (latency_s != 0)
		frames = fmin(frames, latency_s / 2 * rate_hz);
	plan->max_block_frames = (size_t)fmax(frames, MIN_BLOCK_FRAMES);
}

void dmaring_limits_set(struct plan *plan, double latency_s)
{
	for (struct plan *stage = plan; stage; stage = stage->later) {
		measure_frames(stage);
		if (stage == plan)
			limit_blocks(plan, latency_s);
		else
			stage->max_block_frames = max_output_frames(
				stage->producer, stage->producer->plan->max_block_frames);
	}
}

/* The minimum: the history, and blocks as long as the taps. */
static uint64_t bytes_needed(const struct plan *plan, size_t longest_order, uint64_t all_orders)
{
	return (uint64_t)(COPIES_IN_FLIGHT * plan->frame_bytes * 3 * (double)longest_order) +
	       all_orders * BYTES_PER_TAP;
}

static uint64_t later_bytes_needed(const struct plan *plan)
{
	double bytes = 0;

	for_each_stage(stage, plan->later)
		bytes += (double)bytes_needed(stage, stage->max_order, stage->outputs->taps.count);
	return (uint64_t)fmin(bytes, 0x1p62);
}

int dmaring_limits_check_memory(const struct plan *plan)
{
	uint64_t available = dmaring_memory_available(), orders = 0, room = 0, needed, for_taps;
	uint64_t later = later_bytes_needed(plan);
	size_t longest = 0;
	char what[96];

	for (size_t i = 0; i < plan->output_count; i++) {
		size_t order = plan->outputs[i].order;

		longest = max_u64(longest, order);
		orders += order * plan->outputs[i].tap_sets;
		room += plan->outputs[i].max_order * plan->outputs[i].tap_sets;
	}
	needed = bytes_needed(plan, plan->max_order, room) + later;
	if (needed <= available)
		return 0;
	for_taps = bytes_needed(plan, longest, orders) + later;
	if (later > needed / 2)
		return dmaring_fail(ENOMEM,
				    "the stages after the first would need %" PRIu64
				    " MiB of memory, and %" PRIu64
				    " MiB is available. Use fewer taps, bands, outputs or channels",
				    later / MIB, available / MIB);
	snprintf(what, sizeof(what), "%zu filter%s %zu taps on %u channel%s", plan->output_count,
		 plan->output_count > 1 ? "s of up to" : " of", longest + 1, plan->in.channels,
		 plan->in.channels > 1 ? "s" : "");
	if (needed == for_taps)
		return dmaring_fail(ENOMEM,
				    "%s would need %" PRIu64 " MiB of memory, and %" PRIu64
				    " MiB is available. Use fewer taps, outputs or channels",
				    what, needed / MIB, available / MIB);
	return dmaring_fail(
		ENOMEM,
		"%s would need %" PRIu64 " MiB of memory, or %" PRIu64
		" MiB with the room to change to %zu taps, and %" PRIu64
		" MiB is available. Lower --max-taps%s use fewer taps, outputs or channels",
		what, for_taps / MIB, needed / MIB, plan->max_order + 1, available / MIB,
		for_taps > available ? ", and" : ", or");
}
