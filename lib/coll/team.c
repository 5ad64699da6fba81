// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Setting up a team's state, and finding out whether a member has failed. */
#include "lib/coll/team.h"

#include "lib/coll/board.h"

#include <errno.h>
#include <stdlib.h>

/* An intercommunicator shares its group's communicator with that group's own team. */
#define TAG_INTER (UINT64_C(1) << 61)

static struct kmpi_party whole_party(struct kmpi_comm *comm)
{
	return (struct kmpi_party){ .comm = comm,
				    .rank = kmpi_comm_rank(comm),
				    .size = kmpi_comm_size(comm) };
}

static bool is_all_local(const struct kmpi_team_state *team)
{
	for (int rank = 0; rank < team->all.size; rank++) {
		int peer = kmpi_comm_peer(team->all.comm, rank);

		if (rank != team->all.rank && !kmpi_peer_is_local(team->context, peer))
			return false;
	}
	return true;
}

/* Numbers the nodes in the order of their lowest ranks, which become `leaders`. */
static int number_nodes(const struct kmpi_team_state *team, struct kmpi_nodes *nodes, int *leaders)
{
	int job_size = kmpi_comm_size(kmpi_world(team->context));
	int *number_of = calloc(job_size, sizeof(*number_of));

	if (!number_of)
		return -ENOMEM;
	for (int rank = 0; rank < team->all.size; rank++) {
		int node = kmpi_peer_node(team->context, kmpi_comm_peer(team->all.comm, rank));

		if (node < 0) {
			free(number_of);
			return node;
		}
		if (!number_of[node]) {
			leaders[nodes->leaders.size++] = rank;
			number_of[node] = nodes->leaders.size;
		}
		nodes->index_of[rank] = number_of[node] - 1;
		if (number_of[node] != nodes->leaders.size)
			nodes->are_consecutive = false;
	}
	free(number_of);
	return 0;
}

static void list_own_node(const struct kmpi_party *all, struct kmpi_nodes *nodes, int *ranks)
{
	nodes->leaders.rank = nodes->index_of[all->rank];
	for (int rank = 0; rank < all->size; rank++) {
		if (rank == all->rank)
			nodes->mine.rank = nodes->mine.size;
		if (nodes->index_of[rank] == nodes->leaders.rank)
			ranks[nodes->mine.size++] = rank;
	}
}

static int find_nodes(struct kmpi_team_state *team)
{
	size_t size = team->all.size;
	struct kmpi_nodes *nodes = calloc(1, sizeof(*nodes) + 3 * size * sizeof(int));
	int *leaders, *mine, error;

	if (!nodes)
		return -ENOMEM;
	leaders = nodes->storage;
	mine = leaders + size;
	nodes->index_of = mine + size;
	nodes->leaders = (struct kmpi_party){ .comm = team->all.comm, .ranks = leaders };
	nodes->mine = (struct kmpi_party){ .comm = team->all.comm,
					   .ranks = mine,
					   .is_local = true,
					   .is_crowded = kmpi_is_crowded(team->context) };
	nodes->are_consecutive = true;
	error = number_nodes(team, nodes, leaders);
	if (error || nodes->leaders.size == team->all.size) {
		free(nodes);
		return error;
	}
	list_own_node(&team->all, nodes, mine);
	team->nodes = nodes;
	return 0;
}

/* Each member has watchers, who raise the alarm for ranks that wait only on survivors. */
static void watch_neighbors(const struct kmpi_team_state *team)
{
	const struct kmpi_party *all = &team->all;

	if (all->size == 1)
		return;
	kmpi_peer_watch(team->context, kmpi_comm_peer(all->comm, kmpi_party_shifted(all, 1)));
	kmpi_peer_watch(team->context, kmpi_comm_peer(all->comm, kmpi_party_shifted(all, -1)));
}

int kmpi_team_prepare(struct kmpi_team *team)
{
	struct kmpi_team_state *state = calloc(1, sizeof(*state));
	int error;

	if (!state)
		return -ENOMEM;
	state->context = kmpi_comm_context(team->comm);
	state->all = whole_party(team->comm);
	state->base_tag = KMPI_TAG_PRIVATE;
	if (team->remote) {
		state->remote = whole_party(team->remote);
		state->base_tag |= TAG_INTER;
	}
	state->all.is_local = is_all_local(state);
	state->all.is_crowded = state->all.is_local && kmpi_is_crowded(state->context);
	error = state->all.is_local ? 0 : find_nodes(state);
	if (!error)
		error = kmpi_alarm_get(state->context);
	if (error) {
		free(state->nodes);
		free(state);
		return error;
	}
	watch_neighbors(state);
	team->state = state;
	return 0;
}

void kmpi_team_exit(struct kmpi_team *team)
{
	struct kmpi_team_state *state = team->state;

	if (!state)
		return;
	kmpi_board_destroy(state->all.board);
	if (state->nodes)
		kmpi_board_destroy(state->nodes->mine.board);
	kmpi_alarm_put(state->context);
	free(state->nodes);
	free(state);
	team->state = NULL;
}

static bool has_failed_member(struct kmpi_context *context, const struct kmpi_party *party)
{
	for (int rank = 0; rank < party->size; rank++) {
		if (kmpi_alarm_check(context, kmpi_comm_peer(party->comm, rank)))
			return true;
	}
	return false;
}

void kmpi_team_find_failure(struct kmpi_team_state *team)
{
	kmpi_enter(team->context);
	team->known_failures = kmpi_alarm_failure_count(team->context);
	team->has_failed = team->has_failed || has_failed_member(team->context, &team->all) ||
			   has_failed_member(team->context, &team->remote);
	kmpi_leave(team->context);
}

struct wait {
	struct kmpi_team_state *team;
	bool (*holds)(void *argument);
	void *argument;
};

static bool is_over(void *argument)
{
	struct wait *wait = argument;

	return wait->holds(wait->argument) || kmpi_team_has_failed(wait->team);
}

bool kmpi_team_wait(struct kmpi_team_state *team, int peer, bool (*holds)(void *argument),
		    void *argument)
{
	kmpi_alarm_wait(team->context, peer, is_over, &(struct wait){ team, holds, argument });
	return holds(argument);
}
