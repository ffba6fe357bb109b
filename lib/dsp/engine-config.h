/* SPDX-License-Identifier: MIT */
/* Checks an engine's configuration, and describes the job that it asks for. Private. */
#ifndef DMARING_DSP_ENGINE_CONFIG_H
#define DMARING_DSP_ENGINE_CONFIG_H

#include "dsp/choice.h"
#include "dsp/plan.h"

int dmaring_engine_config_check(const struct dmaring_engine_config *config);

/* @config must have its number of threads filled in. */
struct choice_job dmaring_engine_config_job(const struct dmaring_engine_config *config,
					    const struct plan *plan);

#endif /* DMARING_DSP_ENGINE_CONFIG_H */
