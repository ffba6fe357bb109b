// SPDX-License-Identifier: MIT
/* Stages and branches on their own, with no source, writer or sink. */
#include "io/pipeline/stage.h"

#include "core/ledger.h"
#include "unit.h"

#define SPAN_FRAMES 100
#define MAX_OUTPUT_FRAMES 1000
#define DEPTH 2

static const struct ratio three_halves = { 3, 2 };

/* A second kind of stage. It resamples by 3/2, by repeating the last input. */
struct repeater {
	struct dmaring_filter_info info;
	struct dmaring_span results[DEPTH];
	size_t submitted, collected;
};

static size_t failing_collection;

static int repeater_open(void **state, const struct dmaring_stream *input,
			 const struct dmaring_filter_config *configs, size_t count,
			 const struct dmaring_engine_config *engine)
{
	struct repeater *repeater = *state = zeroed(1, sizeof(*repeater));

	(void)configs, (void)count, (void)engine;
	repeater->info = (struct dmaring_filter_info){ .stream = *input,
						       .queue_depth = DEPTH,
						       .up = three_halves.up,
						       .down = three_halves.down };
	return 0;
}

static const struct dmaring_filter_info *repeater_info(void *state, size_t output)
{
	(void)output;
	return &((struct repeater *)state)->info;
}

static size_t repeater_max_output(void *state, size_t output, size_t frames)
{
	(void)state, (void)output;
	return 2 * frames;
}

static int repeater_submit(void *state, const struct dmaring_span *in,
			   const struct dmaring_room *rooms)
{
	struct repeater *repeater = state;
	struct dmaring_span *out = &repeater->results[repeater->submitted++ % DEPTH];
	float *to = rooms->data;

	*out = (struct dmaring_span){ 0 };
	if (!in)
		return 0;
	*out = dmaring_ratio_gap(three_halves, in->index - in->lost, in->index);
	out->data = to;
	out->frames = dmaring_ratio_ceil(three_halves, in->index + in->frames) - out->index;
	for (size_t i = 0; i < out->frames; i++)
		to[i] = ((const float *)in->data)[(out->index + i) * 2 / 3 - in->index];
	return 0;
}

static int repeater_collect(void *state, struct dmaring_span *outs)
{
	struct repeater *repeater = state;

	*outs = repeater->results[repeater->collected++ % DEPTH];
	return repeater->collected == failing_collection ? dmaring_fail(EIO, "it broke") : 0;
}

static const struct stage_ops repeater_ops = {
	.open = repeater_open,
	.info = repeater_info,
	.max_output = repeater_max_output,
	.submit = repeater_submit,
	.collect = repeater_collect,
	.close = free,
};

/* Each input is its own index, so output m must be floor(m * down / up). */
struct checker {
	struct consumer consumer;
	struct branch *branch;
	struct dmaring_ledger ledger;
};

static void check_span(struct consumer *consumer, const struct queued_span *queued)
{
	struct checker *checker = container_of(consumer, struct checker, consumer);
	struct ratio ratio = checker->branch->total_ratio;
	const struct dmaring_span *span = &queued->span;

	assert_ok(dmaring_ledger_add(&checker->ledger, span));
	for (size_t i = 0; i < span->frames; i++) {
		uint64_t expected = (span->index + i) * ratio.down / ratio.up;

		assert_float_equal(((const float *)span->data)[i], (float)expected, 0.01);
	}
}

static void add_stage(struct stage *stage, const struct stage_ops *ops, struct branch *input,
		      struct checker *checker)
{
	static const struct dmaring_filter_config by_four = { .decimation = 4 };
	const struct dmaring_engine_config engine = { .engine = DMARING_ENGINE_CPU };

	*stage = (struct stage){ .ops = ops, .input = input, .next = input->stages };
	input->stages = stage;
	*checker = (struct checker){ .consumer.take = check_span };
	assert_ok(dmaring_stage_add_output(stage, &by_four, &checker->branch));
	checker->branch->consumers = &checker->consumer;
	assert_ok(dmaring_stage_open(stage, &engine));
	assert_ok(
		dmaring_blocks_open(&checker->branch->blocks, sizeof(float), MAX_OUTPUT_FRAMES, 1));
}

static void check_account(struct checker *checker, uint64_t first, uint64_t delivered,
			  uint64_t lost)
{
	assert_int_equal(checker->ledger.account.first_index, first);
	assert_int_equal(checker->ledger.account.delivered, delivered);
	assert_int_equal(checker->ledger.account.lost, lost);
	dmaring_ledger_free(&checker->ledger);
}

/*
 * The source has indices 41 to 640, less 241 to 340. It feeds a repeater and a decimator by 4, and
 * the repeater feeds another decimator. @checkers get those three outputs.
 */
static void run(struct checker checkers[3], size_t failing)
{
	struct branch source = {
		.stream = { .format = DMARING_RF32_LE, .channels = 1 },
		.total_ratio = RATIO_ONE,
	};
	struct stage stages[3];
	float samples[641];

	failing_collection = failing;
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		samples[i] = (float)i;
	add_stage(&stages[0], &repeater_ops, &source, &checkers[0]);
	add_stage(&stages[1], &dmaring_fir_stage, &source, &checkers[1]);
	add_stage(&stages[2], &dmaring_fir_stage, checkers[0].branch, &checkers[2]);
	for (size_t index = 41; index < ARRAY_SIZE(samples); index += SPAN_FRAMES) {
		struct dmaring_span span = {
			.data = samples + index,
			.index = index,
			.frames = SPAN_FRAMES,
			.lost = index == 341 ? SPAN_FRAMES : 0,
		};

		if (index != 241)
			dmaring_branch_give(&source, &(struct queued_span){ .span = span });
	}
	for (size_t i = 0; i < 3; i++)
		dmaring_stage_end(&stages[i]);
	assert_int_equal(stages[0].failure.ret, failing ? -EIO : 0);
	for (size_t i = 3; i--;)
		dmaring_stage_close(&stages[i]);
}

TEST(two_kinds_of_stage_share_a_branch_and_chain)
{
	struct checker checkers[3];

	run(checkers, 0);
	check_account(&checkers[0], 62, 750, 150);
	check_account(&checkers[1], 11, 125, 25);
	check_account(&checkers[2], 16, 188, 37);
}

TEST(a_failed_stage_reports_the_rest_as_a_gap_at_its_own_rate)
{
	for (size_t good = 0; good < 2; good++) {
		struct checker checkers[3];

		run(checkers, good + 1);
		assert_int_equal(checkers[0].ledger.gaps[0].cause, DMARING_CAUSE_UNFINISHED);
		check_account(&checkers[0], 62, 150 * good, 900 - 150 * good);
		check_account(&checkers[1], 11, 125, 25);
		check_account(&checkers[2], 16, 37 * good, 225 - 37 * good);
	}
}

TEST(a_failed_integrator_does_not_lose_the_mean_that_it_would_not_have_made)
{
	for (uint64_t frames = 997; frames <= 1003; frames++) {
		struct branch source = { .stream = { .format = DMARING_RF32_LE, .channels = 1 },
					 .total_ratio = RATIO_ONE,
					 .started = true,
					 .next_index = frames };
		struct checker checker;
		struct stage stage;

		/* As if its decimation by 4 were one by 2, and then means of 2. */
		add_stage(&stage, &dmaring_fir_stage, &source, &checker);
		checker.branch->integration = 2;
		dmaring_failure_note(&stage.failure, dmaring_fail(EIO, "it broke"));
		dmaring_stage_end(&stage);
		check_account(&checker, 0, 0, (frames + 1) / 2 / 2);
		dmaring_stage_close(&stage);
	}
}

RUN_TESTS(cmocka_unit_test(a_failed_integrator_does_not_lose_the_mean_that_it_would_not_have_made),
	  cmocka_unit_test(two_kinds_of_stage_share_a_branch_and_chain),
	  cmocka_unit_test(a_failed_stage_reports_the_rest_as_a_gap_at_its_own_rate))
