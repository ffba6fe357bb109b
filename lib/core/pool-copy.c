// SPDX-License-Identifier: MIT
/* Large copies, shared among a pool's threads: one core cannot keep a memory bus busy. */
#include "core/pool.h"

#include "core/util.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define TASK_BYTES (256 * KIB)
#define LINE_BYTES 64
#define PAGE_BYTES 4096
#define RUN_BYTES (4 * PAGE_BYTES)

struct copy {
	char *to;
	const char *from;
	size_t to_stride, from_stride, row_bytes, total_bytes;
};

#ifdef __SSE2__
/* Stores that bypass the cache do not read each line before they overwrite it. */
static void stream_line(char *to, const char *from)
{
	for (size_t i = 0; i < LINE_BYTES / sizeof(__m128i); i++)
		_mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
}
#endif

/* A prefetcher follows one page and stops at its end, so several are read side by side. */
static void copy_past_cache(char *to, const char *from, size_t bytes)
{
#ifdef __SSE2__
	size_t head = min_u64(-(uintptr_t)to % LINE_BYTES, bytes);

	memcpy(to, from, head);
	for (to += head, from += head, bytes -= head; bytes >= RUN_BYTES;
	     to += RUN_BYTES, from += RUN_BYTES, bytes -= RUN_BYTES) {
		for (size_t line = 0; line < PAGE_BYTES; line += LINE_BYTES) {
			for (size_t at = line; at < RUN_BYTES; at += PAGE_BYTES) {
				__builtin_prefetch(from + at + RUN_BYTES, 0, 2);
				stream_line(to + at, from + at);
			}
		}
	}
#endif
	memcpy(to, from, bytes);
}

/* A task is a stretch of the rows, as if they were laid end to end. */
static void copy_task(void *context, size_t task, unsigned int worker)
{
	const struct copy *copy = context;
	size_t at = task * TASK_BYTES, end = min_u64((uint64_t)at + TASK_BYTES, copy->total_bytes);

	(void)worker;
	while (at < end) {
		size_t row = at / copy->row_bytes, offset = at % copy->row_bytes;
		size_t bytes = min_u64(copy->row_bytes - offset, end - at);

		copy_past_cache(copy->to + row * copy->to_stride + offset,
				copy->from + row * copy->from_stride + offset, bytes);
		at += bytes;
	}
#ifdef __SSE2__
	_mm_sfence();
#endif
}

void dmaring_pool_copy(struct pool *pool, void *to, size_t to_stride, const void *from,
		       size_t from_stride, size_t row_bytes, size_t rows)
{
	struct copy copy = { to, from, to_stride, from_stride, row_bytes, row_bytes * rows };

	if (pool && copy.total_bytes >= POOL_WORTH_BYTES) {
		dmaring_pool_run(pool, copy_task, &copy, div_up(copy.total_bytes, TASK_BYTES));
		return;
	}
	for (size_t row = 0; row_bytes && row < rows; row++)
		memcpy(copy.to + row * to_stride, copy.from + row * from_stride, row_bytes);
}
