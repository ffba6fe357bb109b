/* SPDX-License-Identifier: MIT */
/*
 * The GPU engine's shared state. Private.
 *
 * The caller's thread splits a job into batches (batch.c), by frames and, if memory is short, by
 * groups of channels. It writes each into a slot, as lists of copies and launches. The worker
 * queues those (launch.c), reading nothing but struct gpu. A batch runs in one of three ways:
 *
 *	upload, compute, download	on three streams, so that with three slots the bus works in
 *					both directions while the kernels run
 *	compute alone, on mapped memory	if it is so small that copies would only add to its latency
 *	compute alone, in place		on the caller's stream, for input in device memory
 *
 * Later stages run in a job's last batch, on a mirror of their host memory. Their links stay on the
 * card, and only their state is copied back, so that the CPU can take over after any job.
 *
 * The GPU accesses only host memory that we allocated and pinned. The caller's thread copies any
 * other through the slot's own pages.
 */
#ifndef DMARING_DSP_GPU_STATE_H
#define DMARING_DSP_GPU_STATE_H

#include "core/error.h"
#include "core/format.h"
#include "core/util.h"
#include "dsp/gpu/gpu.h"
#include "dsp/gpu/spectra.h"

#include <stdatomic.h>

#define GPU_SLOTS 3
#define GPU_TIMERS 32
#define DEVICE_ALIGNMENT 256

enum direction {
	TO_DEVICE,
	TO_HOST,
	ON_DEVICE,
};

struct copy {
	uint64_t to, from;
	struct rows rows;
	const void *buffer; /* the caller's pinned buffer that it writes to, or NULL */
};

static inline struct copy copy_of(uint64_t to, uint64_t from, size_t bytes)
{
	return (struct copy){ .to = to, .from = from, .rows = { bytes, 1, bytes, bytes } };
}

struct launch {
	struct kernel_plan *kplan;
	struct kernel_params params; /* with all the rows of the batch */
	struct range newest; /* from the first frame's newest sample to the last one's */
};

/* A copy from the slot's pages to the caller's memory, once the batch is done. */
struct host_copy {
	struct dmaring_stream stream;
	struct view to, from;
};

struct slot {
	cuda_address device; /* the input, and each output at its offset */
	char *host; /* laid out the same */
	struct pin pin;
	cuda_event uploaded, computed, done;

	bool is_small;
	uint64_t first_index; /* of the input, for its earliest output */
	uint64_t timers_end;
	struct copy *uploads;
	struct copy *saves; /* of state, within the card, after the launches */
	struct copy *downloads; /* in a small batch, what the kernels write directly */
	struct launch *launches;
	struct host_copy *host_copies;
	size_t upload_count, save_count, download_count, launch_count, host_copy_count;
};

struct gpu_output {
	size_t offset; /* in a slot */
	cuda_address spectrum;
	uint64_t serial; /* of the response that is in it */
};

/* Of a later stage. */
struct gpu_stage {
	cuda_address mirror;
	size_t offset; /* in a slot, for its state */
};

struct timer {
	cuda_event start, end;
	struct kernel_plan *kplan; /* whose launches are sized by this time, or NULL */
	uint64_t rows;
};

struct gpu {
	const struct plan *plan; /* these three are for the caller's thread */
	struct buffers *buffers;
	struct pool *pool;

	struct worker *worker;
	struct card card;
	int claim;
	bool on_device;
	uint64_t timeout_ms, long_timeout_ms;
	atomic_bool stopped;
	char path[768];

	cuda_context context;
	cuda_module module;
	struct kernel find_offsets, scale_offsets, propagate_nan, sum_channels;
	cuda_stream upload, compute,
		download; /* in device memory, the first two are the caller's */
	struct kernel_plan *kplans;
	size_t kplan_count;
	const struct plan_output **members; /* of one kernel plan after another */
	struct gpu_output *outputs; /* these two by their numbers */
	struct gpu_stage *stages;
	bool has_state; /* the mirrors have what the CPU left */

	size_t row_frames; /* the most input frames that a row of any kernel plan advances by */
	size_t block_frames, batch_frames;
	double buffered_frame_bytes; /* in links and terms, for each input frame of a batch */
	size_t channel_groups;
	bool saves_memory; /* the fastest plans did not fit */
	bool is_shrunk, needs_cufft;
	size_t scratch_bytes, slot_bytes;
	uint64_t memory_bytes, uncounted_bytes; /* in `memory`; in cuFFT's plans and the history */
	cuda_address memory; /* one allocation, which the other addresses point into */
	cuda_address scratch, non_finite;
	cuda_address terms; /* the planar channels that one output is about to add */
	size_t non_finite_bytes, tiles;
	uint64_t last_launch_id;
	float *table; /* host buffer for uploading a spectrum or twiddles */
	size_t table_bytes;
	cuda_event table_sent;

	/* Batch n is in slot n % GPU_SLOTS. A job's ticket is `begun` after its last batch. */
	struct slot slots[GPU_SLOTS];
	uint64_t begun, retired;

	struct timer timers[GPU_TIMERS];
	uint64_t timers_begun, timers_read;
	double launch_limit_s, longest_launch_s;

	struct gpu *next_stuck;
};

#define for_each_kplan(k, gpu)                                                                   \
	for (struct kernel_plan * (k) = (gpu)->kplans; (k) < (gpu)->kplans + (gpu)->kplan_count; \
	     (k)++)
#define for_each_slot(s, gpu) \
	for (struct slot * (s) = (gpu)->slots; (s) < (gpu)->slots + GPU_SLOTS; (s)++)

static inline int gpu_run(struct gpu *gpu, worker_task *task, void *argument)
{
	return dmaring_worker_run(gpu->worker, task, argument, gpu->timeout_ms);
}

static inline void *host_pointer(uint64_t address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's addresses are numbers */
	return (void *)(uintptr_t)address;
}

/* Only the first stage is split into groups, and only outputs that keep their channels apart. */
static inline bool has_groups(const struct plan_output *output)
{
	return !output->plan->producer && output->kind == DMARING_STAGE_FIR && !output->sums;
}

static inline size_t groups_of(const struct gpu *gpu, const struct plan_output *output)
{
	return has_groups(output) ? max_u64(gpu->channel_groups, 1) : 1;
}

/* The entries of @output's `select` in a group. */
static inline struct range group_inputs(const struct gpu *gpu, const struct plan_output *output,
					size_t group)
{
	int64_t each = (int64_t)div_up(output->inputs, groups_of(gpu, output));

	return range_intersect((struct range){ (int64_t)group * each, (int64_t)(group + 1) * each },
			       (struct range){ 0, (int64_t)output->inputs });
}

/* The channels that those make. */
static inline struct range group_channels(const struct gpu *gpu, const struct plan_output *output,
					  size_t group)
{
	return groups_of(gpu, output) > 1 ?
		       group_inputs(gpu, output, group) :
		       (struct range){ 0, group ? 0 : output->stream.channels };
}

/* The device address of @host, which is in the memory of the later @stage. */
static inline cuda_address mirror_of(const struct gpu *gpu, const struct plan *stage,
				     const void *host)
{
	return host ? gpu->stages[stage->number].mirror + ((const char *)host - stage->memory) : 0;
}

/* Terms keep the precision of float64 on either side. */
static inline size_t term_word_bytes(const struct plan_output *output)
{
	return format_is_f64(output->plan->in.format) ? sizeof(double) :
							format_word_bytes(output->stream.format);
}

static inline size_t terms_frame_bytes(const struct plan_output *output)
{
	return output->inputs * format_parts(output->stream.format) * term_word_bytes(output);
}

/* The kernel plan whose shared twiddles @kplan uses. */
static inline const struct kernel_plan *first_of_shared_size(const struct gpu *gpu,
							     const struct kernel_plan *kplan)
{
	const struct kernel_plan *first = gpu->kplans;

	while (first < kplan &&
	       !(kplan_has_twiddles(first) && kplan_shared_size(first) == kplan_shared_size(kplan)))
		first++;
	return first;
}

/* work.c */

/* Free the work even if planning it fails. It may then be planned again. */
int dmaring_gpu_work_plan(struct gpu *gpu, bool has_latency);
void dmaring_gpu_work_free(struct gpu *gpu);

/* objects.c */

int dmaring_gpu_objects_open(struct gpu *gpu);
void dmaring_gpu_objects_close(struct gpu *gpu);

/* tables.c */

/* Sends all that never changes. */
int dmaring_gpu_tables_send(struct gpu *gpu);

/* Sends the spectra of an FIR's @response, unless they are on the card already. */
int dmaring_gpu_spectra_send(struct gpu *gpu, const struct kernel_plan *kplan,
			     const struct plan_output *member, const struct response *response);

/* batch.c */

struct batch_range {
	const struct job *job;
	struct range newest; /* selects the frames whose newest sample is in this range */
	size_t group;
	bool is_last; /* of its job, and so it has the later stages */
};

/* Writes a batch into @slot, which gets no launches or copies if there is nothing to do. */
int dmaring_gpu_batch_write(struct gpu *gpu, struct slot *slot, const struct batch_range *range);

/* stage-state.c */

/* Adds the copies that keep a later @stage's state the same on the card and on the host. */
void dmaring_gpu_state_write(const struct gpu *gpu, struct slot *slot, const struct plan *stage,
			     const struct job *job);

/* memory.c */

/* The input channels that a group needs, and all between them. */
struct range dmaring_gpu_group_inputs(const struct gpu *gpu, size_t group);

/* Sizes the batches to fit @budget_bytes and the free memory, and allocates for them. */
int dmaring_gpu_memory_open(struct gpu *gpu, uint64_t budget_bytes);
void dmaring_gpu_memory_close(struct gpu *gpu);

/* Fails with a message that gives the memory needed and the memory free. */
int dmaring_gpu_memory_refuse(struct gpu *gpu, uint64_t budget_bytes);

/* transfer.c */

/* On the worker. */
int dmaring_gpu_queue_copy(const struct gpu *gpu, const struct copy *copy, enum direction direction,
			   cuda_stream stream);

/* Wait until gpu->table may be written; upload its first @bytes after the work queued so far. */
int dmaring_gpu_table_wait(struct gpu *gpu);
int dmaring_gpu_table_send(struct gpu *gpu, cuda_address to, size_t bytes);

/* launch.c, on the worker */

int dmaring_gpu_queue_transform(int plan, cuda_address row, bool inverse);

/* Worker tasks, whose argument is a struct gpu. */

int dmaring_gpu_queue_newest(void *gpu);
int dmaring_gpu_await_oldest(void *gpu);

/* timers.c, on the worker */

/* These time the launches between them. Unless @kplan is NULL, those are @rows of it. */
int dmaring_gpu_timer_start(struct gpu *gpu, struct kernel_plan *kplan, uint64_t rows);
int dmaring_gpu_timer_stop(struct gpu *gpu);

/* Waits for the timers before number @end, and sizes later launches by them. */
int dmaring_gpu_timers_read(struct gpu *gpu, uint64_t end);

#endif /* DMARING_DSP_GPU_STATE_H */
