// SPDX-License-Identifier: MIT
/* spectrum --csv: a row for each bin. */
#include "result-file.h"
#include "spectrum/spectrum.h"
#include "status.h"

#include <errno.h>

#define HEADING "frequency,mean_dbfs,peak_dbfs\n"

static int write_table(FILE *file, const void *contents)
{
	const struct analyser *analyser = contents;

	if (fputs(HEADING, file) < 0)
		return errno;
	/* The last bin of a complex spectrum is its first again. */
	for (size_t i = 0; i < analyser->bins && i < analyser->size; i++) {
		if (fprintf(file, "%.15g,%.4f,%.4f\n", bin_frequency(analyser, i),
			    decibels((float)(analyser->sum[i] / (double)analyser->spectra)),
			    decibels(analyser->peak[i])) < 0)
			return errno;
	}
	return 0;
}

static const struct result_kind table = { "--csv", "table", HEADING, sizeof(HEADING) - 1,
					  write_table };

enum status table_check(const struct settings *settings, const struct dmaring_source *source)
{
	if (settings->csv_path && is_same_output(settings->csv_path, settings->png_path))
		return usage_error("--csv and --png both name %s. Give each a name of its own",
				   settings->csv_path);
	return result_check(&table, settings->csv_path, settings, source);
}

enum status table_save(const struct settings *settings, const struct analyser *analyser,
		       enum status status)
{
	return result_save(&table, settings->csv_path, analyser, status);
}
