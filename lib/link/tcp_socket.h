/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The library's network descriptors. None blocks, and none outlives exec() or reaches a forked
 * child, which would make a rank that died look merely stopped.
 */
#ifndef KMPI_LINK_TCP_SOCKET_H
#define KMPI_LINK_TCP_SOCKET_H

#include <sys/socket.h>

/* These return a descriptor or a negative errno. */
int kmpi_socket_create(int family);
int kmpi_socket_accept(int listener);

void kmpi_socket_close(int fd);
/* Closes with a reset: what the socket still holds is dropped, not sent. */
void kmpi_socket_abort(int fd);
/* For a descriptor that someone else is about to close. */
void kmpi_socket_disown(int fd);

static inline int kmpi_socket_set(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value));
}

#endif
