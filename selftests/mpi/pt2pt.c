// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Point-to-point: each rank sends to the next, in every mode.
 *
 * test: ranks=1,2,3
 */
#include <limits.h>

#include "selftests/mpi/support/classes.h"

#define WORLD MPI_COMM_WORLD
#define LARGE 50000

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static int rank, next, previous;
static int out[LARGE], in[LARGE];

static void fill(int count, int seed)
{
	for (int i = 0; i < count; i++) {
		out[i] = rank * LARGE + seed + i;
		in[i] = -1;
	}
}

static void check_values(const int *values, int count, int seed)
{
	for (int i = 0; i < count; i++)
		CHECK_EQ(values[i], previous * LARGE + seed + i);
}

static void check_status(const MPI_Status *status, int source, int tag, int count)
{
	int actual, cancelled;

	MPI_Get_count(status, MPI_INT, &actual);
	MPI_Test_cancelled(status, &cancelled);
	CHECK_EQ(status->MPI_SOURCE, source);
	CHECK_EQ(status->MPI_TAG, tag);
	CHECK_EQ(actual, count);
	CHECK(!cancelled);
}

static void check_received(const MPI_Status *status, int count, int tag)
{
	check_status(status, previous, tag, count);
	check_values(in, count, tag);
}

static void every_mode_delivers(int count)
{
	blocking_send *const blocking[] = { MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend };
	request_send *const nonblocking[] = { MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend };
	MPI_Request receive, send;
	MPI_Status status;

	for (int tag = 0; tag < 8; tag++) {
		fill(count, tag);
		CHECK_OK(MPI_Irecv(in, LARGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
				   &receive));
		MPI_Barrier(WORLD);
		send = MPI_REQUEST_NULL;
		if (tag < 4)
			CHECK_OK(blocking[tag](out, count, MPI_INT, next, tag, WORLD));
		else
			CHECK_OK(
				nonblocking[tag - 4](out, count, MPI_INT, next, tag, WORLD, &send));
		CHECK_OK(MPI_Wait(&receive, &status));
		CHECK_OK(MPI_Wait(&send, MPI_STATUS_IGNORE));

		check_received(&status, count, tag);
		CHECK(receive == MPI_REQUEST_NULL && send == MPI_REQUEST_NULL);
	}
}

static void persistent_requests_restart(request_send *init)
{
	MPI_Request requests[2];
	MPI_Status statuses[2];

	CHECK_OK(MPI_Recv_init(in, 9, MPI_INT, previous, 5, WORLD, &requests[0]));
	CHECK_OK(init(out, 9, MPI_INT, next, 5, WORLD, &requests[1]));
	for (int round = 0; round < 3; round++) {
		fill(9, round);
		CHECK_OK(MPI_Startall(2, requests));
		CHECK_CLASS(MPI_Start(&requests[0]), MPI_ERR_REQUEST);
		CHECK_OK(MPI_Waitall(2, requests, statuses));
		check_status(&statuses[0], previous, 5, 9);
		check_values(in, 9, round);
	}

	CHECK_OK(MPI_Wait(&requests[0], &statuses[0]));
	check_status(&statuses[0], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
	CHECK_OK(MPI_Request_free(&requests[0]));
	CHECK_OK(MPI_Request_free(&requests[1]));
}

static void exchanges_deliver(int count)
{
	MPI_Request request;
	MPI_Status status;

	fill(count, 1);
	CHECK_OK(MPI_Sendrecv(out, count, MPI_INT, next, 1, in, LARGE, MPI_INT, previous, 1, WORLD,
			      &status));
	check_received(&status, count, 1);

	fill(count, 2);
	CHECK_OK(MPI_Isendrecv(out, count, MPI_INT, next, 2, in, LARGE, MPI_INT, previous, 2, WORLD,
			       &request));
	CHECK_OK(MPI_Wait(&request, &status));
	check_received(&status, count, 2);

	CHECK_OK(MPI_Sendrecv_replace(out, count, MPI_INT, next, INT_MAX, previous, INT_MAX, WORLD,
				      &status));
	check_status(&status, previous, INT_MAX, count);
	check_values(out, count, 2);
}

static void matched_probe_hides_its_message(void)
{
	MPI_Message message;
	MPI_Request send;
	MPI_Status status;
	int found;

	fill(LARGE, 3);
	CHECK_OK(MPI_Isend(out, LARGE, MPI_INT, next, 3, WORLD, &send));
	CHECK_OK(MPI_Probe(previous, 3, WORLD, &status));
	check_status(&status, previous, 3, LARGE);

	CHECK_OK(MPI_Mprobe(MPI_ANY_SOURCE, 3, WORLD, &message, &status));
	CHECK_OK(MPI_Iprobe(previous, 3, WORLD, &found, &status));
	CHECK(!found);
	CHECK_OK(MPI_Mrecv(in, LARGE, MPI_INT, &message, &status));
	check_received(&status, LARGE, 3);
	CHECK(message == MPI_MESSAGE_NULL);
	CHECK_OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
}

static void proc_null_is_done_at_once(void)
{
	MPI_Message message;
	MPI_Request request;
	MPI_Status status;

	CHECK_OK(MPI_Ssend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD));
	CHECK_OK(MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status));
	check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);

	CHECK_OK(MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status));
	CHECK(message == MPI_MESSAGE_NO_PROC);
	CHECK_OK(MPI_Imrecv(in, 1, MPI_INT, &message, &request));
	CHECK_OK(MPI_Wait(&request, &status));
	check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

static void empty_message_needs_no_type(void)
{
	MPI_Status status;

	CHECK_OK(MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, next, 8, NULL, 0, MPI_DATATYPE_NULL,
			      previous, 8, WORLD, &status));
	check_status(&status, previous, 8, 0);
	CHECK_CLASS(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 8, WORLD), MPI_ERR_TYPE);
}

static void freed_request_keeps_its_freed_type(void)
{
	MPI_Datatype even;
	MPI_Request send;

	fill(LARGE, 4);
	MPI_Type_vector(LARGE / 2, 1, 2, MPI_INT, &even);
	MPI_Type_commit(&even);
	CHECK_OK(MPI_Issend(out, 1, even, next, 4, WORLD, &send));
	CHECK_OK(MPI_Type_free(&even));
	CHECK_OK(MPI_Request_free(&send));
	MPI_Barrier(WORLD);

	CHECK_OK(MPI_Recv(in, LARGE, MPI_INT, previous, 4, WORLD, MPI_STATUS_IGNORE));
	for (int i = 0; i < LARGE / 2; i++)
		CHECK_EQ(in[i], previous * LARGE + 4 + 2 * i);
	MPI_Barrier(WORLD);
}

static void attached_buffer_limits_sends(void)
{
	static char room[sizeof(out) + MPI_BSEND_OVERHEAD];
	MPI_Request flush;
	MPI_Status status;
	void *detached;
	int size;

	CHECK_CLASS(MPI_Bsend(out, 1, MPI_INT, next, 6, WORLD), MPI_ERR_BUFFER);
	CHECK_OK(MPI_Comm_attach_buffer(WORLD, room, sizeof(room)));
	CHECK_CLASS(MPI_Comm_attach_buffer(WORLD, room, sizeof(room)), MPI_ERR_BUFFER);
	CHECK_CLASS(MPI_Bsend(out, LARGE, MPI_DOUBLE, next, 6, WORLD), MPI_ERR_BUFFER);

	fill(LARGE, 6);
	CHECK_OK(MPI_Bsend(out, LARGE, MPI_INT, next, 6, WORLD));
	memset(out, 0, sizeof(out));
	CHECK_OK(MPI_Comm_iflush_buffer(WORLD, &flush));
	CHECK_OK(MPI_Recv(in, LARGE, MPI_INT, previous, 6, WORLD, &status));
	check_received(&status, LARGE, 6);
	CHECK_OK(MPI_Wait(&flush, MPI_STATUS_IGNORE));

	CHECK_OK(MPI_Comm_detach_buffer(WORLD, &detached, &size));
	CHECK(detached == room);
	CHECK_EQ(size, sizeof(room));
}

/* Both pairs have one tag, and the second is ready first. */
static void partitioned_requests_pair_in_order(void)
{
	MPI_Request requests[4];
	MPI_Status statuses[4];
	int arrived;

	for (size_t i = 0; i < 2; i++) {
		CHECK_OK(MPI_Psend_init(&out[12 * i], 4, 3, MPI_INT, next, 7, WORLD, MPI_INFO_NULL,
					&requests[i]));
		CHECK_OK(MPI_Precv_init(&in[12 * i], 2, 6, MPI_INT, previous, 7, WORLD,
					MPI_INFO_NULL, &requests[2 + i]));
	}
	for (int round = 0; round < 2; round++) {
		CHECK_OK(MPI_Startall(4, requests));
		for (int i = 0; i < 24; i++)
			out[i] = rank * LARGE + round + i;
		CHECK_OK(MPI_Pready_range(0, 3, requests[1]));
		CHECK_OK(MPI_Pready_list(3, (int[]){ 3, 0, 2 }, requests[0]));
		CHECK_CLASS(MPI_Pready(3, requests[0]), MPI_ERR_REQUEST);
		CHECK_CLASS(MPI_Pready(4, requests[0]), MPI_ERR_ARG);
		CHECK_OK(MPI_Pready(1, requests[0]));
		do
			CHECK_OK(MPI_Parrived(requests[2], 1, &arrived));
		while (!arrived);
		CHECK_OK(MPI_Waitall(4, requests, statuses));
		check_status(&statuses[3], previous, 7, 12);
		check_values(in, 24, round);
	}
	for (int i = 0; i < 4; i++)
		CHECK_OK(MPI_Request_free(&requests[i]));
}

int main(void)
{
	const int counts[] = { 0, 1, LARGE };
	int size;

	MPI_Init(NULL, NULL);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	next = (rank + 1) % size;
	previous = (rank + size - 1) % size;

	attached_buffer_limits_sends();
	CHECK_OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
	for (int i = 0; i < 3; i++) {
		every_mode_delivers(counts[i]);
		exchanges_deliver(counts[i]);
	}
	persistent_requests_restart(MPI_Send_init);
	persistent_requests_restart(MPI_Ssend_init);
	persistent_requests_restart(MPI_Bsend_init);
	matched_probe_hides_its_message();
	proc_null_is_done_at_once();
	empty_message_needs_no_type();
	freed_request_keeps_its_freed_type();
	partitioned_requests_pair_in_order();
	return MPI_Finalize();
}
