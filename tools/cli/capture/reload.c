// SPDX-License-Identifier: MIT
/* Changes taps and tuning without stopping the run. */
#include "capture/service.h"

#include <inttypes.h>
#include <string.h>

void say_taps_warning(const struct run *run, size_t output)
{
	const struct dmaring_filter_info *filter =
		dmaring_pipeline_info(run->pipeline)->outputs[output].filter;

	if (filter && filter->taps_warning)
		say("warning: %s: %s", run->config.request.outputs[output].label,
		    filter->taps_warning);
}

bool change_output(struct run *run, size_t output, const struct dmaring_change *change)
{
	const char *label = run->config.request.outputs[output].label;
	const struct dmaring_filter_info *filter =
		dmaring_pipeline_info(run->pipeline)->outputs[output].filter;
	char warned[MESSAGE_BYTES];
	uint64_t first;

	snprintf(warned, sizeof(warned), "%s",
		 filter && filter->taps_warning ? filter->taps_warning : "");
	if (dmaring_pipeline_change(run->pipeline, output, change, &first))
		return reject("%s stays as it is: %s", label, dmaring_error());
	if (change->flags & DMARING_CHANGE_TAPS)
		say("%s: %zu new tap%s from index %" PRIu64, label, change->taps.count,
		    plural(change->taps.count), first);
	if (change->flags & DMARING_CHANGE_TUNING)
		say("%s: tuned to %.12g Hz from index %" PRIu64, label, change->tune_hz, first);
	if (filter && filter->taps_warning && strcmp(warned, filter->taps_warning) != 0)
		say_taps_warning(run, output);
	return true;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* The first value that cannot be reloaded and that @other, which has as many outputs, lacks. */
static const struct option_value *find_fixed_difference(const struct request *request,
							const struct request *other)
{
	for (size_t i = 0; i < request->value_count; i++) {
		const struct option_value *value = &request->values[i], *same = NULL;
		bool found = option_reloads(value->option);

		while (!found && (same = request_next_value(other, value->output, same)))
			found = same->option == value->option && same_text(same->text, value->text);
		if (!found)
			return value;
	}
	return NULL;
}

static bool is_same_run(const struct request *old, const struct request *new)
{
	bool same = same_text(old->source, new->source) && old->output_count == new->output_count;
	const struct option_value *changed, *removed;

	for (size_t i = 0; same && i < old->output_count; i++)
		same = same_text(old->outputs[i].label, new->outputs[i].label) &&
		       same_text(old->outputs[i].path, new->outputs[i].path);
	if (!same)
		return reject("the source or the outputs have changed, which needs a restart");
	changed = find_fixed_difference(new, old);
	removed = find_fixed_difference(old, new);
	if (changed)
		say_at(changed->location, "a change of %s needs a restart", changed->option->name);
	else if (removed)
		say("taking %s away needs a restart", removed->option->name);
	return !changed && !removed;
}

static bool same_taps(const struct dmaring_taps *a, const struct dmaring_taps *b)
{
	if (a->count != b->count || a->is_complex != b->is_complex || a->channels != b->channels)
		return false;
	for (size_t i = 0; i < a->count * (a->channels ? a->channels : 1) * (1 + a->is_complex);
	     i++) {
		if (a->values[i] != b->values[i])
			return false;
	}
	return true;
}

/* Only a filter's first stage can change while it runs. */
static bool are_later_stages_same(const struct run_config *old, const struct run_config *new)
{
	for (size_t i = 0; i < new->request.output_count; i++) {
		const struct output_filter *a = &old->filters[i], *b = &new->filters[i];
		const char *label = new->request.outputs[i].label;

		if (!same_taps(&a->resampler.taps, &b->resampler.taps))
			return reject("%s: a change of the design beside out-rate needs a restart",
				      label);
		if (!same_taps(&a->channelizer.prototype, &b->channelizer.prototype))
			return reject("%s: a change of the prototype's taps needs a restart",
				      label);
	}
	return true;
}

/* Applies only what changed in the files, so that a retune through --control survives. */
static bool reload_filter(struct run *run, size_t output, struct run_config *new)
{
	const struct dmaring_taps one = { .values = (const double[]){ 1 }, .count = 1 };
	struct dmaring_filter_config *current = &run->config.filters[output].config;
	struct dmaring_filter_config *wanted = &new->filters[output].config;
	struct dmaring_change change = { .taps = wanted->taps.count ? wanted->taps : one,
					 .tune_hz = wanted->tune_hz };
	struct shared_taps *old_taps = run->config.filters[output].taps;

	if (!same_taps(&current->taps, &wanted->taps))
		change.flags |= DMARING_CHANGE_TAPS;
	if (current->tune_hz != wanted->tune_hz)
		change.flags |= DMARING_CHANGE_TUNING;
	if (change.flags && change_output(run, output, &change)) {
		current->tune_hz = wanted->tune_hz;
		current->taps = wanted->taps;
		run->config.filters[output].taps = new->filters[output].taps;
		new->filters[output].taps = old_taps;
	}
	return change.flags;
}

void reload(struct run *run, const struct settings *given)
{
	struct run_config new = { .is_reload = true };
	bool differs = false;

	if (run_config_read(&new, given) || !is_same_run(&run->config.request, &new.request) ||
	    run_config_design(&new, &dmaring_source_info(run->source)->stream) ||
	    !are_later_stages_same(&run->config, &new)) {
		say("not reloaded: the run goes on as it was");
	} else {
		for (size_t i = 0; i < new.request.output_count && !was_signalled(); i++)
			differs |= reload_filter(run, i, &new);
		if (!was_signalled())
			say("reloaded%s", differs ? "" : ": no filter has changed");
	}
	run_config_free(&new);
}
