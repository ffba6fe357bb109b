/* SPDX-License-Identifier: MIT */
/* The kinds of file that wrap raw samples, as sources. Private. */
#ifndef DMARING_IO_READERS_H
#define DMARING_IO_READERS_H

#include "core/file.h"

#include <sys/stat.h>

int dmaring_sigmf_open(struct dmaring_backend **backend, const char *name,
		       const struct dmaring_source_config *config);
int dmaring_wav_open(struct dmaring_backend **backend, const char *path);

/* Is this one of the files that @source reads? */
bool dmaring_source_has_file(const struct dmaring_source *source, const struct stat *file);

#endif /* DMARING_IO_READERS_H */
