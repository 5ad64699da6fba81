// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Every way that bytes cross a node: the baton, cells, the pool and pulls, mixed at random and on
 * either side of each limit. With an errno, one rank or both may not copy between processes.
 *
 * test: on=shm
 * test: on=shm args="1 both"
 * test: on=shm args="38 one"
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "selftests/core/support/job.h"

#define ROUNDS 1500
#define MAX_BURST 6
#define MAX_SIZE (MIB + 3)
#define LONG_BURST 3000
#define GUARD 0x5a

static const size_t limits[] = { 1, 8, 24, 56, 128, 512, 16 * KIB, 64 * KIB, 256 * KIB, MIB };
static uint8_t out[MAX_BURST][MAX_SIZE + 64], in[MAX_BURST][MAX_SIZE + 64];
/* Both ranks draw the same numbers. */
static unsigned int seed = 1;

struct burst {
	int count;
	size_t sizes[MAX_BURST], shift;
	uint64_t first_tag;
};

static void forbid_copies(int error)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK_OK(
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program));
}

static struct burst draw_burst(uint64_t first_tag)
{
	struct burst burst = { .count = 1, .first_tag = first_tag };
	size_t choices = rand_r(&seed) % 8 ? 7 : sizeof(limits) / sizeof(*limits);

	if (rand_r(&seed) % 2)
		burst.count += rand_r(&seed) % MAX_BURST;
	burst.shift = rand_r(&seed) % 63;
	for (int i = 0; i < burst.count; i++) {
		burst.sizes[i] = limits[rand_r(&seed) % choices] - 1;
		burst.sizes[i] += rand_r(&seed) % 3;
	}
	return burst;
}

static void start_sends(const struct burst *burst, struct kmpi_request **requests)
{
	for (int i = 0; i < burst->count; i++) {
		uint64_t tag = burst->first_tag + i;
		struct kmpi_data data = paint(out[i] + burst->shift, burst->sizes[i], tag);

		CHECK_OK(kmpi_isend(world, !rank, tag, &data, 0, &requests[i]));
	}
}

/* Any tag matches, so only the order of arrival can make the tags right. */
static void receive(const struct burst *burst)
{
	for (int i = 0; i < burst->count; i++) {
		uint8_t *base = in[i] + burst->shift / 2;
		struct kmpi_data room = bytes_at(base, MAX_SIZE);
		struct kmpi_status status;

		base[burst->sizes[i]] = GUARD;
		CHECK_OK(kmpi_recv(world, !rank, KMPI_ANY_TAG, &room, &status));
		CHECK_EQ(status.tag, burst->first_tag + i);
		CHECK_EQ(status.size, burst->sizes[i]);
		CHECK(is_painted(base, status.size, status.tag));
		CHECK_EQ(base[status.size], GUARD);
	}
}

/* Mostly the ranks take turns. Sometimes one speaks again, or both do at once. */
static void converse(void)
{
	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct burst burst = draw_burst(round * MAX_BURST);
		struct kmpi_request *requests[MAX_BURST];
		int twist = rand_r(&seed) % 6, speaker = (int)(round + (twist == 0)) % 2;
		bool sends = twist == 1 || rank == speaker;

		if (sends)
			start_sends(&burst, requests);
		if (twist == 1 || !sends)
			receive(&burst);
		for (int i = 0; sends && i < burst.count; i++)
			finish(requests[i]);
	}
}

static void overrun_ring(size_t size)
{
	struct kmpi_data room = bytes_at(in[0], size);
	struct kmpi_status status;

	for (uint64_t tag = 0; tag < LONG_BURST; tag++) {
		struct kmpi_data data = paint(out[0], size, tag);

		CHECK_OK(kmpi_send(world, !rank, tag, &data, 0));
	}
	for (uint64_t tag = 0; tag < LONG_BURST; tag++) {
		CHECK_OK(kmpi_recv(world, !rank, KMPI_ANY_TAG, &room, &status));
		CHECK_EQ(status.tag, tag);
		CHECK(is_painted(in[0], size, tag));
	}
}

int main(int argc, char **argv)
{
	join();
	if (argc == 3 && (rank == 0 || !strcmp(argv[2], "both")))
		forbid_copies((int)strtol(argv[1], NULL, 10));
	converse();
	overrun_ring(8);
	overrun_ring(3000);
	return kmpi_finalize(context);
}
