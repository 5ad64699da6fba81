// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Waiting for, testing and looking at any, some or all of an array of requests. */
#include <sys/param.h>

#include "lib/mpi/frame/check.h"
#include "lib/mpi/request/request.h"

#define RUN_LENGTH 32

struct batch {
	const MPI_Request *handles;
	MPI_Request *retired; /* the same array, or NULL if the call only looks */
	int count;
	MPI_Status *statuses; /* NULL if ignored */
	int filled;
	bool has_failed;
};

/* What a look at the requests found. */
struct survey {
	int first_done; /* MPI_UNDEFINED if none is */
	bool any_pending;
};

static struct kmpi_request *work_at(const struct batch *batch, int index)
{
	return kmpi_mpi_request_work(kmpi_mpi_request_find(batch->handles[index]));
}

static int check_count(const struct batch *batch)
{
	return batch->count < 0 ? kmpi_mpi_bad_count("count", batch->count) : MPI_SUCCESS;
}

/* Stops at the first request that is done, or with `for_all` at the first that is not. */
static int survey(const struct batch *batch, bool for_all, struct survey *found)
{
	*found = (struct survey){ .first_done = MPI_UNDEFINED };
	for (int i = 0; i < batch->count; i++) {
		struct kmpi_request *request;

		if (batch->handles[i] == MPI_REQUEST_NULL)
			continue;
		request = kmpi_mpi_request_find(batch->handles[i]);
		if (!request)
			return kmpi_mpi_bad_request_at(i);
		request = kmpi_mpi_request_work(request);
		if (request && !kmpi_request_is_done(request)) {
			found->any_pending = true;
			if (for_all)
				break;
		} else if (request && !for_all) {
			found->first_done = i;
			break;
		}
	}
	return check_count(batch);
}

static bool is_settled(const struct survey *found)
{
	return found->first_done != MPI_UNDEFINED || !found->any_pending;
}

static bool any_is_done(void *batch)
{
	struct survey found;

	return survey(batch, false, &found) || is_settled(&found);
}

enum goal {
	POLL_ALL,
	POLL_ANY,
	WAIT_ANY
};

static int advance(struct batch *batch, enum goal goal, struct survey *found)
{
	int error = survey(batch, goal == POLL_ALL, found);

	if (error || is_settled(found))
		return error;
	if (goal == WAIT_ANY)
		kmpi_wait_until(kmpi_mpi_context, any_is_done, batch);
	else
		kmpi_progress(kmpi_mpi_context);
	return survey(batch, goal == POLL_ALL, found);
}

/* Waits for one request, if it needs that, and reports it. */
static inline int take(const struct batch *batch, int index, MPI_Status *status)
{
	struct kmpi_request *request = kmpi_mpi_request_find(batch->handles[index]);
	int error, flag;

	if (!request && batch->handles[index] != MPI_REQUEST_NULL)
		return kmpi_mpi_bad_request_at(index);
	if (!batch->retired)
		return kmpi_call_request_get_status(request, &flag, status);
	error = kmpi_call_wait(&request, status);
	if (!request)
		batch->retired[index] = MPI_REQUEST_NULL;
	return error;
}

/* The standard wants MPI_ERROR only after a failure, but programs read it after a success too. */
static inline void take_next(struct batch *batch, int index)
{
	MPI_Status *status = batch->statuses ? &batch->statuses[batch->filled] : NULL;
	int error = take(batch, index, status);

	if (status)
		status->MPI_ERROR = error;
	batch->has_failed |= !!error;
	batch->filled++;
}

/*
 * Finds the plain messages that come next. Each is marked, in a word that it has no use for, so
 * that one which the array names twice is not freed twice.
 */
static int find_run(const struct batch *batch, struct kmpi_request *run[RUN_LENGTH])
{
	const MPI_Request *handles = &batch->handles[batch->filled];
	int left = batch->count - batch->filled, length;

	for (length = 0; length < MIN(left, RUN_LENGTH); length++) {
		struct kmpi_request *request = kmpi_mpi_request_find(handles[length]);

		if (!request || kmpi_mpi_request_ops(request) ||
		    request->user[KMPI_MPI_REQUEST_ROUND])
			break;
		request->user[KMPI_MPI_REQUEST_ROUND] = request;
		run[length] = request;
	}
	return length;
}

static void retire_run(struct batch *batch, struct kmpi_request *const run[], int length)
{
	MPI_Request *retired = &batch->retired[batch->filled];

	for (int i = 0; batch->statuses && i < length; i++) {
		MPI_Status *status = &batch->statuses[batch->filled + i];

		kmpi_mpi_status_from(status, &run[i]->status);
		status->MPI_ERROR = MPI_SUCCESS;
	}
	for (int i = 0; i < length; i++)
		retired[i] = MPI_REQUEST_NULL;
	kmpi_request_free_all(kmpi_mpi_context, run, length);
	batch->filled += length;
}

/* Takes at least one request. A run of messages that all succeed enters the library only twice. */
static void take_run(struct batch *batch)
{
	struct kmpi_request *run[RUN_LENGTH];
	int length = batch->retired ? find_run(batch, run) : 0;

	if (length && !kmpi_wait_all(kmpi_mpi_context, run, length)) {
		retire_run(batch, run, length);
		return;
	}
	do
		take_next(batch, batch->filled);
	while (--length > 0);
}

static int take_all(struct batch *batch)
{
	while (batch->filled < batch->count)
		take_run(batch);
	return batch->has_failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
}

static int poll_all(struct batch *batch, int *flag)
{
	struct survey found;
	int error = advance(batch, POLL_ALL, &found);

	*flag = !error && !found.any_pending;
	return *flag ? take_all(batch) : error;
}

static int take_any(struct batch *batch, enum goal goal, int *index, int *flag)
{
	struct survey found;
	int error = advance(batch, goal, &found);

	if (error)
		return error;
	*index = found.first_done;
	*flag = is_settled(&found);
	if (found.first_done != MPI_UNDEFINED)
		return take(batch, found.first_done, batch->statuses);
	if (*flag)
		kmpi_mpi_status_set_empty(batch->statuses);
	return MPI_SUCCESS;
}

static int take_some(struct batch *batch, enum goal goal, int *outcount, int indices[])
{
	struct survey found;
	int error = advance(batch, goal, &found);

	if (error)
		return error;
	if (found.first_done == MPI_UNDEFINED) {
		*outcount = found.any_pending ? 0 : MPI_UNDEFINED;
		return MPI_SUCCESS;
	}
	if (!indices)
		return kmpi_mpi_null_argument("array_of_indices");
	for (int i = found.first_done; i < batch->count; i++) {
		const struct kmpi_request *work = work_at(batch, i);

		if (work && kmpi_request_is_done(work)) {
			indices[batch->filled] = i;
			take_next(batch, i);
		}
	}
	*outcount = batch->filled;
	return batch->has_failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
}

static struct batch to_look_at(int count, const MPI_Request requests[], MPI_Status *statuses)
{
	return (struct batch){ .handles = requests, .count = count, .statuses = statuses };
}

static struct batch to_retire(int count, MPI_Request requests[], MPI_Status *statuses)
{
	struct batch batch = to_look_at(count, requests, statuses);

	batch.retired = requests;
	return batch;
}

/* A handle's bits show most junk at little cost. A stale one fails alone, in its status. */
static int check_encodings(const struct batch *batch)
{
	for (int i = 0; i < batch->count; i++) {
		uint32_t kind = KMPI_MPI_NUMBER(batch->handles[i]) & ~KMPI_MPI_REQUEST_ID_MASK;

		if (kind != KMPI_MPI_USER_HANDLE(KMPI_MPI_REQUEST) &&
		    batch->handles[i] != MPI_REQUEST_NULL)
			return kmpi_mpi_bad_request_at(i);
	}
	return check_count(batch);
}

int kmpi_call_waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
	struct batch batch = to_retire(count, requests, statuses);

	return check_encodings(&batch) ?: take_all(&batch);
}

int kmpi_call_testall(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
	struct batch batch = to_retire(count, requests, statuses);

	return poll_all(&batch, flag);
}

int kmpi_call_request_get_status_all(int count, const MPI_Request requests[], int *flag,
				     MPI_Status *statuses)
{
	struct batch batch = to_look_at(count, requests, statuses);

	return poll_all(&batch, flag);
}

int kmpi_call_waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
	struct batch batch = to_retire(count, requests, status);
	int flag;

	return take_any(&batch, WAIT_ANY, index, &flag);
}

int kmpi_call_testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
	struct batch batch = to_retire(count, requests, status);

	return take_any(&batch, POLL_ANY, index, flag);
}

int kmpi_call_request_get_status_any(int count, const MPI_Request requests[], int *index, int *flag,
				     MPI_Status *status)
{
	struct batch batch = to_look_at(count, requests, status);

	return take_any(&batch, POLL_ANY, index, flag);
}

int kmpi_call_waitsome(int incount, MPI_Request requests[], int *outcount, int indices[],
		       MPI_Status *statuses)
{
	struct batch batch = to_retire(incount, requests, statuses);

	return take_some(&batch, WAIT_ANY, outcount, indices);
}

int kmpi_call_testsome(int incount, MPI_Request requests[], int *outcount, int indices[],
		       MPI_Status *statuses)
{
	struct batch batch = to_retire(incount, requests, statuses);

	return take_some(&batch, POLL_ANY, outcount, indices);
}

int kmpi_call_request_get_status_some(int incount, const MPI_Request requests[], int *outcount,
				      int indices[], MPI_Status *statuses)
{
	struct batch batch = to_look_at(incount, requests, statuses);

	return take_some(&batch, POLL_ANY, outcount, indices);
}
