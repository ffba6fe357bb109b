// SPDX-License-Identifier: MIT
/* The channelizer on the GPU: its passes and tables. kernels/cuda/channelize.cuh has the method. */
#include "dsp/gpu/spectra.h"
#include "dsp/gpu/stage.h"

#include <stdio.h>
#include <string.h>

/* A block takes as many transforms as fit in this much shared memory. */
#define TILE_BYTES (70 * KIB)
/* With more taps in a branch, a thread sums only one, so that launches can be short. */
#define LONG_BRANCH_TAPS 256
#define POINT_BYTES sizeof(float[2])
#define TWIDDLE_BYTES sizeof(float[TWIDDLE_PAIRS][4])
#define LISTED(radix) radix,

static struct divisor divisor_of(uint32_t value)
{
	return (struct divisor){ value, div_up(UINT32_C(1) << 31, value) };
}

/* Adds the fewest passes that use up @prime, with radices of up to @prime ^ @most, made even. */
static void add_passes(struct channelize_params *own, uint32_t prime, uint32_t most)
{
	uint32_t factors = 0;

	for (uint32_t rest = own->size.value; rest % prime == 0; rest /= prime)
		factors++;
	for (uint32_t passes = div_up(factors, most); passes; passes--) {
		uint32_t taken = div_up(factors, passes), radix = 1, at = own->pass_count++;

		for (factors -= taken; taken; taken--)
			radix *= prime;
		/* The greatest comes first, to give the most lines. */
		for (; at && own->passes[at - 1].radix < radix; at--)
			own->passes[at] = own->passes[at - 1];
		own->passes[at].radix = radix;
	}
}

/* With one pass, a thread would store a whole frame, and a warp 32 scattered samples. */
static uint32_t most_twos(uint32_t size)
{
	return size == 8 || size == 16 ? 2 : (size == 32 ? 3 : 5);
}

/* No pass takes more than @twos factors of 2. */
static void plan_passes(struct channelize_params *own, uint32_t size, uint32_t twos)
{
	uint32_t stride = size;

	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): 32 bands or fewer are never split */
	own->split = own->bands / size;
	own->size = divisor_of(size);
	own->pass_count = 0;
	add_passes(own, 2, twos);
	add_passes(own, 3, 2);
	add_passes(own, 5, 1);
	for (size_t i = 0; i < own->pass_count; i++) {
		struct channelize_pass *pass = &own->passes[i];

		pass->twiddles = size / stride;
		stride /= pass->radix;
		pass->stride = divisor_of(stride);
		if (!i)
			own->lines = divisor_of(pass->radix);
		if (stride == 1)
			own->last_butterflies = divisor_of(pass->twiddles);
	}
	own->line_cells = own->passes->stride.value | 1;
	own->transform_cells = own->lines.value * own->line_cells | 1;
}

static uint32_t split_of(uint32_t bands)
{
	static const uint32_t splits[] = { CHANNELIZE_SPLITS(LISTED) };
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(splits) && bands % splits[i])
		i++;
	return splits[i];
}

static void plan_blocks(struct channelize_params *own, const struct card *card)
{
	size_t cells = min_u64(TILE_BYTES, card->max_shared_bytes) / POINT_BYTES, rows;

	plan_passes(own, own->bands, most_twos(own->bands));
	if (own->transform_cells > cells)
		plan_passes(own, own->bands / split_of(own->bands), most_twos(own->bands));
	rows = cells / own->transform_cells / CHANNELIZE_FRAMES;
	own->is_fused = own->split == 1 && rows;
	if (own->branch_taps > LONG_BRANCH_TAPS)
		rows = min_u64(rows, max_u64(CHANNELIZE_THREADS / own->bands, 1));
	own->block_transforms =
		divisor_of(own->is_fused ? rows * CHANNELIZE_FRAMES : cells / own->transform_cells);
}

static uint32_t bin_of(const struct plan_output *output, size_t subband)
{
	return (uint32_t)(output->centres[subband] + (int32_t)output->bands) % output->bands;
}

static bool has_adjacent_subbands(const struct plan_output *output)
{
	for (size_t i = 1; i < output->subband_count; i++) {
		if (bin_of(output, i) != (bin_of(output, 0) + i) % output->bands)
			return false;
	}
	return true;
}

static uint32_t carve(size_t *table_bytes, size_t bytes)
{
	*table_bytes += bytes;
	return *table_bytes - bytes;
}

/* Returns the table's bytes. */
static size_t lay_out_table(struct channelize_params *own, const struct plan_output *output)
{
	size_t bytes =
		round_up_to(div_up(output->taps.count, own->bands), 4) * own->bands * sizeof(float);

	for (size_t i = 1; i < own->pass_count; i++)
		own->passes[i].twiddles_offset =
			carve(&bytes, own->passes[i].twiddles * TWIDDLE_BYTES);
	if (own->split > 1)
		own->split_twiddles_offset = carve(&bytes, own->size.value * TWIDDLE_BYTES);
	own->last_cells_offset = carve(&bytes, own->last_butterflies.value * sizeof(uint32_t));
	if (!has_adjacent_subbands(output))
		own->subbands_offset = carve(&bytes, own->bands * sizeof(uint32_t));
	return bytes;
}

static struct kernel *add_kernel(struct kernel_plan *kplan, const char *name, size_t blocks_per_row)
{
	struct kernel *kernel = &kplan->kernels[kplan->kernel_count++];

	*kernel = dmaring_kernel_named(name);
	kernel->blocks_per_row = blocks_per_row;
	return kernel;
}

/* Returns false if its kernel does not serve this output on this card. */
static bool choose_sliding(struct kernel_plan *kplan, const struct card *card)
{
	struct channelize_params *own = &kplan->channelize;
	struct kernel *kernel;
	size_t shared_bytes;

	if (own->bands != SLIDING_BANDS || kplan->output->inputs > 1 ||
	    own->branch_taps != BRANCH_TAPS - 1 || card->max_block < SLIDING_THREADS)
		return false;
	plan_passes(own, SLIDING_BANDS, 4);
	shared_bytes = POINT_BYTES * (SLIDING_TAP_CELLS + CHANNELIZE_FRAMES * own->transform_cells);
	if (shared_bytes > (size_t)card->max_shared_bytes)
		return false;
	own->is_fused = true;
	kernel = add_kernel(kplan, "dmaring_channelize_sliding", 1);
	kernel->threads = SLIDING_THREADS;
	kernel->shared_bytes = shared_bytes;
	kernel->max_blocks = max_u64(card->processors, own->oversample);
	return true;
}

static void choose_general(struct kernel_plan *kplan, const struct card *card)
{
	struct channelize_params *own = &kplan->channelize;
	struct kernel *last;
	size_t transforms;

	plan_blocks(own, card);
	transforms = own->block_transforms.value;
	if (!own->is_fused) {
		kplan->row_scratch_bytes = POINT_BYTES * CHANNELIZE_FRAMES * own->bands;
		add_kernel(kplan, "dmaring_channelize_branches",
			   div_up(own->bands, KERNEL_THREADS));
	}
	if (own->split > 1)
		add_kernel(kplan, "dmaring_channelize_split",
			   CHANNELIZE_FRAMES * div_up(own->size.value, KERNEL_THREADS));
	last = add_kernel(kplan, "dmaring_channelize",
			  div_up((size_t)CHANNELIZE_FRAMES * own->split, transforms));
	last->threads = CHANNELIZE_THREADS;
	last->shared_bytes = POINT_BYTES * transforms * own->transform_cells;
	if (own->is_fused)
		last->rows_per_block = transforms / CHANNELIZE_FRAMES;
}

static void choose(struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	const struct plan_output *output = kplan->output;

	kplan->channelize = (struct channelize_params){
		.bands = output->bands,
		.oversample = output->bands / output->decimation,
		.branch_taps = (output->taps.count - 1) / output->bands,
		.longer_branches = (output->taps.count - 1) % output->bands + 1,
		.newest_branch = output->advance % output->bands,
		.shift = (output->bands - bin_of(output, 0)) % output->bands,
		.subbands = output->subband_count,
	};
	if (!choose_sliding(kplan, limits->card))
		choose_general(kplan, limits->card);
	kplan->table_bytes = lay_out_table(&kplan->channelize, output);
	kplan->step = CHANNELIZE_FRAMES * output->decimation;
}

static void store_taps(const struct channelize_params *own, const struct dmaring_taps *taps,
		       float *table)
{
	for (size_t i = 0; i < taps->count; i++) {
		size_t branch = (own->newest_branch + own->bands - i % own->bands) % own->bands;
		size_t older = (taps->count - 1 - i) / own->bands;

		table[(older / 4 * own->bands + branch) * 4 + older % 4] = (float)taps->values[i];
	}
}

/* The frequency digits that the passes before number @end have given to a @group of line 0. */
static uint32_t bin_of_group(const struct channelize_params *own, size_t end, uint32_t group)
{
	uint32_t bin = 0;

	for (size_t i = end; i-- > 1; group /= own->passes[i].radix)
		bin += group % own->passes[i].radix * own->passes[i].twiddles;
	return bin;
}

static void store_pass(const struct channelize_params *own, size_t number, char *table)
{
	const struct channelize_pass *pass = &own->passes[number];
	float *twiddles = (float *)(table + pass->twiddles_offset);
	uint32_t *cells = (uint32_t *)(table + own->last_cells_offset);
	bool is_last = number + 1 == own->pass_count;

	for (size_t i = 0; i < pass->twiddles; i++) {
		size_t line = i % own->lines.value, group = i / own->lines.value;
		size_t bin = line + bin_of_group(own, number, group);

		dmaring_kplan_store_twiddle(twiddles + 4 * (is_last ? bin : i), pass->twiddles,
					    (size_t)pass->twiddles * pass->radix, bin);
		if (is_last)
			cells[bin] = line * own->line_cells + group * pass->radix;
	}
}

static int make_table(const struct kernel_plan *kplan, void *table)
{
	const struct channelize_params *own = &kplan->channelize;
	float *split_twiddles = (float *)((char *)table + own->split_twiddles_offset);
	uint32_t *subbands = (uint32_t *)((char *)table + own->subbands_offset);

	memset(table, 0, kplan->table_bytes);
	store_taps(own, &kplan->output->taps, table);
	for (size_t number = 1; number < own->pass_count; number++)
		store_pass(own, number, table);
	for (size_t i = 0; own->split > 1 && i < own->size.value; i++)
		dmaring_kplan_store_twiddle(split_twiddles + 4 * i, own->size.value, own->bands, i);
	if (!own->subbands_offset)
		return 0;
	memset(subbands, 0xff, own->bands * sizeof(*subbands));
	for (uint32_t i = 0; i < own->subbands; i++)
		subbands[bin_of(kplan->output, i)] = i;
	return 0;
}

static void describe_rows(const struct kernel_plan *kplan, const struct stage_launch *launch,
			  struct kernel_params *params)
{
	struct channelize_params *own = &params->channelize;
	uint64_t newest = launch->index + params->outputs->newest;

	*own = kplan->channelize;
	own->is_odd = newest % own->bands != own->newest_branch;
	params->rows =
		div_up(params->outputs->frames, (size_t)CHANNELIZE_FRAMES * own->oversample) *
		own->oversample * params->channels;
}

static void describe(const struct kernel_plan *kplan, char *text, size_t size)
{
	snprintf(text, size, "%schannelizer in transforms of %u",
		 kplan->channelize.is_fused ? "fused " : "", kplan->channelize.size.value);
}

const struct gpu_stage_ops dmaring_gpu_channelizer = { choose, make_table, describe_rows,
						       describe };
