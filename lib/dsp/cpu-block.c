// SPDX-License-Identifier: MIT
/*
 * A thread's task: takes blocks from the window, through the team's method, to the outputs.
 *
 * Float32 samples that lie side by side are read and written where they are. All others pass
 * through lines of floats, one for each word of a frame.
 */
#include "cpu/rows.h"
#include "dsp/cpu-team.h"
#include "dsp/unpack.h"

/* Of interleaved frames, so that their cache lines last until all their words are moved. */
#define TILE_FRAMES 256

struct task {
	const struct team *team;
	const struct shape *shape;
	const uint32_t *select; /* from its first channel */
	size_t first_channel, channels;
	size_t first_member, members;
	size_t parts; /* of the input */
	double offsets[2 * MAX_GROUP]; /* for each line of input */
	float *in_lines, *out_lines, *work, *kept;
	struct ahead ahead;

	size_t first, count; /* the block's frames */
	int64_t start; /* of its input, in the window */
	bool is_staged;
};

static size_t kept_pitch(const struct team *team)
{
	return team->layouts->shape.kept_floats + 2 * team->crew * team->layouts->shape.sum_floats;
}

uint64_t dmaring_team_scratch_floats(const struct team *team)
{
	uint64_t each = (uint64_t)format_parts(team->tools->in->format) * team->in_pitch +
			2 * team->out_pitch + kept_pitch(team);

	return team->group * each + team->layouts->shape.work_floats;
}

static enum word_type word_type_of(uint32_t format)
{
	if (format & DMARING_FORMAT_FLOAT)
		return format_is_f64(format) ? WORD_F64 : WORD_F32;
	return (enum word_type)(format_word_bytes(format) - 1);
}

/* Can the method take or give @format's samples where they are in @view? */
static bool is_native(const struct task *task, uint32_t format, const struct view *view)
{
	bool is_complex = format == DMARING_CF32_LE && task->parts == 2 && task->shape->size;

	return (format == DMARING_RF32_LE || is_complex) &&
	       view->frame_stride == dmaring_format_sample_bytes(format) &&
	       ((uintptr_t)view->data | view->channel_stride) % sizeof(float) == 0;
}

/* The slow way, which knows the padding: @range of @channels from number @first. */
static void unpack_slowly(const struct task *task, size_t first, size_t channels,
			  struct range range)
{
	const struct team *team = task->team;

	for (size_t line = first * task->parts;
	     range_length(range) && line < (first + channels) * task->parts; line++)
		dmaring_window_unpack(
			team->tools->in, team->window, team->members->output->reflects,
			task->select[line / task->parts] * task->parts + line % task->parts, range,
			task->offsets[line],
			task->in_lines + line * team->in_pitch + (range.from - task->start), 1);
}

/* Unpacks @range, which @view has from position @place on. */
static void unpack_view(const struct task *task, const struct view *view, int64_t place,
			struct range range)
{
	const struct team *team = task->team;
	const struct dmaring_stream *in = team->tools->in;
	struct field field = stream_field(in);

	for (size_t first = 0, run; first < task->channels; first += run) {
		size_t channel = task->select[first], done;
		struct words words = {
			.data = view_at(view, range.from - place, channel),
			.frames = range_length(range),
			.frame_bytes = view->frame_stride,
			.type = word_type_of(in->format),
			.big_endian = in->format & DMARING_FORMAT_BIG_ENDIAN,
			.left = field.left,
			.mask = field.mask,
			.flip = field.flip,
			.offsets = task->offsets + first * task->parts,
		};

		for (run = 1; !view->planar && first + run < task->channels &&
			      task->select[first + run] == channel + run;)
			run++;
		words.count = run * task->parts;
		done = team->tools->kernels->unpack(
			&words, view_at(view, view->frames, view->planar ? channel : 0),
			task->in_lines + first * task->parts * team->in_pitch +
				(range.from - task->start),
			team->in_pitch);
		unpack_slowly(task, first, run,
			      (struct range){ range.from + (int64_t)done, range.to });
	}
}

static size_t tile_frames(const struct task *task, const struct view *view)
{
	return task->channels > 1 && !view->planar ? TILE_FRAMES : SIZE_MAX / 4;
}

/* What no frame needs is zero: under a float64 offset, padding would be a large step. */
static void stage(struct task *task)
{
	const struct team *team = task->team;
	const struct view *views[] = { &team->window->head, &team->window->body };
	const struct range places[] = { window_head(team->window), window_body(team->window) };
	size_t reads = (task->count - 1) * team->demand.decimation + team->demand.reach + 1;
	struct range range = range_meet((struct range){ task->start, task->start + (int64_t)reads },
					team->needs);
	size_t from = range.from - task->start, to = range.to - task->start;

	for (size_t line = 0; line < task->channels * task->parts; line++) {
		float *floats = task->in_lines + line * team->in_pitch;

		memset(floats, 0, from * sizeof(float));
		memset(floats + to, 0, (task->shape->span - to) * sizeof(float));
	}
	unpack_slowly(task, 0, task->channels, range_meet(range, (struct range){ INT64_MIN, 0 }));
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct range rest = range_meet(range, places[i]);

		while (range_length(rest)) {
			int64_t end = rest.from + (int64_t)min_u64(range_length(rest),
								   tile_frames(task, views[i]));

			unpack_view(task, views[i], places[i].from,
				    (struct range){ rest.from, end });
			rest.from = end;
		}
	}
	unpack_slowly(task, 0, task->channels,
		      range_meet(range, (struct range){ places[1].to, INT64_MAX }));
	task->is_staged = true;
}

static bool reads_in_place(const struct task *task)
{
	const struct window *window = task->team->window;
	struct range body = window_body(window);

	return task->start >= body.from && task->start + (int64_t)task->shape->span <= body.to &&
	       is_native(task, task->team->tools->in->format, &window->body);
}

static struct piece piece_of(struct task *task, size_t channel)
{
	const struct team *team = task->team;
	struct piece piece = {
		.team = team,
		.first_member = task->first_member,
		.members = task->members,
		.count = min_u64(task->count, task->shape->segment),
		.work = task->work,
		.kept = task->kept + channel * kept_pitch(team),
		.ahead = &task->ahead,
	};

	if (task->is_staged)
		piece.in.re = task->in_lines + channel * task->parts * team->in_pitch;
	else
		piece.in.re = (float *)view_at(&team->window->body,
					       task->start - window_body(team->window).from,
					       task->select[channel]);
	if (task->parts == 1 && task->shape->size)
		piece.in.im = piece.in.re + task->shape->segment * team->demand.decimation;
	else if (task->parts == 2 && task->is_staged)
		piece.in.im = piece.in.re + team->in_pitch;
	return piece;
}

/* The frames of the block that are @member's, as a part of their own. */
static struct part part_in_block(const struct task *task, const struct member *member)
{
	struct part part = *member->part;
	size_t from = max_u64(task->first, member->first) - member->first;
	size_t to = max_u64(task->first + task->count, member->first) - member->first;

	to = min_u64(to, part.out.frames);
	part.out = view_slice(&part.out, from, to > from ? to - from : 0);
	part.newest += (int64_t)from * (int64_t)member->output->decimation;
	part.phase += from * part.response->output_phase_step;
	return part;
}

static double complex constant_of(const struct task *task, const struct part *part, size_t channel)
{
	const double *offsets = task->offsets + channel * task->parts;

	return part->response->offset_gain * CMPLX(offsets[0], task->parts == 2 ? offsets[1] : 0);
}

/* The response to an offset turns too, and needs float64 for that. */
static void store_turning(const struct task *task, const struct output *output,
			  const struct part *part, size_t channel, const float *re)
{
	double complex step = phase_rotation(part->response->output_phase_step), added = 0;
	const float *im = re + task->team->out_pitch;

	for (size_t i = 0; i < part->out.frames; i++, added *= step) {
		void *sample = view_at(&part->out, i, task->first_channel + channel);

		if (i % TURN_FRAMES == 0)
			added = constant_of(task, part, channel) *
				phase_rotation(part->phase + i * part->response->output_phase_step);
		if (format_is_f64(output->stream.format)) {
			((double *)sample)[0] = re[i] + creal(added);
			((double *)sample)[1] = im[i] + cimag(added);
		} else {
			((float *)sample)[0] = (float)(re[i] + creal(added));
			((float *)sample)[1] = (float)(im[i] + cimag(added));
		}
	}
}

static void rotate(const struct task *task, const struct part *part, const float *turns,
		   float *lines)
{
	size_t pitch = task->team->out_pitch;

	for (size_t done = 0; done < part->out.frames; done += TURN_FRAMES) {
		double complex turn =
			phase_rotation(part->phase + done * part->response->output_phase_step);
		const float start[] = { (float)creal(turn), (float)cimag(turn) };

		for (size_t c = 0; c < task->channels; c++)
			task->team->tools->kernels->rotate(
				lines + 2 * c * pitch + done, lines + (2 * c + 1) * pitch + done,
				turns, turns + TURN_FRAMES, start,
				min_u64(TURN_FRAMES, part->out.frames - done));
	}
}

static void store(const struct task *task, const struct output *output, const struct part *part,
		  const float *lines)
{
	const struct team *team = task->team;
	size_t parts = format_parts(output->stream.format), tile = tile_frames(task, &part->out);
	size_t run = part->out.planar ? 1 : task->channels;
	bool has_offsets = format_is_f64(team->tools->in->format);
	double constants[2 * MAX_GROUP];

	for (size_t c = 0; has_offsets && c < task->channels; c++) {
		double complex constant = constant_of(task, part, c);

		memcpy(&constants[c * parts], &constant, parts * sizeof(double));
		if (part->response->rotates)
			store_turning(task, output, part, c, lines + 2 * c * team->out_pitch);
	}
	if (has_offsets && part->response->rotates)
		return;
	/* A frame of one tile's width or less is whole after one sweep. */
	if (run * parts <= team->tools->kernels->lanes)
		tile = part->out.frames;
	for (size_t done = 0; done < part->out.frames; done += tile) {
		for (size_t c = 0; c < task->channels; c += run) {
			struct words words = {
				.data = view_at(&part->out, done, task->first_channel + c),
				.frames = min_u64(tile, part->out.frames - done),
				.frame_bytes = part->out.frame_stride,
				.count = run * parts,
				.type = word_type_of(output->stream.format),
				.offsets = has_offsets ? constants + c * parts : NULL,
			};

			team->tools->kernels->pack(&words,
						   lines + c * parts * team->out_pitch + done,
						   team->out_pitch);
		}
	}
}

static bool writes_in_place(const struct task *task, const struct output *output,
			    const struct part *part)
{
	return part->out.frames == task->shape->block && !part->response->rotates &&
	       task->shape->segment % task->team->tools->kernels->lanes == 0 &&
	       !format_is_f64(task->team->tools->in->format) &&
	       is_native(task, output->stream.format, &part->out);
}

static bool finish_member(struct task *task, size_t number)
{
	const struct team *team = task->team;
	const struct member *member = &team->members[number];
	const struct part part = part_in_block(task, member);
	size_t parts = format_parts(member->output->stream.format);
	float *lines = task->out_lines + (max_u64(task->first, member->first) - task->first);
	bool in_place = writes_in_place(task, member->output, &part), is_finite = true;

	if (!part.out.frames)
		return true;
	for (size_t c = 0; c < task->channels; c++) {
		struct piece piece = piece_of(task, c);

		for (size_t filter = 0; filter < filters_of(team->tools, member->output);
		     filter++) {
			struct samples out = {
				task->out_lines + (c * parts + filter) * team->out_pitch, NULL
			};

			if (in_place)
				out.re = (float *)view_at(&part.out, 0, task->first_channel + c);
			if (task->parts == 1)
				out.im = out.re + task->shape->segment;
			else if (!in_place)
				out.im = out.re + team->out_pitch;
			is_finite &= task->shape->method->finish(&piece, number, filter, out);
		}
	}
	if (part.response->rotates)
		rotate(task, &part, team->layouts->forms[number].turns, lines);
	if (!in_place)
		store(task, member->output, &part, lines);
	return is_finite;
}

static bool filter_block(struct task *task)
{
	bool is_finite = true;

	for (size_t c = 0; task->shape->method->analyse && c < task->channels; c++) {
		struct piece piece = piece_of(task, c);

		task->shape->method->analyse(&piece);
	}
	for (size_t i = task->first_member; i < task->first_member + task->members; i++) {
		if (task->team->members[i].part)
			is_finite &= finish_member(task, i);
	}
	return is_finite;
}

/* Filters again with zeros for what is not finite, then spoils the frames that those touch. */
static void repair_block(struct task *task)
{
	const struct team *team = task->team;
	bool spoils[MAX_GROUP] = { false };

	if (!task->is_staged)
		stage(task);
	for (size_t line = 0; line < task->channels * task->parts; line++)
		spoils[line / task->parts] |= dmaring_row_scrub(
			task->in_lines + line * team->in_pitch, task->shape->span);
	task->ahead = (struct ahead){ 0 };
	filter_block(task);
	for (size_t i = task->first_member; i < task->first_member + task->members; i++) {
		const struct member *member = &team->members[i];
		struct part part = member->part ? part_in_block(task, member) : (struct part){ 0 };

		for (size_t c = 0; part.out.frames && c < task->channels; c++) {
			if (spoils[c])
				dmaring_part_spoil(team->tools->in, team->window, member->output,
						   &part, task->first_channel + c);
		}
	}
}

/* The bytes of @frames of @view, if the task uses at least half of them. Otherwise 0. */
static size_t stretch_bytes(const struct task *task, const struct view *view, size_t frames)
{
	bool is_dense = view->planar ?
				task->channels == 1 :
				2 * task->channels * view->channel_stride >= view->frame_stride;

	return is_dense ? frames * view->frame_stride : 0;
}

/*
 * Memory is about as slow as the transforms, and too scattered in them for the CPU to foresee. So
 * the passes fetch the next block's input, and where this one's output goes.
 */
static void look_ahead(struct task *task)
{
	const struct team *team = task->team;
	const struct member *member = &team->members[task->first_member];
	int64_t end = task->start + (int64_t)task->shape->span;
	struct range body = window_body(team->window);
	struct range next =
		range_meet((struct range){ end, end + (int64_t)task->count *
								(int64_t)team->demand.decimation },
			   body);
	size_t bytes[2] = { stretch_bytes(task, &team->window->body, range_length(next)) };
	struct part part = member->part ? part_in_block(task, member) : (struct part){ 0 };

	task->ahead = (struct ahead){ .at = { (uintptr_t)task->work, (uintptr_t)task->work } };
	if (bytes[0])
		task->ahead.at[0] = (uintptr_t)view_at(&team->window->body, next.from - body.from,
						       task->select[0]);
	if (part.out.frames && team->demand.decimation <= 2) {
		bytes[1] = stretch_bytes(task, &part.out, part.out.frames);
		task->ahead.at[1] = (uintptr_t)view_at(&part.out, 0, task->first_channel);
	} else {
		bytes[1] = bytes[0] /= 2;
		task->ahead.at[1] = task->ahead.at[0] + bytes[0];
	}
	for (size_t i = 0; i < 2; i++)
		task->ahead.step[i] = min_u64(
			div_up(bytes[i], task->shape->fetches * task->channels), CACHE_LINE_BYTES);
}

void dmaring_team_run(const struct team *team, size_t number, float *scratch)
{
	const struct output *output = team->members->output;
	size_t groups = div_up(output->stream.channels, team->group);
	size_t crews = div_up(team->member_count, team->crew), run = number / groups / crews;
	struct task task = {
		.team = team,
		.shape = &team->layouts->shape,
		.first_channel = number % groups * team->group,
		.first_member = number / groups % crews * team->crew,
		.parts = format_parts(team->tools->in->format),
		.in_lines = scratch,
	};

	task.select = output->select + task.first_channel;
	task.channels = min_u64(team->group, output->stream.channels - task.first_channel);
	task.members = min_u64(team->crew, team->member_count - task.first_member);
	task.out_lines = task.in_lines + team->group * task.parts * team->in_pitch;
	task.kept = task.out_lines + team->group * 2 * team->out_pitch;
	task.work = task.kept + team->group * kept_pitch(team);
	for (size_t line = 0; line < task.channels * task.parts; line++)
		task.offsets[line] = dmaring_window_offset(
			team->tools->in, team->window,
			task.select[line / task.parts] * task.parts + line % task.parts);

	task.first = run * team->run * task.shape->block;
	for (size_t i = 0; i < team->run && task.first < team->demand.frames; i++) {
		task.count = min_u64(task.shape->block, team->demand.frames - task.first);
		task.start = team->origin + (int64_t)task.first * (int64_t)team->demand.decimation;
		task.is_staged = false;
		if (!reads_in_place(&task))
			stage(&task);
		if (task.shape->fetches)
			look_ahead(&task);
		if (!filter_block(&task))
			repair_block(&task);
		task.first += task.count;
	}
}
