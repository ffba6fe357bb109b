// SPDX-License-Identifier: MIT
/* All our calls to FFTW's planner, and the locks that make it safe among threads. */
#include "dsp/fftw.h"

#include "core/error.h"

#include <dlfcn.h>
#include <pthread.h>

/* FFTW's own lock does nothing where its OpenMP library has been linked in place of the other. */
static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * The planner will call into FFTW's threads library for ever, so that must outlive a plug-in that
 * holds this code. If the program also has the OpenMP library, whose function of the same name is
 * empty and may come first, only a call through the handle installs the lock.
 */
static void use_threads_library(const char *name, const char *function)
{
	void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	void (*install_lock)(void) = library ? dlsym(library, function) : NULL;

	if (install_lock)
		install_lock();
}

/*
 * The planner belongs to the process, whose other threads know nothing of our lock. This runs at
 * load: a plan that is under way would release FFTW's lock without having taken it, and break it.
 */
__attribute__((constructor(101))) static void make_planner_thread_safe(void)
{
	fftw_make_planner_thread_safe();
	fftwf_make_planner_thread_safe();
	use_threads_library("libfftw3_threads.so.3", "fftw_threads_register_planner_hooks");
	use_threads_library("libfftw3f_threads.so.3", "fftwf_threads_register_planner_hooks");
}

/* Plans are estimated: measuring costs seconds, and makes the last bits differ between runs. */
fftwf_plan dmaring_fftw_plan(size_t size, float *in, float *out, int sign)
{
	fftwf_plan plan;

	pthread_mutex_lock(&planner_lock);
	plan = fftwf_plan_dft_1d((int)size, (fftwf_complex *)in, (fftwf_complex *)out, sign,
				 FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
	pthread_mutex_unlock(&planner_lock);
	return plan;
}

fftwf_plan dmaring_fftw_plan_rows(size_t size, size_t count, bool is_real, float *in,
				  size_t in_pitch, float *out, size_t out_pitch)
{
	unsigned int flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
	int length = (int)size;
	fftwf_plan plan;

	pthread_mutex_lock(&planner_lock);
	if (is_real)
		plan = fftwf_plan_many_dft_r2c(1, &length, (int)count, in, NULL, 1, (int)in_pitch,
					       (fftwf_complex *)out, NULL, 1, (int)out_pitch / 2,
					       flags);
	else
		plan = fftwf_plan_many_dft(1, &length, (int)count, (fftwf_complex *)in, NULL, 1,
					   (int)in_pitch / 2, (fftwf_complex *)out, NULL, 1,
					   (int)out_pitch / 2, FFTW_FORWARD, flags);
	pthread_mutex_unlock(&planner_lock);
	return plan;
}

void dmaring_fftw_destroy(fftwf_plan plan)
{
	/* In a forked child the lock may be held for ever, so take it only when needed. */
	if (!plan)
		return;
	pthread_mutex_lock(&planner_lock);
	fftwf_destroy_plan(plan);
	pthread_mutex_unlock(&planner_lock);
}

int dmaring_fft_rows(double complex *data, size_t size, size_t rows, int sign)
{
	int length = (int)size;
	fftw_plan plan;

	pthread_mutex_lock(&planner_lock);
	plan = fftw_plan_many_dft(1, &length, (int)rows, data, NULL, 1, length, data, NULL, 1,
				  length, sign, FFTW_ESTIMATE);
	if (plan) {
		fftw_execute(plan);
		fftw_destroy_plan(plan);
	}
	pthread_mutex_unlock(&planner_lock);
	return plan ? 0 : dmaring_fail(ENOMEM, "FFTW cannot plan a transform of %zu", size);
}

int dmaring_fft_once(double complex *data, size_t size, int sign)
{
	return dmaring_fft_rows(data, size, 1, sign);
}
