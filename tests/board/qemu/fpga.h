/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_FPGA_H
#define DMARING_FPGA_H

#include "exec/memory.h"

#define FPGA_ANY_WORDS UINT16_MAX

/*
 * Returns what the FPGA shows to the bus, and maps the test bench. Stream N raises @requests[N]
 * while it holds @pack_words of its port's width, or FIFO_PACK_BYTES if that is less; the
 * reference core for each of the tree's bursts. The enable and reset lines are outputs 2 to 4 of
 * @gpio.
 */
MemoryRegion *fpga_create(const qemu_irq *requests, uint32_t pack_words, DeviceState *gpio);

/* For a DMA controller that is part of the FPGA. @fpga is what fpga_create() returned. */
struct fifo *fpga_fifo(MemoryRegion *fpga, int stream);

#endif /* DMARING_FPGA_H */
