/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a team learns at its first collective: how its ranks lie on nodes. */
#ifndef KMPI_COLL_TEAM_H
#define KMPI_COLL_TEAM_H

#include "lib/coll/alarm.h"
#include "lib/coll/coll.h"

#define KMPI_MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define KMPI_MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define KMPI_KIB UINT64_C(1024)

/* The ranks among which an algorithm runs: all of a communicator's, or some. */
struct kmpi_party {
	struct kmpi_comm *comm;
	const int *ranks; /* in `comm`; NULL if they are all of them */
	int rank;
	int size;
	bool is_local; /* they share memory */
	bool is_crowded; /* and take turns on the processors */
	struct kmpi_board *board; /* once they have used it enough to be worth setting up */
	int board_credit;
};

/* For a team on several nodes, some of which run more than one of its ranks. */
struct kmpi_nodes {
	struct kmpi_party mine;
	struct kmpi_party leaders; /* the lowest rank of each node; `rank` is this node's index */
	bool are_consecutive; /* each node has one range of ranks */
	int *index_of; /* the node of each rank */
	int storage[];
};

struct kmpi_team_state {
	struct kmpi_context *context;
	struct kmpi_party all;
	struct kmpi_party remote; /* empty on an intracommunicator */
	struct kmpi_nodes *nodes; /* or NULL */
	uint64_t base_tag; /* of blocking calls */
	uint64_t plan_count;
	unsigned int known_failures; /* in the whole job, when `has_failed` was last settled */
	bool has_failed;
};

int kmpi_team_prepare(struct kmpi_team *team);
void kmpi_team_find_failure(struct kmpi_team_state *team);

/* Waits until `holds`, and returns true, or until a member has failed. */
bool kmpi_team_wait(struct kmpi_team_state *team, int peer, bool (*holds)(void *argument),
		    void *argument);

static inline bool kmpi_team_has_failed(struct kmpi_team_state *team)
{
	if (team->known_failures != kmpi_alarm_failure_count(team->context))
		kmpi_team_find_failure(team);
	return team->has_failed;
}

static inline int kmpi_party_comm_rank(const struct kmpi_party *party, int rank)
{
	return party->ranks ? party->ranks[rank] : rank;
}

/* The rank that lies `distance` ahead of this one, or behind it, around the ring. */
static inline int kmpi_party_shifted(const struct kmpi_party *party, int distance)
{
	int rank = party->rank + distance;

	if (rank < 0)
		return rank + party->size;
	return rank >= party->size ? rank - party->size : rank;
}

#endif
