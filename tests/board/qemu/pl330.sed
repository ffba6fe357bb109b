# SPDX-License-Identifier: GPL-2.0-or-later
# Turns QEMU's hw/dma/pl330.c into the copy that is built with our devices.
s|^#include "trace.h"|#include "trace/trace-hw_dma.h"|

# A PL330 acknowledges a request when the load that serves it has ended, and only then can the
# peripheral ask again. QEMU's DMAWFP does not wait for that, so one request lets it queue many
# loads, which read the FIFO past its end.
/^static void pl330_dmawfp(/,/^}/s/periph_busy\[periph_id\]/& || pl330_queue_find_insn(\&ch->parent->read_queue, ch->tag, false)/

# The inputs mean "busy". Coming out of reset, no peripheral has asked for anything.
/^static void pl330_reset(/,/^}/s/\(periph_busy\[i\] =\) 0/\1 1/
