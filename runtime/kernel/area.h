/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Zeroed memory that readers can map, in which each CPU's part lies on that CPU's NUMA node. */
#ifndef IBTAP_KERNEL_AREA_H
#define IBTAP_KERNEL_AREA_H

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

struct _ib_area {
	void *start;
	struct page **pages;
	unsigned long page_count;
};

static void _ib_free_area(struct _ib_area *area)
{
	vunmap(area->start);
	/* A reader's mapping holds its own references. */
	while (area->page_count)
		put_page(area->pages[--area->page_count]);
	kvfree(area->pages);
	*area = (struct _ib_area){};
}

static bool _ib_extend_area(struct _ib_area *area, u64 end, int node)
{
	if (node != NUMA_NO_NODE && !node_online(node))
		node = NUMA_NO_NODE;
	while (area->page_count < end >> PAGE_SHIFT) {
		struct page *page = alloc_pages_node(
			node, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL, 0);

		if (!page)
			return false;
		area->pages[area->page_count++] = page;
		cond_resched();
	}
	return true;
}

/*
 * The present CPUs' parts follow each other from `first`. All sizes are whole pages. The area is to
 * be freed even if this fails.
 */
static bool _ib_allocate_area(struct _ib_area *area, u64 size, u64 first, u64 per_cpu)
{
	unsigned int cpu;
	u64 end = min(first, size);

	area->pages = kvcalloc(size >> PAGE_SHIFT, sizeof(*area->pages), GFP_KERNEL | __GFP_NOWARN);
	if (!area->pages || !_ib_extend_area(area, end, NUMA_NO_NODE))
		return false;
	for_each_present_cpu(cpu) {
		end = min(end + per_cpu, size);
		if (!_ib_extend_area(area, end, cpu_to_node(cpu)))
			return false;
	}
	if (_ib_extend_area(area, size, NUMA_NO_NODE))
		area->start = vmap(area->pages, area->page_count, VM_MAP | VM_USERMAP, PAGE_KERNEL);
	return area->start;
}

#endif
