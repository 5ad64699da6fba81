/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Windows. An operation reaches its target by the first of these routes that can carry it:
 *
 *   loads and stores   the target's memory is mapped here (memory.c)
 *   a transfer         contiguous bytes or one integer, moved by the kernel or the engine
 *                      (transfer.c)
 *   a batch            a message of operations (batch.c), which the target's library carries out
 *                      whether or not its application is in MPI (server.c)
 *
 * Whatever changes after creation is guarded by kmpi_enter(), except the state of an epoch that
 * involves only mapped targets, which the standard's rules give to one thread at a time.
 */
#ifndef KMPI_MPI_WINDOW_H
#define KMPI_MPI_WINDOW_H

#include "lib/mpi/comm/comm.h"
#include "lib/mpi/rma/control.h"

/* Tags on a window's own communicator. */
enum kmpi_rma_tag {
	KMPI_RMA_BATCH_TAG,
	KMPI_RMA_REPLY_TAG,
	KMPI_RMA_POST_TAG
};

enum kmpi_rma_lock_state {
	KMPI_RMA_UNLOCKED,
	KMPI_RMA_LOCK_WANTED, /* the next batch will ask for it */
	KMPI_RMA_LOCK_ASKED,
	KMPI_RMA_LOCK_HELD,
	KMPI_RMA_LOCK_ASSUMED, /* there is none to release: MPI_MODE_NOCHECK, or taking it failed */
	KMPI_RMA_LOCK_REFUSED, /* after MPI_Win_lock returned, so the operations must fail */
};

/* A rank of the window, as this rank sees it when it is the origin. */
struct kmpi_rma_target {
	uintptr_t base; /* here if it is mapped, or else in its own process */
	uint64_t size;
	int64_t disp_unit;
	struct kmpi_rma_control *control; /* NULL on another node */
	bool is_mapped;
	bool is_open; /* by a lock or by MPI_Win_start */
	bool is_busy; /* on the window's list */
	uint8_t lock_kind;
	uint8_t lock_state;
	uint8_t completes_due; /* from it, as an origin */
	uint8_t lockless_widths; /* as far as this rank knows; see control.h */
	bool has_unflushed_puts;
	bool had_stream; /* of small accesses, before the last flush */
	uint8_t small_accesses; /* since then */
	int rank;
	int peer;
	uint64_t key;
	struct kmpi_rma_target *next_busy;
	struct kmpi_rma_batch *batch; /* being filled */
	struct kmpi_mpi_type *shipped_type; /* held: the one whose layout the target has */
	unsigned int batches; /* await their replies */
	unsigned int fetching_batches; /* of those, the ones that bring data */
	unsigned int transfers; /* in the engine */
	unsigned int atomics; /* of those */
	int error; /* a negative errno, for the next synchronisation to report */
	struct kmpi_mpi_win *win;
};

struct kmpi_mpi_win {
	struct kmpi_mpi_object object;
	struct kmpi_rma_target *targets;
	int target_count;
	int flavor;
	bool is_fenced; /* the last fence opened an epoch */
	bool locks_all;
	unsigned int locks; /* targets locked one by one */
	unsigned int calls; /* counts synchronisations, to pace progress */
	struct kmpi_rma_target *busy; /* those with operations since the last flush of all */
	unsigned int walkers; /* threads that are going through that list */
	unsigned int sends; /* batches and replies that have yet to leave */
	bool cannot_copy; /* the system forbids reaching into local peers */

	struct kmpi_mpi_group *access_group; /* held from start to complete */
	struct kmpi_mpi_group *exposure_group; /* held from post to wait */
	int origins_passed; /* of that group, by the wait */
	bool has_lost_origin;

	void *base;
	MPI_Aint size;
	int disp_unit;
	struct kmpi_mpi_comm *comm; /* the window's own */
	struct kmpi_rma_target *own;
	int *local_peers; /* those that share the segment, this rank included */
	int local_count;
	struct {
		void *memory;
		size_t size;
		uint64_t key;
		bool is_own; /* this rank made it */
	} segment;
	bool is_exposed;
	struct kmpi_rma_server *server; /* NULL if every origin has this rank mapped */
	void *regions; /* attached to a dynamic window, for tsearch() */

	struct kmpi_mpi_attributes attributes;
	struct kmpi_mpi_info *hints;
	char name[MPI_MAX_OBJECT_NAME];
};

static inline uint64_t kmpi_rma_tag(enum kmpi_rma_tag tag)
{
	return KMPI_MPI_OBJECT_TAGS | UINT64_C(1) << 60 | tag;
}

static inline void *kmpi_rma_pointer(uintptr_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Returns an MPI code. */
int kmpi_rma_bad_rank(const struct kmpi_mpi_win *win, int rank);

/* Whether all of these bytes of `data` lie in this rank's part of the window. */
bool kmpi_rma_exposes(const struct kmpi_mpi_win *win, const struct kmpi_data *data,
		      uint64_t position, uint64_t size);

/* Returns zero or a negative errno. */
int kmpi_rma_server_start(struct kmpi_mpi_win *win);
void kmpi_rma_server_stop(struct kmpi_mpi_win *win);

#endif
