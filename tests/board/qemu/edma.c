// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * TI's EDMA3 as an AM335x has it (SPRUH73, chapter 11), as far as Linux's edma uses it: no QDMA, no
 * constant address mode, shadow region 0 only, and one transfer controller for all queues.
 *
 * The channel controller turns each trigger into a transfer request, from the channel's parameter
 * set, and updates the set at once. The transfer controller moves the bytes later. So the set, from
 * which Linux works out the residue, is ahead of memory.
 *
 * A bus error is recorded in the transfer controller alone, whose registers and interrupt Linux
 * never uses. The request runs to its end, and its completion is reported as usual.
 */
#include "qemu/osdep.h"

#include "exec/address-spaces.h"
#include "hw/irq.h"
#include "qemu/bitops.h"
#include "qemu/timer.h"

#include "edma.h"
#include "fifo.h"

#define CHANNELS 64
#define SETS 256
#define NS_PER_BYTE 10

/* 64 channels that can be mapped, 8 for QDMA, 256 sets, 3 queues and 4 regions. */
#define CONFIGURATION 0x03224445

enum {
	CCCFG = 0x0004,
	DCHMAP = 0x0100,
	EMR = 0x0300,
	EMCR = 0x0308,
	DRAE0 = 0x0340,
	GLOBAL_CHANNEL_REGISTERS = 0x1000,
	SHADOW0 = 0x2000,
	PARAM = 0x4000,
	REGISTER_BYTES = 0x10000,
};

/* A bit for each channel, in two words. They lie in the global block and in each shadow region. */
enum {
	ER = 0x00,
	ECR = 0x08,
	ESR = 0x10,
	CER = 0x18,
	EER = 0x20,
	EECR = 0x28,
	EESR = 0x30,
	SER = 0x38,
	SECR = 0x40,
	IER = 0x50,
	IECR = 0x58,
	IESR = 0x60,
	IPR = 0x68,
	ICR = 0x70,
	CHANNEL_REGISTER_BYTES = 0x78,
};

#define OPT_AB_SYNC BIT(2)
#define OPT_STATIC BIT(3)
#define OPT_EARLY_COMPLETION BIT(11)
#define OPT_FINAL_INTERRUPT BIT(20)
#define OPT_INTERMEDIATE_INTERRUPT BIT(21)
#define OPT_FINAL_CHAIN BIT(22)
#define OPT_INTERMEDIATE_CHAIN BIT(23)
#define NULL_LINK 0xffff

/* CCNT frames of BCNT arrays of ACNT bytes. */
union set {
	struct {
		uint32_t options;
		uint32_t source;
		uint16_t acnt, bcnt;
		uint32_t destination;
		int16_t source_bidx, destination_bidx;
		uint16_t link, bcnt_reload;
		int16_t source_cidx, destination_cidx;
		uint16_t ccnt;
	};
	uint32_t words[8];
};

QEMU_BUILD_BUG_MSG(HOST_BIG_ENDIAN, "the halves of a parameter set's words are little-endian");

/* What a finished request sets in IPR and CER. */
struct completion {
	uint64_t interrupt;
	uint64_t chain;
};

struct edma {
	MemoryRegion registers;
	qemu_irq completion_line;
	qemu_irq error_line;

	uint32_t plain[GLOBAL_CHANNEL_REGISTERS / 4]; /* the registers that only hold a value */
	union set sets[SETS];
	uint64_t inputs; /* the event lines' levels */
	uint64_t events; /* ER */
	uint64_t manual; /* ESR */
	uint64_t chained; /* CER */
	uint64_t enabled; /* EER */
	uint64_t secondary; /* SER */
	uint64_t missed; /* EMR */
	uint64_t interrupts_enabled; /* IER */
	uint64_t interrupts; /* IPR */

	/* The transfer controller. */
	QEMUTimer *timer;
	bool busy;
	union set request; /* BCNT arrays */
	struct completion completion;
	uint8_t array[UINT16_MAX];
};

static uint64_t region_channels(const struct edma *edma)
{
	return edma->plain[DRAE0 / 4] | (uint64_t)edma->plain[DRAE0 / 4 + 1] << 32;
}

/* A trigger that finds the last one still waiting is missed. */
static void latch(struct edma *edma, uint64_t *triggers, uint64_t channels)
{
	edma->missed |= *triggers & channels;
	*triggers |= channels;
}

static void complete(struct edma *edma, struct completion completion)
{
	edma->interrupts |= completion.interrupt;
	latch(edma, &edma->chained, completion.chain);
}

static struct completion completion_of(uint32_t options, bool final)
{
	uint64_t code = BIT_ULL(extract32(options, 12, 6));
	uint32_t interrupt = final ? OPT_FINAL_INTERRUPT : OPT_INTERMEDIATE_INTERRUPT;
	uint32_t chain = final ? OPT_FINAL_CHAIN : OPT_INTERMEDIATE_CHAIN;

	return (struct completion){ options & interrupt ? code : 0, options & chain ? code : 0 };
}

static void follow_link(struct edma *edma, union set *set)
{
	if (set->link == NULL_LINK)
		*set = (union set){ .link = NULL_LINK };
	else
		*set = edma->sets[set->link / sizeof(*set) % SETS];
}

/* Moves a set past one request that is not its last. The strides are signed. */
static void advance(union set *set)
{
	if (!(set->options & OPT_AB_SYNC)) {
		if (--set->bcnt) {
			set->source += set->source_bidx;
			set->destination += set->destination_bidx;
			return;
		}
		set->bcnt = set->bcnt_reload;
	}
	set->ccnt--;
	set->source += set->source_cidx;
	set->destination += set->destination_cidx;
}

static void submit(struct edma *edma, const union set *set, struct completion completion)
{
	union set *request = &edma->request;

	*request = *set;
	if (!(set->options & OPT_AB_SYNC))
		request->bcnt = 1;
	edma->completion = completion;
	edma->busy = true;
	timer_mod(edma->timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) +
				       (int64_t)request->acnt * request->bcnt * NS_PER_BYTE);
}

static void serve_trigger(struct edma *edma, int channel)
{
	union set *set = &edma->sets[edma->plain[DCHMAP / 4 + channel] / sizeof(*set) % SETS];
	bool moves = set->acnt && set->bcnt && set->ccnt;
	bool final = !moves || (set->ccnt == 1 && (set->options & OPT_AB_SYNC || set->bcnt == 1));
	struct completion completion = completion_of(set->options, final);

	/* A null set blocks the channel. One with only some counts of 0 swallows the trigger. */
	if (!set->acnt && !set->bcnt && !set->ccnt) {
		edma->missed |= BIT_ULL(channel);
		edma->secondary |= BIT_ULL(channel);
	}
	if (!moves || set->options & OPT_EARLY_COMPLETION) {
		complete(edma, completion);
		completion = (struct completion){ 0 };
	}
	if (moves)
		submit(edma, set, completion);

	if (set->options & OPT_STATIC)
		return;
	if (final)
		follow_link(edma, set);
	else
		advance(set);
}

/* The lowest channel comes first, and for it an event, a chained trigger, a manual one. */
static void update(struct edma *edma)
{
	while (!edma->busy) {
		uint64_t events = edma->events & edma->enabled;
		uint64_t ready = (events | edma->chained | edma->manual) & ~edma->secondary;
		uint64_t first = ready & -ready;

		if (!ready)
			break;
		if (events & first)
			edma->events &= ~first;
		else if (edma->chained & first)
			edma->chained &= ~first;
		else
			edma->manual &= ~first;
		serve_trigger(edma, ctz64(first));
	}
	qemu_set_irq(edma->completion_line,
		     (edma->interrupts & edma->interrupts_enabled & region_channels(edma)) != 0);
	qemu_set_irq(edma->error_line, edma->missed != 0);
}

static void run_request(void *opaque)
{
	struct edma *edma = opaque;
	union set *request = &edma->request;
	uint8_t *array = edma->array;

	for (unsigned int i = 0; i < request->bcnt; i++) {
		address_space_read(&address_space_memory, request->source, MEMTXATTRS_UNSPECIFIED,
				   array, request->acnt);
		address_space_write(&address_space_memory, request->destination,
				    MEMTXATTRS_UNSPECIFIED, array, request->acnt);
		request->source += request->source_bidx;
		request->destination += request->destination_bidx;
	}
	edma->busy = false;
	complete(edma, edma->completion);
	update(edma);
}

/* An event is a rising edge. It latches whether or not its channel is enabled. */
static void event_line(void *opaque, int channel, int level)
{
	struct edma *edma = opaque;
	uint64_t bit = BIT_ULL(channel);
	bool rises = level && !(edma->inputs & bit);

	edma->inputs = deposit64(edma->inputs, channel, 1, level != 0);
	if (!rises)
		return;
	if (level == FIFO_REQUEST_COLLIDES || edma->events & bit)
		edma->missed |= edma->enabled & bit;
	else
		edma->events |= bit;
	update(edma);
}

static uint64_t read_channels(const struct edma *edma, hwaddr offset)
{
	switch (offset) {
	case ER:
		return edma->events;
	case ESR:
		return edma->manual;
	case CER:
		return edma->chained;
	case EER:
		return edma->enabled;
	case SER:
		return edma->secondary;
	case IER:
		return edma->interrupts_enabled;
	case IPR:
		return edma->interrupts;
	default:
		return 0;
	}
}

static void write_channels(struct edma *edma, hwaddr offset, uint64_t channels)
{
	switch (offset) {
	case ECR:
		edma->events &= ~channels;
		break;
	case ESR:
		latch(edma, &edma->manual, channels);
		break;
	case EECR:
		edma->enabled &= ~channels;
		break;
	case EESR:
		edma->enabled |= channels;
		break;
	case SECR:
		edma->secondary &= ~channels;
		break;
	case IECR:
		edma->interrupts_enabled &= ~channels;
		break;
	case IESR:
		edma->interrupts_enabled |= channels;
		break;
	case ICR:
		edma->interrupts &= ~channels;
		break;
	default:
		break;
	}
}

/* The channels that can be reached at @offset: none, unless it is that of a channel register. */
static uint64_t channels_at(const struct edma *edma, hwaddr offset)
{
	if (offset - GLOBAL_CHANNEL_REGISTERS < CHANNEL_REGISTER_BYTES)
		return UINT64_MAX;
	return offset - SHADOW0 < CHANNEL_REGISTER_BYTES ? region_channels(edma) : 0;
}

static bool only_holds_a_value(const struct edma *edma, hwaddr offset)
{
	return offset < sizeof(edma->plain) || offset - PARAM < sizeof(edma->sets);
}

static uint32_t *word_at(struct edma *edma, hwaddr offset)
{
	hwaddr in_sets = offset - PARAM;

	if (in_sets < sizeof(edma->sets))
		return &edma->sets[in_sets / sizeof(union set)]
				.words[in_sets % sizeof(union set) / 4];
	return &edma->plain[offset / 4];
}

static uint64_t edma_read(void *opaque, hwaddr offset, unsigned int size)
{
	struct edma *edma = opaque;
	int shift = offset & 4 ? 32 : 0;

	if (offset == CCCFG)
		return CONFIGURATION;
	if ((offset & ~4) == EMR)
		return extract64(edma->missed, shift, 32);
	if (only_holds_a_value(edma, offset))
		return *word_at(edma, offset);
	return extract64(read_channels(edma, offset & 0xf8) & channels_at(edma, offset), shift, 32);
}

static void edma_write(void *opaque, hwaddr offset, uint64_t value, unsigned int size)
{
	struct edma *edma = opaque;
	uint64_t channels = value << (offset & 4 ? 32 : 0);

	if ((offset & ~4) == EMCR)
		edma->missed &= ~channels;
	else if (only_holds_a_value(edma, offset))
		*word_at(edma, offset) = value;
	else
		write_channels(edma, offset & 0xf8, channels & channels_at(edma, offset));
	update(edma);
}

static const MemoryRegionOps edma_ops = {
	.read = edma_read,
	.write = edma_write,
	.endianness = DEVICE_LITTLE_ENDIAN,
	.valid = { .min_access_size = 4, .max_access_size = 4 },
};

qemu_irq *edma_create(hwaddr base, qemu_irq completion, qemu_irq error)
{
	struct edma *edma = g_new0(struct edma, 1);

	edma->completion_line = completion;
	edma->error_line = error;
	edma->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, run_request, edma);
	memory_region_init_io(&edma->registers, NULL, &edma_ops, edma, "dmaring.edma",
			      REGISTER_BYTES);
	memory_region_add_subregion(get_system_memory(), base, &edma->registers);
	return qemu_allocate_irqs(event_line, edma, CHANNELS);
}
