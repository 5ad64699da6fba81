// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Ends its job in the way that its argument names. */
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	int rank;

	if (strcmp(way, "early") != 0)
		MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (!strcmp(way, "rank"))
		MPI_Send(&rank, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
	if (!strcmp(way, "abort") && rank == 1)
		MPI_Abort(MPI_COMM_WORLD, 256);
	MPI_Finalize();
	return MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}
