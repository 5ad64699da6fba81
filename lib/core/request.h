/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What lies behind a request. */
#ifndef KMPI_CORE_REQUEST_H
#define KMPI_CORE_REQUEST_H

#include "lib/core/context.h"

#define KMPI_CALL_LIVE 0x01 /* its owner has not freed it */
#define KMPI_CALL_ENGINE 0x02 /* the work is with the embedded engine, */
#define KMPI_CALL_MODULE 0x04 /* or with the module, */
#define KMPI_CALL_TWINS 0x08 /* or two other calls stand in for it, one with each */
#define KMPI_CALL_URGENT 0x10
#define KMPI_CALL_NOTIFIED 0x20 /* a callback has yet to run */

struct kmpi_call {
	struct kmpi_request request;
	struct kmpi_call *next; /* free, or ready */
	u32 flags;
	struct kmpi_work work;
	kmpi_callback *callback;
	void *argument;
	struct kmpi_call *twins[2];
} __attribute__((aligned(64)));

static inline struct kmpi_call *kmpi_call_of(struct kmpi_request *request)
{
	return container_of(request, struct kmpi_call, request);
}

int kmpi_requests_init(struct kmpi_context *context);
void kmpi_requests_exit(struct kmpi_context *context);
int kmpi_requests_grow(struct kmpi_context *context, u32 count);
int kmpi_requests_run_callbacks(struct kmpi_context *context);

/* A pending call with no status yet, or NULL. */
static inline struct kmpi_call *kmpi_call_get(struct kmpi_context *context)
{
	struct kmpi_call *call;

	if (unlikely(!context->requests.free) &&
	    kmpi_requests_grow(context, context->settings.tunables.free_list_increment))
		return NULL;
	call = context->requests.free;
	context->requests.free = call->next;
	kmpi_poke(&call->flags, KMPI_CALL_LIVE);
	call->request.done = 0;
	memset(call->request.user, 0, sizeof(call->request.user));
	return call;
}

static inline void kmpi_call_mark(struct kmpi_call *call, u32 set, u32 clear)
{
	kmpi_poke(&call->flags, (call->flags | set) & ~clear);
}

static inline void kmpi_call_recycle(struct kmpi_context *context, struct kmpi_call *call)
{
	kmpi_poke(&call->flags, 0);
	call->next = context->requests.free;
	context->requests.free = call;
}

static inline void kmpi_call_put(struct kmpi_context *context, struct kmpi_call *call)
{
	if (likely(call->request.done && !(call->flags & KMPI_CALL_NOTIFIED)))
		kmpi_call_recycle(context, call);
	else
		kmpi_call_mark(call, 0, KMPI_CALL_LIVE);
}

/* Keeps the worker alert until the call is done. */
void kmpi_call_urge(struct kmpi_context *context, struct kmpi_call *call);
void kmpi_call_finish(struct kmpi_context *context, struct kmpi_call *call);

/* Posts a receive or probe for any source with both engines, and lets one of them have it. */
int kmpi_twins_post(struct kmpi_context *context, struct kmpi_call *call);
void kmpi_twins_cancel(struct kmpi_context *context, struct kmpi_call *call);

#endif
