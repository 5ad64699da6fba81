// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What all kinds of topology share. Ranks are never reordered. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/comm/create.h"
#include "lib/mpi/topo/topology.h"

struct kmpi_mpi_topology *kmpi_mpi_topology_create(struct kmpi_mpi_comm **comm, int kind,
						   size_t ints)
{
	struct kmpi_mpi_topology *topology = calloc(1, sizeof(*topology) + ints * sizeof(int));

	if (!topology) {
		kmpi_mpi_comm_abandon(comm, MPI_SUCCESS);
		return NULL;
	}
	topology->kind = kind;
	kmpi_mpi_topology_attach(*comm, topology);
	return topology;
}

void kmpi_mpi_topology_attach(struct kmpi_mpi_comm *comm, struct kmpi_mpi_topology *topology)
{
	__atomic_add_fetch(&topology->references, 1, __ATOMIC_RELAXED);
	comm->topology = topology;
	comm->neighbors = &topology->neighbors;
}

void kmpi_mpi_topology_put(struct kmpi_mpi_topology *topology)
{
	if (topology && !__atomic_sub_fetch(&topology->references, 1, __ATOMIC_ACQ_REL))
		free(topology);
}

int kmpi_mpi_topology_require(const struct kmpi_mpi_comm *comm, int kind)
{
	const char *graph = kind == MPI_GRAPH ? "graph" : "distributed graph";

	if (!comm->topology || comm->topology->kind != kind)
		return kmpi_mpi_error(MPI_ERR_TOPOLOGY, "comm has no %s topology",
				      kind == MPI_CART ? "cartesian" : graph);
	return MPI_SUCCESS;
}

int kmpi_mpi_topology_map(const struct kmpi_mpi_comm *comm, long nodes, int *rank)
{
	if (nodes > comm->size)
		return kmpi_mpi_error(MPI_ERR_ARG, "the topology needs more than comm's %d ranks",
				      comm->size);
	*rank = comm->rank < nodes ? comm->rank : MPI_UNDEFINED;
	return kmpi_mpi_comm_require_intra(comm);
}

int kmpi_mpi_topology_split(struct kmpi_mpi_comm *comm, long nodes, struct kmpi_mpi_comm **newcomm)
{
	int rank = MPI_UNDEFINED;
	int error = kmpi_mpi_topology_map(comm, nodes, &rank);

	if (error)
		return error;
	return kmpi_mpi_comm_split(comm, rank == MPI_UNDEFINED ? MPI_UNDEFINED : 0, rank, newcomm);
}

int kmpi_mpi_topology_check_rank(const char *name, int rank, int size)
{
	if (rank < 0 || rank >= size)
		return kmpi_mpi_error(MPI_ERR_RANK, "%s has rank %d, in a topology of %d", name,
				      rank, size);
	return MPI_SUCCESS;
}

int kmpi_mpi_topology_return(int *to, int room, const int *from, int count)
{
	if (room < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "an array's length is %d", room);
	if (room && count && !to)
		return kmpi_mpi_error(MPI_ERR_ARG, "an array is null, but its length is %d", room);
	for (int i = 0; i < room && i < count; i++)
		to[i] = from[i];
	return MPI_SUCCESS;
}

int kmpi_call_topo_test(struct kmpi_mpi_comm *comm, int *status)
{
	*status = comm->topology ? comm->topology->kind : MPI_UNDEFINED;
	return MPI_SUCCESS;
}
