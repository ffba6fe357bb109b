// SPDX-License-Identifier: MIT
/* Inrngs, gaps and times through a rate ratio. The large values are from Python's integers. */
#include "io/ratio.h"

#include "unit.h"

TEST(small_inrngs_agree_with_plain_arithmetic)
{
	for (uint64_t up = 1; up <= 20; up++) {
		for (uint64_t down = 1; down <= 20; down++) {
			struct ratio ratio = { up, down };

			for (uint64_t i = 0; i < 50; i++) {
				assert_int_equal(dmaring_ratio_floor(ratio, i), i * up / down);
				assert_int_equal(dmaring_ratio_ceil(ratio, i),
						 div_up(i * up, down));
			}
		}
	}
}

TEST(large_inrngs_are_exact_or_saturate)
{
	static const struct {
		struct ratio ratio;
		uint64_t index, floor, ceil;
	} cases[] = {
		{ { 147, 160 }, 0x3fffffffffffffff, 0x3acccccccccccccb, 0x3acccccccccccccc },
		{ { 160, 147 }, 0x3fffffffffffffff, 0x45a8ecd7f2116a3a, 0x45a8ecd7f2116a3b },
		{ { 1, 0x10000000000 }, 0x4000000000000001, 0x400000, 0x400001 },
		{ { 0xe8d4a51027, 0x9184e72a025 },
		  0x4000000000000000,
		  0x6666666675ecd3a,
		  0x6666666675ecd3b },
		{ { 0xfffffffffffffffe, UINT64_MAX },
		  0xfffffffffffffffe,
		  0xfffffffffffffffd,
		  0xfffffffffffffffe },
		{ { UINT64_MAX, 0xfffffffffffffffe },
		  0x8000000000000000,
		  0x8000000000000000,
		  0x8000000000000001 },
		{ { 0x8000000000000001, UINT64_MAX },
		  0xfffffffffffffffd,
		  0x7fffffffffffffff,
		  0x8000000000000000 },
		{ { 3, 2 }, 0xaaaaaaaaaaaaaaa9, 0xfffffffffffffffd, 0xfffffffffffffffe },
		{ { 2, 1 }, 0x8000000000000000, UINT64_MAX, UINT64_MAX },
		{ { 3, 2 }, 0xaaaaaaaaaaaaaaab, UINT64_MAX, UINT64_MAX },
		{ { 31, 2 }, 0x1084210842108421, UINT64_MAX, UINT64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(dmaring_ratio_floor(cases[i].ratio, cases[i].index),
				 cases[i].floor);
		assert_int_equal(dmaring_ratio_ceil(cases[i].ratio, cases[i].index), cases[i].ceil);
	}
}

static void check_product(struct ratio a, struct ratio b, uint64_t up, uint64_t down)
{
	assert_int_equal(dmaring_ratio_multiply(a, b).up, up);
	assert_int_equal(dmaring_ratio_multiply(a, b).down, down);
}

TEST(products_are_in_lowest_terms_or_saturate)
{
	const struct ratio huge = { UINT64_C(1) << 62, UINT64_C(4052555153018976267) /* 3^39 */ };

	check_product((struct ratio){ 1, 6 }, (struct ratio){ 1, 10 }, 1, 60);
	check_product((struct ratio){ 147, 160 }, (struct ratio){ 10, 21 }, 7, 16);
	check_product(huge, ratio_inverse(huge), 1, 1);
	check_product(huge, huge, UINT64_MAX, UINT64_MAX);
}

TEST(adjacent_gaps_cover_each_output_once)
{
	static const struct ratio ratios[] = { { 1, 7 }, { 147, 160 }, { 160, 147 }, { 5, 1 } };
	struct rng rng = rng_seed(1);

	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
		uint64_t input = 0, output = 0;

		while (input < 2000) {
			uint64_t end = input + random_below(&rng, 12);
			struct dmaring_span gap = dmaring_ratio_gap(ratios[i], input, end);

			assert_int_equal(gap.index - gap.lost, output);
			assert_int_equal(gap.index, div_up(end * ratios[i].up, ratios[i].down));
			assert_int_equal(gap.frames, 0);
			input = end;
			output = gap.index;
		}
	}
}

TEST(an_output_between_two_inputs_has_its_own_time)
{
	/* From 48 to 44.1 kHz, at an index that no double can hold. */
	const uint64_t periods = (UINT64_C(1) << 54) + 1, index = 147 * periods;
	const struct timestamp input = { .index = 160 * periods, .wall_ns = 5 * NS_PER_S };
	const struct ratio ratio = { 147, 160 };

	assert_int_equal(dmaring_ratio_wall_ns(ratio, &input, index, 44100), 5000000000);
	assert_int_equal(dmaring_ratio_wall_ns(ratio, &input, index + 1, 44100), 5000022676);
	assert_int_equal(dmaring_ratio_wall_ns(ratio, &input, index - 1, 44100), 4999977324);
	assert_int_equal(dmaring_ratio_wall_ns(ratio, &input, index + 44100, 44100), 6000000000);
	assert_int_equal(dmaring_ratio_wall_ns(ratio, &input, index, 0), 0);
	assert_int_equal(dmaring_ratio_wall_ns(ratio, &(struct timestamp){ 0 }, index, 44100), 0);
}

TEST(a_whole_decimation_scales_as_a_plain_division)
{
	struct rng rng = rng_seed(2);

	for (int i = 0; i < 1000; i++) {
		struct ratio ratio = { 1, 1 + random_below(&rng, 1000) };
		double value = 1e9 * random_real(&rng), divisor = (double)ratio.down;

		assert_true(ratio_scale(ratio, value) == value / divisor);
		assert_true(ratio_scale(ratio_inverse(ratio), value) == value * divisor);
	}
}

RUN_TESTS(cmocka_unit_test(small_inrngs_agree_with_plain_arithmetic),
	  cmocka_unit_test(large_inrngs_are_exact_or_saturate),
	  cmocka_unit_test(products_are_in_lowest_terms_or_saturate),
	  cmocka_unit_test(adjacent_gaps_cover_each_output_once),
	  cmocka_unit_test(an_output_between_two_inputs_has_its_own_time),
	  cmocka_unit_test(a_whole_decimation_scales_as_a_plain_division))
