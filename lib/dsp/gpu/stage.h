/* SPDX-License-Identifier: MIT */
/* What each kind of stage, other than an FIR, gives the GPU engine. Private. */
#ifndef DMARING_DSP_GPU_STAGE_H
#define DMARING_DSP_GPU_STAGE_H

#include "dsp/gpu/kernel-plan.h"
#include "dsp/job.h"

/* An output's part of a batch. */
struct stage_launch {
	const struct job_output *job_out;
	size_t first_frame; /* of `job_out`; the kernel's frame 0 */
	uint64_t index; /* the stream's, at the kernel's position 0; below 0 as two's complement */
	cuda_address sums, next_sums; /* an integrator's */
};

struct gpu_stage_ops {
	/*
	 * Sets the kernels of @kplan, which run in turn on each launch's rows; its `step`, the
	 * input frames that a row advances by; its `table_bytes`; and its `row_scratch_bytes`.
	 */
	void (*choose)(struct kernel_plan *kplan, const struct kplan_limits *limits);
	/* Fills the table, which kernels find at the output's `spectrum`. NULL if there is none. */
	int (*make_table)(const struct kernel_plan *kplan, void *table);
	/*
	 * Sets `rows` and the stage's own parameters. The input, output, channels and scratch are
	 * already set.
	 */
	void (*describe_rows)(const struct kernel_plan *kplan, const struct stage_launch *launch,
			      struct kernel_params *params);
	void (*describe)(const struct kernel_plan *kplan, char *text, size_t size);
};

extern const struct gpu_stage_ops dmaring_gpu_resampler, dmaring_gpu_channelizer,
	dmaring_gpu_integrator;

#endif /* DMARING_DSP_GPU_STAGE_H */
