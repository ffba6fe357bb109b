/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_AXI_STREAM_H
#define DMARING_AXI_STREAM_H

#include "fifo.h"

struct axi_stream {
	Notifier changed; /* the FIFO's, for whoever takes the beats */
	struct fifo *fifo;
	uint32_t beat_bytes;

	/* The bench sets these: see bench-regs.h. */
	uint32_t packet_bytes;
	uint32_t early_tlast_bytes;
	uint32_t late_interrupt_us;
};

/* NULL if the FIFO has a request line instead. */
static inline struct axi_stream *axi_stream_of(const struct fifo *fifo)
{
	return fifo->stream ? container_of(fifo->stream, struct axi_stream, changed) : NULL;
}

/* TVALID. */
bool axi_stream_valid(const struct axi_stream *stream);

/* Takes whole beats, and stops after one with TLAST, which sets *@last. Returns the bytes. */
uint32_t axi_stream_take(struct axi_stream *stream, uint8_t *to, uint32_t most_bytes, bool *last);

#endif /* DMARING_AXI_STREAM_H */
