// SPDX-License-Identifier: MIT
/* For LD_PRELOAD: refuses a file at a fixed address, as a CPU with an aliasing cache may. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	__typeof__(mmap) *real_mmap = dlsym(RTLD_NEXT, "mmap64");

	if (fd >= 0 && (flags & MAP_FIXED)) {
		fputs("no-mirror: refused\n", stderr);
		errno = EINVAL;
		return MAP_FAILED;
	}
	return real_mmap(address, bytes, protection, flags, fd, offset);
}
