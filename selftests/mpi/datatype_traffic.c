// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Messages whose two ends have different layouts, from one fragment to many. */
#include <mpi.h>

#include "selftests/check.h"

#define SHAPES 4
#define SPREAD 4 /* no shape touches more than this many ints for each that it holds */

/* Where the shape keeps the int with this index. */
static int place_of(int shape, int index)
{
	switch (shape) {
	case 0:
		return index;
	case 1:
		return 3 * index;
	case 2:
		return index / 40 * 128 + index % 40 / 2 * 5 + index % 2;
	default:
		return 2 * index + index * 7 % 11 / 6;
	}
}

static MPI_Datatype indexed_type(int count)
{
	int *places = malloc(count * sizeof(int));
	MPI_Datatype type;

	for (int i = 0; i < count; i++)
		places[i] = place_of(3, i);
	MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &type);
	free(places);
	return type;
}

static MPI_Datatype shape_type(int shape, int count)
{
	MPI_Datatype row, type;

	if (shape == 0) {
		MPI_Type_contiguous(count, MPI_INT, &type);
	} else if (shape == 1) {
		MPI_Type_vector(count, 1, 3, MPI_INT, &type);
	} else if (shape == 2) {
		MPI_Type_vector(20, 2, 5, MPI_INT, &row);
		MPI_Type_create_hvector(count / 40, 1, 128 * sizeof(int), row, &type);
		MPI_Type_free(&row);
	} else {
		type = indexed_type(count);
	}
	MPI_Type_commit(&type);
	return type;
}

/* The types are freed while the messages are under way. */
static void exchange(int peer, int sent_shape, int received_shape, int count)
{
	MPI_Datatype sent = shape_type(sent_shape, count);
	MPI_Datatype received = shape_type(received_shape, count);
	int *from = calloc(count, SPREAD * sizeof(int)), *to = calloc(count, SPREAD * sizeof(int));
	MPI_Request requests[2];

	for (int i = 0; i < count; i++)
		from[place_of(sent_shape, i)] = i + 1;
	MPI_Isend(from, 1, sent, peer, 0, MPI_COMM_WORLD, &requests[0]);
	MPI_Irecv(to, 1, received, peer, 0, MPI_COMM_WORLD, &requests[1]);
	MPI_Type_free(&sent);
	MPI_Type_free(&received);
	MPI_Waitall(2, requests, (MPI_Status[2]){});

	for (int i = 0; i < count; i++) {
		CHECK_EQ(to[place_of(received_shape, i)], i + 1);
		to[place_of(received_shape, i)] = 0;
	}
	for (int i = 0; i < SPREAD * count; i++)
		CHECK_EQ(to[i], 0);
	free(from);
	free(to);
}

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int count = 40; count <= 100000; count *= 50) {
		for (int shape = 0; shape < SHAPES; shape++) {
			exchange(rank ^ 1, shape, (shape + 1) % SHAPES, count);
			exchange(rank, shape, (shape + 2) % SHAPES, count);
		}
	}
	return MPI_Finalize();
}
