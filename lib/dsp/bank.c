// SPDX-License-Identifier: MIT
/* The bank's interface: checks each call, and keeps the queues of spans and jobs in flight. */
#include "core/format.h"
#include "core/ledger.h"
#include "core/util.h"
#include "dsp/copy.h"
#include "dsp/engines.h"
#include "dsp/stages.h"
#include "dsp/taps-warning.h"

#include <stdlib.h>

/* A span that is submitted but not collected. */
struct pending_span {
	struct dmaring_span *outs;
	uint64_t jobs_end; /* how many jobs the bank had started after its last */
};

struct dmaring_bank {
	struct plan plan;
	struct engines *engines;
	struct stages stages;
	struct dmaring_filter_info *infos;
	struct taps_warning *warnings;
	bool on_device;

	struct pending_span queue[MAX_QUEUE_DEPTH];
	unsigned int depth, oldest, in_flight;
	struct job jobs[MAX_QUEUE_DEPTH]; /* used in turn */
	uint64_t jobs_started, jobs_finished;
	struct dmaring_failure failure;

	struct dmaring_room *rooms; /* for dmaring_bank_process(), all in the first one's buffer */
};

#define for_each_output(i, bank) for (size_t i = 0; (i) < (bank)->plan.output_count; (i)++)

static void describe(struct dmaring_bank *bank)
{
	for_each_output(i, bank)
		dmaring_engines_describe(bank->engines, &bank->infos[i]);
}

static void show_warning(struct dmaring_bank *bank, size_t output)
{
	const char *text = bank->warnings[output].text;

	bank->infos[output].taps_warning = *text ? text : NULL;
}

size_t dmaring_bank_max_output(const struct dmaring_bank *bank, size_t number, size_t frames)
{
	if (number >= bank->plan.output_count)
		return 0;
	for (const struct plan_output *output = &bank->plan.outputs[number]; output;
	     output = next_output(output))
		frames = max_output_frames(output, frames);
	return frames;
}

static int check_room(const struct dmaring_bank *bank, size_t number,
		      const struct dmaring_room *room, size_t frames)
{
	const struct dmaring_stream *stream = &bank->infos[number].stream;
	size_t needed = dmaring_bank_max_output(bank, number, frames);

	if (room->frames < needed || (needed && !room->data))
		return dmaring_fail(EINVAL, "the output has room for %zu frames, and may need %zu",
				    room->data ? room->frames : 0, needed);
	if (((uintptr_t)room->data | room->plane_bytes) % format_word_bytes(stream->format))
		return dmaring_fail(EINVAL, "the output is not aligned for %s",
				    dmaring_format_name(stream->format));
	if (room->plane_bytes && stream->channels > 1 &&
	    room->plane_bytes < needed * dmaring_format_sample_bytes(stream->format))
		return dmaring_fail(EINVAL, "output planes %zu bytes apart cannot hold %zu frames",
				    room->plane_bytes, needed);
	return dmaring_check_reserved(room, "struct dmaring_room");
}

static int check_submission(const struct dmaring_bank *bank, const struct dmaring_span *in,
			    const struct dmaring_room *rooms)
{
	const struct history *history = bank->stages.histories;
	int ret = dmaring_failure_repeat(&bank->failure);

	if (!ret)
		ret = dmaring_engines_check(bank->engines, in, rooms);
	if (ret)
		return ret;
	if (history->ended)
		return dmaring_fail(EINVAL, "the filter's stream has ended");
	if (bank->in_flight == bank->depth)
		return dmaring_fail(EBUSY, "the filter's queue is full: collect a span first");
	for (size_t i = 0; !ret && i < bank->plan.output_count; i++)
		ret = check_room(bank, i, &rooms[i], in ? in->frames : 0);
	if (!ret && in)
		ret = dmaring_span_check(in, history->started, history->next_index);
	return ret;
}

/* Finishes jobs until @end of them are. */
static int finish_jobs(struct dmaring_bank *bank, uint64_t end)
{
	for (; bank->jobs_finished < end; bank->jobs_finished++) {
		struct job *job = &bank->jobs[bank->jobs_finished % MAX_QUEUE_DEPTH];
		int ret = dmaring_engines_finish(bank->engines, job);

		if (ret)
			return ret;
		dmaring_job_clear(job, &bank->plan);
	}
	return 0;
}

/* Returns 1 if the span needs another. */
static int start_job(struct dmaring_bank *bank, bool is_first)
{
	struct job *job = &bank->jobs[bank->jobs_started % MAX_QUEUE_DEPTH];
	bool is_full = bank->jobs_started - bank->jobs_finished == MAX_QUEUE_DEPTH;
	int more, ret = finish_jobs(bank, bank->jobs_finished + is_full);

	if (ret)
		return ret;
	/* The rest of a job that a change has cut is sized for the engine that began it. */
	if (!bank->stages.within_limit)
		dmaring_engines_choose(bank->engines);
	more = dmaring_stages_next_job(&bank->stages, dmaring_engines_job_frames(bank->engines),
				       job);
	if (more < 0)
		return more;
	if (!bank->on_device)
		dmaring_copy_outputs(&bank->plan, job);
	if (is_first)
		ret = dmaring_engines_save_head(bank->engines, job);
	if (!ret)
		ret = dmaring_engines_start(bank->engines, job);
	bank->jobs_started += !ret;
	return ret ? ret : more;
}

/* A span that fails here stays out of the queue. Those before it can still be collected. */
int dmaring_bank_submit(struct dmaring_bank *bank, const struct dmaring_span *in,
			const struct dmaring_room *rooms)
{
	struct pending_span *pending = &bank->queue[(bank->oldest + bank->in_flight) % bank->depth];
	int ret = check_submission(bank, in, rooms);

	if (ret)
		return ret;
	ret = dmaring_stages_begin(&bank->stages, in, rooms, pending->outs);
	if (!ret)
		ret = start_job(bank, true);
	while (ret > 0)
		ret = start_job(bank, false);
	pending->jobs_end = bank->jobs_started;
	dmaring_failure_note(&bank->failure, ret);
	bank->in_flight += !ret;
	describe(bank);
	return ret;
}

int dmaring_bank_collect(struct dmaring_bank *bank, struct dmaring_span *outs)
{
	struct pending_span *pending = &bank->queue[bank->oldest];
	int ret = dmaring_engines_check(bank->engines, NULL, NULL);

	if (ret || !bank->in_flight)
		return ret;
	ret = finish_jobs(bank, pending->jobs_end);
	dmaring_failure_note(&bank->failure, ret);
	describe(bank);
	if (ret)
		return ret;
	bank->oldest = (bank->oldest + 1) % bank->depth;
	bank->in_flight--;
	if (outs)
		memcpy(outs, pending->outs, bank->plan.output_count * sizeof(*outs));
	return 1;
}

static int grow_rooms(struct dmaring_bank *bank, size_t frames)
{
	uint64_t bytes = 0;
	bool fits = true;
	char *next;

	for_each_output(i, bank)
		fits &= bank->rooms[i].frames >= dmaring_bank_max_output(bank, i, frames);
	if (fits)
		return 0;
	dmaring_bank_free(bank, bank->rooms->data);
	for_each_output(i, bank) {
		/* An even number keeps float64 aligned after float32. */
		bank->rooms[i].frames = round_up_to(dmaring_bank_max_output(bank, i, frames), 2);
		bytes += (uint64_t)bank->rooms[i].frames *
			 dmaring_stream_frame_bytes(&bank->infos[i].stream);
	}
	next = dmaring_bank_alloc(bank, min_u64(bytes, SIZE_MAX));
	if (!next) {
		memset(bank->rooms, 0, bank->plan.output_count * sizeof(*bank->rooms));
		return -ENOMEM;
	}
	for_each_output(i, bank) {
		bank->rooms[i].data = next;
		next += bank->rooms[i].frames * dmaring_stream_frame_bytes(&bank->infos[i].stream);
	}
	return 0;
}

static int check_idle(const struct dmaring_bank *bank)
{
	int ret = dmaring_failure_repeat(&bank->failure);

	if (!ret && bank->in_flight)
		return dmaring_fail(EBUSY, "the filter has spans in flight: collect them first");
	return ret;
}

int dmaring_bank_process(struct dmaring_bank *bank, const struct dmaring_span *in,
			 struct dmaring_span *outs)
{
	int ret = check_idle(bank);

	if (!ret)
		ret = grow_rooms(bank, in ? in->frames : 0);
	if (!ret)
		ret = dmaring_bank_submit(bank, in, bank->rooms);
	if (!ret)
		ret = dmaring_bank_collect(bank, outs);
	return ret < 0 ? ret : 0;
}

int dmaring_bank_restart(struct dmaring_bank *bank)
{
	int ret = check_idle(bank);

	if (ret)
		return ret;
	dmaring_failure_note(&bank->failure, dmaring_stages_restart(&bank->stages));
	for_each_output(i, bank) {
		const struct cursor *cursor = &bank->stages.cursors[i];

		if (bank->plan.outputs[i].has_own_taps)
			bank->infos[i].tap_count = cursor->last->order + 1;
		bank->infos[i].stream.frequency_hz =
			bank->plan.in.frequency_hz + cursor->last->tune_hz;
	}
	return dmaring_failure_repeat(&bank->failure);
}

int dmaring_bank_change(struct dmaring_bank *bank, size_t output,
			const struct dmaring_change *change, uint64_t *first_output)
{
	const struct plan *plan = &bank->plan;
	struct taps_warning warning;
	uint64_t first;
	int ret;

	if (output >= plan->output_count)
		return dmaring_fail(EINVAL, "there is no output %zu: they are 0 to %zu", output,
				    plan->output_count - 1);
	warning = bank->warnings[output];
	ret = dmaring_plan_change_check(plan, &plan->outputs[output], change);
	if (!ret)
		ret = dmaring_taps_warning_change(&warning, &plan->outputs[output], change);
	if (!ret)
		ret = dmaring_cursor_change(&bank->stages.cursors[output], change, &first);
	if (ret)
		return ret;
	bank->warnings[output] = warning;
	show_warning(bank, output);
	if (change->flags & DMARING_CHANGE_TAPS)
		bank->infos[output].tap_count = max_u64(change->taps.count, 1);
	if (change->flags & DMARING_CHANGE_TUNING)
		bank->infos[output].stream.frequency_hz = plan->in.frequency_hz + change->tune_hz;
	if (first_output)
		*first_output = dmaring_ratio_ceil(last_output(&plan->outputs[output])->from_source,
						   first * plan->outputs[output].decimation);
	return 0;
}

void *dmaring_bank_alloc(struct dmaring_bank *bank, size_t bytes)
{
	return dmaring_engines_alloc(bank->engines, bytes);
}

void dmaring_bank_free(struct dmaring_bank *bank, void *buffer)
{
	dmaring_engines_free(bank->engines, buffer);
}

const struct dmaring_filter_info *dmaring_bank_info(const struct dmaring_bank *bank, size_t output)
{
	return output < bank->plan.output_count ? &bank->infos[output] : NULL;
}

/* The outputs of a bank often share their taps, which are then judged once. */
static bool folds_alike(const struct dmaring_filter_config *a,
			const struct dmaring_filter_config *b)
{
	return !a->resampler && !b->resampler && !a->channelizer && !b->channelizer &&
	       a->taps.count > 1 && a->taps.values == b->taps.values &&
	       a->taps.count == b->taps.count && a->taps.is_complex == b->taps.is_complex &&
	       a->taps.channels == b->taps.channels && a->decimation == b->decimation;
}

static int open_output(struct dmaring_bank *bank, const struct dmaring_filter_config *configs,
		       size_t i)
{
	const struct plan_output *output = &bank->plan.outputs[i], *last = last_output(output);
	int ret = 0;

	if (i && folds_alike(&configs[i], &configs[i - 1]) && output->is_real == output[-1].is_real)
		bank->warnings[i] = bank->warnings[i - 1];
	else
		ret = dmaring_taps_warning_open(&bank->warnings[i], &bank->plan, output,
						&configs[i]);
	bank->infos[i] = (struct dmaring_filter_info){
		.stream = last->stream,
		.tap_count = max_u64(configs[i].taps.count, 1),
		.up = last->from_source.up,
		.down = last->from_source.down,
		.reach = output->reach,
	};
	dmaring_plan_margins(output, &bank->infos[i].frames_before, &bank->infos[i].frames_after);
	show_warning(bank, i);
	return ret;
}

static int open_outputs(struct dmaring_bank *bank, const struct dmaring_filter_config *configs)
{
	size_t count = bank->plan.output_count;
	int ret = 0;

	bank->infos = calloc(count, sizeof(*bank->infos));
	bank->rooms = calloc(count, sizeof(*bank->rooms));
	bank->warnings = calloc(count, sizeof(*bank->warnings));
	if (!bank->infos || !bank->rooms || !bank->warnings)
		return dmaring_fail_memory();
	for (size_t i = 0; !ret && i < count; i++)
		ret = open_output(bank, configs, i);
	for (size_t i = 0; !ret && i < MAX_QUEUE_DEPTH; i++) {
		bank->queue[i].outs = calloc(count, sizeof(*bank->queue[i].outs));
		ret = bank->queue[i].outs ? dmaring_job_open(&bank->jobs[i], &bank->plan) :
					    dmaring_fail_memory();
	}
	return ret ? ret : dmaring_stages_open(&bank->stages, &bank->plan, configs);
}

static int allocate_state(struct dmaring_bank *bank)
{
	char *slots;

	describe(bank);
	bank->depth = bank->infos->queue_depth;
	slots = dmaring_bank_alloc(bank, (bank->depth + 1) * state_slot_bytes(&bank->plan));
	if (!slots)
		return -ENOMEM;
	return dmaring_stages_allocate(&bank->stages, &bank->plan,
				       dmaring_engines_max_job_frames(bank->engines), slots,
				       bank->depth + 1);
}

int dmaring_bank_open(struct dmaring_bank **result, const struct dmaring_stream *input,
		      const struct dmaring_filter_config *configs, size_t count,
		      const struct dmaring_engine_config *engine)
{
	static const struct dmaring_engine_config defaults;
	struct dmaring_bank *bank = calloc(1, sizeof(*bank));
	struct dmaring_failure failure = { 0 };
	int ret;

	if (!bank)
		return dmaring_fail_memory();
	engine = engine ? engine : &defaults;
	bank->on_device = engine->flags & DMARING_ENGINE_DEVICE_MEMORY;
	ret = dmaring_plan_make(&bank->plan, input, configs, count, engine->latency_s);
	if (!ret)
		ret = open_outputs(bank, configs);
	if (!ret)
		ret = dmaring_engines_open(&bank->engines, &bank->plan, engine);
	if (!ret)
		ret = allocate_state(bank);
	dmaring_failure_note(&failure, ret);
	if (ret)
		dmaring_bank_close(bank);
	else
		*result = bank;
	return dmaring_failure_repeat(&failure);
}

void dmaring_bank_close(struct dmaring_bank *bank)
{
	if (!bank)
		return;
	dmaring_engines_close(bank->engines);
	for (size_t i = 0; i < MAX_QUEUE_DEPTH; i++) {
		dmaring_job_close(&bank->jobs[i], &bank->plan);
		free(bank->queue[i].outs);
	}
	dmaring_stages_close(&bank->stages);
	dmaring_plan_free(&bank->plan);
	free(bank->infos);
	free(bank->warnings);
	free(bank->rooms);
	free(bank);
}
