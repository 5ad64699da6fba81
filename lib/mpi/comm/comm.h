/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Communicators. Whatever uses one after its call has returned holds it with kmpi_mpi_object_get(),
 * except plain messages, which outlive their communicator anyway.
 */
#ifndef KMPI_MPI_COMM_H
#define KMPI_MPI_COMM_H

#include "lib/coll/coll.h"
#include "lib/mpi/attr/attr.h"
#include "lib/mpi/comm/group.h"

/* The tags with all of these bits set serve to make communicators and to reach windows. */
#define KMPI_MPI_OBJECT_TAGS (UINT64_C(7) << 61)

struct kmpi_mpi_comm {
	struct kmpi_mpi_object object;
	struct kmpi_comm *core; /* point-to-point: `team.remote` if there is one, or `team.comm` */
	int rank;
	int size; /* of the local group */
	int peer_count; /* of the group that `core` reaches */
	struct kmpi_mpi_bsend *bsend;
	struct kmpi_team team;
	struct kmpi_mpi_group *group;
	struct kmpi_mpi_group *remote_group; /* NULL unless it is an intercommunicator */
	const struct kmpi_neighbors *neighbors; /* NULL without a topology */
	struct kmpi_mpi_topology *topology; /* owns `neighbors` */
	uint32_t offspring; /* how many communicators have been made from it */
	uint64_t orphans;
	struct kmpi_mpi_attributes attributes;
	struct kmpi_mpi_info *hints; /* NULL while all have their defaults */
	char name[MPI_MAX_OBJECT_NAME];
};

/* Their `core` is NULL outside MPI_Init and MPI_Finalize. */
extern struct kmpi_mpi_comm kmpi_mpi_world __attribute__((visibility("hidden")));
extern struct kmpi_mpi_comm kmpi_mpi_self __attribute__((visibility("hidden")));

static inline bool kmpi_mpi_comm_is_inter(const struct kmpi_mpi_comm *comm)
{
	return comm->remote_group;
}

/* MPI_ERR_COMM for an intercommunicator. */
int kmpi_mpi_comm_require_intra(const struct kmpi_mpi_comm *comm);

/*
 * Collective: the same groups and error handler, and nothing else, as a window or file wants for
 * itself. Give it up with kmpi_mpi_object_release(). Returns an MPI code.
 */
int kmpi_mpi_comm_clone(struct kmpi_mpi_comm *comm, struct kmpi_mpi_comm **clone);

#endif
