// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Packets: the buffers that a link sends from and keeps posted, within its share of the context's. */
#include <linux/slab.h>

#include "kmod/rdma/rdma.h"

#define CHARGE_BYTES (KMPI_RDMA_PACKET_BYTES + sizeof(struct kmpi_rdma_packet))
#define PACKET_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* The most that each of the link's two pools should hold. */
static u32 fair_count(const struct kmpi_rdma *rdma)
{
	return clamp(KMPI_RDMA_CONTEXT_PACKETS / 2 / rdma->share->link_count, KMPI_RDMA_MIN_CREDITS,
		     rdma->depth);
}

static bool may_grow(const struct kmpi_rdma *rdma, const struct kmpi_rdma_pool *pool)
{
	return pool->count < KMPI_RDMA_MIN_CREDITS ||
	       (pool->count < fair_count(rdma) &&
		rdma->share->packet_count < KMPI_RDMA_CONTEXT_PACKETS);
}

static void free_memory(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	if (packet)
		kfree(packet->head);
	kfree(packet);
	kmpi_account_uncharge(kmpi_rdma_account(rdma), CHARGE_BYTES);
}

static bool map(struct kmpi_rdma *rdma, struct kmpi_rdma_pool *pool,
		struct kmpi_rdma_packet *packet)
{
	bool is_mapped;

	if (!kmpi_rdma_lock_queues(rdma))
		return false;
	packet->dma_address = ib_dma_map_single(rdma->qp->device, packet->head,
						KMPI_RDMA_PACKET_BYTES, pool->direction);
	is_mapped = !ib_dma_mapping_error(rdma->qp->device, packet->dma_address);
	if (is_mapped)
		list_add(&packet->all, &pool->all);
	mutex_unlock(&rdma->lock);
	return is_mapped;
}

static struct kmpi_rdma_packet *create(struct kmpi_rdma *rdma, struct kmpi_rdma_pool *pool)
{
	struct kmpi_rdma_packet *packet;

	if (!may_grow(rdma, pool) || !kmpi_account_charge(kmpi_rdma_account(rdma), CHARGE_BYTES))
		return NULL;
	packet = kzalloc(sizeof(*packet), PACKET_GFP);
	if (packet)
		packet->head = kmalloc(KMPI_RDMA_PACKET_BYTES, PACKET_GFP);
	if (!packet || !packet->head || !map(rdma, pool, packet)) {
		free_memory(rdma, packet);
		return NULL;
	}
	pool->count++;
	rdma->share->packet_count++;
	return packet;
}

static void unmap(struct kmpi_rdma *rdma, struct kmpi_rdma_pool *pool,
		  struct kmpi_rdma_packet *packet)
{
	lockdep_assert_held(&rdma->lock);
	ib_dma_unmap_single(rdma->id->device, packet->dma_address, KMPI_RDMA_PACKET_BYTES,
			    pool->direction);
}

static void destroy(struct kmpi_rdma *rdma, struct kmpi_rdma_pool *pool,
		    struct kmpi_rdma_packet *packet)
{
	mutex_lock(&rdma->lock);
	if (rdma->qp)
		unmap(rdma, pool, packet);
	list_del(&packet->all);
	mutex_unlock(&rdma->lock);
	pool->count--;
	rdma->share->packet_count--;
	free_memory(rdma, packet);
}

struct kmpi_rdma_packet *kmpi_rdma_packet_get(struct kmpi_rdma *rdma)
{
	struct kmpi_rdma_packet *packet;

	if (list_empty(&rdma->spare_packets))
		return create(rdma, &rdma->sends);
	packet = list_first_entry(&rdma->spare_packets, struct kmpi_rdma_packet, queue);
	list_del(&packet->queue);
	return packet;
}

void kmpi_rdma_packet_put(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	packet->region = NULL;
	packet->size = 0;
	list_add(&packet->queue, &rdma->spare_packets);
}

static struct kmpi_rdma_packet *packet_of(const struct ib_wc *result)
{
	return container_of(result->wr_cqe, struct kmpi_rdma_packet, completion);
}

/* A write that went ahead of the packet is over too. */
static void send_done(struct ib_cq *cq, struct ib_wc *result)
{
	struct kmpi_rdma_packet *packet = packet_of(result);
	struct kmpi_rdma *rdma = cq->cq_context;

	if (packet->head->kind == KMPI_RDMA_PAYLOAD && packet->region) {
		kmpi_rdma_region_finish(rdma, packet->region);
		rdma->writing_regions--;
	}
	rdma->sends_in_flight--;
	rdma->is_unanswered = false;
	kmpi_rdma_packet_put(rdma, packet);
}

void kmpi_rdma_packet_send(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	struct ib_sge bytes = { packet->dma_address, sizeof(*packet->head) + packet->size };
	struct ib_send_wr request = {
		.wr_cqe = &packet->completion,
		.sg_list = &bytes,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED | IB_SEND_SOLICITED,
	};

	if (!kmpi_rdma_lock_queues(rdma))
		return;
	bytes.lkey = rdma->pd->local_dma_lkey;
	packet->completion.done = send_done;
	packet->head->number = cpu_to_le32(rdma->sent_count++);
	packet->head->size = cpu_to_le32(packet->size);
	ib_dma_sync_single_for_device(rdma->qp->device, bytes.addr, bytes.length, DMA_TO_DEVICE);
	if (packet->region)
		kmpi_rdma_region_post(rdma, packet->region);
	kmpi_rdma_post(rdma, &request);
	mutex_unlock(&rdma->lock);
	rdma->sends_in_flight++;
}

/*
 * Soft-RoCE can time out on a request that is acked but not yet completed, and then sends all that
 * follows it one sequence number later. The peer's device takes a packet, or a piece of one, twice.
 */
static bool is_intact(const struct kmpi_rdma *rdma, const struct kmpi_rdma_packet *packet)
{
	return le32_to_cpu(packet->head->number) == rdma->received_count &&
	       le32_to_cpu(packet->head->size) == packet->size;
}

static void receive_done(struct ib_cq *cq, struct ib_wc *result)
{
	struct kmpi_rdma_packet *packet = packet_of(result);
	struct kmpi_rdma *rdma = cq->cq_context;

	/* A write with immediate data uses up a receive too, and its length is not the packet's. */
	if (result->opcode != IB_WC_RECV || result->byte_len < sizeof(*packet->head)) {
		kmpi_rdma_note_error(rdma, -EPROTO);
		return;
	}
	ib_dma_sync_single_for_cpu(cq->device, packet->dma_address, result->byte_len,
				   DMA_FROM_DEVICE);
	packet->size = result->byte_len - sizeof(*packet->head);
	if (unlikely(!is_intact(rdma, packet))) {
		kmpi_rdma_note_error(rdma, -EIO);
		return;
	}
	rdma->received_count++;
	packet->taken = 0;
	list_add_tail(&packet->queue, &rdma->arrived_packets);
}

static void post_receive(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	struct ib_sge bytes = { packet->dma_address, KMPI_RDMA_PACKET_BYTES };
	struct ib_recv_wr request = { .wr_cqe = &packet->completion,
				      .sg_list = &bytes,
				      .num_sge = 1 };

	if (!kmpi_rdma_lock_queues(rdma))
		return;
	bytes.lkey = rdma->pd->local_dma_lkey;
	packet->completion.done = receive_done;
	ib_dma_sync_single_for_device(rdma->qp->device, bytes.addr, bytes.length, DMA_FROM_DEVICE);
	if (unlikely(ib_post_recv(rdma->qp, &request, NULL)))
		kmpi_rdma_note_error(rdma, -EIO);
	mutex_unlock(&rdma->lock);
	rdma->owed_credits++;
}

void kmpi_rdma_receives_grow(struct kmpi_rdma *rdma, u32 count)
{
	while (rdma->receives.count < count) {
		struct kmpi_rdma_packet *packet = create(rdma, &rdma->receives);

		if (!packet)
			return;
		post_receive(rdma, packet);
	}
}

void kmpi_rdma_packet_recycle(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet)
{
	list_del(&packet->queue);
	if (unlikely(rdma->receives.count > fair_count(rdma)))
		destroy(rdma, &rdma->receives, packet);
	else
		post_receive(rdma, packet);
}

void kmpi_rdma_packets_trim(struct kmpi_rdma *rdma)
{
	while (rdma->sends.count > 1 && !list_empty(&rdma->spare_packets))
		destroy(rdma, &rdma->sends, kmpi_rdma_packet_get(rdma));
}

void kmpi_rdma_packets_unmap(struct kmpi_rdma *rdma)
{
	struct kmpi_rdma_packet *packet;

	list_for_each_entry(packet, &rdma->sends.all, all)
		unmap(rdma, &rdma->sends, packet);
	list_for_each_entry(packet, &rdma->receives.all, all)
		unmap(rdma, &rdma->receives, packet);
}

static void empty_pool(struct kmpi_rdma *rdma, struct kmpi_rdma_pool *pool)
{
	while (pool->count)
		destroy(rdma, pool, list_first_entry(&pool->all, struct kmpi_rdma_packet, all));
}

void kmpi_rdma_packets_free(struct kmpi_rdma *rdma)
{
	empty_pool(rdma, &rdma->sends);
	empty_pool(rdma, &rdma->receives);
}
