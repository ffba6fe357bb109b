/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_SDMA_H
#define DMARING_SDMA_H

#include "exec/hwaddr.h"

#define SDMA_INTERRUPTS 4

/* Maps a controller over QEMU's own at @base, and returns its request inputs by number. */
qemu_irq *sdma_create(hwaddr base, const qemu_irq *interrupts);

/* Whether the device tree makes those inputs take a rising edge instead of a level. */
bool sdma_takes_edges(void);

#endif /* DMARING_SDMA_H */
