// SPDX-License-Identifier: MIT
/* dmaring spectrum: reads a source into the analyser, for one of the two views or a table. */
#include "spectrum/spectrum.h"

#include "report.h"
#include "status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define READ_BYTES (256 << 10)
#define IDLE_MS 100
#define MIN_WINDOW 16
#define DEFAULT_WINDOW 2048
/* A short stream gets shorter windows, so that it has about this many. */
#define MIN_WINDOW_COUNT 16

struct analysis {
	const struct settings *settings;
	struct dmaring_source *source;
	struct analyser analyser;
	struct progress progress;
	char about[256];
};

static bool uses_terminal(const struct settings *settings)
{
	return !settings->png_path && !settings->csv_path;
}

static size_t window_frames(const struct settings *settings, const struct dmaring_source_info *info)
{
	size_t size = DEFAULT_WINDOW;

	if (settings->fft_size)
		return settings->fft_size;
	while (size > MIN_WINDOW && info->frames && info->frames / size < MIN_WINDOW_COUNT / 2)
		size /= 2;
	return size;
}

static int analyse(struct view *view, const struct dmaring_span *span, bool is_wanted)
{
	bool has_gap = span->lost || span->inexact;

	if (has_gap && view->gap)
		view->gap(view, span);
	if (has_gap || !is_wanted)
		view->analyser->is_in_run = false;
	return is_wanted ? analyser_feed(view->analyser, span, view) : 0;
}

/* A slice may begin after a retune, so the first frames move the centre. */
static void set_centre(struct analysis *run, double shift_hz)
{
	struct dmaring_stream stream = dmaring_source_info(run->source)->stream;

	stream.frequency_hz += shift_hz;
	if (stream.rate_hz != 0) {
		run->analyser.frequency.first += shift_hz;
		run->analyser.frequency.last += shift_hz;
	}
	snprintf(run->about, sizeof(run->about),
		 stream.channels > 1 ? "%s; channel %" PRIu32 : "%s", describe_stream(&stream),
		 run->settings->channel);
}

static int read_stream(struct analysis *run, struct view *view, void *buffer, size_t frames)
{
	const struct dmaring_account *account = dmaring_source_account(run->source);
	const struct dmaring_source_info *info = dmaring_source_info(run->source);
	struct dmaring_span span;
	bool is_wanted = true;
	int ret;

	while ((ret = dmaring_source_read(run->source, buffer, frames, IDLE_MS, &span))) {
		if (ret > 0 && span.frames && account->delivered == span.frames)
			set_centre(run, span.shift_hz);
		if (ret > 0)
			ret = analyse(view, &span, is_wanted);
		if (ret && ret != -EAGAIN)
			return ret;
		if (view->tick) {
			is_wanted = view->tick(view);
			progress_is_due(&run->progress, info->waiting);
		} else {
			progress_show(&run->progress, account, info->waiting);
		}
		/* Standard output was closed. */
		if (ferror(stdout))
			break;
	}
	return 0;
}

/* The strongest bin of the mean, or NULL if there is none. */
static json_t *find_strongest(struct analyser *analyser)
{
	size_t best = 0;

	if (!analyser->spectra)
		return NULL;
	for (size_t i = 0; i < analyser->bins; i++) {
		/* Undo the mirror gain, or for a constant the bin next to DC would exceed DC. */
		if (analyser->sum[i] / mirror_gain(analyser, i) >
		    analyser->sum[best] / mirror_gain(analyser, best))
			best = i;
	}
	if (analyser->sum[best] == 0)
		return NULL;
	return json_pack("{sf sf}", "frequency", bin_frequency(analyser, best), "dbfs",
			 (double)decibels(analyser_mean(analyser)[best]));
}

static void say_summary(struct analysis *run, const json_t *strongest)
{
	const struct dmaring_account *account = dmaring_source_account(run->source);
	const struct analyser *analyser = &run->analyser;
	const struct dmaring_filter_info *filter =
		analyser->filter ? dmaring_filter_info(analyser->filter) : NULL;
	uint64_t used =
		(analyser->spectra + analyser->nonfinite_spectra) * spectrum_step(analyser) +
		analyser->size / 2;

	say_source_summary(&run->progress, "", run->about, account);
	if (filter && filter->warning)
		say("warning: %s", filter->warning);
	if (analyser->nonfinite_spectra)
		say("note:   %" PRIu64 " %s%s held a NaN or an infinity, and %s left out",
		    analyser->nonfinite_spectra, analyser->integration > 1 ? "mean" : "window",
		    plural(analyser->nonfinite_spectra),
		    analyser->nonfinite_spectra > 1 ? "are" : "is");
	if (analyser->integration > 1 && analyser->spectra &&
	    account->delivered >= used + analyser->size)
		say("note:   %" PRIu64
		    " samples fill no whole mean of --integrate, and are left out",
		    account->delivered - used);
	if (json_is_object(strongest))
		say("strongest: %.1f dBFS at %.10g %s",
		    json_number_value(json_object_get(strongest, "dbfs")),
		    json_number_value(json_object_get(strongest, "frequency")),
		    analyser->stream.rate_hz != 0 ? "Hz" : "cycles a sample");
	else if (analyser->spectra)
		say("every sample of every window is 0");
	say_if_stopped(&run->progress, account);
}

static enum status show(struct analysis *run, struct view *view)
{
	const struct dmaring_account *account = dmaring_source_account(run->source);
	const struct dmaring_source_info *info = dmaring_source_info(run->source);
	size_t frame_bytes = dmaring_stream_frame_bytes(&info->stream);
	void *buffer = check_alloc(malloc(READ_BYTES + frame_bytes));
	enum status status = buffer ? STATUS_OK : STATUS_FAILED;
	json_t *summary;
	int ret = 0;

	enter_phase(PHASE_RUNNING);
	run->progress = progress_start(run->source);
	if (!uses_terminal(run->settings) && !info->frames && strcmp(info->kind, "pipe") != 0)
		say("the %s when the stream ends: press Ctrl-C, or give --duration",
		    run->settings->png_path ? "picture is drawn" : "table is written");
	if (buffer)
		ret = read_stream(run, view, buffer, READ_BYTES / frame_bytes + 1);
	free(buffer);
	if (!status && count_faults(account))
		status = STATUS_LOSS;
	if (run->settings->csv_path && run->analyser.spectra)
		status = table_save(run->settings, &run->analyser, status);
	if (view->close)
		status = view->close(view, status);

	summary = report_source(run->source, account);
	json_object_update_new(summary, json_pack("{s[] so?}", "outputs", "strongest",
						  find_strongest(&run->analyser)));
	if (!ret || account->delivered || account->gap_count)
		say_summary(run, json_object_get(summary, "strongest"));
	if (ret) {
		status = fail(ret);
	} else if (!run->analyser.spectra) {
		status = failure("there is no spectrum: %s gave no %" PRIu64
				 " finite samples in a row. See --fft%s",
				 run->progress.name,
				 spectrum_step(&run->analyser) + run->analyser.size / 2,
				 integrates(run->settings) ? " and --integrate" : "");
	}
	report_set(summary, progress_seconds(&run->progress));
	return status;
}

static enum status check_options(const struct settings *settings,
				 const struct dmaring_stream *stream)
{
	if (settings->channel >= stream->channels)
		return usage_error("--show-channel %" PRIu32
				   ": the channels of %s are 0 to %" PRIu32,
				   settings->channel, settings->arguments[0], stream->channels - 1);
	if (settings->fft_size && (settings->fft_size < MIN_WINDOW || settings->fft_size % 2))
		return usage_error("--fft %" PRIu32 ": expected an even number from %d",
				   settings->fft_size, MIN_WINDOW);
	if (uses_terminal(settings) && settings->report_path &&
	    is_standard_output(settings->report_path))
		return usage_error(
			"the spectrum goes to standard output. Give --report a file, or add --png");
	return STATUS_OK;
}

static enum status open_view(struct analysis *run)
{
	const struct dmaring_source_info *info = dmaring_source_info(run->source);
	const struct settings *settings = run->settings;
	struct view base = { .analyser = &run->analyser,
			     .source = run->source,
			     .settings = settings,
			     .about = run->about };
	const char *path = settings->report_path;
	struct view *view = &base;
	enum status status;

	status =
		analyser_open(&run->analyser, run->source, settings, window_frames(settings, info));
	if (!status)
		status = report_open(settings, path && dmaring_source_reads(run->source, path));
	if (status)
		return status;
	set_centre(run, 0);
	if (settings->png_path)
		view = open_picture_view(&base);
	else if (uses_terminal(settings))
		view = open_terminal_view(&base);
	return view ? show(run, view) : STATUS_FAILED;
}

enum status run_spectrum(const struct settings *settings)
{
	struct analysis run = { .settings = settings };
	enum status status = open_stoppable(&run.source, settings->arguments[0], &settings->source);

	if (!run.source)
		return !status && !uses_terminal(settings) ?
			       failure("there is no spectrum to draw") :
			       status;
	status = check_options(settings, &dmaring_source_info(run.source)->stream);
	if (!status)
		status = picture_check(settings, run.source);
	if (!status)
		status = table_check(settings, run.source);
	if (!status)
		status = open_view(&run);
	analyser_close(&run.analyser);
	close_stoppable(run.source);
	return status;
}
