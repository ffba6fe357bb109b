// SPDX-License-Identifier: MIT
/* What the CPU engine's methods and vector kernels could get wrong, and random trials may miss. */
#include "contract.h"

#include <dmaring/bank.h>
#include <sys/mman.h>
#include <unistd.h>

#define RATE_HZ 48000
#define CHECKED_OUTPUTS 150

enum signal {
	NOISE,
	CONSTANT,
	TONE
};

/* Memory that ends where a page without access begins. */
struct fenced {
	char *data, *map;
	size_t map_bytes;
};

static struct fenced fence(size_t bytes)
{
	size_t page = sysconf(_SC_PAGESIZE), room = round_up_to(bytes, page);
	char *map =
		mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(map != MAP_FAILED && !mprotect(map + room, page, PROT_NONE), "no memory");
	memset(map, 0xff, room);
	return (struct fenced){ map + room - bytes, map, room + page };
}

struct leg {
	size_t taps, decimation;
	int tune_hz;
	uint32_t flags;
};

struct run {
	uint32_t format, channels;
	size_t frames;
	enum signal signal;
	bool has_nan;
	unsigned int threads;
	char path[160];
};

static struct fenced make_input(const struct run *run, double complex *x)
{
	struct dmaring_stream wide = { .channels = run->channels };
	struct dmaring_stream given = { .format = run->format, .channels = run->channels };
	size_t parts = run->format & DMARING_FORMAT_COMPLEX ? 2 : 1;
	size_t samples = run->frames * run->channels;
	struct fenced raw = fence(run->frames * dmaring_stream_frame_bytes(&given));
	double *values = zeroed(samples * parts, sizeof(*values));
	struct dice dice = dice_from(samples);

	wide.format = parts == 2 ? DMARING_CF64_LE : DMARING_RF64_LE;
	for (size_t i = 0; i < samples * parts; i++) {
		size_t frame = i / parts / run->channels;

		values[i] = run->signal == NOISE ?
				    0.9 * roll_real(&dice) :
			    run->signal == CONSTANT ?
				    0.7301 :
				    0.9 * cos(1e-5 * (double)frame + (double)(i % parts));
	}
	if (run->has_nan) {
		values[samples * parts / 3] = NAN;
		values[samples * parts / 2 + 1] = -INFINITY;
	}
	assert_ok(dmaring_convert(&wide, values, run->frames, run->format, raw.data));
	assert_ok(dmaring_convert(&given, raw.data, run->frames, wide.format, values));
	for (size_t i = 0; i < samples; i++)
		memcpy(&x[i % run->channels * run->frames + i / run->channels], values + i * parts,
		       parts * sizeof(*values));
	free(values);
	return raw;
}

/* Equal taps make equal terms, whose rounding errors do not cancel. */
static struct contract make_contract(const struct run *run, const struct leg *leg,
				     struct dmaring_filter_config *config)
{
	double complex *taps = zeroed(leg->taps, sizeof(*taps));
	double *values = zeroed(leg->taps, sizeof(*values));
	struct dice dice = dice_from(leg->taps + leg->tune_hz);

	for (size_t k = 0; k < leg->taps; k++)
		taps[k] = values[k] = run->signal == NOISE ? roll_real(&dice) : 0.1;
	*config = (struct dmaring_filter_config){
		.taps = { .values = values, .count = leg->taps },
		.decimation = leg->decimation,
		.tune_hz = leg->tune_hz,
		.flags = leg->flags,
	};
	return (struct contract){
		.taps = taps,
		.tap_count = (int64_t)leg->taps,
		.decimation = (int64_t)leg->decimation,
		.advance = leg->flags & DMARING_FILTER_ZERO_PHASE ? (int64_t)leg->taps / 2 : 0,
		.tune_numerator = leg->tune_hz,
		.tune_denominator = RATE_HZ,
		.frames = (int64_t)run->frames,
	};
}

/* Returns the error as a share of the bound. */
static double judge(const struct contract *contract, const double complex *x,
		    const struct dmaring_stream *stream, const struct dmaring_span *out,
		    size_t channel)
{
	struct dmaring_stream one = { .format = stream->format, .channels = 1 };
	double complex *tuned = contract_tuned(contract, x);
	size_t step = out->frames / CHECKED_OUTPUTS | 1;
	double error = 0, power = 0, count = 0;

	for (size_t i = 0; i < out->frames; i++) {
		const char *at = (const char *)out->data + (i * stream->channels + channel) *
								   dmaring_stream_frame_bytes(&one);
		double complex y = 0, expected;

		dmaring_convert(&one, at, 1,
				DMARING_RF64_LE | (stream->format & DMARING_FORMAT_COMPLEX), &y);
		if (i % step && i + 20 < out->frames && isfinite(creal(y) + cimag(y)))
			continue;
		expected = contract_output(contract, tuned, i);
		require(!isnan(creal(expected)) == !isnan(creal(y)), "output %zu is %g, not %g", i,
			creal(y), creal(expected));
		error += isnan(creal(y)) ? 0 : pow(cabs(y - expected), 2);
		count++;
	}
	for (int64_t i = 0; i < contract->frames; i++)
		power += isfinite(cabs(x[i])) ? pow(cabs(x[i]), 2) / (double)contract->frames : 0;
	free(tuned);
	return sqrt(error / count / power) / (BOUND * contract_peak_gain(contract));
}

/* Filters one span, between fences. Returns the worst share of the bound. */
static double try_bank(struct run *run, const struct leg *legs, size_t count)
{
	struct dmaring_stream stream = { .format = run->format,
					 .channels = run->channels,
					 .rate_hz = RATE_HZ };
	struct dmaring_engine_config engine = { .engine = DMARING_ENGINE_CPU,
						.threads = run->threads ? run->threads : 1 };
	struct dmaring_filter_config *configs = zeroed(count, sizeof(*configs));
	struct contract *contracts = zeroed(count, sizeof(*contracts));
	struct dmaring_room *rooms = zeroed(count, sizeof(*rooms));
	struct dmaring_span *outs = zeroed(count, sizeof(*outs));
	struct fenced *fences = zeroed(count, sizeof(*fences));
	double complex *x = zeroed(run->frames * run->channels, sizeof(*x));
	struct fenced raw = make_input(run, x);
	struct dmaring_bank *bank;
	double worst = 0;

	for (size_t i = 0; i < count; i++)
		contracts[i] = make_contract(run, &legs[i], &configs[i]);
	assert_ok(dmaring_bank_open(&bank, &stream, configs, count, &engine));
	snprintf(run->path, sizeof(run->path), "%s", dmaring_bank_info(bank, 0)->path);
	for (size_t i = 0; i < count; i++) {
		rooms[i].frames = dmaring_bank_max_output(bank, i, run->frames);
		fences[i] = fence(rooms[i].frames *
				  dmaring_stream_frame_bytes(&dmaring_bank_info(bank, i)->stream));
		rooms[i].data = fences[i].data;
	}
	assert_ok(dmaring_bank_submit(
		bank, &(struct dmaring_span){ .data = raw.data, .frames = run->frames }, rooms));
	assert_int_equal(dmaring_bank_collect(bank, outs), 1);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(outs[i].frames,
				 div_up(run->frames - contracts[i].advance, legs[i].decimation));
		for (size_t c = 0; c < run->channels; c++) {
			double share = judge(&contracts[i], x + c * run->frames,
					     &dmaring_bank_info(bank, i)->stream, &outs[i], c);

			require(share <= 1, "%s x %u, %zu taps by %zu (%s): %g times the bound",
				dmaring_format_name(run->format), run->channels, legs[i].taps,
				legs[i].decimation, run->path, share);
			worst = fmax(worst, share);
		}
		munmap(fences[i].map, fences[i].map_bytes);
		free((void *)configs[i].taps.values);
		free((void *)contracts[i].taps);
	}
	dmaring_bank_close(bank);
	munmap(raw.map, raw.map_bytes);
	free(configs);
	free(contracts);
	free(rooms);
	free(outs);
	free(fences);
	free(x);
	return worst;
}

/* Between them: both direct forms, a plain, a folded and a picked spectrum, and 1 to many columns.
 */
static const struct leg each_method[] = {
	{ .taps = 5, .decimation = 1 },	     { .taps = 301, .decimation = 1 },
	{ .taps = 301, .decimation = 2 },    { .taps = 301, .decimation = 3 },
	{ .taps = 801, .decimation = 16 },   { .taps = 1001, .decimation = 25 },
	{ .taps = 9001, .decimation = 150 }, { .taps = 40, .decimation = 64 },
	{ .taps = 33, .decimation = 5000 },
};

static void try_each_method(struct run run, int tune_hz)
{
	char paths[ARRAY_SIZE(each_method) * sizeof(run.path)], *end = paths;
	double worst = 0;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(each_method); i++) {
		struct leg leg = each_method[i / 2];

		leg.tune_hz = tune_hz;
		run.format = i % 2 ? DMARING_CF32_LE : DMARING_RF32_LE;
		run.frames = 9001 + min_u64(leg.decimation, 150) * 700;
		worst = fmax(worst, try_bank(&run, &leg, 1));
		if (i % 2)
			end = stpcpy(end, run.path);
	}
	require(strstr(paths, "direct") && (strstr(paths, "FFTW") || (strstr(paths, "folded") &&
								      strstr(paths, "polyphase"))),
		"a method is left out: %s", paths);
	print_message("%s: the worst at %.3f of the bound\n", run.path, worst);
}

TEST(each_method_keeps_the_bound)
{
	try_each_method((struct run){ .channels = 1, .signal = NOISE }, 0);
	try_each_method((struct run){ .channels = 1, .signal = NOISE, .threads = 3 }, 7001);
	try_each_method((struct run){ .channels = 1, .signal = CONSTANT }, 0);
	try_each_method((struct run){ .channels = 1, .signal = TONE }, 0);
}

TEST(each_method_finds_a_nan_in_input_that_it_does_not_copy)
{
	try_each_method((struct run){ .channels = 1, .has_nan = true }, 0);
}

TEST(long_sums_of_equal_terms_keep_the_bound)
{
	static const struct leg legs[] = { { .taps = 200001, .decimation = 65536 },
					   { .taps = 200001, .decimation = 4000 } };
	struct run run = { .format = DMARING_CF32_LE, .channels = 1, .signal = CONSTANT };

	for (size_t i = 0; i < ARRAY_SIZE(legs); i++) {
		run.frames = 1100000;
		print_message("%.3f of the bound\n", try_bank(&run, &legs[i], 1));
	}
}

TEST(no_frame_of_any_width_is_read_or_written_past_its_end)
{
	static const char *const formats[] = { "cu8",	  "ri8",     "ri16_le", "cu16_be",
					       "ri24_le", "ci24_be", "ru32_be", "ci32_le",
					       "rf32_be", "cf32_le", "rf64_le", "cf64_be" };
	static const uint32_t channels[] = { 1, 2, 3, 4, 7, 8, 16, 17 };

	for (size_t i = 0; i < ARRAY_SIZE(formats) * ARRAY_SIZE(channels); i++) {
		struct run run = { .channels = channels[i % ARRAY_SIZE(channels)],
				   .frames = 288 + i % 3 };
		struct leg legs[] = {
			{ .taps = 3, .decimation = 1 },
			{ .taps = 3, .decimation = 1, .flags = DMARING_FILTER_FLOAT64 },
		};

		assert_ok(dmaring_format_parse(formats[i / ARRAY_SIZE(channels)], &run.format));
		try_bank(&run, legs, ARRAY_SIZE(legs));
	}
}

/* More than one task takes, with taps of many lengths, some of them zero phase, tuned or neither.
 */
TEST(outputs_that_share_a_transform_keep_their_own_taps_and_delay)
{
	static const size_t decimations[] = { 1, 2, 12, 700 };
	struct leg legs[70];

	for (size_t n = 0; n < 2 * ARRAY_SIZE(decimations); n++) {
		struct run run = { .format = n % 2 ? DMARING_CF32_LE : DMARING_RI16_LE,
				   .channels = n % 2 ? 1 : 2,
				   .frames = 7000,
				   .has_nan = n % 2,
				   .threads = 1 + n % 3 };
		size_t count = n / 2 == 2 ? ARRAY_SIZE(legs) : 6;

		for (size_t i = 0; i < count; i++)
			legs[i] = (struct leg){ .taps = 101 + i * 74 % 300,
						.decimation = decimations[n / 2],
						.tune_hz = i % 3 ? 0 : 100 * (int)i - 999,
						.flags = i % 2 ? DMARING_FILTER_ZERO_PHASE : 0 };
		try_bank(&run, legs, count);
		require(!strstr(run.path, "others"), "they do not share: %s", run.path);
	}
}

static int open_capped(struct dmaring_filter **filter, const char *cap)
{
	static const double values[300] = { 1 };

	setenv("DMARING_CPU", cap, 1);
	return dmaring_filter_open(
		filter, &(struct dmaring_stream){ .format = DMARING_CF32_LE, .channels = 1 },
		&(struct dmaring_filter_config){
			.taps = { .values = values, .count = ARRAY_SIZE(values) } },
		&(struct dmaring_engine_config){ .engine = DMARING_ENGINE_CPU });
}

TEST(the_environment_caps_the_instruction_set)
{
	static const char *const caps[][2] = { { "baseline", ", baseline," }, { "fftw", "FFTW" } };
	struct dmaring_filter *filter;

	for (size_t i = 0; i < ARRAY_SIZE(caps); i++) {
		assert_ok(open_capped(&filter, caps[i][0]));
		assert_non_null(strstr(dmaring_filter_info(filter)->path, caps[i][1]));
		dmaring_filter_close(filter);
	}
	assert_ok(open_capped(&filter, "avx2"));
	assert_null(strstr(dmaring_filter_info(filter)->path, "avx512"));
	dmaring_filter_close(filter);
	assert_fails(open_capped(&filter, "mmx"), EINVAL, "DMARING_CPU is \"mmx\"");
	unsetenv("DMARING_CPU");
}

RUN_TESTS(cmocka_unit_test(each_method_keeps_the_bound),
	  cmocka_unit_test(each_method_finds_a_nan_in_input_that_it_does_not_copy),
	  cmocka_unit_test(long_sums_of_equal_terms_keep_the_bound),
	  cmocka_unit_test(no_frame_of_any_width_is_read_or_written_past_its_end),
	  cmocka_unit_test(outputs_that_share_a_transform_keep_their_own_taps_and_delay),
	  cmocka_unit_test(the_environment_caps_the_instruction_set))
