// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Barrier and broadcast. */
#include "lib/coll/board.h"

/* From this share for each rank on, the root sends a broadcast only once, in slices. */
#define SLICE_BYTES (16 * KMPI_KIB)
#define SLICED_MIN_RANKS 8
/* With one reader a board saves no copy, and from here on a message needs only one. */
#define PAIR_MESSAGE_BYTES (512 * KMPI_KIB)
/* Ranks that take turns gain nothing from a tree, and from here on its copies leave the cache. */
#define CROWDED_STAR_BYTES (512 * KMPI_KIB)
#define TREE_RADIX 4

/* With each round a rank has heard, at some remove, from `radix` times as many others. */
static void disseminate(struct kmpi_schedule *schedule, const struct kmpi_party *party)
{
	int radix = party->size <= KMPI_FEW_RANKS ? KMPI_FEW_RANKS : 2;
	struct kmpi_data token = kmpi_schedule_token(schedule);
	char *heard = kmpi_schedule_scratch(schedule, radix);

	for (int64_t span = 1; span < party->size; span *= radix) {
		for (int i = 1; i < radix && i * span < party->size; i++) {
			int distance = (int)(i * span);

			kmpi_schedule_receive(schedule, party, kmpi_party_shifted(party, -distance),
					      kmpi_bytes(heard + i, 1));
			kmpi_schedule_send(schedule, party, kmpi_party_shifted(party, distance),
					   token);
		}
		kmpi_schedule_wait(schedule);
	}
}

/* Fewest messages: for ranks that share processors, where rounds do not run side by side. */
static void meet_at_first(struct kmpi_schedule *schedule, const struct kmpi_party *party)
{
	struct kmpi_data token = kmpi_schedule_token(schedule);

	if (party->rank) {
		kmpi_schedule_send_now(schedule, party, 0, token);
		kmpi_schedule_receive_now(schedule, party, 0, token);
		return;
	}
	kmpi_receive_from_each(
		schedule, party,
		&(struct kmpi_blocks)KMPI_BYTES(kmpi_schedule_scratch(schedule, party->size), 1),
		0);
	kmpi_send_to_each(schedule, party, &(struct kmpi_blocks){ .first = token }, 0);
}

void kmpi_barrier(struct kmpi_schedule *schedule, struct kmpi_party *party)
{
	if (party->size == 1)
		return;
	if (kmpi_board_is_ready(schedule, party, 0))
		kmpi_board_barrier(schedule, party->board);
	else if (party->is_local && party->size > KMPI_FEW_RANKS)
		meet_at_first(schedule, party);
	else
		disseminate(schedule, party);
}

void kmpi_bcast_by_tree(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			struct kmpi_data data, int root, int radix)
{
	int position = kmpi_party_shifted(party, -root);
	int64_t span = 1;

	while (span < party->size && position % (span * radix) == 0)
		span *= radix;
	if (position)
		kmpi_schedule_receive_now(
			schedule, party,
			kmpi_party_shifted(party, (int)-(position % (span * radix))), data);
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the radix is at least 2 */
	while ((span /= radix) > 0) {
		for (int i = 1; i < radix && position + i * span < party->size; i++)
			kmpi_schedule_send(schedule, party,
					   kmpi_party_shifted(party, (int)(i * span)), data);
	}
	kmpi_schedule_wait(schedule);
}

static void bcast_in_pieces(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			    const struct kmpi_data *data, int root)
{
	uint64_t piece = KMPI_MAX_OF(KMPI_PIECE_BYTES, party->size * SLICE_BYTES);
	struct kmpi_scratch_mark mark = schedule->scratch.mark;

	for (uint64_t offset = 0; offset < data->size; offset += piece) {
		uint64_t size = KMPI_MIN_OF(piece, data->size - offset);
		char *bytes = party->rank == root ?
				      kmpi_schedule_input(schedule, data, offset, size) :
				      kmpi_schedule_output(schedule, data, offset, size);

		kmpi_bcast_by_slices(schedule, party, bytes, size, root);
		if (party->rank != root)
			kmpi_schedule_commit(schedule, data, offset, bytes, size);
		schedule->scratch.mark = mark;
	}
}

void kmpi_bcast(struct kmpi_schedule *schedule, struct kmpi_party *party, struct kmpi_data data,
		int root)
{
	if (party->size == 1 || !data.size)
		return;
	if ((party->size > 2 || data.size < PAIR_MESSAGE_BYTES) &&
	    kmpi_board_is_ready(schedule, party, data.size))
		kmpi_board_bcast(schedule, party->board, &data, root);
	else if (kmpi_suits_star(party, data.size) ||
		 (party->is_crowded && data.size >= CROWDED_STAR_BYTES))
		kmpi_bcast_by_tree(schedule, party, data, root, party->size);
	else if (party->is_local || data.size < SLICE_BYTES)
		kmpi_bcast_by_tree(schedule, party, data, root, TREE_RADIX);
	else if (party->size < SLICED_MIN_RANKS || data.size < party->size * SLICE_BYTES)
		kmpi_bcast_by_tree(schedule, party, data, root, 2);
	else
		bcast_in_pieces(schedule, party, &data, root);
}
