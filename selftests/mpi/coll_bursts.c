// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Blocking collectives with nothing between them, so that ranks overtake each other and a board
 * reuses its notices, rings and slots as early as it can. Arguments: runs, seed.
 *
 * test: ranks=2,3,7 on=shm TEST_PROCESSORS=1
 * test: ranks=2,3,7 on=shm TEST_PROCESSORS=8
 * links: selftests/mpi/support/processors.c
 */
#include <mpi.h>
#include <stdint.h>

#include "selftests/check.h"

#define WORLD MPI_COMM_WORLD
#define MAX_RANKS 16
#define LONGEST 40000
#define SAMPLES 8

static uint32_t in[MAX_RANKS * LONGEST], out[MAX_RANKS * LONGEST];
static int rank, size;
static uint32_t round_number;

/* Only a few numbers of a block are set and checked, its first and last among them. */
static int sample(int count, int index)
{
	return (count - 1) * index / (SAMPLES - 1);
}

static uint32_t value_of(int source, int target)
{
	return round_number * 1000003 + source * 1009 + target;
}

static uint32_t sum_below(int end, int target)
{
	uint32_t sum = 0;

	for (int source = 0; source < end; source++)
		sum += value_of(source, target);
	return sum;
}

static void fill(int blocks, int count)
{
	for (int block = 0; block < blocks; block++) {
		for (int i = 0; i < SAMPLES; i++)
			out[block * count + sample(count, i)] = value_of(rank, block);
	}
}

static void check_block(const uint32_t *block, int count, uint32_t value)
{
	for (int i = 0; i < SAMPLES; i++)
		CHECK_EQ(block[sample(count, i)], value);
}

static void check_each_block(int count, int target)
{
	for (int source = 0; source < size; source++)
		check_block(in + source * count, count, value_of(source, target));
}

static void bcast(int count, int root)
{
	fill(1, count);
	CHECK_OK(MPI_Bcast(out, count, MPI_UINT32_T, root, WORLD));
	check_block(out, count, value_of(root, 0));
}

static void scatter(int count, int root)
{
	fill(size, count);
	CHECK_OK(MPI_Scatter(out, count, MPI_UINT32_T, in, count, MPI_UINT32_T, root, WORLD));
	check_block(in, count, value_of(root, rank));
}

static void allgather(int count, int root)
{
	fill(1, count);
	CHECK_OK(MPI_Allgather(out, count, MPI_UINT32_T, in, count, MPI_UINT32_T, WORLD));
	check_each_block(count, 0);
}

static void alltoall(int count, int root)
{
	fill(size, count);
	CHECK_OK(MPI_Alltoall(out, count, MPI_UINT32_T, in, count, MPI_UINT32_T, WORLD));
	check_each_block(count, rank);
}

static void alltoallv(int count, int root)
{
	int counts[MAX_RANKS], places[MAX_RANKS];

	for (int block = 0; block < size; block++) {
		counts[block] = count;
		places[block] = block * count;
	}
	fill(size, count);
	CHECK_OK(MPI_Alltoallv(out, counts, places, MPI_UINT32_T, in, counts, places, MPI_UINT32_T,
			       WORLD));
	check_each_block(count, rank);
}

/* Only the root's block for the next rank is long. It is sent short of the room for it. */
static void uneven_alltoallv(int count, int root)
{
	int sent[MAX_RANKS], room[MAX_RANKS], places[MAX_RANKS], target = (root + 1) % size;

	for (int block = 0; block < size; block++) {
		sent[block] = rank == root && block == target ? count : 1;
		room[block] = rank == target && block == root ? count + 1 : 1;
		places[block] = block * (count + 1);
		in[places[block] + count] = 0;
		for (int i = 0; i < SAMPLES; i++)
			out[places[block] + sample(count, i)] = value_of(rank, block);
	}
	CHECK_OK(MPI_Alltoallv(out, sent, places, MPI_UINT32_T, in, room, places, MPI_UINT32_T,
			       WORLD));
	for (int source = 0; source < size; source++) {
		check_block(in + places[source], room[source] > 1 ? count : 1,
			    value_of(source, rank));
		CHECK_EQ(in[places[source] + count], 0);
	}
}

static void reduce(int count, int root)
{
	fill(1, count);
	CHECK_OK(MPI_Reduce(out, in, count, MPI_UINT32_T, MPI_SUM, root, WORLD));
	if (rank == root)
		check_block(in, count, sum_below(size, 0));
}

static void allreduce(int count, int root)
{
	fill(1, count);
	CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, out, count, MPI_UINT32_T, MPI_SUM, WORLD));
	check_block(out, count, sum_below(size, 0));
}

static void reduce_scatter(int count, int root)
{
	fill(size, count);
	CHECK_OK(MPI_Reduce_scatter_block(out, in, count, MPI_UINT32_T, MPI_SUM, WORLD));
	check_block(in, count, sum_below(size, rank));
}

static void scan(int count, int root)
{
	fill(1, count);
	CHECK_OK(MPI_Scan(out, in, count, MPI_UINT32_T, MPI_SUM, WORLD));
	check_block(in, count, sum_below(rank + 1, 0));
}

static void (*const collectives[])(int count, int root) = {
	bcast,	scatter,   allgather,	   alltoall, alltoallv, uneven_alltoallv,
	reduce, allreduce, reduce_scatter, scan,
};

/* One call, repeated. Every rank draws the same numbers. */
static void run(void)
{
	size_t kind = random() % (sizeof(collectives) / sizeof(*collectives));
	int longest = LONGEST >> random() % 16;
	int count = 1 + (int)(random() % longest), root = (int)(random() % size);
	/* Ranks that all wait for each other gain nothing from a long run. */
	int is_one_way = collectives[kind] == bcast || collectives[kind] == scan;
	long repeats = 1 + random() % (!is_one_way ? 3 : count < 100 ? 1200 : 150);

	for (; repeats; repeats--, round_number++)
		collectives[kind](count, root);
}

int main(int argc, char **argv)
{
	long runs = argc > 1 ? strtol(argv[1], NULL, 10) : 300;

	CHECK_OK(MPI_Init(&argc, &argv));
	CHECK_OK(MPI_Comm_rank(WORLD, &rank));
	CHECK_OK(MPI_Comm_size(WORLD, &size));
	CHECK(size < MAX_RANKS);
	srandom(argc > 2 ? strtoul(argv[2], NULL, 10) : 1);

	while (runs--)
		run();

	CHECK_OK(MPI_Finalize());
	return 0;
}
