/* SPDX-License-Identifier: MIT */
/*
 * Passes on the frames of a stream that lie near a loud window, and makes quiet gaps of the rest.
 * The stream's own gaps stay as they are. Frames are held until it is known which they are.
 * Private.
 */
#ifndef DMARING_IO_PIPELINE_TRIGGER_H
#define DMARING_IO_PIPELINE_TRIGGER_H

#include <dmaring/pipeline.h>

/* A trigger's times, in frames. */
struct trigger_frames {
	uint64_t window, pre, post;
};

/* Checks @config, for the output called @name. */
int dmaring_trigger_frames(const struct dmaring_trigger *config, const char *name, double rate_hz,
			   struct trigger_frames *frames);

static inline uint64_t trigger_held_frames(const struct trigger_frames *frames)
{
	return frames->pre + frames->window;
}

/* The frames of @span are valid only during the call. */
typedef void trigger_output(void *context, const struct dmaring_span *span);

struct trigger;

int dmaring_trigger_open(struct trigger **trigger, const struct dmaring_stream *stream,
			 bool is_power, double level_dbfs, const struct trigger_frames *frames);

/* NULL ends the stream. After a failure, every frame is passed on. */
int dmaring_trigger_feed(struct trigger *trigger, const struct dmaring_span *span,
			 trigger_output *output, void *context);

/* Accepts NULL. */
void dmaring_trigger_close(struct trigger *trigger);

#endif /* DMARING_IO_PIPELINE_TRIGGER_H */
