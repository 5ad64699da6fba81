/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An operation and a datatype together, as the reduction that lib/coll takes. */
#ifndef KMPI_MPI_REDUCER_H
#define KMPI_MPI_REDUCER_H

#include "lib/mpi/datatype/datatype.h"
#include "lib/mpi/op/op.h"

/* It holds no references, and may be moved before kmpi_mpi_reduction() is called. */
struct kmpi_mpi_reducer {
	struct kmpi_reduction users;
	const struct kmpi_reduction *predefined; /* NULL for a user's operation */
	struct kmpi_mpi_op *op;
	struct kmpi_mpi_type *type;
	/* A user's function sees its operands as the type lays them out, a batch at a time. */
	MPI_Count batch;
	MPI_Count origin; /* of the first element, within the room for a batch */
	size_t batch_bytes;
	char *room; /* for two batches, if they are too long for the stack */
};

/* Returns an MPI code. Only after success is there anything to exit. */
int kmpi_mpi_reducer_init(struct kmpi_mpi_reducer *reducer, struct kmpi_mpi_op *op,
			  struct kmpi_mpi_type *type);
void kmpi_mpi_reducer_exit(struct kmpi_mpi_reducer *reducer);

static inline const struct kmpi_reduction *
kmpi_mpi_reduction(const struct kmpi_mpi_reducer *reducer)
{
	return reducer->predefined ? reducer->predefined : &reducer->users;
}

#endif
