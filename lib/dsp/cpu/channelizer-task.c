// SPDX-License-Identifier: MIT
/* One task of the channelizer: folds, transforms and stores its blocks. See channelizer.h. */
#include "dsp/cpu/channelizer-input.h"
#include "dsp/cpu/channelizer.h"

/* A larger block would be evicted before it is used. */
#define MAX_PREFETCH_BYTES (512 * KIB)
#define SAMPLE_BYTES (2 * sizeof(float))

struct channel_task {
	const struct channelizer *channelizer;
	const struct channelizer_scratch *scratch;
	struct channel_input from;
	size_t channel; /* among those selected */
	struct range needs, reads; /* input positions: under the taps, and that the fold reads */
	struct range staged;
};

struct block {
	const struct branches *branches;
	struct range reads;
	int64_t oldest; /* the position under the first frame's oldest tap */
	struct view out; /* from the channel's first sub-band */
};

/* At most @most frames of a series, from the job's frame @first on. */
static struct block block_at(const struct channel_task *task, size_t first, size_t most)
{
	const struct channelizer *channelizer = task->channelizer;
	const struct plan_output *output = channelizer->output;
	struct block block = { .branches = channelizer->tables.branches,
			       .out = channelizer->job_out->view };
	int64_t bands = (int64_t)output->bands;
	size_t lead;

	block.out.data = view_at(&block.out, first, task->channel * output->subband_count);
	block.out.frames = min_u64(div_up(block.out.frames - first, channelizer->series), most);
	block.out.frame_stride *= channelizer->series;
	block.oldest = input_needed(output, channelizer->job_out, first, 1).from;
	lead = (channelizer->input->index + (block.oldest % bands + bands)) % bands;
	block.branches += block.branches->lead != lead * channelizer->parts;
	block.reads.from = block.oldest - (int64_t)lead;
	block.reads.to = block.reads.from + (int64_t)fold_reads(channelizer, block.out.frames,
								block.branches->periods);
	return block;
}

static bool range_contains(struct range outer, struct range inner)
{
	return outer.from <= inner.from && inner.to <= outer.to;
}

static float *staged_at(const struct channel_task *task, int64_t position)
{
	return task->scratch->staged + (position - task->staged.from) * task->channelizer->parts;
}

/* What is under no taps is set to 0. */
static void stage_input(struct channel_task *task, struct range range)
{
	size_t bytes = task->channelizer->parts * sizeof(float);
	struct range needed = range_intersect(range, task->needs);

	task->staged = range;
	memset(staged_at(task, range.from), 0, (size_t)(needed.from - range.from) * bytes);
	dmaring_channel_load(&task->from, needed, staged_at(task, needed.from));
	memset(staged_at(task, needed.to), 0, (size_t)(range.to - needed.to) * bytes);
}

/* Returns the block's input. What has to be staged is staged for the later blocks too. */
static const char *find_input(struct channel_task *task, const struct block *block,
			      enum word_type *type)
{
	const struct job_input *input = task->from.input;
	struct range body = input_body(input), wanted = { block->reads.from, task->reads.to };

	if (dmaring_channel_is_foldable(&task->from.output->plan->in, &input->body, type)) {
		if (range_contains(body, block->reads))
			return view_at(&input->body, block->reads.from - body.from,
				       task->from.channel);
		if (block->reads.from < body.from) {
			size_t step = task->channelizer->block_frames * task->from.output->bands;
			uint64_t later = round_down_to(body.from - 1 - block->reads.from, step);

			wanted = range_intersect(
				wanted,
				(struct range){ wanted.from, block->reads.to + (int64_t)later });
		}
	}
	*type = WORD_F32;
	if (!range_contains(task->staged, block->reads))
		stage_input(task, wanted);
	return (const char *)staged_at(task, block->reads.from);
}

/* Spreads the next block's new input, and its output, over this block's prefetch steps. */
static struct prefetch prefetch_next(const struct channel_task *task, const struct block *block)
{
	const struct channelizer *channelizer = task->channelizer;
	const struct view *body = &channelizer->input->body;
	size_t bands = channelizer->output->bands, frames = channelizer->block_frames;
	size_t steps = channelizer->folded_words * sizeof(float) / FOLD_PREFETCH_BYTES +
		       channelizer->tables.tree.levels * 2 * bands * sizeof(float) / PREFETCH_BYTES;
	size_t in_step = min_u64(bands * body->frame_stride / max_u64(steps, 1), CACHE_LINE_BYTES);
	size_t out_step = min_u64(block->out.frame_stride / max_u64(steps, 1), CACHE_LINE_BYTES);
	int64_t next = block->reads.to - input_body(channelizer->input).from;
	struct prefetch prefetch = { .at = { (uintptr_t)task->scratch->folded,
					     (uintptr_t)task->scratch->folded } };

	if (2 * frames * bands * sizeof(float) > MAX_PREFETCH_BYTES)
		return prefetch;
	if (next >= 0 && next < (int64_t)body->frames) {
		prefetch.at[0] = (uintptr_t)view_at(body, next, task->from.channel);
		prefetch.step[0] = in_step;
	}
	if (!block->out.planar) {
		prefetch.at[1] = (uintptr_t)block->out.data + frames * block->out.frame_stride;
		prefetch.step[1] = out_step;
	}
	return prefetch;
}

/* Both return false if a frame is not finite, which its first bin shows: that is the total. */
static bool transform_own(const struct channel_task *task, const struct block *block,
			  bool to_output, struct prefetch *prefetch)
{
	const struct channelizer *channelizer = task->channelizer;
	const struct channelizer_scratch *scratch = task->scratch;
	const struct kernels *kernels = channelizer->kernels;
	const struct tree *tree = &channelizer->tables.tree;
	bool is_finite = true;

	for (size_t m = 0; m < block->out.frames; m++) {
		float *bins = to_output ? (float *)view_at(&block->out, m, 0) :
					  scratch->bins + m * channelizer->bins_pitch;

		kernels->split(tree, scratch->folded + m * channelizer->folded_pitch,
			       channelizer->tables.zeros, scratch->rows);
		kernels->forward(tree, scratch->rows, prefetch);
		is_finite &= isfinite(scratch->rows[0]) && isfinite(scratch->rows[kernels->lanes]);
		kernels->channelize->sort_bins(tree, scratch->rows, to_output, bins);
	}
	return is_finite;
}

static bool transform_fftw(const struct channel_task *task, const struct block *block)
{
	const struct channelizer *channelizer = task->channelizer;
	const struct channelizer_scratch *scratch = task->scratch;
	bool is_finite = true;

	for (size_t m = 0; m < block->out.frames; m += channelizer->batch) {
		float *in = scratch->folded + m * channelizer->folded_pitch;
		fftwf_complex *out = (fftwf_complex *)(scratch->bins + m * channelizer->bins_pitch);

		if (channelizer->parts == 2)
			fftwf_execute_dft(channelizer->tables.fftw, (fftwf_complex *)in, out);
		else
			fftwf_execute_dft_r2c(channelizer->tables.fftw, in, out);
	}
	for (size_t m = 0; m < block->out.frames; m++) {
		const float *first = scratch->bins + m * channelizer->bins_pitch;

		is_finite &= isfinite(first[0]) && isfinite(first[1]);
	}
	return is_finite;
}

/* The inner loop is the longer one, or the one that writes adjacent samples. */
static void store_subbands(const struct channel_task *task, const struct block *block)
{
	const struct channelizer *channelizer = task->channelizer;
	size_t count = channelizer->output->subband_count, pitch = channelizer->bins_pitch;
	const uint32_t *bins = channelizer->tables.bins;
	const float *from = task->scratch->bins;
	size_t before_wrap = min_u64(count, channelizer->output->bands - bins[0]);
	const struct view out = block->out;

	if (out.planar || count < MAX_LANES) {
		for (size_t k = 0; k < count; k++) {
			const float *bin = from + 2 * bins[k];

			for (size_t m = 0; m < out.frames; m++)
				memcpy(view_at(&out, m, k), bin + m * pitch, SAMPLE_BYTES);
		}
		return;
	}
	for (size_t m = 0; m < out.frames; m++, from += pitch) {
		float *to = (float *)view_at(&out, m, 0);

		if (channelizer->tables.are_adjacent) {
			memcpy(to, from + 2 * bins[0], before_wrap * SAMPLE_BYTES);
			memcpy(to + 2 * before_wrap, from, (count - before_wrap) * SAMPLE_BYTES);
			continue;
		}
		for (size_t k = 0; k < count; k++)
			memcpy(to + 2 * k, from + 2 * bins[k], SAMPLE_BYTES);
	}
}

/* Returns false if a frame is not finite. */
static bool make_block(const struct channel_task *task, const struct block *block, const char *in,
		       enum word_type type)
{
	const struct channelizer *channelizer = task->channelizer;
	bool to_output = !channelizer->uses_fftw && channelizer->tables.are_adjacent &&
			 channelizer->output->subband_count == channelizer->output->bands &&
			 !block->out.planar;
	struct prefetch prefetch = prefetch_next(task, block);
	bool is_finite;

	channelizer->kernels->channelize->fold(block->branches, in, type, block->out.frames,
					       task->scratch->folded, channelizer->folded_pitch,
					       &prefetch);
	is_finite = channelizer->uses_fftw ? transform_fftw(task, block) :
					     transform_own(task, block, to_output, &prefetch);
	if (!to_output)
		store_subbands(task, block);
	return is_finite;
}

/*
 * The zeros beside the taps spread a NaN to frames that do not depend on it. So the block is made
 * again with 0 in its place, and then the frames that do depend on it are set to NaN.
 */
static void remake_block(struct channel_task *task, const struct block *block)
{
	static const float nan_pair[] = { NAN, NAN };
	const struct plan_output *output = task->from.output;
	size_t parts = task->channelizer->parts, frame = 0;
	int64_t bands = (int64_t)output->bands;
	bool is_nan[MAX_BLOCK_FRAMES] = { false };
	float *words;

	stage_input(task, block->reads);
	words = staged_at(task, block->reads.from);
	for (size_t i = 0; i < range_length(block->reads) * parts; i++) {
		int64_t distance;

		if (isfinite(words[i]))
			continue;
		words[i] = 0;
		distance = block->reads.from + (int64_t)(i / parts) - block->oldest;
		for (; frame < block->out.frames && (int64_t)frame * bands <= distance; frame++)
			is_nan[frame] = distance <= (int64_t)frame * bands + (int64_t)output->order;
	}
	make_block(task, block, (const char *)words, WORD_F32);
	task->staged = (struct range){ 0, 0 };
	for (size_t m = 0; m < block->out.frames; m++) {
		for (size_t k = 0; is_nan[m] && k < output->subband_count; k++)
			memcpy(view_at(&block->out, m, k), nan_pair, sizeof(nan_pair));
	}
}

void dmaring_channelizer_task(const struct channelizer *channelizer, size_t number,
			      const struct channelizer_scratch *scratch)
{
	const struct plan_output *output = channelizer->output;
	size_t series = channelizer->series, channel = number % output->inputs;
	size_t first = number / output->inputs * channelizer->task_frames * series;
	size_t end = min_u64(first + channelizer->task_frames * series,
			     channelizer->job_out->view.frames);
	struct channel_task task = {
		.channelizer = channelizer,
		.scratch = scratch,
		.from = { channelizer->kernels, output, channelizer->input,
			  output->select[channel] },
		.channel = channel,
		.needs = input_needed(output, channelizer->job_out, first, end - first),
	};

	for (size_t m = first; m < end && m < first + series; m++)
		task.reads =
			range_union(task.reads, block_at(&task, m, channelizer->task_frames).reads);
	for (; first < end; first += channelizer->block_frames * series) {
		for (size_t m = first; m < end && m < first + series; m++) {
			const struct block block = block_at(&task, m, channelizer->block_frames);
			enum word_type type;
			const char *in = find_input(&task, &block, &type);

			if (!make_block(&task, &block, in, type))
				remake_block(&task, &block);
		}
	}
}
