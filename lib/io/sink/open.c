// SPDX-License-Identifier: MIT
/* Opens a sink by name: chooses its format, and wraps it in a rotation if it is split. */
#include "io/sink/file.h"

static int check_request(const char *name, const struct dmaring_sink_config *config)
{
	if (config->flags & ~(DMARING_SINK_FORCE | DMARING_SINK_FILL))
		return dmaring_fail(EINVAL, "unknown sink flags in %#x", config->flags);
	if (config->filter_count && !config->filters)
		return dmaring_fail(EINVAL, "a sink is told of filters, and given none");
	if (dmaring_io_format_check_output(name) ||
	    dmaring_refuse_output_among_parts(config->source, name))
		return -EINVAL;
	return dmaring_check_reserved(config, "struct dmaring_sink_config");
}

/* A pipe, a device or the network takes a trigger's bursts one after another. */
static bool can_be_series(const struct io_format *format, const char *name)
{
	struct stat status;

	return format->file && !names_stdout(name) &&
	       (stat(name, &status) || S_ISREG(status.st_mode));
}

/* With no @result, it only checks. */
int dmaring_sink_open_output(struct dmaring_sink **result,
			     const struct dmaring_output_config *output,
			     const struct dmaring_stream *stream,
			     const struct dmaring_sink_config *given)
{
	const char *name = name_of_output(output);
	const struct io_format *format =
		output->callback ? &dmaring_callback_format : dmaring_io_format_of_output(name);
	struct dmaring_sink_config config = given ? *given : (struct dmaring_sink_config){ 0 };
	struct dmaring_sink *sink = NULL;
	int ret = check_request(name, &config);

	if (output->trigger && can_be_series(format, name))
		config.flags |= SINK_BURSTS;
	if (!ret)
		ret = dmaring_sink_create(&sink, format, name, stream, &config, NULL);
	if (!ret && output->callback)
		dmaring_callback_sink_set(sink, output);
	if (!ret)
		ret = dmaring_rotation_wrap(sink, &config);
	if (!ret && sink->kind->prepare)
		ret = sink->kind->prepare(sink, &config);
	if (!ret && result)
		ret = dmaring_sink_start(sink);
	if (!ret && result)
		*result = sink;
	else
		dmaring_sink_close(sink);
	return ret;
}

int dmaring_sink_open(struct dmaring_sink **sink, const char *name,
		      const struct dmaring_stream *stream, const struct dmaring_sink_config *config)
{
	return dmaring_sink_open_output(sink, &(struct dmaring_output_config){ .name = name },
					stream, config);
}
