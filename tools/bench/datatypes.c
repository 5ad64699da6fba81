// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Times common datatype shapes on any MPI: packing and unpacking on one rank, half a ping-pong
 * between two. Prints the median of several batches, in microseconds.
 */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCHES 7
#define BATCH_BYTES (4 << 20)

struct shape {
	const char *name;
	/* Makes a type of about side * side doubles. */
	MPI_Datatype (*make)(int side);
};

struct message {
	MPI_Datatype type;
	char *spread;
	char *packed;
	int size;
};

struct particle {
	int id;
	double position[3];
	double force[3]; /* not sent */
	float charge;
	char kind;
};

static int rank;

static MPI_Datatype column(int side)
{
	MPI_Datatype type;

	MPI_Type_vector(side * side, 1, 6, MPI_DOUBLE, &type);
	return type;
}

static MPI_Datatype face(int side, int normal, int depth, MPI_Datatype cell)
{
	int sizes[3] = { side + 2, side + 2, side + 2 }, subsizes[3] = { side, side, side };
	MPI_Datatype type;

	sizes[normal] = 22;
	subsizes[normal] = depth;
	MPI_Type_create_subarray(3, sizes, subsizes, (int[]){ 1, 1, 1 }, MPI_ORDER_C, cell, &type);
	return type;
}

static MPI_Datatype face_of_rows(int side)
{
	return face(side, 1, 1, MPI_DOUBLE);
}

static MPI_Datatype face_of_cells(int side)
{
	return face(side, 2, 1, MPI_DOUBLE);
}

static MPI_Datatype thick_face(int side)
{
	return face(side, 2, 3, MPI_FLOAT);
}

static MPI_Datatype structs(int side)
{
	MPI_Aint places[] = { offsetof(struct particle, id), offsetof(struct particle, position),
			      offsetof(struct particle, charge), offsetof(struct particle, kind) };
	MPI_Datatype parts[] = { MPI_INT, MPI_DOUBLE, MPI_FLOAT, MPI_CHAR }, one, type;

	MPI_Type_create_struct(4, (int[]){ 1, 3, 1, 1 }, places, parts, &one);
	MPI_Type_contiguous(side * side / 4, one, &type);
	MPI_Type_free(&one);
	return type;
}

static MPI_Datatype indexed(int count, int longest)
{
	int *lengths = calloc(count, sizeof(int)), *places = calloc(count, sizeof(int));
	MPI_Datatype type;

	srandom(1);
	for (int i = 0, next = 0; i < count; i++) {
		lengths[i] = (int)(random() % longest + 1);
		places[i] = next;
		next += lengths[i] + (int)(random() % 4 + 1);
	}
	MPI_Type_indexed(count, lengths, places, MPI_DOUBLE, &type);
	free(lengths);
	free(places);
	return type;
}

static MPI_Datatype indexed_cells(int side)
{
	return indexed(side * side, 1);
}

static MPI_Datatype indexed_runs(int side)
{
	return indexed(side * side / 4, 7);
}

static void pack(const struct message *message)
{
	MPI_Pack(message->spread, 1, message->type, message->packed, message->size, &(int){ 0 },
		 MPI_COMM_SELF);
}

static void unpack(const struct message *message)
{
	MPI_Unpack(message->packed, message->size, &(int){ 0 }, message->spread, 1, message->type,
		   MPI_COMM_SELF);
}

static void ping_pong(const struct message *message)
{
	if (rank == 0)
		MPI_Send(message->spread, 1, message->type, 1, 0, MPI_COMM_WORLD);
	MPI_Recv(message->spread, 1, message->type, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank == 1)
		MPI_Send(message->spread, 1, message->type, 0, 0, MPI_COMM_WORLD);
}

static int compare(const void *one, const void *other)
{
	return (*(const double *)one > *(const double *)other) -
	       (*(const double *)one < *(const double *)other);
}

static double median_us(void (*step)(const struct message *), const struct message *message)
{
	int rounds = BATCH_BYTES / (message->size + 4096) + 1;
	double times[BATCHES];

	for (int batch = 0; batch < BATCHES; batch++) {
		double start = MPI_Wtime();

		for (int round = 0; round < rounds; round++)
			step(message);
		times[batch] = (MPI_Wtime() - start) * 1e6 / rounds;
	}
	qsort(times, BATCHES, sizeof(*times), compare);
	return times[BATCHES / 2];
}

static void time_shape(const struct shape *shape, int side, int ranks)
{
	struct message message = { .type = shape->make(side) };
	MPI_Aint lb, extent;

	MPI_Type_commit(&message.type);
	MPI_Type_get_extent(message.type, &lb, &extent);
	MPI_Pack_size(1, message.type, MPI_COMM_SELF, &message.size);
	message.spread = malloc(extent);
	message.packed = malloc(message.size);
	memset(message.spread, 1, extent);
	if (ranks == 1) {
		printf("pack-%s-%d %.3f\n", shape->name, side, median_us(pack, &message));
		printf("unpack-%s-%d %.3f\n", shape->name, side, median_us(unpack, &message));
	} else if (rank < 2) {
		double time_us = median_us(ping_pong, &message) / 2;

		if (rank == 0)
			printf("send-%s-%d %.3f\n", shape->name, side, time_us);
	}
	free(message.spread);
	free(message.packed);
	MPI_Type_free(&message.type);
}

int main(int argc, char **argv)
{
	static const struct shape shapes[] = {
		{ "column", column },
		{ "face-of-rows", face_of_rows },
		{ "face-of-cells", face_of_cells },
		{ "thick-face", thick_face },
		{ "structs", structs },
		{ "indexed-cells", indexed_cells },
		{ "indexed-runs", indexed_runs },
	};
	static const int sides[] = { 10, 60, 360 };
	int ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		for (size_t j = 0; j < sizeof(sides) / sizeof(*sides); j++)
			time_shape(&shapes[i], sides[j], ranks);
	}
	return MPI_Finalize();
}
