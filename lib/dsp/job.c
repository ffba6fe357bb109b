// SPDX-License-Identifier: MIT
/* The parts of a job that the host does, whatever the engine. */
#include "dsp/job.h"

#include "core/format.h"
#include "core/util.h"

#include <float.h>

#define OFFSET_PROBES 63

static double word_at(const struct plan *plan, const struct job *job, size_t frame, size_t word)
{
	unsigned int parts = format_parts(plan->in.format);
	double value;

	if (frame < job->head_frames)
		return job->head[frame * plan->head_words + word];
	dmaring_decode_f64(
		&plan->in,
		view_at(&job->body, frame - job->head_frames, plan->select[word / parts]) +
			word % parts * format_word_bytes(plan->in.format),
		0, 1, &value, 0);
	return value;
}

/* The median of a few samples, which one wild value cannot drag away. */
void dmaring_job_find_offsets(const struct plan *plan, struct job *job)
{
	uint64_t frames = job->head_frames + job->body.frames;
	size_t probes = min_u64(frames, OFFSET_PROBES);

	for (size_t word = 0; word < plan->head_words; word++) {
		double sorted[OFFSET_PROBES] = { 0 };
		size_t count = 0;

		for (size_t i = 0; i < probes; i++) {
			/* Steps of the golden ratio fall in step with no tone. */
			double place = fmod((double)i * 0.6180339887498949, 1);
			double value = word_at(plan, job, (size_t)(place * (double)frames), word);
			size_t at = count;

			if (!(fabs(value) <= FLT_MAX))
				continue;
			for (count++; at && sorted[at - 1] > value; at--)
				sorted[at] = sorted[at - 1];
			sorted[at] = value;
		}
		job->offsets[word] = sorted[count / 2];
	}
}

static void store_nan(const struct plan *plan, char *sample)
{
	for (size_t part = 0; part < format_parts(plan->out.format); part++) {
		if (format_is_f64(plan->out.format))
			((double *)sample)[part] = NAN;
		else
			((float *)sample)[part] = NAN;
	}
}

void dmaring_job_spoil(const struct plan *plan, const struct job *job)
{
	int64_t decimation = (int64_t)plan->decimation;
	size_t frames = job->head_frames + job->body.frames;

	for (size_t word = 0; word < plan->head_words; word++) {
		double offset = job->offsets ? job->offsets[word] : 0;
		size_t channel = word / format_parts(plan->in.format);
		int64_t output = 0;

		for (size_t frame = 0; frame < frames; frame++) {
			int64_t distance = (int64_t)frame - job->newest;

			/* What the engine saw: float64 beyond the range of float32 counts too. */
			if (isfinite((float)(word_at(plan, job, frame, word) - offset)))
				continue;
			if (distance > output * decimation)
				output = (int64_t)div_up(distance, decimation);
			for (; output < (int64_t)job->out.frames &&
			       output * decimation <= distance + (int64_t)plan->reach;
			     output++)
				store_nan(plan, view_at(&job->out, output, channel));
		}
	}
}
