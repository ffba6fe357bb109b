// SPDX-License-Identifier: MIT
#include "io/pipeline/stage.h"

#include "core/ledger.h"
#include "core/util.h"

#include <stdlib.h>

/* The blocks that a span holds from its submission until it is collected. */
struct pending_block {
	struct block *in;
	struct block **outs;
	uint64_t taken_ns;
};

static bool failed(struct stage *stage, int ret)
{
	dmaring_failure_note(&stage->failure, ret);
	return ret < 0;
}

/* A room is sized for the worst case. This frees its unused end, if no room follows it. */
static void trim_room(struct blocks *blocks, const struct block *block,
		      const struct dmaring_span *span)
{
	if (span->frames && block == blocks->current)
		blocks->used_frames =
			span->frames +
			(size_t)((const char *)span->data - block->data) / blocks->frame_bytes;
}

void dmaring_stage_collect(struct stage *stage)
{
	struct pending_block *pending = &stage->pending[stage->oldest];

	if (failed(stage, stage->ops->collect(stage->state, stage->spans))) {
		/* Their blocks stay held, since a failed engine may yet write to them. */
		stage->pending_count = 0;
		return;
	}
	stage->oldest = (stage->oldest + 1) % stage->depth;
	stage->pending_count--;
	dmaring_block_drop(pending->in);
	for (size_t i = 0; i < stage->count; i++) {
		struct queued_span queued = {
			.span = stage->spans[i],
			.block = pending->outs[i],
			.taken_ns = pending->taken_ns,
		};

		if (!stage->pending_count)
			trim_room(&stage->outputs[i]->blocks, queued.block, &queued.span);
		dmaring_branch_give(stage->outputs[i], &queued);
		dmaring_block_drop(queued.block);
	}
}

static int take_rooms(struct stage *stage, struct pending_block *pending, size_t in_frames)
{
	for (size_t i = 0; i < stage->count; i++) {
		size_t frames = stage->ops->max_output(stage->state, i, in_frames);
		struct blocks *blocks = &stage->outputs[i]->blocks;
		int ret = dmaring_blocks_room(blocks, frames, &stage->rooms[i]);

		if (ret)
			return ret;
		stage->rooms[i].frames = min_u64(frames, stage->rooms[i].frames);
		blocks->used_frames += stage->rooms[i].frames;
		pending->outs[i] = dmaring_block_hold(blocks->current);
	}
	return 0;
}

/* NULL ends the stream. */
static void submit(struct stage *stage, const struct queued_span *queued)
{
	struct pending_block *pending;

	if (stage->pending_count == stage->depth)
		dmaring_stage_collect(stage);
	pending = &stage->pending[(stage->oldest + stage->pending_count) % stage->depth];
	if (stage->failure.ret ||
	    failed(stage, take_rooms(stage, pending, queued ? queued->span.frames : 0)) ||
	    failed(stage,
		   stage->ops->submit(stage->state, queued ? &queued->span : NULL, stage->rooms)))
		return;
	pending->in = queued ? dmaring_block_hold(queued->block) : NULL;
	pending->taken_ns = queued ? queued->taken_ns : monotonic_ns();
	stage->pending_count++;
}

void dmaring_branch_give(struct branch *branch, const struct queued_span *queued)
{
	const struct dmaring_span *span = &queued->span;

	if (!span->frames && !span_has_gap(span))
		return;
	if (!branch->started)
		branch->first_index = span->index - span->lost;
	branch->started = true;
	branch->next_index = span->index + span->frames;
	for (struct consumer *consumer = branch->consumers; consumer; consumer = consumer->next)
		consumer->take(consumer, queued);
	for (struct stage *stage = branch->stages; stage; stage = stage->next)
		submit(stage, queued);
}

static void report_rest_as_lost(const struct branch *input, struct branch *output)
{
	struct queued_span rest = {
		.span = dmaring_ratio_gap(output->ratio, input->first_index, input->next_index),
	};

	/* A last mean that lacks some of its frames would not have been made. */
	if (output->integration && rest.span.lost) {
		struct ratio before = dmaring_ratio_multiply(
			output->ratio, (struct ratio){ output->integration, 1 });
		bool is_partial =
			dmaring_ratio_ceil(before, input->next_index) % output->integration;

		rest.span.index -= is_partial;
		rest.span.lost -= is_partial;
	}
	rest.span.cause = DMARING_CAUSE_UNFINISHED;
	if (output->started)
		rest.span.lost = rest.span.index - output->next_index;
	dmaring_branch_give(output, &rest);
}

void dmaring_stage_end(struct stage *stage)
{
	if (!stage->input->started)
		return;
	submit(stage, NULL);
	while (stage->pending_count)
		dmaring_stage_collect(stage);
	for (size_t i = 0; stage->failure.ret && i < stage->count; i++)
		report_rest_as_lost(stage->input, stage->outputs[i]);
}

int dmaring_stage_add_output(struct stage *stage, const struct dmaring_filter_config *config,
			     struct branch **branch)
{
	struct branch **outputs =
		realloc(stage->outputs, (stage->count + 1) * sizeof(struct branch *));

	if (!outputs)
		return dmaring_fail_memory();
	stage->outputs = outputs;
	*branch = malloc(sizeof(**branch));
	if (!*branch)
		return dmaring_fail_memory();
	**branch = (struct branch){
		.stage_count = stage->input->stage_count + 1,
		.producer = stage,
		.slot = stage->count,
		.config = config,
	};
	outputs[stage->count++] = *branch;
	return 0;
}

int dmaring_stage_open(struct stage *stage, const struct dmaring_engine_config *engine)
{
	struct dmaring_filter_config *configs = calloc(stage->count, sizeof(*configs));
	int ret;

	if (!configs)
		return dmaring_fail_memory();
	for (size_t i = 0; i < stage->count; i++)
		configs[i] = *stage->outputs[i]->config;
	ret = stage->ops->open(&stage->state, &stage->input->stream, configs, stage->count, engine);
	free(configs);
	if (ret)
		return ret;
	stage->depth = stage->ops->info(stage->state, 0)->queue_depth;
	stage->rooms = calloc(stage->count, sizeof(*stage->rooms));
	stage->spans = calloc(stage->count, sizeof(*stage->spans));
	stage->pending = calloc(stage->depth, sizeof(*stage->pending));
	stage->pending_outs = calloc(stage->depth, stage->count * sizeof(struct block *));
	if (!stage->rooms || !stage->spans || !stage->pending || !stage->pending_outs)
		return dmaring_fail_memory();
	for (size_t i = 0; i < stage->depth; i++)
		stage->pending[i].outs = stage->pending_outs + i * stage->count;
	for (size_t i = 0; i < stage->count; i++) {
		struct branch *branch = stage->outputs[i];

		branch->info = stage->ops->info(stage->state, i);
		branch->stream = branch->info->stream;
		branch->ratio = (struct ratio){ branch->info->up, branch->info->down };
		branch->total_ratio =
			dmaring_ratio_multiply(stage->input->total_ratio, branch->ratio);
	}
	return 0;
}

void dmaring_stage_close(struct stage *stage)
{
	if (stage->state)
		stage->ops->close(stage->state);
	for (size_t i = 0; i < stage->count; i++) {
		dmaring_blocks_close(&stage->outputs[i]->blocks);
		free(stage->outputs[i]);
	}
	free(stage->pending_outs);
	free(stage->pending);
	free(stage->spans);
	free(stage->rooms);
	free(stage->outputs);
}
