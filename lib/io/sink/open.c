// SPDX-License-Identifier: MIT
/* Opens a sink by name: chooses its format, and wraps it in a rotation if it is split. */
#include "io/sink/file.h"

static int check_request(const char *name, const struct dmaring_sink_config *config)
{
	if (config->flags & ~(DMARING_SINK_FORCE | DMARING_SINK_FILL))
		return dmaring_fail(EINVAL, "unknown sink flags in %#x", config->flags);
	if (config->filter_count && !config->filters)
		return dmaring_fail(EINVAL, "a sink is told of filters, and given none");
	if (dmaring_io_format_check_output(name))
		return -EINVAL;
	return dmaring_check_reserved(config, "struct dmaring_sink_config");
}

/* With no @result, it only checks. */
int dmaring_sink_open(struct dmaring_sink **result, const char *name,
		      const struct dmaring_stream *stream, const struct dmaring_sink_config *config)
{
	static const struct dmaring_sink_config defaults;
	struct dmaring_sink *sink = NULL;
	int ret;

	config = config ? config : &defaults;
	ret = check_request(name, config);
	if (!ret)
		ret = dmaring_sink_create(&sink, dmaring_io_format_of_output(name), name, stream,
					  config, NULL);
	if (!ret)
		ret = dmaring_rotation_wrap(sink, config);
	if (!ret && sink->kind->prepare)
		ret = sink->kind->prepare(sink, config);
	if (!ret && result)
		ret = dmaring_sink_start(sink);
	if (!ret && result)
		*result = sink;
	else
		dmaring_sink_close(sink);
	return ret;
}
