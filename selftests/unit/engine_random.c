// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Seeded random traffic among four engines, judged by the reference matcher. Each seed draws its
 * own limits, links and faults.
 *
 *   engine_random [FIRST_SEED [SEEDS]]
 *
 * test: timeout=300
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "engine/reference.h"

#define STEPS 1500
#define DEFAULT_SEEDS 150
#define MAX_CABLES 4
#define ONE_OF(...) ((const u64[]){ __VA_ARGS__ }[below(ARRAY_SIZE(((u64[]){ __VA_ARGS__ })))])

static u64 seed, state;
static struct {
	bool is_lossless[RIG_NODES][RIG_NODES];
	bool cuts, starves, spoils, parts;
} plan;

static u64 below(u64 bound)
{
	return rig_random(&state, bound);
}

static int any_node(void)
{
	return below(rig.node_count);
}

static int other_than(int rank)
{
	return (rank + 1 + below(rig.node_count - 1)) % rig.node_count;
}

static u64 any_size(void)
{
	u64 bound = below(200) ? ONE_OF(1, 40, 130, 130, 700, 2000) : KMPI_KIB(80);

	return below(bound);
}

/* Communicators 1 and 65 share a tally. */
static u32 any_comm(void)
{
	return ONE_OF(1, 1, 1, 65);
}

static u64 any_tag(void)
{
	return ONE_OF(0, 0, 1, 2, KMPI_ENVELOPE_PRIVATE_TAG);
}

static u32 some_of(u32 flags)
{
	return below(1 << 16) & flags;
}

static struct kmpi_envelope any_wish(int rank)
{
	struct kmpi_envelope wanted;

	wanted.tag = below(3) ? any_tag() : KMPI_ENVELOPE_ANY_TAG;
	wanted.comm = any_comm();
	wanted.source = below(3) ? other_than(rank) : KMPI_ENVELOPE_ANY_SOURCE;
	return wanted;
}

static void send_some(int rank, int peer)
{
	for (u64 count = ONE_OF(1, 1, 1, 1, 5); count; count--) {
		u32 flags = some_of(REFERENCE_F_STRIDED | REFERENCE_F_NOW), comm = any_comm();
		u64 tag = any_tag(), size = any_size();

		reference_send(rank, peer, comm, tag, size,
			       flags | (below(5) ? 0 : KMPI_OP_F_SYNC));
	}
}

static void receive_one(int rank)
{
	u64 room = below(4) ? ONE_OF(2000, 2000, 2000, KMPI_KIB(80)) : any_size();
	struct kmpi_envelope wanted = any_wish(rank);
	u32 flags = some_of(REFERENCE_F_STRIDED | REFERENCE_F_CLAIM);

	if (below(6))
		reference_receive(rank, wanted, room > 2000 && below(8) ? 2000 : room, flags);
	else if (below(3))
		reference_probe(rank, wanted, flags | some_of(KMPI_OP_F_NOWAIT | KMPI_OP_F_TAKE));
	else
		reference_receive_taken(rank, room, flags);
}

static void operate(void)
{
	int rank = any_node(), peer = other_than(rank);
	u64 choice = below(100), size = below(REFERENCE_MAX_PUT);

	if (choice < 28)
		send_some(rank, peer);
	else if (choice < 82)
		receive_one(rank);
	else if (choice < 89)
		reference_cancel(size);
	else if (choice < 93)
		reference_steal_claim(size);
	else if (choice < 96)
		reference_count(rank, peer);
	else if (choice < 99)
		reference_put_and_get(rank, peer, size, some_of(REFERENCE_F_STRIDED));
	else
		reference_drop_comm(rank, any_comm());
}

static void set_habits(struct end *end)
{
	end->window = ONE_OF(1, 3, U32_MAX);
	end->reports_late = !below(3);
	end->lands_directly = below(2);
	end->pulls_fail = !below(4);
}

static void add_cable(int a, int b)
{
	const struct kmpi_peer *peer = rig.nodes[a].engine.peers[b];
	u32 flags = some_of(KMPI_LINK_F_BULK), priority = !below(4);
	struct end *end;

	if (plan.is_lossless[a][b] || (peer && peer->link_count >= MAX_CABLES))
		return;
	end = cable_lay(&rig.nodes[a], &rig.nodes[b], flags, priority);
	set_habits(end);
	set_habits(end->other);
	if (!end_adopt(end) && !below(3))
		end->link->copy_limit = 50;
}

static struct end *any_end(void)
{
	struct end *chosen = NULL;
	u64 count = 0;

	kmpi_list_for_each(entry, &rig.ends) {
		struct end *end = container_of(entry, struct end, all);

		if ((!end->is_closed || end_can_deliver(end)) && !below(++count))
			chosen = end;
	}
	return chosen;
}

static void move_bytes(struct end *end)
{
	if (!end->link && !end->is_closed)
		end_adopt(end);
	for (u64 count = below(6); count && end_can_deliver(end); count--)
		end_deliver(end, below(2) ? U32_MAX : 1 + below(100));
	if (below(2))
		end_report(end);
	if (below(2))
		end_pull(end);
}

static void disturb(struct end *end)
{
	int rank = any_node(), peer = other_than(rank);
	u64 choice = below(100), run = ONE_OF(1, 1, 6);

	if (choice < 20)
		add_cable(rank, peer);
	else if (choice < 30)
		kmpi_engine_tick(&rig.nodes[rank].engine);
	else if (choice < 35 && end && end->link)
		kmpi_link_ping(end->link);
	else if (choice < 45 && plan.cuts && end && !end->is_lossless)
		cable_cut(end);
	else if (choice < 65 && plan.cuts && end && !end->is_lossless)
		end_fail(end);
	else if (choice >= 65 && choice < 85 && plan.starves)
		fault_arm(&rig.allocations, 1 + below(3), run);
	else if (choice >= 85 && choice < 95 && plan.spoils)
		fault_arm(&rig.copies, 1, run);
	else if (choice >= 95 && choice < 98 && plan.parts)
		reference_close(rank, peer, some_of(KMPI_OP_F_ABANDON));
	else if (choice == 98 && plan.parts)
		reference_fail(rank, peer);
}

static void step(void)
{
	struct end *end = any_end();
	u64 choice = below(1000);

	rig.now_ns += below(NSEC_PER_MSEC);
	if (choice < 250)
		operate();
	else if (choice < 450)
		kmpi_engine_flush(&rig.nodes[any_node()].engine);
	else if (choice < 520)
		disturb(end);
	else if (choice < 523)
		reference_check_at_rest();
	else if (end)
		move_bytes(end);
	reference_check();
}

static void start_engines(void)
{
	struct kmpi_tunables tunables = below(5) ? rig_miniature() : rig_defaults();
	/* The first credit is then ample, about 4 KiB, or too little for any payload. */
	u32 ranks = ONE_OF(RIG_NODES, 4096, 4096, 40000);

	if (!below(8))
		tunables.eager_limit = 0;
	tunables.free_list_max = ONE_OF(1, 4, tunables.free_list_max);
	tunables.send_budget = ONE_OF(0, 2000, tunables.send_budget);
	tunables.receive_budget = KMPI_MIB(16) + ONE_OF(0, 3000, KMPI_MIB(1), KMPI_MIB(48));
	rig_start(2 + below(RIG_NODES - 1), ranks, &tunables);
	reference_start();
}

static void make_plan(void)
{
	memset(&plan, 0, sizeof(plan));
	plan.cuts = below(3);
	plan.starves = !below(3);
	plan.spoils = !below(4);
	plan.parts = !below(3);
	for (int a = 0; a < rig.node_count; a++) {
		for (int b = 0; b < a; b++) {
			struct end *end;

			if (below(4))
				continue;
			plan.is_lossless[a][b] = plan.is_lossless[b][a] = true;
			end = cable_add_lossless(&rig.nodes[a], &rig.nodes[b]);
			set_habits(end);
			set_habits(end->other);
		}
	}
}

int main(int argc, char **argv)
{
	u64 first = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;
	u64 count = argc > 2 ? strtoull(argv[2], NULL, 0) : argc > 1 ? 1 : DEFAULT_SEEDS;
	u64 received = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (seed = first; seed < first + count; seed++) {
		printf("seed %llu\n", seed);
		state = seed * 0x9e3779b97f4a7c15;
		start_engines();
		make_plan();
		for (int i = 0; i < STEPS; i++)
			step();
		reference_finish();
		received += reference_received();
	}
	printf("%llu messages checked\n", received);
	CHECK(received > count);
	return 0;
}
