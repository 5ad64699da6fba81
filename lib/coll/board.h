/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Boards: the shared memory through which the ranks of a node run blocking collectives.
 *
 * A party's ranks all go through the same numbered steps. In a step a rank may post one notice,
 * and read any of the others' notices; then it says that it has finished the step. Only its own
 * rank writes to a lane, `watchers` and answers apart.
 *
 * - A notice's `step` is stored last, with release, and readers acquire it.
 * - A rank may write an answer over bytes of a notice that were meant for it alone. It then stores
 *   its `answered` with release, and readers of the answer acquire that.
 * - `finished` is stored with release after the last read of that step. A rank acquires it from
 *   every lane before it reuses the notice or bulk bytes of that step. Seeing every rank's notice
 *   for a step tells the same about the step before.
 * - Each pair of ranks has two slots, one each way, for steps in which every rank hears from all.
 *   A notice vouches for them. They change direction after each such step, so a rank writes to the
 *   lines that it last read: they are in its cache, and nobody else can still need them.
 * - After storing to a counter a rank wakes its watchers. They sign up long before they sleep, and no
 *   sleep is without a timeout, so this needs no fence.
 */
#ifndef KMPI_COLL_BOARD_H
#define KMPI_COLL_BOARD_H

#include "lib/coll/algorithms.h"
#include "lib/coll/processor.h"

/* How far a rank can run ahead of the slowest. If they share processors, it does so in one turn. */
#define KMPI_BOARD_DEPTH 64
#define KMPI_BOARD_CROWDED_DEPTH 512
#define KMPI_BOARD_LOOK_AHEAD 8
#define KMPI_BOARD_MAX_RANKS 1024
/* With a processor each, readers copy one piece out while the next one is copied in. */
#define KMPI_BOARD_PIECE_BYTES (32 * KMPI_KIB)
/* Processors fetch cache lines in pairs. */
#define KMPI_BOARD_SPACING (2 * KMPI_CACHE_LINE)
#define KMPI_NOTICE_HEAD_BYTES 16
#define KMPI_NOTICE_BYTES (KMPI_BOARD_SPACING - KMPI_NOTICE_HEAD_BYTES)

struct kmpi_notice {
	alignas(KMPI_BOARD_SPACING) uint64_t step;
	uint32_t offset; /* in the rank's bulk, if the bytes do not fit here */
	uint32_t size : 31;
	uint32_t has_more : 1; /* in the next step or in a message; for a scan, from lower ranks */
	char bytes[KMPI_NOTICE_BYTES];
};

struct kmpi_lane {
	alignas(KMPI_BOARD_SPACING) uint64_t finished;
	alignas(KMPI_BOARD_SPACING) uint64_t answered;
	alignas(KMPI_BOARD_SPACING) int processor; /* a hint: where the rank last waited */
	alignas(KMPI_BOARD_SPACING) uint64_t watchers[KMPI_BOARD_MAX_RANKS / 64];
	struct kmpi_notice notices[KMPI_BOARD_CROWDED_DEPTH];
};

struct kmpi_board {
	struct kmpi_context *context;
	const struct kmpi_party *party;
	struct kmpi_lane *lanes;
	struct kmpi_lane *own;
	char *bulk; /* a ring for each rank */
	uint64_t bulk_bytes; /* of one ring */
	uint64_t capacity; /* of one notice */
	char *slots; /* `capacity` bytes for each rank */
	uint64_t slot_bytes;
	uint64_t depth; /* notices in use in each lane: a power of two */
	uint64_t step;
	uint64_t posted; /* the last step in which this rank did */
	uint64_t clear; /* every rank has finished this step */
	uint64_t head; /* counts the bytes of the own ring that were used or skipped */
	bool slots_are_swapped;
	bool is_in_step; /* in the last step this rank both posted and heard from all */
	struct kmpi_board_segment *segment;
	uint64_t key;
	/* The own notice takes shape here, or a reader that polls would pull it away half written. */
	struct kmpi_notice draft;
	uint64_t heads[KMPI_BOARD_CROWDED_DEPTH]; /* `head` after each recent step */
};

/* board_setup.c */

bool kmpi_board_consider(struct kmpi_schedule *schedule, struct kmpi_party *party, uint64_t size);
void kmpi_board_destroy(struct kmpi_board *board);

/* Whether to use `party->board`, which this may set up. All ranks must give the same `size`. */
static inline bool kmpi_board_is_ready(struct kmpi_schedule *schedule, struct kmpi_party *party,
				       uint64_t size)
{
	return schedule->may_wait && (party->board || kmpi_board_consider(schedule, party, size));
}

/* board_wait.c */

/* Waits until a counter in the lane of `rank` has reached `value`. Returns false on an error. */
bool kmpi_board_wait(struct kmpi_schedule *schedule, struct kmpi_board *board, int rank,
		     const uint64_t *counter, uint64_t value);
void kmpi_board_wake(const struct kmpi_board *board);

/* board.c: steps. What returns a pointer returns NULL once the schedule has an error. */

/* Room for this step's notice, of at most `capacity` bytes. */
char *kmpi_board_reserve_slowly(struct kmpi_schedule *schedule, struct kmpi_board *board,
				uint64_t size);

static inline uint64_t kmpi_board_index(const struct kmpi_board *board, uint64_t step)
{
	return step & (board->depth - 1);
}

static inline struct kmpi_notice *kmpi_board_notice(const struct kmpi_board *board,
						    struct kmpi_lane *lane)
{
	return &lane->notices[kmpi_board_index(board, board->step)];
}

static inline char *kmpi_board_reserve(struct kmpi_schedule *schedule, struct kmpi_board *board,
				       uint64_t size)
{
	if (size > KMPI_NOTICE_BYTES || board->step - board->clear > board->depth ||
	    schedule->error)
		return kmpi_board_reserve_slowly(schedule, board, size);
	return board->draft.bytes;
}

static inline void kmpi_board_wake_watchers(const struct kmpi_board *board)
{
	if (board->party->size > 64 || __atomic_load_n(board->own->watchers, __ATOMIC_RELAXED))
		kmpi_board_wake(board);
}

/* Reading a notice after posting it is slow: by then its cache lines may be at a reader. */
void kmpi_board_post(struct kmpi_board *board, uint64_t size, bool has_more);

static inline void kmpi_board_post_bytes(struct kmpi_board *board, char *room,
					 struct kmpi_vector vector, bool has_more)
{
	kmpi_overwrite_lines(room, vector.in, vector.size);
	kmpi_board_post(board, vector.size, has_more);
}

static inline struct kmpi_notice *kmpi_board_await(struct kmpi_schedule *schedule,
						   struct kmpi_board *board, int rank)
{
	struct kmpi_lane *lane = &board->lanes[rank];
	struct kmpi_notice *notice = kmpi_board_notice(board, lane);

	if (__atomic_load_n(&notice->step, __ATOMIC_ACQUIRE) != board->step) {
		if (!kmpi_board_wait(schedule, board, rank, &notice->step, board->step))
			return NULL;
	} else if (!board->is_in_step) {
		/* A rank that does not wait for this one may be well ahead. */
		__builtin_prefetch(&lane->notices[kmpi_board_index(
			board, board->step + KMPI_BOARD_LOOK_AHEAD)]);
	}
	return notice;
}

static inline void kmpi_board_answer(struct kmpi_board *board)
{
	__atomic_store_n(&board->own->answered, board->step, __ATOMIC_RELEASE);
	kmpi_board_wake_watchers(board);
}

static inline bool kmpi_board_await_answer(struct kmpi_schedule *schedule, struct kmpi_board *board,
					   int rank)
{
	return kmpi_board_wait(schedule, board, rank, &board->lanes[rank].answered, board->step);
}

static inline char *kmpi_board_bytes(const struct kmpi_board *board, int rank,
				     struct kmpi_notice *notice)
{
	if (notice->size <= KMPI_NOTICE_BYTES)
		return notice->bytes;
	return board->bulk + rank * board->bulk_bytes + notice->offset;
}

static inline void kmpi_board_finish(struct kmpi_board *board, bool heard_from_all)
{
	if (heard_from_all)
		board->clear = board->step - 1;
	board->is_in_step = heard_from_all && board->posted == board->step;
	board->heads[kmpi_board_index(board, board->step)] = board->head;
	__atomic_store_n(&board->own->finished, board->step++, __ATOMIC_RELEASE);
	kmpi_board_wake_watchers(board);
}

/* A whole notice from a range of `data`. Returns false on an error. */
bool kmpi_board_post_data(struct kmpi_schedule *schedule, struct kmpi_board *board,
			  const struct kmpi_data *data, uint64_t offset, uint64_t size,
			  bool has_more);
/* Copies a rank's notice to `offset` in `data`, and returns it. */
const struct kmpi_notice *kmpi_board_read_data(struct kmpi_schedule *schedule,
					       struct kmpi_board *board, int rank,
					       const struct kmpi_data *data, uint64_t offset);
void kmpi_board_pack(const struct kmpi_data *data, uint64_t offset, char *to, uint64_t size);
/* What does not fit is left out, and noted in the schedule. */
void kmpi_board_unpack(struct kmpi_schedule *schedule, const struct kmpi_data *data,
		       uint64_t offset, const char *from, uint64_t size);

static inline char *kmpi_board_slot(const struct kmpi_board *board, int from, int to)
{
	int row = board->slots_are_swapped ? to : from, column = from + to - row;

	return board->slots + row * board->capacity + (column - (column > row)) * board->slot_bytes;
}

/* Call it once in a step that may use the slots, after the last use. */
static inline void kmpi_board_swap_slots(struct kmpi_board *board)
{
	board->slots_are_swapped = !board->slots_are_swapped;
}

/* Gives each other rank at most `size` bytes at `offset` of its block. They must fit a slot. */
bool kmpi_board_post_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
			   const struct kmpi_blocks *blocks, uint64_t offset, uint64_t size);
/* The part that `rank` gave to this one, and the `size` with which it did. */
const char *kmpi_board_await_part(struct kmpi_schedule *schedule, struct kmpi_board *board,
				  int rank, uint64_t *size);

/* The collectives. Those that can return false leave the call to messages. */

void kmpi_board_barrier(struct kmpi_schedule *schedule, struct kmpi_board *board);
void kmpi_board_bcast(struct kmpi_schedule *schedule, struct kmpi_board *board,
		      const struct kmpi_data *data, int root);
/* These two leave the root's own block to the caller, and a scatter the wait for its messages. */
void kmpi_board_gather(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       const struct kmpi_coll *call);
void kmpi_board_scatter(struct kmpi_schedule *schedule, struct kmpi_board *board,
			const struct kmpi_coll *call);
void kmpi_board_allgather(struct kmpi_schedule *schedule, struct kmpi_board *board,
			  const struct kmpi_coll *call);
/* With irregular blocks, `send.first.size` is the longest of any rank, and no block is cut short. */
void kmpi_board_alltoall(struct kmpi_schedule *schedule, struct kmpi_board *board,
			 const struct kmpi_coll *call);
/* Not in place. */
void kmpi_board_alltoall_irregular(struct kmpi_schedule *schedule, struct kmpi_board *board,
				   const struct kmpi_coll *call);
bool kmpi_board_reduce(struct kmpi_schedule *schedule, struct kmpi_board *board,
		       struct kmpi_vector vector, int root);
bool kmpi_board_scan(struct kmpi_schedule *schedule, struct kmpi_board *board,
		     struct kmpi_vector vector, bool is_exclusive);
/* Each rank reduces everyone's part for it. No part may be longer than a slot. */
void kmpi_board_reduce_parts(struct kmpi_schedule *schedule, struct kmpi_board *board,
			     const struct kmpi_blocks *parts, char *out);

#endif
