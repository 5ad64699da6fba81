// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Graph topologies, of which every rank knows the whole. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>

#include "lib/mpi/topo/topology.h"

/* Where a node's edges start. For the node past the last, that is the number of edges. */
static int first_edge(const int index[], int node)
{
	return node ? index[node - 1] : 0;
}

static int check_graph(int nnodes, const int index[], const int edges[])
{
	int error = MPI_SUCCESS;

	if (nnodes < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "nnodes is %d, which is negative", nnodes);
	for (int node = 0; node < nnodes; node++)
		if (index[node] < first_edge(index, node))
			return kmpi_mpi_error(MPI_ERR_ARG, "index falls at entry %d", node);
	if (first_edge(index, nnodes) && !edges)
		return kmpi_mpi_error(MPI_ERR_ARG, "edges is null");
	for (int edge = 0; edge < first_edge(index, nnodes) && !error; edge++)
		error = kmpi_mpi_topology_check_rank("edges", edges[edge], nnodes);
	return error;
}

static const int *neighbors_of(const struct kmpi_mpi_topology *topology, int node, int *count)
{
	int first = first_edge(topology->graph.index, node);

	*count = topology->graph.index[node] - first;
	return topology->graph.edges + first;
}

static int attach_graph(struct kmpi_mpi_comm **comm, int nnodes, const int index[],
			const int edges[])
{
	int nedges = first_edge(index, nnodes), count;
	struct kmpi_mpi_topology *topology =
		kmpi_mpi_topology_create(comm, MPI_GRAPH, (size_t)nnodes + nedges);
	const int *neighbors;

	if (!topology)
		return kmpi_mpi_errno(-ENOMEM);
	topology->graph.nnodes = nnodes;
	topology->graph.index = topology->storage;
	topology->graph.edges = topology->storage + nnodes;
	kmpi_mpi_topology_return(topology->graph.index, nnodes, index, nnodes);
	kmpi_mpi_topology_return(topology->graph.edges, nedges, edges, nedges);
	neighbors = neighbors_of(topology, (*comm)->rank, &count);
	topology->neighbors = (struct kmpi_neighbors){ neighbors, neighbors, count, count, false };
	return MPI_SUCCESS;
}

int kmpi_call_graph_create(struct kmpi_mpi_comm *comm_old, int nnodes, const int index[],
			   const int edges[], int reorder, struct kmpi_mpi_comm **comm_graph)
{
	int error = check_graph(nnodes, index, edges);

	if (!error)
		error = kmpi_mpi_topology_split(comm_old, nnodes, comm_graph);
	if (error || !*comm_graph)
		return error;
	return attach_graph(comm_graph, nnodes, index, edges);
}

int kmpi_call_graph_map(struct kmpi_mpi_comm *comm, int nnodes, const int index[],
			const int edges[], int *newrank)
{
	int error = check_graph(nnodes, index, edges);

	return error ? error : kmpi_mpi_topology_map(comm, nnodes, newrank);
}

int kmpi_call_graphdims_get(struct kmpi_mpi_comm *comm, int *nnodes, int *nedges)
{
	int error = kmpi_mpi_topology_require(comm, MPI_GRAPH);

	if (error)
		return error;
	*nnodes = comm->topology->graph.nnodes;
	*nedges = first_edge(comm->topology->graph.index, *nnodes);
	return MPI_SUCCESS;
}

int kmpi_call_graph_get(struct kmpi_mpi_comm *comm, int maxindex, int maxedges, int index[],
			int edges[])
{
	int nnodes = 0, nedges = 0;
	int error = kmpi_call_graphdims_get(comm, &nnodes, &nedges);

	if (!error)
		error = kmpi_mpi_topology_return(index, maxindex, comm->topology->graph.index,
						 nnodes);
	if (error)
		return error;
	return kmpi_mpi_topology_return(edges, maxedges, comm->topology->graph.edges, nedges);
}

int kmpi_call_graph_neighbors_count(struct kmpi_mpi_comm *comm, int rank, int *nneighbors)
{
	int error = kmpi_mpi_topology_require(comm, MPI_GRAPH);

	if (!error)
		error = kmpi_mpi_topology_check_rank("the argument", rank, comm->size);
	if (!error)
		neighbors_of(comm->topology, rank, nneighbors);
	return error;
}

int kmpi_call_graph_neighbors(struct kmpi_mpi_comm *comm, int rank, int maxneighbors,
			      int neighbors[])
{
	int count, error = kmpi_call_graph_neighbors_count(comm, rank, &count);
	const int *found;

	if (error)
		return error;
	found = neighbors_of(comm->topology, rank, &count);
	return kmpi_mpi_topology_return(neighbors, maxneighbors, found, count);
}
