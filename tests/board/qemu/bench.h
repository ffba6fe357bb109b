/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_BENCH_H
#define DMARING_BENCH_H

struct fifo;

/* @fifos has BENCH_STREAMS elements. */
void bench_create(struct fifo *fifos);

/* A second of the guest's lasts this many of QEMU's, and the signals slow down to match. */
extern uint32_t bench_clock_stretch;

#endif /* DMARING_BENCH_H */
