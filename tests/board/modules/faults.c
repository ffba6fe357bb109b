// SPDX-License-Identifier: GPL-2.0
/* Faults that no emulated device can cause. Tests write to /sys/module/faults/parameters. */
#include <linux/delay.h>
#include <linux/dmaengine.h>
#include <linux/module.h>

/* On ZynqMP each channel is a controller of its own. */
#define MAX_CONTROLLERS 4

static enum dma_status (*real_status)(struct dma_chan *chan, dma_cookie_t cookie,
				      struct dma_tx_state *state);

static bool dma_error;
module_param(dma_error, bool, 0600);
MODULE_PARM_DESC(dma_error, "tx_status says DMA_ERROR; for the kselftests of 0.1.0");

static enum dma_status faulty_status(struct dma_chan *chan, dma_cookie_t cookie,
				     struct dma_tx_state *state)
{
	return READ_ONCE(dma_error) ? DMA_ERROR : real_status(chan, cookie, state);
}

static int block_interrupts(const char *text, const struct kernel_param *param)
{
	unsigned long flags;
	unsigned int ms;
	int ret;

	ret = kstrtouint(text, 0, &ms);
	if (ret)
		return ret;

	local_irq_save(flags);
	mdelay(ms);
	local_irq_restore(flags);
	return 0;
}

module_param_call(interrupts_off_ms, block_interrupts, NULL, NULL, 0200);
MODULE_PARM_DESC(interrupts_off_ms, "spin for this long with interrupts off");

/* A board's controllers all have one driver, and only their channels lead to them. */
static int __init faults_init(void)
{
	struct dma_chan *channels[MAX_CONTROLLERS];
	dma_cap_mask_t any;
	int count;

	dma_cap_zero(any);
	for (count = 0; count < MAX_CONTROLLERS; count++) {
		channels[count] = dma_request_channel(any, NULL, NULL);
		if (!channels[count])
			break;
	}
	if (!count)
		return -ENODEV;

	real_status = channels[0]->device->device_tx_status;
	while (count--) {
		channels[count]->device->device_tx_status = faulty_status;
		dma_release_channel(channels[count]);
	}
	return 0;
}
module_init(faults_init);

MODULE_DESCRIPTION("Fault injection for dmaring's emulated boards");
MODULE_LICENSE("GPL");
