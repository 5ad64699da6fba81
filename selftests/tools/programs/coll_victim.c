// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One rank dies while the others run the collective that is named. Each survivor prints how long
 * its error took, once it has shown that the survivors can still work together.
 */
#include <mpi.h>
#include <signal.h>

#include "selftests/check.h"

#define VICTIM 2
#define LONG_COUNT (1 << 18)
#define MAX_RANKS 16

static int in[MAX_RANKS * LONG_COUNT], out[MAX_RANKS * LONG_COUNT];

static int run(const char *name, MPI_Comm comm)
{
	MPI_Request request;
	int error;

	if (strcmp(name, "barrier") == 0 || strcmp(name, "skipped") == 0)
		return MPI_Barrier(comm);
	if (strcmp(name, "bcast") == 0)
		return MPI_Bcast(in, LONG_COUNT, MPI_INT, VICTIM, comm);
	if (strcmp(name, "alltoall") == 0)
		return MPI_Alltoall(in, LONG_COUNT, MPI_INT, out, LONG_COUNT, MPI_INT, comm);
	if (strcmp(name, "allreduce") == 0)
		return MPI_Allreduce(in, out, LONG_COUNT, MPI_INT, MPI_SUM, comm);
	CHECK_STR(name, "iallreduce");
	error = MPI_Iallreduce(in, out, LONG_COUNT, MPI_INT, MPI_SUM, comm, &request);
	return error ? error : MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The last rank waits for a survivor, and those who know the victim enter no collective. */
static void wait_alone(MPI_Comm comm, int rank, int size)
{
	if (rank < size - 1) {
		CHECK_OK(
			MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
		return;
	}
	CHECK(MPI_Bcast(in, 1, MPI_INT, size - 2, comm) != MPI_SUCCESS);
	for (int other = 0; other < rank; other++) {
		if (other != VICTIM)
			CHECK_OK(MPI_Send(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD));
	}
}

int main(int argc, char **argv)
{
	MPI_Comm doomed, survivors;
	int rank, size, count = 1;
	double start, waited;
	long warm_rounds;

	CHECK_EQ(argc, 3);
	warm_rounds = strtol(argv[2], NULL, 10);
	CHECK_OK(MPI_Init(&argc, &argv));
	CHECK_OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
	CHECK_OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
	CHECK(size <= MAX_RANKS);
	CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
	CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &doomed));
	CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank == VICTIM, 0, &survivors));
	for (long round = 0; round < warm_rounds; round++)
		CHECK_OK(MPI_Barrier(doomed));
	CHECK_OK(MPI_Barrier(survivors));
	if (rank == VICTIM) {
		MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		usleep(20000);
		raise(SIGKILL);
	}
	if (rank == 0)
		CHECK_OK(MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD));

	start = MPI_Wtime();
	/* A manager that has learnt of the death stays away, and the others must not wait for it. */
	if (rank == 0 && strcmp(argv[1], "skipped") == 0)
		CHECK(MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
	else if (strcmp(argv[1], "alone") == 0)
		wait_alone(doomed, rank, size);
	else
		CHECK(run(argv[1], doomed) != MPI_SUCCESS);
	waited = MPI_Wtime() - start;

	CHECK(MPI_Barrier(doomed) != MPI_SUCCESS);
	CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, survivors));
	CHECK_EQ(count, size - 1);
	CHECK_OK(MPI_Comm_free(&doomed));
	printf("survived after %.3f s\n", waited);
	fflush(stdout);
	MPI_Finalize();
	return 0;
}
