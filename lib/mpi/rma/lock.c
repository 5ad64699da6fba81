// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Taking and releasing the lock words of control.h. */
#include "lib/mpi/frame/frame.h"

#include <sys/param.h>

#include "lib/coll/alarm.h"
#include "lib/mpi/rma/lock.h"

#define PATIENCE_SECONDS 1.0

static uint64_t step_of(const struct kmpi_rma_claim *claim)
{
	return claim->kind == KMPI_RMA_EXCLUSIVE_LOCK ? 1 : UINT64_C(1) << 32;
}

static void set_at_lock(const struct kmpi_rma_claim *claim, bool is_at_lock)
{
	__atomic_store_n(&claim->target->control->origins[claim->origin].is_at_lock, is_at_lock,
			 __ATOMIC_RELAXED);
}

void kmpi_rma_lock_arrive(struct kmpi_rma_claim *claim)
{
	struct kmpi_rma_control *control = claim->target->control;

	set_at_lock(claim, true);
	if (claim->kind == KMPI_RMA_LOCK_OF_ALL)
		claim->ticket = __atomic_load_n(&control->arrivals, __ATOMIC_SEQ_CST);
	else
		claim->ticket =
			__atomic_fetch_add(&control->arrivals, step_of(claim), __ATOMIC_SEQ_CST);
}

/* Only the writer whose turn it is can have shut the gate, so it may ask twice. */
static bool shut_gate(struct kmpi_rma_control *control)
{
	uint32_t gate = 0;

	return __atomic_compare_exchange_n(&control->gate, &gate, KMPI_RMA_GATE_WRITER, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) ||
	       gate & KMPI_RMA_GATE_WRITER;
}

/*
 * Only a remote claim comes out of order, and so can close a cycle. Each that passes the same
 * writer has waited twice as long, so that long epochs cannot starve it.
 */
static bool may_pass(struct kmpi_rma_claim *claim, uint32_t turn)
{
	struct kmpi_rma_control *control = claim->target->control;

	if (!claim->is_remote)
		return false;
	if (!claim->patience) {
		claim->since = kmpi_call_wtime();
		claim->patience = control->passed_turn == turn ? 2 * control->passed_after : 0;
		claim->patience = MAX(claim->patience, PATIENCE_SECONDS);
	}
	if (kmpi_call_wtime() - claim->since < claim->patience)
		return false;
	control->passed_turn = turn;
	control->passed_after = claim->patience;
	return true;
}

/* It lets the writers that came first go first, unless they may be waiting for this very rank. */
static bool enter_gate(struct kmpi_rma_claim *claim, uint64_t departures)
{
	uint32_t *gate = &claim->target->control->gate;

	if (!claim->is_in_gate) {
		if ((int32_t)(departures - claim->ticket) < 0 &&
		    !may_pass(claim, (uint32_t)departures))
			return false;
		__atomic_fetch_add(gate, KMPI_RMA_GATE_READER, __ATOMIC_SEQ_CST);
		claim->is_in_gate = true;
	}
	return !(__atomic_load_n(gate, __ATOMIC_SEQ_CST) & KMPI_RMA_GATE_WRITER);
}

bool kmpi_rma_lock_is_granted(struct kmpi_rma_claim *claim)
{
	struct kmpi_rma_control *control = claim->target->control;
	uint64_t departures = __atomic_load_n(&control->departures, __ATOMIC_SEQ_CST);

	if (claim->kind == KMPI_RMA_LOCK_OF_ALL)
		return enter_gate(claim, departures);
	if (claim->kind == KMPI_RMA_SHARED_LOCK)
		return (uint32_t)departures == (uint32_t)claim->ticket;
	return departures == claim->ticket && shut_gate(control);
}

void kmpi_rma_lock_depart(const struct kmpi_rma_claim *claim)
{
	struct kmpi_rma_control *control = claim->target->control;
	const struct kmpi_mpi_win *win = claim->target->win;

	if (claim->kind != KMPI_RMA_SHARED_LOCK)
		__atomic_fetch_sub(&control->gate,
				   claim->kind == KMPI_RMA_LOCK_OF_ALL ? KMPI_RMA_GATE_READER :
									 KMPI_RMA_GATE_WRITER,
				   __ATOMIC_SEQ_CST);
	if (claim->kind != KMPI_RMA_LOCK_OF_ALL)
		__atomic_fetch_add(&control->departures, step_of(claim), __ATOMIC_SEQ_CST);
	set_at_lock(claim, false);
	if (!__atomic_load_n(&control->waiters, __ATOMIC_SEQ_CST))
		return;
	for (int i = 0; i < win->local_count; i++)
		kmpi_peer_wake(kmpi_mpi_context, win->local_peers[i]);
}

static bool is_at_lock(const struct kmpi_rma_target *target, int origin)
{
	return __atomic_load_n(&target->control->origins[origin].is_at_lock, __ATOMIC_RELAXED);
}

void kmpi_rma_lock_watch(const struct kmpi_rma_target *target)
{
	const struct kmpi_mpi_win *win = target->win;

	for (int rank = 0; rank < win->target_count; rank++)
		if (is_at_lock(target, rank) || rank == target->rank)
			kmpi_peer_watch(kmpi_mpi_context, win->targets[rank].peer);
}

bool kmpi_rma_lock_is_forsaken(const struct kmpi_rma_target *target)
{
	const struct kmpi_mpi_win *win = target->win;

	if (!kmpi_alarm_failure_count(kmpi_mpi_context))
		return false;
	/* Without the target, nobody releases the lock for origins on other nodes. */
	if (kmpi_alarm_check(kmpi_mpi_context, target->peer))
		return true;
	for (int rank = 0; rank < win->target_count; rank++)
		if (is_at_lock(target, rank) &&
		    kmpi_alarm_check(kmpi_mpi_context, win->targets[rank].peer))
			return true;
	return false;
}
