// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers that are submitted one by one, for queued and interrupt pacing. All under the ring's
 * lock, which also keeps them in order.
 *
 * The engine cannot write beyond what was submitted, and that is never more than the lead past
 * what is done. So the verdict holds with no residue at all, and no lap can go unseen. The price is
 * that the engine stops when the CPU is late, and then it is the FIFO that overflows.
 *
 * A transfer is done when its callback says so, not its cookie: a failed one completes its cookie
 * too, and only the callback tells them apart.
 */
#include <linux/math64.h>

#include "dmaring.h"

static struct dmaring_transfer *transfer_at(struct dmaring_queue *queue, u32 number)
{
	return &queue->transfers[number % DMARING_TRANSFERS];
}

void dmaring_queue_open(struct dmaring *ring, void (*retired)(struct dmaring *ring))
{
	struct dmaring_queue *queue = &ring->queue;

	queue->retired = retired;
	queue->first = queue->next;
	queue->done_mark = 0;
	queue->next_mark = 0;
	queue->failed = false;
	queue->open = true;
}

static void retire(struct dmaring *ring, struct dmaring_transfer *transfer,
		   const struct dmaengine_result *result)
{
	struct dmaring_queue *queue = &ring->queue;
	struct dma_tx_state state;

	/* A provider with no device_synchronize may still call back for an earlier run. */
	if (transfer->number - queue->first >= queue->next - queue->first)
		return;
	if (result && (result->result != DMA_TRANS_NOERROR || result->residue)) {
		queue->failed = true;
	} else if (!queue->failed &&
		   dmaengine_tx_status(ring->chan, transfer->cookie, &state) == DMA_COMPLETE) {
		queue->first = transfer->number + 1;
		queue->done_mark = transfer->end_mark;
	}
	queue->retired(ring);
}

static void queue_callback(void *parameter, const struct dmaengine_result *result)
{
	struct dmaring_transfer *transfer = parameter;
	struct dmaring *ring = transfer->ring;
	unsigned long flags;

	spin_lock_irqsave(&ring->lock, flags);
	retire(ring, transfer, result);
	dmaring_sample(ring);
	spin_unlock_irqrestore(&ring->lock, flags);
}

static struct dma_async_tx_descriptor *prepare(struct dmaring *ring, dma_addr_t to, u32 bytes)
{
	unsigned long flags = DMA_PREP_INTERRUPT | DMA_CTRL_ACK;

	if (ring->provider.copies)
		return dmaengine_prep_dma_memcpy(ring->chan, to, ring->queue.window, bytes, flags);
	return dmaengine_prep_slave_single(ring->chan, to, bytes, DMA_DEV_TO_MEM, flags);
}

/* Returns -ENOSPC if the queue is full or closed, or -ENOMEM if the provider takes no more. */
int dmaring_queue_submit(struct dmaring *ring)
{
	struct dmaring_queue *queue = &ring->queue;
	struct dmaring_transfer *transfer = transfer_at(queue, queue->next);
	u32 bytes = ring->geometry.transfer_bytes, offset;
	struct dma_async_tx_descriptor *descriptor;
	dma_addr_t to;

	div_u64_rem(queue->next_mark, ring->geometry.ring_bytes, &offset);
	to = dmaring_buffer_address(&ring->buffer, offset, &bytes);
	if (!queue->open || queue->failed || queue->next - queue->first == DMARING_TRANSFERS ||
	    queue->next_mark + bytes - queue->done_mark > ring->geometry.lead_bytes)
		return -ENOSPC;

	descriptor = prepare(ring, to, bytes);
	if (!descriptor)
		return -ENOMEM;
	descriptor->callback_result = queue_callback;
	descriptor->callback_param = transfer;
	transfer->ring = ring;
	transfer->number = queue->next;
	transfer->end_mark = queue->next_mark + bytes;
	transfer->cookie = dmaengine_submit(descriptor);
	if (dma_submit_error(transfer->cookie))
		return -ENOMEM;
	queue->next++;
	queue->next_mark += bytes;
	return 0;
}

/* How far into the oldest transfer the engine is, as far as its residue says. */
static int progress_of_oldest(struct dmaring *ring, u64 *mark)
{
	struct dmaring_queue *queue = &ring->queue;
	struct dmaring_transfer *oldest = transfer_at(queue, queue->first);
	struct dma_tx_state state = {};
	enum dma_status status;

	status = dmaengine_tx_status(ring->chan, oldest->cookie, &state);
	if (status == DMA_ERROR)
		return -EIO;
	/* Providers also say 0 of a transfer that they cannot find. */
	if (status != DMA_COMPLETE && ring->geometry.reads_residue && state.residue &&
	    state.residue <= oldest->end_mark - queue->done_mark)
		*mark = oldest->end_mark - state.residue;
	return 0;
}

int dmaring_queue_locate(struct dmaring *ring, u64 *mark)
{
	struct dmaring_queue *queue = &ring->queue;
	struct dmaring_run *run = ring->run;
	u64 now_ns = ktime_get_ns(), most_bytes;

	*mark = queue->done_mark;
	if (queue->failed || (queue->first != queue->next && progress_of_oldest(ring, mark)))
		return -EIO;

	/* While we could not look, nothing fed the engine, and this FPGA would not tell. */
	most_bytes = dmaring_fpga_most_bytes(&ring->fpga, now_ns - ring->located_ns);
	if (run->geometry.blind_bytes && most_bytes >= run->geometry.blind_bytes && queue->open)
		dmaring_run_withhold(run, queue->next_mark + ring->fpga.fifo_bytes,
				     DMARING_LOSS_DMA);
	ring->located_ns = now_ns;
	return 0;
}

/* What is submitted may still finish. Some providers cannot go on from a pause, or have none. */
int dmaring_queue_close(struct dmaring *ring)
{
	spin_lock_irq(&ring->lock);
	ring->queue.open = false;
	spin_unlock_irq(&ring->lock);
	return 0;
}

void dmaring_queue_terminate(struct dmaring *ring)
{
	spin_lock_irq(&ring->lock);
	ring->queue.open = false;
	ring->queue.first = ring->queue.next;
	spin_unlock_irq(&ring->lock);
	dmaengine_terminate_sync(ring->chan);
}

/*
 * With no register to say so, an overflow is suspected whenever the CPU was away for as long as the
 * FIFO lasts, or for as long as the fastest timer can tell.
 */
u32 dmaring_queue_blind_bytes(const struct dmaring_fpga *fpga)
{
	if (dmaring_fpga_features(fpga) & DMARING_FEATURE_OVERFLOW)
		return 0;
	return max_t(u64, 2 * (u64)fpga->fifo_bytes - fpga->burst_bytes,
		     dmaring_fpga_most_bytes(fpga, DMARING_LOOKS *
							   (DMARING_MIN_TIMER_NS + NSEC_PER_USEC)) +
			     1);
}
