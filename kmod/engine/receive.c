// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Receives and probes, from their match to their last fragment. */
#include "internal.h"

/* Returns false if the other engine has the work, which then ends here. */
static inline bool claim(struct kmpi_engine *engine, struct kmpi_work *work)
{
	if (likely(!work->claim) ||
	    kmpi_word_swap(work->claim, work->claim_value, work->claim_value + 1))
		return true;
	kmpi_work_finish(engine, work, -EALREADY);
	return false;
}

static inline void accept(struct kmpi_engine *engine, struct kmpi_work *work, u64 tag, s32 source,
			  u64 length)
{
	work->result.tag = tag;
	work->result.source = source;
	work->result.size = length;
	if (unlikely(length > work->buffer.size)) {
		work->result.size = work->buffer.size;
		work->result.error = -EMSGSIZE;
	}
	engine->stats.messages_matched++;
	kmpi_host_matched(engine, work);
}

static bool can_answer(const struct kmpi_peer *peer)
{
	return peer->state == KMPI_PEER_OPEN && !(peer->farewell & KMPI_FAREWELL_SENT_FINISHED);
}

/* The offer's first `size` bytes have landed, or `error` says why not. Gets the rest. */
static void answer_offer(struct kmpi_peer *peer, struct kmpi_work *work, u32 size, int error)
{
	struct kmpi_link *link = peer->best;
	u64 wanted = error || work->result.size <= size ? 0 : work->result.size;

	kmpi_work_note_error(work, error);
	if (!can_answer(peer)) {
		kmpi_work_finish(peer->engine, work, wanted ? -EHOSTUNREACH : 0);
		return;
	}
	kmpi_work_attach(work, peer, true);
	work->moved = size;
	work->length = wanted;
	if (wanted && !size && work->remote_address && link && link->ops->pull &&
	    !work->buffer.layout && !work->buffer.local) {
		link->ops->pull(link, kmpi_work_hold(work));
		return;
	}
	kmpi_outbox_add(work, KMPI_FRAME_MATCHED);
}

void kmpi_link_pulled(struct kmpi_link *link, struct kmpi_work *work, int error)
{
	if (!error)
		work->length = 0;
	kmpi_outbox_add(work, KMPI_FRAME_MATCHED);
	kmpi_work_put(link->peer->engine, work);
}

/* A length of 0 tells the sender that nothing more is needed. */
void kmpi_receive_fill_matched(struct kmpi_work *work, struct kmpi_frame *frame)
{
	struct kmpi_engine *engine = work->peer->engine;

	frame->header.handle = cpu_to_le32(work->remote_handle);
	if (work->result.error == -ECANCELED)
		frame->header.flags |= KMPI_FRAME_F_CANCELLED;
	engine->stats.match_acks++;
	if (!work->length) {
		kmpi_work_finish(engine, work, 0);
		return;
	}
	frame->header.matched.length = cpu_to_le64(work->length);
	frame->header.matched.reply = kmpi_work_name(work);
}

static void deliver(struct kmpi_engine *engine, struct kmpi_work *work,
		    struct kmpi_message *message)
{
	struct kmpi_envelope envelope = kmpi_message_envelope(message);
	int error = message->error;

	accept(engine, work, envelope.tag, envelope.source, message->length);
	if (!error)
		error = kmpi_buffer_write(&work->buffer, 0, message->payload,
					  min_t(u64, message->size, work->result.size));
	if (message->is_offer) {
		work->remote_handle = message->remote_handle;
		work->remote_address = message->remote_address;
		answer_offer(message->peer, work, message->size, error);
	} else {
		kmpi_work_finish(engine, work, error);
	}
	kmpi_message_destroy(message);
}

static void take(struct kmpi_engine *engine, struct kmpi_work *work, struct kmpi_message *message)
{
	struct kmpi_peer *starved = message->is_charged ? NULL : message->peer;

	kmpi_message_unlist(engine, message);
	if (unlikely(message->is_arriving))
		message->receiver = work;
	else
		deliver(engine, work, message);
	if (unlikely(starved))
		kmpi_read_ahead(starved);
}

static void answer_probe(struct kmpi_engine *engine, struct kmpi_work *work,
			 struct kmpi_message *message)
{
	struct kmpi_envelope envelope = kmpi_message_envelope(message);

	work->result.tag = envelope.tag;
	work->result.source = envelope.source;
	work->result.size = message->length;
	if (work->op.flags & KMPI_OP_F_TAKE)
		work->result.message = kmpi_message_set_aside(engine, message);
	kmpi_work_finish(engine, work, 0);
}

static void meet(struct kmpi_engine *engine, struct kmpi_work *work, struct kmpi_message *message)
{
	if (!claim(engine, work))
		return;
	if (work->op.code == KMPI_OP_PROBE)
		answer_probe(engine, work, message);
	else
		take(engine, work, message);
}

static bool source_is_gone(const struct kmpi_engine *engine, s32 rank)
{
	const struct kmpi_peer *peer;

	if (rank < 0)
		return false;
	peer = engine->peers[array_index_nospec((u32)rank, engine->ranks)];
	return peer && peer->state == KMPI_PEER_GONE;
}

static noinline bool meet_stored(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_message *message = kmpi_match_stored(engine, &work->op.envelope);

	if (message)
		meet(engine, work, message);
	return message;
}

__always_inline void kmpi_receive_submit(struct kmpi_engine *engine, struct kmpi_work *work)
{
	if (unlikely((u32)work->op.peer + 1 > engine->ranks)) {
		kmpi_work_finish(engine, work, -EINVAL);
		return;
	}
	if (engine->unexpected_count && meet_stored(engine, work))
		return;
	if (unlikely(source_is_gone(engine, work->op.peer)))
		kmpi_work_finish(engine, work, -EHOSTUNREACH);
	else if (work->op.flags & KMPI_OP_F_NOWAIT)
		kmpi_work_finish(engine, work, -EAGAIN);
	else
		kmpi_match_post(engine, work);
}

void kmpi_receive_fail_any_source(struct kmpi_engine *engine, u32 comm)
{
	kmpi_list_for_each(entry, &engine->posted_order) {
		struct kmpi_work *work = container_of(entry, struct kmpi_work, queue);
		u64 tag = work->op.envelope.tag;

		kmpi_host_pause();
		if (work->op.peer >= 0 || work->op.envelope.comm != comm ||
		    (tag != KMPI_ENVELOPE_ANY_TAG && tag & KMPI_ENVELOPE_PRIVATE_TAG))
			continue;
		work->result.source = KMPI_ENVELOPE_ANY_SOURCE;
		if (claim(engine, work))
			kmpi_work_finish(engine, work, -EHOSTUNREACH);
	}
}

void kmpi_receive_message(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_key key = kmpi_handle_key(KMPI_HANDLE_TAKEN, 0, work->op.message);
	struct kmpi_node *node = kmpi_table_find(engine, &engine->handles, key);

	if (node)
		take(engine, work, container_of(node, struct kmpi_message, named));
	else
		kmpi_work_finish(engine, work, -EINVAL);
}

static inline struct kmpi_work *candidate(struct kmpi_engine *engine,
					  const struct kmpi_header *header)
{
	return kmpi_match_posted(engine, le64_to_cpu(header->message.tag),
				 le32_to_cpu(header->message.comm),
				 le32_to_cpu(header->message.source));
}

/* A probe comes first, or nothing does: the message is kept, and shown to those that wait. */
static noinline int arrive_unexpected(struct kmpi_peer *peer, const struct kmpi_header *header,
				      struct kmpi_work *work)
{
	struct kmpi_engine *engine = peer->engine;
	struct kmpi_message *message;
	int error = kmpi_message_create(peer, header, &message);

	if (error)
		return error;
	peer->arriving_message = message;
	for (; work; work = candidate(engine, header)) {
		kmpi_match_unpost(engine, work);
		meet(engine, work, message);
		if (message->is_taken || message->receiver || !kmpi_host_pause())
			break;
	}
	return 0;
}

static inline bool is_well_formed(const struct kmpi_peer *peer, const struct kmpi_header *header,
				  u32 size, u64 length)
{
	if (le64_to_cpu(header->message.tag) == KMPI_ENVELOPE_ANY_TAG ||
	    (s32)le32_to_cpu(header->message.source) < 0 || size > length)
		return false;
	if (unlikely(header->flags & KMPI_FRAME_F_STARVED))
		return header->type == KMPI_FRAME_OFFER && !size;
	return size + KMPI_MESSAGE_OVERHEAD <= kmpi_credit_left(peer);
}

/* Sets `receiver`, or else the peer's arriving message. */
static __always_inline int arrive(struct kmpi_peer *peer, const struct kmpi_header *header,
				  struct kmpi_work **receiver)
{
	struct kmpi_engine *engine = peer->engine;
	u32 size = le32_to_cpu(header->size);
	u64 length = header->type == KMPI_FRAME_OFFER ? le64_to_cpu(header->message.length) : size;
	struct kmpi_work *work;

	if (unlikely(!is_well_formed(peer, header, size, length)))
		return -EPROTO;
	if (unlikely(header->flags & KMPI_FRAME_F_STARVED))
		kmpi_credit_starved(peer, length);
	for (;;) {
		work = candidate(engine, header);
		if (!work || work->op.code == KMPI_OP_PROBE)
			return arrive_unexpected(peer, header, work);
		kmpi_match_unpost(engine, work);
		if (claim(engine, work))
			break;
		if (!kmpi_host_pause())
			return arrive_unexpected(peer, header, NULL);
	}
	accept(engine, work, le64_to_cpu(header->message.tag), le32_to_cpu(header->message.source),
	       length);
	if (likely(!(header->flags & KMPI_FRAME_F_STARVED)))
		kmpi_credit_return(peer, size + KMPI_MESSAGE_OVERHEAD);
	*receiver = work;
	return 0;
}

/* A message that was cut off keeps its match, and the replay starts its payload again. */
int kmpi_receive_begin(struct kmpi_link *link, struct kmpi_rx *rx)
{
	struct kmpi_peer *peer = link->peer;
	int error;

	if (likely(!peer->arriving_work && !peer->arriving_message))
		error = arrive(peer, &rx->header, &peer->arriving_work);
	else if (peer->arriving_link || peer->arriving_size != le32_to_cpu(rx->header.size))
		error = -EPROTO;
	else
		error = 0;
	if (unlikely(error))
		return error;
	peer->arriving_link = link;
	peer->arriving_size = le32_to_cpu(rx->header.size);
	if (peer->arriving_work) {
		rx->sink = peer->arriving_work->buffer;
		rx->keep = min_t(u64, rx->size, peer->arriving_work->result.size);
	} else {
		rx->sink = (struct kmpi_buffer){ .local = peer->arriving_message->payload };
		rx->keep = rx->size;
	}
	return 0;
}

void kmpi_receive_settle(struct kmpi_message *message, int error)
{
	message->is_arriving = false;
	message->error = error;
	if (message->receiver)
		deliver(message->peer->engine, message->receiver, message);
}

static void end_unexpected(struct kmpi_peer *peer, int error)
{
	struct kmpi_message *message = peer->arriving_message;

	peer->arriving_message = NULL;
	kmpi_receive_settle(message, error);
}

static noinline void keep_whole(struct kmpi_peer *peer, const void *payload)
{
	memcpy(peer->arriving_message->payload, payload, peer->arriving_message->size);
	end_unexpected(peer, 0);
}

__always_inline bool kmpi_receive_whole(struct kmpi_peer *peer, const struct kmpi_header *header,
					const void *payload)
{
	struct kmpi_work *work = NULL;

	if (unlikely(peer->arriving_work || peer->arriving_message || arrive(peer, header, &work)))
		return false;
	if (likely(work))
		kmpi_work_finish(peer->engine, work,
				 kmpi_buffer_write(&work->buffer, 0, payload, work->result.size));
	else
		keep_whole(peer, payload);
	return true;
}

void kmpi_receive_end(struct kmpi_peer *peer, struct kmpi_rx *rx)
{
	struct kmpi_work *work = peer->arriving_work;

	peer->arriving_link = NULL;
	if (!work) {
		end_unexpected(peer, rx->error);
		return;
	}
	peer->arriving_work = NULL;
	if (rx->header.type == KMPI_FRAME_EAGER) {
		kmpi_work_finish(peer->engine, work, rx->error);
		return;
	}
	work->remote_handle = le32_to_cpu(rx->header.handle);
	work->remote_address = le64_to_cpu(rx->header.message.address);
	answer_offer(peer, work, peer->arriving_size, rx->error);
}

/* The peer is gone, so the rest of the current message will never come. */
void kmpi_receive_abandon(struct kmpi_peer *peer)
{
	if (peer->arriving_message)
		end_unexpected(peer, -EHOSTUNREACH);
	if (peer->arriving_work)
		kmpi_work_finish(peer->engine, peer->arriving_work, -EHOSTUNREACH);
	peer->arriving_work = NULL;
}

int kmpi_receive_data_begin(struct kmpi_peer *peer, struct kmpi_rx *rx)
{
	struct kmpi_work *work = kmpi_work_named(peer, rx->header.handle);
	u64 offset = le64_to_cpu(rx->header.offset);
	u32 size = le32_to_cpu(rx->header.size);

	if (!work || !work->is_inbound || !size || offset > work->length ||
	    size > work->length - offset)
		return -EPROTO;
	rx->work = kmpi_work_hold(work);
	rx->sink = work->buffer;
	rx->offset = offset;
	rx->keep = rx->size;
	return 0;
}

void kmpi_receive_data_end(struct kmpi_peer *peer, struct kmpi_rx *rx)
{
	struct kmpi_work *work = rx->work;

	kmpi_work_note_error(work, rx->error);
	work->moved += le32_to_cpu(rx->header.size);
	if (work->moved >= work->length && work->state != KMPI_WORK_FINISHED)
		kmpi_work_finish(peer->engine, work, 0);
}
