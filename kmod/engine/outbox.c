// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Frames, and the works that wait in order for one. */
#include "internal.h"

/*
 * A peer that holds no frame may always have one. So a peer only ever waits for its own acks, and
 * one that is stopped or still connecting holds up no other.
 */
struct kmpi_frame *kmpi_frame_get(struct kmpi_peer *peer)
{
	struct kmpi_engine *engine = peer->engine;
	struct kmpi_frame *frame = NULL;

	if (engine->frames.in_use < engine->tunables.free_list_max || !peer->frames) {
		frame = kmpi_pool_get(engine, &engine->frames);
		engine->is_short_of_memory |= !frame;
	}
	if (unlikely(!frame)) {
		/* Links that have had their turn in this flush must still ask for acks. */
		if (!peer->lacks_frames)
			kmpi_peer_touch(peer);
		peer->lacks_frames = true;
		return NULL;
	}
	peer->frames++;
	frame->header = (struct kmpi_header){ .version = KMPI_WIRE_VERSION };
	frame->payload = (struct kmpi_buffer){ .local = frame->small };
	frame->offset = 0;
	frame->work = NULL;
	frame->is_ordered = false;
	return frame;
}

static void free_copy(struct kmpi_engine *engine, struct kmpi_frame *frame)
{
	if (frame->payload.local == frame->small)
		return;
	engine->copied_bytes -= frame->payload.size;
	kmpi_host_free(engine, frame->payload.local, frame->payload.size);
	frame->payload.local = frame->small;
}

void kmpi_frame_put(struct kmpi_peer *peer, struct kmpi_frame *frame, int error)
{
	struct kmpi_engine *engine = peer->engine;

	if (frame->work) {
		kmpi_work_note_error(frame->work, error);
		kmpi_work_put(engine, frame->work);
	} else {
		free_copy(engine, frame);
	}
	kmpi_pool_put(&engine->frames, frame);
	peer->frames--;
	if (unlikely(peer->lacks_frames || peer->farewell)) {
		peer->lacks_frames = false;
		kmpi_peer_touch(peer);
	}
}

void kmpi_frames_drop(struct kmpi_peer *peer, struct kmpi_list *frames, int error)
{
	kmpi_list_for_each(entry, frames)
		kmpi_frame_put(peer, container_of(entry, struct kmpi_frame, list), error);
	kmpi_list_init(frames);
}

int kmpi_frame_copy(struct kmpi_peer *peer, struct kmpi_frame *frame,
		    const struct kmpi_buffer *from, u64 offset, u32 size)
{
	struct kmpi_engine *engine = peer->engine;
	int error;

	if (size > sizeof(frame->small)) {
		u8 *copy = engine->copied_bytes + size <= engine->tunables.send_budget ?
				   kmpi_host_alloc(engine, size) :
				   NULL;

		if (!copy)
			return -ENOBUFS;
		frame->payload.local = copy;
		engine->copied_bytes += size;
	}
	frame->payload.size = size;
	frame->header.size = cpu_to_le32(size);
	error = kmpi_buffer_read(from, offset, frame->payload.local, size);
	if (error)
		free_copy(engine, frame);
	return error;
}

void kmpi_frame_borrow(struct kmpi_frame *frame, struct kmpi_work *work, u32 size)
{
	frame->header.size = cpu_to_le32(size);
	if (!size)
		return;
	frame->payload = work->buffer;
	frame->offset = work->moved;
	frame->work = kmpi_work_hold(work);
	work->moved += size;
}

void kmpi_frame_spoil(struct kmpi_frame *frame)
{
	frame->header.flags |= KMPI_FRAME_F_SPOILED;
	if (frame->work)
		kmpi_work_note_error(frame->work, -EFAULT);
}

/* A lossless link is done with a borrowed payload as soon as it has sent it. */
void kmpi_frame_load(struct kmpi_frame *frame, struct kmpi_work *work, u32 size)
{
	struct kmpi_peer *peer = work->peer;
	int error = -ENOBUFS;

	if (!kmpi_peer_is_lossless(peer) && size <= kmpi_peer_eager_limit(peer) &&
	    (!peer->best || size <= peer->best->copy_limit))
		error = kmpi_frame_copy(peer, frame, &work->buffer, work->moved, size);
	if (error == -ENOBUFS) {
		kmpi_frame_borrow(frame, work, size);
		frame->header.flags |= KMPI_FRAME_F_ACK_NOW;
		return;
	}
	work->moved += size;
	if (error) {
		kmpi_frame_spoil(frame);
		kmpi_work_note_error(work, error);
	}
}

void kmpi_frame_queue(struct kmpi_peer *peer, struct kmpi_frame *frame)
{
	frame->is_ordered = true;
	kmpi_list_append(&peer->ordered, &frame->list);
}

void kmpi_outbox_add(struct kmpi_work *work, enum kmpi_frame_type type)
{
	work->next_frame = type;
	kmpi_list_append(&work->peer->outbox, &work->queue);
	kmpi_peer_touch(work->peer);
}

static void fill_from_outbox(struct kmpi_peer *peer, struct kmpi_frame *frame)
{
	struct kmpi_work *work = kmpi_list_first(&peer->outbox, struct kmpi_work, queue);

	kmpi_list_remove(&work->queue);
	frame->header.type = work->next_frame;
	switch (work->next_frame) {
	case KMPI_FRAME_EAGER:
		kmpi_send_fill(work, frame);
		break;
	case KMPI_FRAME_MATCHED:
		kmpi_receive_fill_matched(work, frame);
		break;
	case KMPI_FRAME_DATA:
		kmpi_send_fill_fragment(work, frame, work->length - work->moved);
		break;
	case KMPI_FRAME_CANCEL:
		frame->header.handle = cpu_to_le32(work->handle);
		break;
	default:
		kmpi_window_fill(work, frame);
	}
}

static void fill_farewell(struct kmpi_peer *peer, struct kmpi_frame *frame)
{
	frame->header.type = kmpi_peer_next_farewell(peer);
	frame->header.flags = KMPI_FRAME_F_ACK_NOW;
	peer->farewell |= frame->header.type == KMPI_FRAME_GOODBYE ? KMPI_FAREWELL_SENT_GOODBYE :
								     KMPI_FAREWELL_SENT_FINISHED;
}

/* A peer that is closing starts no more messages, and has no use for credit. */
static bool owes_credit(const struct kmpi_peer *peer)
{
	return peer->credit_is_due && !(peer->farewell & KMPI_FAREWELL_GOT_GOODBYE);
}

static bool has_frame_to_fill(const struct kmpi_peer *peer)
{
	return owes_credit(peer) || !kmpi_list_is_empty(&peer->outbox) ||
	       (peer->farewell && kmpi_peer_next_farewell(peer) != KMPI_FRAME_TYPE_COUNT);
}

void kmpi_outbox_pump(struct kmpi_peer *peer)
{
	while (has_frame_to_fill(peer) && kmpi_host_pause()) {
		struct kmpi_frame *frame = kmpi_frame_get(peer);

		if (!frame)
			return;
		if (owes_credit(peer))
			kmpi_credit_fill(peer, frame);
		else if (!kmpi_list_is_empty(&peer->outbox))
			fill_from_outbox(peer, frame);
		else
			fill_farewell(peer, frame);
		kmpi_frame_queue(peer, frame);
	}
}
