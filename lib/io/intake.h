/* SPDX-License-Identifier: MIT */
/*
 * A thread that drains a source into blocks, and the queue in which they wait. Private.
 * When every block is full it waits, and a live source then counts what that loses.
 */
#ifndef DMARING_IO_INTAKE_H
#define DMARING_IO_INTAKE_H

#include <dmaring/recording.h>

#define BLOCK_SPANS 16

/* Frames that passed the verdict. Each span after the first follows a gap. */
struct block {
	struct block *next;
	char *data;
	struct dmaring_span spans[BLOCK_SPANS];
	size_t span_count;
};

struct intake_config {
	struct dmaring_source *source;
	struct dmaring_filter *filter; /* whose memory the blocks are made of, or NULL */
	size_t block_frames;
	unsigned int wait_ms; /* after which a block that is not full may go on its way */
	size_t first_blocks; /* allocated at once */
	size_t most_blocks;
};

struct intake;

int dmaring_intake_open(struct intake **intake, const struct intake_config *config);
int dmaring_intake_start(struct intake *intake);

/* Returns 1 with the oldest block, -EAGAIN after @timeout_ms, or how the source ended. */
int dmaring_intake_take(struct intake *intake, int timeout_ms, struct block **block);
void dmaring_intake_give_back(struct intake *intake, struct block *block);

/* Is the source waiting for someone to start its ring? */
bool dmaring_intake_waiting(struct intake *intake);

/* If it was started, take() must have reached the end, and every block be back. */
void dmaring_intake_close(struct intake *intake);

#endif /* DMARING_IO_INTAKE_H */
