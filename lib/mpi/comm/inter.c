// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Intercommunicators: making them, merging them, and asking about them. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/comm/create.h"
#include "lib/mpi/frame/check.h"

/* How one group's leader reaches the other's. Only the leader reads it. */
struct bridge {
	struct kmpi_comm *channel;
	int rank;
	uint64_t tag;
	int error; /* an MPI code, if the leader's arguments were bad */
};

static int swap_over(const struct bridge *bridge, void *out, size_t out_size, void *in,
		     size_t in_size)
{
	struct kmpi_data sent = { out, out_size, NULL }, received = { in, in_size, NULL };
	struct kmpi_request *send;
	int error = kmpi_isend(bridge->channel, bridge->rank, bridge->tag, &sent, 0, &send);
	int send_error;

	if (error)
		return kmpi_mpi_errno(error);
	error = kmpi_recv(bridge->channel, bridge->rank, bridge->tag, &received, NULL);
	send_error = kmpi_wait(kmpi_mpi_context, send);
	kmpi_request_free(kmpi_mpi_context, send);
	return kmpi_mpi_errno(error ? error : send_error);
}

static int allocate_side(struct kmpi_mpi_side *side)
{
	if (!side->offers)
		side->offers = calloc(side->size, sizeof(*side->offers));
	return side->offers ? MPI_SUCCESS : kmpi_mpi_errno(-ENOMEM);
}

/* A leader whose own group has failed says so with an empty one, or the other would wait for ever. */
static void report_failure(const struct bridge *bridge)
{
	int sizes[2] = {};

	if (!bridge->error)
		swap_over(bridge, &sizes[0], sizeof(int), &sizes[1], sizeof(int));
}

static int swap_sides(const struct bridge *bridge, struct kmpi_mpi_side local,
		      struct kmpi_mpi_side *remote)
{
	int error = bridge->error;

	if (!error)
		error = swap_over(bridge, &local.size, sizeof(int), &remote->size, sizeof(int));
	if (!error && !remote->size)
		error = kmpi_mpi_error(MPI_ERR_PROC_ABORTED, "the remote group has failed");
	if (!error)
		error = allocate_side(remote);
	if (!error)
		error = swap_over(bridge, local.offers, local.size * sizeof(*local.offers),
				  remote->offers, remote->size * sizeof(*remote->offers));
	return error;
}

static int broadcast(struct kmpi_mpi_comm *comm, void *buffer, size_t size, int root)
{
	return kmpi_mpi_errno(kmpi_coll_run(&comm->team, &KMPI_BCAST_OF(buffer, size, root)));
}

/* The leader fetches the other group's offers, and passes on either them or its failure. */
static int learn_remote_side(struct kmpi_mpi_comm *comm, int leader, const struct bridge *bridge,
			     struct kmpi_mpi_side local, struct kmpi_mpi_side *remote)
{
	int own_error = comm->rank == leader ? swap_sides(bridge, local, remote) : MPI_SUCCESS;
	int news[2] = { kmpi_mpi_error_class(own_error), remote->size };
	int error = broadcast(comm, news, sizeof(news), leader);

	if (own_error || error)
		return own_error ? own_error : error;
	if (news[0])
		return kmpi_mpi_error(news[0], "the local leader did not reach the remote one");
	remote->size = news[1];
	error = allocate_side(remote);
	if (error)
		return error;
	return broadcast(comm, remote->offers, remote->size * sizeof(*remote->offers), leader);
}

static int require_disjoint(const struct kmpi_mpi_group *group, struct kmpi_mpi_side remote)
{
	for (int rank = 0; rank < remote.size; rank++)
		if (kmpi_mpi_group_rank_of(group, remote.offers[rank].peer) != MPI_UNDEFINED)
			return kmpi_mpi_error(MPI_ERR_COMM,
					      "remote rank %d is in the local group too", rank);
	return MPI_SUCCESS;
}

static int join_groups(struct kmpi_mpi_comm *comm, int leader, const struct bridge *bridge,
		       struct kmpi_mpi_comm **newcomm)
{
	struct kmpi_mpi_side local, remote = {};
	struct kmpi_mpi_exchange exchange;
	int error;

	if (leader < 0 || leader >= comm->size)
		return kmpi_mpi_error(MPI_ERR_RANK, "local_leader is %d, in a group of %d", leader,
				      comm->size);
	kmpi_mpi_exchange_among(&exchange, comm);
	error = kmpi_mpi_exchange_run(&exchange, 0, 0);
	local = (struct kmpi_mpi_side){ exchange.offers, exchange.size };
	if (!error)
		error = learn_remote_side(comm, leader, bridge, local, &remote);
	else if (comm->rank == leader)
		report_failure(bridge);
	if (!error)
		error = require_disjoint(comm->group, remote);
	if (!error)
		error = kmpi_mpi_comm_assemble(local, remote, comm->group->session,
					       comm->object.errhandler, newcomm);
	free(remote.offers);
	free(exchange.offers);
	return error;
}

static int check_remote_leader(int leader, int size)
{
	if (leader < 0 || leader >= size)
		return kmpi_mpi_error(MPI_ERR_RANK, "remote_leader is %d, in a group of %d", leader,
				      size);
	return MPI_SUCCESS;
}

int kmpi_call_intercomm_create(struct kmpi_mpi_comm *local_comm, int local_leader,
			       struct kmpi_mpi_comm *peer_comm, int remote_leader, int tag,
			       struct kmpi_mpi_comm **newintercomm)
{
	struct bridge bridge = {
		.channel = peer_comm ? peer_comm->core : NULL,
		.rank = remote_leader,
		.tag = kmpi_mpi_tag_for(KMPI_MPI_FOR_BRIDGE, tag),
	};
	int error = kmpi_mpi_comm_require_intra(local_comm);

	if (error)
		return error;
	if (local_comm->rank == local_leader && tag < 0)
		bridge.error = kmpi_mpi_bad_tag("tag", tag);
	else if (local_comm->rank == local_leader)
		bridge.error = peer_comm ?
				       check_remote_leader(remote_leader, peer_comm->peer_count) :
				       kmpi_mpi_error(MPI_ERR_COMM, "peer_comm is not valid");
	return join_groups(local_comm, local_leader, &bridge, newintercomm);
}

int kmpi_call_intercomm_create_from_groups(struct kmpi_mpi_group *local_group, int local_leader,
					   struct kmpi_mpi_group *remote_group, int remote_leader,
					   const char *stringtag, struct kmpi_mpi_info *info,
					   struct kmpi_mpi_errhandler *errhandler,
					   struct kmpi_mpi_comm **newintercomm)
{
	struct bridge bridge = { .channel = kmpi_world(kmpi_mpi_context) };
	struct kmpi_mpi_comm *local = NULL;
	int error;

	*newintercomm = NULL;
	if (!local_group->size || !remote_group->size)
		return MPI_SUCCESS;
	error = kmpi_mpi_name_tag(KMPI_MPI_FOR_NAMED_BRIDGE, stringtag, &bridge.tag);
	if (error)
		return error;
	bridge.error = check_remote_leader(remote_leader, remote_group->size);
	bridge.rank = bridge.error ? 0 : remote_group->peers[remote_leader];
	error = kmpi_call_comm_create_from_group(local_group, stringtag, NULL, errhandler, &local);
	if (kmpi_mpi_error_class(error) == MPI_ERR_PROC_ABORTED &&
	    local_group->rank == local_leader)
		report_failure(&bridge);
	if (error || !local)
		return error;
	error = join_groups(local, local_leader, &bridge, newintercomm);
	kmpi_mpi_object_release(&local->object);
	return error ? error : kmpi_mpi_comm_take_hints(newintercomm, info);
}

static int require_inter(const struct kmpi_mpi_comm *comm)
{
	if (!kmpi_mpi_comm_is_inter(comm))
		return kmpi_mpi_error(MPI_ERR_COMM, "comm must be an intercommunicator");
	return MPI_SUCCESS;
}

int kmpi_call_intercomm_merge(struct kmpi_mpi_comm *intercomm, int high,
			      struct kmpi_mpi_comm **newintracomm)
{
	struct kmpi_mpi_exchange exchange;
	int error = require_inter(intercomm);

	if (error)
		return error;
	kmpi_mpi_exchange_among(&exchange, intercomm);
	error = kmpi_mpi_exchange_run(&exchange, 0, high != 0);
	if (!error) {
		struct kmpi_mpi_side both = { exchange.offers, exchange.size };

		kmpi_mpi_side_keep_color(&both, 0);
		error = kmpi_mpi_comm_assemble(both, (struct kmpi_mpi_side){},
					       intercomm->group->session,
					       intercomm->object.errhandler, newintracomm);
	}
	free(exchange.offers);
	return error;
}

int kmpi_call_comm_test_inter(struct kmpi_mpi_comm *comm, int *flag)
{
	*flag = kmpi_mpi_comm_is_inter(comm);
	return MPI_SUCCESS;
}

int kmpi_call_comm_remote_size(struct kmpi_mpi_comm *comm, int *size)
{
	int error = require_inter(comm);

	if (!error)
		*size = comm->peer_count;
	return error;
}

int kmpi_call_comm_remote_group(struct kmpi_mpi_comm *comm, struct kmpi_mpi_group **group)
{
	int error = require_inter(comm);

	if (error)
		return error;
	kmpi_mpi_object_lend(&comm->remote_group->object);
	*group = comm->remote_group;
	return MPI_SUCCESS;
}
