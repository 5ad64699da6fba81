// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Makes a call on one line. What the call is for is settled only once the peer has answered, so
 * calls on several lines can race, and the losers cost the peer nothing.
 */
#include <stdlib.h>

#include "lib/boot/net_state.h"
#include "lib/link/tcp_socket.h"

/* After this long a request may be stuck on a dead rail, and no longer keeps others back. */
#define REQUEST_CLAIM_NS (250 * NSEC_PER_MSEC)

struct kmpi_outgoing {
	struct kmpi_call call;
	struct kmpi_line *line;
	struct kmpi_place place;
	u32 link;
	u64 requested_ns;
};

void kmpi_line_hang_up(struct kmpi_line *line)
{
	if (!line->outgoing)
		return;
	kmpi_call_exit(&line->outgoing->call);
	free(line->outgoing);
	line->outgoing = NULL;
}

bool kmpi_line_is_connected(struct kmpi_line *line)
{
	union kmpi_sockaddr name;
	socklen_t size = sizeof(name);

	return line->outgoing && !getpeername(line->outgoing->call.watch.fd, &name.any, &size);
}

bool kmpi_line_has_requested(const struct kmpi_line *line, struct kmpi_place place)
{
	const struct kmpi_outgoing *outgoing = line->outgoing;

	return outgoing && outgoing->requested_ns && kmpi_place_equals(outgoing->place, place) &&
	       kmpi_clock_ns() - outgoing->requested_ns < REQUEST_CLAIM_NS;
}

/* These steps return -EAGAIN while the call goes on, and otherwise how it ended. */

static int request_link(struct kmpi_outgoing *outgoing)
{
	struct kmpi_line *line = outgoing->line;
	struct kmpi_remote *remote = line->remote;
	struct kmpi_proposal request = {
		.interface = line->path.local.interface,
		.link = cpu_to_le32(remote->next_link),
		.newest_link = cpu_to_le32(remote->newest_link),
	};
	int error;

	line->is_proven = true;
	line->error = 0;
	if (!kmpi_line_find_place(line, &outgoing->place))
		return 0;
	request.kind = outgoing->place.kind;
	outgoing->link = remote->next_link;
	outgoing->requested_ns = kmpi_clock_ns();
	remote->next_link += 2;
	error = kmpi_remote_offer(remote, &outgoing->call, NULL, &request);
	if (error)
		return error;
	return kmpi_call_say(&outgoing->call, &request) ?: -EAGAIN;
}

static int obey_verdict(struct kmpi_outgoing *outgoing)
{
	struct kmpi_line *line = outgoing->line;
	int error;

	switch (outgoing->call.heard.proposal.verdict) {
	case KMPI_VERDICT_ACCEPTED:
		error = kmpi_remote_open(line->remote, &outgoing->call, outgoing->place,
					 outgoing->link, line->path.local.interface);
		/* The line is free at once for the next kind of link. */
		if (!error)
			line->next_call_ns = 0;
		return error;
	case KMPI_VERDICT_CROSSED:
		return 0;
	case KMPI_VERDICT_GONE:
		return -ESHUTDOWN;
	default:
		return -EOPNOTSUPP;
	}
}

static int advance(struct kmpi_outgoing *outgoing)
{
	struct kmpi_call *call = &outgoing->call;
	int error;

	if (call->handshake.step == KMPI_STEP_HELLO)
		return kmpi_call_say(call, NULL) ?: -EAGAIN;
	error = kmpi_call_hear(call);
	if (error == -EPROTONOSUPPORT || error == -EILSEQ)
		outgoing->line->remote->head = call->heard.card.head;
	/* The system gives -EACCES for a forbidden route, which says nothing about the peer. */
	if (error)
		return error == -EACCES ? -EBADMSG : error;
	if (call->handshake.step == KMPI_STEP_REQUEST)
		return request_link(outgoing);
	return obey_verdict(outgoing);
}

static void outgoing_ready(struct kmpi_watch *watch, u32 events)
{
	struct kmpi_outgoing *outgoing = container_of(watch, struct kmpi_outgoing, call.watch);
	struct kmpi_line *line = outgoing->line;
	int error = advance(outgoing);

	if (error == -EAGAIN)
		return;
	line->error = error;
	kmpi_line_hang_up(line);
	kmpi_remote_review(line->remote);
}

static int connect_path(const struct kmpi_net *net, const struct kmpi_path *path, int fd)
{
	const char *device = net->interfaces.names[path->local.interface];
	struct kmpi_address source = path->local;
	union kmpi_sockaddr name;

	kmpi_call_prepare_socket(fd, &path->local);
	/* Otherwise each connection would use up a port of its own. */
	kmpi_socket_set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
	if (path->needs_device)
		setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, strlen(device));
	source.port = 0;
	if (bind(fd, &name.any, kmpi_address_export(&source, &name)))
		return -errno;
	if (connect(fd, &name.any, kmpi_address_export(&path->remote, &name)) &&
	    errno != EINPROGRESS)
		return -errno;
	return 0;
}

static int start_call(struct kmpi_line *line, struct kmpi_outgoing *outgoing)
{
	struct kmpi_remote *remote = line->remote;
	int fd = kmpi_socket_create(kmpi_address_family(&line->path.remote));
	int error;

	if (fd < 0)
		return fd;
	error = connect_path(remote->net, &line->path, fd);
	if (error) {
		kmpi_socket_close(fd);
		return error;
	}
	outgoing->line = line;
	return kmpi_call_init(&outgoing->call, remote->net, fd, remote->rank, outgoing_ready);
}

void kmpi_line_dial(struct kmpi_line *line)
{
	struct kmpi_outgoing *outgoing = calloc(1, sizeof(*outgoing));
	int error;

	if (line->outgoing)
		line->error = -ETIMEDOUT;
	kmpi_line_hang_up(line);
	error = outgoing ? start_call(line, outgoing) : -ENOMEM;
	if (error) {
		line->error = error;
		free(outgoing);
		return;
	}
	line->outgoing = outgoing;
}
