/* SPDX-License-Identifier: MIT */
/*
 * Finds the windows of a stream in which some channel's mean power is above a level. Private.
 *
 * The stream is cut into steps, and a window ends with each. Steps lie at fixed indices, so the
 * result does not depend on the spans, or on where a slice starts. Lost frames count as silence.
 */
#ifndef DMARING_IO_PIPELINE_POWER_METER_H
#define DMARING_IO_PIPELINE_POWER_METER_H

#include <dmaring/stream.h>

struct power_meter {
	/* Its owner sets these. */
	struct dmaring_stream stream;
	bool is_power; /* the samples are powers already */
	uint64_t window; /* in frames */
	double level;

	size_t steps; /* in a window */
	uint64_t step; /* the number of the one that is being added up */
	uint64_t next_index;
	bool started;
	size_t empty_steps; /* in a row, up to this one */
	double *sums; /* [step % steps][channel] */
	size_t row_words; /* whole frames, which are added side by side */
	float *row, *words;
};

/* Close it even if this fails. */
int dmaring_power_meter_open(struct power_meter *meter);
void dmaring_power_meter_close(struct power_meter *meter);

/*
 * Goes on through @span, as far as the end of a loud window. Returns that index, or 0 once the span
 * is used up. With no span, it tries the window that the stream's end has cut short.
 */
uint64_t dmaring_power_meter_next(struct power_meter *meter, const struct dmaring_span *span);

/* The end of the next window. */
uint64_t dmaring_power_meter_due(const struct power_meter *meter);

#endif /* DMARING_IO_PIPELINE_POWER_METER_H */
