/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_VERILOG_H
#define DMARING_VERILOG_H

#include "exec/memory.h"

/* Makes stream 0 of @fpga the Verilog core, if the device tree asks: see verilated.dtsi. */
void verilog_fit(MemoryRegion *fpga);

#endif /* DMARING_VERILOG_H */
