// SPDX-License-Identifier: MIT
#include "status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define REDRAW_S 0.25
#define TEXT_BYTES 192

static atomic_bool progress_visible;
/* The lock of stderr protects the first. */
static char last_said[MESSAGE_BYTES], noted_error[MESSAGE_BYTES];

__attribute__((format(printf, 2, 3))) static void append(char *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text + strlen(text), TEXT_BYTES - strlen(text), format, args);
	va_end(args);
}

void clear_progress(void)
{
	if (progress_visible)
		fputs("\r\033[K", stderr);
	progress_visible = false;
}

/* Escapes control characters, so that a name cannot forge a log line or control the terminal. */
static void print_escaped(const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			fprintf(stderr, "\\u%04x", *++c);
		else if (*c < ' ' || *c == 0x7f)
			fprintf(stderr, "\\x%02x", *c);
		else
			fputc(*c, stderr);
	}
}

void say(const char *format, ...)
{
	va_list args;

	flockfile(stderr);
	va_start(args, format);
	vsnprintf(last_said, sizeof(last_said), format, args);
	va_end(args);
	clear_progress();
	fputs("dmaring: ", stderr);
	print_escaped(last_said);
	fputc('\n', stderr);
	funlockfile(stderr);
}

void note_error(const char *text)
{
	flockfile(stderr);
	snprintf(noted_error, sizeof(noted_error), "%s", text ? text : last_said);
	funlockfile(stderr);
}

const char *last_error(void)
{
	return *noted_error ? noted_error : last_said;
}

enum status status_of(int ret)
{
	return ret == -EINVAL ? STATUS_USAGE : STATUS_FAILED;
}

enum status fail(int ret)
{
	say_error("%s", dmaring_error());
	return status_of(ret);
}

double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct progress progress_start(const struct dmaring_source *source)
{
	const struct dmaring_source_info *info = dmaring_source_info(source);

	return (struct progress){
		.source = source,
		.name = strcmp(info->name, "-") ? info->name : "standard input",
		.total_frames = info->frames,
		.start_s = now_s(),
	};
}

double progress_seconds(const struct progress *progress)
{
	return now_s() - progress->start_s;
}

void say_gaps(const char *name, const struct dmaring_account *account, uint64_t *logged, bool ended)
{
	uint64_t end = account->first_index + account->delivered + account->lost;

	if (*logged < account->earlier_gaps) {
		if (count_faults(account))
			say("%s: %" PRIu64 " gaps came too fast to be named", name,
			    account->earlier_gaps - *logged);
		*logged = account->earlier_gaps;
	}
	for (; *logged - account->earlier_gaps < account->gap_count; ++*logged) {
		const struct dmaring_gap *gap = &account->gaps[*logged - account->earlier_gaps];

		if (!ended && gap->index + gap->length == end)
			return;
		if (is_quiet(gap))
			continue;
		say("%s: gap at index %" PRIu64 ": lost %" PRIu64 " sample%s%s (%s)", name,
		    gap->index, gap->length, plural(gap->length), gap->inexact ? " or more" : "",
		    dmaring_cause_name(gap->cause));
	}
}

bool progress_is_due(struct progress *progress, bool waiting)
{
	double seconds = progress_seconds(progress);

	if (waiting && !progress->waiting_logged)
		say("%s is stopped, and we may only read it. Waiting for: dmaring ring %s start",
		    progress->name, progress->name);
	progress->waiting_logged = waiting;
	if (seconds - progress->shown_s < REDRAW_S)
		return false;
	progress->shown_s = seconds;
	return isatty(STDERR_FILENO);
}

void progress_draw(const struct progress *progress, const struct dmaring_account *account,
		   const char *more)
{
	double seconds = progress_seconds(progress),
	       done = (double)(account->delivered + account->lost);
	struct winsize window = { 0 };
	char line[TEXT_BYTES] = "";

	if (progress->total_frames)
		append(line, "%3.0f%%  ", 100 * done / (double)progress->total_frames);
	append(line, "%.0f s  %" PRIu64 " delivered  %" PRIu64 " lost  %.3g MS/s  %s", seconds,
	       account->delivered, account->lost - account->quiet, done / seconds / 1e6, more);
	/* A line that wrapped could not be drawn over. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	flockfile(stderr);
	fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : TEXT_BYTES, line);
	fflush(stderr);
	progress_visible = true;
	funlockfile(stderr);
}

void progress_show(struct progress *progress, const struct dmaring_account *account, bool waiting)
{
	say_gaps(progress->name, account, &progress->gaps_logged, false);
	say_source_warnings(progress);
	if (progress_is_due(progress, waiting))
		progress_draw(progress, account, "");
}

void say_source_warnings(struct progress *progress)
{
	char text[DMARING_WARNING_BYTES];

	for (uint32_t kind = 0; kind < WARNING_KINDS; kind++) {
		if ((progress->warnings_logged >> kind & 1) ||
		    !dmaring_source_warning(progress->source, kind, text, sizeof(text)))
			continue;
		say("warning: %s: %s", progress->name, text);
		progress->warnings_logged |= 1u << kind;
	}
}

void say_source_summary(struct progress *progress, const char *prefix, const char *about,
			const struct dmaring_account *account)
{
	const struct dmaring_source_info *info = dmaring_source_info(progress->source);

	say_gaps(progress->name, account, &progress->gaps_logged, true);
	say("%s%s (%s): %s, in %.2f s", prefix, progress->name,
	    about ? about : describe_stream(&info->stream), describe_account(account),
	    progress_seconds(progress));
	if (info->link && account->first_index)
		say("note:   it starts at index %" PRIu64
		    ": the sender's earlier samples are not here",
		    account->first_index);
	if (info->note)
		say("note:   %s", info->note);
	if (info->stream.loss_detection == DMARING_DETECTION_NONE)
		say("note:   %s%s", describe_detection(&info->stream),
		    info->live && info->stream.rate_hz == 0 ?
			    ". Give --rate to have the samples compared with the clock" :
			    "");
	/* The shortfall may have grown since it was first logged. */
	progress->warnings_logged &= ~(1u << DMARING_WARNING_SHORTFALL);
	say_source_warnings(progress);
}

const char *describe_detection(const struct dmaring_stream *stream)
{
	switch (stream->loss_detection) {
	case DMARING_DETECTION_NONE:
		return "loss detection is none: an overflow of the FPGA's FIFO goes unseen, so \"0 lost\" covers only what reached the ring";
	case DMARING_DETECTION_INEXACT:
		return "loss detection is inexact: an overflow of the FPGA's FIFO is a gap of unknown length";
	case DMARING_DETECTION_EXACT:
		return "loss detection is exact: every lost sample is counted";
	default:
		return NULL;
	}
}

static char *next_text(void)
{
	static char texts[4][TEXT_BYTES];
	static unsigned int next;

	return texts[next++ % ARRAY_SIZE(texts)];
}

const char *describe_size(uint64_t bytes)
{
	bool is_large = bytes >> 20;
	char *text = next_text();

	snprintf(text, TEXT_BYTES, "%.1f %s", (double)bytes / (is_large ? 0x1p20 : 0x1p10),
		 is_large ? "MiB" : "KiB");
	return text;
}

const char *describe_stream(const struct dmaring_stream *stream)
{
	char *text = next_text();

	snprintf(text, TEXT_BYTES, "%s",
		 stream->format ? dmaring_format_name(stream->format) : "unknown format");
	if (stream->bits)
		append(text, " (%u bits from bit %u)", stream->bits, stream->shift);
	if (stream->channels)
		append(text, ", %u channel%s", stream->channels, plural(stream->channels));
	if (stream->rate_hz != 0)
		append(text, ", %.12g Hz", stream->rate_hz);
	if (stream->frequency_hz != 0)
		append(text, ", centred on %.12g Hz", stream->frequency_hz);
	return text;
}

const char *describe_account(const struct dmaring_account *account)
{
	char *text = next_text();
	uint64_t gaps = count_faults(account);

	snprintf(text, TEXT_BYTES, "%" PRIu64 " delivered, %" PRIu64 "%s lost", account->delivered,
		 account->lost - account->quiet, account->inexact ? " or more" : "");
	if (gaps)
		append(text, " in %" PRIu64 " gap%s", gaps, plural(gaps));
	if (account->quiet)
		append(text, ", %" PRIu64 " quiet", account->quiet);
	return text;
}
