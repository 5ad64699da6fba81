// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sharing the receive budget among peers, as credit for messages that may come unexpected. */
#include "internal.h"

/* Every rank starts with an equal share of this, without being told. It is part of the wire. */
#define BASE_BUDGET KMPI_MIB(16)
#define MAX_BASE_CREDIT KMPI_MIB(8)

#define MIN_GRANT KMPI_KIB(256)
#define MAX_CREDIT (1LL << 40)

void kmpi_credit_init(struct kmpi_engine *engine)
{
	engine->base_credit = min_t(u64, (u32)BASE_BUDGET / engine->ranks, MAX_BASE_CREDIT);
	engine->spare_credit =
		engine->tunables.receive_budget - engine->base_credit * engine->ranks;
}

/* Doubles a peer's allowance, unless credit that would have sufficed is on its way already. */
void kmpi_credit_starved(struct kmpi_peer *peer, u64 length)
{
	struct kmpi_engine *engine = peer->engine;
	u64 needed = min_t(u64, length, kmpi_peer_eager_limit(peer)) + KMPI_MESSAGE_OVERHEAD;
	u64 ceiling = engine->tunables.receive_budget / 2;
	u64 grant = max_t(u64, peer->allowance, MIN_GRANT);

	if (peer->credit_is_due || kmpi_credit_left(peer) >= needed)
		return;
	grant = min_t(u64, grant, engine->spare_credit);
	grant = min_t(u64, grant, ceiling - min_t(u64, ceiling, peer->allowance));
	engine->spare_credit -= grant;
	peer->allowance += grant;
	peer->owed += grant;
	if (peer->owed >= needed) {
		peer->credit_is_due = true;
		kmpi_peer_touch(peer);
	}
}

/* When the budget runs low, large allowances shrink, so that other peers can grow. */
static void reclaim(struct kmpi_peer *peer)
{
	struct kmpi_engine *engine = peer->engine;
	u64 floor = engine->base_credit + MIN_GRANT;
	u64 taken;

	if (engine->spare_credit >= engine->tunables.receive_budget / 8 || peer->allowance <= floor)
		return;
	taken = min_t(u64, peer->owed / 2, peer->allowance - floor);
	engine->spare_credit += taken;
	peer->allowance -= taken;
	peer->owed -= taken;
}

/* The peer is gone. Its messages that still wait keep their share, and others may have the rest. */
void kmpi_credit_release(struct kmpi_peer *peer)
{
	u64 kept = max_t(u64, peer->held, peer->engine->base_credit);

	peer->engine->spare_credit += peer->allowance - kept;
	peer->allowance = kept;
	peer->owed = 0;
}

void kmpi_credit_fill(struct kmpi_peer *peer, struct kmpi_frame *frame)
{
	reclaim(peer);
	frame->header.type = KMPI_FRAME_CREDIT;
	frame->header.credit = cpu_to_le64(peer->owed);
	peer->owed = 0;
	peer->credit_is_due = false;
}

int kmpi_credit_granted(struct kmpi_peer *peer, const struct kmpi_header *header)
{
	u64 credit = le64_to_cpu(header->credit);

	if (credit > (u64)(MAX_CREDIT - peer->credit))
		return -EPROTO;
	peer->credit += credit;
	return 0;
}
