// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A peer's links coming and going. Whatever kills a link, both ends fence it, report how many
 * frames they received on it, and replay the rest on the links that remain or come later.
 */
#include "internal.h"

#define MAX_LINKS 64
/* Fenced links are remembered, to answer late reports. Only settled ones can be forgotten. */
#define REMEMBERED_LINKS 256
#define MAX_FENCED_LINKS 1024

static const struct kmpi_link_ops fenced_ops;

static struct kmpi_link *find(struct kmpi_list *links, u32 id)
{
	kmpi_list_for_each(entry, links) {
		struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		if (link->config.id == id)
			return link;
	}
	return NULL;
}

static struct kmpi_link *find_any(struct kmpi_peer *peer, u32 id)
{
	struct kmpi_link *link = find(&peer->links, id);

	return link ? link : find(&peer->fenced, id);
}

static struct kmpi_link *create(struct kmpi_peer *peer, u32 id)
{
	struct kmpi_link *link = kmpi_host_alloc(peer->engine, sizeof(*link));

	if (!link)
		return NULL;
	memset(link, 0, sizeof(*link));
	link->ops = &fenced_ops;
	link->peer = peer;
	link->config.id = id;
	link->control.payload.local = link->control.small;
	kmpi_list_init(&link->retained);
	return link;
}

static void destroy(struct kmpi_link *link, int error)
{
	kmpi_frames_drop(link->peer, &link->retained, error);
	kmpi_list_remove(&link->list);
	kmpi_host_free(link->peer->engine, link, sizeof(*link));
}

/* Both ends rank links alike, so that acks can ride on the answers. */
static bool leads_better(const struct kmpi_link *link, const struct kmpi_link *other)
{
	if ((link->config.flags ^ other->config.flags) & KMPI_LINK_F_BULK)
		return !(link->config.flags & KMPI_LINK_F_BULK);
	if (link->config.priority != other->config.priority)
		return link->config.priority > other->config.priority;
	return link->config.id < other->config.id;
}

static void rank_links(struct kmpi_peer *peer)
{
	peer->best = NULL;
	peer->bulk_links = 0;
	peer->bulk_priority = 0;
	kmpi_list_for_each(entry, &peer->links) {
		struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		if (!peer->best || leads_better(link, peer->best))
			peer->best = link;
		peer->bulk_priority = max_t(u32, peer->bulk_priority, link->config.priority);
	}
	kmpi_list_for_each(entry, &peer->links) {
		struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		peer->bulk_links += link->config.flags & KMPI_LINK_F_BULK &&
				    link->config.priority == peer->bulk_priority;
	}
	if (peer->bulk_links)
		peer->asked_for_bulk = false;
}

/* Ordered frames are never on two links at once, so none can overtake another. */
void kmpi_recovery_choose_lead(struct kmpi_peer *peer)
{
	if (!peer->lead || !peer->lead->ordered_retained)
		peer->lead = peer->best;
}

/* Every live link carries the report, since any of them may be dead without knowing it yet. */
static void owe_report(struct kmpi_link *link)
{
	link->report_stamp = ++link->peer->report_stamp;
	kmpi_peer_touch(link->peer);
}

static int check_config(struct kmpi_peer *peer, const struct kmpi_link_config *config)
{
	if (config->flags & ~KMPI_LINK_F_BULK)
		return -EINVAL;
	if (peer->state != KMPI_PEER_OPEN)
		return -EHOSTUNREACH;
	if (find_any(peer, config->id) || config->id < peer->forgotten[config->id & 1])
		return -EEXIST;
	return peer->link_count < MAX_LINKS ? 0 : -EMLINK;
}

int kmpi_link_add(struct kmpi_engine *engine, const struct kmpi_link_config *config,
		  const struct kmpi_link_ops *ops, void *transport, struct kmpi_link **added)
{
	struct kmpi_peer *peer;
	struct kmpi_link *link;
	int error = kmpi_peer_get(engine, config->peer, &peer);

	if (!error)
		error = check_config(peer, config);
	if (error)
		return error;
	link = create(peer, config->id);
	if (!link)
		return -ENOMEM;
	link->ops = ops;
	link->transport = transport;
	link->config = *config;
	link->eager_limit = engine->tunables.eager_limit;
	link->pull_limit = U64_MAX;
	link->copy_limit = U64_MAX;
	link->report_stamp = peer->report_stamp;
	kmpi_list_append(&peer->links, &link->list);
	peer->link_count++;
	kmpi_list_for_each(entry, &peer->fenced)
		if (!container_of(entry, struct kmpi_link, list)->has_report)
			owe_report(container_of(entry, struct kmpi_link, list));
	rank_links(peer);
	kmpi_recovery_choose_lead(peer);
	kmpi_peer_touch(peer);
	*added = link;
	return 0;
}

void kmpi_link_fail(struct kmpi_link *link, int error)
{
	if (link->error)
		return;
	link->error = error ? error : -ECONNRESET;
	link->peer->needs_recovery = true;
	kmpi_peer_touch(link->peer);
}

static void stop_transport(struct kmpi_link *link, int error)
{
	if (!link->error)
		link->error = -ESHUTDOWN;
	link->ops->close(link, error);
	link->ops = &fenced_ops;
	if (link->rx_is_open)
		kmpi_rx_abandon(link, &link->rx);
	link->rx_is_open = false;
	link->peer->link_count--;
}

static void add_fenced(struct kmpi_link *link)
{
	kmpi_list_append(&link->peer->fenced, &link->list);
	link->peer->fenced_count++;
	owe_report(link);
}

static void fence(struct kmpi_link *link)
{
	struct kmpi_peer *peer = link->peer;

	stop_transport(link, link->error);
	kmpi_list_for_each(entry, &link->retained)
		container_of(entry, struct kmpi_frame, list)->is_sent = true;
	kmpi_list_remove(&link->list);
	add_fenced(link);
	peer->failovers++;
	peer->engine->stats.failovers++;
	kmpi_peer_announce(peer, KMPI_EVENT_LINK_DOWN, link->config.id, link->error);
}

/* Walks from the newest frame, so that each goes back in front of those sent after it. */
static void settle(struct kmpi_link *link)
{
	struct kmpi_peer *peer = link->peer;

	if (kmpi_link_acked(link, link->reported_count)) {
		kmpi_peer_fail(peer, -EPROTO);
		return;
	}
	while (!kmpi_list_is_empty(&link->retained)) {
		struct kmpi_frame *frame =
			container_of(link->retained.prev, struct kmpi_frame, list);

		kmpi_list_remove(&frame->list);
		kmpi_list_prepend(frame->is_ordered ? &peer->ordered : &peer->replays,
				  &frame->list);
		peer->engine->stats.frames_replayed++;
	}
	link->ordered_retained = 0;
}

static void forget(struct kmpi_link *link)
{
	struct kmpi_peer *peer = link->peer;
	u32 *forgotten = &peer->forgotten[link->config.id & 1];

	*forgotten = max_t(u32, *forgotten, link->config.id + 1);
	peer->fenced_count--;
	if (peer->lead == link)
		peer->lead = NULL;
	destroy(link, 0);
}

static void handle_failure(struct kmpi_link *link)
{
	struct kmpi_peer *peer = link->peer;

	/* Both ends have all they want, so this is the other one closing. */
	if (kmpi_peer_has_finished(peer))
		kmpi_peer_fail(peer, 0);
	else if (link->ops->is_lossless)
		kmpi_peer_fail(peer, link->error);
	else
		fence(link);
}

void kmpi_recovery_run(struct kmpi_peer *peer)
{
	peer->needs_recovery = false;
	kmpi_list_for_each(entry, &peer->links)
		if (container_of(entry, struct kmpi_link, list)->error)
			handle_failure(container_of(entry, struct kmpi_link, list));
	rank_links(peer);
	kmpi_list_for_each(entry, &peer->fenced) {
		struct kmpi_link *link = container_of(entry, struct kmpi_link, list);

		if (!link->has_report)
			continue;
		if (!kmpi_list_is_empty(&link->retained))
			settle(link);
		if (peer->fenced_count > REMEMBERED_LINKS && kmpi_list_is_empty(&link->retained))
			forget(link);
	}
	if (peer->fenced_count > MAX_FENCED_LINKS)
		kmpi_peer_fail(peer, -EMLINK);
}

bool kmpi_recovery_fill_report(struct kmpi_link *link, struct kmpi_header *header)
{
	struct kmpi_peer *peer = link->peer;
	struct kmpi_link *due = NULL;

	if (link->report_stamp == peer->report_stamp)
		return false;
	kmpi_list_for_each(entry, &peer->fenced) {
		struct kmpi_link *dead = container_of(entry, struct kmpi_link, list);

		if (dead->report_stamp > link->report_stamp &&
		    (!due || dead->report_stamp < due->report_stamp))
			due = dead;
	}
	link->report_stamp = due ? due->report_stamp : peer->report_stamp;
	if (!due)
		return false;
	header->type = KMPI_FRAME_REPORT;
	header->flags = due->has_report ? KMPI_FRAME_F_REPLY : 0;
	header->report.link = cpu_to_le32(due->config.id);
	header->report.count = cpu_to_le32(due->rx_count);
	return true;
}

/* A link that this end never adopted has received nothing, and now never will. */
static int fence_unknown(struct kmpi_peer *peer, u32 id, struct kmpi_link **dead)
{
	if (id < peer->forgotten[id & 1] || peer->fenced_count >= MAX_FENCED_LINKS)
		return -EMLINK;
	*dead = create(peer, id);
	if (!*dead)
		return -ENOMEM;
	(*dead)->error = -ECONNRESET;
	add_fenced(*dead);
	return 0;
}

int kmpi_recovery_reported(struct kmpi_link *link, const struct kmpi_header *header)
{
	struct kmpi_peer *peer = link->peer;
	u32 id = le32_to_cpu(header->report.link);
	struct kmpi_link *dead = find_any(peer, id);
	bool is_reply = header->flags & KMPI_FRAME_F_REPLY;

	if (dead == link)
		return -EPROTO;
	if (!dead) {
		int error = is_reply ? 0 : fence_unknown(peer, id, &dead);

		if (!dead)
			return error;
	}
	if (!dead->has_report)
		dead->reported_count = le32_to_cpu(header->report.count);
	dead->has_report = true;
	if (dead->ops != &fenced_ops)
		kmpi_link_fail(dead, -ECONNRESET);
	else if (!is_reply)
		owe_report(dead);
	peer->needs_recovery = true;
	kmpi_peer_touch(peer);
	return 0;
}

void kmpi_recovery_drop_links(struct kmpi_peer *peer, int error)
{
	kmpi_list_for_each(entry, &peer->links)
		stop_transport(container_of(entry, struct kmpi_link, list), peer->error);
	peer->lead = NULL;
	peer->best = NULL;
	kmpi_list_for_each(entry, &peer->links)
		destroy(container_of(entry, struct kmpi_link, list), error);
	kmpi_list_for_each(entry, &peer->fenced)
		destroy(container_of(entry, struct kmpi_link, list), error);
}
