/* SPDX-License-Identifier: MIT */
/*
 * A bank: many filters on one stream, each with its own taps, tuning, decimation and channels.
 * They share the history, the upload to a GPU and, where they can, the forward transform.
 *
 * Each function works like its counterpart in <dmaring/filter.h>. Outputs are numbered in the order
 * of their configurations, and @rooms and @outs are arrays with an item for each.
 */
#ifndef DMARING_BANK_H
#define DMARING_BANK_H

#include <dmaring/filter.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DMARING_MAX_OUTPUTS 4096

struct dmaring_bank;

/* The buffer for one output. Rooms that are evenly spaced in one allocation are filled fastest. */
struct dmaring_room {
	void *data;
	size_t frames;
	size_t plane_bytes; /* 0 for interleaved output */
	uint64_t reserved[2];
};

int dmaring_bank_open(struct dmaring_bank **bank, const struct dmaring_stream *input,
		      const struct dmaring_filter_config *configs, size_t count,
		      const struct dmaring_engine_config *engine);
void dmaring_bank_close(struct dmaring_bank *bank);

/* The fields about the engine are the same for every output. NULL past the last. */
const struct dmaring_filter_info *dmaring_bank_info(const struct dmaring_bank *bank, size_t output);

int dmaring_bank_process(struct dmaring_bank *bank, const struct dmaring_span *in,
			 struct dmaring_span *outs);

size_t dmaring_bank_max_output(const struct dmaring_bank *bank, size_t output, size_t frames);
int dmaring_bank_submit(struct dmaring_bank *bank, const struct dmaring_span *in,
			const struct dmaring_room *rooms);
int dmaring_bank_collect(struct dmaring_bank *bank, struct dmaring_span *outs);

int dmaring_bank_restart(struct dmaring_bank *bank);
int dmaring_bank_change(struct dmaring_bank *bank, size_t output,
			const struct dmaring_change *change, uint64_t *first_output);

void *dmaring_bank_alloc(struct dmaring_bank *bank, size_t bytes);
void dmaring_bank_free(struct dmaring_bank *bank, void *buffer);

#ifdef __cplusplus
}
#endif

#endif /* DMARING_BANK_H */
