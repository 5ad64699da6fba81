// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Submitting to the module's rings and reaping from them. uapi/ring.h has the contract. */
#include <sys/ioctl.h>

#include "lib/core/ring_state.h"

#define load_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define store_release(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)

/* What a work in the backlog is waiting to write: kept in kmpi_work.state. */
#define OWES_START 1
#define OWES_CANCEL 2

static bool has_unconsumed(const struct kmpi_ring *ring)
{
	return ring->descriptor_head != ring->descriptor_tail;
}

static void doorbell(struct kmpi_ring *ring)
{
	if (unlikely(ioctl(ring->watch.fd, KMPI_IOC_DOORBELL, 0)) && errno != EINTR) {
		kmpi_say("cannot reach the module through " KMPI_DEVICE ": %m");
		kmpi_abort(ring->context, 1);
	}
	ring->descriptor_head = load_acquire(&ring->shared->descriptor_head);
	if (!has_unconsumed(ring))
		ring->send_area_used = 0;
}

/* The next descriptor to fill, or NULL if the module takes no more for now. */
static struct kmpi_descriptor *next_descriptor(struct kmpi_ring *ring)
{
	if (unlikely(ring->descriptor_tail - ring->descriptor_head == KMPI_DESCRIPTORS)) {
		doorbell(ring);
		if (ring->descriptor_tail - ring->descriptor_head == KMPI_DESCRIPTORS)
			return NULL;
	}
	return &ring->shared->descriptors[ring->descriptor_tail % KMPI_DESCRIPTORS];
}

static void publish(struct kmpi_ring *ring)
{
	store_release(&ring->shared->descriptor_tail, ++ring->descriptor_tail);
}

static void describe_claim(const struct kmpi_ring *ring, const struct kmpi_work *work,
			   struct kmpi_descriptor *descriptor)
{
	descriptor->flags = KMPI_DESCRIPTOR_F_CLAIM;
	descriptor->claim_value = work->claim_value;
	for (u32 chunk = 0; chunk < KMPI_CLAIM_CHUNKS; chunk++) {
		u64 index = ((uintptr_t)work->claim - (uintptr_t)ring->claims[chunk]) / sizeof(u64);

		if (ring->claims[chunk] && index < KMPI_CLAIM_WORDS(chunk)) {
			descriptor->claim_chunk = chunk;
			descriptor->claim_index = index;
			return;
		}
	}
}

static void describe_start(const struct kmpi_ring *ring, const struct kmpi_work *work,
			   struct kmpi_descriptor *descriptor)
{
	const struct kmpi_buffer *buffer = &work->buffer;

	descriptor->kind = KMPI_DESCRIPTOR_START;
	descriptor->flags = 0;
	descriptor->op = work->op;
	descriptor->address = buffer->local ? (uintptr_t)buffer->local : buffer->address;
	descriptor->size = buffer->size;
	descriptor->layout = buffer->local ? 0 : (uintptr_t)buffer->layout;
	if (descriptor->layout)
		descriptor->layout_bytes = buffer->layout->bytes;
	if (work->claim)
		describe_claim(ring, work, descriptor);
}

/* Writes the descriptors that a work owes. Returns false if the ring filled up first. */
static bool settle(struct kmpi_ring *ring, struct kmpi_work *work)
{
	while (work->state) {
		struct kmpi_descriptor *descriptor = next_descriptor(ring);

		if (!descriptor)
			return false;
		descriptor->id = kmpi_work_id(work);
		if (work->state & OWES_START) {
			describe_start(ring, work, descriptor);
			work->state &= ~OWES_START;
		} else {
			descriptor->kind = KMPI_DESCRIPTOR_CANCEL;
			work->state = 0;
		}
		publish(ring);
	}
	return true;
}

static void enqueue(struct kmpi_ring *ring, struct kmpi_work *work, u8 debt)
{
	work->state = debt;
	if (unlikely(!kmpi_list_is_empty(&ring->backlog) || !settle(ring, work)))
		kmpi_list_append(&ring->backlog, &work->queue);
}

void kmpi_ring_submit(struct kmpi_ring *ring, struct kmpi_work *work)
{
	enqueue(ring, work, OWES_START);
}

void kmpi_ring_cancel(struct kmpi_ring *ring, struct kmpi_work *work)
{
	if (work->state)
		work->state |= OWES_CANCEL;
	else
		enqueue(ring, work, OWES_CANCEL);
}

int kmpi_ring_send_now(struct kmpi_ring *ring, s32 peer, const struct kmpi_envelope *envelope,
		       const struct kmpi_buffer *buffer)
{
	struct kmpi_descriptor *descriptor;

	if (buffer->size > KMPI_MAX_INLINE_SEND || !kmpi_list_is_empty(&ring->backlog))
		return -EAGAIN;
	if (ring->send_area_used + buffer->size > KMPI_SEND_AREA)
		doorbell(ring);
	descriptor = next_descriptor(ring);
	if (!descriptor || ring->send_area_used + buffer->size > KMPI_SEND_AREA ||
	    load_acquire(&ring->shared->held_sends))
		return -EAGAIN;
	kmpi_buffer_read(buffer, 0, ring->shared->send_area + ring->send_area_used, buffer->size);
	descriptor->kind = KMPI_DESCRIPTOR_SEND_INLINE;
	descriptor->flags = 0;
	descriptor->id = KMPI_MAX_ID;
	descriptor->op =
		(struct kmpi_op){ .code = KMPI_OP_SEND, .peer = peer, .envelope = *envelope };
	descriptor->address = ring->send_area_used;
	descriptor->size = buffer->size;
	ring->send_area_used += buffer->size;
	publish(ring);
	return 0;
}

static void drain_backlog(struct kmpi_ring *ring)
{
	kmpi_list_for_each(entry, &ring->backlog) {
		if (!settle(ring, container_of(entry, struct kmpi_work, queue)))
			break;
		kmpi_list_remove(entry);
	}
}

void kmpi_ring_flush(struct kmpi_ring *ring)
{
	drain_backlog(ring);
	if (has_unconsumed(ring))
		doorbell(ring);
}

static void complete(struct kmpi_ring *ring, const struct kmpi_completion *completion)
{
	struct kmpi_work *work =
		completion->id < KMPI_MAX_ID ? kmpi_work_find(ring->context, completion->id) : NULL;

	if (unlikely(!work)) {
		kmpi_say("the module refused a descriptor: %s",
			 strerror(-completion->result.error));
		kmpi_abort(ring->context, 1);
	}
	if (completion->inline_size) {
		kmpi_buffer_write(&work->buffer, 0,
				  ring->shared->receive_area +
					  completion->inline_position % KMPI_RECEIVE_AREA,
				  completion->inline_size);
		store_release(&ring->shared->receive_area_head,
			      completion->inline_position + completion->inline_size);
	}
	if (unlikely(work->state)) {
		kmpi_list_remove(&work->queue);
		work->state = 0;
	}
	work->result = completion->result;
	kmpi_host_complete(&ring->context->engine, work);
}

static bool has_completion(const struct kmpi_ring *ring)
{
	return ring->completion_head != load_acquire(&ring->shared->completion_tail);
}

static int reap(struct kmpi_ring *ring)
{
	u32 count;

	for (count = 0; count < KMPI_COMPLETIONS && has_completion(ring); count++) {
		struct kmpi_completion completion =
			ring->shared->completions[ring->completion_head % KMPI_COMPLETIONS];

		store_release(&ring->shared->completion_head, ++ring->completion_head);
		if (likely(completion.kind == KMPI_COMPLETION_RESULT))
			complete(ring, &completion);
		else
			kmpi_host_event(&ring->context->engine, &completion.event);
	}
	return (int)count;
}

static bool needs_doorbell(const struct kmpi_ring *ring)
{
	return has_unconsumed(ring) || load_acquire(&ring->shared->needs_doorbell);
}

int kmpi_ring_poll(struct kmpi_ring *ring)
{
	bool is_busy;

	drain_backlog(ring);
	is_busy = needs_doorbell(ring);
	if (is_busy)
		doorbell(ring);
	return reap(ring) + is_busy;
}

bool kmpi_ring_prepare_sleep(struct kmpi_ring *ring)
{
	__atomic_store_n(&ring->shared->wants_wakeup, 1, __ATOMIC_RELAXED);
	/* Pairs with the module's fence between posting news and reading wants_wakeup. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return !has_completion(ring) && !needs_doorbell(ring) && kmpi_list_is_empty(&ring->backlog);
}

void kmpi_ring_end_sleep(struct kmpi_ring *ring)
{
	__atomic_store_n(&ring->shared->wants_wakeup, 0, __ATOMIC_RELAXED);
}
