// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The steps on a board: finding room, waiting and waking. */
#include "lib/coll/board.h"

#include <errno.h>
#include <string.h>

/* A few microseconds, before the library's own wait, which also moves messages. */
#define POLLS 256

struct awaited {
	const uint64_t *counter;
	uint64_t value;
};

static bool has_reached(void *argument)
{
	const struct awaited *awaited = argument;

	return __atomic_load_n(awaited->counter, __ATOMIC_ACQUIRE) >= awaited->value;
}

static bool poll_briefly(struct awaited *awaited)
{
	/* This rank's own notice gets out sooner if no loads compete with it. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (int polls = 0; polls < POLLS; polls++) {
		if (has_reached(awaited))
			return true;
#if defined(__x86_64__)
		__builtin_ia32_pause();
#endif
	}
	return false;
}

static int peer_of(const struct kmpi_board *board, int rank)
{
	return kmpi_comm_peer(board->party->comm, kmpi_party_comm_rank(board->party, rank));
}

bool kmpi_board_wait(struct kmpi_schedule *schedule, struct kmpi_board *board, int rank,
		     const uint64_t *counter, uint64_t value)
{
	struct awaited awaited = { counter, value };
	uint64_t *watchers = &board->lanes[rank].watchers[board->party->rank / 64];
	uint64_t own_bit = UINT64_C(1) << board->party->rank % 64;

	if (schedule->error)
		return false;
	if (has_reached(&awaited) || (!board->is_crowded && poll_briefly(&awaited)))
		return true;
	kmpi_peer_watch(board->context, peer_of(board, rank));
	__atomic_or_fetch(watchers, own_bit, __ATOMIC_SEQ_CST);
	kmpi_team_wait(schedule->team, peer_of(board, rank), has_reached, &awaited);
	__atomic_and_fetch(watchers, ~own_bit, __ATOMIC_RELAXED);
	if (has_reached(&awaited))
		return true;
	kmpi_schedule_fail(schedule, -EHOSTUNREACH);
	return false;
}

void kmpi_board_wake(const struct kmpi_board *board)
{
	for (int first = 0; first < board->party->size; first += 64) {
		uint64_t watchers =
			__atomic_load_n(&board->own->watchers[first / 64], __ATOMIC_RELAXED);

		for (; watchers; watchers &= watchers - 1)
			kmpi_peer_wake(board->context,
				       peer_of(board, first + __builtin_ctzll(watchers)));
	}
}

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
	       board->head - board->heads[step % KMPI_BOARD_NOTICES] > board->bulk_bytes)
		step++;
	if (step > board->clear && !wait_until_clear(schedule, board, step))
		return NULL;
	kmpi_board_notice(board, board->own)->offset = offset;
	return board->bulk + board->party->rank * board->bulk_bytes + offset;
}

char *kmpi_board_reserve_slowly(struct kmpi_schedule *schedule, struct kmpi_board *board,
				uint64_t size)
{
	struct kmpi_notice *notice = kmpi_board_notice(board, board->own);

	if (schedule->error)
		return NULL;
	/* Waiting for half the notices keeps a rank that is ahead off the others' cache lines. */
	if (board->step - board->clear > KMPI_BOARD_NOTICES &&
	    !wait_until_clear(schedule, board, board->step - KMPI_BOARD_NOTICES / 2))
		return NULL;
	return size <= sizeof(notice->bytes) ? notice->bytes : reserve_bulk(schedule, board, size);
}

void kmpi_board_pack(const struct kmpi_data *data, uint64_t offset, char *to, uint64_t size)
{
	if (!size)
		return;
	if (data->layout)
		kmpi_data_pack(data, offset, to, size);
	else
		memcpy(to, (const char *)data->base + offset, size);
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
	const struct kmpi_notice *notice = kmpi_board_await(schedule, board, rank);

	if (notice)
		kmpi_board_unpack(schedule, data, offset, kmpi_board_bytes(board, rank, notice),
				  notice->size);
	return notice;
}
