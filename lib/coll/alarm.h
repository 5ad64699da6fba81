/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * News of failed ranks. In a collective most ranks wait on survivors, and have no link to the one
 * that died. So whoever finds a dead member tells the whole job.
 */
#ifndef KMPI_COLL_ALARM_H
#define KMPI_COLL_ALARM_H

#include "lib/core/kmpi.h"

extern unsigned int kmpi_alarm_heard_count __attribute__((visibility("hidden")));

/* The process listens while any team holds a reference. */
int kmpi_alarm_get(struct kmpi_context *context);
void kmpi_alarm_put(struct kmpi_context *context);

/* Changes whenever a failure is seen or heard of. */
static inline unsigned int kmpi_alarm_failure_count(const struct kmpi_context *context)
{
	return kmpi_failure_count(context) +
	       __atomic_load_n(&kmpi_alarm_heard_count, __ATOMIC_RELAXED);
}

/* Whether the peer has failed. If that is news, it is spread. Call it inside kmpi_enter(). */
bool kmpi_alarm_check(struct kmpi_context *context, int peer);

#endif
