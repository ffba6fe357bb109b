// SPDX-License-Identifier: MIT
/* The kind of sink that gives each span to the caller's function. */
#include "core/memory.h"
#include "io/sink/sink.h"

#include <stdlib.h>

struct callback {
	int (*function)(const struct dmaring_span *span, void *context);
	void *context;
	char *converted;
	size_t capacity;
};

static int callback_init(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	if (sink->fills || is_split(config) || config->keep_bytes)
		return dmaring_fail(EINVAL,
				    "%s is a callback, so it takes no --fill, --split or --keep",
				    sink->name);
	sink->state = calloc(1, sizeof(struct callback));
	return sink->state ? 0 : dmaring_fail_memory();
}

void dmaring_callback_sink_set(struct dmaring_sink *sink,
			       const struct dmaring_output_config *output)
{
	*(struct callback *)sink->state =
		(struct callback){ .function = output->callback, .context = output->context };
}

static int do_nothing(struct dmaring_sink *sink)
{
	(void)sink;
	return 0;
}

static int convert(struct dmaring_sink *sink, struct dmaring_span *span)
{
	struct callback *callback = sink->state;
	int ret = dmaring_reserve(&callback->converted, &callback->capacity,
				  span->frames * sink->frame_bytes, 1);

	if (ret)
		return ret;
	sink->info.clipped += dmaring_convert(&sink->given, span->data, span->frames,
					      sink->info.stream.format, callback->converted);
	span->data = callback->converted;
	return 0;
}

static int callback_write(struct dmaring_sink *sink, const struct dmaring_span *given)
{
	const struct callback *callback = sink->state;
	struct dmaring_span span;
	int ret;

	if (!given || sink->failure.ret || (!given->frames && !span_has_gap(given)))
		return 0;
	span = *given;
	ret = sink->converts && span.frames ? convert(sink, &span) : 0;
	if (ret)
		return ret;
	ret = callback->function(&span, callback->context);
	if (ret)
		return dmaring_fail(ret < 0 && ret != -ECANCELED ? -ret : EIO,
				    "%s: its function returned %d", sink->name, ret);
	sink->stored_frames += span.frames;
	return 0;
}

static void callback_close(struct dmaring_sink *sink)
{
	free(((struct callback *)sink->state)->converted);
}

static const struct sink_kind callback_sink = {
	.init = callback_init,
	.open = do_nothing,
	.write = callback_write,
	.finish = do_nothing,
	.close = callback_close,
};

const struct io_format dmaring_callback_format = {
	.name = "callback",
	.sink = &callback_sink,
	.keeps_bits = true,
};
