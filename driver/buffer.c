// SPDX-License-Identifier: GPL-2.0
/*
 * The ring's memory. Coherent memory is mapped as the DMA API says, which is uncached where the
 * hardware does not snoop. Cached memory is synced span by span. The CPU never writes either after
 * the allocation, so no line is ever dirty, and nothing has to be handed back to the engine.
 */
#include <linux/dma-mapping.h>
#include <linux/gfp.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "dmaring.h"

static bool map_cached(struct dmaring_buffer *buffer, struct device *dev,
		       enum dma_data_direction direction)
{
	buffer->address = dma_map_single(dev, buffer->data, buffer->bytes, direction);
	return !dma_mapping_error(dev, buffer->address);
}

/* Not dma_alloc_pages(): that may give CMA pages, which must not be pinned for long. */
static int alloc_cached(struct dmaring_buffer *buffer, struct device *dev)
{
	gfp_t gfp = GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;

	if (dmaring_cache_aliases())
		return -EOPNOTSUPP;
	if (dma_get_mask(dev) < dma_get_required_mask(dev))
		gfp |= GFP_DMA32;

	buffer->data = alloc_pages_exact(buffer->bytes, gfp);
	if (!buffer->data)
		return -ENOMEM;

	/*
	 * On 32-bit ARM, a mapping from the device only invalidates. That would throw away the
	 * zeros and show what the pages held before, so a mapping to the device writes them out
	 * first.
	 */
	if (!map_cached(buffer, dev, DMA_TO_DEVICE))
		goto free_pages;
	dma_unmap_single(dev, buffer->address, buffer->bytes, DMA_TO_DEVICE);
	if (!map_cached(buffer, dev, DMA_FROM_DEVICE))
		goto free_pages;
	return 0;

free_pages:
	free_pages_exact(buffer->data, buffer->bytes);
	return -ENOMEM;
}

int dmaring_buffer_alloc(struct dmaring_buffer *buffer, struct device *dev, u32 bytes, u32 memory)
{
	buffer->memory = memory;
	buffer->bytes = bytes;
	if (memory == DMARING_MEM_CACHED)
		return alloc_cached(buffer, dev);

	buffer->data = dma_alloc_coherent(dev, bytes, &buffer->address,
					  GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL);
	return buffer->data ? 0 : -ENOMEM;
}

void dmaring_buffer_free(struct dmaring_buffer *buffer, struct device *dev)
{
	if (!buffer->data)
		return;
	if (buffer->memory == DMARING_MEM_CACHED) {
		dma_unmap_single(dev, buffer->address, buffer->bytes, DMA_FROM_DEVICE);
		free_pages_exact(buffer->data, buffer->bytes);
	} else {
		dma_free_coherent(dev, buffer->bytes, buffer->data, buffer->address);
	}
}

static int mmap_cached(struct dmaring_buffer *buffer, struct vm_area_struct *vma)
{
	unsigned long count = vma_pages(vma), i;
	struct page **pages;
	int ret;

	pages = kvmalloc_array(count, sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		pages[i] = virt_to_page(buffer->data + (vma->vm_pgoff + i) * PAGE_SIZE);
	ret = vm_insert_pages(vma, vma->vm_start, pages, &count);
	kvfree(pages);
	return ret;
}

int dmaring_buffer_mmap(struct dmaring_buffer *buffer, struct device *dev,
			struct vm_area_struct *vma)
{
	unsigned long pages = buffer->bytes >> PAGE_SHIFT;

	if (vma->vm_pgoff >= pages || vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	if (buffer->memory == DMARING_MEM_CACHED)
		return mmap_cached(buffer, vma);
	return dma_mmap_coherent(dev, vma, buffer->data, buffer->address, buffer->bytes);
}

/* Here and below, the span may wrap. */
void dmaring_buffer_sync(struct dmaring_buffer *buffer, struct device *dev, u32 offset, u32 bytes)
{
	u32 first_bytes = min(bytes, buffer->bytes - offset);

	if (buffer->memory != DMARING_MEM_CACHED || !bytes)
		return;
	dma_sync_single_range_for_cpu(dev, buffer->address, offset, first_bytes, DMA_FROM_DEVICE);
	if (bytes > first_bytes)
		dma_sync_single_for_cpu(dev, buffer->address, bytes - first_bytes, DMA_FROM_DEVICE);
}

int dmaring_buffer_to_user(struct dmaring_buffer *buffer, char __user *to, u32 offset, u32 bytes)
{
	u32 first_bytes = min(bytes, buffer->bytes - offset);

	if (copy_to_user(to, buffer->data + offset, first_bytes) ||
	    copy_to_user(to + first_bytes, buffer->data, bytes - first_bytes))
		return -EFAULT;
	return 0;
}
