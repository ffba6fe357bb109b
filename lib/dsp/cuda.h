/* SPDX-License-Identifier: MIT */
/*
 * The parts of CUDA's driver API and of cuFFT that we use, loaded at run time. Private.
 *
 * They are declared here so that the tree builds without the toolkit. Where it is installed, a
 * test checks each declaration against NVIDIA's headers.
 */
#ifndef DMARING_DSP_CUDA_H
#define DMARING_DSP_CUDA_H

#include <stddef.h>

/* Functions are resolved as they were in this CUDA, the first that can be asked so. */
#define CUDA_API_VERSION 11030

typedef unsigned long long cuda_address;
typedef struct CUctx_st *cuda_context;
typedef struct CUmod_st *cuda_module;
typedef struct CUfunc_st *cuda_function;
typedef struct CUstream_st *cuda_stream;
typedef struct CUevent_st *cuda_event;
struct float2;

/* X(our name, NVIDIA's, value) */
#define CUDA_CONSTANTS(X)                                               \
	X(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)              \
	X(CUDA_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                 \
	X(CUDA_NO_TIMING, CU_EVENT_DISABLE_TIMING, 2)                   \
	X(CUDA_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE, 1)                \
	X(CUDA_MAX_GRID_Y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)       \
	X(CUDA_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
	X(CUDA_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
	X(FFT_ALLOC_FAILED, CUFFT_ALLOC_FAILED, 2)                      \
	X(FFT_COMPLEX, CUFFT_C2C, 0x29)                                 \
	X(FFT_FORWARD, CUFFT_FORWARD, -1)                               \
	X(FFT_INVERSE, CUFFT_INVERSE, 1)

/* X(name, parameters...). All return 0 for success. NVIDIA's enums are unsigned int. */
#define CUDA_FUNCTIONS(X)                                                                        \
	X(cuInit, unsigned int)                                                                  \
	X(cuGetErrorString, unsigned int, const char **)                                         \
	X(cuDriverGetVersion, int *)                                                             \
	X(cuDeviceGetCount, int *)                                                               \
	X(cuDeviceGet, int *, int)                                                               \
	X(cuDeviceGetName, char *, int, int)                                                     \
	X(cuDeviceGetAttribute, int *, unsigned int, int)                                        \
	X(cuDeviceTotalMem, size_t *, int)                                                       \
	X(cuDevicePrimaryCtxRetain, cuda_context *, int)                                         \
	X(cuCtxPushCurrent, cuda_context)                                                        \
	X(cuCtxPopCurrent, cuda_context *)                                                       \
	X(cuModuleLoadData, cuda_module *, const void *)                                         \
	X(cuModuleUnload, cuda_module)                                                           \
	X(cuModuleGetFunction, cuda_function *, cuda_module, const char *)                       \
	X(cuLaunchKernel, cuda_function, unsigned int, unsigned int, unsigned int, unsigned int, \
	  unsigned int, unsigned int, unsigned int, cuda_stream, void **, void **)               \
	X(cuMemAlloc, cuda_address *, size_t)                                                    \
	X(cuMemFree, cuda_address)                                                               \
	X(cuMemHostRegister, void *, size_t, unsigned int)                                       \
	X(cuMemHostUnregister, void *)                                                           \
	X(cuMemcpyHtoDAsync, cuda_address, const void *, size_t, cuda_stream)                    \
	X(cuMemcpyDtoHAsync, void *, cuda_address, size_t, cuda_stream)                          \
	X(cuMemsetD32Async, cuda_address, unsigned int, size_t, cuda_stream)                     \
	X(cuStreamCreate, cuda_stream *, unsigned int)                                           \
	X(cuStreamDestroy, cuda_stream)                                                          \
	X(cuStreamSynchronize, cuda_stream)                                                      \
	X(cuStreamWaitEvent, cuda_stream, cuda_event, unsigned int)                              \
	X(cuEventCreate, cuda_event *, unsigned int)                                             \
	X(cuEventDestroy, cuda_event)                                                            \
	X(cuEventRecord, cuda_event, cuda_stream)                                                \
	X(cuEventSynchronize, cuda_event)

#define CUFFT_FUNCTIONS(X)                                          \
	X(cufftPlan1d, int *, int, unsigned int, int)               \
	X(cufftSetStream, int, cuda_stream)                         \
	X(cufftExecC2C, int, struct float2 *, struct float2 *, int) \
	X(cufftDestroy, int)

#define CUDA_CONSTANT(name, theirs, value) name = (value),
enum {
	CUDA_CONSTANTS(CUDA_CONSTANT)
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define CUDA_POINTER(name, ...) unsigned int (*name)(__VA_ARGS__);
struct cuda {
	CUDA_FUNCTIONS(CUDA_POINTER)
	CUFFT_FUNCTIONS(CUDA_POINTER)
};

/* Loads and starts the driver, once. Neither library is ever unloaded. */
int dmaring_cuda_load(const struct cuda **cuda);

/* Fills in cuFFT's functions, once. */
int dmaring_cufft_load(void);

/* Turn what @call returned into 0, or an error that names it. */
int dmaring_cuda_check(unsigned int result, const char *call);
int dmaring_cufft_check(unsigned int result, const char *call);

#define cuda_call(cuda, name, ...) dmaring_cuda_check((cuda)->name(__VA_ARGS__), #name)
#define cufft_call(cuda, name, ...) dmaring_cufft_check((cuda)->name(__VA_ARGS__), #name)

extern const char dmaring_fatbin[];
extern const unsigned int dmaring_fatbin_bytes;

#endif /* DMARING_DSP_CUDA_H */
