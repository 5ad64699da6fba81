// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keeps the record of a peer on the network: its card, its lines and the places its links fill. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/boot/net_state.h"

static void remote_expired(struct kmpi_timer *timer)
{
	kmpi_remote_review(container_of(timer, struct kmpi_remote, timer));
}

static int fetch_card(struct kmpi_net *net, int rank, struct kmpi_card *card)
{
	char text[KMPI_LAUNCHER_VALUE_MAX];

	if (rank == net->context->job.rank) {
		*card = net->card;
		return 0;
	}
	return kmpi_launcher_get(rank, KMPI_CARD_KEY, text) ?: kmpi_card_parse(card, text);
}

static struct kmpi_remote *create(struct kmpi_net *net, int rank, const struct kmpi_card *card,
				  int card_error)
{
	struct kmpi_path paths[KMPI_MAX_ADDRESSES];
	int count = card_error ? 0 : kmpi_paths_find(&net->card, card, paths);
	struct kmpi_remote *remote = calloc(1, sizeof(*remote) + count * sizeof(*remote->lines));

	if (!remote)
		return NULL;
	remote->net = net;
	remote->rank = rank;
	remote->card_error = card_error;
	remote->head = card->head;
	remote->node = card_error ? rank : (int)le32_to_cpu(card->node);
	remote->transports = card->transports & net->card.transports;
	snprintf(remote->host, sizeof(remote->host), "%s",
		 card_error ? KMPI_UNKNOWN_HOST : card->host);
	remote->next_link = 2 + (net->context->job.rank > rank);
	remote->timer.expired = remote_expired;
	kmpi_list_init(&remote->links);
	remote->line_count = count;
	for (int i = 0; i < count; i++)
		remote->lines[i] = (struct kmpi_line){ .remote = remote, .path = paths[i] };
	return remote;
}

struct kmpi_remote *kmpi_remote_get(struct kmpi_net *net, int rank, const struct kmpi_card *card)
{
	if (!net->remotes[rank]) {
		struct kmpi_card fetched = {};
		int error = card ? 0 : fetch_card(net, rank, &fetched);

		net->remotes[rank] = create(net, rank, card ?: &fetched, error);
	}
	return net->remotes[rank];
}

static struct kmpi_held_link *link_of(struct kmpi_list *entry)
{
	return container_of(entry, struct kmpi_held_link, list);
}

void kmpi_remote_retire(struct kmpi_remote *remote)
{
	remote->is_gone = true;
	kmpi_timer_stop(&remote->timer);
	kmpi_for_each_line(line, remote)
		kmpi_line_hang_up(line);
	kmpi_list_for_each(entry, &remote->links)
		free(link_of(entry));
	kmpi_list_init(&remote->links);
}

struct kmpi_place kmpi_place_of(u8 kind, u8 local_interface, u8 remote_interface)
{
	u16 rail = kmpi_rail(local_interface, remote_interface);

	return (struct kmpi_place){ .kind = kind,
				    .rail = kmpi_link_kinds[kind].is_per_rail ? rail : 0 };
}

static bool is_rdma(struct kmpi_place place)
{
	return kmpi_link_kinds[place.kind].transport == KMPI_TRANSPORT_RDMA;
}

static bool is_filled(const struct kmpi_remote *remote, struct kmpi_place place)
{
	kmpi_list_for_each(entry, &remote->links)
		if (kmpi_place_equals(link_of(entry)->place, place))
			return true;
	return false;
}

static bool is_requested(const struct kmpi_remote *remote, struct kmpi_place place)
{
	kmpi_for_each_line(line, remote)
		if (kmpi_line_has_requested(line, place))
			return true;
	return false;
}

bool kmpi_line_find_place(const struct kmpi_line *line, struct kmpi_place *place)
{
	const struct kmpi_remote *remote = line->remote;

	for (int id = 0; id < KMPI_KIND_COUNT; id++) {
		const struct kmpi_link_kind *kind = &kmpi_link_kinds[id];

		*place = kmpi_place_of(id, line->path.local.interface, line->path.remote.interface);
		if ((remote->transports & kind->transport) && !is_filled(remote, *place) &&
		    !is_requested(remote, *place) && (!kind->is_wanted || kind->is_wanted(line)))
			return true;
	}
	return false;
}

static bool is_own_id(const struct kmpi_remote *remote, u32 id)
{
	return !((id ^ remote->next_link) & 1);
}

/*
 * Of two calls that cross, the lower rank's wins. A link that already fills the place counts only
 * if the dialer had not heard of it: otherwise the dialer has seen it die.
 */
enum kmpi_verdict kmpi_remote_judge(struct kmpi_remote *remote, struct kmpi_place place,
				    const struct kmpi_proposal *request)
{
	if (remote->is_gone)
		return KMPI_VERDICT_GONE;
	if (!(remote->transports & kmpi_link_kinds[place.kind].transport) ||
	    is_own_id(remote, le32_to_cpu(request->link)))
		return KMPI_VERDICT_UNABLE;
	if (remote->net->context->job.rank < remote->rank && is_requested(remote, place))
		return KMPI_VERDICT_CROSSED;
	kmpi_list_for_each(entry, &remote->links) {
		const struct kmpi_held_link *link = link_of(entry);

		if (kmpi_place_equals(link->place, place) && is_own_id(remote, link->id) &&
		    link->id > le32_to_cpu(request->newest_link))
			return KMPI_VERDICT_CROSSED;
	}
	return KMPI_VERDICT_ACCEPTED;
}

static struct kmpi_link_config configure(const struct kmpi_remote *remote, u8 kind, u32 id)
{
	return (struct kmpi_link_config){
		.peer = remote->rank,
		.id = id,
		.flags = kmpi_link_kinds[kind].is_bulk ? KMPI_LINK_F_BULK : 0,
	};
}

int kmpi_remote_offer(struct kmpi_remote *remote, struct kmpi_call *call, const u8 *asked,
		      struct kmpi_proposal *proposal)
{
	const struct kmpi_link_kind *kind = &kmpi_link_kinds[proposal->kind];
	struct kmpi_link_config config;

	config = configure(remote, proposal->kind, le32_to_cpu(proposal->link));
	return kind->offer ? kind->offer(call, &config, asked, proposal->terms) : 0;
}

int kmpi_remote_open(struct kmpi_remote *remote, struct kmpi_call *call, struct kmpi_place place,
		     u32 id, u8 interface)
{
	struct kmpi_link_config config = configure(remote, place.kind, id);
	struct kmpi_held_link *link = malloc(sizeof(*link));
	int error;

	remote->is_kept = true;
	if (!is_own_id(remote, id))
		remote->newest_link = max(remote->newest_link, id);
	error = link ? kmpi_link_kinds[place.kind].open(call, &config) : -ENOMEM;
	if (error) {
		free(link);
		return error;
	}
	*link = (struct kmpi_held_link){ .id = id, .place = place, .opened_ns = kmpi_clock_ns() };
	link->interface = interface;
	link->is_connecting = is_rdma(place);
	kmpi_list_append(&remote->links, &link->list);
	kmpi_route_linked(remote->net->context, remote->rank);
	return 0;
}

static void forget_link(struct kmpi_remote *remote, u32 id)
{
	kmpi_list_for_each(entry, &remote->links) {
		if (link_of(entry)->id != id)
			continue;
		if (is_rdma(link_of(entry)->place))
			kmpi_rdma_note_failure(remote, link_of(entry)->interface);
		if (!link_of(entry)->is_connecting)
			kmpi_remote_hurry(remote, kmpi_clock_ns() - link_of(entry)->opened_ns);
		kmpi_list_remove(entry);
		free(link_of(entry));
	}
}

static void confirm_link(struct kmpi_remote *remote, u32 id)
{
	kmpi_list_for_each(entry, &remote->links) {
		if (link_of(entry)->id != id)
			continue;
		link_of(entry)->is_connecting = false;
		kmpi_rdma_note_success(remote, link_of(entry)->interface);
	}
}

bool kmpi_remote_has_link(const struct kmpi_remote *remote)
{
	kmpi_list_for_each(entry, &remote->links)
		if (!link_of(entry)->is_connecting)
			return true;
	return false;
}

void kmpi_remote_event(struct kmpi_remote *remote, const struct kmpi_event *event)
{
	if (event->kind == KMPI_EVENT_PEER_GONE) {
		kmpi_remote_retire(remote);
		return;
	}
	if (event->kind == KMPI_EVENT_LINK_DOWN)
		forget_link(remote, event->link);
	else if (event->kind == KMPI_EVENT_LINK_UP)
		confirm_link(remote, event->link);
	else if (event->kind == KMPI_EVENT_WANT_BULK)
		remote->wants_bulk = true;
	kmpi_remote_review(remote);
}
