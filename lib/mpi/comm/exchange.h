/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The one exchange that makes a communicator: each participant learns every other's offer.
 *
 * It cannot be one of the parent's collectives, because it also runs among a part of the parent,
 * or across both groups of an intercommunicator.
 */
#ifndef KMPI_MPI_EXCHANGE_H
#define KMPI_MPI_EXCHANGE_H

#include "lib/mpi/comm/comm.h"

/* Each purpose has tags of its own, which a 56-bit number tells apart. */
enum kmpi_mpi_purpose {
	KMPI_MPI_FOR_OFFSPRING,
	KMPI_MPI_FOR_SUBGROUP,
	KMPI_MPI_FOR_NAMED_GROUP,
	KMPI_MPI_FOR_BRIDGE,
	KMPI_MPI_FOR_NAMED_BRIDGE,
};

#define KMPI_MPI_TAG_NUMBER (UINT64_MAX >> 8)

static inline uint64_t kmpi_mpi_tag_for(enum kmpi_mpi_purpose purpose, uint64_t number)
{
	return KMPI_MPI_OBJECT_TAGS | (uint64_t)purpose << 56 | (number & KMPI_MPI_TAG_NUMBER);
}

struct kmpi_mpi_offer {
	int64_t color;
	int32_t key;
	int32_t peer;
	uint32_t id; /* receives from the new communicator's local group */
	uint32_t remote_id; /* and from its remote group */
};

struct kmpi_mpi_exchange {
	/* Participants below `first_size` are the ranks of channels[0], the rest of channels[1]. */
	struct kmpi_comm *channels[2];
	int first_size;
	const int *ranks; /* or these ranks of channels[0] */
	int size;
	int index; /* this participant's */
	uint64_t tag;
	struct kmpi_mpi_offer *offers; /* by participant, in the end; the caller frees it */

	long known; /* how many offers have come */
	struct kmpi_request *requests[2]; /* this round's receive and send */
	int error;
	unsigned int known_failures; /* in the whole job, when `is_doomed` was found */
	bool is_doomed, is_cancelled;
};

/* Sets up an exchange among all of a communicator. It counts as a collective call. */
void kmpi_mpi_exchange_among(struct kmpi_mpi_exchange *exchange, struct kmpi_mpi_comm *comm);
/* These two return an MPI code. The offer gets fresh ids. */
int kmpi_mpi_exchange_start(struct kmpi_mpi_exchange *exchange, int64_t color, int key);
int kmpi_mpi_exchange_run(struct kmpi_mpi_exchange *exchange, int64_t color, int key);
/*
 * Call it inside kmpi_enter(), and listen for alarms if it takes long. It never waits. Once it
 * returns true, `error` is zero or a negative errno.
 */
bool kmpi_mpi_exchange_advance(struct kmpi_mpi_exchange *exchange);

/* The offers of one group of a communicator, in order of rank. */
struct kmpi_mpi_side {
	struct kmpi_mpi_offer *offers;
	int size;
};

/* After an exchange among all of a communicator. `remote` is empty for an intracommunicator. */
void kmpi_mpi_exchange_sides(const struct kmpi_mpi_exchange *exchange, struct kmpi_mpi_side *local,
			     struct kmpi_mpi_side *remote);

#endif
