/* SPDX-License-Identifier: MIT */
/*
 * A bank's fixed configuration, which both engines work from. Private.
 *
 * A plan describes one stage: an input, and the outputs that are made from it. The first stage
 * reads the bank's input, and has an output for each filter. Each later stage has one output, and
 * reads a link: the interleaved float32 that one output of an earlier stage makes.
 *
 *   input -> first stage -+-> output 0
 *                         +-> link -> later stage -> link -> later stage -> output 1
 */
#ifndef DMARING_DSP_PLAN_H
#define DMARING_DSP_PLAN_H

#include "core/ratio.h"
#include "core/util.h"

#include <dmaring/bank.h>
#include <dmaring/cascade.h>

#define MAX_QUEUE_DEPTH 3
/* A stage's state is kept for each job in flight, and for the next. */
#define STATE_SLOTS (MAX_QUEUE_DEPTH + 1)
#define STATE_ALIGNMENT 256

/*
 * Frame m has its newest sample at input index floor(m * down / up) + advance, and needs `order`
 * frames before that. An integrator's frame m instead needs the `down` frames from m * down.
 */
struct plan_output {
	enum dmaring_stage_kind kind;
	struct dmaring_stream stream;
	struct plan *plan;
	struct plan *next; /* the stage that reads it; NULL if it goes to the caller */
	size_t filter; /* the bank's output that it leads to */
	size_t number; /* among the outputs of all stages */

	uint32_t *select; /* the input channels that it reads */
	size_t inputs; /* how many: stream.channels, unless it sums or channelizes */
	struct ratio ratio, from_source;
	size_t decimation; /* ratio.down, or 0 in a resampler */
	size_t order, advance; /* an FIR stage's follow its taps: see struct response */
	size_t max_order; /* for the longest taps that it may be given */
	bool zero_phase;
	bool reflects;
	/*
	 * Input, taps and output are all real, so two segments of one channel can share a complex
	 * transform. Two channels never do: a loud one's rounding errors would leak.
	 */
	bool is_real;
	double reach; /* in the first stage: that of the whole cascade */

	/* An FIR stage's first, without the gain. A resampler's or a channelizer's, with it. */
	struct dmaring_taps taps;
	double gain;

	/* Of an FIR stage. */
	bool has_own_taps; /* they are the configuration's, and valid only while the bank opens */
	size_t tap_sets; /* 1, or one for each of `inputs` */
	bool sums; /* the filtered channels are added into one */

	/*
	 * Of a resampler. With t = frac(m * down / up) * phases, frame m is the sum for j = 0 ..
	 * order of x[newest - j] * h(t + j * phases). h() joins the taps with straight lines. There
	 * are (order + 1) * phases + 1 of them, and the first and the last are 0. If `phases` is
	 * ratio.up, t is always whole. Otherwise `phases` is a power of two.
	 */
	size_t phases;

	/*
	 * Of a channelizer. Output channel i * subband_count + k is input i, tuned by centres[k] /
	 * bands cycles a frame from index 0 on, and then filtered and decimated as by an FIR stage.
	 */
	size_t bands, subband_count;
	int32_t *centres;
};

struct plan {
	struct dmaring_stream in;
	struct plan_output *outputs;
	size_t output_count;
	size_t max_order; /* the largest of any output, and so the length of the history */
	size_t max_block_frames; /* limited by latency or memory */
	double frame_bytes; /* for an input frame: of the input, or of all made from it if more */
	struct plan *later; /* the next in the list of stages; each comes after its producer's */

	/* Of the first stage. */
	size_t stage_count;
	size_t least_job_frames; /* shorter jobs slow the later stages; 0 if there are none */

	/* Of a later stage. */
	size_t number; /* in the list */
	const struct plan_output *producer;
	char *memory; /* on the host: STATE_SLOTS slots, and then the link */
};

#define for_each_stage(stage, from) \
	for (const struct plan *(stage) = (from); (stage); (stage) = (stage)->later)
#define for_each_stage_output(output, stage)                        \
	for (const struct plan_output *(output) = (stage)->outputs; \
	     (output) < (stage)->outputs + (stage)->output_count; (output)++)

int dmaring_plan_make(struct plan *plan, const struct dmaring_stream *input,
		      const struct dmaring_filter_config *configs, size_t count, double latency_s);
void dmaring_plan_free(struct plan *plan);

/* Refuses a change that is malformed, or that @output cannot have. */
int dmaring_plan_change_check(const struct plan *plan, const struct plan_output *output,
			      const struct dmaring_change *change);

/* Do both outputs read the same channels, with the same padding? */
bool dmaring_outputs_share_input(const struct plan_output *a, const struct plan_output *b);

/* The multiple of @unit_frames that takes about @bytes, within the plan's limit. */
size_t dmaring_plan_block_frames(const struct plan *plan, size_t bytes, size_t unit_frames);

static inline size_t all_outputs(const struct plan *first)
{
	return first->output_count + first->stage_count - 1;
}

/* That of the stage that reads @output, or NULL. */
static inline const struct plan_output *next_output(const struct plan_output *output)
{
	return output->next ? output->next->outputs : NULL;
}

static inline const struct plan_output *last_output(const struct plan_output *output)
{
	while (output->next)
		output = next_output(output);
	return output;
}

/* The most that @frames of its stage's input give, with those that were held back. */
static inline size_t max_output_frames(const struct plan_output *output, size_t frames)
{
	size_t held_back =
		output->reflects ?
			output->max_order :
			max_u64(output->advance, output->zero_phase ? output->max_order / 2 : 0);

	return min_u64(dmaring_ratio_ceil(output->ratio, (uint64_t)frames + held_back), SIZE_MAX);
}

/* The most that @stage gets when the @first gets @frames. */
static inline size_t max_input_frames(const struct plan *first, const struct plan *stage,
				      size_t frames)
{
	for (const struct plan_output *output = &first->outputs[stage->outputs->filter];
	     stage != first && output != stage->outputs; output = next_output(output))
		frames = max_output_frames(output, frames);
	return frames;
}

/* What a stage carries from one job to the next: its history, or an integrator's sums. */
static inline size_t state_bytes(const struct plan *stage)
{
	if (stage->outputs->kind == DMARING_STAGE_INTEGRATE)
		return stage->in.channels * sizeof(double);
	return stage->max_order * dmaring_stream_frame_bytes(&stage->in);
}

static inline size_t state_slot_bytes(const struct plan *stage)
{
	return round_up_to(state_bytes(stage), STATE_ALIGNMENT);
}

/* Of a later stage's memory, for jobs of up to @frames of the bank's input. */
static inline uint64_t stage_memory_bytes(const struct plan *first, const struct plan *stage,
					  size_t frames)
{
	return (uint64_t)STATE_SLOTS * state_slot_bytes(stage) +
	       (uint64_t)max_input_frames(first, stage, frames) *
		       dmaring_stream_frame_bytes(&stage->in);
}

/* As in struct dmaring_filter_info, for the cascade that begins with @first. */
void dmaring_plan_margins(const struct plan_output *first, uint64_t *before, uint64_t *after);

static inline char *link_of(const struct plan *stage)
{
	return stage->memory + STATE_SLOTS * state_slot_bytes(stage);
}

#endif /* DMARING_DSP_PLAN_H */
