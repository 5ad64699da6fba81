// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Active-target epochs: fence, and post, start, complete and wait. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>

#include "lib/mpi/rma/access.h"

static const struct kmpi_data no_data;

int kmpi_rma_check_assert(int modes, int allowed)
{
	if (modes & ~allowed)
		return kmpi_mpi_error(MPI_ERR_ASSERT, "assert is %#x, of which %#x does not apply",
				      modes, modes & ~allowed);
	return MPI_SUCCESS;
}

int kmpi_rma_sync_error(const char *complaint)
{
	return kmpi_mpi_error(MPI_ERR_RMA_SYNC, "%s", complaint);
}

int kmpi_call_win_fence(int modes, struct kmpi_mpi_win *win)
{
	const int alone = MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
	int error = kmpi_rma_check_assert(modes, alone | MPI_MODE_NOSTORE | MPI_MODE_NOPUT |
							 MPI_MODE_NOCHECK);
	int barrier_error;

	if (error)
		return error;
	if (win->locks || win->locks_all || win->access_group || win->exposure_group)
		return kmpi_rma_sync_error("another kind of epoch is open");
	error = kmpi_rma_flush_all(win);
	barrier_error = kmpi_coll_run(&win->comm->team, &KMPI_BARRIER_OF());
	win->is_fenced = !(modes & MPI_MODE_NOSUCCEED);
	return kmpi_mpi_errno(error ? error : barrier_error);
}

static struct kmpi_rma_target *member(const struct kmpi_mpi_win *win,
				      const struct kmpi_mpi_group *group, int index)
{
	return &win->targets[kmpi_mpi_group_rank_of(win->comm->group, group->peers[index])];
}

static int hold_group(const struct kmpi_mpi_win *win, struct kmpi_mpi_group *group,
		      struct kmpi_mpi_group **holder)
{
	for (int i = 0; i < group->size; i++)
		if (kmpi_mpi_group_rank_of(win->comm->group, group->peers[i]) == MPI_UNDEFINED)
			return kmpi_mpi_error(MPI_ERR_GROUP,
					      "rank %d of group is not in the window", i);
	kmpi_mpi_object_get(&group->object);
	*holder = group;
	return MPI_SUCCESS;
}

static void drop_group(struct kmpi_mpi_group **holder)
{
	kmpi_mpi_object_put(&(*holder)->object);
	*holder = NULL;
}

static int expose_to(struct kmpi_rma_target *origin, int modes)
{
	int error = kmpi_peer_watch(kmpi_mpi_context, origin->peer);

	origin->completes_due++;
	if (error || modes & MPI_MODE_NOCHECK)
		return error;
	return kmpi_send(origin->win->comm->core, origin->rank, kmpi_rma_tag(KMPI_RMA_POST_TAG),
			 &no_data, 0);
}

/* This and the next call go on past a dead member, so that the survivors stay in step. */
int kmpi_call_win_post(struct kmpi_mpi_group *group, int modes, struct kmpi_mpi_win *win)
{
	int error =
		kmpi_rma_check_assert(modes, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);

	if (!error && win->exposure_group)
		error = kmpi_rma_sync_error("an exposure epoch is open already");
	if (!error)
		error = hold_group(win, group, &win->exposure_group);
	if (error)
		return error;
	for (int i = 0; i < group->size; i++) {
		int failure = expose_to(member(win, group, i), modes);

		error = error ?: failure;
	}
	return kmpi_mpi_errno(error);
}

int kmpi_call_win_start(struct kmpi_mpi_group *group, int modes, struct kmpi_mpi_win *win)
{
	int error = kmpi_rma_check_assert(modes, MPI_MODE_NOCHECK);

	if (!error && (win->access_group || win->locks || win->locks_all))
		error = kmpi_rma_sync_error("an access epoch is open already");
	if (!error)
		error = hold_group(win, group, &win->access_group);
	if (error)
		return error;
	for (int i = 0; i < group->size; i++) {
		struct kmpi_rma_target *target = member(win, group, i);
		int failure = 0;

		if (!(modes & MPI_MODE_NOCHECK))
			failure = kmpi_recv(win->comm->core, target->rank,
					    kmpi_rma_tag(KMPI_RMA_POST_TAG), &no_data, NULL);
		target->is_open = !failure;
		error = error ?: failure;
	}
	return kmpi_mpi_errno(error);
}

static void announce_complete(struct kmpi_rma_target *target)
{
	kmpi_rma_wait_count(&target->transfers, 0);
	if (target->control && !target->batch && !target->batches) {
		/* Pairs with the acquire in has_completed(). */
		__atomic_fetch_add(&target->control->origins[target->win->own->rank].completes, 1,
				   __ATOMIC_SEQ_CST);
		kmpi_peer_wake(kmpi_mpi_context, target->peer);
	} else {
		kmpi_rma_batch_send(target, KMPI_RMA_COMPLETE | KMPI_RMA_QUIET);
	}
	target->is_open = false;
}

int kmpi_call_win_complete(struct kmpi_mpi_win *win)
{
	const struct kmpi_mpi_group *group = win->access_group;
	int error;

	if (!group)
		return kmpi_rma_sync_error("MPI_Win_start has not been called");
	kmpi_enter(kmpi_mpi_context);
	for (int i = 0; i < group->size; i++)
		kmpi_rma_transfer_flush(member(win, group, i));
	for (int i = 0; i < group->size; i++)
		announce_complete(member(win, group, i));
	kmpi_leave(kmpi_mpi_context);
	error = kmpi_rma_flush_all(win);
	drop_group(&win->access_group);
	return kmpi_mpi_errno(error);
}

static bool has_completed(const struct kmpi_rma_target *origin)
{
	const struct kmpi_rma_control *control = origin->win->own->control;

	return __atomic_load_n(&control->origins[origin->rank].completes, __ATOMIC_ACQUIRE) ==
	       origin->completes_due;
}

/* Moves past the origins that have completed or died. */
static bool exposure_is_over(void *argument)
{
	struct kmpi_mpi_win *win = argument;
	const struct kmpi_mpi_group *group = win->exposure_group;

	for (; win->origins_passed < group->size; win->origins_passed++) {
		const struct kmpi_rma_target *origin = member(win, group, win->origins_passed);

		if (has_completed(origin))
			continue;
		if (!kmpi_failure_count(kmpi_mpi_context) ||
		    !kmpi_peer_failure(kmpi_mpi_context, origin->peer))
			return false;
		win->has_lost_origin = true;
	}
	return true;
}

static int end_exposure(struct kmpi_mpi_win *win)
{
	int error = win->has_lost_origin ? -EHOSTUNREACH : 0;

	win->origins_passed = 0;
	win->has_lost_origin = false;
	kmpi_enter(kmpi_mpi_context);
	if (!error)
		error = kmpi_rma_flush_finish(win->own);
	kmpi_leave(kmpi_mpi_context);
	drop_group(&win->exposure_group);
	return kmpi_mpi_errno(error);
}

int kmpi_call_win_wait(struct kmpi_mpi_win *win)
{
	if (!win->exposure_group)
		return kmpi_rma_sync_error("MPI_Win_post has not been called");
	kmpi_wait_until(kmpi_mpi_context, exposure_is_over, win);
	return end_exposure(win);
}

int kmpi_call_win_test(struct kmpi_mpi_win *win, int *flag)
{
	if (!win->exposure_group)
		return kmpi_rma_sync_error("MPI_Win_post has not been called");
	kmpi_progress(kmpi_mpi_context);
	*flag = exposure_is_over(win);
	return *flag ? end_exposure(win) : MPI_SUCCESS;
}
