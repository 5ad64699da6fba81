// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opens and closes sockets, and keeps them from forked children. */
#include "lib/link/tcp_socket.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kmpi_platform.h"

#define MAX_DESCRIPTORS (1 << 20)
#define WORD_BITS 64

/* A bitmap, because a child can read it whatever another thread was doing at the fork. */
static u64 owned[MAX_DESCRIPTORS / WORD_BITS];
static int owned_end;

static u64 bit_of(int fd)
{
	return 1ULL << (fd % WORD_BITS);
}

static void close_in_child(void)
{
	for (int fd = 0; fd < owned_end; fd++)
		if (owned[fd / WORD_BITS] & bit_of(fd))
			kmpi_socket_close(fd);
}

static int own(int fd)
{
	if (fd < 0)
		return -errno;
	if (fd >= MAX_DESCRIPTORS)
		return fd;
	if (!owned_end)
		pthread_atfork(NULL, NULL, close_in_child);
	owned_end = max(owned_end, fd + 1);
	owned[fd / WORD_BITS] |= bit_of(fd);
	return fd;
}

/* The usual soft limit of 1,024 is less than a large job needs. */
static bool raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= limit.rlim_max)
		return false;
	limit.rlim_cur = min(limit.rlim_cur * 2 + 1, limit.rlim_max);
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

int kmpi_socket_create(int family)
{
	int fd;

	do
		fd = own(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	while (fd == -EMFILE && raise_limit());
	return fd;
}

int kmpi_socket_accept(int listener)
{
	int fd;

	do
		fd = own(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
	while (fd == -EMFILE && raise_limit());
	return fd;
}

void kmpi_socket_disown(int fd)
{
	if (fd < MAX_DESCRIPTORS)
		owned[fd / WORD_BITS] &= ~bit_of(fd);
}

void kmpi_socket_close(int fd)
{
	kmpi_socket_disown(fd);
	close(fd);
}

void kmpi_socket_abort(int fd)
{
	static const struct linger reset = { .l_onoff = 1 };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	kmpi_socket_close(fd);
}
