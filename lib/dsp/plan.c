// SPDX-License-Identifier: MIT
/* Turns each filter's cascade into the outputs of a bank's stages, and checks taps and changes. */
#include "dsp/plan.h"

#include "core/error.h"
#include "core/format.h"
#include "core/ledger.h"
#include "core/memory.h"
#include "core/util.h"
#include "dsp/cascade/cascade.h"
#include "dsp/cascade/channelizer.h"
#include "dsp/limits.h"
#include "dsp/taps/taps.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MAX_CHANGE_INDEX (UINT64_C(1) << 62)

struct builder {
	struct plan *first, *last;
	uint64_t spare_bytes; /* for copies of taps */
	struct cascade cascades[2]; /* of this filter and the one before, in turn */
};

static int check_filter(const struct plan *plan, const struct plan_output *output,
			const struct dmaring_taps *taps, double tune_hz)
{
	int ret = dmaring_taps_check(taps);

	if (ret)
		return ret;
	if (output->zero_phase && taps->count && taps->count % 2 == 0)
		return dmaring_fail(EINVAL,
				    "--zero-phase needs an odd number of taps, and there are %zu",
				    taps->count);
	if (taps->count > output->max_order + 1)
		return dmaring_fail(
			EINVAL,
			"%zu taps are more than the %zu that the filter was opened with room for. Start it with a larger --max-taps",
			taps->count, output->max_order + 1);
	if (taps->channels && taps->channels != output->tap_sets)
		return dmaring_fail(EINVAL,
				    "--channel-taps has taps for %" PRIu64
				    " channels, and the filter was opened with %s",
				    taps->channels,
				    output->tap_sets > 1 ? "taps for another number" :
							   "the same taps for all");
	if (output->is_real && (taps->is_complex || tune_hz != 0))
		return dmaring_fail(EINVAL,
				    "%s would make the output complex, and it was opened as real",
				    tune_hz != 0 ? "tuning" : "complex taps");
	if (tune_hz != 0 && plan->in.rate_hz == 0)
		return dmaring_fail(EINVAL, "--tune needs the sample rate. Give --rate");
	if (!(fabs(tune_hz) <= plan->in.rate_hz / 2))
		return dmaring_fail(
			EINVAL,
			"tuning by %.10g Hz is beyond Nyquist: the stream holds %.10g Hz on each side of its centre, and --tune counts from there",
			tune_hz, plan->in.rate_hz / 2);
	return 0;
}

int dmaring_plan_change_check(const struct plan *plan, const struct plan_output *output,
			      const struct dmaring_change *change)
{
	static const struct dmaring_taps no_taps;

	if (!change->flags || (change->flags & ~(DMARING_CHANGE_TAPS | DMARING_CHANGE_TUNING)))
		return dmaring_fail(EINVAL, "a change is of taps, tuning or both, not flags %#x",
				    change->flags);
	if (change->index > MAX_CHANGE_INDEX)
		return dmaring_fail(EINVAL, "no stream reaches index %" PRIu64, change->index);
	if (dmaring_check_reserved(change, "struct dmaring_change"))
		return -EINVAL;
	if ((change->flags & DMARING_CHANGE_TAPS) && !output->has_own_taps)
		return dmaring_fail(
			EINVAL,
			"the filter was opened with no taps of its own to change. Start it with --taps or --max-taps");
	if (output->kind != DMARING_STAGE_FIR)
		return dmaring_fail(
			EINVAL,
			"the filter was opened with no tuning to change. Start it with --tune or --complex");
	return check_filter(plan, output,
			    change->flags & DMARING_CHANGE_TAPS ? &change->taps : &no_taps,
			    change->flags & DMARING_CHANGE_TUNING ? change->tune_hz : 0);
}

bool dmaring_outputs_share_input(const struct plan_output *a, const struct plan_output *b)
{
	return a->reflects == b->reflects && a->inputs == b->inputs &&
	       !memcmp(a->select, b->select, a->inputs * sizeof(*a->select));
}

size_t dmaring_plan_block_frames(const struct plan *plan, size_t bytes, size_t unit_frames)
{
	uint64_t frames = (uint64_t)ceil((double)bytes / plan->frame_bytes);

	frames = max_u64(frames, plan->least_job_frames);
	if (unit_frames > plan->max_block_frames)
		return plan->max_block_frames;
	return unit_frames * min_u64(max_u64(div_up(frames, unit_frames), 1),
				     plan->max_block_frames / unit_frames);
}

/* An output's time lies within a step of its newest sample, so a step is needed beside the taps. */
void dmaring_plan_margins(const struct plan_output *first, uint64_t *before, uint64_t *after)
{
	*before = *after = 0;
	for (const struct plan_output *output = last_output(first); output;
	     output = output->plan->producer) {
		struct ratio back = ratio_inverse(output->ratio);
		uint64_t step = dmaring_ratio_ceil(back, 1);
		bool looks_ahead = output->zero_phase || output->reflects;

		*before = min_u64(dmaring_ratio_ceil(back, *before), MAX_INDEX);
		*after = min_u64(dmaring_ratio_ceil(back, *after), MAX_INDEX);
		if (output->kind == DMARING_STAGE_INTEGRATE) {
			*after += step;
			continue;
		}
		*before += output->max_order + step;
		*after += (looks_ahead ? output->max_order : 0) +
			  (output->kind == DMARING_STAGE_RESAMPLE);
	}
}

static int copy_taps(struct builder *builder, struct plan_output *output)
{
	size_t count = output->taps.count * (1 + output->taps.is_complex);
	double gain = output->kind == DMARING_STAGE_FIR ? 1 : output->gain;
	const double *given = output->taps.values;
	double *values;

	output->taps.values = NULL;
	if (count * sizeof(*values) >= builder->spare_bytes)
		return dmaring_fail(ENOMEM, "no memory for the taps of so many outputs");
	builder->spare_bytes -= count * sizeof(*values);
	values = calloc(count + 1, sizeof(*values));
	if (!values)
		return dmaring_fail_memory();
	for (size_t i = 0; i < count; i++)
		values[i] = gain * given[i];
	output->taps.values = values;
	return 0;
}

static int list_subbands(struct plan_output *output, const struct dmaring_channelizer *config)
{
	output->bands = config->bands;
	output->subband_count = output->stream.channels / output->inputs;
	output->centres = calloc(output->subband_count, sizeof(*output->centres));
	if (!output->centres)
		return dmaring_fail_memory();
	for (size_t i = 0; i < output->subband_count; i++)
		output->centres[i] = subband_centre(&output->plan->in, config, i);
	return 0;
}

/* What only the first stage does. */
static void make_first(struct plan_output *output, const struct cascade *cascade,
		       const struct dmaring_filter_config *config)
{
	output->inputs = config->select ? config->select_count : output->inputs;
	output->gain = pow(10, config->gain_db / 20);
	output->sums = config->flags & DMARING_FILTER_SUM;
	output->has_own_taps = cascade->has_own_taps;
	output->reach = cascade->public.reach;
	if (cascade->has_own_taps)
		output->max_order = max_u64(output->order + 1, config->max_taps) - 1;
}

/* @output has its plan and its numbers. */
static int make_output(struct builder *builder, struct plan_output *output,
		       const struct cascade *cascade, const struct dmaring_stage *stage,
		       const struct dmaring_filter_config *config)
{
	struct plan *plan = output->plan;
	bool is_first = !plan->producer;
	int ret;

	output->kind = stage->kind;
	output->stream = stage->stream;
	output->inputs = plan->in.channels;
	output->ratio = (struct ratio){ stage->up, stage->down };
	output->from_source = dmaring_ratio_multiply(
		is_first ? RATIO_ONE : plan->producer->from_source, output->ratio);
	output->decimation = stage->up == 1 ? min_u64(stage->down, SIZE_MAX) : 0;
	output->zero_phase = config->flags & DMARING_FILTER_ZERO_PHASE;
	output->reflects = config->flags & DMARING_FILTER_PAD_REFLECT;
	output->order = output->max_order = stage_order(stage);
	output->advance = stage_advance(stage, output->zero_phase);
	output->is_real = !(stage->stream.format & DMARING_FORMAT_COMPLEX);
	output->taps = stage->taps;
	output->tap_sets = max_u64(stage->taps.channels, 1);
	output->phases = stage->phases;
	output->gain = 1;
	if (is_first)
		make_first(output, cascade, config);
	plan->max_order = max_u64(plan->max_order, output->max_order);
	ret = output->has_own_taps ? 0 : copy_taps(builder, output);
	if (ret)
		return ret;
	output->select = calloc(output->inputs, sizeof(*output->select));
	if (!output->select)
		return dmaring_fail_memory();
	for (uint32_t i = 0; i < output->inputs; i++)
		output->select[i] = is_first && config->select ? config->select[i] : i;
	return stage->kind == DMARING_STAGE_CHANNELIZE ?
		       list_subbands(output, config->channelizer) :
		       0;
}

/* Appends a stage that reads @producer, and returns its output. NULL if there is no memory. */
static struct plan_output *add_stage(struct builder *builder, struct plan_output *producer)
{
	struct plan_output *output = calloc(1, sizeof(*output));
	struct plan *stage = calloc(1, sizeof(*stage));

	if (!output || !stage) {
		free(output);
		free(stage);
		return NULL;
	}
	*stage = (struct plan){ .in = producer->stream,
				.outputs = output,
				.output_count = 1,
				.number = builder->first->stage_count++,
				.producer = producer };
	*output = (struct plan_output){ .plan = stage,
					.filter = producer->filter,
					.number = all_outputs(builder->first) - 1 };
	builder->last = builder->last->later = producer->next = stage;
	return output;
}

static int add_filter(struct builder *builder, size_t number,
		      const struct dmaring_filter_config *config)
{
	struct cascade *cascade = &builder->cascades[number % 2];
	struct plan *plan = builder->first;
	struct plan_output *output = &plan->outputs[number];
	int ret;

	dmaring_cascade_clear(cascade);
	ret = dmaring_cascade_make(cascade, &plan->in, config, &builder->cascades[!(number % 2)]);
	*output = (struct plan_output){ .plan = plan, .filter = number, .number = number };
	for (size_t i = 0; !ret && i < cascade->public.stage_count; i++) {
		if (i)
			output = add_stage(builder, output);
		ret = output ? make_output(builder, output, cascade, &cascade->stages[i], config) :
			       dmaring_fail_memory();
	}
	return ret;
}

static int name_output(const struct plan *plan, size_t number, int ret)
{
	if (!ret || plan->output_count == 1)
		return ret;
	return dmaring_fail(-ret, "filter %zu of %zu: %s", number + 1, plan->output_count,
			    dmaring_error());
}

static int add_filters(struct plan *plan, const struct dmaring_filter_config *configs)
{
	struct builder *builder = calloc(1, sizeof(*builder));
	int ret = 0;

	if (!builder)
		return dmaring_fail_memory();
	builder->first = builder->last = plan;
	builder->spare_bytes = dmaring_memory_available();
	for (size_t i = 0; !ret && i < plan->output_count; i++)
		ret = name_output(plan, i, add_filter(builder, i, &configs[i]));
	for (size_t i = 0; i < ARRAY_SIZE(builder->cascades); i++)
		dmaring_cascade_clear(&builder->cascades[i]);
	free(builder);
	return ret;
}

int dmaring_plan_make(struct plan *plan, const struct dmaring_stream *input,
		      const struct dmaring_filter_config *configs, size_t count, double latency_s)
{
	int ret = dmaring_stream_check(input);

	if (ret)
		return ret;
	if (!count || count > DMARING_MAX_OUTPUTS)
		return dmaring_fail(EINVAL, "a bank has 1 to %d outputs, not %zu",
				    DMARING_MAX_OUTPUTS, count);
	*plan = (struct plan){ .in = *input,
			       .outputs = calloc(count, sizeof(*plan->outputs)),
			       .stage_count = 1 };
	if (!plan->outputs)
		return dmaring_fail_memory();
	plan->output_count = count;
	ret = add_filters(plan, configs);
	if (ret)
		return ret;
	dmaring_limits_set(plan, latency_s);
	/* This comes first, since it takes seconds to look at more taps than would fit. */
	ret = dmaring_limits_check_memory(plan);
	for (size_t i = 0; !ret && i < count; i++)
		ret = name_output(plan, i,
				  check_filter(plan, &plan->outputs[i], &configs[i].taps,
					       configs[i].tune_hz));
	return ret;
}

static void free_outputs(struct plan *plan)
{
	for (struct plan_output *output = plan->outputs;
	     output < plan->outputs + plan->output_count; output++) {
		if (!output->has_own_taps)
			dmaring_taps_free(&output->taps);
		free(output->select);
		free(output->centres);
	}
	free(plan->outputs);
}

void dmaring_plan_free(struct plan *plan)
{
	while (plan->later) {
		struct plan *stage = plan->later;

		plan->later = stage->later;
		free_outputs(stage);
		free(stage->memory);
		free(stage);
	}
	free_outputs(plan);
}
