/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Links over reliable RDMA connections.
 *
 * The device and the connection manager only signal a link; the owner's thread does its work. But
 * a device that is being removed cannot wait for an owner that is stopped, or stuck in a copy. So
 * all that belongs to the device lies under a lock of its own, which is never held across an
 * access to the application's memory, and which kmpi_rdma_disconnect() alone needs.
 *
 * Lock order: the context, `lock`, the connection manager's handler.
 */
#ifndef KMPI_RDMA_H
#define KMPI_RDMA_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "kmod/context.h"
#include "kmod/rdma/wire.h"

/* Enough for the transfers in both directions, and for as many that are being invalidated. */
#define KMPI_RDMA_LINK_REGIONS (4 * KMPI_RDMA_TRANSFERS)

/* The most pieces that one write gathers. */
#define KMPI_RDMA_WRITE_SEGMENTS 16

/* What one context may have, since no cgroup counts what the kernel takes from a device. */
#define KMPI_RDMA_CONTEXT_LINKS 1024U
#define KMPI_RDMA_CONTEXT_REGIONS 256U
#define KMPI_RDMA_CONTEXT_PACKETS 1024U /* past these, a link gets only the fewest that it needs */

/* A context's links, and what they hold in all. */
struct kmpi_rdma_share {
	struct list_head links;
	u32 link_count, packet_count, region_count;
};

/* The packets for one direction of a link. */
struct kmpi_rdma_pool {
	enum dma_data_direction direction;
	u32 count;
	struct list_head all; /* changes under the link's lock */
};

struct kmpi_rdma_packet {
	struct ib_cqe completion;
	struct kmpi_rdma_head *head;
	u64 dma_address;
	u32 size, taken; /* of the body */
	struct kmpi_rdma_region *region; /* registered or written from, ahead of it */
	struct list_head queue; /* spare, or arrived */
	struct list_head all;
};

/* Pages of the application's that are pinned and mapped for one transfer. */
struct kmpi_rdma_region {
	struct ib_cqe completion;
	struct ib_mr *mr; /* under the link's lock, as are the next two */
	u32 mapped_count;
	struct list_head all;
	struct list_head queue; /* spare, or finished */
	enum dma_data_direction direction;
	u32 page_count, size;
	u32 previous_key;
	struct kmpi_rdma_grant grant; /* the one that it makes, or that it is written to */
	struct kmpi_work *work; /* held until the key is invalid, or the write is over */
	struct page **pages;
	struct scatterlist segments[];
};

/* Positions in a ring of transfers, which count up modulo 2^32. */
struct kmpi_rdma_transfers {
	u32 finished, granted, announced;
};

struct kmpi_rdma_outbound {
	struct kmpi_frame *frame;
	struct kmpi_rdma_grant grant;
	u32 done;
};

struct kmpi_rdma_inbound {
	struct kmpi_rx rx;
	struct kmpi_rdma_region *region;
};

/* Bits of kmpi_rdma.news */
enum kmpi_rdma_news {
	KMPI_RDMA_ADDRESS_RESOLVED,
	KMPI_RDMA_ROUTE_RESOLVED,
	KMPI_RDMA_REQUESTED,
	KMPI_RDMA_ESTABLISHED,
	KMPI_RDMA_TIMER_EXPIRED,
	KMPI_RDMA_DEVICE_REMOVED,
};

struct kmpi_rdma {
	struct kmpi_source source;
	struct kmpi_rdma_share *share;
	struct kmpi_link_config config;
	struct kmpi_rdma_hello hello;
	bool is_answerer;
	struct timer_list timer;
	struct work_struct removal;

	/* Set from anywhere, before a signal */
	unsigned long news;
	int error; /* the first */

	struct mutex lock; /* guards the next five. Each is NULL before and after its time */
	struct rdma_cm_id *listener;
	struct rdma_cm_id *id; /* an answerer's comes from the listener's handler */
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;

	/* The context's holder's */
	struct kmpi_link *link; /* NULL until the connection is established */
	struct list_head all;
	u32 depth; /* the most packets in each pool */
	struct kmpi_rdma_pool sends, receives;
	struct list_head spare_packets, arrived_packets;
	u32 credits, owed_credits;
	u32 sent_count, received_count; /* packets, modulo 2^32 */
	u32 sends_in_flight;
	bool lacks_packet, is_probing;
	bool has_sent; /* since the timer last expired */
	bool is_unanswered; /* since the last tick */
	struct ib_cqe probe;

	u32 region_pages; /* the most in each; 0 if the device cannot register them on the fly */
	u32 write_segments;
	u32 region_count, busy_regions, writing_regions;
	struct list_head regions, spare_regions, finished_regions;

	struct kmpi_frame *frame; /* taken from the engine, and neither announced nor sent whole */
	u32 frame_bytes; /* of it that are sent, with its header */
	struct kmpi_rdma_transfers out, in;
	struct kmpi_rdma_outbound outbound[KMPI_RDMA_TRANSFERS];
	struct kmpi_rdma_inbound inbound[KMPI_RDMA_TRANSFERS];
};

static inline struct kmpi_account *kmpi_rdma_account(const struct kmpi_rdma *rdma)
{
	return &rdma->source.context->account;
}

static inline u8 *kmpi_rdma_body(const struct kmpi_rdma_packet *packet)
{
	return (u8 *)(packet->head + 1);
}

/* From any context: has the owner fail the link, once it has read what came before. */
static inline void kmpi_rdma_note_error(struct kmpi_rdma *rdma, int error)
{
	cmpxchg(&rdma->error, 0, error);
	kmpi_source_signal(&rdma->source);
}

/* Takes the lock, or returns false if the queues are gone. */
static inline bool kmpi_rdma_lock_queues(struct kmpi_rdma *rdma)
{
	mutex_lock(&rdma->lock);
	if (likely(rdma->qp))
		return true;
	mutex_unlock(&rdma->lock);
	return false;
}

/* link.c */

/* A link that has yet to connect, and that ends by itself if it does not. */
struct kmpi_rdma *kmpi_rdma_create(struct kmpi_context *context, struct kmpi_rdma_share *share,
				   const struct kmpi_link_config *config);
void kmpi_rdma_destroy(struct kmpi_rdma *rdma);

/* connection.c */

int kmpi_rdma_find_device(struct net *net, const u8 *address);
int kmpi_rdma_listen(struct kmpi_rdma *rdma, struct kmpi_rdma_request *request);
int kmpi_rdma_dial(struct kmpi_rdma *rdma, const struct kmpi_rdma_request *request);
/* Takes the next step. Returns -EINPROGRESS until the connection is established. */
int kmpi_rdma_advance_connection(struct kmpi_rdma *rdma);
/* Gives the device back, which then touches no memory. Needs no hold, and may be called again. */
void kmpi_rdma_disconnect(struct kmpi_rdma *rdma);

/* queues.c. The first three need the lock. */

int kmpi_rdma_queues_create(struct kmpi_rdma *rdma);
void kmpi_rdma_queues_destroy(struct kmpi_rdma *rdma);
void kmpi_rdma_post(struct kmpi_rdma *rdma, const struct ib_send_wr *request);
void kmpi_rdma_poll(struct kmpi_rdma *rdma);
/* Asks for a signal at the next completion that matters. */
void kmpi_rdma_arm(struct kmpi_rdma *rdma);
/* Sends what the peer's device acks, whatever its rank is doing. */
void kmpi_rdma_probe(struct kmpi_rdma *rdma);

/* remains.c */

/* With the lock. Takes the id and the queues, stopped, if they must not be destroyed yet. */
void kmpi_rdma_remains_keep(struct kmpi_rdma *rdma);
int kmpi_rdma_remains_init(void);
void kmpi_rdma_remains_exit(void);

/* packet.c */

/* Returns NULL while the link has all that it may, or memory is short. */
struct kmpi_rdma_packet *kmpi_rdma_packet_get(struct kmpi_rdma *rdma);
void kmpi_rdma_packet_put(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet);
void kmpi_rdma_packet_send(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet);
/* Posts new receives, until there are `count` or no more are to be had. */
void kmpi_rdma_receives_grow(struct kmpi_rdma *rdma, u32 count);
/* Posts an arrived packet again, unless the link has more than its share. */
void kmpi_rdma_packet_recycle(struct kmpi_rdma *rdma, struct kmpi_rdma_packet *packet);
void kmpi_rdma_packets_trim(struct kmpi_rdma *rdma);
/* With the lock, once the queue pair is gone. */
void kmpi_rdma_packets_unmap(struct kmpi_rdma *rdma);
void kmpi_rdma_packets_free(struct kmpi_rdma *rdma);

/* region.c */

/* Pins as many of the first of these bytes as it may. With NULL, they have to be copied. */
struct kmpi_rdma_region *kmpi_rdma_region_get(struct kmpi_rdma *rdma, u64 address, u32 size,
					      enum dma_data_direction direction);
/* The next four need the lock. This registers a receiver's region, or writes from a sender's. */
void kmpi_rdma_region_post(struct kmpi_rdma *rdma, const struct kmpi_rdma_region *region);
/* A receiver's, once the peer has written. It then finishes by itself. */
void kmpi_rdma_region_invalidate(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region);
/* A sender's, once its writes are over. */
void kmpi_rdma_region_finish(struct kmpi_rdma *rdma, struct kmpi_rdma_region *region);
void kmpi_rdma_regions_unmap(struct kmpi_rdma *rdma);
/* Unpins those that have finished. */
void kmpi_rdma_regions_reap(struct kmpi_rdma *rdma);
void kmpi_rdma_regions_trim(struct kmpi_rdma *rdma);
void kmpi_rdma_regions_free(struct kmpi_rdma *rdma);

/* send.c and receive.c */

void kmpi_rdma_transmit(struct kmpi_link *link);
/* Leaves packets in `arrived_packets` only if the link has failed, or memory is short. */
void kmpi_rdma_receive(struct kmpi_rdma *rdma);

#endif
