// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The target's end of batches. It all runs in callbacks and a task, and so on the library's thread
 * while the application computes. Every record is checked against the window before it is used.
 */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/rma/batch.h"
#include "lib/mpi/rma/lock.h"

struct origin {
	struct kmpi_layout *layout; /* the last that it shipped */
	uint64_t layout_bytes;
	bool has_valid_layout;
	struct kmpi_rma_claim claim;
	bool holds_lock;
	/* The first of these waits for the lock, and the rest for the first. */
	struct kmpi_rma_batch *first_parked;
	struct kmpi_rma_batch *last_parked;
	struct origin *next_waiting;
};

struct kmpi_rma_server {
	struct kmpi_task task; /* runs while an origin waits for the lock */
	struct kmpi_mpi_win *win;
	struct kmpi_request *receive;
	struct origin *first_waiting;
	unsigned int activities; /* the receive and the task */
	bool is_task_running;
	bool is_stopping;
	struct origin origins[];
};

static int take_layout_piece(struct origin *origin, const struct kmpi_rma_record *record,
			     const void *piece)
{
	origin->has_valid_layout = false;
	if (!record->position) {
		free(origin->layout);
		origin->layout = calloc(1, record->offset);
		origin->layout_bytes = origin->layout ? record->offset : 0;
	}
	if (record->action.op != KMPI_MPI_REPLACE || record->position > origin->layout_bytes ||
	    record->size > origin->layout_bytes - record->position || !origin->layout)
		return -ERANGE;
	memcpy((char *)origin->layout + record->position, piece, record->size);
	if (record->position + record->size == origin->layout_bytes)
		origin->has_valid_layout =
			kmpi_layout_is_valid(origin->layout, origin->layout_bytes);
	return 0;
}

static bool is_sound(const struct kmpi_rma_record *record)
{
	struct kmpi_rma_action action = record->action;
	unsigned int width = kmpi_rma_integer_width(action.element);
	const struct kmpi_reduction *reduction;

	if (!record->size || !action.unit || record->size % action.unit ||
	    (width && width != action.unit) || record->position > INT64_MAX)
		return false;
	if (action.op == KMPI_MPI_REPLACE || action.op == KMPI_MPI_NO_OP)
		return true;
	if (action.op == KMPI_RMA_COMPARE_SWAP)
		return record->size == action.unit;
	if (action.op >= KMPI_OPERATOR_COUNT || action.element >= KMPI_ELEMENT_COUNT)
		return false;
	reduction = kmpi_reduction_find(action.op, action.element);
	return reduction && reduction->element_size == action.unit;
}

static int serve_record(struct origin *origin, struct kmpi_rma_batch *batch,
			const struct kmpi_rma_record *record, const void *operand)
{
	const struct kmpi_mpi_win *win = batch->other->win;
	struct kmpi_data target = { kmpi_rma_pointer(win->own->base + record->offset),
				    record->position + record->size, NULL };
	char *result = batch->reply.fetched + batch->fetched_bytes;

	if (record->action.flags & KMPI_RMA_SHIPS_LAYOUT)
		return take_layout_piece(origin, record, operand);
	if (record->action.flags & KMPI_RMA_HAS_LAYOUT) {
		if (!origin->has_valid_layout)
			return -ERANGE;
		target.layout = origin->layout;
	}
	if (!is_sound(record) || !kmpi_rma_exposes(win, &target, record->position, record->size))
		return -ERANGE;
	if (record->action.flags & KMPI_RMA_FETCHES) {
		if (record->size > KMPI_RMA_BATCH_BYTES - batch->fetched_bytes)
			return -ERANGE;
		batch->fetched_bytes += record->size;
	}
	kmpi_rma_apply(win->own->control, record->action, &target, record->position, record->size,
		       operand, result);
	return 0;
}

/* A record that is refused does not stop the others. */
static int serve_records(struct origin *origin, struct kmpi_rma_batch *batch)
{
	const char *next = batch->message.records;
	size_t left = batch->record_bytes;
	int error = 0;

	while (left >= sizeof(struct kmpi_rma_record)) {
		struct kmpi_rma_record record;
		size_t bytes;

		memcpy(&record, next, sizeof(record));
		bytes = kmpi_rma_record_bytes(record.action, record.size);
		if (bytes > left)
			break;
		if (serve_record(origin, batch, &record, next + sizeof(record)))
			error = -ERANGE;
		next += bytes;
		left -= bytes;
	}
	return left ? -ERANGE : error;
}

/* Consumes the batch. If the origin asked for no reply, an error is this rank's to report. */
static void reply(struct kmpi_rma_batch *batch, int error)
{
	struct kmpi_rma_target *own = batch->other->win->own;
	struct kmpi_data data = { &batch->reply, KMPI_RMA_HEAD_BYTES + batch->fetched_bytes, NULL };

	batch->reply.error = error;
	batch->reply.lockless_widths =
		__atomic_load_n(&own->control->lockless_widths, __ATOMIC_ACQUIRE);
	if (batch->message.flags & KMPI_RMA_QUIET)
		kmpi_rma_note_error(own, error);
	else
		kmpi_rma_batch_transmit(batch, KMPI_RMA_REPLY_TAG, &data);
	kmpi_rma_batch_put(batch);
}

static void serve_batch(struct origin *origin, struct kmpi_rma_batch *batch)
{
	struct kmpi_rma_origin_state *state =
		&batch->other->win->own->control->origins[batch->other->rank];
	uint64_t flags = batch->message.flags;
	bool is_allowed = origin->holds_lock || !(flags & KMPI_RMA_NEEDS_LOCK);
	int error = is_allowed ? serve_records(origin, batch) : -EHOSTUNREACH;

	if (flags & KMPI_RMA_UNLOCK && origin->holds_lock) {
		origin->holds_lock = false;
		kmpi_rma_lock_depart(&origin->claim);
	}
	reply(batch, error);
	if (flags & KMPI_RMA_COMPLETE)
		__atomic_fetch_add(&state->completes, 1, __ATOMIC_RELEASE);
}

static void end_wait(struct kmpi_rma_server *server, struct origin *origin)
{
	__atomic_fetch_sub(&server->win->own->control->waiters, 1, __ATOMIC_SEQ_CST);
	while (origin->first_parked) {
		struct kmpi_rma_batch *batch = origin->first_parked;

		origin->first_parked = batch->next;
		serve_batch(origin, batch);
	}
}

/* A lock that is released here may be due to an origin that has been passed over. */
static bool grant_locks(struct kmpi_task *task)
{
	struct kmpi_rma_server *server = (struct kmpi_rma_server *)task;
	bool is_forsaken = kmpi_rma_lock_is_forsaken(server->win->own);

	for (struct origin **link = &server->first_waiting; *link;) {
		struct origin *origin = *link;

		origin->holds_lock = kmpi_rma_lock_is_granted(&origin->claim);
		if (!origin->holds_lock && !is_forsaken) {
			link = &origin->next_waiting;
			continue;
		}
		*link = origin->next_waiting;
		end_wait(server, origin);
		kmpi_task_yield(kmpi_mpi_context);
	}
	if (server->first_waiting)
		return false;
	server->is_task_running = false;
	server->activities--;
	return true;
}

static void begin_wait(struct kmpi_rma_server *server, struct origin *origin)
{
	__atomic_fetch_add(&server->win->own->control->waiters, 1, __ATOMIC_SEQ_CST);
	kmpi_rma_lock_watch(server->win->own);
	origin->next_waiting = server->first_waiting;
	server->first_waiting = origin;
	if (!server->is_task_running) {
		server->is_task_running = true;
		server->activities++;
		kmpi_task_start(kmpi_mpi_context, &server->task);
	}
	/* The holder may have left before it could see this waiter. */
	kmpi_task_yield(kmpi_mpi_context);
}

/* Returns whether the lock was granted at once. */
static bool claim_lock(struct origin *origin, const struct kmpi_rma_batch *batch)
{
	uint64_t flags = batch->message.flags;

	origin->claim = (struct kmpi_rma_claim){ .target = batch->other->win->own,
						 .origin = batch->other->rank,
						 .is_remote = true };
	if (flags & KMPI_RMA_EXCLUSIVE)
		origin->claim.kind = KMPI_RMA_EXCLUSIVE_LOCK;
	else if (flags & KMPI_RMA_OF_ALL)
		origin->claim.kind = KMPI_RMA_LOCK_OF_ALL;
	kmpi_rma_lock_arrive(&origin->claim);
	origin->holds_lock = kmpi_rma_lock_is_granted(&origin->claim);
	return origin->holds_lock;
}

static void admit(struct kmpi_rma_server *server, struct kmpi_rma_batch *batch)
{
	struct origin *origin = &server->origins[batch->other->rank];

	if (origin->first_parked) {
		origin->last_parked->next = batch;
		origin->last_parked = batch;
	} else if (!(batch->message.flags & KMPI_RMA_LOCK) || claim_lock(origin, batch)) {
		serve_batch(origin, batch);
	} else {
		origin->first_parked = batch;
		origin->last_parked = batch;
		begin_wait(server, origin);
	}
}

static kmpi_callback on_batch;

static int receive_batch(struct kmpi_rma_server *server)
{
	struct kmpi_rma_batch *batch = kmpi_rma_batch_create();
	struct kmpi_data message = { .size = sizeof(batch->message) };
	int error;

	if (!batch)
		return -ENOMEM;
	batch->other = server->win->own;
	message.base = &batch->message;
	error = kmpi_irecv(server->win->comm->core, KMPI_ANY_SOURCE,
			   kmpi_rma_tag(KMPI_RMA_BATCH_TAG), &message, &server->receive);
	if (error) {
		kmpi_rma_batch_put(batch);
		return error;
	}
	server->activities++;
	kmpi_request_notify(kmpi_mpi_context, server->receive, on_batch, batch);
	return 0;
}

static void on_batch(struct kmpi_request *request, void *argument)
{
	struct kmpi_rma_batch *batch = argument;
	struct kmpi_mpi_win *win = batch->other->win;
	struct kmpi_rma_server *server = win->server;
	struct kmpi_status status = request->status;

	kmpi_request_free(kmpi_mpi_context, request);
	server->receive = NULL;
	server->activities--;
	if (!status.error && status.size >= KMPI_RMA_HEAD_BYTES) {
		batch->other = &win->targets[status.source];
		batch->record_bytes = status.size - KMPI_RMA_HEAD_BYTES;
		admit(server, batch);
	} else {
		kmpi_rma_batch_put(batch);
	}
	if (!server->is_stopping)
		kmpi_rma_note_error(win->own, receive_batch(server));
}

int kmpi_rma_server_start(struct kmpi_mpi_win *win)
{
	struct kmpi_rma_server *server =
		calloc(1, sizeof(*server) + win->target_count * sizeof(*server->origins));
	int error;

	if (!server)
		return -ENOMEM;
	server->task.run = grant_locks;
	server->win = win;
	kmpi_enter(kmpi_mpi_context);
	win->server = server;
	error = receive_batch(server);
	kmpi_leave(kmpi_mpi_context);
	return error;
}

void kmpi_rma_server_stop(struct kmpi_mpi_win *win)
{
	struct kmpi_rma_server *server = win->server;

	if (!server)
		return;
	kmpi_enter(kmpi_mpi_context);
	server->is_stopping = true;
	if (server->receive)
		kmpi_cancel(kmpi_mpi_context, server->receive);
	kmpi_rma_wait_count(&server->activities, 0);
	kmpi_rma_wait_count(&win->sends, 0);
	win->server = NULL;
	kmpi_leave(kmpi_mpi_context);
	for (int rank = 0; rank < win->target_count; rank++)
		free(server->origins[rank].layout);
	free(server);
}
