/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Works out a type's size, bounds and layout from the copies of other types that it holds. */
#ifndef KMPI_MPI_DRAFT_H
#define KMPI_MPI_DRAFT_H

#include "lib/mpi/datatype/builder.h"
#include "lib/mpi/datatype/datatype.h"

/* The lowest or highest of the offsets seen. */
struct kmpi_mpi_bound {
	MPI_Count value;
	bool is_known;
};

/* Starts out zeroed. Errors are kept until it is finished. */
struct kmpi_mpi_draft {
	struct kmpi_builder builder;
	MPI_Count size;
	struct kmpi_mpi_bound true_lb, true_ub;
	struct kmpi_mpi_bound lb, ub;
	struct kmpi_mpi_bound set_lb, set_ub;
	unsigned int alignment;
	bool is_struct;
	bool overflowed;
};

MPI_Count kmpi_mpi_draft_multiply(struct kmpi_mpi_draft *draft, MPI_Count left, MPI_Count right);
/* `part` must live until the draft is finished. */
void kmpi_mpi_draft_add(struct kmpi_mpi_draft *draft, const struct kmpi_mpi_type *part,
			MPI_Count offset, MPI_Count count, MPI_Count stride);
void kmpi_mpi_draft_add_bytes(struct kmpi_mpi_draft *draft, MPI_Count size, unsigned int alignment);
void kmpi_mpi_draft_resize(struct kmpi_mpi_draft *draft, MPI_Count lb, MPI_Count extent);
/* Fills in that much of `type`, and returns an MPI code. The type's layout is to be free()d. */
int kmpi_mpi_draft_finish(struct kmpi_mpi_draft *draft, struct kmpi_mpi_type *type);

#endif
