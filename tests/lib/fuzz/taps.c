// SPDX-License-Identifier: MIT
/* Files of taps. Those that are accepted must be finite, and read the same when written plainly. */
#include "fuzz.h"

#include <dmaring/taps.h>
#include <math.h>

/* A short .mif file can hold a million. */
#define MAX_REWRITTEN_TAPS 4096

static void write_plainly(const struct dmaring_taps *taps, const char *path)
{
	size_t size;
	char *text;
	FILE *file = open_memstream(&text, &size);

	require(file);
	for (size_t i = 0; i < taps->count; i++) {
		if (taps->is_complex)
			fprintf(file, "%.17e%+.17ej\n", taps->values[2 * i],
				taps->values[2 * i + 1]);
		else
			fprintf(file, "%.17e\n", taps->values[i]);
	}
	fclose(file);
	write_file(path, text, size);
	free(text);
}

static void read_as(const char *format)
{
	struct dmaring_taps taps = { 0 }, again = { 0 };

	if (dmaring_taps_load_as(&taps, "taps.txt", format, 0)) {
		require(strstr(dmaring_error(), "taps.txt"));
		return;
	}
	require(taps.count >= 1 && taps.count <= DMARING_MAX_TAPS);
	for (size_t i = 0; i < taps.count * (1 + taps.is_complex); i++)
		require(isfinite(taps.values[i]));
	if (taps.count <= MAX_REWRITTEN_TAPS) {
		write_plainly(&taps, "again.txt");
		require(!dmaring_taps_load(&again, "again.txt"));
		require(again.count == taps.count && again.is_complex == taps.is_complex);
		for (size_t i = 0; i < taps.count * (1 + taps.is_complex); i++)
			require(again.values[i] == taps.values[i]);
	}
	dmaring_taps_free(&taps);
	dmaring_taps_free(&again);
}

static void read_as_table(const char *format)
{
	struct dmaring_taps taps = { 0 };

	if (dmaring_taps_load_channels(&taps, "taps.txt", format, 0)) {
		require(strstr(dmaring_error(), "taps.txt"));
		return;
	}
	require(taps.count >= 1 && taps.channels >= 1);
	for (size_t i = 0; i < taps.count * taps.channels * (1 + taps.is_complex); i++)
		require(isfinite(taps.values[i]));
	dmaring_taps_free(&taps);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = { "hex:18", "bin:64", "decimal", "ci24_be" };

	write_file("taps.txt", data, size);
	read_as(NULL);
	read_as(formats[size % 4]);
	read_as_table(size % 3 ? NULL : formats[size % 4]);
	return 0;
}
