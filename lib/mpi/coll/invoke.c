// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Running a collective in its blocking, nonblocking or persistent form. */
#include "lib/mpi/coll/invocation.h"

#include "lib/coll/alarm.h"
#include "lib/mpi/frame/runtime.h"

#include <errno.h>
#include <stdlib.h>

/* What a request keeps: its plan, and all that the user may free meanwhile. */
struct planned {
	struct kmpi_plan *plan;
	struct kmpi_request *round;
	int error; /* of the last round, as an errno */
	struct kmpi_mpi_reducer reducer;
	size_t held_count;
	struct kmpi_mpi_object *held[];
};

static void end_round(void *state, int error)
{
	struct planned *planned = state;

	planned->error = error;
	planned->round->status.error = error;
	kmpi_request_complete(kmpi_mpi_context, planned->round);
}

static int start_round(void *state, struct kmpi_request **round)
{
	struct planned *planned = state;
	int error = kmpi_request_create(kmpi_mpi_context, round);

	if (error)
		return kmpi_mpi_errno(error);
	planned->round = *round;
	kmpi_plan_start(planned->plan, end_round, planned);
	return MPI_SUCCESS;
}

static int query(void *state, MPI_Status *status)
{
	const struct planned *planned = state;

	return kmpi_mpi_errno(planned->error);
}

static void release(void *state)
{
	struct planned *planned = state;

	if (planned->plan)
		kmpi_plan_destroy(planned->plan);
	kmpi_mpi_reducer_exit(&planned->reducer);
	for (size_t i = 0; i < planned->held_count; i++)
		kmpi_mpi_object_put(planned->held[i]);
	free(planned);
}

static const struct kmpi_mpi_request_ops nonblocking_ops = { .query = query, .release = release };
static const struct kmpi_mpi_request_ops persistent_ops = { .start = start_round,
							    .query = query,
							    .release = release };

static void hold(struct planned *planned, void *any_object)
{
	struct kmpi_mpi_object *object = any_object;

	if (!object || object->predefined)
		return;
	kmpi_mpi_object_get(object);
	planned->held[planned->held_count++] = object;
}

/* Takes the invocation's reducer over. */
static struct planned *create_planned(struct kmpi_mpi_invocation *invocation)
{
	const struct kmpi_mpi_used_types *types = invocation->types;
	size_t objects =
		2 + KMPI_MPI_SIDES + types[KMPI_MPI_SENT].count + types[KMPI_MPI_RECEIVED].count;
	struct planned *planned = malloc(sizeof(*planned) + objects * sizeof(void *));

	if (!planned)
		return NULL;
	planned->plan = NULL;
	planned->error = 0;
	planned->reducer.room = NULL;
	planned->held_count = 0;
	hold(planned, invocation->comm);
	for (int side = 0; side < KMPI_MPI_SIDES; side++) {
		hold(planned, types[side].type);
		for (int i = 0; i < types[side].count; i++)
			hold(planned, kmpi_mpi_type_find(types[side].handles[i]));
	}
	if (invocation->has_reducer) {
		invocation->has_reducer = false;
		planned->reducer = invocation->reducer;
		invocation->call.reduction = kmpi_mpi_reduction(&planned->reducer);
		hold(planned, planned->reducer.op);
	}
	return planned;
}

static int make_request(struct kmpi_mpi_invocation *invocation, struct kmpi_mpi_form form)
{
	const struct kmpi_mpi_request_ops *ops =
		form.is_persistent ? &persistent_ops : &nonblocking_ops;
	struct kmpi_mpi_comm *comm = invocation->comm;
	struct planned *planned = create_planned(invocation);
	int error;

	if (!planned)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_mpi_errno(kmpi_plan_create(&comm->team, &invocation->call, &planned->plan));
	if (!error)
		error = kmpi_mpi_request_create(ops, &comm->object, planned, form.request);
	if (error) {
		release(planned);
		return error;
	}
	if (!form.is_persistent) {
		planned->round = *form.request;
		kmpi_plan_start(planned->plan, end_round, planned);
	}
	return MPI_SUCCESS;
}

static int run(struct kmpi_mpi_invocation *invocation)
{
	if (invocation->has_reducer)
		invocation->call.reduction = kmpi_mpi_reduction(&invocation->reducer);
	return kmpi_mpi_errno(kmpi_coll_run(&invocation->comm->team, &invocation->call));
}

int kmpi_mpi_invoke(struct kmpi_mpi_invocation *invocation, struct kmpi_mpi_form form)
{
	int error = invocation->error;

	if (!error)
		error = form.request ? make_request(invocation, form) : run(invocation);
	if (invocation->has_reducer && invocation->reducer.room)
		kmpi_mpi_reducer_exit(&invocation->reducer);
	if (invocation->scratch.chunks)
		kmpi_scratch_exit(kmpi_mpi_context, &invocation->scratch);
	return error;
}

/* Others may wait in a collective before this rank has run any. */
static int start_alarms(void)
{
	return kmpi_mpi_errno(kmpi_alarm_get(kmpi_mpi_context));
}

static int stop_alarms(void)
{
	kmpi_alarm_put(kmpi_mpi_context);
	return MPI_SUCCESS;
}

KMPI_MPI_HOOK(alarms, KMPI_MPI_STAGE_BASE, start_alarms, stop_alarms)
