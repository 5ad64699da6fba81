// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Jobs for kmpictl to look at, which run until they are ended. Each rank prints its process id. */
#include <mpi.h>
#include <unistd.h>

#include "selftests/check.h"

#define LARGE (1 << 20)

static int rank, next, previous;
static char buffer[LARGE];

static void announce(void)
{
	printf("pid %d of rank %d\n", getpid(), rank);
	fflush(stdout);
}

static void receive_from(int source, int tag)
{
	MPI_Recv(buffer, 4, MPI_CHAR, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void all_receive(void)
{
	announce();
	receive_from(next, 40 + rank);
}

static void all_send(void)
{
	announce();
	MPI_Ssend(buffer, 4, MPI_CHAR, next, 5, MPI_COMM_WORLD);
}

/* The first barrier sets up what later ones use. */
static void one_skips_a_barrier(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
	announce();
	if (rank == 1)
		receive_from(0, 6);
	MPI_Barrier(MPI_COMM_WORLD);
}

static void one_outstays(void)
{
	announce();
	if (rank == 1)
		receive_from(0, 6);
}

static void one_computes(void)
{
	announce();
	if (rank == 0)
		pause();
	receive_from(previous, 6);
}

/* The ranks go on talking, past $FLOOD messages that nobody receives. */
static void flood(void)
{
	long count = strtol(getenv("FLOOD") ?: "0", NULL, 10);

	for (int i = 0; rank == 0 && i < count; i++)
		MPI_Send(buffer, 1, MPI_CHAR, 1, 100 + i, MPI_COMM_WORLD);
	MPI_Barrier(MPI_COMM_WORLD);
	announce();
	for (;;) {
		MPI_Sendrecv_replace(buffer, LARGE, MPI_CHAR, next, 1, previous, 1, MPI_COMM_WORLD,
				     MPI_STATUS_IGNORE);
		usleep(50000);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} plights[] = {
		{ "receive", all_receive },
		{ "send", all_send },
		{ "barrier", one_skips_a_barrier },
		{ "finalize", one_outstays },
		{ "flood", flood },
		{ "compute", one_computes },
	};
	int size;

	CHECK_EQ(argc, 2);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	next = (rank + 1) % size;
	previous = (rank + size - 1) % size;
	for (size_t i = 0; i < sizeof(plights) / sizeof(*plights); i++) {
		if (!strcmp(argv[1], plights[i].name))
			plights[i].run();
	}
	return MPI_Finalize();
}
