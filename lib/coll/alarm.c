// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Spreading and hearing news of failed ranks, on a communicator of its own. */
#include "lib/coll/alarm.h"

#include "lib/coll/coll.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#define PATIENCE_MS 10

unsigned int kmpi_alarm_heard_count;

/* Guarded by kmpi_enter(). An alarm is an empty message whose tag is the failed peer. */
static struct {
	unsigned int references;
	unsigned int long_waits;
	struct kmpi_comm *comm;
	struct kmpi_request *listener;
	bool *is_announced; /* by peer */
	struct kmpi_task crier; /* `run` is set while the library has it */
} alarms;

static const struct kmpi_data nothing;

static void hear(struct kmpi_request *request, void *context);

static void post_listener(struct kmpi_context *context)
{
	if (!kmpi_irecv(alarms.comm, KMPI_ANY_SOURCE, KMPI_ANY_TAG, &nothing, &alarms.listener))
		kmpi_request_notify(context, alarms.listener, hear, context);
}

static void hear(struct kmpi_request *request, void *context)
{
	struct kmpi_status status = request->status;

	if (!status.error && alarms.references &&
	    status.tag < (uint64_t)kmpi_comm_size(alarms.comm)) {
		alarms.is_announced[status.tag] = true;
		__atomic_add_fetch(&kmpi_alarm_heard_count, 1, __ATOMIC_RELAXED);
		kmpi_task_yield(context);
	}
	if (request == alarms.listener) {
		alarms.listener = NULL;
		post_listener(context);
	}
	kmpi_request_free(context, request);
}

static void start_listening(struct kmpi_context *context)
{
	kmpi_enter(context);
	if (!alarms.long_waits++)
		post_listener(context);
	kmpi_leave(context);
}

static void stop_listening(struct kmpi_context *context)
{
	kmpi_enter(context);
	if (!--alarms.long_waits && alarms.listener) {
		kmpi_cancel(context, alarms.listener);
		alarms.listener = NULL;
	}
	kmpi_leave(context);
}

static bool is_overdue(uint64_t *since_ms)
{
	struct timespec now;
	uint64_t now_ms;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	now_ms = now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
	if (!*since_ms)
		*since_ms = now_ms;
	return now_ms - *since_ms >= PATIENCE_MS;
}

void kmpi_alarm_vigil_keep(struct kmpi_context *context, struct kmpi_alarm_vigil *vigil)
{
	if (vigil->is_listening || !is_overdue(&vigil->since_ms))
		return;
	vigil->is_listening = true;
	start_listening(context);
}

void kmpi_alarm_vigil_end(struct kmpi_context *context, struct kmpi_alarm_vigil *vigil)
{
	if (vigil->is_listening)
		stop_listening(context);
	*vigil = (struct kmpi_alarm_vigil){};
}

struct short_wait {
	bool (*is_over)(void *argument);
	void *argument;
	uint64_t since_ms;
};

static bool is_over_or_overdue(void *argument)
{
	struct short_wait *wait = argument;

	return wait->is_over(wait->argument) || is_overdue(&wait->since_ms);
}

bool kmpi_alarm_wait_briefly(struct kmpi_context *context, bool (*is_over)(void *argument),
			     void *argument)
{
	kmpi_wait_until(context, is_over_or_overdue, &(struct short_wait){ is_over, argument, 0 });
	return is_over(argument);
}

void kmpi_alarm_wait(struct kmpi_context *context, int peer, bool (*is_over)(void *argument),
		     void *argument)
{
	if (kmpi_alarm_wait_briefly(context, is_over, argument))
		return;
	start_listening(context);
	kmpi_wait_for_peer(context, peer, is_over, argument);
	stop_listening(context);
}

static bool cry(struct kmpi_task *task);

static void post_crier(struct kmpi_context *context)
{
	if (alarms.crier.run)
		return;
	alarms.crier.run = cry;
	kmpi_task_on_failure(context, &alarms.crier);
}

/* The rank that sees a death may never enter the collective in which others wait. */
static bool cry(struct kmpi_task *task)
{
	struct kmpi_context *context;
	unsigned int failures;

	task->run = NULL;
	if (!alarms.references)
		return true;
	context = kmpi_comm_context(alarms.comm);
	do {
		failures = kmpi_failure_count(context);
		for (int peer = 0; peer < kmpi_comm_size(alarms.comm); peer++)
			kmpi_alarm_check(context, peer);
	} while (failures != kmpi_failure_count(context));
	post_crier(context);
	return true;
}

static int create_comm(struct kmpi_context *context, int rank, int size)
{
	struct kmpi_member *members = malloc(size * sizeof(*members));
	int error;

	if (!members)
		return -ENOMEM;
	for (int peer = 0; peer < size; peer++)
		members[peer] = (struct kmpi_member){ .peer = peer, .id = KMPI_COLL_COMM_ID };
	error = kmpi_comm_create(context, KMPI_COLL_COMM_ID, rank, members, size, &alarms.comm);
	free(members);
	return error;
}

static int set_up(struct kmpi_context *context)
{
	const struct kmpi_comm *world = kmpi_world(context);
	int error;

	alarms.is_announced = calloc(kmpi_comm_size(world), sizeof(bool));
	if (!alarms.is_announced)
		return -ENOMEM;
	error = create_comm(context, kmpi_comm_rank(world), kmpi_comm_size(world));
	if (error)
		free(alarms.is_announced);
	else
		post_crier(context);
	return error;
}

int kmpi_alarm_get(struct kmpi_context *context)
{
	int error;

	kmpi_enter(context);
	error = alarms.references ? 0 : set_up(context);
	if (!error)
		alarms.references++;
	kmpi_leave(context);
	return error;
}

void kmpi_alarm_put(struct kmpi_context *context)
{
	kmpi_enter(context);
	if (!--alarms.references) {
		kmpi_comm_destroy(alarms.comm);
		free(alarms.is_announced);
	}
	kmpi_leave(context);
}

static void announce(struct kmpi_context *context, int failed)
{
	alarms.is_announced[failed] = true;
	for (int peer = 0; peer < kmpi_comm_size(alarms.comm); peer++) {
		struct kmpi_request *request;

		if (peer == kmpi_comm_rank(alarms.comm) || alarms.is_announced[peer])
			continue;
		if (!kmpi_isend(alarms.comm, peer, failed, &nothing, 0, &request))
			kmpi_request_free(context, request);
	}
}

bool kmpi_alarm_check(struct kmpi_context *context, int peer)
{
	if (!alarms.is_announced[peer] && kmpi_peer_failure(context, peer))
		announce(context, peer);
	return alarms.is_announced[peer];
}
