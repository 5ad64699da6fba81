// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One conversation, with each cut, allocation failure and copy failure in turn. The reference
 * matcher sees that every message arrives once and in order. With --long, cuts fall after every
 * byte, and second cuts anywhere in the rest. --digest prints a hash of all that crossed the wire.
 *
 * test: timeout=300
 * links: kmod/engine/[a-z]*.c lib/core/app_copy.c selftests/unit/engine/[a-z]*.c
 * libs: -Wl,--wrap=clock_gettime,--wrap=kmpi_layout_pack,--wrap=kmpi_layout_unpack
 */
#include "engine/reference.h"

/* A recovery is over within about this many steps. */
#define RECOVERY_STEPS 14
#define ANY_TAG KMPI_ENVELOPE_ANY_TAG

enum witness {
	SENDER,
	RECEIVER,
	BOTH,
	WITNESS_COUNT
};

struct plan {
	bool has_rails, is_lossless;
	u32 piece_bytes;
	u64 cuts[2]; /* after these steps, unless 0 */
	enum witness witnesses[2];
	struct fault allocations, copies;
};

struct outcome {
	u64 steps, received, allocations, copies, failovers, digest;
};

static struct outcome outcome;
static struct observer judge;

static void digest_frame(struct end *end, const struct packet *packet)
{
	for (u32 i = 0; i < packet->size; i++)
		outcome.digest = (outcome.digest ^ packet->bytes[i]) * 0x100000001b3;
	judge.frame_arrived(end, packet);
}

/* An end that is not told learns from the other's report, or once all else has stopped. */
static void cut(struct end *end, enum witness witness)
{
	cable_cut(end);
	if (witness != RECEIVER)
		end_fail(end);
	if (witness != SENDER)
		end_fail(end->other);
}

static void run(const struct plan *plan)
{
	do {
		for (struct end *end; (end = rig_step());) {
			outcome.steps++;
			for (int i = 0; i < 2; i++)
				if (outcome.steps == plan->cuts[i])
					cut(end, plan->witnesses[i]);
			reference_check();
		}
	} while (rig_repair());
	reference_check_at_rest();
}

static void lay_cables(const struct plan *plan)
{
	struct node *a = &rig.nodes[0], *b = &rig.nodes[1];

	if (plan->is_lossless) {
		cable_add_lossless(a, b);
		return;
	}
	for (int i = 0; i < (plan->has_rails ? 3 : 1); i++) {
		struct end *end = cable_add(a, b, i ? KMPI_LINK_F_BULK : 0);

		end->lands_directly = true;
		end->other->reports_late = true;
	}
}

/* Between them, the two acts use every type of frame. The first credit is 2 KiB. */
static void first_act(void)
{
	const u32 strided = REFERENCE_F_STRIDED;

	reference_receive(1, (struct kmpi_envelope){ ANY_TAG, 1, 0 }, 500, strided);
	reference_receive(0, (struct kmpi_envelope){ ANY_TAG, 1, 1 }, 500, 0);
	reference_send(0, 1, 1, 1, 420, strided);
	reference_send(0, 1, 1, 2, 70, strided | REFERENCE_F_NOW);
	reference_send(0, 1, 1, 3, 0, 0);
	reference_send(0, 1, 1, 4, 10, KMPI_OP_F_SYNC);
	reference_send(0, 1, 1, 5, 90, strided);
	reference_send(1, 0, 1, 6, 330, KMPI_OP_F_SYNC);
	reference_count(1, 0);
	reference_put_and_get(0, 1, 170, strided);
}

static void second_act(void)
{
	reference_cancel(0);
	for (int i = 0; i < 3; i++)
		reference_receive(1, (struct kmpi_envelope){ (u64[]){ 2, 3, 5 }[i], 1, 0 }, 100,
				  REFERENCE_F_STRIDED);
	reference_count(0, 1);
}

static struct outcome converse(struct plan plan)
{
	struct kmpi_tunables tunables = rig_miniature();

	outcome = (struct outcome){};
	rig_start(2, 8192, &tunables);
	lay_cables(&plan);
	rig.piece_bytes = plan.piece_bytes;
	rig.allocations = plan.allocations;
	rig.copies = plan.copies;
	reference_start();
	judge = rig.observer;
	rig.observer.frame_arrived = digest_frame;
	first_act();
	run(&plan);
	second_act();
	run(&plan);
	outcome.received = reference_received();
	reference_close(0, 1, 0);
	run(&plan);
	outcome.allocations = rig.allocations.count;
	outcome.copies = rig.copies.count;
	outcome.failovers = rig.nodes[0].engine.stats.failovers;
	reference_finish();
	return outcome;
}

static void cut_once(struct plan plan)
{
	struct outcome clean = converse(plan);
	u64 runs = 0, failovers = 0;

	CHECK_EQ(clean.received, 5);
	for (plan.cuts[0] = 1; plan.cuts[0] <= clean.steps; plan.cuts[0]++) {
		for (enum witness witness = 0; witness < WITNESS_COUNT; witness++, runs++) {
			plan.witnesses[0] = witness;
			CHECK_EQ(converse(plan).received, clean.received);
			failovers += outcome.failovers;
		}
	}
	CHECK(failovers > runs * 9 / 10);
	printf("%llu runs with one cut\n", runs);
}

static void cut_twice(struct plan plan, bool is_long)
{
	struct outcome clean = converse(plan);
	u64 runs = 0, reach = is_long ? clean.steps : RECOVERY_STEPS;

	for (plan.cuts[0] = 1; plan.cuts[0] <= clean.steps; plan.cuts[0]++) {
		for (u64 i = 0; i < reach; i++, runs++) {
			plan.cuts[1] = plan.cuts[0] + 1 + i;
			plan.witnesses[0] = runs % WITNESS_COUNT;
			plan.witnesses[1] = runs / WITNESS_COUNT % WITNESS_COUNT;
			CHECK_EQ(converse(plan).received, clean.received);
		}
	}
	printf("%llu runs with two cuts\n", runs);
}

static void fail_allocations(struct plan plan)
{
	struct outcome clean = converse(plan);

	for (u64 nth = 1; nth <= clean.allocations; nth++) {
		for (u64 count = 1; count <= 25; count *= 5) {
			plan.allocations = (struct fault){ .first = nth, .last = nth + count - 1 };
			CHECK(converse(plan).received >= clean.received);
			CHECK(rig.allocations.strikes);
		}
	}
	printf("%llu allocations failed in turn\n", clean.allocations);
}

/* A copy that fails costs its own message at most. */
static void fail_copies(struct plan plan)
{
	struct outcome clean = converse(plan);

	for (u64 nth = 1; nth <= clean.copies; nth++) {
		plan.copies = (struct fault){ .first = nth, .last = nth };
		CHECK(converse(plan).received >= clean.received - 1);
		CHECK(rig.copies.strikes);
	}
	printf("%llu copies failed in turn\n", clean.copies);
}

int main(int argc, char **argv)
{
	const struct plan rails = { .has_rails = true, .cuts = { 40 } };
	const struct plan plans[] = {
		{ 0 }, { .has_rails = true }, { .is_lossless = true }, rails
	};
	bool is_long = argc > 1 && !strcmp(argv[1], "--long");

	if (argc > 1 && !is_long) {
		CHECK_STR(argv[1], "--digest");
		printf("%016llx\n", converse(rails).digest);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(plans); i++) {
		fail_allocations(plans[i]);
		fail_copies(plans[i]);
	}
	for (int has_rails = 0; has_rails < 2; has_rails++) {
		cut_once((struct plan){ has_rails, .piece_bytes = is_long });
		cut_twice((struct plan){ .has_rails = has_rails }, is_long);
	}
	return 0;
}
