// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A rank dies while it holds a lock, and those who wait for it get an error. The job's status is
 * that of the first failure, so the survivors hang if a check fails, and the time limit ends them.
 *
 * test: ranks=3 on=shm,tcp launch=-keep-going status=137 timeout=20
 */
#include <signal.h>

#include "selftests/mpi/support/windows.h"

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "rank %d: expected %s\n", rank, what);
	pause();
}

int main(void)
{
	struct window window;
	MPI_Comm copy;
	int code;

	join_job(MPI_THREAD_SINGLE);
	return_errors();
	window = open_window(CREATED, sizeof(int));
	MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
	if (rank == 2) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
		MPI_Win_flush(0, window.win);
		MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
		MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
		raise(SIGKILL);
	}
	MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

	code = MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
	require(MPI_Win_unlock(0, window.win) || code, "the lock to fail");
	require(MPI_Comm_dup(MPI_COMM_WORLD, &copy), "a dup to fail");
	require(MPI_Win_free(&window.win), "freeing the window to fail");

	MPI_Sendrecv(NULL, 0, MPI_INT, 1 - rank, 0, NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
		     MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
