// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Waits: spin, then yield, then sleep. One sleeper watches the descriptors. Other threads sleep
 * on a futex each, and whoever makes progress wakes those whose wait is over.
 */
#include <linux/futex.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/boot/net.h"
#include "lib/core/cpu.h"
#include "lib/core/owner.h"
#include "lib/core/progress.h"
#include "lib/core/worker.h"
#include "lib/link/shm.h"

#define POLLS_PER_CLOCK 64
/* After this long, the rank that is waited for may need this very processor. */
#define YIELD_AFTER_NS (60 * NSEC_PER_USEC)
/* How many fruitless polls of the application's own pass between yields. */
#define LONE_IDLE_POLLS 4096
#define SHARED_IDLE_POLLS 16
#define YIELDS_PER_LOOK 32
#define LOOP_EVERY_NS (100 * NSEC_PER_USEC)

struct patience {
	u32 polls;
	u64 since_ns, loop_ns;
	struct kmpi_nap nap;
	bool is_drowsy, others_are_active;
};

int kmpi_waiting_init(struct kmpi_waiting *waiting)
{
	kmpi_list_init(&waiting->asleep);
	kmpi_list_init(&waiting->stalled);
	waiting->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return waiting->bell < 0 ? -errno : 0;
}

void kmpi_waiting_exit(struct kmpi_waiting *waiting)
{
	close(waiting->bell);
}

static bool has_application_task(const struct kmpi_context *context)
{
	for (const struct kmpi_task *task = context->tasks; task; task = task->next)
		if (task->flags & KMPI_TASK_APPLICATION)
			return true;
	return false;
}

void kmpi_wake_satisfied(struct kmpi_context *context)
{
	struct kmpi_waiting *waiting = &context->waiting;
	bool needs_thread;

	if (likely(kmpi_list_is_empty(&waiting->asleep)))
		return;
	needs_thread =
		context->worker.state == KMPI_WORKER_DRIVING && has_application_task(context);
	kmpi_list_for_each(entry, &waiting->asleep) {
		struct kmpi_waiter *waiter = container_of(entry, struct kmpi_waiter, list);

		if (!needs_thread && !waiter->holds(waiter->argument))
			continue;
		needs_thread = false;
		kmpi_list_remove(&waiter->list);
		kmpi_poke(&waiter->is_woken, 1);
		if (waiter == waiting->sleeper)
			eventfd_write(waiting->bell, 1);
		else
			syscall(SYS_futex, &waiter->is_woken, FUTEX_WAKE_PRIVATE, 1);
	}
}

/* On a crowded node most ranks may be idle. Yields that switch to nobody are what shows that. */
static void note_yield(struct kmpi_waiting *waiting)
{
	struct rusage usage;

	if (!waiting->has_processor && ++waiting->yields % YIELDS_PER_LOOK)
		return;
	getrusage(RUSAGE_THREAD, &usage);
	waiting->has_processor = usage.ru_nivcsw == waiting->switches;
	waiting->switches = usage.ru_nivcsw;
}

static void let_others_run(struct kmpi_context *context)
{
	u32 depth;

	if (!context->owner.is_shared && !kmpi_is_wanted(context)) {
		sched_yield();
		if (context->is_crowded)
			note_yield(&context->waiting);
		return;
	}
	depth = kmpi_step_out(context, true);
	sched_yield();
	kmpi_step_in(context, depth);
	context->waiting.has_processor = false;
}

/* The worker takes over the descriptors once the other threads have left. */
static void follow(struct kmpi_context *context, struct kmpi_waiter *waiter)
{
	u32 depth;

	kmpi_worker_urge(&context->worker);
	depth = kmpi_step_out(context, true);
	syscall(SYS_futex, &waiter->is_woken, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 1, 0 });
	kmpi_step_in(context, depth);
	kmpi_worker_relax(&context->worker);
}

static void sleep_on_descriptors(struct kmpi_context *context, struct kmpi_waiter *waiter,
				 struct patience *patience)
{
	struct kmpi_waiting *waiting = &context->waiting;
	u32 depth;

	waiting->sleeper = waiter;
	waiting->sleeper_calls = context->owner.calls + 1;
	depth = kmpi_step_out(context, true);
	kmpi_nap(context, &patience->nap, waiting->bell, true);
	kmpi_step_in(context, depth);
	waiting->sleeper = NULL;
	patience->others_are_active = context->owner.calls != waiting->sleeper_calls;
	kmpi_end_sleep(context);
}

/* While other threads make calls, being woken for each of their messages would only slow them. */
static void doze(struct kmpi_context *context, struct kmpi_waiter *waiter,
		 struct patience *patience)
{
	struct kmpi_waiting *waiting = &context->waiting;
	bool follows = waiting->sleeper || patience->others_are_active;

	if (!follows && !kmpi_prepare_sleep(context, true, &patience->nap))
		return;
	if (waiter->holds(waiter->argument)) {
		if (!follows)
			kmpi_end_sleep(context);
		return;
	}
	waiter->is_woken = 0;
	kmpi_list_append(&waiting->asleep, &waiter->list);
	waiting->spinning--;
	patience->others_are_active = false;
	if (follows)
		follow(context, waiter);
	else
		sleep_on_descriptors(context, waiter, patience);
	waiting->spinning++;
	kmpi_list_remove(&waiter->list);
	/* It went back in by the lock, as one of the sleepers. Now it may be favoured again. */
	if (!context->owner.is_shared)
		kmpi_step_in(context, kmpi_step_out(context, false));
}

static void idle(struct kmpi_context *context, struct kmpi_waiter *waiter,
		 struct patience *patience)
{
	bool must_yield = (context->is_crowded && !context->waiting.has_processor) ||
			  context->waiting.spinning > 1;
	u64 now;

	patience->is_drowsy |= context->net && kmpi_net_is_backlogged(context->net);
	if (!must_yield && ++patience->polls % POLLS_PER_CLOCK && !patience->is_drowsy) {
		kmpi_cpu_relax();
		kmpi_cpu_relax();
		return;
	}
	now = kmpi_clock_ns();
	if (!patience->since_ns) {
		patience->since_ns = now;
		patience->loop_ns = now;
	}
	if (!waiter->since_ns) {
		waiter->since_ns = now;
		kmpi_list_append(&context->waiting.stalled, &waiter->stalled);
		kmpi_shm_set_waiting(context->shm, true);
	}
	patience->is_drowsy |= now - patience->since_ns >= context->waiting.spin_ns;
	if (patience->is_drowsy) {
		doze(context, waiter, patience);
		return;
	}
	if (now - patience->loop_ns >= LOOP_EVERY_NS) {
		patience->loop_ns = now;
		kmpi_poke(&context->loop_is_due, true);
	}
	if (must_yield || context->is_crowded || context->owner.is_shared ||
	    now - patience->since_ns >= YIELD_AFTER_NS)
		let_others_run(context);
}

static bool is_done(void *request)
{
	return ((struct kmpi_request *)request)->done;
}

static inline __attribute__((always_inline)) void
wait_until(struct kmpi_context *context, int peer, bool (*holds)(void *argument), void *argument)
{
	struct patience patience = {};
	struct kmpi_waiter waiter;

	waiter.holds = holds;
	waiter.argument = argument;
	waiter.peer = peer;
	waiter.request = holds == is_done ? argument : NULL;
	waiter.since_ns = 0;
	context->waiting.spinning++;
	while (!holds(argument)) {
		int count = kmpi_step(context, true);

		if (holds(argument))
			break;
		if (count)
			patience = (struct patience){};
		if (unlikely(kmpi_is_wanted(context)))
			let_others_run(context);
		else if (!count)
			idle(context, &waiter, &patience);
	}
	context->waiting.spinning--;
	if (waiter.since_ns) {
		kmpi_list_remove(&waiter.stalled);
		kmpi_shm_set_waiting(context->shm, !kmpi_list_is_empty(&context->waiting.stalled));
	}
}

void kmpi_wait_for_peer(struct kmpi_context *context, int peer, bool (*holds)(void *argument),
			void *argument)
{
	kmpi_hold(context);
	wait_until(context, peer, holds, argument);
	kmpi_drop(context);
}

void kmpi_wait_until(struct kmpi_context *context, bool (*holds)(void *argument), void *argument)
{
	kmpi_wait_for_peer(context, -1, holds, argument);
}

void kmpi_wait_for(struct kmpi_context *context, struct kmpi_request *request)
{
	wait_until(context, -1, is_done, request);
}

int kmpi_wait(struct kmpi_context *context, struct kmpi_request *request)
{
	return kmpi_wait_all(context, &request, 1);
}

int kmpi_wait_all(struct kmpi_context *context, struct kmpi_request *const *requests, size_t count)
{
	int error = 0;

	kmpi_hold(context);
	if (context->has_deferred)
		kmpi_send_deferred(context);
	for (size_t i = 0; i < count; i++) {
		if (!requests[i])
			continue;
		if (!requests[i]->done)
			kmpi_wait_for(context, requests[i]);
		if (unlikely(requests[i]->status.error) && !error)
			error = requests[i]->status.error;
	}
	kmpi_drop(context);
	return error;
}

void kmpi_note_idle_poll(struct kmpi_context *context)
{
	struct kmpi_waiting *waiting = &context->waiting;
	u32 patience = context->owner.is_shared ? SHARED_IDLE_POLLS : LONE_IDLE_POLLS;

	if (!context->is_progressing &&
	    (context->is_crowded || waiting->spinning || ++waiting->idle_polls % patience == 0))
		let_others_run(context);
}

void kmpi_progress(struct kmpi_context *context)
{
	kmpi_hold(context);
	if (kmpi_step(context, true))
		context->waiting.idle_polls = 0;
	else
		kmpi_note_idle_poll(context);
	kmpi_drop(context);
}
