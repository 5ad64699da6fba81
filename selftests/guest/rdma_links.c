// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * kmpi_rdma.ko between two contexts on one device: admission, pinning, and the device's removal.
 *
 * test: vm=--rdma
 * links: selftests/guest/support/ends.c
 */
#include <arpa/inet.h>
#include <sys/resource.h>

#include "selftests/guest/support/fixture.h"
#include "uapi/rdma.h"

#define OWN_ADDRESS "::ffff:10.0.1.1"
#define BIG KMPI_MIB(3)
#define LINK_ID 100

static int command(struct end *end, u32 code, struct kmpi_rdma_request *request)
{
	struct kmpi_provider_call call = { KMPI_PROVIDER_RDMA, code, (uintptr_t)request };

	return ioctl(end->fd, KMPI_IOC_PROVIDER, &call) ? -errno : 0;
}

static struct kmpi_rdma_request request_at(const char *address)
{
	struct kmpi_rdma_request request = { .config = { .id = LINK_ID, .priority = 1 } };

	CHECK_EQ(inet_pton(AF_INET6, address, request.local), 1);
	return request;
}

static struct kmpi_rdma_request invite(void)
{
	struct kmpi_rdma_request request = request_at(OWN_ADDRESS);

	CHECK_OK(command(b, KMPI_RDMA_LISTEN, &request));
	request.config.peer = 1;
	return request;
}

/* Returns 0 if the link came up. */
static int dial(struct kmpi_rdma_request *request)
{
	a->last_event.link = 0;
	CHECK_OK(command(a, KMPI_RDMA_CONNECT, request));
	AWAIT(a->last_event.link == request->config.id, pair_poll(&pair));
	return a->last_event.error;
}

/* Beside the pair's TCP link, which it outranks. */
static struct kmpi_rdma_request add_rdma_link(void)
{
	struct kmpi_rdma_request request = invite();

	CHECK_OK(dial(&request));
	AWAIT(b->last_event.kind == KMPI_EVENT_LINK_UP, pair_poll(&pair));
	return request;
}

static bool transfers_whole(u64 size, u32 from_offset, u32 to_offset)
{
	u8 *from = map_bytes(size + from_offset, size), *to = map_bytes(size + to_offset + 1, 0);

	return !pair_transfer(&pair, from + from_offset, to + to_offset, size) &&
	       !memcmp(from + from_offset, to + to_offset, size) && !to[to_offset + size] &&
	       (!to_offset || !to[to_offset - 1]);
}

static void reopen_with_memlock(rlim_t bytes)
{
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }));
	pair_close(&pair);
	pair_open(&pair, NULL);
}

TEST_F(linked, bad_requests_are_refused)
{
	struct kmpi_rdma_request request = request_at(OWN_ADDRESS);
	struct kmpi_rdma_request loopback = request_at("::ffff:127.0.0.1"), any = request_at("::");

	EXPECT_EQ(command(a, KMPI_RDMA_PROBE, &request), 0);
	EXPECT_EQ(command(a, KMPI_RDMA_PROBE, &loopback), -EADDRNOTAVAIL);
	EXPECT_EQ(command(a, KMPI_RDMA_LISTEN, &any), -EADDRNOTAVAIL);
	EXPECT_EQ(command(a, KMPI_RDMA_LISTEN, UNMAPPED), -EFAULT);
	EXPECT_EQ(command(a, KMPI_RDMA_CONNECT + 1, &request), -EINVAL);
	request.config.peer = 3;
	EXPECT_EQ(command(a, KMPI_RDMA_LISTEN, &request), -EINVAL);
}

TEST_F(linked, token_admits_one_connection)
{
	struct kmpi_rdma_request request = invite();

	request.invitation.token[0] ^= 1;
	EXPECT_EQ(dial(&request), -ECONNREFUSED);

	request = add_rdma_link();
	request.config.id += 2;
	EXPECT_EQ(dial(&request), -ECONNREFUSED);
}

TEST_F(linked, long_message_is_written_in_place_and_then_unpinned)
{
	add_rdma_link();

	EXPECT_TRUE(transfers_whole(BIG + 5, 3, 4001));

	AWAIT(pinned_pages() == self->pins, pair_poll(&pair));
	EXPECT_GE(end_stats(a).bytes_rdma_direct, BIG / 2);
	EXPECT_EQ(read_field("/proc/self/status", "VmPin:"), 0U);
}

/* Once `first` is done only the other end is driven, so a region that `first` still had would stay. */
static bool ends_unpinned(struct end *first, struct end *other)
{
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	add_rdma_link();
	end_receive(b, 1, to, BIG);
	end_send(a, 1, from, BIG);
	AWAIT(first->operations[1].is_done, pair_poll(&pair));
	AWAIT(!read_field("/proc/self/status", "VmPin:"), end_poll(other));
	return !memcmp(from, to, BIG);
}

TEST_F(linked, receive_completes_only_once_its_key_is_invalid)
{
	EXPECT_TRUE(ends_unpinned(b, a));
}

TEST_F(linked, send_completes_only_once_its_pages_are_unpinned)
{
	EXPECT_TRUE(ends_unpinned(a, b));
}

TEST_F(linked, sizes_around_a_packet_and_a_region_arrive_whole)
{
	add_rdma_link();

	for (u64 edge = KMPI_KIB(16); edge <= KMPI_KIB(128); edge *= 2)
		for (u64 size = edge - 48; size <= edge + 8; size += 8)
			EXPECT_TRUE(transfers_whole(size, size % 4096, size * 7 % 4096));
	EXPECT_GE(end_stats(a).bytes_rdma, KMPI_MIB(1));
}

TEST_F(linked, any_size_fits_a_small_memlock_limit)
{
	reopen_with_memlock(KMPI_KIB(600));
	add_rdma_link();
	EXPECT_TRUE(transfers_whole(BIG, 0, 0));

	reopen_with_memlock(KMPI_KIB(64));
	add_rdma_link();
	EXPECT_TRUE(transfers_whole(BIG, 0, 0));
	EXPECT_GE(end_stats(a).bytes_rdma, BIG / 2);
	EXPECT_EQ(end_stats(a).bytes_rdma_direct, 0U);
}

TEST_F(linked, hole_in_a_buffer_fails_only_its_message)
{
	u8 *whole = map_bytes(BIG, 1), *holed = map_bytes(BIG, 2);

	add_rdma_link();
	CHECK_OK(mprotect(holed + BIG / 2, 4096, PROT_NONE));

	EXPECT_EQ(pair_transfer(&pair, whole, holed, BIG), -EFAULT);
	EXPECT_EQ(pair_transfer(&pair, holed, whole, BIG), -EFAULT);
	EXPECT_TRUE(transfers_whole(BIG, 0, 0));
}

/* Nobody drives the contexts during the removal, as if their ranks were stopped. */
TEST_F(linked, device_goes_without_the_owner_and_tcp_takes_over)
{
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	add_rdma_link();
	end_receive(b, 1, to, BIG);
	end_send(a, 1, from, BIG);
	AWAIT(end_stats(a).bytes_rdma_direct, pair_poll(&pair));
	invite();

	/* NOLINTNEXTLINE(bugprone-command-processor): the command is fixed */
	CHECK_OK(system("rdma link delete rxe1 && rdma link add rxe1 type rxe netdev eth1"));

	EXPECT_EQ(pair_wait(&pair, a, 1), 0);
	EXPECT_EQ(pair_wait(&pair, b, 1), 0);
	EXPECT_EQ(memcmp(from, to, BIG), 0);
	EXPECT_GE(end_stats(a).failovers, 1U);
}

TEST_HARNESS_MAIN
