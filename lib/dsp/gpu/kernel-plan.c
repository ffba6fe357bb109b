// SPDX-License-Identifier: MIT
/* Picks each output's method and size, and the outputs that share kernels. */
#include "dsp/gpu/kernel-plan.h"

#include "core/util.h"
#include "dsp/fftw.h"
#include "dsp/gpu/matrix.h"
#include "dsp/gpu/stage.h"

#define BANK_SIZE 4096
#define ONE_TAP_SAMPLES 2048
#define MAX_GENERAL_SIZE (1 << 21)
#define MAX_POLYPHASE_SIZE (1 << 22)

/* A transform that we have kernels for, and its time for each point, as measured on an H100. */
static const struct candidate {
	enum method method;
	size_t size;
	double cost;
} candidates[] = {
	{ METHOD_FUSED, 4096, 1 },     { METHOD_FUSED, 8192, 1.2 },  { METHOD_SPLIT, 16384, 3.6 },
	{ METHOD_SPLIT, 32768, 3.7 },  { METHOD_SPLIT, 65536, 3.7 }, { METHOD_SPLIT, 131072, 3.9 },
	{ METHOD_SPLIT, 262144, 4.2 },
};

/* The same for a point of the polyphase method, and for an output of one tap. */
#define POLYPHASE_COST 0.6
#define ONE_TAP_COST 3.0
/* Factors on a candidate's cost if it must discard outputs to decimate: unfolded, and folded. */
#define PICK_COST 2.0
#define FOLDED_PICK_COST 1.3

static const struct gpu_stage_ops *const ops_of_kind[] = {
	[DMARING_STAGE_RESAMPLE] = &dmaring_gpu_resampler,
	[DMARING_STAGE_CHANNELIZE] = &dmaring_gpu_channelizer,
	[DMARING_STAGE_INTEGRATE] = &dmaring_gpu_integrator,
};

static size_t fold_of(const struct plan_output *output)
{
	return min_u64(output->decimation & -output->decimation, MAX_SHARED_FOLD);
}

static void set_lead(struct kernel_plan *kplan, size_t order)
{
	size_t unit = kplan->method == METHOD_POLYPHASE ? kplan->fold : MAX_SHARED_FOLD;

	kplan->lead = max_u64(kplan->lead, round_up_to(order, unit));
	kplan->step = kplan->size - kplan->lead;
}

/* Does the polyphase method fit, and cost less per input frame than a candidate of @cost? */
static bool polyphase_wins(const struct kernel_plan *kplan, const struct kplan_limits *limits,
			   double cost)
{
	size_t phases = kplan->output->decimation, size = phases * LINE_POINTS;
	size_t order = kplan->output->max_order, step = size - round_up_to(order, phases);
	size_t points = round_up_to(phases, LINE_THREADS) * LINE_POINTS;

	if (phases == kplan->fold || order < phases || order > size - size / 4)
		return false;
	if (limits->saves_memory || size > MAX_POLYPHASE_SIZE ||
	    !can_transform(limits->card, BANK_SIZE) ||
	    step * kplan_lanes(kplan) > limits->block_frames)
		return false;
	return POLYPHASE_COST * (double)points / (double)step <
	       cost * (kplan->fold > 1 ? FOLDED_PICK_COST : PICK_COST);
}

/* The cheapest for each output frame, among those whose rows a block can fill. */
static void choose_method(struct kernel_plan *kplan, const struct kplan_limits *limits)
{
	size_t order = kplan->output->max_order;
	double least = INFINITY;

	kplan->method = order ? METHOD_GENERAL : METHOD_ONE_TAP;
	kplan->size = min_u64(max_u64(power_of_two_from(4 * order), BANK_SIZE), MAX_GENERAL_SIZE);
	kplan->row_cost =
		order ? INFINITY : ONE_TAP_COST * BANK_SIZE / (double)kplan->output->decimation;
	for (size_t i = 0; order && i < ARRAY_SIZE(candidates); i++) {
		const struct candidate *next = &candidates[i];
		size_t in_shared = next->method == METHOD_FUSED ? next->size : SPLIT_ROW_POINTS;
		double cost = next->cost * (double)next->size / (double)(next->size - order);

		if (order > next->size - next->size / 4 || !can_transform(limits->card, in_shared))
			continue;
		if (isfinite(least) &&
		    ((next->size - order) * kplan_lanes(kplan) > limits->block_frames ||
		     (limits->saves_memory && kplan->output->tap_sets > 1)))
			break;
		if (cost < least) {
			least = cost;
			kplan->method = next->method;
			kplan->size = next->size;
			kplan->row_cost = next->cost * (double)next->size;
		}
	}
	kplan->fold = order ? fold_of(kplan->output) : 1;
	if (polyphase_wins(kplan, limits, least)) {
		kplan->method = METHOD_POLYPHASE;
		kplan->fold = kplan->output->decimation;
		kplan->size = kplan->fold * LINE_POINTS;
		kplan->row_cost = POLYPHASE_COST * (double)kplan_spectrum_points(kplan);
	}
	set_lead(kplan, order);
}

static size_t order_in_bank(const struct kernel_plan *kplan)
{
	return kplan->output->max_order + (kplan->output->zero_phase ? kplan->fold - 1 : 0);
}

static bool can_share(const struct kernel_plan *kplan)
{
	if (kplan_has_terms(kplan) || kplan_scales_offsets(kplan))
		return false;
	return kplan->method == METHOD_POLYPHASE ||
	       (kplan->method == METHOD_FUSED &&
		order_in_bank(kplan) <= BANK_SIZE / 2 + MAX_SHARED_FOLD);
}

static bool join(struct kernel_plan *kplan, const struct kernel_plan *alone)
{
	if (!can_share(kplan) || !can_share(alone) || kplan->member_count == KERNEL_OUTPUTS ||
	    kplan->method != alone->method || kplan->fold != alone->fold ||
	    kplan->output->is_real != alone->output->is_real ||
	    !dmaring_outputs_share_input(kplan->output, alone->output))
		return false;
	kplan->members[kplan->member_count++] = alone->output;
	if (kplan->method == METHOD_FUSED)
		kplan->size = BANK_SIZE;
	set_lead(kplan, max_u64(order_in_bank(kplan), order_in_bank(alone)));
	return true;
}

static void add_kernel(struct kernel_plan *kplan, const char *name, bool sized, size_t points,
		       size_t shared)
{
	struct kernel *kernel = &kplan->kernels[kplan->kernel_count++];
	char whole[sizeof(kernel->name)];

	snprintf(whole, sizeof(whole), sized ? "dmaring_%s_%zu" : "dmaring_%s", name, kplan->size);
	*kernel = dmaring_kernel_named(whole);
	kernel->blocks_per_row = div_up(points, KERNEL_THREADS);
	kernel->shared_bytes = shared;
}

static void offer_interleaved(struct kernel_plan *kplan, const struct card *card)
{
	size_t shared = INTERLEAVED_ROWS * transform_shared_bytes(BANK_SIZE);

	if (kplan->size != BANK_SIZE || kplan->member_count > 1 || kplan->output->tap_sets > 1 ||
	    kplan->output->inputs < INTERLEAVED_ROWS || card->max_block < INTERLEAVED_THREADS ||
	    (size_t)card->max_shared_bytes < shared)
		return;
	kplan->interleaved = dmaring_kernel_named("dmaring_interleaved");
	kplan->interleaved.rows_per_block = INTERLEAVED_ROWS;
	kplan->interleaved.threads = INTERLEAVED_THREADS;
	kplan->interleaved.shared_bytes = shared;
}

static void name_kernels(struct kernel_plan *kplan, const struct card *card)
{
	bool has_sets = kplan->output->tap_sets > 1;
	size_t size = kplan->size;

	if (kplan->method == METHOD_ONE_TAP) {
		kplan->size = ONE_TAP_SAMPLES;
		add_kernel(kplan, "one_tap", false, KERNEL_THREADS, 0);
	} else if (kplan->method == METHOD_FUSED) {
		const char *alone = kplan->fold > 1 || has_sets ? "fused" : "unfolded";

		add_kernel(kplan, kplan->member_count > 1 ? "fused_bank" : alone,
			   kplan->member_count == 1, KERNEL_THREADS, transform_shared_bytes(size));
		offer_interleaved(kplan, card);
	} else if (kplan->method == METHOD_POLYPHASE) {
		add_kernel(kplan,
			   kplan->member_count > 1 || has_sets ? "polyphase_bank" : "polyphase_sum",
			   false, div_up(kplan->fold, CHUNK_PHASES) * KERNEL_THREADS,
			   transform_shared_bytes(BANK_SIZE));
		add_kernel(kplan, "polyphase_finish", false, kplan->member_count * KERNEL_THREADS,
			   transform_shared_bytes(BANK_SIZE));
		kplan->kernels[1].rows_per_block = FINISH_ROWS;
	} else if (kplan->method == METHOD_SPLIT) {
		add_kernel(kplan, "split_spread", true, SPLIT_ROW_POINTS, 0);
		add_kernel(kplan, "split_lines", false, size / SPLIT_ROW_POINTS * KERNEL_THREADS,
			   transform_shared_bytes(SPLIT_ROW_POINTS));
		add_kernel(kplan, "split_gather", true, SPLIT_ROW_POINTS / kplan->fold, 0);
	} else {
		add_kernel(kplan, "general_unpack", false, size, 0);
		add_kernel(kplan, "general_multiply", false, size / kplan->fold, 0);
		add_kernel(kplan, "general_pack", false, size / kplan->fold, 0);
	}
}

/* Takes into @kplan each of the @count plans at @others that can share its kernels. */
static void take_members(struct kernel_plan *kplan, const struct kplan_limits *limits,
			 struct kernel_plan *others, size_t count)
{
	if (dmaring_matrix_choose(kplan, limits, others, count))
		return;
	for (size_t i = 0; i < count; i++) {
		if (others[i].member_count && join(kplan, &others[i]))
			others[i].member_count = 0;
	}
	name_kernels(kplan, limits->card);
}

size_t dmaring_kplans_make(const struct plan *plan, const struct kplan_limits *limits,
			   struct kernel_plan *kplans, const struct plan_output **members)
{
	size_t count = 0;

	for (size_t i = 0; i < plan->output_count; i++) {
		members[i] = &plan->outputs[i];
		kplans[i] = (struct kernel_plan){ .output = members[i],
						  .method = METHOD_STAGE,
						  .members = &members[i],
						  .member_count = 1,
						  .ops = ops_of_kind[members[i]->kind] };
		if (kplans[i].ops)
			kplans[i].ops->choose(&kplans[i], limits);
		else
			choose_method(&kplans[i], limits);
	}
	for (size_t i = 0; i < plan->output_count; i++) {
		struct kernel_plan kplan = kplans[i];

		if (!kplan.member_count)
			continue;
		kplan.members = members;
		kplan.members[0] = kplan.output;
		if (!kplan.ops)
			take_members(&kplan, limits, &kplans[i + 1], plan->output_count - i - 1);
		members += kplan.member_count;
		kplans[count++] = kplan;
	}
	return count;
}

void dmaring_kplan_describe(const struct kernel_plan *kplan, char *text, size_t size)
{
	static const char *const names[] = {
		[METHOD_FUSED] = "fused",	  [METHOD_SPLIT] = "split",
		[METHOD_POLYPHASE] = "polyphase", [METHOD_MATRIX] = "matrix",
		[METHOD_GENERAL] = "cuFFT",
	};
	bool has_phases = kplan->method == METHOD_POLYPHASE || kplan->method == METHOD_MATRIX;

	if (kplan->ops)
		kplan->ops->describe(kplan, text, size);
	else if (kplan->method == METHOD_ONE_TAP)
		snprintf(text, size, "one tap, so no transform");
	else
		snprintf(text, size, "%s overlap-save in transforms of %zu%s", names[kplan->method],
			 has_phases ? LINE_POINTS : kplan->size,
			 kplan->member_count > 1 ? " that outputs share" : "");
}
