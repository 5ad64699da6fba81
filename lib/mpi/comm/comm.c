// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A communicator's life, and the calls that ask about one. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/comm/create.h"
#include "lib/mpi/info/info.h"
#include "lib/mpi/request/orphans.h"
#include "lib/mpi/topo/topology.h"

static const struct kmpi_mpi_hint comm_hints[] = {
	{ "mpi_assert_no_any_tag", "false", false },
	{ "mpi_assert_no_any_source", "false", false },
	{ "mpi_assert_exact_length", "false", false },
	{ "mpi_assert_allow_overtaking", "false", false },
	{ "mpi_assert_strict_persistent_collective_ordering", "false", false },
	{ "mpi_assert_memory_alloc_kinds", NULL, false },
	{ "mpi_hw_resource_type", NULL, false },
	KMPI_MPI_MEMORY_KINDS_HINT,
	{ 0 },
};

void kmpi_mpi_comm_set_groups(struct kmpi_mpi_comm *comm, struct kmpi_mpi_group *group,
			      struct kmpi_mpi_group *remote_group)
{
	comm->group = group;
	comm->remote_group = remote_group;
	comm->rank = group->rank;
	comm->size = group->size;
	comm->peer_count = remote_group ? remote_group->size : group->size;
	kmpi_mpi_object_get(&group->object);
	if (remote_group)
		kmpi_mpi_object_get(&remote_group->object);
}

void kmpi_mpi_comm_exit(struct kmpi_mpi_comm *comm)
{
	if (comm->team.comm) {
		kmpi_team_exit(&comm->team);
		if (comm != &kmpi_mpi_world)
			kmpi_comm_destroy(comm->team.comm);
	}
	if (comm->team.remote)
		kmpi_comm_destroy(comm->team.remote);
	kmpi_mpi_topology_put(comm->topology);
	kmpi_mpi_info_release(comm->hints);
	if (comm->remote_group)
		kmpi_mpi_object_put(&comm->remote_group->object);
	kmpi_mpi_object_put(&comm->group->object);
	*comm = (struct kmpi_mpi_comm){ .object = comm->object };
}

static void destroy_comm(struct kmpi_mpi_object *object)
{
	kmpi_mpi_comm_exit((struct kmpi_mpi_comm *)object);
	free(object);
}

int kmpi_mpi_comm_allocate(struct kmpi_mpi_group *group, struct kmpi_mpi_group *remote_group,
			   struct kmpi_mpi_errhandler *errhandler, struct kmpi_mpi_comm **comm)
{
	struct kmpi_mpi_comm *made = calloc(1, sizeof(*made));
	int error;

	if (!made)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_mpi_object_init(&made->object, KMPI_MPI_COMM, destroy_comm);
	if (error) {
		free(made);
		return error;
	}
	kmpi_mpi_comm_set_groups(made, group, remote_group);
	made->object.is_of_session = group->session;
	kmpi_mpi_errhandler_attach(&made->object, errhandler);
	*comm = made;
	return MPI_SUCCESS;
}

static int create_core(const struct kmpi_mpi_offer *own, int rank, struct kmpi_mpi_side side,
		       bool is_remote, struct kmpi_comm **core)
{
	struct kmpi_member *members = calloc(side.size, sizeof(*members));
	int error;

	if (!members)
		return kmpi_mpi_errno(-ENOMEM);
	for (int i = 0; i < side.size; i++) {
		members[i].peer = side.offers[i].peer;
		members[i].id = is_remote ? side.offers[i].remote_id : side.offers[i].id;
	}
	error = kmpi_comm_create(kmpi_mpi_context, is_remote ? own->remote_id : own->id, rank,
				 members, side.size, core);
	free(members);
	return kmpi_mpi_errno(error);
}

int kmpi_mpi_comm_connect(struct kmpi_mpi_comm *comm, struct kmpi_mpi_side local,
			  struct kmpi_mpi_side remote)
{
	const struct kmpi_mpi_offer *own = &local.offers[comm->rank];
	int error = create_core(own, comm->rank, local, false, &comm->team.comm);

	if (!error && remote.size)
		error = create_core(own, comm->rank, remote, true, &comm->team.remote);
	comm->core = remote.size ? comm->team.remote : comm->team.comm;
	return error;
}

static int group_of_side(struct kmpi_mpi_side side, uint32_t session, struct kmpi_mpi_group **group)
{
	int *peers = calloc(side.size + 1, sizeof(*peers));
	int error;

	if (!peers)
		return kmpi_mpi_errno(-ENOMEM);
	for (int i = 0; i < side.size; i++)
		peers[i] = side.offers[i].peer;
	error = kmpi_mpi_group_create(session, peers, side.size, group);
	free(peers);
	return error;
}

int kmpi_mpi_comm_assemble(struct kmpi_mpi_side local, struct kmpi_mpi_side remote,
			   uint32_t session, struct kmpi_mpi_errhandler *errhandler,
			   struct kmpi_mpi_comm **comm)
{
	struct kmpi_mpi_group *group = NULL, *remote_group = NULL;
	int error = group_of_side(local, session, &group);

	if (!group)
		return error;
	if (remote.size)
		error = group_of_side(remote, session, &remote_group);
	if (!error)
		error = kmpi_mpi_comm_allocate(group, remote_group, errhandler, comm);
	if (remote_group)
		kmpi_mpi_object_release(&remote_group->object);
	kmpi_mpi_object_release(&group->object);
	if (error)
		return error;
	error = kmpi_mpi_comm_connect(*comm, local, remote);
	return error ? kmpi_mpi_comm_abandon(comm, error) : MPI_SUCCESS;
}

int kmpi_mpi_comm_abandon(struct kmpi_mpi_comm **comm, int error)
{
	if (*comm)
		kmpi_mpi_object_release(&(*comm)->object);
	*comm = NULL;
	return error;
}

int kmpi_mpi_comm_take_hints(struct kmpi_mpi_comm **comm, struct kmpi_mpi_info *info)
{
	int error = *comm ? kmpi_call_comm_set_info(*comm, info) : MPI_SUCCESS;

	return error ? kmpi_mpi_comm_abandon(comm, error) : MPI_SUCCESS;
}

static int require_freeable(const struct kmpi_mpi_comm *comm)
{
	if (comm->object.predefined)
		return kmpi_mpi_error(MPI_ERR_COMM, "comm is predefined, and cannot be freed");
	return MPI_SUCCESS;
}

int kmpi_call_comm_free(struct kmpi_mpi_comm **comm)
{
	int error = require_freeable(*comm);

	if (!error)
		error = kmpi_mpi_attributes_clear(&(*comm)->object);
	if (error)
		return error;
	kmpi_mpi_bsend_release(&(*comm)->bsend);
	kmpi_mpi_object_release(&(*comm)->object);
	*comm = NULL;
	return MPI_SUCCESS;
}

int kmpi_call_comm_disconnect(struct kmpi_mpi_comm **comm)
{
	int error = require_freeable(*comm);

	if (error)
		return error;
	kmpi_mpi_bsend_release(&(*comm)->bsend);
	/* The barrier fails if a member has died, for whom a wildcard could wait for ever. */
	error = kmpi_mpi_errno(kmpi_coll_run(&(*comm)->team, &KMPI_BARRIER_OF()));
	if (error)
		return error;
	kmpi_mpi_orphans_wait(&(*comm)->orphans);
	return kmpi_call_comm_free(comm);
}

int kmpi_mpi_comm_require_intra(const struct kmpi_mpi_comm *comm)
{
	if (kmpi_mpi_comm_is_inter(comm))
		return kmpi_mpi_error(MPI_ERR_COMM, "comm must not be an intercommunicator");
	return MPI_SUCCESS;
}

int kmpi_call_comm_rank(struct kmpi_mpi_comm *comm, int *rank)
{
	*rank = comm->rank;
	return MPI_SUCCESS;
}

int kmpi_call_comm_size(struct kmpi_mpi_comm *comm, int *size)
{
	*size = comm->size;
	return MPI_SUCCESS;
}

int kmpi_call_comm_group(struct kmpi_mpi_comm *comm, struct kmpi_mpi_group **group)
{
	kmpi_mpi_object_lend(&comm->group->object);
	*group = comm->group;
	return MPI_SUCCESS;
}

int kmpi_call_comm_compare(struct kmpi_mpi_comm *comm1, struct kmpi_mpi_comm *comm2, int *result)
{
	int local = kmpi_mpi_group_compare(comm1->group, comm2->group);
	int remote = MPI_IDENT;

	if (comm1->remote_group && comm2->remote_group)
		remote = kmpi_mpi_group_compare(comm1->remote_group, comm2->remote_group);
	else if (comm1->remote_group || comm2->remote_group)
		remote = MPI_UNEQUAL;

	if (comm1 == comm2)
		*result = MPI_IDENT;
	else if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL)
		*result = MPI_UNEQUAL;
	else
		*result = local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
	return MPI_SUCCESS;
}

/* No process is ever spawned. */
int kmpi_call_comm_get_parent(struct kmpi_mpi_comm **parent)
{
	*parent = NULL;
	return MPI_SUCCESS;
}

int kmpi_call_comm_set_name(struct kmpi_mpi_comm *comm, const char *comm_name)
{
	kmpi_mpi_name_set(comm->name, comm_name);
	return MPI_SUCCESS;
}

int kmpi_call_comm_get_name(struct kmpi_mpi_comm *comm, char *comm_name, int *resultlen)
{
	kmpi_mpi_name_get(comm ? comm->name : "MPI_COMM_NULL", comm_name, resultlen);
	return MPI_SUCCESS;
}

int kmpi_call_comm_set_info(struct kmpi_mpi_comm *comm, struct kmpi_mpi_info *info)
{
	return kmpi_mpi_hints_take(comm_hints, info, &comm->hints);
}

int kmpi_call_comm_get_info(struct kmpi_mpi_comm *comm, struct kmpi_mpi_info **info_used)
{
	return kmpi_mpi_hints_report(comm_hints, comm->hints, info_used);
}
