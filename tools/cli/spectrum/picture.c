// SPDX-License-Identifier: MIT
/*
 * spectrum --png: the mean and peak spectra over a waterfall. The waterfall has a fixed number of
 * rows. When they are full, pairs are joined, so a stream of any length takes the same memory.
 */
#include "spectrum/spectrum.h"
#include "status.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TRACE_HEIGHT 180
#define WATERFALL_HEIGHT 360
#define ROWS 1024
#define BAR_LEFT (PLOT_LEFT + PLOT_WIDTH + 14)
#define BAR_WIDTH 10

struct row {
	float sum[PLOT_WIDTH];
	uint64_t windows;
	bool has_gap;
};

struct picture {
	struct view view;
	uint64_t row_frames;
	struct row rows[ROWS];
};

static void add_row(struct row *to, const struct row *from)
{
	for (size_t x = 0; x < PLOT_WIDTH; x++)
		to->sum[x] += from->sum[x];
	to->windows += from->windows;
	to->has_gap |= from->has_gap;
}

static struct row *row_at(struct picture *picture, uint64_t index)
{
	uint64_t position = index - dmaring_source_account(picture->view.source)->first_index;

	for (; position / picture->row_frames >= ROWS; picture->row_frames *= 2) {
		for (size_t i = 0; i < ROWS / 2; i++) {
			add_row(&picture->rows[2 * i], &picture->rows[2 * i + 1]);
			picture->rows[i] = picture->rows[2 * i];
		}
		memset(picture->rows + ROWS / 2, 0, sizeof(picture->rows) / 2);
	}
	return &picture->rows[position / picture->row_frames];
}

static void on_spectrum(struct view *view)
{
	const struct analyser *analyser = view->analyser;
	struct row row = { .windows = 1 };

	max_per_column(analyser->power, analyser->bins, row.sum, PLOT_WIDTH);
	add_row(row_at((struct picture *)view, spectrum_index(analyser)), &row);
}

static void on_gap(struct view *view, const struct dmaring_span *span)
{
	struct picture *picture = (struct picture *)view;
	struct row *last = row_at(picture, span->index - (span->lost != 0));

	for (struct row *row = row_at(picture, span->index - span->lost); row <= last; row++)
		row->has_gap = true;
}

static struct axis draw_traces(struct canvas *canvas, struct analyser *analyser)
{
	struct plot plot = { canvas, HEADING_HEIGHT, TRACE_HEIGHT, .x = analyser->frequency,
			     .y = level_axis(analyser, analyser_mean(analyser)) };

	plot.y.last = fmax(plot.y.last, level_axis(analyser, analyser->peak).last);
	for (size_t i = 0; i < analyser->bins; i++) {
		analyser->peak[i] = decibels(analyser->peak[i]);
		analyser->power[i] = decibels(analyser->power[i]);
	}
	plot_grid(&plot);
	plot_curve(&plot, analyser->peak, analyser->bins, PALE_BLUE);
	plot_curve(&plot, analyser->power, analyser->bins, BLUE);
	plot_legend(&plot, PALE_BLUE, "peak");
	plot_legend(&plot, BLUE, "mean");
	plot_frame(&plot);
	return plot.y;
}

/* Gaps are hatched, so that even a short one shows and many do not hide the signal. */
static void draw_row(struct canvas *canvas, int y, const struct row *row, const struct axis *levels)
{
	for (int x = 0; x < PLOT_WIDTH; x++) {
		uint32_t colour = row->windows ?
					  heat_colour(levels, row->sum[x] / (float)row->windows) :
					  GRID;

		canvas_box(canvas, PLOT_LEFT + x, y, PLOT_LEFT + x, y,
			   row->has_gap && (x + y) % 8 < 2 ? RED : colour);
	}
	if (row->has_gap)
		canvas_box(canvas, PLOT_LEFT + PLOT_WIDTH + 2, y - 1, PLOT_LEFT + PLOT_WIDTH + 8,
			   y + 1, RED);
}

static void draw_colour_bar(const struct plot *waterfall, const struct axis *levels)
{
	struct plot bar = *waterfall;
	double at;

	bar.y = *levels;
	for (int y = 0; y < bar.height; y++) {
		at = levels->last - (levels->last - levels->first) * y / (bar.height - 1);
		canvas_box(bar.canvas, BAR_LEFT, bar.top + y, BAR_LEFT + BAR_WIDTH, bar.top + y,
			   heat_colour(levels, (float)pow(10, at / 10)));
	}
	for (int i = 0; axis_tick(levels, 8, i, &at); i++)
		canvas_text(bar.canvas, BAR_LEFT + BAR_WIDTH + 5, plot_y(&bar, at), ANCHOR_LEFT,
			    INK, "%.0f", at + 0.0);
	canvas_text(bar.canvas, BAR_LEFT, bar.top - GLYPH_HEIGHT - 1, ANCHOR_LEFT, INK, "dBFS");
}

static struct row windows_beside(const struct picture *picture, size_t number)
{
	struct row row = { 0 };

	for (size_t i = number ? number - 1 : 0; i <= number + 1 && i < ROWS; i++)
		add_row(&row, &picture->rows[i]);
	row.has_gap = false;
	return row;
}

static void draw_waterfall(struct canvas *canvas, struct picture *picture, struct axis levels)
{
	const struct dmaring_account *account = dmaring_source_account(picture->view.source);
	uint64_t frames = account->delivered + account->lost;
	double rate_hz = picture->view.analyser->stream.rate_hz, rows_per_line;
	struct plot plot = { canvas, HEADING_HEIGHT + TRACE_HEIGHT + PLOT_SPACING, WATERFALL_HEIGHT,
			     .x = picture->view.analyser->frequency,
			     .y = { .first = (double)frames / (rate_hz != 0 ? rate_hz : 1),
				    .label = rate_hz != 0 ? "time (s)" : "time (samples)" } };

	row_at(picture, account->first_index + frames - 1);
	rows_per_line = (double)frames / (double)picture->row_frames / WATERFALL_HEIGHT;
	for (int y = 0; y < WATERFALL_HEIGHT; y++) {
		size_t i = (size_t)(y * rows_per_line);
		size_t end = y + 1 < WATERFALL_HEIGHT ? (size_t)((y + 1) * rows_per_line) : ROWS;
		struct row row = picture->rows[i];

		while (++i < end)
			add_row(&row, &picture->rows[i]);
		/* No window is centred at either end of a run, so use the adjacent rows. */
		if (!row.windows && !row.has_gap)
			row = windows_beside(picture, i - 1);
		draw_row(canvas, plot.top + y, &row, &levels);
	}
	if (account->gap_count)
		plot_legend(&plot, RED, "gap");
	plot_frame(&plot);
	draw_colour_bar(&plot, &levels);
}

static struct canvas *draw(struct picture *picture)
{
	const struct view *view = &picture->view;
	struct canvas *canvas;
	uint64_t windows = view->analyser->spectra * view->analyser->integration;
	char outcome[256];

	snprintf(outcome, sizeof(outcome), "%s; %" PRIu64 " window%s of %zu",
		 describe_account(dmaring_source_account(view->source)), windows, plural(windows),
		 view->analyser->size);
	canvas = picture_new(TRACE_HEIGHT + PLOT_SPACING + WATERFALL_HEIGHT,
			     dmaring_source_info(view->source)->name, view->about, outcome);
	if (canvas)
		draw_waterfall(canvas, picture, draw_traces(canvas, view->analyser));
	return canvas;
}

static enum status close_picture(struct view *view, enum status status)
{
	if (view->analyser->spectra)
		status = picture_save(view->settings, draw((struct picture *)view), status);
	free(view);
	return status;
}

struct view *open_picture_view(const struct view *base)
{
	struct picture *picture = check_alloc(calloc(1, sizeof(*picture)));

	if (!picture)
		return NULL;
	picture->view = *base;
	picture->view.spectrum = on_spectrum;
	picture->view.gap = on_gap;
	picture->view.close = close_picture;
	picture->row_frames = spectrum_step(base->analyser);
	return &picture->view;
}
