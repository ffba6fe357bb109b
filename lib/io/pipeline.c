// SPDX-License-Identifier: MIT
/*
 * Takes blocks from the intake through the filter to the sink. After a failure it stops the source
 * and carries on to the end, so that the accounts cover all that was read.
 */
#include "core/backend.h"
#include "core/error.h"
#include "core/ledger.h"
#include "core/memory.h"
#include "core/util.h"
#include "io/intake.h"

#include <dmaring/pipeline.h>
#include <math.h>
#include <stdlib.h>

#define IDLE_MS 100
#define COPY_BLOCK_BYTES (512 * KIB)
#define DEFAULT_BUFFER_S 8
#define BUFFER_BYTES_AT_UNKNOWN_RATE (64 * MIB)
#define MIN_WAIT_S 0.05
#define MAX_WAIT_S 0.8
#define MIN_BLOCK_FRAMES 64

/* A span in the filter. */
struct flight {
	void *out;
	struct block *block; /* to give back with it, if it is that block's last */
};

struct dmaring_pipeline {
	struct dmaring_pipeline_config config;
	struct dmaring_pipeline_info info;
	struct dmaring_output_info output;
	struct dmaring_source *source;
	struct dmaring_filter *filter;
	struct dmaring_sink *sink;
	struct intake *intake;
	struct dmaring_ledger ledger;

	struct flight *flights;
	size_t depth, oldest, in_flight, out_frames;
	uint64_t decimation;
	bool filter_failed;
	bool has_run;
	struct dmaring_failure failure;
};

static int check(struct dmaring_pipeline *pipeline, int ret)
{
	dmaring_failure_note(&pipeline->failure, ret);
	if (ret < 0)
		dmaring_source_stop(pipeline->source);
	return ret;
}

static void collect(struct dmaring_pipeline *pipeline)
{
	struct flight *flight = &pipeline->flights[pipeline->oldest];
	struct dmaring_span span;

	if (check(pipeline, dmaring_filter_collect(pipeline->filter, &span)) > 0)
		check(pipeline, dmaring_sink_write(pipeline->sink, &span));
	else
		pipeline->filter_failed = true;
	if (flight->block)
		dmaring_intake_give_back(pipeline->intake, flight->block);
	pipeline->oldest = (pipeline->oldest + 1) % pipeline->depth;
	pipeline->in_flight--;
}

static void submit(struct dmaring_pipeline *pipeline, const struct dmaring_span *span)
{
	struct flight *flight;

	if (pipeline->in_flight == pipeline->depth)
		collect(pipeline);
	flight = &pipeline->flights[(pipeline->oldest + pipeline->in_flight) % pipeline->depth];
	flight->block = NULL;
	if (!pipeline->filter_failed &&
	    !check(pipeline, dmaring_filter_submit(pipeline->filter, span, flight->out,
						   pipeline->out_frames, 0)))
		pipeline->in_flight++;
	else
		pipeline->filter_failed = true;
}

static void pass_on(struct dmaring_pipeline *pipeline, struct block *block)
{
	for (const struct dmaring_span *span = block->spans;
	     span < block->spans + block->span_count; span++) {
		check(pipeline, dmaring_ledger_add(&pipeline->ledger, span));
		if (pipeline->filter)
			submit(pipeline, span);
		else
			check(pipeline, dmaring_sink_write(pipeline->sink, span));
	}
	if (pipeline->in_flight && block->span_count && !pipeline->filter_failed) {
		pipeline->flights[(pipeline->oldest + pipeline->in_flight - 1) % pipeline->depth]
			.block = block;
		return;
	}
	while (pipeline->in_flight)
		collect(pipeline);
	dmaring_intake_give_back(pipeline->intake, block);
}

/* What a failed filter never made is a gap at the end of the output. */
static void lose_the_rest(struct dmaring_pipeline *pipeline)
{
	const struct dmaring_account *output = pipeline->output.sink->account;
	uint64_t decimation = pipeline->decimation;
	struct dmaring_span rest = {
		.index = div_up(account_end(&pipeline->ledger.account), decimation),
		.cause = DMARING_CAUSE_UNFINISHED,
	};

	rest.lost = rest.index - max_u64(account_end(output),
					 div_up(pipeline->ledger.account.first_index, decimation));
	dmaring_sink_write(pipeline->sink, &rest);
}

static void run_to_the_end(struct dmaring_pipeline *pipeline)
{
	int ret;

	do {
		struct block *block;

		ret = dmaring_intake_take(pipeline->intake, pipeline->in_flight ? 0 : IDLE_MS,
					  &block);
		if (ret > 0)
			pass_on(pipeline, block);
		else if (pipeline->in_flight && ret == -EAGAIN)
			collect(pipeline);
		else if (ret == -EAGAIN)
			check(pipeline, dmaring_sink_write(pipeline->sink, NULL));
		else
			check(pipeline, ret);
		pipeline->info.waiting = dmaring_intake_waiting(pipeline->intake);
		if (pipeline->config.progress)
			pipeline->config.progress(pipeline, pipeline->config.context);
	} while (ret > 0 || ret == -EAGAIN);

	if (pipeline->filter && pipeline->ledger.started)
		submit(pipeline, NULL);
	while (pipeline->in_flight)
		collect(pipeline);
	if (pipeline->filter_failed)
		lose_the_rest(pipeline);
}

/* A run that was stopped before its first sample, or in the middle of a file, replaces nothing. */
static bool is_whole(const struct dmaring_pipeline *pipeline)
{
	const struct dmaring_source_info *source = dmaring_source_info(pipeline->source);
	const struct dmaring_account *input = &pipeline->ledger.account;

	return !pipeline->failure.ret && pipeline->ledger.started &&
	       (source->live || input->delivered + input->lost >= source->frames);
}

static int wait_for_sink(struct dmaring_pipeline *pipeline)
{
	int ret;

	while (!(ret = dmaring_sink_ready(pipeline->sink)) &&
	       !dmaring_source_stopping(pipeline->source))
		nanosleep(&(struct timespec){ .tv_nsec = 5 * NS_PER_MS }, NULL);
	return ret < 0 ? ret : 0;
}

int dmaring_pipeline_run(struct dmaring_pipeline *pipeline)
{
	if (pipeline->has_run)
		return dmaring_fail(EINVAL, "a pipeline runs once");
	pipeline->has_run = true;
	if (!check(pipeline, wait_for_sink(pipeline)) &&
	    !check(pipeline, dmaring_intake_start(pipeline->intake)))
		run_to_the_end(pipeline);
	check(pipeline, dmaring_sink_finish(pipeline->sink, is_whole(pipeline)));
	return dmaring_failure_repeat(&pipeline->failure);
}

static struct intake_config size_intake(const struct dmaring_pipeline *pipeline,
					const struct dmaring_output_config *output)
{
	const struct dmaring_source_info *source = dmaring_source_info(pipeline->source);
	double frame_bytes = (double)dmaring_stream_frame_bytes(&source->stream);
	double wait_s = MIN_WAIT_S;
	double rate_hz = source->stream.rate_hz, bytes = (double)output->buffer_bytes;
	double frames = pipeline->filter ? (double)pipeline->output.filter->block_frames :
					   COPY_BLOCK_BYTES / frame_bytes;
	struct intake_config config = {
		.source = pipeline->source,
		.filter = pipeline->filter,
		/* Those in the filter, one that is filling, and one between the two. */
		.first_blocks = pipeline->depth + 2,
	};

	if (bytes == 0)
		bytes = (output->buffer_s != 0 ? output->buffer_s : DEFAULT_BUFFER_S) * rate_hz *
			frame_bytes;
	if (bytes == 0)
		bytes = BUFFER_BYTES_AT_UNKNOWN_RATE;
	bytes = source->live ? fmin(bytes, (double)dmaring_memory_available() / 4) : 0;
	/* Any block costs a transform longer than the taps, whose own delay is far above this. */
	if (pipeline->filter && rate_hz != 0)
		wait_s = fmax(wait_s, fmin((double)pipeline->output.filter->tap_count / 8 / rate_hz,
					   MAX_WAIT_S));
	config.wait_ms = (unsigned int)(wait_s * 1e3);
	if (source->live)
		frames = fmin(frames, bytes / frame_bytes / (double)config.first_blocks);
	config.block_frames = (size_t)fmax(frames, MIN_BLOCK_FRAMES);
	config.most_blocks = (size_t)ceil(bytes / frame_bytes / (double)config.block_frames);
	return config;
}

static int open_filter(struct dmaring_pipeline *pipeline,
		       const struct dmaring_filter_config *filter)
{
	const struct dmaring_source_info *source = dmaring_source_info(pipeline->source);
	struct dmaring_engine_config engine = pipeline->config.engine;
	int ret;

	if (!engine.expected_frames)
		engine.expected_frames = source->frames;
	ret = dmaring_filter_open(&pipeline->filter, &source->stream, filter, &engine);
	if (ret)
		return ret;
	pipeline->output.filter = dmaring_filter_info(pipeline->filter);
	pipeline->depth = pipeline->output.filter->queue_depth;
	pipeline->decimation = max_u64(filter->decimation, 1);
	return 0;
}

static int allocate_flights(struct dmaring_pipeline *pipeline, size_t block_frames)
{
	size_t frame_bytes = dmaring_stream_frame_bytes(&pipeline->output.filter->stream);

	pipeline->out_frames = dmaring_filter_max_output(pipeline->filter, block_frames);
	pipeline->flights = calloc(pipeline->depth, sizeof(*pipeline->flights));
	if (!pipeline->flights)
		return dmaring_fail_memory();
	for (size_t i = 0; i < pipeline->depth; i++) {
		pipeline->flights[i].out =
			dmaring_filter_alloc(pipeline->filter, pipeline->out_frames * frame_bytes);
		if (!pipeline->flights[i].out)
			return -ENOMEM;
	}
	return 0;
}

static int build(struct dmaring_pipeline *pipeline, const struct dmaring_output_config *output)
{
	const struct dmaring_stream *stream = &dmaring_source_info(pipeline->source)->stream;
	struct dmaring_sink_config sink = {
		.format = output->format,
		.flags = output->flags,
		.source = pipeline->source,
		.filter = output->filter,
		.network = output->network,
	};
	struct intake_config intake;
	int ret;

	if (!output->name || !*output->name || !(output->buffer_s >= 0))
		return dmaring_fail(EINVAL,
				    "an output needs a name, and a buffer that is not negative");
	if (output->buffer_s != 0 && stream->rate_hz == 0)
		return dmaring_fail(
			EINVAL,
			"a buffer in seconds needs the sample rate. Give --rate, or a size");
	ret = dmaring_check_reserved(output, "struct dmaring_output_config");
	if (!ret)
		ret = dmaring_check_reserved(&pipeline->config, "struct dmaring_pipeline_config");
	if (!ret && output->filter)
		ret = open_filter(pipeline, output->filter);
	if (ret)
		return ret;
	intake = size_intake(pipeline, output);
	sink.buffer_bytes = (uint64_t)intake.most_blocks * intake.block_frames *
			    dmaring_stream_frame_bytes(stream);
	ret = dmaring_intake_open(&pipeline->intake, &intake);
	if (!ret && pipeline->filter) {
		stream = &pipeline->output.filter->stream;
		ret = allocate_flights(pipeline, intake.block_frames);
	}
	return ret ? ret : dmaring_sink_open(&pipeline->sink, output->name, stream, &sink);
}

int dmaring_pipeline_open(struct dmaring_pipeline **result, struct dmaring_source *source,
			  const struct dmaring_output_config *output,
			  const struct dmaring_pipeline_config *config)
{
	struct dmaring_pipeline *pipeline = calloc(1, sizeof(*pipeline));
	int ret;

	if (!pipeline)
		return dmaring_fail_memory();
	if (config)
		pipeline->config = *config;
	pipeline->source = source;
	ret = build(pipeline, output);
	if (ret) {
		dmaring_pipeline_close(pipeline);
		return ret;
	}
	pipeline->output.sink = dmaring_sink_info(pipeline->sink);
	pipeline->info = (struct dmaring_pipeline_info){
		.input = &pipeline->ledger.account,
		.outputs = &pipeline->output,
		.output_count = 1,
	};
	*result = pipeline;
	return 0;
}

const struct dmaring_pipeline_info *dmaring_pipeline_info(const struct dmaring_pipeline *pipeline)
{
	return &pipeline->info;
}

void dmaring_pipeline_close(struct dmaring_pipeline *pipeline)
{
	if (!pipeline)
		return;
	dmaring_sink_close(pipeline->sink);
	dmaring_intake_close(pipeline->intake);
	dmaring_filter_close(pipeline->filter);
	dmaring_ledger_free(&pipeline->ledger);
	free(pipeline->flights);
	free(pipeline);
}
