// SPDX-License-Identifier: MIT
#include "io/ratio.h"

#include <math.h>

struct dmaring_span dmaring_ratio_gap(struct ratio ratio, uint64_t first, uint64_t end)
{
	uint64_t index = dmaring_ratio_ceil(ratio, end), start = dmaring_ratio_ceil(ratio, first);

	return (struct dmaring_span){ .index = index, .lost = index - start };
}

int64_t dmaring_ratio_wall_ns(struct ratio ratio, const struct timestamp *input, uint64_t index,
			      double rate_hz)
{
	uint64_t remainder,
		position = dmaring_ratio_divide(ratio_inverse(ratio), index, &remainder);
	/* The whole parts are subtracted as integers, since a double cannot hold a large index. */
	double frames =
		(double)(int64_t)(position - input->index) + (double)remainder / (double)ratio.up;
	double later_ns;

	if (!input->wall_ns || rate_hz == 0)
		return 0;
	later_ns = rint(frames * 1e9 / ratio_scale(ratio_inverse(ratio), rate_hz));
	return (int64_t)((uint64_t)input->wall_ns +
			 (uint64_t)(int64_t)fmax(-0x1p61, fmin(later_ns, 0x1p61)));
}
