// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The embedded TCP link, with the test as its peer.
 *
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * links: lib/link/tcp*.c lib/core/loop.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include <poll.h>

#include "lib/link/tcp.h"
#include "selftests/unit/engine/rig.h"
#include "selftests/unit/support/loopback.h"

/* After the engine's headers, so that it keeps their ARRAY_SIZE. */
#include <kselftest_harness.h>

#define MESSAGES 8
#define MESSAGE_BYTES 60000
#define PATIENCE_MS 10000

static struct node *const node = &rig.nodes[0];
static struct call *last_send;
static struct connection connection;
static struct kmpi_loop loop;
static struct kmpi_tcp *tcp;

/* With no budget for copies, each send waits for its ack. They are more than a peer's socket takes. */
static void start_sends(void)
{
	struct kmpi_tunables tunables = rig_defaults();

	tunables.send_budget = 0;
	rig_start(1, 2, &tunables);
	CHECK_OK(kmpi_loop_init(&loop));
	tcp = kmpi_tcp_create(&node->engine, &loop);
	connection = connect_on_loopback();
	CHECK_OK(kmpi_tcp_adopt(tcp, connection.sender, &(struct kmpi_link_config){ .peer = 1 }));
	for (int i = 0; i < MESSAGES; i++)
		last_send =
			call_start(node, (struct kmpi_op){ .code = KMPI_OP_SEND, .peer = 1 },
				   (struct call_options){ .size = MESSAGE_BYTES, .pattern = 1 });
	rig_flush();
}

static void progress(void)
{
	kmpi_loop_poll(&loop);
	kmpi_tcp_poll(tcp, false);
	rig_flush();
}

static void ack(u32 frames)
{
	struct kmpi_header header = { .type = KMPI_FRAME_ACK,
				      .version = KMPI_WIRE_VERSION,
				      .acked = cpu_to_le32(frames) };

	CHECK_EQ(write(connection.receiver, &header, KMPI_SHORT_HEADER), KMPI_SHORT_HEADER);
	CHECK_EQ(poll(&(struct pollfd){ connection.sender, POLLIN, 0 }, 1, PATIENCE_MS), 1);
	progress();
}

static void read_frames(u32 frames)
{
	for (ssize_t left = frames * (KMPI_SHORT_HEADER + MESSAGE_BYTES); left; progress()) {
		ssize_t taken = recv(connection.receiver, NULL, left, MSG_TRUNC);

		CHECK(taken > 0);
		left -= taken;
	}
}

TEST(ack_of_frames_that_were_read_completes_their_sends)
{
	start_sends();

	read_frames(1);
	ack(1);
	read_frames(MESSAGES - 1);
	ack(MESSAGES);

	EXPECT_TRUE(call_is_done(last_send));
	EXPECT_EQ(node->events[KMPI_EVENT_LINK_DOWN], 0U);
}

TEST(ack_of_frames_that_are_still_queued_closes_the_link)
{
	start_sends();

	ack(MESSAGES);

	EXPECT_FALSE(call_is_done(last_send));
	EXPECT_EQ(node->last_event.error, -EPROTO);
}

TEST_HARNESS_MAIN
