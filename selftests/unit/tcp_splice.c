// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Splicing to a socket that is full, shared with another, or broken.
 *
 * links: lib/link/tcp_splice.c
 */
#include "lib/link/tcp_splice.h"

#include <kselftest_harness.h>
#include <signal.h>
#include <sys/mman.h>

#include "selftests/unit/support/loopback.h"

static struct kmpi_splicer splicer;
static char bytes[1 << 20];

static ssize_t splice_to(int socket, void *from, size_t size)
{
	size_t taken = kmpi_splicer_fill(&splicer, &(struct iovec){ from, size }, 1);

	return kmpi_splicer_send(&splicer, socket, taken);
}

TEST(bytes_that_a_full_socket_refused_reach_no_other)
{
	struct connection full = connect_on_loopback(), other = connect_on_loopback();
	char word[] = "word", heard[sizeof(word)];

	while (splice_to(full.sender, bytes, sizeof(bytes)) > 0)
		continue;
	ASSERT_EQ(EAGAIN, errno);

	ASSERT_EQ(sizeof(word), splice_to(other.sender, word, sizeof(word)));
	ASSERT_EQ(sizeof(heard), recv(other.receiver, heard, sizeof(heard), MSG_WAITALL));
	EXPECT_STREQ(word, heard);
}

TEST(broken_socket_raises_no_signal)
{
	struct connection connection = connect_on_loopback();
	sigset_t blocked;

	signal(SIGPIPE, SIG_DFL);
	shutdown(connection.sender, SHUT_WR);

	EXPECT_EQ(-1, splice_to(connection.sender, bytes, sizeof(bytes)));
	EXPECT_EQ(EPIPE, errno);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	EXPECT_FALSE(sigismember(&blocked, SIGPIPE));
}

TEST(memory_that_cannot_be_lent_is_left_to_a_copy)
{
	void *unreadable = mmap(NULL, sizeof(bytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	EXPECT_EQ(0, kmpi_splicer_fill(&splicer, &(struct iovec){ unreadable, sizeof(bytes) }, 1));
}

TEST_HARNESS_MAIN
