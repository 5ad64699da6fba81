// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Duplicating a communicator, blocking or not. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/coll/alarm.h"
#include "lib/mpi/comm/create.h"
#include "lib/mpi/topo/topology.h"

struct duplication {
	struct kmpi_task task;
	struct kmpi_mpi_exchange exchange;
	struct kmpi_mpi_comm *original; /* held */
	struct kmpi_mpi_comm *copy; /* held */
	struct kmpi_request *request;
	struct kmpi_alarm_vigil vigil;
};

static int allocate_like(struct kmpi_mpi_comm *comm, struct kmpi_mpi_comm **copy)
{
	return kmpi_mpi_comm_allocate(comm->group, comm->remote_group, comm->object.errhandler,
				      copy);
}

static int connect_copy(struct kmpi_mpi_comm *copy, const struct kmpi_mpi_exchange *exchange)
{
	struct kmpi_mpi_side local, remote;

	if (exchange->error)
		return kmpi_mpi_errno(exchange->error);
	kmpi_mpi_exchange_sides(exchange, &local, &remote);
	return kmpi_mpi_comm_connect(copy, local, remote);
}

int kmpi_mpi_comm_clone(struct kmpi_mpi_comm *comm, struct kmpi_mpi_comm **clone)
{
	struct kmpi_mpi_exchange exchange;
	int error;

	*clone = NULL;
	kmpi_mpi_exchange_among(&exchange, comm);
	error = kmpi_mpi_exchange_run(&exchange, 0, 0);
	if (!error)
		error = allocate_like(comm, clone);
	if (!error)
		error = connect_copy(*clone, &exchange);
	free(exchange.offers);
	return error ? kmpi_mpi_comm_abandon(clone, error) : MPI_SUCCESS;
}

/* Gives the copy what a dup has and a clone lacks, or else gives it up. */
static int inherit(struct kmpi_mpi_comm *comm, struct kmpi_mpi_info *info,
		   struct kmpi_mpi_comm **copy)
{
	int error = kmpi_mpi_comm_take_hints(copy, info);

	if (error)
		return error;
	if (comm->topology)
		kmpi_mpi_topology_attach(*copy, comm->topology);
	error = kmpi_mpi_attributes_copy(&comm->object, &(*copy)->object);
	return error ? kmpi_mpi_comm_abandon(copy, error) : MPI_SUCCESS;
}

int kmpi_call_comm_dup_with_info(struct kmpi_mpi_comm *comm, struct kmpi_mpi_info *info,
				 struct kmpi_mpi_comm **newcomm)
{
	int error = kmpi_mpi_comm_clone(comm, newcomm);

	return error ? error : inherit(comm, info, newcomm);
}

int kmpi_call_comm_dup(struct kmpi_mpi_comm *comm, struct kmpi_mpi_comm **newcomm)
{
	return kmpi_call_comm_dup_with_info(comm, NULL, newcomm);
}

static void destroy_duplication(struct duplication *duplication)
{
	free(duplication->exchange.offers);
	free(duplication);
}

static bool advance_duplication(struct kmpi_task *task)
{
	struct duplication *duplication = (struct duplication *)task;
	struct kmpi_request *request = duplication->request;

	kmpi_alarm_vigil_keep(kmpi_mpi_context, &duplication->vigil);
	if (!kmpi_mpi_exchange_advance(&duplication->exchange))
		return false;
	kmpi_alarm_vigil_end(kmpi_mpi_context, &duplication->vigil);
	request->status.error = connect_copy(duplication->copy, &duplication->exchange);
	kmpi_mpi_object_put(&duplication->copy->object);
	kmpi_mpi_object_put(&duplication->original->object);
	destroy_duplication(duplication);
	kmpi_request_complete(kmpi_mpi_context, request);
	return true;
}

static int start_duplication(struct kmpi_mpi_comm *comm, struct kmpi_mpi_comm *copy,
			     struct kmpi_request **request)
{
	static const struct kmpi_mpi_request_ops ops;
	struct duplication *duplication = calloc(1, sizeof(*duplication));
	int error;

	if (!duplication)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_mpi_request_create(&ops, &comm->object, NULL, request);
	if (error)
		goto err_free;
	kmpi_mpi_exchange_among(&duplication->exchange, comm);
	error = kmpi_mpi_exchange_start(&duplication->exchange, 0, 0);
	if (error)
		goto err_request;
	duplication->task.run = advance_duplication;
	duplication->original = comm;
	duplication->copy = copy;
	duplication->request = *request;
	kmpi_mpi_object_get(&comm->object);
	kmpi_mpi_object_get(&copy->object);
	kmpi_task_start(kmpi_mpi_context, &duplication->task);
	return MPI_SUCCESS;

err_request:
	kmpi_request_complete(kmpi_mpi_context, *request);
	kmpi_mpi_request_free(*request);
	*request = NULL;
err_free:
	destroy_duplication(duplication);
	return error;
}

int kmpi_call_comm_idup_with_info(struct kmpi_mpi_comm *comm, struct kmpi_mpi_info *info,
				  struct kmpi_mpi_comm **newcomm, struct kmpi_request **request)
{
	int error = allocate_like(comm, newcomm);

	if (error)
		return error;
	error = start_duplication(comm, *newcomm, request);
	if (error)
		return kmpi_mpi_comm_abandon(newcomm, error);
	/* The exchange goes on even if a callback fails, since the other ranks wait for it. */
	error = inherit(comm, info, newcomm);
	if (error) {
		kmpi_mpi_request_free(*request);
		*request = NULL;
	}
	return error;
}

int kmpi_call_comm_idup(struct kmpi_mpi_comm *comm, struct kmpi_mpi_comm **newcomm,
			struct kmpi_request **request)
{
	return kmpi_call_comm_idup_with_info(comm, NULL, newcomm, request);
}
