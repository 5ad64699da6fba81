// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Operations that need no code of the target's: copies by the kernel, and the engine's own. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <string.h>

#include "lib/mpi/rma/access.h"

#define MAX_TRANSFERS_IN_FLIGHT 1024
#define MAX_ATOMICS_IN_FLIGHT 16
/* Up to this size, copying into a batch costs less than a transfer of its own. */
#define SMALL_BYTES 4096
/*
 * So many small transfers between flushes go singly, and the rest in batches. Within a node they
 * take together about as long as waking the library's thread in a target that computes. After a
 * longer stream another is expected, and all of it is batched.
 */
#define LOCAL_SMALL_TRANSFERS 8
#define REMOTE_SMALL_TRANSFERS 1

/* What an engine request's `user` words hold. Each may be NULL. */
enum {
	HELD_TYPE,
	USER_REQUEST,
	NARROW_RESULT,
	WIDE_RESULT
};

static void on_transfer(struct kmpi_request *request, void *argument)
{
	struct kmpi_rma_target *target = argument;
	const struct kmpi_status *status = &request->status;
	uint32_t narrow = (uint32_t)status->tag;

	if (request->user[NARROW_RESULT] && !status->error)
		memcpy(request->user[NARROW_RESULT], &narrow, sizeof(narrow));
	if (request->user[WIDE_RESULT] && !status->error)
		memcpy(request->user[WIDE_RESULT], &status->tag, sizeof(status->tag));
	target->atomics -= request->user[NARROW_RESULT] || request->user[WIDE_RESULT];
	target->transfers--;
	kmpi_rma_note_error(target, status->error);
	kmpi_mpi_object_put(request->user[HELD_TYPE]);
	kmpi_rma_request_drop(request->user[USER_REQUEST], status->error);
	kmpi_request_free(kmpi_mpi_context, request);
}

static void track(struct kmpi_rma_target *target, struct kmpi_request *request)
{
	target->transfers++;
	kmpi_request_notify(kmpi_mpi_context, request, on_transfer, target);
}

void kmpi_rma_transfer_flush(struct kmpi_rma_target *target)
{
	struct kmpi_request *request;
	int error;

	if (!target->has_unflushed_puts)
		return;
	target->has_unflushed_puts = false;
	error = kmpi_flush(kmpi_mpi_context, target->peer, &request);
	if (error)
		kmpi_rma_note_error(target, error);
	else
		track(target, request);
}

static struct kmpi_target place_of(const struct kmpi_rma_access *access)
{
	return (struct kmpi_target){ access->target->peer, access->target->key,
				     (uintptr_t)access->remote.data.base };
}

static int move_by_engine(const struct kmpi_rma_access *access)
{
	bool fetches = access->action.flags & KMPI_RMA_FETCHES;
	const struct kmpi_rma_buffer *buffer = fetches ? &access->result : &access->operand;
	struct kmpi_data data = { buffer->data.base, access->remote.data.size,
				  buffer->data.layout };
	struct kmpi_rma_target *target = access->target;
	struct kmpi_target place = place_of(access);
	struct kmpi_request *request;
	int error;

	kmpi_rma_await_lock(target);
	if (target->lock_state == KMPI_RMA_LOCK_REFUSED)
		return -EAGAIN;
	kmpi_rma_wait_count(&target->transfers, MAX_TRANSFERS_IN_FLIGHT);
	error = (fetches ? kmpi_get : kmpi_put)(kmpi_mpi_context, &place, &data, &request);
	if (error)
		return error;
	target->has_unflushed_puts |= !fetches;
	if (data.layout) {
		kmpi_mpi_object_get(&buffer->type->object);
		request->user[HELD_TYPE] = buffer->type;
	}
	request->user[USER_REQUEST] = access->request;
	kmpi_rma_request_hold(access->request);
	track(target, request);
	return 0;
}

static int move_by_kernel(const struct kmpi_rma_access *access)
{
	struct kmpi_rma_target *target = access->target;
	uint64_t address = target->base + (uintptr_t)access->remote.data.base;
	size_t size = access->remote.data.size;
	int error;

	if (target->win->cannot_copy || access->operand.data.layout || access->result.data.layout)
		return -EAGAIN;
	if (access->action.flags & KMPI_RMA_FETCHES)
		error = kmpi_peer_read(kmpi_mpi_context, target->peer, access->result.data.base,
				       address, size);
	else
		error = kmpi_peer_write(kmpi_mpi_context, target->peer, address,
					access->operand.data.base, size);
	if (error != -EPERM)
		return error;
	target->win->cannot_copy = true;
	return -EAGAIN;
}

/* -1 if the engine has no such operation. */
static int engine_op(struct kmpi_rma_action action)
{
	bool is_signed = action.element == KMPI_INT32 || action.element == KMPI_INT64;

	switch (action.op) {
	case KMPI_MPI_NO_OP:
		return KMPI_ATOMIC_LOAD;
	case KMPI_MPI_REPLACE:
		return KMPI_ATOMIC_SWAP;
	case KMPI_RMA_COMPARE_SWAP:
		return KMPI_ATOMIC_COMPARE_SWAP;
	case KMPI_SUM:
		return KMPI_ATOMIC_ADD;
	case KMPI_BIT_AND:
		return KMPI_ATOMIC_AND;
	case KMPI_BIT_OR:
		return KMPI_ATOMIC_OR;
	case KMPI_BIT_XOR:
		return KMPI_ATOMIC_XOR;
	case KMPI_MIN:
		return is_signed ? KMPI_ATOMIC_MIN : KMPI_ATOMIC_UNSIGNED_MIN;
	case KMPI_MAX:
		return is_signed ? KMPI_ATOMIC_MAX : KMPI_ATOMIC_UNSIGNED_MAX;
	default:
		return -1;
	}
}

static uint64_t operand_at(const struct kmpi_rma_access *access, size_t index)
{
	const char *operand = access->operand.data.base;
	uint32_t narrow;
	uint64_t wide;

	if (index * access->action.unit >= access->operand.data.size)
		return 0;
	if (access->action.unit == sizeof(narrow)) {
		memcpy(&narrow, operand + index * sizeof(narrow), sizeof(narrow));
		return narrow;
	}
	memcpy(&wide, operand + index * sizeof(wide), sizeof(wide));
	return wide;
}

static bool awaits_lock(const struct kmpi_rma_target *target)
{
	return target->lock_state == KMPI_RMA_LOCK_WANTED ||
	       target->lock_state == KMPI_RMA_LOCK_ASKED;
}

static int start_atomic(const struct kmpi_rma_access *access)
{
	struct kmpi_rma_target *target = access->target;
	struct kmpi_target place = place_of(access);
	int op = engine_op(access->action), error;
	unsigned int width = access->action.unit;
	struct kmpi_request *request;

	if (!(access->action.flags & KMPI_RMA_LOCKLESS) || !(target->lockless_widths & width) ||
	    op < 0 || target->control || awaits_lock(target) ||
	    target->lock_state == KMPI_RMA_LOCK_REFUSED)
		return -EAGAIN;
	/* It must not overtake an accumulate in a batch, where a long stream is also cheaper. */
	if (target->batch || target->batches || target->atomics >= MAX_ATOMICS_IN_FLIGHT)
		return -EAGAIN;
	error = kmpi_atomic(kmpi_mpi_context, &place, op, width, operand_at(access, 0),
			    operand_at(access, 1), &request);
	if (error)
		return error;
	request->user[width == sizeof(uint32_t) ? NARROW_RESULT : WIDE_RESULT] =
		access->result.data.base;
	target->atomics++;
	track(target, request);
	return 0;
}

static bool has_stream(const struct kmpi_rma_target *target)
{
	return target->small_accesses >
	       (target->control ? LOCAL_SMALL_TRANSFERS : REMOTE_SMALL_TRANSFERS);
}

void kmpi_rma_transfer_recount(struct kmpi_rma_target *target)
{
	target->had_stream = has_stream(target);
	target->small_accesses = 0;
}

static bool is_better_batched(const struct kmpi_rma_access *access)
{
	struct kmpi_rma_target *target = access->target;

	if (access->remote.data.size > SMALL_BYTES)
		return false;
	/* A lock needs a message anyway, and an active target has to make a call anyway. */
	if (awaits_lock(target) || target->lock_state == KMPI_RMA_UNLOCKED)
		return true;
	target->small_accesses += !has_stream(target);
	return target->batch || target->had_stream || has_stream(target);
}

int kmpi_rma_transfer(const struct kmpi_rma_access *access)
{
	const struct kmpi_rma_target *target = access->target;

	/* Only the target knows what a dynamic window exposes. */
	if (access->remote.data.layout || target->win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		return -EAGAIN;
	if (access->action.flags & KMPI_RMA_ATOMIC)
		return start_atomic(access);
	if (is_better_batched(access))
		return -EAGAIN;
	if (!target->control)
		return move_by_engine(access);
	if (!kmpi_peer_is_polling(kmpi_mpi_context, target->peer))
		return move_by_kernel(access);
	return access->remote.data.size > SMALL_BYTES ? move_by_engine(access) : -EAGAIN;
}
