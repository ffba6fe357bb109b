// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU cache that does not see DMA writes, for a QEMU that has none. Load it before dmaring.ko.
 *
 * The engine is given a shadow of each streaming mapping, which stands for memory. The pages that
 * the CPU reads stand for its cache, and a sync for the CPU copies whole lines from one to the
 * other. A sync for the device copies them back, and nothing else does.
 *
 * Without a sync, most lines follow the engine anyway, as if they had been evicted since the last
 * lap. From the second lap on, a seeded few do not. In strict mode none does.
 */
#include <linux/dma-map-ops.h>
#include <linux/dmaengine.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/slab.h>

#define LINE_BYTES 64 /* the Cortex-A8's */
#define HOLD_ONE_IN 64

/* The engine sends a counter, so a line has been written when its first word differs. */
struct line {
	u32 first_word;
	u32 laps;
};

struct mapping {
	struct list_head node;
	void *cache;
	void *memory;
	dma_addr_t address;
	size_t bytes;
	enum dma_data_direction direction;
	struct line lines[];
};

static bool strict;
module_param(strict, bool, 0600);
MODULE_PARM_DESC(strict, "no line changes without a sync");

static unsigned int seed;
module_param(seed, uint, 0600);
MODULE_PARM_DESC(seed, "chooses the lines that are held");

static unsigned int max_mapping_bytes = UINT_MAX;
module_param(max_mapping_bytes, uint, 0600);
MODULE_PARM_DESC(max_mapping_bytes, "a larger ring has to come in chunks");

static unsigned int synced_lines;
module_param(synced_lines, uint, 0600);
MODULE_PARM_DESC(synced_lines, "counts the lines that syncs have refreshed");

static unsigned int written_lines;
module_param(written_lines, uint, 0600);
MODULE_PARM_DESC(written_lines, "counts the lines that syncs have written back");

static unsigned int mapping_count;
module_param_named(mappings, mapping_count, uint, 0400);
MODULE_PARM_DESC(mappings, "how many streaming mappings have a shadow");

static LIST_HEAD(mappings);
static DEFINE_SPINLOCK(lock);

/* Custom operations have no fallback, so whatever is not modelled is done for this device. */
static struct device *plain;

static enum dma_status (*real_status)(struct dma_chan *chan, dma_cookie_t cookie,
				      struct dma_tx_state *state);

/* Never next to another, nor in two laps running, so each fault is one line and one lap old. */
static bool is_held(size_t number, u32 lap)
{
	return lap && number % 4 == lap % 2 * 2 && !(jhash_2words(number, lap, seed) % HOLD_ONE_IN);
}

static void follow_engine(struct mapping *mapping)
{
	size_t number;

	for (number = 0; number < mapping->bytes / LINE_BYTES; number++) {
		struct line *line = &mapping->lines[number];
		size_t offset = number * LINE_BYTES;
		u32 word = READ_ONCE(*(u32 *)(mapping->memory + offset));

		if (word == line->first_word)
			continue;
		line->first_word = word;
		if (!is_held(number, line->laps++))
			memcpy(mapping->cache + offset, mapping->memory + offset, LINE_BYTES);
	}
}

/* Nobody knows of a write before the residue shows it, so following here is following at once. */
static enum dma_status model_status(struct dma_chan *chan, dma_cookie_t cookie,
				    struct dma_tx_state *state)
{
	enum dma_status status = real_status(chan, cookie, state);
	struct mapping *mapping;
	unsigned long flags;

	if (READ_ONCE(strict))
		return status;
	spin_lock_irqsave(&lock, flags);
	list_for_each_entry(mapping, &mappings, node)
		follow_engine(mapping);
	spin_unlock_irqrestore(&lock, flags);
	return status;
}

/* Needs the lock. A range that is not within one mapping is the driver's fault. */
static struct mapping *find_mapping(dma_addr_t address, size_t bytes)
{
	struct mapping *mapping;

	list_for_each_entry(mapping, &mappings, node)
		if (address >= mapping->address &&
		    address + bytes <= mapping->address + mapping->bytes)
			return mapping;
	WARN(1, "%zu bytes at %pad are not mapped\n", bytes, &address);
	return NULL;
}

/* This sleeps, which suits the board's only client. */
static dma_addr_t model_map_page(struct device *dev, struct page *page, unsigned long offset,
				 size_t bytes, enum dma_data_direction direction,
				 unsigned long attrs)
{
	struct mapping *mapping;
	size_t number;

	if (WARN_ON(!IS_ALIGNED(offset | bytes, LINE_BYTES)))
		return DMA_MAPPING_ERROR;

	mapping = kvzalloc(struct_size(mapping, lines, bytes / LINE_BYTES), GFP_KERNEL);
	if (!mapping)
		return DMA_MAPPING_ERROR;
	mapping->memory = dma_alloc_coherent(plain, bytes, &mapping->address, GFP_KERNEL);
	if (!mapping->memory) {
		kvfree(mapping);
		return DMA_MAPPING_ERROR;
	}
	mapping->cache = page_address(page) + offset;
	mapping->bytes = bytes;
	mapping->direction = direction;

	/* The counter's first word is 0, and must not pass for one that was there before. */
	memset(mapping->memory, 0xff, bytes);
	for (number = 0; number < bytes / LINE_BYTES; number++)
		mapping->lines[number].first_word = U32_MAX;

	spin_lock_irq(&lock);
	list_add(&mapping->node, &mappings);
	mapping_count++;
	spin_unlock_irq(&lock);
	return mapping->address;
}

static void model_unmap_page(struct device *dev, dma_addr_t address, size_t bytes,
			     enum dma_data_direction direction, unsigned long attrs)
{
	struct mapping *mapping;

	spin_lock_irq(&lock);
	mapping = find_mapping(address, bytes);
	if (mapping) {
		list_del(&mapping->node);
		mapping_count--;
	}
	spin_unlock_irq(&lock);
	if (!mapping)
		return;
	dma_free_coherent(plain, mapping->bytes, mapping->memory, mapping->address);
	kvfree(mapping);
}

static void sync_lines(dma_addr_t address, size_t bytes, bool write_back)
{
	struct mapping *mapping;
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	mapping = find_mapping(address, bytes);
	if (mapping && bytes) {
		size_t start = round_down(address - mapping->address, LINE_BYTES);
		size_t end = round_up(address + bytes - mapping->address, LINE_BYTES);

		/* On 32-bit ARM, a mapping from the device is only ever invalidated. */
		if (write_back && mapping->direction != DMA_FROM_DEVICE) {
			memcpy(mapping->memory + start, mapping->cache + start, end - start);
			written_lines += (end - start) / LINE_BYTES;
		} else {
			memcpy(mapping->cache + start, mapping->memory + start, end - start);
			synced_lines += (end - start) / LINE_BYTES;
		}
	}
	spin_unlock_irqrestore(&lock, flags);
}

static void model_sync_for_cpu(struct device *dev, dma_addr_t address, size_t bytes,
			       enum dma_data_direction direction)
{
	sync_lines(address, bytes, false);
}

static void model_sync_for_device(struct device *dev, dma_addr_t address, size_t bytes,
				  enum dma_data_direction direction)
{
	sync_lines(address, bytes, true);
}

static size_t model_max_mapping_size(struct device *dev)
{
	return READ_ONCE(max_mapping_bytes);
}

static void *plain_alloc(struct device *dev, size_t bytes, dma_addr_t *address, gfp_t gfp,
			 unsigned long attrs)
{
	return dma_alloc_attrs(plain, bytes, address, gfp, attrs);
}

static void plain_free(struct device *dev, size_t bytes, void *data, dma_addr_t address,
		       unsigned long attrs)
{
	dma_free_attrs(plain, bytes, data, address, attrs);
}

static int plain_mmap(struct device *dev, struct vm_area_struct *vma, void *data,
		      dma_addr_t address, size_t bytes, unsigned long attrs)
{
	return dma_mmap_attrs(plain, vma, data, address, bytes, attrs);
}

static dma_addr_t plain_map_resource(struct device *dev, phys_addr_t resource, size_t bytes,
				     enum dma_data_direction direction, unsigned long attrs)
{
	return dma_map_resource(plain, resource, bytes, direction, attrs);
}

static void plain_unmap_resource(struct device *dev, dma_addr_t address, size_t bytes,
				 enum dma_data_direction direction, unsigned long attrs)
{
	dma_unmap_resource(plain, address, bytes, direction, attrs);
}

static const struct dma_map_ops model_ops = {
	.map_page = model_map_page,
	.unmap_page = model_unmap_page,
	.sync_single_for_cpu = model_sync_for_cpu,
	.sync_single_for_device = model_sync_for_device,
	.max_mapping_size = model_max_mapping_size,
	.alloc = plain_alloc,
	.free = plain_free,
	.mmap = plain_mmap,
	.map_resource = plain_map_resource,
	.unmap_resource = plain_unmap_resource,
};

/* There is no exit: the controller keeps pointers into this module. */
static int __init cache_model_init(void)
{
	const struct platform_device_info info = {
		.name = "cache-model",
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = DMA_BIT_MASK(32),
	};
	struct platform_device *pdev;
	struct dma_chan *chan;
	dma_cap_mask_t mask;

	/* The board has one DMA controller, so any channel leads to it. */
	dma_cap_zero(mask);
	dma_cap_set(DMA_CYCLIC, mask);
	chan = dma_request_chan_by_mask(&mask);
	if (IS_ERR(chan))
		return PTR_ERR(chan);

	pdev = platform_device_register_full(&info);
	if (!IS_ERR(pdev)) {
		plain = &pdev->dev;
		set_dma_ops(chan->device->dev, &model_ops);
		real_status = chan->device->device_tx_status;
		chan->device->device_tx_status = model_status;
	}
	dma_release_channel(chan);
	return PTR_ERR_OR_ZERO(pdev);
}
module_init(cache_model_init);

MODULE_DESCRIPTION("A cache that can be wrong, for dmaring's emulated n800");
MODULE_LICENSE("GPL");
