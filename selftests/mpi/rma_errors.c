// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Mistakes with windows raise the standard's classes, and touch no memory.
 *
 * test: ranks=2 on=shm,tcp
 */
#include <stdint.h>

#include "selftests/mpi/support/windows.h"

#define INTS 16

static const int ones[2 * INTS] = { 1, 1, 1, 1 };

/* The first error of an operation and of the flush after it. */
static int flushed(int code, MPI_Win win)
{
	int flush_code = MPI_Win_flush_all(win);

	return code ? code : flush_code;
}

static void nothing_reaches_past_the_window(const struct window *window, int target)
{
	MPI_Aint start = window->starts[target], last = start + (INTS - 1) * sizeof(int);
	MPI_Datatype spread, backwards;
	MPI_Win win = window->win;
	int got[2];

	MPI_Type_vector(2, 1, INTS, MPI_INT, &spread);
	MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
	MPI_Type_commit(&spread);
	MPI_Type_commit(&backwards);
	CHECK_OK(MPI_Win_lock_all(0, win));

	CHECK_CLASS(flushed(MPI_Put(ones, 2, MPI_INT, target, last, 2, MPI_INT, win), win),
		    MPI_ERR_RMA_RANGE);
	CHECK_CLASS(flushed(MPI_Get(got, 2, MPI_INT, target, last, 2, MPI_INT, win), win),
		    MPI_ERR_RMA_RANGE);
	CHECK_CLASS(flushed(MPI_Put(ones, 2, MPI_INT, target, start, 1, spread, win), win),
		    MPI_ERR_RMA_RANGE);
	CHECK_CLASS(
		flushed(MPI_Accumulate(ones, 2, MPI_INT, target, start, 1, backwards, MPI_SUM, win),
			win),
		MPI_ERR_RMA_RANGE);
	CHECK_CLASS(flushed(MPI_Fetch_and_op(ones, got, MPI_INT, target, INTPTR_MAX, MPI_SUM, win),
			    win),
		    MPI_ERR_RMA_RANGE);
	CHECK_OK(flushed(MPI_Get(got, 1, MPI_INT, target, last, 1, MPI_INT, win), win));

	CHECK_OK(MPI_Win_unlock_all(win));
	MPI_Barrier(MPI_COMM_WORLD);
	for (int i = 0; i < INTS; i++)
		CHECK_EQ(((int *)window->memory)[i], 0);
	MPI_Type_free(&spread);
	MPI_Type_free(&backwards);
}

static void calls_need_their_epochs(MPI_Win win, MPI_Aint start)
{
	CHECK_CLASS(MPI_Put(ones, 1, MPI_INT, 0, start, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Win_flush(0, win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
	CHECK_CLASS(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);

	CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
	CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
	CHECK_CLASS(MPI_Put(ones, 1, MPI_INT, size, start, 1, MPI_INT, win), MPI_ERR_RANK);
	CHECK_CLASS(MPI_Put(ones, 1, MPI_INT, 0, -1, 1, MPI_INT, win), MPI_ERR_DISP);
	CHECK_CLASS(MPI_Put(ones, 2, MPI_INT, 0, start, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
	CHECK_CLASS(MPI_Accumulate(ones, 1, MPI_FLOAT, 0, start, 1, MPI_FLOAT, MPI_BXOR, win),
		    MPI_ERR_OP);
	CHECK_OK(MPI_Win_unlock(0, win));
}

/* mpi4py describes an empty buffer as bytes, whatever the operation. */
static void an_empty_accumulate_takes_any_reduction(MPI_Win win)
{
	CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
	CHECK_OK(MPI_Accumulate(NULL, 0, MPI_BYTE, 0, 0, 0, MPI_BYTE, MPI_SUM, win));
	CHECK_OK(MPI_Get_accumulate(NULL, 0, MPI_BYTE, NULL, 0, MPI_BYTE, 0, 0, 0, MPI_BYTE,
				    MPI_SUM, win));
	CHECK_OK(MPI_Win_unlock(0, win));
}

static void one_ranks_mistake_fails_creation_for_all(void)
{
	void *memory;
	MPI_Win win;

	CHECK_CLASS(
		MPI_Win_allocate(rank ? -1 : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win),
		MPI_ERR_SIZE);
	CHECK_CLASS(MPI_Win_allocate(8, rank, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win),
		    MPI_ERR_DISP);
	CHECK_CLASS(MPI_Win_allocate(rank ? INTPTR_MAX : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
				     &memory, &win),
		    MPI_ERR_NO_MEM);
}

static void a_detached_region_is_out_of_reach(const struct window *window)
{
	MPI_Win win = window->win;
	char *memory = window->memory;

	CHECK_CLASS(MPI_Win_attach(win, memory + 1, 1), MPI_ERR_RMA_ATTACH);
	CHECK_CLASS(MPI_Win_detach(win, memory + 1), MPI_ERR_BASE);
	CHECK_OK(MPI_Win_attach(win, NULL, 0) ?: MPI_Win_attach(win, NULL, 0));
	CHECK_OK(MPI_Win_detach(win, NULL) ?: MPI_Win_detach(win, NULL));
	CHECK_CLASS(MPI_Win_detach(win, NULL), MPI_ERR_BASE);
	MPI_Barrier(MPI_COMM_WORLD);
	CHECK_OK(MPI_Win_detach(win, memory));
	MPI_Barrier(MPI_COMM_WORLD);

	CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, win));
	CHECK_OK(MPI_Put(ones, 1, MPI_INT, 1 - rank, window->starts[1 - rank], 1, MPI_INT, win));
	CHECK_CLASS(MPI_Win_unlock(1 - rank, win), MPI_ERR_RMA_RANGE);
}

static void memory_that_cannot_exist_is_refused(void)
{
	MPI_Win win;
	void *base;

	CHECK_CLASS(MPI_Win_create(NULL, 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Win_allocate(1L << 44, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
		    MPI_ERR_NO_MEM);
}

int main(void)
{
	join_job(MPI_THREAD_SINGLE);
	return_errors();
	for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) {
		struct window window = open_window(flavor, INTS * sizeof(int));

		MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
		calls_need_their_epochs(window.win, window.starts[0]);
		an_empty_accumulate_takes_any_reduction(window.win);
		nothing_reaches_past_the_window(&window, rank);
		nothing_reaches_past_the_window(&window, 1 - rank);
		if (flavor == DYNAMIC)
			a_detached_region_is_out_of_reach(&window);
		close_window(&window);
	}
	one_ranks_mistake_fails_creation_for_all();
	memory_that_cannot_exist_is_refused();
	return MPI_Finalize();
}
