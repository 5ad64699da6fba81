// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Matching: order, wildcards, probes, cancelled and claimed receives, and communicators.
 *
 * test: timeout=300
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "engine/fixture.h"

TEST_F(engine, messages_of_one_envelope_keep_their_order)
{
	struct call *first, *second;

	send_to(a, b, 1, LONG);
	send_to(a, b, 1, SHORT);
	rig_settle();
	first = receive(b, 0, 1, LONG);
	second = receive(b, 0, 1, LONG);
	rig_settle();

	CHECK_RECEIVED(first, 1, LONG);
	CHECK_RECEIVED(second, 1, SHORT);
}

TEST_F(engine, arrival_takes_the_oldest_receive_of_any_class)
{
	struct call *other = receive(b, 0, 2, SHORT);
	struct call *calls[] = { receive(b, ANY_SOURCE, 1, SHORT), receive(b, 0, ANY_TAG, SHORT),
				 receive(b, 0, 1, SHORT), receive(b, ANY_SOURCE, ANY_TAG, SHORT) };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		send_to(a, b, 1, i);
	rig_settle();

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		CHECK_RECEIVED(calls[i], 1, i);
	CHECK_PENDING(other);
}

TEST_F(engine, any_source_takes_the_oldest_arrival)
{
	cable_add(c, b, 0);
	send_to(c, b, 1, SHORT);
	rig_settle();
	send_to(a, b, 1, SHORT);
	rig_settle();

	CHECK_EQ(receive(b, ANY_SOURCE, 1, SHORT)->result.source, c->rank);
	CHECK_EQ(receive(b, ANY_SOURCE, ANY_TAG, SHORT)->result.source, a->rank);
}

TEST_F(engine, any_tag_passes_over_private_tags)
{
	struct call *early = receive(b, 0, ANY_TAG, SHORT), *late;

	send_to(a, b, KMPI_ENVELOPE_PRIVATE_TAG, SHORT);
	rig_settle();
	late = receive(b, ANY_SOURCE, ANY_TAG, SHORT);

	CHECK_PENDING(early);
	CHECK_PENDING(late);
	CHECK(call_is_done(receive(b, ANY_SOURCE, KMPI_ENVELOPE_PRIVATE_TAG, SHORT)));
}

TEST_F(engine, order_holds_past_the_count_at_which_every_class_is_filed)
{
	const u64 many = 17000;

	for (u64 tag = 1; tag <= many; tag++)
		send_to(a, b, tag, 0);
	rig.piece_bytes = U32_MAX;
	rig_settle();

	for (u64 tag = 1; tag <= many; tag++) {
		struct call *received = receive(b, tag % 2 ? 0 : ANY_SOURCE, ANY_TAG, 0);

		rig_settle();
		CHECK_EQ(received->result.tag, tag);
	}
}

TEST_F(engine, order_holds_between_receives_that_are_filed_and_those_that_are_not)
{
	struct call *calls[600];

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i] = receive(b, i % 3 ? 0 : ANY_SOURCE, 1 + i % 2, sizeof(calls));
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		send_to(a, b, 1 + (i ^ i / 300) % 2, i ^ i / 300);
	rig_settle();

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		CHECK_RECEIVED(calls[i], 1 + i % 2, i);
}

TEST_F(engine, truncation_keeps_the_start_and_ends_the_send)
{
	static const u64 rooms[] = { 0, 10, KMPI_KIB(64), LONG - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(rooms); i++) {
		struct call *sent = send_to(a, b, 1, LONG), *received = receive(b, 0, 1, rooms[i]);

		rig_settle();

		CHECK_DONE(sent, 0);
		CHECK_DONE(received, -EMSGSIZE);
		CHECK(call_holds(received, 1, rooms[i]));
	}
}

TEST_F(engine, probe_leaves_the_message_for_the_receive_behind_it)
{
	struct call *missed = probe(b, 0, 1, KMPI_OP_F_NOWAIT);
	struct call *probed = probe(b, ANY_SOURCE, ANY_TAG, 0), *received = receive(b, 0, 1, LONG);

	send_to(a, b, 1, LONG);
	rig_settle();

	CHECK_DONE(missed, -EAGAIN);
	CHECK_DONE(probed, 0);
	CHECK_EQ(probed->result.size, LONG);
	CHECK_RECEIVED(received, 1, LONG);
}

TEST_F(engine, message_set_aside_is_received_once_and_only_by_its_handle)
{
	struct call *probed = probe(b, 0, 1, KMPI_OP_F_TAKE), *rival = receive(b, 0, 1, SHORT);
	struct kmpi_op op = { .code = KMPI_OP_RECEIVE_MESSAGE };
	struct call *first, *second;

	send_to(a, b, 1, SHORT);
	rig_settle();
	op.message = probed->result.message;
	first = call_start(b, op, (struct call_options){ .size = SHORT });
	second = start(b, op);

	CHECK_PENDING(rival);
	CHECK_RECEIVED(first, 1, SHORT);
	CHECK_DONE(second, -EINVAL);
}

TEST_F(engine, exit_frees_a_message_that_was_set_aside)
{
	struct call *probed = probe(b, 0, 1, KMPI_OP_F_TAKE);

	send_to(a, b, 1, SHORT);
	rig_settle();

	CHECK_DONE(probed, 0);
}

TEST_F(engine, cancelled_receive_matches_nothing)
{
	struct call *cancelled = receive(b, 0, 1, SHORT), *next = receive(b, 0, 1, SHORT);

	call_cancel(cancelled);
	send_to(a, b, 1, SHORT);
	rig_settle();

	CHECK_DONE(cancelled, -ECANCELED);
	CHECK_RECEIVED(next, 1, SHORT);
}

TEST_F(engine, receive_claimed_by_the_other_engine_yields_to_the_next)
{
	u64 lost = 1, open = 0;
	struct kmpi_op op = receive_op(ANY_SOURCE, 1);
	struct call *loser = call_start(b, op, (struct call_options){ SHORT, .claim = &lost });
	struct call *winner = call_start(b, op, (struct call_options){ SHORT, .claim = &open });

	send_to(a, b, 1, SHORT);
	rig_settle();

	CHECK_DONE(loser, -EALREADY);
	CHECK_RECEIVED(winner, 1, SHORT);
	CHECK_EQ(open, 1);
}

/* One message passes over any number of these, and a user can post millions. */
static void check_that_a_kill_stops_the_walk(struct kmpi_op op, u64 *claim)
{
	struct call *first = call_start(b, op, (struct call_options){ .claim = claim });
	struct call *second = call_start(b, op, (struct call_options){ .claim = claim });

	send_to(a, b, 1, SHORT);
	rig_flush();
	rig.is_being_killed = true;
	rig_settle();

	CHECK(call_is_done(first));
	CHECK_PENDING(second);
}

TEST_F(engine, kill_stops_a_walk_over_claimed_receives)
{
	static u64 lost = 1;

	check_that_a_kill_stops_the_walk(receive_op(ANY_SOURCE, 1), &lost);
}

TEST_F(engine, kill_stops_a_walk_over_probes)
{
	struct kmpi_op probe = receive_op(ANY_SOURCE, 1);

	probe.code = KMPI_OP_PROBE;
	check_that_a_kill_stops_the_walk(probe, NULL);
}

TEST_F(engine, dropping_a_communicator_spares_the_others)
{
	struct kmpi_op drop = { .code = KMPI_OP_DROP_COMM, .envelope.comm = COMM + 64 };

	send_to(a, b, 1, SHORT);
	rig_settle();
	start(b, drop);
	CHECK_EQ(b->engine.unexpected_count, 1);

	drop.envelope.comm = COMM;
	start(b, drop);
	CHECK_EQ(b->engine.unexpected_count, 0);
	CHECK_EQ(peer_of(b, a)->held, 0);
}

TEST_F(engine, dropping_a_communicator_takes_private_tags_and_leaves_offers)
{
	for (int round = 0; round < 2; round++) {
		send_to(a, b, 1, SHORT);
		send_to(a, b, KMPI_ENVELOPE_PRIVATE_TAG, SHORT);
		send_to(a, b, 2, LONG);
	}
	rig_settle();

	start(b, (struct kmpi_op){ .code = KMPI_OP_DROP_COMM, .envelope.comm = COMM });

	CHECK_EQ(b->engine.unexpected_count, 2);
}

TEST_F(engine, no_source_reaches_the_private_messages_of_a_communicator)
{
	struct kmpi_op op = receive_op(ANY_SOURCE, ANY_TAG);

	send_to(a, b, KMPI_ENVELOPE_PRIVATE_TAG, SHORT);
	rig_settle();

	for (; op.envelope.source > -4; op.envelope.source--)
		CHECK_PENDING(call_start(b, op, (struct call_options){ .size = SHORT }));
}

TEST_F(engine, bad_operations_are_refused)
{
	static const struct kmpi_op ops[] = {
		{ .code = KMPI_OP_COUNT },
		{ .code = KMPI_OP_SEND, .flags = 0x80 },
		{ .code = KMPI_OP_SEND, .peer = 3 },
		{ .code = KMPI_OP_SEND, .peer = -1 },
		{ .code = KMPI_OP_SEND, .envelope.source = ANY_SOURCE },
		{ .code = KMPI_OP_SEND, .envelope.tag = ANY_TAG },
		{ .code = KMPI_OP_RECEIVE, .peer = 3 },
		{ .code = KMPI_OP_PROBE, .peer = -2 },
		{ .code = KMPI_OP_RECEIVE_MESSAGE, .message = 1 },
		{ .code = KMPI_OP_CLOSE_PEER, .peer = 3 },
		{ .code = KMPI_OP_CONCEAL },
		{ .code = KMPI_OP_ATOMIC, .width = 2 },
		{ .code = KMPI_OP_ATOMIC, .width = 8, .atomic = KMPI_OP_ATOMIC_COUNT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		struct call *call = start(b, ops[i]);

		CHECK_DONE(call, -EINVAL);
	}
	CHECK_EQ(node_send_now(a, 3, (struct kmpi_envelope){}, (struct call_options){}), -EAGAIN);
}

/* Each insertion adds at most two buckets, and rehashes no other entries than theirs. */
TEST_F(engine, table_of_a_million_grows_a_little_at_a_time)
{
	const u32 count = 1000000;
	struct kmpi_node *nodes = calloc(count, sizeof(*nodes));
	struct kmpi_table *table = &a->engine.handles;
	u64 *examined = &a->engine.stats.entries_examined;

	for (u32 i = 0; i < count; i++) {
		u32 buckets = table->mask + table->split;

		*examined = 0;
		kmpi_table_insert(&a->engine, table, &nodes[i],
				  (struct kmpi_key){ 1, (u64)i << 20 });
		CHECK(table->mask + table->split - buckets <= 2 && *examined <= 12);
	}
	CHECK(a->largest_allocation <= KMPI_KIB(32));
	for (u32 i = 0; i < count; i++)
		kmpi_table_remove(table, &nodes[i]);
	free(nodes);
}

TEST_HARNESS_MAIN
