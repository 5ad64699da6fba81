// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The origin's end of batches: filling them, sending them, and taking in their replies. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/rma/batch.h"

/* Enough to keep a link busy, and a bound on what one origin can queue at a target. */
#define MAX_BATCHES_IN_FLIGHT 16
#define MAX_SPARE_BATCHES 64
/* An operation that does not fit starts a new batch rather than leave a piece below this. */
#define MIN_PIECE_BYTES 1024

static struct kmpi_rma_batch *spares;
static unsigned int spare_count;

struct kmpi_rma_batch *kmpi_rma_batch_create(void)
{
	struct kmpi_rma_batch *batch = spares;

	if (batch) {
		spares = batch->next;
		spare_count--;
	} else {
		batch = malloc(sizeof(*batch));
		if (!batch)
			return NULL;
	}
	memset(batch, 0, offsetof(struct kmpi_rma_batch, message));
	batch->references = 1;
	return batch;
}

void kmpi_rma_batch_put(struct kmpi_rma_batch *batch)
{
	if (--batch->references)
		return;
	if (spare_count == MAX_SPARE_BATCHES) {
		free(batch);
		return;
	}
	batch->next = spares;
	spares = batch;
	spare_count++;
}

static int free_spares(void)
{
	kmpi_enter(kmpi_mpi_context);
	for (; spare_count; spare_count--) {
		struct kmpi_rma_batch *batch = spares;

		spares = batch->next;
		free(batch);
	}
	kmpi_leave(kmpi_mpi_context);
	return MPI_SUCCESS;
}

KMPI_MPI_HOOK(spare_batches, KMPI_MPI_STAGE_BASE, NULL, free_spares)

/* A send fails only with its peer, and whoever waits for that peer learns of it by itself. */
static void on_sent(struct kmpi_request *request, void *argument)
{
	struct kmpi_rma_batch *batch = argument;

	kmpi_request_free(kmpi_mpi_context, request);
	batch->other->win->sends--;
	kmpi_rma_batch_put(batch);
}

int kmpi_rma_batch_transmit(struct kmpi_rma_batch *batch, enum kmpi_rma_tag tag,
			    const struct kmpi_data *data)
{
	struct kmpi_mpi_win *win = batch->other->win;
	struct kmpi_request *request;
	int error = kmpi_isend(win->comm->core, batch->other->rank, kmpi_rma_tag(tag), data, 0,
			       &request);

	if (error)
		return error;
	if (kmpi_request_is_done(request)) {
		error = request->status.error;
		kmpi_request_free(kmpi_mpi_context, request);
		return error;
	}
	batch->references++;
	win->sends++;
	kmpi_request_notify(kmpi_mpi_context, request, on_sent, batch);
	return 0;
}

static void deliver_fetches(const struct kmpi_rma_batch *batch, int error)
{
	const char *fetched = batch->reply.fetched;

	for (uint32_t i = 0; i < batch->fetch_count; i++) {
		const struct kmpi_rma_fetch *fetch = &batch->fetches[i];

		if (!error)
			kmpi_data_unpack(&fetch->result.data, fetch->position, fetched,
					 fetch->size);
		fetched += fetch->size;
		if (fetch->result.data.layout)
			kmpi_mpi_object_put(&fetch->result.type->object);
		kmpi_rma_request_drop(fetch->request, error);
	}
}

static void finish_batch(struct kmpi_rma_batch *batch, int error)
{
	struct kmpi_rma_target *target = batch->other;

	deliver_fetches(batch, error);
	kmpi_rma_note_error(target, error);
	if ((batch->message.flags & KMPI_RMA_LOCK) && target->lock_state == KMPI_RMA_LOCK_ASKED)
		target->lock_state =
			error && error != -ERANGE ? KMPI_RMA_LOCK_REFUSED : KMPI_RMA_LOCK_HELD;
	target->batches--;
	target->fetching_batches -= batch->fetch_count > 0;
	kmpi_rma_batch_put(batch);
}

static void on_reply(struct kmpi_request *request, void *argument)
{
	struct kmpi_rma_batch *batch = argument;
	int error = request->status.error;

	kmpi_request_free(kmpi_mpi_context, request);
	if (!error) {
		error = batch->reply.error;
		batch->other->lockless_widths |= batch->reply.lockless_widths;
	}
	finish_batch(batch, error);
}

static int await_reply(struct kmpi_rma_batch *batch)
{
	struct kmpi_data reply = { &batch->reply, KMPI_RMA_HEAD_BYTES + batch->fetched_bytes,
				   NULL };
	struct kmpi_request *request;
	int error = kmpi_irecv(batch->other->win->comm->core, batch->other->rank,
			       kmpi_rma_tag(KMPI_RMA_REPLY_TAG), &reply, &request);

	if (!error)
		kmpi_request_notify(kmpi_mpi_context, request, on_reply, batch);
	return error;
}

static struct kmpi_rma_batch *open_batch(struct kmpi_rma_target *target)
{
	if (!target->batch)
		target->batch = kmpi_rma_batch_create();
	if (target->batch)
		target->batch->other = target;
	return target->batch;
}

static unsigned int lock_flags(const struct kmpi_rma_target *target)
{
	if (target->control || target->lock_state == KMPI_RMA_UNLOCKED ||
	    target->lock_state == KMPI_RMA_LOCK_ASSUMED)
		return 0;
	if (target->lock_kind == KMPI_RMA_LOCK_OF_ALL)
		return KMPI_RMA_NEEDS_LOCK | KMPI_RMA_OF_ALL;
	return KMPI_RMA_NEEDS_LOCK |
	       (target->lock_kind == KMPI_RMA_EXCLUSIVE_LOCK ? KMPI_RMA_EXCLUSIVE : 0);
}

void kmpi_rma_batch_send(struct kmpi_rma_target *target, unsigned int flags)
{
	struct kmpi_rma_batch *batch = open_batch(target);
	struct kmpi_data message;
	int error;

	if (!batch) {
		kmpi_rma_note_error(target, -ENOMEM);
		return;
	}
	if (target->lock_state == KMPI_RMA_LOCK_WANTED) {
		target->lock_state = KMPI_RMA_LOCK_ASKED;
		flags |= KMPI_RMA_LOCK;
	}
	if (batch->fetch_count)
		flags &= ~KMPI_RMA_QUIET;
	batch->message.flags = flags | lock_flags(target);
	target->batch = NULL;
	target->batches++;
	target->fetching_batches += batch->fetch_count > 0;
	message = (struct kmpi_data){ &batch->message, KMPI_RMA_HEAD_BYTES + batch->record_bytes,
				      NULL };
	error = kmpi_rma_batch_transmit(batch, KMPI_RMA_BATCH_TAG, &message);
	if (!error && !(flags & KMPI_RMA_QUIET))
		error = await_reply(batch);
	if (error || (flags & KMPI_RMA_QUIET))
		finish_batch(batch, error);
}

/* How many of `wanted` bytes one more record in this batch can act on. */
static uint64_t room_for(const struct kmpi_rma_batch *batch, struct kmpi_rma_action action,
			 uint64_t wanted)
{
	uint64_t room = KMPI_RMA_BATCH_BYTES - batch->record_bytes;

	if (room < sizeof(struct kmpi_rma_record) + MIN_PIECE_BYTES)
		return 0;
	room = action.op == KMPI_MPI_NO_OP ? wanted : room - sizeof(struct kmpi_rma_record);
	if (action.flags & KMPI_RMA_FETCHES) {
		if (batch->fetch_count == KMPI_RMA_BATCH_FETCHES)
			return 0;
		room = MIN(room, KMPI_RMA_BATCH_BYTES - batch->fetched_bytes);
	}
	if (room >= wanted)
		return wanted;
	return room < MIN_PIECE_BYTES ? 0 : room - room % action.unit;
}

/*
 * Adds `record` for as many of the bytes from its position up to `end` as fit, and sets its size.
 * Returns the batch, or NULL for want of memory.
 */
static struct kmpi_rma_batch *add_record(struct kmpi_rma_target *target,
					 struct kmpi_rma_record *record, uint64_t end,
					 const struct kmpi_data *operand)
{
	struct kmpi_rma_batch *batch;
	char *place;

	while ((batch = open_batch(target))) {
		record->size = room_for(batch, record->action, end - record->position);
		if (record->size)
			break;
		kmpi_rma_batch_send(target, 0);
	}
	if (!batch)
		return NULL;
	place = batch->message.records + batch->record_bytes;
	memcpy(place, record, sizeof(*record));
	if (record->action.op != KMPI_MPI_NO_OP)
		kmpi_data_pack(operand, record->position, place + sizeof(*record),
			       kmpi_rma_operand_size(record->action, record->size));
	batch->record_bytes += kmpi_rma_record_bytes(record->action, record->size);
	return batch;
}

/* The target keeps the last layout from each origin, so a type in steady use travels once. */
static int ship_layout(struct kmpi_rma_target *target, struct kmpi_mpi_type *type)
{
	const struct kmpi_data layout = { (void *)type->layout, type->layout->bytes, NULL };
	struct kmpi_rma_record record = {
		.action = { KMPI_MPI_REPLACE, KMPI_ELEMENT_COUNT, 1, KMPI_RMA_SHIPS_LAYOUT },
		.offset = layout.size,
	};

	if (target->shipped_type == type)
		return 0;
	kmpi_mpi_object_put((struct kmpi_mpi_object *)target->shipped_type);
	target->shipped_type = NULL;
	for (; record.position < layout.size; record.position += record.size)
		if (!add_record(target, &record, layout.size, &layout))
			return -ENOMEM;
	kmpi_mpi_object_get(&type->object);
	target->shipped_type = type;
	return 0;
}

static void add_fetch(struct kmpi_rma_batch *batch, const struct kmpi_rma_access *access,
		      const struct kmpi_rma_record *record)
{
	batch->fetches[batch->fetch_count++] =
		(struct kmpi_rma_fetch){ access->result, record->position, record->size,
					 access->request };
	batch->fetched_bytes += record->size;
	if (access->result.data.layout)
		kmpi_mpi_object_get(&access->result.type->object);
	kmpi_rma_request_hold(access->request);
}

int kmpi_rma_batch_add(const struct kmpi_rma_access *access)
{
	struct kmpi_rma_target *target = access->target;
	const struct kmpi_data *remote = &access->remote.data;
	struct kmpi_rma_record record = { .action = access->action,
					  .offset = (uintptr_t)remote->base };

	if (remote->layout)
		record.action.flags |= KMPI_RMA_HAS_LAYOUT;
	/* Accumulates keep their order, and nothing orders a message after the engine's atomics. */
	if (record.action.flags & KMPI_RMA_ATOMIC)
		kmpi_rma_wait_count(&target->atomics, 0);
	for (; record.position < remote->size; record.position += record.size) {
		struct kmpi_rma_batch *batch;

		/* Another thread may ship its own layout during this wait. */
		kmpi_rma_wait_count(&target->batches, MAX_BATCHES_IN_FLIGHT);
		if (remote->layout && ship_layout(target, access->remote.type))
			return -ENOMEM;
		batch = add_record(target, &record, remote->size, &access->operand.data);
		if (!batch)
			return -ENOMEM;
		if (record.action.flags & KMPI_RMA_FETCHES)
			add_fetch(batch, access, &record);
	}
	/* The user may wait for a request without a flush. */
	if (access->request)
		kmpi_rma_batch_send(target, 0);
	return 0;
}
