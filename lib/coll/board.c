// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The steps on a board: finding room, and posting and reading notices. */
#include "lib/coll/board.h"

/* Up to here, writing a notice costs a miss for each line unless the lines are claimed ahead. */
#define SHORT_NOTICE_BYTES (2 * KMPI_KIB)
#define STAGE_BYTES (16 * KMPI_KIB)

static bool wait_until_clear(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     uint64_t step)
{
	uint64_t clear = board->step - 1;

	for (int rank = 0; rank < board->party->size; rank++) {
		const uint64_t *counter = &board->lanes[rank].finished;
		uint64_t finished;

		if (!kmpi_board_wait(schedule, board, rank, counter, step))
			return false;
		finished = __atomic_load_n(counter, __ATOMIC_ACQUIRE);
		clear = KMPI_MIN_OF(clear, finished);
	}
	board->clear = clear;
	return true;
}

static char *reserve_bulk(struct kmpi_schedule *schedule, struct kmpi_board *board, uint64_t size)
{
	uint64_t offset = board->head & (board->bulk_bytes - 1), step = board->clear;

	size = (size + KMPI_BOARD_SPACING - 1) & -(uint64_t)KMPI_BOARD_SPACING;
	if (offset + size > board->bulk_bytes) {
		board->head += board->bulk_bytes - offset;
		offset = 0;
	}
	board->head += size;
	while (step < board->step - 1 &&
	       board->head - board->heads[kmpi_board_index(board, step)] > board->bulk_bytes)
		step++;
	if (step > board->clear && !wait_until_clear(schedule, board, step))
		return NULL;
	board->draft.offset = offset;
	return board->bulk + board->party->rank * board->bulk_bytes + offset;
}

char *kmpi_board_reserve_slowly(struct kmpi_schedule *schedule, struct kmpi_board *board,
				uint64_t size)
{
	if (schedule->error)
		return NULL;
	/* Waiting for half the notices keeps a rank that is ahead off the others' cache lines. */
	if (board->step - board->clear > board->depth &&
	    !wait_until_clear(schedule, board, board->step - board->depth / 2))
		return NULL;
	return size <= KMPI_NOTICE_BYTES ? board->draft.bytes : reserve_bulk(schedule, board, size);
}

/* Readers that keep in step would only take the lines back. */
static void claim_bulk_ahead(const struct kmpi_board *board, uint64_t size)
{
	const char *ring = board->bulk + board->party->rank * board->bulk_bytes;

	if (size > SHORT_NOTICE_BYTES || board->is_in_step)
		return;
	for (uint64_t done = 0; done < size; done += KMPI_CACHE_LINE)
		kmpi_cpu_claim_line(ring + ((board->head + done) & (board->bulk_bytes - 1)));
}

void kmpi_board_post(struct kmpi_board *board, uint64_t size, bool has_more)
{
	struct kmpi_notice *notice = kmpi_board_notice(board, board->own);

	if (size <= KMPI_CACHE_LINE - KMPI_NOTICE_HEAD_BYTES)
		memcpy(notice->bytes, board->draft.bytes, KMPI_CACHE_LINE - KMPI_NOTICE_HEAD_BYTES);
	else if (size <= KMPI_NOTICE_BYTES)
		memcpy(notice->bytes, board->draft.bytes, KMPI_NOTICE_BYTES);
	notice->offset = board->draft.offset;
	notice->size = size;
	notice->has_more = has_more;
	__atomic_store_n(&notice->step, board->step, __ATOMIC_RELEASE);
	board->posted = board->step;
	kmpi_board_wake_watchers(board);
	kmpi_cpu_claim_line(&board->own->notices[kmpi_board_index(board, board->step + 1)]);
	if (size > KMPI_NOTICE_BYTES) {
		claim_bulk_ahead(board, size);
	} else if (board->is_in_step && !board->party->is_crowded) {
		/* The others are posting now. Looking too early makes them fetch their lines back. */
		kmpi_cpu_relax();
		kmpi_cpu_relax();
	}
}

/* Small stores would each fetch their line back from its last reader. One long copy does not. */
static void pack_in_stages(const struct kmpi_data *data, uint64_t offset, char *to, uint64_t size)
{
	alignas(KMPI_CACHE_LINE) char stage[STAGE_BYTES];

	for (uint64_t done = 0; done < size; done += sizeof(stage)) {
		uint64_t bytes = kmpi_part_size(size, done, sizeof(stage));

		kmpi_data_pack(data, offset + done, stage, bytes);
		kmpi_overwrite_lines(to + done, stage, bytes);
	}
}

void kmpi_board_pack(const struct kmpi_data *data, uint64_t offset, char *to, uint64_t size)
{
	if (!size)
		return;
	if (!data->layout)
		kmpi_overwrite_lines(to, (const char *)data->base + offset, size);
	else if (size <= SHORT_NOTICE_BYTES)
		kmpi_data_pack(data, offset, to, size);
	else
		pack_in_stages(data, offset, to, size);
}

void kmpi_board_unpack(struct kmpi_schedule *schedule, const struct kmpi_data *data,
		       uint64_t offset, const char *from, uint64_t size)
{
	uint64_t fitting = kmpi_part_size(data->size, offset, size);

	if (fitting < size)
		schedule->is_truncated = true;
	if (!fitting)
		return;
	if (data->layout)
		kmpi_data_unpack(data, offset, from, fitting);
	else
		memcpy((char *)data->base + offset, from, fitting);
}

bool kmpi_board_post_data(struct kmpi_schedule *schedule, struct kmpi_board *board,
			  const struct kmpi_data *data, uint64_t offset, uint64_t size,
			  bool has_more)
{
	char *room = kmpi_board_reserve(schedule, board, size);

	if (!room)
		return false;
	kmpi_board_pack(data, offset, room, size);
	kmpi_board_post(board, size, has_more);
	return true;
}

const struct kmpi_notice *kmpi_board_read_data(struct kmpi_schedule *schedule,
					       struct kmpi_board *board, int rank,
					       const struct kmpi_data *data, uint64_t offset)
{
	struct kmpi_notice *notice = kmpi_board_await(schedule, board, rank);

	if (notice)
		kmpi_board_unpack(schedule, data, offset, kmpi_board_bytes(board, rank, notice),
				  notice->size);
	return notice;
}

bool kmpi_board_post_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   const struct kmpi_blocks *blocks, uint64_t offset, uint64_t size)
{
	const struct kmpi_party *party = board->party;
	uint64_t total = (party->size - 1) * size;
	char *room = kmpi_board_reserve(schedule, board, 0);

	if (!room)
		return false;
	for (int distance = 1; distance < party->size; distance++, room += size) {
		int rank = kmpi_party_shifted(party, distance);
		struct kmpi_data block = kmpi_block(blocks, rank);
		char *to = total <= KMPI_NOTICE_BYTES ? room :
							kmpi_board_slot(board, party->rank, rank);

		kmpi_board_pack(&block, offset, to, kmpi_part_size(block.size, offset, size));
	}
	kmpi_board_post(board, total, false);
	return true;
}

const char *kmpi_board_await_part(struct kmpi_schedule *schedule, struct kmpi_board *board,
				  int rank, uint64_t *size)
{
	const struct kmpi_party *party = board->party;
	const struct kmpi_notice *notice = kmpi_board_await(schedule, board, rank);

	if (!notice)
		return NULL;
	*size = notice->size / (party->size - 1);
	if (notice->size > KMPI_NOTICE_BYTES)
		return kmpi_board_slot(board, rank, party->rank);
	return notice->bytes + (kmpi_party_shifted(party, -rank) - 1) * *size;
}
