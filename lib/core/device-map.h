/* SPDX-License-Identifier: MIT */
/* A ring in our address space. Private. */
#ifndef DMARING_CORE_DEVICE_MAP_H
#define DMARING_CORE_DEVICE_MAP_H

#include "core/ring.h"

struct dmaring_map {
	char *base; /* NULL until it is mapped */
	size_t ring_bytes;
	size_t mapped_bytes; /* twice the ring if no span wraps, otherwise once */
};

int dmaring_map_create(struct dmaring_map *map, const struct dmaring_ring *ring);
void dmaring_map_destroy(struct dmaring_map *map);

/* NULL if the span wraps. */
const void *dmaring_map_span(const struct dmaring_map *map, size_t offset, size_t bytes);
void dmaring_map_copy(const struct dmaring_map *map, void *to, size_t offset, size_t bytes);

#endif /* DMARING_CORE_DEVICE_MAP_H */
