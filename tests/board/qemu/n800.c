// SPDX-License-Identifier: GPL-2.0-or-later
/* Wires four FPGA streams to the n800, as n800.dts describes them. */
#include "qemu/osdep.h"

#include "hw/arm/omap.h"
#include "hw/irq.h"
#include "hw/qdev-core.h"

#include "bench-regs.h"
#include "bench.h"
#include "fifo.h"
#include "n800.h"
#include "sdma.h"

#define SDMA_BASE 0x48056000
#define CHIP_SELECT 3
#define STREAM_STRIDE 0x1000
#define NO_GPIO (-1)

static const struct {
	bool reference_core;
	int request;
	int enable_gpio;
	int reset_gpio;
} wiring[BENCH_STREAMS] = {
	{ true, OMAP24XX_DMA_EXT_DMAREQ0, NO_GPIO, NO_GPIO },
	{ false, OMAP24XX_DMA_EXT_DMAREQ1, 2, 3 },
	{ false, OMAP24XX_DMA_EXT_DMAREQ2, 4, NO_GPIO },
	{ false, OMAP24XX_DMA_EXT_DMAREQ3, NO_GPIO, NO_GPIO },
};

static void enable_line(void *fifo, int line, int level)
{
	fifo_set_enable(fifo, level);
}

static void reset_line(void *fifo, int line, int level)
{
	if (level)
		fifo_reset(fifo);
}

void dmaring_n800_attach(struct omap_mpu_state_s *mpu)
{
	MemoryRegion *fpga = g_new(MemoryRegion, 1);
	struct fifo *fifos = g_new0(struct fifo, BENCH_STREAMS);
	qemu_irq interrupts[SDMA_INTERRUPTS];
	qemu_irq *requests;

	for (int i = 0; i < SDMA_INTERRUPTS; i++)
		interrupts[i] = qdev_get_gpio_in(mpu->ih[0], OMAP_INT_24XX_SDMA_IRQ0 + i);
	requests = sdma_create(SDMA_BASE, interrupts);

	memory_region_init(fpga, NULL, "dmaring.fpga", (uint64_t)BENCH_STREAMS * STREAM_STRIDE);
	for (int i = 0; i < BENCH_STREAMS; i++) {
		struct fifo *fifo = &fifos[i];

		fifo_init(fifo, requests[wiring[i].request], wiring[i].reference_core);
		memory_region_add_subregion(fpga, (hwaddr)i * STREAM_STRIDE, &fifo->registers);
		if (wiring[i].reset_gpio != NO_GPIO)
			qdev_connect_gpio_out(mpu->gpio, wiring[i].reset_gpio,
					      qemu_allocate_irq(reset_line, fifo, 0));
		if (wiring[i].enable_gpio != NO_GPIO)
			qdev_connect_gpio_out(mpu->gpio, wiring[i].enable_gpio,
					      qemu_allocate_irq(enable_line, fifo, 0));
		else if (!wiring[i].reference_core)
			fifo_set_enable(fifo, true);
	}
	omap_gpmc_attach(mpu->gpmc, CHIP_SELECT, fpga);
	bench_create(fifos);
}
