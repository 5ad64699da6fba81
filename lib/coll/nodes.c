// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Collectives in two levels, so that one rank of each node uses the network. */
#include "lib/coll/algorithms.h"

/* Above this, an allgather is bound by copying, and a stop at the leader only adds to that. */
#define TWO_LEVEL_ALLGATHER_BYTES (1024 * KMPI_KIB)

static bool is_leader(const struct kmpi_nodes *nodes)
{
	return nodes->mine.rank == 0;
}

/* The position of a rank of this node among the node's ranks. */
static int rank_in_node(const struct kmpi_nodes *nodes, int rank)
{
	int position = 0;

	while (nodes->mine.ranks[position] != rank)
		position++;
	return position;
}

void kmpi_team_barrier(struct kmpi_schedule *schedule)
{
	struct kmpi_nodes *nodes = schedule->team->nodes;

	if (!nodes) {
		kmpi_barrier(schedule, &schedule->team->all);
		return;
	}
	kmpi_barrier(schedule, &nodes->mine);
	if (is_leader(nodes))
		kmpi_barrier(schedule, &nodes->leaders);
	kmpi_bcast(schedule, &nodes->mine, kmpi_schedule_token(schedule), 0);
}

void kmpi_team_bcast(struct kmpi_schedule *schedule, struct kmpi_data data, int root)
{
	struct kmpi_nodes *nodes = schedule->team->nodes;
	bool root_is_near;

	if (!nodes) {
		kmpi_bcast(schedule, &schedule->team->all, data, root);
		return;
	}
	root_is_near = nodes->index_of[root] == nodes->leaders.rank;
	if (root_is_near && root != nodes->mine.ranks[0]) {
		kmpi_bcast(schedule, &nodes->mine, data, rank_in_node(nodes, root));
		if (is_leader(nodes))
			kmpi_bcast(schedule, &nodes->leaders, data, nodes->index_of[root]);
		return;
	}
	if (is_leader(nodes))
		kmpi_bcast(schedule, &nodes->leaders, data, nodes->index_of[root]);
	kmpi_bcast(schedule, &nodes->mine, data, 0);
}

/* `vector.out` is where a leader keeps its node's share. */
static void reduce_to_leaders(struct kmpi_schedule *schedule, struct kmpi_nodes *nodes,
			      struct kmpi_vector vector, int root_node)
{
	if (!is_leader(nodes))
		vector.out = NULL;
	kmpi_reduce(schedule, &nodes->mine, vector, 0);
	if (!is_leader(nodes))
		return;
	vector.in = vector.out;
	kmpi_reduce(schedule, &nodes->leaders, vector, root_node);
}

void kmpi_team_reduce(struct kmpi_schedule *schedule, struct kmpi_vector vector, int root)
{
	struct kmpi_nodes *nodes = schedule->team->nodes;
	struct kmpi_party *all = &schedule->team->all;
	struct kmpi_data result;
	int leader;

	if (!nodes || (schedule->reduction->is_ordered && !nodes->are_consecutive)) {
		kmpi_reduce(schedule, all, vector, root);
		return;
	}
	if (is_leader(nodes) && !vector.out)
		vector.out = kmpi_schedule_scratch(schedule, vector.size);
	result = kmpi_bytes(vector.out, vector.size);
	if (root == KMPI_EVERYONE) {
		reduce_to_leaders(schedule, nodes, vector, KMPI_EVERYONE);
		kmpi_bcast(schedule, &nodes->mine, result, 0);
		return;
	}
	reduce_to_leaders(schedule, nodes, vector, nodes->index_of[root]);
	leader = nodes->leaders.ranks[nodes->index_of[root]];
	if (all->rank == leader && leader != root)
		kmpi_schedule_send_now(schedule, all, root, result);
	else if (all->rank == root && leader != root)
		kmpi_schedule_receive_now(schedule, all, leader, result);
}

/* The blocks of each node's ranks, as one block for each node. */
static struct kmpi_data *blocks_by_node(struct kmpi_schedule *schedule, const char *packed,
					uint64_t block)
{
	const struct kmpi_party *leaders = &schedule->team->nodes->leaders;
	struct kmpi_data *each =
		(void *)kmpi_schedule_scratch(schedule, leaders->size * sizeof(*each));

	for (int node = 0; each && node < leaders->size; node++) {
		int first = leaders->ranks[node];
		int end = node + 1 < leaders->size ? leaders->ranks[node + 1] :
						     schedule->team->all.size;

		each[node] = kmpi_bytes(packed + first * block, (end - first) * block);
	}
	return each;
}

static void allgather_in_two_levels(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	struct kmpi_nodes *nodes = schedule->team->nodes;
	const struct kmpi_party *all = &schedule->team->all;
	uint64_t block = call->receive.first.size, total = block * all->size;
	bool is_dense = !call->receive.first.layout && call->receive.stride == (int64_t)block;
	char *packed = is_dense ? call->receive.first.base : kmpi_schedule_scratch(schedule, total);
	struct kmpi_coll inner = {
		.send.first =
			call->in_place ? kmpi_block(&call->receive, all->rank) : call->send.first,
		.receive = KMPI_BYTES(packed + nodes->mine.ranks[0] * block, block),
	};

	kmpi_gather(schedule, &nodes->mine, &inner);
	if (is_leader(nodes)) {
		inner.is_irregular = inner.in_place = true;
		inner.receive.each = blocks_by_node(schedule, packed, block);
		if (inner.receive.each)
			kmpi_allgather(schedule, &nodes->leaders, &inner);
	}
	kmpi_bcast(schedule, &nodes->mine, kmpi_bytes(packed, total), 0);
	for (int rank = 0; !is_dense && rank < all->size; rank++)
		kmpi_schedule_copy(schedule, kmpi_block(&call->receive, rank),
				   kmpi_bytes(packed + rank * block, block));
}

void kmpi_team_allgather(struct kmpi_schedule *schedule, const struct kmpi_coll *call)
{
	const struct kmpi_nodes *nodes = schedule->team->nodes;
	struct kmpi_party *all = &schedule->team->all;

	if (nodes && nodes->are_consecutive && !call->is_irregular &&
	    call->receive.first.size * all->size <= TWO_LEVEL_ALLGATHER_BYTES)
		allgather_in_two_levels(schedule, call);
	else
		kmpi_allgather(schedule, all, call);
}
