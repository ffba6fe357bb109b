// SPDX-License-Identifier: MIT
// All kernels, as the one module that the library embeds.
#include "channelize-sliding.cuh"
#include "channelize.cuh"
#include "fused.cuh"
#include "general.cuh"
#include "integrate.cuh"
#include "matrix.cuh"
#include "offset-nan.cuh"
#include "polyphase.cuh"
#include "resample.cuh"
#include "split.cuh"
#include "sum.cuh"
