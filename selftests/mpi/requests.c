// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Every wait and test, cancelling, and generalised requests. A rank talks to itself.
 *
 * test: ranks=1 on=shm,mpich
 */
#include <pthread.h>

#include "selftests/mpi/support/classes.h"

#define SELF MPI_COMM_SELF
#define COUNT 12
#define SEED 20240607

static MPI_Request requests[COUNT];
static MPI_Status statuses[COUNT];
static int values[COUNT];

static void post(int tag)
{
	CHECK_OK(MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, SELF, &requests[tag]));
}

static void deliver(int tag, int count)
{
	int flag = false;

	CHECK_OK(MPI_Send((int[]){ 100 + tag, 0 }, count, MPI_INT, 0, tag, SELF));
	while (!flag)
		MPI_Request_get_status(requests[tag], &flag, MPI_STATUS_IGNORE);
}

/* Returns the set of requests that one call, of a random kind, reported. */
static unsigned int complete_some(int kind)
{
	int indices[COUNT], count = 1, flag;
	unsigned int reported = 0;

	if (kind == 0)
		CHECK_OK(MPI_Waitany(COUNT, requests, indices, statuses));
	else if (kind == 1)
		CHECK_OK(MPI_Testany(COUNT, requests, indices, &flag, statuses));
	else if (kind == 2)
		CHECK_OK(MPI_Waitsome(COUNT, requests, &count, indices, statuses));
	else
		CHECK_OK(MPI_Testsome(COUNT, requests, &count, indices, statuses));
	for (int i = 0; i < count; i++) {
		CHECK_EQ(statuses[i].MPI_TAG, indices[i]);
		CHECK_EQ(values[indices[i]], 100 + indices[i]);
		CHECK(requests[indices[i]] == MPI_REQUEST_NULL);
		reported |= 1U << indices[i];
	}
	return reported;
}

static void exactly_the_delivered_are_reported(unsigned int *seed)
{
	unsigned int pending = (1U << COUNT) - 1, delivered = 0;
	int flag, index;

	for (int tag = 0; tag < COUNT; tag++)
		post(tag);
	while (pending) {
		int tag = rand_r(seed) % COUNT;

		if (pending >> tag & 1) {
			CHECK_OK(MPI_Testall(COUNT, requests, &flag, statuses));
			CHECK(!flag);
			deliver(tag, 1);
			pending ^= 1U << tag;
			delivered |= 1U << tag;
		}
		while (delivered && (!pending || rand_r(seed) % 2)) {
			unsigned int reported = complete_some(rand_r(seed) % 4);

			CHECK(reported && !(reported & ~delivered));
			delivered ^= reported;
		}
	}

	CHECK_OK(MPI_Testany(COUNT, requests, &index, &flag, statuses));
	CHECK(flag && index == MPI_UNDEFINED);
	CHECK_OK(MPI_Waitsome(COUNT, requests, &index, values, statuses));
	CHECK_EQ(index, MPI_UNDEFINED);
}

static void looking_leaves_requests_alone(void)
{
	int indices[2], count, flag;

	post(0);
	post(1);
	deliver(1, 1);

	CHECK_OK(MPI_Request_get_status_some(2, requests, &count, indices, statuses));
	CHECK(count == 1 && indices[0] == 1 && requests[1] != MPI_REQUEST_NULL);
	CHECK_OK(MPI_Request_get_status_any(2, requests, indices, &flag, statuses));
	CHECK(flag && indices[0] == 1);
	CHECK_OK(MPI_Request_get_status_all(2, requests, &flag, statuses));
	CHECK(!flag);

	CHECK_OK(MPI_Cancel(&requests[0]));
	CHECK_OK(MPI_Waitall(2, requests, statuses));
	MPI_Test_cancelled(&statuses[0], &flag);
	CHECK(flag);
}

static void cancelled_send_to_self_is_settled_at_once(void)
{
	int flag;

	CHECK_OK(MPI_Issend(NULL, 0, MPI_INT, 0, 0, SELF, &requests[0]));
	CHECK_OK(MPI_Probe(0, 0, SELF, MPI_STATUS_IGNORE));

	CHECK_OK(MPI_Cancel(&requests[0]));

	CHECK(!MPI_Test(&requests[0], &flag, statuses) && flag);
	CHECK(!MPI_Test_cancelled(statuses, &flag) && flag);
	CHECK(!MPI_Iprobe(0, 0, SELF, &flag, MPI_STATUS_IGNORE) && !flag);
}

static void one_failure_fills_every_status(void)
{
	for (int tag = 0; tag < 3; tag++) {
		post(tag);
		deliver(tag, tag == 1 ? 2 : 1);
		statuses[tag].MPI_ERROR = -1;
	}

	CHECK_EQ(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);

	CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
	CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
	CHECK_EQ(statuses[2].MPI_ERROR, MPI_SUCCESS);
}

static void stale_request_is_refused(void)
{
	MPI_Request copy;

	post(0);
	deliver(0, 1);
	copy = requests[0];
	CHECK_OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));

	CHECK_CLASS(MPI_Wait(&copy, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
	CHECK_CLASS(MPI_Request_free(&requests[0]), MPI_ERR_REQUEST);
	copy = MPI_Request_fromint(12345);
	CHECK_CLASS(MPI_Waitall(1, &copy, statuses), MPI_ERR_REQUEST);
}

static void request_named_twice_is_freed_once(void)
{
	post(0);
	deliver(0, 1);
	requests[1] = requests[0];

	CHECK_EQ(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);

	CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
	CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_REQUEST);
}

/* Plain messages are taken in runs, which null, persistent and cancelled requests break. */
static void long_mixed_array_is_reported_in_order(unsigned int *seed)
{
	enum {
		PLAIN,
		ABSENT,
		PERSISTENT,
		CANCELLED,
		LENGTH = 200
	};
	int kinds[LENGTH], received[LENGTH], flag;
	MPI_Status results[LENGTH];
	MPI_Request array[LENGTH];

	for (int i = 0; i < LENGTH; i++) {
		kinds[i] = rand_r(seed) % 30 ? PLAIN : rand_r(seed) % 4;
		array[i] = MPI_REQUEST_NULL;
		results[i].MPI_ERROR = -1;
		if (kinds[i] == PERSISTENT)
			CHECK_OK(MPI_Recv_init(&received[i], 1, MPI_INT, 0, i, SELF, &array[i]) ?:
					 MPI_Start(&array[i]));
		else if (kinds[i] != ABSENT)
			CHECK_OK(MPI_Irecv(&received[i], 1, MPI_INT, 0, i, SELF, &array[i]));
		if (kinds[i] == CANCELLED)
			CHECK_OK(MPI_Cancel(&array[i]));
		else if (kinds[i] != ABSENT)
			CHECK_OK(MPI_Send(&i, 1, MPI_INT, 0, i, SELF));
	}

	CHECK_OK(MPI_Waitall(LENGTH, array, results));

	for (int i = 0; i < LENGTH; i++) {
		MPI_Test_cancelled(&results[i], &flag);
		CHECK_EQ(flag, kinds[i] == CANCELLED);
		CHECK_EQ(results[i].MPI_ERROR, MPI_SUCCESS);
		if (kinds[i] == PLAIN || kinds[i] == PERSISTENT)
			CHECK(received[i] == i && results[i].MPI_TAG == i);
		if (kinds[i] == PERSISTENT)
			CHECK_OK(MPI_Request_free(&array[i]));
		CHECK(array[i] == MPI_REQUEST_NULL);
	}
}

struct calls {
	int frees;
	int cancels;
};

static int query(void *state, MPI_Status *status)
{
	status->MPI_TAG = 42;
	return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int count_free(void *state)
{
	((struct calls *)state)->frees++;
	return MPI_SUCCESS;
}

static int count_cancel(void *state, int is_complete)
{
	((struct calls *)state)->cancels += !is_complete;
	return MPI_SUCCESS;
}

static void *complete(void *request)
{
	CHECK_OK(MPI_Grequest_complete(*(MPI_Request *)request));
	return NULL;
}

static void another_thread_completes_a_generalised_request(void)
{
	struct calls calls = {};
	MPI_Request request, copy;
	pthread_t thread;
	int count;

	CHECK_OK(MPI_Grequest_start(query, count_free, count_cancel, &calls, &request));
	CHECK_OK(MPI_Cancel(&request));
	copy = request;
	CHECK_OK(pthread_create(&thread, NULL, complete, &copy));
	CHECK_OK(MPI_Wait(&request, statuses));
	pthread_join(thread, NULL);

	MPI_Get_count(statuses, MPI_INT, &count);
	CHECK(count == 3 && statuses[0].MPI_TAG == 42);
	CHECK(calls.frees == 1 && calls.cancels == 1);
}

static void freed_generalised_request_waits_for_its_completion(void)
{
	struct calls calls = {};
	MPI_Request request, copy;

	CHECK_OK(MPI_Grequest_start(query, count_free, count_cancel, &calls, &request));
	copy = request;
	CHECK_OK(MPI_Request_free(&request));
	CHECK_EQ(calls.frees, 0);

	CHECK_OK(MPI_Grequest_complete(copy));
	CHECK_EQ(calls.frees, 1);
}

int main(void)
{
	unsigned int seed = SEED;
	int provided;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
	MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
	printf("seed %u\n", seed);
	for (int i = 0; i < 200; i++) {
		exactly_the_delivered_are_reported(&seed);
		long_mixed_array_is_reported_in_order(&seed);
	}
	looking_leaves_requests_alone();
	cancelled_send_to_self_is_settled_at_once();
	one_failure_fills_every_status();
	stale_request_is_refused();
	request_named_twice_is_freed_once();
	another_thread_completes_a_generalised_request();
	freed_generalised_request_waits_for_its_completion();
	return MPI_Finalize();
}
