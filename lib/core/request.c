// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Requests: their ids, their free list, their completion and their callbacks. */
#include "lib/core/request.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "lib/core/owner.h"
#include "lib/core/progress.h"
#include "lib/core/ring.h"
#include "lib/core/worker.h"

/* Ids fit the 26 bits of an MPICH handle. Blocks never move, so a lookup needs no lock. */
#define BLOCK_CALLS 4096U
#define MAX_CALLS (1U << 26)
#define BLOCK_BYTES (BLOCK_CALLS * sizeof(struct kmpi_call))

static struct kmpi_call *blocks[MAX_CALLS / BLOCK_CALLS];

static struct kmpi_call *call_at(u32 id)
{
	return &blocks[id / BLOCK_CALLS][id % BLOCK_CALLS];
}

static int add_block(u32 id)
{
	void *block =
		mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (block == MAP_FAILED)
		return -ENOMEM;
	blocks[id / BLOCK_CALLS] = block;
	return 0;
}

int kmpi_requests_grow(struct kmpi_context *context, u32 count)
{
	struct kmpi_requests *requests = &context->requests;
	u32 first = requests->count, end = first + min(count, BLOCK_CALLS - first % BLOCK_CALLS);

	if (first == MAX_CALLS || (!blocks[first / BLOCK_CALLS] && add_block(first)))
		return -ENOMEM;
	for (u32 id = end; id-- > first;) {
		call_at(id)->request.id = id;
		kmpi_call_recycle(context, call_at(id));
	}
	kmpi_release(&requests->count, end);
	return 0;
}

int kmpi_requests_init(struct kmpi_context *context)
{
	context->requests = (struct kmpi_requests){
		.count = 1,
		.ready_tail = &context->requests.ready,
	};
	return kmpi_requests_grow(context, context->settings.tunables.free_list_initial);
}

void kmpi_requests_exit(struct kmpi_context *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks) && blocks[i]; i++) {
		munmap(blocks[i], BLOCK_BYTES);
		blocks[i] = NULL;
	}
	context->requests.count = 0;
}

static inline struct kmpi_call *find(struct kmpi_context *context, u32 id, u32 any_of)
{
	if (unlikely(id >= kmpi_acquire(&context->requests.count)))
		return NULL;
	return kmpi_peek(&call_at(id)->flags) & any_of ? call_at(id) : NULL;
}

struct kmpi_request *kmpi_request_find(struct kmpi_context *context, uint32_t id)
{
	struct kmpi_call *call = find(context, id, KMPI_CALL_LIVE);

	return call ? &call->request : NULL;
}

u32 kmpi_work_id(const struct kmpi_work *work)
{
	return container_of(work, struct kmpi_call, work)->request.id;
}

struct kmpi_work *kmpi_work_find(struct kmpi_context *context, u32 id)
{
	struct kmpi_call *call = find(context, id, KMPI_CALL_ENGINE | KMPI_CALL_MODULE);

	return call ? &call->work : NULL;
}

static void queue_callback(struct kmpi_requests *requests, struct kmpi_call *call)
{
	call->next = NULL;
	*requests->ready_tail = call;
	requests->ready_tail = &call->next;
}

void kmpi_call_urge(struct kmpi_context *context, struct kmpi_call *call)
{
	if (call->request.done || call->flags & KMPI_CALL_URGENT)
		return;
	kmpi_call_mark(call, KMPI_CALL_URGENT, 0);
	kmpi_worker_urge(&context->worker);
}

__always_inline void kmpi_call_finish(struct kmpi_context *context, struct kmpi_call *call)
{
	if (call->flags & KMPI_CALL_URGENT) {
		kmpi_call_mark(call, 0, KMPI_CALL_URGENT);
		kmpi_worker_relax(&context->worker);
	}
	kmpi_release(&call->request.done, 1);
	if (unlikely(call->flags & KMPI_CALL_NOTIFIED))
		queue_callback(&context->requests, call);
	else if (unlikely(!(call->flags & KMPI_CALL_LIVE)))
		kmpi_call_recycle(context, call);
}

__always_inline void kmpi_host_complete(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_call *call = container_of(work, struct kmpi_call, work);

	call->request.status.tag = work->result.tag;
	call->request.status.size = work->result.size;
	call->request.status.source = work->result.source;
	call->request.status.error = work->result.error;
	kmpi_call_finish(container_of(engine, struct kmpi_context, engine), call);
}

/* Callbacks that become due meanwhile wait for the next step, which bounds this one. */
int kmpi_requests_run_callbacks(struct kmpi_context *context)
{
	struct kmpi_requests *requests = &context->requests;
	struct kmpi_call *call = requests->ready;
	int count = 0;

	requests->ready = NULL;
	requests->ready_tail = &requests->ready;
	for (struct kmpi_call *next; call; call = next, count++) {
		bool was_freed = !(call->flags & KMPI_CALL_LIVE);

		next = call->next;
		kmpi_call_mark(call, 0, KMPI_CALL_NOTIFIED);
		requests->notified--;
		call->callback(&call->request, call->argument);
		if (was_freed)
			kmpi_call_recycle(context, call);
	}
	return count;
}

void kmpi_request_notify(struct kmpi_context *context, struct kmpi_request *request,
			 kmpi_callback *callback, void *argument)
{
	struct kmpi_call *call = kmpi_call_of(request);

	kmpi_hold(context);
	call->callback = callback;
	call->argument = argument;
	if (!(call->flags & KMPI_CALL_NOTIFIED)) {
		kmpi_call_mark(call, KMPI_CALL_NOTIFIED, 0);
		context->requests.notified++;
		if (request->done)
			queue_callback(&context->requests, call);
	}
	kmpi_drop(context);
}

void kmpi_request_free(struct kmpi_context *context, struct kmpi_request *request)
{
	kmpi_hold(context);
	kmpi_call_put(context, kmpi_call_of(request));
	kmpi_drop(context);
}

/* Backwards, so that the free list hands them out again in the same order. */
void kmpi_request_free_all(struct kmpi_context *context, struct kmpi_request *const *requests,
			   size_t count)
{
	kmpi_hold(context);
	while (count--)
		if (requests[count])
			kmpi_call_put(context, kmpi_call_of(requests[count]));
	kmpi_drop(context);
}

static void cancel(struct kmpi_context *context, struct kmpi_call *call)
{
	if (call->flags & KMPI_CALL_TWINS)
		kmpi_twins_cancel(context, call);
	else if (call->flags & KMPI_CALL_MODULE)
		kmpi_ring_cancel(context->ring, &call->work);
	else if (call->flags & KMPI_CALL_ENGINE)
		kmpi_engine_cancel(&context->engine, &call->work);
	if (context->ring || kmpi_engine_needs_flush(&context->engine))
		kmpi_defer(context);
}

void kmpi_cancel(struct kmpi_context *context, struct kmpi_request *request)
{
	kmpi_hold(context);
	if (!request->done)
		cancel(context, kmpi_call_of(request));
	kmpi_drop(context);
}

int kmpi_request_create(struct kmpi_context *context, struct kmpi_request **request)
{
	struct kmpi_call *call;

	kmpi_hold(context);
	call = kmpi_call_get(context);
	kmpi_drop(context);
	if (!call)
		return -ENOMEM;
	call->request.status = (struct kmpi_status){};
	*request = &call->request;
	return 0;
}

void kmpi_request_complete(struct kmpi_context *context, struct kmpi_request *request)
{
	kmpi_hold(context);
	kmpi_call_finish(context, kmpi_call_of(request));
	kmpi_drop(context);
}

void kmpi_request_restart(struct kmpi_context *context, struct kmpi_request *request)
{
	kmpi_poke(&request->done, 0);
}
