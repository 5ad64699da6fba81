/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The lock on one rank's part of a window, for a rank of its node or for its server. */
#ifndef KMPI_MPI_RMA_LOCK_H
#define KMPI_MPI_RMA_LOCK_H

#include "lib/mpi/rma/window.h"

/* One origin's claim. One that has to wait counts itself among the waiters, and then asks again. */
struct kmpi_rma_claim {
	const struct kmpi_rma_target *target;
	int origin;
	enum kmpi_rma_lock_kind kind;
	uint64_t ticket;
	/* For MPI_Win_lock_all */
	double since, patience;
	bool is_remote, is_in_gate;
};

void kmpi_rma_lock_arrive(struct kmpi_rma_claim *claim);
bool kmpi_rma_lock_is_granted(struct kmpi_rma_claim *claim);
/* Releases the lock, and wakes those who wait for it. It needs no ticket. */
void kmpi_rma_lock_depart(const struct kmpi_rma_claim *claim);

/* Makes sure that this rank will see the death of the target, or of any origin at its lock. */
void kmpi_rma_lock_watch(const struct kmpi_rma_target *target);
/* Inside kmpi_enter(): whether one of them has died. A claim that still waits is then abandoned. */
bool kmpi_rma_lock_is_forsaken(const struct kmpi_rma_target *target);

#endif
