// SPDX-License-Identifier: GPL-2.0
/*
 * Cyclic pacing: one descriptor that runs for ever. Callbacks coalesce, so they are never counted.
 * The residue gives the engine's offset, and the time since the last look bounds its laps.
 */
#include <linux/math64.h>
#include <linux/sizes.h>

#include "dmaring.h"

struct provider {
	const char *driver;
	bool exact_residue; /* from the destination address, so out by a burst at most */
	u32 max_periods;
	u32 max_period_words;
};

static const struct provider providers[] = {
	{ "omap-dma-engine", true, SZ_64K - 1, SZ_16M - 1 },
	{ NULL, false, U32_MAX, U32_MAX },
};

static const struct provider *provider_of(struct dma_chan *chan)
{
	const struct provider *provider = providers;

	while (provider->driver && strcmp(provider->driver, dev_driver_string(chan->device->dev)))
		provider++;
	return provider;
}

static int cyclic_fit(struct dmaring *ring, struct dmaring_geometry *geometry)
{
	const struct provider *provider = provider_of(ring->chan);
	u32 guard_bytes = ring->fpga.burst_bytes;

	if (geometry->ring_bytes / geometry->period_bytes > provider->max_periods ||
	    geometry->period_bytes / ring->fpga.port_bytes > provider->max_period_words)
		return -E2BIG;
	if (!provider->exact_residue)
		guard_bytes += geometry->period_bytes;
	geometry->trail_bytes = guard_bytes;
	geometry->lead_bytes = guard_bytes;
	return 0;
}

static void cyclic_callback(void *ring, const struct dmaengine_result *result)
{
	dmaring_notify(ring, result && result->result != DMA_TRANS_NOERROR);
}

static int cyclic_start(struct dmaring *ring)
{
	struct dma_slave_config config = {
		.direction = DMA_DEV_TO_MEM,
		.src_addr = ring->fpga.port,
		.src_addr_width = ring->fpga.port_bytes,
		.src_maxburst = ring->fpga.burst_bytes / ring->fpga.port_bytes,
	};
	struct dma_async_tx_descriptor *descriptor;

	if (dmaengine_slave_config(ring->chan, &config)) {
		dev_err(ring->dev, "the DMA provider refuses bursts of %u words of %u bytes\n",
			config.src_maxburst, ring->fpga.port_bytes);
		return -EIO;
	}
	descriptor = dmaengine_prep_dma_cyclic(
		ring->chan, ring->buffer.address, ring->geometry.ring_bytes,
		ring->geometry.period_bytes, DMA_DEV_TO_MEM, DMA_PREP_INTERRUPT | DMA_CTRL_ACK);
	if (!descriptor) {
		dev_err(ring->dev, "the DMA provider refuses %u bytes in periods of %u\n",
			ring->geometry.ring_bytes, ring->geometry.period_bytes);
		return -EIO;
	}
	descriptor->callback_result = cyclic_callback;
	descriptor->callback_param = ring;
	ring->cookie = dmaengine_submit(descriptor);
	if (dma_submit_error(ring->cookie))
		return -EIO;
	dma_async_issue_pending(ring->chan);
	return 0;
}

/* The greatest mark at @offset that is not above @bound. */
static u64 mark_at_or_below(u64 bound, u32 offset, u32 ring_bytes)
{
	u32 excess;

	div_u64_rem(bound + ring_bytes - offset, ring_bytes, &excess);
	return bound - min_t(u64, bound, excess);
}

static int cyclic_locate(struct dmaring *ring, u64 *mark)
{
	struct dmaring_run *run = ring->run;
	u32 ring_bytes = run->geometry.ring_bytes;
	u32 step_bytes = ring_bytes - run->geometry.trail_bytes;
	struct dma_tx_state state = {};
	u64 before_ns = ktime_get_ns();
	enum dma_status status;
	u64 most_bytes;
	u32 offset;

	status = dmaengine_tx_status(ring->chan, ring->cookie, &state);
	if ((status != DMA_IN_PROGRESS && status != DMA_PAUSED) || state.residue > ring_bytes)
		return -EIO;
	offset = (ring_bytes - state.residue) % ring_bytes;
	most_bytes = dmaring_fpga_most_bytes(&ring->fpga, ktime_get_ns() - ring->located_ns);
	ring->located_ns = before_ns;

	/* An offset within the guard behind the last one is jitter, not most of a lap. */
	*mark = mark_at_or_below(run->engine + step_bytes - 1, offset, ring_bytes);
	if (most_bytes < step_bytes)
		return 0;

	/* Whole laps may have passed unseen. Only the reference core can tell how many. */
	if (ring->fpga.core) {
		*mark = mark_at_or_below(dmaring_core_drained(&ring->fpga) +
						 run->geometry.trail_bytes,
					 offset, ring_bytes);
	} else {
		dmaring_run_withhold(run, max(*mark, run->engine), DMARING_LOSS_DMA);
		dmaring_run_discard(run, max(*mark, run->engine));
	}
	return 0;
}

static int cyclic_pause(struct dmaring *ring)
{
	return dmaengine_pause(ring->chan);
}

static void cyclic_stop(struct dmaring *ring)
{
	dmaengine_terminate_sync(ring->chan);
}

static const struct dmaring_pacing cyclic_pacing = {
	.id = DMARING_PACING_CYCLIC,
	.fit = cyclic_fit,
	.start = cyclic_start,
	.locate = cyclic_locate,
	.pause = cyclic_pause,
	.stop = cyclic_stop,
};

/* NULL if the provider cannot be paced like this. */
const struct dmaring_pacing *dmaring_cyclic_pacing(struct dma_chan *chan)
{
	struct dma_slave_caps caps;

	if (!dma_has_cap(DMA_CYCLIC, chan->device->cap_mask) || dma_get_slave_caps(chan, &caps) ||
	    caps.residue_granularity == DMA_RESIDUE_GRANULARITY_DESCRIPTOR)
		return NULL;
	return &cyclic_pacing;
}
