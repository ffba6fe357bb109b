// SPDX-License-Identifier: MIT
/* Moves a block from the job's input to lines of floats, and from such lines to an output. */
#include "dsp/cpu/lines.h"
#include "dsp/cpu/task.h"

static bool reads_in_place(const struct task *task)
{
	const struct job_input *input = task->group->input;
	struct range body = input_body(input);

	/* A decimator starts to read up to a vector early. */
	if (task->fft->method == &dmaring_method_decimator)
		body.from += MAX_LANES;
	return task->start >= body.from && task->start + (int64_t)task->fft->in_frames <= body.to &&
	       task->group->summing != SUM_SAMPLES &&
	       is_native(task, task->group->ctx->in->format, &input->body);
}

/* Input that no frame needs is set to 0: after a float64 offset, padding would be a big step. */
void dmaring_task_read(struct task *task, bool repairs)
{
	const struct output_group *group = task->group;
	size_t reads = (task->count - 1) * group->workload.decimation + group->workload.order + 1;
	const struct range all = { task->start, task->start + (int64_t)task->fft->in_frames };
	const struct lines lines = { .kernels = group->ctx->kernels,
				     .output = group->members->output,
				     .first_channel = task->first_channel,
				     .channels = task->channels,
				     .floats = task->in_lines,
				     .pitch = group->in_pitch,
				     .offsets = task->offsets };

	task->is_staged = repairs || !reads_in_place(task);
	task->is_split =
		task->is_staged && (repairs || task->fft->method != &dmaring_method_decimator ||
				    !dmaring_lines_load_pairs(&lines, group->input, all));
	if (!task->is_split)
		return;
	dmaring_lines_load(
		&lines, group->input, all,
		range_intersect((struct range){ task->start, task->start + (int64_t)reads },
				group->needs));
	if (repairs)
		dmaring_lines_zero_non_finite(&lines, task->fft->in_frames, task->had_nan);
}

/* The response to the float64 offset of the task's input @channel. */
static double complex offset_response(const struct task *task, size_t member, size_t channel)
{
	const struct output_group *group = task->group;
	const double *offsets = task->offsets + channel * task->parts;
	size_t set =
		group->members[member].output->tap_sets > 1 ? task->first_channel + channel : 0;

	/* glibc defines CMPLX() for GCC alone. */
	return group->cache->prepared[member].offset_gains[set] *
	       __builtin_complex(offsets[0], task->parts == 2 ? offsets[1] : 0.0);
}

static double complex constant_of(const struct task *task, size_t member, size_t channel)
{
	double complex constant = offset_response(task, member, channel);

	for (size_t c = 1; task->group->summing && c < task->inputs; c++)
		constant += offset_response(task, member, c);
	return constant;
}

/* The response to a float64 offset must be rotated too, and in float64. */
static void store_with_rotated_offset(const struct task *task, const struct plan_output *output,
				      const struct job_output *job_out, size_t channel,
				      double complex constant, const float *re)
{
	double complex step = phase_rotation(job_out->response->output_phase_step), added = 0;
	const float *im = re + task->group->out_pitch;

	for (size_t i = 0; i < job_out->view.frames; i++, added *= step) {
		void *sample = view_at(&job_out->view, i, task->first_channel + channel);

		if (i % PHASOR_FRAMES == 0)
			added = constant * phase_rotation(job_out->phase +
							  i * job_out->response->output_phase_step);
		if (format_is_f64(output->stream.format)) {
			((double *)sample)[0] = re[i] + creal(added);
			((double *)sample)[1] = im[i] + cimag(added);
		} else {
			((float *)sample)[0] = (float)(re[i] + creal(added));
			((float *)sample)[1] = (float)(im[i] + cimag(added));
		}
	}
}

void dmaring_task_rotate(const struct task *task, const struct job_output *job_out,
			 const float *phasors, float *lines)
{
	size_t pitch = task->group->out_pitch;

	for (size_t done = 0; done < job_out->view.frames; done += PHASOR_FRAMES) {
		double complex phasor = phase_rotation(job_out->phase +
						       done * job_out->response->output_phase_step);
		const float start[] = { (float)creal(phasor), (float)cimag(phasor) };

		for (size_t c = 0; c < task->channels; c++)
			task->group->ctx->kernels->rotate(
				lines + 2 * c * pitch + done, lines + (2 * c + 1) * pitch + done,
				phasors, phasors + PHASOR_FRAMES, start,
				min_u64(PHASOR_FRAMES, job_out->view.frames - done));
	}
}

void dmaring_task_store(const struct task *task, size_t member, const struct job_output *job_out,
			float *lines)
{
	const struct output_group *group = task->group;
	const struct plan_output *output = group->members[member].output;
	size_t parts = format_parts(output->stream.format);
	bool has_offsets = format_is_f64(group->ctx->in->format);
	double constants[2 * MAX_TASK_CHANNELS];

	for (size_t c = 0; has_offsets && c < task->channels; c++) {
		double complex constant = constant_of(task, member, c);

		memcpy(&constants[c * parts], &constant, parts * sizeof(double));
		if (job_out->response->rotates)
			store_with_rotated_offset(task, output, job_out, c, constant,
						  lines + 2 * c * group->out_pitch);
	}
	if (has_offsets && job_out->response->rotates)
		return;
	dmaring_lines_store(&(struct lines){ .kernels = group->ctx->kernels,
					     .output = output,
					     .first_channel = task->first_channel,
					     .channels = task->channels,
					     .floats = lines,
					     .pitch = group->out_pitch,
					     .offsets = has_offsets ? constants : NULL },
			    &job_out->view);
}
