// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Waiting for the other ranks of a board, and waking them. */
#include "lib/coll/board.h"

#include <errno.h>
#include <sched.h>

/* These take a few microseconds, before the library's own wait, which also moves messages. */
#define POLLS 256
#define CROWDED_TURNS 4
#define POLLS_PER_TURN 128

struct awaited {
	const uint64_t *counter;
	uint64_t value;
};

static bool has_reached(void *argument)
{
	const struct awaited *awaited = argument;

	return __atomic_load_n(awaited->counter, __ATOMIC_ACQUIRE) >= awaited->value;
}

static bool spin(struct awaited *awaited, int polls)
{
	for (; polls; polls--) {
		kmpi_cpu_relax();
		if (has_reached(awaited))
			return true;
	}
	return false;
}

/* Whether all ranks on this processor have done what is awaited of `rank`, and so wait as well. */
static bool is_last_on_processor(struct kmpi_board *board, int rank, const struct awaited *awaited)
{
	size_t place = (const char *)awaited->counter - (const char *)&board->lanes[rank];
	int processor = sched_getcpu();

	if (board->own->processor != processor)
		__atomic_store_n(&board->own->processor, processor, __ATOMIC_RELAXED);
	for (int other = 0; other < board->party->size; other++) {
		const struct kmpi_lane *lane = &board->lanes[other];
		struct awaited same = { (const void *)((const char *)lane + place),
					awaited->value };

		if (__atomic_load_n(&lane->processor, __ATOMIC_RELAXED) == processor &&
		    !has_reached(&same))
			return false;
	}
	return true;
}

/* The last rank on a processor keeps it for a moment, which saves a switch in each step. */
static bool give_way(struct kmpi_board *board, int rank, struct awaited *awaited)
{
	for (int turn = 0; turn < CROWDED_TURNS; turn++) {
		if (is_last_on_processor(board, rank, awaited) && spin(awaited, POLLS_PER_TURN))
			return true;
		sched_yield();
		if (has_reached(awaited))
			return true;
	}
	return false;
}

static int peer_of(const struct kmpi_board *board, int rank)
{
	return kmpi_comm_peer(board->party->comm, kmpi_party_comm_rank(board->party, rank));
}

bool kmpi_board_wait(struct kmpi_schedule *schedule, struct kmpi_board *board, int rank,
		     const uint64_t *counter, uint64_t value)
{
	struct awaited awaited = { counter, value };
	uint64_t *watchers = &board->lanes[rank].watchers[board->party->rank / 64];
	uint64_t own_bit = UINT64_C(1) << board->party->rank % 64;

	if (schedule->error)
		return false;
	if (has_reached(&awaited) ||
	    (board->party->is_crowded ? give_way(board, rank, &awaited) : spin(&awaited, POLLS)))
		return true;
	kmpi_peer_watch(board->context, peer_of(board, rank));
	__atomic_or_fetch(watchers, own_bit, __ATOMIC_SEQ_CST);
	kmpi_team_wait(schedule->team, peer_of(board, rank), has_reached, &awaited);
	__atomic_and_fetch(watchers, ~own_bit, __ATOMIC_RELAXED);
	if (has_reached(&awaited))
		return true;
	kmpi_schedule_fail(schedule, -EHOSTUNREACH);
	return false;
}

void kmpi_board_wake(const struct kmpi_board *board)
{
	for (int first = 0; first < board->party->size; first += 64) {
		uint64_t watchers =
			__atomic_load_n(&board->own->watchers[first / 64], __ATOMIC_RELAXED);

		for (; watchers; watchers &= watchers - 1)
			kmpi_peer_wake(board->context,
				       peer_of(board, first + __builtin_ctzll(watchers)));
	}
}
