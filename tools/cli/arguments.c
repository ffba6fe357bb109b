// SPDX-License-Identifier: MIT
/* Reads a command line. Options are never abbreviated, so that a new one cannot break a script. */
#include "options.h"
#include "status.h"

#include <stdio.h>
#include <string.h>

#define MAX_NAME 32
#define MAX_OPTIONS 128

static size_t edit_distance(const char *a, size_t length, const char *b)
{
	size_t row[MAX_NAME + 1];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *b; b++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t changed = diagonal + (a[j - 1] != *b);
			size_t moved = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = changed < moved ? changed : moved;
		}
	}
	return row[length];
}

static const struct option *find_option(const struct command *command, const char *argument)
{
	const char *name = argument + strspn(argument, "-");
	size_t length = strcspn(name, "="), best = 3;
	const struct option *nearest = NULL;

	for (const struct option *option = options; option->name && length <= MAX_NAME; option++) {
		size_t distance = edit_distance(name, length, option->name);

		if (!distance && name == argument + 2) {
			if (option->group & command->groups)
				return option;
			say("%s takes no --%s. See dmaring %s --help", command->name, option->name,
			    command->name);
			return NULL;
		}
		if (length > 3 && !strncmp(name, option->name, length))
			distance = 1;
		if (distance < best && distance < length && (option->group & command->groups)) {
			best = distance;
			nearest = option;
		}
	}
	length += name - argument;
	if (nearest)
		say("unknown option %.*s. Did you mean --%s?", (int)length, argument,
		    nearest->name);
	else
		say("unknown option %.*s. See dmaring %s --help", (int)length, argument,
		    command->name);
	return NULL;
}

/* Moves *@arguments to the last one that the option uses. */
static bool take_option(const struct option *option, char ***arguments, struct settings *settings)
{
	const char *value = strchr(**arguments, '='), *expected;

	if (value && !option->value_name) {
		say("--%s takes no value", option->name);
		return false;
	}
	if (value) {
		value++;
	} else if (option->value_name) {
		value = *++*arguments;
		if (!value || !strncmp(value, "--", 2)) {
			say("--%s needs a value: --%s %s", option->name, option->name,
			    option->value_name);
			return false;
		}
	}
	settings->groups_given |= option->group;
	expected = option->set(settings, option, value);
	if (expected && *expected)
		say("--%s '%s': expected %s", option->name, value, expected);
	else if (expected)
		say("--%s: %s", option->name, dmaring_error());
	return !expected;
}

enum status parse_arguments(const struct command *command, char **arguments,
			    struct settings *settings)
{
	bool given[MAX_OPTIONS] = { 0 }, options_ended = false;

	for (; *arguments; arguments++) {
		const struct option *option;

		if (options_ended || **arguments != '-' || !strcmp(*arguments, "-")) {
			if (settings->argument_count == command->most_arguments) {
				say("unexpected argument '%s'. Usage: dmaring %s %s", *arguments,
				    command->name, command->arguments);
				return STATUS_USAGE;
			}
			settings->arguments[settings->argument_count++] = *arguments;
			continue;
		}
		options_ended = !strcmp(*arguments, "--");
		if (options_ended)
			continue;
		option = find_option(command, *arguments);
		if (!option)
			return STATUS_USAGE;
		if (given[option - options] && !option_repeats(option)) {
			say("--%s is given twice", option->name);
			return STATUS_USAGE;
		}
		given[option - options] = true;
		if (!take_option(option, &arguments, settings))
			return STATUS_USAGE;
	}
	if (settings->argument_count >= command->least_arguments)
		return STATUS_OK;
	say("missing argument. Usage: dmaring %s %s", command->name, command->arguments);
	return STATUS_USAGE;
}

static const char *title_of(enum option_group group)
{
	switch (group) {
	case OPTIONS_RATE:
	case OPTIONS_STREAM:
		return "Stream (these override what a source says)";
	case OPTIONS_RING:
		return "Ring";
	case OPTIONS_ENDING:
		return "Ending";
	case OPTIONS_DESIGN:
	case OPTIONS_FILTER:
		return "Filter (several designs convolve)";
	case OPTIONS_ENGINE:
		return "Engine";
	case OPTIONS_RECEIVE:
	case OPTIONS_SEND:
		return "Network";
	case OPTIONS_PATTERN:
		return "Pattern";
	default:
		return "Output";
	}
}

void print_options(const struct command *command)
{
	const char *title = "";

	for (const struct option *option = options; option->name; option++) {
		char usage[2 * MAX_NAME];

		if (!(option->group & command->groups))
			continue;
		if (strcmp(title, title_of(option->group)) != 0)
			printf("\n%s:\n", title = title_of(option->group));
		snprintf(usage, sizeof(usage), "--%s %s", option->name,
			 option->value_name ? option->value_name : "");
		printf("  %-25s %s\n", usage, option->help);
	}
}
