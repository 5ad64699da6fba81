// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Distributed graph topologies, of which each rank knows only its own edges. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/comm/create.h"
#include "lib/mpi/topo/topology.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): the standard ABI makes these constants of numbers */
static bool is_unweighted(const int *weights)
{
	return weights == MPI_UNWEIGHTED;
}

static bool is_array(const int *weights)
{
	return weights && !is_unweighted(weights) && weights != MPI_WEIGHTS_EMPTY;
}
/* NOLINTEND(performance-no-int-to-ptr) */

static int check_edges(const struct kmpi_mpi_comm *comm, const char *name, long count,
		       const int ranks[], const int weights[])
{
	int error = kmpi_mpi_comm_require_intra(comm);

	if (count < 0 || count > INT_MAX)
		return kmpi_mpi_error(MPI_ERR_ARG, "%s cannot have %ld entries", name, count);
	if (count && (!ranks || !(is_unweighted(weights) || is_array(weights))))
		return kmpi_mpi_error(MPI_ERR_ARG, "%s or their weights are missing", name);
	for (long i = 0; i < count && !error; i++) {
		if (is_array(weights) && weights[i] < 0)
			return kmpi_mpi_error(MPI_ERR_ARG, "weight %ld of %s is negative", i, name);
		if (ranks[i] != MPI_PROC_NULL)
			error = kmpi_mpi_topology_check_rank(name, ranks[i], comm->size);
	}
	return error;
}

/* The storage has the sources, the destinations, and then their weights in the same order. */
static struct kmpi_mpi_topology *create_graph(struct kmpi_mpi_comm **comm, int indegree,
					      int outdegree, bool is_weighted)
{
	size_t degree = (size_t)indegree + outdegree;
	struct kmpi_mpi_topology *graph =
		kmpi_mpi_topology_create(comm, MPI_DIST_GRAPH, 2 * degree);

	if (!graph)
		return NULL;
	graph->neighbors = (struct kmpi_neighbors){ graph->storage, graph->storage + indegree,
						    indegree, outdegree, false };
	graph->distributed.is_weighted = is_weighted;
	graph->distributed.source_weights = graph->storage + degree;
	graph->distributed.destination_weights = graph->storage + degree + indegree;
	return graph;
}

static void set_edge(struct kmpi_mpi_topology *graph, long position, int rank, int weight)
{
	graph->storage[position] = rank;
	graph->distributed.source_weights[position] = weight;
}

static int weight_at(const int weights[], long index)
{
	return is_array(weights) ? weights[index] : 1;
}

int kmpi_call_dist_graph_create_adjacent(struct kmpi_mpi_comm *comm_old, int indegree,
					 const int sources[], const int sourceweights[],
					 int outdegree, const int destinations[],
					 const int destweights[], struct kmpi_mpi_info *info,
					 int reorder, struct kmpi_mpi_comm **comm_dist_graph)
{
	int error = check_edges(comm_old, "sources", indegree, sources, sourceweights);
	struct kmpi_mpi_topology *graph;

	if (!error)
		error = check_edges(comm_old, "destinations", outdegree, destinations, destweights);
	if (!error)
		error = kmpi_mpi_comm_clone(comm_old, comm_dist_graph);
	if (error)
		return error;
	graph = create_graph(comm_dist_graph, indegree, outdegree,
			     !is_unweighted(sourceweights) && !is_unweighted(destweights));
	if (!graph)
		return kmpi_mpi_errno(-ENOMEM);
	for (int i = 0; i < indegree; i++)
		set_edge(graph, i, sources[i], weight_at(sourceweights, i));
	for (int i = 0; i < outdegree; i++)
		set_edge(graph, (long)indegree + i, destinations[i], weight_at(destweights, i));
	return kmpi_mpi_comm_take_hints(comm_dist_graph, info);
}

/* An edge, as one of its two ends is told of it. */
struct edge_end {
	int neighbor;
	int weight;
	int is_outgoing;
};

/* Edge ends that go to, or come from, each rank. */
struct parcels {
	uint64_t *counts;
	struct kmpi_data *each;
	struct edge_end *ends;
	size_t total;
};

struct edge_list {
	int n;
	const int *sources;
	const int *degrees;
	const int *destinations;
	const int *weights;
};

static int lay_out(struct parcels *parcels, unsigned int size)
{
	struct edge_end *next;

	for (unsigned int rank = 0; rank < size; rank++)
		parcels->total += parcels->counts[rank];
	parcels->each = calloc(size, sizeof(*parcels->each));
	parcels->ends = calloc(parcels->total + 1, sizeof(*parcels->ends));
	if (!parcels->each || !parcels->ends)
		return -ENOMEM;
	next = parcels->ends;
	for (unsigned int rank = 0; rank < size; rank++) {
		parcels->each[rank].base = next;
		parcels->each[rank].size = parcels->counts[rank] * sizeof(*next);
		next += parcels->counts[rank];
	}
	return 0;
}

/* Before the parcels are laid out, this only counts. After, it counts back down as it fills. */
static void add_end(struct parcels *parcels, int rank, struct edge_end end)
{
	const struct kmpi_data *parcel;

	if (rank == MPI_PROC_NULL)
		return;
	if (!parcels->each) {
		parcels->counts[rank]++;
		return;
	}
	parcel = &parcels->each[rank];
	((struct edge_end *)parcel->base)[parcel->size / sizeof(end) - parcels->counts[rank]--] =
		end;
}

static void add_edges(struct parcels *parcels, const struct edge_list *list)
{
	long edge = 0;

	for (int i = 0; i < list->n; i++) {
		for (int j = 0; j < list->degrees[i]; j++, edge++) {
			int from = list->sources[i], to = list->destinations[edge];
			int weight = weight_at(list->weights, edge);

			add_end(parcels, from, (struct edge_end){ to, weight, true });
			add_end(parcels, to, (struct edge_end){ from, weight, false });
		}
	}
}

static int deliver_edges(struct kmpi_mpi_comm *comm, const struct edge_list *list,
			 struct parcels *out, struct parcels *in)
{
	int error;

	out->counts = calloc(comm->size, sizeof(*out->counts));
	in->counts = calloc(comm->size, sizeof(*in->counts));
	if (!out->counts || !in->counts)
		return -ENOMEM;
	add_edges(out, list);
	error = kmpi_coll_run(&comm->team,
			      &KMPI_ALLTOALL_OF(out->counts, in->counts, sizeof(*in->counts)));
	if (!error)
		error = lay_out(out, comm->size);
	if (!error)
		error = lay_out(in, comm->size);
	if (error)
		return error;
	add_edges(out, list);
	return kmpi_coll_run(&comm->team, &KMPI_ALLTOALLV_OF(out->each, in->each));
}

static int attach_ends(struct kmpi_mpi_comm **comm, const struct parcels *in, bool is_weighted)
{
	struct kmpi_mpi_topology *graph;
	int degrees[2] = {};
	long next[2] = {};

	for (size_t i = 0; i < in->total; i++)
		degrees[in->ends[i].is_outgoing != 0]++;
	graph = create_graph(comm, degrees[0], degrees[1], is_weighted);
	if (!graph)
		return kmpi_mpi_errno(-ENOMEM);
	next[1] = degrees[0];
	for (size_t i = 0; i < in->total; i++)
		set_edge(graph, next[in->ends[i].is_outgoing != 0]++, in->ends[i].neighbor,
			 in->ends[i].weight);
	return MPI_SUCCESS;
}

static void free_parcels(struct parcels *parcels)
{
	free(parcels->counts);
	free(parcels->each);
	free(parcels->ends);
}

static int check_edge_list(const struct kmpi_mpi_comm *comm, const struct edge_list *list)
{
	int error = kmpi_mpi_comm_require_intra(comm);
	long count = 0;

	if (list->n < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "n is %d, which is negative", list->n);
	for (int i = 0; i < list->n && !error; i++) {
		if (list->degrees[i] < 0)
			return kmpi_mpi_error(MPI_ERR_ARG, "degrees[%d] is negative", i);
		count += list->degrees[i];
		error = kmpi_mpi_topology_check_rank("sources", list->sources[i], comm->size);
	}
	if (error)
		return error;
	return check_edges(comm, "destinations", count, list->destinations, list->weights);
}

int kmpi_call_dist_graph_create(struct kmpi_mpi_comm *comm_old, int n, const int sources[],
				const int degrees[], const int destinations[], const int weights[],
				struct kmpi_mpi_info *info, int reorder,
				struct kmpi_mpi_comm **comm_dist_graph)
{
	const struct edge_list list = { n, sources, degrees, destinations, weights };
	struct parcels out = {}, in = {};
	int error = check_edge_list(comm_old, &list);

	if (!error)
		error = kmpi_mpi_errno(deliver_edges(comm_old, &list, &out, &in));
	if (!error)
		error = kmpi_mpi_comm_clone(comm_old, comm_dist_graph);
	if (!error)
		error = attach_ends(comm_dist_graph, &in, !is_unweighted(weights));
	free_parcels(&in);
	free_parcels(&out);
	return error ? error : kmpi_mpi_comm_take_hints(comm_dist_graph, info);
}

int kmpi_call_dist_graph_neighbors_count(struct kmpi_mpi_comm *comm, int *indegree, int *outdegree,
					 int *weighted)
{
	int error = kmpi_mpi_topology_require(comm, MPI_DIST_GRAPH);

	if (error)
		return error;
	*indegree = comm->neighbors->source_count;
	*outdegree = comm->neighbors->destination_count;
	*weighted = comm->topology->distributed.is_weighted;
	return MPI_SUCCESS;
}

int kmpi_call_dist_graph_neighbors(struct kmpi_mpi_comm *comm, int maxindegree, int sources[],
				   int sourceweights[], int maxoutdegree, int destinations[],
				   int destweights[])
{
	const struct kmpi_mpi_topology *graph = comm->topology;
	int in = 0, out = 0, is_weighted = false;
	int error = kmpi_call_dist_graph_neighbors_count(comm, &in, &out, &is_weighted);

	if (!error)
		error = kmpi_mpi_topology_return(sources, maxindegree, graph->neighbors.sources,
						 in);
	if (!error)
		error = kmpi_mpi_topology_return(destinations, maxoutdegree,
						 graph->neighbors.destinations, out);
	if (!error && is_weighted && is_array(sourceweights))
		error = kmpi_mpi_topology_return(sourceweights, maxindegree,
						 graph->distributed.source_weights, in);
	if (!error && is_weighted && is_array(destweights))
		error = kmpi_mpi_topology_return(destweights, maxoutdegree,
						 graph->distributed.destination_weights, out);
	return error;
}
