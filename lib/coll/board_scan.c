// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Scans on a board. Both methods reduce in the order of a chain, from the lowest rank up. */
#include "lib/coll/board.h"

/* `has_more` marks a notice that holds the result up to its rank, not one operand. */
static bool has_posted_prefix(struct kmpi_board *board, int rank)
{
	const struct kmpi_notice *notice = kmpi_board_notice(board, &board->lanes[rank]);

	return __atomic_load_n(&notice->step, __ATOMIC_ACQUIRE) == board->step && notice->has_more;
}

/* The bytes of a notice that has come, which should be as many as this rank's own. */
static const char *operand_of(struct kmpi_schedule *schedule, struct kmpi_board *board, int rank,
			      uint64_t size)
{
	struct kmpi_notice *notice = kmpi_board_notice(board, &board->lanes[rank]);

	schedule->is_truncated |= notice->size != size;
	return kmpi_board_bytes(board, rank, notice);
}

/* Reduces the lower ranks' operands in the order of a chain, from the nearest prefix on. */
static const char *reduce_lower_ranks(struct kmpi_schedule *schedule, struct kmpi_board *board,
				      uint64_t size)
{
	char *partial = kmpi_schedule_scratch(schedule, size);
	int rank = board->party->rank;
	struct kmpi_notice *notice;
	const char *prefix;

	do {
		notice = kmpi_board_await(schedule, board, --rank);
		if (!notice)
			return NULL;
	} while (rank && !notice->has_more);
	prefix = operand_of(schedule, board, rank, size);
	while (++rank < board->party->rank) {
		kmpi_schedule_combine(schedule, partial, prefix,
				      operand_of(schedule, board, rank, size), size);
		prefix = partial;
	}
	return prefix;
}

/* No rank waits before it posts, so there is a chain only as far as that costs nothing. */
static void scan_whole(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       struct kmpi_vector vector, bool is_exclusive)
{
	const struct kmpi_party *party = board->party;
	bool is_last = party->rank == party->size - 1, extends_chain;
	const char *operands[] = { NULL, vector.in };
	char *room = NULL;

	if (!is_last)
		room = kmpi_board_reserve(schedule, board, vector.size);
	extends_chain = room && party->rank && has_posted_prefix(board, party->rank - 1);
	if (room && !extends_chain)
		kmpi_board_post_bytes(board, room, vector, !party->rank);
	if (party->rank)
		operands[0] = reduce_lower_ranks(schedule, board, vector.size);
	if (extends_chain) {
		kmpi_combine_all(schedule, room, operands, 2, vector.size);
		if (!schedule->error)
			kmpi_board_post(board, vector.size, true);
	}
	if (party->rank)
		kmpi_combine_all(schedule, vector.out, operands, is_exclusive ? 1 : 2, vector.size);
	else if (!is_exclusive)
		kmpi_combine_all(schedule, vector.out, &vector.in, 1, vector.size);
	if (!schedule->error)
		kmpi_board_finish(board, false);
}

/* Waits for the result of the ranks below, and posts it with this rank's operand added. */
static void extend_chain(struct kmpi_schedule *schedule, struct kmpi_board *board,
			 struct kmpi_vector piece, bool is_exclusive)
{
	int rank = board->party->rank;
	bool is_last = rank == board->party->size - 1;
	char *sum = is_last ? piece.out : kmpi_board_reserve(schedule, board, piece.size);
	const char *operands[] = { piece.in, piece.in };

	if (rank) {
		if (!kmpi_board_await(schedule, board, rank - 1))
			return;
		operands[0] = operand_of(schedule, board, rank - 1, piece.size);
	}
	if (!is_last || !is_exclusive)
		kmpi_combine_all(schedule, sum, operands, rank ? 2 : 1, piece.size);
	if (schedule->error)
		return;
	if (piece.out)
		kmpi_schedule_copy(schedule, kmpi_bytes(piece.out, piece.size),
				   kmpi_bytes(is_exclusive ? operands[0] : sum, piece.size));
	if (!is_last)
		kmpi_board_post(board, piece.size, true);
	kmpi_board_finish(board, false);
}

/* The first rank's ring must hold a piece for each rank, or the chain is never at work all along. */
static uint64_t chain_piece_bytes(const struct kmpi_board *board)
{
	uint64_t under_way = KMPI_MIN_OF((uint64_t)board->party->size, board->depth);

	if (board->party->is_crowded)
		return board->capacity / 2;
	return KMPI_MIN_OF(board->bulk_bytes / under_way, KMPI_BOARD_PIECE_BYTES);
}

bool kmpi_board_scan(struct kmpi_schedule *schedule, struct kmpi_board *board,
		     struct kmpi_vector vector, bool is_exclusive)
{
	uint64_t piece;

	if (vector.size * (board->party->size - 1) <= KMPI_BOARD_PIECE_BYTES) {
		scan_whole(schedule, board, vector, is_exclusive);
		return true;
	}
	piece = chain_piece_bytes(board);
	if (schedule->reduction->element_size > piece)
		return false;
	piece = kmpi_whole_elements(schedule, piece);
	for (uint64_t offset = 0; offset < vector.size && !schedule->error; offset += piece)
		extend_chain(schedule, board, kmpi_vector_part(vector, offset, piece),
			     is_exclusive);
	return true;
}
