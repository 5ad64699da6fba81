// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Peers and links coming and going: goodbyes, failures, fences and their limits.
 *
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "engine/fixture.h"
#include "kmod/engine/describe.h"

TEST_F(engine, close_drains_what_was_sent_and_spares_other_peers)
{
	struct call *closed, *refused, *received;

	send_to(a, b, 1, SHORT);
	closed = close_peer(a, b, 0);
	refused = send_to(a, b, 2, SHORT);
	rig_heal();
	received = receive(b, 0, 1, SHORT);

	CHECK_DONE(closed, 0);
	CHECK_DONE(refused, -EHOSTUNREACH);
	CHECK_RECEIVED(received, 1, SHORT);
	CHECK(ab->is_closed && ab->other->is_closed && !ab->close_error);
	CHECK_EQ(b->last_event.kind, KMPI_EVENT_PEER_GONE);
	CHECK_OK(b->last_event.error);
	CHECK_EQ(b->engine.stats.peers_failed + b->engine.stats.failovers, 0);
	check_talk(a, c);
}

TEST_F(engine, close_waits_until_its_sends_are_matched)
{
	struct call *sent = send_to(a, b, 1, LONG), *closed = close_peer(a, b, 0), *received;

	rig_heal();
	CHECK_PENDING(closed);

	received = receive(b, 0, 1, LONG);
	rig_heal();
	CHECK_RECEIVED(received, 1, LONG);
	CHECK_DONE(sent, 0);
	CHECK_DONE(closed, 0);
}

TEST_F(engine, close_can_abandon_unmatched_sends)
{
	struct call *sent = send_to(a, b, 1, LONG), *closed = close_peer(a, b, KMPI_OP_F_ABANDON);
	struct call *received;

	rig_heal();
	received = receive(b, 0, 1, LONG);

	CHECK_DONE(closed, 0);
	CHECK_DONE(sent, -EHOSTUNREACH);
	CHECK_DONE(received, -EHOSTUNREACH);
}

TEST_F(engine, second_close_waits_with_the_first_and_can_hurry_it)
{
	struct call *first, *second, *third;

	send_to(a, b, 1, LONG);
	first = close_peer(a, b, 0);
	second = close_peer(a, b, 0);
	rig_heal();
	CHECK_PENDING(second);

	third = close_peer(a, b, KMPI_OP_F_ABANDON);
	rig_heal();
	CHECK_DONE(first, 0);
	CHECK_DONE(second, 0);
	CHECK_DONE(third, 0);
}

TEST_F(engine, closing_a_stranger_needs_no_link)
{
	struct call *closed = close_peer(a, c, 0);

	rig_flush();

	CHECK_DONE(closed, 0);
	CHECK_EQ(end_adopt(cable_lay(a, c, 0, 0)), -EHOSTUNREACH);
}

TEST_F(engine, failure_ends_all_that_needs_the_peer_and_nothing_else)
{
	struct call *calls[] = { receive(b, 0, 1, LONG), receive(b, 0, 3, 0), probe(b, 0, 4, 0),
				 send_to(b, a, 5, LONG), close_peer(b, a, 0) };
	struct call *any = receive(b, ANY_SOURCE, 6, 0), *kept, *late;

	send_to(a, b, 2, SHORT);
	send_to(a, b, 1, LONG);
	while (!peer_of(b, a)->arriving_work)
		CHECK(rig_step());
	start(b, (struct kmpi_op){ .code = KMPI_OP_FAIL_PEER, .peer = 0 });
	rig_flush();
	kept = receive(b, 0, 2, SHORT);
	late = receive(b, 0, 2, SHORT);

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		CHECK_DONE(calls[i], -EHOSTUNREACH);
	CHECK_RECEIVED(kept, 2, SHORT);
	CHECK_DONE(late, -EHOSTUNREACH);
	CHECK_PENDING(any);
	check_talk(c, b);
}

TEST_F(engine, failing_any_source_spares_other_receives_and_heeds_claims)
{
	struct kmpi_op fail = { KMPI_OP_FAIL_PEER, .peer = -1, .envelope.comm = COMM + 1 };
	struct call *any = receive(b, ANY_SOURCE, ANY_TAG, 0), *named = receive(b, 0, 1, 0);
	struct call *listener = receive(b, ANY_SOURCE, KMPI_ENVELOPE_PRIVATE_TAG, 0), *claimed;
	u64 lost = 1;

	claimed = call_start(b, receive_op(ANY_SOURCE, 1), (struct call_options){ .claim = &lost });
	start(b, fail);
	CHECK_PENDING(any);

	fail.envelope.comm = COMM;
	start(b, fail);
	CHECK_DONE(any, -EHOSTUNREACH);
	CHECK_DONE(claimed, -EALREADY);
	CHECK_PENDING(named);
	CHECK_PENDING(listener);
}

TEST_F(engine, message_cut_off_by_a_failure_is_never_delivered_as_whole)
{
	struct call *received;

	send_to(a, b, 1, SHORT);
	while (!peer_of(b, a)->arriving_message)
		CHECK(rig_step());
	kmpi_peer_fail(peer_of(b, a), -ETIMEDOUT);
	rig_flush();
	received = receive(b, 0, 1, SHORT);

	CHECK_DONE(received, -EHOSTUNREACH);
	CHECK(call_holds(received, 0, 0));
}

TEST_F(engine, lossless_link_takes_its_peer_with_it)
{
	struct end *cable = cable_add_lossless(a, c);
	struct call *received = receive(a, 2, 1, 0);

	end_fail(cable);

	CHECK_DONE(received, -EHOSTUNREACH);
	CHECK_EQ(a->last_event.error, -ECONNRESET);
}

TEST_F(engine, link_that_one_end_never_adopted_is_replayed_and_stays_fenced)
{
	struct end *half = cable_lay(a, c, 0, 0);
	struct call *received = receive(c, 0, 1, SHORT);

	end_adopt(half);
	send_to(a, c, 1, SHORT);
	rig_flush();
	end_fail(half);
	cable_add(a, c, 0);
	rig_settle();

	CHECK_RECEIVED(received, 1, SHORT);
	CHECK_EQ(a->engine.stats.frames_replayed, 1);
	CHECK_EQ(end_adopt(half->other), -EEXIST);
}

TEST_F(engine, counts_and_handles_wrap_around)
{
	struct kmpi_link *link = ab->link;
	struct call *received[6];

	link->tx_count = link->tx_acked = link->tx_released = link->tx_asked = U32_MAX - 2;
	ab->other->link->rx_count = ab->other->link->rx_announced = U32_MAX - 2;
	a->engine.next_handle = U32_MAX - 2;
	for (int i = 0; i < 6; i++) {
		send_with(a, b, i + 1, SHORT, KMPI_OP_F_SYNC);
		received[i] = receive(b, 0, ANY_TAG, SHORT);
	}
	while (ab->other->link->rx_count != 1)
		CHECK(rig_step());
	cable_cut(ab);
	rig_heal();

	for (int i = 0; i < 6; i++)
		CHECK_RECEIVED(received[i], i + 1, SHORT);
	CHECK_EQ(a->engine.stats.frames_replayed, 2);
}

TEST_F(engine, endless_failovers_take_bounded_memory_and_reuse_no_id)
{
	struct kmpi_link_config first = ab->config;
	u64 settled_bytes = 0;

	for (int i = 0; i < 600; i++) {
		send_to(a, b, 1, SHORT);
		receive(b, 0, 1, SHORT);
		rig_flush();
		cable_cut(ab);
		end_fail(ab);
		ab = cable_add(a, b, 0);
		rig_settle();
		if (i == 300)
			settled_bytes = a->allocated_bytes + b->allocated_bytes;
	}

	CHECK_EQ(b->engine.stats.messages_matched, 600);
	CHECK_EQ(a->allocated_bytes + b->allocated_bytes, settled_bytes);
	ab = cable_lay(a, b, 0, 0);
	ab->config = first;
	CHECK_EQ(end_adopt(ab), -EEXIST);
}

TEST_F(engine, peer_that_never_reports_fails_in_the_end)
{
	for (int i = 0; i <= 1024; i++) {
		struct end *end = cable_lay(a, c, 0, 0);

		CHECK_OK(end_adopt(end));
		end_fail(end);
	}

	CHECK_EQ(a->last_event.kind, KMPI_EVENT_PEER_GONE);
	CHECK_EQ(a->last_event.error, -EMLINK);
}

TEST_F(engine, bad_links_are_refused)
{
	struct end *twin = cable_lay(a, b, 0, 0), *far = cable_lay(a, b, 0, 0);

	twin->config.id = ab->config.id;
	far->config.peer = 3;

	CHECK_EQ(end_adopt(twin), -EEXIST);
	CHECK_EQ(end_adopt(far), -EINVAL);
	CHECK_EQ(end_adopt(cable_lay(a, b, 0x80, 0)), -EINVAL);
	for (int i = 1; i < 64; i++)
		cable_add(a, b, 0);
	CHECK_EQ(end_adopt(cable_lay(a, b, 0, 0)), -EMLINK);
}

TEST_F(engine, description_is_bounded_however_much_there_is)
{
	struct kmpi_record *records = calloc(KMPI_DESCRIBE_BATCH, sizeof(*records));
	u32 counts[UINT8_MAX] = {}, cursor = 0, count;

	for (int i = 0; i < 60; i++) {
		cable_add(b, c, 0);
		send_to(a, b, 1, SHORT);
		send_with(b, a, 1, SHORT, KMPI_OP_F_SYNC);
		receive(b, 0, 2, SHORT);
	}
	rig_settle();

	while ((count = kmpi_engine_describe(&b->engine, &cursor, records)))
		while (count--)
			counts[records[count].kind]++;
	free(records);

	CHECK_EQ(counts[KMPI_RECORD_POSTED], KMPI_INSPECT_OLDEST);
	CHECK_EQ(counts[KMPI_RECORD_UNEXPECTED], KMPI_INSPECT_OLDEST);
	CHECK_EQ(counts[KMPI_RECORD_SEND], KMPI_INSPECT_OLDEST);
	CHECK_EQ(counts[KMPI_RECORD_COUNTER], KMPI_STAT_COUNT);
	CHECK_EQ(counts[KMPI_RECORD_PEER], 2);
	CHECK_EQ(counts[KMPI_RECORD_LINK], KMPI_DESCRIBE_BATCH);
}

TEST_F(engine, start_fails_cleanly_at_each_allocation)
{
	struct kmpi_tunables tunables = rig_defaults();
	struct node *spare = &rig.nodes[3];
	const u64 secret[2] = {};
	int error = -ENOMEM;

	CHECK_EQ(kmpi_engine_init(&spare->engine, 0, &tunables, secret), -EINVAL);
	for (u64 nth = 1; error; nth++) {
		CHECK_EQ(error, -ENOMEM);
		CHECK_EQ(spare->allocated_bytes, 0);
		fault_arm(&rig.allocations, nth, 1);
		error = kmpi_engine_init(&spare->engine, 2, &tunables, secret);
	}
	kmpi_engine_exit(&spare->engine);
	CHECK(rig.allocations.strikes >= 10);
}

TEST_HARNESS_MAIN
