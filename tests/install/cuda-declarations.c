// SPDX-License-Identifier: MIT
/* Compiles only if what dsp/cuda.h declares is what NVIDIA's headers do. */
#if __has_include(<cufft.h>)
#include "dsp/cuda.h"

#include <cuda.h>
#include <cufft.h>

#define SAME_VALUE(ours, theirs, value) _Static_assert((int)(ours) == (int)(theirs), #theirs);
CUDA_CONSTANTS(SAME_VALUE)

#define SAME_TYPE(name, ...)                                                                      \
	_Static_assert(__builtin_types_compatible_p(__typeof__(name), unsigned int(__VA_ARGS__)), \
		       #name);
CUDA_FUNCTIONS(SAME_TYPE)
CUFFT_FUNCTIONS(SAME_TYPE)
#endif
