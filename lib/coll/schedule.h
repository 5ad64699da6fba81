/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Schedules: the steps that algorithms are written in.
 *
 * An algorithm is straight-line code that never looks at the data. For a blocking call each step
 * is taken on the spot. For a plan the steps are recorded, and plan.c takes them later. Steps
 * return nothing: after an error that ends the collective, the remaining ones do nothing.
 */
#ifndef KMPI_COLL_SCHEDULE_H
#define KMPI_COLL_SCHEDULE_H

#include "lib/coll/scratch.h"
#include "lib/coll/team.h"

struct kmpi_step {
	enum {
		KMPI_STEP_SEND,
		KMPI_STEP_RECEIVE,
		KMPI_STEP_WAIT,
		KMPI_STEP_COPY,
		KMPI_STEP_COMBINE,
	} kind;
	union {
		struct {
			struct kmpi_comm *comm;
			int rank;
			struct kmpi_data data;
		} message;
		struct kmpi_copy {
			struct kmpi_data to, from;
			uint64_t to_offset, from_offset; /* both 0 between two layouts */
			uint64_t size;
		} copy;
		struct {
			void *out;
			const void *left, *right;
			size_t count;
		} combine;
	};
};

struct kmpi_recording {
	struct kmpi_step *steps;
	size_t count;
	size_t capacity;
};

struct kmpi_schedule {
	struct kmpi_team_state *team;
	const struct kmpi_reduction *reduction;
	struct kmpi_recording *recording; /* NULL while steps are taken on the spot */
	uint64_t tag;
	struct kmpi_request *pending; /* linked through their first user word */
	int error;
	bool is_truncated; /* the collective goes on, lest other ranks hang */
	bool may_wait;
	struct kmpi_scratch scratch;
};

/* Empty messages are left out. A buffer belongs to its message until the next wait. */
void kmpi_schedule_send(struct kmpi_schedule *schedule, const struct kmpi_party *party, int rank,
			struct kmpi_data data);
void kmpi_schedule_receive(struct kmpi_schedule *schedule, const struct kmpi_party *party, int rank,
			   struct kmpi_data data);
void kmpi_schedule_wait(struct kmpi_schedule *schedule);
/* Copies all of `from`, as a message to oneself would. */
void kmpi_schedule_copy(struct kmpi_schedule *schedule, struct kmpi_data to, struct kmpi_data from);
void kmpi_schedule_combine(struct kmpi_schedule *schedule, void *out, const void *left,
			   const void *right, uint64_t size);
char *kmpi_schedule_scratch(struct kmpi_schedule *schedule, uint64_t size);
/* A byte of scratch, for a message that only signals. */
struct kmpi_data kmpi_schedule_token(struct kmpi_schedule *schedule);

/*
 * A range of the packed form of `data`, as plain memory: in place if it has no layout, or else in
 * scratch. What was written to an output must be committed.
 */
char *kmpi_schedule_input(struct kmpi_schedule *schedule, const struct kmpi_data *data,
			  uint64_t offset, uint64_t size);
char *kmpi_schedule_output(struct kmpi_schedule *schedule, const struct kmpi_data *data,
			   uint64_t offset, uint64_t size);
void kmpi_schedule_commit(struct kmpi_schedule *schedule, const struct kmpi_data *data,
			  uint64_t offset, const char *output, uint64_t size);

/* For those who take steps. */

/* Takes any step but a wait. */
void kmpi_schedule_take(struct kmpi_schedule *schedule, const struct kmpi_step *step);
/* Frees finished requests, and returns one that is still pending or else NULL. */
struct kmpi_request *kmpi_schedule_reap(struct kmpi_schedule *schedule);
/* Ends the collective with this error, and cancels what is pending. */
void kmpi_schedule_fail(struct kmpi_schedule *schedule, int error);
int kmpi_schedule_result(const struct kmpi_schedule *schedule);

static inline struct kmpi_data kmpi_bytes(const void *base, uint64_t size)
{
	return (struct kmpi_data){ .base = (void *)base, .size = size };
}

static inline struct kmpi_data kmpi_block(const struct kmpi_blocks *blocks, int index)
{
	struct kmpi_data block = blocks->first;

	if (blocks->each)
		return blocks->each[index];
	block.base = (char *)block.base + index * blocks->stride;
	return block;
}

static inline void kmpi_schedule_send_now(struct kmpi_schedule *schedule,
					  const struct kmpi_party *party, int rank,
					  struct kmpi_data data)
{
	kmpi_schedule_send(schedule, party, rank, data);
	kmpi_schedule_wait(schedule);
}

static inline void kmpi_schedule_receive_now(struct kmpi_schedule *schedule,
					     const struct kmpi_party *party, int rank,
					     struct kmpi_data data)
{
	kmpi_schedule_receive(schedule, party, rank, data);
	kmpi_schedule_wait(schedule);
}

#endif
