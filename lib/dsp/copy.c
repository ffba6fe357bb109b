// SPDX-License-Identifier: MIT
#include "dsp/copy.h"

#include "core/format.h"
#include "core/util.h"

#define CHUNK_FRAMES 256

/* One word of each of @count frames. */
static void copy_words(const struct dmaring_stream *in, const char *from, size_t from_stride,
		       size_t count, bool to_f64, char *to, size_t to_stride)
{
	double wide[CHUNK_FRAMES];
	float narrow[CHUNK_FRAMES];

	if (to_f64) {
		dmaring_decode_f64(in, from, from_stride, count, wide);
		for (size_t i = 0; i < count; i++)
			memcpy(to + i * to_stride, &wide[i], sizeof(*wide));
	} else {
		dmaring_decode_f32(in, from, from_stride, count, 0, narrow);
		for (size_t i = 0; i < count; i++)
			memcpy(to + i * to_stride, &narrow[i], sizeof(*narrow));
	}
}

/* For the imaginary parts of a real input. */
static void clear_frames(const struct dmaring_stream *stream, const struct view *view)
{
	struct rows rows = views_rows(stream, view, view);

	for (size_t i = 0; view->frames && i < rows.count; i++)
		memset(view->data + i * rows.to_stride, 0, rows.bytes);
}

/* @from starts at the first frame to copy. */
static void copy_chunk(const struct dmaring_stream *in, const struct plan_output *output,
		       const struct view *from, const struct view *to)
{
	uint32_t format = output->stream.format;

	if (format_parts(format) > format_parts(in->format))
		clear_frames(&output->stream, to);
	for (size_t channel = 0; channel < output->stream.channels; channel++) {
		for (size_t part = 0; part < format_parts(in->format); part++) {
			const char *word = view_at(from, 0, output->select[channel]);
			char *target = view_at(to, 0, channel) + part * format_word_bytes(format);

			copy_words(in, word + part * format_word_bytes(in->format),
				   from->frame_stride * output->decimation, to->frames,
				   format_is_f64(format), target, to->frame_stride);
		}
	}
}

/* After a change from zero-phase taps, the first frames may still lie in the history. */
static void copy_output(const struct dmaring_stream *in, const struct plan_output *output,
			const struct job_input *input, const struct job_output *job_out)
{
	for (size_t done = 0; done < job_out->view.frames;) {
		size_t position = (size_t)job_out->newest + done * output->decimation;
		bool in_head = position < input->head.frames;
		const struct view *part = in_head ? &input->head : &input->body;
		size_t first = in_head ? position : position - input->head.frames;
		struct view from = view_slice(part, first, part->frames - first);
		size_t count = min_u64(min_u64(job_out->view.frames - done, CHUNK_FRAMES),
				       div_up(from.frames, output->decimation));
		struct view to = view_slice(&job_out->view, done, count);

		copy_chunk(in, output, &from, &to);
		done += count;
	}
}

static bool only_selects(const struct plan_output *output)
{
	return output->kind == DMARING_STAGE_FIR && !output->next && !output->sums &&
	       output->tap_sets == 1;
}

static bool response_copies(const struct response *response)
{
	return !response->order && response->taps[0] == 1 && !response->rotates;
}

/*
 * The engines compute in float32, may use a transform where there is room for more taps, and turn
 * a sample with any part that is not finite into NaN.
 */
static bool engine_may_alter(const struct dmaring_stream *in, const struct plan_output *output)
{
	return format_is_f64(output->stream.format) || output->max_order ||
	       (in->format & DMARING_FORMAT_FLOAT);
}

void dmaring_copy_outputs(const struct plan *plan, struct job *job)
{
	for (size_t i = 0; i < plan->output_count; i++) {
		struct job_output *job_out = &job->outputs[i];

		if (!job_out->response || !only_selects(&plan->outputs[i]) ||
		    !response_copies(job_out->response) ||
		    !engine_may_alter(&plan->in, &plan->outputs[i]))
			continue;
		copy_output(&plan->in, &plan->outputs[i], &job->input, job_out);
		dmaring_response_put(job_out->response);
		*job_out = (struct job_output){ 0 };
	}
}
