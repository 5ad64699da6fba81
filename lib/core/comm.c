// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Communicators: for each member, its rank in the job and the id that it receives under. */
#include <search.h>
#include <stdlib.h>

#include "lib/core/owner.h"
#include "lib/core/route.h"

/* A tsearch() tree of the ids of living communicators, for whoever holds the context. */
static void *living_ids;

struct kmpi_comm *kmpi_world(struct kmpi_context *context)
{
	return context->world;
}

static int compare_ids(const void *one, const void *other)
{
	return (*(const u32 *)one > *(const u32 *)other) -
	       (*(const u32 *)one < *(const u32 *)other);
}

/* Ids come round again after 2^32 of them, when the first may still be in use. */
uint32_t kmpi_comm_new_id(struct kmpi_context *context)
{
	u32 id;

	kmpi_hold(context);
	do
		id = context->next_comm_id++;
	while (id < KMPI_FIRST_FREE_ID || tfind(&id, &living_ids, compare_ids));
	kmpi_drop(context);
	return id;
}

static bool note_id(struct kmpi_comm *comm)
{
	bool is_noted;

	kmpi_hold(comm->context);
	is_noted = tsearch(&comm->id, &living_ids, compare_ids);
	kmpi_drop(comm->context);
	return is_noted;
}

int kmpi_comm_create(struct kmpi_context *context, uint32_t id, int rank,
		     const struct kmpi_member *members, int size, struct kmpi_comm **created)
{
	struct kmpi_comm *comm;

	if (rank < 0 || size < 0)
		return -EINVAL;
	for (int i = 0; i < size; i++)
		if (members[i].peer < 0 || members[i].peer >= context->job.size)
			return -EINVAL;
	comm = malloc(sizeof(*comm) + size * sizeof(*members));
	if (!comm)
		return -ENOMEM;
	*comm = (struct kmpi_comm){ .context = context, .id = id, .rank = rank, .size = size };
	if (id >= KMPI_FIRST_FREE_ID && !note_id(comm)) {
		free(comm);
		return -ENOMEM;
	}
	kmpi_list_init(&comm->lookout.list);
	for (int i = 0; i < size; i++) {
		comm->members[i] = members[i];
		comm->has_local |= context->routes[members[i].peer].is_local;
		comm->has_remote |= !context->routes[members[i].peer].is_local;
	}
	*created = comm;
	return 0;
}

/* Under an agreed id, other communicators may have messages waiting too. */
void kmpi_comm_destroy(struct kmpi_comm *comm)
{
	struct kmpi_context *context = comm->context;
	struct kmpi_op op = { .code = KMPI_OP_DROP_COMM, .envelope.comm = comm->id };

	kmpi_hold(context);
	kmpi_list_remove(&comm->lookout.list);
	if (comm->id >= KMPI_FIRST_FREE_ID) {
		tdelete(&comm->id, &living_ids, compare_ids);
		kmpi_route_order(context, &op, false);
		if (context->ring && comm->has_remote)
			kmpi_route_order(context, &op, true);
	}
	kmpi_drop(context);
	free(comm);
}

struct kmpi_context *kmpi_comm_context(const struct kmpi_comm *comm)
{
	return comm->context;
}

int kmpi_comm_rank(const struct kmpi_comm *comm)
{
	return comm->rank;
}

int kmpi_comm_size(const struct kmpi_comm *comm)
{
	return comm->size;
}

int kmpi_comm_peer(const struct kmpi_comm *comm, int rank)
{
	return rank >= 0 && rank < comm->size ? comm->members[rank].peer : -EINVAL;
}
