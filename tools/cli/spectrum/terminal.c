// SPDX-License-Identifier: MIT
/*
 * The spectrum and the waterfall as text.
 *
 * On a terminal, a live or unbounded stream is shown full screen: the spectrum above, and a
 * waterfall that the terminal scrolls, so that a frame is a few kilobytes. Frames are dropped if
 * the link is slow, so the source never waits. A file, or any stream with no terminal, is printed
 * line by line, and its mean spectrum at the end.
 */
#include "spectrum/spectrum.h"
#include "status.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MARGIN 9
#define MAX_COLUMNS 400
#define MAX_TRACE_LINES 16
#define SCREEN_PERIOD_S 0.1
#define LINE_PERIOD_S 0.5
#define LIVE_WINDOWS_PER_ROW 64
#define FILE_ROWS 20
#define SHADES " .:-=+*#%@"

#define CSI "\033["
#define ENTER_SCREEN CSI "?1049h" CSI "?25l"
#define LEAVE_SCREEN CSI "m" CSI "r" CSI "?25h" CSI "?1049l"

struct terminal {
	struct view view;
	bool has_colour, is_full_screen;
	int columns, lines; /* columns excludes the margin */
	struct axis levels; /* the range only widens, so that earlier rows stay comparable */

	uint64_t windows, lost, row_index;
	bool has_gap, has_begun;
	uint64_t row_frames; /* 0 if rows go by the clock */
	double row_s;

	FILE *out; /* in full screen, a memory stream that holds the frame */
	int fd;
	char *frame;
	size_t frame_bytes, sent_bytes;

	float sum[]; /* of the row that is being gathered */
};

/* True if the size has changed. */
static bool measure(struct terminal *terminal)
{
	struct winsize size = { 0 };
	int columns, lines;
	bool changed;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	columns = (int)fmin(fmax((size.ws_col ? size.ws_col : 80) - MARGIN - 1, 8), MAX_COLUMNS);
	lines = (int)fmax(size.ws_row ? size.ws_row : 24, 8);
	changed = columns != terminal->columns || lines != terminal->lines;
	terminal->columns = columns;
	terminal->lines = lines;
	return changed;
}

static int trace_lines(const struct terminal *terminal)
{
	return (int)fmin((terminal->lines - 2) * 0.45, MAX_TRACE_LINES);
}

static void end_line(const struct terminal *terminal)
{
	fputs(terminal->is_full_screen ? CSI "K\r\n" : "\n", terminal->out);
}

static double share_of(const struct axis *levels, float power)
{
	return fmax((decibels(power) - levels->first) / (levels->last - levels->first), 0);
}

static void print_trace(const struct terminal *terminal, const float *columns, struct axis levels)
{
	int lines = trace_lines(terminal);

	for (int line = lines; line--;) {
		double level = levels.first + (levels.last - levels.first) * (line + 1) / lines;

		if ((lines - line) % 2)
			fprintf(terminal->out, "%4.0f dB |", level + 0.0);
		else
			fprintf(terminal->out, "%*s", MARGIN, "|");
		for (int x = 0; x < terminal->columns; x++) {
			double fill = share_of(&levels, columns[x]) * lines - line;

			fputc(fill > 0.67 ? '#' :
			      fill > 0.33 ? ':' :
			      fill > 0	  ? '.' :
					    ' ',
			      terminal->out);
		}
		end_line(terminal);
	}
}

static void print_frequencies(const struct terminal *terminal)
{
	const struct axis *axis = &terminal->view.analyser->frequency;
	int most = (int)fmax(terminal->columns / 11.0, 1), used = 0;
	char text[TICK_BYTES];
	double at;

	fprintf(terminal->out, "%*s ", MARGIN - 1,
		terminal->view.analyser->stream.rate_hz != 0 ? "Hz" : "cycles");
	for (int i = 0; axis_tick(axis, most, i, &at); i++) {
		int x = (int)((at - axis->first) / (axis->last - axis->first) * terminal->columns);
		int length = 1 + (int)strlen(axis_text(axis, at, text));

		if (x >= used && x + length <= terminal->columns)
			used += fprintf(terminal->out, "%*s|%s", x - used, "", text);
	}
	end_line(terminal);
}

/* The nearest in the cube of 216 colours, of a terminal with 256. */
static int cube_colour(uint32_t colour)
{
	int number = 0;

	for (int shift = 16; shift >= 0; shift -= 8) {
		int part = (int)(colour >> shift & 0xff);

		number = 6 * number + (part < 48 ? 0 : part < 115 ? 1 : (part - 35) / 40);
	}
	return 16 + number;
}

static void print_row(const struct terminal *terminal, const float *columns)
{
	const struct dmaring_account *account = dmaring_source_account(terminal->view.source);
	double position = (double)(terminal->row_index - account->first_index);
	double rate_hz = terminal->view.analyser->stream.rate_hz;
	int last_colour = 0;

	if (rate_hz != 0)
		fprintf(terminal->out, position / rate_hz < 10 ? "%6.4fs |" : "%6.5gs |",
			position / rate_hz);
	else
		fprintf(terminal->out, "%7.2g |", position);
	for (int x = 0; x < terminal->columns; x++) {
		int colour = cube_colour(heat_colour(&terminal->levels, columns[x]));
		double share = fmin(share_of(&terminal->levels, columns[x]), 0.999);

		if (terminal->has_colour && colour != last_colour)
			fprintf(terminal->out, CSI "48;5;%dm", last_colour = colour);
		fputc(terminal->has_colour ? ' ' : SHADES[(int)(share * (sizeof(SHADES) - 1))],
		      terminal->out);
	}
	fputs(terminal->has_colour ? CSI "m" : "", terminal->out);
}

static void print_gap(const struct terminal *terminal)
{
	char text[64];

	snprintf(text, sizeof(text), "GAP: %" PRIu64 " lost%s", terminal->lost,
		 dmaring_source_account(terminal->view.source)->inexact ? " or more" : "");
	fprintf(terminal->out, "%*s%s%-*.*s%s", MARGIN, "|",
		terminal->has_colour ? CSI "97;41m" : "", terminal->columns, terminal->columns,
		text, terminal->has_colour ? CSI "m" : "");
}

static void draw_top(struct terminal *terminal, const float *columns)
{
	const struct view *view = &terminal->view;
	char text[2 * MAX_COLUMNS];

	snprintf(text, sizeof(text), "%s; %s",
		 describe_account(dmaring_source_account(view->source)), view->about);
	fprintf(terminal->out, CSI "H%.*s", terminal->columns + MARGIN, text);
	end_line(terminal);
	print_trace(terminal, columns, terminal->levels);
	print_frequencies(terminal);
}

/* Adds a line to the waterfall: at its top in full screen, or else at the bottom. */
static void print_line(struct terminal *terminal, const float *columns)
{
	if (terminal->is_full_screen)
		fprintf(terminal->out, CSI "%dH\033M", trace_lines(terminal) + 3);
	if (columns)
		print_row(terminal, columns);
	else
		print_gap(terminal);
	if (!terminal->is_full_screen)
		end_line(terminal);
}

static void widen_levels(struct terminal *terminal)
{
	struct axis now = level_axis(terminal->view.analyser, terminal->sum);

	/* After silence the old scale would be far too wide. */
	if (terminal->levels.label && now.last < terminal->levels.last + 60) {
		now.first = terminal->levels.first;
		now.last = fmax(now.last, terminal->levels.last);
	}
	terminal->levels = now;
}

static void end_row(struct terminal *terminal)
{
	size_t bins = terminal->view.analyser->bins;
	float columns[MAX_COLUMNS];

	if (terminal->is_full_screen && (measure(terminal) || !terminal->has_begun))
		fprintf(terminal->out, "%s" CSI "2J" CSI "%d;%dr",
			terminal->has_begun ? "" : ENTER_SCREEN, trace_lines(terminal) + 3,
			terminal->lines);
	else if (!terminal->is_full_screen && !terminal->has_begun)
		print_frequencies(terminal);
	terminal->has_begun = true;
	if (terminal->windows) {
		for (size_t i = 0; i < bins; i++)
			terminal->sum[i] /= (float)terminal->windows;
		widen_levels(terminal);
		max_per_column(terminal->sum, bins, columns, terminal->columns);
		if (terminal->is_full_screen)
			draw_top(terminal, columns);
		print_line(terminal, columns);
	}
	if (terminal->has_gap)
		print_line(terminal, NULL);
	fflush(terminal->out);
	memset(terminal->sum, 0, bins * sizeof(*terminal->sum));
	terminal->windows = terminal->lost = 0;
	terminal->has_gap = false;
}

static bool has_pending_row(const struct terminal *terminal)
{
	return terminal->windows || terminal->has_gap;
}

static void on_spectrum(struct view *view)
{
	struct terminal *terminal = (struct terminal *)view;
	const struct analyser *analyser = view->analyser;

	if (terminal->row_frames && has_pending_row(terminal) &&
	    spectrum_index(analyser) - terminal->row_index >= terminal->row_frames)
		end_row(terminal);
	if (!terminal->windows++)
		terminal->row_index = analyser->first_index;
	for (size_t i = 0; i < analyser->bins; i++)
		terminal->sum[i] += analyser->power[i];
	if (integrates(view->settings) && !terminal->is_full_screen)
		end_row(terminal);
}

static void on_gap(struct view *view, const struct dmaring_span *span)
{
	struct terminal *terminal = (struct terminal *)view;

	terminal->has_gap = true;
	terminal->lost += span->cause == DMARING_CAUSE_QUIET ? 0 : span->lost;
}

/* Writes as much as possible without blocking. True when the whole frame is sent. */
static bool send_frame(struct terminal *terminal)
{
	ssize_t sent;

	if (!terminal->is_full_screen || !terminal->frame_bytes)
		return true;
	sent = write(terminal->fd, terminal->frame + terminal->sent_bytes,
		     terminal->frame_bytes - terminal->sent_bytes);
	terminal->sent_bytes += sent > 0 ? sent : 0;
	if (terminal->sent_bytes < terminal->frame_bytes)
		return false;
	rewind(terminal->out);
	terminal->sent_bytes = terminal->frame_bytes = 0;
	return true;
}

static bool tick(struct view *view)
{
	struct terminal *terminal = (struct terminal *)view;
	double period_s = terminal->is_full_screen ? SCREEN_PERIOD_S : LINE_PERIOD_S;

	if (!terminal->row_frames && now_s() - terminal->row_s >= period_s) {
		if (send_frame(terminal) && has_pending_row(terminal)) {
			end_row(terminal);
			send_frame(terminal);
		}
		terminal->row_s = now_s();
	}
	return !dmaring_source_info(view->source)->live || integrates(view->settings) ||
	       terminal->windows < LIVE_WINDOWS_PER_ROW;
}

static enum status close_terminal(struct view *view, enum status status)
{
	struct terminal *terminal = (struct terminal *)view;
	struct analyser *analyser = view->analyser;
	float columns[MAX_COLUMNS];

	if (terminal->is_full_screen) {
		fclose(terminal->out);
		free(terminal->frame);
		close(terminal->fd);
		terminal->out = stdout;
		terminal->is_full_screen = false;
		fputs(terminal->has_begun ? LEAVE_SCREEN : "", stdout);
		signal(SIGTSTP, SIG_DFL);
	} else if (has_pending_row(terminal)) {
		end_row(terminal);
	}
	if (analyser->spectra) {
		max_per_column(analyser_mean(analyser), analyser->bins, columns, terminal->columns);
		end_line(terminal);
		print_trace(terminal, columns, level_axis(analyser, analyser->power));
		print_frequencies(terminal);
	}
	fflush(stdout);
	free(terminal);
	return status;
}

/* Reopens the terminal, because O_NONBLOCK on standard output would affect the shell too. */
static void enter_full_screen(struct terminal *terminal)
{
	const char *name = ttyname(STDOUT_FILENO);
	FILE *frame = open_memstream(&terminal->frame, &terminal->frame_bytes);

	if (!frame)
		return;
	terminal->fd = name ? open(name, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
	if (terminal->fd < 0)
		terminal->fd = dup(STDOUT_FILENO);
	terminal->out = frame;
	terminal->is_full_screen = true;
	/* Suspending would leave the shell on the alternate screen with no cursor. */
	signal(SIGTSTP, SIG_IGN);
}

struct view *open_terminal_view(const struct view *base)
{
	const struct dmaring_source_info *info = dmaring_source_info(base->source);
	struct terminal *terminal =
		check_alloc(calloc(1, sizeof(*terminal) + base->analyser->bins * sizeof(float)));
	const char *type = getenv("TERM"), *no_colour = getenv("NO_COLOR");
	bool is_screen = isatty(STDOUT_FILENO) && type && strcmp(type, "dumb") != 0;

	if (!terminal)
		return NULL;
	terminal->has_colour =
		is_screen && !(no_colour && *no_colour) && strncmp(type, "vt", 2) != 0;
	terminal->row_frames = info->live || !info->frames ? 0 : info->frames / FILE_ROWS + 1;
	terminal->row_s = now_s();
	terminal->out = stdout;
	terminal->view = *base;
	terminal->view.spectrum = on_spectrum;
	terminal->view.gap = on_gap;
	terminal->view.tick = tick;
	terminal->view.close = close_terminal;
	measure(terminal);
	if (is_screen && !terminal->row_frames)
		enter_full_screen(terminal);
	return &terminal->view;
}
