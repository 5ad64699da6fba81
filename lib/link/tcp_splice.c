// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends pages through a pipe. MSG_ZEROCOPY would not do: loopback and veth copy its pages. */
#include "lib/link/tcp_splice.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* All of a user's pipes share 64 MiB, and this leaves half of that on a node of 128 ranks. */
#define PIPE_BYTES (256 << 10)

static bool open_descriptors(struct kmpi_splicer *splicer)
{
	splicer->drain = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (splicer->drain < 0)
		return false;
	if (pipe2(splicer->pipe, O_NONBLOCK | O_CLOEXEC)) {
		close(splicer->drain);
		return false;
	}
	fcntl(splicer->pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
	splicer->is_open = true;
	return true;
}

void kmpi_splicer_exit(struct kmpi_splicer *splicer)
{
	if (!splicer->is_open)
		return;
	close(splicer->pipe[0]);
	close(splicer->pipe[1]);
	close(splicer->drain);
	splicer->is_open = false;
}

size_t kmpi_splicer_fill(struct kmpi_splicer *splicer, const struct iovec *pieces, int count)
{
	ssize_t taken;

	if (!splicer->is_open && !open_descriptors(splicer))
		return 0;
	taken = vmsplice(splicer->pipe[1], pieces, count, SPLICE_F_NONBLOCK);
	return taken < 0 ? 0 : taken;
}

/* splice() has no MSG_NOSIGNAL. A signal that the application had blocked may be its own. */
static ssize_t splice_quietly(int from, int to, size_t bytes)
{
	sigset_t broken, before;
	ssize_t written;
	int error;

	sigemptyset(&broken);
	sigaddset(&broken, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken, &before);
	written = splice(from, NULL, to, NULL, bytes, SPLICE_F_NONBLOCK);
	error = errno;
	if (written < 0 ? error == EPIPE :
			  (size_t)written < bytes && !sigismember(&before, SIGPIPE))
		sigtimedwait(&broken, NULL, &(struct timespec){});
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = error;
	return written;
}

/* Whatever stayed in the pipe would go to the next socket. */
static void drop(struct kmpi_splicer *splicer, size_t bytes)
{
	int error = errno;

	if (splice(splicer->pipe[0], NULL, splicer->drain, NULL, bytes, SPLICE_F_NONBLOCK) !=
	    (ssize_t)bytes)
		kmpi_splicer_exit(splicer);
	errno = error;
}

ssize_t kmpi_splicer_send(struct kmpi_splicer *splicer, int socket, size_t bytes)
{
	ssize_t written = splice_quietly(splicer->pipe[0], socket, bytes);

	if (written != (ssize_t)bytes)
		drop(splicer, written < 0 ? bytes : bytes - written);
	return written;
}
