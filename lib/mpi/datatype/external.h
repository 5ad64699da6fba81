/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* external32: big-endian scalars of fixed sizes, with no padding. Calls return MPI codes. */
#ifndef KMPI_MPI_EXTERNAL_H
#define KMPI_MPI_EXTERNAL_H

#include "lib/mpi/datatype/datatype.h"

/* MPI_ERR_CONVERSION if an integer does not fit its external size. */
int kmpi_mpi_external_pack(const void *buffer, MPI_Count count, const struct kmpi_mpi_type *type,
			   void *to);
/* Stops after the last whole scalar in `from_bytes`. */
int kmpi_mpi_external_unpack(void *buffer, MPI_Count count, const struct kmpi_mpi_type *type,
			     const void *from, size_t from_bytes);

#endif
