// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gather and scatter. */
#include "lib/coll/board.h"

/* A tree copies blocks many times, which pays only while a message costs more than its bytes. */
#define TREE_BLOCK_BYTES (1 * KMPI_KIB)
#define TREE_MIN_RANKS 9

void kmpi_receive_from_each(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			    const struct kmpi_blocks *blocks, int skipped)
{
	for (int rank = 0; rank < party->size; rank++) {
		if (rank != skipped)
			kmpi_schedule_receive(schedule, party, rank, kmpi_block(blocks, rank));
	}
	kmpi_schedule_wait(schedule);
}

void kmpi_start_sends(struct kmpi_schedule *schedule, const struct kmpi_party *party,
		      const struct kmpi_blocks *blocks, int skipped)
{
	for (int rank = 0; rank < party->size; rank++) {
		if (rank != skipped)
			kmpi_schedule_send(schedule, party, rank, kmpi_block(blocks, rank));
	}
}

void kmpi_send_to_each(struct kmpi_schedule *schedule, const struct kmpi_party *party,
		       const struct kmpi_blocks *blocks, int skipped)
{
	kmpi_start_sends(schedule, party, blocks, skipped);
	kmpi_schedule_wait(schedule);
}

static bool suits_tree(const struct kmpi_party *party, const struct kmpi_coll *call, uint64_t block)
{
	return !call->is_irregular && !party->is_local && party->size >= TREE_MIN_RANKS &&
	       block <= TREE_BLOCK_BYTES;
}

/* A rank's place in the binomial tree: it has the blocks of itself and the ranks right after it. */
struct subtree {
	int parent_distance; /* 0 at the root */
	int size;
	uint64_t block;
	char *packed;
};

static struct subtree find_subtree(struct kmpi_schedule *schedule, const struct kmpi_party *party,
				   int root, uint64_t block)
{
	int position = kmpi_party_shifted(party, -root);
	struct subtree tree = { position & -position, party->size - position, block, NULL };

	if (position)
		tree.size = KMPI_MIN_OF(tree.size, tree.parent_distance);
	tree.packed = kmpi_schedule_scratch(schedule, tree.size * block);
	return tree;
}

static struct kmpi_data packed_blocks(const struct subtree *tree, int first, int count)
{
	return kmpi_bytes(tree->packed + first * tree->block,
			  KMPI_MIN_OF(count, tree->size - first) * tree->block);
}

static void gather_by_tree(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			   const struct kmpi_coll *call, uint64_t block)
{
	struct subtree tree = find_subtree(schedule, party, call->root, block);

	for (int child = 1; child < tree.size; child *= 2)
		kmpi_schedule_receive(schedule, party, kmpi_party_shifted(party, child),
				      packed_blocks(&tree, child, child));
	kmpi_schedule_wait(schedule);
	if (tree.parent_distance) {
		kmpi_schedule_copy(schedule, packed_blocks(&tree, 0, 1), call->send.first);
		kmpi_schedule_send_now(schedule, party,
				       kmpi_party_shifted(party, -tree.parent_distance),
				       packed_blocks(&tree, 0, tree.size));
		return;
	}
	for (int i = 1; i < tree.size; i++)
		kmpi_schedule_copy(schedule,
				   kmpi_block(&call->receive, kmpi_party_shifted(party, i)),
				   packed_blocks(&tree, i, 1));
}

static void scatter_by_tree(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			    const struct kmpi_coll *call, uint64_t block)
{
	struct subtree tree = find_subtree(schedule, party, call->root, block);
	int child = 1;

	if (tree.parent_distance) {
		kmpi_schedule_receive_now(schedule, party,
					  kmpi_party_shifted(party, -tree.parent_distance),
					  packed_blocks(&tree, 0, tree.size));
		kmpi_schedule_copy(schedule, call->receive.first, packed_blocks(&tree, 0, 1));
	}
	for (int i = 1; !tree.parent_distance && i < tree.size; i++)
		kmpi_schedule_copy(schedule, packed_blocks(&tree, i, 1),
				   kmpi_block(&call->send, kmpi_party_shifted(party, i)));
	while (child < tree.size)
		child *= 2;
	while ((child /= 2) > 0)
		kmpi_schedule_send(schedule, party, kmpi_party_shifted(party, child),
				   packed_blocks(&tree, child, child));
	kmpi_schedule_wait(schedule);
}

void kmpi_gather(struct kmpi_schedule *schedule, struct kmpi_party *party,
		 const struct kmpi_coll *call)
{
	bool is_root = party->rank == call->root;
	uint64_t block = is_root ? call->receive.first.size : call->send.first.size;

	if (is_root && !call->in_place)
		kmpi_schedule_copy(schedule, kmpi_block(&call->receive, party->rank),
				   call->send.first);
	if (kmpi_board_is_ready(schedule, party, 0))
		kmpi_board_gather(schedule, party->board, call);
	else if (suits_tree(party, call, block))
		gather_by_tree(schedule, party, call, block);
	else if (is_root)
		kmpi_receive_from_each(schedule, party, &call->receive, party->rank);
	else
		kmpi_schedule_send_now(schedule, party, call->root, call->send.first);
}

void kmpi_scatter(struct kmpi_schedule *schedule, struct kmpi_party *party,
		  const struct kmpi_coll *call)
{
	bool is_root = party->rank == call->root;
	uint64_t block = is_root ? call->send.first.size : call->receive.first.size;

	if (kmpi_board_is_ready(schedule, party, 0))
		kmpi_board_scatter(schedule, party->board, call);
	else if (suits_tree(party, call, block))
		scatter_by_tree(schedule, party, call, block);
	else if (is_root)
		kmpi_start_sends(schedule, party, &call->send, party->rank);
	else
		kmpi_schedule_receive(schedule, party, call->root, call->receive.first);
	/* The others fetch their blocks meanwhile. */
	if (is_root && !call->in_place)
		kmpi_schedule_copy(schedule, call->receive.first,
				   kmpi_block(&call->send, party->rank));
	kmpi_schedule_wait(schedule);
}
