/* SPDX-License-Identifier: MIT */
/*
 * A unit of work for an engine. Private.
 *
 * A job is self-contained, so engines keep no stream state and either engine can redo any job. The
 * state of later stages is the exception: a job reads it from one slot, and the engine writes it to
 * the next. So jobs are done, and redone, in order.
 */
#ifndef DMARING_DSP_JOB_H
#define DMARING_DSP_JOB_H

#include "dsp/response.h"
#include "dsp/view.h"

/*
 * The input, in its own format: the history (head) from position 0, then the caller's span (body).
 * Both sides are padded with zeros, or, for an output that reflects, mirrored at the stream's ends.
 */
struct job_input {
	struct view head, body;
	uint64_t index; /* stream index of position 0 */
	bool starts_stream, ends_stream;

	/* Where the last frames of head and body go, for the next job. Empty if the head stays. */
	struct view next_head;
	/* An integrator has no head, but a sum for each channel. The next is NULL with no body. */
	double *sums, *next_sums;
};

/*
 * Consecutive frames of one output, all made with one response.
 *
 * An integrator adds up the body from position `newest` on. Its first window holds `remainder`
 * frames already, and the input's `sums` are theirs unless that is 0. It writes each window that it
 * completes as a frame, and the sums of what is left, if any, to `next_sums`.
 */
struct job_output {
	struct response *response; /* NULL if there is nothing to do */
	struct view view;
	int64_t newest; /* input position of the first frame's newest sample */
	uint64_t phase; /* tuning phase of the first frame */
	uint64_t remainder; /* a resampler's: the first frame's number * down, modulo up */
};

struct job {
	struct job_input input;
	struct job_output *outputs; /* one for each output of the plan */
	/* Of the first stage's job: one for each later stage, which run after it in that order. */
	struct job *later;
	uint64_t ticket; /* the GPU engine's completion ticket; 0 once the job is done */
};

/* The job of @stage, within that of the first stage. */
static inline const struct job *job_of_stage(const struct job *job, const struct plan *stage)
{
	return stage->number ? &job->later[stage->number - 1] : job;
}

static inline struct range input_head(const struct job_input *input)
{
	return (struct range){ 0, (int64_t)input->head.frames };
}

static inline struct range input_body(const struct job_input *input)
{
	return (struct range){ (int64_t)input->head.frames,
			       (int64_t)(input->head.frames + input->body.frames) };
}

/* The input position of the newest sample of frame @frame. Sets *@remainder as in @job_out. */
static inline int64_t newest_of(const struct plan_output *output, const struct job_output *job_out,
				size_t frame, uint64_t *remainder)
{
	uint64_t steps;

	*remainder = 0;
	if (output->decimation)
		return job_out->newest + (int64_t)frame * (int64_t)output->decimation;
	steps = dmaring_ratio_divide(ratio_inverse(output->ratio), frame, remainder);
	*remainder += job_out->remainder;
	steps += *remainder / output->ratio.up;
	*remainder %= output->ratio.up;
	return job_out->newest + (int64_t)steps;
}

/* How many frames have their newest sample before @position, if @job_out had no end. */
static inline uint64_t frames_before_position(const struct plan_output *output,
					      const struct job_output *job_out, int64_t position)
{
	uint64_t frames, rest, down = output->ratio.down;

	if (position <= job_out->newest)
		return 0;
	frames = dmaring_ratio_divide(output->ratio, position - job_out->newest, &rest);
	return rest >= job_out->remainder ? frames + (rest > job_out->remainder) :
					    frames - (job_out->remainder - rest) / down;
}

/* The input positions that @count frames, from frame @first on, depend on. */
static inline struct range input_needed(const struct plan_output *output,
					const struct job_output *job_out, size_t first,
					size_t count)
{
	uint64_t remainder;

	return (struct range){ newest_of(output, job_out, first, &remainder) -
				       (int64_t)job_out->response->order,
			       newest_of(output, job_out, first + count - 1, &remainder) + 1 };
}

struct view_copy {
	struct view to, from;
};

/* Part 0 or 1 of the copy that fills `next_head`: from the head, or from the body. */
static inline struct view_copy next_head_copy(const struct job_input *input, int part)
{
	size_t fresh = min_u64(input->body.frames, input->next_head.frames);
	size_t kept = input->next_head.frames - fresh, frames = part ? fresh : kept;
	const struct view *from = part ? &input->body : &input->head;

	return (struct view_copy){ view_slice(&input->next_head, part ? kept : 0, frames),
				   view_slice(from, from->frames - frames, frames) };
}

/* The input position that the first frame is aligned with: its newest sample, less the advance. */
static inline int64_t first_position(const struct job_output *job_out)
{
	return job_out->newest - (int64_t)job_out->response->advance;
}

/* The stream index that the job's earliest frame is aligned with; with no frames, its span's. */
static inline uint64_t job_first_index(const struct plan *plan, const struct job *job)
{
	int64_t first = INT64_MAX;

	for (size_t i = 0; i < plan->output_count; i++) {
		if (job->outputs[i].response && first_position(&job->outputs[i]) < first)
			first = first_position(&job->outputs[i]);
	}
	return job->input.index + (first == INT64_MAX ? input_body(&job->input).from : first);
}

#endif /* DMARING_DSP_JOB_H */
