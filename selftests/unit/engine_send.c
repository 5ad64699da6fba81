// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sends: when they complete, cancelling them, credit, budgets and acks.
 *
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "engine/fixture.h"

/* Makes the first credit 4 KiB. */
#define MANY_RANKS 4096

static void restart_without_spare_credit(u64 send_budget)
{
	struct kmpi_tunables tunables = rig_defaults();

	tunables.receive_budget = KMPI_MIB(16);
	tunables.send_budget = send_budget;
	restart(MANY_RANKS, tunables);
}

TEST_F(engine, standard_send_needs_neither_receive_nor_link)
{
	struct call *sent = send_to(a, c, 1, KMPI_KIB(64)), *received;

	rig_flush();
	CHECK_DONE(sent, 0);

	received = receive(c, 0, 1, KMPI_KIB(64));
	rig_heal();
	CHECK_RECEIVED(received, 1, KMPI_KIB(64));
}

TEST_F(engine, synchronous_send_waits_for_its_match)
{
	struct call *sent = send_with(a, b, 1, 0, KMPI_OP_F_SYNC);

	probe(b, 0, 1, 0);
	rig_settle();
	CHECK_PENDING(sent);

	receive(b, 0, 1, 0);
	rig_settle();
	CHECK_DONE(sent, 0);
}

TEST_F(engine, long_send_holds_its_buffer_until_the_last_ack)
{
	struct call *sent = send_to(a, b, 1, LONG), *received = receive(b, 0, 1, LONG);

	while (!call_is_done(received))
		CHECK(rig_step());
	CHECK_PENDING(sent);

	rig_settle();
	CHECK_DONE(sent, 0);
}

TEST_F(engine, send_now_never_overtakes_a_queued_send)
{
	struct kmpi_envelope envelope = { 1, COMM, 0 };

	send_to(a, b, 1, SHORT);
	CHECK_EQ(node_send_now(a, 1, envelope, (struct call_options){}), -EAGAIN);

	rig_flush();
	CHECK_OK(node_send_now(a, 1, envelope, (struct call_options){}));
}

TEST_F(engine, cancel_withdraws_an_unmatched_send_wherever_it_is)
{
	struct call *offered = send_to(a, b, 1, LONG), *queued;

	rig_settle();
	queued = send_to(a, b, 1, SHORT);
	call_cancel(queued);
	call_cancel(offered);
	rig_settle();

	CHECK_DONE(queued, -ECANCELED);
	CHECK_DONE(offered, -ECANCELED);
	CHECK_EQ(b->engine.unexpected_count, 0);
}

TEST_F(engine, cancel_that_crosses_the_match_loses)
{
	struct call *sent = send_to(a, b, 1, LONG), *received;

	rig_settle();
	received = receive(b, 0, 1, LONG);
	call_cancel(sent);
	rig_settle();

	CHECK_DONE(sent, 0);
	CHECK_RECEIVED(received, 1, LONG);
}

TEST_F(engine, without_credit_the_sender_keeps_copies_and_all_stay_matchable)
{
	struct call *received;

	restart_without_spare_credit(KMPI_MIB(1));
	for (u64 tag = 1; tag <= 100; tag++) {
		struct call *sent = send_to(a, b, tag, 1000);

		rig_settle();
		CHECK_DONE(sent, 0);
	}
	CHECK(peer_of(b, a)->held <= KMPI_KIB(4));
	CHECK(kmpi_engine_is_held_up(&a->engine, b->rank, 1000));
	CHECK(!kmpi_engine_is_held_up(&b->engine, a->rank, 1000));

	received = receive(b, 0, 100, 1000);
	rig_settle();
	CHECK_RECEIVED(received, 100, 1000);
}

TEST_F(engine, starved_messages_are_read_ahead_but_synchronous_ones_are_not)
{
	struct kmpi_op op = { KMPI_OP_SEND, KMPI_OP_F_SYNC, .peer = 1, .envelope = { 0, COMM, 0 } };
	struct call *synchronous;

	restart_without_spare_credit(KMPI_MIB(1));
	for (u64 tag = 1; tag <= 100; tag++)
		send_to(a, b, tag, 1000);
	synchronous = start(a, op);
	rig_settle();
	receive(b, 0, 100, 1000);
	rig_settle();

	for (u64 tag = 1; tag < 100; tag++) {
		struct call *received = receive(b, 0, tag, 1000);

		CHECK_RECEIVED(received, tag, 1000);
	}
	CHECK_EQ(b->engine.fetched_bytes, 0);
	CHECK(!call_is_done(synchronous));
}

TEST_F(engine, with_both_budgets_spent_a_send_waits_for_its_match)
{
	struct call *sent;

	restart_without_spare_credit(0);
	for (int i = 0; i < 20; i++)
		send_to(a, b, 1, 0);
	sent = send_to(a, b, 2, 0);
	rig_settle();
	CHECK_PENDING(sent);

	receive(b, 0, 2, 0);
	rig_settle();
	CHECK_DONE(sent, 0);
}

static void flood(struct node *from, u64 count)
{
	rig.piece_bytes = U32_MAX;
	while (count--) {
		send_to(from, b, 1, KMPI_KIB(16));
		rig_settle();
	}
}

static void restart_with_spare_credit(void)
{
	struct kmpi_tunables tunables = rig_defaults();

	tunables.receive_budget = KMPI_MIB(17);
	restart(MANY_RANKS, tunables);
	cable_add(c, b, 0);
}

TEST_F(engine, credit_grows_to_the_budget_and_no_further)
{
	restart_with_spare_credit();

	flood(a, 100);

	CHECK(peer_of(b, a)->held > KMPI_KIB(900));
	CHECK(peer_of(b, a)->held <= KMPI_MIB(1) + KMPI_KIB(4));
}

TEST_F(engine, credit_moves_to_the_peer_that_needs_it)
{
	restart_with_spare_credit();
	flood(a, 100);
	for (int i = 0; i < 100; i++) {
		receive(b, 0, 1, 0);
		rig_settle();
	}

	flood(c, 30);

	CHECK(peer_of(b, c)->held > KMPI_KIB(200));
}

TEST_F(engine, credit_of_a_peer_that_left_goes_to_the_others)
{
	restart_with_spare_credit();
	flood(a, 100);
	start(b, (struct kmpi_op){ .code = KMPI_OP_DROP_COMM, .envelope.comm = COMM });
	kmpi_peer_fail(peer_of(b, a), -ETIMEDOUT);

	flood(c, 100);

	CHECK(peer_of(b, c)->held > KMPI_KIB(900));
}

TEST_F(engine, too_many_envelopes_fail_that_peer_alone)
{
	struct kmpi_tunables tunables = rig_defaults();

	tunables.max_envelopes = 1024;
	restart(3, tunables);

	for (int i = 0; i <= 1024; i++)
		send_to(a, b, 1, 0);
	rig_settle();

	CHECK_EQ(b->last_event.kind, KMPI_EVENT_PEER_GONE);
	CHECK_EQ(b->last_event.error, -ENOBUFS);
	CHECK_EQ(b->engine.unexpected_count, 1024);
	check_talk(c, b);
}

TEST_F(engine, stopped_peer_that_holds_every_frame_stalls_no_other)
{
	struct kmpi_tunables tunables = rig_miniature();
	struct call *received;

	tunables.free_list_max = 4;
	restart(3, tunables);
	cable_cut(ab);
	for (int i = 0; i < 10; i++)
		send_to(a, b, 1, SHORT);
	cable_add(a, c, 0);
	cable_add(a, c, KMPI_LINK_F_BULK);

	send_to(a, c, 2, 5000);
	received = receive(c, 0, 2, 5000);
	rig_settle();

	CHECK_RECEIVED(received, 2, 5000);
	CHECK(a->engine.frames.in_use <= 5);
}

TEST_F(engine, acks_ride_on_answers_or_wait_for_the_tick)
{
	for (int i = 0; i < 10; i++) {
		send_to(i % 2 ? b : a, i % 2 ? a : b, 1, SHORT);
		rig_settle();
	}
	CHECK_EQ(a->engine.stats.link_acks + b->engine.stats.link_acks, 0);
	CHECK_EQ(a->engine.frames.in_use + b->engine.frames.in_use, 1);

	fault_arm(&rig.allocations, 1, 1000);
	kmpi_engine_tick(&a->engine);
	rig_settle();
	CHECK_EQ(b->engine.frames.in_use, 0);
	CHECK_EQ(rig.allocations.strikes, 0);
}

TEST_F(engine, fragments_ask_for_a_link_of_their_own_and_keep_to_it)
{
	struct end *bulk;
	u64 before;

	for (int i = 0; i < 2; i++) {
		send_to(a, b, 1, 2 * LONG);
		receive(b, 0, 1, 2 * LONG);
		rig_settle();
	}
	CHECK_EQ(a->events[KMPI_EVENT_WANT_BULK], 1);

	bulk = cable_add(a, b, KMPI_LINK_F_BULK);
	before = ab->link->bytes_sent;
	send_to(a, b, 1, KMPI_MIB(1));
	receive(b, 0, 1, KMPI_MIB(1));
	rig_settle();
	CHECK_EQ(ab->link->bytes_sent - before, KMPI_KIB(60));
	CHECK_EQ(bulk->link->bytes_sent, KMPI_MIB(1) - KMPI_KIB(60));
}

TEST_F(engine, very_long_message_takes_turns_with_those_behind_it)
{
	const u64 size = KMPI_MIB(20);
	struct call *huge = receive(b, 0, 0, size), *behind = receive(b, 0, 2, 2 * LONG);

	ab->window = 1;
	send_to(a, b, 0, size);
	send_to(a, b, 2, 2 * LONG);
	while (!call_is_done(behind))
		CHECK(rig_step());

	CHECK_PENDING(huge);
	CHECK(ab->link->bytes_sent < KMPI_MIB(3));
}

TEST_F(engine, pull_that_fails_falls_back_on_fragments)
{
	struct end *cable = cable_add_lossless(c, a);

	check_talk(a, c);
	CHECK_EQ(a->engine.stats.fragments_sent, 0);

	cable->pulls_fail = true;
	check_talk(a, c);
	CHECK(a->engine.stats.fragments_sent);
}

TEST_F(engine, unreadable_buffer_fails_both_ends_of_that_message_alone)
{
	struct kmpi_op op = { KMPI_OP_SEND, .peer = 1, .envelope = { 1, COMM, 0 } };
	struct call *sent =
		call_start(a, op, (struct call_options){ SHORT, 1, .is_strided = true });
	struct call *received = receive(b, 0, 1, SHORT);

	fault_arm(&rig.copies, 1, 1);
	rig_settle();

	CHECK_DONE(sent, -EFAULT);
	CHECK_DONE(received, -EFAULT);
	CHECK(call_holds(received, 0, 0));
	check_talk(a, b);
}

TEST_HARNESS_MAIN
