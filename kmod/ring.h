/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The module's side of the rings, and the requests that descriptors become. All need a hold. */
#ifndef KMPI_RING_H
#define KMPI_RING_H

#include <linux/list.h>

#include "kmod/engine/engine.h"
#include "kmod/memory.h"
#include "uapi/ring.h"

struct kmpi_context;

struct kmpi_ring {
	struct kmpi_rings *shared;
	struct kmpi_area area;
	u32 descriptor_head;
	u32 completion_tail;
	u32 completion_head; /* as last read, so that the owner's cache line is seldom touched */
	u32 receive_area_tail;
	u32 receive_area_head; /* likewise */
	bool has_news; /* posted during this hold */
	struct list_head overflow; /* of kmpi_notice, waiting for room */
	u32 late_events; /* among those */
};

/* A completion on its way to the ring. */
struct kmpi_notice {
	struct list_head list;
	struct kmpi_completion completion;
};

enum kmpi_request_state {
	KMPI_REQUEST_FREE,
	KMPI_REQUEST_RUNNING,
	KMPI_REQUEST_OVERFLOWED,
	KMPI_REQUEST_HELD_SEND, /* allocated alone, with its payload after it */
};

struct kmpi_request {
	struct kmpi_work work;
	struct kmpi_notice notice;
	struct kmpi_layout *layout;
	u32 owned_bytes; /* of the layout, or of a held send's payload */
	enum kmpi_request_state state;
};

/* Requests by id, in blocks that are made on first use. */
struct kmpi_requests {
	struct kmpi_request **blocks;
	u32 block_count;
	u32 running;
	u32 held_sends;
	int held_send_error; /* of the last one that ended */
};

int kmpi_ring_init(struct kmpi_context *context);
/* Drops what waits for room. The mapping stays until the context is freed. */
void kmpi_ring_discard(struct kmpi_context *context);
/* Returns false, having done nothing, unless the completion can go to the ring at once. */
bool kmpi_ring_post(struct kmpi_ring *ring, const struct kmpi_completion *completion);
void kmpi_ring_drain_overflow(struct kmpi_context *context);
bool kmpi_ring_has_inline_room(struct kmpi_ring *ring, u32 size);

void kmpi_requests_consume(struct kmpi_context *context);
/* Frees what a finished request holds. */
void kmpi_request_retire(struct kmpi_context *context, struct kmpi_request *request);
void kmpi_requests_exit(struct kmpi_context *context);

#endif
