// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Allgather, alltoall and exchanges between neighbours. */
#include "lib/coll/board.h"

/* Bruck's methods take few messages, but copy blocks more than once. */
#define BRUCK_ALLGATHER_BLOCK_BYTES (16 * KMPI_KIB)
#define BRUCK_ALLTOALL_BLOCK_BYTES 512
#define BRUCK_ALLTOALL_MIN_RANKS 8

uint64_t kmpi_blocks_size(const struct kmpi_blocks *blocks, int count)
{
	uint64_t size = 0;

	if (!blocks->each)
		return count * blocks->first.size;
	for (int i = 0; i < count; i++)
		size += blocks->each[i].size;
	return size;
}

void kmpi_exchange_with_each(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			     const struct kmpi_blocks *send, const struct kmpi_blocks *receive)
{
	for (int first = 1; first < party->size; first += KMPI_PARTNERS_AT_ONCE) {
		int end = KMPI_MIN_OF(first + KMPI_PARTNERS_AT_ONCE, party->size);

		for (int distance = first; distance < end; distance++) {
			int source = kmpi_party_shifted(party, -distance);

			kmpi_schedule_receive(schedule, party, source, kmpi_block(receive, source));
		}
		for (int distance = first; distance < end; distance++) {
			int target = kmpi_party_shifted(party, distance);

			kmpi_schedule_send(schedule, party, target, kmpi_block(send, target));
		}
		kmpi_schedule_wait(schedule);
	}
}

/* The size of `count` blocks, from the one that lies `first` ranks ahead of this one. */
static uint64_t run_size(const struct kmpi_party *party, const struct kmpi_blocks *blocks,
			 int first, int count)
{
	uint64_t size = 0;

	if (!blocks->each)
		return count * blocks->first.size;
	for (int i = first; i < first + count; i++)
		size += blocks->each[kmpi_party_shifted(party, i)].size;
	return size;
}

/* A rank holds the blocks from its own onwards, and doubles their number with each round. */
static void allgather_by_bruck(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			       const struct kmpi_blocks *blocks, uint64_t total)
{
	char *packed = kmpi_schedule_scratch(schedule, total);
	uint64_t own = run_size(party, blocks, 0, 1), held = own;

	kmpi_schedule_copy(schedule, kmpi_bytes(packed, own), kmpi_block(blocks, party->rank));
	for (int span = 1; span < party->size; span *= 2) {
		int count = KMPI_MIN_OF(span, party->size - span);
		uint64_t coming = run_size(party, blocks, span, count);

		kmpi_schedule_receive(schedule, party, kmpi_party_shifted(party, span),
				      kmpi_bytes(packed + held, coming));
		kmpi_schedule_send_now(schedule, party, kmpi_party_shifted(party, -span),
				       kmpi_bytes(packed, run_size(party, blocks, 0, count)));
		held += coming;
	}
	packed += own;
	for (int i = 1; i < party->size; i++) {
		struct kmpi_data block = kmpi_block(blocks, kmpi_party_shifted(party, i));

		kmpi_schedule_copy(schedule, block, kmpi_bytes(packed, block.size));
		packed += block.size;
	}
}

/* The first rank gathers the blocks, and sends them on as one. */
static void allgather_by_star(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			      const struct kmpi_blocks *blocks, uint64_t total)
{
	char *packed = kmpi_schedule_scratch(schedule, total), *next = packed;

	if (party->rank) {
		kmpi_schedule_send_now(schedule, party, 0, kmpi_block(blocks, party->rank));
		kmpi_schedule_receive_now(schedule, party, 0, kmpi_bytes(packed, total));
	} else {
		kmpi_receive_from_each(schedule, party, blocks, 0);
	}
	for (int rank = 0; rank < party->size; rank++) {
		struct kmpi_data block = kmpi_block(blocks, rank);
		struct kmpi_data place = kmpi_bytes(next, block.size);

		kmpi_schedule_copy(schedule, party->rank ? block : place,
				   party->rank ? place : block);
		next += block.size;
	}
	if (!party->rank)
		kmpi_bcast_by_tree(schedule, party, kmpi_bytes(packed, total), 0, party->size);
}

static void allgather_by_ring(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			      const struct kmpi_blocks *blocks)
{
	for (int i = 1; i < party->size; i++) {
		kmpi_schedule_receive(schedule, party, kmpi_party_shifted(party, -1),
				      kmpi_block(blocks, kmpi_party_shifted(party, -i)));
		kmpi_schedule_send_now(schedule, party, kmpi_party_shifted(party, 1),
				       kmpi_block(blocks, kmpi_party_shifted(party, 1 - i)));
	}
}

void kmpi_allgather(struct kmpi_schedule *schedule, struct kmpi_party *party,
		    const struct kmpi_coll *call)
{
	struct kmpi_data own = kmpi_block(&call->receive, party->rank);
	uint64_t total = kmpi_blocks_size(&call->receive, party->size);
	bool is_small = total <= party->size * BRUCK_ALLGATHER_BLOCK_BYTES;

	if (kmpi_board_is_ready(schedule, party, total)) {
		kmpi_board_allgather(schedule, party->board, call);
		return;
	}
	if (!call->in_place)
		kmpi_schedule_copy(schedule, own, call->send.first);
	if (party->size > KMPI_FEW_RANKS && kmpi_suits_star(party, total))
		allgather_by_star(schedule, party, &call->receive, total);
	else if (party->size > KMPI_FEW_RANKS && is_small)
		allgather_by_bruck(schedule, party, &call->receive, total);
	else if (party->size > KMPI_PARTNERS_AT_ONCE)
		allgather_by_ring(schedule, party, &call->receive);
	else
		kmpi_exchange_with_each(schedule, party, &(struct kmpi_blocks){ .first = own },
					&call->receive);
}

/* Copies the blocks whose distance has the bit `span` set, which lie in runs, to or from a row. */
static uint64_t copy_runs(struct kmpi_schedule *schedule, char *row, char *held, uint64_t total,
			  uint64_t span, bool to_row)
{
	uint64_t size = 0;

	for (uint64_t offset = span; offset < total; offset += 2 * span) {
		struct kmpi_data run = kmpi_bytes(held + offset, KMPI_MIN_OF(span, total - offset));
		struct kmpi_data place = kmpi_bytes(row + size, run.size);

		kmpi_schedule_copy(schedule, to_row ? place : run, to_row ? run : place);
		size += run.size;
	}
	return size;
}

/* A block covers the distance to its target one set bit at a time, in company with others. */
static void alltoall_by_bruck(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			      const struct kmpi_blocks *send, const struct kmpi_blocks *receive)
{
	uint64_t block = receive->first.size, total = block * party->size;
	char *held = kmpi_schedule_scratch(schedule, 2 * total);
	char *leaving = held + total, *coming = leaving + total / 2;

	for (int i = 1; i < party->size; i++)
		kmpi_schedule_copy(schedule, kmpi_bytes(held + i * block, block),
				   kmpi_block(send, kmpi_party_shifted(party, i)));
	for (int span = 1; span < party->size; span *= 2) {
		uint64_t size = copy_runs(schedule, leaving, held, total, span * block, true);

		kmpi_schedule_receive(schedule, party, kmpi_party_shifted(party, -span),
				      kmpi_bytes(coming, size));
		kmpi_schedule_send_now(schedule, party, kmpi_party_shifted(party, span),
				       kmpi_bytes(leaving, size));
		copy_runs(schedule, coming, held, total, span * block, false);
	}
	for (int i = 1; i < party->size; i++)
		kmpi_schedule_copy(schedule, kmpi_block(receive, kmpi_party_shifted(party, -i)),
				   kmpi_bytes(held + i * block, block));
}

/* Ranks meet in pairs, so that only one block at a time needs a copy. */
static void alltoall_in_place(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			      const struct kmpi_blocks *blocks)
{
	struct kmpi_scratch_mark mark = schedule->scratch.mark;

	for (int round = 0; round < party->size; round++) {
		int partner = (round + party->size - party->rank) % party->size;
		struct kmpi_data block = kmpi_block(blocks, partner), copy;

		if (partner == party->rank || !block.size)
			continue;
		copy = kmpi_bytes(kmpi_schedule_scratch(schedule, block.size), block.size);
		kmpi_schedule_copy(schedule, copy, block);
		kmpi_schedule_receive(schedule, party, partner, block);
		kmpi_schedule_send_now(schedule, party, partner, copy);
		schedule->scratch.mark = mark;
	}
}

void kmpi_keep_own_block(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			 const struct kmpi_coll *call)
{
	if (!call->in_place)
		kmpi_schedule_copy(schedule, kmpi_block(&call->receive, party->rank),
				   kmpi_block(&call->send, party->rank));
}

static void alltoall_by_messages(struct kmpi_schedule *schedule, const struct kmpi_party *party,
				 const struct kmpi_coll *call, uint64_t block)
{
	const struct kmpi_blocks *send = call->in_place ? &call->receive : &call->send;

	if (block && block <= BRUCK_ALLTOALL_BLOCK_BYTES &&
	    party->size >= BRUCK_ALLTOALL_MIN_RANKS && !kmpi_suits_star(party, block))
		alltoall_by_bruck(schedule, party, send, &call->receive);
	else if (call->in_place)
		alltoall_in_place(schedule, party, &call->receive);
	else
		kmpi_exchange_with_each(schedule, party, send, &call->receive);
	kmpi_keep_own_block(schedule, party, call);
}

void kmpi_alltoall(struct kmpi_schedule *schedule, struct kmpi_party *party,
		   const struct kmpi_coll *call)
{
	uint64_t block = call->is_irregular ? 0 : call->receive.first.size;

	if ((call->is_irregular && call->in_place) ||
	    !kmpi_board_is_ready(schedule, party, block * party->size))
		alltoall_by_messages(schedule, party, call, block);
	else if (call->is_irregular)
		kmpi_board_alltoall_irregular(schedule, party->board, call);
	else
		kmpi_board_alltoall(schedule, party->board, call);
}

void kmpi_neighbor_exchange(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			    const struct kmpi_coll *call)
{
	const struct kmpi_neighbors *neighbors = call->neighbors;

	for (int i = 0; i < neighbors->source_count; i++) {
		int index = neighbors->is_grid ? i ^ 1 : i;

		if (neighbors->sources[index] >= 0)
			kmpi_schedule_receive(schedule, party, neighbors->sources[index],
					      kmpi_block(&call->receive, index));
	}
	for (int i = 0; i < neighbors->destination_count; i++) {
		if (neighbors->destinations[i] >= 0)
			kmpi_schedule_send(schedule, party, neighbors->destinations[i],
					   kmpi_block(&call->send, i));
	}
	kmpi_schedule_wait(schedule);
}
