// SPDX-License-Identifier: MIT
/* The radix and the twiddles of each level of a transform. */
#include "kernels.h"

#include <math.h>
#include <stdlib.h>

/* Any root of unity is the product of one from each of two short tables, in float64. */
struct roots {
	unsigned int fine_bits;
	double (*fine)[2], (*coarse)[2];
};

static bool make_roots(struct roots *roots, size_t size)
{
	size_t count;

	roots->fine_bits = (__builtin_ctzl(size) + 1) / 2;
	count = (size_t)1 << roots->fine_bits;
	roots->fine = calloc(2 * count, sizeof(*roots->fine));
	if (!roots->fine)
		return false;
	roots->coarse = roots->fine + count;
	for (size_t i = 0; i < count; i++) {
		double angle = -2 * M_PI * (double)i / (double)size;

		sincos(angle, &roots->fine[i][1], &roots->fine[i][0]);
		sincos(angle * (double)count, &roots->coarse[i][1], &roots->coarse[i][0]);
	}
	return true;
}

static void root_at(const struct roots *roots, size_t power, float *re, float *im)
{
	const double *a = roots->fine[power & (((size_t)1 << roots->fine_bits) - 1)];
	const double *b = roots->coarse[power >> roots->fine_bits];

	*re = (float)(a[0] * b[0] - a[1] * b[1]);
	*im = (float)(a[0] * b[1] + a[1] * b[0]);
}

/* Radix 8 while it can be, since the upper levels are the ones that miss the cache. */
static void choose_radices(struct tree *tree, bool phases)
{
	for (size_t rest = tree->rows; rest > 1; tree->levels++) {
		unsigned int radix = rest == 4 || rest == 16 ? 4 : 8;

		if (phases && !tree->levels)
			radix = PHASES_ROOT_RADIX;
		rest /= radix;
		tree->radix[tree->levels] = radix;
		tree->stride[tree->levels] = rest;
	}
}

bool dmaring_tree_make(struct tree *tree, const struct kernels *kernels, size_t rows, bool phases)
{
	size_t lanes = phases ? 1 : kernels->lanes;
	struct roots roots;
	void *memory;
	float *to;

	*tree = (struct tree){ .rows = rows };
	if (posix_memalign(&memory, ROW_ALIGNMENT, 2 * rows * lanes * sizeof(float)))
		return false;
	if (!make_roots(&roots, rows * lanes)) {
		free(memory);
		return false;
	}
	tree->memory = to = memory;
	choose_radices(tree, phases);
	for (unsigned int level = 0; level < tree->levels; level++) {
		size_t stride = tree->stride[level], nodes = rows / stride / tree->radix[level];

		tree->twiddles[level] = to;
		for (size_t node = 0, bin = 0; node < nodes; node++) {
			for (size_t leg = 1; leg < tree->radix[level]; leg++, to += 2 * lanes) {
				for (size_t lane = 0; lane < lanes; lane++)
					root_at(&roots, (lane + lanes * bin) * leg * stride,
						&to[lane], &to[lanes + lane]);
			}
			bin = next_reversed(bin, nodes);
		}
	}
	free(roots.fine);
	return true;
}

void dmaring_tree_free(struct tree *tree)
{
	free(tree->memory);
	tree->memory = NULL;
}
