/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_BENCH_H
#define DMARING_BENCH_H

struct fifo;

/* @fifos has BENCH_STREAMS elements. */
void bench_create(struct fifo *fifos);

#endif /* DMARING_BENCH_H */
