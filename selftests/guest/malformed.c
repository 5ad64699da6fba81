// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Bad descriptors, addresses, ioctls, sockets and frames: each gets an error, and harms nothing.
 *
 * links: selftests/guest/support/ends.c
 */
#include <fcntl.h>
#include <sys/socket.h>

#include "selftests/guest/support/fixture.h"

#define BIG KMPI_MIB(2)

static bool still_works(void)
{
	char text[6] = "";

	return !pair_transfer(&pair, "still", text, sizeof(text)) && !strcmp(text, "still");
}

#define ERROR_OF(...)                                                                       \
	({                                                                                  \
		struct kmpi_descriptor it = describe(a, 9, KMPI_OP_SEND, 9, "12345678", 8); \
		__VA_ARGS__;                                                                \
		end_push(a, &it);                                                           \
		pair_wait(&pair, a, 9);                                                     \
	})

TEST_F(linked, malformed_descriptor_completes_with_an_error)
{
	static const u64 junk[16] = { sizeof(junk), 8, 8, 1000 };

	EXPECT_EQ(ERROR_OF(it.kind = 3), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.flags = 2), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.op.code = KMPI_OP_COUNT), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.op.peer = 3), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.op.peer = -2), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.flags = KMPI_DESCRIPTOR_F_CLAIM), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.flags = KMPI_DESCRIPTOR_F_CLAIM, it.claim_chunk = 99), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.layout = (uintptr_t)junk, it.layout_bytes = sizeof(junk)), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.layout = (uintptr_t)junk, it.layout_bytes = U64_MAX), -EINVAL);
	EXPECT_EQ(ERROR_OF(it.layout = (uintptr_t)UNMAPPED, it.layout_bytes = 128), -EFAULT);
	EXPECT_EQ(ERROR_OF(it.kind = KMPI_DESCRIPTOR_SEND_INLINE, it.address = KMPI_SEND_AREA - 7),
		  -EINVAL);
	EXPECT_EQ(
		ERROR_OF(it.kind = KMPI_DESCRIPTOR_SEND_INLINE, it.address = 0, it.size = U64_MAX),
		-EINVAL);
	EXPECT_TRUE(still_works());
}

TEST_F(linked, id_that_is_in_use_or_too_large_is_refused)
{
	end_receive(a, 9, NULL, 0);
	end_receive(a, KMPI_MAX_ID, NULL, 0);

	EXPECT_EQ(ERROR_OF((void)0), -EBUSY);
	EXPECT_EQ(a->stray_completions, 1U);
}

TEST_F(linked, error_waits_for_room_in_the_completion_ring)
{
	for (u32 i = 0; i < KMPI_COMPLETIONS + 10; i++)
		end_push(a, &(struct kmpi_descriptor){ .kind = 9, .id = MAX_IDS });
	end_ring(a);

	EXPECT_EQ(a->shared->descriptor_tail - a->shared->descriptor_head, 10U);
	AWAIT(a->stray_completions == KMPI_COMPLETIONS + 10, end_poll(a));
}

TEST_F(linked, bad_address_fails_its_message_and_no_link)
{
	static const u64 sizes[] = { 8, 20000, 100000, BIG };
	void *kernel = (void *)0xffffffff81000000ULL;
	u8 *good = map_bytes(BIG, 1), *holed = map_bytes(BIG + 4096, 1);

	mprotect(holed + BIG, 4096, PROT_NONE);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		void *bad[] = { UNMAPPED, kernel, (void *)-4L, holed + BIG - sizes[i] + 4 };

		for (size_t n = 0; n < ARRAY_SIZE(bad); n++) {
			EXPECT_EQ(pair_transfer(&pair, bad[n], good, sizes[i]), -EFAULT);
			EXPECT_EQ(b->operations[1].result.error, -EFAULT);
			/* A small payload that is matched on arrival is the library's to copy. */
			if (sizes[i] > KMPI_MAX_INLINE_RECEIVE)
				EXPECT_EQ(pair_transfer(&pair, good, bad[n], sizes[i]), -EFAULT);
		}
	}
	EXPECT_EQ(a->links_down + b->links_down, 0U);
	EXPECT_TRUE(still_works());
}

TEST_F(linked, read_only_buffer_is_never_written)
{
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	mprotect(to, BIG, PROT_READ);

	EXPECT_EQ(pair_transfer(&pair, from, to, BIG), -EFAULT);
	EXPECT_EQ(memcmp(to, map_bytes(BIG, 0), BIG), 0);
}

static int error_of(int result)
{
	return result < 0 ? errno : 0;
}

static int setup_error(int fd, struct kmpi_setup setup)
{
	return error_of(ioctl(fd, KMPI_IOC_SETUP, &setup));
}

TEST(bad_setup_is_refused)
{
	const struct kmpi_setup good = { .ranks = 2, .wire_version = KMPI_WIRE_VERSION };
	struct kmpi_setup bad = good;
	int fd = open(KMPI_DEVICE, O_RDWR);

	EXPECT_EQ(ioctl(fd, KMPI_IOC_VERSION, 0), KMPI_UAPI_VERSION);
	EXPECT_EQ(error_of(ioctl(fd, KMPI_IOC_DOORBELL, 0)), EBADFD);
	EXPECT_EQ(error_of(ioctl(fd, _IO(KMPI_IOC_TYPE, 0), 0)), ENOTTY);
	EXPECT_EQ(error_of(ioctl(fd, KMPI_IOC_SETUP, UNMAPPED)), EFAULT);
	EXPECT_EQ(setup_error(fd, (struct kmpi_setup){ .ranks = 2 }), EPROTONOSUPPORT);
	bad.overridden = TUNABLE_BIT(max_fragment);
	EXPECT_EQ(setup_error(fd, bad), EINVAL);
	bad = good;
	bad.ranks = KMPI_MAX_RANKS + 1;
	EXPECT_EQ(setup_error(fd, bad), EINVAL);
	EXPECT_EQ(setup_error(fd, good), 0);
	EXPECT_EQ(setup_error(fd, good), EBUSY);
}

TEST_F(linked, bad_mapping_or_provider_is_refused)
{
	struct kmpi_provider_call call = { .kind = KMPI_PROVIDER_COUNT };
	size_t size = sizeof(struct kmpi_rings);

	EXPECT_EQ(mmap(NULL, size, PROT_READ, MAP_PRIVATE, a->fd, 0), MAP_FAILED);
	EXPECT_EQ(mmap(NULL, 2 * size, PROT_READ, MAP_SHARED, a->fd, 0), MAP_FAILED);
	EXPECT_EQ(mmap(NULL, size, PROT_READ, MAP_SHARED, a->fd, 4096), MAP_FAILED);
	EXPECT_EQ(mmap(NULL, 4096, PROT_READ, MAP_SHARED, a->fd, KMPI_CLAIM_OFFSET(0)), MAP_FAILED);
	EXPECT_EQ(mremap(a->shared, size, 2 * size, MREMAP_MAYMOVE), MAP_FAILED);
	EXPECT_EQ(error_of(ioctl(a->fd, KMPI_IOC_PROVIDER, &call)), EINVAL);
}

TEST_F(linked, only_a_connected_tcp_socket_of_ones_own_is_adopted)
{
	int fds[2], copy;

	EXPECT_EQ(end_adopt(a, 999, 2, 0), -EBADF);
	EXPECT_EQ(end_adopt(a, open("/dev/null", O_RDONLY), 2, 0), -ENOTSOCK);
	EXPECT_EQ(end_adopt(a, socket(AF_INET, SOCK_DGRAM, 0), 2, 0), -EPROTOTYPE);
	EXPECT_EQ(end_adopt(a, socket(AF_UNIX, SOCK_STREAM, 0), 2, 0), -EPROTOTYPE);
	EXPECT_EQ(end_adopt(a, socket(AF_INET, SOCK_STREAM, 0), 2, 0), -ENOTCONN);
	connect_sockets(fds);
	copy = dup(fds[0]);
	EXPECT_EQ(end_adopt(a, fds[0], 2, 0), -EBUSY);
	EXPECT_EQ(end_adopt(a, fds[1], 3, 0), -EINVAL);
	EXPECT_EQ(end_adopt(a, copy, 1, 0), -EEXIST);
	EXPECT_TRUE(still_works());
}

/* Gives `b` a link to rank 2, and returns the plain socket at its other end. */
static int play_peer(u32 link)
{
	int fds[2];

	connect_sockets(fds);
	CHECK_OK(end_adopt(b, fds[0], 2, link));
	end_poll(b);
	return fds[1];
}

TEST_F(linked, malformed_frame_closes_that_link_alone)
{
	const struct kmpi_header frames[] = {
		{ .type = KMPI_FRAME_EAGER, .version = KMPI_WIRE_VERSION + 1 },
		{ .type = KMPI_FRAME_TYPE_COUNT, .version = KMPI_WIRE_VERSION },
		{ .type = KMPI_FRAME_EAGER,
		  .version = KMPI_WIRE_VERSION,
		  .size = cpu_to_le32(U32_MAX) },
		{ .type = KMPI_FRAME_ACK, .version = KMPI_WIRE_VERSION, .acked = cpu_to_le32(5) },
		{ .type = KMPI_FRAME_DATA, .version = KMPI_WIRE_VERSION, .size = cpu_to_le32(8) },
		{ .type = KMPI_FRAME_MATCHED,
		  .version = KMPI_WIRE_VERSION,
		  .handle = cpu_to_le32(3) },
	};

	for (u32 i = 0; i < ARRAY_SIZE(frames); i++) {
		int fd = play_peer(2 * i);

		ASSERT_EQ(write(fd, &frames[i], KMPI_LONG_HEADER), (ssize_t)KMPI_LONG_HEADER);
		AWAIT(b->links_down > i, end_poll(b));
		EXPECT_EQ(b->last_event.peer, 2);
		EXPECT_EQ(b->last_event.error, -EPROTO);
		close(fd);
	}
	EXPECT_EQ(a->links_down, 0U);
	EXPECT_TRUE(still_works());
}

/* The peer's socket has no room for all of these, and would get the rest from a reused buffer. */
TEST_F(linked, ack_of_frames_that_are_still_queued_closes_the_link)
{
	const u32 count = 8, size = 60000;
	struct kmpi_descriptor send = describe(b, 1, KMPI_OP_SEND, 1, map_bytes(size, 1), size);
	struct kmpi_header ack = { .type = KMPI_FRAME_ACK,
				   .version = KMPI_WIRE_VERSION,
				   .acked = cpu_to_le32(count) };
	int fd = play_peer(0);

	for (send.op.peer = 2; send.id <= count; send.id++)
		end_push(b, &send);
	end_ring(b);
	ASSERT_EQ(end_stats(b).bytes_spliced, (u64)count * size);
	ASSERT_EQ(write(fd, &ack, KMPI_SHORT_HEADER), (ssize_t)KMPI_SHORT_HEADER);
	AWAIT(b->links_down || b->operations[count].is_done, end_poll(b));

	EXPECT_FALSE(b->operations[count].is_done);
	EXPECT_EQ(b->last_event.error, -EPROTO);
}

TEST_F(linked, urgent_data_closes_the_link)
{
	int fd = play_peer(0);

	ASSERT_EQ(send(fd, "!", 1, MSG_OOB), 1);
	AWAIT(b->links_down, end_poll(b));

	EXPECT_EQ(b->last_event.error, -EPROTO);
}

TEST_F(linked, frame_may_be_split_at_any_byte_and_outlives_its_link)
{
	struct kmpi_header header = { .type = KMPI_FRAME_EAGER,
				      .version = KMPI_WIRE_VERSION,
				      .size = cpu_to_le32(8),
				      .message.tag = cpu_to_le64(1) };
	char frame[KMPI_SHORT_HEADER + 8], text[8];
	int fd = play_peer(0);

	memcpy(frame, &header, KMPI_SHORT_HEADER);
	memcpy(frame + KMPI_SHORT_HEADER, "in bits", 8);
	for (size_t cut = 1; cut < sizeof(frame); cut++) {
		ASSERT_EQ(write(fd, frame, cut), (ssize_t)cut);
		end_ring(b);
		ASSERT_GT(write(fd, frame + cut, sizeof(frame) - cut), 0);
	}
	shutdown(fd, SHUT_WR);
	AWAIT(b->links_down, end_poll(b));

	for (size_t cut = 1; cut < sizeof(frame); cut++) {
		memset(text, 0, sizeof(text));
		end_receive(b, 1, text, sizeof(text));
		ASSERT_EQ(pair_wait(&pair, b, 1), 0);
		ASSERT_STREQ(text, "in bits");
	}
}

TEST_HARNESS_MAIN
