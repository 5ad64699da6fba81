// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reductions on a board. Operands are reduced straight out of the other ranks' notices. */
#include "lib/coll/board.h"

#include <string.h>

/* Reading this much more than its share costs a rank less than waiting for answers does. */
#define EXTRA_BYTES (4 * KMPI_KIB)
#define CROWDED_EXTRA_BYTES (32 * KMPI_KIB)
/* The same between two ranks, whose slots are cheaper to write than a ring. */
#define PAIR_BYTES (32 * KMPI_KIB)
/* Partial results of this size stay in the first-level cache. */
#define BATCH_BYTES (4 * KMPI_KIB)

static inline void reduce_operands(struct kmpi_schedule *schedule, const char **operands, int count,
				   struct kmpi_vector own)
{
	uint64_t batch = own.size;

	if (count == 2) {
		kmpi_schedule_combine(schedule, own.out, operands[0], operands[1], own.size);
		return;
	}
	if (batch > BATCH_BYTES)
		batch = kmpi_whole_elements(schedule, BATCH_BYTES);
	for (uint64_t done = 0; done < own.size; done += batch) {
		kmpi_combine_all(schedule, own.out + done, operands, count,
				 kmpi_part_size(own.size, done, batch));
		for (int i = 0; i < count; i++)
			operands[i] += batch;
	}
}

/* Reduces `own` with as many bytes at `offset` in every other rank's notice of `size` bytes. */
static void reduce_notices(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   struct kmpi_vector own, uint64_t offset, uint64_t size)
{
	const struct kmpi_party *party = board->party;
	const char *operands[KMPI_BOARD_MAX_RANKS];

	for (int rank = 0; rank < party->size; rank++) {
		struct kmpi_notice *notice;

		operands[rank] = own.in;
		if (rank == party->rank)
			continue;
		notice = kmpi_board_await(schedule, board, rank);
		if (!notice)
			return;
		if (notice->size != size)
			schedule->is_truncated = true;
		else
			operands[rank] = kmpi_board_bytes(board, rank, notice) + offset;
	}
	reduce_operands(schedule, operands, party->size, own);
}

void kmpi_board_reduce_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     const struct kmpi_blocks *parts, char *out)
{
	const struct kmpi_party *party = board->party;
	struct kmpi_data own = kmpi_block(parts, party->rank);
	const char *operands[KMPI_BOARD_MAX_RANKS];

	if (!kmpi_board_post_parts(schedule, board, parts, 0,
				   kmpi_longest_block(parts, party->size)))
		return;
	for (int rank = 0; rank < party->size; rank++) {
		uint64_t size = own.size;

		operands[rank] = rank == party->rank ?
					 own.base :
					 kmpi_board_await_part(schedule, board, rank, &size);
		if (schedule->error)
			return;
		if (size < own.size) {
			schedule->is_truncated = true;
			operands[rank] = own.base;
		}
	}
	reduce_operands(schedule, operands, party->size,
			(struct kmpi_vector){ own.base, out, own.size });
	kmpi_board_swap_slots(board);
	kmpi_board_finish(board, true);
}

/* Each rank that wants the result works all of it out. */
static void reduce_whole(struct kmpi_schedule *schedule, struct kmpi_board *board,
			 struct kmpi_vector vector, int root)
{
	bool gets_result = root == KMPI_EVERYONE || root == board->party->rank;

	if (root != board->party->rank) {
		char *room = kmpi_board_reserve(schedule, board, vector.size);

		if (!room)
			return;
		kmpi_board_post_bytes(board, room, vector, false);
	}
	if (gets_result)
		reduce_notices(schedule, board, vector, 0, vector.size);
	if (!schedule->error)
		kmpi_board_finish(board, gets_result);
}

/* Posts the vector, but for this rank's own slice of it, and reduces that slice. */
static void reduce_own_slice(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     struct kmpi_vector vector, struct kmpi_vector own)
{
	char *room = kmpi_board_reserve(schedule, board, vector.size);
	uint64_t start = own.in - vector.in, end = start + own.size;

	if (!room)
		return;
	kmpi_overwrite_lines(room, vector.in, start);
	kmpi_overwrite_lines(room + end, vector.in + end, vector.size - end);
	kmpi_board_post(board, vector.size, false);
	reduce_notices(schedule, board, own, start, vector.size);
}

/*
 * A rank's slice of the result replaces its part in the next rank's notice: the cache lines that
 * it has just read are the cheapest to write. NULL if that notice is too short.
 */
static char *place_of_answer(struct kmpi_board *board, int rank, uint64_t offset, uint64_t size)
{
	int host = rank + 1 < board->party->size ? rank + 1 : 0;
	struct kmpi_notice *notice = kmpi_board_notice(board, &board->lanes[host]);

	return offset + size <= notice->size ? kmpi_board_bytes(board, host, notice) + offset :
					       NULL;
}

static void collect_slices(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   struct kmpi_vector vector, uint64_t slice)
{
	for (int distance = 1; distance < board->party->size; distance++) {
		int rank = kmpi_party_shifted(board->party, distance);
		uint64_t size = kmpi_part_size(vector.size, rank * slice, slice);
		const char *answer = place_of_answer(board, rank, rank * slice, size);

		if (size && answer && kmpi_board_await_answer(schedule, board, rank))
			memcpy(vector.out + rank * slice, answer, size);
	}
}

/* Each rank works one slice out, and answers with it. */
static void reduce_in_slices(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     struct kmpi_vector vector, int root)
{
	const struct kmpi_party *party = board->party;
	uint64_t element = schedule->reduction->element_size;
	uint64_t slice = (vector.size / element + party->size - 1) / party->size * element;
	uint64_t start = KMPI_MIN_OF(party->rank * slice, vector.size);
	struct kmpi_vector own = kmpi_vector_part(vector, start, slice);
	bool gets_result = root == KMPI_EVERYONE || root == party->rank;
	char *answer;

	if (!gets_result)
		own.out = kmpi_schedule_scratch(schedule, slice);
	reduce_own_slice(schedule, board, vector, own);
	if (schedule->error)
		return;
	answer = place_of_answer(board, party->rank, start, own.size);
	if (answer && own.out && root != party->rank)
		memcpy(answer, own.out, own.size);
	kmpi_board_answer(board);
	if (gets_result)
		collect_slices(schedule, board, vector, slice);
	if (!schedule->error)
		kmpi_board_finish(board, true);
}

/* Two ranks trade their whole vectors, through the slots. */
static void allreduce_in_pair(struct kmpi_schedule *schedule, struct kmpi_board *board,
			      struct kmpi_vector vector, int root)
{
	kmpi_board_reduce_parts(
		schedule, board,
		&(struct kmpi_blocks){ .first = kmpi_bytes(vector.in, vector.size) }, vector.out);
}

struct method {
	void (*reduce)(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       struct kmpi_vector piece, int root);
	uint64_t piece_bytes;
};

static bool suits_whole(const struct kmpi_board *board, uint64_t size, int root)
{
	int ranks = board->party->size;

	if (root != KMPI_EVERYONE && (board->party->is_crowded || ranks <= KMPI_FEW_RANKS))
		return true;
	if (ranks == 2)
		return size <= KMPI_NOTICE_BYTES;
	return (ranks - 2) * size <= (board->party->is_crowded ? CROWDED_EXTRA_BYTES : EXTRA_BYTES);
}

static struct method choose_method(const struct kmpi_board *board, uint64_t size, int root)
{
	if (suits_whole(board, size, root))
		return (struct method){ reduce_whole, board->party->is_crowded ?
							      board->capacity :
							      KMPI_BOARD_PIECE_BYTES };
	if (board->party->size == 2 && size <= PAIR_BYTES)
		return (struct method){ allreduce_in_pair, board->slot_bytes };
	return (struct method){ reduce_in_slices, board->capacity };
}

bool kmpi_board_reduce(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       struct kmpi_vector vector, int root)
{
	struct method method = choose_method(board, vector.size, root);
	struct kmpi_scratch_mark mark = schedule->scratch.mark;
	uint64_t piece = method.piece_bytes;

	if (vector.size <= piece) {
		method.reduce(schedule, board, vector, root);
		return true;
	}
	if (schedule->reduction->element_size > piece)
		return false;
	piece = kmpi_whole_elements(schedule, piece);
	for (uint64_t offset = 0; offset < vector.size && !schedule->error; offset += piece) {
		method.reduce(schedule, board, kmpi_vector_part(vector, offset, piece), root);
		schedule->scratch.mark = mark;
	}
	return true;
}
