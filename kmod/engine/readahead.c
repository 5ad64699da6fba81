// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Small messages that were offered for lack of credit. Fetched on its match, each would cost a
 * round trip, so once the application reaches them the next ones are fetched together.
 */
#include "internal.h"

#define READAHEAD_BYTES KMPI_MIB(2)

/* From here on it is like an eager message whose payload is still coming. */
static bool fetch(struct kmpi_peer *peer, struct kmpi_message *message)
{
	struct kmpi_engine *engine = peer->engine;
	struct kmpi_work *work = kmpi_pool_get(engine, &engine->works);

	if (!work)
		return false;
	if (!kmpi_message_make_room(engine, message, message->length)) {
		kmpi_pool_put(&engine->works, work);
		return false;
	}
	/* A peer can claim to have sent bytes that it has not, so the room holds nobody else's. */
	memset(message->payload, 0, message->size);
	kmpi_list_remove(&message->starved);
	kmpi_table_remove(&engine->handles, &message->named);
	message->is_offer = false;
	message->is_arriving = true;
	message->is_fetched = true;
	engine->fetched_bytes += message->size + KMPI_MESSAGE_OVERHEAD;

	kmpi_work_adopt(work, peer, true);
	work->op.code = KMPI_OP_RECEIVE;
	work->buffer = (struct kmpi_buffer){ .local = message->payload, .size = message->size };
	work->length = message->size;
	work->remote_handle = message->remote_handle;
	work->fetched = message;
	kmpi_outbox_add(work, KMPI_FRAME_MATCHED);
	return true;
}

void kmpi_read_ahead(struct kmpi_peer *peer)
{
	if (peer->engine->fetched_bytes > READAHEAD_BYTES / 2 || peer->state != KMPI_PEER_OPEN ||
	    peer->farewell)
		return;
	kmpi_list_for_each(entry, &peer->starved)
		if (peer->engine->fetched_bytes >= READAHEAD_BYTES ||
		    !fetch(peer, container_of(entry, struct kmpi_message, starved)))
			break;
}
