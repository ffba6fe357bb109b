// SPDX-License-Identifier: GPL-2.0
/*
 * Says whether a program's pages are cacheable, from its page table. No model of streaming
 * mappings can see a coherent ring that is mapped so. The entries are 32-bit ARM's, without LPAE.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pgtable.h>
#include <linux/sched.h>

static unsigned int cacheable_pages;
module_param(cacheable_pages, uint, 0400);

static unsigned int uncached_pages;
module_param(uncached_pages, uint, 0400);

/* The board has no high memory, so the kernel can reach every page table. */
static void count_page(struct mm_struct *mm, unsigned long address)
{
	pmd_t *pmd = pmd_off(mm, address);
	pteval_t type;
	pte_t pte;

	if (pmd_none(*pmd))
		return;
	pte = *pte_offset_kernel(pmd, address);
	if (!pte_present(pte))
		return;

	type = pte_val(pte) & L_PTE_MT_MASK;
	if (type == L_PTE_MT_UNCACHED || type == L_PTE_MT_BUFFERABLE)
		uncached_pages++;
	else
		cacheable_pages++;
}

static int inspect(const char *text, const struct kernel_param *param)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	unsigned long address;
	int ret;

	ret = kstrtoul(text, 0, &address);
	if (ret)
		return ret;

	cacheable_pages = 0;
	uncached_pages = 0;
	mmap_read_lock(mm);
	vma = find_vma(mm, address);
	if (vma && vma->vm_start == address) {
		for (; address < vma->vm_end; address += PAGE_SIZE)
			count_page(mm, address);
	} else {
		ret = -EFAULT;
	}
	mmap_read_unlock(mm);
	return ret;
}

module_param_call(inspect, inspect, NULL, NULL, 0200);
MODULE_PARM_DESC(inspect, "counts the pages of the writer's mapping that starts at this address");

MODULE_DESCRIPTION("Reads page protections, for dmaring's emulated n800");
MODULE_LICENSE("GPL");
