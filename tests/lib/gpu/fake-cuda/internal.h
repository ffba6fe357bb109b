/* SPDX-License-Identifier: MIT */
/* What the fake libcuda's files share. */
#ifndef DMARING_TESTS_FAKE_CUDA_INTERNAL_H
#define DMARING_TESTS_FAKE_CUDA_INTERNAL_H

#include "cuda/params.h"
#include "errors.h"
#include "fake-cuda.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define DECLARE(name, ...) unsigned int name(__VA_ARGS__);
CUDA_FUNCTIONS(DECLARE)
CUFFT_FUNCTIONS(DECLARE)
NVML_FUNCTIONS(DECLARE)
DECLARE(cuDeviceGetUuid_v2, struct CUuuid_st *, int)
DECLARE(cuGetProcAddress, const char *, void **, int, uint64_t)

#pragma GCC visibility push(hidden)

/* A card is its own primary context. */
struct CUctx_st {
	long capability, free, watchdog, integrated, prohibited, can_register, tables;
	long shared, block, warp, grid, pitch, pinnable, block_us, held, mig;
	bool has_context;
	size_t device_bytes, pinned_bytes;
};

extern struct fake_cuda_count counts;
extern struct CUctx_st cards[];
extern int card_count;
extern _Thread_local struct CUctx_st *current;
extern void *own_handle;

enum need {
	NEEDS_NOTHING,
	NEEDS_START,
	NEEDS_CONTEXT,
};

/* Takes the lock. Returns the error that the call is to give, if any. */
unsigned int begin_call(const char *name, enum need need);
void end_call(const unsigned int *result);

/* Opens every function, and holds the lock until it returns. */
#define CALL(need)                                                                          \
	unsigned int fault __attribute__((cleanup(end_call))) = begin_call(__func__, need); \
	if (fault)                                                                          \
	return fault

long setting(const char *name, long otherwise);
void read_cards(void);

/* The first member of each kind of work. */
struct work {
	struct work *next;
	void (*run)(const struct work *work);
	bool writes_host;
};

/* Queues a copy of the @size bytes at @work. */
void queue_work(cuda_stream stream, const struct work *work, size_t size);
void finish_stream(cuda_stream stream);
void finish_all(bool late);
void spend(double seconds);

/* Runs each thread of each block in turn, from barrier to barrier. */
void run_kernel(void *kernel, unsigned int blocks, unsigned int threads, unsigned int shared_bytes,
		const struct kernel_params *params);

#pragma GCC visibility pop

#endif /* DMARING_TESTS_FAKE_CUDA_INTERNAL_H */
