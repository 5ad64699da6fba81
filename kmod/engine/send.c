// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends: eager, or offered and then streamed once the receiver has matched them. */
#include "internal.h"

static inline bool has_credit(const struct kmpi_peer *peer, u64 size)
{
	return peer->credit >= (s64)(size + KMPI_MESSAGE_OVERHEAD);
}

static inline bool can_be_eager(const struct kmpi_peer *peer, u64 size)
{
	return size <= kmpi_peer_eager_limit(peer) && has_credit(peer, size);
}

static inline bool inject(struct kmpi_peer *peer, const struct kmpi_envelope *envelope,
			  const struct kmpi_buffer *buffer)
{
	return kmpi_list_is_empty(&peer->ordered) &&
	       peer->best->ops->inject(peer->best, envelope, buffer);
}

static noinline int queue_copy(struct kmpi_peer *peer, const struct kmpi_envelope *envelope,
			       const struct kmpi_buffer *buffer)
{
	struct kmpi_frame *frame = kmpi_frame_get(peer);

	if (!frame)
		return -EAGAIN;
	if (kmpi_frame_copy(peer, frame, buffer, 0, buffer->size)) {
		kmpi_frame_put(peer, frame, 0);
		return -EAGAIN;
	}
	frame->header.type = KMPI_FRAME_EAGER;
	kmpi_header_set_envelope(&frame->header, envelope);
	kmpi_frame_queue(peer, frame);
	kmpi_peer_touch(peer);
	return 0;
}

__always_inline int kmpi_engine_send_now(struct kmpi_engine *engine, s32 rank,
					 const struct kmpi_envelope *envelope,
					 const struct kmpi_buffer *buffer)
{
	struct kmpi_peer *peer;

	if (unlikely((u32)rank >= engine->ranks || envelope->source < 0 ||
		     envelope->tag == KMPI_ENVELOPE_ANY_TAG))
		return -EAGAIN;
	peer = engine->peers[array_index_nospec((u32)rank, engine->ranks)];
	if (unlikely(!peer || peer->state != KMPI_PEER_OPEN || peer->farewell ||
		     !kmpi_list_is_empty(&peer->outbox) || !can_be_eager(peer, buffer->size)))
		return -EAGAIN;
	if (kmpi_peer_is_lossless(peer) ? !inject(peer, envelope, buffer) :
					  queue_copy(peer, envelope, buffer))
		return -EAGAIN;
	peer->credit -= buffer->size + KMPI_MESSAGE_OVERHEAD;
	engine->stats.messages_sent++;
	return 0;
}

bool kmpi_engine_is_held_up(const struct kmpi_engine *engine, s32 rank, u64 size)
{
	const struct kmpi_peer *peer = engine->peers[rank];

	return peer && size <= kmpi_peer_eager_limit(peer) &&
	       (!has_credit(peer, size) || !kmpi_list_is_empty(&peer->ordered) ||
		!kmpi_list_is_empty(&peer->outbox) || peer->lacks_frames);
}

/* Returns a work that goes on with a copy, having completed `work`; or else `work` itself. */
static struct kmpi_work *buffer_send(struct kmpi_work *work)
{
	struct kmpi_engine *engine = work->peer->engine;
	u64 size = work->buffer.size;
	struct kmpi_work *copy;

	if (size > KMPI_BUFFERED_LIMIT ||
	    engine->copied_bytes + size + KMPI_MESSAGE_OVERHEAD > engine->tunables.send_budget)
		return work;
	copy = kmpi_work_create(work->peer);
	if (!copy)
		return work;
	copy->op = work->op;
	copy->buffer.size = size;
	copy->buffer.local = size ? kmpi_host_alloc(engine, size) : NULL;
	engine->copied_bytes += size + KMPI_MESSAGE_OVERHEAD;
	if (size &&
	    (!copy->buffer.local || kmpi_buffer_read(&work->buffer, 0, copy->buffer.local, size))) {
		kmpi_work_finish(engine, copy, 0);
		return work;
	}
	kmpi_work_finish(engine, work, 0);
	return copy;
}

static bool can_be_pulled(const struct kmpi_work *work)
{
	const struct kmpi_link *link = work->peer->best;

	return link && link->ops->pull && work->buffer.size > link->pull_limit &&
	       !work->buffer.layout && !work->buffer.local;
}

/*
 * The rest waits for the answer to this frame. A stack passes at most 64 KiB down at once, so a
 * stream's offer leaves room for the headers, and does not need a second packet for a few bytes.
 */
static u32 first_bytes(const struct kmpi_work *work)
{
	u64 limit = kmpi_peer_eager_limit(work->peer);

	if (work->buffer.size > 2 * limit && !kmpi_peer_is_lossless(work->peer))
		return limit - limit / 16;
	return min_t(u64, work->buffer.size, limit);
}

static void fill_offer(struct kmpi_work *work, struct kmpi_frame *frame)
{
	struct kmpi_peer *peer = work->peer;
	u32 first = first_bytes(work);

	if (can_be_pulled(work)) {
		frame->header.message.address = cpu_to_le64(work->buffer.address);
		first = 0;
	}
	if (has_credit(peer, first)) {
		peer->credit -= first + KMPI_MESSAGE_OVERHEAD;
		kmpi_frame_borrow(frame, work, first);
	} else {
		frame->header.flags |= KMPI_FRAME_F_STARVED;
		if (!(work->op.flags & KMPI_OP_F_SYNC))
			frame->header.flags |= KMPI_FRAME_F_FETCHABLE;
		peer->engine->stats.messages_starved++;
	}
	frame->header.type = KMPI_FRAME_OFFER;
	frame->header.handle = kmpi_work_name(work);
	frame->header.message.length = cpu_to_le64(work->buffer.size);
	work->state = KMPI_WORK_OFFERED;
}

void kmpi_send_fill(struct kmpi_work *work, struct kmpi_frame *frame)
{
	struct kmpi_peer *peer = work->peer;
	u64 size = work->buffer.size;

	peer->engine->stats.messages_sent++;
	kmpi_header_set_envelope(&frame->header, &work->op.envelope);
	if (work->op.flags & KMPI_OP_F_SYNC) {
		fill_offer(work, frame);
	} else if (can_be_eager(peer, size)) {
		peer->credit -= size + KMPI_MESSAGE_OVERHEAD;
		kmpi_frame_load(frame, work, size);
		kmpi_work_finish(peer->engine, work, 0);
	} else {
		fill_offer(buffer_send(work), frame);
	}
}

void kmpi_send_fill_fragment(struct kmpi_work *work, struct kmpi_frame *frame, u32 size)
{
	struct kmpi_peer *peer = work->peer;

	frame->header.type = KMPI_FRAME_DATA;
	frame->header.handle = cpu_to_le32(work->remote_handle);
	frame->header.offset = cpu_to_le64(work->moved);
	if (work->length <= kmpi_peer_eager_limit(peer)) {
		kmpi_frame_load(frame, work, size);
	} else {
		kmpi_frame_borrow(frame, work, size);
		frame->header.flags |= KMPI_FRAME_F_ACK_NOW;
	}
	if (work->state == KMPI_WORK_STREAMING)
		peer->stream_bytes -= size;
	peer->engine->stats.fragments_sent++;
	if (work->moved == work->length)
		kmpi_work_finish(peer->engine, work, 0);
}

/* A short rest goes with the envelopes, since it is not worth a connection or a second poll. */
void kmpi_send_stream(struct kmpi_work *work)
{
	struct kmpi_peer *peer = work->peer;

	if (work->length - work->moved <= kmpi_peer_eager_limit(peer)) {
		kmpi_outbox_add(work, KMPI_FRAME_DATA);
		return;
	}
	work->state = KMPI_WORK_STREAMING;
	peer->stream_bytes += work->length - work->moved;
	kmpi_list_append(&peer->streams, &work->queue);
	kmpi_peer_touch(peer);
}

int kmpi_send_matched(struct kmpi_peer *peer, const struct kmpi_header *header)
{
	struct kmpi_work *work = kmpi_work_named(peer, header->handle);
	bool is_withdrawn = header->flags & KMPI_FRAME_F_CANCELLED;
	u64 length = le64_to_cpu(header->matched.length);

	if (!work || work->state != KMPI_WORK_OFFERED || length > work->buffer.size ||
	    (is_withdrawn && !work->wants_cancel))
		return -EPROTO;
	/* Usually this frame has acked the offer too, but it may have come on another link. */
	if (work->holds > 1 && peer->lead)
		kmpi_link_ping(peer->lead);
	kmpi_list_remove(&work->queue);
	work->state = KMPI_WORK_ATTACHED;
	if (length <= work->moved) {
		kmpi_work_finish(peer->engine, work, is_withdrawn ? -ECANCELED : 0);
		return 0;
	}
	work->length = length;
	work->remote_handle = le32_to_cpu(header->matched.reply);
	kmpi_send_stream(work);
	return 0;
}

void kmpi_send_cancel(struct kmpi_work *work)
{
	if (work->state == KMPI_WORK_ATTACHED && !work->handle) {
		kmpi_work_finish(work->peer->engine, work, -ECANCELED);
	} else if (work->state == KMPI_WORK_OFFERED && !work->wants_cancel) {
		work->wants_cancel = true;
		kmpi_outbox_add(work, KMPI_FRAME_CANCEL);
	}
}
