/* SPDX-License-Identifier: MIT */
/*
 * The internals of the CPU's FIR stage. Private.
 *
 *	group	outputs, its members, that read the same channels at the same decimation. The
 *		input is read and transformed once for all of them
 *	method	a way to filter: the direct form, or overlap-save on FFTW or on our own transforms
 *	block	the output frames that are computed at once
 *	line	one word of each of a block's frames, as contiguous floats
 *	batch	blocks that are summed together, so that they share each read of the taps
 *	task	one thread's share: a run of blocks, for some channels and some members
 *
 * A block is one segment of complex input, or two of real input, as the real and imaginary parts of
 * one transform. Complex taps on real input are then two real filters.
 *
 * A group's members all sum their channels in the same way, or none does. A task of such a group
 * reads every channel.
 */
#ifndef DMARING_DSP_CPU_GROUP_H
#define DMARING_DSP_CPU_GROUP_H

#include "core/format.h"
#include "core/util.h"
#include "cpu/kernels.h"
#include "dsp/fftw.h"
#include "dsp/job.h"

#define SIZE_BITS 26
#define MAX_TASK_CHANNELS 16
#define CACHED_PLANS 4
#define MAX_BATCH 6
/* For each byte that one core reads from memory. */
#define MEMORY_CYCLES 0.3

/* Shared by all groups. Transforms are planned at first use, and indexed by log2 of the size. */
struct cpu_context {
	const struct dmaring_stream *in;
	const struct kernels *kernels;
	bool uses_fftw;
	size_t budget_bytes; /* the memory that a group may use to go faster */
	struct tree trees[SIZE_BITS], phase_trees[SIZE_BITS];
	fftwf_plan forward_plans[SIZE_BITS], inverse_plans[SIZE_BITS];
};

enum summing {
	SUM_NONE,
	SUM_SAMPLES, /* all channels have the same taps, so they are added first */
	SUM_PRODUCTS, /* each has its own, and they are added before the inverse transform */
};

/* What a job asks of a group: everything that the choice of an FFT plan depends on. */
struct workload {
	const struct cpu_context *ctx;
	size_t decimation;
	size_t order; /* from the oldest sample that any member's frame needs, to the newest */
	size_t filters; /* in all members, for each channel */
	size_t tap_sets; /* the most of any member */
	size_t summed; /* channels that share an inverse transform */
	bool is_planned; /* no member has the caller's own taps, so none sums or changes them */
	size_t frames; /* of output, in each channel */
};

/* The cheapest method and FFT size for a workload, and the sizes that follow from them. */
struct fft_plan {
	const struct method *method;
	size_t size; /* of the forward transform; 0 if there is none */
	size_t fold; /* aliases summed before the inverse, which is that much shorter */
	size_t segment; /* output frames */
	size_t block_frames; /* output frames in a block */
	size_t in_frames; /* input frames that a block reads */
	size_t filter_floats; /* of one prepared filter */
	size_t work_floats; /* that a thread needs */
	size_t kept_floats; /* that analyse() leaves for finish(), for each channel */
	size_t sum_floats; /* the same, for each filter of each channel */
	size_t term_floats; /* that add() gives */
	size_t prefetches; /* prefetch steps in a block */
	double cycles; /* for a block of one channel */
};

/* A member's taps in the layout that an FFT plan needs, such as their spectrum. */
struct prepared_taps {
	uint64_t serial;
	size_t order; /* the group's */
	size_t lead; /* position in a segment of the first frame's newest sample */
	bool is_real;
	float *filters; /* those of each set of taps in turn */
	double complex *offset_gains; /* of each set: to a constant, before the rotation */
	float *phasors; /* PHASOR_FRAMES steps of the oscillator: real parts, then imaginary */
};

#define PHASOR_FRAMES 512

struct cached_plan {
	struct fft_plan fft;
	struct prepared_taps *prepared; /* one for each member */
};

struct member {
	const struct plan_output *output;
	size_t back, advance; /* how far the latest taps extend before and after a frame's index */
	const struct job_output *job_out; /* in this job; NULL if it has no frames */
	size_t first; /* its first frame, in the group's numbering */
};

struct output_group {
	struct cpu_context *ctx;
	struct member *members;
	size_t member_count;
	enum summing summing;
	struct workload workload;
	struct cached_plan cache[CACHED_PLANS]; /* most recent first, since spans vary in length */

	/* For the current job. */
	const struct job_input *input;
	size_t back; /* the largest of any member */
	int64_t origin; /* input position of the first block */
	struct range needs;
	size_t channels_per_task; /* or at a time, if the group sums */
	size_t outputs_per_task;
	size_t batch; /* blocks */
	size_t runs; /* of consecutive blocks, into which the job is split */
	size_t in_pitch, out_pitch; /* floats between lines */
	size_t first_task, tasks;
};

/* Time samples: see kernels.h. */
struct samples {
	float *re, *im;
};

/* One channel of a block. */
struct channel_block {
	const struct output_group *group;
	size_t channel; /* among those that the group reads */
	size_t first_member, members;
	size_t count; /* frames wanted of a segment */
	struct samples in;
	float *work, *kept;
	struct prefetch *prefetch;
};

struct method {
	/* Completes @fft from its size. False if the method cannot use that size. */
	bool (*fit)(struct fft_plan *fft, const struct workload *workload);
	void (*describe)(const struct fft_plan *fft, char *text, size_t size);
	/* Fills in @prepared, whose lead is set. @filters is the number for each set of taps. */
	int (*prepare)(const struct output_group *group, const struct response *response,
		       size_t filters, struct prepared_taps *prepared);
	/* The work that all members share. NULL if there is none. */
	void (*analyse)(const struct channel_block *block);
	/* May write up to a vector past the end. False if a value was not finite. */
	bool (*finish)(const struct channel_block *block, size_t member, size_t filter,
		       struct samples out);
	/* The same in two steps, between which channels are summed. The first sets @sum. */
	void (*add)(const struct channel_block *block, size_t member, size_t filter, float *sum,
		    bool is_first);
	bool (*finish_sum)(const struct channel_block *block, float *sum, struct samples out);
};

/* The first two do not pair segments. Only the first does not take interleaved samples. */
extern const struct method dmaring_method_direct, dmaring_method_decimator, dmaring_method_spectrum,
	dmaring_method_phases, dmaring_method_fftw;

static inline bool input_is_real(const struct cpu_context *ctx)
{
	return !(ctx->in->format & DMARING_FORMAT_COMPLEX);
}

static inline size_t filters_of(const struct cpu_context *ctx, const struct plan_output *output)
{
	return input_is_real(ctx) && !output->is_real ? 2 : 1;
}

static inline const float *filter_of(const struct channel_block *block, size_t member,
				     size_t filter)
{
	const struct output_group *group = block->group;
	const struct plan_output *output = group->members[member].output;

	if (output->tap_sets > 1)
		filter += block->channel * filters_of(group->ctx, output);
	return group->cache->prepared[member].filters + filter * group->cache->fft.filter_floats;
}

static inline size_t inputs_per_task(const struct output_group *group)
{
	return group->summing ? group->members->output->inputs : group->channels_per_task;
}

/* The inverse transforms that a block needs, for each channel that it reads. */
static inline double inverses_of(const struct workload *workload)
{
	return (double)workload->filters / (double)workload->summed;
}

/* Beams may have far more prepared taps than a cache holds. */
static inline bool taps_are_streamed(const struct fft_plan *fft, const struct workload *workload)
{
	return workload->summed > 1 &&
	       (uint64_t)fft->filter_floats * workload->filters * workload->summed >
		       MIB / sizeof(float);
}

static inline size_t best_batch(const struct fft_plan *fft, const struct workload *workload)
{
	return taps_are_streamed(fft, workload) ?
		       min_u64(MAX_BATCH, div_up(workload->frames, fft->block_frames)) :
		       1;
}

static inline unsigned int log2_of(size_t power_of_two)
{
	return __builtin_ctzl(power_of_two);
}

/* Sizes a block, from the output frames of one @segment and the input frames that it @reads. */
static inline void set_block_size(struct fft_plan *fft, const struct workload *workload,
				  size_t segment, size_t reads)
{
	bool pairs = input_is_real(workload->ctx);

	fft->segment = segment;
	fft->block_frames = pairs ? 2 * segment : segment;
	fft->in_frames = reads + (pairs ? segment * workload->decimation : 0);
}

/* The factor by which cache misses slow a loop whose working set is @bytes. */
static inline double cache_penalty(double bytes)
{
	return 1 + 0.05 * fmax(0, log2(bytes / (32 * KIB))) + 0.05 * fmax(0, log2(bytes / MIB));
}

/*
 * Stores tap @k of a member's filter @number as a pair, divided by the transform's size. Each set
 * of taps has @filters of them.
 */
static inline void store_tap(const struct output_group *group, const struct response *response,
			     size_t k, size_t number, size_t filters, float *to)
{
	size_t set = filters == 1 ? number : number / 2;
	double complex tap = response->tuned[set * (response->order + 1) + k] *
			     (1 / (double)group->cache->fft.size);

	to[0] = (float)(number > set * filters ? cimag(tap) : creal(tap));
	to[1] = input_is_real(group->ctx) ? 0 : (float)cimag(tap);
}

static inline void add_terms(const struct channel_block *block, float *sum, const float *terms,
			     bool is_first)
{
	size_t count = block->group->cache->fft.term_floats;

	if (is_first)
		memcpy(sum, terms, count * sizeof(float));
	else
		block->group->ctx->kernels->add(sum, NULL, terms, count);
}

/* Every output of a transform depends on every input, so it is enough to test the first. */
static inline bool starts_finite(struct samples out)
{
	return isfinite(out.re[0]);
}

/* Selects the best kernels that the CPU supports and DMARING_CPU allows. */
int dmaring_cpu_kernels(const struct kernels **best, bool *uses_fftw);

int dmaring_cpu_context_open(struct cpu_context *ctx, const struct dmaring_stream *in,
			     unsigned int threads);
void dmaring_cpu_context_close(struct cpu_context *ctx);

/* Aligned for any kernel. Release it with free(). NULL if there is no memory. */
float *dmaring_floats_alloc(uint64_t count);

struct fft_plan dmaring_fft_plan_choose(const struct workload *workload);

/* For all of @workload's frames, in one channel. */
double dmaring_fft_plan_cycles(const struct fft_plan *fft, const struct workload *workload);

/* Prepares the group for @job, and splits the work into enough tasks for @threads. */
int dmaring_group_prepare(struct output_group *group, const struct plan *plan,
			  const struct job *job, unsigned int threads);
void dmaring_group_close(struct output_group *group);

uint64_t dmaring_group_scratch_floats(const struct output_group *group);
void dmaring_group_run(const struct output_group *group, size_t task, float *scratch);

#endif /* DMARING_DSP_CPU_GROUP_H */
