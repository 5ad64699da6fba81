// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The life of one request: making, starting, cancelling, reporting and freeing it. */
#include <errno.h>

#include "lib/mpi/frame/check.h"
#include "lib/mpi/request/orphans.h"
#include "lib/mpi/request/request.h"

static void put_held(void *object)
{
	kmpi_mpi_object_put(object);
}

const struct kmpi_mpi_request_ops kmpi_mpi_holding_ops = { .release = put_held };

static void *state_of(const struct kmpi_request *request)
{
	return request->user[KMPI_MPI_REQUEST_STATE];
}

/* NULL if it has none, or the user has freed it. */
static struct kmpi_mpi_object *owner_of(const struct kmpi_request *request)
{
	uint32_t handle = (uint32_t)(uintptr_t)request->user[KMPI_MPI_REQUEST_OWNER];

	/* The standard ABI's constants have no kind, and the only owners among them are these. */
	return kmpi_mpi_object_find(handle >> KMPI_MPI_KIND_SHIFT & 0xf ?: KMPI_MPI_COMM, handle);
}

static struct kmpi_mpi_comm *comm_of(const struct kmpi_request *request)
{
	struct kmpi_mpi_object *owner = owner_of(request);

	return owner && owner->kind == KMPI_MPI_COMM ? (struct kmpi_mpi_comm *)owner : NULL;
}

static uint32_t stand_in_of(const struct kmpi_request *request)
{
	return (uintptr_t)request->user[KMPI_MPI_REQUEST_OWNER] >> 32;
}

void kmpi_mpi_request_hold_owner(struct kmpi_request *request, const struct kmpi_mpi_object *owner)
{
	kmpi_mpi_object_get((struct kmpi_mpi_object *)owner);
	kmpi_mpi_request_name_owner(request, owner->handle, KMPI_MPI_HOLD_OWNER);
	/* A request with none is freed by a short cut. */
	if (!kmpi_mpi_request_ops(request))
		request->user[KMPI_MPI_REQUEST_OPS] = (void *)&kmpi_mpi_holding_ops;
}

int kmpi_mpi_request_create(const struct kmpi_mpi_request_ops *ops,
			    const struct kmpi_mpi_object *owner, void *state,
			    struct kmpi_request **request)
{
	int error = kmpi_request_create(kmpi_mpi_context, request);

	if (error)
		return kmpi_mpi_errno(error);
	(*request)->status = (struct kmpi_status){ .source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG };
	kmpi_mpi_request_adopt(*request, ops, owner, state);
	return MPI_SUCCESS;
}

int kmpi_mpi_request_create_from(int source, struct kmpi_request **request)
{
	static const struct kmpi_mpi_request_ops nothing_to_cancel;
	int error = kmpi_mpi_request_create(&nothing_to_cancel, NULL, NULL, request);

	if (error)
		return error;
	(*request)->status.source = source;
	kmpi_request_complete(kmpi_mpi_context, *request);
	return MPI_SUCCESS;
}

int kmpi_mpi_request_create_done(struct kmpi_request **request)
{
	return kmpi_mpi_request_create_from(MPI_ANY_SOURCE, request);
}

int kmpi_mpi_message_error(const struct kmpi_mpi_comm *comm, int rank, int error)
{
	const char *failure = NULL;

	if (error == -EMSGSIZE && rank >= 0)
		return kmpi_mpi_error(MPI_ERR_TRUNCATE,
				      "the message from rank %d is longer than the buffer", rank);
	if (error == -EHOSTUNREACH && comm && comm->core && rank >= 0 && rank < comm->peer_count)
		failure = kmpi_peer_failure(kmpi_mpi_context, kmpi_comm_peer(comm->core, rank));
	if (failure)
		return kmpi_mpi_error(MPI_ERR_PROC_ABORTED, "%s", failure);
	return kmpi_mpi_errno(error);
}

/* Leaves MPI_ERROR alone, as every call that completes one request must. */
static int query(const struct kmpi_request *work, MPI_Status *status)
{
	MPI_Status result = {};
	int error;

	kmpi_mpi_status_set_empty(&result);
	error = kmpi_mpi_request_ops(work)->query(state_of(work), &result);
	if (status) {
		result.MPI_ERROR = status->MPI_ERROR;
		*status = result;
	}
	return error;
}

static int report(struct kmpi_request *request, MPI_Status *status)
{
	const struct kmpi_request *work = kmpi_mpi_request_work(request);
	const struct kmpi_mpi_request_ops *ops = kmpi_mpi_request_ops(work);

	if (ops && ops->query)
		return query(work, status);
	kmpi_mpi_status_from(status, &work->status);
	if (work->status.error == -ECANCELED && status)
		kmpi_mpi_status_set_hidden(status, 0, true);
	if (!work->status.error || work->status.error == -ECANCELED)
		return MPI_SUCCESS;
	return kmpi_mpi_message_error(comm_of(request), work->status.source, work->status.error);
}

int kmpi_mpi_request_report(struct kmpi_request *request, MPI_Status *status)
{
	return kmpi_mpi_request_fault(request, report(request, status));
}

static void release(const struct kmpi_request *request)
{
	const struct kmpi_mpi_request_ops *ops = kmpi_mpi_request_ops(request);

	if (ops && ops->release)
		ops->release(state_of(request));
	if (stand_in_of(request) == KMPI_MPI_HOLD_OWNER)
		kmpi_mpi_object_put(owner_of(request));
}

/* The persistent request itself is pending all its life. */
static void free_persistent(struct kmpi_request *request)
{
	release(request);
	kmpi_request_complete(kmpi_mpi_context, request);
	kmpi_request_free(kmpi_mpi_context, request);
}

static void release_both(struct kmpi_request *work, void *persistent)
{
	release(work);
	if (persistent)
		free_persistent(persistent);
}

static void end_orphan(struct kmpi_request *work, void *persistent)
{
	kmpi_mpi_orphan_remove(work, comm_of(work));
	release_both(work, persistent);
}

static void make_orphan(struct kmpi_request *work, struct kmpi_request *persistent)
{
	struct kmpi_mpi_comm *comm = comm_of(persistent ?: work);

	if (!comm)
		kmpi_mpi_request_name_owner(work, 0, 0);
	else if (stand_in_of(work) != KMPI_MPI_HOLD_OWNER)
		kmpi_mpi_request_hold_owner(work, &comm->object);
	kmpi_mpi_orphan_add(work, comm);
	kmpi_request_notify(kmpi_mpi_context, work, end_orphan, persistent);
}

/* `persistent` is the request that `work` is a round of, if that is to go too. */
static int free_work(struct kmpi_request *work, struct kmpi_request *persistent)
{
	const struct kmpi_mpi_request_ops *ops = kmpi_mpi_request_ops(work);

	if (ops && ops->free)
		return ops->free(state_of(work));
	if (kmpi_request_is_done(work))
		release_both(work, persistent);
	else
		make_orphan(work, persistent);
	kmpi_request_free(kmpi_mpi_context, work);
	return MPI_SUCCESS;
}

int kmpi_call_request_free(struct kmpi_request **request)
{
	struct kmpi_request *freed = *request;
	struct kmpi_request *work = kmpi_mpi_request_work(freed);

	*request = NULL;
	if (work)
		return free_work(work, work == freed ? NULL : freed);
	free_persistent(freed);
	return MPI_SUCCESS;
}

void kmpi_mpi_request_free(struct kmpi_request *request)
{
	kmpi_call_request_free(&request);
}

int kmpi_mpi_request_retire(struct kmpi_request **request, MPI_Status *status)
{
	struct kmpi_request *work = kmpi_mpi_request_work(*request);
	int error = kmpi_mpi_request_report(*request, status);
	int free_error;

	if (work == *request)
		*request = NULL;
	else
		(*request)->user[KMPI_MPI_REQUEST_ROUND] = NULL;
	free_error = free_work(work, NULL);
	return error ?: free_error;
}

int kmpi_mpi_request_wait(struct kmpi_request *request, MPI_Status *status)
{
	int error;

	kmpi_wait(kmpi_mpi_context, request);
	error = report(request, status);
	free_work(request, NULL);
	return error;
}

int kmpi_call_request_get_status(struct kmpi_request *request, int *flag, MPI_Status *status)
{
	const struct kmpi_request *work = kmpi_mpi_request_work(request);

	*flag = !work || kmpi_mpi_request_poll(work);
	if (!work)
		kmpi_mpi_status_set_empty(status);
	return work && *flag ? kmpi_mpi_request_report(request, status) : MPI_SUCCESS;
}

int kmpi_mpi_request_fault(const struct kmpi_request *request, int error)
{
	if (error && request)
		kmpi_mpi_blame(
			owner_of(request) ?:
				kmpi_mpi_object_find(KMPI_MPI_ERRHANDLER, stand_in_of(request)),
			error);
	return error;
}

/*
 * Cancelling a send takes a question and an answer. Programs that cancel one to themselves expect
 * the very next test to tell the outcome, so it gets the steps that those need.
 */
#define CANCEL_STEPS 4

static void cancel_message(struct kmpi_request *message)
{
	kmpi_cancel(kmpi_mpi_context, message);
	for (int i = 0; i < CANCEL_STEPS && !kmpi_request_is_done(message); i++)
		kmpi_progress(kmpi_mpi_context);
}

int kmpi_call_cancel(struct kmpi_request **request)
{
	struct kmpi_request *work = kmpi_mpi_request_work(*request);
	const struct kmpi_mpi_request_ops *ops;

	if (!work)
		return kmpi_mpi_request_fault(
			*request, kmpi_mpi_error(MPI_ERR_REQUEST, "the request is not active"));
	ops = kmpi_mpi_request_ops(work);
	if (!ops || ops == &kmpi_mpi_holding_ops)
		cancel_message(work);
	else if (ops->cancel)
		return kmpi_mpi_request_fault(*request, ops->cancel(state_of(work)));
	return MPI_SUCCESS;
}

static int start(struct kmpi_request *request)
{
	struct kmpi_request *round;
	int error;

	if (!kmpi_mpi_request_is_persistent(request))
		return kmpi_mpi_error(MPI_ERR_REQUEST, "the request is not persistent");
	if (kmpi_mpi_request_work(request))
		return kmpi_mpi_error(MPI_ERR_REQUEST, "the request is active already");
	error = kmpi_mpi_request_ops(request)->start(state_of(request), &round);
	if (!error)
		request->user[KMPI_MPI_REQUEST_ROUND] = round;
	return error;
}

int kmpi_call_start(struct kmpi_request **request)
{
	return kmpi_mpi_request_fault(*request, start(*request));
}

int kmpi_call_startall(int count, MPI_Request array_of_requests[])
{
	int error = count < 0 ? kmpi_mpi_bad_count("count", count) : MPI_SUCCESS;

	for (int i = 0; i < count && !error; i++) {
		struct kmpi_request *request = kmpi_mpi_request_find(array_of_requests[i]);

		error = request ? kmpi_call_start(&request) : kmpi_mpi_bad_request_at(i);
	}
	return error;
}

int kmpi_mpi_bad_request_at(int index)
{
	return kmpi_mpi_error(MPI_ERR_REQUEST,
			      "array_of_requests[%d] is not a valid request, or was freed", index);
}
