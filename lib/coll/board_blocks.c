// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The collectives on a board in which each block has one reader, and may have any size. */
#include "lib/coll/board.h"

/* Between one rank and one other, a longer block is better off as a message than in a notice. */
#define MAX_BLOCK_BYTES (32 * KMPI_KIB)
#define ALIGNED_BLOCK_BYTES 256
#define IN_MESSAGE UINT32_MAX
#define IN_SLOT (UINT32_MAX - 1)

/* A notice with a block for each rank opens with one of these for each. */
struct entry {
	uint32_t offset; /* or IN_MESSAGE, or IN_SLOT */
	uint32_t size;
};

static void collect_blocks(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   const struct kmpi_blocks *blocks)
{
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, distance);
		struct kmpi_data block = kmpi_block(blocks, rank);
		const struct kmpi_notice *notice =
			kmpi_board_read_data(schedule, board, rank, &block, 0);

		if (notice && notice->has_more)
			kmpi_schedule_receive(schedule, board->party, rank, block);
	}
}

static void finish_with_messages(struct kmpi_schedule *schedule, struct kmpi_board *board,
				 bool heard_from_all)
{
	if (!schedule->error)
		kmpi_board_finish(board, heard_from_all);
	if (schedule->pending)
		kmpi_schedule_wait(schedule);
}

void kmpi_board_gather(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       const struct kmpi_coll *call)
{
	const struct kmpi_data *own = &call->send.first;
	bool is_root = board->party->rank == call->root;

	if (is_root) {
		collect_blocks(schedule, board, &call->receive);
	} else if (own->size <= MAX_BLOCK_BYTES) {
		kmpi_board_post_data(schedule, board, own, 0, own->size, false);
	} else {
		kmpi_board_post_data(schedule, board, own, 0, 0, true);
		kmpi_schedule_send(schedule, board->party, call->root, *own);
	}
	finish_with_messages(schedule, board, is_root);
}

/* Finds a block its place, which may be the end of a notice of `*size` bytes. */
static struct entry place_block(const struct kmpi_board *board, const struct kmpi_coll *call,
				uint64_t block, uint64_t *size)
{
	uint64_t alignment = block >= ALIGNED_BLOCK_BYTES ? KMPI_CACHE_LINE : 1;
	uint64_t offset = (*size + alignment - 1) & -alignment;

	if (call->kind == KMPI_ALLTOALL && offset + block > KMPI_NOTICE_BYTES &&
	    block <= board->slot_bytes)
		return (struct entry){ IN_SLOT, block };
	if (block > MAX_BLOCK_BYTES || offset + block > board->capacity)
		return (struct entry){ .offset = IN_MESSAGE };
	*size = offset + block;
	return (struct entry){ offset, block };
}

/* Fills the notice, if it is given, and returns its size. */
static uint64_t lay_out_blocks(const struct kmpi_board *board, const struct kmpi_coll *call,
			       char *notice)
{
	const struct kmpi_party *party = board->party;
	uint64_t size = party->size * sizeof(struct entry);

	for (int distance = 1; distance < party->size; distance++) {
		int rank = kmpi_party_shifted(party, distance);
		struct kmpi_data block = kmpi_block(&call->send, rank);
		struct entry entry = place_block(board, call, block.size, &size);

		if (!notice)
			continue;
		((struct entry *)notice)[rank] = entry;
		if (entry.offset == IN_SLOT)
			kmpi_board_pack(&block, 0, kmpi_board_slot(board, party->rank, rank),
					block.size);
		else if (entry.offset != IN_MESSAGE)
			kmpi_board_pack(&block, 0, notice + entry.offset, block.size);
	}
	return size;
}

/* Posts a block for each other rank, and sends those that do not fit. */
static void hand_out_blocks(struct kmpi_schedule *schedule, struct kmpi_board *board,
			    const struct kmpi_coll *call)
{
	char *notice = kmpi_board_reserve(schedule, board, lay_out_blocks(board, call, NULL));
	uint64_t size = board->party->size * sizeof(struct entry);

	if (!notice)
		return;
	kmpi_board_post(board, lay_out_blocks(board, call, notice), false);
	/* No send may wait here: its target may be sending too, with no receive posted yet. */
	schedule->may_wait = false;
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, distance);
		struct kmpi_data block = kmpi_block(&call->send, rank);

		if (place_block(board, call, block.size, &size).offset == IN_MESSAGE)
			kmpi_schedule_send(schedule, board->party, rank, block);
	}
	schedule->may_wait = true;
}

static void pick_up_block(struct kmpi_schedule *schedule, struct kmpi_board *board, int rank,
			  struct kmpi_data block)
{
	struct kmpi_notice *notice = kmpi_board_await(schedule, board, rank);
	const char *bytes;
	struct entry entry;

	if (!notice)
		return;
	bytes = kmpi_board_bytes(board, rank, notice);
	entry = ((const struct entry *)bytes)[board->party->rank];
	if (entry.offset == IN_MESSAGE)
		kmpi_schedule_receive(schedule, board->party, rank, block);
	else if (entry.offset == IN_SLOT)
		kmpi_board_unpack(schedule, &block, 0,
				  kmpi_board_slot(board, rank, board->party->rank), entry.size);
	else
		kmpi_board_unpack(schedule, &block, 0, bytes + entry.offset, entry.size);
}

void kmpi_board_scatter(struct kmpi_schedule *schedule, struct kmpi_board *board,
			const struct kmpi_coll *call)
{
	if (board->party->rank == call->root)
		hand_out_blocks(schedule, board, call);
	else
		pick_up_block(schedule, board, call->root, call->receive.first);
	finish_with_messages(schedule, board, false);
}

void kmpi_board_alltoall_irregular(struct kmpi_schedule *schedule, struct kmpi_board *board,
				   const struct kmpi_coll *call)
{
	hand_out_blocks(schedule, board, call);
	kmpi_keep_own_block(schedule, board->party, call);
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, -distance);

		pick_up_block(schedule, board, rank, kmpi_block(&call->receive, rank));
	}
	kmpi_board_swap_slots(board);
	finish_with_messages(schedule, board, true);
}
