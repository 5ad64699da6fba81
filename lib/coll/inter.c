// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Collectives between the two groups of an intercommunicator. Rank 0 speaks for its group. */
#include "lib/coll/algorithms.h"

#include <errno.h>

static bool speaks(const struct kmpi_schedule *schedule)
{
	return schedule->team->all.rank == 0;
}

static void swap_with_remote(struct kmpi_schedule *schedule, struct kmpi_data own,
			     struct kmpi_data theirs)
{
	if (!speaks(schedule))
		return;
	kmpi_schedule_receive(schedule, &schedule->team->remote, 0, theirs);
	kmpi_schedule_send_now(schedule, &schedule->team->remote, 0, own);
}

static void barrier(struct kmpi_schedule *schedule)
{
	struct kmpi_data theirs = kmpi_schedule_token(schedule);

	kmpi_team_barrier(schedule);
	swap_with_remote(schedule, kmpi_schedule_token(schedule), theirs);
	kmpi_team_bcast(schedule, theirs, 0);
}

/* Returns the group's result, which only the speaker has. */
static struct kmpi_data reduce_group(struct kmpi_schedule *schedule, const struct kmpi_data *data)
{
	char *result = speaks(schedule) ? kmpi_schedule_scratch(schedule, data->size) : NULL;

	if (data->size)
		kmpi_team_reduce(
			schedule,
			(struct kmpi_vector){ kmpi_schedule_input(schedule, data, 0, data->size),
					      result, data->size },
			0);
	return kmpi_bytes(result, data->size);
}

static void reduce_scatter(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	struct kmpi_party *group = &schedule->team->all;
	struct kmpi_data all = kmpi_joined_blocks(&call->send, group->size);
	struct kmpi_data own = reduce_group(schedule, &all);
	char *theirs;

	if (!speaks(schedule)) {
		kmpi_schedule_receive_now(schedule, group, 0, call->receive.first);
		return;
	}
	theirs = kmpi_schedule_scratch(schedule, all.size);
	swap_with_remote(schedule, own, kmpi_bytes(theirs, all.size));
	for (int rank = 0; rank < group->size; rank++) {
		struct kmpi_data block = kmpi_bytes(theirs, kmpi_block(&call->send, rank).size);

		if (rank)
			kmpi_schedule_send(schedule, group, rank, block);
		else
			kmpi_schedule_copy(schedule, call->receive.first, block);
		theirs += block.size;
	}
	kmpi_schedule_wait(schedule);
}

static void exchange(struct kmpi_schedule *schedule, const struct kmpi_blocks *send,
		     const struct kmpi_blocks *receive)
{
	const struct kmpi_party *remote = &schedule->team->remote;

	for (int rank = 0; rank < remote->size; rank++)
		kmpi_schedule_receive(schedule, remote, rank, kmpi_block(receive, rank));
	kmpi_send_to_each(schedule, remote, send, -1);
}

static void act_as_root(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	const struct kmpi_party *remote = &schedule->team->remote;

	if (call->kind == KMPI_BCAST)
		kmpi_schedule_send_now(schedule, remote, 0, call->receive.first);
	else if (call->kind == KMPI_REDUCE)
		kmpi_schedule_receive_now(schedule, remote, 0, call->receive.first);
	else if (call->kind == KMPI_GATHER)
		kmpi_receive_from_each(schedule, remote, &call->receive, -1);
	else
		kmpi_send_to_each(schedule, remote, &call->send, -1);
}

static void serve_root(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	const struct kmpi_party *remote = &schedule->team->remote;

	if (call->kind == KMPI_BCAST) {
		if (speaks(schedule))
			kmpi_schedule_receive_now(schedule, remote, call->root,
						  call->receive.first);
		kmpi_team_bcast(schedule, call->receive.first, 0);
	} else if (call->kind == KMPI_REDUCE) {
		struct kmpi_data result = reduce_group(schedule, &call->send.first);

		if (speaks(schedule))
			kmpi_schedule_send_now(schedule, remote, call->root, result);
	} else if (call->kind == KMPI_GATHER) {
		kmpi_schedule_send_now(schedule, remote, call->root, call->send.first);
	} else {
		kmpi_schedule_receive_now(schedule, remote, call->root, call->receive.first);
	}
}

void kmpi_inter_call(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	switch (call->kind) {
	case KMPI_BARRIER:
		barrier(schedule);
		break;
	case KMPI_BCAST:
	case KMPI_GATHER:
	case KMPI_SCATTER:
	case KMPI_REDUCE:
		if (call->root == KMPI_ROOT_HERE)
			act_as_root(schedule, call);
		else if (call->root != KMPI_ROOT_BESIDE)
			serve_root(schedule, call);
		break;
	case KMPI_ALLGATHER:
		exchange(schedule, &(struct kmpi_blocks){ .first = call->send.first },
			 &call->receive);
		break;
	case KMPI_ALLTOALL:
		exchange(schedule, &call->send, &call->receive);
		break;
	case KMPI_ALLREDUCE:
		swap_with_remote(schedule, reduce_group(schedule, &call->send.first),
				 call->receive.first);
		kmpi_team_bcast(schedule, call->receive.first, 0);
		break;
	case KMPI_REDUCE_SCATTER:
		reduce_scatter(schedule, call);
		break;
	default:
		kmpi_schedule_fail(schedule, -EINVAL);
	}
}
