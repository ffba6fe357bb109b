// SPDX-License-Identifier: MIT
/* A filter is a bank of one. */
#include <dmaring/bank.h>

static struct dmaring_bank *bank_of(const struct dmaring_filter *filter)
{
	return (struct dmaring_bank *)filter;
}

int dmaring_filter_open(struct dmaring_filter **filter, const struct dmaring_stream *input,
			const struct dmaring_filter_config *config,
			const struct dmaring_engine_config *engine)
{
	struct dmaring_bank *bank;
	int ret = dmaring_bank_open(&bank, input, config, 1, engine);

	if (!ret)
		*filter = (struct dmaring_filter *)bank;
	return ret;
}

void dmaring_filter_close(struct dmaring_filter *filter)
{
	dmaring_bank_close(bank_of(filter));
}

const struct dmaring_filter_info *dmaring_filter_info(const struct dmaring_filter *filter)
{
	return dmaring_bank_info(bank_of(filter), 0);
}

int dmaring_filter_process(struct dmaring_filter *filter, const struct dmaring_span *in,
			   struct dmaring_span *out)
{
	return dmaring_bank_process(bank_of(filter), in, out);
}

size_t dmaring_filter_max_output(const struct dmaring_filter *filter, size_t frames)
{
	return dmaring_bank_max_output(bank_of(filter), 0, frames);
}

int dmaring_filter_submit(struct dmaring_filter *filter, const struct dmaring_span *in, void *out,
			  size_t out_frames, size_t out_plane_bytes)
{
	const struct dmaring_room room = { .data = out,
					   .frames = out_frames,
					   .plane_bytes = out_plane_bytes };

	return dmaring_bank_submit(bank_of(filter), in, &room);
}

int dmaring_filter_collect(struct dmaring_filter *filter, struct dmaring_span *out)
{
	return dmaring_bank_collect(bank_of(filter), out);
}

int dmaring_filter_restart(struct dmaring_filter *filter)
{
	return dmaring_bank_restart(bank_of(filter));
}

int dmaring_filter_change(struct dmaring_filter *filter, const struct dmaring_change *change,
			  uint64_t *first_output)
{
	return dmaring_bank_change(bank_of(filter), 0, change, first_output);
}

void *dmaring_filter_alloc(struct dmaring_filter *filter, size_t bytes)
{
	return dmaring_bank_alloc(bank_of(filter), bytes);
}

void dmaring_filter_free(struct dmaring_filter *filter, void *buffer)
{
	dmaring_bank_free(bank_of(filter), buffer);
}
