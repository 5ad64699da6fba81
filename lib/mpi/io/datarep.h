/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Data representations. Calls return MPI codes. */
#ifndef KMPI_MPI_DATAREP_H
#define KMPI_MPI_DATAREP_H

#include "lib/mpi/datatype/datatype.h"

struct kmpi_mpi_datarep {
	char name[MPI_MAX_DATAREP_STRING];
	bool is_native;
	/* Only the user's representations have functions. Index 1 writes, and 0 reads. */
	MPI_Datarep_extent_function *extent;
	MPI_Datarep_conversion_function *convert[2];
	MPI_Datarep_conversion_function_c *convert_large[2];
	void *extra_state;
	struct kmpi_mpi_datarep *next;
};

/* A user's buffer, and its packed form in the file's representation. */
struct kmpi_mpi_conversion {
	const struct kmpi_mpi_datarep *datarep;
	void *buffer;
	MPI_Count count;
	struct kmpi_mpi_type *type;
	struct kmpi_mpi_type *stored_type;
	char *stored;
};

/* A representation lasts as long as the process. */
int kmpi_mpi_datarep_find(const char *name, const struct kmpi_mpi_datarep **datarep);
/* The type as it lies in a file, with a reference for kmpi_mpi_object_put(). */
int kmpi_mpi_datarep_translate(const struct kmpi_mpi_datarep *datarep, struct kmpi_mpi_type *type,
			       struct kmpi_mpi_type **stored_type);
/* Converts the first `stored_bytes`, towards the file if `is_write`. */
int kmpi_mpi_datarep_convert(const struct kmpi_mpi_conversion *conversion, bool is_write,
			     MPI_Count stored_bytes);
/* How many of the buffer's bytes the first `stored_bytes` stand for. */
MPI_Count kmpi_mpi_datarep_native_bytes(const struct kmpi_mpi_conversion *conversion,
					MPI_Count stored_bytes);

#endif
