// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From the description of a call to its algorithm; and the blocking call. */
#include "lib/coll/board.h"

#include <errno.h>

#define STACK_SCRATCH_BYTES 4096

static void reduce_piece(struct kmpi_schedule *schedule, const struct kmpi_coll *call,
			 uint64_t offset, uint64_t size)
{
	struct kmpi_party *all = &schedule->team->all;
	bool has_result = (call->kind != KMPI_REDUCE || call->root == all->rank) &&
			  (call->kind != KMPI_EXSCAN || all->rank > 0);
	struct kmpi_vector vector = {
		kmpi_schedule_input(schedule, &call->send.first, offset, size), NULL, size
	};

	if (has_result)
		vector.out = kmpi_schedule_output(schedule, &call->receive.first, offset, size);
	if (call->kind == KMPI_REDUCE || call->kind == KMPI_ALLREDUCE)
		kmpi_team_reduce(schedule, vector,
				 call->kind == KMPI_REDUCE ? call->root : KMPI_EVERYONE);
	else
		kmpi_scan(schedule, all, vector, call->kind == KMPI_EXSCAN);
	if (has_result)
		kmpi_schedule_commit(schedule, &call->receive.first, offset, vector.out, size);
}

static void reduce_in_pieces(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	uint64_t total = call->send.first.size, piece = total;
	struct kmpi_scratch_mark mark = schedule->scratch.mark;

	if (total > KMPI_PIECE_BYTES)
		piece = kmpi_whole_elements(schedule, KMPI_PIECE_BYTES);
	for (uint64_t offset = 0; offset < total; offset += piece) {
		reduce_piece(schedule, call, offset, KMPI_MIN_OF(piece, total - offset));
		schedule->scratch.mark = mark;
	}
}

void kmpi_schedule_call(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	struct kmpi_party *all = &schedule->team->all;

	schedule->reduction = call->kind == KMPI_NEIGHBOR_EXCHANGE ? NULL : call->reduction;
	if (schedule->team->remote.comm) {
		kmpi_inter_call(schedule, call);
		return;
	}
	switch (call->kind) {
	case KMPI_BARRIER:
		kmpi_team_barrier(schedule);
		break;
	case KMPI_BCAST:
		kmpi_team_bcast(schedule, call->receive.first, call->root);
		break;
	case KMPI_GATHER:
		kmpi_gather(schedule, all, call);
		break;
	case KMPI_SCATTER:
		kmpi_scatter(schedule, all, call);
		break;
	case KMPI_ALLGATHER:
		kmpi_team_allgather(schedule, call);
		break;
	case KMPI_ALLTOALL:
		kmpi_alltoall(schedule, all, call);
		break;
	case KMPI_REDUCE:
	case KMPI_ALLREDUCE:
	case KMPI_SCAN:
	case KMPI_EXSCAN:
		reduce_in_pieces(schedule, call);
		break;
	case KMPI_REDUCE_SCATTER:
		kmpi_reduce_scatter(schedule, call);
		break;
	case KMPI_NEIGHBOR_EXCHANGE:
		kmpi_neighbor_exchange(schedule, all, call);
		break;
	}
}

static inline void start_blocking(struct kmpi_schedule *schedule, struct kmpi_team_state *team,
				  char *scratch)
{
	*schedule = (struct kmpi_schedule){ .team = team, .tag = team->base_tag, .may_wait = true };
	kmpi_scratch_init(&schedule->scratch, scratch, STACK_SCRATCH_BYTES);
}

static inline int end_blocking(struct kmpi_schedule *schedule)
{
	if (schedule->scratch.chunks)
		kmpi_scratch_exit(schedule->team->context, &schedule->scratch);
	return kmpi_schedule_result(schedule);
}

int kmpi_coll_run(struct kmpi_team *team, const struct kmpi_coll *call)
{
	alignas(KMPI_CACHE_LINE) char scratch[STACK_SCRATCH_BYTES];
	int error = team->state ? 0 : kmpi_team_prepare(team);
	struct kmpi_schedule schedule;

	if (error)
		return error;
	if (kmpi_team_has_failed(team->state))
		return -EHOSTUNREACH;
	start_blocking(&schedule, team->state, scratch);
	kmpi_schedule_call(&schedule, call);
	return end_blocking(&schedule);
}

int kmpi_coll_allreduce(struct kmpi_team *team, const void *from, void *to, uint64_t size,
			const struct kmpi_reduction *reduction)
{
	alignas(KMPI_CACHE_LINE) char scratch[STACK_SCRATCH_BYTES];
	struct kmpi_team_state *state = team->state;
	struct kmpi_schedule schedule;

	if (!state || !state->all.board || team->remote || !size || size > KMPI_NOTICE_BYTES ||
	    kmpi_team_has_failed(state))
		return kmpi_coll_run(team, &(struct kmpi_coll){ .kind = KMPI_ALLREDUCE,
								.send = KMPI_BYTES(from, size),
								.receive = KMPI_BYTES(to, size),
								.reduction = reduction });
	start_blocking(&schedule, state, scratch);
	schedule.reduction = reduction;
	kmpi_board_reduce(&schedule, state->all.board, (struct kmpi_vector){ from, to, size },
			  KMPI_EVERYONE);
	return end_blocking(&schedule);
}
