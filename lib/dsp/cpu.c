// SPDX-License-Identifier: MIT
/*
 * The CPU engine, on FFTW. A task is one row of each channel in a group. Interleaved channels
 * share cache lines, so a group is read and written together, a tile at a time.
 */
#include "dsp/cpu.h"

#include "core/error.h"
#include "core/format.h"
#include "core/util.h"
#include "cpu/rows.h"
#include "dsp/fftw.h"
#include "dsp/segments.h"
#include "dsp/unpack.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_GROUP 16
#define GROUP_BYTES (2 * MIB)
#define TILE_FRAMES 256
#define BLOCK_BYTES_A_THREAD (512 * KIB)
/* Rows a power of two apart would all fall in the same cache sets. */
#define ROW_PADDING_FLOATS 16

/* What one output needs. */
struct route {
	const struct dmaring_stream *in;
	const struct output *output;
	struct segments segments;
	fftwf_plan forward, inverse;
	size_t group;
	size_t row_floats;
	float *rows; /* for each thread: a group of rows, then one for a spectrum */
	double *offsets; /* two for each channel */

	uint64_t serial; /* of the response that the next two are for */
	float *spectrum;
	float *turns; /* the tuning of each output of a segment, relative to its first */

	const struct window *window;
	const struct part *part;
	atomic_bool saw_non_finite;
};

struct cpu {
	const struct plan *plan;
	struct pool *pool;
	size_t block_frames;
	char path[128];
	struct route routes[];
};

struct task {
	const struct route *route;
	float *rows;
	size_t first_channel, channels;
};

static float *row_of(const struct task *task, size_t channel)
{
	return task->rows + (channel - task->first_channel) * task->route->row_floats;
}

static size_t tile_frames(const struct task *task)
{
	return task->channels > 1 ? TILE_FRAMES : task->route->segments.fft_size;
}

/* Loads what @count outputs from @first need. The rest of the row is zero already. */
static void load_segment(const struct task *task, size_t first, size_t count, size_t lane)
{
	const struct route *route = task->route;
	struct range needed = part_needs(route->output, route->part, first, count);
	int64_t row_start =
		needed.from - (int64_t)(route->segments.lead - route->part->response->reach);
	int64_t step = (int64_t)tile_frames(task);
	size_t parts = format_parts(route->in->format);

	for (int64_t from = needed.from; from < needed.to; from += step) {
		struct range tile = range_meet((struct range){ from, from + step }, needed);

		for (size_t c = task->first_channel; c < task->first_channel + task->channels;
		     c++) {
			for (size_t i = 0; i < parts; i++)
				dmaring_window_unpack(
					route->in, route->window, route->output->reflects,
					route->output->select[c] * parts + i, tile,
					route->offsets[2 * c + i],
					row_of(task, c) + 2 * (from - row_start) + lane + i, 2);
		}
	}
}

/* Leaves the row's @count outputs, side by side, where the first of them falls. */
static void filter_row(const struct task *task, float *row, size_t first, size_t count)
{
	const struct route *route = task->route;
	const struct segments *segments = &route->segments;
	const struct response *response = route->part->response;
	float *spectrum = task->rows + route->group * route->row_floats;
	float *outputs = row + 2 * (segments->lead / segments->fold);

	if (route->output->max_reach) {
		fftwf_execute_dft(route->forward, (fftwf_complex *)row, (fftwf_complex *)spectrum);
		dmaring_row_multiply(spectrum, route->spectrum, segments->fft_size, segments->fold);
		fftwf_execute_dft(route->inverse, (fftwf_complex *)spectrum, (fftwf_complex *)row);
	} else {
		dmaring_row_multiply(row, route->spectrum, segments->fft_size, 1);
	}
	if (route->output->decimation > segments->fold)
		dmaring_row_pick(outputs, outputs, route->output->decimation / segments->fold,
				 count);
	if (response->rotates) {
		double complex start =
			phase_rotation(route->part->phase + first * response->output_phase_step);

		dmaring_row_rotate(outputs, route->turns,
				   (float[]){ (float)creal(start), (float)cimag(start) }, count);
	}
}

/* The slow way out: in float64, with the response to the channel's offset added back. */
static void store_wide(const struct route *route, size_t channel, const float *from, size_t first,
		       size_t count)
{
	const struct part *part = route->part;
	uint32_t format = route->output->stream.format;
	double complex constant =
		part->response->offset_gain *
		(route->offsets[2 * channel] + I * route->offsets[2 * channel + 1]);

	for (size_t i = 0; i < count; i++) {
		char *sample = view_at(&part->out, first + i, channel);
		double complex added = constant;

		if (part->response->rotates && constant != 0)
			added *= phase_rotation(part->phase +
						(first + i) * part->response->output_phase_step);
		for (size_t k = 0; k < format_parts(format); k++) {
			double value = from[2 * i + k] + (k ? cimag(added) : creal(added));

			if (format_is_f64(format))
				((double *)sample)[k] = value;
			else
				((float *)sample)[k] = (float)value;
		}
	}
}

static void store_tile(const struct route *route, size_t channel, const float *from, size_t first,
		       size_t count)
{
	const struct view *out = &route->part->out;
	float *to = (float *)view_at(out, first, channel);
	size_t stride = out->frame_stride / sizeof(float);

	if (format_is_f64(route->in->format) || format_is_f64(route->output->stream.format)) {
		store_wide(route, channel, from, first, count);
	} else if (route->output->lanes == 2) {
		for (size_t i = 0; i < count; i++)
			to[i * stride] = from[2 * i];
	} else if (stride == 2) {
		memcpy(to, from, 2 * count * sizeof(float));
	} else {
		for (size_t i = 0; i < count; i++)
			memcpy(&to[i * stride], &from[2 * i], 2 * sizeof(float));
	}
}

static void store_segment(const struct task *task, size_t first, size_t count, size_t lane)
{
	const struct segments *segments = &task->route->segments;
	size_t start = 2 * (segments->lead / segments->fold) + lane, step = tile_frames(task);

	for (size_t done = 0; done < count; done += step) {
		for (size_t c = task->first_channel; c < task->first_channel + task->channels; c++)
			store_tile(task->route, c, row_of(task, c) + start + 2 * done, first + done,
				   min_u64(step, count - done));
	}
}

static size_t row_outputs(const struct route *route)
{
	return route->segments.outputs * route->output->lanes;
}

static void run_task(void *context, size_t number, unsigned int worker)
{
	struct route *route = context;
	size_t channels = route->output->stream.channels, groups = div_up(channels, route->group);
	size_t first = number / groups * row_outputs(route), each = route->segments.outputs;
	size_t count = min_u64(route->part->out.frames - first, row_outputs(route));
	struct task task = {
		.route = route,
		.rows = route->rows + worker * (route->group + 1) * route->row_floats,
		.first_channel = number % groups * route->group,
	};

	task.channels = min_u64(route->group, channels - task.first_channel);
	memset(task.rows, 0, task.channels * route->row_floats * sizeof(float));
	for (size_t lane = 0; lane * each < count; lane++)
		load_segment(&task, first + lane * each, min_u64(each, count - lane * each), lane);
	for (size_t c = task.first_channel; c < task.first_channel + task.channels; c++) {
		if ((route->in->format & DMARING_FORMAT_FLOAT) &&
		    dmaring_row_scrub(row_of(&task, c), 2 * route->segments.fft_size))
			atomic_store(&route->saw_non_finite, true);
		filter_row(&task, row_of(&task, c), first, min_u64(each, count));
	}
	for (size_t lane = 0; lane * each < count; lane++)
		store_segment(&task, first + lane * each, min_u64(each, count - lane * each), lane);
}

static int prepare_response(struct route *route, const struct response *response)
{
	size_t size = route->segments.fft_size;

	for (size_t i = 0; response->rotates && i < route->segments.outputs; i++) {
		double complex turn = phase_rotation(i * response->output_phase_step);

		route->turns[2 * i] = (float)creal(turn);
		route->turns[2 * i + 1] = (float)cimag(turn);
	}
	route->serial = response->serial;
	if (route->output->max_reach)
		return dmaring_response_spectrum(response, size, 0, route->spectrum);
	/* One tap needs no transform. */
	for (size_t i = 0; i < size; i++) {
		route->spectrum[2 * i] = (float)creal(response->tuned[0]);
		route->spectrum[2 * i + 1] = (float)cimag(response->tuned[0]);
	}
	return 0;
}

static int run_part(struct cpu *cpu, struct route *route, const struct window *window,
		    const struct part *part)
{
	const struct output *output = route->output;
	size_t parts = format_parts(route->in->format);

	if (route->serial != part->response->serial) {
		int ret = prepare_response(route, part->response);

		if (ret)
			return ret;
	}
	route->window = window;
	route->part = part;
	for (size_t c = 0; c < output->stream.channels; c++) {
		for (size_t i = 0; i < parts; i++)
			route->offsets[2 * c + i] = dmaring_window_offset(
				route->in, window, output->select[c] * parts + i);
	}
	dmaring_pool_run(cpu->pool, run_task, route,
			 div_up(part->out.frames, row_outputs(route)) *
				 div_up(output->stream.channels, route->group));
	if (atomic_exchange(&route->saw_non_finite, false)) {
		for (size_t c = 0; c < output->stream.channels; c++)
			dmaring_part_spoil(route->in, window, output, part, c);
	}
	return 0;
}

int dmaring_cpu_run(struct cpu *cpu, const struct job *job)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < cpu->plan->output_count; i++) {
		if (job->parts[i].response)
			ret = run_part(cpu, &cpu->routes[i], &job->window, &job->parts[i]);
	}
	return ret;
}

const char *dmaring_cpu_path(const struct cpu *cpu)
{
	return cpu->path;
}

size_t dmaring_cpu_block_frames(const struct cpu *cpu)
{
	return cpu->block_frames;
}

static int open_route(struct route *route, const struct plan *plan, const struct output *output,
		      unsigned int threads)
{
	struct segments segments = dmaring_segments_choose(plan, output);
	uint64_t bytes;

	route->in = &plan->in;
	route->output = output;
	route->segments = segments;
	route->row_floats = 2 * segments.fft_size + ROW_PADDING_FLOATS;
	route->group =
		min_u64(div_up(output->stream.channels, threads),
			min_u64(MAX_GROUP, div_up(GROUP_BYTES, route->row_floats * sizeof(float))));
	bytes = (uint64_t)threads * (route->group + 1) * route->row_floats * sizeof(float);
	route->rows = bytes < SIZE_MAX ? fftwf_malloc(bytes) : NULL;
	route->spectrum = fftwf_alloc_real(2 * segments.fft_size);
	route->turns = calloc(segments.outputs, 2 * sizeof(float));
	route->offsets = calloc(output->stream.channels, 2 * sizeof(double));
	if (!route->rows || !route->spectrum || !route->turns || !route->offsets)
		return dmaring_fail(
			ENOMEM,
			"no memory for transforms of %zu on %u threads. Use fewer --threads",
			segments.fft_size, threads);
	memset(route->rows, 0, bytes);
	route->forward = dmaring_fft_plan(segments.fft_size, route->rows,
					  route->rows + route->row_floats, FFTW_FORWARD);
	route->inverse = dmaring_fft_plan(segments.fft_size / segments.fold, route->rows,
					  route->rows + route->row_floats, FFTW_BACKWARD);
	if (!route->forward || !route->inverse)
		return dmaring_fail(ENOMEM, "FFTW cannot plan a transform of %zu",
				    segments.fft_size);
	return 0;
}

int dmaring_cpu_open(struct cpu **result, const struct plan *plan, struct pool *pool,
		     unsigned int threads)
{
	struct cpu *cpu = calloc(1, sizeof(*cpu) + plan->output_count * sizeof(*cpu->routes));

	if (!cpu)
		return dmaring_fail_memory();
	cpu->plan = plan;
	cpu->pool = pool;
	for (size_t i = 0; i < plan->output_count; i++) {
		struct route *route = &cpu->routes[i];
		int ret = open_route(route, plan, &plan->outputs[i], threads);

		if (ret) {
			dmaring_cpu_close(cpu);
			return ret;
		}
		cpu->block_frames = max_u64(
			cpu->block_frames,
			dmaring_plan_block_frames(plan, threads * BLOCK_BYTES_A_THREAD,
						  row_outputs(route) * route->output->decimation));
	}
	snprintf(cpu->path, sizeof(cpu->path),
		 "FFTW overlap-save in transforms of %zu, %u thread%s",
		 cpu->routes->segments.fft_size, threads, threads == 1 ? "" : "s");
	*result = cpu;
	return 0;
}

void dmaring_cpu_close(struct cpu *cpu)
{
	if (!cpu)
		return;
	for (struct route *route = cpu->routes; route < cpu->routes + cpu->plan->output_count;
	     route++) {
		dmaring_fft_destroy(route->forward);
		dmaring_fft_destroy(route->inverse);
		fftwf_free(route->rows);
		fftwf_free(route->spectrum);
		free(route->turns);
		free(route->offsets);
	}
	free(cpu);
}
