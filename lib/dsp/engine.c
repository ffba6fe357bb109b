// SPDX-License-Identifier: MIT
/* Chooses the engine, and says why. */
#include "dsp/engine.h"

#include "core/util.h"

#include <sched.h>
#include <stdio.h>

#define MAX_DEFAULT_THREADS 16
/* About what one core filters in the second that CUDA and cuFFT take to start. */
#define SAMPLES_IN_GPU_START 150e6

static unsigned int default_threads(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof(cores), &cores))
		return 1;
	return min_u64(CPU_COUNT(&cores), MAX_DEFAULT_THREADS);
}

int dmaring_engine_open(struct engine **engine, const struct plan *plan,
			const struct dmaring_engine_config *config)
{
	unsigned int threads = config->threads ? config->threads : default_threads();
	double samples = (double)config->expected_frames * plan->out.channels / (double)plan->lanes;
	char reason[DMARING_ERROR_BYTES] = "it was asked for";
	int ret;

	if (config->engine > DMARING_ENGINE_GPU)
		return dmaring_fail(EINVAL, "%u is not an engine", config->engine);
	if (threads > DMARING_MAX_THREADS)
		return dmaring_fail(EINVAL, "%u threads are more than the limit of %d", threads,
				    DMARING_MAX_THREADS);
	ret = dmaring_check_reserved(config, "struct dmaring_engine_config");
	if (ret)
		return ret;

	if (config->engine == DMARING_ENGINE_CPU) {
		ret = dmaring_cpu_open(engine, plan, threads);
	} else if (config->engine == DMARING_ENGINE_GPU) {
		ret = dmaring_gpu_open(engine, plan);
	} else if (config->expected_frames && samples < SAMPLES_IN_GPU_START * threads) {
		snprintf(reason, sizeof(reason), "the job is too small to repay starting a GPU");
		ret = dmaring_cpu_open(engine, plan, threads);
	} else if (dmaring_gpu_open(engine, plan) == 0) {
		snprintf(reason, sizeof(reason), "the job is long, or of unknown length");
	} else {
		snprintf(reason, sizeof(reason), "%s", dmaring_error());
		ret = dmaring_cpu_open(engine, plan, threads);
	}
	if (!ret)
		snprintf((*engine)->reason, sizeof((*engine)->reason), "%s", reason);
	return ret;
}
