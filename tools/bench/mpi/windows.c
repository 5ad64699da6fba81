// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One-sided communication. Where one rank of the pair is the origin, it is the first. */
#include "tools/bench/mpi/rows.h"

#define WORK_SLICE_US 10
/* Some libraries serve an origin only from within a call. */
#define WORK_BETWEEN_CALLS_US 10000

enum {
	PUT,
	GET,
	ACCUMULATE,
	FETCH_AND_OP,
	OPERATIONS = 3,
	CREATED = 4, /* over the rank's own memory */
	STREAM = 8,
};

static MPI_Win window;
static char *exposed;
static MPI_Group partner_group;

static int operations_in_flight(size_t size)
{
	return variant & STREAM ? window_for(size) : 1;
}

static void create_window(size_t size)
{
	MPI_Aint bytes = (MPI_Aint)size * operations_in_flight(size);
	MPI_Group everyone;

	exposed = in;
	if (variant & CREATED)
		MPI_Win_create(in, bytes, 1, MPI_INFO_NULL, WORLD, &window);
	else
		MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &exposed, &window);
	MPI_Comm_group(WORLD, &everyone);
	MPI_Group_incl(everyone, 1, &partner, &partner_group);
	MPI_Group_free(&everyone);
}

static void free_window(void)
{
	MPI_Group_free(&partner_group);
	MPI_Win_free(&window);
}

static void access_window(size_t size, int target, MPI_Aint offset)
{
	int bytes = (int)size, longs = (int)(size / sizeof(long));
	char *own = out + offset;

	switch (variant & OPERATIONS) {
	case PUT:
		MPI_Put(own, bytes, MPI_BYTE, target, offset, bytes, MPI_BYTE, window);
		break;
	case GET:
		MPI_Get(own, bytes, MPI_BYTE, target, offset, bytes, MPI_BYTE, window);
		break;
	case ACCUMULATE:
		MPI_Accumulate(own, longs, MPI_LONG, target, offset, longs, MPI_LONG, MPI_SUM,
			       window);
		break;
	default:
		MPI_Fetch_and_op(own, in, MPI_LONG, target, offset, MPI_SUM, window);
	}
}

static long access_and_flush(size_t size, long rounds)
{
	int count = operations_in_flight(size);

	if (rank)
		return rounds * count;
	MPI_Win_lock(MPI_LOCK_SHARED, partner, 0, window);
	for (long round = 0; round < rounds; round++) {
		for (MPI_Aint i = 0; i < count; i++)
			access_window(size, partner, i * (MPI_Aint)size);
		MPI_Win_flush(partner, window);
	}
	MPI_Win_unlock(partner, window);
	return rounds * count;
}

static long lock_and_access(size_t size, long rounds)
{
	for (long round = 0; round < rounds && !rank; round++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, partner, 0, window);
		access_window(size, partner, 0);
		MPI_Win_unlock(partner, window);
	}
	return rounds;
}

static void work_until_first_byte_is(char mark)
{
	for (int worked_us = 0; __atomic_load_n(exposed, __ATOMIC_ACQUIRE) != mark;) {
		compute(WORK_SLICE_US);
		worked_us = (worked_us + WORK_SLICE_US) % WORK_BETWEEN_CALLS_US;
		if (!worked_us)
			MPI_Iprobe(partner, 0, WORLD, &(int){ 0 }, MPI_STATUS_IGNORE);
	}
}

/* The last put changes the first byte, which tells the target to stop. */
static long lock_a_target_that_computes(size_t size, long rounds)
{
	require(size, "finding a byte to put");
	if (rank) {
		work_until_first_byte_is(++*out);
		return rounds;
	}
	lock_and_access(size, rounds - 1);
	++*out;
	lock_and_access(size, 1);
	return rounds;
}

static long access_between_fences(size_t size, long rounds)
{
	MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
	for (long round = 0; round < rounds; round++) {
		access_window(size, (rank + 1) % ranks, 0);
		MPI_Win_fence(round + 1 < rounds ? 0 : MPI_MODE_NOSUCCEED, window);
	}
	return rounds;
}

static long post_and_access(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		MPI_Win_post(partner_group, 0, window);
		MPI_Win_start(partner_group, 0, window);
		access_window(size, partner, 0);
		MPI_Win_complete(window);
		MPI_Win_wait(window);
	}
	return rounds;
}

#define ROW(name, scope, sizes, run, kind) \
	{ name, scope, sizes, run, kind, (kind) & STREAM ? WINDOW : 1, create_window, free_window }
#define FLUSHED(name, sizes, kind) ROW(name, PAIR, sizes, access_and_flush, kind)

const struct row window_rows[] = {
	FLUSHED("put", SMALL_AND_LARGE, PUT),
	FLUSHED("put-created", SMALL_AND_LARGE, PUT | CREATED),
	FLUSHED("put-stream", "8", PUT | STREAM),
	FLUSHED("put-stream-created", "8", PUT | STREAM | CREATED),
	FLUSHED("get", SMALL_AND_LARGE, GET),
	FLUSHED("get-created", SMALL_AND_LARGE, GET | CREATED),
	FLUSHED("accumulate", SMALL_AND_LARGE, ACCUMULATE),
	FLUSHED("accumulate-created", SMALL_AND_LARGE, ACCUMULATE | CREATED),
	FLUSHED("fetch-and-op", "8", FETCH_AND_OP),
	FLUSHED("fetch-and-op-created", "8", FETCH_AND_OP | CREATED),
	ROW("put-lock", PAIR, "8", lock_and_access, PUT | CREATED),
	ROW("put-lock-computing", PAIR, "8", lock_a_target_that_computes, PUT | CREATED),
	ROW("put-fence", ALL, "8,1048576", access_between_fences, PUT),
	ROW("put-post", PAIR, "8", post_and_access, PUT),
	{ 0 },
};
