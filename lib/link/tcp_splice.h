/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Writes to a socket without a copy: the socket takes references to the pages, by way of a pipe.
 * It may read them at any time until the peer has them, so the bytes must not change before that.
 */
#ifndef KMPI_LINK_TCP_SPLICE_H
#define KMPI_LINK_TCP_SPLICE_H

#include <sys/uio.h>

/* Starts out zeroed, and opens its descriptors when first used. The pipe is empty between calls. */
struct kmpi_splicer {
	bool is_open;
	int pipe[2];
	int drain;
};

void kmpi_splicer_exit(struct kmpi_splicer *splicer);

/*
 * Takes the first of the pieces' bytes into the pipe, and returns how many. Returns 0 when they
 * must be copied instead: no descriptor is left, or the memory is a device's.
 */
size_t kmpi_splicer_fill(struct kmpi_splicer *splicer, const struct iovec *pieces, int count);
/* As send(), for all the `bytes` in the pipe. Those that the socket has no room for are dropped. */
ssize_t kmpi_splicer_send(struct kmpi_splicer *splicer, int socket, size_t bytes);

#endif
