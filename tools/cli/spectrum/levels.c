// SPDX-License-Identifier: MIT
/* The level and colour scales that both views use. */
#include "spectrum/spectrum.h"

#include <math.h>

#define MIN_POWER 1e-20f
#define STEP_DB 10
#define MIN_RANGE_DB 40
#define MAX_RANGE_DB 140

float decibels(float power)
{
	return 10 * log10f(power + MIN_POWER);
}

void max_per_column(const float *values, size_t count, float *columns, size_t column_count)
{
	double step = (double)(count - 1) / (double)column_count;

	for (size_t column = 0; column < column_count; column++) {
		size_t first = (size_t)((double)column * step + 0.5);
		size_t end = column + 1 < column_count ?
				     (size_t)((double)(column + 1) * step + 0.5) :
				     count;

		columns[column] = values[first];
		for (size_t i = first + 1; i < end; i++)
			columns[column] = values[i] > columns[column] ? values[i] : columns[column];
	}
}

struct axis level_axis(const struct analyser *analyser, const float *power)
{
	size_t below[MAX_RANGE_DB / STEP_DB + 1] = { 0 }, steps = ARRAY_SIZE(below) - 1;
	size_t count = analyser->bins;
	double top = -INFINITY;

	if (analyser->levels.label)
		return analyser->levels;
	for (size_t i = 0; i < count; i++)
		top = fmax(top, STEP_DB * ceil((decibels(power[i]) + 1.0) / STEP_DB));
	for (size_t i = 0; i < count; i++)
		below[(size_t)fmin((top - decibels(power[i])) / STEP_DB, (double)steps)]++;
	/* The weakest tenth of the bins is taken for the noise. */
	for (size_t weak = below[steps]; steps && weak <= count / 10; weak += below[steps])
		steps--;
	return (struct axis){
		.first =
			top - fmin(fmax((double)(steps + 1) * STEP_DB, MIN_RANGE_DB), MAX_RANGE_DB),
		.last = top,
		.label = LEVEL_LABEL,
	};
}

uint32_t heat_colour(const struct axis *levels, float power)
{
	/* No red, which marks gaps. */
	static const uint8_t stops[][3] = {
		{ 8, 8, 32 },	  { 40, 50, 130 },   { 30, 140, 150 },
		{ 110, 205, 90 }, { 255, 245, 110 },
	};
	size_t last = ARRAY_SIZE(stops) - 1;
	double share = (decibels(power) - levels->first) / (levels->last - levels->first);
	double position = fmin(fmax(share, 0), 0.9999) * (double)last;
	const uint8_t *below = stops[(int)position], *above = stops[(int)position + 1];
	uint32_t colour = 0;

	for (int i = 0; i < 3; i++)
		colour = colour << 8 |
			 (uint32_t)(below[i] + (above[i] - below[i]) * fmod(position, 1));
	return colour;
}
