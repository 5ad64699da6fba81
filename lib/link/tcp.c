// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The life of an embedded TCP link, and polling.
 *
 * Asking the loop costs a system call before the read, so the lead link that spoke last is hot: it
 * is read blindly, and the loop is asked only now and then. While it goes on speaking it even
 * leaves the loop, which spares each packet the wake-up. Bulk links are never hot, since a blind
 * read holds up the packets that are arriving.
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
#define HOT_POLLS 16384
#define STREAK_TO_LEAVE_LOOP 64
#define LOOP_BUSY_POLLS 512
#define LOOP_IDLE_PERIOD 16

/* This much takes far longer to drain than a sleeper takes to wake. */
#define BACKLOG_BYTES KMPI_MIB(2)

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
	struct kmpi_loop *loop = connection->tcp->loop;
	int error = 0;

	if (events == connection->events)
		return;
	if (!events)
		kmpi_watch_remove(loop, &connection->watch);
	else if (connection->events)
		error = kmpi_watch_change(loop, &connection->watch, events);
	else
		error = kmpi_watch_add(loop, &connection->watch, events);
	if (error)
		kmpi_link_fail(connection->link, error);
	connection->events = events;
}

static void need_loop(struct kmpi_tcp *tcp)
{
	tcp->loop_needed_at_poll = tcp->polls;
}

static bool receive(struct kmpi_tcp_link *connection)
{
	if (!kmpi_tcp_receive(connection))
		return false;
	if (unlikely(connection->unfed))
		enlist(connection, &connection->tcp->busy);
	if (connection->is_bulk || connection->link->peer->receives_open)
		need_loop(connection->tcp);
	return true;
}

void kmpi_tcp_rejoin_loop(struct kmpi_tcp *tcp)
{
	tcp->hot_streak = 0;
	if (tcp->hot && !tcp->hot->events)
		watch_for(tcp->hot, EPOLLIN);
}

static void make_hot(struct kmpi_tcp *tcp, struct kmpi_tcp_link *connection)
{
	if (tcp->hot && tcp->hot != connection) {
		kmpi_tcp_rejoin_loop(tcp);
		need_loop(tcp);
	}
	tcp->hot = connection;
	tcp->hot_heard_at_poll = tcp->polls;
}

static void link_ready(struct kmpi_watch *watch, u32 events)
{
	struct kmpi_tcp_link *connection = container_of(watch, struct kmpi_tcp_link, watch);

	if ((events & ~EPOLLOUT) && receive(connection) && !connection->is_bulk)
		make_hot(connection->tcp, connection);
	if (events & EPOLLOUT) {
		connection->must_wait = false;
		kmpi_link_wake(connection->link);
	}
}

static void link_transmit(struct kmpi_link *link)
{
	struct kmpi_tcp_link *connection = link->transport;
	struct kmpi_tcp *tcp = connection->tcp;

	if (connection->must_wait || connection->is_broken)
		return;
	if (kmpi_tcp_send(connection))
		enlist(connection, &tcp->busy);
	if (link->bytes_in_flight)
		tcp->streaming = connection;
	if (connection->must_wait || link->bytes_in_flight)
		need_loop(tcp);
	if (connection->must_wait || connection->events)
		watch_for(connection, connection->must_wait ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

/* Closing while the peer still sends would reset the connection, and lose what it has not taken. */
static u32 unacked_bytes(int fd)
{
	int unacked;

	return ioctl(fd, SIOCOUTQ, &unacked) ? 0 : unacked;
}

static bool has_drained(struct kmpi_tcp_link *connection)
{
	int fd = connection->watch.fd;
	ssize_t dropped = recv(fd, NULL, INT32_MAX, MSG_TRUNC);

	if (dropped < 0 && errno != EAGAIN)
		return true;
	return !unacked_bytes(fd);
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

	if (tcp->hot == connection)
		tcp->hot = NULL;
	if (tcp->streaming == connection)
		tcp->streaming = NULL;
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

static u32 link_queued_bytes(struct kmpi_link *link)
{
	const struct kmpi_tcp_link *connection = link->transport;
	u64 unacked = unacked_bytes(connection->watch.fd);

	return unacked - min(unacked, connection->written);
}

static const struct kmpi_link_ops link_ops = {
	.transmit = link_transmit,
	.close = link_close,
	.queued_bytes = link_queued_bytes,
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
	connection->is_bulk = config->flags & KMPI_LINK_F_BULK;
	connection->expects_large = connection->is_bulk;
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

/* Returns whether any link still lingers. */
static bool reap_lingering(struct kmpi_tcp *tcp, bool is_out_of_time)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a destroyed link has left the list. */
	kmpi_list_for_each(entry, &tcp->lingering)
		if (is_out_of_time || has_drained(connection_of(entry)))
			destroy(connection_of(entry), 0);
	return !kmpi_list_is_empty(&tcp->lingering);
}

static void tcp_expired(struct kmpi_timer *timer)
{
	struct kmpi_tcp *tcp = container_of(timer, struct kmpi_tcp, timer);
	u64 now_ns = kmpi_clock_ns();

	kmpi_list_for_each(entry, &tcp->busy)
		if (!is_still_busy(connection_of(entry), now_ns))
			kmpi_list_remove(entry);
	if (reap_lingering(tcp, false) || !kmpi_list_is_empty(&tcp->busy))
		kmpi_timer_start(tcp->loop, timer, KMPI_LIVENESS_PERIOD_MS * NSEC_PER_MSEC);
}

static bool poll_hot(struct kmpi_tcp *tcp, bool has_sleeper)
{
	if (!receive(tcp->hot)) {
		if (tcp->polls - tcp->hot_heard_at_poll > HOT_POLLS)
			make_hot(tcp, NULL);
		return false;
	}
	tcp->hot_heard_at_poll = tcp->polls;
	if (!has_sleeper && ++tcp->hot_streak >= STREAK_TO_LEAVE_LOOP &&
	    tcp->hot->events == EPOLLIN) {
		tcp->hot_streak = 0;
		watch_for(tcp->hot, 0);
	}
	return true;
}

int kmpi_tcp_poll(struct kmpi_tcp *tcp, bool has_sleeper)
{
	int done;

	if (!tcp->link_count)
		return 0;
	tcp->polls++;
	done = tcp->hot && poll_hot(tcp, has_sleeper);
	if (tcp->polls % LOOP_IDLE_PERIOD == 0 ||
	    (!done && tcp->polls - tcp->loop_needed_at_poll < LOOP_BUSY_POLLS))
		done += kmpi_loop_poll(tcp->loop);
	return done;
}

bool kmpi_tcp_is_backlogged(const struct kmpi_tcp *tcp)
{
	const struct kmpi_link *link = tcp->streaming ? tcp->streaming->link : NULL;

	return link && !link->peer->receives_open &&
	       link->bytes_in_flight + link->peer->stream_bytes >= BACKLOG_BYTES;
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
	for (int ms = 0; reap_lingering(tcp, ms >= LINGER_MS); ms += LINGER_STEP_MS)
		poll(NULL, 0, LINGER_STEP_MS);
	kmpi_splicer_exit(&tcp->splicer);
	free(tcp);
}
