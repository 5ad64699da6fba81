// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Moves the handshake's messages over a socket, and sets the socket's options. */
#include "lib/boot/call.h"

#include <netinet/tcp.h>

#include "lib/boot/net_state.h"
#include "lib/link/tcp_socket.h"

/* A handshake never fills a window, so this cannot mistake a stopped peer for a dead one. */
#define HANDSHAKE_SILENCE_MS 2000
#define KEEPALIVE_IDLE_S 5
#define KEEPALIVE_PROBES 3

void kmpi_call_prepare_socket(int fd, const struct kmpi_address *local)
{
	/* Loopback has no congestion, and where the default is BBR, its pacing only slows it. */
	if (kmpi_address_is_loopback(local))
		setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
	kmpi_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	kmpi_socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, HANDSHAKE_SILENCE_MS);
	kmpi_socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE, 1);
	kmpi_socket_set(fd, IPPROTO_TCP, TCP_KEEPINTVL, 1);
	kmpi_socket_set(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
	kmpi_socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

int kmpi_call_init(struct kmpi_call *call, struct kmpi_net *net, int fd, int peer,
		   void (*ready)(struct kmpi_watch *watch, u32 events))
{
	struct kmpi_context *context = net->context;
	int error;

	*call = (struct kmpi_call){
		.net = net,
		.watch = { .fd = fd, .ready = ready },
		.handshake = { .secret = context->secret,
			       .card = &net->card,
			       .ranks = context->job.size,
			       .peer = peer },
		.is_incoming = peer < 0,
	};
	error = kmpi_watch_add(&context->loop, &call->watch, peer < 0 ? EPOLLIN : EPOLLOUT);
	if (error)
		kmpi_socket_close(fd);
	return error;
}

static int release_socket(struct kmpi_call *call)
{
	int fd = call->watch.fd;

	kmpi_watch_remove(&call->net->context->loop, &call->watch);
	call->watch.fd = -1;
	return fd;
}

void kmpi_call_exit(struct kmpi_call *call)
{
	if (call->watch.fd >= 0)
		kmpi_socket_close(release_socket(call));
}

/* A message is far smaller than any send buffer, and the one before it has been answered. */
int kmpi_call_say(struct kmpi_call *call, const struct kmpi_proposal *proposal)
{
	struct kmpi_handshake next = call->handshake;
	struct kmpi_greeting greeting;
	ssize_t sent;

	kmpi_handshake_write(&next, proposal, &greeting);
	sent = send(call->watch.fd, &greeting, sizeof(greeting), MSG_NOSIGNAL);
	if (sent != sizeof(greeting))
		return sent < 0 ? -errno : -ENOBUFS;
	call->handshake = next;
	if (next.step != KMPI_STEP_CHALLENGE)
		return 0;
	return kmpi_watch_change(&call->net->context->loop, &call->watch, EPOLLIN);
}

/* Reads no byte past the message: frames may follow, and they are the link's. */
int kmpi_call_hear(struct kmpi_call *call)
{
	ssize_t got = recv(call->watch.fd, (u8 *)&call->heard + call->heard_bytes,
			   sizeof(call->heard) - call->heard_bytes, 0);
	int error;

	if (got <= 0)
		return got ? -errno : -ECONNRESET;
	call->heard_bytes += got;
	error = kmpi_handshake_read(&call->handshake, &call->heard, call->heard_bytes);
	if (!error)
		call->heard_bytes = 0;
	return error;
}

int kmpi_call_take_socket(struct kmpi_call *call, bool is_bulk)
{
	const struct kmpi_tunables *tunables = &call->net->context->settings.tunables;
	int fd = release_socket(call);

	kmpi_socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
	kmpi_socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE,
			min_t(int, KEEPALIVE_IDLE_S, tunables->peer_timeout));
	/* Fragments that wait in the engine can still go to whichever rail is free. */
	if (is_bulk)
		kmpi_socket_set(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, (int)tunables->max_fragment);
	return fd;
}
