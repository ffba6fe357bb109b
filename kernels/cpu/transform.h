/* SPDX-License-Identifier: MIT */
/*
 * Transforms in place, which never put their bins in order.
 *
 * Take N samples as a polynomial. Its bins are its remainders by the factors of z^N - 1, and each
 * pass splits every remainder into 4 or 8 of that much lower degree: a tree, whose nodes each have
 * one set of twiddles. split() takes the first step, of radix LANES, and transposes, so that each
 * lane has a subtree to itself and no later pass moves anything between lanes. In the end, lane l
 * of row r has bin l + LANES * (r with its bits reversed). So the aliases that decimation sums are
 * in adjacent rows, and their sums are in the right order for a shorter inverse.
 *
 * The tree is walked depth first, so a subtree that fits a cache is finished there. convolve()
 * multiplies at each leaf and starts the inverse while the leaf is still in registers.
 *
 * For decimation by D, the lanes can be the input's D phases instead. Each is filtered at the
 * output's rate and all are summed, which takes log2(D) fewer stages and works for any D.
 */
#ifndef DMARING_CPU_TRANSFORM_H
#define DMARING_CPU_TRANSFORM_H

#include "butterfly.h"

/* A subtree of this size is done a level at a time. */
#define SUBTREE_BYTES 8192

enum pass {
	PASS_FORWARD,
	PASS_PHASES, /* forward, with the same twiddles in all lanes */
	PASS_INVERSE,
	PASS_PRODUCT, /* inverse, of a product that it makes as it loads */
	PASS_CONVOLVE, /* of leaves: forward, product and inverse, in registers */
};

INLINE bool is_leaf_only(enum pass pass)
{
	return pass == PASS_PRODUCT || pass == PASS_CONVOLVE;
}

INLINE void prefetch_step(struct prefetch *prefetch, unsigned int rows)
{
	UNROLLED
	for (unsigned int i = 0; i < rows * sizeof(struct row); i += PREFETCH_BYTES) {
		UNROLLED
		for (unsigned int n = 0; n < 2; n++) {
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): it may point at nothing */
			__builtin_prefetch((const void *)prefetch->at[n], 0, 2);
			prefetch->at[n] += prefetch->step[n];
		}
	}
}

/* A node's twiddles. Those of radix 4 fit in registers. */
struct node {
	const float *table;
	struct row held[3];
};

INLINE struct row load_twiddle(const float *table, unsigned int leg, enum pass pass)
{
	if (pass == PASS_PHASES)
		return row_all(table[2 * leg - 2], table[2 * leg - 1]);
	return row_load((const struct row *)table + leg - 1);
}

INLINE struct row twiddle(const struct node *node, unsigned int leg, unsigned int radix,
			  enum pass pass)
{
	return radix == 4 ? node->held[leg - 1] : load_twiddle(node->table, leg, pass);
}

INLINE void forward_butterfly(struct row *to, const struct row *rows, size_t stride,
			      const struct node *node, unsigned int radix, enum pass pass)
{
	unsigned int half = radix / 2;
	struct row x[8];

	UNROLLED
	for (unsigned int i = 0; i < radix; i++) {
		unsigned int leg = i / 2 + i % 2 * half;

		x[leg] = row_load(rows + leg * stride);
		if (leg)
			x[leg] = row_mul(x[leg], twiddle(node, leg, radix, pass));
		if (leg >= half)
			radix2(&x[leg - half], &x[leg]);
	}
	UNROLLED
	for (unsigned int i = 0; i < radix; i++) {
		if (i % half == 0)
			finish_half(x, radix, i / half);
		row_store(to + i * stride, x[i]);
	}
}

INLINE void inverse_butterfly(struct row *rows, const struct row *from, const struct row *response,
			      size_t stride, const struct node *node, unsigned int radix,
			      enum pass pass)
{
	unsigned int half = radix / 2;
	struct row x[8];

	UNROLLED
	for (unsigned int i = 0; i < radix; i++) {
		unsigned int bin = reversed(i, radix);

		x[bin] = row_load(from + i * stride);
		if (pass != PASS_INVERSE)
			x[bin] = row_mul(x[bin], row_load(response + i));
		x[bin] = row_swap(x[bin]);
		if (bin >= half)
			radix2(&x[bin - half], &x[bin]);
	}
	UNROLLED
	for (unsigned int i = 0; i < radix; i++) {
		unsigned int leg = reversed(i, radix);

		if (i % half == 0)
			finish_half(x, radix, i / half);
		if (leg)
			x[i] = row_mul(x[i], twiddle(node, leg, radix, pass));
		row_store(rows + leg * stride, row_swap(x[i]));
	}
}

struct walk {
	const struct tree *tree;
	struct row *rows;
	const struct row *bins, *response; /* whose product the inverse starts from, or NULL */
	struct prefetch *prefetch;
};

INLINE void run_nodes(const struct walk *walk, const float *table, size_t first, size_t count,
		      size_t stride, unsigned int radix, enum pass pass)
{
	size_t node_floats = (radix - 1) * (pass == PASS_PHASES ? 2 : 2 * LANES);
	const struct row *bins = walk->bins, *response = walk->response;
	struct row *rows = walk->rows + first, *end = rows + count;
	struct prefetch prefetch = *walk->prefetch;

	table += (first >> __builtin_ctzl(radix * stride)) * node_floats;
	for (; rows < end; rows += (radix - 1) * stride, table += node_floats, first += radix) {
		struct row *stop = rows + stride, leaf[8];
		struct node node;

		node.table = table;
		UNROLLED
		for (unsigned int leg = 1; leg < 4; leg++) {
			if (radix == 4)
				node.held[leg - 1] = load_twiddle(table, leg, pass);
		}
		do {
			prefetch_step(&prefetch, radix);
			if (pass == PASS_CONVOLVE)
				forward_butterfly(leaf, rows, 1, &node, radix, pass);
			if (is_leaf_only(pass))
				inverse_butterfly(rows, pass == PASS_CONVOLVE ? leaf : bins + first,
						  response + first, 1, &node, radix, pass);
			else if (pass == PASS_INVERSE)
				inverse_butterfly(rows, rows, NULL, stride, &node, radix, pass);
			else
				forward_butterfly(rows, rows, stride, &node, radix, pass);
		} while (++rows < stop);
	}
	walk->prefetch->at[0] = prefetch.at[0];
	walk->prefetch->at[1] = prefetch.at[1];
}

/* One level, for @count rows from number @first. */
#define DEFINE_LEVEL(name, pass)                                                                   \
	OUTLINE void name(const struct walk *walk, unsigned int level, size_t first, size_t count) \
	{                                                                                          \
		const float *table = walk->tree->twiddles[level];                                  \
		size_t stride = walk->tree->stride[level];                                         \
                                                                                                   \
		if (walk->tree->radix[level] == 8)                                                 \
			run_nodes(walk, table, first, count, is_leaf_only(pass) ? 1 : stride, 8,   \
				  pass);                                                           \
		else if (is_leaf_only(pass) || stride == 1)                                        \
			run_nodes(walk, table, first, count, 1, 4, pass);                          \
		else                                                                               \
			run_nodes(walk, table, first, count, stride, 4, pass);                     \
	}

DEFINE_LEVEL(level_forward, PASS_FORWARD)
DEFINE_LEVEL(level_phases, PASS_PHASES)
DEFINE_LEVEL(level_inverse, PASS_INVERSE)
DEFINE_LEVEL(level_product, PASS_PRODUCT)
DEFINE_LEVEL(level_convolve, PASS_CONVOLVE)

typedef void level_pass(const struct walk *walk, unsigned int level, size_t first, size_t count);

/* How many of @count rows to descend into at a time, where a node has @node_rows. */
static size_t subtree_rows(size_t count, size_t node_rows)
{
	size_t most = SUBTREE_BYTES / sizeof(struct row);

	return count <= most ? count : node_rows > most ? node_rows : most;
}

/* Applies @down, unless NULL, from @level to the leaves; then the inverse passes if @returns. */
static void descend(const struct walk *walk, unsigned int level, size_t first, size_t count,
		    level_pass *down, bool returns)
{
	size_t stride = walk->tree->stride[level], chunk = subtree_rows(count, stride);

	if (stride == 1 && down && returns) {
		level_convolve(walk, level, first, count);
		return;
	}
	if (down)
		down(walk, level, first, count);
	for (size_t done = 0; stride > 1 && done < count; done += chunk)
		descend(walk, level + 1, first + done, chunk, down, returns);
	if (returns)
		(stride == 1 && walk->response ? level_product : level_inverse)(walk, level, first,
										count);
}

static void forward(const struct tree *tree, float *rows, struct prefetch *prefetch)
{
	struct walk walk = { tree, (struct row *)rows, NULL, NULL, prefetch };

	descend(&walk, 0, 0, tree->rows, level_forward, false);
}

static void inverse(const struct tree *tree, float *rows, const float *bins, const float *response,
		    struct prefetch *prefetch)
{
	struct walk walk = { tree, (struct row *)rows, (const struct row *)bins,
			     (const struct row *)response, prefetch };

	descend(&walk, 0, 0, tree->rows, NULL, true);
}

static void convolve(const struct tree *tree, float *rows, const float *response,
		     struct prefetch *prefetch)
{
	struct walk walk = { tree, (struct row *)rows, (const struct row *)rows,
			     (const struct row *)response, prefetch };

	descend(&walk, 0, 0, tree->rows, level_forward, true);
}

static void multiply(const float *rows, const float *response, size_t count, size_t fold,
		     float *product, bool adds)
{
	const struct row *x = (const struct row *)rows, *h = (const struct row *)response;

	for (size_t i = 0; i < count; i++) {
		struct row sum = row_mul(row_load(x++), row_load(h++));

		for (size_t alias = 1; alias < fold; alias++)
			sum = row_add_product(sum, row_load(x++), row_load(h++));
		if (adds)
			sum = row_add(sum, row_load((struct row *)product + i));
		row_store((struct row *)product + i, sum);
	}
}

/* The root of a tree of phases has no twiddles, and reads the samples where they are. */
INLINE void root_as(const struct walk *walk, const float *re, const float *im, size_t decimation,
		    unsigned int radix, bool interleaved)
{
	size_t stride = walk->tree->stride[0];
	struct prefetch prefetch = *walk->prefetch;
	struct row *rows = walk->rows;

	for (size_t at = 0; at < stride; at++) {
		struct row x[8];

		prefetch_step(&prefetch, radix);
		UNROLLED
		for (unsigned int i = 0; i < radix; i++)
			x[i] = load_samples(re, im, (at + i * stride) * decimation, interleaved);
		butterfly(x, radix);
		UNROLLED
		for (unsigned int i = 0; i < radix; i++)
			row_store(rows + at + i * stride, x[i]);
	}
	*walk->prefetch = prefetch;
}

static void forward_phases(const struct tree *tree, const float *re, const float *im,
			   size_t decimation, float *rows, struct prefetch *prefetch)
{
	struct walk walk = { tree, (struct row *)rows, NULL, NULL, prefetch };
	size_t chunk = subtree_rows(tree->rows, tree->stride[0]);

	if (im)
		root_as(&walk, re, im, decimation, PHASES_ROOT_RADIX, false);
	else
		root_as(&walk, re, NULL, decimation, PHASES_ROOT_RADIX, true);
	for (size_t first = 0; first < tree->rows; first += chunk)
		descend(&walk, 1, first, chunk, level_phases, false);
}

/* Lane i is the sum of the products in row i, over all lanes and @columns columns. */
INLINE struct row sum_products(const struct row *rows, const struct row *response, size_t columns,
			       size_t pitch)
{
	vec re[LANES], im[LANES];

	/* Four rows at a time: enough sums to overlap, and few enough for the registers. */
	UNROLLED
	for (unsigned int first = 0; first < LANES; first += 4) {
		const struct row *x = rows + first, *h = response + first * columns;
		struct row sums[4];

		UNROLLED
		for (unsigned int i = 0; i < 4; i++)
			sums[i] = row_mul(row_load(x + i), row_load(h + i));
		for (size_t column = 1; column < columns; column++) {
			x += pitch;
			h += 4;
			UNROLLED
			for (unsigned int i = 0; i < 4; i++)
				sums[i] =
					row_add_product(sums[i], row_load(x + i), row_load(h + i));
		}
		re[first / 4] = sum_in_quads(sums[0].re, sums[1].re, sums[2].re, sums[3].re);
		im[first / 4] = sum_in_quads(sums[0].im, sums[1].im, sums[2].im, sums[3].im);
	}
	return (struct row){ sum_quads(re), sum_quads(im) };
}

INLINE void store_sums(vec values[LANES], vec *sum, vec *carry)
{
	transpose(values);
	UNROLLED
	for (unsigned int i = 0; i < LANES; i++) {
		if (carry)
			kahan_add(&sum[2 * i], &carry[2 * i], values[i]);
		else
			sum[2 * i] = values[i];
	}
}

/* The lanes of a row of the inverse are a column's bins that lie count / LANES rows apart. */
static void multiply_phases(const float *rows, const float *response, size_t count, size_t columns,
			    float *sum, float *carry)
{
	size_t chunk = count / LANES;

	for (size_t at = 0; at < chunk; at += LANES) {
		vec re[LANES], im[LANES];

		for (unsigned int lane = 0; lane < LANES; lane++) {
			size_t first = reversed(lane, LANES) * chunk + at;
			struct row total = sum_products((const struct row *)rows + first,
							(const struct row *)response +
								(at + lane) * LANES * columns,
							columns, column_pitch(count));

			re[lane] = total.re;
			im[lane] = total.im;
		}
		store_sums(re, (vec *)sum + 2 * at, carry ? (vec *)carry + 2 * at : NULL);
		store_sums(im, (vec *)sum + 2 * at + 1, carry ? (vec *)carry + 2 * at + 1 : NULL);
	}
}

#endif /* DMARING_CPU_TRANSFORM_H */
