// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Noticing that a receive for any source can never match. Private tags and agreed ids are left
 * alone: there a library listens for as long as it lives.
 */
#include "lib/core/lookout.h"

#include "lib/core/route.h"

static int peer_after(const struct kmpi_comm *comm, int passed)
{
	return comm->members[((u32)comm->rank + 1 + passed) % comm->size].peer;
}

/* Deaths come in groups, and each can take a while to notice, so after one all are watched. */
static void look(struct kmpi_comm *comm)
{
	struct kmpi_lookout *lookout = &comm->lookout;
	struct kmpi_context *context = comm->context;
	bool had_seen_failure = lookout->has_seen_failure;

	for (; lookout->passed < comm->size; lookout->passed++) {
		int peer = peer_after(comm, lookout->passed);

		if (peer == context->job.rank)
			continue;
		if (!context->routes[peer].is_gone)
			break;
		lookout->has_seen_failure = true;
	}
	if (lookout->passed == comm->size) {
		lookout->is_watching = !lookout->has_seen_failure;
		return;
	}
	lookout->is_watching = !kmpi_route_ready(context, peer_after(comm, lookout->passed));
	if (lookout->has_seen_failure && !had_seen_failure)
		for (int passed = lookout->passed; passed < comm->size; passed++)
			kmpi_route_ready(context, peer_after(comm, passed));
}

static bool is_deserted(const struct kmpi_comm *comm)
{
	return comm->lookout.passed == comm->size && comm->lookout.has_seen_failure;
}

/* Where there are twins, the module's is posted last, so only it has seen every message. */
static bool end_receives(struct kmpi_comm *comm)
{
	struct kmpi_op op = { .code = KMPI_OP_FAIL_PEER, .peer = -1, .envelope.comm = comm->id };

	return !kmpi_route_order(comm->context, &op, comm->context->ring && comm->has_remote);
}

/* A task runs after the links have been read, and so after what this rank has sent to itself. */
static bool review(struct kmpi_task *task)
{
	struct kmpi_lookouts *lookouts = container_of(task, struct kmpi_lookouts, task);
	bool is_done = true;

	kmpi_list_for_each(entry, &lookouts->list) {
		struct kmpi_comm *comm = container_of(entry, struct kmpi_comm, lookout.list);

		look(comm);
		if (is_deserted(comm))
			is_done &= end_receives(comm);
	}
	lookouts->is_due = !is_done;
	return is_done;
}

void kmpi_lookouts_alert(struct kmpi_context *context)
{
	struct kmpi_lookouts *lookouts = &context->lookouts;

	if (lookouts->is_due || context->is_leaving || kmpi_list_is_empty(&lookouts->list))
		return;
	lookouts->is_due = true;
	lookouts->task.run = review;
	kmpi_task_start(context, &lookouts->task);
}

bool kmpi_lookout_is_deserted(struct kmpi_comm *comm, u64 tag)
{
	if (comm->lookout.is_watching || (comm->id && comm->id < KMPI_FIRST_FREE_ID) ||
	    (tag != KMPI_ANY_TAG && tag & KMPI_TAG_PRIVATE))
		return false;
	if (kmpi_list_is_empty(&comm->lookout.list))
		kmpi_list_append(&comm->context->lookouts.list, &comm->lookout.list);
	look(comm);
	return is_deserted(comm);
}

void kmpi_lookout_post(struct kmpi_comm *comm, u64 tag)
{
	if (kmpi_lookout_is_deserted(comm, tag))
		kmpi_lookouts_alert(comm->context);
}
