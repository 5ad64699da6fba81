/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Collective operations on kmpi.h.
 *
 * A call is described once, in a struct kmpi_coll, and is then run to its end, started, or kept
 * as a plan to start many times. All ranks of a team make their calls in one order, and each call
 * in the same one of these three ways. Calls return zero or a negative errno. Once a member has
 * failed, the team's collectives end with -EHOSTUNREACH.
 *
 * Collectives use the tags that have KMPI_TAG_PRIVATE set and bit 62 clear, and the communicator
 * id KMPI_COLL_COMM_ID.
 */
#ifndef KMPI_COLL_COLL_H
#define KMPI_COLL_COLL_H

#include "lib/coll/reduction.h"
#include "lib/core/kmpi.h"

#define KMPI_COLL_COMM_ID 15

/* The collective state of a communicator. Set `comm`, and `remote` if any; zero the rest. */
struct kmpi_team {
	struct kmpi_comm *comm; /* this rank's own group, itself included */
	struct kmpi_comm *remote; /* the other group of an intercommunicator, or NULL */
	struct kmpi_team_state *state; /* made by the first collective */
};

/* Local. Call it once no collective is under way, and before the communicators go. */
void kmpi_team_exit(struct kmpi_team *team);

enum kmpi_coll_kind {
	KMPI_BARRIER,
	KMPI_BCAST, /* `receive` is the buffer, at the root too */
	KMPI_GATHER,
	KMPI_SCATTER,
	KMPI_ALLGATHER,
	KMPI_ALLTOALL,
	KMPI_REDUCE,
	KMPI_ALLREDUCE,
	KMPI_REDUCE_SCATTER, /* `send` has a block for each rank, in a row from `first` on */
	KMPI_SCAN,
	KMPI_EXSCAN,
	KMPI_NEIGHBOR_EXCHANGE,
};

/* One buffer, or one for each rank or neighbour: `each[i]`, or else `first` moved by i strides. */
struct kmpi_blocks {
	struct kmpi_data first;
	int64_t stride;
	const struct kmpi_data *each;
};

/* Ranks below zero are skipped. Messages between one pair match in the order of these lists. */
struct kmpi_neighbors {
	const int *sources;
	const int *destinations;
	int source_count;
	int destination_count;
	bool is_grid; /* they come in pairs, and what is sent one way arrives from the other */
};

/* `root` within the root's group of an intercommunicator. */
#define KMPI_ROOT_HERE (-1)
#define KMPI_ROOT_BESIDE (-2)

struct kmpi_coll {
	enum kmpi_coll_kind kind;
	int root;
	/* Blocks may differ in size. Every rank says the same, whether or not it has `each`. */
	bool is_irregular;
	/*
	 * This rank's own block is where it belongs: a gather, allgather or alltoall ignores `send`
	 * and a scatter ignores `receive`. A reduction also needs `send` set to `receive`.
	 */
	bool in_place;
	struct kmpi_blocks send;
	struct kmpi_blocks receive;
	union {
		const struct kmpi_reduction *reduction;
		const struct kmpi_neighbors *neighbors;
	};
};

int kmpi_coll_run(struct kmpi_team *team, const struct kmpi_coll *call);
/* The same as running an allreduce of plain bytes, in fewer instructions. `to` may be `from`. */
int kmpi_coll_allreduce(struct kmpi_team *team, const void *from, void *to, uint64_t size,
			const struct kmpi_reduction *reduction);

/*
 * The team, buffers, layouts and reduction must outlive a started call or a plan. `call` itself,
 * `each` and `neighbors` need not. Neither waits, so callbacks and tasks may use them.
 */
int kmpi_coll_start(struct kmpi_team *team, const struct kmpi_coll *call,
		    struct kmpi_request **request);

struct kmpi_plan;
/* Runs inside the library, perhaps within kmpi_plan_start(). It may destroy the plan. */
typedef void kmpi_plan_callback(void *argument, int error);

int kmpi_plan_create(struct kmpi_team *team, const struct kmpi_coll *call, struct kmpi_plan **plan);
/* Ranks may start their plans in different orders. */
void kmpi_plan_start(struct kmpi_plan *plan, kmpi_plan_callback *on_done, void *argument);
void kmpi_plan_destroy(struct kmpi_plan *plan);

/* Descriptions of calls on plain bytes: kmpi_coll_run(team, &KMPI_BCAST_OF(&key, 8, 0)). */

#define KMPI_BYTES(address, bytes) \
	{ .first = { .base = (void *)(address), .size = (bytes) }, .stride = (int64_t)(bytes) }

#define KMPI_BARRIER_OF() ((struct kmpi_coll){ .kind = KMPI_BARRIER })
#define KMPI_BCAST_OF(buffer, bytes, from) \
	((struct kmpi_coll){               \
		.kind = KMPI_BCAST, .root = (from), .receive = KMPI_BYTES(buffer, bytes) })
/* `bytes` come from each rank. */
#define KMPI_ALLGATHER_OF(mine, all, bytes)                   \
	((struct kmpi_coll){ .kind = KMPI_ALLGATHER,          \
			     .send = KMPI_BYTES(mine, bytes), \
			     .receive = KMPI_BYTES(all, bytes) })
/* `bytes` go to each rank. */
#define KMPI_ALLTOALL_OF(from, to, bytes)                     \
	((struct kmpi_coll){ .kind = KMPI_ALLTOALL,           \
			     .send = KMPI_BYTES(from, bytes), \
			     .receive = KMPI_BYTES(to, bytes) })
/* `from` and `to` are arrays of struct kmpi_data, one for each rank. */
#define KMPI_ALLTOALLV_OF(from, to)                 \
	((struct kmpi_coll){ .kind = KMPI_ALLTOALL, \
			     .is_irregular = true,  \
			     .send.each = (from),   \
			     .receive.each = (to) })
/* `to` may be `from`. */
#define KMPI_ALLREDUCE_OF(from, to, bytes, op, element)        \
	((struct kmpi_coll){ .kind = KMPI_ALLREDUCE,           \
			     .send = KMPI_BYTES(from, bytes),  \
			     .receive = KMPI_BYTES(to, bytes), \
			     .reduction = kmpi_reduction_find(op, element) })

#endif
