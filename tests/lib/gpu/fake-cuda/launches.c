// SPDX-License-Identifier: MIT
/* Modules, launches within the card's limits, and cuFFT on FFTW. */
#include "core/util.h"
#include "internal.h"

#include <dlfcn.h>
#include <fftw3.h>
#include <math.h>

#define MAX_FUNCTIONS 64
#define MAX_PLANS 256
#define DEFAULT_SHARED_BYTES 49152

struct CUfunc_st {
	void *kernel;
	long shared_bytes;
};

static struct CUfunc_st functions[MAX_FUNCTIONS];

unsigned int cuModuleLoadData(cuda_module *module, const void *image)
{
	CALL(NEEDS_CONTEXT);
	*module = (cuda_module)image;
	counts.objects++;
	return 0;
}

unsigned int cuModuleUnload(cuda_module module)
{
	CALL(NEEDS_CONTEXT);
	finish_all(false);
	counts.objects -= module != NULL;
	return module ? 0 : INVALID_VALUE;
}

unsigned int cuModuleGetFunction(cuda_function *function, cuda_module module, const char *name)
{
	void *kernel = dlsym(own_handle, name);

	CALL(NEEDS_CONTEXT);
	if (!module || !kernel)
		return NOT_FOUND;
	for (*function = functions; (*function)->kernel && (*function)->kernel != kernel;)
		++*function;
	if (!(*function)->kernel)
		**function = (struct CUfunc_st){ kernel, DEFAULT_SHARED_BYTES };
	return 0;
}

unsigned int cuFuncGetAttribute(int *value, unsigned int name, cuda_function function)
{
	CALL(NEEDS_CONTEXT);
	*value = (int)current->block;
	return function && name == CUDA_KERNEL_THREADS ? 0 : INVALID_VALUE;
}

unsigned int cuFuncSetAttribute(cuda_function function, unsigned int name, int value)
{
	CALL(NEEDS_CONTEXT);
	if (name != CUDA_KERNEL_SHARED || value > current->shared)
		return INVALID_VALUE;
	function->shared_bytes = value;
	return 0;
}

struct launch {
	struct work work;
	void *kernel;
	unsigned int blocks, threads, shared_bytes;
	double seconds;
	struct kernel_params params;
};

static void run_launch(const struct work *work)
{
	const struct launch *launch = (const struct launch *)work;

	run_kernel(launch->kernel, launch->blocks, launch->threads, launch->shared_bytes,
		   &launch->params);
	spend(launch->seconds);
}

unsigned int cuLaunchKernel(cuda_function function, unsigned int blocks, unsigned int grid_y,
			    unsigned int grid_z, unsigned int threads, unsigned int block_y,
			    unsigned int block_z, unsigned int shared_bytes, cuda_stream stream,
			    void **arguments, void **extra)
{
	struct launch launch = { .work.run = run_launch, .blocks = blocks, .threads = threads };

	CALL(NEEDS_CONTEXT);
	if (!blocks || blocks > current->grid || !threads || threads > current->block ||
	    grid_y * grid_z * block_y * block_z != 1 || shared_bytes > function->shared_bytes ||
	    extra)
		return INVALID_VALUE;
	launch.kernel = function->kernel;
	launch.shared_bytes = shared_bytes;
	launch.seconds = (double)blocks * (double)current->block_us / 1e6;
	launch.params = *(const struct kernel_params *)arguments[0];
	counts.launches++;
	counts.longest_launch_s = fmax(counts.longest_launch_s, launch.seconds);
	queue_work(stream, &launch.work, sizeof(launch));
	return 0;
}

struct transform {
	struct work work;
	int size, direction;
	cuda_stream stream;
	void *in, *out;
};

static struct transform plans[MAX_PLANS];

static void run_transform(const struct work *work)
{
	const struct transform *transform = (const struct transform *)work;
	fftwf_plan plan = fftwf_plan_dft_1d(transform->size, transform->in, transform->out,
					    transform->direction, FFTW_ESTIMATE);

	fftwf_execute(plan);
	fftwf_destroy_plan(plan);
}

unsigned int cufftGetVersion(int *version)
{
	CALL(NEEDS_NOTHING);
	*version = (int)setting("FAKE_CUDA_CUFFT", 12000);
	return 0;
}

unsigned int cufftPlan1d(int *plan, int size, unsigned int type, int batch)
{
	static int next;

	CALL(NEEDS_CONTEXT);
	if (type != FFT_COMPLEX || batch != 1 ||
	    setting("FAKE_CUDA_CUFFT", 12000) / 1000 >= setting("FAKE_CUDA_DRIVER", 13000) / 1000)
		return FFT_INTERNAL_ERROR;
	*plan = next++ % MAX_PLANS;
	plans[*plan] = (struct transform){ .work.run = run_transform, .size = size };
	counts.objects++;
	return 0;
}

unsigned int cufftSetStream(int plan, cuda_stream stream)
{
	CALL(NEEDS_CONTEXT);
	plans[plan].stream = stream;
	return 0;
}

unsigned int cufftExecC2C(int plan, struct float2 *in, struct float2 *out, int direction)
{
	CALL(NEEDS_CONTEXT);
	plans[plan].in = in;
	plans[plan].out = out;
	plans[plan].direction = direction;
	queue_work(plans[plan].stream, &plans[plan].work, sizeof(plans[plan]));
	return 0;
}

unsigned int cufftDestroy(int plan)
{
	CALL(NEEDS_CONTEXT);
	(void)plan;
	counts.objects--;
	return 0;
}
