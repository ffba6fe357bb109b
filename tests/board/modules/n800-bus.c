// SPDX-License-Identifier: GPL-2.0
/*
 * omap-dma takes its register map from platform data that only the OMAP machine code supplies,
 * and this board boots as a generic machine. So its devices are created here, with that data.
 */
#include <linux/module.h>
#include <linux/of_platform.h>
#include <linux/omap-dma.h>
#include <linux/platform_device.h>

#define CHANNEL_STRIDE 0x60
#define GLOBAL(at)                                         \
	{                                                  \
		.offset = (at), .type = OMAP_DMA_REG_32BIT \
	}
#define CHANNEL(word)                                                                             \
	{                                                                                         \
		.offset = 0x80 + 4 * (word), .stride = CHANNEL_STRIDE, .type = OMAP_DMA_REG_32BIT \
	}

/* What is left out has type OMAP_DMA_REG_NONE, which omap-dma warns of if it is ever used. */
static const struct omap_dma_reg registers[CCDN + 1] = {
	[IRQSTATUS_L1] = GLOBAL(0x0c),
	[IRQENABLE_L0] = GLOBAL(0x18),
	[IRQENABLE_L1] = GLOBAL(0x1c),
	[OCP_SYSCONFIG] = GLOBAL(0x2c),
	[CAPS_0] = GLOBAL(0x64),
	[GCR] = GLOBAL(0x78),
	[CCR] = CHANNEL(0),
	[CLNK_CTRL] = CHANNEL(1),
	[CICR] = CHANNEL(2),
	[CSR] = CHANNEL(3),
	[CSDP] = CHANNEL(4),
	[CEN] = CHANNEL(5),
	[CFN] = CHANNEL(6),
	[CSSA] = CHANNEL(7),
	[CDSA] = CHANNEL(8),
	[CSEI] = CHANNEL(9),
	[CSFI] = CHANNEL(10),
	[CDEI] = CHANNEL(11),
	[CDFI] = CHANNEL(12),
	[CSAC] = CHANNEL(13),
	[CDAC] = CHANNEL(14),
	[CCEN] = CHANNEL(15),
	[CCFN] = CHANNEL(16),
#ifndef CONFIG_ARCH_OMAP2PLUS
	/* omap-dma then takes itself for an OMAP1. What it writes here, nothing reads. */
	[CCR2] = CHANNEL(17),
#endif
};

static struct omap_dma_dev_attr attributes = {
	.lch_count = 32,
};

static struct omap_system_dma_plat_info sdma = {
	.reg_map = registers,
	.channel_stride = CHANNEL_STRIDE,
	.dma_attr = &attributes,
};

static const struct of_dev_auxdata platform_data[] = {
	{ .compatible = "ti,omap2420-sdma", .platform_data = &sdma },
	{},
};

static int n800_bus_probe(struct platform_device *pdev)
{
	return of_platform_populate(pdev->dev.of_node, NULL, platform_data, &pdev->dev);
}

static const struct of_device_id n800_bus_ids[] = {
	{ .compatible = "dmaring,n800-bus" },
	{},
};

static struct platform_driver n800_bus_driver = {
	.probe = n800_bus_probe,
	.driver = {
		.name = "n800-bus",
		.of_match_table = n800_bus_ids,
		.suppress_bind_attrs = true,
	},
};

/* There is no exit: omap-dma keeps pointers into this module. */
static int __init n800_bus_init(void)
{
	return platform_driver_register(&n800_bus_driver);
}
module_init(n800_bus_init);

MODULE_DESCRIPTION("Platform data for omap-dma on dmaring's emulated n800");
MODULE_LICENSE("GPL");
