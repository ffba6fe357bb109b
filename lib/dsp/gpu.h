/* SPDX-License-Identifier: MIT */
/*
 * The GPU engine, on cuFFT. Private. gpu.c owns its resources, and gpu-run.c uses them.
 *
 * A job is cut into batches. Each passes through three streams, and events order them:
 *
 *	upload		waits until its stage's last batch is computed, then fills stage->in
 *	compute		waits for that, and until stage->out is downloaded, then fills stage->out
 *	download	waits for that, then empties stage->out
 *
 * So with three stages the bus works in both directions while the kernels run, and the host
 * waits only when it collects.
 */
#ifndef DMARING_DSP_GPU_H
#define DMARING_DSP_GPU_H

#include "dsp/cuda.h"
#include "dsp/engine.h"

#define GPU_STAGES 3

struct stage {
	cuda_address head, in, out;
	cuda_event uploaded, computed, downloaded;
};

struct gpu_slot {
	cuda_address offsets, non_finite;
	cuda_event done;
};

struct gpu {
	struct engine engine;
	const struct cuda *cuda;
	int device;
	cuda_context context;
	cuda_module module;
	cuda_function unpack, multiply, pack;
	cuda_stream upload, compute, download;
	int plans[2]; /* forward and inverse */
	unsigned int plan_count;

	size_t fft_rows; /* in one call of cuFFT */
	size_t batch_outputs;
	size_t batch_frames; /* the most input that a batch needs */
	cuda_address memory; /* one allocation, which the other addresses point into */
	cuda_address rows, folded, spectrum, select;
	struct stage stages[GPU_STAGES];
	unsigned int next_stage;
	struct gpu_slot slots[MAX_QUEUE_DEPTH];
	uint32_t *non_finite; /* a page of host memory, with a word for each slot */
	bool non_finite_pinned;
};

/* Queues all of @job, with the context current. Its slot's event follows it. */
int dmaring_gpu_queue(struct gpu *gpu, const struct job *job, unsigned int slot);

#endif /* DMARING_DSP_GPU_H */
