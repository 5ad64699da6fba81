// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reductions on a board. Operands are reduced straight out of the other ranks' notices. */
#include "lib/coll/board.h"

#include <string.h>

/* Reading this much more than its share costs a rank less than a second step does. */
#define EXTRA_BYTES (4 * KMPI_KIB)
#define CROWDED_EXTRA_BYTES (32 * KMPI_KIB)
/* Partial results of this size stay in the first-level cache. */
#define BATCH_BYTES (4 * KMPI_KIB)
#define PIPELINE_BYTES (32 * KMPI_KIB)

/* Reduces `own` with the `size` bytes at `offset` in every other rank's notice. */
static void reduce_notices(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   struct kmpi_vector own, uint64_t offset)
{
	const struct kmpi_party *party = board->party;
	const char *operands[KMPI_BOARD_MAX_RANKS];
	uint64_t batch = own.size;

	for (int rank = 0; rank < party->size; rank++) {
		const struct kmpi_notice *notice;

		operands[rank] = own.in;
		if (rank == party->rank)
			continue;
		notice = kmpi_board_await(schedule, board, rank);
		if (!notice)
			return;
		if (notice->size < offset + own.size)
			schedule->is_truncated = true;
		else
			operands[rank] = kmpi_board_bytes(board, rank, notice) + offset;
	}
	if (batch > BATCH_BYTES && party->size > 2)
		batch = kmpi_whole_elements(schedule, BATCH_BYTES);
	for (uint64_t done = 0; done < own.size; done += batch) {
		kmpi_combine_all(schedule, own.out + done, operands, party->size,
				 kmpi_part_size(own.size, done, batch));
		for (int rank = 0; rank < party->size; rank++)
			operands[rank] += batch;
	}
}

static bool post_bytes(struct kmpi_schedule *schedule, struct kmpi_board *board, const char *bytes,
		       uint64_t size)
{
	return kmpi_board_post_data(schedule, board, &(struct kmpi_data){ .base = (char *)bytes },
				    0, size, false);
}

/* Each rank that wants the result works all of it out. */
static void reduce_in_one_step(struct kmpi_schedule *schedule, struct kmpi_board *board,
			       struct kmpi_vector vector, int root)
{
	bool gets_result = root == KMPI_EVERYONE || root == board->party->rank;

	if (root != board->party->rank && !post_bytes(schedule, board, vector.in, vector.size))
		return;
	if (gets_result)
		reduce_notices(schedule, board, vector, 0);
	if (!schedule->error)
		kmpi_board_finish(board, gets_result);
}

void kmpi_board_reduce_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     const struct kmpi_data *parts, char *out)
{
	const struct kmpi_party *party = board->party;
	const struct kmpi_blocks blocks = { .each = parts };
	uint64_t size = kmpi_blocks_size(&blocks, party->size);
	char *room = kmpi_board_reserve(schedule, board, size);
	const struct kmpi_data *own = &parts[party->rank];

	if (!room)
		return;
	for (int rank = 0; rank < party->size; room += parts[rank++].size) {
		if (rank != party->rank)
			kmpi_board_pack(&parts[rank], 0, room, parts[rank].size);
	}
	kmpi_board_post(board, size, false);
	reduce_notices(schedule, board, (struct kmpi_vector){ own->base, out, own->size },
		       kmpi_blocks_size(&blocks, party->rank));
	if (!schedule->error)
		kmpi_board_finish(board, true);
}

/* Each rank works one slice out, and posts it for the others. */
static void reduce_in_two_steps(struct kmpi_schedule *schedule, struct kmpi_board *board,
				struct kmpi_vector vector, int root)
{
	const struct kmpi_party *party = board->party;
	uint64_t element = schedule->reduction->element_size;
	uint64_t slice = (vector.size / element + party->size - 1) / party->size * element;
	bool gets_result = root == KMPI_EVERYONE || root == party->rank;
	struct kmpi_data *parts =
		(void *)kmpi_schedule_scratch(schedule, party->size * sizeof(*parts));
	char *own = gets_result ? vector.out + party->rank * slice :
				  kmpi_schedule_scratch(schedule, slice);
	const struct kmpi_data result = kmpi_bytes(vector.out, vector.size);

	if (schedule->error)
		return;
	for (int rank = 0; rank < party->size; rank++)
		parts[rank] = kmpi_bytes(vector.in + rank * slice,
					 kmpi_part_size(vector.size, rank * slice, slice));
	kmpi_board_reduce_parts(schedule, board, parts, own);
	if (root != party->rank)
		post_bytes(schedule, board, own, parts[party->rank].size);
	for (int distance = 1; gets_result && distance < party->size; distance++) {
		int rank = kmpi_party_shifted(party, distance);

		kmpi_board_read_data(schedule, board, rank, &result, rank * slice);
	}
	if (!schedule->error)
		kmpi_board_finish(board, gets_result);
}

static bool suits_one_step(const struct kmpi_board *board, uint64_t size, int root)
{
	if (root != KMPI_EVERYONE && (board->is_crowded || board->party->size <= KMPI_FEW_RANKS))
		return true;
	return (board->party->size - 2) * size <=
	       (board->is_crowded ? CROWDED_EXTRA_BYTES : EXTRA_BYTES);
}

bool kmpi_board_reduce(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       struct kmpi_vector vector, int root)
{
	bool is_one_step = suits_one_step(board, vector.size, root);
	uint64_t piece = is_one_step && !board->is_crowded ? PIPELINE_BYTES : board->capacity;
	struct kmpi_scratch_mark mark = schedule->scratch.mark;

	if (schedule->reduction->element_size > piece)
		return false;
	if (vector.size > piece)
		piece = kmpi_whole_elements(schedule, piece);
	for (uint64_t offset = 0; offset < vector.size && !schedule->error; offset += piece) {
		if (is_one_step)
			reduce_in_one_step(schedule, board, kmpi_vector_part(vector, offset, piece),
					   root);
		else
			reduce_in_two_steps(schedule, board,
					    kmpi_vector_part(vector, offset, piece), root);
		schedule->scratch.mark = mark;
	}
	return true;
}

/* Each rank reduces the operands below its own, in the order of a chain. */
bool kmpi_board_scan(struct kmpi_schedule *schedule, struct kmpi_board *board,
		     struct kmpi_vector vector, bool is_exclusive)
{
	const struct kmpi_party *party = board->party;
	const char *prefix = NULL;
	char *partial;

	if (vector.size * (party->size - 1) > PIPELINE_BYTES)
		return false;
	partial = kmpi_schedule_scratch(schedule, vector.size);
	if (party->rank < party->size - 1)
		post_bytes(schedule, board, vector.in, vector.size);
	for (int rank = 0; rank < party->rank; rank++) {
		const struct kmpi_notice *notice = kmpi_board_await(schedule, board, rank);

		if (!notice)
			return true;
		if (prefix)
			kmpi_schedule_combine(schedule, partial, prefix,
					      kmpi_board_bytes(board, rank, notice), vector.size);
		prefix = prefix ? partial : kmpi_board_bytes(board, rank, notice);
	}
	if (prefix)
		kmpi_combine_all(schedule, vector.out, (const char *[]){ prefix, vector.in },
				 is_exclusive ? 1 : 2, vector.size);
	else if (!is_exclusive)
		kmpi_combine_all(schedule, vector.out, &vector.in, 1, vector.size);
	if (!schedule->error)
		kmpi_board_finish(board, false);
	return true;
}
