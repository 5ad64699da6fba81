// SPDX-License-Identifier: GPL-2.0 OR MIT
/* MPI_COMM_WORLD and MPI_COMM_SELF. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/comm/create.h"
#include "lib/mpi/info/info.h"

#define SELF_COMM_ID 1

struct kmpi_mpi_comm kmpi_mpi_world;
struct kmpi_mpi_comm kmpi_mpi_self;

static int init_comm(struct kmpi_mpi_comm *comm, struct kmpi_comm *core, MPI_Comm handle,
		     const char *name)
{
	struct kmpi_mpi_group *group = NULL;
	int error =
		kmpi_mpi_group_of_range(0, kmpi_comm_peer(core, 0), kmpi_comm_size(core), &group);

	if (error)
		return error;
	kmpi_mpi_comm_set_groups(comm, group, NULL);
	kmpi_mpi_object_release(&group->object);
	kmpi_mpi_name_set(comm->name, name);
	comm->core = core;
	comm->team.comm = core;
	kmpi_mpi_object_predefine(&comm->object, KMPI_MPI_COMM, KMPI_MPI_NUMBER(handle));
	return MPI_SUCCESS;
}

static int init_comms(void)
{
	struct kmpi_comm *world = kmpi_world(kmpi_mpi_context), *self;
	struct kmpi_member member = { kmpi_comm_rank(world), SELF_COMM_ID };
	int error = kmpi_comm_create(kmpi_mpi_context, SELF_COMM_ID, 0, &member, 1, &self);

	if (error)
		return kmpi_mpi_errno(error);
	error = init_comm(&kmpi_mpi_self, self, MPI_COMM_SELF, "MPI_COMM_SELF");
	return error ? error : init_comm(&kmpi_mpi_world, world, MPI_COMM_WORLD, "MPI_COMM_WORLD");
}

static void exit_comm(struct kmpi_mpi_comm *comm)
{
	kmpi_mpi_bsend_release(&comm->bsend);
	kmpi_mpi_object_withdraw(&comm->object);
	kmpi_mpi_comm_exit(comm);
}

static int exit_comms(void)
{
	exit_comm(&kmpi_mpi_self);
	exit_comm(&kmpi_mpi_world);
	return MPI_SUCCESS;
}

/* The standard asks this for MPI_COMM_SELF. Libraries count on it for MPI_COMM_WORLD as well. */
static int delete_attributes(void)
{
	int error = kmpi_mpi_attributes_clear(&kmpi_mpi_self.object);

	return error ? error : kmpi_mpi_attributes_clear(&kmpi_mpi_world.object);
}

KMPI_MPI_HOOK(world, KMPI_MPI_STAGE_WORLD, init_comms, exit_comms)
KMPI_MPI_HOOK(world_attributes, KMPI_MPI_STAGE_USER, NULL, delete_attributes)
