/* SPDX-License-Identifier: GPL-2.0 */
/* How each provider that no emulator has behaves, as read in its source in drivers/dma. */
#ifndef MIMIC_ROWS_H
#define MIMIC_ROWS_H

#include <linux/dmaengine.h>

struct row {
	const char *driver; /* the name that it goes by */
	enum dma_residue_granularity residue;
	bool jitters; /* while it moves, its residue may be a period ahead or behind */
	bool lands_late; /* it counts a burst while that is still on its way */
	bool coalesces; /* cyclic callbacks */
	bool hard_irq; /* is where it calls back */
	bool unsynchronised; /* it may call back after it was terminated */
	bool no_config;
	u32 widths; /* 0 for 1, 2 and 4 bytes */
	u32 max_burst_words;
	u32 max_periods;
	u32 max_period_bytes;
	u32 max_queued;
	u32 alignment;
};

static const struct row rows[] = {
	{
		.driver = "edma",
		.residue = DMA_RESIDUE_GRANULARITY_BURST,
		.lands_late = true,
		.coalesces = true,
		.max_periods = 19,
	},
	{
		.driver = "dma-pl330",
		.residue = DMA_RESIDUE_GRANULARITY_BURST,
		.jitters = true,
		.unsynchronised = true,
		.max_burst_words = 16,
	},
	{
		.driver = "xilinx-vdma",
		.residue = DMA_RESIDUE_GRANULARITY_SEGMENT,
		.max_periods = 512,
		.max_queued = 512,
	},
	{
		.driver = "dma-axi-dmac",
		.residue = DMA_RESIDUE_GRANULARITY_DESCRIPTOR,
		.coalesces = true,
		.no_config = true,
		.alignment = 8,
	},
	{
		.driver = "imx-sdma",
		.residue = DMA_RESIDUE_GRANULARITY_SEGMENT,
		.hard_irq = true,
		.max_period_bytes = 65535,
	},
	{
		.driver = "bcm2835-dma",
		.residue = DMA_RESIDUE_GRANULARITY_BURST,
		.coalesces = true,
		.widths = BIT(DMA_SLAVE_BUSWIDTH_4_BYTES),
	},
	/* One that dmaring has never heard of, with every vice that its guards are meant for. */
	{
		.driver = "unknown",
		.residue = DMA_RESIDUE_GRANULARITY_BURST,
		.jitters = true,
		.lands_late = true,
		.coalesces = true,
		.hard_irq = true,
	},
	/* One that runs out of descriptors. */
	{
		.driver = "frugal",
		.residue = DMA_RESIDUE_GRANULARITY_DESCRIPTOR,
		.lands_late = true,
		.max_queued = 3,
	},
};

#endif /* MIMIC_ROWS_H */
