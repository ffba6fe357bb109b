// SPDX-License-Identifier: MIT
/*
 * The resampler on the CPU. plan.h has its formula.
 *
 * The table has a row of taps for each phase, oldest sample first. A block of a few channels is
 * staged in lines of floats, and its schedule says where each frame's samples and taps start.
 */
#include "core/error.h"
#include "dsp/cpu/group.h"
#include "dsp/cpu/lines.h"
#include "dsp/cpu/stage.h"
#include "dsp/cpu/unpack.h"

#include <stdio.h>
#include <stdlib.h>

/* Floats in all the lines of a block: of its input or its output, whichever is longer. */
#define BLOCK_FLOATS 4096
#define MIN_BLOCK_FRAMES 512
#define TASKS_PER_THREAD 3

/* Cycles for a vector of taps or samples. */
#define PRODUCT_CYCLES 1.2
#define TAPS_CYCLES 0.6
#define STAGING_CYCLES 6.0
/* And for a word or a frame of the output. */
#define SUM_CYCLES 2.5
#define SCHEDULE_CYCLES 8.0

/* What a thread keeps from block to block. */
struct worker {
	float *in_lines, *out_lines, *shares;
	uint32_t *starts, *rows;
	uint64_t remainder; /* of the first frame in the schedule */
	size_t scheduled; /* frames */
};

struct resampler {
	const struct plan_output *output;
	const struct kernels *kernels;
	struct cpu_threads threads;
	bool interpolates;
	size_t parts, tap_floats;
	size_t channels_per_task, block_frames;
	size_t in_pitch, out_pitch;
	double cycles; /* for an output frame */
	float *table, *scratch;
	struct worker *workers;

	/* For the current job. */
	const struct job_input *input;
	const struct job_output *job_out;
	size_t blocks, runs;
};

static void size_blocks(struct resampler *resampler)
{
	const struct plan_output *output = resampler->output;
	size_t channels = min_u64(output->inputs, MAX_TASK_CHANNELS / resampler->parts);
	size_t longer = max_u64(BLOCK_FLOATS / (channels * resampler->parts), MIN_BLOCK_FRAMES);
	size_t frames = (size_t)fmin(
		ratio_scale(output->ratio, (double)max_u64(longer, output->order)), (double)longer);

	frames = round_up_to(frames + 1, MAX_LANES);
	/* Blocks of whole periods all have the same schedule. */
	if (output->ratio.up <= frames)
		frames = round_down_to(frames, output->ratio.up);
	resampler->channels_per_task = channels;
	resampler->block_frames = frames;
	resampler->in_pitch = line_pitch(dmaring_ratio_ceil(ratio_inverse(output->ratio), frames) +
					 resampler->tap_floats);
	resampler->out_pitch = line_pitch(frames);
}

static double frame_cycles(const struct resampler *resampler)
{
	const struct plan_output *output = resampler->output;
	double lanes = resampler->kernels->lanes, vectors = (double)resampler->tap_floats / lanes;
	double words = (double)(output->inputs * resampler->parts);
	double table_bytes = sizeof(float) * (double)output->phases * (double)resampler->tap_floats;
	double staged = 1 + ratio_scale(ratio_inverse(output->ratio), 1);

	return words * (PRODUCT_CYCLES * vectors + SUM_CYCLES + STAGING_CYCLES * staged / lanes) +
	       ceil(words / 2) * TAPS_CYCLES * vectors * (resampler->interpolates ? 2 : 1) *
		       pow(cache_penalty(table_bytes), 3) +
	       (output->ratio.up > resampler->block_frames ? SCHEDULE_CYCLES : 0);
}

static int resampler_open(void **state, const struct plan_output *output,
			  const struct cpu_threads *threads, struct cpu_stage_info *info)
{
	struct resampler *resampler = *state = calloc(1, sizeof(*resampler));
	int ret;

	if (!resampler)
		return dmaring_fail_memory();
	ret = dmaring_cpu_kernels(&resampler->kernels, &(bool){ false });
	if (ret)
		return ret;
	resampler->output = output;
	resampler->threads = *threads;
	resampler->interpolates = output->phases != output->ratio.up;
	resampler->parts = format_parts(output->stream.format);
	resampler->tap_floats = round_up_to(output->order + 1, resampler->kernels->lanes);
	size_blocks(resampler);
	resampler->cycles = frame_cycles(resampler);
	snprintf(info->method, sizeof(info->method), "resampler of %zu%s phases", output->phases,
		 resampler->interpolates ? " interpolated" : "");
	info->block_frames = dmaring_plan_block_frames(output->plan, threads->count * MIB, 1);
	info->cycles = ratio_scale(output->ratio, resampler->cycles);
	return 0;
}

static void free_memory(struct resampler *resampler)
{
	free(resampler->table);
	free(resampler->scratch);
	free(resampler->workers);
	resampler->table = resampler->scratch = NULL;
	resampler->workers = NULL;
}

static void resampler_close(void *state)
{
	free_memory(state);
	free(state);
}

/* One row more than the phases lets the last be interpolated. */
static void fill_table(const struct resampler *resampler)
{
	const struct plan_output *output = resampler->output;
	float *tap = resampler->table;

	for (size_t phase = 0; phase <= output->phases; phase++) {
		for (size_t i = 0; i <= output->order; i++)
			*tap++ = (float)output->taps
					 .values[phase + (output->order - i) * output->phases];
		for (size_t i = output->order + 1; i < resampler->tap_floats; i++)
			*tap++ = 0;
	}
}

static int allocate(struct resampler *resampler)
{
	size_t lines = resampler->channels_per_task * resampler->parts,
	       pitch = resampler->out_pitch;
	uint64_t each = (uint64_t)lines * (resampler->in_pitch + pitch) + 3 * pitch;
	unsigned int threads = resampler->threads.count;

	resampler->table = dmaring_floats_alloc((uint64_t)(resampler->output->phases + 1) *
						resampler->tap_floats);
	resampler->scratch = dmaring_floats_alloc(each * threads);
	resampler->workers = calloc(threads, sizeof(*resampler->workers));
	if (!resampler->table || !resampler->scratch || !resampler->workers) {
		free_memory(resampler);
		return dmaring_fail_memory();
	}
	fill_table(resampler);
	for (unsigned int i = 0; i < threads; i++) {
		struct worker *worker = &resampler->workers[i];

		worker->in_lines = resampler->scratch + i * each;
		worker->out_lines = worker->in_lines + lines * resampler->in_pitch;
		worker->shares = worker->out_lines + lines * pitch;
		worker->starts = (uint32_t *)(worker->shares + pitch);
		worker->rows = worker->starts + pitch;
	}
	return 0;
}

/*
 * Turns the top 32 bits of each remainder, in `rows`, into a row and a share of the next. The time
 * is then up to 2^-29 input frames early, which does not add up from frame to frame.
 */
static void split_remainders(const struct resampler *resampler, struct worker *worker,
			     uint64_t top_of_up, size_t count)
{
	uint32_t scale = (uint32_t)((UINT64_C(1) << 63) / (top_of_up + 1));
	unsigned int bits = 31 - log2_of(resampler->output->phases);
	uint32_t mask = (UINT32_C(1) << bits) - 1, tap_floats = resampler->tap_floats;
	float unit = ldexpf(1, -(int)bits), *shares = worker->shares;
	uint32_t *rows = worker->rows;

	for (size_t m = 0; m < count; m++) {
		uint32_t fraction = (uint32_t)((uint64_t)rows[m] * scale >> 32);

		rows[m] = (fraction >> bits) * tap_floats;
		shares[m] = (float)(int32_t)(fraction & mask) * unit;
	}
}

static void schedule(const struct resampler *resampler, struct worker *worker,
		     const struct job_output *block)
{
	struct ratio ratio = resampler->output->ratio;
	size_t count = block->view.frames, padded = round_up_to(count, MAX_LANES);
	/* Remainders are scaled so that their top 32 bits are all that `rows` needs. */
	uint64_t scale = resampler->interpolates ? UINT64_C(1) << __builtin_clzll(ratio.up) :
						   (uint64_t)resampler->tap_floats << 32;
	uint64_t rest = block->remainder * scale, step = ratio.down % ratio.up * scale;
	uint64_t wrap = ratio.up * scale - step;
	uint32_t start = 0, whole = ratio.down / ratio.up;

	if (worker->remainder == block->remainder && worker->scheduled == count)
		return;
	for (size_t m = 0; m < count; m++) {
		bool wraps = rest >= wrap;

		worker->starts[m] = start;
		worker->rows[m] = rest >> 32;
		start += whole + wraps;
		rest = wraps ? rest - wrap : rest + step;
	}
	for (size_t m = count; m < padded; m++)
		worker->starts[m] = worker->rows[m] = 0;
	if (resampler->interpolates)
		split_remainders(resampler, worker, ratio.up * scale >> 32, padded);
	worker->remainder = block->remainder;
	worker->scheduled = count;
}

static bool resample_lines(const struct resampler *resampler, const struct worker *worker,
			   size_t lines, struct prefetch *prefetch)
{
	bool is_finite = true;

	for (size_t line = 0; line < lines; line += 2) {
		const struct resampling resampling = {
			.in = worker->in_lines + line * resampler->in_pitch,
			.out = worker->out_lines + line * resampler->out_pitch,
			.in_pitch = resampler->in_pitch,
			.out_pitch = resampler->out_pitch,
			.lines = min_u64(lines - line, 2),
			.count = worker->scheduled,
			.taps = resampler->table,
			.tap_floats = resampler->tap_floats,
			.starts = worker->starts,
			.rows = worker->rows,
			.shares = resampler->interpolates ? worker->shares : NULL,
		};

		is_finite &= resampler->kernels->resample(&resampling, prefetch);
	}
	return is_finite;
}

/* The next block's input and this block's output, if a task uses all that lies between frames. */
static struct prefetch prefetch_for(const struct resampler *resampler, const struct lines *lines,
				    const struct job_output *block, struct range needed)
{
	const struct view *views[] = { &resampler->input->body, &block->view };
	size_t steps = RESAMPLER_PREFETCHES * div_up(lines->channels * resampler->parts, 2) *
		       div_up(block->view.frames, resampler->kernels->lanes);
	size_t frames[] = { range_length(needed), block->view.frames };
	int64_t firsts[] = { needed.to - input_body(resampler->input).from, 0 };
	struct prefetch prefetch = { { (uintptr_t)lines->floats, (uintptr_t)lines->floats },
				     { 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		size_t stride = views[i]->frame_stride;

		if (views[i]->planar || stride > 2 * lines->channels * views[i]->channel_stride)
			continue;
		prefetch.at[i] = (uintptr_t)views[i]->data + (uintptr_t)firsts[i] * stride;
		prefetch.step[i] =
			min_u64(div_up(frames[i] * stride, max_u64(steps, 1)), CACHE_LINE_BYTES);
	}
	return prefetch;
}

/*
 * The zeros that pad the taps would spread a NaN too far. So a block that has one is done again
 * without it, and then the frames that use it are set to NaN.
 */
static void run_block(const struct resampler *resampler, struct worker *worker,
		      const struct job_output *block, size_t first_channel)
{
	const struct plan_output *output = resampler->output;
	struct lines lines = {
		.kernels = resampler->kernels,
		.output = output,
		.first_channel = first_channel,
		.channels = min_u64(resampler->channels_per_task, output->inputs - first_channel),
		.floats = worker->in_lines,
		.pitch = resampler->in_pitch,
	};
	bool had_nan[MAX_TASK_CHANNELS] = { false };
	struct prefetch prefetch;
	struct range needed;

	schedule(resampler, worker, block);
	needed = (struct range){ block->newest - (int64_t)output->order,
				 block->newest + worker->starts[block->view.frames - 1] + 1 };
	dmaring_lines_load(&lines, resampler->input,
			   (struct range){ needed.from, needed.to + MAX_LANES }, needed);
	prefetch = prefetch_for(resampler, &lines, block, needed);
	if (!resample_lines(resampler, worker, lines.channels * resampler->parts, &prefetch)) {
		dmaring_lines_zero_non_finite(&lines, range_length(needed), had_nan);
		resample_lines(resampler, worker, lines.channels * resampler->parts, &prefetch);
	}
	lines.floats = worker->out_lines;
	lines.pitch = resampler->out_pitch;
	dmaring_lines_store(&lines, &block->view);
	for (size_t c = 0; c < lines.channels; c++) {
		if (had_nan[c])
			dmaring_propagate_nan(&output->plan->in, resampler->input, output, block,
					      first_channel + c);
	}
}

/* A task is a run of blocks, for some of the channels. */
static void run_task(void *argument, size_t number, unsigned int worker)
{
	const struct resampler *resampler = argument;
	const struct job_output *job_out = resampler->job_out;
	size_t sets = div_up(resampler->output->inputs, resampler->channels_per_task);
	uint64_t run = number / sets;

	for (size_t i = run * resampler->blocks / resampler->runs;
	     i < (run + 1) * resampler->blocks / resampler->runs; i++) {
		size_t first = i * resampler->block_frames;
		struct job_output block = *job_out;

		block.view =
			view_slice(&job_out->view, first,
				   min_u64(resampler->block_frames, job_out->view.frames - first));
		block.newest = newest_of(resampler->output, job_out, first, &block.remainder);
		run_block(resampler, &resampler->workers[worker], &block,
			  number % sets * resampler->channels_per_task);
	}
}

static int resampler_run(void *state, const struct job *job)
{
	struct resampler *resampler = state;
	const struct job_output *job_out = job_output_of(job, resampler->output);
	size_t sets = div_up(resampler->output->inputs, resampler->channels_per_task);
	int ret;

	if (!job_out->response || !job_out->view.frames)
		return 0;
	ret = resampler->table ? 0 : allocate(resampler);
	if (ret)
		return ret;
	resampler->input = &job->input;
	resampler->job_out = job_out;
	resampler->blocks = div_up(job_out->view.frames, resampler->block_frames);
	resampler->runs = min_u64(resampler->blocks,
				  div_up(resampler->threads.count * TASKS_PER_THREAD, sets));
	run_tasks(&resampler->threads, run_task, resampler, resampler->runs * sets,
		  resampler->cycles * (double)job_out->view.frames);
	return 0;
}

const struct cpu_stage_ops dmaring_cpu_resampler = { resampler_open, resampler_run,
						     resampler_close };
