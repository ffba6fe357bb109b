// SPDX-License-Identifier: MIT
/*
 * The integrator on the CPU. A task has a strip of channels and a piece of the job's frames. A
 * window that crosses from one piece to another is finished afterwards, from the pieces' sums.
 */
#include "core/error.h"
#include "cpu/channelize-kernels.h"
#include "dsp/cpu/group.h"
#include "dsp/cpu/stage.h"

#include <stdio.h>
#include <stdlib.h>

#define STRIP_CHANNELS 1024
/* Narrow frames are read several at a time, as one of about this many samples. */
#define JOINED_SAMPLES 64
/* A window of fewer samples than this does not repay the calls to the kernels. */
#define MIN_KERNEL_SAMPLES 64

struct integrator {
	const struct plan_output *output;
	const struct channelize_kernels *kernels;
	struct cpu_threads threads;
	bool is_complex;
	size_t channels, strips;
	size_t joined; /* frames that are read as one */
	double cycles; /* for a frame */
	/* For each piece but the first: the sums up to its first window's end, and of its last. */
	double *edges;

	/* For the current job. */
	const struct job *job;
	size_t frames, pieces, piece_frames;
	struct view out;
};

struct strip {
	const struct integrator *integrator;
	size_t first, channels;
};

static size_t most_pieces(const struct integrator *integrator)
{
	return div_up(integrator->threads.count, integrator->strips);
}

static const float *samples_at(const struct strip *strip, size_t frame)
{
	const struct integrator *integrator = strip->integrator;
	const struct job *job = integrator->job;

	return (const float *)view_at(&job->input.body, job->outputs->newest, 0) +
	       (frame * integrator->channels + strip->first) * (1 + integrator->is_complex);
}

static void add_frames(const struct strip *strip, size_t from, size_t to, double *sums)
{
	const struct integrator *integrator = strip->integrator;
	size_t channels = integrator->channels, width = integrator->joined * channels;
	size_t wide_frames = integrator->joined > 1 ? (to - from) / integrator->joined : 0;

	if (wide_frames > 1) {
		double wide[JOINED_SAMPLES * MAX_LANES];

		memset(wide, 0, width * sizeof(*wide));
		integrator->kernels->add_powers(wide, width, samples_at(strip, from),
						integrator->is_complex, wide_frames, width);
		from += wide_frames * integrator->joined;
		integrator->kernels->add_powers(wide, (to - from) * channels,
						samples_at(strip, from), integrator->is_complex, 1,
						0);
		for (; width > channels; width /= 2) {
			for (size_t i = 0; i < width / 2; i++)
				wide[i] += wide[i + width / 2];
		}
		for (size_t i = 0; i < channels; i++)
			sums[i] += wide[i];
		return;
	}
	integrator->kernels->add_powers(sums, strip->channels, samples_at(strip, from),
					integrator->is_complex, to - from, channels);
}

/* Sets @sums to 0 again. */
static void store_means(const struct strip *strip, size_t window, double *sums)
{
	const struct integrator *integrator = strip->integrator;
	const struct view *out = &integrator->out;
	double scale = 1 / (double)integrator->output->ratio.down;
	float means[STRIP_CHANNELS];

	integrator->kernels->take_means(sums, strip->channels, scale,
					out->planar ? means :
						      (float *)view_at(out, window, strip->first));
	for (size_t i = 0; out->planar && i < strip->channels; i++)
		*(float *)view_at(out, window, strip->first + i) = means[i];
}

static always_inline void store_short_windows(const struct strip *strip, size_t from, size_t window,
					      size_t count, bool is_complex)
{
	const struct view out = strip->integrator->out;
	size_t length = strip->integrator->output->ratio.down, channels = strip->channels;
	const float *in = samples_at(strip, from);
	double scale = 1 / (double)length;

	for (size_t i = 0; i < count; i++) {
		for (size_t channel = 0; channel < channels; channel++) {
			double sum = 0;

			for (size_t n = i * length; n < (i + 1) * length; n++)
				sum += power_at(in, n * channels + channel, is_complex);
			*(float *)view_at(&out, window + i, channel) = mean_of(sum, scale);
		}
	}
}

/* With windows of one frame, adjacent samples make adjacent means, whatever their channels. */
static void store_powers(const struct strip *strip, size_t from, size_t window, size_t count,
			 double *sums)
{
	const struct integrator *integrator = strip->integrator;
	size_t step = STRIP_CHANNELS / strip->channels;

	for (size_t done = 0; done < count; done += step) {
		size_t samples = min_u64(step, count - done) * strip->channels;

		integrator->kernels->add_powers(sums, samples, samples_at(strip, from + done),
						integrator->is_complex, 1, 0);
		integrator->kernels->take_means(
			sums, samples, 1, (float *)view_at(&integrator->out, window + done, 0));
	}
}

/* Makes @count whole windows. @sums is 0, before and after. */
static void store_windows(const struct strip *strip, size_t from, size_t window, size_t count,
			  double *sums)
{
	const struct integrator *integrator = strip->integrator;
	uint64_t length = integrator->output->ratio.down;

	if (length == 1 && integrator->channels < MIN_KERNEL_SAMPLES && !integrator->out.planar) {
		store_powers(strip, from, window, count, sums);
	} else if (length * integrator->channels >= MIN_KERNEL_SAMPLES) {
		for (size_t i = 0; i < count; i++, from += length) {
			add_frames(strip, from, from + length, sums);
			store_means(strip, window + i, sums);
		}
	} else if (integrator->is_complex) {
		store_short_windows(strip, from, window, count, true);
	} else {
		store_short_windows(strip, from, window, count, false);
	}
}

/* How many windows the job's frames before @frame complete. */
static size_t windows_before(const struct integrator *integrator, size_t frame)
{
	return (integrator->job->outputs->remainder + frame) / integrator->output->ratio.down;
}

static size_t piece_start(const struct integrator *integrator, size_t piece)
{
	return min_u64(piece * integrator->piece_frames, integrator->frames);
}

static double *edge_sums(const struct strip *strip, size_t piece, bool is_last)
{
	const struct integrator *integrator = strip->integrator;

	return integrator->edges + (2 * (piece - 1) + is_last) * integrator->channels +
	       strip->first;
}

static struct strip strip_of(const struct integrator *integrator, size_t number)
{
	size_t first = number * STRIP_CHANNELS;

	return (struct strip){ integrator, first,
			       min_u64(STRIP_CHANNELS, integrator->channels - first) };
}

static void integrate_piece(void *context, size_t task, unsigned int worker)
{
	const struct integrator *integrator = context;
	const struct job *job = integrator->job;
	const struct strip strip = strip_of(integrator, task % integrator->strips);
	size_t piece = task / integrator->strips, bytes = strip.channels * sizeof(double);
	size_t from = piece_start(integrator, piece), to = piece_start(integrator, piece + 1);
	size_t window = windows_before(integrator, from), end = windows_before(integrator, to);
	uint64_t length = integrator->output->ratio.down, filled = job->outputs->remainder;
	_Alignas(CACHE_LINE_BYTES) double sums[STRIP_CHANNELS] = { 0 };

	(void)worker;
	if (!piece && filled)
		memcpy(sums, job->input.sums + strip.first, bytes);
	if (window < end) {
		size_t whole_from = (window + 1) * length - filled;

		add_frames(&strip, from, whole_from, sums);
		if (piece) {
			memcpy(edge_sums(&strip, piece, false), sums, bytes);
			memset(sums, 0, bytes);
		} else {
			store_means(&strip, window, sums);
		}
		store_windows(&strip, whole_from, window + 1, end - window - 1, sums);
		from = end * length - filled;
	}
	add_frames(&strip, from, to, sums);
	memcpy(piece ? edge_sums(&strip, piece, true) : job->input.next_sums + strip.first, sums,
	       bytes);
}

/* Carries the first piece's last sums through the other pieces. */
static void join_pieces(const struct strip *strip)
{
	const struct integrator *integrator = strip->integrator;
	double *sums = integrator->job->input.next_sums + strip->first;

	for (size_t piece = 1; piece < integrator->pieces; piece++) {
		size_t window = windows_before(integrator, piece_start(integrator, piece));
		bool ends = window < windows_before(integrator, piece_start(integrator, piece + 1));
		const double *edge = edge_sums(strip, piece, !ends);

		for (size_t i = 0; i < strip->channels; i++)
			sums[i] += edge[i];
		if (!ends)
			continue;
		store_means(strip, window, sums);
		memcpy(sums, edge_sums(strip, piece, true), strip->channels * sizeof(*sums));
	}
}

static int integrator_run(void *state, const struct job *job)
{
	struct integrator *integrator = state;
	double cycles;

	if (!job->outputs->response)
		return 0;
	integrator->job = job;
	integrator->out = job->outputs->view;
	integrator->frames = job->input.body.frames - job->outputs->newest;
	cycles = integrator->cycles * (double)integrator->frames;
	integrator->piece_frames =
		div_up(integrator->frames, cycles > MIN_POOL_CYCLES ? most_pieces(integrator) : 1);
	integrator->pieces = div_up(integrator->frames, integrator->piece_frames);
	run_tasks(&integrator->threads, integrate_piece, integrator,
		  integrator->pieces * integrator->strips, cycles);
	for (size_t i = 0; i < integrator->strips; i++) {
		const struct strip strip = strip_of(integrator, i);

		join_pieces(&strip);
	}
	return 0;
}

/* Fitted to measurements, as in cost.c. */
static double frame_cycles(const struct integrator *integrator, unsigned int lanes)
{
	double channels = (double)integrator->channels;
	double length = (double)integrator->output->ratio.down;
	double sample = (1 + integrator->is_complex) * (0.25 + 2.0 / lanes);

	if (length > 1 && length * channels < MIN_KERNEL_SAMPLES)
		return channels * (2 + 4 / length);
	return channels * (sample + 1 / length) + (length > 1 ? 150 / length : 0);
}

static int integrator_open(void **state, const struct plan_output *output,
			   const struct cpu_threads *threads, struct cpu_stage_info *info)
{
	struct integrator *integrator = *state = calloc(1, sizeof(*integrator));
	size_t channels = output->inputs;
	const struct kernels *kernels;
	int ret;

	if (!integrator)
		return dmaring_fail_memory();
	ret = dmaring_cpu_kernels(&kernels, &(bool){ false });
	if (ret)
		return ret;
	*integrator = (struct integrator){
		.output = output,
		.kernels = kernels->channelize,
		.threads = *threads,
		.is_complex = output->plan->in.format & DMARING_FORMAT_COMPLEX,
		.joined = 1,
		.channels = channels,
		.strips = div_up(channels, STRIP_CHANNELS),
	};
	while (channels < JOINED_SAMPLES && (integrator->joined * channels < JOINED_SAMPLES / 2 ||
					     integrator->joined * channels % kernels->lanes))
		integrator->joined *= 2;
	integrator->edges = calloc(2 * most_pieces(integrator) * channels, sizeof(double));
	if (!integrator->edges)
		return dmaring_fail_memory();
	info->cycles = integrator->cycles = frame_cycles(integrator, kernels->lanes);
	snprintf(info->method, sizeof(info->method), "mean power");
	return 0;
}

static void integrator_close(void *state)
{
	struct integrator *integrator = state;

	free(integrator->edges);
	free(integrator);
}

const struct cpu_stage_ops dmaring_cpu_integrator = { integrator_open, integrator_run,
						      integrator_close };
