/* SPDX-License-Identifier: MIT */
/*
 * One piece of work for an engine. Private.
 *
 * A job carries all that it needs, so engines keep no state of the stream, and any job can be done
 * again from host memory. Its window is the head followed by the body, with zeros on both sides.
 */
#ifndef DMARING_DSP_JOB_H
#define DMARING_DSP_JOB_H

#include "dsp/plan.h"

/* Samples, interleaved or planar. */
struct view {
	char *data;
	size_t frames;
	size_t frame_stride;
	size_t channel_stride;
	bool planar;
};

static inline struct view view_of(const struct dmaring_stream *stream, const void *data,
				  size_t frames, size_t plane_bytes)
{
	size_t sample_bytes = dmaring_format_sample_bytes(stream->format);

	return (struct view){
		.data = (char *)data,
		.frames = frames,
		.frame_stride = plane_bytes ? sample_bytes : sample_bytes * stream->channels,
		.channel_stride = plane_bytes ? plane_bytes : sample_bytes,
		.planar = plane_bytes,
	};
}

static inline char *view_at(const struct view *view, size_t frame, size_t channel)
{
	return view->data + frame * view->frame_stride + channel * view->channel_stride;
}

struct job {
	/* History and padding: selected channels, interleaved, scaled, in float64. */
	const double *head;
	size_t head_frames;
	struct view body; /* the caller's input, as it came */
	struct view out;
	int64_t newest; /* where in the window the first output's newest sample is */
	uint64_t phase; /* of the first output */
	double *offsets; /* a frame like the head's, taken off float64 input; NULL for other input
			  */
	bool saw_non_finite; /* set by the engine, which filters zeros in their place */
};

/* Part of the window. */
struct range {
	int64_t from, to;
};

static inline struct range range_meet(struct range a, struct range b)
{
	struct range both = { a.from > b.from ? a.from : b.from, a.to < b.to ? a.to : b.to };

	return both.from < both.to ? both : (struct range){ a.from, a.from };
}

static inline size_t range_length(struct range range)
{
	return (size_t)(range.to - range.from);
}

static inline struct range job_head(const struct job *job)
{
	return (struct range){ 0, (int64_t)job->head_frames };
}

static inline struct range job_body(const struct job *job)
{
	return (struct range){ (int64_t)job->head_frames,
			       (int64_t)(job->head_frames + job->body.frames) };
}

/* What the taps of @count outputs from number @first touch. */
static inline struct range job_needs(const struct plan *plan, const struct job *job, size_t first,
				     size_t count)
{
	int64_t newest = job->newest + (int64_t)first * (int64_t)plan->decimation;

	return (struct range){ newest - (int64_t)plan->reach,
			       newest + (int64_t)(count - 1) * (int64_t)plan->decimation + 1 };
}

/* Fills job->offsets with a typical value of each channel. */
void dmaring_job_find_offsets(const struct plan *plan, struct job *job);

/* Makes NaN of each output whose taps touch a NaN or an infinity. */
void dmaring_job_spoil(const struct plan *plan, const struct job *job);

#endif /* DMARING_DSP_JOB_H */
