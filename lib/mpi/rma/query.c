// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a window tells about itself: hints, name, group and shared memory. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/info/info.h"
#include "lib/mpi/rma/window.h"

static const struct kmpi_mpi_hint window_hints[] = {
	{ "no_locks", "false", false },
	{ "accumulate_ordering", "rar,raw,war,waw", false },
	{ "accumulate_ops", "same_op_no_op", false },
	{ "mpi_accumulate_granularity", "0", false },
	{ "same_size", "false", false },
	{ "same_disp_unit", "false", false },
	{ "alloc_shared_noncontig", "false", false },
	{ "mpi_assert_memory_alloc_kinds", NULL, false },
	KMPI_MPI_MEMORY_KINDS_HINT,
	{ 0 },
};

int kmpi_call_win_set_info(struct kmpi_mpi_win *win, struct kmpi_mpi_info *info)
{
	return kmpi_mpi_hints_take(window_hints, info, &win->hints);
}

int kmpi_call_win_get_info(struct kmpi_mpi_win *win, struct kmpi_mpi_info **info_used)
{
	return kmpi_mpi_hints_report(window_hints, win->hints, info_used);
}

int kmpi_call_win_set_name(struct kmpi_mpi_win *win, const char *win_name)
{
	kmpi_mpi_name_set(win->name, win_name);
	return MPI_SUCCESS;
}

int kmpi_call_win_get_name(struct kmpi_mpi_win *win, char *win_name, int *resultlen)
{
	kmpi_mpi_name_get(win ? win->name : "MPI_WIN_NULL", win_name, resultlen);
	return MPI_SUCCESS;
}

int kmpi_call_win_get_group(struct kmpi_mpi_win *win, struct kmpi_mpi_group **group)
{
	return kmpi_call_comm_group(win->comm, group);
}

static int first_rank_with_memory(const struct kmpi_mpi_win *win)
{
	for (int rank = 0; rank < win->target_count; rank++)
		if (win->targets[rank].is_mapped && win->targets[rank].size)
			return rank;
	return 0;
}

int kmpi_call_win_shared_query(struct kmpi_mpi_win *win, int rank, MPI_Aint *size,
			       MPI_Count *disp_unit, void *baseptr)
{
	const struct kmpi_rma_target *target;

	if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		return kmpi_mpi_error(MPI_ERR_RMA_FLAVOR, "win is a dynamic window");
	if (rank == MPI_PROC_NULL)
		rank = first_rank_with_memory(win);
	if (rank < 0 || rank >= win->target_count)
		return kmpi_rma_bad_rank(win, rank);
	target = &win->targets[rank];
	*size = target->is_mapped ? (MPI_Aint)target->size : 0;
	*disp_unit = target->disp_unit;
	*(void **)baseptr = target->is_mapped ? kmpi_rma_pointer(target->base) : NULL;
	return MPI_SUCCESS;
}
