/* SPDX-License-Identifier: MIT */
/*
 * What the shared object of tests/fpga/verilated/ gives QEMU: the Verilog core, between a converter
 * and a GPMC. Its clocks run only within these calls, which must not be nested.
 */
#ifndef DMARING_VERILATED_CORE_H
#define DMARING_VERILATED_CORE_H

#include <stdbool.h>
#include <stdint.h>

#define VERILATED_CORE_SYMBOL "verilated_core"

struct verilated_core {
	/* Resets it. @timing_ps is asked for each time of the GPMC's binding, such as "oe-on". */
	void (*power_on)(uint32_t (*timing_ps)(const char *name));

	/* Offers a frame of one word, and returns whether sample_ready was high. */
	bool (*send)(uint32_t word);
	/* Waits until the frames that were sent have been kept or dropped. */
	void (*settle)(void);

	/* One bus cycle. The address is in bytes. */
	uint16_t (*read)(uint32_t address);
	void (*write)(uint32_t address, uint16_t data);

	/* The request pin, and whether it has fallen since the last call. */
	bool (*request)(bool *fell);
	uint64_t (*accepted_bytes)(void);
};

#endif /* DMARING_VERILATED_CORE_H */
