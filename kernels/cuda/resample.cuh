// SPDX-License-Identifier: MIT
// The resampler. The periodic kernel is the faster, and the direct one takes any ratio and taps.
#pragma once

#include "resample-direct.cuh"
#include "resample-periodic.cuh"
