// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * While the application makes calls, the worker only watches it on a timer. Each tick interrupts
 * somebody, so the timer is fast only for as long as taking over turns out to be needed.
 */
#include "lib/core/worker.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/core/node.h"
#include "lib/core/owner.h"
#include "lib/core/progress.h"

#define FAST_TICK_NS (80 * NSEC_PER_USEC)
#define BUSY_TICK_NS NSEC_PER_MSEC
#define DOZING_TICK_NS (4 * NSEC_PER_MSEC)
/* Where ranks share processors, so do their timers. */
#define CROWDED_SLOWNESS 8
#define SECOND_LOOK_NS (20 * NSEC_PER_USEC)
#define TICKS_BEFORE_DOZING 32
#define TICKS_BEFORE_PARKING 3
#define TIMER_SLACK_NS 5000
#define SLICE_NS (100 * NSEC_PER_USEC)
#define LEAST_SPIN_NS (20 * NSEC_PER_USEC)
#define MOST_SPIN_NS (200 * NSEC_PER_USEC)

struct watch {
	u64 tick_ns, calls, absent_since_ns;
	u32 calm_ticks, sleeping_ticks;
	bool took_second_look;
};

struct shift {
	struct kmpi_nap nap;
	u64 idle_since_ns, spin_ns;
};

static void set_state(struct kmpi_worker *worker, enum kmpi_worker_state state)
{
	kmpi_poke(&worker->state, state);
}

void kmpi_worker_rouse(struct kmpi_worker *worker)
{
	kmpi_poke(&worker->is_dozing, false);
	eventfd_write(worker->bell, 1);
}

void kmpi_worker_recall(struct kmpi_context *context)
{
	struct kmpi_worker *worker = &context->worker;

	if (worker->state != KMPI_WORKER_DRIVING && worker->state != KMPI_WORKER_PARKED)
		return;
	if (worker->state == KMPI_WORKER_DRIVING)
		kmpi_end_sleep(context);
	set_state(worker, KMPI_WORKER_WATCHING);
	kmpi_worker_rouse(worker);
}

/* The caller holds the context through the lock. */
static void order(struct kmpi_context *context, enum kmpi_worker_state state)
{
	set_state(&context->worker, state);
	kmpi_worker_rouse(&context->worker);
}

static void hold_by_lock(struct kmpi_context *context)
{
	for (;; sched_yield()) {
		kmpi_hold(context);
		if (kmpi_self.has_lock)
			return;
		context->owner.penalty = 1;
		kmpi_step_out(context, true);
	}
}

void kmpi_worker_hand_over(struct kmpi_context *context)
{
	hold_by_lock(context);
	order(context, KMPI_WORKER_DRIVING);
	kmpi_drop(context);
}

static void unlock(struct kmpi_context *context)
{
	kmpi_poke(&kmpi_self.depth, 0);
	kmpi_self.has_lock = false;
	pthread_mutex_unlock(&context->owner.lock);
}

/* Marks the thread as inside, so that callbacks can call the library. */
static void note_locked(void)
{
	kmpi_poke(&kmpi_self.depth, 1);
	kmpi_self.has_lock = true;
}

/* A peer that asks again as soon as it has its answer should not cost a sleep each time. */
static void end_idleness(struct shift *shift)
{
	if (shift->nap.limit_ns) {
		u64 idle_ns = kmpi_clock_ns() - shift->idle_since_ns;

		shift->spin_ns = idle_ns < MOST_SPIN_NS ? min(2 * idle_ns, MOST_SPIN_NS) :
							  max(shift->spin_ns / 2, LEAST_SPIN_NS);
	}
	shift->idle_since_ns = 0;
	shift->nap.limit_ns = 0;
}

/* One round of progress, and then of sleep if there was none for a while. */
static void drive(struct kmpi_context *context, struct shift *shift)
{
	struct kmpi_worker *worker = &context->worker;
	bool sleeps = false;
	u64 now;

	kmpi_end_sleep(context);
	if (kmpi_step(context, false)) {
		end_idleness(shift);
	} else {
		now = kmpi_clock_ns();
		if (!shift->idle_since_ns)
			shift->idle_since_ns = now;
		if (!worker->urgent || context->is_crowded ||
		    now - shift->idle_since_ns >= shift->spin_ns)
			sleeps = kmpi_prepare_sleep(context, false, &shift->nap);
	}
	kmpi_wake_satisfied(context);
	unlock(context);
	if (sleeps)
		kmpi_nap(context, &shift->nap, worker->bell, true);
	while (kmpi_is_wanted(context) && kmpi_peek(&worker->state) == KMPI_WORKER_DRIVING)
		sched_yield();
}

static bool application_sleeps(const struct kmpi_context *context)
{
	return context->waiting.sleeper && context->waiting.sleeper_calls == context->owner.calls;
}

/* With the lock, and the application seen to make no call since the last tick. */
static void consider_taking_over(struct kmpi_context *context, struct watch *watch, bool is_urgent)
{
	struct kmpi_worker *worker = &context->worker;

	if (worker->state != KMPI_WORKER_WATCHING ||
	    (!is_urgent && kmpi_clock_ns() - watch->absent_since_ns < DOZING_TICK_NS) ||
	    kmpi_owner_is_inside(&context->owner) || !kmpi_owner_try_seize(&context->owner))
		return;
	if (!application_sleeps(context)) {
		set_state(worker, KMPI_WORKER_DRIVING);
		if (is_urgent)
			watch->tick_ns = FAST_TICK_NS;
	} else if (++watch->sleeping_ticks >= TICKS_BEFORE_PARKING) {
		set_state(worker, KMPI_WORKER_PARKED);
	}
}

/* Returns the time until the next tick. */
static u64 tick(struct kmpi_context *context, struct watch *watch)
{
	struct kmpi_worker *worker = &context->worker;
	u64 calls = kmpi_peek(&context->owner.calls);
	bool is_urgent = kmpi_peek(&worker->urgent), is_inside = true;
	u64 slowness = context->is_crowded ? CROWDED_SLOWNESS : 1;

	kmpi_poke(&context->loop_is_due, true);
	watch->tick_ns = min(2 * watch->tick_ns, slowness * BUSY_TICK_NS);
	watch->calm_ticks = is_urgent ? 0 : watch->calm_ticks + 1;
	if (calls != watch->calls) {
		watch->absent_since_ns = kmpi_clock_ns();
		watch->sleeping_ticks = 0;
	}
	if (!pthread_mutex_trylock(&context->owner.lock)) {
		is_inside = kmpi_owner_is_inside(&context->owner);
		if (calls == watch->calls)
			consider_taking_over(context, watch, is_urgent);
		pthread_mutex_unlock(&context->owner.lock);
	}
	watch->took_second_look =
		is_urgent && !is_inside && calls != watch->calls && !watch->took_second_look;
	watch->calls = calls;
	if (watch->took_second_look)
		return SECOND_LOOK_NS;
	if (watch->calm_ticks < TICKS_BEFORE_DOZING)
		return watch->tick_ns;
	/* An urge can miss this flag, and then waits for one slow tick. */
	kmpi_poke(&worker->is_dozing, true);
	return slowness * DOZING_TICK_NS;
}

static void watch_application(struct kmpi_context *context, struct watch *watch)
{
	struct kmpi_worker *worker = &context->worker;
	struct kmpi_nap nap = { .timeout_ns = watch->tick_ns };

	watch->calm_ticks = 0;
	kmpi_poke(&worker->is_dozing, false);
	while (kmpi_peek(&worker->state) == KMPI_WORKER_WATCHING) {
		kmpi_nap(context, &nap, worker->bell, false);
		if (!kmpi_peek(&worker->is_dozing) && watch->calm_ticks >= TICKS_BEFORE_DOZING)
			watch->calm_ticks = 0;
		nap.timeout_ns = tick(context, watch);
	}
}

/* From Linux 6.12 on, a thread with a short slice preempts one that computes as soon as it wakes. */
static void ask_for_short_slice(void)
{
	/* The first version of the kernel's struct sched_attr, which libc lacks. */
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 runtime, deadline, period;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime = SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/*
 * The rank may be bound to one busy core, while its launcher was given others that are free. On
 * another rank's core the worker would hold up the very peer that it is answering.
 */
static void settle_in(const struct kmpi_node_header *node)
{
	cpu_set_t own, launcher;

	prctl(PR_SET_NAME, "kmpi-worker");
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	ask_for_short_slice();
	if (sched_getaffinity(0, sizeof(own), &own) || !getenv("MPI_LOCALNRANKS") ||
	    sched_getaffinity(getppid(), sizeof(launcher), &launcher))
		return;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &launcher) && !(node->cpus[cpu / 64] >> cpu % 64 & 1))
			CPU_SET(cpu, &own);
	sched_setaffinity(0, sizeof(own), &own);
}

static void *work(void *argument)
{
	struct kmpi_context *context = argument;
	struct kmpi_worker *worker = &context->worker;
	struct watch watch = { .tick_ns = FAST_TICK_NS };
	struct shift shift = { .spin_ns = LEAST_SPIN_NS };

	settle_in(context->node->header);
	for (;;) {
		switch (kmpi_peek(&worker->state)) {
		case KMPI_WORKER_WATCHING:
			watch_application(context, &watch);
			shift.nap.limit_ns = 0;
			break;
		case KMPI_WORKER_DRIVING:
			pthread_mutex_lock(&context->owner.lock);
			note_locked();
			if (worker->state == KMPI_WORKER_DRIVING)
				drive(context, &shift);
			else
				unlock(context);
			break;
		case KMPI_WORKER_PARKED:
			kmpi_nap(context, &(struct kmpi_nap){ .timeout_ns = NSEC_PER_SEC },
				 worker->bell, false);
			break;
		default:
			return NULL;
		}
	}
}

int kmpi_worker_start(struct kmpi_context *context)
{
	struct kmpi_worker *worker = &context->worker;
	sigset_t all, before;
	int error;

	worker->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->bell < 0)
		return -errno;
	/* Signals are the application's, so the thread is born with all of them blocked. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = -pthread_create(&worker->thread, NULL, work, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		close(worker->bell);
	worker->is_running = !error;
	return error;
}

void kmpi_worker_stop(struct kmpi_context *context)
{
	struct kmpi_worker *worker = &context->worker;

	if (!worker->is_running)
		return;
	hold_by_lock(context);
	order(context, KMPI_WORKER_STOPPING);
	kmpi_drop(context);
	pthread_join(worker->thread, NULL);
	kmpi_poke(&worker->is_dozing, false);
	worker->is_running = false;
	close(worker->bell);
}
