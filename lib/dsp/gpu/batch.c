// SPDX-License-Identifier: MIT
/* Lists the launches of one batch, stage by stage. state.h has the whole picture. */
#include "dsp/gpu/batch.h"

#include "dsp/gpu/matrix.h"
#include "dsp/gpu/stage.h"

/* The input that @output reads in the batch. Empty if it has nothing to do. */
static struct range needs_of(const struct batch *batch, const struct plan_output *output)
{
	const struct job_output *job_out = job_output(batch, output);
	struct range frames = frames_of(batch, output);

	if (!job_out->response)
		return (struct range){ 0 };
	if (output->kind == DMARING_STAGE_INTEGRATE)
		return (struct range){ job_out->newest, input_body(batch->input).to };
	if (!range_length(frames))
		return frames;
	return input_needed(output, job_out, frames.from, range_length(frames));
}

/* What every kind of stage needs. */
static void describe_launch(const struct batch *batch, struct launch *launch, struct range needed)
{
	const struct kernel_plan *kplan = launch->kplan;
	struct range inputs = group_inputs(batch->gpu, kplan->output, batch->range->group);
	struct kernel_params *params = &launch->params;

	params->in = batch->kernel_in;
	params->in.launch_id = ++batch->gpu->last_launch_id;
	params->in.from = position_of(batch, needed.from);
	params->in.to = position_of(batch, needed.to);
	params->in.mirrors_start = kplan->output->reflects && batch->input->starts_stream;
	params->in.mirrors_end = kplan->output->reflects && batch->input->ends_stream;
	if (batch->stage->in.channels > 1 || inputs.to > 1)
		params->in.select = kplan->select + inputs.from * sizeof(uint32_t);
	params->in.offsets = kplan->offsets;
	params->in.output_offsets = kplan->output_offsets;
	params->channels = kplan_row_channels(kplan, range_length(inputs));
	params->processors = batch->gpu->card.processors;
	params->scratch = batch->gpu->scratch;
}

static void describe_fir_rows(struct launch *launch, const struct kernel_output *outputs)
{
	const struct kernel_plan *kplan = launch->kplan;
	struct kernel_params *params = &launch->params;
	struct range delayed = { 0 };

	launch->newest = (struct range){ 0 };
	for (const struct kernel_output *out = outputs; out < outputs + params->output_count;
	     out++) {
		int64_t first = out->newest,
			end = first + (int64_t)(out->frames - 1) * out->decimation + 1;

		launch->newest = range_union(launch->newest, (struct range){ first, end });
		delayed = range_union(delayed,
				      (struct range){ first + out->delay, end + out->delay });
	}
	params->start = (int32_t)(delayed.from - (int64_t)kplan->lead);
	params->step = kplan->step;
	params->lead = kplan->lead;
	params->size = kplan->size;
	params->fold_shift = __builtin_ctzl(kplan->fold);
	params->lanes = kplan_lanes(kplan);
	params->rows =
		kplan->method == METHOD_ONE_TAP ?
			div_up((uint64_t)params->outputs->frames * params->channels, kplan->size) :
			div_up(range_length(delayed), kplan_row_frames(kplan)) * params->channels;
	params->shared_twiddles = kplan->shared_twiddles;
	params->column_twiddles = kplan->column_twiddles;
	params->folded = params->scratch + kplan->size * 2 * sizeof(float);
}

static void describe_stage_rows(const struct batch *batch, struct launch *launch)
{
	const struct plan_output *output = launch->kplan->output;
	const struct stage_launch part = {
		.job_out = job_output(batch, output),
		.first_frame = frames_of(batch, output).from,
		.index = batch->input->index + batch->needed.from,
		.sums = mirror_of(batch->gpu, batch->stage, batch->input->sums),
		.next_sums = mirror_of(batch->gpu, batch->stage, batch->input->next_sums),
	};

	launch->kplan->ops->describe_rows(launch->kplan, &part, &launch->params);
}

/* A matrix has more outputs than the parameters hold, so they are listed in the slot. */
static struct kernel_output *outputs_of(const struct batch *batch, struct launch *launch)
{
	return launch->kplan->method == METHOD_MATRIX ?
		       (struct kernel_output *)(batch->slot->host + launch->kplan->list_offset) :
		       launch->params.outputs;
}

static void describe_matrix(const struct batch *batch, struct launch *launch)
{
	const char *list = (const char *)outputs_of(batch, launch);
	struct kernel_params *params = &launch->params;
	struct slot *slot = batch->slot;

	params->matrix = (struct matrix_params){ summed_channels(launch->kplan->output),
						 matrix_spectrum_lines(launch->kplan) };
	params->output_list = on_card(slot, list);
	slot->uploads[slot->upload_count++] =
		copy_of(params->output_list, (uintptr_t)list,
			params->output_count * sizeof(struct kernel_output));
}

/* The filter writes terms in place of its output, which becomes the second, for their sum. */
static void describe_terms(const struct batch *batch, struct launch *launch)
{
	struct kernel_output *terms = launch->params.outputs;

	terms[1] = terms[0];
	terms->data = batch->gpu->terms;
	terms->word_bytes = term_word_bytes(launch->kplan->output);
	terms->frame_stride = terms->parts * terms->word_bytes;
	terms->channel_stride = (uint64_t)terms->frames * terms->frame_stride;
}

static void add_output(struct batch *batch, struct launch *launch, const struct plan_output *output)
{
	struct kernel_output out = dmaring_batch_place_output(batch, launch->kplan, output);
	struct kernel_params *params = &launch->params;

	if (launch->kplan->method == METHOD_MATRIX)
		params->output_count = dmaring_matrix_list(
			launch->kplan, &out, outputs_of(batch, launch), params->output_count);
	else
		params->outputs[params->output_count++] = out;
}

static int write_launch(struct batch *batch, struct kernel_plan *kplan)
{
	struct launch *launch = &batch->slot->launches[batch->slot->launch_count];
	struct kernel_params *params = &launch->params;
	struct range needed = { 0 };

	launch->kplan = kplan;
	params->output_count = params->output_list = 0;
	for (size_t i = 0; i < kplan->member_count; i++) {
		const struct plan_output *output = kplan->members[i];
		struct range own = needs_of(batch, output);
		int ret = 0;

		if (!range_length(own))
			continue;
		if (!kplan->ops)
			ret = dmaring_gpu_spectra_send(batch->gpu, kplan, output,
						       job_output(batch, output)->response);
		if (ret)
			return ret;
		needed = range_union(needed, own);
		add_output(batch, launch, output);
	}
	if (!params->output_count)
		return 0;
	describe_launch(batch, launch, needed);
	if (kplan->ops)
		describe_stage_rows(batch, launch);
	else
		describe_fir_rows(launch, outputs_of(batch, launch));
	if (kplan->method == METHOD_MATRIX)
		describe_matrix(batch, launch);
	else if (kplan_has_terms(kplan))
		describe_terms(batch, launch);
	batch->slot->launch_count++;
	return 0;
}

/* Writes the launches of @stage, whose kernel plans start at *@kplan, and moves that past them. */
static int write_stage(struct gpu *gpu, struct slot *slot, const struct plan *stage,
		       const struct batch_range *range, struct kernel_plan **kplan)
{
	struct batch batch = { .gpu = gpu,
			       .slot = slot,
			       .stage = stage,
			       .range = range,
			       .input = &range->job->input };
	int ret = 0;

	for_each_stage_output(output, stage)
		batch.needed = range_union(batch.needed, needs_of(&batch, output));
	dmaring_batch_place_input(&batch);
	for (; !ret && *kplan < gpu->kplans + gpu->kplan_count && (*kplan)->output->plan == stage;
	     ++*kplan)
		ret = write_launch(&batch, *kplan);
	return ret;
}

int dmaring_gpu_batch_write(struct gpu *gpu, struct slot *slot, const struct batch_range *range)
{
	struct kernel_plan *kplan = gpu->kplans;
	int ret;

	slot->upload_count = slot->save_count = slot->download_count = 0;
	slot->launch_count = slot->host_copy_count = 0;
	slot->is_small = false;
	ret = write_stage(gpu, slot, gpu->plan, range, &kplan);
	for (const struct plan *stage = gpu->plan->later; !ret && range->is_last && stage;
	     stage = stage->later) {
		const struct batch_range all = { .job = job_of_stage(range->job, stage) };

		ret = write_stage(gpu, slot, stage, &all, &kplan);
		dmaring_gpu_state_write(gpu, slot, stage, all.job);
	}
	gpu->has_state |= range->is_last;
	return ret;
}
