/* SPDX-License-Identifier: MIT */
/* Runs one stream through a bank with a full queue, and compares it with the CPU engine's. */
#ifndef DMARING_TESTS_FIXTURE_H
#define DMARING_TESTS_FIXTURE_H

#include "../unit/unit.h"
#include "fake-cuda/errors.h"
#include "fake-cuda/fake-cuda.h"

#include <dmaring/bank.h>

#define FIXTURE_OUTPUTS 2
#define FIXTURE_SLOTS 4

/* Zeros mean cf32_le, one channel, 65 taps, one output and 6 spans of 3,000 frames. */
struct work {
	uint32_t format, channels;
	size_t taps, outputs, spans, span_frames;
	uint32_t decimation; /* of every output. With 0, the second's is 6 */
	uint32_t flags; /* of the filters */
	bool planar;
	bool pageable; /* not in the bank's own memory */
	bool has_nan;
	bool has_stages; /* the first output is resampled, channelized and integrated */
};

struct fixture {
	struct work work;
	struct dmaring_stream stream;
	struct dmaring_filter_config configs[FIXTURE_OUTPUTS];
	char *input; /* span after span */
	float *expected[FIXTURE_OUTPUTS];

	struct dmaring_bank *bank;
	bool on_device, is_reference;
	char *slots[FIXTURE_SLOTS]; /* each a span and its rooms. They are used in turn */
	size_t span_bytes, slot_bytes;
	size_t submitted, collected;
	uint64_t next[FIXTURE_OUTPUTS];
};

/*
 * For a long job, so that DMARING_ENGINE_AUTO starts on the GPU. Little memory opens fast, and no
 * slow machine is taken for a hung card.
 */
static inline struct dmaring_engine_config fixture_engine(enum dmaring_engine engine)
{
	return (struct dmaring_engine_config){ .engine = engine,
					       .threads = 1,
					       .expected_frames = UINT64_C(1) << 50,
					       .gpu_timeout_ms = 600000,
					       .gpu_memory_bytes = 24 * MIB };
}

struct fixture *fixture_make(struct work work);
void fixture_free(struct fixture *fixture);

int fixture_open(struct fixture *fixture, struct dmaring_engine_config engine);
void fixture_close(struct fixture *fixture);

/* Submits up to span number @end, and checks what it has to collect for that. */
int fixture_submit(struct fixture *fixture, size_t end);

int fixture_collect_all(struct fixture *fixture);

/* Runs to the end of the stream, and checks that every output came. */
int fixture_finish(struct fixture *fixture);

/* Runs a whole stream. It must end on @engine_name, with @words in the path or the reason. */
void fixture_run(struct work work, struct dmaring_engine_config engine, const char *engine_name,
		 const char *words);

static inline const struct dmaring_filter_info *fixture_info(const struct fixture *fixture)
{
	return dmaring_bank_info(fixture->bank, 0);
}

/* Makes the primary context of GPU 0 current, for the test's own calls through dmaring_cuda. */
void enter_context(void);

/* A function of libcuda.so.1, whichever that is; NULL if it has none such. */
void *driver_symbol(const char *name);

#define fake_cuda(function) \
	((__typeof__(fake_cuda_##function) *)driver_symbol("fake_cuda_" #function))

#define assert_cuda(name, ...) assert_int_equal(dmaring_cuda.name(__VA_ARGS__), 0)

static inline void assert_contains(const char *text, const char *words)
{
	require(text && strstr(text, words), "no '%s' in: %s", words, text ? text : "(nothing)");
}

#endif /* DMARING_TESTS_FIXTURE_H */
