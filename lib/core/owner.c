// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Passing the context between threads. The rare side pays. */
#include "lib/core/owner.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/core/progress.h"
#include "lib/core/worker.h"

/* A favour that served fewer calls than this did not pay for its withdrawal. */
#define WORTHWHILE_CALLS 48
#define MAX_PENALTY 8192

thread_local struct kmpi_thread kmpi_self;

static long membarrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0);
}

static void forget_thread(void *argument)
{
	struct kmpi_owner *owner = argument;

	__atomic_fetch_add(&owner->contenders, 1, __ATOMIC_RELAXED);
	pthread_mutex_lock(&owner->lock);
	if (kmpi_peek(&owner->favoured) == &kmpi_self)
		kmpi_release(&owner->favoured, NULL);
	pthread_mutex_unlock(&owner->lock);
	__atomic_fetch_sub(&owner->contenders, 1, __ATOMIC_RELAXED);
}

int kmpi_owner_init(struct kmpi_owner *owner)
{
	*owner = (struct kmpi_owner){
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.can_favour = !membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED),
	};
	return -pthread_key_create(&owner->exit_key, forget_thread);
}

void kmpi_owner_exit(struct kmpi_owner *owner)
{
	pthread_key_delete(owner->exit_key);
}

static void withdraw_favour(struct kmpi_owner *owner)
{
	kmpi_poke(&owner->favoured, NULL);
	membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

bool kmpi_owner_is_inside(const struct kmpi_owner *owner)
{
	const struct kmpi_thread *favoured = kmpi_acquire(&owner->favoured);

	return favoured && kmpi_acquire(&favoured->depth);
}

bool kmpi_owner_try_seize(struct kmpi_owner *owner)
{
	struct kmpi_thread *favoured = kmpi_acquire(&owner->favoured);

	if (!favoured)
		return true;
	withdraw_favour(owner);
	if (!kmpi_acquire(&favoured->depth))
		return true;
	kmpi_release(&owner->favoured, favoured);
	return false;
}

/* Threads that really run side by side settle on the plain lock. */
static void seize(struct kmpi_owner *owner, const struct kmpi_thread *favoured)
{
	withdraw_favour(owner);
	while (kmpi_acquire(&favoured->depth))
		sched_yield();
	owner->is_shared = true;
	if (owner->calls - owner->favoured_since >= WORTHWHILE_CALLS)
		owner->next_penalty = 0;
	else
		owner->next_penalty = min(2 * owner->next_penalty + 4, (u32)MAX_PENALTY);
	owner->penalty = owner->next_penalty;
}

/* Sleeping waiters are woken when the lock is dropped, so nobody skips it while there are any. */
static bool may_favour(struct kmpi_context *context)
{
	struct kmpi_owner *owner = &context->owner;

	if (owner->penalty) {
		owner->penalty--;
		return false;
	}
	return owner->can_favour && kmpi_list_is_empty(&context->waiting.asleep) &&
	       (pthread_getspecific(owner->exit_key) ||
		!pthread_setspecific(owner->exit_key, owner));
}

void kmpi_hold_slowly(struct kmpi_context *context)
{
	struct kmpi_owner *owner = &context->owner;
	struct kmpi_thread *favoured;

	kmpi_release(&kmpi_self.depth, 0);
	__atomic_fetch_add(&owner->contenders, 1, __ATOMIC_RELAXED);
	pthread_mutex_lock(&owner->lock);
	favoured = kmpi_acquire(&owner->favoured);
	if (favoured && favoured != &kmpi_self)
		seize(owner, favoured);
	__atomic_fetch_sub(&owner->contenders, 1, __ATOMIC_RELAXED);
	kmpi_poke(&kmpi_self.depth, 1);
	kmpi_worker_recall(context);
	kmpi_self.has_lock = !may_favour(context);
	kmpi_release(&owner->favoured, kmpi_self.has_lock ? NULL : &kmpi_self);
	if (kmpi_self.has_lock)
		return;
	owner->favoured_since = owner->calls;
	pthread_mutex_unlock(&owner->lock);
}

void kmpi_drop_slowly(struct kmpi_context *context)
{
	if (kmpi_self.depth > 1) {
		kmpi_poke(&kmpi_self.depth, kmpi_self.depth - 1);
		return;
	}
	kmpi_wake_satisfied(context);
	kmpi_poke(&context->owner.calls, context->owner.calls + 1);
	kmpi_poke(&kmpi_self.depth, 0);
	kmpi_self.has_lock = false;
	pthread_mutex_unlock(&context->owner.lock);
}

u32 kmpi_step_out(struct kmpi_context *context, bool for_long)
{
	struct kmpi_owner *owner = &context->owner;
	u32 depth = kmpi_self.depth;
	bool was_favoured = !kmpi_self.has_lock;

	kmpi_poke(&kmpi_self.depth, 1);
	kmpi_drop(context);
	if (for_long && was_favoured) {
		pthread_mutex_lock(&owner->lock);
		if (kmpi_peek(&owner->favoured) == &kmpi_self)
			kmpi_release(&owner->favoured, NULL);
		pthread_mutex_unlock(&owner->lock);
	}
	return depth;
}

void kmpi_step_in(struct kmpi_context *context, u32 depth)
{
	kmpi_hold(context);
	kmpi_poke(&kmpi_self.depth, depth);
}

void kmpi_enter(struct kmpi_context *context)
{
	kmpi_hold(context);
}

void kmpi_leave(struct kmpi_context *context)
{
	kmpi_drop(context);
}
