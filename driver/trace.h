/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints, under events/dmaring. `ring` is the N of /dev/dmaringN. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM dmaring

#if !defined(DMARING_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define DMARING_TRACE_H

#include <linux/tracepoint.h>

#include "dmaring.h"

/* clang-format off */
DECLARE_EVENT_CLASS(dmaring_run,
		    TP_PROTO(const struct dmaring *ring),
		    TP_ARGS(ring),
		    TP_STRUCT__entry(__field(int, ring)
				     __field(int, end_error)
				     __field(u64, run)
				     __field(u64, oldest)
				     __field(u64, head)
				     __field(u64, engine)),
		    TP_fast_assign(__entry->ring = ring->number;
				   __entry->end_error = ring->run->end_error;
				   __entry->run = ring->run->id;
				   __entry->oldest = ring->run->oldest;
				   __entry->head = ring->run->head;
				   __entry->engine = ring->run->engine;),
		    TP_printk("ring=%d run=%llu oldest=%llu head=%llu engine=%llu end=%d",
			      __entry->ring, __entry->run, __entry->oldest, __entry->head,
			      __entry->engine, __entry->end_error));

DEFINE_EVENT(dmaring_run, dmaring_start, TP_PROTO(const struct dmaring *ring), TP_ARGS(ring));
DEFINE_EVENT(dmaring_run, dmaring_sample, TP_PROTO(const struct dmaring *ring), TP_ARGS(ring));
DEFINE_EVENT(dmaring_run, dmaring_stop, TP_PROTO(const struct dmaring *ring), TP_ARGS(ring));

TRACE_EVENT(dmaring_acquire,
	    TP_PROTO(const struct dmaring *ring, const struct dmaring_ioc_acquire *span),
	    TP_ARGS(ring, span),
	    TP_STRUCT__entry(__field(int, ring)
			     __field(u32, bytes)
			     __field(u64, position)
			     __field(u64, lost_bytes)
			     __field(u32, loss)
			     __field(u32, flags)),
	    TP_fast_assign(__entry->ring = ring->number;
			   __entry->bytes = span->bytes;
			   __entry->position = span->position;
			   __entry->lost_bytes = span->lost_bytes;
			   __entry->loss = span->loss;
			   __entry->flags = span->flags;),
	    TP_printk("ring=%d position=%llu bytes=%u lost=%llu loss=%u flags=%#x",
		      __entry->ring, __entry->position, __entry->bytes, __entry->lost_bytes,
		      __entry->loss, __entry->flags));

TRACE_EVENT(dmaring_release,
	    TP_PROTO(const struct dmaring *ring, u64 position, u32 bytes, u32 overwritten),
	    TP_ARGS(ring, position, bytes, overwritten),
	    TP_STRUCT__entry(__field(int, ring)
			     __field(u32, bytes)
			     __field(u64, position)
			     __field(u32, overwritten)),
	    TP_fast_assign(__entry->ring = ring->number;
			   __entry->bytes = bytes;
			   __entry->position = position;
			   __entry->overwritten = overwritten;),
	    TP_printk("ring=%d position=%llu bytes=%u overwritten=%u",
		      __entry->ring, __entry->position, __entry->bytes, __entry->overwritten));
/* clang-format on */

#endif /* DMARING_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
