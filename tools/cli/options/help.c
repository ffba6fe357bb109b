// SPDX-License-Identifier: MIT
/* --help. The man pages and the bash completion, in tools/man, parse what this prints. */
#include "options/options.h"

#include <string.h>

#define COLUMNS 80
#define OPTION_COLUMNS 27

static const char about_help[] =
	"Streams samples from an FPGA's DMA ring or a file through an FFT filter, and accounts for\n"
	"every one. dmaring COMMAND --help, or -h, gives a command's options and more examples.\n";

static const char first_examples[] =
	"  dmaring filter sim:tones low.wav --rate 48k --duration 1s --lowpass 2k\n"
	"  dmaring verify /dev/dmaring0 --count 100M\n";

/* Word-wraps @text. The cursor is at column @indent. Only an empty line ends a paragraph. */
static void print_folded(FILE *out, const char *text, int indent)
{
	int column = indent;

	while (*text) {
		int length = (int)strcspn(text, " \n");

		if (column > indent && column + 1 + length >= COLUMNS)
			column = fprintf(out, "\n%*s", indent, "") - 1;
		column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
		text += length;
		if (!strncmp(text, "\n\n", 2))
			column = fprintf(out, "\n\n%*s", indent, "") - 2;
		text += strspn(text, " \n");
	}
	fputc('\n', out);
}

static void print_ending(FILE *out, const char *examples, const char *name)
{
	fprintf(out, "\nExamples:\n%s\n", examples);
	fputs("Exit status: 0 success; 1 failure; 2 wrong usage; 3 done, with loss or faults.\n",
	      out);
	fprintf(out, "More: man dmaring%s%s\n", *name ? "-" : "", name);
}

void print_overview(FILE *out)
{
	fputs("Usage: dmaring COMMAND [arguments] [options]\n"
	      "       dmaring --version\n\n",
	      out);
	print_folded(out, about_help, 0);
	fputs("\nCommands:\n", out);
	for (size_t i = 0; commands[i]; i++)
		print_folded(out, commands[i]->summary, fprintf(out, "  %-8s ", commands[i]->name));
	print_ending(out, first_examples, "");
}

static const char *title_of(enum option_group group)
{
	static const struct {
		unsigned int groups;
		const char *text;
	} titles[] = {
		{ OPTIONS_RATE | OPTIONS_STREAM, "Stream (these override what a source says)" },
		{ OPTIONS_RING, "Ring" },
		{ OPTIONS_ENDING, "Start and end" },
		{ OPTIONS_TRIGGER, "Trigger" },
		{ OPTIONS_DESIGN | OPTIONS_FILTER, "Filter (several designs convolve)" },
		{ OPTIONS_RESAMPLE | OPTIONS_CHANNELIZE | OPTIONS_INTEGRATE, "Rates and channels" },
		{ OPTIONS_ENGINE, "Engine" },
		{ OPTIONS_RECEIVE | OPTIONS_SEND, "Network" },
		{ OPTIONS_SERVICE | OPTIONS_START, "Service" },
		{ OPTIONS_DOCTOR, "Tests" },
		{ OPTIONS_SPECTRUM, "Spectrum" },
		{ OPTIONS_PICTURE | OPTIONS_FORCE | OPTIONS_REPORT, "Report" },
		{ OPTIONS_PATTERN, "Pattern" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
		if (titles[i].groups & group)
			return titles[i].text;
	}
	return "Output";
}

void print_options(unsigned int groups)
{
	const char *title = "";

	for (const struct option *option = options; option->name; option++) {
		int width;

		if (!(option->group & groups))
			continue;
		if (strcmp(title, title_of(option->group)) != 0)
			printf("\n%s:\n", title = title_of(option->group));
		width = printf("  --%s %s", option->name,
			       option->value_name ? option->value_name : "");
		width += printf("%*s ", width < OPTION_COLUMNS ? OPTION_COLUMNS - width : 0, "");
		print_folded(stdout, option->help, width);
	}
	if (*title)
		puts("\nNumbers: 48000, 600.615, 48k, 2.4e6, 90kHz. Sizes: 64KiB. Times: 10s, 500ms.");
}

void print_help(const struct command *command)
{
	printf("Usage: dmaring %s %s\n\n", command->name, command->arguments);
	print_folded(stdout, command->description, 0);
	print_options(command->groups);
	print_ending(stdout, command->examples, command->name);
}
