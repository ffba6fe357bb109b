// SPDX-License-Identifier: MIT
/* The benchmark's library calls, and the loops that Python would slow down. See ours.py. */
#include <dmaring/bank.h>
#include <dmaring/cascade.h>
#include <dmaring/source.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct runner_filter {
	const double *taps;
	size_t tap_count;
	size_t summed_channels; /* if not 0, each has its own taps */
	double tune_hz;
	double out_rate_hz; /* this and the next two are 0 for no such stage */
	uint64_t integration;
	uint32_t bands;
	uint32_t decimation;
	bool like_mne;
};

struct runner_config {
	const char *format;
	const struct runner_filter *filters;
	size_t filter_count;
	void *cuda_stream; /* if set, input and output are in the GPU's memory */
	double rate_hz;
	double latency_s;
	uint64_t expected_frames;
	uint32_t channels;
	uint32_t threads;
	uint32_t gpu_launch_us;
	uint32_t engine; /* enum dmaring_engine */
};

struct runner_stage {
	const double *taps;
	size_t tap_count;
	uint64_t up, down;
	uint32_t kind; /* enum dmaring_stage_kind */
	uint32_t phases;
};

/* Each output has a room of `room_frames`, right after the one before. */
struct runner_memory {
	char *in;
	size_t in_frames;
	char *out;
	size_t room_frames;
	bool planar;
};

struct runner_status {
	const char *engine;
	const char *path;
	size_t block_frames;
	size_t queue_depth;
	double longest_launch_s;
	uint32_t out_channels;
	bool out_is_complex;
};

/* What a filter's configuration points to. */
struct later_stages {
	struct dmaring_resampler resampler;
	struct dmaring_channelizer channelizer;
};

struct runner {
	struct dmaring_bank *bank;
	struct dmaring_source *source;
	struct dmaring_stream input;
	size_t count;
	uint64_t index; /* of the next input */
	struct dmaring_room *rooms;
	struct dmaring_span *outs;
};

/* The stages of the first filter, for dmaring_cascade_free(). */
int runner_design(const struct dmaring_cascade **cascade, const struct runner_config *config);

/* Returns false past the last. */
bool runner_stage(const struct dmaring_cascade *cascade, size_t number, struct runner_stage *stage);

int runner_open(struct runner **runner, const struct runner_config *config);
void runner_close(struct runner *runner);
void runner_status(const struct runner *runner, struct runner_status *status);
void *runner_alloc(struct runner *runner, size_t bytes);

/* The room that any of the outputs needs for @frames and the end of the stream. */
size_t runner_room_frames(const struct runner *runner, size_t frames);

/* Filters all the input as the stream's next span. Returns how many frames the last output gave. */
ssize_t runner_pass(struct runner *runner, const struct runner_memory *memory, bool ends);

/* The same in spans of @block_frames, one at a time, with the time that each took. */
ssize_t runner_time_blocks(struct runner *runner, const struct runner_memory *memory,
			   size_t block_frames, double *seconds);

/* Opens a new sim:noise ring, which is live if it has a rate. */
int runner_open_ring(struct runner *runner, uint64_t ring_bytes, double rate_hz);

/*
 * Filters the ring's next @frames, delivered and lost, with the queue full. @memory is one slot,
 * and as many more as the queue is deep follow it. Copies the first output to @keep, unless that is
 * NULL. Returns how many frames were lost.
 */
int64_t runner_drain(struct runner *runner, const struct runner_memory *memory, uint64_t frames,
		     char *keep);

static int input_of(const struct runner_config *config, struct dmaring_stream *input)
{
	*input =
		(struct dmaring_stream){ .channels = config->channels, .rate_hz = config->rate_hz };
	return dmaring_format_parse(config->format, &input->format);
}

static struct dmaring_filter_config config_of(const struct runner_filter *filter,
					      struct later_stages *later)
{
	struct dmaring_filter_config config = {
		.taps = { .values = filter->taps,
			  .count = filter->tap_count,
			  .channels = filter->summed_channels },
		.tune_hz = filter->tune_hz,
		.decimation = filter->decimation,
		.resampler = filter->out_rate_hz != 0 ? &later->resampler : NULL,
		.channelizer = filter->bands ? &later->channelizer : NULL,
		.integration = filter->integration,
	};

	*later = (struct later_stages){ .resampler.rate_hz = filter->out_rate_hz,
					.channelizer.bands = filter->bands };
	if (filter->like_mne)
		config.flags |= DMARING_FILTER_ZERO_PHASE | DMARING_FILTER_PAD_REFLECT;
	if (filter->summed_channels)
		config.flags |= DMARING_FILTER_SUM;
	return config;
}

int runner_design(const struct dmaring_cascade **cascade, const struct runner_config *config)
{
	struct later_stages later;
	const struct dmaring_filter_config filter = config_of(config->filters, &later);
	struct dmaring_stream input;
	int ret = input_of(config, &input);

	return ret ? ret : dmaring_cascade_design(cascade, &input, &filter);
}

bool runner_stage(const struct dmaring_cascade *cascade, size_t number, struct runner_stage *stage)
{
	const struct dmaring_stage *from = &cascade->stages[number];

	if (number >= cascade->stage_count)
		return false;
	*stage = (struct runner_stage){
		.taps = from->taps.values,
		.tap_count = from->taps.count,
		.up = from->up,
		.down = from->down,
		.kind = from->kind,
		.phases = from->phases,
	};
	return true;
}

static int open_bank(struct runner *runner, const struct runner_config *config)
{
	const struct dmaring_engine_config engine = {
		.engine = config->engine,
		.threads = config->threads,
		.expected_frames = config->expected_frames,
		.latency_s = config->latency_s,
		.flags = config->cuda_stream ? DMARING_ENGINE_DEVICE_MEMORY : 0,
		.gpu_launch_us = config->gpu_launch_us,
		.gpu = "0", /* the one that the peers use */
		.cuda_stream = config->cuda_stream,
	};
	struct dmaring_filter_config *filters = calloc(runner->count, sizeof(*filters));
	struct later_stages *later = calloc(runner->count, sizeof(*later));
	int ret = -ENOMEM;

	if (filters && later) {
		for (size_t i = 0; i < runner->count; i++)
			filters[i] = config_of(&config->filters[i], &later[i]);
		ret = dmaring_bank_open(&runner->bank, &runner->input, filters, runner->count,
					&engine);
	}
	free(later);
	free(filters);
	return ret;
}

int runner_open(struct runner **result, const struct runner_config *config)
{
	struct runner *runner = calloc(1, sizeof(*runner));
	int ret = -ENOMEM;

	if (!runner)
		return ret;
	runner->count = config->filter_count;
	runner->rooms = calloc(runner->count, sizeof(*runner->rooms));
	runner->outs = calloc(runner->count, sizeof(*runner->outs));
	if (runner->rooms && runner->outs)
		ret = input_of(config, &runner->input);
	if (!ret)
		ret = open_bank(runner, config);
	if (ret)
		runner_close(runner);
	else
		*result = runner;
	return ret;
}

void runner_close(struct runner *runner)
{
	dmaring_bank_close(runner->bank);
	dmaring_source_close(runner->source);
	free(runner->rooms);
	free(runner->outs);
	free(runner);
}

void runner_status(const struct runner *runner, struct runner_status *status)
{
	const struct dmaring_filter_info *info = dmaring_bank_info(runner->bank, 0);

	*status = (struct runner_status){
		.engine = info->engine,
		.path = info->path,
		.block_frames = info->block_frames,
		.queue_depth = info->queue_depth,
		.longest_launch_s = info->longest_launch_s,
		.out_channels = info->stream.channels,
		.out_is_complex = info->stream.format & DMARING_FORMAT_COMPLEX,
	};
}

void *runner_alloc(struct runner *runner, size_t bytes)
{
	return dmaring_bank_alloc(runner->bank, bytes);
}

size_t runner_room_frames(const struct runner *runner, size_t frames)
{
	size_t most = 0;

	for (size_t i = 0; i < runner->count; i++) {
		size_t room = dmaring_bank_max_output(runner->bank, i, frames) +
			      dmaring_bank_max_output(runner->bank, i, 0);

		most = room > most ? room : most;
	}
	return most;
}

static const struct dmaring_stream *output_of(const struct runner *runner)
{
	return &dmaring_bank_info(runner->bank, 0)->stream;
}

/* Submits @span, or the end, with @filled frames of each room taken already. */
static int submit(struct runner *runner, const struct runner_memory *memory,
		  struct dmaring_span *span, size_t filled)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(output_of(runner));
	size_t step = memory->planar ? frame_bytes / output_of(runner)->channels : frame_bytes;

	for (size_t i = 0; i < runner->count; i++)
		runner->rooms[i] = (struct dmaring_room){
			.data = memory->out + i * memory->room_frames * frame_bytes + filled * step,
			.frames = memory->room_frames - filled,
			.plane_bytes = memory->planar ? memory->room_frames * step : 0,
		};
	if (span) {
		span->index = runner->index + span->lost;
		runner->index = span->index + span->frames;
	}
	return dmaring_bank_submit(runner->bank, span, runner->rooms);
}

/* Returns how full the rooms are afterwards. */
static ssize_t filter_span(struct runner *runner, const struct runner_memory *memory,
			   struct dmaring_span *span, size_t filled)
{
	int ret = submit(runner, memory, span, filled);

	if (!ret)
		ret = dmaring_bank_collect(runner->bank, runner->outs);
	return ret < 0 ? ret : (ssize_t)(filled + runner->outs[runner->count - 1].frames);
}

ssize_t runner_pass(struct runner *runner, const struct runner_memory *memory, bool ends)
{
	struct dmaring_span span = { .data = memory->in, .frames = memory->in_frames };
	ssize_t filled;

	if (memory->planar)
		span.plane_bytes = span.frames * dmaring_format_sample_bytes(runner->input.format);
	filled = filter_span(runner, memory, &span, 0);
	return ends && filled >= 0 ? filter_span(runner, memory, NULL, filled) : filled;
}

ssize_t runner_time_blocks(struct runner *runner, const struct runner_memory *memory,
			   size_t block_frames, double *seconds)
{
	size_t block_bytes = block_frames * dmaring_stream_frame_bytes(&runner->input);
	ssize_t filled = 0;

	for (size_t i = 0; i < memory->in_frames / block_frames && filled >= 0; i++) {
		struct dmaring_span span = { .data = memory->in + i * block_bytes,
					     .frames = block_frames };
		struct timespec began, ended;

		clock_gettime(CLOCK_MONOTONIC, &began);
		filled = filter_span(runner, memory, &span, filled);
		clock_gettime(CLOCK_MONOTONIC, &ended);
		seconds[i] = (double)(ended.tv_sec - began.tv_sec) +
			     (double)(ended.tv_nsec - began.tv_nsec) / 1e9;
	}
	return filled;
}

int runner_open_ring(struct runner *runner, uint64_t ring_bytes, double rate_hz)
{
	const struct dmaring_source_config config = {
		.stream = { .format = runner->input.format,
			    .channels = runner->input.channels,
			    .rate_hz = rate_hz },
		.ring.ring_bytes = ring_bytes,
	};

	dmaring_source_close(runner->source);
	runner->source = NULL;
	return dmaring_source_open(&runner->source, "sim:noise", &config);
}

/* Returns 1 if there was a span to collect. */
static int collect_into(struct runner *runner, char **keep)
{
	int ret = dmaring_bank_collect(runner->bank, runner->outs);

	if (ret > 0 && *keep && runner->outs->frames)
		*keep = mempcpy(*keep, runner->outs->data,
				runner->outs->frames *
					dmaring_stream_frame_bytes(output_of(runner)));
	return ret;
}

int64_t runner_drain(struct runner *runner, const struct runner_memory *memory, uint64_t frames,
		     char *keep)
{
	size_t depth = dmaring_bank_info(runner->bank, 0)->queue_depth;
	size_t in_bytes = memory->in_frames * dmaring_stream_frame_bytes(&runner->input);
	size_t out_bytes = memory->room_frames * dmaring_stream_frame_bytes(output_of(runner));
	uint64_t end = runner->index + frames;
	int64_t lost = 0;
	int ret = 0;

	for (size_t i = 0; ret >= 0 && runner->index < end; i++) {
		struct runner_memory slot = *memory;
		struct dmaring_span span;

		slot.in += i % (depth + 1) * in_bytes;
		slot.out += i % (depth + 1) * out_bytes;
		if (slot.in_frames > end - runner->index)
			slot.in_frames = end - runner->index;
		ret = dmaring_source_read(runner->source, slot.in, slot.in_frames, -1, &span);
		if (ret < 0)
			break;
		lost += (int64_t)span.lost;
		if (i >= depth)
			ret = collect_into(runner, &keep);
		if (ret >= 0)
			ret = submit(runner, &slot, &span, 0);
	}
	while (ret >= 0 && (ret = collect_into(runner, &keep)) > 0)
		continue;
	return ret < 0 ? ret : lost;
}
