/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_TURNS_H
#define DMARING_TURNS_H

/* Interleaves two CPUs under -icount. Returns the line to use in place of a CPU's @interrupt. */
qemu_irq turns_watch(qemu_irq interrupt);

#endif /* DMARING_TURNS_H */
