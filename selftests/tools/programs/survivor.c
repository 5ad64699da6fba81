// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Rank 0 outlives the other three. Rank 3 dies first, in the middle of every kind of operation.
 * Rank 2 goes on talking, and then dies too. Rank 1 dies without ever having said a word.
 */
#include <mpi.h>
#include <signal.h>

#include "selftests/check.h"

#define WORLD MPI_COMM_WORLD
#define LONG_BYTES (1 << 20)
#define CHECK_FAILS(call) CHECK_EQ(class_of(call), MPI_ERR_PROC_ABORTED)

enum {
	GO,
	EARLY,
	OFFERED,
	NEVER,
	ANSWER
};

static char buffer[LONG_BYTES];

static int class_of(int code)
{
	int class;

	MPI_Error_class(code, &class);
	return class;
}

static int receive(int source, int tag)
{
	return MPI_Recv(buffer, LONG_BYTES, MPI_CHAR, source, tag, WORLD, MPI_STATUS_IGNORE);
}

/* Returns the time at which it was told to. */
static double have_killed(int rank)
{
	CHECK_OK(MPI_Send(NULL, 0, MPI_CHAR, rank, GO, WORLD));
	return MPI_Wtime();
}

static void check_later_calls(int source)
{
	MPI_Message message;
	int found;

	CHECK_FAILS(receive(source, NEVER));
	CHECK_FAILS(MPI_Probe(source, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE));
	CHECK_FAILS(MPI_Iprobe(source, NEVER, WORLD, &found, MPI_STATUS_IGNORE));
	CHECK_FAILS(MPI_Mprobe(source, NEVER, WORLD, &message, MPI_STATUS_IGNORE));
}

static void lose_one(void)
{
	MPI_Request requests[3];
	double start;

	CHECK_OK(MPI_Probe(3, OFFERED, WORLD, MPI_STATUS_IGNORE));
	MPI_Irecv(NULL, 0, MPI_CHAR, 3, NEVER, WORLD, &requests[0]);
	MPI_Issend(NULL, 0, MPI_CHAR, 3, NEVER, WORLD, &requests[1]);
	MPI_Isend(buffer, LONG_BYTES, MPI_CHAR, 3, NEVER, WORLD, &requests[2]);
	start = have_killed(3);
	for (int i = 0; i < 3; i++)
		CHECK_FAILS(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
	printf("one death was noticed after %.0f ms\n", (MPI_Wtime() - start) * 1e3);
	CHECK_OK(receive(3, EARLY));
	CHECK_FAILS(receive(3, OFFERED));
	CHECK_FAILS(MPI_Send(NULL, 0, MPI_CHAR, 3, NEVER, WORLD));
	check_later_calls(3);
}

static void lose_all(void)
{
	MPI_Request request;
	double start;

	MPI_Irecv(NULL, 0, MPI_CHAR, MPI_ANY_SOURCE, NEVER, WORLD, &request);
	start = have_killed(2);
	CHECK_FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
	printf("the last death was noticed after %.0f ms\n", (MPI_Wtime() - start) * 1e3);
	CHECK_OK(receive(MPI_ANY_SOURCE, EARLY));
	check_later_calls(MPI_ANY_SOURCE);
	CHECK_OK(MPI_Sendrecv(NULL, 0, MPI_CHAR, 0, ANSWER, NULL, 0, MPI_CHAR, MPI_ANY_SOURCE,
			      ANSWER, WORLD, MPI_STATUS_IGNORE));
}

static void survive(void)
{
	MPI_Request request;

	MPI_Irecv(NULL, 0, MPI_CHAR, MPI_ANY_SOURCE, ANSWER, WORLD, &request);
	lose_one();
	CHECK_OK(MPI_Send(NULL, 0, MPI_CHAR, 2, ANSWER, WORLD));
	CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
	lose_all();
	printf("survived\n");
}

static void die(int rank)
{
	MPI_Request request;

	if (rank == 1)
		raise(SIGKILL);
	MPI_Send(NULL, 0, MPI_CHAR, 0, EARLY, WORLD);
	if (rank == 3) {
		MPI_Isend(buffer, LONG_BYTES, MPI_CHAR, 0, OFFERED, WORLD, &request);
	} else {
		receive(0, ANSWER);
		MPI_Ssend(NULL, 0, MPI_CHAR, 0, ANSWER, WORLD);
	}
	receive(0, GO);
	raise(SIGKILL);
}

int main(void)
{
	int rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_rank(WORLD, &rank);
	if (rank)
		die(rank);
	survive();
	return MPI_Finalize();
}
