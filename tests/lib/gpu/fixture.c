// SPDX-License-Identifier: MIT
/* Makes the input, drives the bank, and compares each output. fixture.h says how to use it. */
#include "fixture.h"

#include <dlfcn.h>
#include <math.h>

/* Both engines are within 2e-6 in RMS. One sample may stray further, but a wrong one is near 1. */
#define TOLERANCE 2e-5

void *driver_symbol(const char *name)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW);

	require(driver, "%s", dlerror());
	return dlsym(driver, name);
}

void enter_context(void)
{
	cuda_context context;

	assert_ok(dmaring_gpu_count());
	assert_cuda(cuDevicePrimaryCtxRetain, &context, 0);
	assert_cuda(cuCtxSetCurrent, context);
}

static void make_input(struct fixture *fixture, struct rng *rng)
{
	size_t word_bytes = fixture->stream.format & DMARING_FORMAT_WORD_BYTES;
	size_t words = fixture->work.spans * fixture->span_bytes / word_bytes;

	fixture->input = zeroed(words, word_bytes);
	for (size_t i = 0; i < words; i++) {
		double value = fixture->work.has_nan && i == words / 2 ? NAN : random_real(rng);

		if (word_bytes == sizeof(double))
			((double *)fixture->input)[i] = value;
		else if (word_bytes == sizeof(float))
			((float *)fixture->input)[i] = (float)value;
		else
			((int16_t *)fixture->input)[i] = (int16_t)(value * INT16_MAX);
	}
}

static struct work with_defaults(struct work work)
{
	work.format = work.format ? work.format : DMARING_CF32_LE;
	work.channels = work.channels ? work.channels : 1;
	work.taps = work.taps ? work.taps : 65;
	work.outputs = work.outputs ? work.outputs : 1;
	work.spans = work.spans ? work.spans : 6;
	work.span_frames = work.span_frames ? work.span_frames : 3000;
	return work;
}

struct fixture *fixture_make(struct work work)
{
	struct fixture *fixture = zeroed(1, sizeof(*fixture));
	struct rng rng = rng_seed(work.taps);
	double *taps;

	fixture->work = work = with_defaults(work);
	fixture->stream = (struct dmaring_stream){ .format = work.format,
						   .channels = work.channels,
						   .rate_hz = 1000 };
	fixture->span_bytes = work.span_frames * dmaring_stream_frame_bytes(&fixture->stream);
	make_input(fixture, &rng);
	taps = zeroed(work.taps, sizeof(*taps));
	for (size_t k = 0; k < work.taps; k++)
		taps[k] = random_real(&rng) / sqrt((double)work.taps);
	for (size_t i = 0; i < work.outputs; i++) {
		fixture->configs[i] = (struct dmaring_filter_config){
			.taps = { .values = taps, .count = work.taps },
			.tune_hz = 123 * (double)i,
			.decimation = work.decimation ? work.decimation : (i ? 6 : 1),
			.flags = work.flags,
		};
		fixture->expected[i] =
			zeroed(work.spans * work.span_frames * work.channels, 2 * sizeof(float));
	}
	if (work.has_stages) {
		static const struct dmaring_resampler resampler = { .rate_hz = 441 };
		static const struct dmaring_channelizer channelizer = { .bands = 4 };

		fixture->configs->resampler = &resampler;
		fixture->configs->channelizer = &channelizer;
		fixture->configs->integration = 7;
	}
	fixture->is_reference = true;
	assert_ok(fixture_open(fixture, fixture_engine(DMARING_ENGINE_CPU)));
	assert_ok(fixture_finish(fixture));
	fixture_close(fixture);
	fixture->is_reference = false;
	return fixture;
}

void fixture_free(struct fixture *fixture)
{
	fixture_close(fixture);
	for (size_t i = 0; i < fixture->work.outputs; i++)
		free(fixture->expected[i]);
	free((void *)fixture->configs->taps.values);
	free(fixture->input);
	free(fixture);
}

static size_t room_frames(const struct fixture *fixture)
{
	size_t frames = 0;

	for (size_t i = 0; i < fixture->work.outputs; i++)
		frames = max_u64(frames, dmaring_bank_max_output(fixture->bank, i,
								 fixture->work.span_frames));
	return frames;
}

static size_t room_bytes(const struct fixture *fixture)
{
	return room_frames(fixture) * fixture_info(fixture)->stream.channels * 2 * sizeof(float);
}

/* Whole rooms are fetched, and compute-sanitizer objects to bytes that were never written. */
static void clear_on_device(char *memory, size_t bytes)
{
	void *zeros = zeroed(bytes, 1);

	assert_cuda(cuMemcpyHtoDAsync, (uintptr_t)memory, zeros, bytes, NULL);
	assert_cuda(cuStreamSynchronize, NULL);
	free(zeros);
}

int fixture_open(struct fixture *fixture, struct dmaring_engine_config engine)
{
	int ret = dmaring_bank_open(&fixture->bank, &fixture->stream, fixture->configs,
				    fixture->work.outputs, &engine);

	if (ret)
		return ret;
	fixture->on_device = engine.flags & DMARING_ENGINE_DEVICE_MEMORY;
	fixture->submitted = fixture->collected = 0;
	memset(fixture->next, 0, sizeof(fixture->next));
	fixture->slot_bytes = fixture->span_bytes + fixture->work.outputs * room_bytes(fixture);
	for (size_t i = 0; i < FIXTURE_SLOTS; i++) {
		fixture->slots[i] = fixture->work.pageable ?
					    zeroed(fixture->slot_bytes, 1) :
					    dmaring_bank_alloc(fixture->bank, fixture->slot_bytes);
		if (!fixture->slots[i])
			return -ENOMEM;
		if (fixture->on_device)
			clear_on_device(fixture->slots[i], fixture->slot_bytes);
	}
	return 0;
}

void fixture_close(struct fixture *fixture)
{
	dmaring_bank_close(fixture->bank);
	for (size_t i = 0; i < FIXTURE_SLOTS; i++) {
		if (fixture->work.pageable)
			free(fixture->slots[i]);
		fixture->slots[i] = NULL;
	}
	fixture->bank = NULL;
}

static void check(struct fixture *fixture, size_t output, const struct dmaring_span *span)
{
	size_t parts =
		dmaring_bank_info(fixture->bank, output)->stream.format == DMARING_CF32_LE ? 2 : 1;
	size_t channels = dmaring_bank_info(fixture->bank, output)->stream.channels;
	const float *data = span->data;
	float *copy = NULL;

	assert_int_equal(span->lost, 0);
	assert_int_equal(span->index, fixture->next[output]);
	fixture->next[output] += span->frames;
	if (fixture->on_device) {
		data = copy = zeroed(room_bytes(fixture), 1);
		assert_cuda(cuMemcpyDtoHAsync, copy, (uintptr_t)span->data, room_bytes(fixture),
			    NULL);
		assert_cuda(cuStreamSynchronize, NULL);
	}
	for (size_t n = 0; n < span->frames * channels * parts; n++) {
		size_t frame = n / parts / channels, channel = n / parts % channels;
		float *expected = &fixture->expected[output][span->index * channels * parts + n];
		float value = data[span->plane_bytes ? channel * span->plane_bytes / sizeof(float) +
							       frame * parts + n % parts :
						       n];

		if (fixture->is_reference)
			*expected = value;
		require(isnan(*expected) ? isnan(value) : fabsf(value - *expected) <= TOLERANCE,
			"frame %zu of output %zu is %g, not %g", (size_t)span->index + frame,
			output, value, *expected);
	}
	free(copy);
}

static int collect(struct fixture *fixture)
{
	struct dmaring_span outs[FIXTURE_OUTPUTS];
	int ret = dmaring_bank_collect(fixture->bank, outs);

	if (ret < 0)
		return ret;
	assert_int_equal(ret, 1);
	for (size_t i = 0; i < fixture->work.outputs; i++)
		check(fixture, i, &outs[i]);
	fixture->collected++;
	return 0;
}

static int submit(struct fixture *fixture)
{
	const struct work *work = &fixture->work;
	const char *from = fixture->input + fixture->submitted * fixture->span_bytes;
	char *slot = fixture->slots[fixture->submitted % FIXTURE_SLOTS];
	const struct dmaring_span span = {
		.data = slot,
		.frames = work->span_frames,
		.index = fixture->submitted * work->span_frames,
		.plane_bytes = work->planar ? fixture->span_bytes / work->channels : 0,
	};
	struct dmaring_room rooms[FIXTURE_OUTPUTS];
	bool ends = fixture->submitted == work->spans;
	int ret;

	for (size_t i = 0; i < work->outputs; i++)
		rooms[i] = (struct dmaring_room){
			.data = slot + fixture->span_bytes + i * room_bytes(fixture),
			.frames = room_frames(fixture),
			.plane_bytes = work->planar ?
					       room_bytes(fixture) /
						       fixture_info(fixture)->stream.channels :
					       0,
		};
	if (!ends && fixture->on_device) {
		assert_cuda(cuMemcpyHtoDAsync, (uintptr_t)slot, from, fixture->span_bytes, NULL);
		assert_cuda(cuStreamSynchronize, NULL);
	} else if (!ends) {
		memcpy(slot, from, fixture->span_bytes);
	}
	ret = dmaring_bank_submit(fixture->bank, ends ? NULL : &span, rooms);
	fixture->submitted += !ret;
	return ret;
}

int fixture_submit(struct fixture *fixture, size_t end)
{
	int ret = 0;

	while (!ret && fixture->submitted < end)
		ret = fixture->submitted - fixture->collected ==
				      fixture_info(fixture)->queue_depth ?
			      collect(fixture) :
			      submit(fixture);
	return ret;
}

int fixture_collect_all(struct fixture *fixture)
{
	int ret = 0;

	while (!ret && fixture->collected < fixture->submitted)
		ret = collect(fixture);
	return ret;
}

int fixture_finish(struct fixture *fixture)
{
	int ret = fixture_submit(fixture, fixture->work.spans + 1);

	if (!ret)
		ret = fixture_collect_all(fixture);
	for (size_t i = 0; !ret && i < fixture->work.outputs; i++) {
		const struct dmaring_filter_info *info = dmaring_bank_info(fixture->bank, i);
		uint64_t frames = fixture->work.spans * fixture->work.span_frames * info->up;

		/* The last mean is not made if it is partial. */
		assert_in_range(div_up(frames, info->down) - fixture->next[i], 0,
				fixture->configs[i].integration > 0);
	}
	return ret;
}

void fixture_run(struct work work, struct dmaring_engine_config engine, const char *engine_name,
		 const char *words)
{
	struct fixture *fixture = fixture_make(work);
	const struct dmaring_filter_info *info;

	assert_ok(fixture_open(fixture, engine));
	assert_ok(fixture_finish(fixture));
	info = fixture_info(fixture);
	print_message("%s: %s, since %s\n", info->engine, info->path, info->reason);
	assert_string_equal(info->engine, engine_name);
	assert_true(strstr(info->path, words) || strstr(info->reason, words));
	fixture_free(fixture);
}
