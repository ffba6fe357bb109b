/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_EDMA_H
#define DMARING_EDMA_H

#include "exec/hwaddr.h"

/* Maps a channel controller at @base, and returns its event inputs by channel. */
qemu_irq *edma_create(hwaddr base, qemu_irq completion, qemu_irq error);

#endif /* DMARING_EDMA_H */
