/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The words that guard one rank's part of a window. They lie in memory that its node shares, so
 * ranks there use them directly, and the rank itself does so for those elsewhere.
 */
#ifndef KMPI_MPI_RMA_CONTROL_H
#define KMPI_MPI_RMA_CONTROL_H

#include <pthread.h>
#include <stdint.h>

#define KMPI_RMA_CACHE_LINE 64

enum kmpi_rma_lock_kind {
	KMPI_RMA_SHARED_LOCK,
	KMPI_RMA_EXCLUSIVE_LOCK,
	KMPI_RMA_LOCK_OF_ALL,
};

/* What the others can see of one origin. They need it only to tell what a dead one left undone. */
struct kmpi_rma_origin_state {
	bool is_at_lock; /* holds it, or waits for it */
	uint8_t completes; /* counts its calls of MPI_Win_complete */
};

#define KMPI_RMA_GATE_WRITER 1
#define KMPI_RMA_GATE_READER 2

struct kmpi_rma_control {
	/*
	 * MPI_Win_lock: a ticket lock, granted in order of arrival. Both words count exclusive
	 * lockers in their low half and shared ones in the high half, so a carry harms neither.
	 */
	alignas(KMPI_RMA_CACHE_LINE) uint64_t arrivals;
	uint64_t departures;
	/*
	 * MPI_Win_lock_all takes remote locks in order of use, and so could deadlock in a queue
	 * behind writers. It takes no ticket, and counts itself in here. A writer needs both.
	 */
	uint32_t gate;
	uint32_t waiters;
	/* The server's: which writer it last let a claim pass, and after how many seconds. */
	uint32_t passed_turn;
	double passed_after;

	/*
	 * Accumulates hold the mutex, and so can use vector loops. MPI_Fetch_and_op and
	 * MPI_Compare_and_swap on integers would rather be one instruction, here or in the engine.
	 * Before the first of them, its width (4 or 8) is set in `lockless_widths` under the mutex,
	 * and from then on every accumulate on such integers uses atomic instructions too.
	 */
	alignas(KMPI_RMA_CACHE_LINE) pthread_mutex_t mutex;
	uint32_t lockless_widths;

	/* By rank. Each is written by its origin, or else for it by this rank's server. */
	alignas(KMPI_RMA_CACHE_LINE) struct kmpi_rma_origin_state origins[];
};

void kmpi_rma_control_init(struct kmpi_rma_control *control);

#endif
