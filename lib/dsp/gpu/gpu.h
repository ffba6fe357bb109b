/* SPDX-License-Identifier: MIT */
/* The GPU engine. Private. No call waits for the card without limit. state.h says how it works. */
#ifndef DMARING_DSP_GPU_GPU_H
#define DMARING_DSP_GPU_GPU_H

#include "dsp/buffers.h"
#include "dsp/job.h"

#include <stdatomic.h>

struct gpu;

/* Borrows @buffers and @pool, unused until the first job. worker.h explains @cancelled. */
int dmaring_gpu_open(struct gpu **gpu, const struct plan *plan,
		     const struct dmaring_engine_config *config, struct buffers *buffers,
		     struct pool *pool, const atomic_bool *cancelled);

/* Call dmaring_gpu_stop() first, if it has had jobs. Takes NULL. */
void dmaring_gpu_close(struct gpu *gpu);

/* Does this process have a context already, so that opening is quick? */
bool dmaring_gpu_is_warm(void);

/* Fills in the path, the length of blocks, the memory and the longest launch. */
void dmaring_gpu_describe(const struct gpu *gpu, struct dmaring_filter_info *info);

/* The most input frames of a job that the links on the card can hold. */
size_t dmaring_gpu_job_frames(const struct gpu *gpu);

/* If either fails, call dmaring_gpu_stop(). */
int dmaring_gpu_start(struct gpu *gpu, struct job *job);
int dmaring_gpu_finish(struct gpu *gpu, const struct job *job);

/* The CPU has run a job, so the next one here must upload the later stages' state. */
void dmaring_gpu_forget_state(struct gpu *gpu);

bool dmaring_gpu_has_finished(const struct gpu *gpu, const struct job *job);

/* The input index from which outputs are not known to be done. UINT64_MAX if all are. */
uint64_t dmaring_gpu_first_unfinished(const struct gpu *gpu);

/* Abandons all unfinished jobs. If it succeeds, the GPU can never again write to their memory. */
int dmaring_gpu_stop(struct gpu *gpu);

/* These are safe from any thread. */
int dmaring_gpu_pin(struct gpu *gpu, void *memory, size_t bytes, struct pin *pin);
/* Unpins and unmaps pages. @gpu is the one that tried to pin them, or NULL. */
void dmaring_gpu_unmap(struct gpu *gpu, void *memory, size_t bytes, struct pin pin);

/* Device memory, as DMARING_ENGINE_DEVICE_MEMORY needs. */
void *dmaring_gpu_alloc(struct gpu *gpu, size_t bytes);
void dmaring_gpu_free(struct gpu *gpu, void *memory);
int dmaring_gpu_copy(struct gpu *gpu, const struct view *to, const struct view *from);
/* Refuses a span or rooms that a kernel would fault on. */
int dmaring_gpu_check(struct gpu *gpu, const struct dmaring_span *in,
		      const struct dmaring_room *rooms);

#endif /* DMARING_DSP_GPU_GPU_H */
