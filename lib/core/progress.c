// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The one progress function, which a waiting caller runs, or else the worker. */
#include "lib/core/progress.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "lib/boot/net.h"
#include "lib/core/owner.h"
#include "lib/core/request.h"
#include "lib/core/ring.h"
#include "lib/core/route.h"
#include "lib/core/worker.h"
#include "lib/link/shm.h"

#define FIRST_NAP_NS NSEC_PER_MSEC
#define LONGEST_NAP_NS NSEC_PER_SEC

void kmpi_defer(struct kmpi_context *context)
{
	if (context->has_deferred)
		return;
	context->has_deferred = true;
	kmpi_worker_urge(&context->worker);
}

void kmpi_send_deferred(struct kmpi_context *context)
{
	if (context->has_deferred) {
		context->has_deferred = false;
		kmpi_worker_relax(&context->worker);
	}
	if (context->ring)
		kmpi_ring_flush(context->ring);
	kmpi_engine_flush(&context->engine);
}

void kmpi_task_start(struct kmpi_context *context, struct kmpi_task *task)
{
	kmpi_hold(context);
	task->next = context->tasks;
	context->tasks = task;
	context->task_yielded = true;
	kmpi_worker_urge(&context->worker);
	kmpi_drop(context);
}

void kmpi_task_yield(struct kmpi_context *context)
{
	kmpi_hold(context);
	context->task_yielded = true;
	kmpi_drop(context);
}

/* Tasks may start others, so the list is taken off the context while it is walked. */
static int run_tasks(struct kmpi_context *context, bool is_application)
{
	struct kmpi_task *pending = context->tasks, **place = &pending;
	int count = 0;

	context->tasks = NULL;
	context->task_yielded = false;
	while (*place) {
		struct kmpi_task *task = *place, *next = task->next;

		if ((is_application || !(task->flags & KMPI_TASK_APPLICATION)) && task->run(task)) {
			*place = next;
			kmpi_worker_relax(&context->worker);
			count++;
		} else {
			place = &task->next;
		}
	}
	*place = context->tasks;
	context->tasks = pending;
	return count + context->task_yielded;
}

/* What it finds counts as progress only through its effects, or each timer would start a spin. */
static void poll_loop(struct kmpi_context *context)
{
	kmpi_poke(&context->loop_is_due, false);
	kmpi_shm_sweep(context->shm);
	kmpi_loop_poll(&context->loop);
}

static inline int flush(struct kmpi_context *context)
{
	if (likely(!kmpi_engine_needs_flush(&context->engine) && !context->has_deferred))
		return 0;
	kmpi_send_deferred(context);
	return 1;
}

static int run_chores(struct kmpi_context *context, bool is_application)
{
	int count = kmpi_route_run_events(context) + kmpi_requests_run_callbacks(context);

	if (context->tasks)
		count += run_tasks(context, is_application);
	return count + flush(context);
}

int kmpi_step(struct kmpi_context *context, bool is_application)
{
	int count;

	if (unlikely(context->is_progressing))
		return 0;
	context->is_progressing = true;
	context->burst++;
	count = flush(context);
	count += kmpi_shm_poll(context->shm);
	if (context->ring)
		count += kmpi_ring_poll(context->ring);
	if (context->net)
		count += kmpi_net_poll(context->net);
	if (unlikely(kmpi_peek(&context->loop_is_due)))
		poll_loop(context);
	count += flush(context);
	if (context->requests.ready || context->tasks || context->event_count)
		count += run_chores(context, is_application);
	context->is_progressing = false;
	return count;
}

/* With nobody waiting and no callback to run, a small message gains nothing by waking anyone. */
static enum kmpi_sleep sleep_level(const struct kmpi_context *context, bool is_application)
{
	if (is_application || context->tasks || context->requests.notified ||
	    !kmpi_list_is_empty(&context->waiting.asleep))
		return KMPI_SLEEP_LIGHT;
	return KMPI_SLEEP_DEEP;
}

bool kmpi_prepare_sleep(struct kmpi_context *context, bool is_application, struct kmpi_nap *nap)
{
	kmpi_shm_set_sleep(context->shm, sleep_level(context, is_application));
	if (context->net)
		kmpi_net_prepare_sleep(context->net);
	if (kmpi_step(context, is_application) || !kmpi_shm_is_asleep(context->shm) ||
	    (context->ring && !kmpi_ring_prepare_sleep(context->ring))) {
		kmpi_end_sleep(context);
		return false;
	}
	nap->limit_ns = min(max(4 * nap->limit_ns, FIRST_NAP_NS), LONGEST_NAP_NS);
	nap->timeout_ns = kmpi_loop_timeout_ns(&context->loop, nap->limit_ns);
	return true;
}

void kmpi_nap(struct kmpi_context *context, const struct kmpi_nap *nap, int bell, bool on_loop)
{
	struct pollfd fds[] = { { bell, POLLIN, 0 }, { context->loop.fd, POLLIN, 0 } };
	struct timespec timeout = {
		.tv_sec = (time_t)(nap->timeout_ns / NSEC_PER_SEC),
		.tv_nsec = (long)(nap->timeout_ns % NSEC_PER_SEC),
	};
	eventfd_t rings;

	ppoll(fds, on_loop ? 2 : 1, &timeout, NULL);
	if (fds[0].revents)
		eventfd_read(bell, &rings);
	if (on_loop)
		kmpi_poke(&context->loop_is_due, true);
}

void kmpi_end_sleep(struct kmpi_context *context)
{
	kmpi_shm_set_sleep(context->shm, KMPI_AWAKE);
	if (context->ring)
		kmpi_ring_end_sleep(context->ring);
}
