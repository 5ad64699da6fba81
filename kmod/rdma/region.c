// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Regions. Nothing waits for one: when the limits or the mapping refuse it, the bytes go in packets.
 * A receiver's pages stay pinned, and its receive open, until its own invalidation of the key is
 * over, whatever the peer says. A sender's need no key, and its send ends only after the write.
 */
#include <linux/pagemap.h>

#include "kmod/fault.h"
#include "kmod/rdma/rdma.h"

static size_t region_bytes(const struct kmpi_rdma *rdma)
{
	return sizeof(struct kmpi_rdma_region) +
	       rdma->region_pages * (sizeof(struct scatterlist) + sizeof(struct page *));
}

static bool attach(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region)
{
	bool is_attached;

	if (!kmpi_rdma_lock_queues(rdma))
		return false;
	region->mr = ib_alloc_mr(rdma->pd, IB_MR_TYPE_MEM_REG, rdma->region_pages);
	is_attached = !IS_ERR(region->mr);
	if (is_attached)
		list_add(&region->all, &rdma->regions);
	mutex_unlock(&rdma->lock);
	return is_attached;
}

static bool add_spare(struct kmpi_rdma *rdma)
{
	struct kmpi_rdma_region *region;

	if (!rdma->region_pages || rdma->region_count == KMPI_RDMA_LINK_REGIONS ||
	    rdma->share->region_count == KMPI_RDMA_CONTEXT_REGIONS)
		return false;
	region = kmpi_alloc(kmpi_rdma_account(rdma), region_bytes(rdma));
	if (!region)
		return false;
	*region =
		(struct kmpi_rdma_region){ .pages = (void *)&region->segments[rdma->region_pages] };
	if (!attach(rdma, region)) {
		kmpi_free(kmpi_rdma_account(rdma), region, region_bytes(rdma));
		return false;
	}
	rdma->region_count++;
	rdma->share->region_count++;
	list_add(&region->queue, &rdma->spare_regions);
	return true;
}

/* Some kernels cannot be interrupted while they fault pages in for a long-term pin. */
static u32 pin_pages(struct kmpi_rdma_region *region, u64 start, u32 count)
{
	bool is_written = region->direction == DMA_FROM_DEVICE;
	unsigned int flags = FOLL_LONGTERM | FOLL_NOFAULT | (is_written ? FOLL_WRITE : 0);
	int pinned = pin_user_pages_fast(start, count, flags, region->pages);

	if (pinned == count)
		return count;
	if (pinned > 0)
		unpin_user_pages(region->pages, pinned);
	pinned = pin_user_pages_fast(start, count, flags & FOLL_WRITE, region->pages);
	if (pinned <= 0)
		return 0;
	unpin_user_pages(region->pages, pinned);
	return max(pin_user_pages_fast(start, pinned, flags, region->pages), 0);
}

static bool pin(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region, u64 address, u32 size)
{
	struct kmpi_context *context = rdma->source.context;
	u32 offset = offset_in_page(address);
	u32 count = min_t(u32, PFN_UP(offset + size), rdma->region_pages);

	if (kmpi_should_fail(KMPI_FAULT_PIN) || !access_ok(u64_to_user_ptr(address), size))
		return false;
	if (atomic64_add_return(count, &context->mm->pinned_vm) <= context->memlock_pages)
		region->page_count = pin_pages(region, address - offset, count);
	atomic64_sub(count - region->page_count, &context->mm->pinned_vm);
	region->size = min_t(u32, size, region->page_count * PAGE_SIZE - offset);
	return region->page_count;
}

static void unpin(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region)
{
	unpin_user_pages_dirty_lock(region->pages, region->page_count,
				    region->direction == DMA_FROM_DEVICE);
	atomic64_sub(region->page_count, &rdma->source.context->mm->pinned_vm);
	region->page_count = 0;
	if (region->work)
		kmpi_work_release(&rdma->source.context->engine, region->work);
	region->work = NULL;
}

static void fill_segments(struct kmpi_rdma_region *region, u32 offset)
{
	u32 left = region->size;

	sg_init_table(region->segments, region->page_count);
	for (u32 i = 0; i < region->page_count; i++, offset = 0) {
		u32 length = min_t(u32, left, PAGE_SIZE - offset);

		sg_set_page(&region->segments[i], region->pages[i], length, offset);
		left -= length;
	}
}

/* The rest of a fragment may have been copied into the buffer by now, so nothing is copied back. */
static void unmap(struct kmpi_rdma_region *region)
{
	if (region->mapped_count)
		ib_dma_unmap_sg_attrs(region->mr->device, region->segments, region->page_count,
				      region->direction, DMA_ATTR_SKIP_CPU_SYNC);
	region->mapped_count = 0;
}

static bool prepare_grant(struct kmpi_rdma_region *region)
{
	struct ib_mr *mr = region->mr;

	if (ib_map_mr_sg(mr, region->segments, region->mapped_count, NULL, PAGE_SIZE) !=
	    region->mapped_count)
		return false;
	/* The peer need not learn an address, which on a software device is the kernel's own. */
	mr->iova = offset_in_page(mr->iova);
	region->previous_key = mr->rkey;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	region->grant.address = cpu_to_le64(mr->iova);
	region->grant.key = cpu_to_le32(mr->rkey);
	region->grant.size = cpu_to_le32(region->size);
	return true;
}

static bool map_segments(struct kmpi_rdma_region *region)
{
	region->mapped_count = ib_dma_map_sg(region->mr->device, region->segments,
					     region->page_count, region->direction);
	if (region->mapped_count && (region->direction == DMA_TO_DEVICE || prepare_grant(region)))
		return true;
	unmap(region);
	return false;
}

static bool map(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region)
{
	bool is_mapped;

	if (!kmpi_rdma_lock_queues(rdma))
		return false;
	is_mapped = map_segments(region);
	mutex_unlock(&rdma->lock);
	return is_mapped;
}

struct kmpi_rdma_region *kmpi_rdma_region_get(struct kmpi_rdma *rdma, u64 address, u32 size,
					      enum dma_data_direction direction)
{
	struct kmpi_rdma_region *region;

	if (list_empty(&rdma->spare_regions) && !add_spare(rdma))
		return NULL;
	region = list_first_entry(&rdma->spare_regions, struct kmpi_rdma_region, queue);
	region->direction = direction;
	if (!pin(rdma, region, address, size))
		return NULL;
	fill_segments(region, offset_in_page(address));
	if (!map(rdma, region)) {
		unpin(rdma, region);
		return NULL;
	}
	list_del(&region->queue);
	rdma->busy_regions++;
	return region;
}

/*
 * When Soft-RoCE sends a lost packet again, it also repeats the registrations queued behind it,
 * which then fail. An invalidation is the one request that it holds until all before it are over.
 */
static void register_pages(struct kmpi_rdma *rdma, const struct kmpi_rdma_region *region)
{
	struct ib_reg_wr registration = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = region->mr,
		.key = region->mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_send_wr fence = {
		.next = &registration.wr,
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = region->previous_key,
	};
	bool is_soft_roce = region->mr->device->ops.driver_id == RDMA_DRIVER_RXE;

	kmpi_rdma_post(rdma, is_soft_roce ? &fence : &registration.wr);
}

static void write_pages(struct kmpi_rdma *rdma, const struct kmpi_rdma_region *region)
{
	struct ib_sge pieces[KMPI_RDMA_WRITE_SEGMENTS];
	struct ib_rdma_wr write = {
		.wr = { .sg_list = pieces, .opcode = IB_WR_RDMA_WRITE },
		.remote_addr = le64_to_cpu(region->grant.address),
		.rkey = le32_to_cpu(region->grant.key),
	};
	u64 end = write.remote_addr;

	for (u32 i = 0; i < region->mapped_count; i++) {
		const struct scatterlist *segment = &region->segments[i];

		pieces[write.wr.num_sge++] =
			(struct ib_sge){ sg_dma_address(segment), sg_dma_len(segment),
					 rdma->pd->local_dma_lkey };
		end += sg_dma_len(segment);
		if (write.wr.num_sge < rdma->write_segments && i + 1 < region->mapped_count)
			continue;
		kmpi_rdma_post(rdma, &write.wr);
		write.wr.num_sge = 0;
		write.remote_addr = end;
	}
}

void kmpi_rdma_region_post(struct kmpi_rdma *rdma, const struct kmpi_rdma_region *region)
{
	if (region->direction == DMA_FROM_DEVICE)
		register_pages(rdma, region);
	else
		write_pages(rdma, region);
}

void kmpi_rdma_region_finish(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region)
{
	lockdep_assert_held(&rdma->lock);
	unmap(region);
	list_add(&region->queue, &rdma->finished_regions);
}

static void invalidation_done(struct ib_cq *cq, struct ib_wc *result)
{
	kmpi_rdma_region_finish(cq->cq_context,
				container_of(result->wr_cqe, struct kmpi_rdma_region, completion));
}

void kmpi_rdma_region_invalidate(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region)
{
	struct ib_device *device = region->mr->device;
	struct ib_send_wr request = {
		.wr_cqe = &region->completion,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = region->mr->rkey,
	};

	if (!ib_uses_virt_dma(device))
		dma_sync_sg_for_cpu(device->dma_device, region->segments, region->page_count,
				    DMA_FROM_DEVICE);
	region->completion.done = invalidation_done;
	kmpi_rdma_post(rdma, &request);
}

void kmpi_rdma_regions_reap(struct kmpi_rdma *rdma)
{
	struct kmpi_rdma_region *region;

	list_for_each_entry(region, &rdma->finished_regions, queue) {
		unpin(rdma, region);
		rdma->busy_regions--;
	}
	list_splice_init(&rdma->finished_regions, &rdma->spare_regions);
}

static void detach(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region)
{
	lockdep_assert_held(&rdma->lock);
	unmap(region);
	if (region->mr)
		ib_dereg_mr(region->mr);
	region->mr = NULL;
}

void kmpi_rdma_regions_unmap(struct kmpi_rdma *rdma)
{
	struct kmpi_rdma_region *region;

	list_for_each_entry(region, &rdma->regions, all)
		detach(rdma, region);
}

static void destroy(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region)
{
	mutex_lock(&rdma->lock);
	detach(rdma, region);
	list_del(&region->all);
	mutex_unlock(&rdma->lock);
	unpin(rdma, region);
	rdma->region_count--;
	rdma->share->region_count--;
	kmpi_free(kmpi_rdma_account(rdma), region, region_bytes(rdma));
}

void kmpi_rdma_regions_trim(struct kmpi_rdma *rdma)
{
	struct kmpi_rdma_region *region, *next;

	list_for_each_entry_safe(region, next, &rdma->spare_regions, queue)
		destroy(rdma, region);
	INIT_LIST_HEAD(&rdma->spare_regions);
}

void kmpi_rdma_regions_free(struct kmpi_rdma *rdma)
{
	while (rdma->region_count)
		destroy(rdma, list_first_entry(&rdma->regions, struct kmpi_rdma_region, all));
}
