// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A context's life, and who holds it. */
#include <linux/cred.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "kmod/context.h"
#include "kmod/registry.h"
#include "kmod/tcp/tcp.h"

/* A link keeps a socket alive that no descriptor limit counts. */
#define LINK_CHARGE_BYTES SZ_16K

static void init_holding(struct kmpi_context *context)
{
	static struct lock_class_key key;

	kref_init(&context->references);
	mutex_init(&context->claims_mutex);
	init_waitqueue_head(&context->pollers);
	init_waitqueue_head(&context->contenders);
	lockdep_init_map(&context->dep_map, "kmpi_context", &key, 0);
}

static void record_owner(struct kmpi_context *context)
{
	context->mm = current->mm;
	mmgrab(context->mm);
	context->owner = get_pid(task_tgid(current));
	context->uid = current_uid();
	context->net = get_net(current->nsproxy->net_ns);
	context->memlock_pages = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
}

struct kmpi_context *kmpi_context_create(u32 ranks, const struct kmpi_tunables *tunables)
{
	struct kmpi_context *context = kzalloc(sizeof(*context), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	u64 secret[2] = { get_random_u64(), get_random_u64() };
	int error;

	if (!context)
		return ERR_PTR(-ENOMEM);
	error = kmpi_account_init(&context->account, tunables);
	if (error)
		goto free_context;
	error = kmpi_ring_init(context);
	if (error)
		goto exit_account;
	error = kmpi_engine_init(&context->engine, ranks, tunables, secret);
	if (error)
		goto exit_ring;
	init_holding(context);
	record_owner(context);
	kmpi_progress_init(context);
	kmpi_registry_add(context);
	return context;

exit_ring:
	kmpi_spares_trim(context);
	kmpi_area_exit(&context->account, &context->ring.area);
exit_account:
	kmpi_account_exit(&context->account);
free_context:
	kfree(context);
	return ERR_PTR(error);
}

static void free_context(struct kref *references)
{
	struct kmpi_context *context = container_of(references, struct kmpi_context, references);

	for (unsigned int chunk = 0; chunk < KMPI_CLAIM_CHUNKS; chunk++)
		kmpi_area_exit(&context->account, &context->claims[chunk]);
	kmpi_area_exit(&context->account, &context->ring.area);
	kmpi_account_exit(&context->account);
	put_net(context->net);
	put_pid(context->owner);
	mmdrop(context->mm);
	kfree(context);
}

void kmpi_context_get(struct kmpi_context *context)
{
	kref_get(&context->references);
}
EXPORT_SYMBOL_GPL(kmpi_context_get);

void kmpi_context_put(struct kmpi_context *context)
{
	kref_put(&context->references, free_context);
}
EXPORT_SYMBOL_GPL(kmpi_context_put);

/* Runs once, with KMPI_ENDING set and no holder left. */
static void tear_down(struct kmpi_context *context)
{
	kmpi_engine_exit(&context->engine);
	kmpi_providers_exit(context);
	kmpi_progress_exit(context);
	kmpi_ring_discard(context);
	kmpi_requests_exit(context);
	kmpi_tcp_free_scratch(context);
	kmpi_spares_trim(context);
	kmpi_registry_remove(context);
}

void kmpi_context_end(struct kmpi_context *context)
{
	int holder = atomic_fetch_or(KMPI_ENDING, &context->holder);

	if (holder & KMPI_ENDING)
		return;
	wake_up_all(&context->contenders);
	wake_up_all(&context->pollers);
	if (holder & KMPI_HELD_BY_TASK)
		return;
	atomic_cond_read_acquire(&context->holder, !(VAL & KMPI_HELD_ATOMICALLY));
	/* A softirq that has just let go may still be waking the pollers; its link's close waits. */
	tear_down(context);
}

static bool is_worth_a_try(struct kmpi_context *context)
{
	return atomic_read(&context->holder) != KMPI_HELD_BY_TASK;
}

/* Sleeps while a task holds the context, and spins while softirq does. */
static int contend(struct kmpi_context *context, long timeout)
{
	for (;;) {
		int holder = atomic_cmpxchg_acquire(&context->holder, 0, KMPI_HELD_BY_TASK);

		if (!holder)
			return 0;
		if (holder & KMPI_ENDING)
			return -ESHUTDOWN;
		if (fatal_signal_pending(current))
			return -EINTR;
		if (!timeout)
			return -ETIMEDOUT;
		if (holder & KMPI_HELD_ATOMICALLY) {
			cpu_relax();
			cond_resched();
			continue;
		}
		timeout = wait_event_killable_timeout(context->contenders, is_worth_a_try(context),
						      timeout);
	}
}

int kmpi_context_hold(struct kmpi_context *context, long timeout)
{
	int error;

	lock_acquire_exclusive(&context->dep_map, 0, !timeout, NULL, _RET_IP_);
	error = contend(context, timeout);
	if (error)
		lock_release(&context->dep_map, _RET_IP_);
	return error;
}
EXPORT_SYMBOL_GPL(kmpi_context_hold);

/* Returns the holder's word as it was. Its full fence serves both kinds of waiter. */
static int let_go(struct kmpi_context *context, int hold)
{
	bool has_news = context->ring.has_news;
	int holder;

	context->ring.has_news = false;
	holder = atomic_fetch_sub(hold, &context->holder);
	if (has_news)
		kmpi_context_wake(context);
	return holder;
}

void kmpi_context_release(struct kmpi_context *context)
{
	lock_release(&context->dep_map, _RET_IP_);
	if (unlikely(let_go(context, KMPI_HELD_BY_TASK) & KMPI_ENDING))
		tear_down(context);
	/* The fence in let_go() pairs with the one in wait_event_killable_timeout(). */
	else if (waitqueue_active(&context->contenders))
		wake_up_all(&context->contenders);
}
EXPORT_SYMBOL_GPL(kmpi_context_release);

bool kmpi_context_try_hold_atomic(struct kmpi_context *context)
{
	local_bh_disable();
	if (!atomic_cmpxchg_acquire(&context->holder, 0, KMPI_HELD_ATOMICALLY))
		return true;
	local_bh_enable();
	return false;
}
EXPORT_SYMBOL_GPL(kmpi_context_try_hold_atomic);

void kmpi_context_release_atomic(struct kmpi_context *context)
{
	if (kmpi_engine_needs_flush(&context->engine))
		kmpi_source_signal(&context->chores);
	let_go(context, KMPI_HELD_ATOMICALLY);
	local_bh_enable();
}
EXPORT_SYMBOL_GPL(kmpi_context_release_atomic);

int kmpi_context_count_link(struct kmpi_context *context)
{
	/* Each link ends in events, which must not pile up behind a ring that nobody reads. */
	if (context->link_count + context->ring.late_events >= context->engine.tunables.max_links)
		return -EMFILE;
	if (!kmpi_account_charge(&context->account, LINK_CHARGE_BYTES))
		return -ENOMEM;
	WRITE_ONCE(context->link_count, context->link_count + 1);
	return 0;
}
EXPORT_SYMBOL_GPL(kmpi_context_count_link);

void kmpi_context_uncount_link(struct kmpi_context *context)
{
	WRITE_ONCE(context->link_count, context->link_count - 1);
	kmpi_account_uncharge(&context->account, LINK_CHARGE_BYTES);
}
EXPORT_SYMBOL_GPL(kmpi_context_uncount_link);
