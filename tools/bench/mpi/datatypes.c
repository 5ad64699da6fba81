// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Ping-pongs of common datatype shapes, and packing. The size counts the bytes that travel. */
#include "tools/bench/mpi/rows.h"

#include <math.h>
#include <stdlib.h>

#define SIZES "512,32768,1048576"
#define DEPTH 8

enum {
	COLUMN,
	FACE_OF_ROWS,
	FACE_OF_POINTS,
	STRUCTS,
	INDEXED
};

struct particle {
	double position[3];
	int kind;
	double velocity[3];
	char flag;
};

static MPI_Datatype type;

/* A face of an array that is DEPTH deep, in its middle dimension or its last. */
static void create_face(int count, int dimension)
{
	int side = (int)sqrt(count), sizes[] = { side, side, side }, part[] = { side, side, side };

	sizes[dimension] = DEPTH;
	part[dimension] = 1;
	MPI_Type_create_subarray(3, sizes, part, (int[]){ 0, 0, 0 }, MPI_ORDER_C, MPI_DOUBLE,
				 &type);
}

static void create_structs(size_t size)
{
	MPI_Aint places[] = { offsetof(struct particle, position), offsetof(struct particle, kind),
			      offsetof(struct particle, flag) };
	MPI_Datatype fields, particle;

	MPI_Type_create_struct(3, (int[]){ 3, 1, 1 }, places,
			       (MPI_Datatype[]){ MPI_DOUBLE, MPI_INT, MPI_CHAR }, &fields);
	MPI_Type_create_resized(fields, 0, sizeof(struct particle), &particle);
	MPI_Type_contiguous((int)(size / (3 * sizeof(double) + sizeof(int) + 1)), particle, &type);
	MPI_Type_free(&fields);
	MPI_Type_free(&particle);
}

/* Runs of one to four numbers, at uneven distances. */
static void create_indexed(int count)
{
	int *lengths = malloc(2 * sizeof(int) * (count + 1)), *places = lengths + count;
	int blocks = 0;

	require(lengths, "allocating a type");
	for (int taken = 0, place = 0; taken < count; blocks++) {
		unsigned int noise = (blocks + 1U) * 2654435761U >> 16;

		lengths[blocks] = 1 + (int)(noise % 4);
		places[blocks] = place;
		taken += lengths[blocks];
		place += lengths[blocks] + 1 + (int)(noise / 4 % 3);
	}
	MPI_Type_indexed(blocks, lengths, places, MPI_DOUBLE, &type);
	free(lengths);
}

static void create_type(size_t size)
{
	int count = size < sizeof(double) ? 1 : (int)(size / sizeof(double));

	if (variant == COLUMN)
		MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &type);
	else if (variant == STRUCTS)
		create_structs(size);
	else if (variant == INDEXED)
		create_indexed(count);
	else
		create_face(count, variant == FACE_OF_ROWS ? 1 : 2);
	MPI_Type_commit(&type);
}

static void free_type(void)
{
	MPI_Type_free(&type);
}

static long ping_pong(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		if (rank)
			MPI_Recv(in, 1, type, partner, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Send(out, 1, type, partner, 0, WORLD);
		if (!rank)
			MPI_Recv(in, 1, type, partner, 0, WORLD, MPI_STATUS_IGNORE);
	}
	return 2 * rounds;
}

static long pack_and_unpack(size_t size, long rounds)
{
	int room = (int)size + 64;

	for (long round = 0; round < rounds; round++) {
		MPI_Pack(out, 1, type, in, room, &(int){ 0 }, WORLD);
		MPI_Unpack(in, room, &(int){ 0 }, out, 1, type, WORLD);
	}
	return rounds;
}

#define SHAPE(name, run, shape) { name, PAIR, SIZES, run, shape, DEPTH, create_type, free_type }

const struct row datatype_rows[] = {
	SHAPE("type-column", ping_pong, COLUMN),
	SHAPE("type-face-rows", ping_pong, FACE_OF_ROWS),
	SHAPE("type-face-points", ping_pong, FACE_OF_POINTS),
	SHAPE("type-structs", ping_pong, STRUCTS),
	SHAPE("type-indexed", ping_pong, INDEXED),
	SHAPE("type-pack", pack_and_unpack, STRUCTS),
	{ 0 },
};
