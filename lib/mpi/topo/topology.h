/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Process topologies. One never changes, so duplicates of a communicator share it. */
#ifndef KMPI_MPI_TOPOLOGY_H
#define KMPI_MPI_TOPOLOGY_H

#include "lib/mpi/comm/comm.h"

/* Every array lies in `storage`. */
struct kmpi_mpi_topology {
	unsigned int references;
	int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */
	struct kmpi_neighbors neighbors;
	union {
		struct {
			int ndims;
			int *dims;
			int *periods;
		} cart;
		struct {
			int nnodes;
			int *index;
			int *edges;
		} graph;
		struct {
			bool is_weighted;
			int *source_weights;
			int *destination_weights;
		} distributed;
	};
	int storage[];
};

/*
 * Gives a new communicator a zeroed topology with room for this many ints. For want of memory it
 * gives the communicator up, and returns NULL.
 */
struct kmpi_mpi_topology *kmpi_mpi_topology_create(struct kmpi_mpi_comm **comm, int kind,
						   size_t ints);
void kmpi_mpi_topology_attach(struct kmpi_mpi_comm *comm, struct kmpi_mpi_topology *topology);
/* Ignores NULL. */
void kmpi_mpi_topology_put(struct kmpi_mpi_topology *topology);

/* These return MPI codes. */
int kmpi_mpi_topology_require(const struct kmpi_mpi_comm *comm, int kind);
/* The rank that this process keeps in a topology of `nodes`, or MPI_UNDEFINED. */
int kmpi_mpi_topology_map(const struct kmpi_mpi_comm *comm, long nodes, int *rank);
/* Collective: a communicator of the first `nodes` ranks, or NULL for the others. */
int kmpi_mpi_topology_split(struct kmpi_mpi_comm *comm, long nodes, struct kmpi_mpi_comm **newcomm);
/* Checks that a rank, given as the argument `name`, is below `size`. */
int kmpi_mpi_topology_check_rank(const char *name, int rank, int size);
/* Copies as much of an array as the user's has room for. */
int kmpi_mpi_topology_return(int *to, int room, const int *from, int count);

#endif
