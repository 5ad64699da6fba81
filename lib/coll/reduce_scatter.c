// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reduce-scatter. */
#include "lib/coll/board.h"

/* Up to here, reducing the whole vector everywhere beats a message for every pair of ranks. */
#define WHOLE_BYTES_PER_RANK 256
#define MIN_ROUND_BYTES (16 * KMPI_KIB)

/* The blocks follow each other, so the first one's layout describes them all. */
struct kmpi_data kmpi_joined_blocks(const struct kmpi_blocks *blocks, int count)
{
	struct kmpi_data all = blocks->first;

	all.size = kmpi_blocks_size(blocks, count);
	return all;
}

static void reduce_whole(struct kmpi_schedule *schedule, const struct kmpi_coll *call,
			 const struct kmpi_data *all)
{
	uint64_t before = kmpi_blocks_size(&call->send, schedule->team->all.rank);
	struct kmpi_vector vector = { kmpi_schedule_input(schedule, all, 0, all->size),
				      kmpi_schedule_scratch(schedule, all->size), all->size };

	kmpi_team_reduce(schedule, vector, KMPI_EVERYONE);
	kmpi_schedule_copy(schedule, call->receive.first,
			   kmpi_bytes(vector.out + before, call->receive.first.size));
}

/* Each rank gets everyone's part for it, and reduces them. */
static void reduce_parts(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			 const struct kmpi_data *parts, char *out)
{
	uint64_t size = parts[party->rank].size;
	const char **operands =
		(void *)kmpi_schedule_scratch(schedule, party->size * sizeof(*operands));
	char *all = kmpi_schedule_scratch(schedule, party->size * size);

	if (schedule->error)
		return;
	kmpi_exchange_with_each(schedule, party, &(struct kmpi_blocks){ .each = parts },
				&(struct kmpi_blocks)KMPI_BYTES(all, size));
	for (int rank = 0; rank < party->size; rank++)
		operands[rank] = rank == party->rank ? parts[rank].base : all + rank * size;
	kmpi_combine_all(schedule, out, operands, party->size, size);
}

/* Reduces at most `step` bytes at `offset` in every block. */
static void reduce_round(struct kmpi_schedule *schedule, struct kmpi_board *board,
			 const struct kmpi_coll *call, uint64_t offset, uint64_t step)
{
	const struct kmpi_party *party = &schedule->team->all;
	const struct kmpi_data *result = &call->receive.first;
	uint64_t size = kmpi_part_size(result->size, offset, step);
	struct kmpi_data *parts =
		(void *)kmpi_schedule_scratch(schedule, party->size * sizeof(*parts));
	/* In place, the result may overlap this rank's own part without starting where it does. */
	char *out = call->in_place ? kmpi_schedule_scratch(schedule, size) :
				     kmpi_schedule_output(schedule, result, offset, size);

	if (!parts)
		return;
	for (int rank = 0; rank < party->size; rank++) {
		struct kmpi_data block = kmpi_block(&call->send, rank);
		uint64_t part = kmpi_part_size(block.size, offset, step);

		parts[rank] = kmpi_bytes(kmpi_schedule_input(schedule, &block, offset, part), part);
	}
	if (board)
		kmpi_board_reduce_parts(schedule, board, &(struct kmpi_blocks){ .each = parts },
					out);
	else
		reduce_parts(schedule, party, parts, out);
	kmpi_schedule_commit(schedule, result, offset, out, size);
}

uint64_t kmpi_longest_block(const struct kmpi_blocks *blocks, int count)
{
	uint64_t longest = blocks->each ? 0 : blocks->first.size;

	for (int i = 0; blocks->each && i < count; i++)
		longest = KMPI_MAX_OF(longest, blocks->each[i].size);
	return longest;
}

static void reduce_in_rounds(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     const struct kmpi_coll *call, uint64_t step)
{
	uint64_t longest = kmpi_longest_block(&call->send, schedule->team->all.size);
	struct kmpi_scratch_mark mark = schedule->scratch.mark;

	if (longest > step)
		step = kmpi_whole_elements(schedule, step);
	for (uint64_t offset = 0; offset < longest; offset += step) {
		reduce_round(schedule, board, call, offset, step);
		schedule->scratch.mark = mark;
	}
}

void kmpi_reduce_scatter(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	struct kmpi_party *party = &schedule->team->all;
	struct kmpi_data all = kmpi_joined_blocks(&call->send, party->size);
	uint64_t ranks = party->size;

	if (!all.size)
		return;
	if (kmpi_board_is_ready(schedule, party, all.size) &&
	    schedule->reduction->element_size <= party->board->slot_bytes)
		reduce_in_rounds(schedule, party->board, call, party->board->slot_bytes);
	else if (all.size <= ranks * WHOLE_BYTES_PER_RANK && ranks > KMPI_FEW_RANKS)
		reduce_whole(schedule, call, &all);
	else
		reduce_in_rounds(schedule, NULL, call,
				 KMPI_MAX_OF(KMPI_PIECE_BYTES / ranks, MIN_ROUND_BYTES));
}
