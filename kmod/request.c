// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turns descriptors into the engine's works. Nothing in the ring is trusted. */
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "kmod/context.h"
#include "kmod/trace.h"

#define BLOCK_BYTES SZ_16K
#define BLOCK_REQUESTS ((u32)(BLOCK_BYTES / sizeof(struct kmpi_request)))

static struct kmpi_request *find_request(struct kmpi_requests *requests, u32 id)
{
	u32 block = id / BLOCK_REQUESTS;
	struct kmpi_request *first;

	if (block >= requests->block_count)
		return NULL;
	first = requests->blocks[array_index_nospec(block, requests->block_count)];
	return first ? first + id % BLOCK_REQUESTS : NULL;
}

static int grow_directory(struct kmpi_context *context, u32 count)
{
	struct kmpi_requests *requests = &context->requests;
	size_t old_bytes = requests->block_count * sizeof(*requests->blocks);
	struct kmpi_request **blocks = kmpi_alloc(&context->account, count * sizeof(*blocks));

	if (!blocks)
		return -ENOMEM;
	memcpy_and_pad(blocks, count * sizeof(*blocks), requests->blocks, old_bytes, 0);
	kmpi_free(&context->account, requests->blocks, old_bytes);
	requests->blocks = blocks;
	requests->block_count = count;
	return 0;
}

static struct kmpi_request *create_request(struct kmpi_context *context, u32 id)
{
	struct kmpi_requests *requests = &context->requests;
	u32 block = id / BLOCK_REQUESTS;
	struct kmpi_request *first;

	if (block >= requests->block_count &&
	    grow_directory(context, roundup_pow_of_two(block + 1)))
		return NULL;
	first = kmpi_alloc(&context->account, BLOCK_BYTES);
	if (!first)
		return NULL;
	for (u32 i = 0; i < BLOCK_REQUESTS; i++)
		first[i].state = KMPI_REQUEST_FREE;
	requests->blocks[array_index_nospec(block, requests->block_count)] = first;
	return first + id % BLOCK_REQUESTS;
}

void kmpi_requests_exit(struct kmpi_context *context)
{
	struct kmpi_requests *requests = &context->requests;

	WARN_ON_ONCE(requests->running || requests->held_sends);
	for (u32 block = 0; block < requests->block_count; block++) {
		kmpi_free(&context->account, requests->blocks[block], BLOCK_BYTES);
		cond_resched();
	}
	kmpi_free(&context->account, requests->blocks,
		  requests->block_count * sizeof(*requests->blocks));
}

static void count_held_sends(struct kmpi_context *context, int change)
{
	context->requests.held_sends += change;
	WRITE_ONCE(context->ring.shared->held_sends, context->requests.held_sends);
}

void kmpi_request_retire(struct kmpi_context *context, struct kmpi_request *request)
{
	if (request->state == KMPI_REQUEST_HELD_SEND) {
		context->requests.held_send_error = request->work.result.error;
		count_held_sends(context, -1);
		kmpi_free(&context->account, request, sizeof(*request) + request->owned_bytes);
		return;
	}
	if (request->layout)
		kmpi_free(&context->account, request->layout, request->owned_bytes);
	context->requests.running--;
	request->state = KMPI_REQUEST_FREE;
}

static int find_claim(struct kmpi_context *context, const struct kmpi_descriptor *descriptor,
		      u64 **claim)
{
	u32 chunk = array_index_nospec(descriptor->claim_chunk, KMPI_CLAIM_CHUNKS);
	u64 *words;

	if (descriptor->claim_chunk >= KMPI_CLAIM_CHUNKS ||
	    descriptor->claim_index >= KMPI_CLAIM_WORDS(chunk))
		return -EINVAL;
	/* Pairs with the release in kmpi_area_init(). */
	words = smp_load_acquire(&context->claims[chunk].memory);
	if (!words)
		return -EINVAL;
	*claim = words + array_index_nospec(descriptor->claim_index, KMPI_CLAIM_WORDS(chunk));
	return 0;
}

static int import_layout(struct kmpi_context *context, const struct kmpi_descriptor *descriptor,
			 struct kmpi_request *request)
{
	u64 bytes = descriptor->layout_bytes;
	struct kmpi_layout *layout;
	int error;

	if (bytes < sizeof(*layout) || bytes > INT_MAX)
		return -EINVAL;
	layout = kmpi_alloc(&context->account, bytes);
	if (!layout)
		return -ENOMEM;
	error = kmpi_app_read(layout, descriptor->layout, bytes);
	if (!error && kmpi_layout_validate(layout, bytes))
		error = -EINVAL;
	if (error) {
		kmpi_free(&context->account, layout, bytes);
		return error;
	}
	request->layout = layout;
	request->owned_bytes = bytes;
	request->work.buffer.layout = layout;
	return 0;
}

static void fill_request(struct kmpi_request *request, const struct kmpi_descriptor *descriptor,
			 enum kmpi_request_state state)
{
	request->work.op = descriptor->op;
	request->work.buffer =
		(struct kmpi_buffer){ .address = descriptor->address, .size = descriptor->size };
	request->work.claim = NULL;
	request->work.claim_value = descriptor->claim_value;
	request->notice.completion =
		(struct kmpi_completion){ .kind = KMPI_COMPLETION_RESULT, .id = descriptor->id };
	request->layout = NULL;
	request->state = state;
}

static int start(struct kmpi_context *context, const struct kmpi_descriptor *descriptor)
{
	struct kmpi_request *request;
	int error = 0;

	if (descriptor->id >= KMPI_MAX_ID || descriptor->flags & ~KMPI_DESCRIPTOR_F_CLAIM)
		return -EINVAL;
	request = find_request(&context->requests, descriptor->id) ?:
			  create_request(context, descriptor->id);
	if (!request)
		return -ENOMEM;
	if (request->state != KMPI_REQUEST_FREE)
		return -EBUSY;
	fill_request(request, descriptor, KMPI_REQUEST_RUNNING);
	if (descriptor->flags & KMPI_DESCRIPTOR_F_CLAIM)
		error = find_claim(context, descriptor, &request->work.claim);
	if (!error && descriptor->layout)
		error = import_layout(context, descriptor, request);
	if (error) {
		request->state = KMPI_REQUEST_FREE;
		return error;
	}
	context->requests.running++;
	kmpi_engine_submit(&context->engine, &request->work);
	return 0;
}

/* The library has told its caller that the send is over, so the module must keep the bytes. */
static int hold_send(struct kmpi_context *context, const struct kmpi_descriptor *descriptor,
		     const struct kmpi_buffer *buffer)
{
	struct kmpi_request *request =
		kmpi_alloc(&context->account, sizeof(*request) + buffer->size);

	if (!request)
		return -ENOMEM;
	fill_request(request, descriptor, KMPI_REQUEST_HELD_SEND);
	request->owned_bytes = buffer->size;
	request->work.buffer.local = memcpy(request + 1, buffer->local, buffer->size);
	count_held_sends(context, 1);
	context->requests.held_send_error = 0;
	kmpi_engine_submit(&context->engine, &request->work);
	return context->requests.held_send_error;
}

/* Returns -EAGAIN when memory is short, to be offered the descriptor again. */
static int send_inline(struct kmpi_context *context, const struct kmpi_descriptor *descriptor)
{
	struct kmpi_buffer buffer = { .size = descriptor->size };
	const struct kmpi_op *op = &descriptor->op;
	int error;

	if (descriptor->flags || op->code != KMPI_OP_SEND || op->flags ||
	    descriptor->size > KMPI_MAX_INLINE_SEND ||
	    descriptor->address > KMPI_SEND_AREA - descriptor->size)
		return -EINVAL;
	buffer.local =
		context->ring.shared->send_area +
		array_index_nospec(descriptor->address, KMPI_SEND_AREA - descriptor->size + 1);
	if (likely(!kmpi_engine_send_now(&context->engine, op->peer, &op->envelope, &buffer)))
		return 0;
	error = hold_send(context, descriptor, &buffer);
	/* An event has told of a peer that is gone. */
	if (error == -EHOSTUNREACH)
		return 0;
	return error == -ENOMEM ? -EAGAIN : error;
}

static void cancel(struct kmpi_context *context, u32 id)
{
	struct kmpi_request *request = find_request(&context->requests, id);

	if (request && request->state == KMPI_REQUEST_RUNNING)
		kmpi_engine_cancel(&context->engine, &request->work);
}

static int execute(struct kmpi_context *context, const struct kmpi_descriptor *descriptor)
{
	trace_kmpi_submit(context, descriptor);
	switch (descriptor->kind) {
	case KMPI_DESCRIPTOR_START:
		return start(context, descriptor);
	case KMPI_DESCRIPTOR_SEND_INLINE:
		return send_inline(context, descriptor);
	case KMPI_DESCRIPTOR_CANCEL:
		cancel(context, descriptor->id);
		return 0;
	default:
		return -EINVAL;
	}
}

/* Returns false when the descriptor has had no effect, and must stay in the ring for now. */
static bool consume(struct kmpi_context *context, const struct kmpi_descriptor *descriptor)
{
	int error = execute(context, descriptor);

	if (likely(!error))
		return true;
	if (error == -EAGAIN)
		return false;
	return kmpi_ring_post(&context->ring, &(struct kmpi_completion){
						      .kind = KMPI_COMPLETION_RESULT,
						      .id = descriptor->id,
						      .result.error = error,
					      });
}

void kmpi_requests_consume(struct kmpi_context *context)
{
	struct kmpi_ring *ring = &context->ring;
	/* Pairs with the owner's release once it has filled descriptors and their inline bytes. */
	u32 count = smp_load_acquire(&ring->shared->descriptor_tail) - ring->descriptor_head;
	struct kmpi_descriptor descriptor;

	if (!count)
		return;
	for (count = min(count, KMPI_DESCRIPTORS); count; count--) {
		descriptor = ring->shared->descriptors[ring->descriptor_head % KMPI_DESCRIPTORS];
		/* The compiler must not go back to the shared copy. */
		barrier_data(&descriptor);
		if (!consume(context, &descriptor))
			break;
		ring->descriptor_head++;
		if (unlikely(fatal_signal_pending(current)))
			break;
		if (need_resched())
			cond_resched();
	}
	/* Pairs with the owner's acquire before it reuses descriptors and the send area. */
	smp_store_release(&ring->shared->descriptor_head, ring->descriptor_head);
	kmpi_progress_note_activity(context);
}
