// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What threads share: a stream of messages, a partitioned request, and a request to cancel.
 *
 * test: on=shm,tcp,6.12
 */
#include <pthread.h>

#include "selftests/mpi/support/classes.h"

#define WORLD MPI_COMM_WORLD
#define THREADS 4
#define SHARE 50
#define MESSAGES (THREADS * SHARE)

static int peer;
static int indices[THREADS];

static void run_threads(void *(*body)(void *index))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		indices[i] = i;
		CHECK_OK(pthread_create(&threads[i], NULL, body, &indices[i]));
	}
	for (int i = 0; i < THREADS; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
}

static int arrivals[MESSAGES];

/* A message's tag is its length, so a thread that received another's would be truncated. */
static void *send_and_take_any(void *index)
{
	static const char sent[MESSAGES];
	char received[MESSAGES];
	MPI_Request sends[SHARE];
	int is_main;

	CHECK(!MPI_Is_thread_main(&is_main) && !is_main);
	for (int i = 0; i < SHARE; i++) {
		int length = *(int *)index * SHARE + i;

		CHECK_OK(MPI_Issend(sent, length, MPI_CHAR, peer, length, WORLD, &sends[i]));
	}
	for (int i = 0; i < SHARE; i++) {
		MPI_Message message;
		MPI_Status status;
		int length;

		CHECK_OK(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status));
		CHECK_OK(MPI_Mrecv(received, status.MPI_TAG, MPI_CHAR, &message, &status));
		MPI_Get_count(&status, MPI_CHAR, &length);
		__atomic_add_fetch(&arrivals[length], 1, __ATOMIC_RELAXED);
	}
	CHECK_OK(MPI_Waitall(SHARE, sends, MPI_STATUSES_IGNORE));
	return NULL;
}

static void each_message_reaches_one_thread(void)
{
	run_threads(send_and_take_any);

	for (int i = 0; i < MESSAGES; i++)
		CHECK_EQ(arrivals[i], 1);
}

static MPI_Request partitioned[2];
static int outgoing[THREADS], incoming[THREADS], turn;

static void *exchange_partition(void *index)
{
	int partition = *(int *)index, arrived = false;

	outgoing[partition] = 10 * turn + partition;
	CHECK_OK(MPI_Pready(partition, partitioned[0]));
	while (!arrived)
		CHECK_OK(MPI_Parrived(partitioned[1], partition, &arrived));
	CHECK_EQ(incoming[partition], 10 * turn + partition);
	return NULL;
}

static void each_thread_has_a_partition(void)
{
	CHECK_OK(MPI_Psend_init(outgoing, THREADS, 1, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL,
				&partitioned[0]));
	CHECK_OK(MPI_Precv_init(incoming, THREADS, 1, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL,
				&partitioned[1]));
	for (turn = 1; turn <= 3; turn++) {
		CHECK_OK(MPI_Startall(2, partitioned));
		run_threads(exchange_partition);
		CHECK_OK(MPI_Waitall(2, partitioned, MPI_STATUSES_IGNORE));
	}
	CHECK_OK(MPI_Request_free(&partitioned[0]));
	CHECK_OK(MPI_Request_free(&partitioned[1]));
}

static void *cancel(void *request)
{
	CHECK_OK(MPI_Cancel(request));
	return NULL;
}

static void cancel_ends_the_wait_of_another_thread(void)
{
	MPI_Request request, copy;
	MPI_Status status;
	pthread_t thread;
	int cancelled;

	CHECK_OK(MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MESSAGES, WORLD, &request));
	copy = request;
	CHECK_OK(pthread_create(&thread, NULL, cancel, &copy));

	CHECK_OK(MPI_Waitall(1, &request, &status));

	CHECK_OK(pthread_join(thread, NULL));
	CHECK(!MPI_Test_cancelled(&status, &cancelled) && cancelled);
}

int main(void)
{
	int provided, rank;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(WORLD, &rank);
	peer = 1 - rank;
	each_message_reaches_one_thread();
	each_thread_has_a_partition();
	cancel_ends_the_wait_of_another_thread();
	return MPI_Finalize();
}
