/* SPDX-License-Identifier: MIT */
/* One channel of a job's input as adjacent words, which is how the fold reads it. Private. */
#ifndef DMARING_DSP_CPU_CHANNELIZER_INPUT_H
#define DMARING_DSP_CPU_CHANNELIZER_INPUT_H

#include "cpu/kernels.h"
#include "dsp/job.h"

struct channel_input {
	const struct kernels *kernels;
	const struct plan_output *output;
	const struct job_input *input;
	size_t channel; /* of the stage's input */
};

/* Can the fold read such a body where it is? If so, sets *@type. */
bool dmaring_channel_is_foldable(const struct dmaring_stream *stream, const struct view *body,
				 enum word_type *type);

/* Stores @range as floats, with its padding. Complex samples are pairs. */
void dmaring_channel_load(const struct channel_input *from, struct range range, float *to);

#endif /* DMARING_DSP_CPU_CHANNELIZER_INPUT_H */
