// SPDX-License-Identifier: MIT
/*
 * Keeps the lowest eighth of a stream's band, and writes 100,000 samples' worth to standard output
 * as floats. Try: filter sim:tones > low.f32, or filter /dev/dmaring0 > low.f32
 */
#include <dmaring/recording.h>
#include <stdio.h>
#include <stdlib.h>

#define FRAMES 4096

static int pump(struct dmaring_source *source, struct dmaring_filter *filter, void *buffer)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(&dmaring_filter_info(filter)->stream);
	struct dmaring_span in, out;
	int more;

	do {
		more = dmaring_source_read(source, buffer, FRAMES, -1, &in);
		if (more < 0 || dmaring_filter_process(filter, more ? &in : NULL, &out))
			return -1;
		if (out.lost || out.inexact)
			fprintf(stderr, "gap before output %llu\n", (unsigned long long)out.index);
		if (out.frames)
			fwrite(out.data, frame_bytes, out.frames, stdout);
	} while (more);
	return 0;
}

int main(int argc, char **argv)
{
	struct dmaring_source_config limit = { .count = 100000 };
	struct dmaring_filter_config config = { .decimation = 8 };
	struct dmaring_design design = { .decimation = 8 };
	struct dmaring_source *source = NULL;
	struct dmaring_filter *filter = NULL;
	const struct dmaring_stream *stream;
	int ret;

	ret = dmaring_open(&source, argc > 1 ? argv[1] : "sim:tones", &limit);
	if (!ret)
		ret = dmaring_taps_design(&config.taps, &design);
	if (!ret) {
		stream = &dmaring_source_info(source)->stream;
		ret = dmaring_filter_open(&filter, stream, &config, NULL);
	}
	if (!ret) {
		void *buffer =
			dmaring_filter_alloc(filter, FRAMES * dmaring_stream_frame_bytes(stream));

		ret = buffer ? pump(source, filter, buffer) : -1;
	}

	if (ret)
		fprintf(stderr, "%s\n", dmaring_error());
	dmaring_filter_close(filter);
	dmaring_taps_free(&config.taps);
	dmaring_source_close(source);
	return ret || fflush(stdout) || ferror(stdout);
}
