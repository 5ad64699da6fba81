/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One operation on a window, checked and on its way, and the routes that it can take. */
#ifndef KMPI_MPI_RMA_ACCESS_H
#define KMPI_MPI_RMA_ACCESS_H

#include "lib/mpi/datatype/datatype.h"
#include "lib/mpi/op/op.h"
#include "lib/mpi/rma/window.h"

/* Beside the codes of op.h. Its operand is the new value, and then the one to compare with. */
#define KMPI_RMA_COMPARE_SWAP (KMPI_MPI_USER_OP + 1)
/* No predefined type is larger. */
#define KMPI_RMA_MAX_UNIT 32

enum {
	KMPI_RMA_FETCHES = 1,
	KMPI_RMA_ATOMIC = 2, /* an accumulate */
	KMPI_RMA_LOCKLESS = 4, /* on one integer, whose width should become lockless */
	KMPI_RMA_HAS_LAYOUT = 8, /* in a batch: the target's bytes follow the shipped layout */
	KMPI_RMA_SHIPS_LAYOUT = 16, /* in a batch: no operation, but a piece of a layout */
};

/* What is done to each element. A put is KMPI_MPI_REPLACE, and a get fetches with KMPI_MPI_NO_OP. */
struct kmpi_rma_action {
	uint8_t op;
	uint8_t element; /* an enum kmpi_element, or KMPI_ELEMENT_COUNT */
	uint8_t unit; /* bytes that must not be split */
	uint8_t flags;
};

/* Bytes of operand that go with `size` bytes of the target. */
static inline uint64_t kmpi_rma_operand_size(struct kmpi_rma_action action, uint64_t size)
{
	if (action.op == KMPI_MPI_NO_OP)
		return 0;
	return action.op == KMPI_RMA_COMPARE_SWAP ? 2 * size : size;
}

/* 4 or 8 for integers that processors and engines can change atomically, and otherwise 0. */
static inline unsigned int kmpi_rma_integer_width(unsigned int element)
{
	if (element == KMPI_INT32 || element == KMPI_UINT32)
		return 4;
	return element == KMPI_INT64 || element == KMPI_UINT64 ? 8 : 0;
}

struct kmpi_rma_buffer {
	struct kmpi_data data;
	struct kmpi_mpi_type *type;
};

struct kmpi_rma_access {
	struct kmpi_rma_target *target;
	struct kmpi_rma_action action;
	struct kmpi_rma_buffer remote; /* from `target->base`; its size is the operation's */
	struct kmpi_rma_buffer operand;
	struct kmpi_rma_buffer result;
	struct kmpi_request *request; /* the user's, or NULL */
};

/* The user's request counts the parts of its operation that have yet to finish here. */
void kmpi_rma_request_hold(struct kmpi_request *request);
void kmpi_rma_request_drop(struct kmpi_request *request, int error);

/* memory.c */

/* A long accumulate lets others have the mutex this often. */
#define KMPI_RMA_MUTEX_BYTES (UINT64_C(256) * 1024)

/* Acts on `size` packed bytes of `target` from `position`. `operand` and `result` are packed. */
void kmpi_rma_apply(struct kmpi_rma_control *control, struct kmpi_rma_action action,
		    const struct kmpi_data *target, uint64_t position, uint64_t size,
		    const void *operand, void *result);
/* Acts on one aligned integer of a lockless width. `result` may be NULL. */
void kmpi_rma_apply_lockless(struct kmpi_rma_action action, void *integer, const void *operand,
			     void *result);
void kmpi_rma_access_mapped(const struct kmpi_rma_access *access);

/* The rest run within kmpi_enter(), may wait, and return zero or a negative errno. */

/* transfer.c */

/* -EAGAIN if the access is better off in a batch. */
int kmpi_rma_transfer(const struct kmpi_rma_access *access);
/* Counts as a transfer, which ends once the puts so far have landed. */
void kmpi_rma_transfer_flush(struct kmpi_rma_target *target);
/* At a flush or an unlock: small accesses are counted afresh. */
void kmpi_rma_transfer_recount(struct kmpi_rma_target *target);

/* batch.c */

enum {
	KMPI_RMA_LOCK = 1, /* before the batch's operations */
	KMPI_RMA_UNLOCK = 2, /* after them */
	KMPI_RMA_EXCLUSIVE = 4,
	KMPI_RMA_COMPLETE = 8, /* after them, the origin's access epoch is over */
	KMPI_RMA_QUIET = 16, /* no reply, unless it fetches */
	KMPI_RMA_NEEDS_LOCK = 32, /* it is refused unless its origin holds the lock */
	KMPI_RMA_OF_ALL = 64, /* the lock is for MPI_Win_lock_all */
};

int kmpi_rma_batch_add(const struct kmpi_rma_access *access);
/* Sends the target's batch, even an empty one, and never waits. A failure goes to the target. */
void kmpi_rma_batch_send(struct kmpi_rma_target *target, unsigned int flags);

/* flush.c */

static inline void kmpi_rma_note_error(struct kmpi_rma_target *target, int error)
{
	if (!target->error)
		target->error = error;
}

static inline void kmpi_rma_mark_busy(struct kmpi_rma_target *target)
{
	if (target->is_busy)
		return;
	target->is_busy = true;
	target->next_busy = target->win->busy;
	__atomic_store_n(&target->win->busy, target, __ATOMIC_RELAXED);
}

/* Waits until a count, which callbacks lower, is at most `limit`. */
void kmpi_rma_wait_count(const unsigned int *count, unsigned int limit);
/* Has the target's lock, which is wanted or asked for, granted. */
void kmpi_rma_await_lock(struct kmpi_rma_target *target);
/* Sends off what a flush needs. Then, kmpi_rma_flush_finish() waits, and takes the error. */
void kmpi_rma_flush_start(struct kmpi_rma_target *target);
int kmpi_rma_flush_finish(struct kmpi_rma_target *target);
/* These two enter the library themselves. */
int kmpi_rma_flush_all(struct kmpi_mpi_win *win);
void kmpi_rma_pace(struct kmpi_mpi_win *win);

/* Each returns an MPI code. */
int kmpi_rma_check_assert(int modes, int allowed);
int kmpi_rma_sync_error(const char *complaint);

#endif
