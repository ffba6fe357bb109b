// SPDX-License-Identifier: GPL-2.0
/* Faults that no emulated device can cause. Tests write to /sys/module/faults/parameters. */
#include <linux/delay.h>
#include <linux/dmaengine.h>
#include <linux/module.h>

static struct dma_chan *channel;
static enum dma_status (*real_status)(struct dma_chan *chan, dma_cookie_t cookie,
				      struct dma_tx_state *state);

static bool dma_error;
module_param(dma_error, bool, 0600);
MODULE_PARM_DESC(dma_error, "the controller says that every transfer has failed");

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

/* The board has one DMA controller, so any channel leads to it. */
static int __init faults_init(void)
{
	dma_cap_mask_t mask;

	dma_cap_zero(mask);
	dma_cap_set(DMA_CYCLIC, mask);
	channel = dma_request_chan_by_mask(&mask);
	if (IS_ERR(channel))
		return PTR_ERR(channel);
	real_status = channel->device->device_tx_status;
	channel->device->device_tx_status = faulty_status;
	return 0;
}
module_init(faults_init);

MODULE_DESCRIPTION("Fault injection for dmaring's emulated boards");
MODULE_LICENSE("GPL");
