// SPDX-License-Identifier: GPL-2.0
/* The DMA provider: what it can do, what its capabilities do not say, and so how to pace it. */
#include <linux/property.h>
#include <linux/sizes.h>

#include "compat.h"
#include "dmaring.h"

/* Each row is from the provider's source. */
static const struct dmaring_quirks all_quirks[] = {
	{
		.driver = "omap-dma-engine",
		.exact_residue = true,
		.max_periods = SZ_64K - 1,
		.max_bursts = SZ_64K - 1,
		.max_words = SZ_16M - 1,
	},
	/* It takes the request's edge, and forgets one that came before each new descriptor. */
	{ .driver = "edma", .avoid_queued = true, .max_periods = 19, .max_bursts = SZ_64K - 1 },
	/* The CPU requeues each cyclic period, and meanwhile the residue is out by whole ones. */
	{ .driver = "dma-pl330", .avoid_cyclic = true },
	{ .driver = "xilinx-vdma", .max_periods = 512 },
	{ .driver = "imx-sdma", .max_bytes = SZ_64K - 1 },
	{},
};

static const struct dmaring_quirks *quirks_of(struct dma_chan *chan)
{
	const struct dmaring_quirks *quirks = all_quirks;

	while (quirks->driver && strcmp(quirks->driver, dev_driver_string(chan->device->dev)))
		quirks++;
	return quirks;
}

/* The most that one descriptor, or one cyclic period, can move without being cut short. */
static u32 max_transfer_bytes(const struct dmaring *ring)
{
	const struct dmaring_provider *provider = &ring->provider;
	const struct dmaring_quirks *quirks = provider->quirks;
	u64 bytes = quirks->max_bytes ?: SZ_1G;

	bytes = min_not_zero(bytes, (u64)quirks->max_words * ring->fpga.port_bytes);
	bytes = min_not_zero(bytes, (u64)quirks->max_bursts * provider->burst_words *
					    ring->fpga.port_bytes);
	return rounddown((u32)bytes, ring->fpga.burst_bytes);
}

static int probe_slave(struct dmaring *ring)
{
	struct dmaring_provider *provider = &ring->provider;
	u32 words = ring->fpga.burst_bytes / ring->fpga.port_bytes;
	struct dma_slave_caps caps;

	if (!ring->chan->device->device_prep_slave_sg &&
	    !ring->chan->device->device_prep_dma_cyclic)
		return dev_err_probe(
			ring->dev, -EOPNOTSUPP,
			"%s can only copy: give an interrupt, and a \"fifo\" of a whole burst\n",
			dev_name(ring->dma_dev));
	provider->burst_words = words;
	if (dma_get_slave_caps(ring->chan, &caps))
		return 0;
	if (caps.src_addr_widths && !(caps.src_addr_widths & BIT(ring->fpga.port_bytes)))
		return dev_err_probe(ring->dev, -EINVAL,
				     "%s cannot read a port of %u bytes: change reg-io-width\n",
				     dev_name(ring->dma_dev), ring->fpga.port_bytes);
	provider->residue = caps.residue_granularity;

	/* Shorter bursts are safe under the same request, if no transfer ends inside one. */
	provider->burst_words = min_not_zero(words, caps.max_burst);
	while (words % provider->burst_words)
		provider->burst_words--;
	return 0;
}

static int read_pacing(struct dmaring *ring)
{
	static const struct dmaring_pacing *const pacings[] = {
		&dmaring_cyclic_pacing,
		&dmaring_queued_pacing,
		&dmaring_interrupt_pacing,
	};
	const char *name;
	size_t i;

	if (device_property_read_string(ring->dev, "dmaring,pacing", &name)) {
		ring->provider.pacing = ring->fpga.irq ? &dmaring_interrupt_pacing : NULL;
		return 0;
	}
	for (i = 0; i < ARRAY_SIZE(pacings); i++) {
		if (!strcmp(name, pacings[i]->name))
			ring->provider.pacing = pacings[i];
	}
	if (!ring->provider.pacing)
		return dev_err_probe(
			ring->dev, -EINVAL,
			"dmaring,pacing must be \"cyclic\", \"queued\" or \"interrupt\"\n");
	if (ring->provider.pacing == &dmaring_interrupt_pacing && !ring->fpga.irq)
		return dev_err_probe(ring->dev, -EINVAL, "interrupt pacing needs an interrupt\n");
	return 0;
}

int dmaring_provider_probe(struct dmaring *ring)
{
	struct dmaring_provider *provider = &ring->provider;
	struct dma_device *device = ring->chan->device;
	int ret = read_pacing(ring);

	if (ret)
		return ret;
	provider->quirks = quirks_of(ring->chan);
	provider->copies = provider->pacing == &dmaring_interrupt_pacing &&
			   ring->fpga.window_bytes >= ring->fpga.burst_bytes &&
			   dma_has_cap(DMA_MEMCPY, device->cap_mask);
	if (!provider->copies)
		ret = probe_slave(ring);
	else if (!is_dma_copy_aligned(device, ring->fpga.port, 0, ring->fpga.burst_bytes))
		ret = dev_err_probe(ring->dev, -EINVAL,
				    "%s needs the window and the burst aligned to %u bytes\n",
				    dev_name(ring->dma_dev), 1 << device->copy_align);
	if (ret)
		return ret;

	provider->max_transfer_bytes = max_transfer_bytes(ring);
	if (!provider->max_transfer_bytes)
		return dev_err_probe(ring->dev, -EINVAL, "a burst is more than %s moves at once\n",
				     dev_name(ring->dma_dev));
	return 0;
}

/* Cyclic pacing runs on without the CPU, so it comes first wherever it fits. */
int dmaring_provider_fit(struct dmaring *ring, struct dmaring_geometry *geometry, bool scattered,
			 const struct dmaring_pacing **pacing)
{
	const struct dmaring_provider *provider = &ring->provider;

	*pacing = provider->pacing ?: &dmaring_cyclic_pacing;
	if (!provider->pacing && !provider->quirks->avoid_queued &&
	    (provider->quirks->avoid_cyclic || (*pacing)->fit(ring, geometry, scattered)))
		*pacing = &dmaring_queued_pacing;
	return (*pacing)->fit(ring, geometry, scattered);
}

/* Before each run, because a provider may forget it when a transfer is terminated. */
int dmaring_provider_configure(struct dmaring *ring)
{
	struct dma_slave_config config = {
		.direction = DMA_DEV_TO_MEM,
		.src_addr = ring->fpga.port,
		.src_addr_width = ring->fpga.port_bytes,
		.src_maxburst = ring->provider.burst_words,
	};

	/* An engine in the FPGA's own fabric has nothing to configure. */
	if (ring->provider.copies || !ring->chan->device->device_config ||
	    !dmaengine_slave_config(ring->chan, &config))
		return 0;
	dev_err(ring->dev, "the DMA provider refuses bursts of %u words of %u bytes\n",
		config.src_maxburst, ring->fpga.port_bytes);
	return -EIO;
}
