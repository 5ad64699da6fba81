/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A rank's state. Whoever holds the context (owner.h) may use all of it. */
#ifndef KMPI_CORE_CONTEXT_H
#define KMPI_CORE_CONTEXT_H

#include <pthread.h>

#include "kmod/engine/host.h"
#include "lib/boot/launcher.h"
#include "lib/core/kmpi.h"
#include "lib/core/loop.h"
#include "lib/core/settings.h"

#define KMPI_SECRET_BYTES 32

/* For words that other threads or processes use too. */
#define kmpi_peek(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define kmpi_poke(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#define kmpi_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define kmpi_release(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)

struct kmpi_owner {
	struct kmpi_thread *favoured; /* holds the context whenever it is inside the library */
	u64 calls; /* of the application; the worker watches it */
	u32 contenders; /* threads that want the lock */
	bool can_favour, is_shared;
	u32 penalty,
		next_penalty; /* entries that take the lock before a thread is favoured again */
	u64 favoured_since;
	pthread_mutex_t lock;
	pthread_key_t exit_key;
};

enum kmpi_worker_state {
	KMPI_WORKER_WATCHING, /* on its timer */
	KMPI_WORKER_DRIVING, /* the application is away */
	KMPI_WORKER_PARKED, /* the application sleeps on the descriptors itself */
	KMPI_WORKER_STOPPING,
};

struct kmpi_worker {
	u32 urgent; /* requests, tasks, windows and sleepers that should not wait for a slow tick */
	u32 state;
	bool is_dozing; /* its timer is the slow one */
	bool is_running;
	int bell; /* an eventfd */
	pthread_t thread;
};

struct kmpi_waiting {
	struct kmpi_list asleep; /* of waiters */
	struct kmpi_list stalled; /* those whose wait is not a short one, oldest first */
	struct kmpi_waiter *sleeper; /* the one that sleeps on the descriptors */
	u64 sleeper_calls; /* owner.calls when it lay down */
	u32 spinning;
	u32 idle_polls, yields;
	long switches; /* that the thread had been through at the last look */
	bool has_processor; /* to itself, although the node is crowded */
	int bell; /* an eventfd that wakes the sleeper */
	u64 spin_ns;
};

struct kmpi_requests {
	struct kmpi_call *free;
	u32 count; /* ids in existence */
	u32 notified; /* callbacks that have yet to run */
	struct kmpi_call *ready, **ready_tail; /* their callbacks are due */
	u64 next_claim;
};

struct kmpi_lookouts {
	struct kmpi_list list;
	struct kmpi_task task;
	bool is_due;
};

struct kmpi_context {
	struct kmpi_owner owner;
	struct kmpi_requests requests;
	struct kmpi_route *routes; /* by rank */
	struct kmpi_shm *shm;
	struct kmpi_ring *ring; /* NULL without the module */
	struct kmpi_net *net; /* NULL when every peer is local */
	struct kmpi_task *tasks;
	u32 burst; /* changes at every progress step */
	bool is_leaving, is_progressing, has_deferred, task_yielded, loop_is_due, is_crowded;
	u32 event_count, event_room;
	struct kmpi_event *events;
	struct kmpi_worker worker;
	struct kmpi_waiting waiting;
	struct kmpi_engine engine;

	struct kmpi_node_memory *node;
	struct kmpi_comm *world;
	u32 next_comm_id, failures;
	struct kmpi_lookouts lookouts;
	struct kmpi_task *failure_task;
	struct kmpi_timer tick;
	struct kmpi_loop loop;
	struct kmpi_watch inspection;
	struct kmpi_job job;
	int node_name; /* what kmpi_peer_node() says of this rank */
	struct kmpi_settings settings;
	u8 secret[KMPI_SECRET_BYTES]; /* the job's */
};

/* Gives a peer up, in whichever engine serves it. `cause` ends "rank R on HOST failed: ". */
void kmpi_route_fail(struct kmpi_context *context, int peer, const char *cause);
/* The peer has a link now, whoever asked for it, and so is owed a goodbye. */
void kmpi_route_linked(struct kmpi_context *context, int peer);

/* A small dense number for a work of the library's, and the way back; NULL for a free one. */
u32 kmpi_work_id(const struct kmpi_work *work);
struct kmpi_work *kmpi_work_find(struct kmpi_context *context, u32 id);

#endif
