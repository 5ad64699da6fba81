// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Starting and stopping an engine, and handing each operation to its code. */
#include "internal.h"

#define KNOWN_FLAGS (KMPI_OP_F_SYNC | KMPI_OP_F_NOWAIT | KMPI_OP_F_TAKE | KMPI_OP_F_ABANDON)

static void free_memory(struct kmpi_engine *engine)
{
	kmpi_list_for_each(entry, &engine->peer_list)
		kmpi_host_free(engine, container_of(entry, struct kmpi_peer, all),
			       sizeof(struct kmpi_peer));
	kmpi_list_init(&engine->peer_list);
	kmpi_list_init(&engine->dirty);
	kmpi_pool_exit(engine, &engine->works);
	kmpi_pool_exit(engine, &engine->messages);
	kmpi_pool_exit(engine, &engine->frames);
	kmpi_table_exit(engine, &engine->handles);
	kmpi_table_exit(engine, &engine->unexpected);
	kmpi_table_exit(engine, &engine->posted);
	if (engine->peers)
		kmpi_host_free(engine, engine->peers, engine->ranks * sizeof(struct kmpi_peer *));
	engine->peers = NULL;
	engine->ranks = 0;
}

static int allocate_memory(struct kmpi_engine *engine)
{
	size_t peers_bytes = engine->ranks * sizeof(struct kmpi_peer *);

	engine->peers = kmpi_host_alloc(engine, peers_bytes);
	if (!engine->peers || kmpi_table_init(engine, &engine->posted) ||
	    kmpi_table_init(engine, &engine->unexpected) ||
	    kmpi_table_init(engine, &engine->handles) ||
	    kmpi_pool_init(engine, &engine->frames, sizeof(struct kmpi_frame)) ||
	    kmpi_pool_init(engine, &engine->messages, sizeof(struct kmpi_message)) ||
	    kmpi_pool_init(engine, &engine->works, sizeof(struct kmpi_work))) {
		free_memory(engine);
		return -ENOMEM;
	}
	memset(engine->peers, 0, peers_bytes);
	return 0;
}

int kmpi_engine_init(struct kmpi_engine *engine, u32 ranks, const struct kmpi_tunables *tunables,
		     const u64 secret[2])
{
	if (!ranks || ranks > KMPI_MAX_RANKS)
		return -EINVAL;
	memset(engine, 0, sizeof(*engine));
	engine->ranks = ranks;
	engine->tunables = *tunables;
	engine->secret[0] = secret[0];
	engine->secret[1] = secret[1];
	engine->classes = 1;
	kmpi_list_init(&engine->posted_order);
	engine->last_filed = &engine->posted_order;
	kmpi_list_init(&engine->unexpected_order);
	kmpi_list_init(&engine->taken);
	kmpi_list_init(&engine->dirty);
	kmpi_list_init(&engine->windows);
	kmpi_list_init(&engine->peer_list);
	kmpi_credit_init(engine);
	return allocate_memory(engine);
}

static inline void flush_next_peer(struct kmpi_engine *engine)
{
	struct kmpi_peer *peer = kmpi_list_first(&engine->dirty, struct kmpi_peer, dirty);

	kmpi_list_remove(&peer->dirty);
	kmpi_peer_flush(peer);
}

void kmpi_engine_exit(struct kmpi_engine *engine)
{
	/* These go first, or each peer's teardown would walk them all. */
	kmpi_list_for_each(entry, &engine->posted_order) {
		kmpi_work_finish(engine, container_of(entry, struct kmpi_work, queue), -ECANCELED);
		kmpi_host_pause();
	}
	kmpi_list_for_each(entry, &engine->peer_list)
		kmpi_peer_fail(container_of(entry, struct kmpi_peer, all), -ESHUTDOWN);
	while (kmpi_engine_needs_flush(engine)) {
		flush_next_peer(engine);
		kmpi_host_pause();
	}
	kmpi_windows_exit(engine);
	kmpi_messages_exit(engine);
	free_memory(engine);
}

static int start_send(struct kmpi_peer *peer, struct kmpi_work *work)
{
	if (work->op.envelope.source < 0 || work->op.envelope.tag == KMPI_ENVELOPE_ANY_TAG)
		return -EINVAL;
	kmpi_work_attach(work, peer, false);
	kmpi_outbox_add(work, KMPI_FRAME_EAGER);
	return 0;
}

/* Returns 0 if the work is taken care of. */
static int start_with_peer(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_peer *peer;
	int error;

	if (work->op.code == KMPI_OP_FAIL_PEER && work->op.peer == -1) {
		kmpi_receive_fail_any_source(engine, work->op.envelope.comm);
		kmpi_work_finish(engine, work, 0);
		return 0;
	}
	error = kmpi_peer_get(engine, work->op.peer, &peer);
	if (error)
		return error;
	if (work->op.code == KMPI_OP_CLOSE_PEER) {
		kmpi_peer_close(peer, work);
	} else if (work->op.code == KMPI_OP_FAIL_PEER) {
		kmpi_peer_fail(peer, -EHOSTUNREACH);
		kmpi_work_finish(engine, work, 0);
	} else if (peer->state != KMPI_PEER_OPEN || peer->farewell) {
		error = -EHOSTUNREACH;
	} else if (work->op.code == KMPI_OP_SEND) {
		error = start_send(peer, work);
	} else {
		kmpi_window_submit(peer, work);
	}
	return error;
}

static noinline void submit_other(struct kmpi_engine *engine, struct kmpi_work *work)
{
	int error;

	switch (work->op.code) {
	case KMPI_OP_RECEIVE_MESSAGE:
		kmpi_receive_message(engine, work);
		break;
	case KMPI_OP_DROP_COMM:
		kmpi_message_drop_comm(engine, work->op.envelope.comm);
		kmpi_work_finish(engine, work, 0);
		break;
	case KMPI_OP_EXPOSE:
		kmpi_work_finish(engine, work, kmpi_window_add(engine, work));
		break;
	case KMPI_OP_CONCEAL:
		kmpi_window_remove(engine, work);
		break;
	default:
		error = start_with_peer(engine, work);
		if (error)
			kmpi_work_finish(engine, work, error);
	}
}

__always_inline void kmpi_engine_submit(struct kmpi_engine *engine, struct kmpi_work *work)
{
	kmpi_work_init(work);
	if (unlikely(work->op.code >= KMPI_OP_COUNT || work->op.flags & ~KNOWN_FLAGS))
		kmpi_work_finish(engine, work, -EINVAL);
	else if (work->op.code == KMPI_OP_RECEIVE || work->op.code == KMPI_OP_PROBE)
		kmpi_receive_submit(engine, work);
	else
		submit_other(engine, work);
}

void kmpi_engine_cancel(struct kmpi_engine *engine, struct kmpi_work *work)
{
	if (work->state == KMPI_WORK_POSTED)
		kmpi_work_finish(engine, work, -ECANCELED);
	else if (work->op.code == KMPI_OP_SEND)
		kmpi_send_cancel(work);
}

void kmpi_engine_flush(struct kmpi_engine *engine)
{
	while (kmpi_engine_needs_flush(engine) && kmpi_host_pause())
		flush_next_peer(engine);
}

static void tick_peer(struct kmpi_peer *peer)
{
	if (peer->engine->is_short_of_memory)
		kmpi_peer_touch(peer);
	kmpi_list_for_each(entry, &peer->links) {
		struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		if (link->rx_count != link->rx_announced) {
			link->owes_ack = true;
			kmpi_peer_touch(peer);
		}
	}
}

void kmpi_engine_tick(struct kmpi_engine *engine)
{
	kmpi_list_for_each(entry, &engine->peer_list)
		tick_peer(container_of(entry, struct kmpi_peer, all));
	engine->is_short_of_memory = false;
}
