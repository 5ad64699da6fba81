/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* kmpirun's one event loop. */
#ifndef KMPIRUN_LOOP_H
#define KMPIRUN_LOOP_H

#include <stddef.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

struct watch {
	int fd; /* -1 once closed */
	void (*readable)(struct watch *watch);
};

void loop_init(void);
/* Takes over `fd`, and makes it nonblocking. */
void loop_watch(struct watch *watch, int fd, void (*readable)(struct watch *watch));
void loop_close(struct watch *watch);
/* Serves what is ready, waiting until `deadline_ms` at most. 0 is no deadline. */
void loop_run_once(long long deadline_ms);
long long loop_now_ms(void);

#endif
