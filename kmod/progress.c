// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The doorbell, and the sources that ask for it. The module has no thread of its own. */
#include <linux/poll.h>
#include <linux/sched/signal.h>

#include "kmod/context.h"

/* Bounds the entries that one frame can make the engine visit in softirq. */
#define MAX_ATOMIC_REQUESTS 16384

void kmpi_context_wake(struct kmpi_context *context)
{
	/* An epoll set is always on the queue, so only this word tells whether anyone sleeps. */
	if (READ_ONCE(context->ring.shared->wants_wakeup))
		wake_up_interruptible_poll(&context->pollers, EPOLLIN | EPOLLRDNORM);
}

void kmpi_source_add(struct kmpi_context *context, struct kmpi_source *source,
		     const struct kmpi_source_ops *ops)
{
	source->ops = ops;
	source->context = context;
	source->is_signalled = 0;
	INIT_LIST_HEAD(&source->ready);
	list_add_tail(&source->all, &context->sources);
}
EXPORT_SYMBOL_GPL(kmpi_source_add);

void kmpi_source_signal(struct kmpi_source *source)
{
	struct kmpi_context *context = source->context;
	unsigned long flags;

	if (test_and_set_bit(0, &source->is_signalled))
		return;
	spin_lock_irqsave(&context->ready_lock, flags);
	list_add_tail(&source->ready, &context->ready);
	WRITE_ONCE(context->ready_count, context->ready_count + 1);
	WRITE_ONCE(context->ring.shared->needs_doorbell, 1);
	spin_unlock_irqrestore(&context->ready_lock, flags);
	/* Pairs with the owner's fence after it sets wants_wakeup. */
	smp_mb();
	kmpi_context_wake(context);
}
EXPORT_SYMBOL_GPL(kmpi_source_signal);

static void unqueue(struct kmpi_source *source)
{
	struct kmpi_context *context = source->context;

	lockdep_assert_held(&context->ready_lock);
	list_del_init(&source->ready);
	WRITE_ONCE(context->ready_count, context->ready_count - 1);
	if (!context->ready_count)
		WRITE_ONCE(context->ring.shared->needs_doorbell, 0);
}

void kmpi_source_remove(struct kmpi_source *source)
{
	spin_lock_irq(&source->context->ready_lock);
	if (!list_empty(&source->ready))
		unqueue(source);
	spin_unlock_irq(&source->context->ready_lock);
	list_del(&source->all);
}
EXPORT_SYMBOL_GPL(kmpi_source_remove);

static void run_next_source(struct kmpi_context *context)
{
	struct kmpi_source *source;

	spin_lock_irq(&context->ready_lock);
	source = list_first_entry_or_null(&context->ready, struct kmpi_source, ready);
	if (source)
		unqueue(source);
	spin_unlock_irq(&context->ready_lock);
	/* Fully ordered: progress sees what came before any signal that found the bit set. */
	if (source && test_and_clear_bit(0, &source->is_signalled))
		source->ops->progress(source);
}

static void flush(struct kmpi_context *context)
{
	if (kmpi_engine_needs_flush(&context->engine))
		kmpi_engine_flush(&context->engine);
}

void kmpi_context_progress(struct kmpi_context *context)
{
	context->engine.stats.doorbells++;
	kmpi_ring_drain_overflow(context);
	kmpi_requests_consume(context);
	flush(context);
	for (u32 count = READ_ONCE(context->ready_count); count; count--) {
		run_next_source(context);
		if (fatal_signal_pending(current))
			return;
		cond_resched();
	}
	flush(context);
	if (!list_empty(&context->ring.overflow) || kmpi_engine_needs_flush(&context->engine))
		kmpi_source_signal(&context->chores);
	if (unlikely(context->engine.is_short_of_memory))
		kmpi_progress_note_activity(context);
}

static void arm_tick(struct kmpi_context *context)
{
	context->is_ticking = true;
	mod_timer(&context->tick_timer, jiffies + msecs_to_jiffies(KMPI_TICK_MS));
}

void kmpi_progress_note_activity(struct kmpi_context *context)
{
	context->was_active = true;
	if (unlikely(!context->is_ticking))
		arm_tick(context);
}
EXPORT_SYMBOL_GPL(kmpi_progress_note_activity);

static void tick_timer_expired(struct timer_list *timer)
{
	kmpi_source_signal(&container_of(timer, struct kmpi_context, tick_timer)->ticker);
}

/* An idle context stops ticking, so that a rank which only computes is never disturbed. */
static void tick(struct kmpi_source *ticker)
{
	struct kmpi_context *context = ticker->context;
	bool needs_more = context->was_active;
	struct kmpi_source *source;

	context->is_ticking = false;
	context->was_active = false;
	kmpi_engine_tick(&context->engine);
	list_for_each_entry(source, &context->sources, all) {
		if (source->ops->tick)
			needs_more |= source->ops->tick(source);
		cond_resched();
	}
	if (needs_more)
		arm_tick(context);
	else
		kmpi_spares_trim(context);
}

/* Every doorbell does the chores: this source only asks for one. */
static void do_chores(struct kmpi_source *chores)
{
}

static const struct kmpi_source_ops chores_ops = { .progress = do_chores };
static const struct kmpi_source_ops ticker_ops = { .progress = tick };

void kmpi_progress_init(struct kmpi_context *context)
{
	spin_lock_init(&context->ready_lock);
	INIT_LIST_HEAD(&context->ready);
	INIT_LIST_HEAD(&context->sources);
	kmpi_source_add(context, &context->chores, &chores_ops);
	kmpi_source_add(context, &context->ticker, &ticker_ops);
	timer_setup(&context->tick_timer, tick_timer_expired, 0);
}

void kmpi_progress_exit(struct kmpi_context *context)
{
	timer_delete_sync(&context->tick_timer);
	kmpi_source_remove(&context->ticker);
	kmpi_source_remove(&context->chores);
	WARN_ON_ONCE(!list_empty(&context->sources));
}

bool kmpi_frame_is_atomic(struct kmpi_link *link, const struct kmpi_header *header)
{
	struct kmpi_context *context = kmpi_context_of(link->peer->engine);
	u32 size = le32_to_cpu(header->size);

	if (context->requests.running > MAX_ATOMIC_REQUESTS)
		return false;
	/* Here a table may be refused memory again and again, where a task would reclaim some. */
	if (kmpi_table_is_crowded(&context->engine.posted) ||
	    kmpi_table_is_crowded(&context->engine.unexpected))
		return false;
	/* A replay resumes a message whose bytes are already bound for the application's buffer. */
	if (link->peer->arriving_work || link->peer->arriving_message)
		return false;
	switch (header->type) {
	case KMPI_FRAME_EAGER:
		return size <= KMPI_MAX_INLINE_RECEIVE &&
		       kmpi_ring_has_inline_room(&context->ring, size);
	case KMPI_FRAME_ACK:
	case KMPI_FRAME_MATCHED:
	case KMPI_FRAME_CREDIT:
	case KMPI_FRAME_RESULT:
		return !size;
	default:
		return false;
	}
}
EXPORT_SYMBOL_GPL(kmpi_frame_is_atomic);
