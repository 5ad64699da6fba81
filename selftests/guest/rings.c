// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The module's rings and its TCP link, used as intended.
 *
 * links: selftests/guest/support/ends.c
 * libs: -luring
 */
#include <liburing.h>
#include <poll.h>
#include <sys/socket.h>

#include "selftests/guest/support/fixture.h"
#include "uapi/layout.h"

#define BIG KMPI_MIB(4)

static bool is_readable(const struct end *end, int timeout_ms)
{
	struct pollfd wanted = { .fd = end->fd, .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) == 1;
}

/* Ticks stop once a context has been idle for two of them. */
static void settle(void)
{
	for (double quiet_since = now_s(); now_s() < quiet_since + 0.3; usleep(1000)) {
		if (a->shared->needs_doorbell || b->shared->needs_doorbell)
			quiet_since = now_s();
		pair_poll(&pair);
	}
}

TEST_F(linked, small_message_completes_with_no_call_by_the_receiver)
{
	char text[8] = "";

	end_receive(b, 1, text, sizeof(text));
	end_ring(b);
	end_send_inline(a, 1, 0, "hello", 6);
	end_ring(a);
	AWAIT(b->operations[1].is_done, end_reap(b));

	EXPECT_STREQ(text, "hello");
	EXPECT_EQ(b->operations[1].inline_size, 6U);
	EXPECT_EQ(end_stats(b).frames_on_arrival, 1U);
}

TEST_F(linked, burst_is_one_transmission)
{
	u64 values[64] = {};

	for (u64 i = 0; i < 64; i++) {
		end_receive(b, i, &values[i], sizeof(i));
		end_send_inline(a, i, i * sizeof(i), &i, sizeof(i));
	}
	end_ring(b);
	end_ring(a);

	EXPECT_EQ(end_stats(a).transmissions, 1U);
	for (u32 i = 0; i < 64; i++) {
		EXPECT_EQ(pair_wait(&pair, b, i), 0);
		EXPECT_EQ(values[i], i);
	}
}

TEST_F(linked, every_size_and_alignment_arrives_whole)
{
	u8 *from = map_bytes(BIG + 8192, 1), *to = map_bytes(BIG + 8192, 0);
	u64 seed = 2;

	for (int i = 0; i < 120; i++) {
		u64 size = (1ULL << i % 23) + (i < 69 ? i / 23 - 1ULL : next_random(&seed) % 4096);
		u8 *source = from + next_random(&seed) % 4096,
		   *sink = to + next_random(&seed) % 4000;
		u8 guard = ~source[size];

		sink[size] = guard;
		ASSERT_EQ(pair_transfer(&pair, source, sink, size), 0);
		ASSERT_EQ(memcmp(source, sink, size), 0);
		ASSERT_EQ(sink[size], guard);
	}
}

TEST_F(linked, long_messages_are_spliced)
{
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	ASSERT_EQ(pair_transfer(&pair, from, to, BIG), 0);

	EXPECT_EQ(end_stats(a).bytes_spliced, BIG);
	EXPECT_EQ(end_stats(a).bytes_copied, 0U);
	EXPECT_EQ(end_stats(b).messages_matched, 1U);
	EXPECT_EQ(end_stats(b).match_acks, 1U);
}

TEST_F(linked, copy_that_a_socket_still_holds_is_not_reused)
{
	enum {
		SIZE = 20000
	};
	struct kmpi_header ack = { .version = KMPI_WIRE_VERSION, .acked = cpu_to_le32(1) };
	static u8 frame[KMPI_SHORT_HEADER + SIZE];
	u8 *first = map_bytes(SIZE, 1), *to = map_bytes(SIZE, 0);
	int fds[2];

	connect_sockets(fds);
	ASSERT_EQ(end_adopt(a, fds[0], 2, 0), 0);
	a->peer = 2;
	end_send(a, 2, first, SIZE);
	ASSERT_EQ(pair_wait(&pair, a, 2), 0);
	ASSERT_EQ(write(fds[1], &ack, KMPI_SHORT_HEADER), (ssize_t)KMPI_SHORT_HEADER);
	pair_poll(&pair);
	a->peer = 1;
	ASSERT_EQ(pair_transfer(&pair, map_bytes(SIZE, 2), to, SIZE), 0);

	ASSERT_EQ(recv(fds[1], frame, sizeof(frame), MSG_WAITALL), (ssize_t)sizeof(frame));
	EXPECT_EQ(memcmp(frame + KMPI_SHORT_HEADER, first, SIZE), 0);
}

TEST_F(linked, full_socket_resumes_at_any_byte)
{
	enum {
		COUNT = 2000,
		MOST = 3000
	};
	u8 *from = map_bytes((size_t)COUNT * MOST, 1), *to = map_bytes((size_t)COUNT * MOST, 0);

	for (size_t i = 0; i < COUNT; i++)
		end_send(a, i, from + i * MOST, MOST - i);
	end_ring(a);
	for (size_t i = 0; i < COUNT; i++)
		end_receive(b, i, to + i * MOST, MOST);

	for (size_t i = 0; i < COUNT; i++) {
		ASSERT_EQ(pair_wait(&pair, b, i), 0);
		ASSERT_EQ(memcmp(from + i * MOST, to + i * MOST, MOST - i), 0);
	}
}

TEST_F(linked, full_completion_ring_and_area_lose_nothing)
{
	enum {
		COUNT = 3 * KMPI_COMPLETIONS,
		SIZE = 100
	};
	u8 *from = map_bytes((size_t)COUNT * SIZE, 1), *to = map_bytes((size_t)COUNT * SIZE, 0);

	for (size_t i = 0; i < COUNT; i++)
		end_receive(b, i, to + i * SIZE, SIZE);
	end_ring(b);
	for (size_t i = 0; i < COUNT; i++) {
		end_send(a, i, from + i * SIZE, SIZE);
		if (i % 32 == 0)
			end_poll(a);
	}

	EXPECT_EQ(pair_wait(&pair, b, COUNT - 1), 0);
	for (size_t i = 0; i < COUNT; i++)
		ASSERT_TRUE(b->operations[i].is_done);
	EXPECT_EQ(memcmp(from, to, (size_t)COUNT * SIZE), 0);
}

TEST_F(linked, inline_send_without_room_is_held_and_reported)
{
	struct kmpi_setup wishes = { .overridden = TUNABLE_BIT(free_list_max),
				     .tunables.free_list_max = 1 };
	u64 values[4] = {};

	pair_close(&pair);
	pair_open(&pair, &wishes);
	for (u64 i = 0; i < 4; i++)
		end_send_inline(a, i, i * sizeof(i), &i, sizeof(i));
	end_ring(a);
	EXPECT_GT(a->shared->held_sends, 0U);
	memset(a->shared->send_area, 0xff, sizeof(values));

	for (u32 i = 0; i < 4; i++) {
		end_receive(b, i, &values[i], sizeof(u64));
		EXPECT_EQ(pair_wait(&pair, b, i), 0);
		EXPECT_EQ(values[i], i);
	}
	EXPECT_EQ(a->shared->held_sends, 0U);
}

/* One block to an element, so that the extent is the stride. */
static void push_strided(struct end *end, enum kmpi_opcode code, const u8 *first, s64 block,
			 s64 stride, u64 count)
{
	static union {
		struct kmpi_layout head;
		u8 room[sizeof(struct kmpi_layout) + sizeof(struct kmpi_shape)];
	} layout;
	struct kmpi_descriptor descriptor = describe(end, 1, code, 1, first, block * count);

	layout.head = (struct kmpi_layout){ sizeof(layout), block, stride, 1 };
	layout.head.shapes[0] = (struct kmpi_shape){
		.size = block, .high = block, .table = sizeof(layout), .depth = 1
	};
	descriptor.layout = (uintptr_t)&layout;
	descriptor.layout_bytes = sizeof(layout);
	end_push(end, &descriptor);
	end_ring(end);
	memset(&layout, 0xff, sizeof(layout));
}

TEST_F(linked, strided_blocks_of_any_size_go_either_way)
{
	static const s64 blocks[] = { 1, 3, 4, 8, 12, 16, 24, 37, 128, 1000 };
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		s64 block = blocks[i], count = 150001 / block;
		u8 *last = to + (count - 1) * (block + 1);

		memset(to, 0, count * (block + 1));
		push_strided(b, KMPI_OP_RECEIVE, last, block, -block - 1, count);
		push_strided(a, KMPI_OP_SEND, from, block, 3 * block, count);
		ASSERT_EQ(pair_wait(&pair, a, 1), 0);
		ASSERT_EQ(pair_wait(&pair, b, 1), 0);
		for (s64 n = 0; n < count; n++) {
			CHECK_OK(memcmp(last - n * (block + 1), from + n * 3 * block, block));
			CHECK_EQ(last[block - n * (block + 1)], 0);
		}
	}
}

TEST_F(linked, strided_send_that_ends_in_a_hole_fails_at_both_ends)
{
	u8 *from = map_bytes(BIG, 1), *to = map_bytes(BIG, 0);

	pair.reconnects = true;
	mprotect(from + BIG - 4096, 4096, PROT_NONE);
	end_receive(b, 1, to, BIG);
	push_strided(a, KMPI_OP_SEND, from, 8, 16, BIG / 16);

	EXPECT_EQ(pair_wait(&pair, a, 1), -EFAULT);
	EXPECT_EQ(pair_wait(&pair, b, 1), -EFAULT);
	EXPECT_EQ(pair_transfer(&pair, from, to, BIG / 2), 0);
}

TEST_F(linked, cancel_withdraws_a_receive)
{
	end_receive(b, 7, NULL, 0);
	end_push(b, &(struct kmpi_descriptor){ .kind = KMPI_DESCRIPTOR_CANCEL, .id = 7 });

	EXPECT_EQ(pair_wait(&pair, b, 7), -ECANCELED);
}

TEST_F(linked, lost_claim_passes_the_message_to_the_next_receive)
{
	u64 *words = mmap(NULL, KMPI_CLAIM_WORDS(1) * sizeof(u64), PROT_READ | PROT_WRITE,
			  MAP_SHARED, b->fd, KMPI_CLAIM_OFFSET(1));

	ASSERT_NE(words, MAP_FAILED);
	for (u32 id = 0; id < 2; id++) {
		struct kmpi_descriptor descriptor = describe(b, id, KMPI_OP_RECEIVE, 5, NULL, 0);

		descriptor.flags = KMPI_DESCRIPTOR_F_CLAIM;
		descriptor.claim_chunk = 1;
		descriptor.claim_index = id;
		end_push(b, &descriptor);
	}
	words[0] = 1;
	end_send(a, 5, NULL, 0);

	EXPECT_EQ(pair_wait(&pair, b, 0), -EALREADY);
	EXPECT_EQ(pair_wait(&pair, b, 1), 0);
	EXPECT_EQ(words[1], 1U);
	munmap(words, KMPI_CLAIM_WORDS(1) * sizeof(u64));
}

static int run_on_window(enum kmpi_opcode code, u8 width, u64 offset, void *buffer, u64 size)
{
	struct kmpi_descriptor descriptor = describe(a, 1, code, 0, buffer, size);

	descriptor.op.atomic = width ? KMPI_OP_ATOMIC_ADD : 0;
	descriptor.op.width = width;
	descriptor.op.window.key = 99;
	descriptor.op.window.offset = offset;
	descriptor.op.window.operand = width;
	end_push(a, &descriptor);
	return pair_wait(&pair, a, 1);
}

TEST_F(linked, peer_reaches_a_window_and_nothing_beside_it)
{
	u64 memory[4] = { 10, 20, 30, 40 }, word = 77;
	struct kmpi_descriptor expose = describe(b, 1, KMPI_OP_EXPOSE, 0, memory, 24);

	expose.op.window.key = 99;
	end_push(b, &expose);
	ASSERT_EQ(pair_wait(&pair, b, 1), 0);

	EXPECT_EQ(run_on_window(KMPI_OP_ATOMIC, 8, 0, NULL, 0), 0);
	EXPECT_EQ(a->operations[1].result.tag, 10U);
	EXPECT_EQ(run_on_window(KMPI_OP_ATOMIC, 4, 8, NULL, 0), 0);
	EXPECT_EQ(run_on_window(KMPI_OP_PUT, 0, 16, &word, 8), 0);
	EXPECT_EQ(run_on_window(KMPI_OP_GET, 0, 0, &word, 8), 0);
	EXPECT_EQ(run_on_window(KMPI_OP_GET, 0, 17, &word, 8), -ERANGE);
	EXPECT_EQ(run_on_window(KMPI_OP_ATOMIC, 8, 24, NULL, 0), -ERANGE);
	EXPECT_EQ(word, 18U);
	EXPECT_EQ(memcmp(memory, (u64[]){ 18, 24, 77, 40 }, sizeof(memory)), 0);
}

TEST_F(linked, idle_context_is_silent_and_a_message_wakes_its_sleeper)
{
	pid_t child;
	int fds[2];

	connect_sockets(fds);
	ASSERT_EQ(end_adopt(b, fds[0], 2, 0), 0);
	end_receive(b, 1, NULL, 0);
	settle();
	b->shared->wants_wakeup = 1;
	EXPECT_FALSE(is_readable(b, 250));

	child = fork();
	if (!child) {
		struct kmpi_header header = { .type = KMPI_FRAME_EAGER,
					      .version = KMPI_WIRE_VERSION,
					      .message.tag = cpu_to_le64(1) };

		usleep(50000);
		_exit(write(fds[1], &header, KMPI_SHORT_HEADER) < 0);
	}

	EXPECT_TRUE(is_readable(b, PATIENCE_S * 1000));
	EXPECT_EQ(pair_wait(&pair, b, 1), 0);
	waitpid(child, NULL, 0);
}

static int run_command(struct io_uring *uring, u32 command)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(uring);
	struct io_uring_cqe *answer;
	int result;

	io_uring_prep_rw(IORING_OP_URING_CMD, entry, a->fd, NULL, 0, 0);
	entry->cmd_op = command;
	CHECK_EQ(io_uring_submit(uring), 1);
	CHECK_OK(io_uring_wait_cqe(uring, &answer));
	result = answer->res;
	io_uring_cqe_seen(uring, answer);
	return result;
}

TEST_F(linked, doorbell_is_an_io_uring_command)
{
	struct io_uring uring;

	ASSERT_EQ(io_uring_queue_init(4, &uring, 0), 0);
	end_send(a, 1, "text", 4);

	EXPECT_EQ(run_command(&uring, KMPI_IOC_STATS), -ENOTTY);
	EXPECT_EQ(run_command(&uring, KMPI_IOC_DOORBELL), 0);
	end_reap(a);
	EXPECT_TRUE(a->operations[1].is_done);
	io_uring_queue_exit(&uring);
}

TEST_F(linked, goodbye_closes_the_link_with_no_failover)
{
	struct kmpi_descriptor goodbye = describe(a, 2, KMPI_OP_CLOSE_PEER, 0, NULL, 0);
	char text[4];

	end_send(a, 1, "bye", 4);
	end_push(a, &goodbye);
	EXPECT_EQ(pair_wait(&pair, a, 2), 0);
	AWAIT(b->peers_gone, pair_poll(&pair));
	end_receive(b, 1, text, sizeof(text));

	EXPECT_EQ(pair_wait(&pair, b, 1), 0);
	EXPECT_EQ(b->last_event.error, 0);
	EXPECT_EQ(a->links_down + b->links_down, 0U);
}

TEST_HARNESS_MAIN
