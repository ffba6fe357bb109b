# SPDX-License-Identifier: GPL-2.0-or-later
# Turns QEMU's xlnx-zdma.h, followed by its xlnx-zdma.c, into the copy that our arm64 board has.
1i #include "qemu/osdep.h"\n#include "fifo.h"
s/"xlnx.zdma"/"dmaring.zdma"/

# QEMU ignores the answer to a read. After an error a ZDMA discards what it holds, disables the
# channel and raises AXI_RD_DATA (UG1085, "Channel Disabled"). With no answer, it stays busy.
/^static void zdma_process_descr(/,/^}/{
	/address_space_read(/{
		s/address_space_read(/MemTxResult answer = &/
		a if (answer & MEMTX_ERROR) {
		a ARRAY_FIELD_DP32(s->regs, ZDMA_CH_ISR, AXI_RD_DATA, true);
		a ARRAY_FIELD_DP32(s->regs, ZDMA_CH_CTRL2, EN, 0);
		a s->error = true;
		a zdma_set_state(s, DISABLED);
		a return;
		a }
		a if (answer & FIFO_NO_ANSWER) {
		a s->error = true;
		a return;
		a }
	}
}
