// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The collectives on a board that only move data. */
#include "lib/coll/board.h"

/* With a processor each, readers copy one piece out while the next one is copied in. */
#define PIPELINE_BYTES (32 * KMPI_KIB)
/* Between one rank and one other, a longer block is better off as a message. */
#define MAX_BLOCK_BYTES (32 * KMPI_KIB)
#define ALIGNED_BLOCK_BYTES 256
#define IN_MESSAGE UINT32_MAX

/* A notice with blocks of any size opens with one of these for each rank. */
struct entry {
	uint32_t offset;
	uint32_t size; /* or IN_MESSAGE */
};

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
	uint64_t piece = board->is_crowded ? board->capacity / 2 : PIPELINE_BYTES;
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

/* Makes room for a block at the end of a notice of `*size` bytes, if it belongs there. */
static struct entry place_block(const struct kmpi_board *board, uint64_t block, uint64_t *size)
{
	uint64_t alignment = block >= ALIGNED_BLOCK_BYTES ? KMPI_CACHE_LINE : 1;
	uint64_t offset = (*size + alignment - 1) & -alignment;

	if (block > MAX_BLOCK_BYTES || offset + block > board->capacity)
		return (struct entry){ 0, IN_MESSAGE };
	*size = offset + block;
	return (struct entry){ offset, block };
}

/* Fills the notice, if it is given, and returns its size. */
static uint64_t lay_out_blocks(const struct kmpi_board *board, const struct kmpi_blocks *blocks,
			       char *notice)
{
	uint64_t size = board->party->size * sizeof(struct entry);

	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, distance);
		struct kmpi_data block = kmpi_block(blocks, rank);
		struct entry entry = place_block(board, block.size, &size);

		if (notice)
			((struct entry *)notice)[rank] = entry;
		if (notice && entry.size != IN_MESSAGE)
			kmpi_board_pack(&block, 0, notice + entry.offset, block.size);
	}
	return size;
}

/* Posts a block for each other rank, and sends those that do not fit. */
static void hand_out_blocks(struct kmpi_schedule *schedule, struct kmpi_board *board,
			    const struct kmpi_blocks *blocks)
{
	char *notice = kmpi_board_reserve(schedule, board, lay_out_blocks(board, blocks, NULL));
	uint64_t size = board->party->size * sizeof(struct entry);

	if (!notice)
		return;
	kmpi_board_post(board, lay_out_blocks(board, blocks, notice), false);
	/* No send may wait here: its target may be sending too, with no receive posted yet. */
	schedule->may_wait = false;
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, distance);
		struct kmpi_data block = kmpi_block(blocks, rank);

		if (place_block(board, block.size, &size).size == IN_MESSAGE)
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
	if (entry.size == IN_MESSAGE)
		kmpi_schedule_receive(schedule, board->party, rank, block);
	else
		kmpi_board_unpack(schedule, &block, 0, bytes + entry.offset, entry.size);
}

void kmpi_board_scatter(struct kmpi_schedule *schedule, struct kmpi_board *board,
			const struct kmpi_coll *call)
{
	if (board->party->rank == call->root)
		hand_out_blocks(schedule, board, &call->send);
	else
		pick_up_block(schedule, board, call->root, call->receive.first);
	finish_with_messages(schedule, board, false);
}

void kmpi_board_allgather(struct kmpi_schedule *schedule, struct kmpi_board *board,
			  const struct kmpi_coll *call)
{
	const struct kmpi_party *party = board->party;
	struct kmpi_data place = kmpi_block(&call->receive, party->rank);
	const struct kmpi_data *own = call->in_place ? &place : &call->send.first;
	uint64_t longest = kmpi_longest_block(&call->receive, party->size);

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

/* Posts `size` bytes at `offset` of every other rank's block, in order of distance. */
static bool post_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       const struct kmpi_blocks *blocks, uint64_t offset, uint64_t size)
{
	int others = board->party->size - 1;
	char *room = kmpi_board_reserve(schedule, board, others * size);

	if (!room)
		return false;
	for (int i = 0; i < others; i++) {
		struct kmpi_data block =
			kmpi_block(blocks, kmpi_party_shifted(board->party, i + 1));

		kmpi_board_pack(&block, offset, room + i * size, size);
	}
	kmpi_board_post(board, others * size, false);
	return true;
}

static bool read_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       const struct kmpi_blocks *blocks, uint64_t offset)
{
	uint32_t others = board->party->size - 1;

	for (uint32_t i = 0; i < others; i++) {
		int rank = kmpi_party_shifted(board->party, -(int)i - 1);
		struct kmpi_notice *notice = kmpi_board_await(schedule, board, rank);
		struct kmpi_data block = kmpi_block(blocks, rank);
		uint64_t size;

		if (!notice)
			return false;
		size = notice->size / others;
		kmpi_board_unpack(schedule, &block, offset,
				  kmpi_board_bytes(board, rank, notice) + i * size, size);
	}
	kmpi_board_finish(board, true);
	return true;
}

static void keep_own_block(struct kmpi_schedule *schedule, int rank, const struct kmpi_coll *call)
{
	if (!call->in_place)
		kmpi_schedule_copy(schedule, kmpi_block(&call->receive, rank),
				   kmpi_block(&call->send, rank));
}

static void alltoall_regular(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     const struct kmpi_coll *call)
{
	const struct kmpi_blocks *send = call->in_place ? &call->receive : &call->send;
	uint64_t piece = (uint32_t)board->capacity / (uint32_t)(board->party->size - 1) &
			 -(uint64_t)KMPI_CACHE_LINE;

	for (uint64_t offset = 0; offset < send->first.size; offset += piece) {
		if (!post_parts(schedule, board, send, offset,
				kmpi_part_size(send->first.size, offset, piece)))
			return;
		if (!offset)
			keep_own_block(schedule, board->party->rank, call);
		if (!read_parts(schedule, board, &call->receive, offset))
			return;
	}
}

bool kmpi_board_alltoall(struct kmpi_schedule *schedule, struct kmpi_board *board,
			 const struct kmpi_coll *call)
{
	if (!call->is_irregular) {
		alltoall_regular(schedule, board, call);
		return true;
	}
	if (call->in_place)
		return false;
	hand_out_blocks(schedule, board, &call->send);
	keep_own_block(schedule, board->party->rank, call);
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, -distance);

		pick_up_block(schedule, board, rank, kmpi_block(&call->receive, rank));
	}
	finish_with_messages(schedule, board, true);
	return true;
}
