/* SPDX-License-Identifier: MIT */
/* Which kernels compute each output, at which size. Private. kernels/cuda/params.h has terms. */
#ifndef DMARING_DSP_GPU_KERNEL_PLAN_H
#define DMARING_DSP_GPU_KERNEL_PLAN_H

#include "core/util.h"
#include "cuda/params.h"
#include "dsp/gpu/cards.h"
#include "dsp/gpu/cuda.h"
#include "dsp/response.h"

enum method {
	METHOD_ONE_TAP,
	METHOD_FUSED,
	METHOD_SPLIT,
	METHOD_POLYPHASE,
	METHOD_GENERAL, /* on cuFFT */
	METHOD_STAGE, /* no FIR: see stage.h */
};

#define MAX_KERNELS 3

/* A kernel, and how to launch it. */
struct kernel {
	char name[40];
	size_t blocks_per_row;
	size_t rows_per_block; /* if more than 1, that many rows share those blocks */
	int threads; /* of a block */
	/* if not 0, the grid's limit: blocks then loop over all rows and outputs */
	size_t max_blocks;
	size_t shared_bytes;
	cuda_function function;
};

/* The kernels for one output, or for several that share the forward transform. */
struct kernel_plan {
	enum method method;
	size_t size, lead, step, fold; /* the polyphase method's fold is the decimation */
	const struct plan_output *output; /* the first member; all read the same input */
	const struct plan_output *members[KERNEL_OUTPUTS];
	size_t member_count;
	struct kernel kernels[MAX_KERNELS];
	size_t kernel_count;
	struct kernel interleaved; /* if it has a name, replaces kernels[0] where it is faster */

	/* Of METHOD_STAGE. */
	const struct gpu_stage_ops *ops;
	size_t table_bytes, row_scratch_bytes;
	struct channelize_params channelize; /* what all its launches share */

	/* Set when the engine opens. */
	cuda_address select, offsets, shared_twiddles, column_twiddles;
	int cufft_plans[2]; /* forward and inverse */
	size_t cufft_plan_count;
	uint64_t launch_rows; /* the current estimate of how many fit in one launch's time limit */
};

/* The limits that a kernel plan must respect. */
struct kplan_limits {
	const struct card *card;
	size_t block_frames;
	bool saves_memory; /* rules out the polyphase method, with its long rows and spectra */
};

/* A kernel with one block for each row. */
struct kernel dmaring_kernel_named(const char *name);

/* Fills @kplans, which has an entry for each output of the stage, and returns how many it used. */
size_t dmaring_kplans_make(const struct plan *plan, const struct kplan_limits *limits,
			   struct kernel_plan *kplans);

/* The segments in a row: two real ones make one complex transform. */
static inline size_t kplan_lanes(const struct kernel_plan *kplan)
{
	return kplan->output->is_real && !kplan->ops ? 2 : 1;
}

/* The input frames that one row advances by. */
static inline size_t kplan_row_frames(const struct kernel_plan *kplan)
{
	return kplan->step * kplan_lanes(kplan);
}

/* The zeros before the taps that put every member's frames on the same multiples of the fold. */
static inline size_t kplan_delay(const struct kernel_plan *kplan, const struct response *response)
{
	return kplan->member_count > 1 ?
		       round_up_to(response->advance, kplan->fold) - response->advance :
		       0;
}

/* Polyphase kernels read 16 phases at a time. Every other size is a multiple of that already. */
static inline size_t kplan_spectrum_points(const struct kernel_plan *kplan)
{
	return round_up_to(kplan->size, LINE_THREADS * LINE_POINTS);
}

/* What each member keeps on the card. */
static inline size_t kplan_table_bytes(const struct kernel_plan *kplan)
{
	if (kplan->ops || kplan->method == METHOD_ONE_TAP)
		return kplan->table_bytes;
	return kplan_spectrum_points(kplan) * sizeof(float[2]);
}

/* For each row of a launch, by the methods that take many rows at once. */
static inline size_t kplan_scratch_bytes(const struct kernel_plan *kplan)
{
	if (kplan->method == METHOD_POLYPHASE)
		return kplan->member_count * kplan->kernels->blocks_per_row * LINE_POINTS *
		       sizeof(float[2]);
	return kplan->method == METHOD_SPLIT ? kplan->size * sizeof(float[2]) :
					       kplan->row_scratch_bytes;
}

/* Stores kplan_spectrum_points() pairs of floats, in the order in which the kernels read them. */
int dmaring_kplan_spectrum(const struct kernel_plan *kplan, const struct response *response,
			   float *spectrum);

#define SHARED_TWIDDLE_BYTES (sizeof(float[4]) * TWIDDLED_PASSES * TWIDDLE_PAIRS * SHARED_TWIDDLES)
#define COLUMN_TWIDDLE_BYTES (sizeof(float[4]) * TWIDDLE_PAIRS * COLUMN_TWIDDLES)

/* Stores the powers of exp(-2 pi j @power / @size), from @entry on in a table of @entries. */
void dmaring_kplan_store_twiddle(float *entry, size_t entries, size_t size, size_t power);
void dmaring_kplan_shared_twiddles(const struct kernel_plan *kplan, float *twiddles);
void dmaring_kplan_column_twiddles(const struct kernel_plan *kplan, float *twiddles);

void dmaring_kplan_describe(const struct kernel_plan *kplan, char *text, size_t size);

#endif /* DMARING_DSP_GPU_KERNEL_PLAN_H */
