/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the MPI library exports for the Fortran one, beyond the C API. Errors are raised there. */
#ifndef KMPI_MPI_BRIDGE_H
#define KMPI_MPI_BRIDGE_H

#include "lib/mpi/attr/attr.h"

struct kmpi_mpi_bridge_shape {
	int peers;
	int in_degree;
	int out_degree;
};

/* One of the four families of attribute calls. */
struct kmpi_mpi_bridge_family {
	enum kmpi_mpi_kind kind;
	enum kmpi_mpi_language language;
	int bad_handle_class;
	const char *create_call;
	const char *set_call;
	const char *get_call;
};

#pragma GCC visibility push(default)
int kmpi_mpi_bridge_fail(int class, const char *message);
/* All zero for a bad handle. */
struct kmpi_mpi_bridge_shape kmpi_mpi_bridge_shape(MPI_Fint comm);
int kmpi_mpi_bridge_create_keyval(const struct kmpi_mpi_bridge_family *family, void *copy,
				  void *erase, intptr_t extra_state, int *keyval);
int kmpi_mpi_bridge_set(const struct kmpi_mpi_bridge_family *family, MPI_Fint handle, int keyval,
			intptr_t value);
int kmpi_mpi_bridge_get(const struct kmpi_mpi_bridge_family *family, MPI_Fint handle, int keyval,
			intptr_t *value, int *found);
#pragma GCC visibility pop

#endif
