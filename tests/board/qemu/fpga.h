/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_FPGA_H
#define DMARING_FPGA_H

#include "exec/memory.h"

/*
 * Returns what the FPGA shows to the bus, and maps the test bench. Stream N raises @requests[N]
 * while it holds @pack_bytes. The enable and reset lines are outputs 2 to 4 of @gpio.
 */
MemoryRegion *fpga_create(const qemu_irq *requests, uint32_t pack_bytes, DeviceState *gpio);

#endif /* DMARING_FPGA_H */
