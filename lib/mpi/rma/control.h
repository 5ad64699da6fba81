/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The words that guard one rank's part of a window. They lie in memory that its node shares, so
 * ranks there use them directly, and the rank itself does so for those elsewhere.
 */
#ifndef KMPI_MPI_RMA_CONTROL_H
#define KMPI_MPI_RMA_CONTROL_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define KMPI_RMA_CACHE_LINE 64

struct kmpi_rma_control {
	/*
	 * MPI_Win_lock: a ticket lock, granted in order of arrival. Both words count exclusive
	 * lockers in their low half and shared ones in the high half, so a carry harms neither.
	 */
	_Alignas(KMPI_RMA_CACHE_LINE) uint64_t arrivals;
	uint64_t departures;
	uint32_t waiters;

	/*
	 * Accumulates hold the mutex, and so can use vector loops. MPI_Fetch_and_op and
	 * MPI_Compare_and_swap on integers would rather be one instruction, here or in the engine.
	 * Before the first of them, its width (4 or 8) is set in `lockless_widths` under the mutex,
	 * and from then on every accumulate on such integers uses atomic instructions too.
	 */
	_Alignas(KMPI_RMA_CACHE_LINE) pthread_mutex_t mutex;
	uint32_t lockless_widths;

	/* How many calls of MPI_Win_complete have named this rank. */
	_Alignas(KMPI_RMA_CACHE_LINE) uint32_t completes;
};

static inline uint64_t kmpi_rma_lock_step(bool is_exclusive)
{
	return is_exclusive ? 1 : UINT64_C(1) << 32;
}

static inline uint64_t kmpi_rma_lock_arrive(struct kmpi_rma_control *control, bool is_exclusive)
{
	return __atomic_fetch_add(&control->arrivals, kmpi_rma_lock_step(is_exclusive),
				  __ATOMIC_SEQ_CST);
}

/* One that has to wait counts itself among the waiters, and then asks again. */
static inline bool kmpi_rma_lock_is_granted(const struct kmpi_rma_control *control,
					    bool is_exclusive, uint64_t ticket)
{
	uint64_t departures = __atomic_load_n(&control->departures, __ATOMIC_SEQ_CST);

	return is_exclusive ? departures == ticket : (uint32_t)departures == (uint32_t)ticket;
}

struct kmpi_mpi_win;
/* Releases the lock, and wakes those who wait for it. */
void kmpi_rma_lock_depart(const struct kmpi_mpi_win *win, struct kmpi_rma_control *control,
			  bool is_exclusive);
void kmpi_rma_control_init(struct kmpi_rma_control *control);

#endif
