// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A peer from first use to its end, by goodbye or by failure. */
#include "internal.h"

static struct kmpi_peer *create(struct kmpi_engine *engine, s32 rank)
{
	struct kmpi_peer *peer = kmpi_host_alloc(engine, sizeof(*peer));

	if (!peer)
		return NULL;
	memset(peer, 0, sizeof(*peer));
	peer->engine = engine;
	peer->rank = rank;
	peer->credit = engine->base_credit;
	peer->allowance = engine->base_credit;
	kmpi_list_init(&peer->ordered);
	kmpi_list_init(&peer->outbox);
	kmpi_list_init(&peer->streams);
	kmpi_list_init(&peer->replays);
	kmpi_list_init(&peer->starved);
	kmpi_list_init(&peer->transfers);
	kmpi_list_init(&peer->closers);
	kmpi_list_init(&peer->links);
	kmpi_list_init(&peer->fenced);
	kmpi_list_init(&peer->dirty);
	kmpi_list_append(&engine->peer_list, &peer->all);
	return peer;
}

int kmpi_peer_get(struct kmpi_engine *engine, s32 rank, struct kmpi_peer **peer)
{
	struct kmpi_peer **place;

	if ((u32)rank >= engine->ranks)
		return -EINVAL;
	place = &engine->peers[array_index_nospec((u32)rank, engine->ranks)];
	if (!*place)
		*place = create(engine, rank);
	*peer = *place;
	return *peer ? 0 : -ENOMEM;
}

void kmpi_peer_announce(struct kmpi_peer *peer, enum kmpi_event_kind kind, u32 link, int error)
{
	struct kmpi_event event = {
		.kind = kind, .peer = peer->rank, .link = link, .error = error
	};

	kmpi_host_event(peer->engine, &event);
}

/* With an error of 0, this is the end of a goodbye. */
void kmpi_peer_fail(struct kmpi_peer *peer, int error)
{
	if (peer->state != KMPI_PEER_OPEN)
		return;
	peer->state = KMPI_PEER_DOOMED;
	peer->error = error;
	kmpi_peer_touch(peer);
}

static void fail_works(struct kmpi_peer *peer)
{
	struct kmpi_engine *engine = peer->engine;

	kmpi_receive_abandon(peer);
	kmpi_list_for_each(entry, &peer->transfers) {
		struct kmpi_work *work = container_of(entry, struct kmpi_work, transfer);
		bool is_withdrawn = work->wants_cancel && work->state == KMPI_WORK_OFFERED;

		kmpi_work_finish(engine, work, is_withdrawn ? -ECANCELED : -EHOSTUNREACH);
		kmpi_host_pause();
	}
	kmpi_list_for_each(entry, &engine->posted_order) {
		struct kmpi_work *work = container_of(entry, struct kmpi_work, queue);

		if (work->op.peer == peer->rank)
			kmpi_work_finish(engine, work, -EHOSTUNREACH);
		kmpi_host_pause();
	}
}

/* The links stop first: no work may complete while one can still touch its buffer. */
static void tear_down(struct kmpi_peer *peer)
{
	int error = peer->error ? -EHOSTUNREACH : 0;

	peer->state = KMPI_PEER_GONE;
	kmpi_recovery_drop_links(peer, error);
	kmpi_frames_drop(peer, &peer->ordered, error);
	kmpi_frames_drop(peer, &peer->replays, error);
	peer->engine->stats.peers_failed += peer->error && peer->error != -ESHUTDOWN;
	kmpi_peer_announce(peer, KMPI_EVENT_PEER_GONE, 0, peer->error);
	fail_works(peer);
	kmpi_credit_release(peer);
	kmpi_list_for_each(entry, &peer->closers) {
		kmpi_host_pause();
		kmpi_list_remove(entry);
		kmpi_work_finish(peer->engine, container_of(entry, struct kmpi_work, queue), error);
	}
}

static void ask_for_bulk(struct kmpi_peer *peer)
{
	if (peer->bulk_links || peer->asked_for_bulk || kmpi_peer_is_lossless(peer))
		return;
	peer->asked_for_bulk = true;
	kmpi_peer_announce(peer, KMPI_EVENT_WANT_BULK, 0, 0);
}

static void transmit(struct kmpi_peer *peer)
{
	if (unlikely(peer->lead != peer->best))
		kmpi_recovery_choose_lead(peer);
	kmpi_outbox_pump(peer);
	if (!kmpi_list_is_empty(&peer->streams)) {
		ask_for_bulk(peer);
		kmpi_stripe_try_idle_rails(peer);
	}
	kmpi_list_for_each(entry, &peer->links) {
		struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		if (!link->error)
			link->ops->transmit(link);
	}
	if (unlikely(kmpi_peer_has_finished(peer)) && !peer->frames)
		kmpi_peer_fail(peer, 0);
}

void kmpi_peer_flush(struct kmpi_peer *peer)
{
	if (unlikely(peer->needs_recovery) && peer->state == KMPI_PEER_OPEN)
		kmpi_recovery_run(peer);
	if (likely(peer->state == KMPI_PEER_OPEN))
		transmit(peer);
	else if (peer->state == KMPI_PEER_DOOMED)
		tear_down(peer);
}

void kmpi_peer_close(struct kmpi_peer *peer, struct kmpi_work *work)
{
	if (peer->state == KMPI_PEER_GONE) {
		kmpi_work_finish(peer->engine, work, peer->error ? -EHOSTUNREACH : 0);
		return;
	}
	kmpi_list_append(&peer->closers, &work->queue);
	peer->farewell |= KMPI_FAREWELL_WANTED;
	if (work->op.flags & KMPI_OP_F_ABANDON)
		peer->farewell |= KMPI_FAREWELL_ABANDON;
	/* Nothing was ever exchanged, so there is nobody to tell. */
	if (!peer->link_count && !peer->fenced_count && !peer->frames && !peer->sends_open &&
	    !peer->receives_open)
		kmpi_peer_fail(peer, 0);
	kmpi_peer_touch(peer);
}

/* GOODBYE: no new operation will follow. FINISHED: this end wants nothing more of the other. */
enum kmpi_frame_type kmpi_peer_next_farewell(const struct kmpi_peer *peer)
{
	u8 steps = peer->farewell;

	if (!(steps & KMPI_FAREWELL_SENT_GOODBYE)) {
		if (steps & (KMPI_FAREWELL_GOT_GOODBYE | KMPI_FAREWELL_ABANDON) ||
		    !peer->sends_open)
			return KMPI_FRAME_GOODBYE;
	} else if (steps & KMPI_FAREWELL_GOT_GOODBYE && !(steps & KMPI_FAREWELL_SENT_FINISHED) &&
		   !peer->receives_open) {
		return KMPI_FRAME_FINISHED;
	}
	return KMPI_FRAME_TYPE_COUNT;
}

int kmpi_peer_farewell(struct kmpi_peer *peer, const struct kmpi_header *header)
{
	if (header->type == KMPI_FRAME_GOODBYE)
		peer->farewell |= KMPI_FAREWELL_GOT_GOODBYE;
	else if (peer->farewell & KMPI_FAREWELL_GOT_GOODBYE)
		peer->farewell |= KMPI_FAREWELL_GOT_FINISHED;
	else
		return -EPROTO;
	kmpi_peer_touch(peer);
	return 0;
}
