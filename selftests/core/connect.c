// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Connecting, with junk and idle callers at each rank's own port.
 *
 * test: ranks=4 on=tcp
 */
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "kmod/engine/wire.h"
#include "lib/boot/handshake.h"
#include "lib/core/kmpi.h"
#include "selftests/check.h"

#define CALLERS 1000
#define MAX_DESCRIPTORS 4096
#define STRANGER_SEATS 64
#define PATIENCE_S 30

static struct kmpi_context *context;
static struct kmpi_comm *world;
static int rank, size;

static bool is_tcp(int fd, bool listening, struct sockaddr_in *name)
{
	socklen_t name_size = sizeof(*name), flag_size = sizeof(int);
	int accepts;

	return !getsockname(fd, (struct sockaddr *)name, &name_size) &&
	       name->sin_family == AF_INET &&
	       !getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &accepts, &flag_size) &&
	       accepts == listening;
}

/* Leaves the last one's address in `last`. */
static int count_sockets(bool listening, struct sockaddr_in *last)
{
	struct sockaddr_in name = {};
	int count = 0;

	for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
		if (!is_tcp(fd, listening, &name))
			continue;
		count++;
		if (last)
			*last = name;
	}
	return count;
}

static void await_at_most(int connections)
{
	time_t deadline = time(NULL) + PATIENCE_S;

	while (count_sockets(false, NULL) > connections) {
		CHECK(time(NULL) < deadline);
		poll(NULL, 0, 10);
	}
}

static int call_own_port(void)
{
	static struct sockaddr_in name;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (!name.sin_port)
		CHECK_EQ(count_sockets(true, &name), 1);
	CHECK_EQ(ntohl(name.sin_addr.s_addr), INADDR_LOOPBACK);
	CHECK_OK(connect(fd, (struct sockaddr *)&name, sizeof(name)));
	return fd;
}

/* Returns the number of bytes that came back before the port hung up. */
static size_t say(const void *bytes, size_t count)
{
	int fd = call_own_port();
	size_t total = 0;
	char reply[1024];
	ssize_t got;

	CHECK_EQ(send(fd, bytes, count, 0), count);
	while ((got = recv(fd, reply, sizeof(reply), 0)) > 0)
		total += got;
	close(fd);
	return total;
}

static void junk_gets_no_answer(void)
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";

	CHECK_EQ(say(request, sizeof(request)), 0);
}

/* It starts like a hello, so all of it is read before it is judged. */
static void unsigned_hello_gets_no_answer(void)
{
	struct kmpi_greeting hello = { .card.head = { "kmpi", KMPI_WIRE_VERSION,
						      BYTE_ORDER == BIG_ENDIAN } };

	hello.to = cpu_to_le32(rank);
	hello.card.rank = cpu_to_le32(!rank);
	CHECK_EQ(say(&hello, sizeof(hello)), 0);
}

static void other_version_is_told_this_one(void)
{
	CHECK_EQ(say("kmpi\377\0", 6), 6);
}

static void idle_callers_take_few_descriptors(int *callers)
{
	for (int i = 0; i < CALLERS; i++) {
		callers[i] = call_own_port();
		if (i % 2)
			CHECK_EQ(send(callers[i], "km", 2, 0), 2);
	}
	junk_gets_no_answer();
	CHECK(count_sockets(false, NULL) <= CALLERS + STRANGER_SEATS + 2 * size);
}

static void greet_everyone(void)
{
	struct kmpi_request *sends[size];
	int from;

	for (int peer = 0; peer < size; peer++)
		CHECK_OK(kmpi_isend(world, peer, 0,
				    &(struct kmpi_data){ &rank, sizeof(rank), NULL }, 0,
				    &sends[peer]));
	for (int peer = 0; peer < size; peer++) {
		CHECK_OK(kmpi_recv(world, peer, 0, &(struct kmpi_data){ &from, sizeof(from), NULL },
				   NULL));
		CHECK_EQ(from, peer);
	}
	CHECK_OK(kmpi_wait_all(context, sends, size));
	kmpi_request_free_all(context, sends, size);
}

/* The sender makes no call until the receiver has the message, and says so with a signal. */
static void first_send_arrives_while_sender_computes(void)
{
	struct timespec patience = { PATIENCE_S, 0 };
	pid_t pid = getpid();
	const struct kmpi_data data = { &pid, sizeof(pid), NULL };
	struct kmpi_request *send;
	sigset_t arrived;

	if (rank == 1) {
		CHECK_OK(kmpi_recv(world, KMPI_ANY_SOURCE, 1, &data, NULL));
		CHECK_OK(kill(pid, SIGUSR1));
	}
	if (rank)
		return;
	sigemptyset(&arrived);
	sigaddset(&arrived, SIGUSR1);
	CHECK_OK(sigprocmask(SIG_BLOCK, &arrived, NULL));
	CHECK_OK(kmpi_isend(world, 1, 1, &data, 0, &send));
	CHECK_EQ(sigtimedwait(&arrived, NULL, &patience), SIGUSR1);
	CHECK_OK(kmpi_wait(context, send));
	kmpi_request_free(context, send);
}

static void child_gets_no_socket(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(count_sockets(true, NULL) + count_sockets(false, NULL));
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

int main(void)
{
	static int callers[CALLERS];
	struct rlimit limit;

	CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
	if (limit.rlim_max < MAX_DESCRIPTORS)
		check_skip("ulimit -Hn is too low for a thousand callers");
	limit.rlim_cur = MAX_DESCRIPTORS;
	CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
	CHECK_OK(kmpi_init(&context));
	world = kmpi_world(context);
	rank = kmpi_comm_rank(world);
	size = kmpi_comm_size(world);

	first_send_arrives_while_sender_computes();
	junk_gets_no_answer();
	unsigned_hello_gets_no_answer();
	other_version_is_told_this_one();
	idle_callers_take_few_descriptors(callers);
	greet_everyone();
	for (int i = 0; i < CALLERS; i++)
		close(callers[i]);
	/* Calls that crossed have left one link for each peer. */
	await_at_most(size - 1);
	child_gets_no_socket();
	greet_everyone();
	return kmpi_finalize(context);
}
