// SPDX-License-Identifier: MIT
/* Maps a ring twice, back to back, or once where the cache or the address space forbids that. */
#include "core/device-map.h"
#include "core/util.h"

#include <string.h>
#include <sys/mman.h>

static char *map_twice(int fd, size_t bytes)
{
	char *base = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return base;
	if (mmap(base, bytes, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED ||
	    mmap(base + bytes, bytes, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		munmap(base, 2 * bytes);
		return MAP_FAILED;
	}
	return base;
}

int dmaring_map_create(struct dmaring_map *map, const struct dmaring_ring *ring)
{
	size_t bytes = ring->info.ring_bytes;
	char *base = map_twice(ring->fd, bytes);

	map->ring_bytes = bytes;
	map->mapped_bytes = base == MAP_FAILED ? bytes : 2 * bytes;
	if (base == MAP_FAILED)
		base = mmap(NULL, bytes, PROT_READ, MAP_SHARED, ring->fd, 0);
	if (base == MAP_FAILED)
		return dmaring_ring_fail(ring, "map");
	map->base = base;
	return 0;
}

void dmaring_map_destroy(struct dmaring_map *map)
{
	if (map->base)
		munmap(map->base, map->mapped_bytes);
}

const void *dmaring_map_span(const struct dmaring_map *map, size_t offset, size_t bytes)
{
	return offset + bytes <= map->mapped_bytes ? map->base + offset : NULL;
}

void dmaring_map_copy(const struct dmaring_map *map, void *to, size_t offset, size_t bytes)
{
	size_t first_bytes = min_u64(bytes, map->ring_bytes - offset);

	memcpy(to, map->base + offset, first_bytes);
	memcpy((char *)to + first_bytes, map->base, bytes - first_bytes);
}
