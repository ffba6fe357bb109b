// SPDX-License-Identifier: GPL-2.0
/* sparse cannot follow the macros that make tracepoints. */
#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "trace.h"
#endif
