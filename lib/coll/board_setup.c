// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Setting boards up, for the parties that run enough collectives to repay it. */
#include "lib/coll/board.h"

#include <stdlib.h>

/* A board is set up after this many calls, where a long call counts for several. */
#define CALLS_BEFORE_BOARD 8
#define BYTES_PER_CALL (32 * KMPI_KIB)
#define CALLS_BEFORE_RETRY 4096
/* Bounds memory and mappings, whatever the number of communicators. */
#define MAX_BOARDS 32
#define MANY_RANKS 64

struct kmpi_board_segment {
	uint32_t users;
	struct kmpi_lane lanes[];
};

/* The ranks agree on the greatest of each. */
struct terms {
	uint64_t key;
	uint64_t is_refused;
};

static unsigned int board_count;

static uint64_t ring_bytes(int ranks)
{
	return (ranks > MANY_RANKS ? 256 : 512) * KMPI_KIB;
}

static size_t segment_bytes(int ranks)
{
	return sizeof(struct kmpi_board_segment) +
	       ranks * (sizeof(struct kmpi_lane) + ring_bytes(ranks) + ring_bytes(ranks) / 2);
}

static bool agree(struct kmpi_schedule *schedule, struct kmpi_party *party, struct terms *terms)
{
	const struct kmpi_reduction *reduction = schedule->reduction;

	schedule->reduction = kmpi_reduction_find(KMPI_MAX, KMPI_UINT64);
	kmpi_reduce(schedule, party,
		    (struct kmpi_vector){ (char *)terms, (char *)terms, sizeof(*terms) }, 0);
	kmpi_bcast(schedule, party, kmpi_bytes(terms, sizeof(*terms)), 0);
	schedule->reduction = reduction;
	return !terms->is_refused && !schedule->error;
}

static bool attach(struct kmpi_board *board, uint64_t key)
{
	int ranks = board->party->size;

	board->segment = kmpi_segment_attach(board->context, key, segment_bytes(ranks));
	if (!board->segment)
		return false;
	__atomic_add_fetch(&board->segment->users, 1, __ATOMIC_RELAXED);
	board->key = key;
	board->lanes = board->segment->lanes;
	board->own = &board->lanes[board->party->rank];
	board->bulk = (char *)&board->lanes[ranks];
	board->bulk_bytes = ring_bytes(ranks);
	board->capacity = board->bulk_bytes / 2;
	board->slots = board->bulk + ranks * board->bulk_bytes;
	board->slot_bytes = board->capacity / (ranks - 1) & -(uint64_t)KMPI_BOARD_SPACING;
	board->depth = board->party->is_crowded ? KMPI_BOARD_CROWDED_DEPTH : KMPI_BOARD_DEPTH;
	board->step = 1;
	return true;
}

static bool create_segment(struct kmpi_board *board, uint64_t *key)
{
	size_t size = segment_bytes(board->party->size);

	if (kmpi_segment_create(board->context, size, key))
		return false;
	if (attach(board, *key))
		return true;
	kmpi_segment_destroy(board->context, *key, size);
	return false;
}

static struct kmpi_board *create_board(struct kmpi_context *context, const struct kmpi_party *party)
{
	struct kmpi_board *board = NULL;

	if (__atomic_add_fetch(&board_count, 1, __ATOMIC_RELAXED) <= MAX_BOARDS)
		board = aligned_alloc(alignof(struct kmpi_board), sizeof(*board));
	if (!board) {
		__atomic_sub_fetch(&board_count, 1, __ATOMIC_RELAXED);
		return NULL;
	}
	*board = (struct kmpi_board){ .context = context, .party = party };
	return board;
}

void kmpi_board_destroy(struct kmpi_board *board)
{
	if (!board)
		return;
	if (board->segment) {
		size_t size = segment_bytes(board->party->size);
		bool is_last = !__atomic_sub_fetch(&board->segment->users, 1, __ATOMIC_ACQ_REL);

		kmpi_segment_detach(board->segment, size);
		if (is_last)
			kmpi_segment_destroy(board->context, board->key, size);
	}
	free(board);
	__atomic_sub_fetch(&board_count, 1, __ATOMIC_RELAXED);
}

static struct kmpi_board *set_up(struct kmpi_schedule *schedule, struct kmpi_party *party)
{
	struct kmpi_context *context = schedule->team->context;
	struct kmpi_board *board = create_board(context, party);
	struct terms terms = {};

	terms.is_refused = !board || (party->rank == 0 && !create_segment(board, &terms.key));
	if (agree(schedule, party, &terms) && board) {
		terms.is_refused = party->rank != 0 && !attach(board, terms.key);
		if (agree(schedule, party, &terms))
			return board;
	}
	kmpi_board_destroy(board);
	return NULL;
}

bool kmpi_board_consider(struct kmpi_schedule *schedule, struct kmpi_party *party, uint64_t size)
{
	if (!party->is_local || party->size == 1 || party->size > KMPI_BOARD_MAX_RANKS)
		return false;
	party->board_credit += 1 + (int)KMPI_MIN_OF(size / BYTES_PER_CALL, CALLS_BEFORE_BOARD);
	if (party->board_credit < CALLS_BEFORE_BOARD)
		return false;
	party->board_credit = -CALLS_BEFORE_RETRY;
	party->board = set_up(schedule, party);
	return party->board;
}
