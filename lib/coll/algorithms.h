/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The algorithms, each for the ranks of one party. They choose among their methods only by what
 * every rank of the party knows, and leave no message pending.
 */
#ifndef KMPI_COLL_ALGORITHMS_H
#define KMPI_COLL_ALGORITHMS_H

#include "lib/coll/schedule.h"

/* The root of a reduction whose result every rank gets. */
#define KMPI_EVERYONE (-3)
/* Long vectors go in pieces, which bounds scratch memory. */
#define KMPI_PIECE_BYTES (2048 * KMPI_KIB)
/* Up to this many ranks, talking to each of them beats a second round of messages. */
#define KMPI_FEW_RANKS 4
/* How many partners a rank has messages in flight with, when it talks to all. */
#define KMPI_PARTNERS_AT_ONCE 32
/* Up to here a block costs less than the message that carries it. */
#define KMPI_SHORT_BYTES (2 * KMPI_KIB)

/*
 * Whether short blocks should go straight to or from one rank. Within a node a message is cheap,
 * while each further round can cost every rank a turn on a shared processor.
 */
static inline bool kmpi_suits_star(const struct kmpi_party *party, uint64_t block)
{
	return party->is_local && party->size <= KMPI_PARTNERS_AT_ONCE && block <= KMPI_SHORT_BYTES;
}

/* A piece of a reduction, in plain memory. `out` may be `in`, and is NULL without a result. */
struct kmpi_vector {
	const char *in;
	char *out;
	uint64_t size;
};

/* How many of `total` bytes lie in the `size` that start at `offset`. */
static inline uint64_t kmpi_part_size(uint64_t total, uint64_t offset, uint64_t size)
{
	return offset < total ? KMPI_MIN_OF(size, total - offset) : 0;
}

/* At most `size` bytes of a vector, from `offset` on. */
static inline struct kmpi_vector kmpi_vector_part(struct kmpi_vector vector, uint64_t offset,
						  uint64_t size)
{
	return (struct kmpi_vector){ vector.in + offset, vector.out ? vector.out + offset : NULL,
				     KMPI_MIN_OF(size, vector.size - offset) };
}

/*
 * A range of ranks in the reduction tree. Every method of reducing splits ranges at their middle,
 * and puts the lower half on the left, so that all of them give the same bits.
 */
struct kmpi_range {
	int first;
	int size;
};

static inline struct kmpi_range kmpi_range_half(struct kmpi_range range, bool upper)
{
	int lower = range.size / 2;

	if (upper)
		return (struct kmpi_range){ range.first + lower, range.size - lower };
	return (struct kmpi_range){ range.first, lower };
}

static inline bool kmpi_range_is_upper(struct kmpi_range range, int rank)
{
	return rank >= range.first + range.size / 2;
}

static inline bool kmpi_range_has(struct kmpi_range range, int rank)
{
	return rank >= range.first && rank < range.first + range.size;
}

static inline struct kmpi_range kmpi_party_range(const struct kmpi_party *party)
{
	return (struct kmpi_range){ 0, party->size };
}

/* Whole elements that fill at most `size` bytes, but at least one. */
static inline uint64_t kmpi_whole_elements(const struct kmpi_schedule *schedule, uint64_t size)
{
	uint64_t element = schedule->reduction->element_size;

	return KMPI_MAX_OF(size - size % element, element);
}

/* coll.c */
void kmpi_schedule_call(struct kmpi_schedule *schedule, const struct kmpi_coll *call);

/* inter.c */
void kmpi_inter_call(struct kmpi_schedule *schedule, const struct kmpi_coll *call);

/* nodes.c: on the whole of a team's own group, going first within nodes where that helps. */
void kmpi_team_barrier(struct kmpi_schedule *schedule);
void kmpi_team_bcast(struct kmpi_schedule *schedule, struct kmpi_data data, int root);
void kmpi_team_reduce(struct kmpi_schedule *schedule, struct kmpi_vector vector, int root);
void kmpi_team_allgather(struct kmpi_schedule *schedule, const struct kmpi_coll *call);

/* bcast.c */
void kmpi_barrier(struct kmpi_schedule *schedule, struct kmpi_party *party);
void kmpi_bcast(struct kmpi_schedule *schedule, struct kmpi_party *party, struct kmpi_data data,
		int root);
/* Always by messages. */
void kmpi_bcast_by_tree(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			struct kmpi_data data, int root, int radix);

/* gather.c */
void kmpi_gather(struct kmpi_schedule *schedule, struct kmpi_party *party,
		 const struct kmpi_coll *call);
void kmpi_scatter(struct kmpi_schedule *schedule, struct kmpi_party *party,
		  const struct kmpi_coll *call);
/* One message from or to each rank but `skipped`. */
void kmpi_receive_from_each(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			    const struct kmpi_blocks *blocks, int skipped);
void kmpi_send_to_each(struct kmpi_schedule *schedule, const struct kmpi_party *party,
		       const struct kmpi_blocks *blocks, int skipped);
/* Unlike the rest, this leaves the wait to the caller. */
void kmpi_start_sends(struct kmpi_schedule *schedule, const struct kmpi_party *party,
		      const struct kmpi_blocks *blocks, int skipped);

/* exchange.c */
void kmpi_allgather(struct kmpi_schedule *schedule, struct kmpi_party *party,
		    const struct kmpi_coll *call);
void kmpi_alltoall(struct kmpi_schedule *schedule, struct kmpi_party *party,
		   const struct kmpi_coll *call);
void kmpi_neighbor_exchange(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			    const struct kmpi_coll *call);
/* Copies the block that an alltoall sends from a rank to itself. */
void kmpi_keep_own_block(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			 const struct kmpi_coll *call);
/* One message to and from each other rank. */
void kmpi_exchange_with_each(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			     const struct kmpi_blocks *send, const struct kmpi_blocks *receive);
uint64_t kmpi_blocks_size(const struct kmpi_blocks *blocks, int count);

/* reduce.c */
void kmpi_reduce(struct kmpi_schedule *schedule, struct kmpi_party *party,
		 struct kmpi_vector vector, int root);
void kmpi_scan(struct kmpi_schedule *schedule, struct kmpi_party *party, struct kmpi_vector vector,
	       bool is_exclusive);
/* Reduces `count` operands of `size` bytes, none of which it changes. */
void kmpi_combine_all(struct kmpi_schedule *schedule, char *out, const char *const *operands,
		      int count, uint64_t size);

/* reduce_scatter.c */
struct kmpi_data kmpi_joined_blocks(const struct kmpi_blocks *blocks, int count);
uint64_t kmpi_longest_block(const struct kmpi_blocks *blocks, int count);
void kmpi_reduce_scatter(struct kmpi_schedule *schedule, const struct kmpi_coll *call);

/* slices.c: for long vectors, where each rank takes charge of one slice. */
void kmpi_reduce_by_slices(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			   struct kmpi_vector vector, int root);
void kmpi_bcast_by_slices(struct kmpi_schedule *schedule, const struct kmpi_party *party,
			  char *bytes, uint64_t size, int root);

#endif
