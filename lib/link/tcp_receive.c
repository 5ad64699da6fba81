// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Reads a link. Small frames are read many at a time and fed to the engine. A large payload goes
 * straight into its buffer, so after one has been seen, little is read beyond the next header.
 */
#include <stdlib.h>
#include <sys/socket.h>

#include "lib/link/tcp_state.h"

/* From here on, one more system call costs less than one more copy. */
#define LARGE_BYTES KMPI_KIB(32)
#define PEEK_BYTES 512

/* If even this memory cannot be had, the link's replay delivers the bytes again. */
static void feed(struct kmpi_tcp_link *connection, const u8 *bytes, size_t size)
{
	struct kmpi_link *link = connection->link;
	size_t taken = kmpi_link_feed(link, bytes, size);

	if (likely(taken == size) || link->error)
		return;
	connection->unfed_bytes = size - taken;
	connection->unfed = malloc(connection->unfed_bytes);
	if (connection->unfed)
		memcpy(connection->unfed, bytes + taken, connection->unfed_bytes);
	else
		kmpi_link_fail(link, -ENOMEM);
}

static bool feed_again(struct kmpi_tcp_link *connection)
{
	size_t size = connection->unfed_bytes;
	u8 *bytes = connection->unfed;

	connection->unfed = NULL;
	feed(connection, bytes, size);
	free(bytes);
	return !connection->unfed || connection->unfed_bytes < size;
}

/* Plans a read: straight into the payload's buffer, if that pays, and then into the stage. */
static void plan(struct kmpi_tcp_link *connection, struct iovec *direct, struct iovec *staged)
{
	const struct kmpi_link *link = connection->link;
	u64 left = link->rx.size - link->rx.done, run;
	struct kmpi_buffer sink;

	*direct = (struct iovec){};
	*staged = (struct iovec){ connection->tcp->receive_stage,
				  connection->expects_large ? PEEK_BYTES : KMPI_TCP_STAGE_BYTES };
	if (!link->rx_is_open)
		return;
	run = kmpi_link_direct(link, &sink);
	if (run < min_t(u64, left, LARGE_BYTES) || !run) {
		staged->iov_len = KMPI_TCP_STAGE_BYTES;
		return;
	}
	*direct = (struct iovec){ sink.local ?: (void *)(uintptr_t)sink.address, run };
}

static ssize_t read_socket(int fd, struct iovec pieces[2])
{
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 2 };

	if (!pieces[0].iov_len)
		return recv(fd, pieces[1].iov_base, pieces[1].iov_len, 0);
	return recvmsg(fd, &message, 0);
}

static void learn_sizes(struct kmpi_tcp_link *connection, bool has_filled_stage)
{
	const struct kmpi_link *link = connection->link;

	if (link->rx.size >= LARGE_BYTES)
		connection->expects_large = true;
	else if (has_filled_stage)
		connection->expects_large = false;
}

/* Returns the bytes read, and in `has_more` whether the socket may hold more. */
static size_t read_once(struct kmpi_tcp_link *connection, bool *has_more)
{
	struct kmpi_link *link = connection->link;
	struct iovec pieces[2];
	size_t landed;
	ssize_t got;

	plan(connection, &pieces[0], &pieces[1]);
	got = read_socket(connection->watch.fd, pieces);
	*has_more = got == (ssize_t)(pieces[0].iov_len + pieces[1].iov_len);
	if (got <= 0) {
		if (got && errno == EFAULT)
			kmpi_link_landed(link, 0, -EFAULT);
		else if (!got || errno != EAGAIN)
			kmpi_link_fail(link, got ? -errno : -ECONNRESET);
		return 0;
	}
	landed = min_t(size_t, got, pieces[0].iov_len);
	if (landed)
		kmpi_link_landed(link, landed, 0);
	if ((size_t)got > landed)
		feed(connection, pieces[1].iov_base, got - landed);
	learn_sizes(connection, *has_more);
	return got;
}

bool kmpi_tcp_receive(struct kmpi_tcp_link *connection)
{
	struct kmpi_link *link = connection->link;
	bool has_more = true;
	size_t total = 0;

	if (unlikely(link->error))
		return false;
	if (unlikely(connection->unfed))
		return feed_again(connection);
	while (has_more && total < KMPI_TCP_TURN_BYTES && !connection->unfed && !link->error)
		total += read_once(connection, &has_more);
	return total || link->error;
}
