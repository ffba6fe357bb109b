// SPDX-License-Identifier: MIT
/*
 * A route down begins with decimators whose transitions are wide: they need only keep aliases out
 * of the band that is left in the end. Then one stage has the sharp edge. That is a decimator if
 * the rest of the ratio is whole, and otherwise a resampler. A very sharp edge is cheaper in an FIR
 * stage, which can use transforms, at twice the lower rate. A route up makes the same choice.
 *
 * The costs are fixed, so that the route is the same on every machine and engine.
 */
#include "dsp/cascade/route.h"

#include "dsp/fftw.h"
#include "dsp/taps/sinc.h"

#include <math.h>

/* Cycles of an AVX-512 core, on complex samples: for an input frame, an output frame and a tap. */
#define INPUT_CYCLES 0.3
#define OUTPUT_CYCLES 5.0
#define TAP_CYCLES 0.14
#define RESAMPLER_INPUT_CYCLES 1.0
#define RESAMPLER_OUTPUT_CYCLES 7.0
#define RESAMPLER_TAP_CYCLES 0.2
#define INTERPOLATED_COST 2.0
/* For an input frame of an FIR stage, whatever its taps. A small odd decimation saves nothing. */
#define TRANSFORM_CYCLES 4.0
#define ODD_TRANSFORM_CYCLES 7.0
#define SMALL_DECIMATION 8
/* For each input frame of the route. These keep it short, and its tables in the cache. */
#define STAGE_CYCLES 0.01
#define LARGE_TABLE_CYCLES 3.0
/* And this keeps a whole ratio in decimators, which a GPU does best, if they are about as fast. */
#define NEEDLESS_RESAMPLER_CYCLES 0.2

#define SMALL_TABLE_TAPS 60000
#define LARGEST_TABLE_TAPS (0.8 * DMARING_MAX_TAPS)
#define MAX_FACTOR 64
/* The search is exhaustive for this last part of the ratio. */
#define SEARCHED_RATIO 4096
#define SEARCHED_STAGES 3
#define UNSEARCHED_FACTOR 16
/* Of a resampler's error, linear interpolation between its taps may make a quarter. */
#define INTERPOLATION_MARGIN_DB 12
/* A stage's ripple is at its worst only near its edge, so the errors add to less than their sum. */
#define ERROR_ALLOWANCE 1.8
/* The images of a tone that a resampler stops add up, and more of them behind a weak filter. */
#define IMAGES_MARGIN_DB(attenuation_db) ((attenuation_db) < 50 ? 6 : 3)
/* Once the rate has almost doubled, a tone and its image both lie at the edge of the next stage. */
#define TWINS_RATIO 1.9
#define TWINS_MARGIN_DB 6.1
/*
 * In cycles for a resampler's input frame. Giving its phases equal gains at DC distorts the signal,
 * unless the first image of DC is well inside its stop band.
 */
#define HIGHEST_STOP 0.9

struct search {
	const struct rate_request *request;
	struct route best;
};

/* A route so far. */
struct way {
	struct route route;
	struct ratio left;
	double rate; /* that it has reached, as a share of the input's */
};

double dmaring_route_attenuation(const struct route *route, const struct route_stage *stage,
				 double attenuation_db)
{
	bool stops_twins = stage > route->stages && stage->ratio.up == 1 &&
			   stage->ratio.down == 2 && ratio_scale(stage[-1].ratio, 1) > TWINS_RATIO;
	double errors = 0, margin_db = stops_twins ? TWINS_MARGIN_DB : 0;

	if (stage->ratio.up > 1)
		margin_db = IMAGES_MARGIN_DB(attenuation_db);
	for (size_t i = 0; i < route->count; i++)
		errors += route->stages[i].ratio.up > 1 ? 2 : 1;
	return attenuation_db + fmax(20 * log10(errors / ERROR_ALLOWANCE), margin_db);
}

/* Linear interpolation of a tone of f cycles a step is wrong by up to (2 pi f)^2 / 8. */
static uint32_t interpolated_phases(double highest, double attenuation_db)
{
	double error = pow(10, -(attenuation_db + INTERPOLATION_MARGIN_DB) / 20);

	return power_of_two_from((size_t)ceil(2 * M_PI * fmin(highest, 0.5) / sqrt(8 * error)) + 1);
}

static double fir_cycles(uint64_t decimation, double taps)
{
	bool is_odd = decimation % 2 && decimation > 1 && decimation < SMALL_DECIMATION;

	return INPUT_CYCLES + fmin((OUTPUT_CYCLES + taps * TAP_CYCLES) / (double)decimation,
				   is_odd ? ODD_TRANSFORM_CYCLES : TRANSFORM_CYCLES);
}

/* Sets the phases of @stage, and returns its cycles for one of its own input frames. */
static double fit(struct route_stage *stage, double attenuation_db, double *table_taps)
{
	double taps = dmaring_kaiser_count(stage->stop - stage->pass, attenuation_db);
	double cycles = RESAMPLER_OUTPUT_CYCLES + taps * RESAMPLER_TAP_CYCLES;
	uint32_t interpolated = interpolated_phases(stage->pass, attenuation_db);

	*table_taps = taps * (double)stage->ratio.up;
	stage->phases = stage->ratio.up;
	if (stage->ratio.up == 1)
		return fir_cycles(stage->ratio.down, taps);
	if (stage->ratio.up > interpolated && *table_taps > SMALL_TABLE_TAPS) {
		stage->phases = interpolated;
		*table_taps = taps * interpolated;
		cycles *= INTERPOLATED_COST;
	}
	return RESAMPLER_INPUT_CYCLES + ratio_scale(stage->ratio, cycles);
}

/* Adds a stage that stops from @stop, in cycles for an input frame of the route. */
static struct way extend(const struct rate_request *request, struct way way, struct ratio ratio,
			 double stop)
{
	struct route_stage *stage = &way.route.stages[way.route.count++];
	double table_taps;

	*stage = (struct route_stage){ ratio, 1, request->pass / way.rate, stop / way.rate };
	if (ratio.up > 1)
		stage->stop = fmin(stage->stop, HIGHEST_STOP);
	way.route.cycles +=
		STAGE_CYCLES + way.rate * fit(stage, request->attenuation_db, &table_taps);
	if (table_taps > SMALL_TABLE_TAPS)
		way.route.cycles += table_taps > LARGEST_TABLE_TAPS ? INFINITY : LARGE_TABLE_CYCLES;
	if (ratio.up > 1 && request->ratio.up == 1)
		way.route.cycles += NEEDLESS_RESAMPLER_CYCLES;
	way.left = dmaring_ratio_multiply(way.left, ratio_inverse(ratio));
	way.rate = ratio_scale(ratio, way.rate);
	return way;
}

/* Adds a stage whose aliases all fall above the band that is left in the end. */
static struct way extend_widely(const struct rate_request *request, struct way way,
				struct ratio ratio)
{
	return extend(request, way, ratio, ratio_scale(ratio, way.rate) - request->stop);
}

static void offer(struct search *search, struct way way)
{
	if (way.route.cycles < search->best.cycles)
		search->best = way.route;
}

/* NOLINTNEXTLINE(misc-no-recursion): it is at most SEARCHED_STAGES deep */
static void search_down(struct search *search, struct way way, int depth)
{
	const struct rate_request *request = search->request;
	struct ratio to_twice = dmaring_ratio_multiply(way.left, (struct ratio){ 2, 1 });

	if (way.route.cycles >= search->best.cycles)
		return;
	offer(search, extend(request, way, way.left, request->stop));
	if (to_twice.up > 1)
		offer(search, extend(request, extend_widely(request, way, to_twice),
				     (struct ratio){ 1, 2 }, request->stop));
	for (uint64_t factor = 2;
	     depth && factor <= MAX_FACTOR && factor <= (way.left.down - 1) / way.left.up; factor++)
		search_down(search, extend_widely(request, way, (struct ratio){ 1, factor }),
			    depth - 1);
}

/* One that divides the ratio's term keeps the resampler's table small, or makes it needless. */
static uint64_t unsearched_factor(struct ratio left)
{
	for (uint64_t factor = UNSEARCHED_FACTOR; factor <= MAX_FACTOR; factor++) {
		if (left.down % factor == 0)
			return factor;
	}
	return UNSEARCHED_FACTOR;
}

static void search_up(struct search *search, struct way way)
{
	const struct rate_request *request = search->request;

	offer(search, extend(request, way, way.left, request->stop));
	/* Nothing folds when the rate doubles, so that stage may leave images for the sharp one. */
	way = extend(request, way, (struct ratio){ 2, 1 }, HIGHEST_STOP);
	way = extend(request, way, RATIO_ONE, request->stop);
	if (way.left.up != way.left.down)
		way = extend(request, way, way.left, way.rate - request->stop);
	offer(search, way);
}

struct route dmaring_route_choose(const struct rate_request *request)
{
	struct search search = { request, { .cycles = INFINITY } };
	struct way way = { .left = request->ratio, .rate = 1 };

	if (way.left.up > way.left.down) {
		search_up(&search, way);
		return search.best;
	}
	while (way.left.down / way.left.up > SEARCHED_RATIO)
		way = extend_widely(request, way, (struct ratio){ 1, unsearched_factor(way.left) });
	search_down(&search, way, SEARCHED_STAGES);
	return search.best;
}
