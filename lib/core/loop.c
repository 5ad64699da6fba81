// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Descriptors over epoll, and timers on a sorted list. */
#include "lib/core/loop.h"

#include <unistd.h>

int kmpi_loop_init(struct kmpi_loop *loop)
{
	*loop = (struct kmpi_loop){ .fd = epoll_create1(EPOLL_CLOEXEC) };
	kmpi_list_init(&loop->timers);
	return loop->fd < 0 ? -errno : 0;
}

void kmpi_loop_exit(struct kmpi_loop *loop)
{
	close(loop->fd);
}

static int control(struct kmpi_loop *loop, int verb, struct kmpi_watch *watch, u32 events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(loop->fd, verb, watch->fd, &event) ? -errno : 0;
}

int kmpi_watch_add(struct kmpi_loop *loop, struct kmpi_watch *watch, u32 events)
{
	return control(loop, EPOLL_CTL_ADD, watch, events);
}

int kmpi_watch_change(struct kmpi_loop *loop, struct kmpi_watch *watch, u32 events)
{
	return control(loop, EPOLL_CTL_MOD, watch, events);
}

void kmpi_watch_remove(struct kmpi_loop *loop, struct kmpi_watch *watch)
{
	control(loop, EPOLL_CTL_DEL, watch, 0);
	for (int i = 0; i < loop->batch_size; i++)
		if (loop->batch[i].data.ptr == watch)
			loop->batch[i].data.ptr = NULL;
}

void kmpi_timer_stop(struct kmpi_timer *timer)
{
	if (timer->deadline_ns)
		kmpi_list_remove(&timer->list);
	timer->deadline_ns = 0;
}

void kmpi_timer_start(struct kmpi_loop *loop, struct kmpi_timer *timer, u64 delay_ns)
{
	struct kmpi_list *before;

	kmpi_timer_stop(timer);
	timer->deadline_ns = kmpi_clock_ns() + delay_ns;
	for (before = loop->timers.prev; before != &loop->timers; before = before->prev)
		if (container_of(before, struct kmpi_timer, list)->deadline_ns <=
		    timer->deadline_ns)
			break;
	kmpi_list_prepend(before, &timer->list);
	loop->has_earlier_timer |= before == &loop->timers;
}

static struct kmpi_timer *first_timer(struct kmpi_loop *loop)
{
	if (kmpi_list_is_empty(&loop->timers))
		return NULL;
	return kmpi_list_first(&loop->timers, struct kmpi_timer, list);
}

u64 kmpi_loop_timeout_ns(struct kmpi_loop *loop, u64 limit_ns)
{
	const struct kmpi_timer *timer = first_timer(loop);
	u64 now = kmpi_clock_ns();

	loop->has_earlier_timer = false;
	if (!timer)
		return limit_ns;
	return timer->deadline_ns > now ? min(timer->deadline_ns - now, limit_ns) : 0;
}

static int run_timers(struct kmpi_loop *loop)
{
	struct kmpi_timer *timer = first_timer(loop);
	u64 now = timer ? kmpi_clock_ns() : 0;
	int count = 0;

	for (; timer && timer->deadline_ns < now; timer = first_timer(loop), count++) {
		kmpi_timer_stop(timer);
		timer->expired(timer);
	}
	return count;
}

int kmpi_loop_poll(struct kmpi_loop *loop)
{
	int count = max(epoll_wait(loop->fd, loop->batch, KMPI_LOOP_BATCH, 0), 0);

	loop->batch_size = count;
	for (int i = 0; i < count; i++) {
		struct kmpi_watch *watch = loop->batch[i].data.ptr;

		if (watch)
			watch->ready(watch, loop->batch[i].events);
	}
	loop->batch_size = 0;
	return count + run_timers(loop);
}
