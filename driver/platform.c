// SPDX-License-Identifier: GPL-2.0
/* Binding to the device tree, and the lifetime of a ring. */
#include <linux/idr.h>
#include <linux/lcm.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/pm.h>
#include <linux/property.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat.h"
#include "dmaring.h"

#define DEFAULT_PERIOD_BYTES SZ_16K
#define DEFAULT_PERIODS 64
#define DEFAULT_MIN_PACKETS 8

static DEFINE_IDA(numbers);

static void dmaring_free(struct kref *kref)
{
	struct dmaring *ring = container_of(kref, struct dmaring, kref);

	dmaring_buffer_free(&ring->buffer, ring->dma_dev);
	dmaring_run_put(ring->run);
	put_device(ring->dma_dev);
	put_device(ring->dev);
	mutex_destroy(&ring->mutex);
	kfree(ring);
}

void dmaring_put(struct dmaring *ring)
{
	kref_put(&ring->kref, dmaring_free);
}

static int read_stream_properties(struct dmaring *ring)
{
	struct device *dev = ring->dev;
	const char *format = "";

	device_property_read_u32(dev, "dmaring,channels", &ring->channels);
	device_property_read_string(dev, "dmaring,format", &format);
	if (strscpy(ring->format, format, sizeof(ring->format)) < 0)
		return dev_err_probe(dev, -EINVAL, "dmaring,format is too long\n");
	if (device_property_present(dev, "dmaring,frame-rate") &&
	    (device_property_read_u32_array(dev, "dmaring,frame-rate", ring->rate, 2) ||
	     !ring->rate[1]))
		return dev_err_probe(dev, -EINVAL, "dmaring,frame-rate must be <frames seconds>\n");
	return 0;
}

static const char *why_refused(const struct dmaring *ring, int error)
{
	if (error == -EINVAL && ring->fpga.packet_bytes)
		return "it must be whole pages, periods and packets; see the binding's rules";
	switch (error) {
	case -ENOMEM:
		return "boot with a larger cma=";
	case -E2BIG:
		return "the DMA provider would cut it short";
	case -ERANGE:
		return "it is too small to be read safely";
	case -EPROTONOSUPPORT:
		return "the DMA provider has no cyclic transfers with a residue";
	default:
		return "see the binding for the rules";
	}
}

static u32 default_ring_bytes(u32 period_bytes, u32 packet_bytes)
{
	u64 unit_bytes = lcm(lcm(period_bytes, packet_bytes ?: 1), PAGE_SIZE);
	u64 bytes = (u64)DEFAULT_PERIODS * period_bytes;

	/* Packets may be of any size, and the ring should not follow them far either way. */
	if (packet_bytes)
		bytes = max_t(u64, DEFAULT_PERIODS * DEFAULT_PERIOD_BYTES,
			      (u64)DEFAULT_MIN_PACKETS * max(period_bytes, packet_bytes));
	return min_t(u64, DIV64_U64_ROUND_UP(bytes, unit_bytes) * unit_bytes, U32_MAX);
}

static int create_first_buffer(struct dmaring *ring)
{
	struct dmaring_ioc_config config = { .memory = DMARING_MEM_COHERENT };
	u32 period_bytes =
		ring->fpga.packet_bytes ?: roundup(DEFAULT_PERIOD_BYTES, ring->fpga.burst_bytes);
	u32 ring_bytes = 0;
	int ret = -EINVAL;

	device_property_read_u32(ring->dev, "dmaring,period-bytes", &period_bytes);
	device_property_read_u32(ring->dev, "dmaring,ring-bytes", &ring_bytes);
	if (period_bytes && !ring_bytes)
		ring_bytes = default_ring_bytes(period_bytes, ring->fpga.packet_bytes);

	config.period_bytes = period_bytes;
	config.ring_bytes = ring_bytes;
	if (period_bytes && ring_bytes)
		ret = dmaring_configure(ring, &config);
	if (ret)
		return dev_err_probe(ring->dev, ret, "no ring of %u bytes in periods of %u: %s\n",
				     ring_bytes, period_bytes, why_refused(ring, ret));
	return 0;
}

/* An alias fixes the number. Streams without one are numbered after all that have one. */
static int allocate_number(struct device *dev)
{
	int alias = of_alias_get_id(dev->of_node, "dmaring");

	if (alias >= 0)
		return ida_alloc_range(&numbers, alias, alias, GFP_KERNEL);
	return ida_alloc_min(&numbers, max(of_alias_get_highest_id("dmaring") + 1, 0), GFP_KERNEL);
}

static int publish(struct dmaring *ring)
{
	int ret;

	ring->number = allocate_number(ring->dev);
	if (ring->number < 0)
		return ring->number;
	snprintf(ring->name, sizeof(ring->name), "dmaring%d", ring->number);
	ring->misc.minor = MISC_DYNAMIC_MINOR;
	ring->misc.name = ring->name;
	ring->misc.fops = &dmaring_fops;
	ring->misc.parent = ring->dev;
	ring->misc.groups = dmaring_groups;
	ret = misc_register(&ring->misc);
	if (ret)
		ida_free(&numbers, ring->number);
	return ret;
}

static int dmaring_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	struct dmaring *ring;
	int ret;

	ring = kzalloc(sizeof(*ring), GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	kref_init(&ring->kref);
	ring->dev = get_device(dev);
	dmaring_control_init(ring);
	platform_set_drvdata(pdev, ring);

	ret = read_stream_properties(ring) ?: dmaring_fpga_probe(&ring->fpga, pdev);
	if (ret)
		goto put_ring;

	ring->chan = dma_request_chan(dev, "rx");
	if (IS_ERR(ring->chan)) {
		ret = dev_err_probe(dev, PTR_ERR(ring->chan), "no DMA channel \"rx\"\n");
		goto put_ring;
	}
	ring->dma_dev = get_device(dmaring_dma_device(ring->chan));

	ret = dmaring_provider_probe(ring) ?: create_first_buffer(ring) ?: publish(ring);
	if (ret)
		goto release_channel;
	if (dmaring_provider_unproven(ring))
		dev_warn(dev, "%s pacing is unproven on %s: wrong data could pass unnoticed\n",
			 ring->pacing->name, dev_name(ring->dma_dev));
	return 0;

release_channel:
	dma_release_channel(ring->chan);
put_ring:
	dmaring_put(ring);
	return ret;
}

/* Readers get what is left of the run and then ENODEV. The buffer lives until the last closes. */
static DMARING_REMOVE_RESULT dmaring_remove(struct platform_device *pdev)
{
	struct dmaring *ring = platform_get_drvdata(pdev);

	misc_deregister(&ring->misc);
	ida_free(&numbers, ring->number);

	mutex_lock(&ring->mutex);
	dmaring_stop(ring, -ENODEV);
	spin_lock_irq(&ring->lock);
	ring->removed = true;
	dmaring_readers_wake(ring);
	spin_unlock_irq(&ring->lock);
	mutex_unlock(&ring->mutex);

	cancel_work_sync(&ring->failure_work);
	if (ring->chan)
		dma_release_channel(ring->chan);
	dmaring_put(ring);
	return (DMARING_REMOVE_RESULT)0;
}

static int __maybe_unused dmaring_pm_suspend(struct device *dev)
{
	struct dmaring *ring = dev_get_drvdata(dev);

	mutex_lock(&ring->mutex);
	dmaring_suspend(ring);
	mutex_unlock(&ring->mutex);
	return 0;
}

static int __maybe_unused dmaring_pm_resume(struct device *dev)
{
	struct dmaring *ring = dev_get_drvdata(dev);
	int ret;

	mutex_lock(&ring->mutex);
	ret = dmaring_resume(ring);
	mutex_unlock(&ring->mutex);
	return ret;
}

static SIMPLE_DEV_PM_OPS(dmaring_pm, dmaring_pm_suspend, dmaring_pm_resume);

static const struct of_device_id dmaring_ids[] = {
	{ .compatible = "dmaring,fifo" },
	{},
};
MODULE_DEVICE_TABLE(of, dmaring_ids);

static struct platform_driver dmaring_driver = {
	.probe = dmaring_probe,
	.remove = dmaring_remove,
	.driver = {
		.name = "dmaring",
		.of_match_table = dmaring_ids,
		.pm = &dmaring_pm,
	},
};
module_platform_driver(dmaring_driver);

MODULE_DESCRIPTION("Streams an FPGA's FIFO into a ring, and accounts for every byte");
MODULE_LICENSE("GPL");
