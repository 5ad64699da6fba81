// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Listens on each chosen address, and answers calls. Anyone can call, so a caller who has not yet
 * shown the job's signature gets one of a few seats, from which the next caller may push it.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/boot/net_state.h"
#include "lib/link/tcp_socket.h"

#define STRANGER_SEATS 64
#define ACCEPT_BATCH 32
#define PATIENCE_NS (10 * NSEC_PER_SEC)

struct door {
	struct kmpi_watch watch;
	struct kmpi_listener *listener;
	u8 interface;
};

struct seats {
	struct kmpi_list calls; /* oldest first */
	int count, limit;
};

struct incoming {
	struct kmpi_call call;
	struct door *door;
	struct seats *seats;
	struct kmpi_list list;
	struct kmpi_timer timer;
};

struct kmpi_listener {
	struct kmpi_net *net;
	struct seats strangers, members;
	int spare_fd;
	bool has_complained;
	int door_count;
	struct door doors[KMPI_MAX_ADDRESSES];
};

static void unseat(struct incoming *incoming)
{
	kmpi_list_remove(&incoming->list);
	incoming->seats->count--;
}

static void dismiss(struct incoming *incoming)
{
	unseat(incoming);
	kmpi_timer_stop(&incoming->timer);
	kmpi_call_exit(&incoming->call);
	free(incoming);
}

static void dismiss_oldest(struct seats *seats)
{
	dismiss(kmpi_list_first(&seats->calls, struct incoming, list));
}

static void seat(struct seats *seats, struct incoming *incoming)
{
	if (seats->count == seats->limit)
		dismiss_oldest(seats);
	kmpi_list_append(&seats->calls, &incoming->list);
	seats->count++;
	incoming->seats = seats;
}

static void incoming_expired(struct kmpi_timer *timer)
{
	dismiss(container_of(timer, struct incoming, timer));
}

static void answer_request(struct incoming *incoming)
{
	struct kmpi_call *call = &incoming->call;
	const struct kmpi_proposal *request = &call->heard.proposal;
	struct kmpi_proposal reply = { .kind = request->kind, .link = request->link };
	struct kmpi_remote *remote;
	struct kmpi_place place;

	remote = kmpi_remote_get(call->net, call->handshake.peer, &call->heard.card);
	if (!remote || request->kind >= KMPI_KIND_COUNT)
		return;
	place = kmpi_place_of(request->kind, incoming->door->interface, request->interface);
	place.is_inbound = kmpi_link_kinds[place.kind].is_one_way;
	reply.verdict = kmpi_remote_judge(remote, place, request);
	if (reply.verdict == KMPI_VERDICT_ACCEPTED &&
	    kmpi_remote_offer(remote, call, request->terms, &reply))
		reply.verdict = KMPI_VERDICT_UNABLE;
	if (kmpi_call_say(call, &reply) || reply.verdict != KMPI_VERDICT_ACCEPTED)
		return;
	kmpi_remote_open(remote, call, place, le32_to_cpu(request->link),
			 incoming->door->interface);
	kmpi_remote_review(remote);
}

/* Returns whether the call goes on. */
static bool answer(struct incoming *incoming)
{
	struct kmpi_call *call = &incoming->call;
	const struct kmpi_card_head *head = &call->net->card.head;
	int error = kmpi_call_hear(call);

	/* Another kmpi gets enough of an answer to name the difference. */
	if (error == -EPROTONOSUPPORT || error == -EILSEQ)
		send(call->watch.fd, head, sizeof(*head), MSG_NOSIGNAL);
	if (error)
		return error == -EAGAIN;
	if (call->handshake.step == KMPI_STEP_VERDICT) {
		answer_request(incoming);
		return false;
	}
	unseat(incoming);
	seat(&incoming->door->listener->members, incoming);
	return !kmpi_call_say(call, NULL);
}

static void incoming_ready(struct kmpi_watch *watch, u32 events)
{
	struct incoming *incoming = container_of(watch, struct incoming, call.watch);

	if (!answer(incoming))
		dismiss(incoming);
}

static void admit(struct door *door, int fd)
{
	struct incoming *incoming = calloc(1, sizeof(*incoming));
	struct kmpi_net *net = door->listener->net;

	if (!incoming) {
		kmpi_socket_close(fd);
		return;
	}
	if (kmpi_call_init(&incoming->call, net, fd, -1, incoming_ready)) {
		free(incoming);
		return;
	}
	incoming->door = door;
	incoming->timer.expired = incoming_expired;
	kmpi_timer_start(&net->context->loop, &incoming->timer, PATIENCE_NS);
	seat(&door->listener->strangers, incoming);
	incoming_ready(&incoming->call.watch, EPOLLIN);
}

static int open_spare(void)
{
	return open("/", O_PATH | O_CLOEXEC);
}

/* A call left in the backlog would wait for ever, taking this rank for a stopped one. */
static void turn_away(struct door *door)
{
	struct kmpi_listener *listener = door->listener;
	int fd;

	if (listener->strangers.count) {
		dismiss_oldest(&listener->strangers);
		return;
	}
	close(listener->spare_fd);
	fd = kmpi_socket_accept(door->watch.fd);
	if (fd >= 0)
		kmpi_socket_abort(fd);
	listener->spare_fd = open_spare();
	if (fd >= 0 && !listener->has_complained) {
		kmpi_say("rank %d has no descriptor left for a connection; raise ulimit -n",
			 listener->net->context->job.rank);
		listener->has_complained = true;
	}
}

static void door_ready(struct kmpi_watch *watch, u32 events)
{
	struct door *door = container_of(watch, struct door, watch);

	for (int i = 0; i < ACCEPT_BATCH; i++) {
		int fd = kmpi_socket_accept(watch->fd);

		/* Linux reports the lack of a descriptor even when nobody is calling. */
		if ((fd == -EMFILE || fd == -ENFILE) && !i)
			turn_away(door);
		if (fd < 0)
			return;
		admit(door, fd);
	}
}

static int listen_at(struct kmpi_address *address)
{
	int fd = kmpi_socket_create(kmpi_address_family(address));
	union kmpi_sockaddr name;
	socklen_t size = kmpi_address_export(address, &name);
	int error;

	if (fd < 0)
		return fd;
	kmpi_call_prepare_socket(fd, address);
	/* The last job's connections may linger on a chosen port. */
	kmpi_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, !!address->port);
	/* A new IPv6 address cannot be bound while the kernel checks that it is unique. */
	kmpi_socket_set(fd, IPPROTO_IP, IP_FREEBIND, 1);
	if (bind(fd, &name.any, size) || listen(fd, INT32_MAX) ||
	    getsockname(fd, &name.any, &size)) {
		error = -errno;
		kmpi_socket_close(fd);
		return error;
	}
	kmpi_address_import(address, &name.any);
	return fd;
}

/* Ranks start at different ports, so that they do not all try the same ones. */
static int listen_within(struct kmpi_address *address, const struct kmpi_ports *ports, int rank)
{
	int count = ports->last - ports->first + 1;
	int fd = -EADDRINUSE;

	for (int i = 0; i < count && (fd == -EADDRINUSE || fd == -EACCES); i++) {
		address->port = htons(ports->first + (rank + i) % count);
		fd = listen_at(address);
	}
	return fd;
}

static int open_door(struct kmpi_listener *listener, struct kmpi_address *address,
		     const struct kmpi_ports *ports)
{
	struct door *door = &listener->doors[listener->door_count];
	struct kmpi_net *net = listener->net;
	int fd = listen_within(address, ports, net->context->job.rank);
	int error;

	if (fd < 0)
		return fd;
	*door = (struct door){ { fd, door_ready }, listener, address->interface };
	error = kmpi_watch_add(&net->context->loop, &door->watch, EPOLLIN);
	if (error) {
		kmpi_socket_close(fd);
		return error;
	}
	listener->door_count++;
	net->card.addresses[net->card.address_count++] = *address;
	return 0;
}

static void explain(struct kmpi_net *net, const struct kmpi_address *address, int error,
		    char *cause)
{
	const char *ports = net->context->settings.ports;
	char text[KMPI_ADDRESS_TEXT_MAX];

	kmpi_address_format(address, text);
	if (error == -EADDRINUSE && ports)
		snprintf(cause, KMPI_CAUSE_MAX,
			 "KMPI_PORTS=%s has no free port on %s (%s); each rank of a node needs one",
			 ports, net->card.host, text);
	else
		snprintf(cause, KMPI_CAUSE_MAX, "cannot listen on %s (%s): %s", net->card.host,
			 text, strerror(-error));
}

int kmpi_listener_create(struct kmpi_net *net, const struct kmpi_ports *ports,
			 char cause[KMPI_CAUSE_MAX])
{
	struct kmpi_listener *listener = calloc(1, sizeof(*listener));

	if (!listener) {
		explain(net, net->interfaces.addresses, -ENOMEM, cause);
		return -ENOMEM;
	}
	listener->net = net;
	listener->spare_fd = open_spare();
	kmpi_list_init(&listener->strangers.calls);
	kmpi_list_init(&listener->members.calls);
	listener->strangers.limit = STRANGER_SEATS;
	listener->members.limit = STRANGER_SEATS + net->context->job.size;
	for (int i = 0; i < net->interfaces.address_count; i++) {
		int error = open_door(listener, &net->interfaces.addresses[i], ports);
		bool is_last_hope = !listener->door_count && i + 1 == net->interfaces.address_count;

		/* A sandbox may show addresses of a family that it forbids. */
		if (error && (error != -EAFNOSUPPORT || is_last_hope)) {
			explain(net, &net->interfaces.addresses[i], error, cause);
			kmpi_listener_destroy(listener);
			return error;
		}
	}
	net->listener = listener;
	return 0;
}

static void dismiss_all(struct seats *seats)
{
	kmpi_list_for_each(entry, &seats->calls)
		dismiss(container_of(entry, struct incoming, list));
}

void kmpi_listener_destroy(struct kmpi_listener *listener)
{
	dismiss_all(&listener->strangers);
	dismiss_all(&listener->members);
	for (int i = 0; i < listener->door_count; i++) {
		kmpi_watch_remove(&listener->net->context->loop, &listener->doors[i].watch);
		kmpi_socket_close(listener->doors[i].watch.fd);
	}
	close(listener->spare_fd);
	free(listener);
}
