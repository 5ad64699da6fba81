/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Completing requests. The common case, a plain message that succeeded, is inline. */
#ifndef KMPI_MPI_COMPLETION_H
#define KMPI_MPI_COMPLETION_H

#include "lib/mpi/frame/frame.h"

/* For a plain message that holds an object, its state, until it ends. */
extern const struct kmpi_mpi_request_ops kmpi_mpi_holding_ops;

/* The code for a message that failed. `comm` may be NULL, and serves to name the peer. */
__attribute__((cold)) int kmpi_mpi_message_error(const struct kmpi_mpi_comm *comm, int rank,
						 int error);
__attribute__((cold)) int kmpi_mpi_bad_request_at(int index);
/* Returns `error`, and has it raised on the request's owner. */
int kmpi_mpi_request_fault(const struct kmpi_request *request, int error);
/* A request that is done, with the status of a message from this source. */
int kmpi_mpi_request_create_from(int source, struct kmpi_request **request);

/* The result of an active request that is done. */
int kmpi_mpi_request_report(struct kmpi_request *request, MPI_Status *status);
/* Also frees the request and clears the pointer, or makes a persistent one inactive. */
int kmpi_mpi_request_retire(struct kmpi_request **request, MPI_Status *status);

static inline const struct kmpi_mpi_request_ops *
kmpi_mpi_request_ops(const struct kmpi_request *request)
{
	return request->user[KMPI_MPI_REQUEST_OPS];
}

static inline bool kmpi_mpi_request_is_persistent(const struct kmpi_request *request)
{
	return kmpi_mpi_request_ops(request) && kmpi_mpi_request_ops(request)->start;
}

/* What has to finish for the request to be done; NULL if it is null or inactive. */
static inline struct kmpi_request *kmpi_mpi_request_work(struct kmpi_request *request)
{
	if (request && kmpi_mpi_request_is_persistent(request))
		return request->user[KMPI_MPI_REQUEST_ROUND];
	return request;
}

static inline void kmpi_mpi_status_set_empty(MPI_Status *status)
{
	kmpi_mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
	if (status)
		status->MPI_ERROR = MPI_SUCCESS;
}

static inline void kmpi_mpi_status_from(MPI_Status *status, const struct kmpi_status *core)
{
	kmpi_mpi_status_set(status, core->source, (int)core->tag, core->size);
}

static inline int kmpi_mpi_request_finish(struct kmpi_request **request, MPI_Status *status)
{
	struct kmpi_request *done = *request;

	if (__builtin_expect(kmpi_mpi_request_ops(done) || done->status.error, 0))
		return kmpi_mpi_request_retire(request, status);
	kmpi_mpi_status_from(status, &done->status);
	kmpi_request_free(kmpi_mpi_context, done);
	*request = NULL;
	return MPI_SUCCESS;
}

/* Gives the library one step, if the request needs it. */
static inline bool kmpi_mpi_request_poll(const struct kmpi_request *work)
{
	if (kmpi_request_is_done(work))
		return true;
	kmpi_progress(kmpi_mpi_context);
	return kmpi_request_is_done(work);
}

static inline int kmpi_call_wait(struct kmpi_request **request, MPI_Status *status)
{
	struct kmpi_request *work = kmpi_mpi_request_work(*request);

	if (!work) {
		kmpi_mpi_status_set_empty(status);
		return MPI_SUCCESS;
	}
	/* Even if it is done: a wait ends a burst, and so sends what was held back. */
	kmpi_wait(kmpi_mpi_context, work);
	return kmpi_mpi_request_finish(request, status);
}

static inline int kmpi_call_test(struct kmpi_request **request, int *flag, MPI_Status *status)
{
	const struct kmpi_request *work = kmpi_mpi_request_work(*request);

	*flag = !work || kmpi_mpi_request_poll(work);
	return *flag ? kmpi_call_wait(request, status) : MPI_SUCCESS;
}

#endif
