// SPDX-License-Identifier: MIT
#include "cli.h"
#include "report.h"
#include "status.h"

#include <inttypes.h>
#include <string.h>

struct run {
	struct progress progress;
	uint64_t output_gaps_said;
};

static const char *name_of(const struct dmaring_sink_info *sink)
{
	return strcmp(sink->name, "-") ? sink->name : "standard output";
}

/* A plain copy has the gaps of its input, and those are named once. */
static void say_output_gaps(struct run *run, const struct dmaring_output_info *output, bool ended)
{
	if (output->filter)
		say_gaps(name_of(output->sink), output->sink->account, &run->output_gaps_said,
			 ended);
}

static void on_progress(const struct dmaring_pipeline *pipeline, void *context)
{
	const struct dmaring_pipeline_info *info = dmaring_pipeline_info(pipeline);
	struct run *run = context;

	progress_show(&run->progress, info->input, info->waiting);
	say_output_gaps(run, info->outputs, false);
}

static void say_summary(struct run *run, const struct dmaring_source *source,
			const struct dmaring_pipeline_info *info)
{
	const struct dmaring_filter_info *filter = info->outputs->filter;
	const struct dmaring_sink_info *sink = info->outputs->sink;

	say_gaps(run->progress.name, info->input, &run->progress.gaps_said, true);
	say_output_gaps(run, info->outputs, true);
	say("in:     %s (%s): %s, in %.2f s", run->progress.name,
	    describe_stream(&dmaring_source_info(source)->stream), describe_account(info->input),
	    progress_seconds(&run->progress));
	if (filter)
		say("filter: %zu tap%s; %s; engine %s (%s)", filter->tap_count,
		    plural(filter->tap_count), filter->path, filter->engine, filter->reason);
	say("out:    %s (%s): %s", name_of(sink), describe_stream(&sink->stream),
	    describe_account(sink->account));
	if (sink->note)
		say("note:   %s", sink->note);
	if (sink->clipped)
		say("note:   %" PRIu64 " value%s did not fit %s, and clipped", sink->clipped,
		    plural(sink->clipped), dmaring_format_name(sink->stream.format));
}

static json_t *make_report(const struct dmaring_source *source,
			   const struct dmaring_pipeline_info *info)
{
	const struct dmaring_source_info *input = dmaring_source_info(source);
	const struct dmaring_filter_info *filter = info->outputs->filter;
	const struct dmaring_sink_info *sink = info->outputs->sink;
	json_t *report = report_stream(input->name, &input->stream, info->input);
	json_t *output = report_stream(sink->name, &sink->stream, sink->account);

	report_link(report, input->link);
	report_link(output, sink->link);
	json_object_set_new(output, "clipped", json_integer((json_int_t)sink->clipped));
	if (filter)
		json_object_update_new(output, json_pack("{sI ss ss ss}", "taps",
							 (json_int_t)filter->tap_count, "engine",
							 filter->engine, "path", filter->path,
							 "reason", filter->reason));
	json_object_set_new(report, "outputs", json_pack("[o]", output));
	return report;
}

static enum status run_pipeline(const struct settings *settings, struct dmaring_source *source,
				struct dmaring_pipeline *pipeline, struct run *run)
{
	const struct dmaring_pipeline_info *info = dmaring_pipeline_info(pipeline);
	const struct dmaring_sink_info *sink = info->outputs->sink;
	enum status status;
	FILE *report;
	int ret;

	status = report_open(&report, settings, source, settings->arguments[1]);
	if (status)
		return status;
	run->progress = progress_start(source);
	ret = dmaring_pipeline_run(pipeline);
	if (info->input->delivered || info->input->gap_count)
		say_summary(run, source, info);
	say_if_stopped(&run->progress, info->input);
	if (ret)
		status = fail(ret);
	else if (info->input->gap_count || sink->account->gap_count)
		status = STATUS_LOSS;
	if (strcmp(sink->name, settings->arguments[1]) != 0)
		say("%s is unchanged. What was written is in %s", settings->arguments[1],
		    sink->name);
	if (report)
		status = report_close(report, settings, make_report(source, info), status,
				      progress_seconds(&run->progress));
	return status;
}

static enum status run_filter(const struct settings *settings)
{
	struct dmaring_filter_config filter = settings->filter;
	struct dmaring_output_config output = settings->output;
	struct run run = { 0 };
	const struct dmaring_pipeline_config config = {
		.engine = settings->engine,
		.progress = on_progress,
		.context = &run,
	};
	struct dmaring_pipeline *pipeline = NULL;
	struct dmaring_source *source;
	enum status status;
	int ret;

	output.name = settings->arguments[1];
	if (is_same_file(output.name, settings->taps_path)) {
		say("%s holds the taps, and is never overwritten. Name another output",
		    output.name);
		return STATUS_USAGE;
	}
	ret = dmaring_open(&source, settings->arguments[0], &settings->source);
	if (ret)
		return fail(ret);
	if (settings->groups_given & (OPTIONS_DESIGN | OPTIONS_FILTER)) {
		output.filter = &filter;
		filter.decimation = settings->design.decimation;
		ret = make_taps(settings, dmaring_source_info(source)->stream.rate_hz,
				&filter.taps);
	}
	stop_on_signal(source);
	if (!ret)
		ret = dmaring_pipeline_open(&pipeline, source, &output, &config);
	status = ret ? fail(ret) : run_pipeline(settings, source, pipeline, &run);
	stop_on_signal(NULL);
	dmaring_pipeline_close(pipeline);
	dmaring_taps_free(&filter.taps);
	dmaring_source_close(source);
	return status;
}

const struct command filter_command = {
	.name = "filter",
	.arguments = "SOURCE OUTPUT [options]",
	.summary = "filter or copy one stream into one output",
	.description =
		"Filters SOURCE into OUTPUT, as 32-bit floats. With no filter option it copies, bit for bit.\n"
		"SIGINT and SIGTERM drain the stream and close the output.\n\n" SOURCE_HELP
		"OUTPUT is NAME.sigmf-data or NAME.sigmf-meta (both are written), NAME.wav, - for standard\n"
		"output, tcp://HOST:PORT, zmq+raw://HOST:PORT (bare samples), or any other name for a raw file.\n",
	.examples =
		"  dmaring filter sim:tones low.wav --rate 48k --duration 1s --lowpass 2k\n"
		"  dmaring filter ecg.dat clean.wav --format ri16_le --channels 12 --rate 1k \\\n"
		"      --notch 50 --zero-phase --pad reflect\n"
		"  dmaring filter band.sigmf-meta channel.sigmf-meta --tune -108k --decimate 8\n"
		"  dmaring filter /dev/dmaring0 capture.sigmf-data --duration 10s\n",
	.least_arguments = 2,
	.most_arguments = 2,
	.groups = ~(unsigned int)OPTIONS_PATTERN,
	.run = run_filter,
};
