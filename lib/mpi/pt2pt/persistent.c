// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Persistent sends and receives: each start makes the nonblocking call with the saved arguments. */
#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/pt2pt/pt2pt.h"

enum mode {
	STANDARD,
	SYNCHRONOUS,
	BUFFERED,
	RECEIVE
};

struct call {
	enum mode mode;
	void *buf;
	MPI_Count count;
	struct kmpi_mpi_type *type;
	int rank;
	int tag;
	struct kmpi_mpi_comm *comm;
};

static int start_call(void *state, struct kmpi_request **round)
{
	const struct call *call = state;

	if (call->mode == RECEIVE)
		return kmpi_call_irecv(call->buf, call->count, call->type, call->rank, call->tag,
				       call->comm, round);
	if (call->mode == BUFFERED)
		return kmpi_call_ibsend(call->buf, call->count, call->type, call->rank, call->tag,
					call->comm, round);
	return kmpi_mpi_isend(call->buf, call->count, call->type, call->rank, call->tag, call->comm,
			      call->mode == SYNCHRONOUS ? KMPI_SYNC : 0, round);
}

static void release_call(void *state)
{
	struct call *call = state;

	kmpi_mpi_object_put(&call->type->object);
	kmpi_mpi_object_put(&call->comm->object);
	free(call);
}

static int save(struct call model, struct kmpi_request **request)
{
	static const struct kmpi_mpi_request_ops ops = { .start = start_call,
							 .release = release_call };
	struct call *call = malloc(sizeof(*call));
	int error;

	if (!call)
		return kmpi_mpi_errno(-ENOMEM);
	*call = model;
	kmpi_mpi_object_get(&call->type->object);
	kmpi_mpi_object_get(&call->comm->object);
	error = kmpi_mpi_request_create(&ops, &call->comm->object, call, request);
	if (error)
		release_call(call);
	return error;
}

int kmpi_call_send_init(const void *buf, MPI_Count count, struct kmpi_mpi_type *type, int dest,
			int tag, struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	return save((struct call){ STANDARD, (void *)buf, count, type, dest, tag, comm }, request);
}

int kmpi_call_ssend_init(const void *buf, MPI_Count count, struct kmpi_mpi_type *type, int dest,
			 int tag, struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	return save((struct call){ SYNCHRONOUS, (void *)buf, count, type, dest, tag, comm },
		    request);
}

int kmpi_call_bsend_init(const void *buf, MPI_Count count, struct kmpi_mpi_type *type, int dest,
			 int tag, struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	return save((struct call){ BUFFERED, (void *)buf, count, type, dest, tag, comm }, request);
}

int kmpi_call_recv_init(void *buf, MPI_Count count, struct kmpi_mpi_type *type, int source, int tag,
			struct kmpi_mpi_comm *comm, struct kmpi_request **request)
{
	return save((struct call){ RECEIVE, buf, count, type, source, tag, comm }, request);
}
