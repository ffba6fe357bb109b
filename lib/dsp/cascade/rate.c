// SPDX-License-Identifier: MIT
/* Checks a request for another rate, and designs the taps of the route that is chosen for it. */
#include "dsp/cascade/rate.h"

#include "core/error.h"
#include "core/util.h"
#include "dsp/cascade/route.h"
#include "dsp/decimal.h"
#include "dsp/taps/sinc.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAX_TERM (UINT64_C(1) << 62)
#define MIN_ATTENUATION_DB 20
/* A rate of this many digits was computed. Few such are by chance a fraction of small terms. */
#define COMPUTED_DIGITS UINT64_C(100000000000000)
#define SMALL_PRODUCT 1e13

/* The simple fraction that @rate_hz is rounded from, as after a decimation by 7; or 0 over 0. */
static struct ratio fraction_of(double rate_hz)
{
	double up = floor(rate_hz), down = 1, up_before = 1, down_before = 0, rest = rate_hz - up;

	while (up / down != rate_hz && rest != 0 && (up + 1) * down < SMALL_PRODUCT) {
		double whole = floor(1 / rest);
		double next_up = whole * up + up_before, next_down = whole * down + down_before;

		rest = 1 / rest - whole;
		up_before = up;
		down_before = down;
		up = next_up;
		down = next_down;
	}
	return up / down == rate_hz && up * down < SMALL_PRODUCT ?
		       (struct ratio){ (uint64_t)up, (uint64_t)down } :
		       (struct ratio){ 0, 0 };
}

/* @rate_hz is the result times 10 to the power of *@exponent. */
static struct ratio exact_rate(double rate_hz, int *exponent)
{
	struct ratio typed = { decimal_of(rate_hz, exponent), 1 }, fraction = fraction_of(rate_hz);

	if (typed.up < COMPUTED_DIGITS || !fraction.down)
		return typed;
	*exponent = 0;
	return fraction;
}

static int find_ratio(struct rate_plan *plan)
{
	int from_exponent, to_exponent;
	struct ratio ratio =
		dmaring_ratio_multiply(exact_rate(plan->to_hz, &to_exponent),
				       ratio_inverse(exact_rate(plan->from_hz, &from_exponent)));

	for (int power = to_exponent - from_exponent;
	     power && max_u64(ratio.up, ratio.down) < UINT64_MAX; power += power < 0 ? 1 : -1)
		ratio = dmaring_ratio_multiply(ratio, power > 0 ? (struct ratio){ 10, 1 } :
								  (struct ratio){ 1, 10 });
	plan->ratio = ratio;
	if (max_u64(ratio.up, ratio.down) < MAX_TERM)
		return 0;
	return dmaring_fail(
		EINVAL,
		"%.17g Hz over %.17g Hz has too many digits to be kept exactly. Give --out-rate with fewer",
		plan->to_hz, plan->from_hz);
}

static int check(const struct rate_plan *plan)
{
	double nyquist_hz = fmin(plan->from_hz, plan->to_hz) / 2;

	if (plan->from_hz == 0)
		return dmaring_fail(EINVAL, "--out-rate needs the input's rate. Give --rate");
	if (!(plan->to_hz > 0))
		return dmaring_fail(EINVAL, "--out-rate must be above 0 Hz, not %g", plan->to_hz);
	if (plan->to_hz > plan->from_hz * DMARING_MAX_UPSAMPLING)
		return dmaring_fail(
			EINVAL,
			"--out-rate of %.10g Hz is more than the limit of %d times the input's %.10g Hz",
			plan->to_hz, DMARING_MAX_UPSAMPLING, plan->from_hz);
	if (plan->from_hz > plan->to_hz * (double)DMARING_MAX_DOWNSAMPLING)
		return dmaring_fail(EINVAL,
				    "--out-rate of %.10g Hz is below the limit of 1/%" PRIu64
				    " of the input's %.10g Hz",
				    plan->to_hz, DMARING_MAX_DOWNSAMPLING, plan->from_hz);
	if (!(plan->transition_hz >= 0 && plan->transition_hz < nyquist_hz))
		return dmaring_fail(
			EINVAL,
			"--rate-transition must be above 0 and below the lower Nyquist frequency of %.10g Hz, not %.10g",
			nyquist_hz, plan->transition_hz);
	if (plan->attenuation_db != 0 && !(plan->attenuation_db >= MIN_ATTENUATION_DB &&
					   plan->attenuation_db <= DMARING_MAX_RATE_ATTENUATION_DB))
		return dmaring_fail(
			EINVAL,
			"--rate-attenuation must be from %d to %d dB, where float32 ends, not %g",
			MIN_ATTENUATION_DB, DMARING_MAX_RATE_ATTENUATION_DB, plan->attenuation_db);
	return 0;
}

/*
 * Puts the centre of a resampler's taps on a whole input frame, the second or later, with a zero at
 * each end. Each phase gets a gain of exactly 1, or an offset in the input would become tones.
 */
static int centre_taps(struct tap_buffer *buffer, size_t phases)
{
	size_t half = buffer->count / 2,
	       centre = max_u64(round_up_to(half + 1, phases), 2 * phases);
	struct tap_buffer centred = { 0 };
	int ret = dmaring_tap_buffer_reset(&centred, 2 * centre + 1);

	for (size_t k = 0; !ret && k < buffer->count; k++)
		centred.values[centre - half + k] = buffer->values[k];
	for (size_t phase = 0; !ret && phase < phases; phase++) {
		double sum = 0;

		for (size_t k = phase; k < centred.count; k += phases)
			sum += creal(centred.values[k]);
		for (size_t k = phase; k < centred.count; k += phases)
			centred.values[k] /= sum;
	}
	free(buffer->values);
	*buffer = centred;
	return ret;
}

static int design_stage(struct dmaring_stage *stage, const struct route_stage *wanted,
			double attenuation_db)
{
	const struct edge edge = { wanted->pass, wanted->stop, wanted->stop - wanted->pass, false };
	struct tap_buffer buffer = { 0 };
	int ret = dmaring_kaiser(&buffer, &(struct ideal){ wanted->phases, &edge, 1, false },
				 attenuation_db);

	*stage = (struct dmaring_stage){
		.kind = wanted->ratio.up > 1 ? DMARING_STAGE_RESAMPLE : DMARING_STAGE_FIR,
		.phases = wanted->phases,
		.up = wanted->ratio.up,
		.down = wanted->ratio.down,
		.is_planned = true,
	};
	if (!ret && stage->kind == DMARING_STAGE_RESAMPLE)
		ret = centre_taps(&buffer, wanted->phases);
	if (!ret)
		dmaring_tap_buffer_finish(&buffer, &stage->taps);
	free(buffer.values);
	return ret;
}

static int design(struct rate_plan *plan)
{
	struct rate_request request = {
		.ratio = plan->ratio,
		.stop = fmin(ratio_scale(plan->ratio, 1), 1) / 2,
		.attenuation_db =
			plan->attenuation_db != 0 ? plan->attenuation_db : DEFAULT_ATTENUATION_DB,
	};
	struct route route;
	int ret = 0;

	request.pass = plan->transition_hz != 0 ?
			       request.stop - plan->transition_hz / plan->from_hz :
			       request.stop * ANTI_ALIAS_PASS;
	route = dmaring_route_choose(&request);
	for (; !ret && plan->count < route.count; plan->count++) {
		const struct route_stage *stage = &route.stages[plan->count];

		ret = design_stage(
			&plan->stages[plan->count], stage,
			dmaring_route_attenuation(&route, stage, request.attenuation_db));
	}
	if (route.count && ret != -EINVAL)
		return ret;
	return dmaring_fail(
		EINVAL,
		"a --rate-transition of %.6g Hz at %g dB needs more taps than the limit of %d. Widen it",
		(request.stop - request.pass) * plan->from_hz, request.attenuation_db,
		DMARING_MAX_TAPS);
}

static int copy_stages(struct rate_plan *plan, const struct rate_plan *from)
{
	for (; plan->count < from->count; plan->count++) {
		const struct dmaring_stage *stage = &from->stages[plan->count];
		double *values = malloc(stage->taps.count * sizeof(*values));

		if (!values)
			return dmaring_fail_memory();
		plan->stages[plan->count] = *stage;
		plan->stages[plan->count].taps.values =
			memcpy(values, stage->taps.values, stage->taps.count * sizeof(*values));
	}
	return 0;
}

int dmaring_rate_plan_make(struct rate_plan *plan, double from_hz,
			   const struct dmaring_resampler *resampler,
			   const struct rate_plan *earlier)
{
	int ret;

	*plan = (struct rate_plan){ .from_hz = from_hz,
				    .to_hz = resampler->rate_hz,
				    .transition_hz = resampler->transition_hz,
				    .attenuation_db = resampler->attenuation_db };
	ret = check(plan);
	if (!ret)
		ret = find_ratio(plan);
	if (ret || plan->ratio.up == plan->ratio.down)
		return ret;
	if (earlier && earlier->from_hz == from_hz && earlier->to_hz == plan->to_hz &&
	    earlier->transition_hz == plan->transition_hz &&
	    earlier->attenuation_db == plan->attenuation_db)
		return copy_stages(plan, earlier);
	return design(plan);
}

void dmaring_rate_plan_free(struct rate_plan *plan)
{
	while (plan->count)
		dmaring_taps_free(&plan->stages[--plan->count].taps);
}
