/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Three engines, a cable from `a` to `b`, and short ways to use them. A tag is also a pattern. */
#ifndef KMPI_SELFTESTS_ENGINE_FIXTURE_H
#define KMPI_SELFTESTS_ENGINE_FIXTURE_H

#include "rig.h"

#include <kselftest_harness.h>

#define ANY_SOURCE KMPI_ENVELOPE_ANY_SOURCE
#define ANY_TAG KMPI_ENVELOPE_ANY_TAG
#define COMM 7
#define SHORT 60
#define LONG 100000 /* beyond the eager limit, and too long to be buffered */

#define CHECK_DONE(call, expected) \
	(CHECK(call_is_done(call)), CHECK_EQ((call)->result.error, expected))
#define CHECK_PENDING(call) CHECK(!call_is_done(call))
#define CHECK_RECEIVED(call, pattern, bytes)                        \
	(CHECK_DONE(call, 0), CHECK_EQ((call)->result.size, bytes), \
	 CHECK(call_holds(call, pattern, bytes)))

static struct node *const a = &rig.nodes[0], *const b = &rig.nodes[1], *const c = &rig.nodes[2];
static struct end *ab;

static inline void restart(u32 ranks, struct kmpi_tunables tunables)
{
	if (rig.node_count)
		rig_stop();
	rig_start(3, ranks, &tunables);
	ab = cable_add(a, b, 0);
}

FIXTURE(engine){};

FIXTURE_SETUP(engine)
{
	restart(3, rig_defaults());
}

FIXTURE_TEARDOWN(engine)
{
	rig_stop();
}

static inline struct call *start(struct node *node, struct kmpi_op op)
{
	return call_start(node, op, (struct call_options){});
}

static inline struct call *send_with(struct node *from, struct node *to, u64 tag, u64 size,
				     u8 flags)
{
	struct kmpi_op op = { KMPI_OP_SEND, flags, .peer = to->rank,
			      .envelope = { tag, COMM, from->rank } };

	return call_start(from, op, (struct call_options){ .size = size, .pattern = tag });
}

static inline struct call *send_to(struct node *from, struct node *to, u64 tag, u64 size)
{
	return send_with(from, to, tag, size, 0);
}

static inline struct kmpi_op receive_op(int source, u64 tag)
{
	return (struct kmpi_op){ KMPI_OP_RECEIVE, .peer = source,
				 .envelope = { tag, COMM, source } };
}

static inline struct call *receive(struct node *node, int source, u64 tag, u64 room)
{
	return call_start(node, receive_op(source, tag), (struct call_options){ .size = room });
}

static inline struct call *probe(struct node *node, int source, u64 tag, u8 flags)
{
	struct kmpi_op op = receive_op(source, tag);

	op.code = KMPI_OP_PROBE;
	op.flags = flags;
	return start(node, op);
}

static inline struct call *close_peer(struct node *node, struct node *peer, u8 flags)
{
	return start(node, (struct kmpi_op){ KMPI_OP_CLOSE_PEER, flags, .peer = peer->rank });
}

static inline struct kmpi_peer *peer_of(struct node *node, struct node *peer)
{
	return node->engine.peers[peer->rank];
}

static inline void check_talk(struct node *from, struct node *to)
{
	struct call *sent = send_to(from, to, 99, LONG);
	struct call *received = receive(to, from->rank, 99, LONG);

	rig_heal();
	CHECK_DONE(sent, 0);
	CHECK_RECEIVED(received, 99, LONG);
}

#endif
