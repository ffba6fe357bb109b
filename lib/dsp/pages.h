/* SPDX-License-Identifier: MIT */
/* Whole pages of host memory, for a device to read and write. Private. */
#ifndef DMARING_DSP_PAGES_H
#define DMARING_DSP_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* NULL on failure. */
void *dmaring_pages_map(size_t bytes);

/* With @keep_address, the memory is given back but its address is never used again. */
void dmaring_pages_unmap(void *memory, size_t bytes, bool keep_address);

/*
 * Puts copies in the place of the pages that hold these bytes. A device that has them pinned keeps
 * the old ones, so nothing that it writes later can be seen.
 */
int dmaring_pages_replace(void *memory, size_t bytes);

#endif /* DMARING_DSP_PAGES_H */
