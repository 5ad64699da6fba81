// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Unexpected messages: keeping them, setting them aside, and letting them go. */
#include "internal.h"

static struct kmpi_key offer_key(const struct kmpi_peer *peer, __le32 handle)
{
	return kmpi_handle_key(KMPI_HANDLE_OFFER, peer->rank, le32_to_cpu(handle));
}

bool kmpi_message_make_room(struct kmpi_engine *engine, struct kmpi_message *message, u32 size)
{
	u8 *room = size > sizeof(message->small) ? kmpi_host_alloc(engine, size) : message->small;

	if (!room)
		return false;
	message->payload = room;
	message->size = size;
	return true;
}

static struct kmpi_message *allocate(struct kmpi_engine *engine, u32 size)
{
	struct kmpi_message *message = kmpi_pool_get(engine, &engine->messages);

	if (!message || kmpi_message_make_room(engine, message, size))
		return message;
	kmpi_pool_put(&engine->messages, message);
	return NULL;
}

int kmpi_message_create(struct kmpi_peer *peer, const struct kmpi_header *header,
			struct kmpi_message **created)
{
	struct kmpi_engine *engine = peer->engine;
	struct kmpi_envelope envelope = {
		.tag = le64_to_cpu(header->message.tag),
		.comm = le32_to_cpu(header->message.comm),
		.source = le32_to_cpu(header->message.source),
	};
	struct kmpi_message *message;

	if (peer->envelopes >= engine->tunables.max_envelopes)
		return -ENOBUFS;
	message = allocate(engine, le32_to_cpu(header->size));
	if (!message)
		return -ENOMEM;
	message->peer = peer;
	message->receiver = NULL;
	message->length = message->size;
	message->error = 0;
	message->is_offer = header->type == KMPI_FRAME_OFFER;
	message->is_taken = false;
	message->is_arriving = true;
	message->is_fetched = false;
	message->is_charged = !(header->flags & KMPI_FRAME_F_STARVED);
	if (message->is_offer) {
		message->length = le64_to_cpu(header->message.length);
		message->remote_handle = le32_to_cpu(header->handle);
		message->remote_address = le64_to_cpu(header->message.address);
		kmpi_table_insert(engine, &engine->handles, &message->named,
				  offer_key(peer, header->handle));
		kmpi_list_init(&message->starved);
		if (header->flags & KMPI_FRAME_F_FETCHABLE && !message->is_charged &&
		    message->length <= KMPI_BUFFERED_LIMIT)
			kmpi_list_append(&peer->starved, &message->starved);
	}
	if (message->is_charged)
		peer->held += message->size + KMPI_MESSAGE_OVERHEAD;
	peer->envelopes++;
	engine->stats.messages_unexpected++;
	kmpi_match_store(engine, message, &envelope);
	*created = message;
	return 0;
}

void kmpi_message_unlist(struct kmpi_engine *engine, struct kmpi_message *message)
{
	if (message->is_taken)
		kmpi_list_remove(&message->order);
	else
		kmpi_match_unstore(engine, message);
	if (message->is_taken || message->is_offer)
		kmpi_table_remove(&engine->handles, &message->named);
	if (message->is_offer)
		kmpi_list_remove(&message->starved);
}

void kmpi_message_destroy(struct kmpi_message *message)
{
	struct kmpi_peer *peer = message->peer;

	if (message->is_charged) {
		peer->held -= message->size + KMPI_MESSAGE_OVERHEAD;
		kmpi_credit_return(peer, message->size + KMPI_MESSAGE_OVERHEAD);
	}
	if (message->is_fetched)
		peer->engine->fetched_bytes -= message->size + KMPI_MESSAGE_OVERHEAD;
	if (message->payload != message->small)
		kmpi_host_free(peer->engine, message->payload, message->size);
	peer->envelopes--;
	kmpi_pool_put(&peer->engine->messages, message);
}

static void drop(struct kmpi_engine *engine, struct kmpi_message *message)
{
	kmpi_message_unlist(engine, message);
	kmpi_message_destroy(message);
}

u32 kmpi_message_set_aside(struct kmpi_engine *engine, struct kmpi_message *message)
{
	kmpi_message_unlist(engine, message);
	message->is_taken = true;
	kmpi_list_append(&engine->taken, &message->order);
	return kmpi_handle_insert(engine, &message->named, KMPI_HANDLE_TAKEN, 0);
}

/* Offers stay, because their senders still wait and may yet cancel them. */
static void drop_if_complete(struct kmpi_engine *engine, struct kmpi_message *message)
{
	if (!message->is_offer && !message->is_arriving)
		drop(engine, message);
}

void kmpi_message_drop_comm(struct kmpi_engine *engine, u32 comm)
{
	kmpi_match_visit_comm(engine, comm, drop_if_complete);
}

/* An offer that cannot be found has been matched, and its sender will hear of that instead. */
int kmpi_message_withdraw(struct kmpi_peer *peer, const struct kmpi_header *header)
{
	struct kmpi_engine *engine = peer->engine;
	struct kmpi_work *reply;
	struct kmpi_node *node;
	int error;

	node = kmpi_table_find(engine, &engine->handles, offer_key(peer, header->handle));
	if (!node)
		return 0;
	error = kmpi_work_create_reply(peer, header, &reply);
	if (error)
		return error;
	drop(engine, container_of(node, struct kmpi_message, named));
	reply->result.error = -ECANCELED;
	kmpi_outbox_add(reply, KMPI_FRAME_MATCHED);
	return 0;
}

static void drop_all(struct kmpi_engine *engine, struct kmpi_list *messages)
{
	kmpi_list_for_each(entry, messages) {
		drop(engine, container_of(entry, struct kmpi_message, order));
		kmpi_host_pause();
	}
}

void kmpi_messages_exit(struct kmpi_engine *engine)
{
	drop_all(engine, &engine->unexpected_order);
	drop_all(engine, &engine->taken);
}
