// SPDX-License-Identifier: MIT
// The library's kernels, compiled for the host, so that work before a fault has its true output.
// A block's threads are coroutines, which take turns from barrier to barrier.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ucontext.h>
#include <utility>

#define __device__
#define __host__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ __thread
#define __builtin_assume(...)

using std::isfinite;
using std::max;
using std::min;

struct float2 {
	float x, y;
};

struct float4 {
	float x, y, z, w;
};

struct double2 {
	double x, y;
};

struct uint2 {
	uint32_t x, y;
};

static uint2 threadIdx, blockIdx, gridDim;

// A GPU faults on a word that is not aligned to its size.
template <typename T> static T *aligned(T *at)
{
	if (reinterpret_cast<uintptr_t>(at) % sizeof(T))
		abort();
	return at;
}

#define __ldg(...) (*aligned(__VA_ARGS__))
#define __ldcs(...) (*aligned(__VA_ARGS__))
#define __stcs(at, value) (*aligned(at) = (value))
#define __byte_perm(word, zero, reversed) __builtin_bswap32(word)
#define __uint_as_float(word) __builtin_bit_cast(float, uint32_t(word))
#define __hiloint2double(high, low) __builtin_bit_cast(double, uint64_t(high) << 32 | (low))
#define __syncwarp __syncthreads
#define __sincosf sincosf
#define sincospi(turns, sine, cosine) sincos((turns)*M_PI, sine, cosine)
// Without the instruction, the library's would be a call for each.
#define fmaf(a, b, c) ((a) * (b) + (c))

[[gnu::noipa]] static void __syncthreads();

#include "cuda/module.cu"

#define SHARED_GUARD_BYTES size_t(4096)

// As much as an H100 gives a block.
alignas(16) __thread float2 shared_points[227 * 1024 / sizeof(float2)];

// The compiler's own jumps, unlike swapcontext(), are no business of the sanitizers.
static struct thread {
	void *jump[5];
	bool started, running;
	alignas(16) char stack[1 << 15];
} threads[INTERLEAVED_THREADS];

static void *scheduler[5];
static void (*kernel)(kernel_params);
static const kernel_params *params;

[[noreturn, gnu::noipa]] static void jump_to(void **place)
{
	__builtin_longjmp(place, 1);
}

[[gnu::noipa]] static void __syncthreads()
{
	if (!__builtin_setjmp(threads[threadIdx.x].jump))
		jump_to(scheduler);
}

static void thread_main()
{
	for (;; __syncthreads()) {
		kernel(*params);
		threads[threadIdx.x].running = false;
	}
}

[[gnu::noipa]] static void start(thread *thread)
{
	static ucontext_t context;

	thread->started = true;
	getcontext(&context);
	context.uc_stack.ss_sp = thread->stack;
	context.uc_stack.ss_size = sizeof(thread->stack);
	makecontext(&context, thread_main, 0);
	setcontext(&context);
}

[[gnu::noipa]] static void resume(thread *thread)
{
	if (__builtin_setjmp(scheduler))
		return;
	if (!thread->started)
		start(thread);
	jump_to(thread->jump);
}

extern "C" void run_kernel(void *function, unsigned int blocks, unsigned int block_threads,
			   unsigned int shared_bytes, const kernel_params *arguments)
{
	// Shared memory starts as NaN. A GPU faults on a write past what the launch asked for.
	uint8_t *shared = reinterpret_cast<uint8_t *>(shared_points);
	uint8_t *end = shared + min(shared_bytes + SHARED_GUARD_BYTES, sizeof(shared_points));

	std::fill(shared, end, UINT8_MAX);
	kernel = reinterpret_cast<decltype(kernel)>(function);
	params = arguments;
	gridDim.x = blocks;
	for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
		bool any = true;

		for (unsigned int i = 0; i < block_threads; i++)
			threads[i].running = true;
		while (std::exchange(any, false)) {
			for (threadIdx.x = 0; threadIdx.x < block_threads; threadIdx.x++) {
				if (threads[threadIdx.x].running)
					resume(&threads[threadIdx.x]);
				any |= threads[threadIdx.x].running;
			}
		}
	}
	if (std::any_of(shared + shared_bytes, end, [](uint8_t byte) { return byte != UINT8_MAX; }))
		abort();
}
