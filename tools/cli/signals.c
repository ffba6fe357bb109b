// SPDX-License-Identifier: MIT
#include "cli.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* timeout(1) and others signal both a process and its group, and that is one request. */
#define REPEAT_S 2

static struct dmaring_source *_Atomic current;
static volatile sig_atomic_t first_s = -1;

/* The first signal drains and closes. A later one means that this is stuck, and kills. */
static void on_signal(int number)
{
	struct dmaring_source *source = current;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (first_s < 0)
		first_s = (sig_atomic_t)now.tv_sec;
	if (now.tv_sec - first_s >= REPEAT_S) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (source) {
		dmaring_source_stop(source);
	}
}

void stop_on_signal(struct dmaring_source *source)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	current = source;
	if (!source)
		return;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

bool was_signalled(void)
{
	return first_s >= 0;
}
