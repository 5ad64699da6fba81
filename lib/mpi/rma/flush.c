// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Completing operations, here or at their targets. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/rma/access.h"

/* One synchronisation in this many makes progress even though it has nothing to wait for. */
#define CALLS_PER_PROGRESS 64

struct count_limit {
	const unsigned int *count;
	unsigned int limit;
};

static bool is_within_limit(void *argument)
{
	const struct count_limit *wait = argument;

	return *wait->count <= wait->limit;
}

void kmpi_rma_wait_count(const unsigned int *count, unsigned int limit)
{
	if (*count > limit)
		kmpi_wait_until(kmpi_mpi_context, is_within_limit,
				&(struct count_limit){ count, limit });
}

/* A loop that polls mapped memory must serve others, and give up a processor that they need. */
void kmpi_rma_pace(struct kmpi_mpi_win *win)
{
	unsigned int calls = __atomic_load_n(&win->calls, __ATOMIC_RELAXED) + 1;

	__atomic_store_n(&win->calls, calls, __ATOMIC_RELAXED);
	if (calls % CALLS_PER_PROGRESS == 0)
		kmpi_progress(kmpi_mpi_context);
}

static bool has_lock_answer(void *argument)
{
	const struct kmpi_rma_target *target = argument;

	return target->lock_state != KMPI_RMA_LOCK_ASKED;
}

void kmpi_rma_await_lock(struct kmpi_rma_target *target)
{
	if (target->lock_state == KMPI_RMA_LOCK_WANTED)
		kmpi_rma_batch_send(target, 0);
	if (!has_lock_answer(target))
		kmpi_wait_until(kmpi_mpi_context, has_lock_answer, target);
}

void kmpi_rma_flush_start(struct kmpi_rma_target *target)
{
	kmpi_rma_transfer_flush(target);
	/* Programs flush after MPI_Win_lock to be sure that they hold the lock. */
	if (target->batch ||
	    (target->lock_state == KMPI_RMA_LOCK_WANTED && !target->win->locks_all))
		kmpi_rma_batch_send(target, 0);
	kmpi_rma_transfer_recount(target);
}

static int take_error(struct kmpi_rma_target *target)
{
	int error = target->error;

	target->error = 0;
	return error;
}

int kmpi_rma_flush_finish(struct kmpi_rma_target *target)
{
	kmpi_rma_wait_count(&target->transfers, 0);
	kmpi_rma_wait_count(&target->batches, 0);
	return take_error(target);
}

/* Programs that never flush any further expect their operations to arrive all the same. */
static void start_local_flush(struct kmpi_rma_target *target)
{
	if (target->batch)
		kmpi_rma_batch_send(target, 0);
}

static int finish_local_flush(struct kmpi_rma_target *target)
{
	kmpi_rma_wait_count(&target->transfers, 0);
	kmpi_rma_wait_count(&target->fetching_batches, 0);
	return take_error(target);
}

static bool is_idle(const struct kmpi_rma_target *target)
{
	return !target->batch && !target->batches && !target->transfers &&
	       !target->has_unflushed_puts && !target->error;
}

static void forget_idle_targets(struct kmpi_mpi_win *win)
{
	for (struct kmpi_rma_target **link = &win->busy; *link;) {
		if (is_idle(*link)) {
			(*link)->is_busy = false;
			__atomic_store_n(link, (*link)->next_busy, __ATOMIC_RELAXED);
		} else {
			link = &(*link)->next_busy;
		}
	}
}

static int flush_busy_targets(struct kmpi_mpi_win *win, bool is_local)
{
	struct kmpi_rma_target *target;
	int error = 0;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&win->busy, __ATOMIC_RELAXED))
		return 0;
	kmpi_enter(kmpi_mpi_context);
	win->walkers++;
	for (target = win->busy; target; target = target->next_busy)
		(is_local ? start_local_flush : kmpi_rma_flush_start)(target);
	for (target = win->busy; target; target = target->next_busy) {
		int failure = (is_local ? finish_local_flush : kmpi_rma_flush_finish)(target);

		error = error ? error : failure;
	}
	/* Another thread may be waiting halfway down the list. */
	if (!--win->walkers)
		forget_idle_targets(win);
	kmpi_leave(kmpi_mpi_context);
	return error;
}

int kmpi_rma_flush_all(struct kmpi_mpi_win *win)
{
	return flush_busy_targets(win, false);
}

static int flush_unmapped(struct kmpi_rma_target *target, bool is_local)
{
	int error;

	kmpi_enter(kmpi_mpi_context);
	(is_local ? start_local_flush : kmpi_rma_flush_start)(target);
	error = (is_local ? finish_local_flush : kmpi_rma_flush_finish)(target);
	kmpi_leave(kmpi_mpi_context);
	return kmpi_mpi_errno(error);
}

static inline int flush_rank(struct kmpi_mpi_win *win, int rank, bool is_local)
{
	struct kmpi_rma_target *target;

	if ((unsigned int)rank >= (unsigned int)win->target_count)
		return rank == MPI_PROC_NULL ? MPI_SUCCESS : kmpi_rma_bad_rank(win, rank);
	target = &win->targets[rank];
	if (target->lock_state == KMPI_RMA_UNLOCKED)
		return kmpi_rma_sync_error("the rank is not locked");
	if (!is_local)
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
	kmpi_rma_pace(win);
	return target->is_mapped ? MPI_SUCCESS : flush_unmapped(target, is_local);
}

static int flush_all_ranks(struct kmpi_mpi_win *win, bool is_local)
{
	if (!win->locks_all && !__atomic_load_n(&win->locks, __ATOMIC_RELAXED))
		return kmpi_rma_sync_error("no rank is locked");
	kmpi_rma_pace(win);
	return kmpi_mpi_errno(flush_busy_targets(win, is_local));
}

int kmpi_call_win_flush(int rank, struct kmpi_mpi_win *win)
{
	return flush_rank(win, rank, false);
}

int kmpi_call_win_flush_local(int rank, struct kmpi_mpi_win *win)
{
	return flush_rank(win, rank, true);
}

int kmpi_call_win_flush_all(struct kmpi_mpi_win *win)
{
	return flush_all_ranks(win, false);
}

int kmpi_call_win_flush_local_all(struct kmpi_mpi_win *win)
{
	return flush_all_ranks(win, true);
}

int kmpi_call_win_sync(struct kmpi_mpi_win *win)
{
	kmpi_rma_pace(win);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return MPI_SUCCESS;
}
