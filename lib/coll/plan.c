// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Nonblocking and persistent collectives: recorded schedules that advance from callbacks. */
#include "lib/coll/algorithms.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/queue.h>

#define OWN_SCRATCH_BYTES 256

struct kmpi_plan {
	struct kmpi_schedule schedule;
	struct kmpi_recording recording;
	bool is_truncated; /* whatever the messages bring */
	size_t next_step;
	kmpi_plan_callback *on_done;
	void *argument;
	struct kmpi_request *request; /* of kmpi_coll_start() */
	struct kmpi_task application_turn;
	LIST_ENTRY(kmpi_plan) link;
	char own_scratch[OWN_SCRATCH_BYTES + KMPI_CACHE_LINE];
};

/* Guarded by kmpi_enter(). One task looks out for failures on behalf of all running plans. */
static struct {
	LIST_HEAD(, kmpi_plan) plans;
	struct kmpi_task task;
	struct kmpi_context *context; /* set while the task runs */
	unsigned int known_failures;
	struct kmpi_alarm_vigil vigil;
} running;

static bool look_for_failures(struct kmpi_task *task)
{
	unsigned int failures = kmpi_alarm_failure_count(running.context);
	struct kmpi_plan *plan;

	if (LIST_EMPTY(&running.plans)) {
		running.context = NULL;
		return true;
	}
	kmpi_alarm_vigil_keep(running.context, &running.vigil);
	if (failures == running.known_failures)
		return false;
	running.known_failures = failures;
	for (plan = LIST_FIRST(&running.plans); plan; plan = LIST_NEXT(plan, link)) {
		if (kmpi_team_has_failed(plan->schedule.team))
			kmpi_schedule_fail(&plan->schedule, -EHOSTUNREACH);
	}
	return false;
}

static void add_running(struct kmpi_plan *plan)
{
	LIST_INSERT_HEAD(&running.plans, plan, link);
	if (running.context)
		return;
	running.context = plan->schedule.team->context;
	running.known_failures = 0;
	running.task.run = look_for_failures;
	kmpi_task_start(running.context, &running.task);
}

static void remove_running(struct kmpi_plan *plan)
{
	LIST_REMOVE(plan, link);
	if (LIST_EMPTY(&running.plans))
		kmpi_alarm_vigil_end(running.context, &running.vigil);
}

static void advance(struct kmpi_plan *plan, bool in_application);

static void on_message_done(struct kmpi_request *request, void *plan)
{
	advance(plan, false);
}

static bool on_application_turn(struct kmpi_task *task)
{
	advance((void *)((char *)task - offsetof(struct kmpi_plan, application_turn)), true);
	return true;
}

/* Returns true if the plan has to wait, and will be advanced again. */
static bool wait_for_messages(struct kmpi_plan *plan)
{
	struct kmpi_request *pending = kmpi_schedule_reap(&plan->schedule);

	if (pending)
		kmpi_request_notify(plan->schedule.team->context, pending, on_message_done, plan);
	return pending;
}

static void advance(struct kmpi_plan *plan, bool in_application)
{
	struct kmpi_schedule *schedule = &plan->schedule;

	for (; plan->next_step < plan->recording.count && !schedule->error; plan->next_step++) {
		const struct kmpi_step *step = &plan->recording.steps[plan->next_step];

		if (step->kind == KMPI_STEP_COMBINE && schedule->reduction->is_users &&
		    !in_application) {
			kmpi_task_start(schedule->team->context, &plan->application_turn);
			return;
		}
		if (step->kind != KMPI_STEP_WAIT)
			kmpi_schedule_take(schedule, step);
		else if (wait_for_messages(plan))
			return;
	}
	if (wait_for_messages(plan))
		return;
	remove_running(plan);
	plan->on_done(plan->argument, kmpi_schedule_result(schedule));
}

void kmpi_plan_start(struct kmpi_plan *plan, kmpi_plan_callback *on_done, void *argument)
{
	struct kmpi_team_state *team = plan->schedule.team;
	struct kmpi_context *context = team->context;

	kmpi_enter(context);
	plan->next_step = 0;
	plan->on_done = on_done;
	plan->argument = argument;
	plan->schedule.is_truncated = plan->is_truncated;
	plan->schedule.error = kmpi_team_has_failed(team) ? -EHOSTUNREACH : 0;
	add_running(plan);
	advance(plan, false);
	kmpi_leave(context);
}

int kmpi_plan_create(struct kmpi_team *team, const struct kmpi_coll *call,
		     struct kmpi_plan **created)
{
	int error = team->state ? 0 : kmpi_team_prepare(team);
	struct kmpi_plan *plan;
	char *scratch;

	if (error)
		return error;
	plan = malloc(sizeof(*plan));
	if (!plan)
		return -ENOMEM;
	plan->recording = (struct kmpi_recording){};
	plan->application_turn =
		(struct kmpi_task){ .run = on_application_turn, .flags = KMPI_TASK_APPLICATION };
	plan->schedule = (struct kmpi_schedule){
		.team = team->state,
		.recording = &plan->recording,
		.tag = team->state->base_tag + ++team->state->plan_count,
	};
	scratch = plan->own_scratch + -(uintptr_t)plan->own_scratch % KMPI_CACHE_LINE;
	kmpi_scratch_init(&plan->schedule.scratch, scratch, OWN_SCRATCH_BYTES);
	kmpi_schedule_call(&plan->schedule, call);
	plan->schedule.recording = NULL;
	plan->is_truncated = plan->schedule.is_truncated;
	error = plan->schedule.error;
	if (error)
		kmpi_plan_destroy(plan);
	else
		*created = plan;
	return error;
}

void kmpi_plan_destroy(struct kmpi_plan *plan)
{
	kmpi_scratch_exit(plan->schedule.team->context, &plan->schedule.scratch);
	free(plan->recording.steps);
	free(plan);
}

static void complete_request(void *argument, int error)
{
	struct kmpi_plan *plan = argument;
	struct kmpi_context *context = plan->schedule.team->context;
	struct kmpi_request *request = plan->request;

	kmpi_plan_destroy(plan);
	request->status.error = error;
	kmpi_request_complete(context, request);
}

int kmpi_coll_start(struct kmpi_team *team, const struct kmpi_coll *call,
		    struct kmpi_request **request)
{
	struct kmpi_plan *plan;
	int error = kmpi_plan_create(team, call, &plan);

	if (error)
		return error;
	error = kmpi_request_create(team->state->context, request);
	if (error) {
		kmpi_plan_destroy(plan);
		return error;
	}
	plan->request = *request;
	kmpi_plan_start(plan, complete_request, plan);
	return 0;
}
