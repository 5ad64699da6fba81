/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Groups: ordered sets of the job's ranks, which never change once made. */
#ifndef KMPI_MPI_GROUP_H
#define KMPI_MPI_GROUP_H

#include "lib/mpi/frame/object.h"

struct kmpi_mpi_group {
	struct kmpi_mpi_object object;
	uint32_t session; /* the handle of the one that it stems from, or 0. It is not held */
	int size;
	int rank; /* this process's, or MPI_UNDEFINED */
	int *by_peer; /* the ranks in order of their peers; NULL if `peers` ascends already */
	int peers[]; /* each member's rank in the job */
};

/*
 * Copies `peers`, which are distinct. The caller gets a user's reference, to hand on or to give to
 * kmpi_mpi_object_release(). Returns an MPI code.
 */
int kmpi_mpi_group_create(uint32_t session, const int *peers, int size,
			  struct kmpi_mpi_group **group);
/* The same for consecutive peers. */
int kmpi_mpi_group_of_range(uint32_t session, int first_peer, int size,
			    struct kmpi_mpi_group **group);
/* NULL for a group of MPI_Init's, or if its session has ended. */
struct kmpi_mpi_session *kmpi_mpi_group_session(const struct kmpi_mpi_group *group);
/* MPI_UNDEFINED if the peer is no member. */
int kmpi_mpi_group_rank_of(const struct kmpi_mpi_group *group, int peer);
/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int kmpi_mpi_group_compare(const struct kmpi_mpi_group *one, const struct kmpi_mpi_group *other);

#endif
