# SPDX-License-Identifier: GPL-2.0-or-later
# Turns QEMU's hw/dma/pl330.c into the copy that is built with our devices.
s|^#include "trace.h"|#include "trace/trace-hw_dma.h"|

# A PL330 acknowledges a request when the load that serves it has ended, and only then can the
# peripheral ask again. QEMU's DMAWFP does not wait for that, so one request lets it queue many
# loads, which read the FIFO past its end.
/^static void pl330_dmawfp(/,/^}/s/periph_busy\[periph_id\]/& || pl330_queue_find_insn(\&ch->parent->read_queue, ch->tag, false)/

# The inputs mean "busy". Coming out of reset, no peripheral has asked for anything.
/^static void pl330_reset(/,/^}/s/\(periph_busy\[i\] =\) 0/\1 1/

# QEMU ignores the answer to a load. An error is an imprecise abort: the channel faults and raises
# the abort interrupt. Its queued loads and stores never run, though they have moved its addresses.
/^static int pl330_exec_cycle(/,/^}/{
	s/dma_memory_read(/MemTxResult answer = &/
	/fifo_res = pl330_fifo_push(/{
		i if (answer != MEMTX_OK) {
		i uint8_t tag = q->tag;
		i pl330_fault(&s->chan[tag], PL330_FAULT_DATA_READ_ERR);
		i pl330_fifo_tagged_remove(&s->fifo, tag);
		i pl330_queue_remove_tagged(&s->read_queue, tag);
		i pl330_queue_remove_tagged(&s->write_queue, tag);
		i return num_exec + 1;
		i }
	}
}

# A thread's loads and stores run in the order of their numbers. QEMU goes on waiting for those that
# it has discarded, so the thread never moves anything again.
/^static inline void pl330_queue_remove_tagged(/,/^}/s/^}/s->parent->lo_seqn[tag] = s->parent->hi_seqn[tag];\n}/

# QEMU counts up to a number that it lowers, and so leaves half of a killed thread's data behind.
/^static void pl330_fifo_tagged_remove(/,/^}/s/n = 0; n < s->num; n++/n = s->num; n > 0; n--/
