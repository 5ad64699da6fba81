// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Collectives, case by case: what the random test cannot show.
 *
 * test: ranks=2,3,6 on=shm,tcp,mpich
 */
#include <mpi.h>
#include <stdint.h>
#include <time.h>

#include "selftests/check.h"

#define WORLD MPI_COMM_WORLD
#define CHECK_CLASS(call, class) CHECK_EQ(class_of(call), class)

static int rank, size;

static int class_of(int code)
{
	int class;

	CHECK_OK(MPI_Error_class(code, &class));
	return class;
}

static double rough_number(int index)
{
	return (rank % 2 ? -1e9 : 1e9) / (rank + 3) + 1.0 / (index % 16 + 3 + rank * 7);
}

/* Short and long, by messages and on a board, blocking or not, at any root. */
static void sums_have_the_same_bits_by_every_method(void)
{
	enum {
		LONGEST = 100000,
		COMPARED = 16
	};
	static double in[LONGEST], out[LONGEST];
	double first[COMPARED];
	MPI_Request request;
	MPI_Comm comm;

	for (int i = 0; i < LONGEST; i++)
		in[i] = rough_number(i);
	CHECK_OK(MPI_Comm_dup(WORLD, &comm));
	CHECK_OK(MPI_Allreduce(in, first, COMPARED, MPI_DOUBLE, MPI_SUM, comm));
	CHECK_OK(MPI_Bcast(first, COMPARED, MPI_DOUBLE, 0, comm));

	for (int round = 0; round < 24; round++) {
		int count = (int[]){ COMPARED, 1000, 10000, LONGEST }[round / 3 % 4],
		    root = round % size;

		memset(out, 0, sizeof(out));
		if (round % 3 == 0) {
			CHECK_OK(MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, comm));
		} else if (round % 3 == 1) {
			CHECK_OK(MPI_Iallreduce(in, out, count, MPI_DOUBLE, MPI_SUM, comm,
						&request));
			CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
		} else {
			CHECK_OK(MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, root, comm));
		}
		for (int i = 0; i < count && (round % 3 < 2 || rank == root); i++)
			CHECK(out[i] == first[i % COMPARED]);
	}
	CHECK_OK(MPI_Comm_free(&comm));
}

static void locations_go_to_the_lowest_index(void)
{
	struct {
		double value;
		int index;
	} in[3] = { { rank, rank }, { 5, rank }, { -rank, rank } }, out[3];

	CHECK_OK(MPI_Allreduce(in, out, 3, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD));

	CHECK(out[0].value == size - 1 && out[0].index == size - 1);
	CHECK(out[1].value == 5 && out[1].index == 0);
	CHECK(out[2].value == 0 && out[2].index == 0);
	CHECK_OK(MPI_Reduce_local(in, out, 3, MPI_DOUBLE_INT, MPI_MINLOC));
	CHECK(out[0].index == rank && out[1].index == 0 && out[2].index == rank);
}

static void barrier_holds_ranks_until_the_last_comes(void)
{
	for (int round = 0; round < 12; round++) {
		double entered, left, last_entered;
		struct timespec now;

		if (rank == round % size)
			usleep(2000);
		clock_gettime(CLOCK_MONOTONIC, &now);
		entered = (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
		CHECK_OK(MPI_Barrier(WORLD));
		clock_gettime(CLOCK_MONOTONIC, &now);
		left = (double)now.tv_sec * 1e9 + (double)now.tv_nsec;

		CHECK_OK(MPI_Allreduce(&entered, &last_entered, 1, MPI_DOUBLE, MPI_MAX, WORLD));
		CHECK(left >= last_entered);
	}
}

/* The root gets far ahead, so it has to wait for room and be woken. */
static void root_waits_for_a_slow_reader(void)
{
	static int numbers[9000];

	for (int round = 0; round < 600; round++) {
		int count = round < 300 ? 1 : 1 + round * 37 % 9000;

		numbers[0] = numbers[count - 1] = rank ? -1 : round;
		if (rank == size - 1 && round % 150 == 0)
			usleep(5000);
		CHECK_OK(MPI_Bcast(numbers, count, MPI_INT, 0, WORLD));
		CHECK(numbers[0] == round && numbers[count - 1] == round);
	}
}

static void reduction_advances_while_the_application_computes(void)
{
	enum {
		COUNT = 200000
	};
	static volatile int out[COUNT];
	static int in[COUNT];
	time_t deadline = time(NULL) + 30;
	MPI_Request request;

	for (int i = 0; i < COUNT; i++)
		in[i] = 1;
	CHECK_OK(MPI_Iallreduce(in, (int *)out, COUNT, MPI_INT, MPI_SUM, WORLD, &request));

	while (out[0] != size || out[COUNT - 1] != size) {
		CHECK(time(NULL) < deadline);
		usleep(1000);
	}
	CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static thread_local bool is_application;

static void add_on_own_thread(void *in, void *inout, int *count, MPI_Datatype *type)
{
	CHECK(is_application);
	for (int i = 0; i < *count; i++)
		((int *)inout)[2L * i] += ((int *)in)[2L * i];
}

static void request_outlives_its_comm_type_and_op(void)
{
	int in[4] = { 1, -1, rank, -1 }, out[4] = {};
	MPI_Request request;
	MPI_Datatype spaced;
	MPI_Comm comm;
	MPI_Op op;

	is_application = true;
	CHECK_OK(MPI_Comm_dup(WORLD, &comm));
	CHECK_OK(MPI_Op_create(add_on_own_thread, 1, &op));
	CHECK_OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
	CHECK_OK(MPI_Type_commit(&spaced));

	CHECK_OK(MPI_Iallreduce(in, out, 2, spaced, op, comm, &request));
	CHECK_OK(MPI_Comm_free(&comm));
	CHECK_OK(MPI_Op_free(&op));
	CHECK_OK(MPI_Type_free(&spaced));
	usleep(20000);
	CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));

	CHECK(out[0] == size && out[1] == 0 && out[2] == size * (size - 1) / 2 && out[3] == 0);
}

/* More of them than may have a board. */
static void many_communicators_all_work(void)
{
	enum {
		COMMS = 40
	};
	MPI_Comm comms[COMMS];

	for (int i = 0; i < COMMS; i++) {
		CHECK_OK(MPI_Comm_dup(WORLD, &comms[i]));
		for (int round = 0; round < 10; round++) {
			int sum = i + round;

			CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comms[i]));
			CHECK_EQ(sum, size * (i + round));
		}
	}
	for (int i = 0; i < COMMS; i++)
		CHECK_OK(MPI_Comm_free(&comms[i]));
}

/* In the dimension of one rank, and in one of two, both neighbours are the same rank. */
static void grid_neighbors_keep_their_directions(void)
{
	int out[6], in[6] = { -1, -1, -1, -1, -1, -1 };
	MPI_Comm grid;

	for (int i = 0; i < 6; i++)
		out[i] = 10 * rank + i;
	CHECK_OK(MPI_Cart_create(WORLD, 3, (int[]){ size, 1, 1 }, (int[]){ 1, 1, 0 }, 0, &grid));

	CHECK_OK(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, grid));

	CHECK_EQ(in[0], 10 * ((rank + size - 1) % size) + 1);
	CHECK_EQ(in[1], 10 * ((rank + 1) % size));
	CHECK(in[2] == out[3] && in[3] == out[2] && in[4] == -1 && in[5] == -1);
	CHECK_OK(MPI_Comm_free(&grid));
}

static void graph_neighbors_get_their_blocks(void)
{
	int left = (rank + size - 1) % size, right = (rank + 1) % size;
	int out[3] = { rank, rank + 100, rank + 200 }, in[4] = { -1, -1, -1, -1 };
	MPI_Datatype types[] = { MPI_INT, MPI_INT };
	MPI_Request request;
	MPI_Comm graph;

	CHECK_OK(MPI_Dist_graph_create_adjacent(WORLD, 2, (int[]){ left, left }, (int[]){ 1, 1 }, 2,
						(int[]){ right, right }, (int[]){ 1, 1 },
						MPI_INFO_NULL, 0, &graph));

	CHECK_OK(MPI_Ineighbor_alltoallw(out, (int[]){ 1, 2 }, (MPI_Aint[]){ 0, 4 }, types, in,
					 (int[]){ 1, 2 }, (MPI_Aint[]){ 12, 0 }, types, graph,
					 &request));
	CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
	CHECK(in[0] == left + 100 && in[1] == left + 200 && in[2] == -1 && in[3] == left);

	CHECK_OK(MPI_Neighbor_allgatherv(out, 1, MPI_INT, in, (int[]){ 1, 1 }, (int[]){ 2, 0 },
					 MPI_INT, graph));
	CHECK(in[0] == left && in[1] == left + 200 && in[2] == left);
	CHECK_OK(MPI_Comm_free(&graph));
}

static void short_buffer_is_an_error_and_is_not_overrun(void)
{
	for (int round = 0; round < 12; round++) {
		int numbers[3] = { rank, rank, rank }, count = rank == size - 1 ? 2 : 3;

		CHECK_CLASS(MPI_Bcast(numbers, count, MPI_INT, 0, WORLD),
			    count == 2 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
		CHECK_EQ(numbers[2], count == 2 ? rank : 0);
		CHECK_CLASS(MPI_Scan(MPI_IN_PLACE, numbers, count, MPI_INT, MPI_MAX, WORLD),
			    count == 2 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
	}
}

static void bad_arguments_raise_their_class(void)
{
	int counts[64] = { -1 }, zeros[64] = {}, in[64] = {}, out[64];
	MPI_Op sum = MPI_SUM;

	CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT);
	CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, WORLD), MPI_ERR_ROOT);
	CHECK_CLASS(MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
	CHECK_CLASS(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
	CHECK_CLASS(MPI_Allreduce(in, in, 2, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
	CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
	CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_INT, MPI_REPLACE, WORLD), MPI_ERR_OP);
	CHECK_CLASS(MPI_Allgather(in, -1, MPI_INT, out, 1, MPI_INT, WORLD), MPI_ERR_COUNT);
	CHECK_CLASS(MPI_Gather(in, 1, MPI_DATATYPE_NULL, out, 1, MPI_INT, 0, WORLD), MPI_ERR_TYPE);
	CHECK_CLASS(MPI_Alltoallv(in, counts, zeros, MPI_INT, out, zeros, zeros, MPI_INT, WORLD),
		    MPI_ERR_COUNT);
	CHECK_CLASS(MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, WORLD),
		    MPI_ERR_TOPOLOGY);
	CHECK_CLASS(MPI_Op_free(&sum), MPI_ERR_OP);
}

int main(int argc, char **argv)
{
	CHECK_OK(MPI_Init(&argc, &argv));
	CHECK_OK(MPI_Comm_rank(WORLD, &rank));
	CHECK_OK(MPI_Comm_size(WORLD, &size));
	CHECK_OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
	CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));

	short_buffer_is_an_error_and_is_not_overrun();
	sums_have_the_same_bits_by_every_method();
	locations_go_to_the_lowest_index();
	barrier_holds_ranks_until_the_last_comes();
	root_waits_for_a_slow_reader();
	reduction_advances_while_the_application_computes();
	request_outlives_its_comm_type_and_op();
	many_communicators_all_work();
	grid_neighbors_keep_their_directions();
	graph_neighbors_get_their_blocks();
	bad_arguments_raise_their_class();

	CHECK_OK(MPI_Finalize());
	return 0;
}
