// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One-sided operations. A window is exposed to both engines under one key. */
#include <sodium.h>

#include "lib/core/owner.h"
#include "lib/core/route.h"
#include "lib/core/worker.h"

_Static_assert((int)KMPI_ATOMIC_UNSIGNED_MAX == (int)KMPI_OP_ATOMIC_UNSIGNED_MAX,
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
		kmpi_buffer_from(&call->work.buffer, data ? data : &(struct kmpi_data){ 0 });
		kmpi_route_start(context, call, false);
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
