// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The bytes on the wire, and what a malformed frame may and may not do.
 *
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "engine/fixture.h"

/* A header as docs/protocol.md lays it out, with no help from the engine's own structure. */
struct fields {
	u8 type, flags, version;
	u32 size, acked, handle;
	u64 words[4];
};

static u8 *put_number(u8 *bytes, u64 value, int width)
{
	for (; width; width--, value >>= 8)
		*bytes++ = value;
	return bytes;
}

static size_t encode(const struct fields *fields, u8 bytes[KMPI_LONG_HEADER])
{
	u8 *next = put_number(bytes, fields->type | fields->flags << 8, 2);

	next = put_number(next, fields->version ? fields->version : 1, 2);
	next = put_number(next, fields->size, 4);
	next = put_number(next, fields->acked, 4);
	next = put_number(next, fields->handle, 4);
	for (int i = 0; i < 4; i++)
		next = put_number(next, fields->words[i], 8);
	return fields->type >= 12 ? 48 : 32;
}

/* Feeds `b`, as if from `a`. */
static void forge(struct end *end, struct fields fields)
{
	u8 bytes[KMPI_LONG_HEADER];

	kmpi_link_feed(end->other->link, bytes, encode(&fields, bytes));
}

static void check_next_frame(struct end *end, struct fields fields)
{
	u8 expected[KMPI_LONG_HEADER];
	const struct packet *packet;

	rig_flush();
	CHECK(end->packet_count);
	packet = kmpi_list_first(&end->packets, struct packet, list);
	CHECK(!memcmp(packet->bytes, expected, encode(&fields, expected)));
	end_deliver(end, U32_MAX);
}

TEST_F(engine, frames_are_as_documented)
{
	const u64 tag = 0x0102030405060708, from_a = COMM, from_b = 1ULL << 32 | COMM;
	struct end *ba = ab->other;

	send_to(b, a, tag, 5);
	check_next_frame(ba, (struct fields){ 3, .size = 5, .words = { tag, from_b } });
	send_to(a, b, 1, LONG);
	check_next_frame(ab, (struct fields){ 12, 0, 1, 65536, 1, 1, { 1, from_a, LONG } });
	receive(b, 0, 1, LONG);
	check_next_frame(ba, (struct fields){ 4, 0, 1, 0, 1, 1, { LONG, 1 } });
	check_next_frame(ab, (struct fields){ 2, 1, 1, LONG - 65536, 2, 1, { 65536 } });
	check_next_frame(ba, (struct fields){ 0, .acked = 2 });
	start(a, (struct kmpi_op){ KMPI_OP_FLUSH, .peer = 1 });
	check_next_frame(ab, (struct fields){ 10, .acked = 2, .handle = 2 });
	check_next_frame(ba, (struct fields){ 11, .acked = 3, .handle = 2 });
	close_peer(a, b, 0);
	check_next_frame(ab, (struct fields){ 7, 1, .acked = 3 });
}

TEST_F(engine, stream_may_be_split_anywhere_or_nowhere)
{
	u8 stream[1000];
	size_t size = 0;

	send_to(a, b, 1, SHORT);
	send_with(a, b, 2, SHORT, KMPI_OP_F_SYNC);
	send_to(a, b, 3, 0);
	rig_flush();
	for (struct packet *packet; (packet = end_take(ab)); free(packet)) {
		memcpy(stream + size, packet->bytes, packet->size);
		size += packet->size;
	}

	for (size_t split = 0; split <= size; split++) {
		struct call *first, *second, *third;

		restart(3, rig_defaults());
		first = receive(b, 0, ANY_TAG, SHORT);
		CHECK_EQ(kmpi_link_feed(ab->other->link, stream, split), split);
		CHECK_EQ(kmpi_link_feed(ab->other->link, stream + split, size - split),
			 size - split);
		second = receive(b, 0, ANY_TAG, SHORT);
		third = receive(b, 0, ANY_TAG, SHORT);
		rig_flush();
		CHECK_RECEIVED(first, 1, SHORT);
		CHECK_RECEIVED(second, 2, SHORT);
		CHECK_RECEIVED(third, 3, 0);
	}
}

/* As when a sender on this node rewrites its pages between two reads of the first byte. */
TEST_F(engine, header_whose_type_turned_short_cannot_overrun)
{
	static const u8 stream[4096];
	struct kmpi_link *link = ab->other->link;

	link->rx.header = (struct kmpi_header){ .type = KMPI_FRAME_ACK };
	link->header_bytes = KMPI_SHORT_HEADER + 8;

	CHECK_EQ(kmpi_link_feed(link, stream, sizeof(stream)), 0);
	CHECK_EQ(link->error, -EPROTO);
}

/* The handles that busy_target() leaves open at `b`. */
enum {
	RECEIVING = 1,
	OFFERED,
	GETTING,
	FLUSHING
};

static const struct fields malformed[] = {
	{ KMPI_FRAME_ACK, .version = 2 },
	{ .type = KMPI_FRAME_TYPE_COUNT },
	{ KMPI_FRAME_ACK, .size = 1 },
	{ KMPI_FRAME_ACK, .acked = 1000 },
	{ KMPI_FRAME_ACK, .acked = U32_MAX },
	{ KMPI_FRAME_EAGER, .size = KMPI_MAX_PAYLOAD + 1 },
	{ KMPI_FRAME_EAGER, .size = KMPI_MIB(1) }, /* beyond its credit */
	{ KMPI_FRAME_EAGER, .words = { ANY_TAG } },
	{ KMPI_FRAME_EAGER, .words = { 0, 1ULL << 63 } },
	{ KMPI_FRAME_EAGER, .flags = KMPI_FRAME_F_STARVED },
	{ KMPI_FRAME_OFFER, .size = 2, .words = { 0, 0, 1 } },
	{ KMPI_FRAME_OFFER, KMPI_FRAME_F_STARVED, .size = 1, .words = { 0, 0, 1 } },
	{ KMPI_FRAME_DATA, .size = 1, .handle = 0 },
	{ KMPI_FRAME_DATA, .size = 1, .handle = 77 },
	{ KMPI_FRAME_DATA, .size = 1, .handle = OFFERED },
	{ KMPI_FRAME_DATA, .size = 1, .handle = FLUSHING },
	{ KMPI_FRAME_DATA, .size = 0, .handle = RECEIVING },
	{ KMPI_FRAME_DATA, .size = 2, .handle = RECEIVING, .words = { LONG - 1 } },
	{ KMPI_FRAME_DATA, .size = 2, .handle = RECEIVING, .words = { U64_MAX } },
	{ KMPI_FRAME_DATA, .size = SHORT + 1, .handle = GETTING },
	{ KMPI_FRAME_MATCHED, .handle = 77 },
	{ KMPI_FRAME_MATCHED, .handle = RECEIVING },
	{ KMPI_FRAME_MATCHED, .handle = OFFERED, .words = { LONG + 1 } },
	{ KMPI_FRAME_MATCHED, KMPI_FRAME_F_CANCELLED, .handle = OFFERED },
	{ KMPI_FRAME_RESULT, .handle = OFFERED },
	{ KMPI_FRAME_RESULT, .handle = GETTING },
	{ KMPI_FRAME_CREDIT, .words = { 1ULL << 62 } },
	{ .type = KMPI_FRAME_FINISHED },
};

struct target {
	struct call *received, *sent;
	struct end *side;
};

static struct target busy_target(void)
{
	struct target target;

	restart(4096, rig_defaults());
	target.side = cable_add(a, b, 0);
	send_to(a, b, 1, LONG);
	target.received = receive(b, 0, 1, LONG);
	while (!b->engine.stats.match_acks)
		CHECK(rig_step());
	target.sent = send_to(b, a, 2, LONG);
	call_start(b, (struct kmpi_op){ KMPI_OP_GET, .peer = 0 },
		   (struct call_options){ .size = SHORT });
	start(b, (struct kmpi_op){ KMPI_OP_FLUSH, .peer = 0 });
	rig_flush();
	CHECK_EQ(b->engine.next_handle, FLUSHING);
	return target;
}

TEST_F(engine, malformed_frame_closes_its_link_alone_and_loses_nothing)
{
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++) {
		struct target target = busy_target();
		struct call *answer = receive(a, 1, 2, LONG);

		forge(target.side, malformed[i]);
		rig_heal();

		ASSERT_EQ(-EPROTO, target.side->other->close_error) TH_LOG("frame %zu", i);
		CHECK(!ab->is_closed && !ab->other->is_closed);
		CHECK_EQ(b->engine.stats.protocol_errors, 1);
		CHECK_RECEIVED(target.received, 1, LONG);
		CHECK_RECEIVED(answer, 2, LONG);
		CHECK_DONE(target.sent, 0);
	}
}

TEST_F(engine, handle_is_good_only_for_its_peer_and_its_transfer)
{
	struct target target = busy_target();
	struct fields data = { KMPI_FRAME_DATA, .size = 1, .handle = RECEIVING };
	struct end *stranger = cable_add(c, b, 0);

	forge(stranger, data);
	rig_heal();
	forge(target.side, data);

	CHECK_EQ(stranger->other->close_error, -EPROTO);
	CHECK_EQ(target.side->other->link->error, -EPROTO);
	CHECK_RECEIVED(target.received, 1, LONG);
}

TEST_F(engine, no_ordered_frame_passes_a_message_that_is_arriving)
{
	struct end *second = cable_add(a, b, 0), *third = cable_add(a, b, 0);
	struct end *fourth = cable_add(a, b, 0);

	forge(ab, (struct fields){ KMPI_FRAME_EAGER, .size = 10 });
	forge(second, (struct fields){ KMPI_FRAME_EAGER, .size = 10 });
	forge(third, (struct fields){ .type = KMPI_FRAME_GOODBYE });
	end_fail(ab->other);
	forge(fourth, (struct fields){ KMPI_FRAME_EAGER, .size = 11 });
	rig_flush();

	CHECK_EQ(second->other->close_error, -EPROTO);
	CHECK_EQ(third->other->close_error, -EPROTO);
	CHECK_EQ(fourth->other->close_error, -EPROTO);
}

TEST_F(engine, eighth_malformed_frame_fails_the_peer)
{
	for (int i = 0; i < 8; i++) {
		struct end *end = cable_add(a, b, 0);

		CHECK_EQ(b->events[KMPI_EVENT_PEER_GONE], 0);
		forge(end, (struct fields){ KMPI_FRAME_REPORT, .words = { end->config.id } });
		rig_flush();
	}

	CHECK_EQ(b->last_event.kind, KMPI_EVENT_PEER_GONE);
	CHECK_EQ(b->last_event.error, -EPROTO);
	check_talk(c, b);
}

TEST_F(engine, report_of_frames_never_sent_fails_the_peer)
{
	struct end *side = cable_add(a, b, 0);

	send_to(b, a, 1, SHORT);
	rig_flush();
	forge(side, (struct fields){ KMPI_FRAME_REPORT, .words = { 2ULL << 32 | ab->config.id } });
	rig_flush();

	CHECK_EQ(b->last_event.kind, KMPI_EVENT_PEER_GONE);
	CHECK_EQ(b->last_event.error, -EPROTO);
}

TEST_F(engine, flood_of_reports_takes_bounded_memory)
{
	u64 id = 1000;

	while (!ab->other->link->error && id < 100000)
		forge(ab, (struct fields){ KMPI_FRAME_REPORT, .words = { id++ } });
	CHECK(b->allocated_bytes < KMPI_MIB(1));

	rig_flush();
	CHECK_EQ(b->last_event.error, -EMLINK);
}

TEST_F(engine, flood_of_questions_that_are_never_acked_takes_bounded_memory)
{
	struct kmpi_tunables tunables = rig_defaults();

	tunables.max_envelopes = 1024;
	tunables.free_list_max = 100;
	restart(3, tunables);

	for (int i = 0; i < 100000 && ab->other->link; i++) {
		forge(ab, (struct fields){ .type = KMPI_FRAME_FLUSH });
		rig_flush();
	}

	CHECK_EQ(b->last_event.error, -ENOBUFS);
	CHECK(b->allocated_bytes < KMPI_MIB(1));
}

TEST_HARNESS_MAIN
