/* SPDX-License-Identifier: MIT */
/* A test program that includes this is run once for each engine. */
#ifndef DMARING_TESTS_ENGINE_H
#define DMARING_TESTS_ENGINE_H

#include "unit.h"

#include <dmaring/filter.h>

static inline struct dmaring_filter *open_filter(const struct dmaring_stream *stream,
						 const struct dmaring_filter_config *config,
						 unsigned int threads)
{
	const char *name = getenv("DMARING_TEST_ENGINE");
	struct dmaring_engine_config engine = { .threads = threads };
	struct dmaring_filter *filter;

	name = name ? name : "cpu";
	engine.engine = strcmp(name, "gpu") ? DMARING_ENGINE_CPU : DMARING_ENGINE_GPU;
	assert_ok(dmaring_filter_open(&filter, stream, config, &engine));
	assert_string_equal(dmaring_filter_info(filter)->engine, name);
	return filter;
}

#endif /* DMARING_TESTS_ENGINE_H */
