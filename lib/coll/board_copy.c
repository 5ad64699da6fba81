// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The collectives on a board that move data, in as many steps as it takes. */
#include "lib/coll/board.h"

void kmpi_board_barrier(struct kmpi_schedule *schedule, struct kmpi_board *board)
{
	if (!kmpi_board_reserve(schedule, board, 0))
		return;
	kmpi_board_post(board, 0, false);
	for (int distance = 1; distance < board->party->size; distance++) {
		if (!kmpi_board_await(schedule, board, kmpi_party_shifted(board->party, distance)))
			return;
	}
	kmpi_board_finish(board, true);
}

void kmpi_board_bcast(struct kmpi_schedule *schedule, struct kmpi_board *board,
		      const struct kmpi_data *data, int root)
{
	uint64_t piece = board->party->is_crowded ? board->capacity / 2 : KMPI_BOARD_PIECE_BYTES;
	bool has_more = true;

	for (uint64_t offset = 0; has_more; offset += piece) {
		if (board->party->rank == root) {
			has_more = data->size - offset > piece;
			if (!kmpi_board_post_data(schedule, board, data, offset,
						  kmpi_part_size(data->size, offset, piece),
						  has_more))
				return;
		} else {
			const struct kmpi_notice *notice =
				kmpi_board_read_data(schedule, board, root, data, offset);

			if (!notice)
				return;
			has_more = notice->has_more;
		}
		kmpi_board_finish(board, false);
	}
}

static bool read_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       const struct kmpi_coll *call, uint64_t offset)
{
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, -distance);
		struct kmpi_data block = kmpi_block(&call->receive, rank);
		uint64_t size;
		const char *part = kmpi_board_await_part(schedule, board, rank, &size);

		if (!part)
			return false;
		if (call->kind == KMPI_ALLTOALL && call->is_irregular)
			size = kmpi_part_size(block.size, offset, size);
		kmpi_board_unpack(schedule, &block, offset, part, size);
	}
	kmpi_board_swap_slots(board);
	kmpi_board_finish(board, true);
	return true;
}

/* Gives each rank its block of `send`. None is longer than `longest`, at any rank. */
static void exchange_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   const struct kmpi_coll *call, const struct kmpi_blocks *send,
			   uint64_t longest)
{
	for (uint64_t offset = 0; offset < longest; offset += board->slot_bytes) {
		uint64_t size = kmpi_part_size(send->first.size, offset, board->slot_bytes);

		if (!kmpi_board_post_parts(schedule, board, send, offset, size))
			return;
		if (!offset && !call->in_place)
			kmpi_schedule_copy(schedule, kmpi_block(&call->receive, board->party->rank),
					   kmpi_block(send, board->party->rank));
		if (!read_parts(schedule, board, call, offset))
			return;
	}
}

void kmpi_board_alltoall(struct kmpi_schedule *schedule, struct kmpi_board *board,
			 const struct kmpi_coll *call)
{
	const struct kmpi_blocks *send = call->in_place ? &call->receive : &call->send;

	exchange_parts(schedule, board, call, send, send->first.size);
}

void kmpi_board_allgather(struct kmpi_schedule *schedule, struct kmpi_board *board,
			  const struct kmpi_coll *call)
{
	const struct kmpi_party *party = board->party;
	struct kmpi_data place = kmpi_block(&call->receive, party->rank);
	const struct kmpi_data *own = call->in_place ? &place : &call->send.first;
	uint64_t longest = kmpi_longest_block(&call->receive, party->size);

	if (party->size == 2) {
		exchange_parts(schedule, board, call, &(struct kmpi_blocks){ .first = *own },
			       longest);
		return;
	}
	for (uint64_t offset = 0; offset < longest; offset += board->capacity) {
		uint64_t size = kmpi_part_size(own->size, offset, board->capacity);

		if (!kmpi_board_post_data(schedule, board, own, offset, size, false))
			return;
		if (!offset && !call->in_place)
			kmpi_schedule_copy(schedule, place, *own);
		for (int distance = 1; distance < party->size; distance++) {
			int rank = kmpi_party_shifted(party, distance);
			struct kmpi_data block = kmpi_block(&call->receive, rank);

			if (!kmpi_board_read_data(schedule, board, rank, &block, offset))
				return;
		}
		kmpi_board_finish(board, true);
	}
}
