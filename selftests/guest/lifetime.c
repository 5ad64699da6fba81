// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What a process can do to itself under a transfer, and what one user can do to another.
 *
 * links: selftests/guest/support/ends.c
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "selftests/guest/support/fixture.h"

#define BIG KMPI_MIB(8)

static bool is_refused(int fd)
{
	return ioctl(fd, KMPI_IOC_DOORBELL, 0) && errno == EPERM &&
	       mmap(NULL, sizeof(struct kmpi_rings), PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED;
}

/* Leaves a transfer with some of its bytes delivered, and most still to go. */
static void start_transfer(const u8 *from, u8 *to)
{
	end_receive(b, 1, to, BIG);
	end_send(a, 1, from, BIG);
	AWAIT(end_stats(a).fragments_sent, pair_poll(&pair));
	CHECK(!b->operations[1].is_done);
}

TEST_F(linked, child_is_refused_and_the_transfer_goes_on)
{
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);
	pid_t child;

	start_transfer(from, to);
	child = fork();
	if (!child) {
		memset(from, 0, BIG);
		_exit(!is_refused(a->fd) || !msync(a->shared, 1, MS_ASYNC));
	}

	EXPECT_EQ(exit_status(child), 0);
	EXPECT_EQ(pair_wait(&pair, b, 1), 0);
	EXPECT_EQ(memcmp(from, to, BIG), 0);
}

TEST_F(linked, copy_in_another_process_does_not_keep_the_links_open)
{
	pid_t child = fork();

	if (!child) {
		pause();
		_exit(0);
	}
	close(a->fd);
	a->fd = -1;

	AWAIT(b->links_down, end_poll(b));
	EXPECT_EQ(b->last_event.error, -ECONNRESET);
	kill(child, SIGKILL);
	exit_status(child);
}

TEST_F(linked, new_program_is_refused)
{
	pid_t child = fork();

	if (!child) {
		char fd[16];

		pair_open(&pair, NULL);
		start_transfer(map_bytes(BIG, 0), map_bytes(BIG, 0));
		snprintf(fd, sizeof(fd), "%d", b->fd);
		execl("/proc/self/exe", "lifetime", "--expect-refusal", fd, NULL);
		_exit(2);
	}

	EXPECT_EQ(exit_status(child), 0);
}

TEST_F(linked, descriptor_in_another_users_hands_is_refused)
{
	pid_t parent = getpid(), child = fork();

	if (!child) {
		int fd =
			(int)syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, parent, 0), a->fd, 0);

		become_user(SOME_USER);
		_exit(!is_refused(fd));
	}

	EXPECT_EQ(exit_status(child), 0);
	EXPECT_EQ(pair_transfer(&pair, "", map_bytes(1, 0), 1), 0);
}

TEST_F(linked, unmapping_either_buffer_fails_the_message)
{
	pair.reconnects = true;
	for (int side = 0; side < 2; side++) {
		u8 *buffers[] = { map_bytes(BIG, 0), map_bytes(BIG, 0) };

		pair_close(&pair);
		pair_open(&pair, NULL);
		pair.reconnects = true;
		start_transfer(buffers[0], buffers[1]);
		munmap(buffers[side], BIG);

		EXPECT_EQ(pair_wait(&pair, b, 1), -EFAULT);
		EXPECT_EQ(pair_wait(&pair, a, 1), side ? 0 : -EFAULT);
	}
}

static u8 *map_file(int *fd, int access)
{
	u8 *bytes;

	*fd = memfd_create("buffer", 0);
	CHECK_EQ(write(*fd, map_bytes(BIG, 3), BIG), BIG);
	bytes = mmap(NULL, BIG, access, MAP_SHARED, *fd, 0);
	CHECK(bytes != MAP_FAILED);
	return bytes;
}

TEST_F(linked, truncating_the_file_fails_the_message)
{
	int fd;

	pair.reconnects = true;
	start_transfer(map_file(&fd, PROT_READ), map_bytes(BIG, 0));
	ASSERT_EQ(ftruncate(fd, 0), 0);

	EXPECT_EQ(pair_wait(&pair, a, 1), -EFAULT);
	EXPECT_EQ(pair_wait(&pair, b, 1), -EFAULT);
}

TEST_F(linked, buffers_may_be_stack_file_huge_or_untouched_pages)
{
	u8 stack[100000], *huge = map_bytes(2 * BIG, 0), *untouched = map_bytes(BIG, 0);
	int fd;
	u8 *read_only = map_file(&fd, PROT_READ), *file = map_file(&fd, PROT_READ | PROT_WRITE);

	madvise(huge, 2 * BIG, MADV_HUGEPAGE);
	huge += 123;

	EXPECT_EQ(pair_transfer(&pair, untouched, file, BIG), 0);
	EXPECT_EQ(memcmp(untouched, file, BIG), 0);
	EXPECT_EQ(pair_transfer(&pair, read_only, huge, BIG), 0);
	EXPECT_EQ(pair_transfer(&pair, huge, file, BIG), 0);
	EXPECT_EQ(memcmp(read_only, file, BIG), 0);
	EXPECT_EQ(pair_transfer(&pair, file, stack, sizeof(stack)), 0);
	EXPECT_EQ(pair_transfer(&pair, stack, untouched, sizeof(stack)), 0);
	EXPECT_EQ(memcmp(read_only, untouched, sizeof(stack)), 0);
}

TEST_F(linked, memory_that_cannot_be_pinned_is_copied)
{
	int fd = (int)syscall(SYS_memfd_secret, 0);
	u64 size = KMPI_KIB(300);
	u8 *secret, *to = map_bytes(size, 0);

	if (fd < 0)
		SKIP(return, "this kernel has no memfd_secret()");
	ASSERT_EQ(ftruncate(fd, size), 0);
	secret = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	fill_bytes(secret, size, 1);

	EXPECT_EQ(pair_transfer(&pair, secret, to, size), 0);
	EXPECT_EQ(memcmp(secret, to, size), 0);
	EXPECT_EQ(end_stats(a).bytes_copied, size);
}

static void exchange(u8 *from, u8 *to, u64 size)
{
	for (struct end *end = a; end <= b; end++) {
		struct kmpi_descriptor send = describe(end, 2, KMPI_OP_SEND, 1, from, size);

		end_receive(end, 1, to + (end - a) * size, size);
		end_push(end, &send);
	}
	for (u32 id = 1; id <= 2; id++)
		CHECK(!pair_wait(&pair, a, id) && !pair_wait(&pair, b, id));
}

TEST_F(linked, ordinary_user_splices_both_ways_under_a_small_memlock_limit)
{
	pid_t child = fork();

	if (!child) {
		u8 *from = map_bytes(BIG, 1), *to = map_bytes(2 * BIG, 0);

		CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 65536, 65536 }));
		become_user(SOME_USER);
		pair_open(&pair, NULL);
		exchange(from, to, BIG);
		CHECK_EQ(end_stats(a).bytes_spliced, BIG);
		_exit(memcmp(from, to, BIG) != 0 || memcmp(from, to + BIG, BIG) != 0);
	}

	EXPECT_EQ(exit_status(child), 0);
}

TEST_F(linked, module_in_use_is_not_unloaded)
{
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	start_transfer(from, to);

	EXPECT_EQ(syscall(SYS_delete_module, "kmpi", O_NONBLOCK), -1);
	EXPECT_EQ(errno, EWOULDBLOCK);
	EXPECT_EQ(pair_wait(&pair, b, 1), 0);
}

TEST_F(linked, links_outlive_the_last_process_of_their_namespace)
{
	int home = open("/proc/self/ns/net", O_RDONLY), fd;
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	pair_close(&pair);
	ASSERT_EQ(unshare(CLONE_NEWNET), 0);
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	ASSERT_EQ(ioctl(fd, SIOCSIFFLAGS, &loopback), 0);
	close(fd);
	pair_open(&pair, NULL);
	start_transfer(from, to);
	ASSERT_EQ(setns(home, CLONE_NEWNET), 0);

	EXPECT_EQ(pair_wait(&pair, b, 1), 0);
	EXPECT_EQ(memcmp(from, to, BIG), 0);
}

static void *receive_for_ever(void *buffer)
{
	pair_transfer(&pair, map_bytes(BIG, 0), buffer, BIG);
	return NULL;
}

/* Stalls a copy in the module for good, closes the device from another thread, and says so. */
static void stall_and_close(int report)
{
	int faults = (int)syscall(SYS_userfaultfd, 0);
	u8 *buffer = map_bytes(BIG, 0);
	struct uffdio_register range = { { (uintptr_t)buffer, BIG },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	struct uffd_msg fault;
	pthread_t thread;

	CHECK_OK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	CHECK_OK(ioctl(faults, UFFDIO_REGISTER, &range));
	pair_open(&pair, NULL);
	CHECK_OK(pthread_create(&thread, NULL, receive_for_ever, buffer));
	CHECK_EQ(read(faults, &fault, sizeof(fault)), sizeof(fault));
	close(b->fd);
	CHECK_EQ(write(report, "", 1), 1);
	pause();
}

TEST_F(linked, stalled_copy_holds_up_no_close_no_other_job_and_no_kill)
{
	u64 before = contexts();
	pid_t child = start_child(stall_and_close);
	char byte;

	EXPECT_EQ(contexts(), before + 2);
	EXPECT_EQ(pair_transfer(&pair, "", &byte, 1), 0);
	kill(child, SIGKILL);
	EXPECT_EQ(exit_status(child), 128 + SIGKILL);
	EXPECT_EQ(contexts(), before);
}

static void *ring_for_ever(void *unused)
{
	while (!ioctl(a->fd, KMPI_IOC_DOORBELL, 0))
		usleep(100);
	return NULL;
}

static void exchange_for_ever(u64 seed, int report)
{
	u8 *from = map_bytes(BIG, 0), *to = map_bytes(2 * BIG, 0);
	pthread_t thread;

	become_user(SOME_USER);
	CHECK_EQ(write(report, "", 1), 1);
	pair_open(&pair, NULL);
	CHECK_OK(pthread_create(&thread, NULL, ring_for_ever, NULL));
	for (;;)
		exchange(from, to, BIG >> next_random(&seed) % 20);
}

/* KILLS in the environment asks for a longer run. */
TEST_F(linked, kill_at_any_moment_leaves_nothing)
{
	u64 before = contexts(), sockets = read_field("/proc/net/sockstat", "sockets: used");
	long kills = strtol(getenv("KILLS") ?: "20", NULL, 10);
	double slowest_s = 0;
	int report[2];
	u64 seed = 1;
	char byte;

	ASSERT_EQ(pipe(report), 0);
	for (long i = 0; i < kills; i++) {
		pid_t child = fork();
		double killed_s;

		if (!child)
			exchange_for_ever(seed, report[1]);
		ASSERT_EQ(read(report[0], &byte, 1), 1);
		usleep(next_random(&seed) % 100000);
		killed_s = now_s();
		kill(child, SIGKILL);
		ASSERT_EQ(exit_status(child), 128 + SIGKILL);
		slowest_s = max(slowest_s, now_s() - killed_s);
		ASSERT_EQ(contexts(), before);
	}
	TH_LOG("%ld kills; the slowest exit took %.3f s", kills, slowest_s);
	AWAIT(read_field("/proc/net/sockstat", "sockets: used") <= sockets, usleep(1000));
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "--expect-refusal"))
		return !is_refused((int)strtol(argv[2], NULL, 10));
	return test_harness_run(argc, argv);
}
