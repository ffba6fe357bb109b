// SPDX-License-Identifier: MIT
/* Reads a command line. Options are never abbreviated, so that a new one cannot break a script. */
#include "request.h"
#include "status.h"

#include <stdio.h>
#include <string.h>

#define MAX_NAME 32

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

const struct option *nearest_option(const struct command *command, const char *name, size_t length)
{
	const struct option *nearest = NULL;
	size_t best = 3;

	for (const struct option *option = options; option->name && length <= MAX_NAME; option++) {
		size_t distance = edit_distance(name, length, option->name);

		if (!distance)
			return option;
		if (length > 3 && !strncmp(name, option->name, length))
			distance = 1;
		if (distance < best && distance < length && (option->group & command->groups)) {
			best = distance;
			nearest = option;
		}
	}
	return nearest;
}

static const struct option *find_option(const struct command *command, const char *argument)
{
	const char *name = argument + strspn(argument, "-");
	size_t length = strcspn(name, "=");
	const struct option *option = nearest_option(command, name, length);
	int typed = (int)(name + length - argument);

	if (!option)
		say("unknown option %.*s. See dmaring %s --help", typed, argument, command->name);
	else if (!(option->group & command->groups))
		say("%s takes no --%s. See dmaring %s --help", command->name, option->name,
		    command->name);
	else if (name != argument + 2 || strlen(option->name) != length ||
		 strncmp(name, option->name, length) != 0)
		say("unknown option %.*s. Did you mean --%s?", typed, argument, option->name);
	else
		return option;
	return NULL;
}

/* Moves *@arguments to the last one that the option uses. */
static bool take_option(const struct command *command, char ***arguments, struct request *request)
{
	const struct option *option = find_option(command, **arguments);
	struct choice choice = { option, strchr(**arguments, '='), .output = ALL_OUTPUTS };

	if (!option)
		return false;
	if (choice.value && !option->value_name) {
		say("--%s takes no value", option->name);
		return false;
	}
	if (choice.value) {
		choice.value++;
	} else if (option->value_name) {
		choice.value = *++*arguments;
		if (!choice.value || !strncmp(choice.value, "--", 2)) {
			say("--%s needs a value: --%s %s", option->name, option->name,
			    option->value_name);
			return false;
		}
	}
	if (command->most_arguments > MAX_ARGUMENTS && request->output_count &&
	    (option->group & OPTIONS_OF_AN_OUTPUT))
		choice.output = request->output_count - 1;
	return request_add_choice(request, &choice);
}

bool read_arguments(const struct command *command, char **arguments, struct request *request)
{
	bool options_ended = false, ok = true;

	for (; ok && *arguments; arguments++) {
		if (!options_ended && !strcmp(*arguments, "--")) {
			options_ended = true;
		} else if (!options_ended && **arguments == '-' && strcmp(*arguments, "-") != 0) {
			ok = take_option(command, &arguments, request);
		} else if (request_argument_count(request) == command->most_arguments) {
			say("unexpected argument '%s'. Usage: dmaring %s %s", *arguments,
			    command->name, command->arguments);
			return false;
		} else if (request->source) {
			ok = request_add_output(request, *arguments, *arguments,
						(struct place){ 0 });
		} else {
			ok = request_set_source(request, *arguments);
		}
	}
	if (!ok || request_argument_count(request) >= command->least_arguments)
		return ok;
	say("missing argument. Usage: dmaring %s %s", command->name, command->arguments);
	return false;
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
	case OPTIONS_SERVICE:
	case OPTIONS_START:
		return "Service";
	case OPTIONS_DOCTOR:
		return "Tests";
	case OPTIONS_SPECTRUM:
		return "Spectrum";
	case OPTIONS_PICTURE:
	case OPTIONS_FORCE:
	case OPTIONS_REPORT:
		return "Report";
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
