// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One-sided operations. A window is exposed to both engines under one key. */
#include <sodium.h>

#include "lib/core/owner.h"
#include "lib/core/route.h"
#include "lib/core/worker.h"

/* Up to this size, a transmission costs more than its bytes do. */
#define SHORT_PUT_BYTES KMPI_KIB(32)

static_assert((int)KMPI_ATOMIC_UNSIGNED_MAX == (int)KMPI_OP_ATOMIC_UNSIGNED_MAX,
	      "kmpi.h and uapi/ list the same atomics");

static struct kmpi_op window_op(enum kmpi_opcode code, u64 key)
{
	return (struct kmpi_op){ .code = code, .window.key = key };
}

int kmpi_window_expose(struct kmpi_context *context, void *base, uint64_t size, uint64_t *key)
{
	struct kmpi_buffer buffer = { .address = (uintptr_t)base, .size = size };
	struct kmpi_op expose, conceal;
	int error;

	randombytes_buf(key, sizeof(*key));
	expose = window_op(KMPI_OP_EXPOSE, *key);
	conceal = window_op(KMPI_OP_CONCEAL, *key);
	kmpi_hold(context);
	error = kmpi_route_run(context, &expose, &buffer, false);
	if (!error && context->ring) {
		error = kmpi_route_run(context, &expose, &buffer, true);
		if (error)
			kmpi_route_run(context, &conceal, NULL, false);
	}
	if (!error)
		kmpi_worker_urge(&context->worker);
	kmpi_drop(context);
	return error;
}

int kmpi_window_conceal(struct kmpi_context *context, uint64_t key)
{
	struct kmpi_op conceal = window_op(KMPI_OP_CONCEAL, key);
	int error;

	kmpi_hold(context);
	error = kmpi_route_run(context, &conceal, NULL, false);
	if (!error)
		kmpi_worker_relax(&context->worker);
	if (!error && context->ring)
		error = kmpi_route_run(context, &conceal, NULL, true);
	kmpi_drop(context);
	return error;
}

/* A flush usually follows a put at once, so a short one waits to share its transmission. */
static void submit(struct kmpi_context *context, struct kmpi_call *call)
{
	const struct kmpi_route *route = &context->routes[call->work.op.peer];

	if (call->work.op.code != KMPI_OP_PUT || call->work.buffer.size > SHORT_PUT_BYTES ||
	    route->is_local || context->has_deferred) {
		kmpi_route_start(context, call, false);
		return;
	}
	call->work.claim = NULL;
	kmpi_route_submit(context, call, kmpi_route_is_in_module(context, route));
	kmpi_defer(context);
	kmpi_call_urge(context, call);
}

static int start(struct kmpi_context *context, const struct kmpi_op *op,
		 const struct kmpi_data *data, struct kmpi_request **request)
{
	struct kmpi_call *call = NULL;
	int error;

	if (op->peer < 0 || op->peer >= context->job.size)
		return -EINVAL;
	kmpi_hold(context);
	error = kmpi_route_ready(context, op->peer);
	if (!error)
		call = kmpi_call_get(context);
	if (call) {
		call->work.op = *op;
		kmpi_buffer_from(&call->work.buffer, data ? data : &(struct kmpi_data){});
		submit(context, call);
		*request = &call->request;
	} else if (!error) {
		error = -ENOMEM;
	}
	kmpi_drop(context);
	return error;
}

static struct kmpi_op target_op(enum kmpi_opcode code, const struct kmpi_target *target)
{
	struct kmpi_op op = window_op(code, target->key);

	op.peer = target->peer;
	op.window.offset = target->offset;
	return op;
}

int kmpi_put(struct kmpi_context *context, const struct kmpi_target *target,
	     const struct kmpi_data *data, struct kmpi_request **request)
{
	struct kmpi_op op = target_op(KMPI_OP_PUT, target);

	return start(context, &op, data, request);
}

int kmpi_get(struct kmpi_context *context, const struct kmpi_target *target,
	     const struct kmpi_data *data, struct kmpi_request **request)
{
	struct kmpi_op op = target_op(KMPI_OP_GET, target);

	return start(context, &op, data, request);
}

int kmpi_atomic(struct kmpi_context *context, const struct kmpi_target *target,
		enum kmpi_atomic_op atomic, unsigned int width, uint64_t operand, uint64_t compare,
		struct kmpi_request **request)
{
	struct kmpi_op op = target_op(KMPI_OP_ATOMIC, target);

	if ((unsigned int)atomic >= KMPI_OP_ATOMIC_COUNT || (width != 4 && width != 8))
		return -EINVAL;
	op.atomic = atomic;
	op.width = width;
	op.window.operand = operand;
	op.window.compare = compare;
	return start(context, &op, NULL, request);
}

int kmpi_flush(struct kmpi_context *context, int peer, struct kmpi_request **request)
{
	struct kmpi_op op = target_op(KMPI_OP_FLUSH, &(struct kmpi_target){ .peer = peer });

	return start(context, &op, NULL, request);
}
