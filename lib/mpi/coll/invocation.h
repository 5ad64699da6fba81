/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * One call of a collective, on its way from MPI's arguments to a struct kmpi_coll. The functions
 * that add to it check as they go, and keep the first error for kmpi_mpi_invoke() to return.
 */
#ifndef KMPI_MPI_INVOCATION_H
#define KMPI_MPI_INVOCATION_H

#include "lib/coll/scratch.h"
#include "lib/mpi/frame/check.h"
#include "lib/mpi/op/reducer.h"

#define KMPI_MPI_STACK_BLOCKS 128

enum kmpi_mpi_side {
	KMPI_MPI_SENT,
	KMPI_MPI_RECEIVED,
	KMPI_MPI_SIDES
};

struct kmpi_mpi_invocation {
	alignas(KMPI_CACHE_LINE) struct kmpi_data stack_blocks[KMPI_MPI_STACK_BLOCKS];
	struct kmpi_coll call;
	struct kmpi_mpi_comm *comm;
	int error;
	bool has_reducer;
	/* The datatypes in use: one, or one for each block. */
	struct kmpi_mpi_used_types {
		struct kmpi_mpi_type *type;
		const MPI_Datatype *handles;
		int count;
	} types[KMPI_MPI_SIDES];
	struct kmpi_mpi_reducer reducer;
	struct kmpi_scratch scratch;
};

/* A buffer with a count for each block, and either one type or a type for each. */
struct kmpi_mpi_irregular {
	const void *buffer;
	struct kmpi_mpi_counts counts;
	struct kmpi_mpi_counts displacements; /* in extents of the one type, or else in bytes */
	struct kmpi_mpi_type *type;
	const MPI_Datatype *types;
	bool is_in_a_row; /* each block follows the last, and there are no displacements */
};

static inline void kmpi_mpi_invocation_init(struct kmpi_mpi_invocation *invocation,
					    enum kmpi_coll_kind kind, struct kmpi_mpi_comm *comm)
{
	invocation->call.kind = kind;
	invocation->call.root = 0;
	invocation->call.is_irregular = false;
	invocation->call.in_place = false;
	invocation->call.send = (struct kmpi_blocks){};
	invocation->call.receive = (struct kmpi_blocks){};
	invocation->call.reduction = NULL;
	invocation->comm = comm;
	invocation->error = MPI_SUCCESS;
	invocation->types[KMPI_MPI_SENT] = (struct kmpi_mpi_used_types){};
	invocation->types[KMPI_MPI_RECEIVED] = (struct kmpi_mpi_used_types){};
	invocation->has_reducer = false;
	kmpi_scratch_init(&invocation->scratch, invocation->stack_blocks,
			  sizeof(invocation->stack_blocks));
}

/* What a rank does in a call with a root. On an intracommunicator the root does both. */
enum kmpi_mpi_role {
	KMPI_MPI_IS_ROOT = 1,
	KMPI_MPI_IS_MEMBER = 2
};

unsigned int kmpi_mpi_set_root(struct kmpi_mpi_invocation *invocation, int root);
/* Whether `buffer` is MPI_IN_PLACE, for a call that takes it there. */
bool kmpi_mpi_is_in_place(struct kmpi_mpi_invocation *invocation, const void *buffer);
/* One buffer, or the first of equal blocks. */
void kmpi_mpi_set_buffer(struct kmpi_mpi_invocation *invocation, enum kmpi_mpi_side side,
			 const void *buffer, MPI_Count count, struct kmpi_mpi_type *type);
void kmpi_mpi_set_blocks(struct kmpi_mpi_invocation *invocation, enum kmpi_mpi_side side,
			 const struct kmpi_mpi_irregular *blocks, int count);
void kmpi_mpi_set_op(struct kmpi_mpi_invocation *invocation, struct kmpi_mpi_op *op,
		     struct kmpi_mpi_type *type);
/* Refuses one buffer given for both sides, where that would spoil the result. */
void kmpi_mpi_refuse_alias(struct kmpi_mpi_invocation *invocation, const void *sendbuf,
			   const void *recvbuf);
void kmpi_mpi_refuse(struct kmpi_mpi_invocation *invocation, int code);

/* Runs the call or makes its request, ends the invocation, and returns an MPI code. */
int kmpi_mpi_invoke(struct kmpi_mpi_invocation *invocation, struct kmpi_mpi_form form);

#endif
