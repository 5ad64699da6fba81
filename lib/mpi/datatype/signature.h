/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A type's signature: the scalars that it holds, in packed order. */
#ifndef KMPI_MPI_SIGNATURE_H
#define KMPI_MPI_SIGNATURE_H

#include "lib/mpi/datatype/datatype.h"

enum kmpi_mpi_unit {
	KMPI_MPI_BYTES,
	KMPI_MPI_SCALARS,
};

/*
 * Measures the first `*amount` of a stream of this type in another unit. `*amount` becomes what is
 * left over, which is less than a scalar. The result saturates.
 */
MPI_Count kmpi_mpi_signature_convert(const struct kmpi_mpi_type *type, MPI_Count *amount,
				     enum kmpi_mpi_unit from, enum kmpi_mpi_unit to);

/* Returns an MPI code, and anything but success ends the walk. */
typedef int kmpi_mpi_scalar_visitor(void *state, const struct kmpi_mpi_type *scalar,
				    MPI_Count count);

/* Visits the scalars of `count` elements, a run of one kind at a time. */
int kmpi_mpi_signature_walk(const struct kmpi_mpi_type *type, MPI_Count count,
			    kmpi_mpi_scalar_visitor *visit, void *state);

#endif
