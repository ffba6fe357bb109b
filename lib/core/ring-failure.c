// SPDX-License-Identifier: MIT
/* Why a run ended with a DMA error: the likely cause and the remedy, from what the driver saw. */
#include "core/error.h"
#include "core/ring.h"

static const char *cause_and_remedy(const struct dmaring_ioc_info *info)
{
	switch (info->failure) {
	case DMARING_FAILURE_PROVIDER:
		if (info->packet_bytes)
			return "the DMA provider reported an error, or refused a transfer. See dmesg, and check that no packet (TLAST) is longer than dmaring,packet-bytes says";
		return "the DMA provider reported an error, or refused a transfer. See dmesg, and check the FIFO's address, the burst and the bus timings in the device tree";
	case DMARING_FAILURE_SHORT:
		if (info->packet_bytes)
			return "a transfer ended before its last byte, after a short packet or a bus error. Check that every packet (TLAST) is as long as dmaring,packet-bytes says, and see dmesg";
		return "a transfer ended before its last byte, after a short packet or a bus error. If the stream has packets (TLAST), give their length as dmaring,packet-bytes in the device tree. If not, check the FIFO's address and the bus timings";
	case DMARING_FAILURE_COUNT:
		return "the engine's progress disagrees with the bytes that the core gave out, as after a bus error or a short packet. Check the FIFO's address, reg-io-width and the bus timings, and that nothing else reads the FIFO";
	case DMARING_FAILURE_STALL:
		return "the engine stood still while data was waiting. Check the request line and its polarity, that dmaring,burst-bytes is the FPGA's burst, and on AXI-Stream that TLAST ends each packet, no later than dmaring,packet-bytes says";
	case DMARING_FAILURE_FPGA_RESET:
		return "the FPGA's core was reset during the run. Check its reset line, clock and power, and stop the ring before loading a bitstream";
	case DMARING_FAILURE_UNDERFLOW:
		return "the engine read the FIFO while it was empty. Check the request line's polarity, and that dmaring,burst-bytes is no more than the FPGA's burst";
	default:
		return NULL;
	}
}

int dmaring_ring_fail_run(struct dmaring_ring *ring, uint64_t run_id)
{
	const char *text = NULL;

	/* The driver keeps only the latest run's failure, and before 0.2.0 it kept none. */
	if (!dmaring_ring_refresh(ring) && ring->info.run_id == run_id)
		text = cause_and_remedy(&ring->info);
	if (text)
		return dmaring_fail(EIO, "%s: DMA error: %s", ring->name, text);
	errno = EIO;
	return dmaring_ring_fail(ring, "read");
}
