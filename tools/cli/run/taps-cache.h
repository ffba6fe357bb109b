/* SPDX-License-Identifier: MIT */
/* Designs each distinct filter once, and reads each file of taps once, for all the outputs. */
#ifndef DMARING_CLI_RUN_TAPS_CACHE_H
#define DMARING_CLI_RUN_TAPS_CACHE_H

#include "cli.h"

struct shared_taps {
	struct dmaring_taps taps;
	char *key;
	size_t references;
};

/* A design, convolved with a file's taps if there is a `path` or a `format`. */
struct taps_request {
	struct dmaring_design design;
	const char *path, *format;
	bool has_channels; /* the file has taps for each channel */
};

/* Zeroed, it is empty. */
struct taps_cache {
	void *root;
};

/*
 * The caller gets a reference, which outlives the cache. If the cache itself is out
 * of memory, it returns 0 with *@shared NULL.
 */
int taps_cache_get(struct taps_cache *cache, const struct taps_request *request,
		   struct shared_taps **shared);
void taps_cache_free(struct taps_cache *cache);

/* Drops a reference to a struct shared_taps. Accepts NULL. */
void shared_taps_put(void *shared_taps);

#endif /* DMARING_CLI_RUN_TAPS_CACHE_H */
