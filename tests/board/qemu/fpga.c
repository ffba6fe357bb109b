// SPDX-License-Identifier: GPL-2.0-or-later
/* The FPGA of every board: four streams, one for each kind that the binding can describe. */
#include "qemu/osdep.h"

#include "hw/irq.h"
#include "hw/qdev-core.h"
#include "qemu/error-report.h"

#include "bench-regs.h"
#include "bench.h"
#include "fifo.h"
#include "fpga.h"
#include "tree.h"

#define STREAM_STRIDE 0x1000
#define WINDOWS 0x8000
#define FPGA_BYTES 0x10000
#define NO_GPIO (-1)

static const struct {
	bool reference_core;
	uint32_t port_bytes;
	int enable_gpio;
	int reset_gpio;
} wiring[BENCH_STREAMS] = {
	{ true, 4, NO_GPIO, NO_GPIO },
	{ false, 4, 2, 3 },
	{ false, 2, 4, NO_GPIO },
	{ false, 4, NO_GPIO, NO_GPIO },
};

struct fpga {
	MemoryRegion bus;
	struct fifo fifos[BENCH_STREAMS];
};

struct fifo *fpga_fifo(MemoryRegion *fpga, int stream)
{
	return &container_of(fpga, struct fpga, bus)->fifos[stream];
}

static void enable_line(void *fifo, int line, int level)
{
	fifo_set_enable(fifo, level);
}

static void reset_line(void *fifo, int line, int level)
{
	if (level)
		fifo_reset(fifo);
}

/* The core's sizes are parameters of its Verilog, which the tree repeats. */
static void size_core(struct fifo *fifo, int stream)
{
	fifo->depth_bytes = tree_stream_cell(stream, "dmaring,fifo-bytes", FIFO_DEPTH_BYTES);
	fifo->pack_bytes = tree_stream_cell(stream, "dmaring,burst-bytes", FIFO_PACK_BYTES);
	/* For a tree that is wrong about it on purpose. */
	fifo->pack_bytes = tree_stream_cell(stream, "bench,burst-bytes", fifo->pack_bytes);
	if (!fifo->pack_bytes || fifo->depth_bytes > FIFO_MAX_DEPTH_BYTES) {
		error_report("stream %d needs a burst, and a FIFO of at most %d bytes", stream,
			     FIFO_MAX_DEPTH_BYTES);
		exit(EXIT_FAILURE);
	}
}

MemoryRegion *fpga_create(const qemu_irq *requests, uint32_t pack_words, DeviceState *gpio)
{
	struct fpga *whole = g_new0(struct fpga, 1);
	MemoryRegion *fpga = &whole->bus;
	struct fifo *fifos = whole->fifos;

	memory_region_init(fpga, NULL, "dmaring.fpga", FPGA_BYTES);
	for (hwaddr i = 0; i < BENCH_STREAMS; i++) {
		struct fifo *fifo = &fifos[i];
		uint32_t pack_bytes = MIN(pack_words * wiring[i].port_bytes, FIFO_PACK_BYTES);

		fifo_init(fifo, requests[i], pack_bytes, wiring[i].reference_core);
		if (wiring[i].reference_core)
			size_core(fifo, (int)i);
		fifo->interrupts = tree_stream_cell((int)i, "interrupts", UINT32_MAX) != UINT32_MAX;
		memory_region_add_subregion(fpga, i * STREAM_STRIDE, &fifo->registers);
		memory_region_add_subregion(fpga, WINDOWS + i * FIFO_WINDOW_BYTES, &fifo->window);
		if (wiring[i].reset_gpio != NO_GPIO)
			qdev_connect_gpio_out(gpio, wiring[i].reset_gpio,
					      qemu_allocate_irq(reset_line, fifo, 0));
		if (wiring[i].enable_gpio != NO_GPIO)
			qdev_connect_gpio_out(gpio, wiring[i].enable_gpio,
					      qemu_allocate_irq(enable_line, fifo, 0));
		else if (!wiring[i].reference_core)
			fifo_set_enable(fifo, true);
	}
	bench_create(fifos);
	return fpga;
}
