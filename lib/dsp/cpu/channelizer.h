/* SPDX-License-Identifier: MIT */
/*
 * The internals of the CPU's channelizer. Private. kernels/cpu/channelize.h has the method.
 *
 *	period	`bands` input frames, from a stream index that is a multiple of that
 *	series	output frames that are a period apart: all, or with oversampling every other one
 *	block	the frames of a series that are folded, transformed and stored at once
 *	task	one thread's share: a run of blocks of each series, for one channel
 */
#ifndef DMARING_DSP_CPU_CHANNELIZER_H
#define DMARING_DSP_CPU_CHANNELIZER_H

#include "cpu/channelize-kernels.h"
#include "dsp/cpu/group.h"
#include "dsp/cpu/stage.h"

#define MAX_SERIES 2
#define MAX_BLOCK_FRAMES 256

/* A thread's memory. */
struct channelizer_scratch {
	float *staged; /* input that cannot be read where it is */
	float *folded, *bins; /* a block of each */
	float *rows; /* for our own transform */
};

/* These are made for the first job. */
struct channelizer_tables {
	struct branches branches[MAX_SERIES];
	uint32_t *bins; /* of each sub-band */
	bool are_adjacent; /* each bin follows the one before, modulo the bands */
	struct tree tree;
	fftwf_plan fftw;
	float *zeros; /* the imaginary parts of real input */
	float *scratch; /* for all threads */
	size_t scratch_floats; /* for each */
};

struct channelizer {
	const struct plan_output *output;
	const struct kernels *kernels;
	struct cpu_threads threads;
	size_t parts; /* of the input */
	size_t series;
	bool uses_fftw;
	size_t block_frames, most_task_frames; /* of a series */
	size_t batch; /* frames that FFTW transforms in a call */
	size_t folded_words; /* a period, rounded up to the lanes */
	size_t folded_pitch, bins_pitch; /* floats between frames */
	double cycles; /* for an output frame of one channel */
	struct channelizer_tables tables;

	/* For the current job. */
	const struct job_input *input;
	const struct job_output *job_out;
	size_t task_frames; /* of a series */
};

/* The input frames that the fold reads for @frames of a series, with taps of @periods. */
static inline size_t fold_reads(const struct channelizer *channelizer, size_t frames,
				size_t periods)
{
	size_t whole = round_up_to(frames, channelizer->kernels->channelize->fold_frames);

	return (whole + periods - 2) * channelizer->output->bands +
	       channelizer->folded_words / channelizer->parts;
}

void dmaring_channelizer_task(const struct channelizer *channelizer, size_t number,
			      const struct channelizer_scratch *scratch);

#endif /* DMARING_DSP_CPU_CHANNELIZER_H */
