// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The collectives on a board in which each block has one reader, and may have any size. */
#include "lib/coll/board.h"

/* Between one rank and one other, a longer block is better off as a message than in a notice. */
#define MAX_BLOCK_BYTES (32 * KMPI_KIB)
#define ALIGNED_BLOCK_BYTES 256
#define OFFSET_BITS 20
#define LATER ((1 << OFFSET_BITS) - 1)
#define IN_SLOT (LATER - 1)
/* Further steps are worth their waits if they fill this share of a rank's slots. */
#define LEAST_SHARE 4

/*
 * A notice with a block for each rank opens with one of these for each. Its own rank's describes
 * the blocks that come later: the longest, and in `offset` whether they are too uneven for slots.
 */
struct entry {
	uint64_t offset : OFFSET_BITS; /* or LATER, or IN_SLOT */
	uint64_t size : 64 - OFFSET_BITS;
};

/* A rank that shares its processor does better to leave a copy than to wait for the reader's turn. */
static uint64_t longest_posted(const struct kmpi_board *board)
{
	return board->party->is_crowded ? board->capacity : MAX_BLOCK_BYTES;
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
	} else if (own->size <= longest_posted(board)) {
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
	if (block > longest_posted(board) || offset + block > board->capacity)
		return (struct entry){ LATER, block };
	*size = offset + block;
	return (struct entry){ offset, block };
}

/* Fills the notice, if it is given, and returns its size. `rest` gets this rank's own entry. */
static uint64_t lay_out_blocks(const struct kmpi_board *board, const struct kmpi_coll *call,
			       char *notice, struct entry *rest)
{
	const struct kmpi_party *party = board->party;
	uint64_t size = party->size * sizeof(struct entry), longest = 0, total = 0;

	for (int distance = 1; distance < party->size; distance++) {
		int rank = kmpi_party_shifted(party, distance);
		struct kmpi_data block = kmpi_block(&call->send, rank);
		struct entry entry = place_block(board, call, block.size, &size);
		char *slot = kmpi_board_slot(board, party->rank, rank);

		if (notice)
			((struct entry *)notice)[rank] = entry;
		if (entry.offset == LATER) {
			longest = KMPI_MAX_OF(longest, block.size);
			total += block.size;
		} else if (notice) {
			kmpi_board_pack(&block, 0,
					entry.offset == IN_SLOT ? slot : notice + entry.offset,
					block.size);
		}
	}
	*rest = (struct entry){ LEAST_SHARE * total < (party->size - 1) * longest, longest };
	return size;
}

/* Posts a block for each other rank, and returns the entry for those that do not fit. */
static struct entry hand_out_blocks(struct kmpi_schedule *schedule, struct kmpi_board *board,
				    const struct kmpi_coll *call)
{
	struct entry rest;
	uint64_t size = lay_out_blocks(board, call, NULL, &rest);
	char *notice = kmpi_board_reserve(schedule, board, size);

	if (!notice)
		return rest;
	lay_out_blocks(board, call, notice, &rest);
	((struct entry *)notice)[board->party->rank] = rest;
	kmpi_board_post(board, size, rest.size);
	return rest;
}

static struct kmpi_data *empty_blocks(struct kmpi_schedule *schedule, int count)
{
	struct kmpi_data *each = (void *)kmpi_schedule_scratch(schedule, count * sizeof(*each));

	return each ? memset(each, 0, count * sizeof(*each)) : NULL;
}

/* The blocks that hand_out_blocks() left for later. The others are empty. */
static struct kmpi_blocks later_sends(struct kmpi_schedule *schedule,
				      const struct kmpi_board *board, const struct kmpi_coll *call)
{
	struct kmpi_data *each = empty_blocks(schedule, board->party->size);
	uint64_t size = board->party->size * sizeof(struct entry);

	for (int distance = 1; each && distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, distance);
		struct kmpi_data block = kmpi_block(&call->send, rank);

		if (place_block(board, call, block.size, &size).offset == LATER)
			each[rank] = block;
	}
	return (struct kmpi_blocks){ .each = each };
}

/* Copies this rank's block out, unless it comes later. Returns the entries, or NULL on an error. */
static const struct entry *pick_up_block(struct kmpi_schedule *schedule, struct kmpi_board *board,
					 int rank, struct kmpi_data block)
{
	struct kmpi_notice *notice = kmpi_board_await(schedule, board, rank);
	const char *bytes;
	struct entry entry;

	if (!notice)
		return NULL;
	bytes = kmpi_board_bytes(board, rank, notice);
	entry = ((const struct entry *)bytes)[board->party->rank];
	if (entry.offset == IN_SLOT)
		kmpi_board_unpack(schedule, &block, 0,
				  kmpi_board_slot(board, rank, board->party->rank), entry.size);
	else if (entry.offset != LATER)
		kmpi_board_unpack(schedule, &block, 0, bytes + entry.offset, entry.size);
	return (const struct entry *)bytes;
}

void kmpi_board_scatter(struct kmpi_schedule *schedule, struct kmpi_board *board,
			const struct kmpi_coll *call)
{
	const struct kmpi_party *party = board->party;

	if (party->rank != call->root) {
		const struct entry *entries =
			pick_up_block(schedule, board, call->root, call->receive.first);

		if (entries && entries[party->rank].offset == LATER)
			kmpi_schedule_receive(schedule, party, call->root, call->receive.first);
	} else if (hand_out_blocks(schedule, board, call).size) {
		struct kmpi_blocks later = later_sends(schedule, board, call);

		kmpi_start_sends(schedule, party, &later, party->rank);
	}
	if (!schedule->error)
		kmpi_board_finish(board, false);
}

/* The blocks that come later, cut to what is sent. Adds their senders' own entries to `rest`. */
static struct kmpi_blocks later_receives(struct kmpi_schedule *schedule, struct kmpi_board *board,
					 const struct kmpi_coll *call, struct entry *rest)
{
	const struct kmpi_party *party = board->party;
	struct kmpi_data *each = empty_blocks(schedule, party->size);

	for (int distance = 1; each && distance < party->size; distance++) {
		int rank = kmpi_party_shifted(party, distance);
		const struct entry *entries = (const struct entry *)kmpi_board_bytes(
			board, rank, kmpi_board_notice(board, &board->lanes[rank]));
		uint64_t sent = entries[party->rank].size;

		rest->offset |= entries[rank].offset;
		rest->size = KMPI_MAX_OF(rest->size, entries[rank].size);
		if (entries[party->rank].offset != LATER)
			continue;
		each[rank] = kmpi_block(&call->receive, rank);
		if (each[rank].size < sent)
			schedule->is_truncated = true;
		else
			each[rank].size = sent;
	}
	return (struct kmpi_blocks){ .each = each };
}

/* Finishes the first step, and moves the long blocks. Every rank comes to the same `rest`. */
static void exchange_later(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   const struct kmpi_coll *call, struct entry rest)
{
	struct kmpi_coll later = { .kind = KMPI_ALLTOALL, .is_irregular = true };

	later.send = later_sends(schedule, board, call);
	later.receive = later_receives(schedule, board, call, &rest);
	later.send.first.size = rest.size;
	if (schedule->error)
		return;
	kmpi_board_finish(board, true);
	if (rest.offset)
		kmpi_exchange_with_each(schedule, board->party, &later.send, &later.receive);
	else
		kmpi_board_alltoall(schedule, board, &later);
}

void kmpi_board_alltoall_irregular(struct kmpi_schedule *schedule, struct kmpi_board *board,
				   const struct kmpi_coll *call)
{
	struct entry rest = hand_out_blocks(schedule, board, call);
	bool has_more = rest.size;

	kmpi_keep_own_block(schedule, board->party, call);
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, -distance);

		if (!pick_up_block(schedule, board, rank, kmpi_block(&call->receive, rank)))
			return;
		has_more |= kmpi_board_notice(board, &board->lanes[rank])->has_more;
	}
	kmpi_board_swap_slots(board);
	if (has_more)
		exchange_later(schedule, board, call, rest);
	else
		finish_with_messages(schedule, board, true);
}
