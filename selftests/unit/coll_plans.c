// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The message algorithms, for many rank counts and ways of placing the ranks on nodes.
 *
 * links: lib/coll/[b-z]*.c selftests/unit/support/simulated_job.c
 * libs: -no-pie -Wl,--unresolved-symbols=ignore-in-object-files
 */
#include <kselftest_harness.h>
#include <stdlib.h>

#include "lib/coll/coll.h"
#include "selftests/unit/support/simulated_job.h"

#define SEED 1

enum placement {
	ONE_NODE,
	NODE_EACH,
	RANGES,
	SHUFFLED,
	PLACEMENTS
};

struct trial {
	int ranks;
	enum placement placement;
	enum kmpi_coll_kind kind;
	size_t count; /* of one block */
	int root;
	bool in_place;
	bool is_crowded;
	const struct kmpi_reduction *reduction;
	struct simulated_traffic traffic;
};

static uint64_t *sent[SIMULATED_RANKS], *received[SIMULATED_RANKS];

/* Composes maps x -> high * x + low, which does not commute. */
static void compose(const struct kmpi_reduction *reduction, void *out, const void *left,
		    const void *right, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t a = ((const uint64_t *)left)[i], b = ((const uint64_t *)right)[i];

		((uint64_t *)out)[i] = (a >> 32) * (b >> 32) << 32 | (uint32_t)(a * (b >> 32) + b);
	}
}

static const struct kmpi_reduction composition = { compose, sizeof(uint64_t), .is_ordered = true };

static uint64_t input(int rank, size_t index)
{
	return (index * SIMULATED_RANKS + rank + 1) * UINT64_C(0x9e3779b97f4a7c15) | 1ULL << 32;
}

static size_t count_sent(const struct trial *trial)
{
	bool to_each = trial->kind == KMPI_SCATTER || trial->kind == KMPI_ALLTOALL ||
		       trial->kind == KMPI_REDUCE_SCATTER;

	return trial->count * (to_each ? trial->ranks : 1);
}

static size_t count_received(const struct trial *trial, int rank)
{
	if (trial->kind == KMPI_BARRIER || (trial->kind == KMPI_EXSCAN && !rank))
		return 0;
	if (trial->kind == KMPI_GATHER || trial->kind == KMPI_REDUCE) {
		if (rank != trial->root)
			return 0;
	}
	return trial->count * (trial->kind == KMPI_GATHER || trial->kind == KMPI_ALLGATHER ||
					       trial->kind == KMPI_ALLTOALL ?
				       trial->ranks :
				       1);
}

static uint64_t reduced(const struct trial *trial, int ranks, size_t index)
{
	uint64_t result = input(0, index);

	for (int rank = 1; rank < ranks; rank++)
		trial->reduction->combine(trial->reduction, &result, &result,
					  &(uint64_t){ input(rank, index) }, 1);
	return result;
}

static uint64_t expected(const struct trial *trial, int rank, size_t index)
{
	size_t count = trial->count;

	switch (trial->kind) {
	case KMPI_BCAST:
		return input(trial->root, index);
	case KMPI_GATHER:
	case KMPI_ALLGATHER:
		return input((int)(index / count), index % count);
	case KMPI_SCATTER:
		return input(trial->root, rank * count + index);
	case KMPI_ALLTOALL:
		return input((int)(index / count), rank * count + index % count);
	case KMPI_REDUCE_SCATTER:
		return reduced(trial, trial->ranks, rank * count + index);
	case KMPI_SCAN:
	case KMPI_EXSCAN:
		return reduced(trial, rank + (trial->kind == KMPI_SCAN), index);
	default:
		return reduced(trial, trial->ranks, index);
	}
}

static void place_ranks(const struct trial *trial)
{
	int node_of[SIMULATED_RANKS] = {};

	for (int rank = 1; rank < trial->ranks; rank++) {
		if (trial->placement == NODE_EACH)
			node_of[rank] = rank;
		else if (trial->placement == RANGES)
			node_of[rank] = random() % 3 ? node_of[rank - 1] : rank;
		else if (trial->placement == SHUFFLED)
			node_of[rank] = (int)(random() % (trial->ranks / 3 + 1));
	}
	simulated_job_init(trial->ranks, node_of, trial->is_crowded);
}

static struct kmpi_coll describe(const struct trial *trial, int rank)
{
	size_t block = trial->count * sizeof(uint64_t), count = count_received(trial, rank);
	bool in_place = trial->kind == KMPI_BCAST ? rank == trial->root : trial->in_place && count;

	sent[rank] = calloc(count_sent(trial), sizeof(uint64_t));
	for (size_t i = 0; i < count_sent(trial); i++)
		sent[rank][i] = input(rank, i);
	received[rank] = in_place ? sent[rank] : count ? calloc(count, sizeof(uint64_t)) : NULL;
	return (struct kmpi_coll){ .kind = trial->kind,
				   .root = trial->root,
				   .in_place = in_place,
				   .send = KMPI_BYTES(sent[rank], block),
				   .receive = KMPI_BYTES(received[rank], block),
				   .reduction = trial->reduction };
}

static void count_success(void *successes, int error)
{
	*(int *)successes += !error;
}

/* A long result is checked at its ends and at a sample of places. */
static bool has_result(const struct trial *trial, int rank)
{
	size_t count = count_received(trial, rank), step = 1 + count / 300;

	for (size_t i = 0; i < count; i += 1 + random() % step) {
		if (received[rank][i] != expected(trial, rank, i))
			return false;
	}
	return !count || received[rank][count - 1] == expected(trial, rank, count - 1);
}

static bool succeeds(struct trial *trial)
{
	struct kmpi_team teams[SIMULATED_RANKS];
	struct kmpi_plan *plans[SIMULATED_RANKS];
	int successes = 0, ranks = trial->ranks;
	bool is_right;

	place_ranks(trial);
	for (int rank = 0; rank < ranks; rank++) {
		struct kmpi_coll call = describe(trial, rank);

		teams[rank] = (struct kmpi_team){ .comm = simulated_world(rank) };
		if (kmpi_plan_create(&teams[rank], &call, &plans[rank]))
			abort();
		kmpi_plan_start(plans[rank], count_success, &successes);
	}
	is_right = simulated_job_run(&trial->traffic) && successes == ranks;
	for (int rank = 0; rank < ranks; rank++) {
		is_right = is_right && has_result(trial, rank);
		kmpi_plan_destroy(plans[rank]);
		kmpi_team_exit(&teams[rank]);
		if (received[rank] != sent[rank])
			free(received[rank]);
		free(sent[rank]);
	}
	return is_right;
}

static struct trial random_trial(void)
{
	struct trial trial = {
		.ranks = 1 + (int)(random() % (random() % 4 ? 14 : SIMULATED_RANKS)),
		.placement = random() % PLACEMENTS,
		.kind = random() % KMPI_NEIGHBOR_EXCHANGE,
		.is_crowded = random() % 2,
		.reduction =
			random() % 2 ? &composition : kmpi_reduction_find(KMPI_SUM, KMPI_UINT64),
	};
	size_t longest = (1 << 21) / trial.ranks;

	if ((trial.kind >= KMPI_GATHER && trial.kind <= KMPI_ALLTOALL) ||
	    trial.kind == KMPI_REDUCE_SCATTER)
		longest /= trial.ranks;
	trial.count = 1 + random() % (1 + (longest >> random() % 16));
	trial.root = (int)(random() % trial.ranks);
	trial.in_place = trial.kind >= KMPI_ALLTOALL && random() % 2;
	return trial;
}

TEST(random_collectives_match_their_definitions)
{
	srandom(SEED);
	for (int number = 0; number < 700; number++) {
		struct trial trial = random_trial();

		ASSERT_TRUE(succeeds(&trial))
		TH_LOG("seed %d, trial %d: kind %d, %d ranks, placement %d, count %zu", SEED,
		       number, trial.kind, trial.ranks, trial.placement, trial.count);
	}
}

TEST(long_allreduce_sends_about_twice_the_vector_from_any_rank)
{
	for (int ranks = 2; ranks <= 40; ranks++) {
		struct trial trial = { ranks, NODE_EACH, KMPI_ALLREDUCE, 16384,
				       .reduction = &composition };

		ASSERT_TRUE(succeeds(&trial))
		TH_LOG("%d ranks", ranks);

		for (int rank = 0; rank < ranks; rank++)
			ASSERT_LT(trial.traffic.bytes_sent[rank],
				  3 * trial.count * sizeof(uint64_t));
	}
}

TEST(long_broadcast_on_a_crowded_node_comes_straight_from_the_root)
{
	struct trial trial = { 9, ONE_NODE, KMPI_BCAST, 1 << 17, .root = 4, .is_crowded = true };

	ASSERT_TRUE(succeeds(&trial));

	ASSERT_EQ(trial.traffic.bytes_sent[4], 8 * trial.count * sizeof(uint64_t));
}

TEST(broadcast_enters_each_node_once)
{
	struct trial trial = { 60, SHUFFLED, KMPI_BCAST, 1, .root = 17 };

	ASSERT_TRUE(succeeds(&trial));

	ASSERT_LE(trial.traffic.messages_between_nodes, 60 / 3);
}

TEST_HARNESS_MAIN
