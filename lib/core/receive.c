// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Receives and probes, posted with the engine that serves their source. */
#include "lib/core/owner.h"
#include "lib/core/route.h"

/* A receive with more room than this may have a transfer to drive. */
#define URGENT_BYTES KMPI_KIB(64)
/* In the handle of a message that was set aside, beside the engine's own 32 bits. */
#define MESSAGE_IN_MODULE (1ULL << 32)

static const struct kmpi_data no_data;

static inline int prepare(struct kmpi_comm *comm, int source, u64 tag, const struct kmpi_data *data,
			  struct kmpi_call **prepared)
{
	struct kmpi_call *call;
	int peer = -1;

	if (source != KMPI_ANY_SOURCE) {
		int error;

		if (unlikely((unsigned int)source >= (unsigned int)comm->size))
			return -EINVAL;
		peer = comm->members[source].peer;
		error = kmpi_route_ready(comm->context, peer);
		if (unlikely(error))
			return error;
	}
	call = kmpi_call_get(comm->context);
	if (unlikely(!call))
		return -ENOMEM;
	call->work.op.code = KMPI_OP_RECEIVE;
	call->work.op.flags = 0;
	call->work.op.atomic = 0;
	call->work.op.width = 0;
	call->work.op.peer = peer;
	call->work.op.envelope.tag = tag;
	call->work.op.envelope.comm = comm->id;
	call->work.op.envelope.source = source;
	call->work.claim = NULL;
	kmpi_buffer_from(&call->work.buffer, data);
	*prepared = call;
	return 0;
}

static bool asks_module(const struct kmpi_comm *comm, int peer)
{
	if (peer >= 0)
		return kmpi_route_is_in_module(comm->context, &comm->context->routes[peer]);
	return comm->context->ring && comm->has_remote;
}

static inline int post(struct kmpi_comm *comm, struct kmpi_call *call, bool is_blocking)
{
	struct kmpi_context *context = comm->context;
	bool to_module = asks_module(comm, call->work.op.peer);
	int error = 0;

	if (call->work.op.peer < 0 && unlikely(!comm->lookout.is_watching))
		kmpi_lookout_post(comm, call->work.op.envelope.tag);
	if (to_module && call->work.op.peer < 0 && comm->has_local)
		error = kmpi_twins_post(context, call);
	else if (is_blocking)
		kmpi_route_queue(context, call, to_module);
	else
		kmpi_route_submit(context, call, to_module);
	if (unlikely(error))
		kmpi_call_recycle(context, call);
	return error;
}

/* The match may have left an ack or credit to send, which the peer is waiting for. */
static inline void leave_running(struct kmpi_context *context, struct kmpi_call *call)
{
	if (unlikely(kmpi_engine_needs_flush(&context->engine)))
		kmpi_send_deferred(context);
	if (unlikely(call->work.buffer.size > URGENT_BYTES))
		kmpi_call_urge(context, call);
}

static inline int collect(struct kmpi_context *context, struct kmpi_call *call,
			  struct kmpi_status *status)
{
	int error;

	if (!call->request.done)
		kmpi_wait_for(context, &call->request);
	else
		leave_running(context, call);
	error = call->request.status.error;
	if (status)
		*status = call->request.status;
	return error;
}

int kmpi_recv(struct kmpi_comm *comm, int source, uint64_t tag, const struct kmpi_data *data,
	      struct kmpi_status *status)
{
	struct kmpi_context *context = comm->context;
	struct kmpi_call *call;
	int error;

	kmpi_hold(context);
	error = prepare(comm, source, tag, data, &call);
	if (likely(!error))
		error = post(comm, call, true);
	if (likely(!error)) {
		error = collect(context, call, status);
		kmpi_call_put(context, call);
	}
	kmpi_drop(context);
	return error;
}

int kmpi_irecv(struct kmpi_comm *comm, int source, uint64_t tag, const struct kmpi_data *data,
	       struct kmpi_request **request)
{
	struct kmpi_context *context = comm->context;
	struct kmpi_call *call;
	int error;

	kmpi_hold(context);
	error = prepare(comm, source, tag, data, &call);
	if (likely(!error))
		error = post(comm, call, false);
	if (likely(!error)) {
		leave_running(context, call);
		*request = &call->request;
	}
	kmpi_drop(context);
	return error;
}

/* Asks one engine at a time. The module answers within the call, so this is no wait. */
static void peek(struct kmpi_comm *comm, struct kmpi_call *call)
{
	struct kmpi_context *context = comm->context;
	bool to_module = asks_module(comm, call->work.op.peer);

	if (!to_module || call->work.op.peer < 0) {
		kmpi_route_submit(context, call, false);
		if (!to_module || call->request.status.error != -EAGAIN)
			return;
		call->request.done = 0;
	}
	kmpi_route_queue(context, call, true);
	while (!call->request.done)
		kmpi_ring_poll(context->ring);
}

static int probe(struct kmpi_comm *comm, struct kmpi_call *call, struct kmpi_status *status,
		 u64 *message)
{
	int error = 0;

	if (call->work.op.flags & KMPI_OP_F_NOWAIT)
		peek(comm, call);
	else
		error = post(comm, call, true);
	if (error)
		return error;
	error = collect(comm->context, call, status);
	if (!error && message)
		*message = call->work.result.message |
			   (call->flags & KMPI_CALL_MODULE ? MESSAGE_IN_MODULE : 0);
	kmpi_call_put(comm->context, call);
	return error;
}

int kmpi_probe(struct kmpi_comm *comm, int source, uint64_t tag, unsigned int flags,
	       struct kmpi_status *status, uint64_t *message)
{
	struct kmpi_context *context = comm->context;
	struct kmpi_call *call;
	u64 taken = 0;
	int error;

	if (flags & ~KMPI_NOWAIT)
		return -EINVAL;
	kmpi_hold(context);
	if (flags & KMPI_NOWAIT)
		kmpi_step(context, true);
	error = prepare(comm, source, tag, &no_data, &call);
	if (!error) {
		call->work.op.code = KMPI_OP_PROBE;
		call->work.op.flags = (flags & KMPI_NOWAIT ? KMPI_OP_F_NOWAIT : 0) |
				      (message ? KMPI_OP_F_TAKE : 0);
		error = probe(comm, call, status, message ? &taken : NULL);
	}
	if (error == -EAGAIN && source == KMPI_ANY_SOURCE && kmpi_lookout_is_deserted(comm, tag))
		error = -EHOSTUNREACH;
	if (error == -EAGAIN)
		kmpi_note_idle_poll(context);
	kmpi_drop(context);
	if (!error && message)
		*message = taken;
	return error;
}

int kmpi_irecv_message(struct kmpi_context *context, uint64_t message, const struct kmpi_data *data,
		       struct kmpi_request **request)
{
	bool to_module = message & MESSAGE_IN_MODULE;
	struct kmpi_call *call;

	if (to_module && !context->ring)
		return -EINVAL;
	kmpi_hold(context);
	call = kmpi_call_get(context);
	if (call) {
		call->work.op = (struct kmpi_op){
			.code = KMPI_OP_RECEIVE_MESSAGE,
			.message = message & ~MESSAGE_IN_MODULE,
		};
		call->work.claim = NULL;
		kmpi_buffer_from(&call->work.buffer, data);
		kmpi_route_submit(context, call, to_module);
		leave_running(context, call);
		*request = &call->request;
	}
	kmpi_drop(context);
	return call ? 0 : -ENOMEM;
}
