// SPDX-License-Identifier: MIT
/*
 * The CPU engine, on FFTW. A task is one row of each channel in a group. Interleaved channels
 * share cache lines, so a group is read and written together, a tile at a time.
 */
#include "core/format.h"
#include "core/pool.h"
#include "core/util.h"
#include "cpu/rows.h"
#include "dsp/engine.h"
#include "dsp/fftw.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_GROUP 16
#define GROUP_BYTES (2 * MIB)
#define TILE_FRAMES 256
#define BLOCK_BYTES_A_THREAD (512 * KIB)
/* Rows a power of two apart would all fall in the same cache sets. */
#define ROW_PADDING_FLOATS 16

struct cpu {
	struct engine engine;
	struct pool *pool;
	fftwf_plan forward, inverse;
	size_t group;
	size_t row_floats;
	float *rows; /* for each thread: a group of rows, then one for a spectrum */
	float *turns; /* the tuning of each output of a segment, relative to its first */
	const struct job *job;
	atomic_bool saw_non_finite;
};

struct task {
	const struct cpu *cpu;
	const struct plan *plan;
	const struct job *job;
	float *rows;
	size_t first_channel, channels;
};

static struct cpu *cpu_of(struct engine *engine)
{
	return container_of(engine, struct cpu, engine);
}

static float *row_of(const struct task *task, size_t channel)
{
	return task->rows + (channel - task->first_channel) * task->cpu->row_floats;
}

/* Stores @tile of one channel at @to, as every second float, or both for complex input. */
static void load_tile(const struct task *task, size_t channel, struct range tile, float *to)
{
	const struct plan *plan = task->plan;
	const struct job *job = task->job;
	struct range head = range_meet(tile, job_head(job)), body = range_meet(tile, job_body(job));
	size_t parts = format_parts(plan->in.format), bytes = format_word_bytes(plan->in.format);
	bool contiguous = parts == 2 && job->body.frame_stride == 2 * bytes && !job->offsets;

	for (size_t part = 0; part < parts; part++) {
		size_t word = channel * parts + part;
		double offset = job->offsets ? job->offsets[word] : 0;

		if (range_length(head) + range_length(body) < range_length(tile)) {
			for (size_t i = 0; i < range_length(tile); i++)
				to[2 * i + part] = (float)(0 - offset);
		}
		for (int64_t i = head.from; i < head.to; i++)
			to[2 * (i - tile.from) + part] =
				(float)(job->head[i * plan->head_words + word] - offset);
	}
	for (size_t part = 0; range_length(body) && part < (contiguous ? 1 : parts); part++) {
		const char *from =
			view_at(&job->body, body.from - job->head_frames, plan->select[channel]);
		float *start = to + 2 * (body.from - tile.from);

		if (contiguous)
			dmaring_decode_f32(&plan->in, from, bytes, 2 * range_length(body), 0, start,
					   1);
		else
			dmaring_decode_f32(&plan->in, from + part * bytes, job->body.frame_stride,
					   range_length(body),
					   job->offsets ? job->offsets[channel * parts + part] : 0,
					   start + part, 2);
	}
}

static size_t tile_frames(const struct task *task)
{
	return task->channels > 1 ? TILE_FRAMES : task->plan->fft_size;
}

/* Loads what @count outputs from @first need. The rest of the row is zero already. */
static void load_segment(const struct task *task, size_t first, size_t count, size_t lane)
{
	struct range needed = job_needs(task->plan, task->job, first, count);
	int64_t row_start = needed.from - (int64_t)(task->plan->lead - task->plan->reach);
	int64_t step = (int64_t)tile_frames(task);

	for (int64_t from = needed.from; from < needed.to; from += step) {
		struct range tile = range_meet((struct range){ from, from + step }, needed);

		for (size_t c = task->first_channel; c < task->first_channel + task->channels; c++)
			load_tile(task, c, tile, row_of(task, c) + 2 * (from - row_start) + lane);
	}
}

static void clear_rows(const struct task *task, size_t count)
{
	const struct plan *plan = task->plan;
	size_t from = plan->lead - plan->reach, to = from;

	/* Complex input overwrites all that its outputs need; real input, only half of it. */
	if (plan->in.format & DMARING_FORMAT_COMPLEX)
		to = plan->lead + (count - 1) * plan->decimation + 1;
	for (size_t c = task->first_channel; c < task->first_channel + task->channels; c++) {
		memset(row_of(task, c), 0, 2 * from * sizeof(float));
		memset(row_of(task, c) + 2 * to, 0, 2 * (plan->fft_size - to) * sizeof(float));
	}
}

/* Leaves the row's @count outputs, side by side, where the first of them falls. */
static void filter_row(const struct task *task, float *row, size_t first, size_t count)
{
	const struct plan *plan = task->plan;
	const struct cpu *cpu = task->cpu;
	float *spectrum = task->rows + cpu->group * cpu->row_floats;
	float *outputs = row + 2 * (plan->lead / plan->fold);

	if (plan_transforms(plan)) {
		fftwf_execute_dft(cpu->forward, (fftwf_complex *)row, (fftwf_complex *)spectrum);
		dmaring_row_multiply(spectrum, plan->spectrum, plan->fft_size, plan->fold);
		fftwf_execute_dft(cpu->inverse, (fftwf_complex *)spectrum, (fftwf_complex *)row);
	} else {
		dmaring_row_multiply(row, plan->spectrum, plan->fft_size, 1);
	}
	if (plan->decimation > plan->fold)
		dmaring_row_pick(outputs, outputs, plan->decimation / plan->fold, count);
	if (plan->tunes) {
		double complex start =
			phase_rotation(task->job->phase + first * plan->output_phase_step);

		dmaring_row_rotate(outputs, cpu->turns,
				   (float[]){ (float)creal(start), (float)cimag(start) }, count);
	}
}

/* The slow way out: in float64, with the response to the channel's offset added back. */
static void store_wide(const struct task *task, size_t channel, const float *from, size_t first,
		       size_t count)
{
	const struct plan *plan = task->plan;
	const struct job *job = task->job;
	size_t in_parts = format_parts(plan->in.format), parts = format_parts(plan->out.format);
	double complex response = 0;

	if (job->offsets)
		response = plan->offset_gain *
			   (job->offsets[channel * in_parts] +
			    (in_parts == 2 ? I * job->offsets[2 * channel + 1] : 0));
	for (size_t i = 0; i < count; i++) {
		char *sample = view_at(&job->out, first + i, channel);
		double complex added = response;

		if (plan->tunes && job->offsets)
			added *= phase_rotation(job->phase + (first + i) * plan->output_phase_step);
		for (size_t part = 0; part < parts; part++) {
			double value = from[2 * i + part] + (part ? cimag(added) : creal(added));

			if (format_is_f64(plan->out.format))
				((double *)sample)[part] = value;
			else
				((float *)sample)[part] = (float)value;
		}
	}
}

static void store_tile(const struct task *task, size_t channel, const float *from, size_t first,
		       size_t count)
{
	const struct view *out = &task->job->out;
	float *to = (float *)view_at(out, first, channel);
	size_t stride = out->frame_stride / sizeof(float);

	if (task->job->offsets || format_is_f64(task->plan->out.format)) {
		store_wide(task, channel, from, first, count);
	} else if (task->plan->lanes == 2) {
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
	size_t start = 2 * (task->plan->lead / task->plan->fold) + lane, step = tile_frames(task);

	for (size_t done = 0; done < count; done += step) {
		for (size_t c = task->first_channel; c < task->first_channel + task->channels; c++)
			store_tile(task, c, row_of(task, c) + start + 2 * done, first + done,
				   min_u64(step, count - done));
	}
}

static void run_task(void *context, size_t number, unsigned int worker)
{
	struct cpu *cpu = context;
	const struct plan *plan = cpu->engine.plan;
	size_t groups = div_up(plan->out.channels, cpu->group), each = plan->segment_outputs;
	size_t first = number / groups * plan_row_outputs(plan);
	size_t count = min_u64(cpu->job->out.frames - first, plan_row_outputs(plan));
	struct task task = {
		.cpu = cpu,
		.plan = plan,
		.job = cpu->job,
		.rows = cpu->rows + worker * (cpu->group + 1) * cpu->row_floats,
		.first_channel = number % groups * cpu->group,
	};

	task.channels = min_u64(cpu->group, plan->out.channels - task.first_channel);
	clear_rows(&task, count);
	for (size_t lane = 0; lane * each < count; lane++)
		load_segment(&task, first + lane * each, min_u64(each, count - lane * each), lane);
	for (size_t c = task.first_channel; c < task.first_channel + task.channels; c++) {
		if ((plan->in.format & DMARING_FORMAT_FLOAT) &&
		    dmaring_row_scrub(row_of(&task, c), 2 * plan->fft_size))
			atomic_store(&cpu->saw_non_finite, true);
		filter_row(&task, row_of(&task, c), first, min_u64(each, count));
	}
	for (size_t lane = 0; lane * each < count; lane++)
		store_segment(&task, first + lane * each, min_u64(each, count - lane * each), lane);
}

static int cpu_start(struct engine *engine, struct job *job, unsigned int slot)
{
	struct cpu *cpu = cpu_of(engine);
	const struct plan *plan = engine->plan;

	(void)slot;
	cpu->job = job;
	dmaring_pool_run(cpu->pool, run_task, cpu,
			 div_up(job->out.frames, plan_row_outputs(plan)) *
				 div_up(plan->out.channels, cpu->group));
	job->saw_non_finite = atomic_exchange(&cpu->saw_non_finite, false);
	return 0;
}

static void cpu_close(struct engine *engine)
{
	struct cpu *cpu = cpu_of(engine);

	dmaring_pool_close(cpu->pool);
	dmaring_fft_destroy(cpu->forward);
	dmaring_fft_destroy(cpu->inverse);
	fftwf_free(cpu->rows);
	free(cpu->turns);
	free(cpu);
}

static const struct engine_ops cpu_ops = {
	.name = "cpu",
	.start = cpu_start,
	.close = cpu_close,
};

static int prepare(struct cpu *cpu, unsigned int threads)
{
	const struct plan *plan = cpu->engine.plan;
	uint64_t bytes = (uint64_t)threads * (cpu->group + 1) * cpu->row_floats * sizeof(float);
	size_t turn_count = plan->tunes ? plan->segment_outputs : 0;

	cpu->rows = bytes < SIZE_MAX ? fftwf_malloc(bytes) : NULL;
	cpu->turns = calloc(turn_count + 1, 2 * sizeof(float));
	if (!cpu->rows || !cpu->turns)
		return dmaring_fail(
			ENOMEM,
			"no memory for transforms of %zu on %u threads. Use fewer --threads",
			plan->fft_size, threads);
	memset(cpu->rows, 0, bytes);
	for (size_t i = 0; i < turn_count; i++) {
		double complex turn = phase_rotation(i * plan->output_phase_step);

		cpu->turns[2 * i] = (float)creal(turn);
		cpu->turns[2 * i + 1] = (float)cimag(turn);
	}
	cpu->forward = dmaring_fft_plan(plan->fft_size, cpu->rows, cpu->rows + cpu->row_floats,
					FFTW_FORWARD);
	cpu->inverse = dmaring_fft_plan(plan->fft_size / plan->fold, cpu->rows,
					cpu->rows + cpu->row_floats, FFTW_BACKWARD);
	if (!cpu->forward || !cpu->inverse)
		return dmaring_fail(ENOMEM, "FFTW cannot plan a transform of %zu", plan->fft_size);
	return dmaring_pool_open(&cpu->pool, threads);
}

int dmaring_cpu_open(struct engine **engine, const struct plan *plan, unsigned int threads)
{
	struct cpu *cpu = calloc(1, sizeof(*cpu));
	size_t length;
	int ret;

	if (!cpu)
		return dmaring_fail_memory();
	cpu->row_floats = 2 * plan->fft_size + ROW_PADDING_FLOATS;
	cpu->group =
		min_u64(div_up(plan->out.channels, threads),
			min_u64(MAX_GROUP, div_up(GROUP_BYTES, cpu->row_floats * sizeof(float))));
	cpu->engine = (struct engine){
		.ops = &cpu_ops,
		.plan = plan,
		.queue_depth = 1,
		.block_frames = dmaring_plan_block_frames(plan, threads * BLOCK_BYTES_A_THREAD,
							  threads * cpu->group),
	};
	dmaring_plan_describe(plan, "FFTW", cpu->engine.path, sizeof(cpu->engine.path));
	length = strlen(cpu->engine.path);
	snprintf(cpu->engine.path + length, sizeof(cpu->engine.path) - length, ", %u thread%s",
		 threads, threads == 1 ? "" : "s");
	ret = prepare(cpu, threads);
	if (ret) {
		cpu_close(&cpu->engine);
		return ret;
	}
	*engine = &cpu->engine;
	return 0;
}
