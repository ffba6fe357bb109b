// SPDX-License-Identifier: MIT
/* Changing a ring's geometry and memory, and saying why the driver refused. */
#include "core/error.h"
#include "core/memory.h"
#include "core/ring.h"
#include "core/util.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct size_text {
	char text[32];
};

static struct size_text size_text(uint64_t bytes)
{
	struct size_text size;

	if (bytes && bytes % MIB == 0)
		snprintf(size.text, sizeof(size.text), "%" PRIu64 " MiB", bytes / MIB);
	else if (bytes && bytes % KIB == 0)
		snprintf(size.text, sizeof(size.text), "%" PRIu64 " KiB", bytes / KIB);
	else
		snprintf(size.text, sizeof(size.text), "%" PRIu64 " bytes", bytes);
	return size;
}

#define SIZE(bytes) size_text(bytes).text

static const char *memory_name(uint32_t memory)
{
	return memory == DMARING_MEM_CACHED ? "cached" : "coherent";
}

static int fail_memory(const struct dmaring_ring *ring, const struct dmaring_ioc_config *wanted)
{
	uint64_t advised_mib = div_up(wanted->ring_bytes, MIB) * 3 / 2 + 16;

	if (wanted->memory == DMARING_MEM_CACHED)
		return dmaring_fail(
			ENOMEM,
			"%s: a cached ring of %s does not fit: the kernel has too little free memory in large pieces. With cyclic pacing in the device tree, it must be one piece (4 MiB at most on most systems). Use a smaller --ring, or --memory coherent",
			ring->name, SIZE(wanted->ring_bytes));
	return dmaring_fail(
		ENOMEM,
		"%s: a ring of %s does not fit: %s of CMA is free. Boot with cma=%" PRIu64
		"M, or use a smaller --ring",
		ring->name, SIZE(wanted->ring_bytes), SIZE(dmaring_memory_free_cma()), advised_mib);
}

/* The smallest ring of at least @bytes that is whole pages and whole packets. */
static uint64_t ring_of_packets(uint64_t bytes, uint64_t page_bytes, uint64_t packet_bytes)
{
	uint64_t unit_bytes = packet_bytes;

	while (unit_bytes % page_bytes)
		unit_bytes += packet_bytes;
	return round_up_to(bytes, unit_bytes);
}

static int fail_shape(const struct dmaring_ring *ring, const struct dmaring_ioc_config *wanted)
{
	uint64_t page_bytes = sysconf(_SC_PAGESIZE), burst_bytes = ring->info.burst_bytes;
	uint64_t packet_bytes = ring->info.packet_bytes;

	if (packet_bytes && wanted->ring_bytes % packet_bytes)
		return dmaring_fail(
			EINVAL,
			"%s: a ring of %s is no whole number of the stream's packets of %s. Try --ring %" PRIu64,
			ring->name, SIZE(wanted->ring_bytes), SIZE(packet_bytes),
			ring_of_packets(wanted->ring_bytes, page_bytes, packet_bytes));
	if (wanted->ring_bytes % page_bytes)
		return dmaring_fail(
			EINVAL, "%s: a ring of %s is no whole number of pages. Try --ring %" PRIu64,
			ring->name, SIZE(wanted->ring_bytes),
			ring_of_packets(wanted->ring_bytes, page_bytes, max_u64(packet_bytes, 1)));
	if (wanted->period_bytes % burst_bytes)
		return dmaring_fail(
			EINVAL,
			"%s: a period of %s is no whole number of the FPGA's bursts of %s. Try --period %" PRIu64,
			ring->name, SIZE(wanted->period_bytes), SIZE(burst_bytes),
			round_up_to(wanted->period_bytes, burst_bytes));
	if (wanted->ring_bytes % wanted->period_bytes == 0)
		return dmaring_fail(
			EINVAL,
			"%s: the DMA engine cannot move %s of %s: each must be a whole number of its beats. Change %s",
			ring->name, packet_bytes ? "packets" : "periods",
			SIZE(packet_bytes ? packet_bytes : wanted->period_bytes),
			packet_bytes ? "the packets' length" : "--period");
	return dmaring_fail(
		EINVAL,
		"%s: a ring of %s is no whole number of periods of %s. Change --ring or --period",
		ring->name, SIZE(wanted->ring_bytes), SIZE(wanted->period_bytes));
}

static int fail_small(const struct dmaring_ring *ring, const struct dmaring_ioc_config *wanted)
{
	if (ring->info.packet_bytes)
		return dmaring_fail(
			EINVAL,
			"%s: a ring of %s is too small to be read safely: it holds too few packets of %s, or periods of %s. Use a larger --ring",
			ring->name, SIZE(wanted->ring_bytes), SIZE(ring->info.packet_bytes),
			SIZE(wanted->period_bytes));
	return dmaring_fail(
		EINVAL,
		"%s: a ring of %s in periods of %s is too small to be read safely. Use a larger --ring or a smaller --period",
		ring->name, SIZE(wanted->ring_bytes), SIZE(wanted->period_bytes));
}

static int fail_cached(const struct dmaring_ring *ring, const struct dmaring_ioc_config *wanted)
{
	uint64_t packet_bytes = ring->info.packet_bytes;

	if (!(ring->info.features & DMARING_FEATURE_CACHED))
		return dmaring_fail(
			EOPNOTSUPP,
			"%s: this CPU's cache aliases, so a cached ring would be stale. Use --memory coherent",
			ring->name);
	return dmaring_fail(
		EOPNOTSUPP,
		"%s: a cached ring would be stale: either the DMA engine cannot reach its pages, so that the kernel would copy them (swiotlb), or %s of %s cannot be moved in whole cache lines. Use --memory coherent",
		ring->name, packet_bytes ? "packets" : "periods",
		SIZE(packet_bytes ? packet_bytes : wanted->period_bytes));
}

static int fail_config(const struct dmaring_ring *ring, const struct dmaring_ioc_config *wanted)
{
	const struct dmaring_ioc_info *info = &ring->info;

	switch (errno) {
	case ENOMEM:
		return fail_memory(ring, wanted);
	case EINVAL:
		return fail_shape(ring, wanted);
	case EBUSY:
		return dmaring_fail(
			EBUSY,
			"%s is busy with a %s ring of %s in periods of %s. Leave out --ring, --period and --memory to share it, or stop it and close its readers",
			ring->name, memory_name(info->memory), SIZE(info->ring_bytes),
			SIZE(info->period_bytes));
	case ERANGE:
		return fail_small(ring, wanted);
	case E2BIG:
		return dmaring_fail(
			EINVAL,
			"%s: a ring of %s in periods of %s is more than the DMA engine can address: it limits the length of a period and their number. Use a smaller --ring or another --period",
			ring->name, SIZE(wanted->ring_bytes), SIZE(wanted->period_bytes));
	case EOPNOTSUPP:
		return fail_cached(ring, wanted);
	default:
		return dmaring_ring_fail(ring, "reconfigure");
	}
}

int dmaring_ring_config_check(const struct dmaring_ring_config *config)
{
	if (config->memory > DMARING_MEMORY_CACHED || config->reserved32)
		return dmaring_fail(EINVAL, "a ring's memory is coherent or cached");
	return dmaring_check_reserved(config, "struct dmaring_ring_config");
}

int dmaring_ring_configure(struct dmaring_ring *ring, const struct dmaring_ring_config *config)
{
	const struct dmaring_ioc_info *info = &ring->info;
	struct dmaring_ioc_config wanted = { 0 };
	int ret = dmaring_ring_refresh(ring);

	if (ret)
		return ret;
	wanted.ring_bytes = config->ring_bytes ? config->ring_bytes : info->ring_bytes;
	wanted.period_bytes = config->period_bytes ? config->period_bytes : info->period_bytes;
	wanted.memory = info->memory;
	if (config->memory != DMARING_MEMORY_DEFAULT)
		wanted.memory = config->memory == DMARING_MEMORY_CACHED ? DMARING_MEM_CACHED :
									  DMARING_MEM_COHERENT;

	if (wanted.ring_bytes == info->ring_bytes && wanted.period_bytes == info->period_bytes &&
	    wanted.memory == info->memory)
		return 0;
	if (ioctl(ring->fd, DMARING_IOC_CONFIGURE, &wanted))
		return fail_config(ring, &wanted);
	return dmaring_ring_refresh(ring);
}
