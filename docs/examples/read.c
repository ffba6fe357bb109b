// SPDX-License-Identifier: MIT
/* Reads a million samples, and says what was lost. Try: read sim:counter, or read /dev/dmaring0 */
#include <dmaring/source.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct dmaring_source_config config = { .stream.format = DMARING_RU32_LE,
						.stream.channels = 1,
						.count = 1000000 };
	const char *name = argc > 1 ? argv[1] : "sim:counter";
	struct dmaring_source *source = NULL;
	struct dmaring_span span;
	uint32_t words[4096];
	int ret;

	ret = dmaring_source_open(&source, name, &config);
	while (ret >= 0 && (ret = dmaring_source_read(source, words, 4096, -1, &span)) > 0) {
		if (span.lost || span.inexact)
			printf("lost %" PRIu64 " before index %" PRIu64 "\n", span.lost,
			       span.index);
		/* words[0] to words[span.frames - 1] are intact, and start at span.index. */
	}

	if (ret < 0)
		fprintf(stderr, "%s\n", dmaring_error());
	else
		printf("%" PRIu64 " delivered, %" PRIu64 " lost\n",
		       dmaring_source_account(source)->delivered,
		       dmaring_source_account(source)->lost);
	dmaring_source_close(source);
	return ret < 0;
}
