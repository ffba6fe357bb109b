// SPDX-License-Identifier: MIT
/* Beams and large banks by each method, against float64, on a real card and the fake libcuda. */
#include "fixture.h"

#include <complex.h>
#include <math.h>

#define RATE_HZ 1000
#define SPANS 2
/* A prime, so that it meets every phase of every split. */
#define CHECK_STRIDE 37

/* with_defaults() says what zeros mean. Taps change in the second span, to as many others. */
struct job {
	const char *path; /* words that it must have */
	uint32_t format, channels, decimation, flags;
	size_t outputs, taps, span_frames, integration, budget_mib;
	bool has_sets, tunes, has_nan, is_constant;
};

struct run {
	struct job job;
	struct dmaring_stream stream;
	struct dmaring_filter_config *configs;
	struct dmaring_bank *bank;
	double complex *input;
	double *taps; /* [output][before and after the change][set][tap] */
	size_t frames, output_taps, change_index;
	double error, power;
};

static void copy_in(bool on_device, void *to, const void *from, size_t bytes)
{
	if (!on_device) {
		memcpy(to, from, bytes);
		return;
	}
	assert_cuda(cuMemcpyHtoDAsync, (uintptr_t)to, from, bytes, NULL);
	assert_cuda(cuStreamSynchronize, NULL);
}

static void *copy_out(bool on_device, const void *from, size_t bytes)
{
	void *to = zeroed(bytes + 1, 1);

	if (!on_device || !bytes)
		return memcpy(to, from, bytes);
	assert_cuda(cuMemcpyDtoHAsync, to, (uintptr_t)from, bytes, NULL);
	assert_cuda(cuStreamSynchronize, NULL);
	return to;
}

static double complex sample_at(const struct dmaring_stream *stream, const char *data, size_t i)
{
	const struct dmaring_stream one = { .format = stream->format, .channels = 1 };
	double complex value = 0;

	assert_ok(dmaring_convert(&one, data + i * dmaring_format_sample_bytes(one.format), 1,
				  DMARING_RF64_LE | (one.format & DMARING_FORMAT_COMPLEX), &value));
	return value;
}

/* Float64 gets an offset that float32 could not hold beside the signal. */
static char *make_input(struct run *run, struct rng *rng)
{
	const struct job *job = &run->job;
	struct dmaring_stream wide = run->stream;
	size_t samples = run->frames * job->channels;
	size_t words = samples * (job->format & DMARING_FORMAT_COMPLEX ? 2 : 1);
	char *raw = zeroed(samples, dmaring_format_sample_bytes(job->format));
	double *values = zeroed(words, sizeof(*values));

	wide.format = DMARING_RF64_LE | (job->format & DMARING_FORMAT_COMPLEX);
	for (size_t i = 0; i < words; i++)
		values[i] = (job->format == wide.format ? 1e4 : 0) +
			    (job->is_constant ? 0.7301 : 0.9 * random_real(rng));
	if (job->has_nan)
		values[words / 3 + job->channels / 2] = NAN;
	assert_ok(dmaring_convert(&wide, values, run->frames, job->format, raw));
	run->input = zeroed(samples, sizeof(*run->input));
	for (size_t i = 0; i < samples; i++)
		run->input[i] = sample_at(&run->stream, raw, i);
	free(values);
	return raw;
}

static void open_run(struct run *run, struct rng *rng, bool on_device)
{
	struct dmaring_engine_config engine = fixture_engine(DMARING_ENGINE_GPU);
	const struct job *job = &run->job;

	run->output_taps = job->taps * (job->has_sets ? job->channels : 1);
	run->taps = zeroed(2 * job->outputs * run->output_taps, sizeof(*run->taps));
	for (size_t i = 0; i < 2 * job->outputs * run->output_taps; i++)
		run->taps[i] = job->is_constant ? 0.3117 : random_real(rng);
	run->configs = zeroed(job->outputs, sizeof(*run->configs));
	for (size_t i = 0; i < job->outputs; i++)
		run->configs[i] = (struct dmaring_filter_config){
			.taps = { .values = run->taps + 2 * i * run->output_taps,
				  .count = job->taps,
				  .channels = job->has_sets ? job->channels : 0 },
			.tune_hz = job->tunes ? 1 + (double)random_below(rng, RATE_HZ / 2) : 0,
			.decimation = job->decimation,
			.flags = job->flags,
			.integration = job->integration,
		};
	engine.flags = on_device ? DMARING_ENGINE_DEVICE_MEMORY : 0;
	engine.gpu_memory_bytes = job->budget_mib ? job->budget_mib * MIB : engine.gpu_memory_bytes;
	assert_ok(dmaring_bank_open(&run->bank, &run->stream, run->configs, job->outputs, &engine));
	/* Every other output changes, so that some have no frames in a job. */
	for (size_t i = 0; i < job->outputs; i += 2) {
		struct dmaring_change change = { .flags = DMARING_CHANGE_TAPS,
						 .taps = run->configs[i].taps,
						 .index = run->change_index };

		change.taps.values += run->output_taps;
		assert_ok(dmaring_bank_change(run->bank, i, &change, NULL));
	}
}

/* Frame @m of the first stage. */
static double complex filtered(const struct run *run, size_t output, size_t channel, size_t m)
{
	const struct job *job = &run->job;
	size_t at = m * job->decimation,
	       inputs = job->flags & DMARING_FILTER_SUM ? job->channels : 1;
	size_t newest = at + (job->flags & DMARING_FILTER_ZERO_PHASE ? job->taps / 2 : 0);
	bool has_changed = output % 2 == 0 && at >= run->change_index;
	const double *taps = run->taps + (2 * output + has_changed) * run->output_taps;
	double turn = 2 * M_PI * run->configs[output].tune_hz / RATE_HZ;
	double complex sum = 0, phasor = cexp(-I * turn * (double)newest), step = cexp(I * turn);

	for (size_t k = 0; k < job->taps && k <= newest; k++, phasor *= step) {
		for (size_t c = channel; newest - k < run->frames && c < channel + inputs; c++)
			sum += taps[(job->has_sets ? c * job->taps : 0) + k] * phasor *
			       run->input[(newest - k) * job->channels + c];
	}
	return sum;
}

static double complex expected(const struct run *run, size_t output, size_t channel, size_t m)
{
	size_t length = run->job.integration;
	double power = 0;

	for (size_t i = m * length; i < (m + 1) * length; i++)
		power += pow(cabs(filtered(run, output, channel, i)), 2) / (double)length;
	return length ? power : filtered(run, output, channel, m);
}

static void check_span(struct run *run, size_t output, const struct dmaring_span *span,
		       bool on_device)
{
	const struct dmaring_stream *stream = &dmaring_bank_info(run->bank, output)->stream;
	char *data =
		copy_out(on_device, span->data, span->frames * dmaring_stream_frame_bytes(stream));
	size_t samples = span->frames * stream->channels;
	size_t stride = run->job.taps > 2000 ? CHECK_STRIDE * 7 : CHECK_STRIDE;

	/* It counts back from the last, which is the likeliest to be missed. */
	for (size_t left = samples; left; left -= min_u64(left, stride)) {
		size_t m = span->index + (left - 1) / stream->channels;
		double complex want = expected(run, output, (left - 1) % stream->channels, m);
		double complex got = sample_at(stream, data, left - 1);

		require(isnan(creal(want)) == isnan(creal(got)),
			"frame %zu of output %zu is %g, not %g", m, output, creal(got),
			creal(want));
		if (!isnan(creal(want))) {
			run->error += pow(cabs(got - want), 2);
			run->power += pow(cabs(want), 2);
		}
	}
	free(data);
}

static void run_job(struct job job, bool on_device)
{
	struct run run = {
		.job = job,
		.stream = { .format = job.format, .channels = job.channels, .rate_hz = RATE_HZ },
		.frames = SPANS * job.span_frames,
		.change_index = job.span_frames * 3 / 2
	};
	size_t span_bytes = job.span_frames * dmaring_stream_frame_bytes(&run.stream), made = 0;
	struct dmaring_room *rooms = zeroed(job.outputs, sizeof(*rooms));
	struct dmaring_span *outs = zeroed(job.outputs, sizeof(*outs));
	struct rng rng = rng_seed(job.taps);
	char *raw = make_input(&run, &rng), *memory, *room;
	const struct dmaring_filter_info *info;
	size_t room_frames, room_bytes;
	double error;

	open_run(&run, &rng, on_device);
	info = dmaring_bank_info(run.bank, 0);
	assert_contains(info->path, job.path);
	room_frames = dmaring_bank_max_output(run.bank, 0, job.span_frames);
	room_bytes = room_frames * dmaring_stream_frame_bytes(&info->stream);
	memory = dmaring_bank_alloc(run.bank, span_bytes);
	room = dmaring_bank_alloc(run.bank, job.outputs * room_bytes);
	assert_true(memory && room);
	for (size_t i = 0; i < job.outputs; i++)
		rooms[i] = (struct dmaring_room){ .data = room + i * room_bytes,
						  .frames = room_frames };
	for (size_t n = 0; n <= SPANS; n++) {
		const struct dmaring_span span = { .data = memory,
						   .frames = job.span_frames,
						   .index = n * job.span_frames };

		if (n < SPANS)
			copy_in(on_device, memory, raw + n * span_bytes, span_bytes);
		assert_ok(dmaring_bank_submit(run.bank, n < SPANS ? &span : NULL, rooms));
		assert_int_equal(dmaring_bank_collect(run.bank, outs), 1);
		for (size_t i = 0; i < job.outputs; i++)
			check_span(&run, i, &outs[i], on_device);
		made += outs->frames;
	}
	assert_int_equal(made, div_up(run.frames, job.decimation) / max_u64(job.integration, 1));
	/* Relative to the output, so stricter than the bound. One tap has no padding to round. */
	error = sqrt(run.error / run.power);
	print_message("%.2g by %s\n", error, info->path);
	assert_true(error <= (job.taps == 1 && job.format != DMARING_CF32_LE ? 1e-9 : 2e-6));
	dmaring_bank_close(run.bank);
	free(run.input);
	free(run.taps);
	free(run.configs);
	free(rooms);
	free(outs);
	free(raw);
}

static struct job with_defaults(struct job job)
{
	job.format = job.format ? job.format : DMARING_CF32_LE;
	job.channels = max_u64(job.channels, 1);
	job.decimation = max_u64(job.decimation, 1);
	job.outputs = max_u64(job.outputs, 1);
	job.span_frames = job.span_frames ? job.span_frames : 3001;
	return job;
}

static void run_from_host(struct job job)
{
	enter_context();
	run_job(with_defaults(job), false);
}

static void run_both_ways(struct job job)
{
	run_from_host(job);
	run_job(with_defaults(job), true);
}

TEST(every_method_takes_taps_for_each_channel_and_adds_them)
{
	/* Each in float32, in float64, and summed in float64, which no matrix takes. */
	static const struct job jobs[] = {
		{ "one tap", .taps = 1, .outputs = 2, .tunes = true },
		{ "fused", .taps = 301, .outputs = 2, .decimation = 2, .has_nan = true },
		{ "polyphase", .taps = 601, .outputs = 2, .decimation = 12, .tunes = true },
		{ "split", .taps = 9001, .span_frames = 7001 },
	};

	enter_context();
	for (size_t i = 0; i < 3 * ARRAY_SIZE(jobs); i++) {
		struct job job = jobs[i / 3];

		job.format = i % 3 ? (i % 2 ? DMARING_CF64_LE : DMARING_RF64_LE) : DMARING_CF32_LE;
		job.channels = 3;
		job.has_sets = true;
		job.flags = DMARING_FILTER_FLOAT64 | (i % 3 == 2 ? DMARING_FILTER_SUM : 0);
		run_job(with_defaults(job), i / 2 % 2);
	}
}

TEST(cufft_takes_taps_for_each_channel_and_adds_them)
{
	/* The fake is slow, so it gets a card that needs cuFFT for short taps too. */
	setenv("FAKE_CUDA_CARDS", "shared=16384", 1);
	run_from_host((struct job){ "cuFFT", .taps = fake_cuda(count) ? 65 : 196611, .channels = 2,
				    .has_sets = true, .flags = DMARING_FILTER_SUM,
				    .budget_mib = 128 });
}

TEST(a_matrix_makes_beams)
{
	run_both_ways((struct job){ "matrix", DMARING_RI16_LE, .channels = 19, .outputs = 13,
				    .taps = 257, .has_sets = true, .flags = DMARING_FILTER_SUM });
	run_both_ways((struct job){ "matrix", .channels = 9, .outputs = 3, .taps = 801,
				    .decimation = 3, .tunes = true, .has_nan = true,
				    .flags = DMARING_FILTER_SUM | DMARING_FILTER_ZERO_PHASE });
}

/* Then rounding errors do not cancel. */
TEST(a_sum_of_many_equal_channels_keeps_the_bound)
{
	run_from_host((struct job){ "matrix", .channels = 600, .taps = 3, .span_frames = 300,
				    .is_constant = true, .flags = DMARING_FILTER_SUM });
}

TEST(a_matrix_makes_a_large_bank)
{
	run_both_ways((struct job){ "matrix", .outputs = 37, .taps = 99, .decimation = 18,
				    .channels = 2, .span_frames = 40001, .tunes = true,
				    .has_nan = true, .flags = DMARING_FILTER_ZERO_PHASE });
	run_from_host((struct job){ "matrix", DMARING_RF64_LE, .outputs = 17, .taps = 701,
				    .decimation = 300, .span_frames = 20001,
				    .flags = DMARING_FILTER_FLOAT64 });
}

TEST(a_bank_of_many_cascades_gives_each_its_own)
{
	run_both_ways((struct job){ "integrat", DMARING_CI16_LE, .outputs = 256, .taps = 41,
				    .decimation = 20, .span_frames = 1001, .tunes = true,
				    .integration = 7, .budget_mib = 64 });
}

TEST(little_memory_makes_groups_or_short_batches)
{
	struct job job = { "smaller batches", .channels = 70,  .taps = 65,
			   .has_sets = true,  .has_nan = true, .budget_mib = 4 };

	run_from_host(job);
	job.integration = 5;
	run_from_host(job);
	run_both_ways((struct job){ "smaller batches", DMARING_CF64_LE, .channels = 20, .taps = 9,
				    .span_frames = 701, .budget_mib = 1,
				    .flags = DMARING_FILTER_SUM | DMARING_FILTER_FLOAT64 });
}

RUN_TESTS(cmocka_unit_test(every_method_takes_taps_for_each_channel_and_adds_them),
	  cmocka_unit_test(cufft_takes_taps_for_each_channel_and_adds_them),
	  cmocka_unit_test(a_matrix_makes_beams),
	  cmocka_unit_test(a_sum_of_many_equal_channels_keeps_the_bound),
	  cmocka_unit_test(a_matrix_makes_a_large_bank),
	  cmocka_unit_test(a_bank_of_many_cascades_gives_each_its_own),
	  cmocka_unit_test(little_memory_makes_groups_or_short_batches))
