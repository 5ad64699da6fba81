/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Progress, and sleeping when there is none. Callers hold the context, except for kmpi_nap(). */
#ifndef KMPI_CORE_PROGRESS_H
#define KMPI_CORE_PROGRESS_H

#include "lib/core/context.h"

/* A thread in a wait that has stopped spinning. */
struct kmpi_waiter {
	bool (*holds)(void *argument);
	void *argument;
	u32 is_woken;
	struct kmpi_list list;

	/* For kmpictl */
	int peer; /* that is waited for, or -1 */
	struct kmpi_request *request; /* or NULL */
	u64 since_ns; /* 0 until it is among the stalled */
	struct kmpi_list stalled;
};

/* A wake-up can be missed, so every sleep ends by itself, soon at first and then ever later. */
struct kmpi_nap {
	u64 limit_ns; /* 0 to start again with the shortest */
	u64 timeout_ns;
};

/* One budgeted round over everything. Returns 0 when nothing happened. */
int kmpi_step(struct kmpi_context *context, bool is_application);
/* Sends what waited for the end of a burst. */
void kmpi_send_deferred(struct kmpi_context *context);
/* Notes that submissions wait for the next step, or for the worker. */
void kmpi_defer(struct kmpi_context *context);

/* Asks peers and the module for wake-ups. Returns false if there is something to do already. */
bool kmpi_prepare_sleep(struct kmpi_context *context, bool is_application, struct kmpi_nap *nap);
/* Sleeps until the eventfd `bell` rings, the time is up, or if `on_loop`, the loop has work. */
void kmpi_nap(struct kmpi_context *context, const struct kmpi_nap *nap, int bell, bool on_loop);
void kmpi_end_sleep(struct kmpi_context *context);

int kmpi_waiting_init(struct kmpi_waiting *waiting);
void kmpi_waiting_exit(struct kmpi_waiting *waiting);
void kmpi_wait_for(struct kmpi_context *context, struct kmpi_request *request);
/* The application polled and found nothing: yields if others may need the processor. */
void kmpi_note_idle_poll(struct kmpi_context *context);
/* Wakes the sleeping waiters whose wait is over. */
void kmpi_wake_satisfied(struct kmpi_context *context);

#endif
