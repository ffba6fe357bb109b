// SPDX-License-Identifier: MIT
/* Lists the uploads, launches and downloads of one batch. state.h has the whole picture. */
#include "dsp/gpu/batch.h"

#include "core/format.h"
#include "core/util.h"

/* Up to here, a kernel that reads and writes host memory is through sooner than copies are. */
#define SMALL_BATCH_BYTES (256 * KIB)
#define FAR_AWAY (INT64_C(1) << 30)

struct batch {
	struct gpu *gpu;
	struct stage *stage;
	const struct piece *piece;
	const struct window *window;
	struct range needed; /* by any frame, padding included. Kernels count from its start */
	struct kernel_input input; /* as far as it is the same for all routes */
};

/* The frames of an output's part that are in the piece. */
static struct range frames_of(const struct batch *batch, size_t number)
{
	const struct part *part = &batch->piece->job->parts[number];
	const struct output *output = &batch->gpu->plan->outputs[number];
	struct range from_first = { batch->piece->newest.from - part->newest,
				    batch->piece->newest.to - part->newest };
	struct range frames = { 0, (int64_t)part->out.frames };

	if (from_first.to <= 0 ||
	    !range_length(group_channels(batch->gpu, output, batch->piece->group)))
		return (struct range){ 0 };
	return range_meet(
		frames, (struct range){ from_first.from > 0 ? (int64_t)div_up(from_first.from,
									      output->decimation) :
							      0,
					(int64_t)div_up(from_first.to, output->decimation) });
}

static struct range needs_of(const struct batch *batch, size_t number)
{
	struct range frames = frames_of(batch, number);

	if (!range_length(frames))
		return frames;
	return part_needs(&batch->gpu->plan->outputs[number], &batch->piece->job->parts[number],
			  frames.from, range_length(frames));
}

static int32_t position_of(const struct batch *batch, int64_t in_window)
{
	int64_t position = in_window - batch->needed.from;

	return (int32_t)(position < -FAR_AWAY ? -FAR_AWAY :
						(position > FAR_AWAY ? FAR_AWAY : position));
}

static struct view narrowed(const struct view *view, struct range frames, struct range channels)
{
	struct view slice = view_slice(view, frames.from, range_length(frames));

	slice.data += channels.from * view->channel_stride;
	return slice;
}

/* Room for @frames in the stage's own pages. */
static struct view staged(const struct batch *batch, size_t offset,
			  const struct dmaring_stream *stream, size_t frames, bool planar)
{
	return view_of(stream, batch->stage->host + offset, frames,
		       planar ? frames * dmaring_format_sample_bytes(stream->format) : 0);
}

/* Where kernels find what is laid out at @host in the stage. */
static cuda_address on_card(const struct stage *stage, const char *host)
{
	return (stage->is_small ? stage->pin.mapped : stage->device) + (host - stage->host);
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
	struct stage *stage = batch->stage;
	struct rows rows = views_rows(stream, to, from);

	if (stage->is_small || to->planar != from->planar ||
	    !pin_of(batch, from->data, rows.from_stride, &rows).start) {
		dmaring_view_copy(batch->gpu->pool, stream, to, from);
		from = to;
		rows = views_rows(stream, to, from);
	}
	if (!stage->is_small)
		stage->uploads[stage->upload_count++] = (struct copy){
			.to = on_card(stage, to->data), .from = (uintptr_t)from->data, .rows = rows
		};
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

/* Input from the host reaches the card as one body, whether it was history or not. */
static void place_input(struct batch *batch, struct range present)
{
	const struct window *window = batch->window;
	const struct view *views[] = { &window->head, &window->body };
	const struct range places[] = { window_head(window), window_body(window) };
	struct kernel_view *in_place[] = { &batch->input.head, &batch->input.body };
	struct range channels = dmaring_gpu_group_inputs(batch->gpu, batch->piece->group);
	struct dmaring_stream stream = batch->gpu->plan->in;
	struct view all = { 0 };

	stream.channels = range_length(channels);
	if (!batch->gpu->on_device) {
		all = staged(batch, 0, &stream, range_length(present),
			     views[window->body.frames > 0]->planar);
		batch->input.body = kernel_view_of(batch, &all,
						   on_card(batch->stage, all.data) -
							   channels.from * all.channel_stride,
						   present);
		batch->input.head.from = batch->input.head.to = INT32_MIN;
	}
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range some = range_meet(present, places[i]);
		struct range frames = { some.from - places[i].from, some.to - places[i].from };
		struct view to, from = view_slice(views[i], frames.from, range_length(frames));

		if (batch->gpu->on_device) {
			*in_place[i] = kernel_view_of(batch, &from, (uintptr_t)from.data, some);
		} else if (from.frames) {
			to = view_slice(&all, some.from - present.from, from.frames);
			from = narrowed(views[i], frames, channels);
			upload(batch, &stream, &to, &from);
		}
	}
}

static void describe_input(struct batch *batch)
{
	const struct dmaring_stream *stream = &batch->gpu->plan->in;
	struct field field = stream_field(stream);
	struct kernel_input *input = &batch->input;

	input->first = position_of(batch, 0);
	input->last = position_of(batch, window_body(batch->window).to - 1);
	input->non_finite = batch->gpu->non_finite;
	input->tiles = batch->gpu->tiles;
	input->packing = packing_of(stream, &input->body);
	input->word_bytes = format_word_bytes(stream->format);
	input->parts = format_parts(stream->format);
	input->is_float = !!(stream->format & DMARING_FORMAT_FLOAT);
	input->big_endian = !!(stream->format & DMARING_FORMAT_BIG_ENDIAN);
	input->left = field.left;
	input->mask = field.mask;
	input->flip = field.flip;
}

/* Outputs of one length that lie equally far apart, as a bank's often do, make one copy. */
static void add_download(struct stage *stage, struct copy copy)
{
	struct copy *last =
		stage->download_count ? &stage->downloads[stage->download_count - 1] : NULL;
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
	stage->downloads[stage->download_count++] = copy;
}

/* Returns where the kernel is to write what belongs in @to. */
static struct view place_output(struct batch *batch, size_t number,
				const struct dmaring_stream *stream, const struct view *to,
				uint64_t *address)
{
	struct stage *stage = batch->stage;
	struct copy copy = { .to = (uintptr_t)to->data };
	struct pin pin = { 0 };
	struct view from;

	*address = copy.to;
	if (batch->gpu->on_device)
		return *to;
	from = staged(batch, batch->gpu->outputs[number].offset, stream, to->frames, to->planar);
	*address = copy.from = on_card(stage, from.data);
	copy.rows = views_rows(stream, to, &from);
	/* A card that follows our page tables would find a buffer even after it was replaced. */
	if (!batch->gpu->card.shares_page_tables)
		pin = pin_of(batch, to->data, copy.rows.to_stride, &copy.rows);
	if (stage->is_small ? pin.mapped : pin.start != NULL) {
		copy.buffer = pin.start;
	} else {
		stage->deliveries[stage->delivery_count++] =
			(struct delivery){ *stream, *to, from };
		copy.to = (uintptr_t)from.data;
		copy.rows = views_rows(stream, &from, &from);
	}
	add_download(stage, copy);
	if (!stage->is_small || !copy.buffer)
		return from;
	*address = pin.mapped + (to->data - pin.start);
	return *to;
}

static int send_spectrum(struct gpu *gpu, const struct route *route, size_t number,
			 const struct response *response)
{
	struct gpu_output *output = &gpu->outputs[number];
	int ret;

	if (output->serial == response->serial || route->method == METHOD_ONE_TAP)
		return 0;
	output->serial = response->serial;
	ret = dmaring_gpu_table_wait(gpu);
	if (!ret)
		ret = dmaring_route_spectrum(route, response, gpu->table);
	return ret ? ret :
		     dmaring_gpu_table_send(gpu, output->spectrum,
					    route_spectrum_points(route) * sizeof(float[2]));
}

static struct kernel_output describe_output(struct batch *batch, const struct route *route,
					    size_t number, struct range channels)
{
	const struct output *output = &batch->gpu->plan->outputs[number];
	const struct part *part = &batch->piece->job->parts[number];
	const struct response *response = part->response;
	struct range frames = frames_of(batch, number);
	struct view view = narrowed(&part->out, frames, channels);
	struct dmaring_stream stream = output->stream;
	uint64_t address;

	stream.channels = range_length(channels);
	view = place_output(batch, number, &stream, &view, &address);
	return (struct kernel_output){
		.data = address,
		.channel_stride = view.channel_stride,
		.frame_stride = view.frame_stride,
		.word_bytes = format_word_bytes(stream.format),
		.parts = format_parts(stream.format),
		.frames = view.frames,
		.spectrum = batch->gpu->outputs[number].spectrum,
		.newest = position_of(batch,
				      part->newest + frames.from * (int64_t)output->decimation),
		.delay = route_delay(route, response),
		.reach = response->reach,
		.decimation = output->decimation,
		.rotates = response->rotates,
		.phase = part->phase + frames.from * response->output_phase_step,
		.phase_step = response->output_phase_step,
		.gain = { creal(response->offset_gain), cimag(response->offset_gain) },
	};
}

static void describe_rows(const struct batch *batch, struct launch *launch, struct range channels)
{
	const struct route *route = launch->route;
	struct kernel_params *params = &launch->params;
	struct range needed = { 0 }, delayed = { 0 };

	launch->newest = (struct range){ 0 };
	for (const struct kernel_output *out = params->outputs;
	     out < params->outputs + params->output_count; out++) {
		int64_t first = out->newest,
			end = first + (int64_t)(out->frames - 1) * out->decimation + 1;

		launch->newest = range_join(launch->newest, (struct range){ first, end });
		needed = range_join(needed, (struct range){ first - out->reach, end });
		delayed =
			range_join(delayed, (struct range){ first + out->delay, end + out->delay });
	}
	params->in = batch->input;
	params->in.ticket = ++batch->gpu->tickets;
	params->in.from = (int32_t)needed.from;
	params->in.to = (int32_t)needed.to;
	params->in.mirrors_start = route->output->reflects && batch->window->starts_stream;
	params->in.mirrors_end = route->output->reflects && batch->window->ends_stream;
	if (batch->gpu->plan->in.channels > 1 || channels.to > 1)
		params->in.select = route->select + channels.from * sizeof(uint32_t);
	params->in.offsets = route->offsets;
	params->start = (int32_t)(delayed.from - (int64_t)route->lead);
	params->step = route->step;
	params->lead = route->lead;
	params->size = route->size;
	params->fold_shift = __builtin_ctzl(route->fold);
	params->lanes = route_lanes(route);
	params->channels = range_length(channels);
	params->rows =
		route->method == METHOD_ONE_TAP ?
			div_up((uint64_t)params->outputs->frames * params->channels, route->size) :
			div_up(range_length(delayed), route_row_frames(route)) * params->channels;
	params->processors = batch->gpu->card.processors;
	params->shared_turns = route->shared_turns;
	params->column_turns = route->column_turns;
	params->scratch = batch->gpu->scratch;
	params->folded = params->scratch + route->size * 2 * sizeof(float);
}

static int write_launch(struct batch *batch, struct route *route)
{
	struct launch *launch = &batch->stage->launches[batch->stage->launch_count];
	struct range channels = group_channels(batch->gpu, route->output, batch->piece->group);
	struct kernel_params *params = &launch->params;

	launch->route = route;
	params->output_count = 0;
	for (size_t i = 0; i < route->member_count; i++) {
		size_t number = route->members[i];
		int ret;

		if (!range_length(frames_of(batch, number)))
			continue;
		ret = send_spectrum(batch->gpu, route, number,
				    batch->piece->job->parts[number].response);
		if (ret)
			return ret;
		params->outputs[params->output_count++] =
			describe_output(batch, route, number, channels);
	}
	if (params->output_count) {
		describe_rows(batch, launch, channels);
		batch->stage->launch_count++;
	}
	return 0;
}

/* Kernels would fetch a frame over the bus again for each channel of it, and for each route. */
static bool is_small(const struct batch *batch, struct range present)
{
	const struct gpu *gpu = batch->gpu;

	return batch->stage->pin.mapped && gpu->route_count == 1 && gpu->plan->in.channels <= 8 &&
	       (double)range_length(present) * dmaring_plan_frame_bytes(gpu->plan) <=
		       SMALL_BATCH_BYTES;
}

int dmaring_gpu_batch_write(struct gpu *gpu, struct stage *stage, const struct piece *piece)
{
	struct batch batch = {
		.gpu = gpu, .stage = stage, .piece = piece, .window = &piece->job->window
	};
	struct range present;
	int ret = 0;

	stage->upload_count = stage->download_count = 0;
	stage->launch_count = stage->delivery_count = 0;
	for (size_t i = 0; i < gpu->plan->output_count; i++)
		batch.needed = range_join(batch.needed, needs_of(&batch, i));
	if (!range_length(batch.needed))
		return 0;
	/*
	 * A mirrored start may need samples that no frame reaches by itself. A mirrored end cannot.
	 */
	present = batch.needed;
	if (present.from < 0 && batch.window->starts_stream)
		present = range_join(present, (struct range){ 0, 1 - present.from });
	present = range_meet(present, (struct range){ 0, window_body(batch.window).to });
	stage->is_small = is_small(&batch, present);
	place_input(&batch, present);
	describe_input(&batch);
	for (size_t i = 0; !ret && i < gpu->route_count; i++)
		ret = write_launch(&batch, &gpu->routes[i]);
	return ret;
}
