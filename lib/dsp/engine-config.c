// SPDX-License-Identifier: MIT
#include "dsp/engine-config.h"

#include "core/error.h"
#include "dsp/cpu/engine.h"
#include "dsp/gpu/cards.h"

#define PER_THREAD_STREAM 2

int dmaring_engine_config_check(const struct dmaring_engine_config *config)
{
	bool on_device = config->flags & DMARING_ENGINE_DEVICE_MEMORY;

	if (config->engine > DMARING_ENGINE_GPU)
		return dmaring_fail(EINVAL, "%u is not an engine", config->engine);
	if (config->threads > DMARING_MAX_THREADS)
		return dmaring_fail(EINVAL, "%u threads are more than the limit of %d",
				    config->threads, DMARING_MAX_THREADS);
	if (!(config->latency_s >= 0))
		return dmaring_fail(EINVAL, "a latency of %g s is impossible", config->latency_s);
	if (config->flags & ~DMARING_ENGINE_DEVICE_MEMORY)
		return dmaring_fail(EINVAL, "unknown engine flags %#x",
				    config->flags & ~DMARING_ENGINE_DEVICE_MEMORY);
	if (on_device && config->engine == DMARING_ENGINE_CPU)
		return dmaring_fail(EINVAL, "the CPU engine cannot work in device memory");
	if (config->cuda_stream && !on_device)
		return dmaring_fail(EINVAL, "a CUDA stream needs DMARING_ENGINE_DEVICE_MEMORY");
	if ((uintptr_t)config->cuda_stream == PER_THREAD_STREAM)
		return dmaring_fail(
			EINVAL,
			"a thread of the filter's own makes its launches, so the per-thread default stream would be the wrong one. Give a stream that you created");
	if (dmaring_card_check_name(config->gpu))
		return -EINVAL;
	return dmaring_check_reserved(config, "struct dmaring_engine_config");
}

struct choice_job dmaring_engine_config_job(const struct dmaring_engine_config *config,
					    const struct plan *plan)
{
	struct choice_job job = {
		.arithmetic_s = dmaring_cpu_estimate_s(plan, config->threads, 1),
		.in_bytes = (double)dmaring_stream_frame_bytes(&plan->in),
		.threads = config->threads,
		.frames = config->expected_frames,
	};

	for_each_stage_output(output, plan) {
		const struct plan_output *last = last_output(output);

		job.out_bytes += ratio_scale(last->from_source,
					     (double)dmaring_stream_frame_bytes(&last->stream));
	}
	return job;
}
