// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Starts and ends a rank's presence on the network, and takes the library's calls. */
#include "lib/boot/net.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/boot/net_state.h"
#include "lib/core/node.h"
#include "lib/link/tcp.h"
#include "uapi/netlink.h"

#define COMPLAINT_DELAY_S 2

static_assert(KMPI_SECRET_BYTES == crypto_generichash_KEYBYTES, "the secret is the key");

/* A node's ranks share their troubles. The launcher ends the others once the first has spoken. */
static void await_turn_to_complain(struct kmpi_context *context)
{
	if (__atomic_exchange_n(&context->node->header->has_complained, 1, __ATOMIC_RELAXED))
		sleep(COMPLAINT_DELAY_S);
}

static int listen_as_set(struct kmpi_net *net, char cause[KMPI_CAUSE_MAX])
{
	const struct kmpi_settings *settings = &net->context->settings;
	struct kmpi_ports ports;
	struct ifaddrs *all;
	int error;

	if (getifaddrs(&all)) {
		error = -errno;
		snprintf(cause, KMPI_CAUSE_MAX, "cannot list the network interfaces: %s",
			 strerror(-error));
		return error;
	}
	error = kmpi_interfaces_choose(&net->interfaces, all, settings->interfaces, cause);
	freeifaddrs(all);
	if (error)
		return error;
	return kmpi_ports_parse(&ports, settings->ports, cause) ?:
		       kmpi_listener_create(net, &ports, cause);
}

static int publish(const struct kmpi_net *net)
{
	char text[KMPI_LAUNCHER_VALUE_MAX];
	int error;

	kmpi_card_format(&net->card, text);
	error = kmpi_launcher_put(KMPI_CARD_KEY, text);
	if (error)
		kmpi_say("the launcher did not take this rank's addresses: %s", strerror(-error));
	return error;
}

static struct kmpi_net *allocate(struct kmpi_context *context)
{
	struct kmpi_net *net = calloc(1, sizeof(*net));

	if (!net)
		return NULL;
	net->context = context;
	net->remotes = calloc(context->job.size, sizeof(struct kmpi_remote *));
	net->tcp = kmpi_tcp_create(&context->engine, &context->loop);
	if (net->remotes && net->tcp)
		return net;
	kmpi_net_destroy(net);
	return NULL;
}

int kmpi_net_create(struct kmpi_context *context, struct kmpi_net **created)
{
	struct kmpi_net *net = sodium_init() < 0 ? NULL : allocate(context);
	char cause[KMPI_CAUSE_MAX];
	int error;

	if (!net) {
		kmpi_say("no memory to start the network");
		return -ENOMEM;
	}
	kmpi_card_init(&net->card, context->job.rank, context->node_name,
		       context->settings.transports);
	error = listen_as_set(net, cause);
	if (error) {
		await_turn_to_complain(context);
		kmpi_say("%s", cause);
	} else {
		error = kmpi_rdma_find_devices(net) ?: publish(net);
	}
	if (error) {
		kmpi_net_destroy(net);
		return error;
	}
	*created = net;
	return 0;
}

/* If every rank agrees with the first, all agree. */
int kmpi_net_check(struct kmpi_net *net)
{
	struct kmpi_remote *first = kmpi_remote_get(net, 0, NULL);
	char cause[KMPI_CAUSE_MAX] = "there is no memory for its card";

	if (first && !first->card_error)
		return 0;
	if (first)
		kmpi_remote_explain_card(first, cause, sizeof(cause));
	await_turn_to_complain(net->context);
	kmpi_say("rank %d on %s cannot work with rank 0: %s", net->context->job.rank,
		 net->card.host, cause);
	return first ? first->card_error : -ENOMEM;
}

void kmpi_net_destroy(struct kmpi_net *net)
{
	if (net->listener)
		kmpi_listener_destroy(net->listener);
	for (int rank = 0; net->remotes && rank < net->context->job.size; rank++) {
		if (net->remotes[rank])
			kmpi_remote_retire(net->remotes[rank]);
		free(net->remotes[rank]);
	}
	if (net->tcp)
		kmpi_tcp_destroy(net->tcp);
	free(net->remotes);
	free(net);
}

void kmpi_net_connect(struct kmpi_net *net, int peer)
{
	struct kmpi_remote *remote = kmpi_remote_get(net, peer, NULL);

	if (!remote) {
		kmpi_route_fail(net->context, peer, "this rank has no memory to connect to it");
		return;
	}
	if (remote->is_kept)
		return;
	remote->is_kept = true;
	kmpi_remote_review(remote);
}

void kmpi_net_event(struct kmpi_net *net, const struct kmpi_event *event)
{
	if (net->remotes[event->peer])
		kmpi_remote_event(net->remotes[event->peer], event);
}

int kmpi_net_poll(struct kmpi_net *net)
{
	return kmpi_tcp_poll(net->tcp, net->context->waiting.sleeper);
}

void kmpi_net_prepare_sleep(struct kmpi_net *net)
{
	kmpi_tcp_rejoin_loop(net->tcp);
}

bool kmpi_net_is_backlogged(const struct kmpi_net *net)
{
	return kmpi_tcp_is_backlogged(net->tcp);
}

int kmpi_net_node(struct kmpi_net *net, int peer)
{
	const struct kmpi_remote *remote = kmpi_remote_get(net, peer, NULL);

	return remote ? remote->node : peer;
}

const char *kmpi_net_host(struct kmpi_net *net, int peer)
{
	const struct kmpi_remote *remote = kmpi_remote_get(net, peer, NULL);

	return remote ? remote->host : KMPI_UNKNOWN_HOST;
}

void kmpi_net_describe(struct kmpi_net *net, char *text, size_t size)
{
	size_t used = 0;

	for (int i = 0; i < net->card.address_count && used < size; i++) {
		const struct kmpi_address *address = &net->card.addresses[i];
		char ip[KMPI_ADDRESS_TEXT_MAX];

		used += snprintf(text + used, size - used, "%s%s %s port %d", i ? ", " : "",
				 net->interfaces.names[address->interface],
				 kmpi_address_format(address, ip), ntohs(address->port));
	}
}

u32 kmpi_net_list_rails(struct kmpi_net *net, int peer, struct kmpi_record *records, u32 room)
{
	u32 count = 0;

	if (!net->remotes[peer])
		return 0;
	kmpi_list_for_each(entry, &net->remotes[peer]->links) {
		struct kmpi_held_link *link = container_of(entry, struct kmpi_held_link, list);
		struct kmpi_record record = { .kind = KMPI_RECORD_RAIL, .peer = peer };

		record.rail.link = link->id;
		memcpy(record.rail.interface, net->interfaces.names[link->interface],
		       sizeof(record.rail.interface));
		if (count < room)
			records[count++] = record;
	}
	return count;
}
