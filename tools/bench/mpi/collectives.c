// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The collectives. The size is that of one rank's block, or of a reduction's result. The root
 * moves on with each call, so that no rank runs far ahead of the others.
 */
#include "tools/bench/mpi/rows.h"

#include <stdlib.h>

#define BLOCK_SIZES "8,1024,16384,262144"
#define VECTOR_SIZES "8,1024,16384,1048576"

enum kind {
	BARRIER,
	BCAST,
	GATHER,
	GATHERV,
	SCATTER,
	SCATTERV,
	ALLGATHER,
	ALLGATHERV,
	ALLTOALL,
	ALLTOALLV,
	ALLTOALLW,
	REDUCE,
	ALLREDUCE,
	USER_ALLREDUCE,
	REDUCE_SCATTER,
	REDUCE_SCATTER_BLOCK,
	SCAN,
	EXSCAN,
	NEIGHBOR_ALLGATHER,
	NEIGHBOR_ALLTOALL,
};

static int count, *counts, *places, *byte_places;
static MPI_Datatype *types;
static MPI_Request request;
static MPI_Comm ring;
static MPI_Op user_sum;

static void add(void *from, void *to, int *length, MPI_Datatype *type)
{
	for (int i = 0; i < *length; i++)
		((double *)to)[i] += ((double *)from)[i];
}

static void set_up(size_t size)
{
	count = (int)(size / sizeof(double));
	counts = calloc(ranks, 3 * sizeof(int));
	types = calloc(ranks, sizeof(MPI_Datatype));
	require(counts && types, "allocating counts");
	places = counts + ranks;
	byte_places = places + ranks;
	for (int i = 0; i < ranks; i++) {
		counts[i] = count;
		places[i] = i * count;
		byte_places[i] = places[i] * (int)sizeof(double);
		types[i] = MPI_DOUBLE;
	}
	MPI_Op_create(add, 1, &user_sum);
	ring = MPI_COMM_NULL;
	if (variant >= NEIGHBOR_ALLGATHER)
		MPI_Cart_create(WORLD, 1, &ranks, (int[]){ 1 }, 0, &ring);
}

static void tear_down(void)
{
	if (ring != MPI_COMM_NULL)
		MPI_Comm_free(&ring);
	MPI_Op_free(&user_sum);
	free(counts);
	free(types);
}

#define ONE count, MPI_DOUBLE
#define MANY counts, places, MPI_DOUBLE
#define CASE(kind, name, iname, ...) \
	case kind:                   \
		return blocks ? MPI_##name(__VA_ARGS__) : MPI_##iname(__VA_ARGS__, &request)

static int call(bool blocks, int root)
{
	switch ((enum kind)variant) {
		CASE(BARRIER, Barrier, Ibarrier, WORLD);
		CASE(BCAST, Bcast, Ibcast, root == rank ? out : in, ONE, root, WORLD);
		CASE(GATHER, Gather, Igather, out, ONE, in, ONE, root, WORLD);
		CASE(GATHERV, Gatherv, Igatherv, out, ONE, in, MANY, root, WORLD);
		CASE(SCATTER, Scatter, Iscatter, out, ONE, in, ONE, root, WORLD);
		CASE(SCATTERV, Scatterv, Iscatterv, out, MANY, in, ONE, root, WORLD);
		CASE(ALLGATHER, Allgather, Iallgather, out, ONE, in, ONE, WORLD);
		CASE(ALLGATHERV, Allgatherv, Iallgatherv, out, ONE, in, MANY, WORLD);
		CASE(ALLTOALL, Alltoall, Ialltoall, out, ONE, in, ONE, WORLD);
		CASE(ALLTOALLV, Alltoallv, Ialltoallv, out, MANY, in, MANY, WORLD);
		CASE(ALLTOALLW, Alltoallw, Ialltoallw, out, counts, byte_places, types, in, counts,
		     byte_places, types, WORLD);
		CASE(REDUCE, Reduce, Ireduce, out, in, ONE, MPI_SUM, root, WORLD);
		CASE(ALLREDUCE, Allreduce, Iallreduce, out, in, ONE, MPI_SUM, WORLD);
		CASE(USER_ALLREDUCE, Allreduce, Iallreduce, out, in, ONE, user_sum, WORLD);
		CASE(REDUCE_SCATTER, Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_DOUBLE,
		     MPI_SUM, WORLD);
		CASE(REDUCE_SCATTER_BLOCK, Reduce_scatter_block, Ireduce_scatter_block, out, in,
		     ONE, MPI_SUM, WORLD);
		CASE(SCAN, Scan, Iscan, out, in, ONE, MPI_SUM, WORLD);
		CASE(EXSCAN, Exscan, Iexscan, out, in, ONE, MPI_SUM, WORLD);
		CASE(NEIGHBOR_ALLGATHER, Neighbor_allgather, Ineighbor_allgather, out, ONE, in, ONE,
		     ring);
		CASE(NEIGHBOR_ALLTOALL, Neighbor_alltoall, Ineighbor_alltoall, out, ONE, in, ONE,
		     ring);
	}
	return MPI_ERR_ARG;
}

static long blocking(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++)
		call(true, (int)(round % ranks));
	return rounds;
}

static long nonblocking(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		call(false, (int)(round % ranks));
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	return rounds;
}

#if MPI_VERSION >= 4
static void create_request(size_t size)
{
	MPI_Allreduce_init(out, in, (int)(size / sizeof(double)), MPI_DOUBLE, MPI_SUM, WORLD,
			   MPI_INFO_NULL, &request);
}

static void free_request(void)
{
	MPI_Request_free(&request);
}

static long persistent(size_t size, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		MPI_Start(&request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	return rounds;
}
#endif

#define ROW(name, sizes, run, kind, blocks) \
	{ name, ALL, sizes, run, kind, blocks, set_up, tear_down }
#define OF_BLOCKS(name, kind)                              \
	ROW(name, BLOCK_SIZES, blocking, kind, EACH_RANK), \
		ROW("i" name, "8,65536", nonblocking, kind, EACH_RANK)
#define OF_VECTORS(name, kind) \
	ROW(name, VECTOR_SIZES, blocking, kind, 1), ROW("i" name, "8,1048576", nonblocking, kind, 1)

const struct row collective_rows[] = {
	ROW("barrier", "0", blocking, BARRIER, 1),
	ROW("ibarrier", "0", nonblocking, BARRIER, 1),
	OF_VECTORS("bcast", BCAST),
	OF_BLOCKS("gather", GATHER),
	OF_BLOCKS("gatherv", GATHERV),
	OF_BLOCKS("scatter", SCATTER),
	OF_BLOCKS("scatterv", SCATTERV),
	OF_BLOCKS("allgather", ALLGATHER),
	OF_BLOCKS("allgatherv", ALLGATHERV),
	OF_BLOCKS("alltoall", ALLTOALL),
	OF_BLOCKS("alltoallv", ALLTOALLV),
	OF_BLOCKS("alltoallw", ALLTOALLW),
	OF_VECTORS("reduce", REDUCE),
	OF_VECTORS("allreduce", ALLREDUCE),
	OF_VECTORS("allreduce-user", USER_ALLREDUCE),
	OF_BLOCKS("reduce-scatter", REDUCE_SCATTER),
	OF_BLOCKS("reduce-scatter-block", REDUCE_SCATTER_BLOCK),
	OF_VECTORS("scan", SCAN),
	OF_VECTORS("exscan", EXSCAN),
	OF_BLOCKS("neighbor-allgather", NEIGHBOR_ALLGATHER),
	OF_BLOCKS("neighbor-alltoall", NEIGHBOR_ALLTOALL),
#if MPI_VERSION >= 4
	{ "allreduce-init", ALL, "8,1048576", persistent, 0, 1, create_request, free_request },
#endif
	{ 0 },
};
