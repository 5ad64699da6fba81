// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A receive for any source, on a communicator that spans both engines. Each engine gets a twin of
 * it, and a claim word decides which of them matches.
 */
#include "lib/core/request.h"
#include "lib/core/ring.h"
#include "lib/core/route.h"

enum {
	EMBEDDED,
	MODULE
};

static struct kmpi_context *context_of(const struct kmpi_call *twin)
{
	return twin->request.user[0];
}

/* A twin that failed before it could match has no claim, and speaks only if it can get one. */
static bool has_answer(const struct kmpi_call *twin)
{
	int error = twin->request.status.error;

	if (error == -ENOMEM || error == -EINVAL)
		return kmpi_word_swap(twin->work.claim, twin->work.claim_value,
				      twin->work.claim_value + 1);
	return error != -EALREADY && error != -ECANCELED;
}

static void ignore(struct kmpi_request *request, void *argument)
{
}

static void retire(struct kmpi_context *context, struct kmpi_call *twin)
{
	twin->callback = ignore;
	kmpi_cancel(context, &twin->request);
	kmpi_call_put(context, twin);
}

static void adopt_result(struct kmpi_context *context, struct kmpi_call *call,
			 const struct kmpi_call *twin)
{
	call->request.status = twin->request.status;
	call->work.result = twin->work.result;
	kmpi_call_mark(call, twin->flags & (KMPI_CALL_ENGINE | KMPI_CALL_MODULE), 0);
	kmpi_call_finish(context, call);
}

static void twin_done(struct kmpi_request *request, void *argument)
{
	struct kmpi_call *twin = kmpi_call_of(request), *call = argument;
	struct kmpi_context *context = context_of(twin);
	int side = twin == call->twins[MODULE];
	struct kmpi_call *other = call->twins[!side];

	call->twins[side] = NULL;
	if (has_answer(twin) || !other) {
		if (other)
			retire(context, other);
		adopt_result(context, call, twin);
	}
	kmpi_call_put(context, twin);
}

static void post(struct kmpi_context *context, struct kmpi_call *call, int side, u64 *claim)
{
	struct kmpi_call *twin = call->twins[side];

	twin->request.user[0] = context;
	twin->work.op = call->work.op;
	twin->work.buffer = call->work.buffer;
	twin->work.claim = claim;
	twin->work.claim_value = context->requests.next_claim;
	kmpi_route_submit(context, twin, side == MODULE);
}

int kmpi_twins_post(struct kmpi_context *context, struct kmpi_call *call)
{
	struct kmpi_call **twins = call->twins;
	u64 *claim;

	twins[EMBEDDED] = kmpi_call_get(context);
	twins[MODULE] = kmpi_call_get(context);
	claim = twins[EMBEDDED] && twins[MODULE] ?
			kmpi_ring_claim_word(context->ring, twins[MODULE]->request.id) :
			NULL;
	if (!claim) {
		for (int side = EMBEDDED; side <= MODULE; side++)
			if (twins[side])
				kmpi_call_recycle(context, twins[side]);
		return -ENOMEM;
	}
	context->requests.next_claim += 2;
	kmpi_release(claim, context->requests.next_claim);
	kmpi_call_mark(call, KMPI_CALL_TWINS, 0);
	post(context, call, EMBEDDED, claim);
	if (twins[EMBEDDED]->request.done) {
		adopt_result(context, call, twins[EMBEDDED]);
		kmpi_call_recycle(context, twins[MODULE]);
		kmpi_call_recycle(context, twins[EMBEDDED]);
		return 0;
	}
	post(context, call, MODULE, claim);
	kmpi_request_notify(context, &twins[EMBEDDED]->request, twin_done, call);
	kmpi_request_notify(context, &twins[MODULE]->request, twin_done, call);
	return 0;
}

void kmpi_twins_cancel(struct kmpi_context *context, struct kmpi_call *call)
{
	for (int side = EMBEDDED; side <= MODULE; side++)
		if (call->twins[side])
			kmpi_cancel(context, &call->twins[side]->request);
}
