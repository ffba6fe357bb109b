// SPDX-License-Identifier: MIT
/* The channelizer on the CPU: its sizes, its tables and its tasks. See channelizer.h. */
#include "dsp/cpu/channelizer.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>

#define JOB_BYTES_PER_THREAD MIB
#define ORDERS_IN_A_JOB 32
/* A block of few bands has about this many floats. */
#define SMALL_BLOCK_FLOATS 2048
/* A task's input stays in a core's own cache, with that of the channels beside it. */
#define TASK_BYTES (256 * KIB)
/* FFTW's plan holds only for rows that are aligned alike. */
#define FFTW_ALIGNMENT_FLOATS 8
#define LINE_FLOATS (CACHE_LINE_BYTES / sizeof(float))

/* Of either series. */
static size_t most_periods(const struct plan_output *output)
{
	return div_up(output->order, output->bands) + 1;
}

/* With a power of two, the frames of a block would crowd a few cache sets. */
static size_t pitch_for(size_t floats)
{
	floats = round_up_to(floats, FFTW_ALIGNMENT_FLOATS);
	return floats * sizeof(float) % KIB ? floats : floats + LINE_FLOATS;
}

static void choose_sizes(struct channelizer *channelizer)
{
	const struct plan_output *output = channelizer->output;
	size_t bands = output->bands, lanes = channelizer->kernels->lanes;
	size_t unit = channelizer->kernels->channelize->fold_frames;
	size_t period_bytes = bands * channelizer->parts * sizeof(float);

	channelizer->uses_fftw |= (bands & (bands - 1)) || bands < lanes * lanes;
	channelizer->folded_words = round_up_to(bands * channelizer->parts, lanes);
	channelizer->folded_pitch = pitch_for(channelizer->folded_words);
	channelizer->bins_pitch = pitch_for(2 * bands);
	channelizer->block_frames =
		round_down_to(min_u64(max_u64(SMALL_BLOCK_FLOATS / channelizer->folded_pitch, unit),
				      MAX_BLOCK_FRAMES),
			      unit);
	channelizer->batch = channelizer->block_frames > unit ? channelizer->block_frames : 1;
	channelizer->most_task_frames =
		round_up_to(div_up(TASK_BYTES, period_bytes), channelizer->block_frames);
}

/* For an output frame of one channel. Fitted to measurements, as in cost.c. */
static double frame_cycles(const struct channelizer *channelizer)
{
	const struct plan_output *output = channelizer->output;
	double bands = (double)output->bands, words = bands * (double)channelizer->parts;
	double lanes = channelizer->kernels->lanes, periods = (double)most_periods(output);
	double fold = 0.85 * (double)channelizer->folded_words / lanes * periods;
	double transform = channelizer->uses_fftw ? 10 + 0.35 * words * (1 + log2(bands)) :
						    bands * (0.1 + 2 / lanes) * log2(bands);
	/* The taps, the input under them, and a block each of input, sums and output. */
	double bytes =
		words * sizeof(float) * (2 * periods + 3 * (double)channelizer->block_frames);
	double memory = words * (1 + 2.3 * fmax(0, log2(bytes / MIB)));
	double gather = output->plan->in.channels > 1 ? 6 * (double)output->decimation : 0;

	return fold + transform + memory + gather;
}

/* A job has a block for each thread, and is long beside the history, which is copied twice. */
static size_t job_frames(const struct channelizer *channelizer)
{
	const struct plan_output *output = channelizer->output;
	size_t threads = channelizer->threads.count;
	size_t unit = channelizer->block_frames * output->bands;
	uint64_t frames = max_u64((uint64_t)unit * div_up(threads, output->inputs),
				  (uint64_t)ORDERS_IN_A_JOB * output->order);
	double bytes = fmax((double)threads * JOB_BYTES_PER_THREAD,
			    (double)frames * output->plan->frame_bytes);

	return dmaring_plan_block_frames(output->plan, (size_t)fmin(bytes, INT32_MAX), unit);
}

static int channelizer_open(void **state, const struct plan_output *output,
			    const struct cpu_threads *threads, struct cpu_stage_info *info)
{
	struct channelizer *channelizer = *state = calloc(1, sizeof(*channelizer));
	int ret;

	if (!channelizer)
		return dmaring_fail_memory();
	ret = dmaring_cpu_kernels(&channelizer->kernels, &channelizer->uses_fftw);
	if (ret)
		return ret;
	channelizer->output = output;
	channelizer->threads = *threads;
	channelizer->parts = format_parts(output->plan->in.format);
	channelizer->series = output->bands / output->decimation;
	choose_sizes(channelizer);
	channelizer->cycles = frame_cycles(channelizer);

	snprintf(info->method, sizeof(info->method), "polyphase bank of %zu on %s", output->bands,
		 channelizer->uses_fftw ? "FFTW" : "our own transform");
	info->cycles = channelizer->cycles * (double)output->inputs / (double)output->decimation;
	info->block_frames = job_frames(channelizer);
	return 0;
}

/* Lays out the taps for frames whose oldest sample is number @lead of a period. */
static bool make_branches(const struct channelizer *channelizer, size_t lead,
			  struct branches *branches)
{
	const struct plan_output *output = channelizer->output;
	size_t parts = channelizer->parts, lanes = channelizer->kernels->lanes;
	size_t words = output->bands * parts, end = (lead + output->order + 1) * parts;
	size_t periods = div_up(end, words);
	float *taps = dmaring_floats_alloc((uint64_t)periods * channelizer->folded_words);

	*branches = (struct branches){ taps, words, periods, lead * parts, end };
	if (!taps)
		return false;
	memset(taps, 0, periods * channelizer->folded_words * sizeof(*taps));
	for (size_t k = output->order + 1, period = 0, word = lead * parts; k--;) {
		size_t lane = word & (lanes - 1);
		float *to = taps + (word - lane) * periods + period * lanes + lane;

		to[0] = to[parts - 1] = (float)output->taps.values[k];
		word += parts;
		if (word == words) {
			word = 0;
			period++;
		}
	}
	return true;
}

static bool list_bins(const struct plan_output *output, struct channelizer_tables *tables)
{
	int32_t bands = (int32_t)output->bands;

	tables->bins = calloc(output->subband_count, sizeof(*tables->bins));
	tables->are_adjacent = true;
	for (size_t k = 0; tables->bins && k < output->subband_count; k++) {
		tables->bins[k] = (output->centres[k] + bands) % bands;
		tables->are_adjacent &= output->centres[k] == output->centres[0] + (int32_t)k;
	}
	return tables->bins;
}

/* Returns the floats that a thread needs, and divides them up if @memory is not NULL. */
static size_t lay_out_scratch(const struct channelizer *channelizer, float *memory,
			      struct channelizer_scratch *scratch)
{
	const struct plan_output *output = channelizer->output;
	/* The second series may start a period after the first. */
	size_t reads = fold_reads(channelizer, channelizer->most_task_frames,
				  most_periods(output) + channelizer->series - 1);
	const size_t floats[] = { channelizer->block_frames * channelizer->folded_pitch,
				  2 * output->bands,
				  channelizer->block_frames * channelizer->bins_pitch,
				  reads * channelizer->parts };
	float **parts[] = { &scratch->folded, &scratch->rows, &scratch->bins, &scratch->staged };
	size_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(floats); i++) {
		*parts[i] = memory ? memory + total : NULL;
		total += round_up_to(floats[i], ROW_ALIGNMENT / sizeof(float));
	}
	return total;
}

static bool plan_transform(struct channelizer *channelizer,
			   const struct channelizer_scratch *scratch)
{
	size_t bands = channelizer->output->bands;

	if (channelizer->uses_fftw) {
		channelizer->tables.fftw = dmaring_fftw_plan_rows(
			bands, channelizer->batch, channelizer->parts == 1, scratch->folded,
			channelizer->folded_pitch, scratch->bins, channelizer->bins_pitch);
		return channelizer->tables.fftw;
	}
	if (channelizer->parts == 1) {
		channelizer->tables.zeros = dmaring_floats_alloc(bands);
		if (!channelizer->tables.zeros)
			return false;
		memset(channelizer->tables.zeros, 0, bands * sizeof(float));
	}
	return dmaring_tree_make(&channelizer->tables.tree, channelizer->kernels,
				 bands / channelizer->kernels->lanes, false);
}

static void free_tables(struct channelizer *channelizer)
{
	struct channelizer_tables *tables = &channelizer->tables;

	for (size_t i = 0; i < MAX_SERIES; i++)
		free(tables->branches[i].taps);
	free(tables->bins);
	dmaring_tree_free(&tables->tree);
	dmaring_fftw_destroy(tables->fftw);
	free(tables->zeros);
	free(tables->scratch);
	*tables = (struct channelizer_tables){ 0 };
}

static int make_tables(struct channelizer *channelizer)
{
	const struct plan_output *output = channelizer->output;
	size_t bands = output->bands, lead = output->advance + bands - output->order % bands;
	struct channelizer_scratch scratch;
	size_t floats = lay_out_scratch(channelizer, NULL, &scratch);
	bool is_made;

	channelizer->tables.scratch =
		dmaring_floats_alloc((uint64_t)floats * channelizer->threads.count);
	is_made = channelizer->tables.scratch && list_bins(output, &channelizer->tables);
	/* FFTW transforms a whole batch, however few of its frames have been folded. */
	for (size_t i = 0; is_made && i < channelizer->threads.count; i++) {
		lay_out_scratch(channelizer, channelizer->tables.scratch + i * floats, &scratch);
		memset(scratch.folded, 0,
		       channelizer->batch * channelizer->folded_pitch * sizeof(float));
	}
	for (size_t i = 0; is_made && i < channelizer->series; i++)
		is_made = make_branches(channelizer, (lead + i * output->decimation) % bands,
					&channelizer->tables.branches[i]);
	channelizer->tables.scratch_floats = floats;
	if (is_made && plan_transform(channelizer, &scratch))
		return 0;
	free_tables(channelizer);
	return dmaring_fail(
		ENOMEM, "no memory for %zu bands on %u threads of %zu MiB. Use fewer --threads",
		bands, channelizer->threads.count, (size_t)div_up(floats * sizeof(float), MIB));
}

static void run_task(void *context, size_t number, unsigned int worker)
{
	const struct channelizer *channelizer = context;
	struct channelizer_scratch scratch;

	lay_out_scratch(channelizer,
			channelizer->tables.scratch + worker * channelizer->tables.scratch_floats,
			&scratch);
	dmaring_channelizer_task(channelizer, number, &scratch);
}

static int channelizer_run(void *state, const struct job *job)
{
	struct channelizer *channelizer = state;
	const struct job_output *job_out = job_output_of(job, channelizer->output);
	size_t channels = channelizer->output->inputs, frames, runs;
	/* With a multiple of this many runs, the threads have equal shares. */
	size_t least_runs = 1 + (channelizer->threads.count - 1) / channels;
	int ret;

	if (!job_out->response)
		return 0;
	ret = channelizer->tables.scratch ? 0 : make_tables(channelizer);
	if (ret)
		return ret;
	frames = div_up(job_out->view.frames, channelizer->series);
	runs = round_up_to(div_up(frames, channelizer->most_task_frames), least_runs);
	channelizer->input = &job->input;
	channelizer->job_out = job_out;
	channelizer->task_frames = round_up_to(div_up(frames, runs), channelizer->block_frames);
	run_tasks(&channelizer->threads, run_task, channelizer,
		  div_up(frames, channelizer->task_frames) * channels,
		  channelizer->cycles * (double)job_out->view.frames * (double)channels);
	return 0;
}

static void channelizer_close(void *state)
{
	free_tables(state);
	free(state);
}

const struct cpu_stage_ops dmaring_cpu_channelizer = { channelizer_open, channelizer_run,
						       channelizer_close };
