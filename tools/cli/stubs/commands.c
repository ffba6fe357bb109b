// SPDX-License-Identifier: MIT
/* The static command links this in place of the subcommands that need FFTW or libzmq. */
#include "status.h"

static enum status refuse(const struct settings *settings)
{
	(void)settings;
	return failure(
		"this static build has only verify, ring, info, and filter and capture as plain copies. Use the full dmaring");
}

/* A stub accepts any arguments, so that the user sees the refusal and not a usage error. */
#define STUB(word)                                              \
	const struct command word##_command = {                 \
		.name = #word,                                  \
		.arguments = "...",                             \
		.summary = "(not in this static build)",        \
		.description = "This static build lacks it.\n", \
		.examples = "",                                 \
		.max_arguments = SIZE_MAX,                      \
		.groups = ~0U,                                  \
		.run = refuse,                                  \
	}

STUB(design);
STUB(spectrum);
STUB(doctor);
STUB(keys);
