// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The life of an embedded TCP link, and polling.
 *
 * Every socket is in the loop. Asking the loop costs a system call before the read, so the links
 * that spoke last are hot: they are read blindly, and the loop is asked only now and then.
 */
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "lib/link/tcp_socket.h"
#include "lib/link/tcp_state.h"

/* Counted in polls, since reading the clock would cost more than it saves. */
#define LEAD_HOT_POLLS 16384
#define BULK_HOT_POLLS 1024
#define LOOP_BUSY_POLLS 512
#define LOOP_IDLE_PERIOD 16

#define LINGER_MS 2000
#define LINGER_STEP_MS 1

static struct kmpi_tcp_link *connection_of(struct kmpi_list *entry)
{
	return container_of(entry, struct kmpi_tcp_link, list);
}

static void enlist(struct kmpi_tcp_link *connection, struct kmpi_list *list)
{
	struct kmpi_tcp *tcp = connection->tcp;

	if (!kmpi_list_is_empty(&connection->list))
		return;
	kmpi_list_append(list, &connection->list);
	if (!tcp->timer.deadline_ns)
		kmpi_timer_start(tcp->loop, &tcp->timer, KMPI_LIVENESS_PERIOD_MS * NSEC_PER_MSEC);
}

static void watch_for(struct kmpi_tcp_link *connection, u32 events)
{
	int error;

	if (events == connection->events)
		return;
	error = kmpi_watch_change(connection->tcp->loop, &connection->watch, events);
	if (error)
		kmpi_link_fail(connection->link, error);
	connection->events = events;
}

static bool receive(struct kmpi_tcp_link *connection)
{
	if (!kmpi_tcp_receive(connection))
		return false;
	connection->heard_at_poll = connection->tcp->polls;
	if (unlikely(connection->unfed))
		enlist(connection, &connection->tcp->busy);
	return true;
}

static void make_hot(struct kmpi_tcp_link *connection)
{
	struct kmpi_tcp *tcp = connection->tcp;
	struct kmpi_tcp_link **slot =
		&tcp->hot[!!(connection->link->config.flags & KMPI_LINK_F_BULK)];

	if (*slot && *slot != connection)
		tcp->loop_needed_at_poll = tcp->polls;
	*slot = connection;
}

static void link_ready(struct kmpi_watch *watch, u32 events)
{
	struct kmpi_tcp_link *connection = container_of(watch, struct kmpi_tcp_link, watch);

	if ((events & ~EPOLLOUT) && receive(connection))
		make_hot(connection);
	if (events & EPOLLOUT) {
		connection->is_full = false;
		kmpi_link_wake(connection->link);
	}
}

static void link_transmit(struct kmpi_link *link)
{
	struct kmpi_tcp_link *connection = link->transport;
	struct kmpi_tcp *tcp = connection->tcp;

	if (connection->is_full || connection->is_broken)
		return;
	if (kmpi_tcp_send(connection))
		enlist(connection, &tcp->busy);
	if (connection->is_full)
		tcp->loop_needed_at_poll = tcp->polls;
	watch_for(connection, connection->is_full ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

/* Closing while the peer still sends would reset the connection, and lose what it has not taken. */
static bool has_drained(struct kmpi_tcp_link *connection)
{
	int fd = connection->watch.fd, unacked = 0;
	ssize_t dropped = recv(fd, NULL, INT32_MAX, MSG_TRUNC);

	if (dropped < 0 && errno != EAGAIN)
		return true;
	return ioctl(fd, SIOCOUTQ, &unacked) || !unacked;
}

static void destroy(struct kmpi_tcp_link *connection, int error)
{
	if (error)
		kmpi_socket_abort(connection->watch.fd);
	else
		kmpi_socket_close(connection->watch.fd);
	kmpi_list_remove(&connection->list);
	free(connection->unfed);
	free(connection);
}

static void link_close(struct kmpi_link *link, int error)
{
	struct kmpi_tcp_link *connection = link->transport;
	struct kmpi_tcp *tcp = connection->tcp;

	for (int i = 0; i < KMPI_TCP_HOT_LINKS; i++)
		if (tcp->hot[i] == connection)
			tcp->hot[i] = NULL;
	tcp->link_count--;
	kmpi_watch_remove(tcp->loop, &connection->watch);
	if (error || has_drained(connection)) {
		destroy(connection, error);
		return;
	}
	/* The peer's kernel acks an end of file at once, where it might delay the ack of data. */
	shutdown(connection->watch.fd, SHUT_WR);
	connection->link = NULL;
	kmpi_list_remove(&connection->list);
	enlist(connection, &tcp->lingering);
}

static const struct kmpi_link_ops link_ops = {
	.transmit = link_transmit,
	.close = link_close,
};

int kmpi_tcp_adopt(struct kmpi_tcp *tcp, int fd, const struct kmpi_link_config *config)
{
	struct kmpi_tcp_link *connection = calloc(1, sizeof(*connection));
	int error;

	if (!connection) {
		kmpi_socket_abort(fd);
		return -ENOMEM;
	}
	connection->tcp = tcp;
	connection->watch = (struct kmpi_watch){ fd, link_ready };
	connection->events = EPOLLIN;
	connection->expects_large = config->flags & KMPI_LINK_F_BULK;
	kmpi_list_init(&connection->list);
	error = kmpi_watch_add(tcp->loop, &connection->watch, connection->events);
	if (error)
		goto destroy_connection;
	error = kmpi_link_add(tcp->engine, config, &link_ops, connection, &connection->link);
	if (error)
		goto remove_watch;
	tcp->link_count++;
	return 0;

remove_watch:
	kmpi_watch_remove(tcp->loop, &connection->watch);
destroy_connection:
	destroy(connection, error);
	return error;
}

static bool is_still_busy(struct kmpi_tcp_link *connection, u64 now_ns)
{
	struct tcp_info info = {};
	socklen_t size = sizeof(info);

	if (connection->unfed)
		kmpi_tcp_receive(connection);
	getsockopt(connection->watch.fd, IPPROTO_TCP, TCP_INFO, &info, &size);
	return kmpi_liveness_check(&connection->liveness, connection->link, &KMPI_TCP_SAMPLE(&info),
				   now_ns) ||
	       connection->unfed;
}

static void reap_lingering(struct kmpi_tcp *tcp)
{
	kmpi_list_for_each(entry, &tcp->lingering)
		if (has_drained(connection_of(entry)))
			destroy(connection_of(entry), 0);
}

static void tcp_expired(struct kmpi_timer *timer)
{
	struct kmpi_tcp *tcp = container_of(timer, struct kmpi_tcp, timer);
	u64 now_ns = kmpi_clock_ns();

	kmpi_list_for_each(entry, &tcp->busy)
		if (!is_still_busy(connection_of(entry), now_ns))
			kmpi_list_remove(entry);
	reap_lingering(tcp);
	if (!kmpi_list_is_empty(&tcp->busy) || !kmpi_list_is_empty(&tcp->lingering))
		kmpi_timer_start(tcp->loop, timer, KMPI_LIVENESS_PERIOD_MS * NSEC_PER_MSEC);
}

int kmpi_tcp_poll(struct kmpi_tcp *tcp)
{
	static const u64 hot_polls[KMPI_TCP_HOT_LINKS] = { LEAD_HOT_POLLS, BULK_HOT_POLLS };
	int done = 0;

	if (!tcp->link_count)
		return 0;
	tcp->polls++;
	for (int i = 0; i < KMPI_TCP_HOT_LINKS; i++) {
		if (!tcp->hot[i])
			continue;
		if (receive(tcp->hot[i]))
			done++;
		else if (tcp->polls - tcp->hot[i]->heard_at_poll > hot_polls[i])
			tcp->hot[i] = NULL;
	}
	if (tcp->polls % LOOP_IDLE_PERIOD == 0 ||
	    (!done && tcp->polls - tcp->loop_needed_at_poll < LOOP_BUSY_POLLS))
		done += kmpi_loop_poll(tcp->loop);
	return done;
}

struct kmpi_tcp *kmpi_tcp_create(struct kmpi_engine *engine, struct kmpi_loop *loop)
{
	struct kmpi_tcp *tcp = calloc(1, sizeof(*tcp));

	if (!tcp)
		return NULL;
	tcp->engine = engine;
	tcp->loop = loop;
	tcp->timer.expired = tcp_expired;
	kmpi_list_init(&tcp->busy);
	kmpi_list_init(&tcp->lingering);
	return tcp;
}

void kmpi_tcp_destroy(struct kmpi_tcp *tcp)
{
	kmpi_timer_stop(&tcp->timer);
	reap_lingering(tcp);
	for (int ms = 0; ms < LINGER_MS && !kmpi_list_is_empty(&tcp->lingering);
	     ms += LINGER_STEP_MS) {
		poll(NULL, 0, LINGER_STEP_MS);
		reap_lingering(tcp);
	}
	kmpi_list_for_each(entry, &tcp->lingering)
		destroy(connection_of(entry), 0);
	free(tcp);
}
