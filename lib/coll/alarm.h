/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * News of failed ranks. In a collective most ranks wait on survivors, and have no link to the one
 * that died. So whoever finds a dead member tells the whole job.
 */
#ifndef KMPI_COLL_ALARM_H
#define KMPI_COLL_ALARM_H

#include "lib/core/kmpi.h"

extern unsigned int kmpi_alarm_heard_count __attribute__((visibility("hidden")));

/* While a reference is held, as by each team, this rank announces the deaths that it sees. */
int kmpi_alarm_get(struct kmpi_context *context);
void kmpi_alarm_put(struct kmpi_context *context);

/*
 * A wildcard receive slows every other message a little, so a rank listens only during a wait that
 * has grown long. This is such a wait, for one that polls. It starts out as zeroes.
 */
struct kmpi_alarm_vigil {
	uint64_t since_ms;
	bool is_listening;
};

/* Called at each poll. */
void kmpi_alarm_vigil_keep(struct kmpi_context *context, struct kmpi_alarm_vigil *vigil);
/* Leaves it ready for another wait. */
void kmpi_alarm_vigil_end(struct kmpi_context *context, struct kmpi_alarm_vigil *vigil);

/* Waits until it is over, and returns true, or until the wait has grown long. */
bool kmpi_alarm_wait_briefly(struct kmpi_context *context, bool (*is_over)(void *argument),
			     void *argument);
/* Waits as kmpi_wait_for_peer() does, and listens if that grows long. */
void kmpi_alarm_wait(struct kmpi_context *context, int peer, bool (*is_over)(void *argument),
		     void *argument);

/* Changes whenever a failure is seen or heard of. */
static inline unsigned int kmpi_alarm_failure_count(const struct kmpi_context *context)
{
	return kmpi_failure_count(context) +
	       __atomic_load_n(&kmpi_alarm_heard_count, __ATOMIC_RELAXED);
}

/* Whether the peer has failed. If that is news, it is spread. Call it inside kmpi_enter(). */
bool kmpi_alarm_check(struct kmpi_context *context, int peer);

#endif
