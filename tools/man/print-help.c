// SPDX-License-Identifier: MIT
/*
 * Prints the command's help for commands.py, from the command's own tables. It needs only libc and
 * is compiled for the build machine, because a cross build cannot run the command itself.
 */
#include "cli.h"

/* The option table refers to these, but no option is parsed here. */
int dmaring_format_parse(const char *name __attribute__((unused)),
			 uint32_t *format __attribute__((unused)))
{
	return -1;
}

int dmaring_time_parse(const char *text __attribute__((unused)),
		       uint64_t *wall_ns __attribute__((unused)))
{
	return -1;
}

/* Form feeds separate the overview, each subcommand's help, and the INI file's two sets of keys. */
int main(void)
{
	unsigned int in_file = capture_command.groups & ~OPTIONS_START;
	unsigned int of_output = OPTIONS_OF_AN_OUTPUT | OPTIONS_FORCE;

	print_overview(stdout);
	for (size_t i = 0; commands[i]; i++) {
		putchar('\f');
		print_help(commands[i]);
	}
	putchar('\f');
	print_options(in_file & ~of_output);
	putchar('\f');
	print_options(in_file & of_output);
	return 0;
}
