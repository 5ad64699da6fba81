// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Making and freeing windows. The ranks of a node share one segment: their control words, and
 * then their parts of the window if it is the library that allocates them.
 */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "lib/mpi/info/info.h"
#include "lib/mpi/rma/access.h"

/* Far more than a node holds, and little enough that no sum of sizes overflows. */
#define MAX_SEGMENT_BYTES (UINT64_C(1) << 46)

/* What each rank tells the others. It is filled in over three rounds. */
struct card {
	uint64_t size;
	int64_t disp_unit;
	uint64_t base;
	uint64_t key;
	uint64_t segment_key;
	int32_t error_class;
	int32_t allows_gaps;
};

struct creation {
	struct kmpi_mpi_win *win;
	struct card own;
	struct card *cards;
};

static bool is_allocated(const struct kmpi_mpi_win *win)
{
	return win->flavor == MPI_WIN_FLAVOR_ALLOCATE || win->flavor == MPI_WIN_FLAVOR_SHARED;
}

/* Ends a round. If any rank has met an error, all return one. */
static int share_cards(struct creation *creation, int own_error)
{
	struct kmpi_mpi_win *win = creation->win;
	int error;

	creation->own.error_class = kmpi_mpi_error_class(own_error);
	error = kmpi_coll_run(&win->comm->team, &KMPI_ALLGATHER_OF(&creation->own, creation->cards,
								   sizeof(creation->own)));
	if (own_error || error)
		return own_error ? own_error : kmpi_mpi_errno(error);
	for (int rank = 0; rank < win->target_count; rank++)
		if (creation->cards[rank].error_class)
			return kmpi_mpi_error(creation->cards[rank].error_class,
					      "rank %d could not make its part of the window",
					      rank);
	return MPI_SUCCESS;
}

static bool shares_node(const struct kmpi_rma_target *target)
{
	return target == target->win->own || kmpi_peer_is_local(kmpi_mpi_context, target->peer);
}

static void meet_targets(struct kmpi_mpi_win *win, const struct card *cards)
{
	for (int rank = 0; rank < win->target_count; rank++) {
		struct kmpi_rma_target *target = &win->targets[rank];

		target->win = win;
		target->rank = rank;
		target->peer = win->comm->group->peers[rank];
		target->size = cards[rank].size;
		target->disp_unit = cards[rank].disp_unit;
		if (shares_node(target))
			win->local_peers[win->local_count++] = target->peer;
	}
}

static int first_local_rank(const struct kmpi_mpi_win *win)
{
	return kmpi_mpi_group_rank_of(win->comm->group, win->local_peers[0]);
}

/* Returns the segment's size. Once that is attached, also points the targets into it. */
static uint64_t lay_out_segment(const struct creation *creation)
{
	struct kmpi_mpi_win *win = creation->win;
	char *control = win->segment.memory;
	size_t control_bytes = roundup(
		offsetof(struct kmpi_rma_control, origins[win->target_count]), KMPI_RMA_CACHE_LINE);
	uint64_t page = sysconf(_SC_PAGESIZE);
	uint64_t end = roundup(win->local_count * control_bytes, page);
	bool has_gaps = win->flavor == MPI_WIN_FLAVOR_ALLOCATE ||
			creation->cards[first_local_rank(win)].allows_gaps;

	for (int rank = 0; rank < win->target_count && end <= MAX_SEGMENT_BYTES; rank++) {
		struct kmpi_rma_target *target = &win->targets[rank];

		if (!shares_node(target))
			continue;
		if (control) {
			target->control = (struct kmpi_rma_control *)control;
			control += control_bytes;
			target->is_mapped = is_allocated(win) || target == win->own;
			if (target->size || !has_gaps)
				target->base = (uintptr_t)win->segment.memory + end;
		}
		if (is_allocated(win))
			end += has_gaps ? roundup(target->size, page) : target->size;
	}
	return end;
}

static int no_memory(const struct kmpi_mpi_win *win)
{
	return kmpi_mpi_error(MPI_ERR_NO_MEM, "this node has no room for a window of %zu bytes",
			      win->segment.size);
}

/* The segment is sparse, so nothing else would refuse it before its pages are touched. */
static uint64_t node_memory_bytes(void)
{
	struct sysinfo node;

	sysinfo(&node);
	return MIN((uint64_t)(node.totalram + node.totalswap) * node.mem_unit, MAX_SEGMENT_BYTES);
}

static int create_segment(struct creation *creation)
{
	struct kmpi_mpi_win *win = creation->win;

	meet_targets(win, creation->cards);
	if (win->flavor == MPI_WIN_FLAVOR_SHARED && win->local_count < win->target_count)
		return kmpi_mpi_error(MPI_ERR_RMA_SHARED, "the ranks of comm do not share memory");
	win->segment.size = lay_out_segment(creation);
	if (first_local_rank(win) != win->comm->rank)
		return MPI_SUCCESS;
	if (win->segment.size > node_memory_bytes() ||
	    kmpi_segment_create(kmpi_mpi_context, win->segment.size, &win->segment.key))
		return no_memory(win);
	win->segment.is_own = true;
	creation->own.segment_key = win->segment.key;
	return MPI_SUCCESS;
}

static int open_to_origins(struct creation *creation)
{
	struct kmpi_mpi_win *win = creation->win;
	bool is_mapped_by_all = win->local_count == win->target_count &&
				(is_allocated(win) || win->target_count == 1);
	int error = 0;

	win->segment.memory = kmpi_segment_attach(
		kmpi_mpi_context, creation->cards[first_local_rank(win)].segment_key,
		win->segment.size);
	if (!win->segment.memory)
		return no_memory(win);
	lay_out_segment(creation);
	kmpi_rma_control_init(win->own->control);
	if (is_allocated(win))
		win->base = kmpi_rma_pointer(win->own->base);
	win->own->base = (uintptr_t)win->base;
	if (!is_mapped_by_all && win->size) {
		error = kmpi_window_expose(kmpi_mpi_context, win->base, win->size, &win->own->key);
		win->is_exposed = !error;
	}
	if (!error && !is_mapped_by_all)
		error = kmpi_rma_server_start(win);
	creation->own.base = win->own->base;
	creation->own.key = win->own->key;
	return kmpi_mpi_errno(error);
}

static int check_arguments(const struct creation *creation)
{
	const struct kmpi_mpi_win *win = creation->win;

	if (win->size < 0)
		return kmpi_mpi_error(MPI_ERR_SIZE, "size is %ld, which is negative",
				      (long)win->size);
	if (win->flavor == MPI_WIN_FLAVOR_CREATE && !win->base && win->size)
		return kmpi_mpi_error(MPI_ERR_ARG, "base is a null pointer, but size is not 0");
	if (creation->own.disp_unit <= 0)
		return kmpi_mpi_error(MPI_ERR_DISP, "disp_unit is %ld, which is not positive",
				      (long)creation->own.disp_unit);
	return MPI_SUCCESS;
}

static int assemble(struct creation *creation, struct kmpi_mpi_info *info)
{
	struct kmpi_mpi_win *win = creation->win;
	int error = check_arguments(creation);

	error = share_cards(creation, error ? error : kmpi_call_win_set_info(win, info));
	if (!error)
		error = share_cards(creation, create_segment(creation));
	if (!error)
		error = share_cards(creation, open_to_origins(creation));
	for (int rank = 0; rank < win->target_count && !error; rank++) {
		if (win->targets[rank].is_mapped)
			continue;
		win->targets[rank].base = creation->cards[rank].base;
		win->targets[rank].key = creation->cards[rank].key;
	}
	return error;
}

/* Waits, so it is done before the user's reference goes. */
static void close_window(struct kmpi_mpi_win *win)
{
	kmpi_rma_server_stop(win);
	if (win->is_exposed)
		kmpi_window_conceal(kmpi_mpi_context, win->own->key);
	if (win->segment.memory)
		kmpi_segment_detach(win->segment.memory, win->segment.size);
	if (win->segment.is_own)
		kmpi_segment_destroy(kmpi_mpi_context, win->segment.key, win->segment.size);
	for (int rank = 0; rank < win->target_count; rank++)
		kmpi_mpi_object_put((struct kmpi_mpi_object *)win->targets[rank].shipped_type);
	if (win->comm)
		kmpi_mpi_object_release(&win->comm->object);
	kmpi_mpi_object_release(&win->object);
}

static void destroy_window(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_win *win = (struct kmpi_mpi_win *)object;

	tdestroy(win->regions, free);
	kmpi_mpi_info_release(win->hints);
	free(win->local_peers);
	free(win->targets);
	free(win);
}

static int allocate_window(const struct kmpi_mpi_comm *comm, struct kmpi_mpi_win **win)
{
	struct kmpi_mpi_win *made = calloc(1, sizeof(*made));
	int error = kmpi_mpi_comm_require_intra(comm);

	if (!made)
		return kmpi_mpi_errno(-ENOMEM);
	made->targets = calloc(comm->size, sizeof(*made->targets));
	made->local_peers = calloc(comm->size, sizeof(*made->local_peers));
	if (!made->targets || !made->local_peers)
		error = kmpi_mpi_errno(-ENOMEM);
	if (!error)
		error = kmpi_mpi_object_init(&made->object, KMPI_MPI_WIN, destroy_window);
	if (error) {
		destroy_window(&made->object);
		return error;
	}
	made->target_count = comm->size;
	made->own = &made->targets[comm->rank];
	*win = made;
	return MPI_SUCCESS;
}

static int create_window(int flavor, void *base, MPI_Aint size, MPI_Count disp_unit,
			 struct kmpi_mpi_info *info, struct kmpi_mpi_comm *comm,
			 struct kmpi_mpi_win **win)
{
	struct creation creation = {
		.own = { .size = size,
			 .disp_unit = disp_unit,
			 .allows_gaps = kmpi_mpi_info_has(info, "alloc_shared_noncontig", "true") },
	};
	int error = allocate_window(comm, &creation.win);

	if (!creation.win)
		return error;
	creation.win->flavor = flavor;
	creation.win->base = base;
	creation.win->size = size;
	creation.win->disp_unit = disp_unit > INT_MAX ? MPI_UNDEFINED : (int)disp_unit;
	creation.cards = calloc(comm->size, sizeof(*creation.cards));
	error = kmpi_mpi_comm_clone(comm, &creation.win->comm);
	if (!error)
		error = creation.cards ? assemble(&creation, info) : kmpi_mpi_errno(-ENOMEM);
	free(creation.cards);
	if (error)
		close_window(creation.win);
	else
		*win = creation.win;
	return error;
}

int kmpi_call_win_create(void *base, MPI_Aint size, MPI_Count disp_unit, struct kmpi_mpi_info *info,
			 struct kmpi_mpi_comm *comm, struct kmpi_mpi_win **win)
{
	return create_window(MPI_WIN_FLAVOR_CREATE, base, size, disp_unit, info, comm, win);
}

int kmpi_call_win_create_dynamic(struct kmpi_mpi_info *info, struct kmpi_mpi_comm *comm,
				 struct kmpi_mpi_win **win)
{
	return create_window(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info, comm, win);
}

static int return_base(int error, struct kmpi_mpi_win *const *win, void *baseptr)
{
	if (!error)
		*(void **)baseptr = (*win)->base;
	return error;
}

int kmpi_call_win_allocate(MPI_Aint size, MPI_Count disp_unit, struct kmpi_mpi_info *info,
			   struct kmpi_mpi_comm *comm, void *baseptr, struct kmpi_mpi_win **win)
{
	int error = create_window(MPI_WIN_FLAVOR_ALLOCATE, NULL, size, disp_unit, info, comm, win);

	return return_base(error, win, baseptr);
}

int kmpi_call_win_allocate_shared(MPI_Aint size, MPI_Count disp_unit, struct kmpi_mpi_info *info,
				  struct kmpi_mpi_comm *comm, void *baseptr,
				  struct kmpi_mpi_win **win)
{
	int error = create_window(MPI_WIN_FLAVOR_SHARED, NULL, size, disp_unit, info, comm, win);

	return return_base(error, win, baseptr);
}

static int barrier_after(int error, struct kmpi_mpi_win *win)
{
	int barrier_error = kmpi_coll_run(&win->comm->team, &KMPI_BARRIER_OF());

	return error ? error : kmpi_mpi_errno(barrier_error);
}

int kmpi_call_win_free(struct kmpi_mpi_win **win)
{
	struct kmpi_mpi_win *window = *win;
	int error;

	if (window->locks || window->locks_all || window->access_group || window->exposure_group)
		return kmpi_rma_sync_error("an epoch is still open");
	/* A delete callback may free the memory, which others reach until they too are here. */
	error = barrier_after(kmpi_mpi_errno(kmpi_rma_flush_all(window)), window);
	if (!error)
		error = kmpi_mpi_attributes_clear(&window->object);
	if (!error)
		kmpi_rma_server_stop(window);
	/* A late unlock may touch the segment until every server has stopped. */
	error = barrier_after(error, window);
	if (error)
		return error;
	close_window(window);
	*win = NULL;
	return MPI_SUCCESS;
}
