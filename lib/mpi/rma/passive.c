// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Passive-target epochs. A lock within the node is taken at once. One elsewhere is asked for with
 * the first operations, as the standard allows, which saves a round trip.
 */
#include "lib/mpi/frame/frame.h"

#include <errno.h>

#include "lib/coll/alarm.h"
#include "lib/mpi/rma/access.h"
#include "lib/mpi/rma/lock.h"

/*
 * The one lock of MPI_Win_lock that may still be ungranted. Its thread gets it before taking any
 * other, so that locks taken in a safe order are granted in that order too.
 */
static struct {
	struct kmpi_rma_target *target;
	pthread_t thread;
} deferred;

static struct kmpi_rma_claim own_claim(const struct kmpi_rma_target *target)
{
	return (struct kmpi_rma_claim){ target, target->win->own->rank, .kind = target->lock_kind };
}

static bool is_granted_or_hopeless(void *argument)
{
	struct kmpi_rma_claim *claim = argument;

	return kmpi_rma_lock_is_granted(claim) || kmpi_rma_lock_is_forsaken(claim->target);
}

/* Watching a remote holder takes a connection, which a short wait does not repay. */
static void wait_for_lock(struct kmpi_rma_claim *claim)
{
	uint32_t *waiters = &claim->target->control->waiters;

	__atomic_fetch_add(waiters, 1, __ATOMIC_SEQ_CST);
	if (!kmpi_alarm_wait_briefly(kmpi_mpi_context, is_granted_or_hopeless, claim)) {
		kmpi_rma_lock_watch(claim->target);
		kmpi_alarm_wait(kmpi_mpi_context, -1, is_granted_or_hopeless, claim);
	}
	__atomic_fetch_sub(waiters, 1, __ATOMIC_SEQ_CST);
}

static int lock_locally(struct kmpi_rma_target *target)
{
	struct kmpi_rma_claim claim = own_claim(target);

	target->lock_state = KMPI_RMA_LOCK_HELD;
	kmpi_rma_lock_arrive(&claim);
	if (kmpi_rma_lock_is_granted(&claim))
		return 0;
	wait_for_lock(&claim);
	if (kmpi_rma_lock_is_granted(&claim))
		return 0;
	target->lock_state = KMPI_RMA_LOCK_ASSUMED;
	return -EHOSTUNREACH;
}

static void set_deferred(struct kmpi_rma_target *target)
{
	deferred.thread = pthread_self();
	__atomic_store_n(&deferred.target, target, __ATOMIC_RELAXED);
}

static void settle_deferred_lock(void)
{
	struct kmpi_rma_target *target;

	if (!__atomic_load_n(&deferred.target, __ATOMIC_RELAXED))
		return;
	kmpi_enter(kmpi_mpi_context);
	target = deferred.target;
	if (target && pthread_equal(deferred.thread, pthread_self())) {
		set_deferred(NULL);
		kmpi_rma_await_lock(target);
	}
	kmpi_leave(kmpi_mpi_context);
}

static void lock_remotely(struct kmpi_rma_target *target)
{
	kmpi_enter(kmpi_mpi_context);
	kmpi_rma_mark_busy(target);
	if (deferred.target)
		kmpi_rma_await_lock(target);
	else
		set_deferred(target);
	kmpi_leave(kmpi_mpi_context);
}

static int open_epoch(struct kmpi_rma_target *target, enum kmpi_rma_lock_kind kind, int modes)
{
	target->is_open = true;
	target->lock_kind = kind;
	if (modes & MPI_MODE_NOCHECK)
		target->lock_state = KMPI_RMA_LOCK_ASSUMED;
	else if (target->control)
		return lock_locally(target);
	else
		target->lock_state = KMPI_RMA_LOCK_WANTED;
	return 0;
}

/* Comes after kmpi_rma_transfer_flush(): no message is ordered after the engine's transfers. */
static void start_unlock(struct kmpi_rma_target *target)
{
	bool is_untouched = target->lock_state == KMPI_RMA_LOCK_WANTED && target->win->locks_all;

	if (deferred.target == target)
		set_deferred(NULL);
	kmpi_rma_wait_count(&target->transfers, 0);
	if (target->control || target->lock_state == KMPI_RMA_LOCK_ASSUMED ||
	    target->lock_state == KMPI_RMA_LOCK_REFUSED || (is_untouched && !target->batch)) {
		kmpi_rma_flush_start(target);
		return;
	}
	if (target->batch || target->lock_state != KMPI_RMA_LOCK_HELD)
		kmpi_rma_batch_send(target, KMPI_RMA_UNLOCK);
	else
		kmpi_rma_batch_send(target, KMPI_RMA_UNLOCK | KMPI_RMA_QUIET);
	kmpi_rma_transfer_recount(target);
}

static void close_epoch(struct kmpi_rma_target *target)
{
	bool holds_local_lock = target->control && target->lock_state == KMPI_RMA_LOCK_HELD;
	struct kmpi_rma_claim claim = own_claim(target);

	target->is_open = false;
	target->lock_state = KMPI_RMA_UNLOCKED;
	if (holds_local_lock)
		kmpi_rma_lock_depart(&claim);
	else
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* Each step is begun for all of the targets before any is waited for. */
static int unlock_targets(struct kmpi_rma_target *targets, int count)
{
	int error = 0;

	kmpi_enter(kmpi_mpi_context);
	for (int i = 0; i < count; i++)
		kmpi_rma_transfer_flush(&targets[i]);
	for (int i = 0; i < count; i++)
		start_unlock(&targets[i]);
	for (int i = 0; i < count; i++) {
		int failure = kmpi_rma_flush_finish(&targets[i]);

		error = error ? error : failure;
		close_epoch(&targets[i]);
	}
	kmpi_leave(kmpi_mpi_context);
	return error;
}

int kmpi_call_win_lock(int lock_type, int rank, int modes, struct kmpi_mpi_win *win)
{
	struct kmpi_rma_target *target;
	int error = kmpi_rma_check_assert(modes, MPI_MODE_NOCHECK);

	if (error || rank == MPI_PROC_NULL)
		return error;
	if (lock_type != MPI_LOCK_EXCLUSIVE && lock_type != MPI_LOCK_SHARED)
		return kmpi_mpi_error(MPI_ERR_LOCKTYPE, "lock_type is %d", lock_type);
	if (rank < 0 || rank >= win->target_count)
		return kmpi_rma_bad_rank(win, rank);
	target = &win->targets[rank];
	if (target->is_open || win->access_group)
		return kmpi_rma_sync_error("an access epoch for the rank is open already");
	settle_deferred_lock();
	__atomic_fetch_add(&win->locks, 1, __ATOMIC_RELAXED);
	error = open_epoch(target,
			   lock_type == MPI_LOCK_EXCLUSIVE ? KMPI_RMA_EXCLUSIVE_LOCK :
							     KMPI_RMA_SHARED_LOCK,
			   modes);
	if (target->lock_state == KMPI_RMA_LOCK_WANTED)
		lock_remotely(target);
	return kmpi_mpi_errno(error);
}

int kmpi_call_win_unlock(int rank, struct kmpi_mpi_win *win)
{
	struct kmpi_rma_target *target;
	int error = 0;

	if (rank < 0 || rank >= win->target_count)
		return rank == MPI_PROC_NULL ? MPI_SUCCESS : kmpi_rma_bad_rank(win, rank);
	target = &win->targets[rank];
	if (target->lock_state == KMPI_RMA_UNLOCKED || win->locks_all)
		return kmpi_rma_sync_error("MPI_Win_lock has not locked the rank");
	if (target->is_mapped)
		close_epoch(target);
	else
		error = unlock_targets(target, 1);
	__atomic_fetch_sub(&win->locks, 1, __ATOMIC_RELAXED);
	kmpi_rma_pace(win);
	return kmpi_mpi_errno(error);
}

int kmpi_call_win_lock_all(int modes, struct kmpi_mpi_win *win)
{
	int error = kmpi_rma_check_assert(modes, MPI_MODE_NOCHECK);

	if (error)
		return error;
	if (win->locks_all || win->locks || win->access_group)
		return kmpi_rma_sync_error("an access epoch is open already");
	settle_deferred_lock();
	win->locks_all = true;
	for (int rank = 0; rank < win->target_count; rank++) {
		int failure = open_epoch(&win->targets[rank], KMPI_RMA_LOCK_OF_ALL, modes);

		error = error ? error : failure;
	}
	return kmpi_mpi_errno(error);
}

int kmpi_call_win_unlock_all(struct kmpi_mpi_win *win)
{
	int error;

	if (!win->locks_all)
		return kmpi_rma_sync_error("MPI_Win_lock_all has not been called");
	error = unlock_targets(win->targets, win->target_count);
	win->locks_all = false;
	kmpi_rma_pace(win);
	return kmpi_mpi_errno(error);
}
