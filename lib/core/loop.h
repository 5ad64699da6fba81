/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Descriptors and timers. Handlers run with the context held, on the worker or in a call of the
 * application's, and must not wait. They may add, remove and free any watch or timer.
 */
#ifndef KMPI_CORE_LOOP_H
#define KMPI_CORE_LOOP_H

#include <sys/epoll.h>

#include "kmod/engine/list.h"

#define KMPI_LOOP_BATCH 32

struct kmpi_watch {
	int fd;
	void (*ready)(struct kmpi_watch *watch, u32 events);
};

/* Starts out zeroed, but for `expired`. */
struct kmpi_timer {
	void (*expired)(struct kmpi_timer *timer);
	u64 deadline_ns; /* 0 while stopped */
	struct kmpi_list list;
};

struct kmpi_loop {
	int fd;
	int batch_size;
	struct epoll_event batch[KMPI_LOOP_BATCH];
	struct kmpi_list timers; /* earliest first */
	bool has_earlier_timer; /* than a sleeper may know of */
};

int kmpi_loop_init(struct kmpi_loop *loop);
void kmpi_loop_exit(struct kmpi_loop *loop);
/* Runs what is ready or due, without waiting. Returns how many handlers ran. Not from a handler. */
int kmpi_loop_poll(struct kmpi_loop *loop);
/* The time until the next timer, at most `limit_ns`. */
u64 kmpi_loop_timeout_ns(struct kmpi_loop *loop, u64 limit_ns);

/* `events` are epoll's, level-triggered. Remove a watch before its descriptor is closed. */
int kmpi_watch_add(struct kmpi_loop *loop, struct kmpi_watch *watch, u32 events);
int kmpi_watch_change(struct kmpi_loop *loop, struct kmpi_watch *watch, u32 events);
void kmpi_watch_remove(struct kmpi_loop *loop, struct kmpi_watch *watch);

/* Fires once. Starting a running timer moves it, and stopping a stopped one does nothing. */
void kmpi_timer_start(struct kmpi_loop *loop, struct kmpi_timer *timer, u64 delay_ns);
void kmpi_timer_stop(struct kmpi_timer *timer);

#endif
