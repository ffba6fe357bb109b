// SPDX-License-Identifier: GPL-2.0
/* Queued pacing: the request line paces the engine, and each callback tops its queue up. */
#include "dmaring.h"

/* The queue takes at most a quarter of the ring away from its readers, and at least two transfers.
 */
#define RING_SHARE 4
#define MIN_TRANSFERS 2

static int queued_fit(struct dmaring *ring, struct dmaring_geometry *geometry, bool scattered)
{
	const struct dmaring_provider *provider = &ring->provider;
	u32 burst_bytes = ring->fpga.burst_bytes, share_bytes = geometry->ring_bytes / RING_SHARE;
	u32 bytes = min3(geometry->period_bytes, provider->max_transfer_bytes,
			 share_bytes / MIN_TRANSFERS);

	if (!ring->chan->device->device_prep_slave_sg)
		return -E2BIG;
	bytes = max(rounddown(bytes, burst_bytes), burst_bytes);
	geometry->transfer_bytes = bytes;
	geometry->lead_bytes =
		bytes * clamp_t(u32, share_bytes / bytes, MIN_TRANSFERS, DMARING_TRANSFERS);
	geometry->reads_residue =
		provider->residue == DMA_RESIDUE_GRANULARITY_BURST && bytes > burst_bytes;
	geometry->trail_bytes = burst_bytes;
	if (geometry->reads_residue && !provider->quirks->exact_residue)
		geometry->trail_bytes += bytes;
	geometry->sees_bursts = geometry->reads_residue || bytes == burst_bytes;
	geometry->blind_bytes = dmaring_queue_blind_bytes(&ring->fpga);
	return 0;
}

/* A provider that is short of descriptors gets more at a later callback, or at the next look. */
static void top_up(struct dmaring *ring)
{
	if (dmaring_queue_submit(ring))
		return;
	while (!dmaring_queue_submit(ring))
		;
	dma_async_issue_pending(ring->chan);
}

static int queued_start(struct dmaring *ring)
{
	bool started;

	spin_lock_irq(&ring->lock);
	dmaring_queue_open(ring, top_up);
	top_up(ring);
	started = ring->queue.next_mark;
	ring->queue.open = started;
	spin_unlock_irq(&ring->lock);
	if (started)
		return 0;
	dev_err(ring->dev, "the DMA provider refuses a transfer of %u bytes\n",
		ring->geometry.transfer_bytes);
	return -EIO;
}

static int queued_locate(struct dmaring *ring, u64 *mark)
{
	top_up(ring);
	return dmaring_queue_locate(ring, mark);
}

const struct dmaring_pacing dmaring_queued_pacing = {
	.id = DMARING_PACING_QUEUED,
	.name = "queued",
	.fit = queued_fit,
	.start = queued_start,
	.locate = queued_locate,
	.pause = dmaring_queue_close,
	.stop = dmaring_queue_terminate,
};
