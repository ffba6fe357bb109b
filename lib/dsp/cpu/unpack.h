/* SPDX-License-Identifier: MIT */
/*
 * A job's input as floats, on the host. Private. A word is the real or the imaginary part of an
 * input channel: number channel * parts + part.
 */
#ifndef DMARING_DSP_CPU_UNPACK_H
#define DMARING_DSP_CPU_UNPACK_H

#include "dsp/job.h"

/* A typical value of @word, to subtract before narrowing to float32. 0 unless it is float64. */
double dmaring_input_offset(const struct dmaring_stream *stream, const struct job_input *input,
			    size_t word);

/* Stores @range of @word, padding included and less @offset, as floats. */
void dmaring_input_unpack(const struct dmaring_stream *stream, const struct job_input *input,
			  bool reflects, size_t word, struct range range, double offset, float *to);

/* Sets to NaN each frame that depends on a NaN or an infinity in @output's input @channel. */
void dmaring_propagate_nan(const struct dmaring_stream *stream, const struct job_input *input,
			   const struct plan_output *output, const struct job_output *job_out,
			   size_t channel);

#endif /* DMARING_DSP_CPU_UNPACK_H */
