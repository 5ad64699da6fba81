// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends. A small one is over before it needs a work, and a blocking one then needs no request. */
#include "lib/core/owner.h"
#include "lib/core/route.h"

struct send {
	struct kmpi_envelope envelope;
	struct kmpi_buffer buffer;
	int peer;
};

static inline int describe(const struct kmpi_comm *comm, int rank, u64 tag,
			   const struct kmpi_data *data, unsigned int flags, struct send *send)
{
	if (unlikely((unsigned int)rank >= (unsigned int)comm->size || tag == KMPI_ANY_TAG ||
		     flags & ~KMPI_SYNC))
		return -EINVAL;
	send->peer = comm->members[rank].peer;
	send->envelope.tag = tag;
	send->envelope.comm = comm->members[rank].id;
	send->envelope.source = comm->rank;
	kmpi_buffer_from(&send->buffer, data);
	return 0;
}

static int send_now_remotely(struct kmpi_context *context, const struct send *send,
			     bool is_blocking)
{
	int error = context->ring ? kmpi_ring_send_now(context->ring, send->peer, &send->envelope,
						       &send->buffer) :
				    kmpi_engine_send_now(&context->engine, send->peer,
							 &send->envelope, &send->buffer);

	if (!error)
		kmpi_route_pace(context, &context->routes[send->peer], send->buffer.size,
				is_blocking);
	return error;
}

static inline int send_now(struct kmpi_context *context, const struct send *send, bool is_blocking)
{
	if (!context->routes[send->peer].is_local)
		return send_now_remotely(context, send, is_blocking);
	return kmpi_engine_send_now(&context->engine, send->peer, &send->envelope, &send->buffer);
}

/* Credit and room come only through progress, which a rank that only sends never makes. */
static int send_after_progress(struct kmpi_context *context, const struct send *send,
			       bool is_blocking)
{
	if (kmpi_route_is_in_module(context, &context->routes[send->peer]) ||
	    !kmpi_engine_is_held_up(&context->engine, send->peer, send->buffer.size))
		return -EAGAIN;
	kmpi_step(context, true);
	return send_now(context, send, is_blocking);
}

/* Returns -EAGAIN when the send needs a work. */
static inline int try_send(struct kmpi_context *context, const struct send *send,
			   unsigned int flags, bool is_blocking)
{
	int error = kmpi_route_ready(context, send->peer);

	if (unlikely(error))
		return error;
	if (unlikely(flags & KMPI_SYNC || context->routes[send->peer].is_gone))
		return -EAGAIN;
	if (likely(!send_now(context, send, is_blocking)))
		return 0;
	return send_after_progress(context, send, is_blocking);
}

static void start(struct kmpi_context *context, struct kmpi_call *call, const struct send *send,
		  unsigned int flags, bool is_blocking)
{
	call->work.op = (struct kmpi_op){
		.code = KMPI_OP_SEND,
		.flags = flags & KMPI_SYNC ? KMPI_OP_F_SYNC : 0,
		.peer = send->peer,
		.envelope = send->envelope,
	};
	call->work.buffer = send->buffer;
	kmpi_route_start(context, call, is_blocking);
}

static int send_and_wait(struct kmpi_context *context, const struct send *send, unsigned int flags)
{
	struct kmpi_call *call = kmpi_call_get(context);
	int error;

	if (!call)
		return -ENOMEM;
	start(context, call, send, flags, true);
	kmpi_wait_for(context, &call->request);
	error = call->request.status.error;
	kmpi_call_put(context, call);
	return error;
}

int kmpi_send(struct kmpi_comm *comm, int rank, uint64_t tag, const struct kmpi_data *data,
	      unsigned int flags)
{
	struct kmpi_context *context = comm->context;
	struct send send;
	int error = describe(comm, rank, tag, data, flags & ~KMPI_AT_ONCE, &send);

	if (unlikely(error))
		return error;
	kmpi_hold(context);
	error = try_send(context, &send, flags, true);
	if (error == -EAGAIN && !(flags & KMPI_AT_ONCE))
		error = send_and_wait(context, &send, flags);
	kmpi_drop(context);
	return error;
}

static inline int isend(struct kmpi_context *context, const struct send *send, unsigned int flags,
			struct kmpi_request **request)
{
	struct kmpi_call *call = kmpi_call_get(context);
	int error;

	if (unlikely(!call))
		return -ENOMEM;
	error = try_send(context, send, flags, false);
	if (likely(!error)) {
		call->request.status = (struct kmpi_status){};
		call->request.done = 1;
	} else if (error == -EAGAIN) {
		start(context, call, send, flags, false);
	} else {
		kmpi_call_recycle(context, call);
		return error;
	}
	*request = &call->request;
	return 0;
}

int kmpi_isend(struct kmpi_comm *comm, int rank, uint64_t tag, const struct kmpi_data *data,
	       unsigned int flags, struct kmpi_request **request)
{
	struct kmpi_context *context = comm->context;
	struct send send;
	int error = describe(comm, rank, tag, data, flags, &send);

	if (unlikely(error))
		return error;
	kmpi_hold(context);
	error = isend(context, &send, flags, request);
	kmpi_drop(context);
	return error;
}
