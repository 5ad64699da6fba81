// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Waits on descriptors with epoll, which reports them in the order that they became ready. */
#include "tools/kmpirun/loop.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define EVENTS_AT_ONCE 64

static int epoll_fd;

void loop_init(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_fd < 0)
		err(EXIT_FAILURE, "epoll");
}

void loop_watch(struct watch *watch, int fd, void (*readable)(struct watch *watch))
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watch };

	*watch = (struct watch){ .fd = fd, .readable = readable };
	if (fcntl(fd, F_SETFL, O_NONBLOCK) || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event))
		err(EXIT_FAILURE, "epoll");
}

void loop_close(struct watch *watch)
{
	if (watch->fd < 0)
		return;
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	close(watch->fd);
	watch->fd = -1;
}

void loop_run_once(long long deadline_ms)
{
	long long left_ms = deadline_ms - loop_now_ms();
	int timeout_ms = deadline_ms ? (int)MIN(MAX(left_ms, 0), INT_MAX) : -1;
	struct epoll_event events[EVENTS_AT_ONCE];
	int count = epoll_wait(epoll_fd, events, EVENTS_AT_ONCE, timeout_ms);

	for (int i = 0; i < count; i++) {
		struct watch *watch = events[i].data.ptr;

		if (watch->fd >= 0)
			watch->readable(watch);
	}
}

long long loop_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}
