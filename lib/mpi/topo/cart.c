// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Cartesian topologies. The last dimension varies fastest. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <limits.h>

#include "lib/mpi/comm/create.h"
#include "lib/mpi/topo/topology.h"

/* The product stops growing once it is too large for any communicator. */
static int count_nodes(int ndims, const int dims[], long *nodes)
{
	*nodes = 1;
	if (ndims < 0)
		return kmpi_mpi_error(MPI_ERR_DIMS, "ndims is %d, which is negative", ndims);
	for (int d = 0; d < ndims; d++) {
		if (dims[d] <= 0)
			return kmpi_mpi_error(MPI_ERR_DIMS, "dims[%d] is %d", d, dims[d]);
		if (*nodes <= INT_MAX)
			*nodes *= dims[d];
	}
	return MPI_SUCCESS;
}

/* Brings a coordinate into the grid, or gives -1 if it is off an edge that does not wrap. */
static int wrap(const struct kmpi_mpi_topology *grid, int dimension, long coordinate)
{
	long extent = grid->cart.dims[dimension];

	if (grid->cart.periods[dimension])
		return (int)((coordinate % extent + extent) % extent);
	return coordinate < 0 || coordinate >= extent ? -1 : (int)coordinate;
}

static int shifted_rank(const struct kmpi_mpi_topology *grid, int rank, int dimension, long steps)
{
	int stride = 1, from, to;

	for (int d = dimension + 1; d < grid->cart.ndims; d++)
		stride *= grid->cart.dims[d];
	from = rank / stride % grid->cart.dims[dimension];
	to = wrap(grid, dimension, from + steps);
	return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride;
}

/* Keeps the dimensions that `kept` marks, or all of them if it is NULL. */
static int attach_grid(struct kmpi_mpi_comm **comm, int ndims, const int dims[],
		       const int periods[], const int kept[])
{
	struct kmpi_mpi_topology *grid =
		kmpi_mpi_topology_create(comm, MPI_CART, 4 * (size_t)ndims);
	int *neighbors, count = 0;

	if (!grid)
		return kmpi_mpi_errno(-ENOMEM);
	grid->cart.dims = grid->storage;
	grid->cart.periods = grid->cart.dims + ndims;
	neighbors = grid->cart.periods + ndims;
	for (int d = 0; d < ndims; d++) {
		if (kept && !kept[d])
			continue;
		grid->cart.dims[grid->cart.ndims] = dims[d];
		grid->cart.periods[grid->cart.ndims++] = periods[d] != 0;
	}
	for (int d = 0; d < grid->cart.ndims; d++) {
		neighbors[count++] = shifted_rank(grid, (*comm)->rank, d, -1);
		neighbors[count++] = shifted_rank(grid, (*comm)->rank, d, 1);
	}
	grid->neighbors = (struct kmpi_neighbors){ neighbors, neighbors, count, count, true };
	return MPI_SUCCESS;
}

int kmpi_call_cart_create(struct kmpi_mpi_comm *comm_old, int ndims, const int dims[],
			  const int periods[], int reorder, struct kmpi_mpi_comm **comm_cart)
{
	long nodes;
	int error = count_nodes(ndims, dims, &nodes);

	if (!error)
		error = kmpi_mpi_topology_split(comm_old, nodes, comm_cart);
	if (error || !*comm_cart)
		return error;
	return attach_grid(comm_cart, ndims, dims, periods, NULL);
}

int kmpi_call_cart_map(struct kmpi_mpi_comm *comm, int ndims, const int dims[], const int periods[],
		       int *newrank)
{
	long nodes;
	int error = count_nodes(ndims, dims, &nodes);

	return error ? error : kmpi_mpi_topology_map(comm, nodes, newrank);
}

static int require_grid_and(const struct kmpi_mpi_comm *comm, const int *array, const char *name)
{
	int error = kmpi_mpi_topology_require(comm, MPI_CART);

	if (!error && !array && comm->topology->cart.ndims)
		return kmpi_mpi_error(MPI_ERR_ARG, "%s is null", name);
	return error;
}

int kmpi_call_cart_sub(struct kmpi_mpi_comm *comm, const int remain_dims[],
		       struct kmpi_mpi_comm **newcomm)
{
	const struct kmpi_mpi_topology *grid = comm->topology;
	int error = require_grid_and(comm, remain_dims, "remain_dims");
	int rest = comm->rank, color = 0;

	if (error)
		return error;
	for (int d = grid->cart.ndims - 1; d >= 0; d--) {
		if (!remain_dims[d])
			color = color * grid->cart.dims[d] + rest % grid->cart.dims[d];
		rest /= grid->cart.dims[d];
	}
	error = kmpi_mpi_comm_split(comm, color, comm->rank, newcomm);
	if (error)
		return error;
	return attach_grid(newcomm, grid->cart.ndims, grid->cart.dims, grid->cart.periods,
			   remain_dims);
}

int kmpi_call_cartdim_get(struct kmpi_mpi_comm *comm, int *ndims)
{
	int error = kmpi_mpi_topology_require(comm, MPI_CART);

	if (!error)
		*ndims = comm->topology->cart.ndims;
	return error;
}

int kmpi_call_cart_coords(struct kmpi_mpi_comm *comm, int rank, int maxdims, int coords[])
{
	const struct kmpi_mpi_topology *grid = comm->topology;
	int error = require_grid_and(comm, coords, "coords");

	if (!error)
		error = kmpi_mpi_topology_check_rank("the argument", rank, comm->size);
	if (error)
		return error;
	if (maxdims < grid->cart.ndims)
		return kmpi_mpi_error(MPI_ERR_ARG, "maxdims is %d, but the grid has %d dimensions",
				      maxdims, grid->cart.ndims);
	for (int d = grid->cart.ndims - 1; d >= 0; d--) {
		coords[d] = rank % grid->cart.dims[d];
		rank /= grid->cart.dims[d];
	}
	return MPI_SUCCESS;
}

int kmpi_call_cart_get(struct kmpi_mpi_comm *comm, int maxdims, int dims[], int periods[],
		       int coords[])
{
	const struct kmpi_mpi_topology *grid = comm->topology;
	int error = kmpi_call_cart_coords(comm, comm->rank, maxdims, coords);

	if (!error)
		error = kmpi_mpi_topology_return(dims, maxdims, grid->cart.dims, grid->cart.ndims);
	if (error)
		return error;
	return kmpi_mpi_topology_return(periods, maxdims, grid->cart.periods, grid->cart.ndims);
}

int kmpi_call_cart_rank(struct kmpi_mpi_comm *comm, const int coords[], int *rank)
{
	const struct kmpi_mpi_topology *grid = comm->topology;
	int error = require_grid_and(comm, coords, "coords");
	int found = 0;

	if (error)
		return error;
	for (int d = 0; d < grid->cart.ndims; d++) {
		int coordinate = wrap(grid, d, coords[d]);

		if (coordinate < 0)
			return kmpi_mpi_error(MPI_ERR_ARG, "coords[%d] is %d, in a dimension of %d",
					      d, coords[d], grid->cart.dims[d]);
		found = found * grid->cart.dims[d] + coordinate;
	}
	*rank = found;
	return MPI_SUCCESS;
}

int kmpi_call_cart_shift(struct kmpi_mpi_comm *comm, int direction, int disp, int *rank_source,
			 int *rank_dest)
{
	const struct kmpi_mpi_topology *grid = comm->topology;
	int error = kmpi_mpi_topology_require(comm, MPI_CART);

	if (error)
		return error;
	if (direction < 0 || direction >= grid->cart.ndims)
		return kmpi_mpi_error(MPI_ERR_ARG,
				      "direction is %d, but the grid has %d dimensions", direction,
				      grid->cart.ndims);
	*rank_source = shifted_rank(grid, comm->rank, direction, -(long)disp);
	*rank_dest = shifted_rank(grid, comm->rank, direction, disp);
	return MPI_SUCCESS;
}
