// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The life of a work: the lists that it is on, and the handle that names it on the wire. */
#include "internal.h"

u32 kmpi_handle_insert(struct kmpi_engine *engine, struct kmpi_node *node,
		       enum kmpi_handle_kind kind, u32 rank)
{
	struct kmpi_key key;

	do {
		key = kmpi_handle_key(kind, rank, ++engine->next_handle);
	} while (!key.low || kmpi_table_find(engine, &engine->handles, key));
	kmpi_table_insert(engine, &engine->handles, node, key);
	return key.low;
}

void kmpi_work_attach(struct kmpi_work *work, struct kmpi_peer *peer, bool is_inbound)
{
	work->state = KMPI_WORK_ATTACHED;
	work->is_inbound = is_inbound;
	work->peer = peer;
	work->handle = 0;
	work->moved = 0;
	kmpi_list_init(&work->queue);
	kmpi_list_append(&peer->transfers, &work->transfer);
	if (is_inbound)
		peer->receives_open++;
	else
		peer->sends_open++;
}

void kmpi_work_adopt(struct kmpi_work *work, struct kmpi_peer *peer, bool is_inbound)
{
	memset(work, 0, sizeof(*work));
	kmpi_work_init(work);
	work->is_internal = true;
	kmpi_work_attach(work, peer, is_inbound);
}

struct kmpi_work *kmpi_work_create(struct kmpi_peer *peer)
{
	struct kmpi_work *work = kmpi_pool_get(peer->engine, &peer->engine->works);

	if (work)
		kmpi_work_adopt(work, peer, false);
	return work;
}

int kmpi_work_create_reply(struct kmpi_peer *peer, const struct kmpi_header *question,
			   struct kmpi_work **reply)
{
	if (peer->envelopes >= peer->engine->tunables.max_envelopes)
		return -ENOBUFS;
	*reply = kmpi_work_create(peer);
	if (!*reply)
		return -ENOMEM;
	(*reply)->op.code = KMPI_OP_COUNT;
	(*reply)->remote_handle = le32_to_cpu(question->handle);
	peer->envelopes++;
	return 0;
}

/* An internal work is a copy of a send that had no credit, a read ahead, or a reply. */
void kmpi_work_destroy(struct kmpi_engine *engine, struct kmpi_work *work)
{
	if (work->op.code == KMPI_OP_SEND) {
		engine->copied_bytes -= work->buffer.size + KMPI_MESSAGE_OVERHEAD;
		if (work->buffer.local)
			kmpi_host_free(engine, work->buffer.local, work->buffer.size);
	} else if (work->op.code == KMPI_OP_RECEIVE) {
		/* A teardown may be the engine's exit, which must deliver no bytes. */
		kmpi_receive_settle(work->fetched, work->peer->state == KMPI_PEER_GONE ?
							   -EHOSTUNREACH :
							   work->result.error);
	} else {
		work->peer->envelopes--;
	}
	if (work->window)
		kmpi_window_put(engine, work->window);
	kmpi_pool_put(&engine->works, work);
}

__le32 kmpi_work_name(struct kmpi_work *work)
{
	struct kmpi_peer *peer = work->peer;

	work->handle = kmpi_handle_insert(peer->engine, &work->node, KMPI_HANDLE_WORK, peer->rank);
	return cpu_to_le32(work->handle);
}

struct kmpi_work *kmpi_work_named(struct kmpi_peer *peer, __le32 handle)
{
	struct kmpi_key key = kmpi_handle_key(KMPI_HANDLE_WORK, peer->rank, le32_to_cpu(handle));
	struct kmpi_node *node = kmpi_table_find(peer->engine, &peer->engine->handles, key);

	return node ? container_of(node, struct kmpi_work, node) : NULL;
}

void kmpi_work_detach(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_peer *peer;

	if (work->state == KMPI_WORK_POSTED) {
		kmpi_match_unpost(engine, work);
		return;
	}
	peer = work->peer;
	if (work->state == KMPI_WORK_STREAMING)
		peer->stream_bytes -= work->length - work->moved;
	if (work->handle)
		kmpi_table_remove(&engine->handles, &work->node);
	kmpi_list_remove(&work->queue);
	kmpi_list_remove(&work->transfer);
	if (work->is_inbound)
		peer->receives_open--;
	else
		peer->sends_open--;
	if (peer->farewell)
		kmpi_peer_touch(peer);
	work->state = KMPI_WORK_LOOSE;
}

struct kmpi_work *kmpi_work_hold(struct kmpi_work *work)
{
	work->holds++;
	return work;
}

void kmpi_work_release(struct kmpi_engine *engine, struct kmpi_work *held)
{
	kmpi_work_put(engine, held);
}
