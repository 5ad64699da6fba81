// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Ranks and threads that use one part of a window at once, and a target that stays out of MPI.
 * The argument is the number of rounds.
 *
 * test: ranks=4,2 on=shm,tcp args=50
 * test: ranks=3 on=guest args=2
 */
#include <pthread.h>
#include <sched.h>

#include "selftests/mpi/support/windows.h"

#define COUNTERS 16
#define THREADS 3
#define STREAM_PUTS 20

static const long one = 1;
static long rounds;

/* Ends a test: rank 0's first counters, which it then clears. */
static void check_counters(const struct window *window, int count, long expected)
{
	long *counters = window->memory;

	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->win);
	for (int i = 0; i < count && rank == 0; i++)
		CHECK_EQ(counters[i], expected);
	memset(counters, 0, COUNTERS * sizeof(*counters));
	MPI_Win_unlock(rank, window->win);
	MPI_Barrier(MPI_COMM_WORLD);
}

static void an_exclusive_lock_excludes(const struct window *window)
{
	MPI_Aint start = window->starts[0];
	long pair[2];

	for (long round = 0; round < rounds; round++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
		MPI_Get(pair, 2, MPI_LONG, 0, start, 2, MPI_LONG, window->win);
		MPI_Win_flush(0, window->win);
		for (int i = 0; i < 2; i++) {
			pair[i]++;
			MPI_Put(&pair[i], 1, MPI_LONG, 0, start + i * (MPI_Aint)sizeof(long), 1,
				MPI_LONG, window->win);
			MPI_Win_flush_local(0, window->win);
		}
		MPI_Win_unlock(0, window->win);

		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
		MPI_Get(pair, 2, MPI_LONG, 0, start, 2, MPI_LONG, window->win);
		MPI_Win_unlock(0, window->win);
		CHECK_EQ(pair[0], pair[1]);
	}
	check_counters(window, 2, rounds * size);
}

/* Adds 3 to the first counter each round, by three kinds of call that take different routes. */
static void *count_up(void *argument)
{
	static const long ones[COUNTERS] = { 1, 1, 1, 1 };
	const struct window *window = argument;
	MPI_Aint start = window->starts[0];
	long seen = 0, guess, next;

	for (long round = 0; round < rounds; round++) {
		long before = seen;

		MPI_Accumulate(ones, COUNTERS, MPI_LONG, 0, start, COUNTERS, MPI_LONG, MPI_SUM,
			       window->win);
		if (round % 2)
			MPI_Win_flush_all(window->win);
		MPI_Fetch_and_op(ones, &seen, MPI_LONG, 0, start, MPI_SUM, window->win);
		MPI_Win_flush_local(0, window->win);
		CHECK(seen > before);
		do {
			guess = seen;
			next = guess + 1;
			MPI_Compare_and_swap(&next, &guess, &seen, MPI_LONG, 0, start, window->win);
			MPI_Win_flush(0, window->win);
		} while (seen != guess);
	}
	return NULL;
}

static void no_update_is_lost_between_routes(struct window *window)
{
	pthread_t threads[THREADS];

	MPI_Win_lock_all(0, window->win);
	for (int i = 0; i < THREADS; i++)
		CHECK_OK(pthread_create(&threads[i], NULL, count_up, window));
	for (int i = 0; i < THREADS; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
	MPI_Win_unlock_all(window->win);

	check_counters(window, 1, 3 * rounds * size * THREADS);
}

static void accumulates_keep_their_order(const struct window *window)
{
	MPI_Aint place = window->starts[0] + rank * (MPI_Aint)sizeof(long);
	const long values[4] = { 5, 6, 7, 8 };
	long old[2];

	MPI_Win_lock_all(0, window->win);
	for (long round = 0; round < rounds; round++) {
		MPI_Fetch_and_op(&values[0], &old[0], MPI_LONG, 0, place, MPI_REPLACE, window->win);
		MPI_Accumulate(&values[1], 1, MPI_LONG, 0, place, 1, MPI_LONG, MPI_REPLACE,
			       window->win);
		MPI_Fetch_and_op(&values[2], &old[1], MPI_LONG, 0, place, MPI_REPLACE, window->win);
		MPI_Accumulate(&values[3], 1, MPI_LONG, 0, place, 1, MPI_LONG, MPI_REPLACE,
			       window->win);
		MPI_Win_flush(0, window->win);

		CHECK_EQ(old[0], round ? values[3] : 0);
		CHECK_EQ(old[1], values[1]);
	}
	MPI_Win_unlock_all(window->win);
	check_counters(window, size, values[3]);
}

static void pairs_with_padding_are_reduced_whole(const struct window *window)
{
	struct {
		short value;
		int location;
	} pairs[2] = { { (short)(rank + 1), rank }, { 9, rank } };

	MPI_Win_fence(0, window->win);
	MPI_Accumulate(pairs, 2, MPI_SHORT_INT, 0, window->starts[0], 2, MPI_SHORT_INT, MPI_MAXLOC,
		       window->win);
	MPI_Win_fence(0, window->win);
	MPI_Get(pairs, 2, MPI_SHORT_INT, 0, window->starts[0], 2, MPI_SHORT_INT, window->win);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);

	CHECK(pairs[0].value == size && pairs[0].location == size - 1);
	CHECK(pairs[1].value == 9 && pairs[1].location == 0);
	check_counters(window, 0, 0);
}

/* Rank 0 makes no call until every other has locked, accumulated and unlocked. */
static void a_target_need_not_call_mpi(const struct window *window)
{
	const long *counter = window->memory;

	while (rank == 0 && __atomic_load_n(counter, __ATOMIC_ACQUIRE) < 2L * (size - 1))
		sched_yield();
	for (int i = 0; i < 2 && rank != 0; i++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
		MPI_Win_flush(0, window->win);
		MPI_Accumulate(&one, 1, MPI_LONG, 0, window->starts[0], 1, MPI_LONG, MPI_SUM,
			       window->win);
		MPI_Win_unlock(0, window->win);
	}
	check_counters(window, 1, 2L * (size - 1));
}

/* If locks were granted in the order of first use, these ranks would deadlock. */
static void locks_are_granted_in_the_order_taken(const struct window *window)
{
	for (long round = 0; round < rounds; round++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, size - 1, 0, window->win);
		MPI_Win_flush(rank % 2 ? 0 : size - 1, window->win);
		MPI_Accumulate(&one, 1, MPI_LONG, 0, window->starts[0], 1, MPI_LONG, MPI_SUM,
			       window->win);
		MPI_Win_flush_all(window->win);
		MPI_Win_unlock(0, window->win);
		MPI_Win_unlock(size - 1, window->win);
	}
	check_counters(window, 1, rounds * size);
}

/* Long enough to be copied in pieces, and a stream of short puts changes route on the way. */
static void long_and_streamed_puts_arrive(enum flavor flavor)
{
	static int sent[100003], got[100003];
	struct window window = open_window(flavor, sizeof(sent));
	int target = (rank + 1) % size, count = sizeof(sent) / sizeof(*sent);
	MPI_Aint start = window.starts[target];

	for (int i = 0; i < count; i++)
		sent[i] = i + rank;
	MPI_Win_lock_all(0, window.win);
	MPI_Put(sent, count, MPI_INT, target, start, count, MPI_INT, window.win);
	for (int i = 0; i < 3 * STREAM_PUTS; i++) {
		if (i % STREAM_PUTS == 0)
			MPI_Win_flush(target, window.win);
		sent[i] = -i;
		MPI_Put(&sent[i], 1, MPI_INT, target, start + i * (MPI_Aint)sizeof(int), 1, MPI_INT,
			window.win);
	}
	MPI_Win_flush(target, window.win);
	MPI_Get(got, count, MPI_INT, target, start, count, MPI_INT, window.win);
	MPI_Win_unlock_all(window.win);

	CHECK_OK(memcmp(got, sent, sizeof(sent)));
	close_window(&window);
}

static void a_shared_window_is_one_array(void)
{
	int *own, *first, unit, node_rank;
	MPI_Aint bytes;
	MPI_Comm node;
	MPI_Win win;

	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	node_rank = rank_in(node);
	MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, node, &own, &win);
	*own = node_rank;
	MPI_Win_fence(0, win);

	MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);

	CHECK(own == first + node_rank);
	for (int i = 0; i < size_of(node); i++)
		CHECK_EQ(first[i], i);
	MPI_Win_free(&win);
	MPI_Comm_free(&node);
}

static void an_empty_part_on_its_own_has_no_address(void)
{
	MPI_Aint bytes;
	MPI_Info info;
	MPI_Win win;
	void *base;

	MPI_Info_create(&info);
	MPI_Info_set(info, "alloc_shared_noncontig", "true");
	MPI_Win_allocate_shared(0, 1, info, MPI_COMM_SELF, &base, &win);

	MPI_Win_shared_query(win, 0, &bytes, &(int){ 0 }, &base);

	CHECK(!bytes && !base);
	MPI_Win_free(&win);
	MPI_Info_free(&info);
}

/* Each reader holds its own part, where a writer comes to wait, and then asks for the other's. */
static void lock_all_does_not_deadlock_behind_writers(void)
{
	struct window window = open_window(ALLOCATED, sizeof(long));
	long value;

	if (rank < 2)
		CHECK_OK(MPI_Win_lock_all(0, window.win));
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank < 2) {
		/* Nothing shows that a writer has begun to wait. Without it, this only tests less. */
		usleep(50000);
		CHECK_OK(MPI_Get(&value, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, window.win));
		CHECK_OK(MPI_Win_flush_all(window.win) ?: MPI_Win_unlock_all(window.win));
	} else {
		CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank % 2, 0, window.win));
		CHECK_OK(MPI_Win_unlock(rank % 2, window.win));
	}
	close_window(&window);
}

/* The readers poll for the writer's value, and so would starve it if they could. */
static void lock_all_neither_starves_nor_meets_a_writer(void)
{
	struct window window = open_window(ALLOCATED, sizeof(long));
	long value = 0;

	while (rank && value < 2 * rounds) {
		CHECK_OK(MPI_Win_lock_all(0, window.win));
		CHECK_OK(MPI_Get(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window.win));
		CHECK_OK(MPI_Win_unlock_all(window.win));
		CHECK(value % 2 == 0);
	}
	while (!rank && value++ < 2 * rounds) {
		if (value % 2)
			CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win));
		CHECK_OK(MPI_Put(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window.win));
		CHECK_OK(value % 2 ? MPI_Win_flush(1, window.win) : MPI_Win_unlock(1, window.win));
	}
	close_window(&window);
}

int main(int argc, char **argv)
{
	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
	join_job(MPI_THREAD_MULTIPLE);
	for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) {
		struct window window = open_window(flavor, COUNTERS * sizeof(long));

		an_exclusive_lock_excludes(&window);
		no_update_is_lost_between_routes(&window);
		accumulates_keep_their_order(&window);
		pairs_with_padding_are_reduced_whole(&window);
		a_target_need_not_call_mpi(&window);
		locks_are_granted_in_the_order_taken(&window);
		close_window(&window);
		long_and_streamed_puts_arrive(flavor);
	}
	lock_all_does_not_deadlock_behind_writers();
	lock_all_neither_starves_nor_meets_a_writer();
	a_shared_window_is_one_array();
	an_empty_part_on_its_own_has_no_address();
	return MPI_Finalize();
}
