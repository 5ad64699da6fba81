// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Grids, graphs and MPI_Dims_create.
 *
 * test: ranks=7 on=shm,mpich
 */
#include <limits.h>

#include "selftests/mpi/support/objects.h"

static int least_spread_of_three(int nodes)
{
	int best = INT_MAX;

	for (int low = 1; low * low * low <= nodes; low++)
		for (int middle = low; low * middle * middle <= nodes; middle++)
			if (nodes % (low * middle) == 0 && nodes / (low * middle) - low < best)
				best = nodes / (low * middle) - low;
	return best;
}

static void dims_lie_as_close_as_they_can(void)
{
	for (int nodes = 1 + rank; nodes < 5000; nodes += size) {
		int dims[3] = {};

		CHECK_OK(MPI_Dims_create(nodes, 3, dims));

		CHECK_EQ(dims[0] * dims[1] * dims[2], nodes);
		CHECK(dims[0] >= dims[1] && dims[1] >= dims[2]);
		CHECK_EQ(dims[0] - dims[2], least_spread_of_three(nodes));
	}
}

static void dims_of_equal_spread_are_the_larger(void)
{
	int dims[3] = {}, five[5] = {};

	CHECK_OK(MPI_Dims_create(20 * 18 * 14, 3, dims));
	CHECK_OK(MPI_Dims_create(14 * 12 * 12 * 7 * 7, 5, five));

	CHECK(dims[0] == 21 && dims[1] == 16 && dims[2] == 15);
	CHECK_OK(memcmp(five, (int[]){ 14, 14, 9, 8, 7 }, sizeof(five)));
}

static void dims_take_extremes_and_fixed_entries(void)
{
	static const int hard[] = { INT_MAX, 2095133040, 1 << 30, 1816214400, 2 * 1073741789 };
	int fixed[3] = { 0, 5, 0 };

	for (int ndims = 2 + rank; ndims <= 64; ndims *= 3) {
		for (size_t i = 0; i < sizeof(hard) / sizeof(*hard); i++) {
			int dims[64] = {};
			long product = 1;

			CHECK_OK(MPI_Dims_create(hard[i], ndims, dims));
			for (int d = 0; d < ndims; d++)
				product *= dims[d];
			CHECK_EQ(product, hard[i]);
		}
	}
	CHECK_CLASS(MPI_Dims_create(12, 3, fixed), MPI_ERR_DIMS);
	CHECK_OK(MPI_Dims_create(60, 3, fixed));
	CHECK(fixed[0] == 4 && fixed[1] == 5 && fixed[2] == 3);
}

/* Two rows of three, and only the rows wrap. */
static void check_grid(MPI_Comm grid)
{
	int row = rank / 3, column = rank % 3, from, to, coords[2];
	MPI_Comm line;

	CHECK_OK(MPI_Cart_coords(grid, rank, 2, coords));
	CHECK(coords[0] == row && coords[1] == column);
	CHECK_OK(MPI_Cart_shift(grid, 0, 1, &from, &to));
	CHECK_EQ(from, row ? column : MPI_PROC_NULL);
	CHECK_EQ(to, row ? MPI_PROC_NULL : 3 + column);
	CHECK_OK(MPI_Cart_shift(grid, 1, -4, &from, &to));
	CHECK_EQ(to, 3 * row + (column + 2) % 3);
	CHECK_OK(MPI_Cart_rank(grid, (int[]){ 1, -1 }, &to));
	CHECK_EQ(to, 5);
	CHECK_CLASS(MPI_Cart_rank(grid, (int[]){ 2, 0 }, &to), MPI_ERR_ARG);

	CHECK_OK(MPI_Cart_sub(grid, (int[]){ true, false }, &line));
	CHECK_EQ(rank_in(line), row);
	CHECK_EQ(sum_over(line, rank), 2 * column + 3);
	CHECK_OK(MPI_Comm_free(&line));
}

static void a_grid_outlives_its_original(void)
{
	const int periods[2] = { false, true };
	MPI_Comm grid, copy;

	CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){ 1 << 16, 1 << 16 }, periods, false,
				    &grid),
		    MPI_ERR_ARG);
	CHECK_OK(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){ 2, 3 }, periods, false, &grid));
	CHECK_EQ(grid == MPI_COMM_NULL, rank == 6);
	if (grid == MPI_COMM_NULL)
		return;

	CHECK_OK(MPI_Comm_dup(grid, &copy));
	CHECK_OK(MPI_Comm_free(&grid));

	check_grid(copy);
	CHECK_OK(MPI_Comm_free(&copy));
}

static void a_graph_lists_any_ranks_neighbors(void)
{
	int count, neighbors[2];
	MPI_Comm graph;

	CHECK_OK(MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){ 2, 3, 4 }, (int[]){ 2, 1, 0, 0 },
				  false, &graph));
	if (rank >= 3)
		return;

	CHECK_OK(MPI_Graph_neighbors_count(graph, rank, &count));
	CHECK_EQ(count, rank ? 1 : 2);
	CHECK_OK(MPI_Graph_neighbors(graph, 0, 2, neighbors));
	CHECK(neighbors[0] == 2 && neighbors[1] == 1);
	CHECK_CLASS(MPI_Cartdim_get(graph, &count), MPI_ERR_TOPOLOGY);
	CHECK_OK(MPI_Comm_free(&graph));
}

static void edges_reach_both_ends_from_a_third_rank(void)
{
	int from = (rank + 2) % size, to = (rank + 3) % size, weight = 10 + from;
	int source, source_weight, destination, destination_weight, got;
	MPI_Comm ring;

	CHECK_OK(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &from, (int[]){ 1 }, &to, &weight,
				       MPI_INFO_NULL, false, &ring));

	CHECK_OK(MPI_Dist_graph_neighbors(ring, 1, &source, &source_weight, 1, &destination,
					  &destination_weight));
	CHECK_EQ(source, (rank + size - 1) % size);
	CHECK_EQ(destination, (rank + 1) % size);
	CHECK_EQ(source_weight, 10 + source);
	CHECK_EQ(destination_weight, 10 + rank);
	CHECK_OK(MPI_Neighbor_allgather(&rank, 1, MPI_INT, &got, 1, MPI_INT, ring));
	CHECK_EQ(got, source);
	CHECK_OK(MPI_Comm_free(&ring));
}

int main(void)
{
	join_job(MPI_THREAD_SINGLE);
	return_errors();
	dims_lie_as_close_as_they_can();
	dims_of_equal_spread_are_the_larger();
	dims_take_extremes_and_fixed_entries();
	a_grid_outlives_its_original();
	a_graph_lists_any_ranks_neighbors();
	edges_reach_both_ends_from_a_third_rank();
	return MPI_Finalize();
}
