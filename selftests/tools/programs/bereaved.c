// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The last of four ranks dies, and the others run the case with the number given. In each, a survivor
 * depends on another one whose own call has failed. With no number, it prints how many there are.
 */
#include <mpi.h>
#include <signal.h>

#include "selftests/mpi/support/windows.h"

#define WORLD MPI_COMM_WORLD
#define VICTIM 3
#define LONG_COUNT (1 << 18)
#define CHECK_FAILS(call) CHECK_CLASS(call, MPI_ERR_PROC_ABORTED)

static int in[LONG_COUNT], out[LONG_COUNT];
static struct window window;

static void tell(int other)
{
	CHECK_OK(MPI_Send(NULL, 0, MPI_INT, other, 0, WORLD));
}

static void hear(int other)
{
	CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE));
}

static void lose_victim(void)
{
	if (rank != VICTIM) {
		tell(VICTIM);
		CHECK_FAILS(MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
		return;
	}
	for (int other = 0; other < VICTIM; other++)
		hear(other);
	raise(SIGKILL);
}

static void dup_that_one_skips(void)
{
	MPI_Request request;
	MPI_Comm copy;

	lose_victim();
	if (rank == 1)
		return;
	CHECK_FAILS(MPI_Comm_dup(WORLD, &copy));
	CHECK_OK(MPI_Comm_idup(WORLD, &copy, &request));
	CHECK_FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void group_tried_again_without_the_victim(void)
{
	MPI_Group all, living;
	MPI_Comm comm;

	CHECK_OK(MPI_Comm_group(WORLD, &all));
	CHECK_OK(MPI_Group_excl(all, 1, &(int){ VICTIM }, &living));
	lose_victim();
	CHECK_FAILS(MPI_Comm_create_group(WORLD, all, 0, &comm));
	CHECK_OK(MPI_Comm_create_group(WORLD, living, 0, &comm));
	CHECK_EQ(sum_over(comm, 1), VICTIM);
}

static void intercommunicator(void)
{
	MPI_Comm half, joined;

	CHECK_OK(MPI_Comm_split(WORLD, rank / 2, 0, &half));
	lose_victim();
	CHECK_FAILS(MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 1, &joined));
}

/* The root waits for the victim, while ranks 1 and 2 run ahead until their sends have to wait. */
static void gathers_that_run_ahead(void)
{
	int error = MPI_SUCCESS;

	if (rank == VICTIM) {
		usleep(700000);
		raise(SIGKILL);
	}
	for (long round = 0; round < 100000000 && !error; round++)
		error = MPI_Gather(out, 1000, MPI_INT, in, 1000, MPI_INT, 0, WORLD);
	CHECK_FAILS(error);
}

static void ring_of_sendrecvs(void)
{
	lose_victim();
	CHECK_CLASS(MPI_Sendrecv(out, LONG_COUNT, MPI_INT, rank + 1, 0, in, LONG_COUNT, MPI_INT,
				 (rank + VICTIM) % size, 0, WORLD, MPI_STATUS_IGNORE),
		    rank == 1 ? MPI_SUCCESS : MPI_ERR_PROC_ABORTED);
}

static void partitions(void)
{
	MPI_Request request;
	int error, has_arrived;

	CHECK_OK(MPI_Precv_init(in, 1, 1, MPI_INT, VICTIM, 0, WORLD, MPI_INFO_NULL, &request));
	CHECK_OK(MPI_Start(&request));
	lose_victim();
	do
		error = MPI_Parrived(request, 0, &has_arrived);
	while (!error && !has_arrived);
	CHECK_FAILS(error);
}

static void freed_wildcard(void)
{
	MPI_Request request;
	MPI_Comm copy;

	CHECK_OK(MPI_Comm_dup(WORLD, &copy));
	CHECK_OK(MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, &request));
	CHECK_OK(MPI_Request_free(&request));
	lose_victim();
	CHECK_FAILS(MPI_Comm_disconnect(&copy));
}

/* The other one of ranks 0 and 1. A `count` of 2 puts the victim before it. */
static MPI_Group partners(int count)
{
	int ranks[] = { VICTIM, 1 - rank };
	MPI_Group all, some;

	CHECK_OK(MPI_Comm_group(WORLD, &all));
	CHECK_OK(MPI_Group_incl(all, count, ranks + 2 - count, &some));
	return some;
}

/* Rank 1 reads what rank 0 wrote for each epoch. The first one names the victim too. */
static void epochs(void)
{
	lose_victim();
	for (int count = 2; count && rank < 2; count--) {
		int expected = count == 2 ? MPI_ERR_PROC_ABORTED : MPI_SUCCESS;

		if (rank == 0) {
			*(int *)window.memory = count;
			MPI_Win_post(partners(count), 0, window.win);
			CHECK_CLASS(MPI_Win_wait(window.win), expected);
			continue;
		}
		CHECK_CLASS(MPI_Win_start(partners(count), 0, window.win), expected);
		CHECK_OK(MPI_Get(in, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win));
		MPI_Win_complete(window.win);
		CHECK_EQ(*in, count);
	}
}

static void lock_that_the_victim_never_touched(void)
{
	lose_victim();
	for (int round = 0; round < 200; round++) {
		CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win));
		CHECK_OK(MPI_Get(in, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win));
		CHECK_OK(MPI_Win_flush(0, window.win));
		CHECK_OK(MPI_Win_unlock(0, window.win));
	}
}

static void puts_behind_a_refused_lock(void)
{
	if (rank == VICTIM)
		CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win) ?:
				 MPI_Win_flush(0, window.win));
	lose_victim();
	if (rank == 0) {
		hear(1);
		CHECK(!memcmp(window.memory, in, sizeof(in)));
	} else if (rank == 1) {
		memset(out, 1, sizeof(out));
		if (!MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win)) {
			for (int count = 1; count <= LONG_COUNT; count *= 64) {
				MPI_Put(out, count, MPI_INT, 0, 0, count, MPI_INT, window.win);
				CHECK_FAILS(MPI_Win_flush(0, window.win));
			}
		}
		tell(0);
	}
}

static void (*const cases[])(void) = {
	dup_that_one_skips,
	group_tried_again_without_the_victim,
	intercommunicator,
	gathers_that_run_ahead,
	ring_of_sendrecvs,
	partitions,
	freed_wildcard,
	epochs,
	lock_that_the_victim_never_touched,
	puts_behind_a_refused_lock,
};

int main(int argc, char **argv)
{
	if (argc < 2)
		return printf("%zu\n", sizeof(cases) / sizeof(*cases)) < 0;
	join_job(MPI_THREAD_SINGLE);
	return_errors();
	window = open_window(CREATED, sizeof(in));
	MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);

	cases[strtol(argv[1], NULL, 10)]();

	/* Nobody leaves early, which would release those who wait for it. */
	for (int other = 0; other < VICTIM; other++)
		CHECK_OK(MPI_Sendrecv(NULL, 0, MPI_INT, other, 1, NULL, 0, MPI_INT, other, 1, WORLD,
				      MPI_STATUS_IGNORE));
	puts("survived");
	fflush(stdout);
	return MPI_Finalize();
}
