// SPDX-License-Identifier: MIT
/* Finds CUDA and the GPUs, at first use, so that a program may fork before it. */
#include "dsp/cuda.h"

#include "core/error.h"
#include "core/util.h"

#include <dlfcn.h>
#include <dmaring/filter.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
	const char *name;
	size_t offset;
};

#define ENTRY(name, ...) { #name, offsetof(struct cuda, name) },
static const struct entry driver_entries[] = { CUDA_FUNCTIONS(ENTRY) };
static const struct entry cufft_entries[] = { CUFFT_FUNCTIONS(ENTRY) };

/* One attempt at loading, and its outcome for every later caller. */
struct attempt {
	int (*load)(void);
	bool made;
	struct dmaring_failure failure;
};

static struct cuda api;

int dmaring_cuda_check(unsigned int result, const char *call)
{
	const char *text = NULL;

	if (!result)
		return 0;
	api.cuGetErrorString(result, &text);
	return dmaring_fail(result == CUDA_OUT_OF_MEMORY ? ENOMEM : EIO,
			    "GPU: %s failed: %s (error %u)", call, text ? text : "unknown error",
			    result);
}

int dmaring_cufft_check(unsigned int result, const char *call)
{
	if (result == FFT_ALLOC_FAILED)
		return dmaring_fail(ENOMEM, "GPU: %s failed: out of memory", call);
	return result ? dmaring_fail(EIO, "GPU: %s failed with cuFFT error %u", call, result) : 0;
}

static int load_driver(void)
{
	unsigned int (*resolve)(const char *name, void *function, int version, uint64_t flags);
	void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
	int count;

	if (!library)
		return dmaring_fail(ENODEV,
				    "no GPU: NVIDIA's driver (libcuda.so.1) is not installed");
	if (!dmaring_fatbin_bytes)
		return dmaring_fail(
			ENODEV,
			"no GPU code: this dmaring was built without nvcc. Install the CUDA toolkit and build it again");
	/* The plain symbol keeps its first form in every later driver. */
	resolve = dlsym(library, "cuGetProcAddress");
	for (size_t i = 0; i < ARRAY_SIZE(driver_entries); i++) {
		const struct entry *entry = &driver_entries[i];
		void **slot = (void **)((char *)&api + entry->offset);

		if (!resolve || resolve(entry->name, slot, CUDA_API_VERSION, 0) || !*slot)
			return dmaring_fail(
				ENODEV,
				"no GPU: NVIDIA's driver is older than CUDA 11.3, or is only a stub (it lacks %s)",
				entry->name);
	}
	if (cuda_call(&api, cuInit, 0) || cuda_call(&api, cuDeviceGetCount, &count))
		return dmaring_fail(ENODEV, "no %s", dmaring_error());
	return count ? 0 : dmaring_fail(ENODEV, "no GPU: NVIDIA's driver finds none");
}

/* The toolkit's folder is often not on the loader's path. */
static void *open_cufft(void)
{
	static const char *const names[] = { "libcufft.so.12", "libcufft.so.11", "libcufft.so.10" };
	const char *home = secure_getenv("CUDA_HOME");
	void *library = NULL;
	char path[PATH_MAX];

	for (size_t i = 0; !library && i < ARRAY_SIZE(names); i++) {
		snprintf(path, sizeof(path), "%s/lib64/%s", home ? home : "/usr/local/cuda",
			 names[i]);
		library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
		if (!library)
			library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	}
	return library;
}

static int load_cufft(void)
{
	void *library = open_cufft();

	for (size_t i = 0; i < ARRAY_SIZE(cufft_entries); i++) {
		void *function = library ? dlsym(library, cufft_entries[i].name) : NULL;

		if (!function)
			return dmaring_fail(
				ENODEV,
				"the GPU needs cuFFT (libcufft.so.10 to 12), which was not found. Install it, or set CUDA_HOME");
		memcpy((char *)&api + cufft_entries[i].offset, &function, sizeof(function));
	}
	return 0;
}

static int load_once(struct attempt *attempt)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	if (!attempt->made)
		dmaring_failure_note(&attempt->failure, attempt->load());
	attempt->made = true;
	pthread_mutex_unlock(&lock);
	return dmaring_failure_repeat(&attempt->failure);
}

int dmaring_cuda_load(const struct cuda **cuda)
{
	static struct attempt attempt = { .load = load_driver };

	*cuda = &api;
	return load_once(&attempt);
}

int dmaring_cufft_load(void)
{
	static struct attempt attempt = { .load = load_cufft };

	return load_once(&attempt);
}

int dmaring_gpu_count(void)
{
	const struct cuda *cuda;
	int count = 0, ret = dmaring_cuda_load(&cuda);

	if (!ret)
		ret = cuda_call(cuda, cuDeviceGetCount, &count);
	return ret ? ret : count;
}

int dmaring_gpu_info(unsigned int index, struct dmaring_gpu_info *info)
{
	int count = dmaring_gpu_count(), device, major, minor, version;
	size_t bytes;

	if (count < 0)
		return count;
	if (index >= (unsigned int)count)
		return dmaring_fail(EINVAL, "there is no GPU %u: they are 0 to %d", index,
				    count - 1);
	*info = (struct dmaring_gpu_info){ 0 };
	if (cuda_call(&api, cuDeviceGet, &device, (int)index) ||
	    cuda_call(&api, cuDeviceGetName, info->name, sizeof(info->name) - 1, device) ||
	    cuda_call(&api, cuDeviceTotalMem, &bytes, device) ||
	    cuda_call(&api, cuDeviceGetAttribute, &major, CUDA_MAJOR, device) ||
	    cuda_call(&api, cuDeviceGetAttribute, &minor, CUDA_MINOR, device) ||
	    cuda_call(&api, cuDriverGetVersion, &version))
		return -EIO;
	info->memory_bytes = bytes;
	info->capability_major = major;
	info->capability_minor = minor;
	info->driver_version = version;
	return 0;
}
