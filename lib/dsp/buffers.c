// SPDX-License-Identifier: MIT
#include "dsp/buffers.h"

#include "core/util.h"

#include <stdlib.h>
#include <sys/mman.h>

struct buffer {
	struct buffer *next;
	void *memory;
	size_t bytes;
	bool pinned;
};

void *dmaring_buffers_alloc(struct buffers *buffers, size_t bytes)
{
	struct engine *engine = buffers->engine;
	struct buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer) {
		dmaring_set_error("out of memory");
		return NULL;
	}
	/* Populated now, so that no page fault waits in the stream's way and memory stays flat. */
	buffer->bytes = max_u64(bytes, 1);
	buffer->memory = mmap(NULL, buffer->bytes, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (buffer->memory == MAP_FAILED) {
		dmaring_set_system_error("cannot allocate a buffer of %zu bytes", bytes);
		free(buffer);
		return NULL;
	}
	/* Memory that cannot be pinned is only slower. */
	buffer->pinned =
		engine->ops->pin && !engine->ops->pin(engine, buffer->memory, buffer->bytes);

	pthread_mutex_lock(&buffers->lock);
	buffer->next = buffers->list;
	buffers->list = buffer;
	pthread_mutex_unlock(&buffers->lock);
	return buffer->memory;
}

void dmaring_buffers_free(struct buffers *buffers, void *memory)
{
	struct buffer **link = &buffers->list, *buffer;

	pthread_mutex_lock(&buffers->lock);
	while (*link && (*link)->memory != memory)
		link = &(*link)->next;
	buffer = *link;
	if (buffer)
		*link = buffer->next;
	pthread_mutex_unlock(&buffers->lock);
	if (!buffer)
		return;
	if (buffer->pinned)
		buffers->engine->ops->unpin(buffers->engine, memory);
	munmap(memory, buffer->bytes);
	free(buffer);
}

void dmaring_buffers_free_all(struct buffers *buffers)
{
	while (buffers->list)
		dmaring_buffers_free(buffers, buffers->list->memory);
}
