// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The completion ring, and the engine's hooks that feed it. uapi/ring.h has the contract. */
#include <linux/slab.h>

#include "kmod/context.h"
#include "kmod/engine/host.h"
#include "kmod/trace.h"

int kmpi_ring_init(struct kmpi_context *context)
{
	struct kmpi_ring *ring = &context->ring;
	int error = kmpi_area_init(&context->account, &ring->area, sizeof(*ring->shared));

	ring->shared = ring->area.memory;
	INIT_LIST_HEAD(&ring->overflow);
	return error;
}

/* A false head harms only its writer, since every index is taken modulo the size. */
static bool has_room(struct kmpi_ring *ring)
{
	if (ring->completion_tail - ring->completion_head < KMPI_COMPLETIONS)
		return true;
	/* Pairs with the owner's release once it has read a completion. */
	ring->completion_head = smp_load_acquire(&ring->shared->completion_head);
	return ring->completion_tail - ring->completion_head < KMPI_COMPLETIONS;
}

static void publish(struct kmpi_ring *ring, const struct kmpi_completion *completion)
{
	ring->shared->completions[ring->completion_tail++ % KMPI_COMPLETIONS] = *completion;
	/* Pairs with the owner's acquire before it reads the completion and its inline bytes. */
	smp_store_release(&ring->shared->completion_tail, ring->completion_tail);
	ring->has_news = true;
}

bool kmpi_ring_post(struct kmpi_ring *ring, const struct kmpi_completion *completion)
{
	if (unlikely(!list_empty(&ring->overflow) || !has_room(ring)))
		return false;
	publish(ring, completion);
	return true;
}

bool kmpi_ring_has_inline_room(struct kmpi_ring *ring, u32 size)
{
	u32 end = kmpi_area_place(ring->receive_area_tail, size, KMPI_RECEIVE_AREA) + size;

	if (end - ring->receive_area_head <= KMPI_RECEIVE_AREA)
		return true;
	/* Pairs with the owner's release once it has copied the bytes out. */
	ring->receive_area_head = smp_load_acquire(&ring->shared->receive_area_head);
	return end - ring->receive_area_head <= KMPI_RECEIVE_AREA;
}

static void postpone(struct kmpi_context *context, struct kmpi_notice *notice)
{
	list_add_tail(&notice->list, &context->ring.overflow);
	kmpi_source_signal(&context->chores);
}

static void drop_notice(struct kmpi_context *context, struct kmpi_notice *notice)
{
	list_del(&notice->list);
	if (notice->completion.kind == KMPI_COMPLETION_RESULT) {
		container_of(notice, struct kmpi_request, notice)->state = KMPI_REQUEST_FREE;
		return;
	}
	context->ring.late_events--;
	kfree(notice);
}

void kmpi_ring_drain_overflow(struct kmpi_context *context)
{
	struct kmpi_notice *notice, *next;

	list_for_each_entry_safe(notice, next, &context->ring.overflow, list) {
		if (!has_room(&context->ring))
			break;
		publish(&context->ring, &notice->completion);
		drop_notice(context, notice);
	}
}

void kmpi_ring_discard(struct kmpi_context *context)
{
	struct kmpi_notice *notice, *next;

	list_for_each_entry_safe(notice, next, &context->ring.overflow, list) {
		drop_notice(context, notice);
		cond_resched();
	}
}

/* Softirq cannot reach the buffer, so the payload goes to the ring and the library moves it on. */
void kmpi_host_matched(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_request *request = container_of(work, struct kmpi_request, work);
	struct kmpi_completion *completion = &request->notice.completion;
	struct kmpi_context *context = kmpi_context_of(engine);
	struct kmpi_ring *ring = &context->ring;
	u64 size = work->result.size;

	trace_kmpi_match(context, request);
	if (!in_softirq() || !size || WARN_ON_ONCE(size > KMPI_MAX_INLINE_RECEIVE))
		return;
	completion->inline_size = size;
	completion->inline_position =
		kmpi_area_place(ring->receive_area_tail, size, KMPI_RECEIVE_AREA);
	ring->receive_area_tail = completion->inline_position + size;
	work->buffer.local =
		ring->shared->receive_area + completion->inline_position % KMPI_RECEIVE_AREA;
}

void kmpi_host_complete(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_request *request = container_of(work, struct kmpi_request, work);
	struct kmpi_context *context = kmpi_context_of(engine);

	trace_kmpi_complete(context, request);
	if (request->state == KMPI_REQUEST_HELD_SEND) {
		kmpi_request_retire(context, request);
		return;
	}
	request->notice.completion.result = work->result;
	kmpi_request_retire(context, request);
	if (kmpi_ring_post(&context->ring, &request->notice.completion))
		return;
	request->state = KMPI_REQUEST_OVERFLOWED;
	postpone(context, &request->notice);
}

void kmpi_host_event(struct kmpi_engine *engine, const struct kmpi_event *event)
{
	struct kmpi_context *context = kmpi_context_of(engine);
	struct kmpi_completion completion;
	struct kmpi_notice *notice;

	if (kmpi_context_has_ended(context))
		return;
	if (event->kind == KMPI_EVENT_LINK_DOWN)
		trace_kmpi_failover(context, event);
	/* The union is larger than an event, and the owner sees all of it. */
	memset(&completion, 0, sizeof(completion));
	completion.kind = KMPI_COMPLETION_EVENT;
	completion.event = *event;
	if (kmpi_ring_post(&context->ring, &completion))
		return;
	/* An event cannot be lost. Links and peers bound their number. */
	notice = kmalloc(sizeof(*notice), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
	notice->completion = completion;
	context->ring.late_events++;
	postpone(context, notice);
}
