/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Who holds the context. One favoured thread enters with a plain store and a load. Any other takes
 * the lock, and withdraws the favour first:
 *
 *   favoured thread               other thread, holding the lock
 *   depth = 1                     favoured = NULL
 *   (compiler barrier)            membarrier(), which acts as the favoured thread's fence
 *   acquire favoured              acquire depth, until it is 0
 *
 * The release of depth on leaving pairs with that acquire, and the release of `favoured` with the
 * acquire on entering.
 */
#ifndef KMPI_CORE_OWNER_H
#define KMPI_CORE_OWNER_H

#include "lib/core/context.h"

struct kmpi_thread {
	u32 depth;
	bool has_lock;
};

extern thread_local struct kmpi_thread kmpi_self __attribute__((tls_model("initial-exec")));

int kmpi_owner_init(struct kmpi_owner *owner);
void kmpi_owner_exit(struct kmpi_owner *owner);
void kmpi_hold_slowly(struct kmpi_context *context);
void kmpi_drop_slowly(struct kmpi_context *context);

static inline void kmpi_hold(struct kmpi_context *context)
{
	u32 depth = kmpi_self.depth;

	kmpi_poke(&kmpi_self.depth, depth + 1);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(kmpi_acquire(&context->owner.favoured) != &kmpi_self) && !depth)
		kmpi_hold_slowly(context);
}

static inline void kmpi_drop(struct kmpi_context *context)
{
	if (unlikely(kmpi_self.has_lock)) {
		kmpi_drop_slowly(context);
		return;
	}
	kmpi_poke(&context->owner.calls, context->owner.calls + 1);
	kmpi_release(&kmpi_self.depth, kmpi_self.depth - 1);
}

/* Whether a holder that is only waiting should step out for a moment. */
static inline bool kmpi_is_wanted(const struct kmpi_context *context)
{
	return kmpi_peek(&context->owner.contenders);
}

/* Leaves however deep the caller is. `for_long` also gives up the favour. Returns the depth. */
u32 kmpi_step_out(struct kmpi_context *context, bool for_long);
void kmpi_step_in(struct kmpi_context *context, u32 depth);

/* For the worker, which holds the lock: fails if a thread is inside the library. */
bool kmpi_owner_try_seize(struct kmpi_owner *owner);
bool kmpi_owner_is_inside(const struct kmpi_owner *owner);

#endif
