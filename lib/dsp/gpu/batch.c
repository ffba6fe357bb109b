// SPDX-License-Identifier: MIT
/* Lists the uploads, launches and downloads of one batch. state.h has the whole picture. */
#include "dsp/gpu/state.h"

#include "core/format.h"
#include "dsp/gpu/stage.h"

/* Up to this size, kernels that access host memory directly are faster than copies. */
#define SMALL_BATCH_BYTES (256 * KIB)
#define MAX_POSITION (INT64_C(1) << 30)

/* One stage's part of a batch. */
struct batch {
	struct gpu *gpu;
	struct slot *slot;
	const struct plan *stage;
	const struct batch_range *range;
	const struct job_input *input;
	struct range needed; /* by any frame, padding included. Kernels count from its start */
	struct kernel_input kernel_in; /* the fields that all kernel plans share */
};

static const struct job_output *job_output(const struct batch *batch,
					   const struct plan_output *output)
{
	return &batch->range->job->outputs[output - batch->stage->outputs];
}

/* The frames of @output that are in the batch. A later stage has all its job's. */
static struct range frames_of(const struct batch *batch, const struct plan_output *output)
{
	const struct job_output *job_out = job_output(batch, output);
	struct range all = { 0, (int64_t)job_out->view.frames }, newest = batch->range->newest;

	if (batch->stage->producer || !all.to)
		return all;
	if (!range_length(group_inputs(batch->gpu, output, batch->range->group)))
		return (struct range){ 0 };
	return range_intersect(
		all, (struct range){ (int64_t)frames_before_position(output, job_out, newest.from),
				     (int64_t)frames_before_position(output, job_out, newest.to) });
}

/* The input that @output reads in the batch. Empty if it has nothing to do. */
static struct range needs_of(const struct batch *batch, const struct plan_output *output)
{
	const struct job_output *job_out = job_output(batch, output);
	struct range frames = frames_of(batch, output);

	if (output->kind == DMARING_STAGE_INTEGRATE && job_out->response)
		return (struct range){ job_out->newest, input_body(batch->input).to };
	if (!range_length(frames))
		return frames;
	return input_needed(output, job_out, frames.from, range_length(frames));
}

static int32_t position_of(const struct batch *batch, int64_t in_input)
{
	int64_t position = in_input - batch->needed.from;

	return (int32_t)(position < -MAX_POSITION ?
				 -MAX_POSITION :
				 (position > MAX_POSITION ? MAX_POSITION : position));
}

static struct view narrowed(const struct view *view, struct range frames, struct range channels)
{
	struct view slice = view_slice(view, frames.from, range_length(frames));

	if (slice.frames)
		slice.data += channels.from * view->channel_stride;
	return slice;
}

/* A view of @frames in the slot's host pages. */
static struct view slot_view(const struct batch *batch, size_t offset,
			     const struct dmaring_stream *stream, size_t frames, bool planar)
{
	return view_of(stream, batch->slot->host + offset, frames,
		       planar ? frames * dmaring_format_sample_bytes(stream->format) : 0);
}

/* The device address that corresponds to @host in the slot. */
static cuda_address on_card(const struct slot *slot, const char *host)
{
	return (slot->is_small ? slot->pin.mapped : slot->device) + (host - slot->host);
}

static struct pin pin_of(const struct batch *batch, const char *host, size_t stride,
			 const struct rows *rows)
{
	return dmaring_buffers_pin(batch->gpu->buffers, host,
				   (rows->count - 1) * stride + rows->bytes);
}

static void upload(struct batch *batch, const struct dmaring_stream *stream, const struct view *to,
		   const struct view *from)
{
	struct slot *slot = batch->slot;
	struct rows rows = views_rows(stream, to, from);

	if (slot->is_small || to->planar != from->planar ||
	    !pin_of(batch, from->data, rows.from_stride, &rows).start) {
		dmaring_view_copy(batch->gpu->pool, stream, to, from);
		from = to;
		rows = views_rows(stream, to, from);
	}
	if (!slot->is_small)
		slot->uploads[slot->upload_count++] = (struct copy){ .to = on_card(slot, to->data),
								     .from = (uintptr_t)from->data,
								     .rows = rows };
}

static struct kernel_view kernel_view_of(const struct batch *batch, const struct view *view,
					 uint64_t data, struct range place)
{
	return (struct kernel_view){ .data = data,
				     .channel_stride = view->channel_stride,
				     .frame_stride = view->frame_stride,
				     .from = position_of(batch, place.from),
				     .to = position_of(batch, place.to) };
}

static uint32_t packing_of(const struct dmaring_stream *stream, const struct kernel_view *body)
{
	size_t word_bytes = format_word_bytes(stream->format);

	if ((stream->format & DMARING_FORMAT_BIG_ENDIAN) ||
	    (body->data | body->channel_stride) % dmaring_format_sample_bytes(stream->format))
		return PACKED_NOT;
	if (!(stream->format & DMARING_FORMAT_COMPLEX))
		return word_bytes == 4 ? PACKED_32 : (word_bytes == 2 ? PACKED_16 : PACKED_NOT);
	if (stream->format == DMARING_CF32_LE)
		return PACKED_FLOAT_PAIR;
	return word_bytes == 2 ? PACKED_16_PAIR : (word_bytes == 1 ? PACKED_8_PAIR : PACKED_NOT);
}

/* Device memory and links are read where they are. */
static void locate_input(struct batch *batch, struct range present)
{
	const struct job_input *input = batch->input;
	const struct view *views[] = { &input->head, &input->body };
	const struct range places[] = { input_head(input), input_body(input) };
	struct kernel_view *in_place[] = { &batch->kernel_in.head, &batch->kernel_in.body };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range some = range_intersect(present, places[i]);
		struct view from =
			view_slice(views[i], some.from - places[i].from, range_length(some));

		*in_place[i] = kernel_view_of(
			batch, &from,
			batch->stage->producer ? mirror_of(batch->gpu, batch->stage, from.data) :
						 (uintptr_t)from.data,
			some);
	}
}

/* Host input is uploaded as one body, with the history joined to the span. */
static void upload_input(struct batch *batch, struct range present)
{
	const struct job_input *input = batch->input;
	const struct view *views[] = { &input->head, &input->body };
	const struct range places[] = { input_head(input), input_body(input) };
	struct range channels = dmaring_gpu_group_inputs(batch->gpu, batch->range->group);
	struct dmaring_stream stream = batch->stage->in;
	struct view all;

	stream.channels = range_length(channels);
	all = slot_view(batch, 0, &stream, range_length(present),
			views[input->body.frames > 0]->planar);
	batch->kernel_in.body = kernel_view_of(
		batch, &all, on_card(batch->slot, all.data) - channels.from * all.channel_stride,
		present);
	batch->kernel_in.head.from = batch->kernel_in.head.to = INT32_MIN;
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range some = range_intersect(present, places[i]);
		struct range frames = { some.from - places[i].from, some.to - places[i].from };
		struct view to, from;

		if (!range_length(some))
			continue;
		to = view_slice(&all, some.from - present.from, range_length(some));
		from = narrowed(views[i], frames, channels);
		upload(batch, &stream, &to, &from);
	}
}

static void describe_input(struct batch *batch)
{
	const struct dmaring_stream *stream = &batch->stage->in;
	struct field field = stream_field(stream);
	struct kernel_input *kernel_in = &batch->kernel_in;

	kernel_in->first = position_of(batch, 0);
	kernel_in->last = position_of(batch, input_body(batch->input).to - 1);
	kernel_in->non_finite = batch->gpu->non_finite;
	kernel_in->tiles = batch->gpu->tiles;
	kernel_in->packing = packing_of(stream, &kernel_in->body);
	kernel_in->word_bytes = format_word_bytes(stream->format);
	kernel_in->parts = format_parts(stream->format);
	kernel_in->is_float = !!(stream->format & DMARING_FORMAT_FLOAT);
	kernel_in->big_endian = !!(stream->format & DMARING_FORMAT_BIG_ENDIAN);
	kernel_in->left = field.left;
	kernel_in->mask = field.mask;
	kernel_in->flip = field.flip;
}

/* Equally spaced outputs of equal length, as a bank's often are, merge into one 2D copy. */
static void add_download(struct slot *slot, struct copy copy)
{
	struct copy *last =
		slot->download_count ? &slot->downloads[slot->download_count - 1] : NULL;
	struct rows rows;

	if (last && copy.rows.count == 1 && copy.buffer == last->buffer &&
	    copy.rows.bytes == last->rows.bytes && copy.to > last->to && copy.from > last->from) {
		rows = last->rows;
		if (rows.count == 1) {
			rows.to_stride = copy.to - last->to;
			rows.from_stride = copy.from - last->from;
		}
		if (copy.to == last->to + rows.count * rows.to_stride &&
		    copy.from == last->from + rows.count * rows.from_stride) {
			rows.count++;
			last->rows = rows;
			return;
		}
	}
	slot->downloads[slot->download_count++] = copy;
}

/* Returns where the kernel is to write what belongs in @to. */
static struct view place_output(struct batch *batch, const struct plan_output *output,
				const struct dmaring_stream *stream, const struct view *to,
				uint64_t *address)
{
	struct slot *slot = batch->slot;
	struct copy copy = { .to = (uintptr_t)to->data };
	struct pin pin = { 0 };
	struct view from;

	*address = output->next ? mirror_of(batch->gpu, output->next, to->data) : copy.to;
	if (batch->gpu->on_device || output->next || !to->frames)
		return *to;
	from = slot_view(batch, batch->gpu->outputs[output->number].offset, stream, to->frames,
			 to->planar);
	*address = copy.from = on_card(slot, from.data);
	copy.rows = views_rows(stream, to, &from);
	/* A card that shares our page tables could write to a buffer even after it is replaced. */
	if (!batch->gpu->card.shares_page_tables)
		pin = pin_of(batch, to->data, copy.rows.to_stride, &copy.rows);
	if (slot->is_small ? pin.mapped : pin.start != NULL) {
		copy.buffer = pin.start;
	} else {
		slot->host_copies[slot->host_copy_count++] =
			(struct host_copy){ *stream, *to, from };
		copy.to = (uintptr_t)from.data;
		copy.rows = views_rows(stream, &from, &from);
	}
	add_download(slot, copy);
	if (!slot->is_small || !copy.buffer)
		return from;
	*address = pin.mapped + (to->data - pin.start);
	return *to;
}

/* A stage that is no FIR has one response, and its table is sent when the engine opens. */
static int send_spectrum(struct gpu *gpu, const struct kernel_plan *kplan, size_t number,
			 const struct response *response)
{
	struct gpu_output *output = &gpu->outputs[number];
	int ret;

	if (output->serial == response->serial || kplan->ops || !kplan_table_bytes(kplan))
		return 0;
	output->serial = response->serial;
	ret = dmaring_gpu_table_wait(gpu);
	if (!ret)
		ret = dmaring_kplan_spectrum(kplan, response, gpu->table);
	return ret ? ret : dmaring_gpu_table_send(gpu, output->spectrum, kplan_table_bytes(kplan));
}

static struct kernel_output describe_output(struct batch *batch, const struct kernel_plan *kplan,
					    const struct plan_output *output)
{
	struct range channels = group_channels(batch->gpu, output, batch->range->group);
	const struct job_output *job_out = job_output(batch, output);
	const struct response *response = job_out->response;
	struct range frames = frames_of(batch, output);
	struct view view = narrowed(&job_out->view, frames, channels);
	struct dmaring_stream stream = output->stream;
	uint64_t address, remainder;

	stream.channels = range_length(channels);
	view = place_output(batch, output, &stream, &view, &address);
	return (struct kernel_output){
		.data = address,
		.channel_stride = view.channel_stride,
		.frame_stride = view.frame_stride,
		.word_bytes = format_word_bytes(stream.format),
		.parts = format_parts(stream.format),
		.frames = view.frames,
		.spectrum = batch->gpu->outputs[output->number].spectrum,
		.newest = position_of(batch, newest_of(output, job_out, frames.from, &remainder)),
		.delay = kplan_delay(kplan, response),
		.order = response->order,
		.decimation = output->decimation,
		.rotates = response->rotates,
		.phase = job_out->phase + frames.from * response->output_phase_step,
		.phase_step = response->output_phase_step,
		.gain = { creal(response->offset_gain), cimag(response->offset_gain) },
	};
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
	params->channels = range_length(inputs);
	params->processors = batch->gpu->card.processors;
	params->scratch = batch->gpu->scratch;
}

static void describe_fir_rows(struct launch *launch)
{
	const struct kernel_plan *kplan = launch->kplan;
	struct kernel_params *params = &launch->params;
	struct range delayed = { 0 };

	launch->newest = (struct range){ 0 };
	for (const struct kernel_output *out = params->outputs;
	     out < params->outputs + params->output_count; out++) {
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

static int write_launch(struct batch *batch, struct kernel_plan *kplan)
{
	struct launch *launch = &batch->slot->launches[batch->slot->launch_count];
	struct kernel_params *params = &launch->params;
	struct range needed = { 0 };

	launch->kplan = kplan;
	params->output_count = 0;
	for (size_t i = 0; i < kplan->member_count; i++) {
		const struct plan_output *output = kplan->members[i];
		struct range own = needs_of(batch, output);
		int ret;

		if (!range_length(own))
			continue;
		ret = send_spectrum(batch->gpu, kplan, output->number,
				    job_output(batch, output)->response);
		if (ret)
			return ret;
		needed = range_union(needed, own);
		params->outputs[params->output_count++] = describe_output(batch, kplan, output);
	}
	if (!params->output_count)
		return 0;
	describe_launch(batch, launch, needed);
	if (kplan->ops)
		describe_stage_rows(batch, launch);
	else
		describe_fir_rows(launch);
	batch->slot->launch_count++;
	return 0;
}

/* Kernels would fetch a frame over the bus again for each channel and each kernel plan. */
static bool is_small(const struct batch *batch, struct range present)
{
	const struct gpu *gpu = batch->gpu;

	return batch->slot->pin.mapped && gpu->kplan_count == 1 && !gpu->kplans->ops &&
	       gpu->plan->in.channels <= 8 &&
	       (double)range_length(present) * gpu->plan->frame_bytes <= SMALL_BATCH_BYTES;
}

/* What is needed and exists, and what padding mirrors though no frame uses it directly. */
static struct range present_input(const struct batch *batch)
{
	struct range present = batch->needed;
	int64_t end = input_body(batch->input).to;

	if (present.from < 0 && batch->input->starts_stream)
		present = range_union(present, (struct range){ 0, 1 - present.from });
	if (batch->needed.to > end && batch->input->ends_stream)
		present =
			range_union(present, (struct range){ 2 * end - 1 - batch->needed.to, end });
	return range_intersect(present, (struct range){ 0, end });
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
	struct range present;
	int ret = 0;

	for_each_stage_output(output, stage)
		batch.needed = range_union(batch.needed, needs_of(&batch, output));
	present = present_input(&batch);
	if (stage->producer || gpu->on_device) {
		locate_input(&batch, present);
	} else if (range_length(batch.needed)) {
		slot->is_small = is_small(&batch, present);
		upload_input(&batch, present);
	}
	describe_input(&batch);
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
