// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Generalised requests, whose work the user does. */
#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/request/request.h"

struct generalised {
	struct kmpi_request *request;
	MPI_Grequest_query_function *query;
	MPI_Grequest_free_function *free;
	MPI_Grequest_cancel_function *cancel;
	void *extra_state;
	/* Under kmpi_enter(). The user may free the request first, and still complete it later. */
	bool is_freed;
};

static int query_generalised(void *state, MPI_Status *status)
{
	const struct generalised *generalised = state;

	return generalised->query ? generalised->query(generalised->extra_state, status) :
				    MPI_SUCCESS;
}

static int cancel_generalised(void *state)
{
	const struct generalised *generalised = state;
	bool is_done = kmpi_request_is_done(generalised->request);

	return generalised->cancel ? generalised->cancel(generalised->extra_state, is_done) :
				     MPI_SUCCESS;
}

static int destroy(struct generalised *generalised)
{
	int error = generalised->free ? generalised->free(generalised->extra_state) : MPI_SUCCESS;

	kmpi_request_free(kmpi_mpi_context, generalised->request);
	free(generalised);
	return error;
}

static int free_generalised(void *state)
{
	struct generalised *generalised = state;
	bool is_done;

	kmpi_enter(kmpi_mpi_context);
	generalised->is_freed = true;
	is_done = kmpi_request_is_done(generalised->request);
	kmpi_leave(kmpi_mpi_context);
	return is_done ? destroy(generalised) : MPI_SUCCESS;
}

static const struct kmpi_mpi_request_ops generalised_ops = {
	.query = query_generalised,
	.cancel = cancel_generalised,
	.free = free_generalised,
};

int kmpi_call_grequest_start(MPI_Grequest_query_function *query_fn,
			     MPI_Grequest_free_function *free_fn,
			     MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
			     struct kmpi_request **request)
{
	struct generalised *generalised = malloc(sizeof(*generalised));
	int error;

	if (!generalised)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_mpi_request_create(&generalised_ops, NULL, generalised, request);
	if (error) {
		free(generalised);
		return error;
	}
	*generalised = (struct generalised){
		.request = *request,
		.query = query_fn,
		.free = free_fn,
		.cancel = cancel_fn,
		.extra_state = extra_state,
	};
	return MPI_SUCCESS;
}

int kmpi_call_grequest_complete(struct kmpi_request *request)
{
	struct generalised *generalised = request->user[KMPI_MPI_REQUEST_STATE];
	bool is_freed;

	if (kmpi_mpi_request_ops(request) != &generalised_ops || kmpi_request_is_done(request))
		return kmpi_mpi_error(MPI_ERR_REQUEST, "request is no pending generalised request");
	kmpi_enter(kmpi_mpi_context);
	is_freed = generalised->is_freed;
	kmpi_request_complete(kmpi_mpi_context, request);
	kmpi_leave(kmpi_mpi_context);
	return is_freed ? destroy(generalised) : MPI_SUCCESS;
}
