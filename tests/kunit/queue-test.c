// SPDX-License-Identifier: GPL-2.0
/* From queued transfers and their residue to a mark. Their numbers are about to wrap. */
#include "fixture.h"
#include "queue.c"

#define RING_ADDRESS 0x80000000U
#define TRANSFER BURST

struct bench {
	struct dmaring ring;
	struct dma_device provider;
	struct dma_chan chan;
	struct dma_async_tx_descriptor descriptor;
	dma_addr_t prepared_address;
	enum dma_status status;
	u32 residue;
};

/* For queue.c: a ring of one chunk, which nobody reads. */
dma_addr_t dmaring_buffer_address(const struct dmaring_buffer *buffer, u32 offset, u32 *bytes)
{
	*bytes = min(*bytes, RING - offset);
	return RING_ADDRESS + offset;
}

void dmaring_sample(struct dmaring *ring)
{
}

static void ignore_retired(struct dmaring *ring)
{
}

static dma_cookie_t accept(struct dma_async_tx_descriptor *descriptor)
{
	return DMA_MIN_COOKIE;
}

static struct dma_async_tx_descriptor *note_copy(struct dma_chan *chan, dma_addr_t to,
						 dma_addr_t from, size_t bytes, unsigned long flags)
{
	struct bench *bench = container_of(chan, struct bench, chan);

	bench->prepared_address = to;
	bench->descriptor.tx_submit = accept;
	return &bench->descriptor;
}

static enum dma_status tell_status(struct dma_chan *chan, dma_cookie_t cookie,
				   struct dma_tx_state *state)
{
	struct bench *bench = container_of(chan, struct bench, chan);

	state->residue = bench->residue;
	return bench->status;
}

static struct bench *create_bench(struct kunit *test)
{
	struct bench *bench = kunit_kzalloc(test, sizeof(*bench), GFP_KERNEL);
	struct dmaring *ring;

	KUNIT_ASSERT_NOT_NULL(test, bench);
	bench->provider.device_prep_dma_memcpy = note_copy;
	bench->provider.device_tx_status = tell_status;
	bench->chan.device = &bench->provider;
	bench->status = DMA_IN_PROGRESS;

	ring = &bench->ring;
	ring->chan = &bench->chan;
	ring->run = test->priv;
	ring->geometry = ring->run->geometry;
	ring->geometry.transfer_bytes = TRANSFER;
	ring->geometry.reads_residue = true;
	ring->provider.copies = true;
	ring->queue.next = U32_MAX;
	dmaring_queue_open(ring, ignore_retired);
	ring->queue.done_mark = at(test, 0);
	ring->queue.next_mark = at(test, 0);
	return bench;
}

static void call_back(struct bench *bench, u32 number)
{
	bench->status = DMA_COMPLETE;
	retire(&bench->ring, transfer_at(&bench->ring.queue, number), NULL);
	bench->status = DMA_IN_PROGRESS;
}

static u64 mark_for(struct kunit *test, struct bench *bench, u32 residue)
{
	u64 mark = 0;

	bench->residue = residue;
	KUNIT_EXPECT_EQ(test, dmaring_queue_locate(&bench->ring, &mark), 0);
	return mark;
}

static void transfers_go_round_the_ring_twice(struct kunit *test)
{
	struct bench *bench = create_bench(test);
	u32 bytes;

	for (bytes = 0; bytes < 2 * RING; bytes += TRANSFER) {
		KUNIT_ASSERT_EQ(test, dmaring_queue_submit(&bench->ring), 0);
		KUNIT_ASSERT_EQ(test, bench->prepared_address, RING_ADDRESS + bytes % RING);
		KUNIT_ASSERT_EQ(test, mark_for(test, bench, 4), at(test, bytes + TRANSFER - 4));
		call_back(bench, bench->ring.queue.first);
		KUNIT_ASSERT_EQ(test, mark_for(test, bench, 0), at(test, bytes + TRANSFER));
	}
}

static void nothing_is_submitted_beyond_the_lead(struct kunit *test)
{
	struct bench *bench = create_bench(test);

	while (!dmaring_queue_submit(&bench->ring))
		;
	KUNIT_EXPECT_EQ(test, bench->ring.queue.next_mark, at(test, LEAD));
}

static void unlikely_residues_are_no_progress(struct kunit *test)
{
	struct bench *bench = create_bench(test);

	KUNIT_ASSERT_EQ(test, dmaring_queue_submit(&bench->ring), 0);
	KUNIT_EXPECT_EQ(test, mark_for(test, bench, 0), at(test, 0));
	KUNIT_EXPECT_EQ(test, mark_for(test, bench, TRANSFER + 4), at(test, 0));
}

static void callback_retires_all_before_it_and_only_once(struct kunit *test)
{
	struct bench *bench = create_bench(test);

	KUNIT_ASSERT_EQ(test, dmaring_queue_submit(&bench->ring), 0);
	KUNIT_ASSERT_EQ(test, dmaring_queue_submit(&bench->ring), 0);
	call_back(bench, 0);
	KUNIT_EXPECT_EQ(test, mark_for(test, bench, 0), at(test, 2 * TRANSFER));
	call_back(bench, U32_MAX);
	KUNIT_EXPECT_EQ(test, mark_for(test, bench, 0), at(test, 2 * TRANSFER));
}

static struct kunit_case cases[] = {
	AT_EVERY_BASE(transfers_go_round_the_ring_twice),
	AT_EVERY_BASE(nothing_is_submitted_beyond_the_lead),
	AT_EVERY_BASE(unlikely_residues_are_no_progress),
	AT_EVERY_BASE(callback_retires_all_before_it_and_only_once),
	{},
};

static struct kunit_suite suite = {
	.name = "dmaring-queue",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
