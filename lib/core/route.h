/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which engine serves each peer, and what became of it. */
#ifndef KMPI_CORE_ROUTE_H
#define KMPI_CORE_ROUTE_H

#include "lib/core/lookout.h"
#include "lib/core/progress.h"
#include "lib/core/request.h"
#include "lib/core/ring.h"

struct kmpi_route {
	bool is_local;
	bool is_open; /* this rank has asked for a link */
	bool is_linked;
	bool is_gone;
	u32 slot; /* in the node's memory, if it is local */
	u32 burst, burst_sends, burst_bytes;
	char *failure;
};

struct kmpi_comm {
	struct kmpi_context *context;
	u32 id;
	int rank, size;
	bool has_local, has_remote;
	struct kmpi_lookout lookout;
	struct kmpi_member members[];
};

int kmpi_routes_init(struct kmpi_context *context);
void kmpi_routes_exit(struct kmpi_context *context);
/* Says goodbye to every peer that has a link, and waits for the answers. */
void kmpi_routes_close(struct kmpi_context *context);
int kmpi_route_open(struct kmpi_context *context, int peer);
int kmpi_route_run_events(struct kmpi_context *context);
/* Submits an operation that nobody waits for. */
int kmpi_route_order(struct kmpi_context *context, const struct kmpi_op *op, bool to_module);
/* Submits an operation and waits for it. */
int kmpi_route_run(struct kmpi_context *context, const struct kmpi_op *op,
		   const struct kmpi_buffer *buffer, bool to_module);
/* Decides whether what was just submitted for a remote peer leaves now or with its burst. */
void kmpi_route_pace(struct kmpi_context *context, struct kmpi_route *route, u64 bytes,
		     bool is_blocking);

static inline bool kmpi_route_is_in_module(const struct kmpi_context *context,
					   const struct kmpi_route *route)
{
	return !route->is_local && context->ring;
}

static inline int kmpi_route_ready(struct kmpi_context *context, int peer)
{
	return likely(context->routes[peer].is_open) ? 0 : kmpi_route_open(context, peer);
}

/* For a caller that goes on to wait, flush or defer, and so need not rouse the worker. */
static inline void kmpi_route_queue(struct kmpi_context *context, struct kmpi_call *call,
				    bool to_module)
{
	if (to_module) {
		kmpi_call_mark(call, KMPI_CALL_MODULE, 0);
		kmpi_ring_submit(context->ring, &call->work);
	} else {
		kmpi_call_mark(call, KMPI_CALL_ENGINE, 0);
		kmpi_engine_submit(&context->engine, &call->work);
	}
}

static inline void kmpi_route_submit(struct kmpi_context *context, struct kmpi_call *call,
				     bool to_module)
{
	kmpi_route_queue(context, call, to_module);
	if (to_module)
		kmpi_defer(context);
}

static inline void kmpi_buffer_from(struct kmpi_buffer *buffer, const struct kmpi_data *data)
{
	buffer->local = NULL;
	buffer->address = (uintptr_t)data->base;
	buffer->size = data->size;
	buffer->layout = data->layout;
}

/* Submits a work that sends to work.op.peer, whose route is open, and keeps the worker alert. */
void kmpi_route_start(struct kmpi_context *context, struct kmpi_call *call, bool is_blocking);

#endif
