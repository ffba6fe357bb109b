/* SPDX-License-Identifier: MIT */
/* How a source's configuration changes what its bytes mean. Private. */
#ifndef DMARING_CORE_OVERRIDE_H
#define DMARING_CORE_OVERRIDE_H

#include <dmaring/source.h>

/* Checks *@config, and replaces NULL with the defaults. */
int dmaring_source_config_check(const struct dmaring_source_config **config);

/* Turns what the source called @name says of itself into what it is taken to be. */
int dmaring_override(struct dmaring_stream *stream, const struct dmaring_source_config *config,
		     const char *name);

/* Does the swaps that @flags ask for, in place. */
void dmaring_swap(void *data, size_t bytes, uint32_t format, uint32_t flags);

#endif /* DMARING_CORE_OVERRIDE_H */
