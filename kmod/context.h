/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A context: one rank's engine, rings and links. This is also the interface for link modules.
 *
 * Whoever holds a context may call its engine. A task holds it across sleeps, copies to and from
 * the owner's memory among them, which can stall for ever. So softirq only tries to take it, other
 * users wait for a bounded time, and teardown leaves its work to the holder.
 *
 * Lock order: the context, a socket's lock, mmap_lock; and last, `ready_lock`. A socket callback
 * holds the socket's lock first, which is safe because it never waits for the context.
 */
#ifndef KMPI_CONTEXT_H
#define KMPI_CONTEXT_H

#include <linux/kref.h>
#include <linux/lockdep.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

#include "kmod/engine/liveness.h"
#include "kmod/memory.h"
#include "kmod/ring.h"
#include "kmod/spares.h"

struct kmpi_source;
struct kmpi_tcp_scratch;

/* Both run in a thread of the owner's, which holds the context. Neither may flush the engine. */
struct kmpi_source_ops {
	/* Does a bounded amount of work, and signals again if there is more. */
	void (*progress)(struct kmpi_source *source);
	/* Every KMPI_TICK_MS while the context is busy. Returns whether it needs more ticks. */
	bool (*tick)(struct kmpi_source *source);
};

#define KMPI_TICK_MS KMPI_LIVENESS_PERIOD_MS

/* Something that has work for the owner's thread from time to time: a link, or a listener. */
struct kmpi_source {
	const struct kmpi_source_ops *ops;
	struct kmpi_context *context;
	unsigned long is_signalled; /* bit 0 */
	struct list_head ready;
	struct list_head all;
};

/* A module that makes another kind of link. Its calls hold the context. */
struct kmpi_provider {
	enum kmpi_provider_kind kind;
	struct module *owner;
	/* `state` is the provider's own word in the context, NULL at first. */
	long (*call)(struct kmpi_context *context, void **state, u32 command, u64 argument);
	/* The context has ended and its links are closed. The owner's memory may be gone. */
	void (*exit)(struct kmpi_context *context, void *state);
};

/* Bits of kmpi_context.holder */
#define KMPI_HELD_BY_TASK 0x1
#define KMPI_HELD_ATOMICALLY 0x2
#define KMPI_ENDING 0x4 /* for good: nobody takes it again */

struct kmpi_context {
	/* Constant */
	struct mm_struct *mm; /* from mmgrab() */
	struct pid *owner; /* the thread group */
	kuid_t uid;
	struct net *net;
	unsigned long memlock_pages; /* RLIMIT_MEMLOCK at setup */

	struct kref references;
	u64 serial;
	struct list_head all; /* in the registry, under its mutex */
	struct kmpi_account account;
	struct kmpi_area claims[KMPI_CLAIM_CHUNKS]; /* under claims_mutex, and never replaced */
	struct mutex claims_mutex;
	wait_queue_head_t pollers;
	struct timer_list tick_timer;

	atomic_t holder;
	wait_queue_head_t contenders;
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	struct lockdep_map dep_map;
#endif

	spinlock_t ready_lock; /* guards the next two, and `needs_doorbell` in the rings */
	struct list_head ready;
	u32 ready_count;

	/* The holder's */
	bool is_ticking;
	bool was_active; /* since the last tick */
	u32 link_count;
	struct list_head sources;
	struct kmpi_source chores, ticker;
	struct kmpi_ring ring;
	struct kmpi_requests requests;
	struct kmpi_spares spares;
	struct kmpi_tcp_scratch *scratch;
	const struct kmpi_provider *providers[KMPI_PROVIDER_COUNT];
	void *provider_states[KMPI_PROVIDER_COUNT];
	struct kmpi_engine engine;
};

static inline struct kmpi_context *kmpi_context_of(struct kmpi_engine *engine)
{
	return container_of(engine, struct kmpi_context, engine);
}

static inline bool kmpi_context_has_ended(const struct kmpi_context *context)
{
	return atomic_read(&context->holder) & KMPI_ENDING;
}

/* Makes the calling process the owner of a new context. `tunables` are in range. */
struct kmpi_context *kmpi_context_create(u32 ranks, const struct kmpi_tunables *tunables);
/* Closes the links and frees the engine, now or else when the holder lets go. Never waits. */
void kmpi_context_end(struct kmpi_context *context);
void kmpi_context_get(struct kmpi_context *context);
/* May sleep. */
void kmpi_context_put(struct kmpi_context *context);

/*
 * Takes the context for a task. Returns -EINTR on a fatal signal, -ETIMEDOUT after `timeout`
 * jiffies, or -ESHUTDOWN once it has ended. Only the owner's own
 * threads may then flush the engine or otherwise touch the application's memory.
 */
int kmpi_context_hold(struct kmpi_context *context, long timeout);
void kmpi_context_release(struct kmpi_context *context);
/* The same for code that cannot sleep. Bottom halves are off from success until the release. */
bool kmpi_context_try_hold_atomic(struct kmpi_context *context);
void kmpi_context_release_atomic(struct kmpi_context *context);

/* The doorbell. The caller is a thread of the owner's, and holds the context. */
void kmpi_context_progress(struct kmpi_context *context);
/* Call after storing news in the rings and a full fence. */
void kmpi_context_wake(struct kmpi_context *context);

/* These two need the context held by a task. Nothing may signal a source during its removal. */
void kmpi_source_add(struct kmpi_context *context, struct kmpi_source *source,
		     const struct kmpi_source_ops *ops);
void kmpi_source_remove(struct kmpi_source *source);
/* From any context but NMI: has the owner run ->progress() soon. */
void kmpi_source_signal(struct kmpi_source *source);

void kmpi_progress_init(struct kmpi_context *context);
void kmpi_progress_exit(struct kmpi_context *context);
/* Notes that frames moved, so that a tick follows. The caller holds the context. */
void kmpi_progress_note_activity(struct kmpi_context *context);

/* Counts a link against the limits, or returns -EMFILE or -ENOMEM. The context is held. */
int kmpi_context_count_link(struct kmpi_context *context);
void kmpi_context_uncount_link(struct kmpi_context *context);

/*
 * Whether a frame with this header, if it is all at hand, can be received in an atomic hold, by
 * kmpi_rx_begin(), kmpi_rx_copy() and kmpi_rx_end(). Check a private copy of the header.
 */
bool kmpi_frame_is_atomic(struct kmpi_link *link, const struct kmpi_header *header);

int kmpi_provider_register(const struct kmpi_provider *provider);
/* From the provider's module exit: contexts that use it keep the module loaded. */
void kmpi_provider_unregister(const struct kmpi_provider *provider);
long kmpi_provider_call(struct kmpi_context *context, const struct kmpi_provider_call *call);
void kmpi_providers_exit(struct kmpi_context *context);

#endif
