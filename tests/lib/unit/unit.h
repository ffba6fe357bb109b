/* SPDX-License-Identifier: MIT */
/* What the unit tests share. A test program takes the name of one case, or runs them all. */
#ifndef DMARING_TESTS_UNIT_H
#define DMARING_TESTS_UNIT_H

#include "core/util.h"

#include <dmaring/stream.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* It needs the headers above. */
#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...)                                             \
	int main(int argc, char **argv)                            \
	{                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ }; \
                                                                   \
		if (argc > 1)                                      \
			cmocka_set_test_filter(argv[1]);           \
		return cmocka_run_group_tests(tests, NULL, NULL);  \
	}

/* cmocka does not tell analysers that a failure never returns. */
#define require(condition, ...)                \
	do {                                   \
		if (!(condition)) {            \
			fail_msg(__VA_ARGS__); \
			abort();               \
		}                              \
	} while (0)

#define assert_ok(call) require((call) >= 0, "%s: %s", #call, dmaring_error())

#define assert_fails(call, number, words)                                                       \
	do {                                                                                    \
		assert_int_equal((call), -(number));                                            \
		require(strstr(dmaring_error(), (words)), "the error is: %s", dmaring_error()); \
	} while (0)

static inline void *zeroed(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	require(memory, "no memory for %zu items", count);
	return memory;
}

/* Xorshift: the same numbers on every machine. */
struct rng {
	uint64_t state;
};

static inline uint64_t random_below(struct rng *rng, uint64_t limit)
{
	require(limit > 0, "there is no number below 0 to draw");
	rng->state ^= rng->state << 13;
	rng->state ^= rng->state >> 7;
	rng->state ^= rng->state << 17;
	return (rng->state >> 8) % limit;
}

static inline struct rng rng_seed(uint64_t seed)
{
	struct rng rng = { (seed + 1) * UINT64_C(0x9e3779b97f4a7c15) };

	for (int i = 0; i < 4; i++)
		random_below(&rng, 1);
	return rng;
}

/* From -1 to 1. */
static inline double random_real(struct rng *rng)
{
	return (double)random_below(rng, UINT64_C(1) << 53) * 0x1p-52 - 1;
}

#define PICK(rng, ...)       \
	((const uint64_t[]){ \
		__VA_ARGS__ }[random_below(rng, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))])

#endif /* DMARING_TESTS_UNIT_H */
