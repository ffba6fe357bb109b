// SPDX-License-Identifier: MIT
/* Plans the triggers, and has the source read what they and the filters need around a slice. */
#include "core/memory.h"
#include "core/util.h"
#include "io/pipeline/pipeline.h"

int dmaring_pipeline_plan_triggers(struct dmaring_pipeline *pipeline,
				   const struct dmaring_output_config *configs)
{
	double held_bytes = 0,
	       allowed_bytes = fmin((double)dmaring_memory_available() / 4, (double)(SIZE_MAX / 4));

	for (size_t i = 0; i < pipeline->output_count; i++) {
		struct output *output = &pipeline->outputs[i];
		const struct dmaring_stream *stream = &output->branch->stream;
		const char *name = name_of_output(&configs[i]);
		int ret;

		if (!configs[i].trigger)
			continue;
		ret = dmaring_trigger_frames(configs[i].trigger, name, stream->rate_hz,
					     &output->trigger);
		if (ret)
			return ret;
		if (configs[i].sink.flags & DMARING_SINK_FILL)
			return dmaring_fail(
				EINVAL,
				"%s: --fill would write zeros for all that --trigger leaves out. Give only one of them",
				name);
		held_bytes += (double)trigger_held_frames(&output->trigger) *
			      (double)dmaring_stream_frame_bytes(stream);
		if (held_bytes > allowed_bytes)
			return dmaring_fail(
				EINVAL,
				"%s: --pre and --trigger-window would hold %.0f MiB, and the limit is a quarter of free memory, %.0f MiB. Give shorter times",
				name, held_bytes / MIB, allowed_bytes / MIB);
	}
	return 0;
}

/* Frames of the source, for @before and @after of @branch. */
static int widen_for(struct dmaring_source *source, const struct branch *branch, uint64_t before,
		     uint64_t after)
{
	for (; branch->producer; branch = branch->producer->input) {
		before = min_u64(dmaring_ratio_ceil(ratio_inverse(branch->ratio), before),
				 INT64_MAX) +
			 branch->info->frames_before;
		after = min_u64(dmaring_ratio_ceil(ratio_inverse(branch->ratio), after),
				INT64_MAX) +
			branch->info->frames_after;
	}
	return dmaring_source_widen(source, before, after);
}

int dmaring_pipeline_widen(struct dmaring_pipeline *pipeline)
{
	int ret = 0;

	for (const struct output *output = pipeline->outputs;
	     !ret && output < pipeline->outputs + pipeline->output_count; output++)
		ret = widen_for(pipeline->reader.source, output->branch,
				output->trigger.window + output->trigger.post,
				output->trigger.window + output->trigger.pre);
	return ret;
}

void dmaring_pipeline_place_slice(struct dmaring_pipeline *pipeline)
{
	struct clip *own = &pipeline->slice;

	if (!dmaring_source_slice(pipeline->reader.source, &own->first, &own->end))
		return;
	for (size_t i = 0; i < pipeline->output_count; i++) {
		struct ratio ratio = pipeline->outputs[i].branch->total_ratio;
		uint64_t end = own->end == ENDLESS ? ENDLESS : dmaring_ratio_ceil(ratio, own->end);

		dmaring_writer_set_slice(
			pipeline->outputs[i].writer,
			(struct clip){ .first = dmaring_ratio_ceil(ratio, own->first),
				       .end = end });
	}
}
