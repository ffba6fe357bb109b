// SPDX-License-Identifier: MIT
/* The choice of instruction set, and the memory and transforms that all groups share. */
#include "core/error.h"
#include "core/memory.h"
#include "dsp/cpu/group.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 * MIB)
#define BUDGET_BYTES (32 * MIB)
/* A thread uses up to 4 times the budget, and the caller needs memory too. */
#define BUDGETS_PER_THREAD 16

static const struct kernels *const best_first[] = {
	&dmaring_kernels_avx512,
	&dmaring_kernels_avx2,
	&dmaring_kernels_neon,
	&dmaring_kernels_baseline,
};

int dmaring_cpu_kernels(const struct kernels **best, bool *uses_fftw)
{
	const char *cap = secure_getenv("DMARING_CPU");
	bool wants_fftw = cap && !strcmp(cap, "fftw"), allowed = !cap || !*cap;

	for (size_t i = 0; i < ARRAY_SIZE(best_first); i++) {
		const struct kernels *kernels = best_first[i];

		allowed = allowed || !strcmp(wants_fftw ? "baseline" : cap, kernels->name);
		if (allowed && kernels->usable && kernels->usable()) {
			*best = kernels;
			*uses_fftw = wants_fftw || kernels->is_scalar;
			return 0;
		}
	}
	return dmaring_fail(
		EINVAL,
		"DMARING_CPU is \"%.40s\", which is no instruction set. Unset it, or use avx512, avx2, neon, baseline or fftw",
		cap);
}

int dmaring_cpu_context_open(struct cpu_context *ctx, const struct dmaring_stream *in,
			     unsigned int threads)
{
	*ctx = (struct cpu_context){
		.in = in,
		.budget_bytes = min_u64(BUDGET_BYTES,
					dmaring_memory_available() / BUDGETS_PER_THREAD / threads),
	};
	return dmaring_cpu_kernels(&ctx->kernels, &ctx->uses_fftw);
}

void dmaring_cpu_context_close(struct cpu_context *ctx)
{
	for (size_t i = 0; i < SIZE_BITS; i++) {
		dmaring_tree_free(&ctx->trees[i]);
		dmaring_tree_free(&ctx->phase_trees[i]);
		dmaring_fftw_destroy(ctx->forward_plans[i]);
		dmaring_fftw_destroy(ctx->inverse_plans[i]);
	}
}

float *dmaring_floats_alloc(uint64_t count)
{
	uint64_t bytes = count * sizeof(float);
	bool is_huge = bytes >= HUGE_PAGE_BYTES;
	void *memory;

	if (bytes > SIZE_MAX ||
	    posix_memalign(&memory, is_huge ? HUGE_PAGE_BYTES : ROW_ALIGNMENT, bytes))
		return NULL;
	/* With small pages, each leg of a long transform's butterfly is on a different page. */
	if (is_huge)
		madvise(memory, round_down_to(bytes, HUGE_PAGE_BYTES), MADV_HUGEPAGE);
	return memory;
}
