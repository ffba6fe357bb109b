/* SPDX-License-Identifier: MIT */
/* Output on standard error: messages, progress, gaps and accounts. */
#ifndef DMARING_CLI_STATUS_H
#define DMARING_CLI_STATUS_H

#include "cli.h"

#define MESSAGE_BYTES 8192

/* Prints one line, prefixed with "dmaring: ", with control characters escaped. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Keeps why the run fails, for its report. NULL means the line that was said last. */
void note_error(const char *text);

/* What was noted last or, if nothing was, the last line said. */
const char *last_error(void);

#define say_error(...) (say(__VA_ARGS__), note_error(NULL))

/* These print like say(), and give the value to return. */
#define failure(...) (say_error(__VA_ARGS__), STATUS_FAILED)
#define usage_error(...) (say_error(__VA_ARGS__), STATUS_USAGE)
#define reject(...) (say(__VA_ARGS__), false)

/* Prints the library's error, and returns the exit status for @ret. */
enum status fail(int ret);

/* The exit status alone. */
enum status status_of(int ret);

/* Returns @memory, and prints an error if it is NULL. */
static inline void *check_alloc(void *memory)
{
	if (!memory)
		say("out of memory");
	return memory;
}

/* By the monotonic clock. */
double now_s(void);

/* Takes the progress line off the terminal. */
void clear_progress(void);

struct progress {
	const struct dmaring_source *source;
	const char *name;
	uint64_t total_frames; /* 0 if unknown */
	double start_s, shown_s;
	uint64_t gaps_logged;
	unsigned int warnings_logged; /* a bit for each kind */
	bool waiting_logged;
};

struct progress progress_start(const struct dmaring_source *source);
double progress_seconds(const struct progress *progress);

/* Logs new gaps and warnings and, on a terminal, redraws the progress line when it is due. */
void progress_show(struct progress *progress, const struct dmaring_account *account, bool waiting);

/* Its parts. The first logs that a wait has begun, and returns true if a redraw is due. */
bool progress_is_due(struct progress *progress, bool waiting);
void progress_draw(const struct progress *progress, const struct dmaring_account *account,
		   const char *more);

/* Logs the gaps from number *@logged on. One that may still grow is held back until @ended. */
void say_gaps(const char *name, const struct dmaring_account *account, uint64_t *logged,
	      bool ended);

#define WARNING_KINDS (DMARING_WARNING_METADATA + 1)

/* Logs each of the source's warnings once, when it first applies. */
void say_source_warnings(struct progress *progress);

/* Logs the source's last gaps, totals, notes and warnings. @about, if any, describes the stream. */
void say_source_summary(struct progress *progress, const char *prefix, const char *about,
			const struct dmaring_account *account);

/* What a stream's loss_detection means for its account. NULL if it is not stated. */
const char *describe_detection(const struct dmaring_stream *stream);

#define STOPPED_BEFORE_SAMPLES "stopped by a signal before any sample came"

/* How long noticing SIGINT or SIGTERM may take. open_stoppable() sets the first two. */
enum phase {
	PHASE_OPENING, /* a moment, to remove any file that it has begun */
	PHASE_PREPARING, /* no time: there is nothing to tidy */
	PHASE_RUNNING, /* as long as data moves */
};

/* signals.c */
void enter_phase(enum phase phase);

/* A signal handler calls @function if it ends the process, and exits with its result, or else 1. */
void call_if_set_up_is_stopped(enum status (*function)(void));

/* Prints a message if a signal ended the run early. */
void say_if_stopped(const struct progress *progress, const struct dmaring_account *account);

#define UNPROVEN_PACING \
	"its pacing is unproven on this DMA provider, so wrong data could pass unnoticed"
#define UNPROVEN_REMEDY \
	"Take dmaring,pacing out of the device tree if it is there. If not, test with dmaring verify"

/* These return one of a few static buffers. */
const char *describe_stream(const struct dmaring_stream *stream);
const char *describe_size(uint64_t bytes);
const char *describe_account(const struct dmaring_account *account);

static inline bool is_quiet(const struct dmaring_gap *gap)
{
	return gap->cause == DMARING_CAUSE_QUIET && !gap->inexact;
}

/* The gaps that are no trigger's quiet, listed or not. */
static inline uint64_t count_faults(const struct dmaring_account *account)
{
	return account->earlier_gaps + account->gap_count - account->quiet_gaps;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif /* DMARING_CLI_STATUS_H */
